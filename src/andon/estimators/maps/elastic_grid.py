"""The elastic map: a sheet of nodes that the rows pull on, and that resists."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from andon._arrays import Floats
from andon.errors import InputError
from andon.estimators.maps.grid import Grid, Shape, principal_plane
from andon.estimators.maps.nearest import Match, Search, Tally

SCHEDULE = ((1e-3, 0.2), (1e-4, 0.02), (1e-5, 0.002))
"""The default (stretching, bending) of each stage, as for a grid of 10 by 10."""

_ANCHOR = 1e-10  # Holds a node where it is if nothing else decides its place.


class ElasticGrid(Grid):
    """`ElasticMap` describes the parameters."""

    def __init__(
        self,
        shape: Shape = (12, 12),
        *,
        schedule: Sequence[tuple[float, float]] | None = None,
        max_iter: int = 30,
        tol: float = 1e-3,
        projection: Literal["surface", "node"] = "surface",
        random_state: object = None,
    ) -> None:
        self.shape = shape
        self.schedule = schedule
        self.max_iter = max_iter
        self.tol = tol
        self.projection = projection
        self.random_state = random_state

    def place(self, X: Floats, found: Match) -> Floats:
        if self.projection == "node":
            return super().place(X, found)
        from andon.estimators.maps.surface import project  # Only this needs Numba.

        return project(X, self.nodes_, self.shape_[1], found.node)

    def _learn(self, X: Floats, origin: Floats) -> Floats:
        self._check_number("max_iter", 1, whole=True)
        self._check_number("tol", 0, 1)
        self._check_choice("projection", ("surface", "node"))
        schedule = self._stages()
        # The equations are banded, and narrowest if the nodes are numbered along the short side.
        height, width = self.shape_
        order = (
            np.arange(height * width).reshape(height, width).ravel("F" if width > height else "C")
        )
        edges, ribs = (_differences(max(self.shape_), min(self.shape_), n) for n in (1, 2))
        nodes = principal_plane(X, origin, self.shape_)[order]
        search = Search(X, origin, len(nodes))
        tally = search.tally(nodes)
        self.energies_: list[Floats] = []
        for stretching, bending in schedule:
            sheet = _Sheet(stretching * edges.T @ edges + bending * ribs.T @ ribs, search)
            energies = [sheet.energy(nodes, tally)]
            for _ in range(self.max_iter):
                nodes = sheet.settle(nodes, tally)
                tally = search.tally(nodes)
                energies.append(sheet.energy(nodes, tally))
                if energies[-2] - energies[-1] <= self.tol * energies[-1]:
                    break
            self.energies_.append(np.array(energies))
        self.n_iter_ = sum(len(energies) - 1 for energies in self.energies_)
        return nodes[order.argsort()]

    def _stages(self) -> Floats:
        if self.schedule is None:
            # Finer grids have more edges and ribs, but shorter and straighter ones.
            longest, n_nodes = max(self.shape_), self.shape_[0] * self.shape_[1]
            scales = (longest**2 / n_nodes, longest**4 / n_nodes / 100)
            return np.multiply(SCHEDULE, scales, dtype=np.float64)
        try:
            stages = np.array(self.schedule, dtype=np.float64)
        except (TypeError, ValueError):
            stages = np.empty(0)
        if stages.shape[1:] != (2,) or not ((stages >= 0) & (stages <= 1e4)).all():
            raise InputError(
                "schedule must be pairs of (stretching, bending), each from 0 to 10,000, like "
                f"[(0.01, 0.2), (0.001, 0.02)]; got {self.schedule!r}."
            )
        return stages


class _Sheet:
    """One stage's energy. The elastic part of it is nodes' @ stiffness @ nodes."""

    def __init__(self, stiffness: Any, search: Search) -> None:
        self._stiffness, self._search = stiffness.tocsr(), search
        n_bands = int(sparse.dia_array(stiffness).offsets.max(initial=0)) + 1
        self._bands = np.array([np.pad(stiffness.diagonal(k), (0, k)) for k in range(n_bands)])
        self._anchor = _ANCHOR * max(1.0, self._bands.max())

    def energy(self, nodes: Floats, tally: Tally) -> float:
        misfit = self._search.sum_of_squares + np.vdot(
            tally.counts * nodes - 2 * tally.totals, nodes
        )
        return float(misfit / self._search.n_rows + np.vdot(nodes, self._stiffness @ nodes))

    def settle(self, nodes: Floats, tally: Tally) -> Floats:
        """The nodes of least energy while every row keeps its node."""
        pulls = tally.totals / self._search.n_rows + self._anchor * nodes
        settled = np.empty_like(nodes)
        for columns in self._search.column_groups:
            bands = self._bands.copy()
            bands[0] += tally.counts[:, columns[0]] / self._search.n_rows + self._anchor
            settled[:, columns] = solveh_banded(
                bands, pulls[:, columns], overwrite_ab=True, lower=True, check_finite=False
            )
        return settled


def _differences(height: int, width: int, order: int) -> Any:
    """The sparse matrix that gives every edge's a - b (order 1) or every rib's a - 2b + c (2)."""
    along = []
    for side in (height, width):
        matrix = sparse.eye_array(side, format="csr")
        for _ in range(order):
            matrix = matrix[1:] - matrix[:-1]
        along.append(matrix)
    down = sparse.kron(along[0], sparse.eye_array(width))
    return sparse.vstack([down, sparse.kron(sparse.eye_array(height), along[1])], format="csr")
