"""Find the rows that belong together, which must never be split between training and test."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import vq
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from andon._arrays import Array, Floats, Ints, Mask, blocks

_MOST_POSITIONS = 64  # A column with no more values may number the cavities of one shot.
_FEWEST_SETS = 10
_MOST_ANCHORS = 6
_RUN_GAP, _SHORTEST_RUN, _RUN_FLUKE = 3, 5, 0.01
_EITHER_SIDE = 0.05
_CLUMP_ROWS, _CLUMP_COLUMNS, _FEWEST_CLUMPS = 600, 30, 20


def numbered(keys: Array) -> Ints:
    """Give each row the place of its key among the distinct ones, from 0."""
    return np.unique(keys, return_inverse=True)[1]


def first_of_each(keys: Array) -> Ints:
    """Give each row the number of the first row with the same key."""
    sets = numbered(keys)  # The `return_index` of `np.unique` sorts far slower.
    first = np.full(sets.max(initial=0) + 1, len(keys))
    np.minimum.at(first, sets, np.arange(len(keys)))
    return first[sets]


def joined(ties: Sequence[Ints]) -> Ints:
    """Merge several such numberings, so that rows tied by any of them, or by a chain, are one."""
    rows = np.arange(len(ties[0]))
    ends = np.tile(rows, len(ties)), np.concatenate(ties)
    links = coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return first_of_each(connected_components(links, directed=False)[1])


def same_readings(X: Floats, categorical: Mask) -> Ints | None:
    """Give each row the number of the first row with the same readings.

    Return None where equal rows are not copies, but one of a few settings that come up again and
    again. Holding those out would test on settings that production never has.
    """
    sample = X[:: max(len(X) // 20_000, 1)]
    n_values, detail = np.empty((2, X.shape[1]))
    for part in blocks(X.shape[1], len(sample), least=8):
        ascending = np.sort(sample[:, part].T, axis=1)
        n_values[part] = (ascending[:, 1:] > ascending[:, :-1]).sum(axis=1) + 1
        detail[part] = [_detail(values) for values in ascending]
    fine = np.flatnonzero(~categorical & (n_values > min(_MOST_POSITIONS, n_values.max() / 4)))
    # Measurements identify a shot if together they are too fine to coincide by chance.
    enough = np.log(len(X) * 10)
    measured = np.flatnonzero(~categorical & (n_values > _FEWEST_SETS))
    for columns in (_shared_columns(X, measured, detail, enough), fine):
        if detail[columns].sum() > enough:
            first = first_of_each(_hashes(X, columns))
            if np.count_nonzero(first == np.arange(len(X))) >= _FEWEST_SETS:
                return _unless_by_chance(first, X, columns)
    first = first_of_each(_hashes(X, columns := np.arange(X.shape[1])))
    n_sets = len(np.unique(first))
    fills_the_grid = np.log(n_values).sum() <= np.log(2 * n_sets) and len(X) >= 10 * n_sets
    return None if n_sets < _FEWEST_SETS or fills_the_grid else _unless_by_chance(first, X, columns)


def _detail(ascending: Floats) -> float:
    """Minus the logarithm of the chance that two rows agree. A column of mostly 0 has little."""
    values = np.fmin(ascending, np.inf)
    sizes = np.diff(np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1], [True]))))
    return float(-np.log(sizes @ sizes / len(values) ** 2))


def _unless_by_chance(first: Ints, X: Floats, columns: Ints) -> Ints:
    """Untie the rows if half as many pairs are equal once each column is shuffled by itself."""

    def equal_pairs(keys: Array) -> int:
        sizes = np.unique(keys, return_counts=True)[1]
        return int(sizes @ (sizes - 1))

    if (first == np.arange(len(X))).all():
        return first
    by_chance = equal_pairs(_hashes(X, columns, np.random.default_rng(0)))
    return first if equal_pairs(first) > 2 * by_chance else np.arange(len(X))


def clumps(X: Floats, categorical: Mask) -> Ints | None:
    """Tie the rows of many tight groups of readings: they are lots that no column names.

    Groups are tight if most stay apart when the distance that joins rows is doubled.
    """
    columns = np.flatnonzero(~categorical)[:_CLUMP_COLUMNS]
    if len(columns) < 3 or len(X) < 3 * _FEWEST_CLUMPS:
        return None
    rows = np.random.default_rng(0).permutation(len(X))[:_CLUMP_ROWS]
    sample = np.ma.masked_invalid(X[np.ix_(rows, columns)])
    centre, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0) + 1e-300

    def scaled(values: Floats) -> Floats:
        return np.asarray(np.nan_to_num((values - centre) / spread).clip(-1e6, 1e6))

    points = scaled(X[np.ix_(rows, columns)])
    tree = linkage(points, "single")
    near = 2 * np.median(tree[:, 2])
    n_near, n_far = ((tree[:, 2] > limit).sum() + 1 for limit in (near, 2 * near))
    if not near or n_far < max(_FEWEST_CLUMPS, 0.7 * n_near) or 3 * n_near > len(rows):
        return None
    clump = fcluster(tree, near, "distance")
    if np.bincount(clump).max() > len(rows) / 5:
        return None
    nearest = [vq(scaled(X[part, columns]), points)[0] for part in blocks(len(X), len(columns))]
    return first_of_each(clump[np.concatenate(nearest)])


def _shared_columns(X: Floats, columns: Ints, detail: Floats, enough: float) -> Ints:
    """The columns that the parts of one shot share, where others are measured per part.

    Rows that agree in a few neighbouring columns are compared in all the others.
    """
    shared, most_repeats = columns[:0], len(X) / 4
    for start in range(0, len(columns), len(columns) // _MOST_ANCHORS + 1):
        anchor = columns[start:][: np.searchsorted(detail[columns[start:]].cumsum(), enough) + 1]
        first = first_of_each(_hashes(X, anchor))
        repeats = np.flatnonzero(first != np.arange(len(X)))
        ceiling = len(X) * (1 - 1 / _MOST_POSITIONS)
        if detail[anchor].sum() > enough and most_repeats < len(repeats) <= ceiling:
            rows = repeats[:: len(repeats) // 2000 + 1]
            own, theirs = X[rows][:, columns], X[first[rows]][:, columns]
            agrees = (own == theirs) | np.isnan(own) | np.isnan(theirs)
            agreeing = columns[agrees.mean(axis=0) > 0.6]
            # A few columns that are computed from one another repeat together too.
            if 2 * len(agreeing) >= max(len(columns), 4):
                shared, most_repeats = agreeing, len(repeats)
    return shared


def _hashes(X: Floats, columns: Ints, shuffler: np.random.Generator | None = None) -> Array:
    hashes = np.zeros(len(X), dtype=np.uint64)
    for column in columns.tolist():
        values = pl.Series(X[:, column] + 0.0, nan_to_null=True)
        own = values.hash(column).to_numpy()
        hashes = hashes * np.uint64(31) + (shuffler.permutation(own) if shuffler else own)
    return hashes


def incidents(y: Ints) -> Ints:
    """Tie each run of one uncommon class that is too long for chance: it happened once.

    A run with the commonest class on one side only is taken for a file sorted by class.
    """
    first, counts = np.arange(len(y)), np.bincount(y)
    usual_before = np.cumsum(y == counts.argmax()) / counts.max()
    for label in np.flatnonzero((counts > 0) & (np.arange(len(counts)) != counts.argmax())):
        rows = np.flatnonzero(y == label)
        starts = np.flatnonzero(np.diff(rows, prepend=-_RUN_GAP - 1) > _RUN_GAP)
        sizes = np.diff(starts, append=len(rows))
        goes_on = 1 - (1 - len(rows) / len(y)) ** _RUN_GAP
        long = (sizes >= _SHORTEST_RUN) & (len(rows) * goes_on ** (sizes - 1.0) < _RUN_FLUKE)
        long &= np.abs(usual_before[rows[starts]] - 0.5) < 0.5 - _EITHER_SIDE
        first[rows] = np.where(long.repeat(sizes), rows[starts].repeat(sizes), rows)
    return first
