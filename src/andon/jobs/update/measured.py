"""`update` for a model of a measurement. A correction is kept only if it clearly helps."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from andon._arrays import Floats, Ints, Mask
from andon.dataset.numbers import tamed
from andon.errors import InputError
from andon.estimators.neural.layers import Network
from andon.evidence.folds import Split, plan_split
from andon.evidence.measured_model import promise_for
from andon.evidence.memory import centred
from andon.evidence.study import Study
from andon.jobs.origin import Origin
from andon.jobs.update import corrections
from andon.jobs.update.corrections import Misses
from andon.jobs.update.new_measurements import FEWEST_MEASURED, MeasuredParts
from andon.jobs.update.partial_fit import scarce_categories, scarce_products, with_ranges_of
from andon.jobs.update.result import Shift, Update
from andon.messages import counted, say
from andon.model.accuracy import Accuracy
from andon.model.estimate import Estimate
from andon.model.model import Model
from andon.model.spread import COVERAGE

_CLEARLY = 2  # Standard errors
_LEAST_GAIN = 0.02  # Of the squared misses
_CLEAR_STEP = 5  # Standard errors, since the best of all places is tried
_LEAST_MOVE = 0.5  # In sizes of a miss
_FAR = 20  # Likewise
_LUCK = 0.001
_MATTERS = 0.02  # Of the influence
_LEAST_FIT = 0.3  # The correlation of measurements with predictions, of what it should be


@dataclass(frozen=True, slots=True)
class _Lesson:
    """One way to correct the model, tested on parts that it had not learnt from."""

    title: str
    left: Floats  # The misses that remain on the tested parts
    corrections: list[Network]


def update_measured(
    old: Model, estimate: Estimate, study: Study, origin: Origin, seed: int
) -> Update:
    assert isinstance(study.target, MeasuredParts)
    predicted, measured = old.predictor.predict(study.X)[:, 0], study.target.values
    sizes = estimate.spread.sizes(study.X, predicted)
    _refuse_another_unit(estimate, measured, predicted, sizes)
    scaled = tamed((measured - predicted) / sizes)
    misses = Misses(study.X, np.arange(len(sizes)), scaled * sizes, sizes)
    by, notes = _level_column(old, study.X), [*study.notes]
    study = replace(study, values=misses.values)
    split = plan_split(study, "blocks", seed)
    if not (is_recent := _since_last_step(misses, by, split)).all():
        rows = np.flatnonzero(is_recent)
        study, misses, predicted = study.at(rows), misses.at(rows), predicted[rows]
        measured, split = measured[rows], plan_split(study, "blocks", seed)
        notes.insert(
            0,
            "The level moved while the new parts were made, so only the last "
            f"{counted(len(rows), 'part')} were used.",
        )
    by = _column_that_moved(old, misses) if by is None else by
    tested, moves = misses.at(split.tested), corrections.shifts(old, misses, by)
    best = as_it_was = _Lesson("", tested.values, [])
    for lesson in _lessons(old, misses, by, moves, split, seed):
        best = lesson if _helps(best, lesson, tested.sizes, split.groups[split.tested]) else best
    before, after = (_accuracy(estimate, own.left, tested.sizes) for own in (as_it_was, best))
    # Measurements in the wrong rows, or a dead sensor, would teach it that nothing matters.
    if is_unrelated := after.falls_short and _are_unrelated(measured, predicted, misses, by):
        best, after = as_it_was, before
    new, learnt = old, [best.title] * bool(best.corrections)
    renewed = replace(estimate, n_rows=estimate.n_rows + len(measured))
    if not is_unrelated:
        if after.falls_short:
            renewed = _with_wider_interval(renewed, best.left / tested.sizes)
            learnt.append("the interval")
        inputs = with_ranges_of(old.inputs, study, len(measured) / renewed.n_rows)
        inputs = inputs.having_learnt(study.X)
        new = replace(old, decision=_including(renewed, measured), inputs=inputs)
        if learnt:
            held_out = predicted[split.tested] + tested.values - best.left
            X = tested.X
            new = _taught(new, renewed, best, X, held_out, measured[split.tested])
            after = _accuracy(renewed, best.left, renewed.spread.sizes(X, held_out))
        learnt.append("the ranges")
    moved_by = np.sqrt(np.mean(((tested.values - best.left) / tested.sizes) ** 2))
    if moved_by > _LEAST_MOVE and (old.window or old.rules):
        new = replace(new, window=None, rules=(), combinations=())
    kept = ["the curves", *["the process window"] * bool(new.window), "the categories"]
    return Update(
        source=origin.name,
        rows=len(measured),
        earlier_rows=estimate.n_rows,
        held_out=split.held_out,
        before=before,
        after=after,
        change="better" if best.corrections else "same",
        untested=(),
        untested_products=scarce_products(old, study.X),
        short_of=None,
        learnt=tuple(learnt),
        unchanged=tuple(kept),
        quantity=estimate.quantity,
        shifts=_named(old, by, moves) if best.corrections else (),
        widened_by=renewed.spread.size / estimate.spread.size,
        lost_window=bool(old.window and not new.window),
        is_unrelated=is_unrelated,
        notes=(*notes, *origin.notes, *split.notes),
        model=new,
        recipe=origin.recipe,
        paths=origin.paths,
    )


def _refuse_another_unit(
    estimate: Estimate, measured: Floats, predicted: Floats, sizes: Floats
) -> None:
    off, usual = np.median(np.abs(measured - predicted)), np.median(predicted)
    if off > _FAR * np.median(sizes) and off > abs(usual) / 3:
        show = estimate.quantity.show
        raise InputError(
            f"'{estimate.columns[0]}' is typically {show(float(np.median(measured)))} in the new "
            f"parts, but the model expects {show(float(usual))}. If it is in another unit, convert "
            + say("it. If it is another product, run {job:analyze} on the new table.")
        )


def _level_column(model: Model, X: Floats) -> int | None:
    """The product; or else a machine or the like that matters, if the new parts lack some."""
    leading = np.argsort(-model.inputs.influence, kind="stable").tolist()
    lacking = (
        j
        for j in leading
        if model.inputs[j].categories
        and model.inputs.influence[j] >= _MATTERS
        and scarce_categories(model, X, j)
    )
    return next((j for j in (model.sized_by, model.product, *lacking) if j is not None), None)


def _column_that_moved(model: Model, misses: Misses) -> int | None:
    """A machine or the like whose values have clearly moved apart."""
    scaled, gaps = misses.values / misses.sizes, {}
    for j, column in enumerate(model.inputs):
        if len(column.categories) < 2:
            continue
        groups = misses.groups(j)
        counts = np.bincount(groups, minlength=len(column.categories) + 1)[1:]
        if counts.min() >= corrections.FEWEST_PARTS:
            within = centred(scaled, groups).var()
            luck = within * chdtri(len(counts) - 1, _LUCK) / len(scaled)
            gaps[j] = scaled.var() - within - max(luck, _LEAST_MOVE**2)
    return max((j for j in gaps if gaps[j] > 0), key=gaps.__getitem__, default=None)


def _since_last_step(misses: Misses, by: int | None, split: Split) -> Mask:
    """The parts made since the misses last stepped to another level."""
    order, start = np.argsort(split.history.places), 0
    scaled, groups = (misses.values / misses.sizes)[order], misses.groups(by)[order]
    while split.history.is_known and (n := len(order) - start) >= 2 * FEWEST_MEASURED:
        own = centred(scaled[start:], groups[start:])
        earlier = np.arange(1, n - FEWEST_MEASURED + 1)
        weights, sums = earlier * (n - earlier) / n, own.cumsum()[: len(earlier)]
        k = int((sums**2 / weights).argmax())
        step = abs(sums[k]) / weights[k]
        noise = max(own.var() - step**2 * weights[k] / n, 0)
        # What the model expects beyond this noise is how lots have always differed.
        least = max(2 * _LEAST_MOVE, 2 * _CLEARLY * np.sqrt(max(1 - noise, 0)))
        if step < least or step**2 * weights[k] <= _CLEAR_STEP**2 * noise:
            break
        start += k + 1
    return np.asarray(split.history.places >= split.history.places[order[start]])


def _lessons(
    model: Model, misses: Misses, by: int | None, moves: Floats, split: Split, seed: int
) -> list[_Lesson]:
    """The simpler one first."""

    def learn(own: Misses, found: Floats) -> list[Network]:
        level = corrections.as_correction(found, by, len(model.inputs))
        return [level, corrections.slopes(model, own, by, seed)]

    levelled, sloped = [], []
    for fold in split.folds:
        training = misses.at(fold.train)
        level, line = learn(training, corrections.shifts(model, training, by))
        left = misses.at(fold.test).less(level)
        levelled.append(left.values)
        sloped.append(left.less(line).values)
    level, line = learn(misses, moves)
    lessons = [_Lesson("the level", np.concatenate(levelled), [level])] * bool(moves.any())
    both = _Lesson("the level and the inputs' effects", np.concatenate(sloped), [level, line])
    return [*lessons, both]


def _helps(was: _Lesson, now: _Lesson, sizes: Floats, groups: Ints) -> bool:
    """Parts of one day or lot are lucky together, so the groups are what counts."""
    gains = (was.left / sizes) ** 2 - (now.left / sizes) ** 2
    beyond = np.bincount(groups, gains - gains.mean())
    n_groups = len(np.unique(groups))
    luck = np.sqrt((beyond**2).sum() * n_groups / max(n_groups - 1, 1))
    return bool(gains.sum() > max(_CLEARLY * luck, _LEAST_GAIN * ((was.left / sizes) ** 2).sum()))


def _accuracy(estimate: Estimate, misses: Floats, sizes: Floats) -> Accuracy:
    inside = (misses >= estimate.spread.low * sizes) & (misses <= estimate.spread.high * sizes)
    return Accuracy.of(misses, int(inside.sum()), len(misses))


def _are_unrelated(measured: Floats, predicted: Floats, misses: Misses, by: int | None) -> bool:
    """Whether the measurements fail to follow predictions that clearly differ."""
    real, own = (centred(values, misses.groups(by)) for values in (measured, predicted))
    if np.mean((own / misses.sizes) ** 2) < _LEAST_MOVE**2:
        return False
    return bool(real @ own < _LEAST_FIT * np.sqrt((real @ real) * (own @ own)))


def _with_wider_interval(estimate: Estimate, scaled: Floats) -> Estimate:
    """It never narrows: one batch does not show how batches differ."""
    spread = estimate.spread
    middle, reach = (spread.high + spread.low) / 2, (spread.high - spread.low) / 2
    needed = np.quantile(np.abs(scaled - middle), COVERAGE, method="weibull") / max(reach, 1e-3)
    return replace(estimate, spread=replace(spread, size=spread.size * max(float(needed), 1.0)))


def _including(estimate: Estimate, measured: Floats) -> Estimate:
    least, most = min(estimate.least, measured.min()), max(estimate.most, measured.max())
    return replace(estimate, least=float(least), most=float(most))


def _taught(
    model: Model, estimate: Estimate, lesson: _Lesson, X: Floats, held_out: Floats, measured: Floats
) -> Model:
    """The old test says nothing of what the changed model catches."""
    predictor = corrections.corrected(model, lesson.corrections)
    return replace(
        model,
        predictor=predictor if lesson.corrections else model.predictor,
        promise=promise_for(estimate, X, held_out, measured),
    )


def _named(model: Model, by: int | None, moves: Floats) -> tuple[Shift, ...]:
    column = None if by is None else model.inputs[by]
    return tuple(
        Shift(column=column and column.name, value=column and column.show(code), by=float(move))
        for code, move in enumerate(moves)
        if move
    )
