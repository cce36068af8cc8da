import pickle
import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from andon.errors import InputError
from andon.estimators.forecast.forecaster import METHODS, Forecaster, NoRhythmWarning

HOURS = np.arange(24)
WORKDAY = 600.0 * ((HOURS >= 7) & (HOURS < 16) & (HOURS != 12))


def shifts(n_days, noise=60.0, seed=0):
    """Hourly days from a Monday on, with the weekends off."""
    days = WORKDAY * (np.arange(n_days)[:, None] % 7 < 5)
    return days + (days > 0) * np.random.default_rng(seed).normal(0, noise, days.shape)


def drifting_demand(n_days, seed=0):
    rng = np.random.default_rng(seed)
    rhythm = 20 * np.sin(HOURS / 24 * 2 * np.pi) * (1 + (np.arange(n_days)[:, None] % 7 < 5))
    return 200 + rhythm + np.cumsum(rng.normal(0, 0.7, rhythm.size)).reshape(rhythm.shape)


def error(forecast, truth):
    return np.nanmean(np.abs(forecast - np.ravel(truth)))


@pytest.mark.parametrize(
    ("method", "expected"),
    [("last_week", [35, 36]), ("median", [24.5, 25.5]), ("yesterday", [41, 41])],
)
@pytest.mark.filterwarnings("ignore::andon.estimators.forecast.forecaster.NoRhythmWarning")
def test_baselines_by_hand(method, expected):
    assert_array_equal(Forecaster(1, method=method).fit(np.arange(42)).predict(2), expected)


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("n_values", [14 * 24, 17 * 24 + 10])
def test_an_exact_week_goes_on_from_the_last_value(method, n_values):
    values = shifts(40, noise=0).ravel()
    forecaster = Forecaster(24, method=method).fit(values[:n_values])
    assert_allclose(forecaster.predict(400), values[n_values:][:400], atol=1e-6)


@pytest.mark.parametrize("days", [shifts(70), drifting_demand(70)], ids=["shifts", "demand"])
def test_the_default_beats_every_baseline(days):
    errors = [
        error(Forecaster(24, method=method).backtest(days.ravel(), first_day=42).expected, days)
        for method in METHODS[:4]
    ]
    assert errors[0] < min(errors[1:])
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("days_ahead", [1, 4])
def test_a_backtest_is_what_fitting_on_the_past_gives(days_ahead):
    days = drifting_demand(30)
    days[np.random.default_rng(0).random(days.shape) < 0.1] = np.nan
    calendar = np.isin(np.arange(30), [9, 27])
    tested = Forecaster(24).backtest(days.ravel(), calendar, days_ahead=days_ahead)
    for day in (20, 27):
        today = day + 1 - days_ahead
        fitted = Forecaster(24).fit(days[:today].ravel(), calendar[:today])
        made = fitted.forecast(24 * days_ahead, calendar[today : day + 1])
        assert_allclose(np.array(made)[:, -24:], np.array(tested)[:, 24 * day :][:, :24])


@pytest.mark.parametrize("method", METHODS)
def test_no_forecast_sees_its_own_day_or_a_later_one(method):
    days, changed = shifts(24), shifts(24)
    changed[20:] = 5 * changed[20:] + 77
    forecaster = Forecaster(24, method=method, random_state=0)
    one, other = (np.array(forecaster.backtest(each.ravel())) for each in (days, changed))
    assert_allclose(one[:, : 21 * 24], other[:, : 21 * 24])
    assert not np.allclose(one[1, 21 * 24 :], other[1, 21 * 24 :])


@pytest.mark.parametrize("method", METHODS)
def test_gaps_are_bridged_and_bounds_are_kept(method):
    days = shifts(21, noise=200).clip(0, 700)
    days[15:18], days[:, 9], days[-1, 20:] = np.nan, np.nan, np.nan
    made = np.array(Forecaster(24, method=method, random_state=0).fit(days.ravel()).forecast(168))
    assert made.min() >= 0
    assert made.max() <= 700
    assert (made[1] <= made[0]).all()
    assert (made[0] <= made[2]).all()


def test_a_long_silence_at_the_end_is_bridged():
    values = np.append(shifts(21, noise=0), np.full(24 * 7 * 30, np.nan))
    assert_allclose(Forecaster(24).fit(values).predict(168), shifts(7, 0).ravel(), atol=1e-6)


@pytest.mark.parametrize("coverage", [0.8, 0.95])
@pytest.mark.parametrize("days_ahead", [1, 7])
def test_intervals_cover_what_they_state(coverage, days_ahead):
    values = shifts(150).ravel()
    _, low, high = Forecaster(24).backtest(
        values, first_day=21, coverage=coverage, days_ahead=days_ahead
    )
    at_work = (values > 0) & ~np.isnan(low)
    assert ((low <= values) & (values <= high))[at_work].mean() == pytest.approx(coverage, abs=0.06)
    assert np.nanmax(high[values == 0]) < 60


def test_one_bad_day_does_not_come_back_a_week_later():
    days = shifts(28)
    days[22] = 0
    assert error(Forecaster(24).fit(days.ravel()).predict(168), shifts(7, noise=0)) < 12


def test_a_new_level_is_followed():
    days = shifts(38, noise=20)
    days[28:] *= 1.4
    assert Forecaster(24).fit(days.ravel()).predict(24)[8] == pytest.approx(840, rel=0.05)


@pytest.mark.parametrize("method", ["auto", "network", "kohonen"])
@pytest.mark.parametrize(("worked", "expected"), [(0, 0), (1, 600)])
def test_holidays_are_as_idle_as_the_past_ones_were(method, worked, expected):
    days, calendar = shifts(35, noise=10), np.isin(np.arange(35), [16, 24, 29])
    days[calendar] *= worked
    forecaster = Forecaster(24, method=method, random_state=0).fit(days.ravel(), calendar)
    monday = forecaster.predict(24, np.ones(24, bool))
    assert monday[WORKDAY > 0].mean() == pytest.approx(expected, abs=120)


def test_a_holiday_in_a_later_week_is_kept_to_that_week():
    forecast = Forecaster(1).fit(3 * [5, 5, 5, 5, 5, 1, 1]).predict(16, np.arange(16) == 8)
    assert_allclose(forecast[[1, 8, 15]], [5, 1, 5])


@pytest.mark.parametrize("method", ["network", "kohonen"])
def test_window_methods_learn_a_clean_week(method):
    days = shifts(28, noise=0)
    forecaster = Forecaster(24, method=method, window=60, max_epochs=500, random_state=0)
    forecaster.fit(days[:21].ravel())
    assert error(forecaster.predict(168), days[21:]) < 20
    assert error(forecaster.predict_steps(days[21:].ravel()), days[21:]) < 20


def test_the_network_has_the_papers_shape():
    quarter_hours = np.arange(96)
    days = ((quarter_hours >= 24) & (quarter_hours < 72)) * (np.arange(14)[:, None] % 7 < 5)
    model = Forecaster(96, method="network", max_epochs=2).fit(days.ravel()).model_
    assert model.window == 75
    assert model.network.hidden_layers == (36,)
    assert model.network.solver == "rprop"


def test_the_rhythm_is_named_and_its_absence_is_said():
    noise = np.random.default_rng(0).normal(size=(28, 24))
    assert Forecaster(24).fit(shifts(14).ravel()).rhythm_ == "weekly"
    assert Forecaster(24).fit((WORKDAY + 30 * noise).ravel()).rhythm_ == "daily"
    for values in (noise.ravel(), np.zeros(400), np.full(400, 0.1)):
        with pytest.warns(NoRhythmWarning, match="no weekly or daily rhythm"):
            forecast = Forecaster(24).fit(values).predict(24)
        assert np.abs(forecast - np.median(values)).mean() < 0.5


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_unit_does_not_matter(unit):
    values = shifts(21).ravel()
    plain, scaled = (np.array(Forecaster(24).fit(v).forecast(48)) for v in (values, unit * values))
    assert_allclose(scaled / unit, plain, atol=1e-3)


def test_it_clones_pickles_and_repeats_itself():
    values = pl.Series(shifts(14).ravel())
    forecaster = Forecaster(24, method="network", random_state=3).fit(values)
    for twin in (pickle.loads(pickle.dumps(forecaster)), clone(forecaster).fit(values)):
        assert_array_equal(twin.predict(30), forecaster.predict(30))
    with pytest.raises(NotFittedError):
        Forecaster().predict(1)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda v: Forecaster(24).fit(v[:-1]), "two weeks of history"),
        (lambda v: Forecaster(24).fit(v * np.nan), "Nearly all the values are gaps"),
        (lambda v: Forecaster(24).fit(v + np.inf), "infinite"),
        (lambda v: Forecaster(24).fit(v.reshape(14, 24)), "one series"),
        (lambda v: Forecaster(24).fit(["a"] * 400), "numbers"),
        (lambda v: Forecaster(24).fit(v, [True] * 5), "calendar"),
        (lambda v: Forecaster(0).fit(v), "bins_per_day"),
        (lambda v: Forecaster(24, method="arima").fit(v), "method"),
        (lambda v: Forecaster(24, bounds=(3, 1)).fit(v), "bounds"),
        (lambda v: Forecaster(24, method="network", window=900).fit(v), "window of 900"),
        (lambda v: Forecaster(24).fit(v).predict(0), "horizon"),
        (lambda v: Forecaster(24).fit(v).predict_interval(5, coverage=90), "coverage"),
        (lambda v: Forecaster(24).fit(v).predict_steps(v), "needs method"),
        (lambda v: Forecaster(24).backtest(v, first_day=14), "first_day"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(shifts(14).ravel())


def test_public_series_are_forecast_well(data):
    relative = []
    for name, column, n_bins, last in (
        ("steel_energy", "Usage_kWh", 96, 300),
        ("nyc_taxi", "value", 48, 112),
    ):
        table = pl.read_csv(data / "activity" / f"{name}.csv", infer_schema_length=None)
        days = table[column].to_numpy().reshape(-1, n_bins)
        tested = range(last - 14, last)
        made = [Forecaster(n_bins).fit(days[d - 56 : d].ravel()).predict(n_bins) for d in tested]
        truth = days[last - 14 : last]
        relative.append(
            error(np.ravel(made), truth) / error(days[last - 21 : last - 7].ravel(), truth)
        )
    assert np.mean(relative) <= 0.75


def test_steps_after_a_long_history_take_memory_for_the_new_values_alone():
    days = drifting_demand(1500)
    forecaster = Forecaster(days.shape[1], method="network", max_epochs=1).fit(days[:-1].ravel())
    tracemalloc.start()
    forecaster.predict_steps(days[-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * days.nbytes
