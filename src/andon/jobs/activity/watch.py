"""Walk through one series: forecast each day, judge it, and keep incidents out of the history."""

from dataclasses import dataclass

import numpy as np

from andon._arrays import Floats, Mask
from andon.estimators.forecast.days import WEEK, filled
from andon.estimators.forecast.history import FEWEST_DAYS
from andon.estimators.forecast.learner import ForecastLearner
from andon.jobs.activity.incidents import Incident, IncidentFinder, to_set_aside
from andon.jobs.activity.limits import LimitLearner
from andon.jobs.activity.stops import HABIT_SHARE, StopFinder, covered_by, weeks_around, with_stops
from andon.jobs.activity.usual import runs

COVERAGE = 0.9
_MOST_PASSES = 4
_BIAS_DAYS = 4 * WEEK
_ALIKE = 0.6  # Of the miss: what a stretch may differ by from an earlier week, and still repeat it
_FEWEST_ALIKE = 2  # Weeks
_LASTING_DAYS, _SETTLING_WEEKS = 3, 5
_FAR_BEYOND = 1.2  # An alert this far past its limit is no ordinary day to learn limits from.


@dataclass(frozen=True, slots=True)
class Silence:
    """Which gaps may raise an alert: those of `shortest` bins, within the first `n_logged`."""

    n_logged: int
    shortest: int


@dataclass(frozen=True, slots=True)
class Watch:
    """Matrices of days by bins."""

    plain: Floats  # The forecasts from the history as it is
    expected: Floats  # And with the incidents set aside
    low: Floats
    high: Floats
    history: Floats  # With the incidents as gaps
    incidents: list[Incident]
    running: Floats  # With only the standstills as gaps
    usual: Floats  # The mean of its weeks before each day

    @property
    def bias(self) -> float:
        """By how much ordinary bins lately passed their forecast. A few days count for little."""
        misses = (self.history - self.expected)[FEWEST_DAYS:][-_BIAS_DAYS:]
        return float(np.nansum(misses) / (_BIAS_DAYS * misses.shape[1]))


def watch(
    days: Floats,
    holidays: Mask,
    forecaster: ForecastLearner,
    alerts_per_month: float | None,
    silence: Silence | None = None,
    least_gain: float = 0.0,
) -> Watch:
    """The second week's errors help to set the limits. Judging begins with the third.

    With no `alerts_per_month`, the series is only forecast. More work than usual is an incident
    only beyond `least_gain`.
    """

    def forecasts(history: Floats) -> Floats:
        made = forecaster.backtest(history.ravel(), holidays, first_day=WEEK, coverage=COVERAGE)
        return np.reshape(made, (-1, *days.shape))

    expected, low, high = forecasts(days)
    plain, n_bins, is_time = expected, days.shape[1], forecaster.bounds is not None
    finder = StopFinder(days, holidays, alerts_per_month or 0.0)
    stops = finder.standstills() if alerts_per_month else []
    is_stopped = covered_by(stops, days.size)
    usual = finder.usual(is_stopped).reshape(days.shape)
    if alerts_per_month is None:
        return Watch(plain, expected, low, high, days, [], days, usual)
    ordinary = finder.ordinary_loss(usual.ravel(), is_stopped) if is_time else 0.0
    if stops:
        days = np.where(is_stopped.reshape(days.shape), np.nan, days)
        expected, low, high = forecasts(days)
    if silence:
        stops += finder.silences(silence.n_logged, stops, silence.shortest)
    aside = far_beyond = np.zeros(days.shape, dtype=np.bool_)
    # Setting one day of a long incident aside shows that the next belongs to it too.
    for passes_left in reversed(range(_MOST_PASSES)):
        learner = LimitLearner(days, expected, alerts_per_month)
        limits, dips = learner.limits(far_beyond), learner.short_stops()
        incidents = IncidentFinder(days, expected, is_time).find(limits, dips, FEWEST_DAYS * n_bins)
        incidents = _without_echoes(incidents, days, expected)
        incidents = [e for e in incidents if e.kind in ("lost", "shifted") or e.size > least_gain]
        incidents = [each for each in incidents if not _is_optional(each, days, expected)]
        incidents = [
            each for each in incidents if abs(each.size) > ordinary or each.kind == "idle time"
        ]
        earlier, aside = aside, to_set_aside(incidents, days - expected)
        worst = [each for each in incidents if each.score > _FAR_BEYOND]
        far_beyond = to_set_aside(worst, days - expected)
        if not passes_left or (aside != earlier).sum() <= 0.05 * aside.sum():
            break
        expected, low, high = forecasts(np.where(aside, np.nan, days))
    stops = [stop for stop in stops if _is_reported(stop, usual)]
    incidents = with_stops(incidents, stops, n_bins // 24)
    return Watch(plain, expected, low, high, np.where(aside, np.nan, days), incidents, days, usual)


def _is_reported(stop: Incident, usual: Floats) -> bool:
    """The second week has only one before it, so there a stop must take most of a day's work."""
    week = WEEK * usual.shape[1]
    is_long = stop.expected >= float(usual[:WEEK].sum()) / WEEK
    return stop.stop > 2 * week or (stop.stop > week and is_long)


def _is_optional(incident: Incident, days: Floats, expected: Floats) -> bool:
    """Whether many other weeks have those hours so too, as with a Saturday shift now and then.

    Weeks in a row with its own do not count: they may be a change that lasts.
    """
    week, actual = WEEK * days.shape[1], days.ravel()
    bins = np.arange(incident.start, incident.stop)
    bins = bins[~np.isnan(actual[bins] - expected.ravel()[bins])]
    lags = weeks_around(incident, week, len(actual))
    miss = np.abs(actual[bins] - expected.ravel()[bins]).sum()
    is_alike = (
        np.abs(actual[bins + lags[:, None] * week] - actual[bins]).sum(axis=1) < _ALIKE * miss
    )
    spells = runs(is_alike | (lags == 0))
    first, last = next(run for run in spells if lags[run[0]] <= 0 <= lags[run[1] - 1])
    others = np.delete(is_alike, slice(first, last))
    return bool(others.sum() >= _FEWEST_ALIKE and others.mean() >= HABIT_SHARE)


def _without_echoes(incidents: list[Incident], days: Floats, expected: Floats) -> list[Incident]:
    """Drop what only shows that the forecast has yet to settle on what is usual."""
    n_bins, actual = days.shape[1], days.ravel()
    week = WEEK * n_bins
    kept: list[Incident] = []
    for incident in incidents:
        bins = np.arange(incident.start, incident.stop)
        miss = np.nansum(np.abs(actual[bins] - expected.ravel()[bins]))
        as_last_week, as_the_week_before = (
            filled(np.abs(actual[bins] - actual[bins - lag]), miss / len(bins)).sum()
            < _ALIKE * miss
            for lag in (week, 2 * week)
        )
        follows_a_change = any(
            earlier.stop - earlier.start >= _LASTING_DAYS * n_bins
            and incident.start - earlier.stop < _SETTLING_WEEKS * week
            for earlier in kept
        )
        if incident.start < 3 * week:  # Either of the first two weeks may be the odd one.
            is_echo = as_last_week or as_the_week_before
        else:
            is_echo = as_last_week and (as_the_week_before or follows_a_change)
        if not is_echo:
            kept.append(incident)
    return kept
