"""Tell a measured result from classes."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import polars as pl

from andon._arrays import Floats
from andon.dataset import numbers
from andon.dataset.roles import as_numbers
from andon.dataset.rows import RowNames
from andon.dataset.target import MAX_CLASSES, Measurement, NoClassesError
from andon.guesses import Guesses
from andon.messages import option, say
from andon.tables.detection_limits import with_limits_as_numbers
from andon.tables.numbers import choose_decimal
from andon.tables.options import ReadOptions
from andon.tables.reader import read
from andon.tables.table import Table

# Whether a job takes a measurement. Many whole numbers may be codes of defects: "gladly" takes them
# for one anyway, and "surely" takes any numbers.
Welcome = Literal["never", "maybe", "gladly", "surely"]

_MOST_GRADES = 10


def read_measurement(
    table: Table, columns: Sequence[str], options: ReadOptions, guesses: Guesses, welcome: Welcome
) -> Measurement | None:
    """The column was read as text, so that no label would be blanked. Numbers are read anew."""
    name, own, notes = columns[0], table, tuple[str, ...]()
    column, declared = table.frame[name], table.roles.get(name)
    if len(columns) > 1 or declared not in (None, "number") or column.n_unique() == 1:
        return None
    is_given = bool(declared) or welcome == "surely"
    has_limits = name in table.limits
    if not column.dtype.is_numeric() and (
        is_given or has_limits or guesses.recall("measured") or _may_be_measured(column)
    ):
        decimal, note = (options.decimal, None) if options.decimal else _decimal(table, column)
        spelling = ReadOptions(decimal=decimal, missing=options.missing)
        own = read(column.to_frame(), spelling, keep_blank_rows=True)
        name, notes = own.frame.columns[0], (*own.notes, *filter(None, [note]))
    column = own.frame[name]
    if not (column.dtype.is_numeric() and column.count()):
        guesses.settle("measured", False)
        return None
    if column.has_nulls():
        column = with_limits_as_numbers(own).frame[name]
    values = as_numbers(column.extend_constant(None, table.frame.height - len(column)))
    values = np.where(np.isfinite(values), values, np.nan)
    unit = table.units.get(columns[0]) or own.units.get(name, "")
    likely = has_limits or _looks_measured(values[~np.isnan(values)], bool(unit), welcome)
    if not (is_given or guesses.settle("measured", likely)):
        return None
    is_open = not (is_given or has_limits or unit or guesses.recall("measured"))
    others = (column for column in table.frame if column.name not in columns)
    if welcome == "maybe" and is_open and _may_count_defects(values, others):
        remedy = option("roles", {columns[0]: "number"})
        raise NoClassesError(
            f"'{columns[0]}' holds small whole numbers.",
            say("If it is a measurement, give its limits, or {}.", remedy),
        )
    return Measurement(columns=tuple(columns), values=values, unit=unit, notes=notes)


def _decimal(table: Table, column: pl.Series) -> tuple[str | None, str | None]:
    """The column had no say in the file's decimal mark, and may be the only one with decimals."""
    cells = column.cast(pl.String).str.extract(r"(\d[\d.,]*)")
    of_file = next((guess.value for guess in table.guesses if guess.code == "decimal"), None)
    separator = next((how.separator for how in table.readings), None)
    mark, note = choose_decimal([cells], separator, RowNames(table).name, of_file)
    return mark or of_file, None if of_file else note


def _may_be_measured(text: pl.Series) -> bool:
    labels = text.drop_nulls().unique(maintain_order=True).head(1000).cast(pl.String)
    return len(labels) > 2 and 2 * labels.str.contains(r"^\W*\d").sum() > len(labels)


def _may_count_defects(values: Floats, others: Iterable[pl.Series]) -> bool:
    """Counts scatter by at least their root, and another column counts the parts that were made."""
    known = values[~np.isnan(values)]
    if not numbers.is_whole(known) or known.min() < 0 or 2 * known.var() < known.mean():
        return False
    for column in others:
        if column.dtype.is_numeric() and column.count():
            made = as_numbers(column)
            if not (made < values).any() and np.nanmedian(made) > 2 * np.median(known):
                made = made[~np.isnan(made)]
                if numbers.is_whole(made) and not numbers.counts_rows(made, whole=True):
                    return True
    return False


def _looks_measured(values: Floats, has_unit: bool, welcome: Welcome) -> bool:
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) <= 2:
        return False
    if has_unit:
        return True
    if not numbers.is_whole(values):
        # Codes such as 1.1 and 2.3 stand beside a 0 for all the good parts.
        return bool(2 * (values == 0).sum() < len(values) or len(levels) > 30)
    if len(levels) <= _MOST_GRADES:
        # Grades start near 1. A hardness of 58 to 63 does not, and its commonest value lies inside.
        is_run = len(levels) > 4 and np.median(np.diff(levels)) == 1
        return bool(is_run and levels[0] > _MOST_GRADES and 0 < counts.argmax() < len(levels) - 1)
    if welcome == "gladly":
        return True
    if numbers.counts_rows(values, True) or numbers.are_serials(values, len(levels)):
        return False
    # Among codes one, for the good parts, is far commoner than the others.
    is_spread = 5 * counts.max() < len(values) and numbers.shape_of(values) != "names"
    return bool(is_spread or len(levels) > MAX_CLASSES or numbers.is_bell_shaped(values))
