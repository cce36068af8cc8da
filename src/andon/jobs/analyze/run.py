"""`analyze`, from the table to the result."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from andon._work import one_thread
from andon.dataset.dataset import Dataset, read_dataset
from andon.dataset.selection import exclusions
from andon.dataset.settings import with_settings
from andon.errors import InputError
from andon.evidence.costs import Pricing
from andon.evidence.folds import plan_split, with_fewer_folds
from andon.evidence.scores import grader_for
from andon.evidence.study import prepare
from andon.evidence.warm_up import warm_up
from andon.jobs.analyze import external_estimators
from andon.jobs.analyze.conclusion import conclude
from andon.jobs.analyze.measured import survey_measurement
from andon.jobs.analyze.measured_conclusion import conclude_measurement
from andon.jobs.analyze.measured_options import refuse_options_of_measurements, welcome_for
from andon.jobs.analyze.options import AnalyzeOptions
from andon.jobs.analyze.overview import take_overview
from andon.jobs.analyze.result import Diagnosis, Sweep
from andon.jobs.analyze.settings import adjustable_inputs, named_settings, with_setpoints
from andon.jobs.analyze.strongest import rule_covers
from andon.jobs.analyze.tallies import Tallies, read_counts, tally_classes, tally_parts
from andon.jobs.analyze.trials import BASELINE, Experiment
from andon.jobs.origin import Origin
from andon.messages import say
from andon.model.kinds import KINDS
from andon.options import takes


@takes(AnalyzeOptions)
@one_thread()
def analyze(options: AnalyzeOptions) -> Diagnosis:
    """Find where the defects are, since when, and what goes with them; grade a model, and fit it.

    Nothing is written: see `andon.write_results` and `Diagnosis.model.save`.
    """
    seed, progress, cluster = int(options.seed), options.progress, options.cluster
    pricing = Pricing.of(options.miss_cost, options.alarm_cost)
    others = _external(options.compare or {}, options.reference, seed)
    progress("Reading the table", 0, 1)
    if options.out_of:
        refuse_options_of_measurements(None, options)
        return _without_model(*read_counts(options, options.out_of), options)
    dataset = read_dataset(options.source, options, measured=welcome_for(options))
    dataset = with_settings(dataset, named_settings(dataset.table, options))
    if measurement := dataset.measurement:
        warm_up(progress, ("bayes", "forest", "network") if options.model == "committee" else ())
        survey = survey_measurement(dataset, measurement, options)
        del dataset  # The survey has all that a model needs of it.
        return conclude_measurement(survey, options)
    refuse_options_of_measurements(dataset, options)
    if dataset.why_no_target and not dataset.why_no_target.is_constant:
        hint = say(" If it counts defects, name the count of parts with {out_of}.")
        raise InputError(dataset.why_no_target.args[0] + hint)
    if not (target := dataset.classes):
        raise dataset.why_no_target or InputError(
            say("Name the column that holds the result of each part with {target}.")
        )
    if pricing and not target.good:
        raise InputError(say("Costs need to know which parts are good. Name them with {good}."))
    has_inputs = dataset.keep or any(role.is_input for role in dataset.roles.values())
    if target.good and dataset.time and not has_inputs:
        return _without_model(dataset, tally_parts(dataset, target), options)
    study = prepare(dataset, target, options.by)
    adjustable = adjustable_inputs(study, dataset.settings)
    overview = take_overview(dataset, tally_classes(target, study.rows))
    origin = Origin.of("analyze", dataset, options)
    del dataset  # The study has its rows now.
    split = with_fewer_folds(plan_split(study, options.validate, seed), study.y)
    grader = grader_for(study, split, seed)

    warm_up(progress)
    if (others or options.sweep) and find_spec("pandas"):
        import_module("pandas")  # Else scikit-learn's tools do, and other threads see it half made.
    experiment = Experiment(study, options.model, options.balance, seed, others)
    outcome = experiment.carry_out(split, adjustable, progress, cluster)
    curves: tuple[Sweep, ...] = ()
    if options.sweep:
        from andon.jobs.analyze.sweeps import sweep  # Only this needs scikit-learn.

        curves = sweep(study, split.folds, options.balance, seed, progress, cluster)
    progress("Summing up", 0, 1)
    result = conclude(origin, experiment, split, grader, outcome, pricing, curves)
    result = with_setpoints(result, study, split, adjustable, result.verdict != "unusable")
    return overview.added_to(result, rule_covers(study, outcome.advice) if result.rules else ())


def _without_model(dataset: Dataset, tallies: Tallies, options: AnalyzeOptions) -> Diagnosis:
    overview, target = take_overview(dataset, tallies), dataset.classes
    origin = Origin.of("analyze", dataset, options)
    result = Diagnosis(
        source=origin.name,
        target=target.columns if target else dataset.results[:-1],
        rows=int(np.count_nonzero(tallies.parts)),
        out_of=None if target else dataset.results[-1],
        good=target.good if target else (),
        seed=int(options.seed),
        excluded=exclusions(dataset.roles) if target else tallies.excluded,
        notes=(*origin.notes, *tallies.notes),
        paths=origin.paths,
        recipe=origin.recipe,
    )
    return overview.added_to(result)


def _external(
    compare: Mapping[str, Any], reference: bool, seed: int
) -> list[external_estimators.ExternalEstimator]:
    if not isinstance(compare, Mapping) or compare.keys() & {*KINDS, BASELINE}:
        raise InputError("compare takes a dict of new names and scikit-learn classifiers.")
    boosting = {"gradient boosting": external_estimators.reference(seed)} if reference else {}
    return [
        external_estimators.ExternalEstimator(name, estimator)
        for name, estimator in {**boosting, **compare}.items()
    ]
