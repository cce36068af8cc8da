"""Kohonen's self-organising map."""

import math
from typing import Literal

import numpy as np

from andon._arrays import Floats
from andon.estimators.base import Seed, as_random_state
from andon.estimators.maps.grid import Grid, Shape, filled_sample, principal_plane
from andon.estimators.maps.nearest import Search

_FAINTEST_PULL = 1e-30  # Fainter ones would only breed slow, subnormal numbers.
_NARROW_PULL = 0.5  # A neighbourhood that pulls harder keeps the map in order by itself.
_FEWEST_STAGES = 50
_LAST_RATE = 0.05  # Of the first


class KohonenGrid(Grid):
    """`KohonenMap` describes the parameters."""

    def __init__(
        self,
        shape: Shape = (12, 12),
        *,
        n_epochs: int = 50,
        solver: Literal["online", "batch"] = "online",
        neighbourhood: Literal["gaussian", "box", "winner"] = "gaussian",
        radius: float | None = None,
        final_radius: float = 0.2,
        learning_rate: float = 0.5,
        mending: float = 0.6,
        init: Literal["pca", "random"] = "pca",
        random_state: Seed = None,
    ) -> None:
        self.shape = shape
        self.n_epochs = n_epochs
        self.solver = solver
        self.neighbourhood = neighbourhood
        self.radius = radius
        self.final_radius = final_radius
        self.learning_rate = learning_rate
        self.mending = mending
        self.init = init
        self.random_state = random_state

    def _learn(self, X: Floats, origin: Floats) -> Floats:
        self._check_number("n_epochs", 1, whole=True)
        self._check_choice("solver", ("online", "batch"))
        self._check_choice("neighbourhood", ("gaussian", "box", "winner"))
        self._check_number("radius", 0.01, 1e6, also=(None,))
        self._check_number("final_radius", 0.01, 1e6)
        self._check_number("learning_rate", 0, 1)
        self._check_number("mending", 0, 1)
        self._check_choice("init", ("pca", "random"))
        random = as_random_state(self.random_state)
        if self.init == "pca":
            nodes = principal_plane(X, origin, self.shape_)
        else:
            rows, n_nodes = filled_sample(X, origin), self.shape_[0] * self.shape_[1]
            nodes = rows[random.choice(len(rows), n_nodes, replace=len(rows) < n_nodes)]
        if self.solver == "batch":
            return self._in_batches(Search(X, origin, len(nodes)), nodes)
        return self._row_by_row(X, origin, nodes, random)

    def _pulls(self, n_stages: int) -> Floats:
        """(stages, steps): how hard a row pulls a node so many steps along one axis from its own.

        Both neighbourhoods are the product of their pulls along the two axes.
        """
        first = self.radius or max(max(self.shape_) / 4, self.final_radius)
        radii = np.geomspace(self.final_radius, first, n_stages)[::-1, None]
        steps = np.arange(max(self.shape_) + 1)
        if self.neighbourhood == "gaussian":
            pulls: Floats = np.exp(-0.5 * (steps / radii) ** 2)
            return np.where(pulls < _FAINTEST_PULL, 0, pulls)
        return np.where(steps <= radii * (self.neighbourhood == "box"), 1.0, 0.0)

    def _row_by_row(
        self, X: Floats, origin: Floats, nodes: Floats, random: np.random.RandomState
    ) -> Floats:
        from andon.estimators.maps.online import Learner  # Only this solver needs Numba.

        # With few epochs, the radius and the rate must also shrink within each.
        n_parts = min(math.ceil(_FEWEST_STAGES / self.n_epochs), len(X))
        n_stages = self.n_epochs * n_parts
        orders = (
            part
            for _ in range(self.n_epochs)
            for part in np.array_split(random.permutation(len(X)).astype(np.int64), n_parts)
        )
        rates = self.learning_rate * np.sqrt(np.linspace(1, _LAST_RATE**2, n_stages))
        mending = 0.0 if self.neighbourhood == "winner" else float(self.mending)
        learner = Learner(X, origin, nodes, self.shape_)
        for order, pulls, rate in zip(orders, self._pulls(n_stages), rates, strict=True):
            is_narrow = pulls[1] < _NARROW_PULL
            learner.show(order, pulls, rate, mending * is_narrow)
        return learner.nodes()

    def _in_batches(self, search: Search, nodes: Floats) -> Floats:
        down, across = (np.abs(np.arange(n)[:, None] - np.arange(n)) for n in self.shape_)
        for pulls in self._pulls(self.n_epochs):
            tally = search.tally(nodes)
            totals, counts = (
                _spread(sums, pulls[down], pulls[across]) for sums in (tally.totals, tally.counts)
            )
            np.divide(totals, counts, out=nodes, where=counts > 0)
        return nodes


def _spread(sums: Floats, down: Floats, across: Floats) -> Floats:
    """Share each node's sums with its neighbours, along one axis and then the other."""
    shared = (down @ sums.reshape(len(down), -1)).reshape(len(down), len(across), -1)
    return (across @ shared).reshape(sums.shape)
