"""`analyze` for a measured result: all that needs the table's cells, which can then be freed."""

from dataclasses import dataclass, replace

import numpy as np

from andon._arrays import Mask
from andon.dataset.dataset import Dataset
from andon.dataset.selection import exclusions
from andon.dataset.target import Measurement, Target
from andon.evidence.folds import Split, plan_split
from andon.evidence.mean_changes import with_switches
from andon.evidence.mean_groups import find_mean_groups
from andon.evidence.measured_drivers import added_by_readings, find_drivers
from andon.evidence.measured_inputs import prepare_measured
from andon.evidence.measured_results import MeasuredDriver
from andon.evidence.study import FEWEST_ROWS, Study
from andon.jobs.analyze.measured_overview import Measured, take_measured_overview
from andon.jobs.analyze.options import AnalyzeOptions
from andon.jobs.analyze.overview import Overview
from andon.jobs.analyze.result import Diagnosis
from andon.jobs.analyze.settings import adjustable_inputs
from andon.jobs.origin import Origin


@dataclass(frozen=True, slots=True)
class Lesson:
    """What a model of the measurement is made from."""

    study: Study
    split: Split
    settings: Mask | None
    target: Measurement
    classes: Target | None  # Within and outside the limits, for the table's rows
    limits_for: tuple[int, ...]  # The codes of the products. None are listed if that is all.
    gap_codes: tuple[float, ...]
    origin: Origin


@dataclass(frozen=True, slots=True)
class Survey:
    result: Diagnosis  # With the drivers, groups and changes, but no model
    defects: Overview | None
    lesson: Lesson | None  # None if there is nothing to learn from


def survey_measurement(dataset: Dataset, target: Measurement, options: AnalyzeOptions) -> Survey:
    measured = Measured.of(dataset, target, options)
    dataset, target, classes = measured.dataset, measured.target, measured.classes
    study = prepare_measured(dataset, target) if _can_learn(dataset, target) else None
    overview, origin = take_measured_overview(measured), Origin.of("analyze", dataset, options)
    lesson, explained = None, np.zeros(len(target.values))
    drivers: tuple[MeasuredDriver, ...] = ()
    if study:
        assert study.values is not None
        settings = adjustable_inputs(study, dataset.settings)
        split = plan_split(study, options.validate, int(options.seed))
        drivers = find_drivers(study, study.values, split.history, target.unit, bool(target.by))
        explained[study.rows] = added_by_readings(study, drivers)
        gap_codes = tuple(dataset.table.gap_codes.get(target.columns[0], ()))
        limits_for = _products_meant(measured.meant, study)
        lesson = Lesson(study, split, settings, target, classes, limits_for, gap_codes, origin)
    found, line, names = overview.measurement, overview.line, [own.column for own in drivers]
    groups = tuple(find_mean_groups(line, target, explained, found.changes))
    changes = tuple(with_switches(change, line, names) for change in found.changes)
    result = Diagnosis(
        source=origin.name,
        target=target.columns,
        rows=found.parts,
        good=classes.good if classes else (),
        measurement=replace(found, drivers=drivers, groups=groups, changes=changes),
        capability=overview.capability,
        variation=overview.variation,
        seed=int(options.seed),
        excluded=study.excluded if study else exclusions(dataset.roles),
        notes=origin.notes,
        paths=origin.paths,
        recipe=origin.recipe,
    )
    return Survey(result, overview.defects, lesson)


def _can_learn(dataset: Dataset, target: Measurement) -> bool:
    """A bare column of measurements still has a capability."""
    inputs = {name for name, role in dataset.roles.items() if role.is_input}
    inputs = inputs.union(dataset.keep, dataset.settings) - {target.by, *dataset.drop}
    return bool(inputs) and int(target.labelled.sum()) >= FEWEST_ROWS


def _products_meant(meant: Mask, study: Study) -> tuple[int, ...]:
    is_meant = meant[study.rows]
    if not study.products or is_meant.all():
        return ()
    return tuple(np.unique(study.products.codes[is_meant]).tolist())
