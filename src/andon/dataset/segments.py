"""Find, by the values, the columns that say what a row is about: product, machine, tag or state."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints, Mask
from andon.dataset.dataset import Dataset
from andon.dataset.numbers import first_restart
from andon.dataset.recall import recalled_column
from andon.errors import InputError
from andon.tables.names import find_column

UNKNOWN = -1
_MOST_COLUMNS = 3
_MOST_CANDIDATES = 12
_FEW_LEVELS = 12
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 400_000
_ROWS_A_LEVEL = 200
_SERIES_ROWS = 3000
_APART = 2.5  # Between two middle halves, in their widths: normal centres are 4.7 deviations apart.
_SMOOTHER, _JUMP = 0.7, 0.7
_FEWEST_ROWS = 20
_NEARLY_ALL = 0.9
_LUCK = 1e-4


@dataclass(frozen=True, slots=True)
class Segments:
    """The table's rows, grouped by their values in `columns`. With no column, all are one group."""

    columns: tuple[str, ...]
    codes: Ints  # Each row's group, from 0; UNKNOWN where one of `columns` is blank

    @classmethod
    def none(cls, dataset: Dataset) -> Self:
        return cls((), _codes(dataset.table.frame, ()))

    def split(self, rows: Ints) -> list[Ints]:
        """These rows group by group, each in the given order. Those of no group come first."""
        if not self.columns:
            return [rows]
        return [rows[places] for places in rows_by_code(self.codes[rows])]


def rows_by_code(codes: Ints) -> list[Ints]:
    """The places of each code, from the lowest.

    >>> rows_by_code(np.array([1, 0, 1]))
    [array([1]), array([0, 2])]
    """
    places = np.argsort(codes, kind="stable")
    return np.split(places, np.flatnonzero(np.diff(codes[places])) + 1)


def find_segments(
    dataset: Dataset, by: Sequence[str] = (), widen: Callable[[list[str]], list[str]] = list
) -> Segments:
    """Group the rows by the columns `by`, or else by those that explain a reading.

    A column explains a reading if one of its groups lies clear of the largest, or if its groups
    take turns and each is a smooth series. A result that only goes with a reading does neither.
    The column that explains most comes first. A job may `widen` that guess before it is recorded.
    """
    table, guesses = dataset.table, dataset.guesses
    names = [find_column(table.frame.columns, name) for name in by]
    if results := set(names).intersection(dataset.results):
        raise InputError(f"'{min(results)}' is the target, so no other option can name it.")
    if not names:
        is_new = guesses.recall("segments") is None
        settled = guesses.settle("segments", widen(_explaining_columns(dataset)) if is_new else [])
        names = [recalled_column(table, name, "column") for name in settled]
    return Segments(tuple(names), _codes(table.frame, names))


def overlapping_segments(dataset: Dataset, rows: Ints) -> Iterator[tuple[str, list[str]]]:
    """Columns of labels that set readings a deviation or more apart, each with those readings.

    The readings must jump when the label changes, so `rows` are in the order of time. A lot
    beside a slow drift, or a label that a slow reading earns, makes no jump.
    """
    frame, readings = dataset.table.frame, _readings(dataset)
    names = [name for name in _candidates(dataset) if name not in readings]
    if not (readings and names and len(rows)):
        return
    most = max(min(_SERIES_ROWS, _SAMPLE_CELLS // len(readings)), 2 * _ROWS_A_LEVEL) // 2
    sample, found = np.random.default_rng(0).permutation(rows)[:most], []
    for name in names:
        labels = frame[name].gather(rows)
        if not len(changes := _true_rows(labels.ne_missing(labels.shift())[1:]) + 1):
            continue
        reach = int(np.clip(len(rows) // len(changes) // 4, 1, _FEWEST_ROWS))
        changes = changes[:: len(changes) * reach // most + 1]
        near = rows[(changes + np.arange(-reach, reach)[:, None]).clip(0, len(rows) - 1)]
        own = frame[np.append(sample, near)]
        X = np.array([own[reading].cast(pl.Float64).to_numpy() for reading in readings])
        with np.errstate(all="ignore"):
            moved = _jump_between(X, _codes(own, [name]), len(sample), reach)
        found += [(name, [readings[j] for j in np.flatnonzero(moved)])] * bool(moved.any())
    yield from sorted(found, key=lambda entry: -len(entry[1]))


def inapplicable_gaps(dataset: Dataset, names: Sequence[str]) -> dict[str, tuple[str, Ints]]:
    """Find the gaps that mean "does not apply", with a column that shows it, in these columns.

    They fill nearly all rows of a product or state, or those in which another reading is 0.
    """
    frame = dataset.table.frame
    gaps = {name: _true_rows(frame[name].is_null()) for name in names if frame[name].has_nulls()}
    found: dict[str, tuple[str, Ints]] = {}
    for other, codes in _conditions(dataset) if gaps else ():
        sizes = np.bincount(codes)
        for name, rows in gaps.items():
            blank = np.bincount(codes[rows], minlength=len(sizes))
            elsewhere = (len(rows) - blank + 1) / (frame.height - sizes + 2)
            is_void = (blank >= _NEARLY_ALL * sizes) & (elsewhere**blank < _LUCK / len(sizes))
            is_void[0] = False  # A row that does not say its state shows nothing.
            if is_void.any():
                first, earlier = found.get(name, (other, rows[:0]))
                found[name] = first, np.union1d(earlier, rows[is_void[codes[rows]]])
    return found


def _conditions(dataset: Dataset) -> Iterator[tuple[str, Ints]]:
    frame = dataset.table.frame
    results = [name for name in dataset.results if _has_few_levels(frame[name])]
    for name in (*_candidates(dataset), *results):
        yield name, _codes(frame, [name]) + 1
    for name in _readings(dataset):
        if (zeros := (frame[name] == 0).fill_null(False)).sum() > frame.height / 100:
            yield name, zeros.to_numpy().astype(np.int64)


def _true_rows(marks: pl.Series) -> Ints:
    return marks.arg_true().to_numpy().astype(np.int64)


def _codes(frame: pl.DataFrame, names: Sequence[str]) -> Ints:
    if not names:
        return np.zeros(frame.height, dtype=np.int64)
    codes = _places(frame[names[0]])
    for name in names[1:]:
        codes = _places(codes * frame.height + _places(frame[name]))
    return codes.fill_null(UNKNOWN).to_numpy()


def _places(column: pl.Series) -> pl.Series:
    levels = column.drop_nulls().unique(maintain_order=True)
    places = pl.int_range(len(levels), eager=True)
    return column.replace_strict(levels, places, default=None, return_dtype=pl.Int64)


def _readings(dataset: Dataset) -> list[str]:
    frame = dataset.table.frame
    numbers = (name for name, role in dataset.roles.items() if role.kind == "number")
    return [name for name in numbers if frame[name].dtype.is_numeric()]


def _has_few_levels(column: pl.Series) -> bool:
    return all(part.n_unique() <= _FEW_LEVELS for part in (column.head(100), column))


def _candidates(dataset: Dataset) -> list[str]:
    """Columns whose values recur: categories and codes first, then a few whole numbers."""
    named, numbered = [], []
    for column in dataset.table.frame:
        kind = dataset.roles[column.name].kind
        if 2 * column.null_count() > len(column):
            continue
        if kind in ("category", "id"):
            start = column.head(_SAMPLE_ROWS)
            named += [column.name] * (3 * start.n_unique() <= len(start))
        elif kind == "number" and _has_few_levels(column) and column.dtype.is_numeric():
            is_whole = (column % 1 == 0).all() and 3 * column.n_unique() <= len(column)
            numbered += [column.name] * is_whole
    return [*named, *numbered][:_MOST_CANDIDATES]


def _explaining_columns(dataset: Dataset) -> list[str]:
    frame, readings = dataset.table.frame, _readings(dataset)
    if not (readings and (candidates := _candidates(dataset))):
        return []
    most = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(readings)), 2 * _ROWS_A_LEVEL)
    n_start = min(_SERIES_ROWS, most // 2)
    if frame.height > most:  # An unbroken start shows the series.
        parts = [np.arange(n_start), np.random.default_rng(0).choice(frame.height, most // 2)]
        parts += [_first_of_each(frame[name])[:most] for name in candidates]
        frame = frame[np.unique(np.concatenate(parts))]
    X = np.array([frame[name].cast(pl.Float64).to_numpy() for name in readings])
    steps = np.diff(np.sort(X), prepend=np.nan)
    resolution = np.where(steps > 0, steps, np.inf).min(axis=1)
    codes = {name: _codes(frame, [name]) for name in candidates}
    chosen: list[str] = []
    while codes and len(chosen) < _MOST_COLUMNS:
        merit = {}
        for name, own in codes.items():
            with np.errstate(all="ignore"):
                explained = _lie_apart(X, own, resolution)
                explained |= _take_turns(X[:, :n_start], own[:n_start])
            merit[name] = np.count_nonzero(explained & [name != r for r in readings]), -own.max()
        best = max(merit, key=merit.__getitem__)
        if not merit[best][0]:
            break
        chosen.append(best)
        for rows in _groups(codes.pop(best)):  # The next column must explain what this one leaves.
            X[:, rows] -= _quartiles(X[:, rows])[1][:, None]
        X[:, _codes(frame, [best]) == UNKNOWN] = np.nan
    return chosen


def _first_of_each(column: pl.Series) -> Ints:
    """A few rows of each value, so that a sample misses no rare one."""
    numbered = column.alias("value").to_frame().with_row_index("row")
    firsts = numbered.group_by("value").head(10)["row"].sort()
    return firsts.to_numpy().astype(np.int64)


def _groups(codes: Ints) -> list[Ints]:
    return [rows for rows in rows_by_code(codes) if codes[rows[0]] != UNKNOWN]


def _quartiles(X: Floats) -> Floats:
    """The three quartiles of each reading, which is a row of `X`, and how many values it has."""
    ordered, count = np.sort(X), np.count_nonzero(~np.isnan(X), axis=1)
    places = np.rint(np.outer([0.25, 0.5, 0.75], (count - 1).clip(min=0))).astype(np.int64)
    return np.vstack([ordered[np.arange(len(X)), places], count])


def _lie_apart(X: Floats, codes: Ints, resolution: Floats) -> Mask:
    groups = [rows[:: len(rows) // _ROWS_A_LEVEL + 1] for rows in _groups(codes) if len(rows) > 1]
    if len(groups) < 2:
        return np.zeros(len(X), dtype=np.bool_)
    low, _, high, count = np.stack([_quartiles(X[:, rows]) for rows in groups], axis=1)
    main = np.argmax(count, axis=0), np.arange(len(X))
    width = np.maximum(high - low, resolution)
    # A few rows understate their spread, and fall into a long tail by chance.
    width = np.where(count < 10, np.maximum(width, 3 * width[main]), width)
    distance = np.maximum(low - high[main], low[main] - high)
    apart: Mask = ((count > 1) & (distance > _APART * (width + width[main]) / 2)).any(axis=0)
    if len(groups) > _FEW_LEVELS:  # A slow drift sets lots apart too, but without a jump.
        changes = np.flatnonzero(np.diff(codes))
        apart &= _mean_step(X, changes, changes + 1) > _APART / 2 * np.nanmedian(width, axis=0)
    for j in np.flatnonzero(apart):  # A count of shots differs between lots, whatever is made.
        known = X[j, ~np.isnan(X[j])]
        apart[j] = len(np.unique(known)) <= 2 * len(groups) or first_restart(known) is None
    return apart


def _jump_between(X: Floats, codes: Ints, n_sample: int, reach: int) -> Mask:
    """After a sample, the rows are the `reach` before and after each change of label."""
    usual = np.full((len(X), codes.max() + 2), np.nan)  # The last is that of UNKNOWN.
    for rows in _groups(codes[:n_sample]):
        if len(rows) >= _FEWEST_ROWS // 2:
            usual[:, codes[rows[0]]] = _quartiles(X[:, rows])[1]
    usual = usual[:, codes]
    low, _, high, _ = _quartiles((X - usual)[:, :n_sample])
    deviation = (high - low) / 1.35
    X = X.clip(usual - 3 * deviation[:, None], usual + 3 * deviation[:, None])
    is_apart = np.fmax.reduce(usual, axis=1) - np.fmin.reduce(usual, axis=1) >= deviation
    # Do the readings move there as the usual values do?
    sides = (v[:, n_sample:].reshape(len(X), 2, reach, -1) for v in (X, usual + 0 * X))
    jumps, due = (np.nan_to_num(v[:, 1] - v[:, 0]).mean(axis=1) for v in sides)
    size = (due**2).sum(axis=1)
    share = (jumps * due).sum(axis=1) / size
    error = deviation * np.sqrt(2 / reach / size)
    return np.asarray(is_apart & (deviation > 0) & (share > np.maximum(_JUMP, 4 * error)))


def _take_turns(X: Floats, codes: Ints) -> Mask:
    """Whether a reading is nearer its group's last than the row above, or any of its group."""
    groups = [rows for rows in _groups(codes) if len(rows) >= 20]
    if len(groups) < 2:
        return np.zeros(len(X), dtype=np.bool_)
    rng = np.random.default_rng(0)
    rows = np.concatenate([own[1:] for own in groups])
    last = np.concatenate([own[:-1] for own in groups])
    any_other = np.concatenate([rng.permutation(own)[1:] for own in groups])
    within, above, by_chance = (_mean_step(X, rows, other) for other in (last, rows - 1, any_other))
    found: Mask = within < (_SMOOTHER - 2 / np.sqrt(len(rows))) * np.minimum(above, by_chance)
    return found


def _mean_step(X: Floats, rows: Ints, others: Ints) -> Floats:
    """Without the largest tenth, which gross errors would decide. NaN if few steps are known."""
    steps = np.sort(np.abs(X[:, rows] - X[:, others]))
    count = np.count_nonzero(~np.isnan(steps), axis=1)
    kept = np.arange(len(rows)) < 0.9 * count[:, None]
    means: Floats = steps.sum(axis=1, where=kept) / kept.sum(axis=1)
    return np.where(4 * count > len(rows), means, np.nan)
