"""Cut the data out of a grid: drop empty rows, repeated headers, footers and empty margins."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from operator import or_

import numpy as np
import polars as pl

from andon import vocabulary
from andon.errors import InputError
from andon.messages import counted, option, quoted, say
from andon.tables.blocks import Block, find_blocks
from andon.tables.forms import refuse_form
from andon.tables.layout import Layout, column_names
from andon.tables.limits import check_shape
from andon.tables.names import distinct_names
from andon.tables.numbers import is_number, parse_numbers
from andon.tables.profile import RULE, Profile, Row, as_rows, labels_figures, n_filled
from andon.tables.raw_table import RawTable
from andon.tables.request import Request
from andon.tables.subheaders import LimitRow
from andon.tables.table import Reading
from andon.tables.tolerances import add_limits

LINE = "line"  # Beside the grid's columns "0", "1", ...: where the row stands in its file.

_TAIL_ROWS = 12
_SUMMED_COLUMNS = 10
_FEW_SUSPECTS = 20  # So few rows are looked at faster whole than column by column.
_FORM_ROWS, _FORM_COLUMNS = 100, 40


def cut_body(
    grid: pl.DataFrame,
    layout: Layout,
    name: str,
    reading: Reading,
    request: Request,
    empty_lines: Sequence[int] = (),
    odd_lines: Sequence[int] = (),
) -> RawTable:
    """Turn the grid's rows below the header into a table.

    `empty_lines` hold not even separators, and `odd_lines` a rare number of cells.
    """
    notes = list(layout.notes)
    if layout.is_ruled or (odd_lines and _has_rule(grid, odd_lines)):
        grid = _without_rules(grid, layout, notes)
    grid, limit_rows = _without_repeated_limits(grid, layout, notes)
    *columns, _ = grid
    is_blank = _blank_rows(columns)
    if odd_lines or is_blank.any():
        odd_rows = grid[LINE].is_in(odd_lines).arg_true()
        names = column_names(layout, len(columns))
        given = {} if request.header_row else replace(request, hints={}).declared(names)
        numbers = [place for place, title in enumerate(names) if given.get(title) == "number"]
        blocks = find_blocks(grid.drop(LINE), layout.names, is_blank, odd_rows, numbers)
        if blocks:
            is_kept = _outside(blocks, grid[LINE], name, names, request, notes)
            grid, is_blank = grid.filter(is_kept), is_blank.filter(is_kept)
    footer = _find_footer(grid, is_blank, reading.decimal)
    if footer.height:
        labels = [next(filter(None, row)) for row in as_rows(footer.drop(LINE))]
        dropped = f"{counted(footer.height, 'row')} of totals or remarks at the end"
        first = footer[LINE][0]
        notes.append(say("Dropped {}, from row {}: {}.", dropped, first, quoted(labels, 3)))
    is_data = ~is_blank & (grid[LINE] < footer[LINE][0]) if footer.height else ~is_blank
    for rows, what in (
        (_repeated_headers(grid, layout), "with the header again"),
        (_subtotals(grid, is_data), "of subtotals"),
    ):
        if rows is not None and (rows := rows & is_data).any():
            count, first = counted(int(rows.sum()), "row"), grid[LINE].filter(rows)[0]
            notes.append(say("Dropped {} {}, first row {}.", count, what, first))
            is_data &= ~rows
    if not is_data.any():
        raise InputError(f"'{name}' has a header but no rows of data.")

    if is_blank.any():
        empty = pl.Series(empty_lines, dtype=grid[LINE].dtype)
        is_empty_row = is_blank & ~grid[LINE].is_in(empty.implode())
        if request.keep_blank_rows:
            is_data |= is_empty_row & (grid[LINE] < grid[LINE].filter(is_data)[-1])
        if n_dropped := int((is_empty_row & ~is_data).sum()):
            notes.append(say("Dropped {}.", counted(n_dropped, "empty row")))
    n_rows = int(is_data.sum())
    check_shape(name, n_rows=n_rows)
    if n_rows < grid.height:
        grid = grid.head(n_rows) if is_data.head(n_rows).all() else grid.filter(is_data)

    cells = pl.DataFrame(grid.get_columns()[:-1])
    raw = RawTable(name=name, cells=cells, reading=reading, lines=grid[LINE], notes=notes)
    places = _name_columns(raw, layout)
    if limit_rows:
        add_limits(raw, limit_rows, places)
    if request.header_row is None and not request.declared(raw.cells.columns):
        refuse_form(name, layout.names, as_rows(raw.cells[:_FORM_ROWS, :_FORM_COLUMNS]))
    return raw


def _without_repeated_limits(
    grid: pl.DataFrame, layout: Layout, notes: list[str]
) -> tuple[pl.DataFrame, list[LimitRow]]:
    """Drop the limits beneath each repeated header, and return those that hold for all rows."""
    is_header = _repeated_headers(grid, layout) if layout.limit_rows else None
    if is_header is None or layout.header is None or not is_header.any():
        return grid, layout.limit_rows
    is_repeat, are_same = is_header & False, True
    for row in layout.limit_rows:
        labels = grid.to_series(row.cells.index(row.label)).cast(pl.String).str.strip_chars()
        own = (is_header.shift(row.index - layout.header) & (labels == row.label)).fill_null(False)
        figures = list(filter(None, row.cells))
        others = as_rows(grid.drop(LINE).filter(own).unique())
        are_same &= all(list(filter(None, other)) == figures for other in others)
        is_repeat |= own
    if not are_same:
        notes.append(say("Skipped the rows of limits, which change from one header to the next."))
    return grid.filter(~is_repeat), layout.limit_rows if are_same else []


def _has_rule(grid: pl.DataFrame, lines: Sequence[int]) -> bool:
    first = grid.to_series(0).gather(grid[LINE].search_sorted(pl.Series(lines)))
    return first.dtype == pl.String and bool(first.str.contains(RULE).any())


def _without_rules(grid: pl.DataFrame, layout: Layout, notes: list[str]) -> pl.DataFrame:
    """Drop the lines that a printed list draws, and its page titles outside the frame."""
    cells = [pl.col(name).cast(pl.String).str.strip_chars() for name in grid.columns[:-1]]
    is_empty = [cell.fill_null("") == "" for cell in cells]
    is_drawn = [cell.str.contains(RULE).fill_null(False) for cell in cells]
    is_rule = pl.any_horizontal(is_drawn) & pl.all_horizontal(map(or_, is_drawn, is_empty))
    if len(cells) > 2 and layout.names[:1] == [""]:
        is_rule |= ~is_empty[0] & pl.all_horizontal(is_empty[1:])
    kept = grid.filter(~is_rule)
    if n_dropped := grid.height - kept.height:
        notes.append(say("Dropped {} of dashes or page titles.", counted(n_dropped, "row")))
    return kept


def _outside(
    blocks: Sequence[Block],
    lines: pl.Series,
    name: str,
    names: Row,
    request: Request,
    notes: list[str],
) -> pl.Series:
    """Mark the rows outside `blocks`. Refuse to choose between two tables of like weight."""
    is_kept = np.ones(len(lines), bool)
    for block in blocks:
        is_kept[block.start : block.end] = False
    if headings := [lines[block.start] for block in blocks if block.is_heading]:
        count = counted(len(headings), "time")
        notes.append(say("Dropped the repeated header: {}, first in row {}.", count, headings[0]))
    if others := [block for block in blocks if not block.is_heading]:
        n_rows = sum(block.end - block.start for block in others)
        rival = next((block for block in others if block.word_column is not None), others[0])
        first, label = lines[rival.start], quoted([rival.label])
        is_alike = rival.word_column is not None
        if (is_alike or n_rows > max(_TAIL_ROWS, is_kept.sum())) and not request.header_row:
            question = say("'{}' holds a second table, from row {}: {}. ", name, first, label)
            question += say("Give the row of names of the one to read, with {header_row}.")
            if rival.word_column is not None:
                role = option("roles", {names[rival.word_column]: "number"})
                question += say(" If the same table goes on there, give {}.", role)
            raise InputError(question)
        left = say("Left out another block of {}, from row {}: ", counted(n_rows, "row"), first)
        notes.append(left + say("{}. To read it instead, use {header_row}.", label))
    return pl.Series(is_kept)


def _is_blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return ~column.str.contains(r"\S").fill_null(False)
    return column.is_null()


def _blank_rows(cells: Sequence[pl.Series]) -> pl.Series:
    """Narrow the suspects column by column, so that a full table costs one look."""
    columns = sorted(cells, key=lambda column: (column.dtype == pl.String, column.null_count()))
    is_blank = _is_blank(columns[0])
    rows = is_blank.arg_true()
    for n_seen, column in enumerate(columns[1:]):
        if not len(rows) or len(rows) <= _FEW_SUSPECTS < n_seen:
            break
        rows = rows.filter(_is_blank(column.gather(rows)))
    if 0 < len(rows) <= _FEW_SUSPECTS:
        rows = rows.filter([not any(row) for row in as_rows(pl.DataFrame(columns)[rows])])
    return (is_blank & False).scatter(rows, True)


def _find_footer(grid: pl.DataFrame, is_blank: pl.Series, decimal: str | None) -> pl.DataFrame:
    last_rows = (~is_blank).arg_true().tail(3 * _TAIL_ROWS)
    start = last_rows[0] if len(last_rows) else 0
    tail = grid.slice(start) if len(last_rows) == grid.height - start else grid[last_rows]
    rows = [row[:-1] for row in as_rows(tail)]
    n_sure = max(len(rows) - _TAIL_ROWS, (len(rows) + 1) // 2)
    profile = Profile(rows[:n_sure])
    end = len(rows)
    while end > n_sure and _is_footer(rows[end - 1], rows[:n_sure], profile, rows[end - 2 :]):
        end -= 1
    if end > 3 and _stands_out(rows[end - 1], rows[: end - 1]):
        end -= _ends_in_sums(grid.filter(grid[LINE] <= tail[LINE][end - 1]), decimal or ".")
    return tail.slice(end)


def _stands_out(row: Row, above: list[Row]) -> bool:
    """Tell cheaply whether a row might be one of sums: it has no words, and longer numbers."""

    def n_digits(cell: str) -> int:
        return len(re.sub(r"[.,]\d*$", "", cell.lstrip("-0")))

    filled = [(index, cell) for index, cell in enumerate(row) if cell][:_SUMMED_COLUMNS]
    if not all(is_number(cell) for _, cell in filled):
        return False
    return any(all(n_digits(other[i]) < n_digits(cell) for other in above) for i, cell in filled)


def _ends_in_sums(grid: pl.DataFrame, decimal: str) -> bool:
    """Recognise a totals row without a label: each of its numbers is the sum of those above."""
    filled = [column for column in grid.drop(LINE) if not _is_blank(column.tail(1))[0]]
    n_sums = 0
    for column in filled[:_SUMMED_COLUMNS]:
        numbers = parse_numbers(column, decimal) if column.dtype == pl.String else column
        last, above = numbers[-1], numbers.head(-1)
        if last is None or not math.isclose(last, above.sum(), rel_tol=1e-3):
            return False
        n_sums += int((above != 0).sum()) > 2
    return n_sums >= (1 if len(filled) < grid.width - 1 else 2)


def _is_footer(row: Row, data: list[Row], profile: Profile, neighbours: list[Row]) -> bool:
    position, label = next((index, cell) for index, cell in enumerate(row) if cell)
    if any(other[position] == label for other in data):
        return False
    if re.match(vocabulary.TOTAL_ROW, label):
        return True
    is_sparse = n_filled(row) < min(map(n_filled, data))
    if labels_figures(label):
        # Max may be the operator, unless the row differs in more than that or is one of several.
        n_labelled = sum(
            bool(labels_figures(cell) or re.match(vocabulary.TOTAL_ROW, cell))
            for cell in (other[position] for other in neighbours)
        )
        return position in profile.value_columns or is_sparse or n_labelled > 1
    n_fitting, n_foreign = profile.judge(row)
    is_remark = n_foreign > 0 or (position == 0 and bool(vocabulary.REMARK.match(label)))
    is_short = n_filled(row) <= 2 and is_sparse
    return is_remark and is_short and (not n_fitting or label.endswith(":"))


def _repeated_headers(grid: pl.DataFrame, layout: Layout) -> pl.Series | None:
    """Find the headers of exports that were pasted one below another."""
    places = [str(index) for index, name in enumerate(layout.names) if name]
    if len(places) < 2 or any(grid[place].dtype != pl.String for place in places):
        return None
    named = [(grid[place], layout.names[int(place)]) for place in places]
    last, last_name = named[-1]
    is_header = last.str.contains(last_name, literal=True).fill_null(False)
    for column, name in named if is_header.any() else ():
        is_header &= (column.str.strip_chars("\ufeff ") == name).fill_null(False)
    return is_header


def _subtotals(grid: pl.DataFrame, is_data: pl.Series) -> pl.Series | None:
    """Find rows labelled as totals that lack what others fill, or stand among times or numbers."""
    first = grid.to_series(0)
    if first.dtype != pl.String:
        return None
    rows = first.str.contains(vocabulary.TOTAL_ROW).fill_null(False) & is_data
    if not rows.any():
        return None
    is_other = ~rows & is_data
    for column in grid.drop(LINE):
        if _is_blank(column.filter(rows)).all() and not _is_blank(column.filter(is_other)).any():
            return rows
    others = Profile(as_rows(grid.drop(LINE).filter(is_other).head(20)))
    return rows if 0 in others.value_columns else None


def _name_columns(raw: RawTable, layout: Layout) -> dict[str, int]:
    """Name the columns, drop those with neither a name nor a value, and return their places."""
    written = [*layout.names, *[""] * raw.cells.width]
    kept = [
        index
        for index, column in enumerate(raw.cells)
        if written[index] or not (_is_blank(column.head(20)).all() and _is_blank(column).all())
    ]
    if layout.header is None:  # Without names, only position tells the columns apart.
        kept = list(range(kept[0], kept[-1] + 1))
    names = distinct_names([written[index] for index in kept])
    columns = raw.cells.get_columns()
    raw.cells = pl.DataFrame({name: columns[i] for name, i in zip(names, kept, strict=True)})
    units = dict(enumerate(layout.units))
    raw.units = {name: units[i] for name, i in zip(names, kept, strict=True) if units.get(i)}
    seen: set[str] = set()
    renamed = []
    for name, index in zip(names, kept, strict=True):
        if layout.header is not None and (not written[index] or written[index] in seen):
            renamed.append(name)
        seen.add(written[index])
    if renamed:
        note = say("Renamed columns whose name was blank or repeated: {}.", quoted(renamed))
        raw.notes.append(note)
    return dict(zip(names, kept, strict=True))
