"""What a series says of its week: whether it has one, when it rests, and what holidays do."""

from typing import Literal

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

Rhythm = Literal["weekly", "daily", "none"]
_LEAST_CORRELATION = 0.25
_REMEMBERED_HOLIDAYS = 5


def by_week(days: Floats) -> Floats:
    """Return (weeks, 7, bins), where row `t` of `days` is weekday `t % 7`."""
    padded = np.pad(days, ((0, -len(days) % WEEK), (0, 0)), constant_values=np.nan)
    return padded.reshape(-1, WEEK, days.shape[1])


def average_week(days: Floats) -> Floats:
    """Return (7, bins): the mean of each weekday's bins."""
    return trimmed_mean(by_week(days), MEAN)


def find_rhythm(days: Floats) -> Rhythm:
    """Tell whether the other weeks say anything of a week, beyond its level."""
    weeks = by_week(smoothed(days, 2))
    largest = np.fmax.reduce(np.abs(weeks), axis=None)
    weeks = weeks - day_means(weeks.reshape(len(weeks), -1))[:, :, None]
    daily = trimmed_mean(weeks.transpose(1, 0, 2), MEAN)[:, None]
    if _likeness(weeks - daily, largest) > _LEAST_CORRELATION:
        return "weekly"
    return "daily" if _likeness(daily, largest) > 2 * _LEAST_CORRELATION else "none"


def _likeness(weeks: Floats, largest: float) -> float:
    """The correlation of each week with the mean of the others."""
    known = ~np.isnan(weeks)
    own = filled(weeks, 0.0)
    others = filled(ratio(own.sum(axis=0) - own, (known.sum(axis=0) - known) * known), 0.0)
    spread = np.sqrt((own**2).mean() * (others**2).mean())
    return float((own * others).mean() / spread) if spread > (1e-9 * largest) ** 2 else 0.0


def with_holidays(forecast: Floats, days: Floats, holidays: Mask, lead: int) -> Floats:
    """Move the holidays in `forecast` towards the week's quietest day.

    They move all the way, until past holidays show how much of a day off they are here.
    """
    if not holidays.any():
        return forecast
    weekly = typical(np.where(holidays, np.nan, days), range(0, 4 * WEEK, WEEK), MEDIAN)
    moved = forecast.copy()
    seen: list[tuple[int, float]] = []
    for day in np.flatnonzero(holidays.any(axis=1)).tolist():
        if (today := day - lead) < WEEK:
            continue
        week = weekly[today - WEEK : today]
        rest = np.where(holidays[day], _quietest(week), np.nan)
        shares = [share for past, share in seen if past < today][-_REMEMBERED_HOLIDAYS:]
        moved[day] += filled(rest - forecast[day], 0.0) * np.median(shares or 1.0)
        drop = filled(rest - week[lead], 0.0) * ~np.isnan(days[day])
        # One that falls on a day off teaches nothing.
        if np.abs(drop).sum() > 0.1 * np.nansum(np.abs(week)) / WEEK:
            share = np.nansum((days[day] - week[lead]) * drop) / (drop @ drop)
            seen.append((day, min(max(share, 0.0), 1.0)))
    return moved


def _quietest(week: Floats) -> Floats:
    """The 24 hours with the least activity, which need not begin where a row does."""
    n_bins = week.shape[1]
    ring = np.concatenate([week.ravel(), week[0]])
    totals = np.cumsum(np.append(0.0, filled(ring, np.fmax.reduce(ring))))
    first = int((totals[n_bins:] - totals[:-n_bins]).argmin())
    return np.roll(ring[first : first + n_bins], first)


def possible_range(days: Floats, lead: int) -> tuple[Floats, Floats]:
    """Return for each day the floor and the ceiling that the days before it suggest.

    A series that was never negative stays so. One that keeps hitting its maximum is capped.
    """
    lowest = np.fmin.accumulate(np.fmin.reduce(days, axis=1, keepdims=True))
    peaks = np.fmax.reduce(days, axis=1, keepdims=True)
    highest = np.fmax.accumulate(peaks)
    last_hit = np.fmax.accumulate(np.where(peaks == shifted(highest, 1), peaks, np.nan))
    floor = np.where(shifted(lowest, lead + 1) >= 0, 0.0, -np.inf)
    ceiling = np.where((last_hit == highest) & (highest > lowest), highest, np.inf)
    return floor, filled(shifted(ceiling, lead + 1), np.inf)
