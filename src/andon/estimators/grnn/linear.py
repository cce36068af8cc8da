"""The ridge regression of any column on whichever others a row knows, from one matrix.

The matrix is the inverse covariance P. Where a row lacks the columns M, their regressions on the
rest are the rows of -inverse(P[M, M]) @ P[M, :], so no gap has to be guessed before another.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from andon._arrays import Floats, Ints, Mask, blocks
from andon._kernel import kernel

_RIDGE = 0.1  # Times the columns per row
_LEAST_RIDGE = 1e-5
_MOST_ROUNDS = 12
_SETTLED = 3e-3


@dataclass(frozen=True, slots=True)
class Linear:
    mean: Floats
    precision: Floats

    @classmethod
    def fit(cls, rows: Floats) -> Self:
        """Learn from scaled rows with gaps, by expectation and maximisation (EM)."""
        n, width = rows.shape
        gaps = np.isnan(rows)
        ridge = _RIDGE * width / max(n * (1 - gaps.mean()) ** 2, 1) + _LEAST_RIDGE
        filled, doubt = np.where(gaps, 0.0, rows), np.diag(0.3 * gaps.sum(axis=0))
        mean, previous = np.zeros(width), np.zeros((width, width))
        for _ in range(_MOST_ROUNDS):
            shift = filled.mean(axis=0)
            mean = mean + shift
            covariance = (filled.T @ filled + doubt) / n - np.outer(shift, shift)
            model = cls(mean, np.linalg.inv(covariance + ridge * np.eye(width)))
            if np.abs(covariance - previous).max() < _SETTLED or not gaps.any():
                break
            previous, doubt = covariance, np.zeros((width, width))
            model.complete(rows, doubt, out=filled)
        return model

    def centre(self, rows: Floats) -> tuple[Floats, Mask]:
        """Return the rows less the mean, with 0 in their gaps, and the gaps."""
        centred = np.subtract(rows, self.mean, order="C")
        gaps = np.isnan(centred)
        centred[gaps] = 0
        return centred, gaps

    def complete(
        self, rows: Floats, doubt: Floats | None = None, out: Floats | None = None
    ) -> Floats:
        """Return the centred rows with their gaps filled. Add the fills' covariances to `doubt`."""
        out = np.empty(rows.shape) if out is None else out
        doubt = np.zeros_like(self.precision) if doubt is None else doubt
        for part in blocks(*rows.shape):
            centred, gaps = self.centre(rows[part])
            _complete(centred, gaps, centred @ self.precision, self.precision, doubt)
            out[part] = centred
        return out

    def regressions(self, gaps: Mask, rows: Ints, columns: Ints) -> tuple[Floats, Floats]:
        """Return the coefficients for each of these gaps, and the variance that they leave."""
        coefficients, variances = np.zeros((len(rows), len(self.mean))), np.empty(len(rows))
        rows, columns = np.ascontiguousarray(rows), np.ascontiguousarray(columns)
        _regress(gaps, rows, columns, self.precision, coefficients, variances)
        return coefficients, variances


@kernel
def _invert_gaps(gaps: Mask, precision: Floats, places: Ints, count: int, inverse: Floats) -> int:
    """List the gaps in `places` and invert their block, unless the last row had the same."""
    found, same = 0, True
    for column in range(len(gaps)):
        if gaps[column]:
            same = same and found < count and places[found] == column
            places[found] = column
            found += 1
    if same and found == count:
        return count
    for a in range(found):
        for b in range(found):
            inverse[a, b] = precision[places[a], places[b]]
    for a in range(found):  # Gauss-Jordan; a positive definite matrix needs no pivoting.
        pivot, scale = inverse[a], 1 / inverse[a, a]
        pivot[a] = 1
        for c in range(found):
            pivot[c] *= scale
        for b in range(found):
            if b != a:
                other, factor = inverse[b], inverse[b, a]
                other[a] = 0
                for c in range(found):
                    other[c] -= factor * pivot[c]
    return found


@kernel
def _complete(centred: Floats, gaps: Mask, pulls: Floats, precision: Floats, doubt: Floats) -> None:
    places, inverse = np.empty(len(precision), np.int64), np.empty(precision.shape)
    count = 0
    for row in range(len(centred)):
        count = _invert_gaps(gaps[row], precision, places, count, inverse)
        for a in range(count):
            value = 0.0
            for b in range(count):
                value -= inverse[a, b] * pulls[row, places[b]]
                doubt[places[a], places[b]] += inverse[a, b]
            centred[row, places[a]] = value


@kernel
def _regress(
    gaps: Mask, rows: Ints, columns: Ints, precision: Floats, out: Floats, variances: Floats
) -> None:
    places, inverse = np.empty(len(precision), np.int64), np.empty(precision.shape)
    count = 0
    for cell in range(len(rows)):
        count = _invert_gaps(gaps[rows[cell]], precision, places, count, inverse)
        own = 0
        while places[own] != columns[cell]:
            own += 1
        variances[cell] = inverse[own, own]
        coefficients = out[cell]
        for b in range(count):
            factor, source = inverse[own, b], precision[places[b]]
            for column in range(len(source)):
                coefficients[column] -= factor * source[column]
        for b in range(count):
            coefficients[places[b]] = 0
