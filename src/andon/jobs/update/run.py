"""`update`: teach a saved model newly labelled parts, and show what that changed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from andon._arrays import Ints
from andon._wording import percent
from andon.errors import InputError
from andon.evidence.calibration import cross_calibrated, fit_calibration
from andon.evidence.folds import plan_split
from andon.evidence.promise import catches_of
from andon.evidence.scores import Grader, confusion, detection, grader_for, verdict
from andon.evidence.study import Study
from andon.evidence.training import sampling_notes
from andon.evidence.verdicts import sorting_task
from andon.jobs.origin import Origin
from andon.jobs.update.measured import update_measured
from andon.jobs.update.new_parts import new_dataset, new_parts
from andon.jobs.update.options import UpdateOptions
from andon.jobs.update.partial_fit import (
    FOLD_ROWS,
    learn_more,
    member_names,
    scarce_classes,
    scarce_products,
    with_ranges_of,
)
from andon.jobs.update.result import Change, Score, Update
from andon.messages import say
from andon.model.decision import Decision
from andon.model.estimate import Estimate
from andon.model.model import Model, load
from andon.options import takes

_VERDICTS = ("unusable", "weak", "usable")
_CALIBRATION_PULL = 20.0  # A small batch only nudges the stated risks.
_LEAST_CHANGE = 0.01
_CLEARLY = 2  # Standard errors: luck gives such a gain about once in 40 times.
_TOGETHER = say("Run {job:analyze} on the old and the new table together.")


@takes(UpdateOptions)
def update(options: UpdateOptions) -> Update:
    """Return a new model that has also learnt from `source`, which needs the target column.

    The old model and its file stay as they are. If the new one tests worse, the old is returned.
    """
    model, seed, progress = options.model, options.seed, options.progress
    old = model if isinstance(model, Model) else load(model)
    if not old.quantity and not member_names(old.predictor, learning=True):
        raise InputError(
            f"A {old.name} model cannot learn from new parts alone; the committee, bayes and "
            "network can. " + _TOGETHER
        )
    progress("Reading the table", 0, 1)
    dataset = new_dataset(old, options)
    is_given = options.missing is not None or old.inputs.habits.missing is not None
    study = new_parts(old, dataset, find_codes=not is_given)
    origin, decision = Origin.of("update", dataset, options), old.decision
    del dataset  # The study has its rows now.
    if not isinstance(model, Model):
        origin = replace(origin, paths=(*origin.paths, Path(model).expanduser()))
    if isinstance(decision, Estimate):
        return update_measured(old, decision, study, origin, seed)
    scarce = np.flatnonzero(scarce_classes(decision.class_counts, study.target.counts))
    untested, products = tuple(old.classes[k] for k in scarce), scarce_products(old, study.X)
    is_complete = not (untested or products)
    split = plan_split(study, "blocks", seed)
    grader = grader_for(study, split, seed)
    as_it_was = old.predictor.predict(study.X)[split.tested]
    # The model knows every class already, so even one with a single new part counts.
    of_all = replace(grader, graded=np.isin(np.arange(len(old.classes)), grader.y))
    learn = partial(learn_more, old, study, split, seed, progress=progress)
    # A network that goes on learning forgets, by more than a few new defects can show. So it
    # learns only where every class and product is there to test it, and where that clearly pays.
    (predictor, held_out), in_full = learn(in_full=False), False
    if is_complete:
        retrained, fully = learn(in_full=True)
        gain, luck = _gain(of_all, *(np.concatenate(r).argmax(axis=1) for r in (held_out, fully)))
        if in_full := gain > max(_LEAST_CHANGE, _CLEARLY * luck):
            predictor, held_out = retrained, fully
    raw, calibration = np.concatenate(held_out), decision.calibration
    was = decision.decide(as_it_was, calibration.apply(as_it_was))
    if is_complete:
        now = decision.decide(
            raw, cross_calibrated(held_out, grader.y, calibration, _CALIBRATION_PULL)
        )
        calibration = fit_calibration(raw, grader.y, calibration, _CALIBRATION_PULL)
    else:  # A new calibration would take the scarce classes for gone.
        now = decision.decide(raw, calibration.apply(raw))
    before, after = _score(old, of_all, was), _score(old, of_all, now)
    change = _change(of_all, was, now)
    # The old verdict stands unless the new parts rule it out. They cannot raise it, since the old
    # model may have learnt from them.
    likeliest = (as_it_was if change == "worse" else raw).argmax(axis=1)
    sorting, flagged = sorting_task(grader, decision.is_defect, was if change == "worse" else now)
    best = sorting.interval(likeliest if sorting is grader else flagged)[1]
    rating = min(old.verdict, verdict((best, best), sorting.chance)[0], key=_VERDICTS.index)
    counts = decision.class_counts + study.target.counts
    found, promised = catches_of(after.detection), old.promise.catches
    is_short = found is not None and (found.catches_fewer(promised) or found.alarms_more(promised))
    inputs = replace(old.inputs, columns=tuple(study.inputs)).having_learnt(study.X)
    # A move that hurts and was not learnt, such as a dead sensor, must go on showing as drift.
    if is_usual := change == "better" or not is_short:
        inputs = with_ranges_of(inputs, study, len(study.y) / counts.sum())
    # New parts may be few, picked out or already learnt: a model that is as it was keeps its test.
    catches = found if is_complete and (change == "better" or not promised) else promised
    new = replace(
        old,
        verdict=rating,
        inputs=inputs,
        predictor=predictor,
        decision=replace(decision, class_counts=counts, calibration=calibration),
        promise=replace(old.promise, catches=catches),
    )
    learnt, frozen = (member_names(old.predictor, which, in_full) for which in (True, False))
    (learnt if in_full else frozen).extend(["the committee's weights"] * (old.name == "committee"))
    (learnt if is_complete else frozen).append("the stated risks")
    (learnt if is_usual else frozen).append("the ranges")
    cautions = _cautions(old, decision, rating, study, change, is_complete)
    return Update(
        source=origin.name,
        rows=len(study.y),
        earlier_rows=int(decision.class_counts.sum()),
        held_out=split.held_out,
        before=before,
        after=after,
        change=change,
        untested=untested,
        untested_products=products,
        short_of=promised if is_short else None,
        learnt=() if change == "worse" else tuple(learnt),
        unchanged=(*frozen, "the rules", "the process window", "the bins", "the categories"),
        notes=(
            *cautions,
            *origin.notes,
            *study.notes,
            *split.notes,
            *sampling_notes(split, FOLD_ROWS),
        ),
        model=old if change == "worse" else new,
        recipe=origin.recipe,
        paths=origin.paths,
    )


def _score(model: Model, grader: Grader, decided: Ints) -> Score:
    """The score and the catches are of the same answers, those that `predict` would give."""
    matrix = confusion(grader.y, decided, len(model.classes))
    return Score(
        balanced_accuracy=grader.score(decided),
        interval=grader.interval(decided),
        detection=detection(matrix, model.decision.is_defect),
    )


def _gain(grader: Grader, was: Ints, now: Ints) -> tuple[float, float]:
    """The rise in score, and its standard error. Only parts whose answer changed bring luck in."""
    y = grader.y
    differing = (was == y) != (now == y)
    luck = np.sqrt((differing / np.bincount(y)[y] ** 2).sum()) / grader.graded.sum()
    return grader.score(now) - grader.score(was), float(luck)


def _change(grader: Grader, was: Ints, now: Ints) -> Change:
    """Keeping the old model costs little, so a loss needs less proof than a gain."""
    gain, luck = _gain(grader, was, now)
    if gain < -max(_LEAST_CHANGE, luck):
        return "worse"
    return "better" if gain > max(_LEAST_CHANGE, _CLEARLY * luck) else "same"


def _cautions(
    old: Model, decision: Decision, rating: str, study: Study, change: Change, is_complete: bool
) -> Iterator[str]:
    """What the new parts show beside the scores."""
    if change == "worse":
        if rating != old.verdict:
            yield f"On the new parts, the old model is at best {rating} too. " + _TOGETHER
        return
    if rating != old.verdict:
        yield f"The score on the new parts lowers the verdict from {old.verdict} to {rating}."
    usual, rate = (
        own[decision.is_defect].sum() / own.sum()
        for own in (decision.class_counts, study.target.counts)
    )
    by_chance = 4 * np.sqrt(usual * (1 - usual) / len(study.y))
    if is_complete and rate - usual > max(by_chance, usual):
        yield (
            f"Of the new parts {percent(rate)} are defective, against {percent(usual)} before, and "
            "the stated risks follow them. If these parts were picked out, such as the flagged "
            "ones, update with all parts of a period instead."
        )
