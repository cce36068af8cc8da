"""Šimon's forecasts (2013): the next bin from a sliding window of the bins before it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from andon._arrays import Floats, Mask
from andon._work import one_thread
from andon.errors import InputError
from andon.estimators.forecast.days import WEEK, filled
from andon.estimators.forecast.week import average_week
from andon.estimators.maps.kohonen_grid import KohonenGrid
from andon.estimators.maps.nearest import Search

_IDLE_SHARE = 0.02  # Of the series' range
_LONGEST_WINDOW = 216
_GOAL = 1e-4  # The mean squared error on values from 0 to 1


@dataclass(frozen=True, slots=True, kw_only=True)
class WindowSettings:
    window: int | None
    idle_hours: float | None
    training_weeks: int
    max_epochs: int
    shape: tuple[int, int]
    seed: int


def kept_bins(is_idle: Mask, bins_per_zero: int) -> Mask:
    """Shrink each idle stretch of a week to one bin in so many. The week is a ring.

    >>> kept_bins(np.array([1, 0, 1, 1, 1, 0, 1, 1], bool), 3).astype(int)
    array([0, 1, 1, 0, 0, 1, 1, 0])
    """
    places = np.arange(2 * len(is_idle))
    last_busy = np.maximum.accumulate(np.where(np.tile(is_idle, 2), -1, places))
    kept: Mask = ~is_idle | ((places - last_busy - 1) % bins_per_zero == 0)[len(is_idle) :]
    return kept


class WindowModel(ABC):
    """Learns from the last weeks of `days`, scaled to 0..1 and with idle times compressed.

    Every matrix that it is given later must start on the same day as this one.
    """

    def __init__(self, days: Floats, holidays: Mask, settings: WindowSettings) -> None:
        n_bins = days.shape[1]
        last_known = np.flatnonzero(~np.isnan(days).all(axis=1))[-1]
        first = max(last_known + 1 - WEEK * settings.training_weeks, 0)
        recent = np.where(np.arange(len(days))[:, None] >= first, days, np.nan)
        self._low = float(np.nanmin(recent))
        self._span = float(np.nanmax(recent)) - self._low or 1.0
        usual = (average_week(recent).ravel() - self._low) / self._span
        self._usual = filled(usual, float(np.nanmean(usual)))
        self._kept = np.ones(len(usual), dtype=np.bool_)
        if settings.idle_hours:
            bins_per_zero = min(max(round(settings.idle_hours * n_bins / 24), 1), n_bins)
            self._kept = kept_bins(self._usual <= _IDLE_SHARE, bins_per_zero)
        longest_day = self._kept.reshape(WEEK, n_bins).sum(axis=1).max()
        is_known = ~np.isnan(recent.ravel()[self._kept_of(days.size)])
        longest = min(_LONGEST_WINDOW, len(is_known) // 2)
        self.window = settings.window or max(min(max(int(1.5 * longest_day), WEEK), longest), 2)
        if settings.window and self.window >= len(is_known):
            raise InputError(
                f"A window of {self.window} bins leaves nothing to learn from. Shorten it, or "
                "give a longer history."
            )
        inputs, targets, flags = self._examples(days, holidays)
        usable = is_known[self.window :] | (not is_known[self.window :].any())
        with one_thread():  # The products are small, and threads would only wait for each other.
            self._learn(inputs[usable], targets[usable], flags[usable], settings)

    @abstractmethod
    def _learn(
        self, inputs: Floats, targets: Floats, holidays: Mask, settings: WindowSettings
    ) -> None: ...

    @abstractmethod
    def _next(self, inputs: Floats, holidays: Mask) -> Floats: ...

    def one_step(self, days: Floats, holidays: Mask, first_day: int) -> Floats:
        """Forecast the days from `first_day` on, each bin from the true bins before it."""
        inputs, _, flags = self._examples(days, holidays)
        start = first_day * days.shape[1]
        n_steps = int(self._kept_of(days.size)[start:].sum())
        steps = self._next(inputs[-n_steps:], flags[-n_steps:]).clip(0, 1)
        return self._expanded(steps, start, days.size).reshape(-1, days.shape[1])

    def fed_back(self, days: Floats, holidays: Mask, first_day: int, n_days: int) -> Floats:
        """Forecast `n_days` from `first_day` on, each bin from the forecasts before it."""
        start, stop = first_day * days.shape[1], (first_day + n_days) * days.shape[1]
        flags = holidays.ravel()[start:stop][self._kept_of(stop)[start:]]
        past = self._sequence(days[:first_day])[-self.window :]
        steps = np.append(past, np.empty(len(flags)))
        for step in range(len(flags)):
            inputs = steps[None, step : step + self.window]
            steps[step + self.window] = self._next(inputs, flags[step : step + 1]).clip(0, 1)[0]
        return self._expanded(steps[self.window :], start, stop).reshape(n_days, -1)

    def _kept_of(self, n_bins: int) -> Mask:
        return np.resize(self._kept, n_bins)

    def _sequence(self, days: Floats) -> Floats:
        """Scale, put the usual week in the gaps, and compress."""
        scaled = filled((days.ravel() - self._low) / self._span, np.resize(self._usual, days.size))
        return scaled[self._kept_of(days.size)]

    def _examples(self, days: Floats, holidays: Mask) -> tuple[Floats, Floats, Mask]:
        padded = np.append(np.zeros(self.window + 1), self._sequence(days))
        windows = sliding_window_view(padded, self.window + 1)[self.window + 1 :]
        flags = holidays.ravel()[self._kept_of(days.size)]
        return windows[:, :-1], windows[:, -1], flags[self.window :]

    def _expanded(self, steps: Floats, start: int, stop: int) -> Floats:
        values = np.resize(self._usual, stop)[start:]
        values[self._kept_of(stop)[start:]] = steps
        return self._low + self._span * values


class WindowNetwork(WindowModel):
    """One layer of sigmoid units, half as many as the window is long, trained by RPROP."""

    def _learn(
        self, inputs: Floats, targets: Floats, holidays: Mask, settings: WindowSettings
    ) -> None:
        from andon.estimators.neural.regression import RegressionLearner

        self.network = RegressionLearner(
            hidden_layers=(max(self.window // 2 - 1, 1),),
            activation="sigmoid",
            solver="rprop",
            scaling="range",
            max_epochs=settings.max_epochs,
            goal=_GOAL / max(float(np.var(targets)), _GOAL),
            random_state=settings.seed,
        )
        X = np.column_stack([inputs, holidays])
        no_categories = np.zeros(X.shape[1], np.bool_)
        self._predictor = self.network.learn(X, targets[:, None], np.ones(len(X)), no_categories)

    def _next(self, inputs: Floats, holidays: Mask) -> Floats:
        return self._predictor.predict(np.column_stack([inputs, holidays]))[:, 0]


class WindowMap(WindowModel):
    """A Kohonen map of windows. The node that best fits the known bins gives the next one."""

    def _learn(
        self, inputs: Floats, targets: Floats, holidays: Mask, settings: WindowSettings
    ) -> None:
        grid = KohonenGrid(shape=settings.shape, solver="batch", random_state=settings.seed)
        nodes = grid.learn(np.column_stack([inputs[:, 1:], targets])).nodes_
        # `nearest` would centre the nodes anew at every step.
        self._origin = np.median(nodes, axis=0)
        self._centred, self._following = nodes - self._origin, nodes[:, -1]

    def _next(self, inputs: Floats, holidays: Mask) -> Floats:
        masked = np.column_stack([inputs[:, 1:], np.full(len(inputs), np.nan)])
        blocks = Search(masked, self._origin, len(self._centred)).scores(self._centred)
        return np.concatenate([self._following[scores.argmin(axis=1)] for _, scores in blocks])
