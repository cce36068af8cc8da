"""What both maps are: a rectangular grid of nodes, numbered row by row."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, Self

import numpy as np

from andon._arrays import Floats, Ints
from andon._work import one_thread
from andon.errors import InputError
from andon.estimators.base import Parameters
from andon.estimators.maps.nearest import Match, match

Shape = tuple[int, int]
MOST_NODES = 10_000
_LARGEST_VALUE = 1e150  # Its square still fits a float.
_START_CELLS = 2**21
_POWER_STEPS = 8
_SPARE_DIRECTIONS = 6


class Grid(Parameters, ABC):
    """Takes rows that are already checked, and so needs no scikit-learn."""

    shape: Shape

    @abstractmethod
    def _learn(self, X: Floats, origin: Floats) -> Floats:
        """Check the parameters and return the nodes, measured from `origin`."""

    def learn(self, X: Floats) -> Self:
        self.shape_ = checked_shape(self.shape)
        if np.isnan(_within_reach(X)).all():
            raise InputError("Every value is a gap, so there is nothing to map.")
        origin = _middle(X)
        with one_thread():
            self.nodes_: Floats = self._learn(X, origin) + origin
        return self

    def nearest(self, X: Floats) -> Match:
        with one_thread():
            return match(_within_reach(X), self.nodes_)

    def place(self, X: Floats, found: Match) -> Floats:
        """Return (rows, 2): the positions on the grid of rows that are already matched."""
        return self.positions(found.node)

    def positions(self, nodes: Ints) -> Floats:
        """Return the grid's row and column for each node number."""
        return np.column_stack(np.divmod(nodes, self.shape_[1])).astype(np.float64)

    def errors(self, found: Match) -> tuple[float, float]:
        """The quantisation and the topographic error of rows that are already matched."""
        placed = ~np.isnan(found.distance)
        if not placed.any():
            return np.nan, np.nan
        steps = np.abs(self.positions(found.node) - self.positions(found.runner_up))
        return float(found.distance[placed].mean()), float(np.mean(steps[placed].max(axis=1) > 1))

    def neighbour_distances(self) -> Floats:
        """Return the U-matrix: each node's mean distance to those beside, above and below it."""
        grid = self.nodes_.reshape(*self.shape_, -1)
        down, across = (np.linalg.norm(np.diff(grid, axis=axis), axis=2) for axis in (0, 1))
        sides = np.full((4, *self.shape_), np.nan)
        sides[0, 1:], sides[1, :-1], sides[2, :, 1:], sides[3, :, :-1] = down, down, across, across
        means: Floats = np.nansum(sides, axis=0) / np.maximum((sides >= 0).sum(axis=0), 1)
        return means


def checked_shape(shape: Any) -> Shape:
    sides = list(shape) if np.iterable(shape) else []
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise InputError(f"shape must be two whole numbers above 0, like (12, 12); got {shape!r}.")
    height, width = map(int, sides)
    if height * width > MOST_NODES:
        raise InputError(f"A map has at most {MOST_NODES:,} nodes; {height}x{width} is too many.")
    return height, width


def principal_plane(X: Floats, origin: Floats, shape: Shape) -> Floats:
    """Nodes spread evenly over the first two principal components, measured from `origin`."""
    rows = filled_sample(X, origin)
    mean = rows.mean(axis=0)
    rows -= mean
    # Subspace iteration costs rows x columns, where a full decomposition costs a column more.
    basis = np.random.default_rng(0).normal(size=(X.shape[1], 2 + _SPARE_DIRECTIONS))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    _, spreads, turns = np.linalg.svd(rows @ basis, full_matrices=False)
    axes = np.zeros((2, X.shape[1]))
    axes[: len(spreads)] = (spreads[:, None] * turns @ basis.T)[:2] / np.sqrt(len(rows))
    axes *= np.sign(axes[[0, 1], np.abs(axes).argmax(axis=1)])[:, None]  # The same on any machine
    down, across = axes if shape[0] > shape[1] else axes[::-1]
    # Evenly spread values reach sqrt(3) deviations either way.
    steps = [np.sqrt(3) * (2 * np.arange(side) + 1 - side) / side for side in shape]
    nodes: Floats = mean + steps[0][:, None, None] * down + steps[1][:, None] * across
    return nodes.reshape(-1, X.shape[1])


def filled_sample(X: Floats, origin: Floats) -> Floats:
    """Rows from all over `X`, measured from `origin`, which also fills their gaps."""
    rows = _sample(X) - origin
    rows[np.isnan(rows)] = 0
    return rows


def _sample(X: Floats) -> Floats:
    size = max(_START_CELLS // X.shape[1], 1000)
    return X if len(X) <= size else X[np.random.default_rng(0).choice(len(X), size, replace=False)]


def _middle(X: Floats) -> Floats:
    """A middle value of each column, or 0 for an empty one."""
    ordered = np.sort(_sample(X), axis=0)  # Gaps go last.
    middle = ordered[(~np.isnan(ordered)).sum(axis=0) // 2, np.arange(X.shape[1])]
    unseen = np.isnan(middle)
    middle[unseen] = np.fmax.reduce(X[:, unseen], axis=0)
    filled: Floats = np.nan_to_num(middle)
    return filled


def _within_reach(X: Floats) -> Floats:
    if max(np.fmax.reduce(X, axis=None), -np.fmin.reduce(X, axis=None)) > _LARGEST_VALUE:
        raise InputError(f"Values beyond {_LARGEST_VALUE:g} cannot be mapped. Scale the columns.")
    return X
