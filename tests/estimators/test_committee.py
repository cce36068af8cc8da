import numpy as np
from numpy.testing import assert_allclose

from andon import CommitteeClassifier, NaiveBayesClassifier, TreeClassifier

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
    *_, network, fuzzy = committee.predictor_.members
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
