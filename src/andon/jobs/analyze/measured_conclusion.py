"""Test and fit a model of a measurement, and add what it shows to the `Diagnosis`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import cast

import numpy as np

from andon._arrays import Floats
from andon.estimators.predictor import Predictor, as_shares
from andon.evidence.advice import Advice
from andon.evidence.costs import Pricing, costs
from andon.evidence.measured_model import measured_model, risks
from andon.evidence.measured_results import MeasuredDriver
from andon.evidence.measured_scores import accuracy_of, is_told, measured_verdict, within_products
from andon.evidence.present import order_of_making
from andon.evidence.results import Costs
from andon.evidence.setpoints import Centring
from andon.evidence.study import Study
from andon.jobs.analyze import findings
from andon.jobs.analyze.conclusion import NO_SIGNAL, periods_of
from andon.jobs.analyze.measured import Lesson, Survey
from andon.jobs.analyze.measured_trials import (
    MeasuredExperiment,
    most_rows_learnt,
    with_ample_folds,
)
from andon.jobs.analyze.options import AnalyzeOptions
from andon.jobs.analyze.result import Diagnosis, MeasurementResult
from andon.jobs.analyze.settings import with_setpoints
from andon.jobs.analyze.strongest import RuleCover, rule_covers
from andon.model.estimate import Estimate
from andon.model.inputs import Inputs
from andon.model.model import Model
from andon.model.reasons import find_usual


def conclude_measurement(survey: Survey, options: AnalyzeOptions) -> Diagnosis:
    result, found = survey.result, survey.result.measurement
    assert found is not None
    covers: tuple[RuleCover, ...] = ()
    if survey.lesson:
        result, covers = _with_model(result, found, survey.lesson, options)
    result = survey.defects.added_to(result, covers) if survey.defects else result
    return replace(result, changes=result.changes or found.changes)


def _with_model(
    result: Diagnosis, found: MeasurementResult, lesson: Lesson, options: AnalyzeOptions
) -> tuple[Diagnosis, tuple[RuleCover, ...]]:
    """Also return the rows that each rule covers."""
    study, target, settings = lesson.study, lesson.target, lesson.settings
    assert study.values is not None
    limits, drivers, seed = found.limits, found.drivers, result.seed
    split, kind, classes = with_ample_folds(lesson.split), options.model, lesson.classes
    experiment = MeasuredExperiment(study, study.values, target, classes, kind, seed)
    outcome = experiment.carry_out(split, settings, options.progress, options.cluster)

    options.progress("Summing up", 0, 1)
    tested, offsets = split.tested, within_products(study, study.values)[split.tested]
    misses = study.values[tested] - outcome.held_out
    accuracy = accuracy_of(misses, offsets, split, seed)
    told = is_told(study, offsets, offsets - misses, split)
    verdict, why = measured_verdict(accuracy, told, bool(drivers), target.unit)
    works = verdict != "unusable"
    advice = outcome.advice and (outcome.advice if works else Advice(no_window_because=NO_SIGNAL))

    values, levels = target.values[study.rows], (target.values - target.offsets)[study.rows]
    predicted, limits_for = outcome.held_out + levels[tested], lesson.limits_for
    pricing = Pricing.of(options.miss_cost, options.alarm_cost)
    model = measured_model(
        name=kind,
        verdict=verdict,
        inputs=_inputs(lesson, outcome.predictor, drivers, accuracy.explained),
        predictor=outcome.predictor,
        column=target.columns[0],
        unit=target.unit,
        X=study.X,
        measured=values,
        tested=tested,
        held_out=predicted,
        order=order_of_making(study, split.history),
        gap_codes=lesson.gap_codes,
        lower=limits.lower,
        upper=limits.upper,
        limits_for=limits_for,
        classes=classes,
        advice=advice,
        flag_from=pricing.flag_from if pricing else None,
    )
    result = replace(
        result,
        measurement=replace(found, accuracy=accuracy),
        model_name=kind,
        verdict=verdict,
        verdict_reason=why,
        held_out=split.held_out,
        costs=pricing and _costs(model, study.X[tested], predicted, values[tested], pricing),
        inputs=tuple(column.name for column in study.inputs),
        importance=findings.importance(study, model.inputs.influence) if works else (),
        notes=(*result.notes, *study.notes, *split.notes, *_notes(study)),
        model=model,
    )
    goal = Centring(values=study.values + levels, **asdict(limits), products=limits_for)
    result = with_setpoints(result, study, split, settings, works or bool(drivers), goal)
    if not (advice and (limited := experiment.with_defects())):
        return result, ()
    result = replace(
        result,
        rules=advice.rules,
        occasion=study.occasion,
        counted_on=len(limited[1]),
        window=advice.window,
        no_window_because=advice.no_window_because,
    )
    return result, rule_covers(limited[0], advice)


def _costs(model: Model, X: Floats, predicted: Floats, values: Floats, pricing: Pricing) -> Costs:
    estimate = cast(Estimate, model.decision)
    flagged, limited = risks(estimate, X, predicted) >= pricing.flag_from, estimate.is_limited(X)
    return costs(flagged[limited], estimate.is_outside(values)[limited], pricing)


def _inputs(
    lesson: Lesson, predictor: Predictor, drivers: Sequence[MeasuredDriver], explained: float
) -> Inputs:
    """What the drivers do not account for is shared out as the model leans on the columns."""
    study, by_name = lesson.study, {own.column: own.share for own in drivers}
    shares: Floats = np.array([by_name.get(column.name, 0.0) for column in study.inputs])
    shares += max(explained - shares.sum(), 1e-3) * predictor.reliance()
    by = study.products.column if study.products else None
    return Inputs.of(
        study.X,
        study.inputs,
        periods_of(study, lesson.split),
        influence=as_shares(shares + 1e-12),
        usual=find_usual(study.X, np.ones(len(study.y), np.bool_), study.inputs, by),
        habits=lesson.origin.habits,
    )


def _notes(study: Study) -> Iterator[str]:
    if len(study.y) > (most := most_rows_learnt(study)):
        yield f"The model learnt from a sample of {most:,} rows, and from half as many in tests."
