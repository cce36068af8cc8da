"""Find each row's nearest node from its known columns alone, a block of rows at a time.

Over the known columns, |x - w|^2 = |x|^2 - 2 x.w + known.w^2, and the first term is the same for
every node. So a block holds each row's values, with 0 for a gap, then a 1 or 0 for each column
that has gaps, then a 1 that stands for all complete columns. One matrix product ranks the nodes,
and the sum of a node's rows gives their totals and their counts at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from andon._arrays import Floats, Ints, blocks

_BLOCK_CELLS = 2**17  # A block and its scores stay in the processor's cache.
_FEWEST_BLOCK_ROWS = 64
_MOST_KEPT_CELLS = 2**22  # The blocks beyond these are made anew on each pass.


@dataclass(frozen=True, slots=True)
class Tally:
    """The rows nearest to each node, as (nodes, columns) totals and counts of known values."""

    totals: Floats
    counts: Floats


class Search:
    """Rows that are matched with nodes again and again. Both are measured from `origin`.

    An origin amid the data keeps large offsets from swallowing the differences.
    """

    def __init__(self, X: Floats, origin: Floats, n_nodes: int) -> None:
        self._X, self._origin = X, origin
        self._gappy = np.isnan(X.min(axis=0))
        self._width = X.shape[1] + int(self._gappy.sum()) + 1
        self._parts = blocks(len(X), max(n_nodes, self._width), _BLOCK_CELLS, _FEWEST_BLOCK_ROWS)
        self._kept: list[Floats] = []

    @property
    def n_rows(self) -> int:
        return len(self._X)

    @cached_property
    def sum_of_squares(self) -> float:
        """Of all known values."""
        values = (block[:, : self._X.shape[1]] for block in self._blocks())
        return float(sum(np.einsum("ij,ij", part, part) for part in values))

    @cached_property
    def column_groups(self) -> list[Ints]:
        """Columns that are sure to share their counts: all complete ones, and each other alone."""
        groups = [np.flatnonzero(~self._gappy), *np.flatnonzero(self._gappy)[:, None]]
        return [group for group in groups if len(group)]

    def tally(self, nodes: Floats) -> Tally:
        n_kept = sum(part.stop * self._width <= _MOST_KEPT_CELLS for part in self._parts)
        self._kept = list(islice(self._blocks(), n_kept))
        sums = np.zeros((len(nodes), self._width))
        for block, scores in self.scores(nodes):
            sums += membership(scores.argmin(axis=1), len(nodes)) @ block
        n_columns = nodes.shape[1]
        count_at = np.where(self._gappy, n_columns + self._gappy.cumsum() - 1, -1)
        return Tally(sums[:, :n_columns], sums[:, count_at])

    def scores(self, nodes: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield each block with its (rows, nodes) squared distances, less a constant per row."""
        squares = nodes**2
        weights = np.column_stack([-2 * nodes, squares[:, self._gappy], squares @ ~self._gappy])
        for block in self._blocks():
            yield block, block @ weights.T

    def _blocks(self) -> Iterator[Floats]:
        n_columns = self._X.shape[1]
        yield from self._kept
        for part in self._parts[len(self._kept) :]:
            rows = self._X[part]
            block = np.ones((len(rows), self._width))
            values = np.subtract(rows, self._origin, out=block[:, :n_columns])
            if self._gappy.any():
                gaps = np.isnan(rows)
                np.putmask(values, gaps, 0)
                block[:, n_columns:-1] = ~gaps[:, self._gappy]
            yield block


@dataclass(frozen=True, slots=True)
class Match:
    """For each row: the nearest node, the next nearest, and the distance to the nearest.

    With gaps, the distance is scaled up to what all columns would give at the same rate. A row
    with no known value goes to the most central node, at a distance of NaN.
    """

    node: Ints
    runner_up: Ints
    distance: Floats


def match(X: Floats, nodes: Floats) -> Match:
    """Match the rows of `X` with `nodes`, in memory that grows only with the answer.

    >>> found = match(np.array([[np.nan, 9.0], [1.0, 0.0]]), np.array([[0.0, 0.0], [5.0, 9.0]]))
    >>> found.node.tolist(), found.distance.tolist()
    ([1, 0], [0.0, 1.0])
    """
    origin = np.median(nodes, axis=0)
    central = ((nodes - origin) ** 2).sum(axis=1).argmin()
    found = Match(np.empty(len(X), np.int64), np.empty(len(X), np.int64), np.empty(len(X)))
    start = 0
    for _, scores in Search(X, origin, len(nodes)).scores(nodes - origin):
        part = slice(start, start := start + len(scores))
        nearest = scores.argmin(axis=1)
        found.distance[part] = _lengths(X[part] - nodes[nearest])
        found.node[part] = np.where(np.isnan(found.distance[part]), central, nearest)
        scores[np.arange(len(scores)), nearest] = np.inf
        found.runner_up[part] = scores.argmin(axis=1)
    return found


def membership(groups: Ints, n_groups: int) -> Any:
    """The sparse (groups, rows) matrix whose product with the rows sums them by group."""
    entries = (np.ones(len(groups)), groups, np.arange(len(groups) + 1))
    return csc_array(entries, shape=(n_groups, len(groups)))


def _lengths(differences: Floats) -> Floats:
    """Each row's length, as if its gaps were like the rest of it."""
    squares: Floats = np.einsum("ij,ij->i", differences, differences)
    if len(gappy := np.flatnonzero(np.isnan(squares))):
        rows = differences[gappy]
        known = (~np.isnan(rows)).mean(axis=1)
        squares[gappy] = np.fmax(rows**2, 0).sum(axis=1) / np.where(known > 0, known, np.nan)
    return np.sqrt(squares)
