"""Each cell as the source spelt it, and new values spelt alike, so the table reads the same."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from andon.dataset.roles import as_numbers
from andon.errors import InputError
from andon.jobs.clean.options import CleanOptions
from andon.tables.reader import read
from andon.tables.table import Table
from andon.tables.words import unit_in_name

_MANY_CELLS = 2_000_000
_PROBED_ROWS = 1000


@dataclass(frozen=True, slots=True)
class Spelling:
    table: Table
    texts: pl.DataFrame | None  # The source's own text, where typing it lost something
    separator: str
    decimal: str

    @classmethod
    def of(cls, table: Table, options: CleanOptions) -> Self:
        first = table.readings[0] if table.readings else None
        decimal = (first and first.decimal) or "."
        separator = (first and first.separator) or ","
        if separator not in tuple(",;\t|") or separator == decimal:
            separator = "," if decimal == "." else ";"
        return cls(table, _read_as_text(table, options), separator, decimal)

    def cells(self, name: str) -> pl.Series:
        """A column for the CSV file. It is text, unless it prints as the source had it anyway."""
        table, values = self.table, self.table.frame[name]
        is_foreign = values.dtype.is_numeric() and self._has_other_mark(name)
        if self.texts is not None and not is_foreign:
            return self.texts[name]
        written = table.written(name)
        if not values.dtype.is_numeric() or not (self.decimal == "," or is_foreign):
            return written
        if is_kept_as_text(table, name) and not is_foreign:
            return written
        numbers = self._marked(values.cast(pl.String)) + self._ending(written)
        return numbers.fill_null(written.cast(pl.String)).alias(name)

    def like(self, new: pl.Series, cells: pl.Series) -> pl.Series:
        """Write values as their column does: its decimal mark, its fixed decimals, its unit."""
        text = new.cast(pl.String)
        if not new.dtype.is_numeric() or cells.dtype != pl.String:
            return text
        values = as_numbers(self.table.frame[cells.name])
        rows = np.flatnonzero(~np.isnan(values))
        rows = rows[:: len(rows) // _PROBED_ROWS + 1]
        known = cells[rows]
        # A column may have a mark of its own. It shows in the cells that are no whole numbers.
        fractions = cells[rows[values[rows] % 1 != 0]]
        marks = fractions.str.extract(r"([.,])\d+(?:[eE][-+]?\d+)?\D*$").drop_nulls()
        mark = marks.mode().sort()[0] if len(marks) else self.decimal
        places = known.str.extract(rf"^[^eE]*[{mark}](\d+)(?:\s*[^\deE\s].*)?$").str.len_chars()
        if not places.has_nulls() and places.n_unique() == 1:
            fixed = new.cast(pl.Decimal(38, min(places[0], 15)), strict=False).cast(pl.String)
            text = fixed.zip_with((fixed.cast(pl.Float64) == new).fill_null(False), text)
        elif places.has_nulls():
            text = text.str.strip_suffix(".0")
        text = text if mark == "." else text.str.replace(".", mark, literal=True)
        return text + ending if (ending := self._ending(known)) else text

    def units_row(self, cells_have_units: bool) -> dict[str, str]:
        """The units that would be lost without a row of their own."""
        table = self.table
        if not any(reading.format in ("text", "workbook") for reading in table.readings):
            return {}
        return {
            name: unit
            for name, unit in table.units.items()
            if unit != unit_in_name(name) and not (cells_have_units and has_units(table, name))
        }

    def _has_other_mark(self, name: str) -> bool:
        """Whether a column comes, even in part, from a file with another decimal mark."""
        for plan in (match.plan for match in self.table.joins if name in match.plan.added):
            return plan.decimal != self.decimal
        return len({reading.decimal for reading in self.table.readings}) > 1

    def _marked(self, text: pl.Series) -> pl.Series:
        return text.str.replace(".", self.decimal, literal=True)

    def _ending(self, cells: pl.Series) -> str:
        unit = self.table.units.get(cells.name, "")
        if not unit or cells.dtype != pl.String:
            return ""
        return next((end for end in (f" {unit}", unit) if cells.str.ends_with(end).any()), "")


def is_kept_as_text(table: Table, name: str) -> bool:
    """Whether the reader kept a column's text beside its values, as for '12,5 mm' or 1.10."""
    return any(o.rows is None and o.cells.dtype == pl.String for o in table.originals.get(name, ()))


def has_units(table: Table, name: str) -> bool:
    """Whether a column of numbers has its unit in its cells."""
    unit = table.units.get(name)
    if not (unit and table.frame[name].dtype.is_numeric() and is_kept_as_text(table, name)):
        return False
    return bool(table.written(name).str.ends_with(unit).any())


def _read_as_text(table: Table, options: CleanOptions) -> pl.DataFrame | None:
    """Read text files a second time, untyped. Keeping their text at first would slow every job."""
    kinds = {(reading.format, reading.decimal) for reading in table.readings}
    if (
        {kind for kind, _ in kinds} != {"text"}
        or len(kinds) > 1
        or isinstance(options.source, Table)
    ):
        return None
    if not all(path.is_file() for path in table.paths) or _prints_as_its_source(table):
        return None
    rows = {reading.header_row for reading in table.readings}
    header_row = rows.pop() if len(rows) == 1 else options.header_row
    plain = replace(options.reading, roles=None, missing=[], header_row=header_row)
    try:
        again = read(options.source, plain, dict.fromkeys(table.frame.columns, "category"), True)
    except InputError:
        return None
    is_same = np.array_equal(again.row_numbers(), table.row_numbers())
    return again.frame if is_same and again.frame.columns == table.frame.columns else None


def _prints_as_its_source(table: Table) -> bool:
    """Whether a large file's start shows that there is no spelling to keep, which saves memory."""
    if table.frame.height * table.frame.width < _MANY_CELLS or len(table.paths) > 1:
        return False
    rows = np.arange(min(table.frame.height, _PROBED_ROWS, _MANY_CELLS // 10 // table.frame.width))
    start = pl.DataFrame([table.written(name, rows) for name in table.frame.columns])
    printed = start.write_csv(include_header=False).encode()
    with table.paths[0].open("rb") as file:
        return printed in file.read(2 * len(printed) + 2**20).replace(b"\r\n", b"\n")
