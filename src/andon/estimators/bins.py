"""Cut columns into bins: of equal width, by quantiles, or outward from the mean."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np

from andon._arrays import Codes, Floats, Ints, Mask, blocks
from andon._kernel import Switch, kernel, subroutine
from andon._work import run_all, run_blocks
from andon.estimators.predictor import require, require_array

Binning = Literal["quantile", "width", "adaptive"]
BINNINGS = get_args(Binning)
MAX_BINS = 255
GAP = 255  # The code of a missing value or an unknown category.
_SAMPLE_ROWS_PER_BIN, _FEWEST_SAMPLE_ROWS = 128, 10_000
_COLUMNS_TOGETHER = 64  # Their edges stay in the processor's cache.


@dataclass(frozen=True, slots=True)
class Bins:
    """Each column's bins. Bin `b` of a number ends at `points[column, b]`, which it includes.

    For a category, `points` lists the values themselves. Rows are padded with infinity to a
    length that is a power of two, so values beyond the training range fall in the end bins.
    """

    points: Floats
    categorical: Mask

    @property
    def counts(self) -> Ints:
        """The number of bins in each column."""
        counts: Ints = np.isfinite(self.points).sum(axis=1) + ~self.categorical
        return counts

    def codes(self, X: Floats) -> Codes:
        """Return the bin of every cell, shaped (columns, rows)."""
        codes = np.empty(X.shape[::-1], dtype=np.uint8)
        points, categorical = self.points, self.categorical
        run_blocks(
            lambda rows: _find_codes(X[rows], points, categorical, codes, rows.start), *X.shape
        )
        return codes

    def beside(self, other: "Bins") -> "Bins":
        """These columns, and then the other's."""
        both = self.points, other.points
        points = np.full((sum(map(len, both)), max(own.shape[1] for own in both)), np.inf)
        for rows, own in zip(np.split(points, [len(self.points)]), both, strict=True):
            rows[:, : own.shape[1]] = own
        return Bins(points, np.append(self.categorical, other.categorical))

    def check(self, n_columns: int) -> None:
        width = self.points.shape[-1]
        require_array(self.points, np.float64, (n_columns, width), "bin edges")
        require_array(self.categorical, np.bool_, (n_columns,), "category mask")
        require(0 < width <= GAP + 1 and width.bit_count() == 1, "number of bins")
        require((self.points[:, 1:] >= self.points[:, :-1]).all(), "order of bin edges")
        require((self.points[:, -1] == np.inf).all(), "last bin")


def row_sample(n_rows: int, most: int) -> Ints | slice:
    """At most `most` rows, in order, and the same ones each time."""
    if n_rows <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def find_bins(X: Floats, weights: Floats, categorical: Mask, method: Binning, n_bins: int) -> Bins:
    """Learn at most `n_bins` bins per number; adaptive ones hold at least 1/`n_bins` of the rows.

    A category gets a bin per value. Past 255 values, the rarest count as gaps.
    """
    values = {j: commonest_values(X[:, j], weights, MAX_BINS) for j in np.flatnonzero(categorical)}
    longest = max([n_bins - 1, *map(len, values.values())])
    points = np.full((X.shape[1], 1 << int(longest).bit_length()), np.inf)
    if method == "width":
        points[:, : n_bins - 1] = _width_edges(X, n_bins)
    else:
        most = max(_SAMPLE_ROWS_PER_BIN * (n_bins + 1), _FEWEST_SAMPLE_ROWS)
        rows = row_sample(len(X), most)
        edges = points[:, : n_bins - 1]

        def cut(part: slice) -> None:
            edges[part] = _edges_by_weight(X[rows, part], weights[rows], method, n_bins)

        run_all([partial(cut, part) for part in blocks(X.shape[1], min(len(X), most), least=8)])
        if len(X) > most and (flat := edges[:, 0] == np.inf).any():
            # The sample may have missed a column's few readings.
            edges[flat] = _edges_by_weight(X[:, flat], weights, method, n_bins)
    for column, own in values.items():
        points[column] = np.pad(own, (0, points.shape[1] - len(own)), constant_values=np.inf)
    most = int(np.isfinite(points).sum(axis=1).max())
    return Bins(np.ascontiguousarray(points[:, : 1 << most.bit_length()]), categorical)


def commonest_values(column: Floats, weights: Floats, most: int) -> Floats:
    known = ~np.isnan(column)
    values = np.unique(column[known])
    amounts = np.bincount(np.searchsorted(values, column[known]), weights[known])
    return np.sort(values[np.argsort(-amounts, kind="stable")[:most]])


def _width_edges(X: Floats, n_bins: int) -> Floats:
    low, high = np.fmin.reduce(X)[:, None], np.fmax.reduce(X)[:, None]
    shares = np.arange(1, n_bins) / n_bins
    return np.where(low < high, np.sort(low * (1 - shares) + high * shares), np.inf)


def _edges_by_weight(X: Floats, weights: Floats, method: Binning, n_bins: int) -> Floats:
    """Put each edge about midway between two values of the column.

    It has no more digits than it needs, so that a rule can be printed exactly as it is applied.
    """
    columns = np.fmin(X, np.inf).T.copy()  # Gaps become infinity: NaN would slow the sort down.
    if weights.min() == weights.max():
        columns.sort(axis=1)
        amounts = np.ones(columns.shape)
    else:
        order = columns.argsort(axis=1)
        columns, amounts = np.take_along_axis(columns, order, axis=1), weights[order]
    below, above = np.full((2, len(columns), n_bins - 1), np.inf)
    cut_after = np.empty(columns.shape[1], dtype=np.bool_)
    _find_cuts(columns, amounts, method == "adaptive" or None, cut_after, below, above)
    with np.errstate(all="ignore"):
        middle = below / 2 + above / 2
        middle = np.where(middle < above, middle, below)  # Neighbouring floats have no middle.
        decimals = -np.floor(np.log10(above / 4 - below / 4))
        scale = 10.0 ** np.abs(decimals)
        short = np.where(
            decimals > 0, np.round(middle * scale) / scale, np.round(middle / scale) * scale
        )
    edges: Floats = np.where((below <= short) & (short < above), short, middle)
    return edges


@kernel
def _find_cuts(
    columns: Floats,
    weights: Floats,
    adaptive: Switch,
    cut_after: Mask,
    below: Floats,
    above: Floats,
) -> None:
    """For sorted columns, write the values on either side of each cut. Overwrites its inputs."""
    n_bins = below.shape[1] + 1
    for column in range(len(columns)):
        values, amounts = columns[column], weights[column]
        n_values, total, moment, last, held = 0, 0.0, 0.0, np.inf, 0.0
        for i in range(len(values)):  # Ties come at random, so this must not branch on them.
            value, amount = values[i], amounts[i]
            if value == np.inf:
                break
            total, moment = total + amount, moment + amount * value
            n_values += value != last
            held, last = held * (value == last) + amount, value
            place = np.uint64(n_values - 1)
            values[place], amounts[place], cut_after[place] = value, held, False
        share = total / n_bins * (1 - 1e-12)
        if adaptive is not None:
            _cut_outward(values[:n_values], amounts, moment / max(total, 1e-300), share, cut_after)
        else:
            so_far, next_cut = 0.0, 1
            for i in range(n_values):
                # Measuring to the middle of a value's weight sends a cut to its nearer side.
                while next_cut < n_bins and next_cut * share <= so_far + amounts[i] / 2:
                    cut_after[max(i - 1, 0)] = True
                    next_cut += 1
                so_far += amounts[i]
            if next_cut < n_bins and n_values > 1:
                cut_after[n_values - 2] = True
        n_cuts = 0
        for i in range(n_values - 1):
            if cut_after[i] or (n_values <= n_bins and adaptive is None):
                below[column, n_cuts], above[column, n_cuts] = values[i], values[i + 1]
                n_cuts += 1


@subroutine
def _cut_outward(
    values: Floats, amounts: Floats, mean: float, share: float, cut_after: Mask
) -> None:
    """Fill bins away from the mean. Cutting only behind a full bin leaves the rest in the last."""
    n_below = 0
    while n_below < len(values) and values[n_below] <= mean:
        n_below += 1
    n_sides = 0
    for step in (-1, 1):
        i, held, pending = n_below - (step < 0), 0.0, -1
        while 0 <= i < len(values):
            held += amounts[i]
            if held >= share:
                if pending >= 0:
                    cut_after[pending - (step < 0)] = True
                held, pending = 0.0, i
            i += step
        n_sides += pending >= 0
    if n_sides == 2:
        cut_after[n_below - 1] = True


@kernel
def _find_codes(X: Floats, points: Floats, categorical: Mask, codes: Codes, first: int) -> None:
    """Write the codes of `X`, whose rows start at `first` in `codes`."""
    one, width = np.uint64(1), np.uint64(points.shape[1])
    n_steps = np.uint64(0)
    while one << n_steps < width:
        n_steps += one
    found = np.empty(_COLUMNS_TOGETHER, dtype=np.uint64)
    for left in range(0, X.shape[1], len(found)):
        right = left + len(found)
        edges, is_category = points[left:right].reshape(-1), categorical[left:right]
        out = codes[left:right]
        for row in range(len(X)):
            values = X[row, left:right]
            for j in range(len(values)):
                found[j] = np.uint64(j) * width
            shift = n_steps
            while shift:  # The columns take each step of the binary search together.
                shift -= one
                ahead = edges[(one << shift) - one :]
                for j in range(len(values)):
                    # For Intel processors, a product here would compile to a branch.
                    found[j] += np.uint64(ahead[found[j]] < values[j]) << shift
            for j in range(len(values)):
                known = values[j] == (edges[found[j]] if is_category[j] else values[j])
                out[j, np.uint64(first + row)] = found[j] & (width - one) if known else GAP
