"""What makes a grid a scikit-learn transformer."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from andon._arrays import Floats, Ints
from andon.errors import InputError
from andon.estimators.maps.grid import Grid
from andon.estimators.maps.nearest import Match
from andon.estimators.scikit import KERNEL_INPUT, GapTolerantEstimator


class GridMap(Grid, ClassNamePrefixFeaturesOutMixin, TransformerMixin, GapTolerantEstimator):
    """A transformer from rows to positions on a grid."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Lay the grid through `X` (rows, columns), where NaN is a gap. Scale the columns first."""
        self.learn(validate_data(self, X, **KERNEL_INPUT))
        self._n_features_out = 2
        return self

    def match(self, X: ArrayLike) -> Match:
        """Return each row's `node`, its `distance` from it, and the `runner_up`."""
        return self.nearest(self._new_rows(X))

    def predict(self, X: ArrayLike) -> Ints:
        """Return each row's nearest node, as an index into `nodes_`, from its known columns."""
        return self.match(X).node

    def transform(self, X: ArrayLike) -> Floats:
        """Return (rows, 2): each row's position, as the grid's row and column from 0."""
        return self.locate(X)[0]

    def locate(self, X: ArrayLike) -> tuple[Floats, Match]:
        """Return what `transform` and `match` do, from one search."""
        rows = self._new_rows(X)
        found = self.nearest(rows)
        return self.place(rows, found), found

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Return the points, in the input's units, at grid positions on or between the nodes."""
        check_is_fitted(self)
        positions = check_array(X, dtype=np.float64)
        if positions.shape[1] != 2:
            raise InputError(f"Positions have 2 columns, not {positions.shape[1]}.")
        last = np.array(self.shape_) - 1
        positions = positions.clip(0, last)
        low = positions.astype(np.int64)
        high, within = np.minimum(low + 1, last), positions - low
        # Each cell is two flat triangles, which meet on the diagonal from `low` to `high`.
        corner = np.where(within >= within[:, ::-1], high, low)
        first, second, third = (self.nodes_[at @ (self.shape_[1], 1)] for at in (low, corner, high))
        most, least = within.max(axis=1, keepdims=True), within.min(axis=1, keepdims=True)
        points: Floats = first + most * (second - first) + least * (third - second)
        return points

    def quantization_error(self, X: ArrayLike) -> float:
        """The mean distance from a row to its nearest node."""
        return self.errors(self.match(X))[0]

    def topographic_error(self, X: ArrayLike) -> float:
        """The share of rows whose two nearest nodes touch neither by a side nor by a corner."""
        return self.errors(self.match(X))[1]

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The quantisation error with a minus sign, so that higher is better."""
        return -self.quantization_error(X)

    def neighbour_distances(self) -> Floats:
        check_is_fitted(self)
        return super().neighbour_distances()
