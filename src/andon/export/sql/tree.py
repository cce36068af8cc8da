"""A tree as CASE within CASE, and its answers as a look-up by node."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from andon._arrays import Array
from andon.estimators.tree.nodes import Tree
from andon.export.sql.dialects import Expression
from andon.export.sql.rules import holds, meets
from andon.export.sql.steps import Steps, first_of
from andon.model.rules import Condition, Rule, branches

_MOST_NESTED = 8  # SQL Server allows ten. Further down, each node is a rule of its own.


def reached_node(steps: Steps, tree: Tree, X: Sequence[Expression]) -> Expression:
    dialect = steps.dialect

    def children(node: int) -> Iterator[tuple[int, Condition]]:
        return branches(tree, node) if tree.column[node] >= 0 else iter(())

    def rules_below(node: int, rule: Rule) -> Iterator[tuple[Expression, int]]:
        """Children come before their parent, which keeps the rows that no child takes."""
        for child, condition in children(node):
            narrower = rule.narrowed(condition)
            yield from rules_below(child, narrower)
            yield holds(dialect, narrower, X), child

    def descend(node: int, depth: int) -> Expression:
        if depth == _MOST_NESTED:
            return first_of(rules_below(node, Rule()), node)
        ways = ((meets(dialect, c, X), descend(child, depth + 1)) for child, c in children(node))
        return first_of(ways, node)

    return steps.let("node", descend(0, 1))


def by_node(node: Expression, answers: Array, write: Callable[[Any], Expression]) -> Expression:
    """Look up each node's answer, by halving while there are many."""

    def among(nodes: Array, depth: int) -> Expression:
        if len(nodes) > 32 and depth < _MOST_NESTED - 1:
            low, high = np.array_split(nodes, 2)
            return first_of([(node < int(high[0]), among(low, depth + 1))], among(high, depth + 1))
        *others, last = np.unique(answers[nodes])
        tests = (node.in_(nodes[answers[nodes] == answer].tolist()) for answer in others)
        return first_of(zip(tests, map(write, others), strict=True), write(last))

    return among(np.arange(len(answers)), 1)
