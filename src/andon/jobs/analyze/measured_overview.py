"""What needs no model of a measurement: its spread and capability, its groups and its changes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from andon._arrays import Ints, Mask
from andon._wording import number
from andon.dataset.dataset import Dataset
from andon.dataset.labels import distinct_labels, natural
from andon.dataset.numbers import is_sorted, step_of
from andon.dataset.rows import RowNames
from andon.dataset.sizes import with_sizes
from andon.dataset.specification import (
    aim_of,
    as_classes,
    limits_in_columns,
    rows_meant,
    without_natural_bound,
)
from andon.dataset.target import Measurement, Target
from andon.dataset.typos import slips_and_doubts
from andon.errors import InputError
from andon.evidence.capability import Capability, Labels, Readings, Variation, capability
from andon.evidence.mean_changes import find_mean_changes
from andon.evidence.repeats import repeated_parts
from andon.evidence.timeline import Timeline
from andon.jobs.analyze.measured_options import limits_of
from andon.jobs.analyze.options import AnalyzeOptions
from andon.jobs.analyze.overview import Overview, take_overview
from andon.jobs.analyze.result import MeasurementResult, ProductResult
from andon.jobs.analyze.tallies import tally_classes
from andon.messages import counted, say
from andon.tables.names import find_column
from andon.tables.table import Limits

_FEWEST_PARTS, _MOST_NAMED, _MOST_STREAMS = 5, 10, 128


@dataclass(frozen=True, slots=True)
class Measured:
    """A measurement without its typing errors, with its products and its limits."""

    dataset: Dataset
    target: Measurement
    limits: Limits
    meant: Mask  # The rows that the limits are for
    mistyped: Ints
    doubtful: dict[int, float]  # Those of them that may be real, with their values
    subgroup: str | None

    @classmethod
    def of(cls, dataset: Dataset, target: Measurement, options: AnalyzeOptions) -> Self:
        limits, table, notes = limits_of(dataset, options), dataset.table, list(target.notes)
        subgroup = options.subgroup and find_column(table.frame.columns, options.subgroup)
        if subgroup in dataset.results:
            raise InputError(f"'{subgroup}' is the target, so no other option can name it.")
        target = with_sizes(dataset, target, options.by, limits)
        if (n_parts := int(target.labelled.sum())) < _FEWEST_PARTS:
            problem = f"'{target.columns[0]}' has only {counted(n_parts, 'measurement')}."
            raise InputError(f"{problem} It takes at least {_FEWEST_PARTS}.")
        values = target.values.copy()
        slips, doubts = slips_and_doubts(target)
        doubtful = {row: float(values[row]) for row in doubts.tolist()}
        values[mistyped := np.union1d(slips, doubts)] = np.nan
        target = replace(target, values=values)
        if limits.lower is None and limits.upper is None and not target.by:
            own = limits_in_columns(table, target, np.flatnonzero(target.labelled))
            limits = replace(limits, lower=own.lower, upper=own.upper)
        if (bounded := without_natural_bound(limits, values)) != limits:
            end = "under 0" if bounded.lower is None else "over 100"
            notes.append(f"No value can be {end}, so only the other limit counts.")
            limits = bounded
        meant = rows_meant(target, limits)
        if len(mistyped):
            notes.append(
                f"Left out {counted(len(mistyped), 'value')} of '{target.columns[0]}' that no part "
                + say("can have had, such as a slipped decimal point. {job:check} lists them.")
            )
        target = replace(target, notes=tuple(notes))
        dataset = replace(dataset, target=target)
        return cls(dataset, target, limits, meant, mistyped, doubtful, subgroup)

    @property
    def classes(self) -> Target | None:
        if self.limits.lower is None and self.limits.upper is None:
            return None
        return as_classes(self.target, self.limits, self.meant)


@dataclass(frozen=True, slots=True)
class MeasuredOverview:
    measurement: MeasurementResult
    variation: Variation | None
    capability: Capability | None
    defects: Overview | None
    line: Timeline  # Of the rows that count


def take_measured_overview(measured: Measured) -> MeasuredOverview:
    dataset, target, limits = measured.dataset, measured.target, measured.limits
    rows = np.flatnonzero(target.labelled & ~repeated_parts(dataset, target.halves())[0])
    line, values = Timeline.of(dataset, rows), target.values[rows]
    is_in_order = bool(dataset.time) or not is_sorted(target.offsets[rows])
    products = tuple(_products(measured, line, target.by)) if target.by else ()
    variation, capable = (None, None) if products else _judged(measured, line)
    squares = sum((own.parts - 1) * own.deviation**2 for own in products)
    within = np.sqrt(squares / max(len(rows) - len(products), 1))
    deviation = float(within if products else values.std(ddof=1))
    names = RowNames.of(dataset.table, dataset.roles)
    wrong = measured.mistyped[:_MOST_NAMED]
    cells = dataset.table.written(target.columns[0], wrong).to_list()
    measurement = MeasurementResult(
        column=target.columns[0],
        unit=target.unit,
        decimals=_decimals(deviation or step_of(values)),
        limits=limits,
        aim=aim_of(limits),
        parts=len(rows),
        mean=float(values.mean()),
        deviation=deviation,
        mistyped=tuple(
            f"{cell if isinstance(cell, str) else number(cell, 12)} in {names.name(row)}"
            for cell, row in zip(cells, wrong.tolist(), strict=True)
        ),
        by=target.by,
        products=products,
        changes=tuple(find_mean_changes(line, target)) if is_in_order else (),
    )
    defects = None
    if classes := measured.classes:
        tallies = tally_classes(classes, rows[measured.meant[rows]])
        found = {name: count for name, count in tallies.by_defect.items() if count}
        defects = take_overview(dataset, replace(tallies, by_defect=found))
    return MeasuredOverview(measurement, variation, capable, defects, line)


def _decimals(deviation: float) -> int:
    return int(np.clip(1 - np.floor(np.log10(deviation or 1)), 0, 12))


def _products(measured: Measured, line: Timeline, by: str) -> list[ProductResult]:
    labels, products = _labels(line, by), []
    for code, name in enumerate(labels.names):
        own = line.at(np.flatnonzero(labels.codes == code))
        values = measured.target.values[own.rows]
        variation, capable = _judged(measured, own)
        products.append(
            ProductResult(
                name=name,
                parts=len(values),
                mean=float(values.mean()),
                deviation=float(values.std(ddof=1)) if len(values) > 1 else 0.0,
                capability=capable,
                variation=variation,
            )
        )
    return sorted(products, key=lambda product: natural(product.name))


def _judged(measured: Measured, line: Timeline) -> tuple[Variation, Capability | None]:
    frame, roles, limits = line.dataset.table.frame, line.dataset.roles, measured.limits
    names = [name for name, role in roles.items() if role.kind == "category"]
    names = [name for name in names if name not in (*line.dataset.drop, measured.subgroup)]
    readings = Readings(
        values=measured.target.values[line.rows],
        moment=line.moment,
        groupings=[_labels(line, n) for n in names if frame[n].n_unique() <= _MOST_STREAMS],
        subgroups=_labels(line, measured.subgroup).codes if measured.subgroup else None,
        doubtful=_doubtful(measured, line),
    )
    if measured.target.by and limits.lower is None and limits.upper is None:
        limits = limits_in_columns(line.dataset.table, measured.target, line.rows)
        limits = without_natural_bound(limits, readings.values)
    elif not measured.meant[line.rows].any():
        return capability(readings)
    return capability(readings, limits.lower, limits.upper)


def _doubtful(measured: Measured, line: Timeline) -> list[float]:
    levels, doubtful = measured.target.levels, measured.doubtful.items()
    return [own for row, own in doubtful if levels is None or levels[row] == levels[line.rows[0]]]


def _labels(line: Timeline, name: str) -> Labels:
    names, codes, _ = distinct_labels(line.column(name))
    return Labels(name, codes, list(names.values()))
