import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from andon import Binner

readings = st.floats(-1e12, 1e12) | st.integers(-3, 3).map(float) | st.just(np.nan)
tables = arrays(np.float64, st.tuples(st.integers(1, 60), st.integers(1, 3)), elements=readings)


def binned(values, **parameters):
    return Binner(**parameters).fit_transform(np.c_[values]).ravel().tolist()


def test_equal_width_by_hand():
    assert binned([0, 1, 2.5, 2.6, 7, 10], binning="width", n_bins=4) == [0, 0, 0, 1, 2, 3]


def test_quantiles_by_hand():
    assert binned([1, 2, 3, 50, 60, 900], n_bins=3) == [0, 0, 1, 1, 2, 2]


def test_adaptive_bins_grow_from_the_mean_and_the_rest_joins_the_ends():
    # The mean is 5.6 and a bin needs 2 rows: (5, 4), (3, 2) + 1 and (6, 7), (8, 9) + 11.
    values = [1, 2, 3, 4, 5, 6, 7, 8, 9, 11]
    assert binned(values, binning="adaptive", n_bins=5) == [0, 0, 0, 1, 1, 2, 2, 3, 3, 3]


def test_a_common_value_does_not_swallow_its_neighbours():
    assert binned([-2, -1] + [0] * 96 + [1, 2], n_bins=4)[::33] == [0, 1, 1, 2]


def test_edges_are_short_numbers():
    bins = Binner().fit([[0.1], [0.2], [106.4761843], [106.9302871]]).bins_
    assert bins.points[0, :3].tolist() == [0.15, 50.0, 106.7]


def test_categories_keep_their_own_bins_and_unseen_ones_are_gaps():
    binner = Binner(categorical_features=[0]).fit([[7], [3], [7]])
    assert_array_equal(binner.transform([[3], [7], [5], [8]]).ravel(), [0, 1, np.nan, np.nan])


def test_a_rare_reading_survives_sampling():
    values = np.zeros(300_000)
    values[123] = 1
    assert sum(binned(values)) == 1


@pytest.mark.parametrize("binning", ["quantile", "width", "adaptive"])
@given(X=tables, n_bins=st.integers(2, 255))
def test_codes_match_a_plain_search(binning, X, n_bins):
    binner = Binner(binning=binning, n_bins=n_bins).fit(X)
    rows = np.vstack([X, np.full(X.shape[1], -1e13), np.full(X.shape[1], 1e13)])
    for values, codes, edges in zip(
        rows.T, binner.transform(rows).T, binner.bins_.points, strict=True
    ):
        assert_array_equal(codes, [np.nan if np.isnan(v) else sum(edges < v) for v in values])
        assert codes[-2] == 0
        assert codes[-1] == np.nanmax(codes) < n_bins


@given(X=tables, n_bins=st.integers(2, 20))
def test_every_adaptive_bin_holds_its_share(X, n_bins):
    codes = Binner(binning="adaptive", n_bins=n_bins).fit_transform(X)[:, 0]
    known = codes[~np.isnan(codes)].astype(int)
    assert (np.bincount(known) >= len(known) / n_bins - 1e-9).all()


def test_each_of_many_columns_is_binned_as_if_alone():
    X = np.random.default_rng(0).normal(size=(300, 130)) * np.arange(1, 131)
    together = Binner(n_bins=20).fit_transform(X)
    for column in (0, 63, 64, 129):
        assert_array_equal(together[:, [column]], Binner(n_bins=20).fit_transform(X[:, [column]]))
