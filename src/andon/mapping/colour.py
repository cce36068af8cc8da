"""The column that colours the map: classes, such as defects, or a measurement."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints
from andon._wording import counted, digits_to_tell_apart, quoted
from andon.errors import InputError
from andon.mapping.result import Colour, Outcome
from andon.tables.labels import UNLABELLED, Labels, read_labels
from andon.tables.reader import read_table
from andon.tables.roles import as_numbers
from andon.tables.table import ReadOptions, Table

_MOST_NUMBERED_CLASSES = 10  # With more values than this, a column of numbers is a measurement.


@dataclass(frozen=True, slots=True)
class Colouring:
    """For each row, its measurement or the place of its class. NaN is no colour."""

    columns: tuple[str, ...]
    values: Floats
    labels: Labels | None

    def outcomes(self, groups: Ints, n_groups: int) -> list[Outcome]:
        """Sum up each group of rows. A row in group -1 is in none."""
        known = ~np.isnan(self.values) & (groups >= 0)
        groups, values = groups[known], self.values[known]
        if not self.labels:
            counts, totals = (np.bincount(groups, w, n_groups).tolist() for w in (None, values))
            return [
                Outcome(rows=count, mean=total / count if count else None)
                for count, total in zip(counts, totals, strict=True)
            ]
        n_classes = len(self.labels.classes)
        cells = np.bincount(
            groups * n_classes + values.astype(np.int64), None, n_groups * n_classes
        )
        return [_of_classes(counts, self.labels) for counts in cells.reshape(n_groups, n_classes)]

    def describe(self, node_of_row: Ints) -> Colour:
        return Colour(
            columns=self.columns,
            classes=self.labels.classes if self.labels else (),
            good=self.labels.good if self.labels else (),
            digits=digits_to_tell_apart(np.nanmin(self.values), np.nanmax(self.values)) + 1,
            overall=self.outcomes(np.minimum(node_of_row, 0), 1)[0],
        )


def _of_classes(counts: Ints, labels: Labels) -> Outcome:
    rows, telling = int(counts.sum()), counts.copy()
    telling[: len(labels.good)] = 0  # The good classes come first.
    return Outcome(
        rows=rows,
        class_counts=tuple(counts.tolist()),
        commonest=labels.classes[telling.argmax()] if telling.any() else None,
        defect_rate=int(telling.sum()) / rows if labels.good and rows else None,
    )


def read_colouring(
    table: Table,
    columns: tuple[str, ...],
    good: Sequence[object],
    options: ReadOptions,
    notes: list[str],
) -> Colouring | None:
    """Read the colour columns, which were hinted to be text so that no label was blanked."""
    if not columns:
        if good:
            raise InputError("--good names a label of the --colour column. Give --colour too.")
        return None
    first = table.frame[columns[0]]
    if len(columns) == 1 and (not first.count() or first.n_unique() == 1):
        notes.append(f"'{first.name}' is the same in every row, so it cannot colour the map.")
        return None
    measured = None if good or len(columns) > 1 else _measurement(table, first, options, notes)
    if measured is not None:
        colouring = Colouring(columns, measured, None)
    else:
        try:
            labels = read_labels(table.frame, columns, good)
        except InputError as error:
            raise InputError(str(error).replace("--target", "--colour")) from None
        # Rows with no label are still mapped.
        notes += [note for note in labels.notes if not note.startswith("Left out")]
        values = np.where(labels.codes == UNLABELLED, np.nan, labels.codes)
        colouring = Colouring(columns, values, labels)
    if n_blank := int(np.isnan(colouring.values).sum()):
        notes.append(f"Mapped {counted(n_blank, 'row')} with no {quoted(columns)}, uncoloured.")
    return colouring


def _measurement(
    table: Table, column: pl.Series, options: ReadOptions, notes: list[str]
) -> Floats | None:
    declared = table.roles.get(column.name)
    is_few = column.drop_nulls().n_unique() <= _MOST_NUMBERED_CLASSES
    if declared != "number" and (declared or is_few):
        return None
    if not column.dtype.is_numeric():
        decimal = next((reading.decimal for reading in table.readings), None)
        again = read_table(
            column.to_frame(),
            keep_blank_rows=True,
            decimal=options.get("decimal") or decimal,
            missing=options.get("missing"),
        )
        if not again.frame.dtypes[0].is_numeric():
            return None
        notes += again.notes
        column = again.frame.to_series()
        column = column.extend_constant(None, table.frame.height - len(column))
    return as_numbers(column) if column.count() else None
