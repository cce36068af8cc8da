"""Every method on the same last days of a series, each day forecast from those before it."""

from datetime import date, timedelta

import numpy as np

from andon._arrays import Floats, Mask
from andon.estimators.forecast.days import WEEK, ratio
from andon.estimators.forecast.history import FEWEST_DAYS
from andon.estimators.forecast.learner import METHODS, WINDOW_MODELS, ForecastLearner
from andon.jobs.activity.result import DayError, MethodErrors

ONE_STEP = "network, one step ahead"
_TESTED_DAYS = 2 * WEEK


def compare_methods(
    days: Floats,
    holidays: Mask,
    forecaster: ForecastLearner,
    own: Floats,
    first_date: date,
    with_windows: bool,
) -> tuple[MethodErrors, ...]:
    """`own` holds the forecasts that `forecaster` has already made."""
    n_days = int(np.flatnonzero(~np.isnan(days).all(axis=1))[-1]) + 1
    first = max(n_days - _TESTED_DAYS, FEWEST_DAYS if n_days > FEWEST_DAYS else WEEK)
    kept = slice(max(n_days, FEWEST_DAYS))  # No method need learn for the gap at the end.
    days, holidays, own = days[kept], holidays[kept], own[kept]
    forecasts = {str(forecaster.method): own}
    for method in METHODS:
        if method not in forecasts and (with_windows or method not in WINDOW_MODELS):
            rival = forecaster.by_method(method)
            made = rival.backtest(days.ravel(), holidays, first_day=first, coverage=None)
            forecasts[method] = made.expected.reshape(days.shape)
    has_network = "network" in forecasts and first >= FEWEST_DAYS
    if has_network and np.isfinite(forecasts["network"][first]).all():
        network = forecaster.by_method("network")
        network.fit(days[:first].ravel(), holidays[:first])
        steps = network.predict_steps(days[first:].ravel(), holidays[first:])
        forecasts[ONE_STEP] = np.vstack([days[:first], steps.reshape(-1, days.shape[1])])
    errors = np.abs(np.array(list(forecasts.values())) - days)[:, first:n_days]
    errors[:, np.isnan(errors).any(axis=0)] = np.nan
    if np.isnan(errors).all():
        return ()
    full_bin = forecaster.bounds[1] if forecaster.bounds else None
    baseline = np.nanmean(errors[list(forecasts).index("last_week")])
    return tuple(
        _summed_up(method, each, first_date + timedelta(first), full_bin, float(baseline))
        for method, each in zip(forecasts, errors, strict=True)
    )


def relative_error(days: Floats, forecast: Floats) -> float | None:
    """The error from the third week on, over that of repeating last week."""
    own = np.abs(days - forecast)[FEWEST_DAYS:]
    naive = np.abs(days[FEWEST_DAYS:] - days[WEEK:-WEEK])
    known = ~np.isnan(own + naive)
    return float(own[known].sum() / naive[known].sum()) if naive[known].any() else None


def measured_coverage(days: Floats, low: Floats, high: Floats) -> float | None:
    """Leaves out the bins that are idle and were sure to be, which would flatter it."""
    counts = ~np.isnan(days + low) & ((high > low) | (days != 0))
    counts[:FEWEST_DAYS] = False
    return float(((low <= days) & (days <= high))[counts].mean()) if counts.any() else None


def _summed_up(
    method: str, errors: Floats, first_date: date, full_bin: float | None, baseline: float
) -> MethodErrors:
    totals, counts = np.nansum(errors, axis=1), (~np.isnan(errors)).sum(axis=1)
    mean = float(np.nanmean(errors))
    return MethodErrors(
        method=method,
        mean=mean,
        share=mean / full_bin if full_bin else None,
        relative=mean / baseline if baseline else None,
        days=tuple(
            DayError(
                day=first_date + timedelta(day),
                mean=day_mean,
                share=day_mean / full_bin if full_bin else None,
                accumulated=float(totals[day]),
            )
            for day, day_mean in enumerate(ratio(totals, counts).tolist())
            if counts[day]
        ),
    )
