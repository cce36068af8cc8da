"""Forecasts read off earlier days. Row `t` of each uses only the days before `t - lead`."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from andon._arrays import Floats, Mask
from andon.estimators.forecast.days import (
    MEAN,
    MEDIAN,
    WEEK,
    day_means,
    filled,
    ratio,
    shifted,
    smoothed,
    trimmed_mean,
    typical,
)
from andon.estimators.forecast.drifting import drifting

_N_CANDIDATES = 17
_WEEKS = 8
_TRIM = 0.3
_LAST_WEEK = range(1, WEEK + 1)
_RECENT_WEEKS = (0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7)  # A repeat is a greater weight.
_LEAST_CHANGE, _MOST_CHANGE = 0.5, 2.0


class Past:
    """What is the same at every lead, or only moves with it, and so is worked out once."""

    def __init__(self, days: Floats) -> None:
        self.days = days

    @cached_property
    def any_day(self) -> Floats:
        """The median of the last seven days: what the others fall back on across gaps."""
        usual = typical(self.days, _LAST_WEEK, MEDIAN)
        if np.isnan(usual[1:]).any():
            usual = filled(usual, shifted(_last_known(self.days), 1))
            usual = filled(usual, day_means(usual))
        return usual

    @cached_property
    def weekday_so_far(self) -> Floats:
        usual = typical(self.days, (WEEK * week for week in _RECENT_WEEKS), _TRIM)
        for weekday in range(WEEK if np.isnan(usual[_WEEKS * WEEK :]).any() else 0):
            usual[weekday::WEEK] = _last_known(usual[weekday::WEEK])
        return usual

    @cached_property
    def median(self) -> Floats:
        return typical(self.days, range(WEEK, 5 * WEEK, WEEK), MEDIAN)

    @cached_property
    def smooth(self) -> tuple[Floats, Floats]:
        """The days, and their weekdays' profiles."""
        return smoothed(self.days, 2), smoothed(self.weekday_so_far, 2)

    @cached_property
    def changes(self) -> list[Floats]:
        """For each of the weeks before, by what factor the level has moved since."""
        level = smoothed(self.days, 4)
        ratios = (ratio(level, shifted(level, WEEK * week)) for week in range(1, _WEEKS + 1))
        return [_within_reason(typical(each, _LAST_WEEK, MEDIAN)) for each in ratios]


class Profiles:
    """What the past says of each day, as seen `lead` whole days before it begins (0 to 6)."""

    def __init__(self, past: Past, lead: int) -> None:
        self.past, self.days, self.lead = past, past.days, lead

    def before(self, n_days: int) -> range:
        """The lags of the latest days that are known."""
        return range(self.lead + 1, self.lead + 1 + n_days)

    @cached_property
    def any_day(self) -> Floats:
        return shifted(self.past.any_day, self.lead)

    @cached_property
    def weekday(self) -> Floats:
        return filled(shifted(self.past.weekday_so_far, WEEK), self.any_day)

    @cached_property
    def last_week(self) -> Floats:
        return filled(shifted(self.days, WEEK), self.weekday)

    @property
    def median(self) -> Floats:
        return filled(self.past.median, self.weekday)

    @property
    def yesterday(self) -> Floats:
        return filled(shifted(self.days, self.lead + 1), self.any_day)

    @cached_property
    def _alike(self) -> Mask:
        """(days, lag modulo 7): whether two weekdays differ less than a day does from its like."""
        own, (days, others) = smoothed(self.weekday, 2), self.past.smooth
        misses = day_means(np.abs(days - own))
        noise = typical(misses, self.before(3 * WEEK), MEDIAN)
        alike = np.ones((len(own), WEEK), dtype=np.bool_)
        for lag in self.before(WEEK):
            if lag % WEEK:
                distance = day_means(np.abs(shifted(others, lag) - own))
                alike[:, lag % WEEK] = (distance <= noise)[:, 0]
        return alike

    def on_like_days(self, values: Floats, n_days: int, trim: float) -> Floats:
        """The typical value on those of the last days whose weekday resembles this one."""
        lags = self.before(n_days)
        return typical(values, lags, trim, self._alike[:, np.array(lags) % WEEK])

    def candidates(self) -> Floats:
        """Return (days, candidates, bins): what the default method blends."""
        stacked = np.empty((len(self.days), _N_CANDIDATES, self.days.shape[1]))
        for place, candidate in zip(range(_N_CANDIDATES), self._candidates(), strict=True):
            stacked[:, place] = candidate
        return stacked

    def _candidates(self) -> Iterator[Floats]:
        """Profiles from steady to nimble, some corrected by how wrong they have just been."""
        like_days = filled(self.on_like_days(self.days, _WEEKS * WEEK, MEDIAN), self.weekday)
        rebased, scaled = self._rebased(), self._scaled(self.weekday, 1)
        yield from (self.last_week, self.median, self.yesterday, self.weekday, like_days, rebased)
        yield filled(self.on_like_days(self.days, WEEK, MEDIAN), self.weekday)
        yield from (self._moved(self.weekday, n_days) for n_days in (1, WEEK))
        yield from (self._scaled(profile, 1) for profile in (rebased, self.last_week))
        yield from (scaled, self._scaled(like_days, 3))
        hours = 24 * (self.lead + np.arange(self.days.shape[1]) / self.days.shape[1])
        for profile, fading_hours in ((scaled, 3), (like_days, 6)):
            yield profile + self._latest_miss(profile) * np.exp(-hours / fading_hours)
        by_day, by_week = drifting(self.days, like_days, self.lead)
        for regressed, profile in ((by_day, self.last_week), (by_week, like_days)):
            yield filled(regressed, profile + self._latest_miss(profile))

    def _rebased(self) -> Floats:
        """The weekday's profile, after bringing each past week to the present level."""
        weeks, lead = np.full((_WEEKS, *self.days.shape), np.nan), self.lead
        for week, change in enumerate(self.past.changes):
            lag = WEEK * (week + 1)
            earlier = self.days[:-lag]
            weeks[week, lag:] = earlier * change[lag - lead :][: len(earlier)]
        return filled(trimmed_mean(weeks, _TRIM), self.weekday)

    def _moved(self, profile: Floats, n_days: int) -> Floats:
        misses = smoothed(self.days - profile, 2)
        return profile + filled(typical(misses, self.before(n_days), MEDIAN), 0.0)

    def _scaled(self, profile: Floats, n_days: int) -> Floats:
        expected = day_means(np.where(np.isnan(self.days), np.nan, profile))
        # A day off says nothing of the level on working days.
        is_telling = expected > 0.3 * typical(expected, range(WEEK), MEAN)
        changes = ratio(day_means(self.days), expected * is_telling)
        return profile * _within_reason(typical(changes, self.before(n_days), MEDIAN))

    def _latest_miss(self, profile: Floats) -> Floats:
        last_hour = max(self.days.shape[1] // 24, 1)
        misses = day_means(self.days[:, -last_hour:] - profile[:, -last_hour:])
        return filled(shifted(misses, self.lead + 1), 0.0)


def _within_reason(change: Floats) -> Floats:
    return filled(change, 1.0).clip(_LEAST_CHANGE, _MOST_CHANGE)


def _last_known(days: Floats) -> Floats:
    rows = np.where(np.isnan(days), 0, np.arange(len(days))[:, None])
    return np.take_along_axis(days, np.maximum.accumulate(rows), axis=0)
