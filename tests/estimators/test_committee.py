from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.utils.class_weight import compute_sample_weight

from andon import (
    CommitteeClassifier,
    CommitteeRegressor,
    ForestClassifier,
    NaiveBayesClassifier,
    NeuralClassifier,
    TreeClassifier,
)
from andon.estimators.committee.weighing import Audition, Weighing
from andon.estimators.forest.learner import ForestLearner
from andon.estimators.forest.trees import Forest
from andon.estimators.neural.learner import NetworkLearner

MEMORISER = TreeClassifier(max_leaves=None, pruning=0, smoothing=0)


def test_fixed_weights_give_the_weighted_mean():
    X = np.random.default_rng(0).normal(size=(100, 2))
    y, members = X[:, 0] > X[:, 1], [TreeClassifier(), NaiveBayesClassifier()]
    committee = CommitteeClassifier(members=members, weights=[3, 1], learn_weights=False).fit(X, y)
    tree, bayes = (member.fit(X, y).predict_proba(X) for member in members)
    assert_allclose(committee.predict_proba(X), 0.75 * tree + 0.25 * bayes)


def test_weight_goes_to_the_member_that_suits_the_table():
    X = np.random.default_rng(0).normal(size=(2000, 20))
    box, plane = (X[:, 0] > 1) & (X[:, 1] > 0.5), X.sum(axis=1) > 0
    committee = CommitteeClassifier(class_weight="balanced", random_state=0)
    favourites = [committee.fit(X, y).predictor_ for y in (box, plane)]
    names = [type(blend.members[blend.weights.argmax()]).__name__ for blend in favourites]
    assert names == ["Tree", "Network"]


def test_the_forest_stays_only_where_it_earns_its_place():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(5000, 12))
    board, plane = (X[:, :2] * 6).astype(int).sum(axis=1) % 2, X.sum(axis=1) > 6
    committee = CommitteeClassifier(random_state=0)
    assert committee.fit(X[:2000, :2], board[:2000]).score(X[2000:, :2], board[2000:]) > 0.9
    assert type(committee.predictor_.members[-1]).__name__ == "Forest"
    assert not any(isinstance(own, Forest) for own in committee.fit(X, plane).predictor_.members)
    committee.predictor_.check(12, 2)


def test_on_a_tall_table_idle_members_do_not_learn_all_rows(monkeypatch):
    sizes = []
    for kind in (NetworkLearner, ForestLearner):

        def learn(self, data, own=kind.learn):
            sizes.append(len(data.X))
            return own(self, data)

        monkeypatch.setattr(kind, "learn", learn)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 4))
    limit = X[:, 0] > 1
    committee = CommitteeClassifier(random_state=0).fit(X, limit ^ (rng.random(30_000) < 0.05))
    assert max(sizes) < 10_000
    assert len(committee.predictor_.members) == 3
    assert committee.score(X, limit) > 0.995


def test_on_a_tall_table_boosted_trees_stay_where_they_help():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80_000, 30))
    y = X[:, 0] * X[:, 1] + rng.normal(0, 0.3, len(X)) > 0.7
    known, new = (X[:60_000], y[:60_000]), (X[60_000:], y[60_000:])
    committee = CommitteeClassifier(random_state=0).fit(*known)
    (trees,) = [own for own in committee.predictor_.members if isinstance(own, Forest)]
    assert committee.score(*new) > (trees.predict(new[0]).argmax(axis=1) == new[1]).mean()


def test_a_rare_class_is_not_lost_to_members_that_overfit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 10))
    y = X[:, 0] + X[:, 1] + 2 * rng.normal(size=12_000) > 3.8
    learners = [TreeClassifier(), NeuralClassifier(), ForestClassifier(boosting=True)]
    committee = CommitteeClassifier(members=learners, class_weight="balanced", random_state=0)
    caught = committee.fit(X[:2000], y[:2000]).predict(X[2000:])[y[2000:]].mean()
    members = [member.predict(X[2000:][y[2000:]]) for member in committee.predictor_.members]
    assert min(own.argmax(axis=1).mean() for own in members) < 0.4 < 0.6 < caught


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_the_probabilities_are_for_the_weighted_class_shares(class_weight):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(22_000, 3))
    y = rng.random(22_000) < 0.04 * np.exp(X[:, 0].clip(max=2) / 2)
    committee = CommitteeClassifier(class_weight=class_weight, random_state=0)
    risk = committee.fit(X[:12_000], y[:12_000]).predict_proba(X[12_000:])[:, 1]
    weights = compute_sample_weight(class_weight, y[12_000:])
    assert_allclose(risk @ weights, y[12_000:] @ weights, rtol=0.15)


def test_the_weighing_is_a_penalised_logistic_regression():
    rng = np.random.default_rng(0)
    labels, start = rng.integers(0, 3, 200), np.array([0.2, 0.3, 0.5, 0, 0, 0])
    truth = np.eye(3)[labels].T
    odds = rng.normal(size=(3, 3, 200)) + np.array([1, 0.4, -0.5])[:, None, None] * truth

    def loss(x):
        scores = np.einsum("m,mkn->nk", x[:3], odds) + x[3:] + np.log(np.bincount(labels))
        penalty = np.array([5, 5, 5, 3, 3, 3]) @ (x - start) ** 2 / 2
        return penalty - log_softmax(scores, axis=1)[np.arange(200), labels].sum()

    expected = minimize(loss, start, bounds=[(0, None)] * 3 + [(None, None)] * 3).x
    found = Audition({}, odds, truth, 5.0, Weighing(start[:3], start[3:]), 200, 3.0).weigh()
    assert_allclose([*found.weights, *found.tilts], expected, atol=1e-3)
    assert found.weights[2] == 0


@pytest.mark.parametrize(
    ("field", "value"),
    [("offsets", [0, np.nan]), ("offsets", [0.0]), ("floors", [0.0, 1]), ("weights", [0.0, 0])],
)
def test_a_damaged_product_is_refused(field, value):
    X = np.random.default_rng(0).normal(size=(60, 2))
    members = [TreeClassifier(), NaiveBayesClassifier()]
    blend = CommitteeClassifier(members=members).fit(X, X[:, 0] > 0).predictor_
    blend.check(2, 2)
    with pytest.raises(ValueError, match="invalid"):
        replace(blend, **{field: np.array(value)}).check(2, 2)


def test_three_weights_are_for_the_tree_bayes_and_the_network():
    X = np.random.default_rng(0).normal(size=(60, 2))
    blend = (
        CommitteeClassifier(weights=[2, 1, 1], learn_weights=False).fit(X, X[:, 0] > 0).predictor_
    )
    assert [type(member).__name__ for member in blend.members] == ["Tree", "BinCounts", "Network"]
    assert_allclose(blend.weights, [0.5, 0.25, 0.25])


def test_learning_rows_or_their_copies_by_heart_earns_no_weight():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 5)), rng.integers(0, 2, 400)
    rows = rng.permutation(np.tile(np.arange(400), 4))
    committee = CommitteeClassifier(members=[MEMORISER, NaiveBayesClassifier()])
    assert committee.fit(X[rows], y[rows]).predictor_.weights[0] < 0.3


def test_a_few_telling_columns_are_found_among_hundreds():
    X = np.random.default_rng(0).normal(size=(1000, 300))
    y = X[:, 7] + X[:, 150] > 0.5
    committee = CommitteeClassifier(random_state=0).fit(X[:400], y[:400])
    assert committee.score(X[400:], y[400:]) > 0.92
    _, _, network, *_, fuzzy = committee.predictor_.members
    assert len(network.inputs.column) == 20
    assert set(np.argsort(-fuzzy.reliance())[:2]) == {7, 150}


def test_in_a_wide_table_the_network_flags_only_gaps_that_may_tell():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 200)), np.arange(600) % 2
    X[rng.random(X.shape) < 0.05] = np.nan
    X[(y == 1) & (rng.random(600) < 0.8), 123] = np.nan
    committee = CommitteeClassifier(learn_weights=False, random_state=0).fit(X[:400], y[:400])
    network = committee.predictor_.members[2]
    assert len(network.inputs.column) == 40
    assert (network.predict(X[400:]).argmax(axis=1) == y[400:]).mean() > 0.75


def test_a_wide_table_that_is_not_copied_gives_the_same_committees(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 520))
    X[:, 1], y = rng.integers(0, 4, 150), X[:, 0] + rng.normal(0, 0.3, 150)
    X[rng.random(X.shape) < 0.05] = np.nan

    def answers():
        options = {"categorical_features": [1], "random_state": 0}
        shares = CommitteeClassifier(**options).fit(X, y > 0).predict_proba(X)
        return np.c_[shares, CommitteeRegressor(**options).fit(X, y).predict(X)]

    without_copies = answers()
    monkeypatch.setattr("andon.estimators.base._MOST_COPIED_COLUMNS", 520)
    assert_allclose(without_copies, answers())
