"""The one forecaster: a method, holidays, the possible range and intervals."""

import warnings
from collections.abc import Iterator
from numbers import Integral, Real
from typing import NamedTuple, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from andon._arrays import Floats, Mask
from andon.errors import InputError
from andon.estimators.base import Parameters, Seed, as_random_state
from andon.estimators.choices import ForecastMethod
from andon.estimators.forecast.blend import blend
from andon.estimators.forecast.days import WEEK, filled
from andon.estimators.forecast.history import FEWEST_DAYS, History, read_calendar
from andon.estimators.forecast.intervals import error_range
from andon.estimators.forecast.profiles import Past, Profiles
from andon.estimators.forecast.week import find_rhythm, possible_range, with_holidays
from andon.estimators.forecast.windows import WindowMap, WindowModel, WindowNetwork, WindowSettings

METHODS: tuple[ForecastMethod, ...] = get_args(ForecastMethod)
WINDOW_MODELS: dict[str, type[WindowModel]] = {"network": WindowNetwork, "kohonen": WindowMap}
MAX_HORIZON_DAYS = 366
_MEMORY_DAYS = 20 * WEEK  # Older days have no weight to speak of, but for their holidays.


class NoRhythmWarning(UserWarning):
    """The series repeats neither by the week nor by the day."""


class Forecast(NamedTuple):
    """What is expected of each bin, and the interval around it."""

    expected: Floats
    low: Floats
    high: Floats


class ForecastLearner(Parameters):
    """`Forecaster` describes the parameters, and adds what scikit-learn asks for."""

    def __init__(
        self,
        bins_per_day: int = 96,
        *,
        method: ForecastMethod = "auto",
        bounds: tuple[float, float] | None = None,
        window: int | None = None,
        idle_hours: float | None = 6,
        training_weeks: int = 3,
        max_epochs: int = 100,
        shape: tuple[int, int] = (12, 12),
        random_state: Seed = None,
    ) -> None:
        self.bins_per_day = bins_per_day
        self.method = method
        self.bounds = bounds
        self.window = window
        self.idle_hours = idle_hours
        self.training_weeks = training_weeks
        self.max_epochs = max_epochs
        self.shape = shape
        self.random_state = random_state

    def fit(self, values: ArrayLike, calendar: ArrayLike | None = None) -> Self:
        """Learn from evenly spaced `values`, where NaN is a gap.

        `calendar` is true on holidays, with one entry per value or one per day.
        """
        settings = self._settings()
        history = History.read(values, calendar, self.bins_per_day, ends_a_day=True)
        self.history_, self.settings_ = history, settings
        self.rhythm_ = find_rhythm(history.latest(_MEMORY_DAYS).ordinary)
        if self.rhythm_ == "none":
            warnings.warn(
                "The series shows no weekly or daily rhythm, so the forecast is little more than "
                f"its usual level. Is bins_per_day={self.bins_per_day} right?",
                NoRhythmWarning,
                stacklevel=2,
            )
        is_window = self.method in WINDOW_MODELS
        self.model_ = (
            self._window_model(history, len(history.days), settings) if is_window else None
        )
        return self

    def predict(self, horizon: int, calendar: ArrayLike | None = None) -> Floats:
        """Return the `horizon` values that follow the last one."""
        return self._ahead(horizon, calendar, None).expected

    def predict_interval(
        self, horizon: int, calendar: ArrayLike | None = None, *, coverage: float = 0.9
    ) -> tuple[Floats, Floats]:
        """Return the lows and the highs between which a share `coverage` of values should fall."""
        _, low, high = self.forecast(horizon, calendar, coverage=coverage)
        return low, high

    def forecast(
        self, horizon: int, calendar: ArrayLike | None = None, *, coverage: float = 0.9
    ) -> Forecast:
        """Return what `predict` and `predict_interval` do, for the work of one."""
        return self._ahead(horizon, calendar, _checked_coverage(coverage))

    def backtest(
        self,
        values: ArrayLike,
        calendar: ArrayLike | None = None,
        *,
        first_day: int = WEEK,
        days_ahead: int = 1,
        coverage: float | None = 0.9,
    ) -> Forecast:
        """Forecast each day of `values` from the past alone. No `fit` is needed.

        Days are counted from the first value, and those before `first_day` are NaN. With
        `days_ahead=1` a day is forecast as it begins, and with 7, six days before that. Window
        methods learn anew each week. A `coverage` of None saves the work of the intervals.
        """
        settings = self._settings()
        history = History.read(values, calendar, self.bins_per_day, ends_a_day=False)
        if days_ahead not in range(1, WEEK + 1) or first_day not in range(WEEK, len(history.days)):
            raise InputError(
                f"days_ahead runs from 1 to 7, and first_day from 7 to {len(history.days) - 1}; "
                f"got {days_ahead!r} and {first_day!r}."
            )
        leads = range(days_ahead - 1, days_ahead)
        [(forecast, profiles)] = self._walk(history, leads, first_day, settings)
        coverage = None if coverage is None else _checked_coverage(coverage)
        parts = self._with_interval(history, forecast, profiles, coverage, first_day)
        parts[:, :first_day] = np.nan
        return Forecast(*parts.reshape(3, -1)[:, : history.n_values])

    def predict_steps(self, values: ArrayLike, calendar: ArrayLike | None = None) -> Floats:
        """Forecast each of the `values` that follow the history from the true ones before it.

        This is the window methods' forecast of one step ahead.
        """
        self._check_fitted()
        if self.model_ is None:
            raise InputError("predict_steps needs method='network' or method='kohonen'.")
        new = History.read(values, calendar, self.bins_per_day, ends_a_day=False, fewest_days=0)
        history = self.history_.followed_by(new.days, new.holidays)
        today, steps = len(self.history_.days), np.full(history.days.shape, np.nan)
        steps[today:] = self.model_.one_step(
            self._seen_by_windows(history), history.holidays, today
        )
        new_steps: Floats = self._finished(steps, history, 0)[today:].ravel()
        return new_steps[: new.n_values]

    def by_method(self, method: ForecastMethod) -> Self:
        """Return an untrained copy that uses another method."""
        copy = self.untrained()
        copy.method = method
        return copy

    def _check_fitted(self) -> None:
        assert hasattr(self, "history_")

    def _settings(self) -> WindowSettings:
        self._check_number("bins_per_day", 1, 1440, whole=True)
        self._check_choice("method", METHODS)
        self._check_number("window", 2, whole=True, also=[None])
        self._check_number("idle_hours", 0, 24, also=[None])
        self._check_number("training_weeks", 1, whole=True)
        self._check_number("max_epochs", 1, whole=True)
        bounds = np.asarray((0, 1) if self.bounds is None else self.bounds)
        if bounds.shape != (2,) or bounds.dtype.kind not in "if" or not bounds[0] < bounds[1]:
            raise InputError(f"bounds must be (low, high), such as (0, 900); got {self.bounds!r}.")
        return WindowSettings(
            window=self.window,
            idle_hours=self.idle_hours,
            training_weeks=self.training_weeks,
            max_epochs=self.max_epochs,
            shape=self.shape,
            seed=as_random_state(self.random_state).randint(2**31),
        )

    def _ahead(self, horizon: int, calendar: ArrayLike | None, coverage: float | None) -> Forecast:
        self._check_fitted()
        most = MAX_HORIZON_DAYS * self.bins_per_day
        if not isinstance(horizon, Integral) or not 1 <= horizon <= most:
            raise InputError(f"horizon must be a number of bins from 1 to {most}; got {horizon!r}.")
        flags = read_calendar(calendar, horizon, self.bins_per_day)
        holidays = np.pad(flags, (0, -horizon % self.bins_per_day)).reshape(-1, self.bins_per_day)
        past = self.history_ if self.model_ else self.history_.latest(_MEMORY_DAYS)
        n_days = min(len(holidays), WEEK)
        # Later weeks repeat the first, apart from their holidays.
        weeks: dict[bytes, Floats] = {}
        parts = []
        for first in range(0, len(holidays), WEEK):
            own = np.zeros((n_days, self.bins_per_day), dtype=np.bool_)
            own[: len(holidays) - first] = holidays[first : first + WEEK]
            if own.tobytes() not in weeks:
                weeks[own.tobytes()] = np.hstack(list(self._next_days(past, own, coverage)))
            parts.append(weeks[own.tobytes()])
        return Forecast(*np.hstack(parts)[:, :horizon])

    def _next_days(self, past: History, holidays: Mask, coverage: float | None) -> Iterator[Floats]:
        today, leads = len(past.days), range(len(holidays))
        history = past.followed_by(np.full(holidays.shape, np.nan), holidays)
        first_day = today if coverage is None else max(today - FEWEST_DAYS, WEEK)
        forecasts = self._walk(history, leads, first_day, self.settings_, today)
        for day, (forecast, profiles) in enumerate(forecasts, today):
            yield self._with_interval(history, forecast, profiles, coverage, day)[:, day]

    def _walk(
        self,
        history: History,
        leads: range,
        first_day: int,
        settings: WindowSettings,
        today: int | None = None,
    ) -> Iterator[tuple[Floats, Profiles]]:
        """For each lead, yield each day as forecast so many days before it began.

        With it come the profiles of all days, holidays too, which its intervals need.
        """
        is_window = self.method in WINDOW_MODELS
        by_windows = (
            self._by_windows(history, leads, first_day, settings, today) if is_window else []
        )
        ordinary, every = Past(history.ordinary), Past(history.days)
        for place, lead in enumerate(leads):
            profiles = Profiles(ordinary, lead)
            forecast = by_windows[place] if is_window else self._from_profiles(history, profiles)
            profiles = Profiles(every, lead) if history.holidays.any() else profiles
            yield self._finished(forecast, history, lead), profiles

    def _by_windows(
        self,
        history: History,
        leads: range,
        first_day: int,
        settings: WindowSettings,
        today: int | None,
    ) -> list[Floats]:
        forecasts = np.full((len(leads), *history.days.shape), np.nan)
        days, model = self._seen_by_windows(history), None
        first = max(first_day - leads[0], WEEK)
        for day in range(first, len(days) if today is None else today + 1):
            if day == today:
                model = self.model_
            elif (not model or (day - first) % WEEK == 0) and history.can_learn_before(day):
                model = self._window_model(history, day, settings)
            if model:
                ahead = model.fed_back(
                    days, history.holidays, day, min(leads.stop, len(days) - day)
                )
                for place, lead in enumerate(range(leads.start, len(ahead))):
                    forecasts[place, day + lead] = ahead[lead]
        return list(forecasts)

    def _from_profiles(self, history: History, profiles: Profiles) -> Floats:
        if self.method == "auto":
            candidates, lead = profiles.candidates(), profiles.lead
            floor, ceiling = (np.reshape(each, (-1, 1, 1)) for each in self._range(history, lead))
            candidates.clip(floor, ceiling, out=candidates)
            return blend(candidates, history.ordinary, lead)
        baseline: Floats = getattr(profiles, self.method)
        return baseline

    def _seen_by_windows(self, history: History) -> Floats:
        return history.days if self.method == "network" else history.ordinary

    def _window_model(self, history: History, day: int, settings: WindowSettings) -> WindowModel:
        days = self._seen_by_windows(history)
        return WINDOW_MODELS[self.method](days[:day], history.holidays[:day], settings)

    def _finished(self, forecast: Floats, history: History, lead: int) -> Floats:
        moved = with_holidays(forecast, history.days, history.holidays, lead)
        return moved.clip(*self._range(history, lead))

    def _with_interval(
        self,
        history: History,
        forecast: Floats,
        profiles: Profiles,
        coverage: float | None,
        first_day: int,
    ) -> Floats:
        if coverage is None:
            return np.stack([forecast, forecast * np.nan, forecast * np.nan])
        offsets = error_range(profiles, forecast, coverage, first_day)
        low, high = (forecast + filled(offset, 0.0) for offset in offsets)
        return np.stack([forecast, low, high]).clip(*self._range(history, profiles.lead))

    def _range(self, history: History, lead: int) -> tuple[Floats | float, Floats | float]:
        if self.bounds is None:
            return possible_range(history.days, lead)
        return self.bounds[0], self.bounds[1]


def _checked_coverage(coverage: float) -> float:
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise InputError(f"coverage must lie between 0 and 1, such as 0.9; got {coverage!r}.")
    return coverage
