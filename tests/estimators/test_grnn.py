import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import KNNImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from andon.errors import InputError
from andon.estimators.grnn.imputer import GRNNImputer
from andon.estimators.grnn.regressor import GRNNRegressor
from andon.estimators.gross_errors.screen import GrossErrorScreen
from benchmarks.cleaning import fill_error, interpolate, tables
from benchmarks.simulated_readings import four_kinds, outages, process_readings, scattered_gaps


@parametrize_with_checks([GRNNRegressor(), GRNNImputer(), GRNNImputer(method="paper")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def error_of(X, hidden, **parameters):
    filled = GRNNImputer(**parameters).fit_transform(np.where(hidden, np.nan, X))
    assert_array_equal(filled[~hidden & ~np.isnan(X)], X[~hidden & ~np.isnan(X)])
    return fill_error(X, filled, hidden)


def textbook(query, donors, values, spread):
    distances = np.sqrt(np.nansum((query - donors) ** 2, axis=1))
    return np.average(values, axis=0, weights=np.exp(-((0.8326 * distances / spread) ** 2)))


def test_a_donor_one_spread_away_weighs_a_half():
    network = GRNNRegressor(spread=1).fit([[0], [1]], [5, 8])
    assert_allclose(network.predict([[0], [np.nan]]), [6, 6.5], rtol=1e-4)


def test_a_far_query_gets_its_nearest_row():
    network = GRNNRegressor(spread=0.1).fit([[0], [1]], [5, 7])
    assert_allclose(network.predict([[10], [-1e300]]), [7, 5])


@pytest.mark.parametrize("scale", [False, True])
def test_the_regressor_matches_the_textbook_formula(scale):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(2, 40, 3))
    y = rng.normal(size=(40, 2))
    queries[rng.random(queries.shape) < 0.3] = np.nan
    unit = np.ptp(X, axis=0) if scale else 1
    expected = [textbook(query / unit, X / unit, y, 0.7) for query in queries]
    assert_allclose(GRNNRegressor(0.7, scale=scale).fit(X, y).predict(queries), expected)


def test_the_chosen_spread_suits_the_noise():
    rng = np.random.default_rng(0)
    X, noise = rng.uniform(0, 6, (400, 1)), rng.normal(size=400)
    exact, noisy = (GRNNRegressor().fit(X, np.sin(X[:, 0]) + s * noise) for s in (0.01, 1))
    assert 2 * exact.spread_ < noisy.spread_
    assert exact.score(X, np.sin(X[:, 0])) > 0.99


@pytest.mark.parametrize(("n_rows", "tolerance"), [(40, 1e-9), (6000, 1e-5)])
def test_the_papers_recipe_matches_the_textbook_formula(n_rows, tolerance):
    X = process_readings(n_rows, 5)
    X[:20][scattered_gaps(X[:20], 0.3)] = np.nan
    donors = X[~np.isnan(X).any(axis=1)]
    unit = np.ptp(donors, axis=0)
    means = [textbook(row / unit, donors / unit, donors, 0.3) for row in X[:20]]
    filled = GRNNImputer(method="paper", spread=0.3).fit_transform(X)
    assert_allclose(filled[:20], np.where(np.isnan(X[:20]), means, X[:20]), rtol=tolerance)


def test_with_no_complete_row_only_the_papers_recipe_gives_up():
    X = process_readings(300, 6)
    hidden = np.eye(6, dtype=bool)[np.arange(300) % 6]
    assert error_of(X, hidden) < 0.6
    with pytest.raises(InputError, match="no row is complete"):
        error_of(X, hidden, method="paper")


@pytest.mark.parametrize("shape", [(1500, 10), (300, 130)])
def test_it_beats_nearest_neighbours(shape):
    X = StandardScaler().fit_transform(process_readings(*shape))
    hidden = scattered_gaps(X, 0.1)
    peer = KNNImputer().fit_transform(np.where(hidden, np.nan, X))
    assert error_of(X, hidden) < 0.92 * fill_error(X, peer, hidden)


def test_it_finds_a_curve_that_no_straight_line_shows():
    X = np.random.default_rng(0).uniform(-2, 2, (1500, 12))
    X[:, 0] = X[:, 1] ** 2
    assert error_of(X, scattered_gaps(X, 0.1) & (np.arange(12) == 0)) < 0.2


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("shape", [(1000, 5), (60, 80)])
def test_noise_is_filled_about_as_well_as_by_its_mean(shape, ordered):
    X = np.random.default_rng(0).normal(size=shape)
    hidden = scattered_gaps(X, 0.2)
    assert error_of(X, hidden, ordered=ordered) < 1.06 * fill_error(X, 0 * X, hidden)


@pytest.mark.parametrize("length", [1, 20])
@pytest.mark.parametrize("whole_rows", [False, True])
def test_row_order_serves_as_well_as_interpolation(length, whole_rows):
    X = np.random.default_rng(0).normal(size=(3000, 3)).cumsum(axis=0)
    hidden = outages(X, 0.1, length)[:, [0, 0, 0] if whole_rows else [0, 1, 2]]
    line = fill_error(X, interpolate(np.where(hidden, np.nan, X)), hidden)
    assert error_of(X, hidden, ordered=True) < 1.1 * line


@pytest.mark.parametrize("method", ["residual", "paper"])
def test_three_quarters_of_gaps_get_values_of_their_kind(method):
    X = four_kinds(2000) * [1, -1, 1, 0.25]
    filled = GRNNImputer(method=method).fit_transform(np.where(scattered_gaps(X, 0.75), np.nan, X))
    assert ((filled >= X.min(axis=0)) & (filled <= X.max(axis=0))).all()
    assert_array_equal(filled[:, 1:3], filled[:, 1:3].round())
    assert set(filled[:, 3]) <= {0.25, 0.5}


def test_a_category_gets_the_code_of_similar_rows():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=600)
    X = np.column_stack([np.array([70.0, 10, 30])[kind], kind + rng.normal(0, 0.1, 600)])
    gappy = X.copy()
    gappy[::10, 0] = gappy[5::10, 1] = np.nan
    filled = GRNNImputer(categorical_features=[0]).fit_transform(gappy)
    assert_array_equal(filled[:, 0], X[:, 0])
    assert_allclose(filled[:, 1], X[:, 1], atol=0.4)


def test_a_lone_column_or_a_blank_row_gets_a_usual_value():
    X = np.random.default_rng(0).normal(50, 1, (200, 3))
    assert_allclose(GRNNImputer().fit(X[:, :1]).transform([[np.nan]]), 50, atol=0.3)
    assert_allclose(GRNNImputer().fit(X).transform([[np.nan] * 3]), 50, atol=0.3)


def test_a_row_far_from_all_others_gets_the_nearer_end():
    X = np.linspace(10, 20, 200)[:, None] * [1, 2]
    filled = GRNNImputer().fit(X).transform([[1e300, np.nan], [-500, np.nan]])
    assert_allclose(filled[:, 1], [40, 20], atol=1)


def test_a_sparse_column_of_a_long_table_still_has_donors():
    X = process_readings(30_000, 1) * [1, 2]
    gappy = X.copy()
    gappy[100:, 1] = np.nan
    gappy[::1000] = X[::1000]
    filled = GRNNImputer().fit(gappy).transform(gappy[5000:5500])
    assert np.abs(filled - X[5000:5500]).mean() < 0.1 * X[:, 1].std()


def test_it_works_in_a_pipeline_on_new_rows():
    X = process_readings(900, 8)
    y = StandardScaler().fit_transform(X).sum(axis=1)
    frame = pd.DataFrame(np.where(scattered_gaps(X, 0.2), np.nan, X), columns=list("abcdefgh"))
    frame[:600] = X[:600]  # Training saw no gap at all.
    steps = make_pipeline(GrossErrorScreen(), GRNNImputer(), StandardScaler(), Ridge())
    steps.set_output(transform="pandas").fit(frame[:600], y[:600])
    assert steps.score(frame[600:], y[600:]) > 0.95


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "Column 'b' is empty"),
        ({"method": "mean"}, "method must be"),
        ({"method": "paper", "spread": 0}, "spread must be"),
        ({"spread": 1}, "goes with method='paper'"),
        ({"method": "paper", "ordered": True}, "Leave out ordered"),
    ],
)
def test_bad_input_is_explained(parameters, message):
    with pytest.raises(InputError, match=message):
        GRNNImputer(**parameters).fit(pd.DataFrame({"a": [1.0, 2], "b": np.nan}))


@settings(max_examples=80)
@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=9),
        elements=st.floats(-1e100, 1e100) | st.sampled_from([np.nan, 0, 1]),
    ),
    st.booleans(),
)
def test_any_table_is_filled_within_its_range(X, ordered):
    X[0] = np.nan_to_num(X[0])
    filled = GRNNImputer(ordered=ordered).fit_transform(X)
    assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    assert ((filled >= np.nanmin(X, axis=0)) & (filled <= np.nanmax(X, axis=0))).all()
    assert GrossErrorScreen(ordered=ordered).fit_transform(X).shape == X.shape


def test_public_tables_are_filled_better_than_by_the_iterated_forest(data):
    cases = [(X, scattered_gaps(X, 0.1)) for X in tables(data).values()]
    assert np.mean([error_of(*case) for case in cases]) < 0.33
    assert np.mean([error_of(*case, ordered=True) for case in cases]) < 0.25
