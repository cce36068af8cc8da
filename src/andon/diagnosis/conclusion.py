"""Put an experiment's outcome together as a model and a `Diagnosis`."""

from typing import NamedTuple, cast

import numpy as np

from andon._arrays import Floats, Ints
from andon._wording import quoted
from andon.diagnosis import findings, views
from andon.diagnosis.advice.advise import Advice
from andon.diagnosis.advice.costs import costs, trade_offs
from andon.diagnosis.advice.evidence import most_finding_rows
from andon.diagnosis.advice.trends import control_chart, rate_curve
from andon.diagnosis.calibrating import cross_calibrated, fit_calibration, plain_correction
from andon.diagnosis.candidates import sampling_notes
from andon.diagnosis.folds import Split
from andon.diagnosis.grading import Grader, confusion, verdict
from andon.diagnosis.importance import effects
from andon.diagnosis.result import Diagnosis, Sweep
from andon.diagnosis.study import Study
from andon.diagnosis.sweeps import MOST_SWEEP_ROWS
from andon.diagnosis.trials import Experiment, Outcome
from andon.estimators.base import class_weights
from andon.estimators.heuristic.thresholds import Thresholds
from andon.estimators.neurofuzzy.rules import FuzzyRules
from andon.estimators.predictor import Predictor, as_shares
from andon.estimators.tree.nodes import Tree
from andon.model.calibration import decide
from andon.model.drift import find_distributions
from andon.model.model import Model
from andon.model.reasons import find_usual
from andon.tables.labels import Labels
from andon.tables.table import Table

_CURVES, _LEAST_INFLUENCE = 6, 0.03
_NO_SIGNAL = "No classifier clearly beats guessing, so any limits would be chance."


class Pricing(NamedTuple):
    missed_defect: float
    false_alarm: float
    flag_from: float


def conclude(
    table: Table,
    labels: Labels,
    experiment: Experiment,
    split: Split,
    grader: Grader,
    outcome: Outcome,
    pricing: Pricing | None,
    sweeps: tuple[Sweep, ...],
) -> Diagnosis:
    study, name = experiment.study, experiment.chosen
    comparison = findings.comparison(outcome.folds, grader)
    chosen = next(entry for entry in comparison if entry.name == name)
    score, interval = chosen.balanced_accuracy, chosen.interval
    rating, why = verdict(interval, grader.chance)
    # What a model leans on says nothing about the process unless the model works.
    works = rating != "unusable"
    has_signal = any(verdict(c.interval, grader.chance)[0] != "unusable" for c in comparison)
    advice = outcome.advice if has_signal else Advice(no_window_because=_NO_SIGNAL)

    counts = study.counts.astype(np.float64)
    start = plain_correction(
        class_weights("balanced" if experiment.balance else None, study.classes, counts)
    )
    by_fold = [fold.weighted for fold in outcome.folds]
    weighted = np.concatenate(by_fold)
    effect, error = effects([fold.losses for fold in outcome.folds])
    model = Model(
        name=name,
        verdict=rating,
        target=labels.columns,
        classes=labels.classes,
        good=labels.good,
        inputs=study.inputs,
        influence=_influence(study, effect, outcome.fitted[name]),
        usual=find_usual(study.X, study.is_good[study.y] | (not labels.good), study.inputs),
        distributions=find_distributions(study.X, study.inputs, _periods(study, split)),
        window=advice.limits,
        rules=advice.saved_rules,
        combinations=advice.combinations,
        class_counts=counts,
        balanced=bool(experiment.balance),
        flag_from=pricing.flag_from if pricing else None,
        calibration=fit_calibration(weighted, grader.y, start),
        predictor=outcome.fitted[name],
    )
    real = model.calibration.apply(weighted)
    # With costs the calibration decides, so it must not have seen the rows that it is graded on.
    deciding = cross_calibrated(by_fold, grader.y, start) if pricing else real
    decided = decide(weighted, deciding, study.is_good, model.flag_from)
    matrix, defective = confusion(grader.y, decided, len(study.classes)), ~study.is_good[grader.y]
    shuffled = outcome.shuffled_score(grader)
    luck = grader.luck(weighted.argmax(axis=1))
    clear_gain = max(0.02, 2 * luck, min(interval[1] - score, 0.05))
    leading = np.argsort(-model.influence, kind="stable")[:_CURVES].tolist()
    fuzzy = cast(FuzzyRules, outcome.fitted["neurofuzzy"])
    return Diagnosis(
        source=table.name,
        target=labels.columns,
        rows=len(study.y),
        seed=experiment.seed,
        balanced=model.balanced,
        model_name=name,
        verdict=rating,
        verdict_reason=why,
        balanced_accuracy=score,
        interval=interval,
        chance=grader.chance,
        held_out=split.held_out,
        shuffled_accuracy=shuffled,
        shuffling_flatters=shuffled - score > clear_gain,
        detection=findings.detection(matrix, study.is_good),
        flagging=findings.flagging(study, model, real, grader.y),
        rules=advice.rules,
        occasion="day" if study.times is not None else "block" if study.lots is None else "group",
        counted_on=len(split.advice.test),
        window=advice.window,
        no_window_because=advice.no_window_because,
        costs=costs(~study.is_good[decided], defective, *pricing) if pricing else None,
        trade_offs=trade_offs(real[:, ~study.is_good].sum(axis=1), defective),
        rate_curves=tuple(
            rate_curve(study, j) for j in leading if works and model.influence[j] > _LEAST_INFLUENCE
        ),
        control_chart=control_chart(study),
        inputs=tuple(column.name for column in study.inputs),
        excluded=study.excluded,
        classes=findings.class_results(study, matrix, grader, effect * works, error),
        importance=findings.importance(study, model.influence) if works else (),
        comparison=comparison,
        tree=views.outline(cast(Tree, outcome.fitted["tree"]), study.inputs, study.classes),
        fuzzy_rules=views.fuzzy_rules(fuzzy, study),
        generalisation=study.X.size / fuzzy.n_parameters,
        votes=views.votes(cast(Thresholds, outcome.fitted["heuristic"]), study),
        sweeps=sweeps,
        notes=(
            *table.notes,
            *labels.notes,
            *study.notes,
            *split.notes,
            *_notes(study, split, grader, sweeps),
        ),
        paths=table.paths,
        model=model,
    )


def _influence(study: Study, effect: Floats, predictor: Predictor) -> Floats:
    """Each input's share of the held-out effect. The model's own estimate only breaks ties."""
    measured = effect[:, ~study.is_good].clip(min=0).mean(axis=1)
    return as_shares(measured + 1e-3 * predictor.reliance() + 1e-12)


def _periods(study: Study, split: Split) -> Ints:
    """Days, lots or stretches. Blocks hold one class each, so there a whole fold is a period."""
    if study.times is not None or study.lots is not None:
        return split.groups
    periods = np.zeros(len(study.y), dtype=np.int64)
    for number, fold in enumerate(split.folds, 1):
        periods[fold.test] = number
    return periods


def _notes(study: Study, split: Split, grader: Grader, sweeps: tuple[Sweep, ...]) -> list[str]:
    notes = []
    if not grader.graded.all():
        names = quoted(np.array(study.classes)[~grader.graded])
        notes.append(f"The score leaves out {names}, which could not be tested.")
    notes += sampling_notes(split)
    if len(split.advice.train) > most_finding_rows(study):
        notes.append(
            f"Rules and window were found on a sample of {most_finding_rows(study):,} rows."
        )
    if sweeps and max(len(fold.train) for fold in split.folds) > MOST_SWEEP_ROWS:
        notes.append(f"The sweeps learnt from samples of {MOST_SWEEP_ROWS:,} rows.")
    return notes
