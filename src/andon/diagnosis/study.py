"""Decide what a table offers for learning: the rows, the inputs, and what is left out and why."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints, Mask
from andon._wording import counted, quoted
from andon.diagnosis.ties import first_of_each
from andon.errors import InputError
from andon.estimators.gross_errors.criteria import suspects
from andon.model.encoding import Input, describe_inputs, encode
from andon.tables.labels import UNLABELLED, Labels, distinct_labels
from andon.tables.leaks import separates_perfectly, with_leaks
from andon.tables.names import find_column
from andon.tables.roles import Role, as_numbers, find_roles, names_a_lot
from andon.tables.selection import Exclusion, exclusions, overridden
from andon.tables.table import Table

_FEWEST_ROWS = 10
_FEWEST_LOTS = 5
_SMALL_CLASS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Study:
    """The labelled rows of a table, ready to learn from."""

    X: Floats
    y: Ints
    classes: tuple[str, ...]
    is_good: Mask
    inputs: tuple[Input, ...]
    excluded: tuple[Exclusion, ...]
    time_column: str | None
    times: Floats | None  # Seconds on the plant's clock, with no gaps
    lot_column: str | None
    lots: Ints | None
    likely_lots: Ints | None  # Without --group: the first row of each row's lot, if any is seen
    notes: tuple[str, ...]

    @property
    def categorical(self) -> Mask:
        return np.array([bool(column.categories) for column in self.inputs])

    @property
    def days(self) -> Ints | None:
        return None if self.times is None else (self.times // 86_400).astype(np.int64)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.y, minlength=len(self.classes))


def prepare(
    table: Table,
    labels: Labels,
    *,
    keep: Sequence[str],
    drop: Sequence[str],
    group: str | None,
    time: str | None,
) -> Study:
    frame = table.frame
    group, time = (_other_column(table, labels, name) for name in (group, time))
    roles = with_leaks(frame, find_roles(table), labels)
    if group:
        roles[group] = Role("id", "is the --group, and new parts come from other groups")
    roles = overridden(table, roles, keep, drop)
    inputs, excluded = describe_inputs(table, roles), exclusions(roles)
    X = encode(inputs, [frame[column.name] for column in inputs])

    notes = list(_remarks_on_numbers(inputs, X, labels))
    counts = replace(labels, codes=labels.codes[~np.isnan(X).all(axis=1)]).counts
    if not counts.all():
        raise InputError(
            f"Every input is blank in the rows labelled '{labels.classes[counts.argmin()]}'. "
            "Remove those rows, or add their readings."
        )
    notes += _remarks_on_classes(labels.classes, counts)
    kept = {find_column(frame.columns, name) for name in keep}
    study = study_of(table, labels, inputs, X, notes, group=group, time=time, kept=kept)
    return replace(study, excluded=excluded)


def study_of(
    table: Table,
    labels: Labels,
    inputs: tuple[Input, ...],
    X: Floats,
    notes: list[str],
    *,
    group: str | None,
    time: str | None = None,
    kept: Collection[str] | None = None,
) -> Study:
    """Keep the rows that have a label and a reading, with their times and lots.

    The columns in `kept` make no lots. It is None for a job that has no --keep.
    """
    frame, group = table.frame, _other_column(table, labels, group)
    usable = labels.codes != UNLABELLED
    if n_blank := int((blank := usable & np.isnan(X).all(axis=1)).sum()):
        notes.append(f"Left out {counted(n_blank, 'row')} in which every input is blank.")
    usable &= ~blank
    y = labels.codes[usable]
    if len(y) < _FEWEST_ROWS:
        raise InputError(
            f"Only {counted(len(y), 'row')} can be used. It takes at least {_FEWEST_ROWS} to learn "
            "and test, and a few hundred to learn much."
        )
    time = time or _time_column(table)
    named = (c for c in frame if names_a_lot(c.name) and c.name not in (kept or ()))
    lots = ((column.name, _lots(column.filter(usable))) for column in named if not group)
    lot_name, likely_lots = next((pair for pair in lots if pair[1] is not None), ("", None))
    if lot_name:
        note = f"Rows with the same '{lot_name}' were never split between training and test."
        remedy = f' If new parts come from these same ones, add --keep "{lot_name}".'
        notes.append(note if kept is None else note + remedy)
    return Study(
        X=X if usable.all() else X[usable],
        y=y,
        classes=labels.classes,
        is_good=labels.is_good,
        inputs=inputs,
        excluded=(),
        time_column=time,
        times=_clock(frame[time])[usable] if time else None,
        lot_column=group,
        lots=distinct_labels(frame[group])[1][usable] if group else None,
        likely_lots=likely_lots,
        notes=tuple(notes),
    )


def _other_column(table: Table, labels: Labels, name: str | None) -> str | None:
    found = name and find_column(table.frame.columns, name)
    if found in labels.columns:
        raise InputError(f"'{found}' is the target, so no other option can name it.")
    return found


def _remarks_on_numbers(inputs: Sequence[Input], X: Floats, labels: Labels) -> Iterator[str]:
    perfect, far_out = [], []
    for column, strided in zip(inputs, X.T, strict=True):
        if not column.categories:
            values = strided.copy()
            perfect += [column.name] * separates_perfectly(values, labels)
            far_out += [column.name] * bool(suspects(values).any())
    if perfect:
        yield (
            f"{quoted(perfect)} alone can tell the classes apart without a mistake. It stays in, "
            "as a measurement. If it is taken at or after inspection, leave it out with --drop."
        )
    if far_out:
        yield (
            f"Some values of {quoted(far_out)} lie far from the rest. They were used as they are; "
            "'andon check' lists them."
        )


def _remarks_on_classes(classes: Sequence[str], counts: Ints) -> Iterator[str]:
    for name, count in zip(classes, counts.tolist(), strict=True):
        if count == 1:
            yield f"Class '{name}' has only 1 row, so it cannot be both learnt and tested."
        elif count < _SMALL_CLASS:
            yield f"Class '{name}' has only {count} rows: too few to learn it well."


def _lots(column: pl.Series) -> Ints | None:
    """Each row's first row of the same lot, if the column makes enough lots of several rows."""
    if not _FEWEST_LOTS <= column.n_unique() <= len(column) / 2:
        return None
    codes = distinct_labels(column)[1]
    first = np.where(codes == UNLABELLED, np.arange(len(codes)), first_of_each(codes))
    return first if np.bincount(first).max() <= 0.4 * len(first) else None


def _time_column(table: Table) -> str | None:
    """Of the columns of dates that most rows have, the one that tells the most moments apart."""
    dated = [c for c in table.frame if c.dtype == pl.Datetime and c.count() > len(c) / 2]
    varying = (column for column in dated if column.min() != column.max())
    best = max(varying, key=lambda column: column.n_unique(), default=None)
    return None if best is None else best.name


def _clock(column: pl.Series) -> Floats:
    """Seconds in local time, so that days end at midnight. A gap takes the time above it."""
    if not column.count():
        raise InputError(f"--time names '{column.name}', which holds no times.")
    if isinstance(column.dtype, pl.Datetime):
        column = column.dt.replace_time_zone(None)
    return as_numbers(column.fill_null(strategy="forward").fill_null(strategy="backward"))
