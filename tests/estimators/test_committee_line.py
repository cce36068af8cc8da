from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score

from andon import CommitteeClassifier
from andon.estimators.base import TrainingSet
from andon.estimators.committee.line import LineLearner


def two_zones(n_rows, n_columns, gaps=0.0):
    """The first two columns move together, and a part is bad where they are a little apart."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = (X[:, 1] + rng.normal(0, 0.2, n_rows) > 1).astype(np.int64)
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y


def rows(X, y, n_classes=2):
    return TrainingSet(X, y, np.ones(len(y)), np.ones(n_classes), np.zeros(X.shape[1], bool))


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "gaps"), [(300, 10, 0), (600, 20, 0.02), (1500, 250, 0.02)]
)
def test_the_committee_finds_a_small_difference_of_two_columns(n_rows, n_columns, gaps):
    X, y = two_zones(n_rows + 2000, n_columns, gaps)
    committee = CommitteeClassifier(class_weight="balanced", random_state=0)
    committee.fit(X[:n_rows], y[:n_rows]).predictor_.check(n_columns, 2)
    assert balanced_accuracy_score(y[n_rows:], committee.predict(X[n_rows:])) > 0.87


def test_the_line_agrees_with_fishers_discriminant():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 6000, p=[0.6, 0.3, 0.1])
    X = (rng.normal(size=(6000, 4)) + rng.normal(0, 0.5, (3, 4))[y]) @ rng.normal(size=(4, 4))
    line = LineLearner().learn(rows(X, y, 3))
    scaled = line.inputs.encode(X, np.float64)[:, :4]
    expected = LinearDiscriminantAnalysis().fit(scaled, y).predict_proba(scaled)
    assert_allclose(line.predict(X), expected, atol=0.03)


def test_a_gap_in_one_of_the_pair_gives_no_sure_answer():
    X, y = two_zones(1000, 5)
    line = LineLearner().learn(rows(X, y))
    assert (line.predict(X)[:, 1] > 0.9).mean() > 0.03
    X[:, 0] = np.nan
    assert_allclose(line.predict(X)[:, 1], y.mean(), atol=0.02)


def test_copied_constant_and_empty_columns_and_an_empty_class_do_no_harm():
    X, y = two_zones(600, 6)
    X[:, 2], X[:, 3], X[:, 4] = X[:, 0], 7, np.nan
    data = replace(rows(X, y, 3), categorical=np.arange(6) == 5)
    line = LineLearner().learn(data)
    line.check(6, 3)
    assert (line.predict(X).argmax(axis=1) == y).mean() > 0.92
    assert line.predict(X)[:, 2].max() < 1e-9


def test_a_gap_in_one_of_many_similar_columns_hides_few_defects():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1)) + rng.normal(0, 0.5, (3000, 4))
    y = (X.mean(axis=1) > 1).astype(np.int64)
    line = LineLearner().learn(rows(X, y))
    X[:, 0] = np.nan
    # The other three columns rank the parts nearly as well, so the answers must still differ.
    assert len(np.unique(line.predict(X)[y == 1, 1].round(9))) > 0.99 * y.sum()
