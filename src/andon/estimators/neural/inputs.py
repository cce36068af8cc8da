"""From columns to a network's inputs: scaled numbers, a flag per gap, a flag per category."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from andon._arrays import LARGE_BLOCK, Array, Floats, Ints, Mask, blocks
from andon._kernel import kernel
from andon.estimators.bins import commonest_values, row_sample
from andon.estimators.predictor import require, require_array

Scaling = Literal["robust", "standard", "range"]
SCALINGS = get_args(Scaling)
NUMBER, IS_GAP, EQUALS = range(3)
_MOST_CATEGORIES = 64
_SAMPLE_ROWS = 20_000
_ROBUST_LIMIT = 3.0
_TRIM = 0.02
FAR = 1e12  # Keeps any reading finite in single precision.


@dataclass(frozen=True, slots=True)
class Inputs:
    """Input `i` is made from `column[i]` according to `kind[i]`.

    NUMBER: z = (x - centre) * scale, then z / sqrt(1 + squash * z²); 0 for a gap.
    IS_GAP: the scale for a gap. EQUALS: the scale where x equals the centre. Otherwise 0.
    """

    column: Ints
    kind: Ints
    centre: Floats
    scale: Floats
    squash: float
    n_columns: int

    def encode(self, X: Floats, dtype: type) -> Array:
        encoded: Array = np.empty((len(X), len(self.column)), dtype=dtype)
        how = self.column, self.kind, self.centre, self.scale, self.squash
        if X.size <= LARGE_BLOCK:
            _encode(X[:], *how, encoded)
        else:  # A large fold is not held whole.
            for rows in blocks(len(X), X.shape[1], LARGE_BLOCK):
                _encode(X[rows], *how, encoded[rows])
        return encoded

    def encode_part(self, X: Floats, rows: slice, part: slice) -> Floats:
        """Some of the inputs, for which only their own cells are read."""
        cells = np.ascontiguousarray(X[rows, self.column[part]])
        arrays = {name: getattr(self, name)[part] for name in ("kind", "centre", "scale")}
        return replace(self, column=np.arange(cells.shape[1]), **arrays).encode(cells, np.float64)

    def check(self, n_columns: int) -> None:
        shape = (len(self.column),)
        for array in (self.column, self.kind):
            require_array(array, np.int64, shape, "network inputs")
        for scaling in (self.centre, self.scale):
            require_array(scaling, np.float64, shape, "network scaling")
            require(np.isfinite(scaling).all(), "network scaling")
        require(self.n_columns == n_columns and 0 <= self.squash < np.inf, "network scaling")
        require(((self.column >= 0) & (self.column < n_columns)).all(), "network inputs")


def learn_inputs(
    X: Floats,
    weights: Floats,
    categorical: Mask,
    scaling: Scaling,
    kept: tuple[Mask, Mask] | None = None,
) -> Inputs:
    """`kept` marks the columns whose values, and those whose gap flags, are wanted: else all."""
    values, gaps = kept or np.ones((2, X.shape[1]), np.bool_)
    used, is_number = X if values.all() else X[:, values], ~categorical[values]
    sample = row_sample(len(X), _SAMPLE_ROWS)
    low, high, has_gaps = _extents(X)
    low, high = np.nan_to_num(low[values]), np.nan_to_num(high[values])
    centre, spread = np.hstack(
        [
            _centre_and_spread(used[sample, part], low[part], high[part], scaling)
            for part in blocks(used.shape[1], min(len(X), _SAMPLE_ROWS), least=8)
        ]
    )
    numbers = np.flatnonzero(values & ~categorical)
    with_gaps = np.flatnonzero(has_gaps & gaps & ~categorical)
    category_column, categories = category_inputs(X, weights, values & categorical)
    sizes = [len(numbers), len(with_gaps), len(categories)]
    flags = np.ones(sizes[1] + sizes[2])
    return Inputs(
        column=np.concatenate([numbers, with_gaps, category_column]),
        kind=np.repeat([NUMBER, IS_GAP, EQUALS], sizes),
        centre=np.concatenate([centre[is_number], np.zeros(sizes[1]), categories]),
        scale=np.concatenate([1 / np.where(spread > 1e-300, spread, np.inf)[is_number], flags]),
        squash=_ROBUST_LIMIT**-2 if scaling == "robust" else 0.0,
        n_columns=X.shape[1],
    )


def category_inputs(X: Floats, weights: Floats, categorical: Mask) -> tuple[Ints, Floats]:
    """The column and the value of each category that is common enough for an input of its own."""
    columns = np.flatnonzero(categorical)
    values = [commonest_values(X[:, column], weights, _MOST_CATEGORIES) for column in columns]
    return columns.repeat([len(own) for own in values]), np.concatenate([np.zeros(0), *values])


def _extents(X: Floats) -> tuple[Floats, Floats, Mask]:
    """Each column's least and greatest value, and whether it has gaps."""
    (low, high), has_gaps = np.full((2, X.shape[1]), np.nan), np.zeros(X.shape[1], np.bool_)
    for rows in blocks(len(X), X.shape[1]):
        own = X[rows]
        low, high = np.fmin(low, np.fmin.reduce(own)), np.fmax(high, np.fmax.reduce(own))
        has_gaps |= np.isnan(own).any(axis=0)
    return low, high, has_gaps


def _centre_and_spread(
    X: Floats, low: Floats, high: Floats, scaling: Scaling
) -> tuple[Floats, Floats]:
    """Both are 0 for an empty column, and the spread is 0 for a constant one."""
    half_range = high / 2 - low / 2
    if scaling == "range":
        return low + half_range, half_range / 2
    ordered = X.T.copy()
    ordered.sort(axis=1)
    known = ~np.isnan(ordered)
    n_known = np.maximum(known.sum(axis=1), 1)
    if scaling == "robust":
        # Trim the tails, so that a few gross errors cannot flatten all the other readings.
        trim = (n_known * _TRIM).astype(np.int64)
        columns = np.arange(len(ordered))
        ends = ordered[columns, trim], ordered[columns, n_known - 1 - trim]
        ordered = ordered.clip(ends[0][:, None], ends[1][:, None])
    units = np.where(half_range > 0, half_range, 1.0)
    relative = np.where(known, (ordered - low[:, None]) / units[:, None], 0.0)
    mean = relative.sum(axis=1) / n_known
    deviation = np.sqrt(((relative - mean[:, None]) ** 2 * known).sum(axis=1) / n_known)
    # A column with few values, such as a flag, would blow its rare ones up.
    steps = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
    return low + mean * units, np.where(steps > 1, deviation * units, half_range)


@kernel
def _encode(
    X: Floats, columns: Ints, kinds: Ints, centre: Floats, scale: Floats, squash: float, out: Array
) -> None:
    values = np.empty(len(columns))
    for row in range(len(X)):
        for i in range(len(columns)):
            values[i] = X[row, np.uint64(columns[i])]
        encoded = out[row]
        for i in range(len(columns)):
            x = values[i]
            z = 0.0 if x != x else min(max((x - centre[i]) * scale[i], -FAR), FAR)
            flag = x != x if kinds[i] == IS_GAP else x == centre[i]
            encoded[i] = z / np.sqrt(1 + squash * z * z) if kinds[i] == NUMBER else scale[i] * flag
