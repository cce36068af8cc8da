"""Prediction intervals from the errors of earlier forecasts."""

import numpy as np

from andon._arrays import Floats
from andon.estimators.forecast.days import (
    MEAN,
    WEEK,
    day_means,
    filled,
    ratio,
    smoothed,
    typical,
)
from andon.estimators.forecast.profiles import Profiles

_SPREAD_DAYS, _QUANTILE_DAYS = 4 * WEEK, 8 * WEEK
_FEWEST_DAYS = 4
_NEGLIGIBLE = 0.05  # Of the usual error
_POOLING = 0.2  # The share of a bin's spread that comes from all bins


def error_range(
    profiles: Profiles, forecast: Floats, coverage: float, first_day: int
) -> tuple[Floats, Floats]:
    """Return how far below and above `forecast` the days from `first_day` on may fall.

    Each error is measured against the usual one at its time of day on like days. The quantiles
    of those ratios, over the weeks before, then scale the usual error of the day in question.
    """
    days, lead = profiles.days, profiles.lead
    errors = days - forecast
    errors[:WEEK] = np.nan
    sizes = smoothed(np.abs(errors), 1.5)
    anywhere = typical(sizes, profiles.before(_SPREAD_DAYS), MEAN)
    own = filled(profiles.on_like_days(sizes, _SPREAD_DAYS, MEAN), anywhere)
    overall = day_means(anywhere)
    spread = filled(own, overall) + _POOLING * overall
    # Hours that are always idle are always right, and would let the others be wrong too often.
    past = profiles.on_like_days(np.abs(errors), _SPREAD_DAYS, MEAN)
    is_sure = np.maximum(past, np.abs(forecast)) <= _NEGLIGIBLE * overall
    scores = np.where(is_sure, np.nan, ratio(errors, spread))
    reach = np.full((2, len(days), 1), np.nan)
    for day in range(first_day, len(days)):
        earlier = scores[max(day - lead - _QUANTILE_DAYS, 0) : max(day - lead, 0)]
        known = ~np.isnan(earlier)
        # A day's errors go together, so a few days show less than their many bins suggest.
        caution = 1 + (2 + lead / 3) / max(known.any(axis=1).sum(), _FEWEST_DAYS)
        reach[:, day, 0] = caution * np.array(_quantiles(earlier[known], coverage))
    below, above = reach * np.where(is_sure, past, spread)
    return below, above


def _quantiles(scores: Floats, coverage: float) -> tuple[float, float]:
    if len(scores) * (1 - coverage) < 1:  # Too few to tell: take the errors as Laplace's.
        reach = -np.log(1 - coverage)
        return -reach, reach
    rank = max(int((len(scores) + 1) * (1 - coverage) / 2) - 1, 0)
    ordered = np.sort(scores)
    return min(ordered[rank], 0.0), max(ordered[-1 - rank], 0.0)
