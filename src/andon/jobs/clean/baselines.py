"""The simple fills that the report shows beside ours. Each estimates the given cells of `X`."""

from functools import partial

import numpy as np

from andon._arrays import Floats, Ints, Mask, Singles, blocks
from andon._work import run_all
from andon.estimators.grnn.sampling import MOST_DONORS
from andon.estimators.grnn.scaling import scaled_singles

_NEIGHBOURS = 5
_SHORTLIST = 48  # The nearest rows, among which to look for some that know a column
_BLOCK_CELLS = 2**18


def constants(X: Floats, categorical: Mask) -> tuple[Floats, Floats]:
    """Each column's mean and median; for a category, its commonest code as both."""
    known = (values[~np.isnan(values)] for values in X.T)
    mean, median = np.array([(values.mean(), np.median(values)) for values in known]).T
    for column in np.flatnonzero(categorical):
        codes = X[:, column]
        mean[column] = median[column] = np.bincount(codes[codes >= 0].astype(np.int64)).argmax()
    return mean, median


def cells_by_column(columns: Ints, n_columns: int) -> list[Ints]:
    """For each column, the places in `columns` that name it, in order."""
    ends = np.bincount(columns, minlength=n_columns).cumsum()
    return np.split(columns.argsort(kind="stable"), ends[:-1])


def interpolation(X: Floats, categorical: Mask, rows: Ints, columns: Ints) -> Floats:
    """A straight line between the known values on either side; for a category, the nearer."""
    found = np.empty(len(rows))
    by_column = cells_by_column(columns, X.shape[1])
    for values, cells, is_category in zip(X.T, by_column, categorical, strict=True):
        known = np.flatnonzero(~np.isnan(values))
        if is_category:
            nearest = np.interp(rows[cells], known, np.arange(len(known))).round().astype(np.int64)
            found[cells] = values[known[nearest]]
        else:
            found[cells] = np.interp(rows[cells], known, values[known])
    return found


def nearest_rows(X: Floats, categorical: Mask, rows: Ints, columns: Ints) -> Floats:
    """The mean of the five nearest rows that know the column; for a category, the nearest's.

    `rows` must be sorted. NaN where no near row knows the column.
    """
    scaled = scaled_singles(lambda part: X[:, part], X.shape, "C")
    scaled[:, categorical] = np.nan
    known = ~np.isnan(scaled)
    scaled[~known] = 0
    donors = np.linspace(0, len(X) - 1, min(len(X), MOST_DONORS)).astype(np.int64)
    asked, places = np.unique(rows, return_inverse=True)
    size = min(_SHORTLIST, len(donors))
    found = np.empty(len(rows))
    shortlists = np.empty((len(asked), size), np.int64)

    def search(part: slice) -> None:
        distances = _distances(scaled, known, asked[part], donors)
        shortlist = np.argpartition(distances, size - 1)[:, :size]
        ranks = np.take_along_axis(distances, shortlist, axis=1).argsort()
        shortlists[part] = donors[np.take_along_axis(shortlist, ranks, axis=1)]

    parts = blocks(len(asked), max(len(donors), X.shape[1]), _BLOCK_CELLS, least=128)
    run_all([partial(search, part) for part in parts], most_threads=2)
    for cells in blocks(len(rows), size):
        values = X[shortlists[places[cells]], columns[cells, None]]
        wanted = np.where(categorical[columns[cells]], 1, _NEIGHBOURS)[:, None]
        used = ~np.isnan(values) & ((~np.isnan(values)).cumsum(axis=1) <= wanted)
        with np.errstate(invalid="ignore"):
            found[cells] = values.sum(axis=1, where=used) / used.sum(axis=1)
    return found


def _distances(scaled: Singles, known: Mask, rows: Ints, donors: Ints) -> Singles:
    """(rows, donors): the mean squared difference in the columns that both know."""
    ours, we_know = scaled[rows], known[rows].astype(np.float32)
    our_squares, distances = ours**2, np.empty((len(rows), len(donors)), np.float32)
    for part in blocks(len(donors), max(ours.shape), _BLOCK_CELLS):
        theirs, they_know = scaled[donors[part]].T, known[donors[part]].T.astype(np.float32)
        squares = our_squares @ they_know - 2 * (ours @ theirs) + we_know @ theirs**2
        distances[:, part] = (squares + 1) / (we_know @ they_know + 1e-3)
    return distances
