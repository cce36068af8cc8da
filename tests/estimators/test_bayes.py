import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import CategoricalNB

from andon import InputError, NaiveBayesClassifier


def test_laplace_adds_the_number_of_bins_by_hand():
    bayes = NaiveBayesClassifier(alpha=1, blur=0).fit([[0], [0], [1], [2], [2]], list("aaabb"))
    a, b = 3 / 5 * (2 + 1) / (3 + 3), 2 / 5 * (0 + 1) / (2 + 3)
    assert_allclose(bayes.predict_proba([[0]]), [[a / (a + b), b / (a + b)]])


def test_agrees_with_scikit_learn_on_categories():
    rng = np.random.default_rng(0)
    X, y, weights = (
        rng.integers(0, [2, 5, 9], (200, 3)),
        rng.integers(0, 3, 200),
        rng.uniform(1, 4, 200),
    )
    ours = NaiveBayesClassifier(alpha=1, categorical_features=[0, 1, 2]).fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), CategoricalNB().fit(X, y, weights).predict_proba(X))


def test_a_gap_drops_out_of_the_product():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X.sum(axis=1) > 0
    both, first = NaiveBayesClassifier().fit(X, y), NaiveBayesClassifier().fit(X[:, :1], y)
    assert_allclose(both.predict_proba([[0.4, np.nan]]), first.predict_proba([[0.4]]))
    assert_allclose(both.predict_proba([[np.nan, np.nan]]), [[1 - y.mean(), y.mean()]])


def test_blurred_shares_still_sum_to_one():
    rng = np.random.default_rng(0)
    fitted = (
        NaiveBayesClassifier(blur=0.5).fit(rng.normal(size=(99, 1)), np.arange(99) % 3).predictor_
    )
    assert_allclose(np.exp(fitted.log_shares[0, : fitted.bins.counts[0]]).sum(axis=0), 1)


def test_thousands_of_columns_do_not_underflow():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 3000)) + y[:, None]
    assert NaiveBayesClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_learning_in_parts_equals_learning_at_once(class_weight):
    X, y = np.random.default_rng(0).integers(0, 4, (300, 2)), np.repeat([0, 1, 0, 2], 75)
    in_parts = NaiveBayesClassifier(class_weight=class_weight).partial_fit(
        X[:100], y[:100], [0, 1, 2]
    )
    in_parts.partial_fit(X[100:], y[100:])
    assert_allclose(
        in_parts.predict_proba(X),
        NaiveBayesClassifier(class_weight=class_weight).fit(X, y).predict_proba(X),
    )
    with pytest.raises(InputError, match=r"\[7\] cannot be learnt"):
        in_parts.partial_fit(X[:1], [7])
    with pytest.raises(InputError, match="needs a fair sample"):
        NaiveBayesClassifier().partial_fit(X[:1], [0], [0, 1])


@pytest.mark.parametrize("n_classes", [4, 5, 9])
def test_many_classes_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (200, 3)), np.arange(200) % n_classes
    ours = NaiveBayesClassifier(alpha=1, categorical_features=[0, 1, 2]).fit(X, y)
    assert_allclose(ours.predict_proba(X), CategoricalNB().fit(X, y).predict_proba(X))


def test_a_wide_table_is_counted_into_one_array():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 1000)), np.arange(4000) % 10
    NaiveBayesClassifier().fit(X[:20], y[:20])
    tracemalloc.start()
    counts = NaiveBayesClassifier(n_bins=255).fit(X, y).predictor_.counts
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * counts.nbytes
