"""What new measurements can teach a model that has none of its old rows: how it misses.

A correction is added to the old predictions, so all that the new parts say nothing about stays.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import erfc

from andon._arrays import Floats, Ints, blocks
from andon.estimators.base import Measurements
from andon.estimators.bins import row_sample
from andon.estimators.neural.inputs import EQUALS, Inputs
from andon.estimators.neural.layers import Network
from andon.evidence.memory import centred
from andon.model.kinds import MEASURED_KINDS
from andon.model.levelled import Levelled
from andon.model.model import Model

FEWEST_PARTS = 10  # Of a product, to move its level
_CLEARLY = 2.5  # Standard errors
_ANCHORS, _ANCHOR_WEIGHT = 200, 0.05
_MOST_ROWS, _MOST_COLUMNS = 20_000, 200  # Ample for a straight line
_WIDE, _FALSE_DISCOVERIES = 500, 0.2


@dataclass(frozen=True, slots=True)
class Misses:
    """Of the old model, on new parts."""

    table: Floats  # Of all the new parts, so that a choice of them copies nothing
    rows: Ints
    values: Floats
    sizes: Floats  # That the model expected

    @property
    def X(self) -> Floats:
        return self.table[self.rows]

    def at(self, rows: Ints | slice) -> "Misses":
        return Misses(self.table, self.rows[rows], self.values[rows], self.sizes[rows])

    def less(self, correction: Network) -> "Misses":
        return replace(self, values=self.values - correction.predict(self.X)[:, 0])

    def groups(self, by: int | None) -> Ints:
        """Each row's category, from 1, or 0 if that is blank or new."""
        codes = np.zeros(len(self.rows)) if by is None else self.table[self.rows, by]
        return np.nan_to_num(codes, nan=-1).astype(np.int64) + 1


def wander(misses: Misses, groups: Ints) -> float:
    """The variance that the model expects and these parts lack, in squared sizes.

    It lies between batches, so the level of one batch may be off by that much and mean nothing.
    """
    return max(1 - float(centred(misses.values / misses.sizes, groups).var()), 0.0)


def shifts(model: Model, misses: Misses, by: int | None) -> Floats:
    """How far the level has clearly moved, for each category of `by`, or else for all parts."""
    found = np.zeros(1 if by is None else len(model.inputs[by].categories))
    groups = misses.groups(by)
    between = wander(misses, groups)
    for group in np.unique(groups[groups > 0]):
        own = misses.at(np.flatnonzero(groups == group))
        scaled = own.values / own.sizes
        luck = np.sqrt(between + scaled.var() / len(scaled))
        if len(scaled) >= FEWEST_PARTS and abs(scaled.mean()) > _CLEARLY * luck:
            found[group - 1] = own.values.mean()
    return found


def as_correction(found: Floats, by: int | None, n_columns: int) -> Network:
    """A straight line with one step for each category, or with no input at all."""
    steps = np.zeros(1) if by is None else found
    inputs = Inputs(
        column=np.full(len(steps), by or 0, dtype=np.int64),
        kind=np.full(len(steps), EQUALS, dtype=np.int64),
        centre=np.arange(len(steps), dtype=np.float64),
        scale=np.ones(len(steps)),
        squash=0.0,
        n_columns=n_columns,
    )
    weights = np.append(steps, found[0] if by is None else 0.0)
    return Network(inputs, np.array([len(steps), 1], dtype=np.int64), weights, "relu", "linear")


def slopes(model: Model, misses: Misses, by: int | None, seed: int) -> Network:
    """A straight line through the misses, held to 0 over the ranges that the model knows.

    Otherwise a slope found over a narrow range would be carried across the whole of it. The
    level is left to `shifts`, which knows how much batches differ.
    """
    misses = replace(misses, values=centred(misses.values, misses.groups(by)))
    misses = misses.at(row_sample(len(misses.rows), _MOST_ROWS))
    used = _telling_columns(model, misses)
    rng, columns = np.random.default_rng(seed), [model.inputs[j] for j in used]
    anchors = np.column_stack([rng.uniform(c.low, c.high, _ANCHORS) for c in columns])
    is_category = np.array([bool(column.categories) for column in columns])
    anchors[:, is_category] = anchors[:, is_category].round()
    weights = (misses.sizes.mean() / misses.sizes) ** 2
    data = Measurements(
        np.vstack([misses.table[np.ix_(misses.rows, used)], anchors]),
        np.append(misses.values, np.zeros(_ANCHORS)),
        np.append(weights, np.full(_ANCHORS, _ANCHOR_WEIGHT * weights.sum() / _ANCHORS)),
        is_category,
    )
    line = MEASURED_KINDS["linear"](data, seed)
    assert isinstance(line, Network)
    inputs = replace(line.inputs, column=used[line.inputs.column], n_columns=len(model.inputs))
    return replace(line, inputs=inputs)


def _telling_columns(model: Model, misses: Misses) -> Ints:
    """In a wide table, the categories and the numbers that clearly go with the misses.

    A line through all columns would take work that grows with the cube of their number.
    """
    is_used = np.array([bool(column.categories) for column in model.inputs])
    if len(is_used) <= _WIDE:
        return np.arange(len(is_used))
    scores = np.zeros(len(is_used))  # In standard errors
    for part in blocks(len(scores), len(misses.rows), least=8):
        X = misses.table[misses.rows, part]
        means = np.nansum(X, axis=0) / np.count_nonzero(~np.isnan(X), axis=0).clip(min=1)
        pulls = np.nan_to_num(X - means) * (misses.values / misses.sizes**2)[:, None]
        scores[part] = np.abs(pulls.sum(axis=0)) / np.linalg.norm(pulls, axis=0).clip(min=1e-300)
    best = np.argsort(-scores, kind="stable")[:_MOST_COLUMNS]
    allowed = _FALSE_DISCOVERIES * np.arange(1, len(best) + 1) / len(scores)  # Benjamini-Hochberg
    is_used[best[: np.flatnonzero(erfc(scores[best] / 2**0.5) <= allowed).max(initial=0) + 1]] = (
        True
    )
    return np.flatnonzero(is_used)


def corrected(model: Model, corrections: list[Network]) -> Levelled:
    old = model.predictor
    levelled = old if isinstance(old, Levelled) else Levelled(None, np.zeros(1), old)
    return replace(levelled, corrections=(*levelled.corrections, *corrections))
