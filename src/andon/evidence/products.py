"""Several products in one table: which column names them, and each one's usual readings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import special

from andon._arrays import Floats, Ints, Mask
from andon.dataset.dataset import Dataset
from andon.dataset.labels import UNLABELLED, distinct_labels
from andon.dataset.segments import UNKNOWN, find_segments, overlapping_segments, rows_by_code
from andon.errors import InputError
from andon.estimators.bins import MAX_BINS
from andon.evidence.counts import stretches, sums_by
from andon.evidence.timeline import Timeline
from andon.messages import say
from andon.model.columns import Input
from andon.tables.names import find_column

_ROWS = 2000  # Of each product, to find its usual readings
_FEWEST_ROWS = 10
_NEARLY_ALL = 0.9
_FOLLOWS = 0.1  # How near a reading stays to its setpoint
_BANDS, _LUCK = 20, 1e-3


def with_product(dataset: Dataset, by: str | None) -> tuple[Dataset, str | None]:
    """Return the column that names the product. One that is given is kept as an input."""
    frame = dataset.table.frame
    if not by:
        segments = find_segments(dataset, widen=partial(_with_overlapping, dataset))
        found = [name for name in segments.columns if name not in dataset.settings]
        return dataset, next((name for name in found if _names_products(dataset, name)), None)
    name = find_column(frame.columns, by)
    if name in (*dataset.results, *dataset.drop, dataset.group, dataset.time):
        raise InputError(
            say("{by} cannot name '{}', which is the target, time or group, or is dropped.", name)
        )
    if (n_products := frame[name].drop_nulls().n_unique()) > min(MAX_BINS, frame.height / 3):
        problem = f"'{name}' has {n_products:,} different values: too many for products. "
        raise InputError(problem + say("Give {by} a column such as the product or the mould."))
    if n_products < 2:
        return dataset, None
    return replace(dataset, keep=(*dataset.keep, name)), name


def _with_overlapping(dataset: Dataset, found: list[str]) -> list[str]:
    """Products whose readings overlap count if they fail differently at the same reading.

    Otherwise one limit on the reading serves all, as when one supplier's resin is wetter.
    """
    target = dataset.classes
    if not (target and target.good) or any(_names_products(dataset, name) for name in found):
        return found
    line = Timeline.of(dataset, np.flatnonzero(target.labelled))
    bad = target.defective[line.rows]
    # Among good parts, since a label that follows the result also follows its cause.
    for name, readings in overlapping_segments(dataset, line.rows[~bad]):
        if _names_products(dataset, name):
            codes = distinct_labels(line.column(name))[1] - UNLABELLED
            matter = (_matters_beside(line.numbers(own), codes, bad) for own in readings[:_BANDS])
            if not _rotates(codes) and all(matter):
                return [*found, name]
    return found


def _rotates(codes: Ints) -> bool:
    """So do the cavities of one shot, which share their settings."""
    period = len(np.unique(codes))
    return bool(
        np.mean(codes[period:] == codes[:-period]) > _NEARLY_ALL > np.mean(np.diff(codes) == 0)
    )


def _matters_beside(reading: Floats, codes: Ints, is_bad: Mask) -> bool:
    """Whether a group with a reading of its own differs from the typical group in its rate, within
    narrow bands of that reading (after Mantel and Haenszel)."""
    known = np.flatnonzero(~np.isnan(reading))
    groups = [known[rows] for rows in rows_by_code(codes[known])]
    offsets = np.array([np.median(reading[rows]) for rows in groups])
    offsets = np.abs(offsets - np.median(offsets))
    own = [
        codes[rows[0]]
        for rows, far in zip(groups, offsets, strict=True)
        if 2 * far >= offsets.max()
    ]
    order = np.argsort(reading, kind="stable")
    codes, bad, count = codes[order], is_bad[order].astype(np.float64), int(codes.max()) + 1
    # Narrower where the defects are, since their rate may climb steeply there.
    cells = stretches(1 + bad * len(bad) / max(bad.sum(), 1), _BANDS) * count + codes
    bad, made = (
        sums_by(cells, c, _BANDS * count).reshape(-1, count) for c in (bad, np.ones(len(bad)))
    )
    sizes = made.sum(axis=1, keepdims=True).clip(min=1)
    rates = bad.sum(axis=1, keepdims=True) / sizes
    variances = (made * (1 - made / sizes) * rates * (1 - rates)).sum(axis=0)
    seen, expected = bad.sum(axis=0), (made * rates).sum(axis=0)
    ratios = seen / expected.clip(min=1e-300)
    typical = np.quantile(ratios, 0.5, weights=expected + 1e-300, method="inverted_cdf")
    scores = np.abs(seen - typical * expected) / np.sqrt(variances + 1)
    return bool(special.ndtr(-scores[own].max()) * count < _LUCK)


def _names_products(dataset: Dataset, name: str) -> bool:
    """A lot does not come again, and a setpoint is something to give advice on."""
    roles, frame = dataset.chosen_roles, dataset.table.frame
    if roles[name].kind != "number":
        return roles[name].kind == "category" and frame[name].n_unique() <= MAX_BINS
    readings = [own for own in frame.columns if own != name and frame[own].dtype.is_numeric()]
    usual = frame.drop_nulls(name).group_by(name).agg(pl.col(readings).median())
    levels = usual[name].to_numpy()[:, None]
    is_near = np.abs(usual.drop(name).to_numpy() - levels) <= _FOLLOWS * np.abs(levels)
    return not is_near.all(axis=0).any()


@dataclass(frozen=True, slots=True)
class Products:
    column: int
    name: str  # Of that column
    codes: Ints  # For each row; UNKNOWN where it is blank
    usual: Floats  # (products + 1, inputs): medians. NaN for categories, and in the last row
    spread: Floats  # Likewise: the width of the middle half
    moved: Mask  # The readings whose usual value depends on the product
    implied: Mask  # The categories that go with the product, such as its mould

    @classmethod
    def of(cls, X: Floats, inputs: Sequence[Input], name: str) -> Self:
        column = [own.name for own in inputs].index(name)
        codes = np.nan_to_num(X[:, column], nan=UNKNOWN).astype(np.int64)
        shape = len(inputs[column].categories) + 1, len(inputs)
        usual, spread = np.full((2, *shape), np.nan)
        counts, commonest = np.zeros((2, *shape))
        for code, rows in _each(codes):
            for j, cells in enumerate(X[rows[:: len(rows) // _ROWS + 1]].T):
                counts[code, j] = len(values := cells[~np.isnan(cells)])
                if len(values) and inputs[j].categories:
                    commonest[code, j] = np.bincount(values.astype(np.int64)).max()
                elif len(values):
                    low, usual[code, j], high = np.quantile(values, [0.25, 0.5, 0.75])
                    spread[code, j] = high - low or np.abs(values - low).mean()
        main = counts.argmax(axis=0), np.arange(len(inputs))
        apart = (counts >= _FEWEST_ROWS) & (np.abs(usual - usual[main]) > spread[main])
        implied = commonest.sum(axis=0) > _NEARLY_ALL * counts.sum(axis=0)
        return cls(column, name, codes, usual, spread, apart.any(axis=0), implied)

    @property
    def note(self) -> str:
        note = f"Each '{self.name}' was judged by itself, against its own usual readings."
        return note + say(" To use another column, name it with {by}.")

    def each(self) -> Iterator[tuple[int, Ints]]:
        return _each(self.codes)

    def offsets(self, X: Floats, j: int) -> Floats:
        """How far each row's reading lies above the usual one of its product."""
        return np.asarray(X[:, j] - self.usual[self.codes, j])

    def standardised(self, X: Floats, rows: Ints, columns: Any = slice(None)) -> Floats:
        """Offsets in units of the product's own spread; NaN where the reading does not vary."""
        places = self.codes[rows], columns
        spread = np.where(self.spread[places] > 0, self.spread[places], np.nan)
        return np.asarray((X[rows, columns] - self.usual[places]) / spread)

    def peers(self, rows: Ints, among: Ints, rng: np.random.Generator) -> Ints:
        """For each row, a random one of the same product; or itself, if there is none."""
        among = among[np.argsort(self.codes[among], kind="stable")]
        first, end = np.searchsorted(self.codes[among], self.codes[rows] + [[0], [1]])
        drawn = rng.integers(first, np.maximum(end, first + 1)).clip(max=len(among) - 1)
        return np.where(end > first, among[drawn], rows)

    def exchanged(self, X: Floats, rows: Ints, donors: Ints) -> Floats:
        """These rows as the donors' products, with readings as high or low for those."""
        own, other = self.codes[rows], self.codes[donors]
        moved = self.standardised(X, rows) * self.spread[other] + self.usual[other]
        is_set = ~(self.spread[own] > 0) & (self.usual[own] != self.usual[other])
        is_reading = ~np.isnan(self.usual).all(axis=0)
        taken = self.implied | (is_reading & (is_set | np.isnan(self.usual[other])))
        return np.where(taken, X[donors], np.where(np.isnan(moved), X[rows], moved))


def _each(codes: Ints) -> Iterator[tuple[int, Ints]]:
    return ((int(codes[rows[0]]), rows) for rows in rows_by_code(codes) if codes[rows[0]] >= 0)
