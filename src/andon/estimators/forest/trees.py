"""A fitted ensemble of trees on binned columns, as flat arrays."""

from dataclasses import dataclass

import numpy as np

from andon._arrays import Array, Codes, Floats, Ints, blocks
from andon._kernel import kernel
from andon.estimators.bins import GAP, Bins
from andon.estimators.predictor import as_shares, require, require_array, softmax

# A split is one number, so that a large forest stays in the processor's cache. From the lowest
# bit up, it holds the span, the first code, the column, and how far ahead its first child is.
FIRST_BIT, COLUMN_BIT, STEP_BIT = 8, 16, 40
COLUMN_MASK = (1 << STEP_BIT - COLUMN_BIT) - 1
_ROWS_TOGETHER = 2048
_MOST_TOPS = 255  # So many nodes can be numbered by a byte.


@dataclass(frozen=True, slots=True)
class Forest:
    """The sums are `base` plus one leaf of each tree.

    With class weights they are votes. Without, a single sum is a measurement, and several are the
    logarithms of the classes' probabilities.

    A split sends a row to its first child if the row's bin is at most `span` codes after `first`,
    and otherwise to the next node. The codes count round from GAP to 0, so this one test serves
    for a limit with gaps on either side, and for a category.
    """

    bins: Bins
    roots: Ints
    nodes: Ints  # A split; or, if negative, ~node is a row of `leaves`.
    leaves: Floats  # (leaves, outputs)
    base: Floats
    class_weights: Floats  # They weigh the votes, which then become shares. Empty if boosted
    gains: Floats  # By column

    @property
    def splits(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each node's column, first code, span and first child. A leaf leads to itself."""
        packed = np.where(self.nodes < 0, GAP, self.nodes)
        child = np.arange(len(packed)) + (packed >> STEP_BIT)
        return packed >> COLUMN_BIT & COLUMN_MASK, packed >> FIRST_BIT & GAP, packed & GAP, child

    def predict(self, X: Floats) -> Floats:
        parts = blocks(len(X), cells=_ROWS_TOGETHER)
        if not parts[1:]:
            return self.from_codes(self.bins.codes(X))
        return np.concatenate([self.predict(X[rows]) for rows in parts])

    def from_codes(self, codes: Codes) -> Floats:
        sums = np.empty((codes.shape[1], len(self.base)))
        sums[:] = self.base
        tops, room = np.empty(len(sums), dtype=np.uint8), np.empty((2, len(sums)), dtype=np.uint64)
        _add_leaves(codes, self.roots, self.nodes, self.leaves, tops, room, sums)
        if len(self.class_weights):
            return as_shares(sums * self.class_weights)
        return softmax(sums) if len(self.base) > 1 else sums

    def reliance(self) -> Floats:
        return as_shares(self.gains)

    def check(self, n_columns: int, n_outputs: int) -> None:
        self.bins.check(n_columns)
        n_nodes, are_votes = len(self.nodes), len(self.class_weights) > 0
        require_array(self.roots, np.int64, (max(len(self.roots), 1),), "roots")
        require_array(self.nodes, np.int64, (n_nodes,), "nodes")
        for amounts, shape, is_signed in (
            (self.leaves, (len(self.leaves), n_outputs), not are_votes),
            (self.base, (n_outputs,), not are_votes),
            (self.class_weights, (n_outputs * are_votes,), False),
            (self.gains, (n_columns,), False),
        ):
            require_array(amounts, np.float64, shape, "leaves")
            require(np.isfinite(amounts).all() and (is_signed or (amounts >= 0).all()), "leaves")
        require(not are_votes or self.base @ self.class_weights > 0, "leaves")
        require(((self.roots >= 0) & (self.roots < n_nodes)).all(), "roots")
        require((~self.nodes < len(self.leaves)).all(), "leaves")
        column, _, _, child = self.splits
        splits = np.flatnonzero(self.nodes >= 0)
        require((column < n_columns).all(), "split columns")
        require(((child[splits] > splits) & (child[splits] < n_nodes - 1)).all(), "children")


@kernel
def _add_leaves(
    codes: Codes, roots: Ints, nodes: Ints, leaves: Floats, tops: Codes, room: Array, sums: Floats
) -> None:
    """Near a root, each split is tried on all rows, since bytes vectorise 32 at a time.

    Below that the rows go down level by level, so that their memory reads overlap. An unsigned
    index needs no check for being negative.
    """
    n_rows, byte = len(sums), np.uint8
    for tree in range(len(roots)):
        root = roots[tree]
        for row in range(n_rows):
            tops[row] = 0
        top, last = 0, 0
        while top <= last and top < n_rows >> 3:
            split = nodes[root + top]
            child = top + (split >> STEP_BIT)
            if split >= 0 and child < _MOST_TOPS:
                column, last = np.uint64(split >> COLUMN_BIT & COLUMN_MASK), child + 1
                first, span, here = split >> FIRST_BIT, byte(split & GAP), byte(top)
                for row in range(n_rows):
                    ahead = byte(np.int64(codes[column, row]) - first & GAP)
                    below = byte(child + (ahead > span))
                    tops[row] = below if tops[row] == here else tops[row]
            top += 1
        n_moving = 0
        for row in range(n_rows):
            node = np.uint64(root + tops[row])
            room[0, np.uint64(n_moving)], room[1, row] = row, node
            n_moving += nodes[node] >= 0
        while n_moving:
            n_before, n_moving = n_moving, 0
            for i in range(n_before):
                moved = room[0, i]
                split = nodes[room[1, moved]]
                code = np.int64(codes[np.uint64(split >> COLUMN_BIT & COLUMN_MASK), moved])
                step = (split >> STEP_BIT) + ((code - (split >> FIRST_BIT) & GAP) > (split & GAP))
                node = room[1, moved] + np.uint64(step)
                room[0, np.uint64(n_moving)], room[1, moved] = moved, node
                n_moving += nodes[node] >= 0
        for row in range(n_rows):
            room[1, row] = ~nodes[room[1, row]]
        for k in range(sums.shape[1]):
            for row in range(n_rows):
                sums[row, k] += leaves[room[1, row], k]
