import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge

from andon.estimators.base import Measurements
from andon.estimators.committee.regressor import CommitteeRegressor
from andon.estimators.neural.ridge import fit_ridge


def error(model, X, y, n_rows):
    """On the rows after the first `n_rows`, having learnt from those."""
    return np.std(model.fit(X[:n_rows], y[:n_rows]).predict(X[n_rows:]) - y[n_rows:])


def test_a_small_straight_table_is_fitted_as_well_as_by_a_line():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 5))
    y = 25 + 0.01 * (X @ [1, -2, 0.5, 0, 0] + 0.1 * rng.normal(size=1000))
    ours, line = (
        error(model, X, y, 60) for model in (CommitteeRegressor(random_state=0), LinearRegression())
    )
    assert ours < 1.05 * line


@pytest.mark.parametrize("n_columns", [4, 120])
def test_steps_and_bends_are_fitted_as_well_as_by_boosting(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, n_columns))
    y = 2 * (X[:, 0] > 0.5) + np.abs(X[:, 1]) + X[:, 2] + 0.5 * rng.normal(size=2000)
    X[rng.random(X.shape) < 0.05] = np.nan
    committee, peer = CommitteeRegressor(random_state=0), HistGradientBoostingRegressor(max_iter=40)
    assert error(committee, X, y, 600) < 1.05 * error(peer, X, y, 600)
    assert set(np.argsort(-committee.feature_importances_)[:3]) == {0, 1, 2}
    committee.predictor_.check(n_columns, 1)


def test_noise_and_its_copies_are_not_learnt():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 5)), rng.normal(size=600)
    rows = rng.permutation(np.tile(np.arange(200), 3))
    committee = CommitteeRegressor(random_state=0).fit(X[rows], y[rows])
    assert committee.predict(X[200:]).std() < 0.3


def test_category_codes_have_no_order_and_new_ones_get_a_usual_value():
    codes = np.random.default_rng(0).integers(0, 12, (400, 1)) * 10.0
    y = 5.0 * np.isin(codes[:, 0], [10, 40, 70, 110])
    committee = CommitteeRegressor(categorical_features=[0], random_state=0).fit(codes, y)
    assert_allclose(committee.predict(codes), y, atol=0.01)
    assert all(-0.1 < answer < 2.5 for answer in committee.predict([[41], [np.nan], [1e300]]))


def test_a_category_of_100_levels_is_learnt_nearly_down_to_the_noise():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 100, 6000), rng.normal(size=(6000, 3))])
    y = 2 * rng.normal(size=100)[X[:, 0].astype(int)] + np.abs(X[:, 1]) + rng.normal(size=6000)
    assert error(CommitteeRegressor(categorical_features=[0], random_state=0), X, y, 3000) < 1.07


@pytest.mark.parametrize("n_rows", [1, 2, 3, 50])
def test_a_constant_is_predicted_from_any_number_of_rows(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    X[:, 2] = np.nan
    committee = CommitteeRegressor(random_state=0).fit(X, np.full(n_rows, 24.97))
    assert_allclose(committee.predict(X + 1), 24.97)


@pytest.mark.parametrize("n_columns", [6, 90])
def test_the_ridge_is_scikit_learns_at_some_penalty(n_columns):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60, n_columns)), rng.uniform(0.5, 2, 60)
    y = X[:, :6].sum(axis=1) + rng.normal(size=60)
    ours = fit_ridge(Measurements(X, y, weights, np.zeros(n_columns, bool)))
    Z, slopes = (X - X.mean(axis=0)) / X.std(axis=0), ours.weights[:-1]
    penalty = (weights * (y - ours.predict(X)[:, 0])) @ Z @ slopes / (slopes @ slopes)
    assert_allclose(ours.predict(X)[:, 0], Ridge(penalty).fit(Z, y, weights).predict(Z), atol=1e-8)


@pytest.mark.parametrize("shape", [(700, 150), (300, 500), (40, 1)])
def test_the_ridge_takes_the_penalty_with_the_least_generalised_error(shape):
    rng, n_rows = np.random.default_rng(0), shape[0]
    X = rng.normal(size=shape)
    y = X[:, :30].sum(axis=1) + rng.normal(0, 2, n_rows)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    axes, sizes, _ = np.linalg.svd(Z, full_matrices=False)
    kept = sizes**2 / (sizes**2 + n_rows * np.logspace(-10, 4, 57)[:, None])
    fitted = y.mean() + (kept * ((y - y.mean()) @ axes)) @ axes.T
    free_rows = (n_rows - 1 - 1.4 * kept.sum(axis=1)).clip(min=1e-30)
    best = (((y - fitted) ** 2).sum(axis=1) / free_rows**2 + 1e9 * (free_rows < 1e-9)).argmin()
    ours = fit_ridge(Measurements(X, y, np.ones(n_rows), np.zeros(shape[1], bool)))
    assert_allclose(ours.predict(X)[:, 0], fitted[best], atol=1e-8)
