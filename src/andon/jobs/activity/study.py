"""Everything that is worked out for one series: its week, its alerts and its forecast."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from andon._arrays import Floats
from andon.estimators.forecast.days import WEEK, filled
from andon.estimators.forecast.history import FEWEST_DAYS
from andon.estimators.forecast.learner import ForecastLearner
from andon.estimators.forecast.week import Rhythm, average_week, by_week
from andon.jobs.activity import clock, curves
from andon.jobs.activity.binned import Binned
from andon.jobs.activity.comparison import compare_methods, measured_coverage, relative_error
from andon.jobs.activity.incidents import Incident
from andon.jobs.activity.result import Alert, Curves, MethodErrors, SeriesSummary, SeriesView
from andon.jobs.activity.spans import SECOND
from andon.jobs.activity.usual import runs
from andon.jobs.activity.watch import COVERAGE, Silence, Watch, watch
from andon.jobs.activity.workdays import Calendar, working_days

TOO_SHORT = "less than two weeks of history: no forecast and no alerts"
NOT_JUDGED_YET = "no day after the first two weeks: a forecast, but no alerts yet"
TOO_RARE = "too few active days for a usual week: no alerts"
NO_RHYTHM = "no weekly or daily pattern: the forecast is little more than the usual level"
DAILY_RHYTHM = "a daily pattern but no weekly one: all days are similar"
_RHYTHM_REMARKS = {"weekly": "", "daily": DAILY_RHYTHM, "none": NO_RHYTHM}
_SHORTEST_FORTNIGHT = 12  # From a Monday to the second Friday
_FEWEST_KNOWN_DAYS, _FEWEST_ACTIVE_DAYS, _LEAST_ACTIVE_SHARE = 7, 5, 0.125
_SHOWN_SERIES, _SERIES_WITH_ALL_METHODS, CLOSEUPS = 6, 3, 6


@dataclass(frozen=True, slots=True, kw_only=True)
class Findings:
    summary: SeriesSummary
    view: SeriesView | None
    alerts: tuple[Alert, ...] = ()
    closeups: tuple[tuple[Alert, Curves], ...] = ()
    ahead: Floats | None = None  # Expected, low and high for the slots that follow the log


@dataclass(frozen=True, slots=True, kw_only=True)
class Study:
    binned: Binned
    names: list[str]
    calendar: Calendar
    forecaster: ForecastLearner
    forecast_days: int
    is_mean: bool
    least_gain: float  # That is worth an alert

    def obstacle(self, series: int) -> str:
        """Why the series cannot be judged, if it cannot."""
        days, first = self._days(series)
        is_known = (
            ~np.isnan(days).all(axis=1) & ~self.calendar.is_holiday[first : first + len(days)]
        )
        if len(days) < _SHORTEST_FORTNIGHT or is_known.sum() < _FEWEST_KNOWN_DAYS:
            return TOO_SHORT
        if np.isnan(days[FEWEST_DAYS:]).all():
            return NOT_JUDGED_YET
        is_active = np.nansum(np.abs(days), axis=1) > 0
        # One long stop does not make a machine a rare one.
        longest = np.ptp(runs(~is_active), axis=1).max(initial=0)
        n_days = min(is_known.sum(), len(days) - longest)
        needed = max(_FEWEST_ACTIVE_DAYS, _LEAST_ACTIVE_SHARE * min(n_days, 160))
        return (
            TOO_RARE
            if is_active.sum() < needed or len(days) - longest < _SHORTEST_FORTNIGHT
            else ""
        )

    def total(self, series: int) -> float:
        """The sum of its known bins, or their mean."""
        values = self.binned.values[series]
        n_known = max(int((~np.isnan(values)).sum()), 1)
        return float(np.nansum(values)) / (n_known if self.is_mean else 1)

    def run(self, series: int, alerts_per_month: float, rank: int) -> Findings:
        """The `rank` among the busiest decides how much of the series the report shows."""
        obstacle, is_shown = self.obstacle(series), rank < _SHOWN_SERIES
        days, first = self._days(series, as_logged=obstacle == TOO_SHORT)
        first_date = self.binned.grid.first_day + timedelta(first)
        week = np.roll(average_week(days), first_date.weekday(), axis=0)
        summary = SeriesSummary(
            name=self.names[series],
            total=self.total(series),
            utilisation=self._utilisation(series),
            unknown_seconds=float(self.binned.unknown_seconds[series]),
            working_days=working_days(week) if len(days) >= WEEK else (),
            remark=obstacle,
        )
        days_ahead = 0 if obstacle == TOO_SHORT else self.forecast_days
        sheet = curves.Sheet(first_date, days, days_ahead, self.is_mean)
        if obstacle == TOO_SHORT:
            return Findings(summary=summary, view=sheet.view(summary, week) if is_shown else None)
        history, incidents, bias = days, [], 0.0
        if len(days) >= FEWEST_DAYS:
            holidays = self.calendar.is_holiday[first : first + len(days)]
            rate = None if obstacle else alerts_per_month
            seen = watch(
                days, holidays, self.forecaster, rate, self._silence(first), self.least_gain
            )
            history, incidents, bias = seen.history, seen.incidents, seen.bias
            past = np.stack([seen.expected, seen.low, seen.high])
            sheet.write(past[:, FEWEST_DAYS:], FEWEST_DAYS * days.shape[1])
            summary = self._graded(summary, seen, days, first, rank)
        ahead, rhythm = self._forecast(history, first)
        sheet.write(ahead, self._n_logged(first))
        remark, total = (
            obstacle or _RHYTHM_REMARKS[rhythm],
            self._total_ahead(ahead, bias, history, first),
        )
        summary = replace(summary, rhythm=rhythm, remark=remark, forecast_total=total)
        pairs = [(self._alert(series, each, days, first), each) for each in incidents]
        largest = sorted(pairs, key=lambda pair: -abs(pair[0].size))[:CLOSEUPS]
        return Findings(
            summary=summary,
            view=sheet.view(summary, week) if is_shown else None,
            alerts=tuple(alert for alert, _ in pairs),
            closeups=tuple((alert, sheet.around(each.start, each.stop)) for alert, each in largest),
            ahead=ahead,
        )

    def _graded(
        self, summary: SeriesSummary, seen: Watch, days: Floats, first: int, rank: int
    ) -> SeriesSummary:
        backtest: tuple[MethodErrors, ...] = ()
        if rank < _SHOWN_SERIES:
            backtest = compare_methods(
                days,
                self.calendar.is_holiday[first : first + len(days)],
                self.forecaster,
                seen.plain,
                self.binned.grid.first_day + timedelta(first),
                with_windows=rank < _SERIES_WITH_ALL_METHODS,
            )
        n_judged = int((~np.isnan(days[FEWEST_DAYS:])).any(axis=1).sum())
        last_week, usual_week = self._last_week(days, seen.usual, first)
        return replace(
            summary,
            last_week=last_week,
            usual_week=usual_week,
            is_down=any(each.is_ongoing for each in seen.incidents),
            days_judged=0 if summary.remark else n_judged,
            alerts=len(seen.incidents),
            relative_error=relative_error(days, seen.plain),
            coverage=measured_coverage(seen.running, seen.low, seen.high),
            backtest=backtest,
        )

    def _days(self, series: int, as_logged: bool = False) -> tuple[Floats, int]:
        """The series from its first known day on, and which day of the grid that is."""
        days = self.binned.days(series, as_logged)
        if not as_logged:  # A working weekend is like no other day of its week.
            days[self.calendar.is_made_up[: len(days)]] = np.nan
        is_known = ~np.isnan(days).all(axis=1)
        first = int(is_known.argmax()) if is_known.any() else len(days) - 1
        return days[first:], first

    def _n_logged(self, first: int) -> int:
        return self.binned.stop_slot - first * self.binned.grid.bins_per_day

    def _silence(self, first: int) -> Silence:
        shortest, width = self.binned.shortest_silence, self.binned.grid.width
        return Silence(self._n_logged(first), shortest // width)

    def _last_week(
        self, days: Floats, usual: Floats, first: int
    ) -> tuple[float, float] | tuple[None, None]:
        """The total of the last seven days, and the usual one for the bins that are known."""
        week = WEEK * days.shape[1]
        pair = np.stack([days.ravel(), usual.ravel()])[:, : self._n_logged(first)][:, -week:]
        pair = pair[:, ~np.isnan(pair[0])]
        if 2 * pair.shape[1] < week:
            return None, None
        actual, expected = pair.mean(axis=1) if self.is_mean else pair.sum(axis=1)
        return float(actual), float(expected)

    def _total_ahead(self, ahead: Floats, bias: float, history: Floats, first: int) -> float:
        """Typical bins do not add up to a typical week where work or stops come at random."""
        expected, low, _ = ahead
        bounds = self.forecaster.bounds or (0 if low.min() >= 0 else -np.inf, np.inf)
        mean = float(np.clip(expected.mean() + bias, *bounds))
        total = mean if self.is_mean else mean * len(expected)
        return min(total, self._most_ahead(history, first)) if self.forecaster.bounds else total

    def _most_ahead(self, history: Floats, first: int) -> float:
        """What the shifts allow: no bin above its best, and no week above the best one."""
        n_logged, n_bins, full = (
            self._n_logged(first),
            history.shape[1],
            self.binned.grid.width / SECOND,
        )
        best = filled(np.fmax.reduce(by_week(history)), full).ravel()
        most = float(
            best.take(n_logged + np.arange(self.forecast_days * n_bins), mode="wrap").sum()
        )
        usual = np.resize(filled(average_week(history), full), history.shape)
        weeks = np.convolve(filled(history, usual).sum(axis=1), np.ones(WEEK), "valid")
        most = min(most, float(weeks.max()) * -(-self.forecast_days // WEEK))
        n_made_up = self.calendar.is_made_up[self.binned.n_days - 1 :][
            : self.forecast_days + 1
        ].sum()
        return most + float(n_made_up * usual.sum(axis=1).max())

    def _utilisation(self, series: int) -> float | None:
        known = self.binned.known_seconds
        if known is None or not known[series]:
            return None
        return self.total(series) / float(known[series])

    def _forecast(self, history: Floats, first: int) -> tuple[Floats, Rhythm]:
        n_bins, stop = history.shape[1], self.binned.stop_slot
        flags, horizon = np.repeat(self.calendar.is_holiday, n_bins), self.forecast_days * n_bins
        padding = (max((first + FEWEST_DAYS) * n_bins - stop, 0), 0)
        values = np.pad(history.ravel()[: stop - first * n_bins], padding, constant_values=np.nan)
        past_flags = np.pad(flags[first * n_bins : stop], padding)
        forecaster = self.forecaster.untrained().fit(values, past_flags)
        slots = np.arange(stop, stop + horizon)
        made_up = np.unique(slots[self.calendar.is_made_up[slots // n_bins]] // n_bins)
        reach = horizon + WEEK * n_bins * bool(len(made_up))
        ahead = np.array(forecaster.forecast(reach, flags[stop:][:reach], coverage=COVERAGE))
        whole_days = range(-(-stop // n_bins), (stop + reach) // n_bins)
        for day in made_up.tolist():
            like = self.calendar.ordinary_day_near(day, whole_days)
            slots[slots // n_bins == day] += (like - day) * n_bins
        return ahead[:, slots - stop], forecaster.rhythm_

    def _alert(self, series: int, incident: Incident, days: Floats, first: int) -> Alert:
        grid, offset = self.binned.grid, first * days.shape[1]
        span = grid.span_of(incident.start + offset, incident.stop + offset)
        start, end = clock.as_times(np.array(span), grid.zone)
        n_known = int((~np.isnan(days.ravel()[incident.start : incident.stop])).sum())
        per = max(n_known, 1) if self.is_mean else 1
        return Alert(
            series=self.names[series],
            start=start,
            end=end,
            kind=incident.kind,
            expected=incident.expected / per,
            actual=incident.actual / per,
            size=incident.size / per,
            score=incident.score,
            ongoing=incident.is_ongoing,
        )
