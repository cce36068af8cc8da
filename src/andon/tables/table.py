"""A table as read, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from andon._arrays import Ints
from andon.guesses import Guess
from andon.tables.options import DeclaredRole


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """How one source was read. What does not apply to its format is None."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None  # 0: the file has no header.
    sheet: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """What the rows under a file's header say that a column should be."""

    nominal: float | None = None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True, slots=True)
class Original:
    """Cells as the source held them: those at `rows`, or the whole column.

    A column of times may have a `layout`, which spells all its other cells.
    """

    cells: pl.Series
    rows: pl.Series | None = None
    layout: str | None = None

    def at(self, rows: Ints) -> "Original":
        """Return the original of a column that holds only these ascending `rows`."""
        if self.rows is None:
            return Original(self.cells[rows])
        held = self.rows.to_numpy()
        _, own, places = np.intersect1d(held, rows, assume_unique=True, return_indices=True)
        return Original(self.cells[own], pl.Series(places), self.layout)

    def restore(self, column: pl.Series) -> pl.Series:
        if self.rows is None:
            return self.cells.alias(column.name)
        if self.layout:
            column = column.dt.to_string(self.layout)
        dtype = pl.String if pl.String in (column.dtype, self.cells.dtype) else column.dtype
        column = column.cast(dtype).clone()
        return column.scatter(self.rows, self.cells.cast(dtype)) if len(self.rows) else column


@dataclass(frozen=True, slots=True, kw_only=True)
class JoinPlan:
    """How a table was joined, so that a later export of it can be joined alike."""

    name: str = ""
    columns: tuple[str, ...] = ()  # That it brought, under their own names
    added: tuple[str, ...] = ()  # What they became
    asked: tuple[str, ...] = ()  # The option `on` as it was given
    on: tuple[str, ...] = ()
    take: str = ""  # first, last or summary by key; by time it is empty.
    steady: tuple[str, ...] = ()  # The same in all rows of a key, and so not summarised
    label: str = ""  # Names what each of a key's rows measures, and so each gets its own columns
    tags: str = ""  # The column of tags, if the table was such a list
    span: float = 0  # Seconds, as are the next two
    lag: float = 0
    stale: tuple[float, ...] = ()  # For each of `columns`
    is_stale_given: bool = False
    timezone: str = ""
    separator: str = ""
    decimal: str = ""
    date_order: str = ""
    gap_columns: tuple[str, ...] = ()  # For each of `gap_codes`
    gap_codes: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Match:
    """How many rows of the main table a join found something for."""

    plan: JoinPlan
    n_rows: int
    n_matched: int
    share_used: float  # Of the other table's keys
    unmatched: tuple[str, ...]  # A few keys of the main table
    unused: tuple[str, ...]  # And of the other


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    """Typed columns, with a note for every guess, dropped row and blanked cell."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    guesses: tuple[Guess, ...] = field(default=(), repr=False)
    name: str = "table"
    paths: tuple[Path, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    gap_codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    roles: Mapping[str, DeclaredRole] = field(default_factory=dict)
    prefers_xlsx: bool = False
    readings: tuple[Reading, ...] = ()  # One for each source, in order.
    originals: Mapping[str, tuple[Original, ...]] = field(default_factory=dict, repr=False)
    lines: pl.Series | None = field(default=None, repr=False)
    files: pl.Series | None = field(default=None, repr=False)  # Each row's, if there are several
    limits: Mapping[str, Limits] = field(default_factory=dict)
    lot_columns: tuple[str, ...] = ()  # Rows with one value of such a column share a joined row.
    joins: tuple[Match, ...] = field(default=(), repr=False)
    conditions: tuple[str, ...] = ()  # That all rows meet
    # The option that was carried out, so that to type a column again is not to join again
    joined_by: object = field(default=None, repr=False, compare=False)
    is_pivoted: bool = False

    def row_numbers(self, rows: Ints | None = None) -> Ints:
        """Number the rows as Excel would show each one's own file; from 1 for other sources."""
        if self.lines is None:
            return (np.arange(self.frame.height) if rows is None else rows) + 1
        return (self.lines if rows is None else self.lines[rows]).cast(pl.Int64).to_numpy()

    def at(self, rows: Ints) -> "Table":
        """Keep these ascending `rows`, under the numbers that they had."""
        return replace(
            self,
            frame=self.frame[rows],
            originals={
                name: tuple(original.at(rows) for original in own)
                for name, own in self.originals.items()
            },
            lines=pl.Series(self.row_numbers(rows)),
            files=None if self.files is None else self.files.gather(rows),
        )

    def as_written(self) -> pl.DataFrame:
        """Return the frame with blanked cells put back and times as the source spelled them."""
        return pl.DataFrame([self.written(name) for name in self.frame.columns])

    def written(self, name: str, rows: Ints | None = None) -> pl.Series:
        """Do as `as_written` for one column, or for some of its rows in ascending order."""
        column = self.frame[name] if rows is None else self.frame[name][rows]
        for original in reversed(self.originals.get(name, ())):
            column = (original if rows is None else original.at(rows)).restore(column)
        return column
