"""Boosted trees: each tree learns what those before it still miss."""

from dataclasses import replace

import numpy as np

from andon._arrays import Floats, Ints
from andon.estimators.base import Measurements, TrainingSet
from andon.estimators.forest.growing import Grower, Plan
from andon.estimators.forest.trees import Forest
from andon.estimators.predictor import as_shares

# Shallow trees suit effects that add up.
SHALLOW = Plan(n_trees=400, max_depth=4, damping=3.0, rate=0.1, by_gain=0.7)
DEEP = Plan(n_trees=128, min_split=24, max_depth=10, damping=10.0, rate=0.12, by_gain=0.7)
_ROWS_PER_JUDGE = 16
_FEW_AND_MANY_ROWS = 3000, 8000
_MOST_TREES, _ROWS_IN_ALL_TREES = 300, 260_000
_MANY_LEVELS, _TREES_PER_TABLE = 8, 16
_SURE = 3.0  # Deviations above luck


def boost(data: Measurements, plan: Plan, seed: int) -> Forest:
    """For a measurement, by its squared error."""
    plan = replace(plan, most_judging=max(plan.most_judging, len(data.X) // _ROWS_PER_JUDGE))
    grower = Grower(data.X, data.categorical, 1, plan, seed)
    weights, misses = data.weights / data.weights.mean(), data.values - data.mean
    unit = float(np.mean(np.abs(misses) * weights)) or 1.0
    terms = np.array([misses / unit * weights, weights])
    crowded = np.flatnonzero(data.categorical & (grower.bins.counts >= _MANY_LEVELS)).tolist()
    for number in range(plan.n_trees):
        for column in crowded if number % _TREES_PER_TABLE == 0 else ():
            _learn_levels(grower, column, terms)
        if grower.is_done:
            break
        terms[0] -= grower.grow(terms)[0].take(grower.leaf_of) * terms[1]
    return grower.forest(np.array([data.mean]), unit)


def _learn_levels(grower: Grower, column: int, terms: Floats) -> None:
    """Take each category's mean miss off `terms`, since a cut would learn only one at a time.

    The means are shrunk by as much as luck explains of their spread, as in a random-effects model.
    """
    n_codes = 1 << int(grower.bins.counts[column]).bit_length()
    codes = np.minimum(grower.codes[column], n_codes - 1)
    amounts, weights = (np.bincount(codes, line, n_codes)[:-1] for line in terms)
    gain, n_levels = amounts**2 @ (1 / weights.clip(min=1e-300)), np.count_nonzero(weights)
    noise = np.mean(terms[0] ** 2 / terms[1])
    luck = noise * n_levels
    if gain <= luck + _SURE * noise * np.sqrt(2 * n_levels) or grower.is_done:
        return
    effects = np.append(amounts / (weights + noise * weights.sum() / (gain - luck)), 0.0)
    grower.add_table(column, effects, gain - luck)
    terms[0] -= effects[codes] * terms[1]


def plan_for_classes(n_rows: int, n_trees: int | None) -> Plan:
    """Few rows suit deep and very random trees. Many suit shallow ones with well-chosen cuts."""

    def between(few: float, many: float) -> float:
        return float(np.interp(np.log(n_rows), np.log(_FEW_AND_MANY_ROWS), [few, many]))

    n_trees = n_trees or int(np.clip(_ROWS_IN_ALL_TREES / n_rows, between(48, 96), _MOST_TREES))
    # Fewer trees take longer steps, to get as far.
    rate = min(between(5.5, 14) / n_trees, between(0.3, 0.4))
    return Plan(
        n_trees,
        min_split=round(between(12, n_rows / 50)),
        max_depth=round(between(8, 5)),
        damping=between(max(2 * rate, 0.1), 5),
        rate=rate,
        by_gain=0.7,
        most_judging=max(256, n_rows // _ROWS_PER_JUDGE),
        cuts=between(1, 2),
        longest_step=10.0,
    )


def boost_classes(data: TrainingSet, plan: Plan, seed: int) -> Forest:
    """For classes, by the log loss. Each tree takes a Newton step for all classes at once."""
    n_classes = data.n_classes
    grower = Grower(data.X, data.categorical, n_classes, plan, seed)
    # As in the network, half of the class weights enter training, and the rest shift the answer.
    weights = data.weights * np.sqrt(data.class_weights)[data.labels]
    weights /= weights.mean()
    wanted = (data.labels == np.arange(n_classes)[:, None]) * weights
    shares = np.repeat(as_shares(wanted.sum(axis=1))[:, None], len(data.X), axis=1)
    terms = np.empty((2 * n_classes, len(data.X)))
    for _ in range(plan.n_trees):
        expected = shares * weights
        np.subtract(wanted, expected, out=terms[:n_classes])
        np.multiply(expected, 1 - shares, out=terms[n_classes:])
        shares *= np.exp(grower.grow(terms)).take(grower.leaf_of, axis=1)
        shares /= shares.sum(axis=0)
    return grower.forest(np.log(data.prior.clip(min=1e-100)))


def stages(plan: Plan) -> Ints:
    """The numbers of trees at which it may be best to stop."""
    return np.geomspace(plan.n_trees // 32, plan.n_trees, 11).round().astype(np.int64)


def staged_predictions(forest: Forest, n_trees: Ints, X: Floats) -> Floats:
    """Return (stages, rows): what the first so many trees predict."""
    groups, codes = np.split(forest.roots, n_trees)[:-1], forest.bins.codes(X)
    parts = [replace(forest, roots=own, base=np.zeros(1)).from_codes(codes)[:, 0] for own in groups]
    return np.asarray(forest.base + np.cumsum(parts, axis=0))
