"""`track_activity`, from the log to the result."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from andon._arrays import Mask
from andon._progress import Progress
from andon._work import run_all
from andon.dataset.dataset import read_dataset
from andon.errors import InputError
from andon.estimators.forecast.days import WEEK
from andon.estimators.forecast.learner import ForecastLearner, NoRhythmWarning
from andon.jobs.activity import clock, tables
from andon.jobs.activity.binned import Binned, Timeline
from andon.jobs.activity.categories import named_categories
from andon.jobs.activity.intervals import bin_intervals
from andon.jobs.activity.limits import DAYS_A_MONTH
from andon.jobs.activity.losses import find_losses
from andon.jobs.activity.options import ActivityOptions
from andon.jobs.activity.privacy import public_guesses
from andon.jobs.activity.records import Records, read_records
from andon.jobs.activity.request import Request
from andon.jobs.activity.result import Activity, Alert, SeriesSummary
from andon.jobs.activity.samples import bin_samples
from andon.jobs.activity.spans import SECOND, parse_bin
from andon.jobs.activity.states import bin_states
from andon.jobs.activity.study import CLOSEUPS, Findings, Study
from andon.jobs.activity.watch import COVERAGE
from andon.jobs.activity.workdays import Calendar, listed_holidays
from andon.jobs.recipe import Recipe
from andon.messages import quoted, say
from andon.options import as_list, takes

_LEAST_GAIN_SHARE = 0.005  # Of a week's work in all series together
_SURE_GAIN = 2 * 3600.0


@takes(ActivityOptions)
def track_activity(options: ActivityOptions) -> Activity:
    """Bin a log, forecast it, and find where it left its usual week.

    Name `start` with `end` or `duration`, `time` with `state`, or `time` with `value`. `holidays`
    may also be files of dates. Nothing is written: see `andon.write_results`.
    """
    days, method, progress = options.days, options.method, options.progress
    width = None if options.bin is None else parse_bin(options.bin)
    zone = clock.find_zone(options.timezone) if options.timezone else None
    notes: list[str] = []
    days_off, files = listed_holidays(options.holidays, options.day_first, notes)
    progress("Reading the log", 0, 1)
    dataset = read_dataset(options.source, options.reading, hints=options.hints)
    progress("Binning", 0, 1)
    request = Request(options, width, dataset.guesses)
    records = read_records(dataset.table, request, zone, notes)
    del dataset
    is_sampled = options.kind == "samples"
    if is_sampled:
        binned, timeline = bin_samples(records, request, days + 1, notes), None
    else:
        binner = bin_states if options.kind == "states" else bin_intervals
        binned, timeline = binner(records, request, days + 1, notes)
    grid, n_days = binned.grid, binned.n_days + days + 1
    calendar = Calendar.of(grid.first_day, n_days + WEEK, days_off, options.country)
    is_failure = _failures(records, timeline, options.failure)
    losses = {}
    if timeline:
        found = find_losses(timeline, records.category_names, is_failure, grid, calendar.is_holiday)
        losses = dict(zip(records.names, found, strict=True))
    del timeline
    bounds = None if is_sampled else (0, grid.width // SECOND)
    study = Study(
        binned=binned,
        names=records.names,
        calendar=calendar,
        forecaster=ForecastLearner(
            grid.bins_per_day, method=method, bounds=bounds, random_state=options.seed
        ),
        forecast_days=days,
        is_mean=is_sampled and options.aggregate == "mean",
        least_gain=0.0 if is_sampled else _least_gain(binned),
    )
    findings = _study_all(study, options.false_alerts, progress, options.cluster)
    summaries = tuple(
        replace(each.summary, losses=losses.get(each.summary.name)) for each in findings
    )
    alerts = _ranked([alert for each in findings for alert in each.alerts], study.is_mean)
    closeups = [closeup for each in findings for closeup in each.closeups]
    closeups.sort(key=lambda closeup: -abs(closeup[0].size))
    ahead = {each.summary.name: each.ahead for each in findings if each.ahead is not None}
    ahead = {name: ahead[name] for name in records.names if name in ahead}
    first, last = clock.as_times(binned.edges[[0, -1]], grid.zone)
    guesses = public_guesses(request.guesses.made, records.columns.values())
    return Activity(
        source=records.source,
        kind=options.kind,
        measure=records.columns.get("value", "active seconds"),
        unit=records.unit,
        is_mean=study.is_mean,
        failure_causes=()
        if is_failure is None
        else tuple(compress(records.category_names, is_failure)),
        by=records.columns.get("series"),
        rows=records.n_rows,
        start=first,
        end=last,
        bin_seconds=grid.width // SECOND,
        timezone=grid.zone,
        holidays=tuple(day for day in calendar.holidays if (day - grid.first_day).days < n_days),
        method=method,
        forecast_days=int(days),
        stated_coverage=COVERAGE,
        false_alerts_per_month=float(options.false_alerts),
        months_judged=max(each.days_judged for each in summaries) / DAYS_A_MONTH,
        series=summaries,
        categories=binned.categories,
        alerts=tuple(alerts),
        notes=(*notes, *_remarks(summaries)),
        bins=tables.with_unit(tables.bins_table(binned, records.names), records.unit),
        forecast=tables.with_unit(
            tables.forecast_table(binned, ahead, study.is_mean), records.unit
        ),
        deviations=tables.with_unit(tables.deviations_table(alerts, grid.zone), records.unit),
        stops=tables.stops_table(summaries),
        bad_rows=records.bad_rows,
        views=tuple(each.view for each in findings if each.view),
        closeups=tuple(closeups[:CLOSEUPS]),
        recipe=Recipe.of("activity", options, guesses),
        paths=(*records.paths, *files),
        prefers_xlsx=records.prefers_xlsx,
    )


def _least_gain(binned: Binned) -> float:
    """In seconds. An hour more is news on one machine, and none in a whole plant."""
    week = float(np.nansum(binned.values)) * WEEK / binned.n_days
    return min(_LEAST_GAIN_SHARE * week, _SURE_GAIN)


def _failures(records: Records, timeline: Timeline | None, given: object) -> Mask | None:
    if timeline is None or not as_list(given):
        return None
    is_failure = named_categories(records, "failure", given)
    if is_failure[timeline.categories[timeline.is_active]].any():
        raise InputError(
            say("{failure} names what counts as work. Say what is work with {active}.")
        )
    return is_failure


def _ranked(alerts: list[Alert], is_mean: bool) -> list[Alert]:
    """Number them by what is at stake, and put them in order of time."""

    def at_stake(alert: Alert) -> float:
        return abs(alert.size) * ((alert.end - alert.start).total_seconds() if is_mean else 1)

    ordered = sorted(alerts, key=at_stake, reverse=True)
    ranked = (replace(alert, rank=rank) for rank, alert in enumerate(ordered, 1))
    return sorted(ranked, key=lambda alert: (alert.start, alert.series))


def _study_all(
    study: Study, false_alerts: float, progress: Progress, cluster: str | None
) -> list[Findings]:
    """Study every series, the busiest first. They share the false alerts by their hours.

    Sampled series share them equally, since their units may differ.
    """
    order = sorted(range(len(study.names)), key=lambda series: -study.total(series))
    stakes = np.array([study.total(series) if study.forecaster.bounds else 1.0 for series in order])
    stakes *= [not study.obstacle(series) for series in order]
    rates = false_alerts * stakes / (stakes.sum() or 1)
    tasks = [
        partial(study.run, series, float(rates[rank]), rank) for rank, series in enumerate(order)
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoRhythmWarning)  # It becomes a note.
        step = "Forecasting (slower on the first run)"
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
