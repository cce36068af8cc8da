from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier

from andon.estimators.base import Measurements, TrainingSet
from andon.estimators.bins import GAP
from andon.estimators.forest.boosting import boost, boost_classes, staged_predictions
from andon.estimators.forest.classifier import ForestClassifier
from andon.estimators.forest.growing import N_DRAWS, TRIES_PER_CUT, Grower, Plan
from andon.estimators.forest.trees import COLUMN_BIT, STEP_BIT

CATEGORICAL = np.array([False, False, True, False])
BOOSTED = Plan(4, min_split=30, max_depth=3, damping=2.0, rate=0.5)


def untidy(seed, n_rows):
    """A number, one with gaps, a category and a constant; a measurement; and weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    X[:, 2], X[:, 3] = rng.integers(0, 5, n_rows), 1
    y = X[:, 0] + X[:, 1] ** 2 + (X[:, 2] == 3) + rng.normal(size=n_rows)
    X[:, 1:3][rng.random((n_rows, 2)) < 0.2] = np.nan
    return X, y, rng.uniform(0.5, 2, n_rows)


def naive_tree(codes, amounts, weights, plan, draws, drawn):
    """Each row's answer, from one tree that is grown breadth first on the same random numbers."""

    def answer(rows):
        return amounts[rows].sum(axis=0) / (weights[rows].sum(axis=0) + plan.damping)

    def purity(rows):
        return answer(rows) @ amounts[rows].sum(axis=0)

    answers, nodes = np.empty_like(amounts), [(np.arange(len(amounts)), 0)]
    n_cuts, targets = plan.count_cuts(len(codes)), amounts / weights
    for rows, depth in nodes:
        cuts = []
        may_split = len(rows) >= plan.min_split and depth < plan.max_depth
        for _ in range(TRIES_PER_CUT * n_cuts * (may_split and np.ptp(targets[rows], 0).any())):
            if len(cuts) == n_cuts:
                break
            drawn = (drawn + 3) % (N_DRAWS - 2)
            which, where, gap_side = draws[drawn : drawn + 3]
            own = codes[int(which * len(codes)), rows].astype(int)
            gaps = own == GAP
            if own.min() == own.max():
                continue
            if CATEGORICAL[int(which * len(codes))]:
                cuts.append(own == own[int(where * len(own))])
                continue
            highest = own[~gaps].max()
            limits = range(own.min(), highest + gaps.any())
            limit = limits[int(where * len(limits))]
            cuts.append((own <= limit) | gaps & (limit < highest and gap_side < 0.5))
        if cuts:
            best = max(cuts, key=lambda cut: purity(rows[cut]) + purity(rows[~cut]))
            nodes += [(rows[best], depth + 1), (rows[~best], depth + 1)]
        else:
            answers[rows] = answer(rows)
    return answers


def naive_trees(plan, seed):
    """A function for each tree, from the codes, amounts and weights to the answers."""
    rng = np.random.default_rng(seed)
    draws = rng.random(N_DRAWS)
    starts = rng.integers(N_DRAWS, size=plan.n_trees)
    return [partial(naive_tree, plan=plan, draws=draws, drawn=drawn) for drawn in starts]


@pytest.mark.parametrize("seed", range(3))
def test_votes_agree_with_a_naive_twin(seed):
    X, y, weights = untidy(seed, 200)
    amounts, plan = np.eye(3)[np.digitize(y, [0, 2])] * weights[:, None], Plan(3, min_split=40)
    grower, expected = Grower(X, CATEGORICAL, 3, plan, 1), 0
    for tree in naive_trees(plan, 1):
        grower.grow(np.column_stack([amounts, weights]).T.copy())
        expected += tree(grower.codes, amounts, weights[:, None]) / 3
    votes = replace(grower.forest(np.zeros(3), 1 / 3), class_weights=np.ones(3))
    assert_allclose(votes.predict(X), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_boosting_a_measurement_agrees_with_a_naive_twin(seed):
    X, y, weights = untidy(seed, 200)
    forest = boost(Measurements(X, y, weights, CATEGORICAL), BOOSTED, 1)
    expected = np.full((200, 1), np.average(y, weights=weights))
    weights = weights[:, None] / weights.mean()
    for tree in naive_trees(BOOSTED, 1):
        expected += 0.5 * tree(forest.bins.codes(X), (y[:, None] - expected) * weights, weights)
    assert_allclose(forest.predict(X), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_boosting_classes_agrees_with_a_naive_twin(seed):
    X, y, weights = untidy(seed, 200)
    labels = np.digitize(y, [0, 2])
    forest = boost_classes(TrainingSet(X, labels, weights, np.ones(3), CATEGORICAL), BOOSTED, 1)
    scores = np.tile(np.log(np.bincount(labels, weights)), (200, 1))
    weights = weights[:, None] / weights.mean()
    for tree in naive_trees(BOOSTED, 1):
        p = softmax(scores, axis=1)
        slopes, curvatures = (np.eye(3)[labels] - p) * weights, p * (1 - p) * weights
        scores += 0.5 * tree(forest.bins.codes(X), slopes, curvatures)
    assert_allclose(forest.predict(X), softmax(scores, axis=1), atol=1e-12)
    forest.check(4, 3)


@pytest.mark.parametrize("n_levels", [8, 100, 255])
def test_many_categories_are_learnt_by_one_tree_and_unknown_ones_get_the_mean(n_levels):
    rng = np.random.default_rng(0)
    codes, effects = np.arange(n_levels * 30) % n_levels, rng.normal(size=n_levels)
    data = Measurements(codes[:, None] * 1.0, effects[codes], np.ones(len(codes)), np.ones(1, bool))
    forest = boost(data, Plan(1), 0)
    forest.check(1, 1)
    assert_allclose(forest.predict(data.X)[:, 0], data.values, atol=0.2)
    assert_allclose(forest.predict(np.array([[np.nan], [-5.0]])), data.mean)


def test_categories_that_differ_by_luck_get_no_tree_of_their_own():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 100, (2000, 1)) * 1.0, rng.normal(size=2000)
    forest = boost(Measurements(X, y, np.ones(2000), np.ones(1, bool)), Plan(1, max_depth=1), 0)
    assert len(forest.leaves) == 2


def test_on_a_tall_table_the_forest_finds_the_few_columns_that_matter():
    X = np.random.default_rng(0).normal(size=(7000, 60))
    y = (np.abs(X[:, 7]) > 1.2) ^ (X[:, 30] > 0.8)
    for boosting in (False, True):
        forest = ForestClassifier(n_trees=32, boosting=boosting, random_state=0)
        assert forest.fit(X[:5000], y[:5000]).score(X[5000:], y[5000:]) > 0.97


def test_in_a_large_node_a_sample_judges_but_every_row_counts_in_the_leaves():
    X, y, weights = untidy(0, 700)
    stump = boost(Measurements(X, y, weights, CATEGORICAL), Plan(1, max_depth=1, rate=1.0), 0)
    answers = stump.predict(X)[:, 0]
    sides = [answers == answer for answer in np.unique(answers)]
    means = [np.average(y[side], weights=weights[side]) for side in sides]
    assert len(sides) == 2
    assert_allclose(np.unique(answers), means)


@pytest.mark.parametrize("depth", [1, 4, 64])
def test_many_rows_reach_the_leaves_that_each_reaches_alone(depth):
    X, y, weights = untidy(depth, 2100)
    forest = boost(Measurements(X, y, weights, CATEGORICAL), Plan(3, max_depth=depth), 0)
    new = untidy(100, 2100)[0]
    assert (forest.predict(new) == np.vstack([forest.predict(row[None]) for row in new])).all()


def test_a_stage_is_the_forest_of_so_many_trees():
    X, y, weights = untidy(0, 100)
    forest = boost(Measurements(X, y, weights, CATEGORICAL), Plan(9, max_depth=2, rate=0.3), 0)
    expected = [replace(forest, roots=forest.roots[:n]).predict(X)[:, 0] for n in (2, 5, 9)]
    assert_allclose(staged_predictions(forest, np.array([2, 5, 9]), X), expected)


def test_it_is_as_accurate_as_scikit_learns_extra_trees():
    X = np.random.default_rng(0).normal(size=(3000, 8))
    y = (X[:, 0] * X[:, 1] > 0) + (X[:, 2] > 1) * 1
    ours, peer = (
        kind(random_state=0).fit(X[:800], y[:800]).score(X[800:], y[800:])
        for kind in (ForestClassifier, ExtraTreesClassifier)
    )
    assert ours > peer - 0.02


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("nodes", 0, "children"),  # It would lead to itself for ever.
        ("nodes", 10**6 << STEP_BIT, "children"),
        ("nodes", 1 << STEP_BIT | 4 << COLUMN_BIT, "split columns"),
        ("nodes", -(10**6), "leaves"),
        ("roots", -1, "roots"),
        ("roots", 10**6, "roots"),
        ("leaves", np.nan, "leaves"),
        ("leaves", -1.0, "leaves"),
        ("class_weights", -1.0, "leaves"),
    ],
)
def test_damage_is_found_before_a_kernel_meets_it(field, value, message):
    X, y, _ = untidy(0, 50)
    forest = ForestClassifier(n_trees=2, random_state=0).fit(X, y > 1).predictor_
    forest.check(4, 2)
    getattr(forest, field)[0] = value
    with pytest.raises(ValueError, match=message):
        forest.check(4, 2)
