"""Hide known cells, fill them in several ways, and measure the misses."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon._progress import Progress
from andon.estimators.choices import FillMethod
from andon.jobs.clean import baselines
from andon.jobs.clean.hiding import cells_to_hide
from andon.jobs.clean.result import FillErrors
from andon.jobs.clean.within import Filler

MOST_ROWS = 20_000
_STRETCHES = 5
_WANTED_CELLS = 400  # Per column. A short table is tested several times over to get there.
_MOST_SHARE = 0.1
_MOST_ROUNDS = 10
_MOST_COLUMN_ROUNDS = 150
_LEAST_GAIN = 0.02  # Of the error
_LEAST_EVIDENCE = 2.0  # Standard errors


@dataclass(frozen=True, slots=True, kw_only=True)
class Validation:
    ordered: bool
    order_gain: float | None  # The share of the error that row order spares, if both were tried
    errors: Sequence[FillErrors | None]


def validate(
    X: Floats,
    groups: Ints,
    rows: Ints,
    categorical: Mask,
    orders: Sequence[bool],
    method: FillMethod,
    seed: int,
    progress: Progress,
) -> Validation:
    """Test `rows` with each of `orders` (whether neighbours inform), and report on the better."""
    rng = np.random.default_rng(seed)
    rows = rows[_stretches(len(rows))] if len(rows) > MOST_ROWS else rows
    if len(rows) < len(X):
        X, groups = X[rows], groups[rows]
    usable = np.flatnonzero(~np.isnan(X).all(axis=0))
    share = min(_MOST_SHARE, 1.5 * _WANTED_CELLS / len(X))
    needed = np.ceil(_WANTED_CELLS / (share * len(X)))
    n_rounds = int(min(needed, _MOST_ROUNDS, max(_MOST_COLUMN_ROUNDS // X.shape[1], 1)))
    known, rounds = X if len(usable) == X.shape[1] else X.take(usable, axis=1), []
    for done in range(n_rounds):
        progress("Testing the fills (slower on the first run)", done, n_rounds)
        rounds.append(_round(known, groups, categorical[usable], share, orders, method, rng))
    found = dict(zip(usable.tolist(), map(np.hstack, zip(*rounds, strict=True)), strict=True))
    by_column = [found.get(place, np.zeros((1, 0))) for place in range(X.shape[1])]

    gain = _order_gain(by_column) if len(orders) > 1 else None
    chosen = int(gain is not None and gain > 0)
    errors = [
        _errors(own[chosen], own[len(orders) :], is_category) if own.size else None
        for own, is_category in zip(by_column, categorical, strict=True)
    ]
    return Validation(ordered=orders[chosen], order_gain=gain, errors=errors)


def _stretches(n_rows: int) -> Ints:
    """A few unbroken stretches from all along a long table."""
    length = MOST_ROWS // _STRETCHES
    starts = np.linspace(0, n_rows - length, _STRETCHES).astype(np.int64)
    return (starts[:, None] + np.arange(length)).ravel()


def _round(
    X: Floats,
    groups: Ints,
    categorical: Mask,
    share: float,
    orders: Sequence[bool],
    method: FillMethod,
    rng: np.random.Generator,
) -> list[Floats]:
    """Return for each column its hidden cells' misses, by each order and each simple fill."""
    gaps = np.isnan(X)
    hidden = cells_to_hide(gaps, share, rng)
    if method == "paper":  # It lives on complete rows, and a wide table would have none left.
        complete = np.flatnonzero(~gaps.any(axis=1))
        hidden[rng.permutation(complete)[len(complete) // 5 :]] = False
    rows, columns = np.nonzero(hidden)
    truth, fills = X[hidden], []
    X[hidden] = np.nan  # In place, since a copy of a wide table would double the memory
    for ordered in orders:
        seed = int(rng.integers(2**31))
        Filler(categorical, method, ordered, seed).fill(X, groups, hidden)
        fills.append(X[hidden])
        X[hidden] = np.nan
    nearest = baselines.nearest_rows(X, categorical, rows, columns)
    means, medians = baselines.constants(X, categorical)
    line = baselines.interpolation(X, categorical, rows, columns)
    X[hidden] = truth

    def misses(column: int, cells: Ints) -> Floats:
        constants = (np.full(len(cells), each[column]) for each in (means, medians))
        own = np.array([*(fill[cells] for fill in fills), *constants, line[cells], nearest[cells]])
        sizes = np.abs(np.where(np.isnan(own), means[column], own) - truth[cells])
        return np.sign(sizes) if categorical[column] else sizes

    return list(starmap(misses, enumerate(baselines.cells_by_column(columns, X.shape[1]))))


def _order_gain(by_column: Sequence[Floats]) -> float:
    """The mean share of the miss that row order spares, or 0 if that may be chance."""
    pairs = [own[:2] / own[0].mean() for own in by_column if own[0].any()]
    if not pairs:
        return 0.0
    plain, ordered = np.hstack(pairs)
    helps_one = any(_is_better(pair[1], pair[0], 2 * _LEAST_EVIDENCE) for pair in pairs)
    return float(1 - ordered.mean()) if helps_one or _is_better(ordered, plain) else 0.0


def _is_better(losses: Floats, others: Floats, evidence: float = _LEAST_EVIDENCE) -> bool:
    gains = others - losses
    doubt = evidence * gains.std() / np.sqrt(len(gains))
    return len(gains) > 2 and bool(gains.mean() > max(doubt, _LEAST_GAIN * others.mean()))


def _errors(restored: Floats, simple_fills: Floats, is_category: bool) -> FillErrors:
    mean, median, line, nearest = simple_fills
    unit = float(mean.max()) or 1.0  # Keeps the squares of huge values finite.

    def size(misses: Floats) -> float:
        return float(
            misses.mean() if is_category else unit * np.sqrt(np.mean((misses / unit) ** 2))
        )

    # The mean is the best constant for squared misses, the median for absolute ones.
    ours = restored / unit
    return FillErrors(
        cells=len(restored),
        restored=size(restored),
        constant=size(mean),
        interpolation=size(line),
        nearest_rows=size(nearest),
        beats_constant=_is_better(ours**2, (mean / unit) ** 2) or _is_better(ours, median / unit),
    )
