"""`track_activity`, from the log to the result."""

import warnings
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Unpack

import numpy as np

from andon._arguments import as_list, check_choice, check_seed
from andon._wording import quoted
from andon._work import Progress, run_all, silent
from andon.activity import clock, tables
from andon.activity.intervals import bin_intervals, bin_states
from andon.activity.limits import DAYS_A_MONTH
from andon.activity.records import read_records
from andon.activity.request import Aggregate, DurationUnit, Ends, Request
from andon.activity.result import Activity, SeriesSummary
from andon.activity.samples import bin_samples
from andon.activity.spans import SECOND, parse_bin
from andon.activity.study import CLOSEUPS, Findings, Study
from andon.activity.watch import COVERAGE
from andon.activity.workdays import Holiday, holiday_calendar, listed_holidays
from andon.errors import InputError
from andon.estimators.forecast.forecaster import METHODS, Forecaster, Method, NoRhythmWarning
from andon.tables.reader import Source, read_table
from andon.tables.table import ReadOptions

MAX_FORECAST_DAYS, MAX_FALSE_ALERTS = 28, 1000
_BINNERS = {"intervals": bin_intervals, "states": bin_states, "samples": bin_samples}


def track_activity(
    source: Source,
    *,
    start: str | None = None,
    end: str | None = None,
    duration: str | None = None,
    time: str | None = None,
    state: str | None = None,
    value: str | None = None,
    category: str | None = None,
    active: object = (),
    by: str | None = None,
    bin: str | None = None,
    timezone: str | None = None,
    country: str | None = None,
    holidays: Holiday | Sequence[Holiday] = (),
    days: int = 7,
    false_alerts: float = 1.0,
    method: Method = "auto",
    ends: Ends = "auto",
    duration_unit: DurationUnit | None = None,
    aggregate: Aggregate = "sum",
    seed: int = 0,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> Activity:
    """Bin a log, forecast it, and find where it left its usual week.

    Parameters
    ----------
    source : path, list of paths, database URL, frame or Table
    start, end, duration : str
        The columns of a log of intervals: `start`, and one of the others or both.
    time, state, value : str
        `time` with `state` for changes of state, or with `value` for a sampled series.
    category : str
        What was done in each interval.
    active : label or list of labels
        The categories or states that count as work.
    by : str
        One series for each value of this column, such as the machine.
    bin : str
        Such as "15m", "1h" or "1d". By default 15 minutes, or a sampled series' own step.
    timezone : str
        The plant's, such as "Europe/Prague", so that clock changes are followed.
    country, holidays
        A code such as "CZ" or "DE-BY"; and dates, ranges as "2024-12-24..2025-01-01", or files.
    days : int
        How far to forecast.
    false_alerts : float
        How many false alerts a month are bearable, over all series together.
    method : str
        As for `Forecaster`.
    ends : "auto", "inclusive" or "exclusive"
        Whether an end's own second belongs to its interval.
    duration_unit : "ms", "s", "min", "h" or "d"
        By default what the column's name says, or else seconds.
    aggregate : "sum" or "mean"
        What a bin makes of several readings.
    seed : int
        The same seed gives the same result.
    cluster : str
        The address of a Dask scheduler that runs each series' forecasts, with the same result.
    progress : callable
        Called with the current step, its pieces done, and their number.
    **options
        As for `read_table`.

    Nothing is written: see `andon.write_results`.
    """
    _check_options(method, days, false_alerts, seed)
    if state and category:
        raise InputError("Give --state or --category, not both.")
    request = Request(
        start=start,
        end=end,
        duration=duration,
        time=time,
        value=value,
        category=state or category,
        by=by,
        active=tuple(as_list(active)),
        bin_width=None if bin is None else parse_bin(bin),
        ends=ends,
        duration_unit=duration_unit,
        aggregate=aggregate,
    )
    zone = clock.find_zone(timezone) if timezone else None
    notes: list[str] = []
    days_off, files = listed_holidays(holidays, options.get("day_first"), notes)
    progress("Reading the log", 0, 1)
    table = read_table(source, hints=request.hints, **options)
    progress("Binning", 0, 1)
    records = read_records(table, request, zone, notes)
    del table
    binned = _BINNERS[request.kind](records, request, days + 1, notes)
    grid, is_sampled = binned.grid, request.kind == "samples"
    calendar = holiday_calendar(grid.first_day, binned.n_days + days + 1, days_off, country)
    bounds = None if is_sampled else (0, grid.width // SECOND)
    study = Study(
        binned=binned,
        names=records.names,
        holidays=np.array(list(calendar.values())),
        forecaster=Forecaster(grid.bins_per_day, method=method, bounds=bounds, random_state=seed),
        forecast_days=days,
        is_mean=is_sampled and aggregate == "mean",
    )
    findings = _study_all(study, false_alerts, progress, cluster)
    summaries = tuple(each.summary for each in findings)
    alerts = [alert for each in findings for alert in each.alerts]
    alerts.sort(key=lambda alert: (alert.start, alert.series))
    closeups = [closeup for each in findings for closeup in each.closeups]
    closeups.sort(key=lambda closeup: -abs(closeup[0].size))
    ahead = {each.summary.name: each.ahead for each in findings if each.ahead is not None}
    first, last = clock.as_times(binned.edges[[0, -1]], grid.zone)
    return Activity(
        source=records.source,
        kind=request.kind,
        measure=records.columns.get("value", "active seconds"),
        is_mean=study.is_mean,
        by=records.columns.get("series"),
        rows=records.n_rows,
        start=first,
        end=last,
        bin_seconds=grid.width // SECOND,
        timezone=grid.zone,
        holidays=tuple(day for day, is_off in calendar.items() if is_off),
        method=method,
        forecast_days=int(days),
        stated_coverage=COVERAGE,
        false_alerts_per_month=float(false_alerts),
        months_judged=max(each.days_judged for each in summaries) / DAYS_A_MONTH,
        series=summaries,
        categories=binned.categories,
        alerts=tuple(alerts),
        notes=(*notes, *_remarks(summaries)),
        bins=tables.bins_table(binned, records.names),
        forecast=tables.forecast_table(
            binned, {name: ahead[name] for name in records.names if name in ahead}, study.is_mean
        ),
        deviations=tables.deviations_table(alerts, grid.zone),
        bad_rows=records.bad_rows,
        views=tuple(each.view for each in findings if each.view),
        closeups=tuple(closeups[:CLOSEUPS]),
        paths=(*records.paths, *files),
        prefers_xlsx=records.prefers_xlsx,
    )


def _check_options(method: str, days: object, false_alerts: float, seed: object) -> None:
    check_choice("--method", method, METHODS)
    check_seed(seed)
    if not isinstance(days, int | np.integer) or not 1 <= days <= MAX_FORECAST_DAYS:
        raise InputError(f"--days takes a whole number from 1 to {MAX_FORECAST_DAYS}, not {days}.")
    if not isinstance(false_alerts, Real) or not 0.001 <= false_alerts <= MAX_FALSE_ALERTS:
        raise InputError(
            f"--false-alerts takes a number a month from 0.001 to {MAX_FALSE_ALERTS}, such as 1 "
            f"or 0.25; got {false_alerts}."
        )


def _study_all(
    study: Study, false_alerts: float, progress: Progress, cluster: str | None
) -> list[Findings]:
    """Study every series, the busiest first. They share the false alerts equally."""
    order = sorted(range(len(study.names)), key=lambda series: -study.total(series))
    rate = false_alerts / max(sum(not study.obstacle(series) for series in order), 1)
    tasks = [partial(study.run, series, rate, rank) for rank, series in enumerate(order)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoRhythmWarning)  # It becomes a note.
        step = "Forecasting (kernels compile on the first run)"
        return run_all(tasks, step, progress, cluster=cluster)


def _remarks(summaries: Sequence[SeriesSummary]) -> list[str]:
    names_by_remark: dict[str, list[str]] = {}
    for summary in summaries:
        if summary.remark:
            names_by_remark.setdefault(summary.remark, []).append(summary.name)
    return [
        f"The log has {remark}."
        if len(names) == len(summaries)
        else f"{quoted(names, 3)} {'has' if len(names) == 1 else 'have'} {remark}."
        for remark, names in names_by_remark.items()
    ]
