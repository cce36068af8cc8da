"""The model's answers on a grid of settings, for a panel that needs neither model nor table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from andon._arrays import Floats, Ints, Mask, blocks
from andon.evidence.occasions import History
from andon.evidence.present import Parts, Setting, filled, parts_in_order, present_level
from andon.evidence.setpoints_results import Plan, SettingAdvice
from andon.evidence.study import Study
from andon.evidence.training import predict_rows
from andon.model.estimate import Estimate
from andon.model.model import Model

_MOST_AXES, _UNNAMED_AXES, _MOST_PRODUCTS = 4, 3, 6
_LEAST_INFLUENCE, _FEWEST_PARTS = 0.03, 30
_CELLS, _UNNAMED_CELLS, _ALL_CELLS, _MOST_STEPS = 6000, 1500, 10_000, 40
_MOST_FOLLOWERS = 30  # Looked for among the leading inputs
_RECENT, _MOST_RECENT = 50, 500
_LEVEL_ROWS, _LEAST_OFF = 2000, 0.5  # The second is in deviations from part to part.
_MISLEADING = ("constant", "few_changes", "follows", "shared", "drifts", "feedback", "opposite")


@dataclass(frozen=True, slots=True, kw_only=True)
class Axis:
    column: str
    unit: str
    values: tuple[float | str, ...]
    now: int  # This and the next are places in `values`.
    advised: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Grid:
    """Each array has one entry for each combination, with the last axis changing fastest."""

    product: str | None
    axes: tuple[Axis, ...]
    others: dict[str, float | str | None]  # Where each other input stays; the leading one first
    followers: dict[str, tuple[str, float]]  # Those that move with a setting instead, and how far
    measured: tuple[Floats, Floats, Floats] | None  # The prediction, and its 90% interval
    off: float  # What the latest parts measure beyond their predictions, if that is clear; or 0
    risk: Floats | None
    near: Ints  # How many parts were made like that
    is_sampled: bool  # Then that is an estimate.


@dataclass(frozen=True, slots=True, kw_only=True)
class WhatIf:
    by: str | None
    settings_named: bool
    grids: tuple[Grid, ...]


def what_if(
    model: Model,
    study: Study,
    history: History,
    settings: Mask | None,
    advice: SettingAdvice | None,
    measured: Floats | None = None,
) -> WhatIf | None:
    """None if the model is unusable, or has nothing that is safe to move."""
    if model.verdict == "unusable" or not (model.good or model.quantity):
        return None
    each = [
        own
        for own in islice(parts_in_order(study, history), _MOST_PRODUCTS)
        if own.total >= _FEWEST_PARTS
    ]
    plans = {plan.product: plan for plan in advice.plans} if advice else {}
    grids = []
    for parts in each:
        plan = plans.get(parts.name, Plan())
        if moved := _to_move(model, study, parts, settings, plan):
            cells = min(_UNNAMED_CELLS if settings is None else _CELLS, _ALL_CELLS // len(each))
            off = 0.0 if measured is None else _off(model, study, measured, parts.rows)
            grids.append(_grid(model, study, parts, moved, plan, cells, off))
    by = study.products.name if study.products else None
    return WhatIf(by=by, settings_named=settings is not None, grids=(*grids,)) if grids else None


def _leading(model: Model) -> list[int]:
    return [int(j) for j in np.argsort(-model.inputs.influence, kind="stable")]


def _to_move(
    model: Model, study: Study, parts: Parts, named: Mask | None, plan: Plan
) -> list[Setting]:
    """The advised ones first. Never one whose link with the result is known to mislead."""
    advised = _advised(plan)
    misleading = {entry.column for entry in plan.left_alone if entry.why in _MISLEADING}
    wanted = named
    if wanted is None:
        wanted = (model.inputs.influence > _LEAST_INFLUENCE) & ~study.categorical
    names = [column.name for column in study.inputs]
    places = [j for j in _leading(model) if wanted[j] and names[j] not in misleading]
    places.sort(key=lambda j: names[j] not in advised)
    varying = (own for j in places if len((own := Setting.of(study, parts.rows, j)).changes))
    return list(islice(varying, _UNNAMED_AXES if named is None else max(_MOST_AXES, len(advised))))


def _advised(plan: Plan) -> dict[str, float | str]:
    return {own.column: own.value for own in plan.change.setpoints} if plan.change else {}


def _grid(
    model: Model,
    study: Study,
    parts: Parts,
    moved: Sequence[Setting],
    plan: Plan,
    cells: int,
    off: float,
) -> Grid:
    advised, axes, marks = _advised(plan), [], []
    for done, own in enumerate(moved):
        most = min(round(cells ** (1 / (len(moved) - done))), _MOST_STEPS)
        column, goal = own.column, advised.get(own.column.name)
        goal = column.categories.index(goal) if isinstance(goal, str) else goal
        ends = own.shown_now, own.shown_now if goal is None else goal
        marks.append(values := _marks(own, most, ends))
        now, new = np.searchsorted(values, ends).tolist()
        shown = tuple(map(column.show, values)) if own.is_category else tuple(values.tolist())
        unit = column.unit_suffix.strip()
        axes.append(Axis(column=column.name, unit=unit, values=shown, now=now, advised=new))
        cells //= len(values)
    points = np.stack(np.meshgrid(*marks, indexing="ij"), axis=-1).reshape(-1, len(moved))
    usual, places = _usual_part(study, parts.rows), [own.place for own in moved]
    others = [j for j in _leading(model) if j not in places]
    followers = _followers(study, parts.rows, moved, others[:_MOST_FOLLOWERS])
    for j, (k, slope) in followers.items():
        rest = study.X[parts.rows, j] - slope * (moved[k].values - moved[k].shown_now)
        usual[j] = np.median(filled(rest)[-_MOST_RECENT:])

    def answered(some: Floats) -> Floats:
        X = np.tile(usual, (len(some), 1))
        X[:, places] = some
        for j, (k, slope) in followers.items():
            X[:, j] += slope * (some[:, k] - moved[k].shown_now)
        return _answers(model, X)

    pieces = blocks(len(points), len(usual), 1_000_000)
    value, low, high, risk = np.hstack([answered(points[own]) for own in pieces])
    return Grid(
        product=parts.name,
        axes=tuple(axes),
        others={study.inputs[j].name: _cell(study, j, usual[j]) for j in others},
        followers={
            study.inputs[j].name: (moved[k].column.name, slope)
            for j, (k, slope) in followers.items()
        },
        measured=None if np.isnan(value).any() else (value, low, high),
        off=off,
        risk=None if np.isnan(risk).any() else risk,
        near=np.round(_near(moved, marks) * parts.total / len(parts.rows)).astype(np.int64),
        is_sampled=parts.total > len(parts.rows),
    )


def _off(model: Model, study: Study, measured: Floats, rows: Ints) -> float:
    """The model has the level of the whole table, while the setpoints start from today's."""
    rows = rows[-_LEVEL_ROWS:]
    misses = filled(measured[rows] - predict_rows(model.predictor, study, rows)[:, 0])
    level, noise = present_level(misses, len(rows) // 10), np.diff(misses).std() / np.sqrt(2)
    off = float(misses[-level.span :].mean())
    return off if abs(off) > max(_LEAST_OFF * noise, 2 * level.wandering) else 0.0


def _answers(model: Model, X: Floats) -> Floats:
    """The prediction, its interval and the risk, as four rows. NaN is what the model lacks."""
    raw, decision, found = model.predictor.predict(X), model.decision, np.full((4, len(X)), np.nan)
    if isinstance(decision, Estimate):
        expected = decision.expect(X, raw[:, 0])
        found[:3] = expected.value, expected.low, expected.high
        found[3] = np.where(decision.is_limited(X), expected.risk, np.nan)
    else:
        found[3] = decision.risk(decision.calibration.apply(raw))
    return found


def _marks(setting: Setting, most: int, included: Sequence[float]) -> Floats:
    """About `most` round values over the range seen; or the commonest categories."""
    if setting.is_category:
        levels, counts = np.unique(setting.values, return_counts=True)
        return np.union1d(levels[np.argsort(-counts, kind="stable")[:most]], included)
    low, high = np.quantile(setting.values, [0.005, 0.995])
    power = int(np.floor(np.log10((high - low or setting.scale) / most)))
    step = next(s for f in (1, 2, 2.5, 5, 10) if (s := f * 10.0**power) * most >= high - low)
    values = (np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step).round(1 - power)
    apart = np.abs(values[:, None] - included).min(axis=1) > step / 3
    return np.union1d(values[apart] + 0.0, included)


def _usual_part(study: Study, rows: Ints) -> Floats:
    """The middle of each column over the latest parts, which is no one part's row."""
    recent = study.X[rows[-int(np.clip(len(rows) // 10, _RECENT, _MOST_RECENT)) :]]
    usual = np.full(len(study.inputs), np.nan)
    for j, cells in enumerate(recent.T):
        if 2 * len(known := cells[~np.isnan(cells)]) > len(cells):
            is_category = study.inputs[j].categories
            usual[j] = np.bincount(known.astype(int)).argmax() if is_category else np.median(known)
    return usual


def _followers(
    study: Study, rows: Ints, moved: Sequence[Setting], others: Sequence[int]
) -> dict[int, tuple[int, float]]:
    """A setpoint moved without its actual value would seem to do nothing."""
    return {
        j: (k, slope)
        for k, own in enumerate(moved)
        for j in (others if own.is_held else ())
        if not study.inputs[j].categories
        and (slope := own.follower_slope(filled(study.X[rows, j])))
    }


def _cell(study: Study, j: int, value: float) -> float | str | None:
    if np.isnan(value):
        return None
    return study.inputs[j].show(value) if study.inputs[j].categories else float(value)


def _near(moved: Sequence[Setting], marks: Sequence[Floats]) -> Floats:
    """For each combination, the parts that are near it in every setting."""
    counts = np.zeros((len(marks[0]), int(np.prod([len(own) for own in marks[1:]]))))
    for some in blocks(len(moved[0].values), counts.shape[1], 500_000):
        first, *rest = (
            (np.abs(own.values[some, None] - values) <= own.reach) & ~own.gaps[some, None]
            for own, values in zip(moved, marks, strict=True)
        )
        together = np.ones((len(first), 1), dtype=np.bool_)
        for near in rest:
            together = (together[:, :, None] & near[:, None, :]).reshape(len(first), -1)
        counts += first.T.astype(np.float32) @ together.astype(np.float32)
    return counts.ravel()
