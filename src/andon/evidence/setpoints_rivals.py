"""What else could make a setting seem to act: time, lots, other columns, or the result itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import convolve1d

from andon._arrays import Floats, Ints, blocks
from andon.evidence.memory import centred
from andon.evidence.occasions import greatest_step
from andon.evidence.present import Setting, correlation, filled
from andon.evidence.setpoints_results import LeftAlone
from andon.evidence.study import Study
from andon.evidence.ties import numbered

_FEWEST_CHANGES = 4
_MOST_READINGS, _MOST_CATEGORIES, _MOST_LEVELS, _MOST_BENDS = 12, 4, 12, 10
_ROWS_A_TERM = 15
_AROUND = 10  # Parts on each side
_ALL, _MOST = 0.98, 0.7  # Of a setting's variance
_SLOW = 0.85  # Of its variance, foretold by the parts around
_SPANS = (1, 4, 16, 64)
_ANSWERS = 3.5  # Standard errors


@dataclass(frozen=True, slots=True)
class Rivals:
    fixed: Floats  # (parts, terms) that no setting can move: time, categories and gaps
    # Each scattering setting in the parts around, which cannot act on this one; and if it is slow
    drifts: list[tuple[Floats, bool]]
    readings: dict[str, Floats]  # Standardised. A setting may or may not move these.
    lots: Ints | None
    groupings: dict[str | None, Ints]  # The categories, and the lots; None if those have no name

    @classmethod
    def of(
        cls, study: Study, rows: Ints, leading: list[int], y: Floats, settings: Sequence[Setting]
    ) -> Self:
        n, taken = len(rows), {setting.place for setting in settings}
        others = [j for j in leading if j not in taken]
        categories = [j for j in others if study.inputs[j].categories][:_MOST_CATEGORIES]
        groupings: dict[str | None, Ints] = {
            study.inputs[j].name: numbered(study.X[rows, j]) for j in categories
        }
        fixed = [_slow_curves(n), *(own.gaps for own in settings if own.gaps.any())]
        fixed += [_after_the_step(_as_numbers(own, y)) for own in settings]
        fixed += [np.eye(own.max() + 1)[own] for own in groupings.values() if _are_few(own)]
        lots = next((own for own in groupings.values() if not _are_few(own)), None)
        for name, codes in ((study.lot_column, study.lots), (None, study.likely_lots)):
            if codes is not None:
                lots = groupings[name] = numbered(codes[rows].astype(np.float64))
        readings: dict[str, Floats] = {}
        for j in (j for j in others if not study.inputs[j].categories):
            if len(readings) >= min(_MOST_READINGS, n // _ROWS_A_TERM):
                break
            values = filled(study.X[rows, j])
            if np.ptp(values) and not any(own.follower_slope(values) for own in settings):
                readings[study.inputs[j].name] = (values - values.mean()) / values.std()
        if lots is not None and 2 * (lots.max() + 1) > n:  # There is nothing to compare within.
            lots = None
        drifts = []
        for own in (own for own in settings if not (own.is_held or own.is_category)):
            is_slow = correlation(around := _around(own), own.values) ** 2 > _SLOW
            drifts.append((around, is_slow))
        return cls(np.column_stack(fixed), drifts, readings, lots, groupings)

    @property
    def streams(self) -> dict[str, Ints]:
        """The categories with few values, such as machines or materials."""
        return {name: own for name, own in self.groupings.items() if name and _are_few(own)}

    def barring(self, setting: Setting, y: Floats) -> LeftAlone | None:
        """Why no effect of this setting could be believed, whatever the fit says."""
        name = setting.column.name
        if not len(setting.changes):
            return LeftAlone(column=name, why="constant")
        if len(setting.changes) < _FEWEST_CHANGES:
            return LeftAlone(column=name, why="few_changes")
        series = _as_numbers(setting, y)
        if followed := self._followed(name, series, _ALL):
            return followed
        is_feedback = _answers(series, y, setting.is_held)
        return LeftAlone(column=name, why="feedback") if is_feedback else None

    def explaining(self, setting: Setting, y: Floats, seems_to_act: bool) -> LeftAlone:
        """Why a setting showed no effect of its own."""
        name, series = setting.column.name, _as_numbers(setting, y)
        if followed := self._followed(name, series, _MOST):
            return followed
        if correlation(series, _after_the_step(series)) ** 2 > _MOST:
            return LeftAlone(column=name, why="few_changes")
        if seems_to_act:
            other = self._nearest_reading(series)
            return LeftAlone(column=name, why="shared" if other else "drifts", other=other)
        return LeftAlone(column=name, why="no_effect")

    def _nearest_reading(self, series: Floats) -> str | None:
        likeness = {name: abs(correlation(series, own)) for name, own in self.readings.items()}
        return max(
            (n for n in likeness if likeness[n] > 0.3), key=likeness.__getitem__, default=None
        )

    def _followed(self, name: str, series: Floats, share: float) -> LeftAlone | None:
        for other, codes in self.groupings.items():
            free = 1 - (codes.max() + 1) / len(codes)
            if centred(series, codes).var() < (1 - share) * free * series.var():
                return LeftAlone(column=name, why="follows", other=other)
        return None


def leading_columns(study: Study, rows: Ints, y: Floats) -> list[int]:
    """The inputs that vary, by the share of the result that each explains alone."""
    shares, y = np.full(len(study.inputs), -np.inf), y - y.mean()
    for some in blocks(len(shares), len(rows), least=8):
        for j, cells in enumerate(study.X[rows, some].T.copy(), some.start):
            known = ~np.isnan(cells)
            if not known.any() or not np.ptp(cells[known]):
                continue
            if study.inputs[j].categories:
                codes = numbered(cells)
                shares[j] = 1 - centred(y, codes).var() / y.var() - codes.max() / len(y)
            else:
                shares[j] = correlation(cells[known], y[known]) ** 2 * known.mean()
    return [j for j in np.argsort(-shares, kind="stable").tolist() if shares[j] > -np.inf]


def _are_few(codes: Ints) -> bool:
    return bool(codes.max() < _MOST_LEVELS)


def _as_numbers(setting: Setting, y: Floats) -> Floats:
    """A category counts as the mean result of its parts."""
    if not setting.is_category:
        return setting.values
    return y - centred(y, setting.values.astype(np.int64))


def _slow_curves(n: int) -> Floats:
    """Overlapping triangles, which add up to any slow drift."""
    bends = int(np.clip(n // 100, 1, _MOST_BENDS))
    return (1 - np.abs(np.linspace(0, bends, n)[:, None] - np.arange(bends + 1))).clip(0)


def _around(setting: Setting) -> Floats:
    weights = np.repeat([1.0, 0.0, 1.0], [_AROUND, 1, _AROUND]) / (2 * _AROUND)
    return np.asarray(convolve1d(setting.values - setting.values.mean(), weights) / setting.scale)


def _after_the_step(series: Floats) -> Floats:
    """Anything may have happened at one moment, so a setting must act on either side of it."""
    return (np.arange(len(series)) >= greatest_step(series - series.mean())).astype(np.float64)


def _answers(series: Floats, y: Floats, is_held: bool) -> bool:
    """Whether earlier results foretell the setting's moves, and later ones do not do as well.

    A drift that both share looks the same with time run backwards. An operator does not.
    A held setpoint has no drift to share.
    """
    forward = _foretelling(series, y)
    backward = 0.0 if is_held else _foretelling(series[::-1], y[::-1])
    return bool((np.minimum(np.abs(forward), np.abs(forward - backward)) > _ANSWERS).any())


def _foretelling(series: Floats, y: Floats) -> Floats:
    """For each span: what the results before add to the setting's own past, in standard errors."""
    spans = [span for span in _SPANS if 8 * span <= len(y)]
    ends = np.arange(spans[-1], len(y))

    def past(values: Floats) -> Floats:
        sums = np.concatenate(([0.0], (values - values.mean()).cumsum()))
        return np.column_stack([(sums[ends] - sums[ends - span]) / span for span in spans])

    own = np.column_stack([np.ones(len(ends)), past(series / (series.std() or 1))])
    both = np.column_stack([series[ends] - series.mean(), past(y)])
    moves, *results = (both - own @ np.linalg.lstsq(own.T @ own, own.T @ both)[0]).T
    return np.asarray(
        np.sqrt(len(ends)) * np.array([correlation(moves, result) for result in results])
    )
