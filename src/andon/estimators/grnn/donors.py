"""A GRNN on what the linear regression leaves unexplained.

Each gap has its own coefficients, as its row knows other columns than the next. They say which
columns measure the distance, and what each donor's residual would be if it lacked the same cells.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from andon._arrays import Floats, Ints, Mask, Singles
from andon._kernel import kernel, summing
from andon.estimators.grnn.linear import Linear

f32 = np.float32
N_CORRECTIONS = 4
_NEIGHBOURS = 32
_MOST_NEIGHBOURS = 96  # With ties
_LANES = 128
_AXES = 16  # Columns that measure the distance; a multiple of 4
_SLOPES = 10  # Columns along which the local mean may tilt
_SLOPE_RIDGE = 0.1
_WIDE, _NARROW = 2.5, 10.0  # The farthest neighbour weighs exp(-this) of the nearest.
_LEAST_RELEVANCE = 0.01
_CHANCE = 12  # Two squared correlations of n unrelated values seldom sum to this over n.


@dataclass(frozen=True, slots=True)
class Donors:
    """Rows that lend their values. Their own gaps are filled, but are never lent."""

    linear: Linear
    rows: Singles
    by_column: Singles  # Transposed, and padded to whole lanes
    barred: Singles  # As `by_column`: infinite for a gap or padding, else 0
    relevance: Floats  # Of each column (across) to each other (down), beyond a straight line

    @classmethod
    def fit(cls, rows: Floats) -> Self:
        linear = Linear.fit(rows)
        singles = linear.complete(rows).astype(np.float32)
        relevance = _curvature(singles, singles @ linear.precision.astype(np.float32))
        shape = (rows.shape[1], -(-len(rows) // _LANES) * _LANES)
        by_column, barred = np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
        by_column[:, : len(rows)] = singles.T
        barred[:, : len(rows)][~np.isnan(rows.T)] = 0
        return cls(linear, singles, by_column, barred, relevance)

    def estimate(
        self, queries: Floats, rows: Ints, columns: Ints, spared: Ints, wanted: Mask
    ) -> tuple[Floats, Floats, Floats]:
        """Return, for these gaps of `queries`, the linear fill, its coefficients and corrections.

        `spared` gives for each gap a range of donors not to ask. The corrections, made only where
        `wanted`, are a wide and a narrow mean of residuals, a narrow mean of values, and a wide
        mean that follows the slope.
        """
        centred, gaps = self.linear.centre(queries)
        coefficients, _ = self.linear.regressions(gaps, rows, columns)
        centred = centred[rows]
        straight = np.einsum("ij,ij->i", coefficients, centred)
        corrections = np.zeros((len(rows), N_CORRECTIONS))
        _correct(
            np.flatnonzero(wanted), centred, gaps[rows], np.ascontiguousarray(columns),
            coefficients, straight, spared, self.rows, self.by_column, self.barred, self.relevance,
            corrections,
        )  # fmt: skip
        return straight + self.linear.mean[columns], coefficients, corrections


def _curvature(rows: Singles, residuals: Singles) -> Floats:
    """How far each column's residuals, or their size, go with the size of each other column."""

    def unit(values: Singles) -> Singles:
        centred: Singles = values - values.mean(axis=0)
        centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred)) + 1e-12
        return centred

    sizes = unit(np.abs(rows))
    shares = (unit(residuals).T @ sizes) ** 2 + (unit(np.abs(residuals)).T @ sizes) ** 2
    beyond_chance: Floats = np.maximum(shares - _CHANCE / len(rows), 0, dtype=np.float64)
    return np.sqrt(beyond_chance)


@kernel
def _correct(
    cells: Ints,
    queries: Floats,
    gaps: Mask,
    columns: Ints,
    coefficients: Floats,
    straight: Floats,
    spared: Ints,
    rows: Singles,
    by_column: Singles,
    barred: Singles,
    relevance: Floats,
    out: Floats,
) -> None:
    axes, weights = np.empty(_AXES, np.int64), np.empty(_AXES)
    distances, nearest = np.empty(by_column.shape[1], np.float32), np.empty(_LANES, np.float32)
    found, scores = np.empty(_MOST_NEIGHBOURS, np.int64), np.empty(queries.shape[1])
    kernels, residuals = np.empty(_MOST_NEIGHBOURS), np.empty(_MOST_NEIGHBOURS)
    offsets = np.empty((_MOST_NEIGHBOURS + 1, _SLOPES + 1))
    system = np.empty((_SLOPES, _SLOPES + 1))
    for cell in cells:
        query, column = queries[cell], columns[cell]
        if not _choose_axes(
            coefficients[cell], relevance[column], gaps[cell], scores, axes, weights
        ):
            continue
        _measure(query, axes, weights, by_column, barred[column], distances)
        for donor in range(spared[cell, 0], spared[cell, 1]):
            distances[donor] = np.inf
        count, least, most = _find_nearest(distances, nearest, found)
        if not count:
            continue
        for b in range(_SLOPES):
            weights[b] = np.sqrt(weights[b])
        wide_sum = narrow_sum = wide = narrow = values = 0.0
        for a in range(count):
            donor_row = rows[found[a]]
            residuals[a] = donor_row[column] - _dot(coefficients[cell], donor_row)
            # From the nearest donor, so that a row far from all of them does not give 0 / 0.
            distance = (distances[found[a]] - least) / (most - least + 1e-12)
            kernels[a], sharp = np.exp(-_WIDE * distance), np.exp(-_NARROW * distance)
            wide_sum += kernels[a]
            narrow_sum += sharp
            wide += kernels[a] * residuals[a]
            narrow += sharp * residuals[a]
            values += sharp * donor_row[column]
            for b in range(_SLOPES):
                offsets[a, b] = (donor_row[axes[b]] - query[axes[b]]) * weights[b]
            offsets[a, _SLOPES] = residuals[a]
        out[cell, 0] = wide / wide_sum
        out[cell, 1] = narrow / narrow_sum
        out[cell, 2] = values / narrow_sum - straight[cell]
        out[cell, 3] = _tilted_mean(offsets, kernels, wide_sum, count, system)


@kernel
def _choose_axes(
    coefficients: Floats, relevance: Floats, gaps: Mask, scores: Floats, axes: Ints, weights: Floats
) -> bool:
    """Pick the known columns that matter most, the first first. False if the row knows none."""
    total = 0.0
    for column in range(len(scores)):
        scores[column] = 0.0 if gaps[column] else abs(coefficients[column]) + relevance[column]
        total += scores[column]
    for a in range(_AXES):
        axes[a], weights[a] = 0, 0.0
    for column in range(len(scores)):
        score = scores[column] / (total + 1e-12) + _LEAST_RELEVANCE
        if not gaps[column] and score > weights[_AXES - 1]:
            place = _AXES - 1
            while place and score > weights[place - 1]:
                axes[place], weights[place] = axes[place - 1], weights[place - 1]
                place -= 1
            axes[place], weights[place] = column, score
    return bool(weights[0] > 0)


@kernel
def _measure(
    query: Floats, axes: Ints, weights: Floats, by_column: Singles, barred: Singles, out: Singles
) -> None:
    """Squared distances to all donors. Four columns a pass spare loads and stores."""
    for donor in range(len(out)):
        out[donor] = barred[donor]
    for a in range(0, _AXES, 4):
        if weights[a] == 0:
            break
        x0, q0, w0 = by_column[axes[a]], f32(query[axes[a]]), f32(weights[a])
        x1, q1, w1 = by_column[axes[a + 1]], f32(query[axes[a + 1]]), f32(weights[a + 1])
        x2, q2, w2 = by_column[axes[a + 2]], f32(query[axes[a + 2]]), f32(weights[a + 2])
        x3, q3, w3 = by_column[axes[a + 3]], f32(query[axes[a + 3]]), f32(weights[a + 3])
        for donor in range(len(out)):
            d0, d1, d2, d3 = x0[donor] - q0, x1[donor] - q1, x2[donor] - q2, x3[donor] - q3
            out[donor] += (w0 * d0 * d0 + w1 * d1 * d1) + (w2 * d2 * d2 + w3 * d3 * d3)


@kernel
def _find_nearest(distances: Singles, nearest: Singles, found: Ints) -> tuple[int, float, float]:
    """List all donors within a radius that holds at least `_NEIGHBOURS`, without sorting.

    The donors are dealt into lanes, and the radius reaches the nearest of that many lanes. Return
    their number, the least distance and the radius.
    """
    for lane in range(_LANES):
        nearest[lane] = np.inf
    for start in range(0, len(distances), _LANES):
        part = distances[start : start + _LANES]
        for lane in range(len(part)):
            nearest[lane] = part[lane] if part[lane] < nearest[lane] else nearest[lane]
    least, radius, too_far = np.inf, 0.0, np.inf
    for lane in range(len(nearest)):
        own = nearest[lane]
        least = own if own < least else least
        if radius < own < too_far:
            nearer = 0
            for other in range(len(nearest)):
                nearer += nearest[other] < own
            radius, too_far = (own, too_far) if nearer < _NEIGHBOURS else (radius, own)
    count = 0
    for on_the_edge in range(2):  # Ties at the radius must not crowd out nearer donors.
        for lane in range(_LANES):
            if nearest[lane] <= radius and (nearest[lane] == radius) == (on_the_edge == 1):
                for donor in range(lane, len(distances), _LANES):
                    if distances[donor] <= radius and count < len(found):
                        found[count] = donor
                        count += 1
    return count, least, radius


@summing
def _dot(coefficients: Floats, row: Singles) -> float:
    total = 0.0
    for column in range(len(row)):
        total += coefficients[column] * row[column]
    return total


@kernel
def _tilted_mean(
    offsets: Floats, kernels: Floats, total: float, count: int, system: Floats
) -> float:
    """Fit a ridge plane to the last column of `offsets`, and return its height at the query."""
    mean = offsets[_MOST_NEIGHBOURS]
    for b in range(_SLOPES + 1):
        weighted = 0.0
        for a in range(count):
            weighted += kernels[a] * offsets[a, b]
        mean[b] = weighted / total
    for b in range(_SLOPES):
        for c in range(_SLOPES + 1):
            system[b, c] = 0
    for a in range(count):
        share = kernels[a] / total
        for b in range(_SLOPES):
            factor = share * (offsets[a, b] - mean[b])
            for c in range(_SLOPES + 1):
                system[b, c] += factor * offsets[a, c]
    reach = 0.0
    for b in range(_SLOPES):
        reach += system[b, b] + mean[b] * mean[b]
    for b in range(_SLOPES):
        system[b, b] += _SLOPE_RIDGE * reach / _SLOPES + 1e-9
    for b in range(_SLOPES):
        for other in range(_SLOPES):
            if other != b:
                factor = system[other, b] / system[b, b]
                for c in range(_SLOPES + 1):
                    system[other, c] -= factor * system[b, c]
    height: float = mean[_SLOPES]
    for b in range(_SLOPES):
        height -= mean[b] * system[b, _SLOPES] / system[b, b]
    return height
