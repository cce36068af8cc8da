import numpy as np
import pytest
from numpy.testing import assert_allclose

from andon.estimators.forecast.blend import _weighted_middle, blend
from andon.estimators.forecast.days import typical

_COPIES = 20


def naive_trimmed_mean(values, trim):
    """Repeat each value, so that a share of one can be cut off."""
    values = np.sort(np.repeat(values[~np.isnan(values)], _COPIES))
    if not len(values):
        return np.nan
    cut = min(round(trim * len(values)), (len(values) - _COPIES) // 2)
    return values[cut : len(values) - cut].mean()


@pytest.mark.parametrize("trim", [0.0, 0.3, 0.5])
@pytest.mark.parametrize("gap_share", [0.0, 0.4, 1.0])
def test_typical_matches_a_naive_twin(trim, gap_share):
    rng = np.random.default_rng(0)
    days, lags = rng.normal(size=(15, 5)), [0, 1, 1, 2, 3, 7, 9]
    days[rng.random(days.shape) < gap_share] = np.nan
    allowed = rng.random((15, len(lags))) < 0.8
    expected = np.empty(days.shape)
    for day, b in np.ndindex(days.shape):
        rows = [day - lag for k, lag in enumerate(lags) if lag <= day and allowed[day, k]]
        expected[day, b] = naive_trimmed_mean(days[rows, b], trim)
    assert_allclose(typical(days, lags, trim, allowed), expected)


def test_the_weighted_middle_matches_a_naive_twin():
    rng = np.random.default_rng(0)
    candidates, counts = rng.normal(size=(4, 6, 9)), rng.multinomial(10, [1 / 6] * 6, 4)
    made = np.empty((4, 9))
    _weighted_middle(candidates, counts / 10, np.arange(6), made)
    for day, b in np.ndindex(made.shape):
        expected = np.sort(np.repeat(candidates[day, :, b], counts[day]))[3:7].mean()
        assert made[day, b] == pytest.approx(expected)


def test_the_blend_turns_to_the_candidate_that_is_right():
    rng = np.random.default_rng(0)
    days = rng.normal(size=(40, 12))
    candidates = days[:, None] + rng.normal(size=(40, 3, 12)) * [[0.01], [1], [1]]
    assert_allclose(blend(candidates, days, 0)[10:], days[10:], atol=0.05)


def test_the_blend_does_not_depend_on_its_blocks(monkeypatch):
    rng = np.random.default_rng(0)
    days, candidates = rng.normal(size=(40, 12)), rng.normal(size=(40, 3, 12))
    days[rng.random(days.shape) < 0.2] = np.nan
    whole = blend(candidates, days, 1)
    monkeypatch.setattr("andon.estimators.forecast.blend._BLOCK_CELLS", 250)
    assert_allclose(blend(candidates, days, 1), whole)
