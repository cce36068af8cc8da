"""Split separated text into a grid: with Polars where that is safe, else row by row."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from andon.errors import InputError
from andon.tables import limits
from andon.tables.body import LINE
from andon.tables.encoding import Bytes, release
from andon.tables.layout import HEAD_ROWS
from andon.tables.raw import RawRows
from andon.tables.separator import SPACES, WIDE_SPACES

N_CELLS = "n_cells"

_RAGGED = {LINE: pl.Int64, N_CELLS: pl.Int64}
_OPEN_BRACKET = re.compile(r"\[[^\]]*$|\([^)]*$")
_BATCH_ROWS = 20_000
_TAIL_LINES = 1000
_PROBED_CELLS = 100_000


@dataclass(frozen=True, slots=True)
class Grid:
    cells: pl.DataFrame
    # The rows with too few or too many cells, and their `N_CELLS`.
    ragged: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_RAGGED))
    has_long_rows: bool = False  # Of several lines.


def lines_of(utf8: Bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8-sig", newline="")


def records(
    lines: Iterable[str], separator: str, name: str, first_line: int = 1, is_whole: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line it starts in. A quote inside a cell is an ordinary character."""
    pending: list[str] = []

    def watched() -> Iterator[str]:
        for text in lines:
            pending.append(text)
            if separator == WIDE_SPACES:
                yield re.sub(r"  +", "\t", text.strip()) + "\n"
            else:
                yield text.strip().removeprefix("# ") + "\n" if separator == SPACES else text
        if is_whole and pending:
            raise csv.Error

    line, delimiter = first_line, "\t" if separator == WIDE_SPACES else separator
    try:
        for cells in csv.reader(watched(), delimiter=delimiter, skipinitialspace=True):
            if len(pending) > 1 and _are_whole_rows(pending, separator, len(cells)):
                raise csv.Error
            yield line, cells if pending[0].strip(" \r\n") else []
            line += len(pending)
            pending.clear()
    except csv.Error:
        raise InputError(
            f"Line {line} of '{name}' opens a quote (\") that it does not close, or holds a cell "
            "too long for a table. Mend that line."
        ) from None


def _are_whole_rows(lines: list[str], separator: str, width: int) -> bool:
    """Tell rows that vanished between two stray quotes from a remark of several lines."""
    is_chance = width == 1 or (width == 2 and len(lines) == 2)
    return not is_chance and all(line.count(separator) == width - 1 for line in lines)


def with_whole_brackets(cells: list[str], separator: str, width: int) -> list[str]:
    """Join the pieces of 'Zone[1,2]', if that leaves the row with `width` cells."""
    if len(cells) <= width:
        return cells
    joined: list[str] = []
    for cell in cells:
        if joined and _OPEN_BRACKET.search(joined[-1]):
            joined[-1] += separator + cell
        else:
            joined.append(cell)
    is_closed = not _OPEN_BRACKET.search(joined[-1])
    return joined if is_closed and len(joined) == width else cells


def split_exactly(rows: RawRows) -> Grid:
    """Split row by row, which is slow and takes any quoting."""
    width = rows.width
    lines = islice(lines_of(rows.utf8), rows.n_skipped, None)
    remaining = enumerate(records(lines, rows.separator, rows.name, rows.n_skipped + 1))
    schema = {**{str(index): pl.String for index in range(width)}, LINE: pl.Int64}
    batches, ragged, has_long_rows = [pl.DataFrame(schema=schema)], [], False
    while batch := list(islice(remaining, _BATCH_ROWS)):
        padded = []
        for index, (line, found) in batch:
            cells = with_whole_brackets(found, rows.separator, width)
            if is_long := any(map(str.strip, cells[width:])):
                cells[width - 1] = rows.separator.join(cells[width - 1 :])
            if is_long or len(cells) < width:
                ragged.append((rows.first_row + index, len(cells)))
            padded.append((*cells[:width], *[""] * (width - len(cells)), rows.first_row + index))
            has_long_rows = line != rows.n_skipped + 1 + index
        frame = pl.DataFrame(padded, schema=schema, orient="row")
        batches.append(frame.with_columns(pl.col(pl.String).replace("", None)))
        limits.check_shape(rows.name, n_rows=sum(map(len, batches)) - HEAD_ROWS)
    return Grid(pl.concat(batches), pl.DataFrame(ragged, _RAGGED, orient="row"), has_long_rows)


def split_quickly(
    rows: RawRows, n_cells: int, numeric: Mapping[int, type[pl.DataType]], decimal: str | None
) -> Grid | None:
    """Split into `n_cells` with Polars, or return None for a file too irregular to trust it with.

    The `numeric` columns are parsed on the way, which is three times as fast as casting text.
    Any of them for which that could differ from typing its text comes back as text.
    """
    if rows.separator == WIDE_SPACES or not rows.separator.isascii():
        return None
    is_quoted = rows.has_quoted_cells()
    if is_quoted and rows.last_lines(1).count(b'"') % 2:  # The file may be cut off in a cell.
        return None
    if pl.Int64 in numeric.values() and rows.has_leading_zeros():
        numeric = {index: dtype for index, dtype in numeric.items() if dtype != pl.Int64}
    if numeric and decimal == "," and rows.has_thousands_points():
        numeric = {}
    release(rows.utf8)
    try:
        columns = _parse(rows, n_cells, numeric, decimal, is_quoted)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    texts = [column for column in columns if column.dtype == pl.String]
    if any((extra.str.strip_chars() != "").any() for extra in columns[rows.width :]):
        return None
    if rows.separator == SPACES and any(column.has_nulls() for column in columns[: rows.width]):
        return None  # Polars takes every single space for a separator.
    if is_quoted and any(column.str.contains(r'^ +"|\n').any() for column in texts):
        return None

    first = rows.first_row
    lines = pl.int_range(first, first + len(columns[0]), dtype=pl.UInt32, eager=True).alias(LINE)
    grid = pl.DataFrame([*columns[: rows.width], lines])
    suspects = columns[rows.width - 1].is_null().arg_true()
    if suspects.is_empty():
        return Grid(grid)
    # Polars pads a short row in silence. A full count of separators shows that there was none.
    if suspects[0] < len(lines) - _TAIL_LINES and n_cells > 1:
        counts = (column.str.count_matches(rows.separator, literal=True) for column in texts)
        n_inside = sum(int(count.sum()) for count in counts) if is_quoted else 0
        if rows.count(rows.separator) - n_inside == len(lines) * (n_cells - 1):
            return Grid(grid)
    return Grid(grid, _short_rows(rows, suspects, len(lines), is_quoted))


def _parse(
    rows: RawRows,
    n_cells: int,
    numeric: Mapping[int, type[pl.DataType]],
    decimal: str | None,
    is_quoted: bool,
) -> list[pl.Series]:
    def scan(
        dtypes: Mapping[int, type[pl.DataType]], ignore_errors: bool = False, part: bytes = b""
    ) -> pl.LazyFrame:
        return pl.scan_csv(
            part or rows.path or bytes(rows.utf8),
            has_header=False,
            separator=rows.separator,
            quote_char='"' if is_quoted else None,
            skip_lines=0 if part else rows.n_skipped,
            schema={str(index): dtypes.get(index, pl.String) for index in range(n_cells)},
            missing_columns="insert",
            decimal_comma=decimal == ",",
            ignore_errors=ignore_errors,
            glob=False,
        )

    try:
        return scan(numeric).collect().get_columns()
    except pl.exceptions.ComputeError:
        pass
    # Some cell is no number. It is read as a gap, and its column again as text.
    n_probed = _PROBED_CELLS // n_cells
    with warnings.catch_warnings(record=True) as complaints:  # Of stray quotes, otherwise errors.
        warnings.simplefilter("always")
        head = rows.utf8[rows.start() : rows.start(n_probed)]
        start, start_as_text = (scan(dtypes, True, head).collect() for dtypes in (numeric, {}))
        n_sound = len(numeric) - len(_with_other_gaps(start, start_as_text))
        cells = scan(numeric, ignore_errors=True).collect() if 2 * n_sound >= n_cells else None
    if cells is None or complaints:
        return scan({}).collect().get_columns()
    # The gaps of a footer would make that all of them, and show in the last lines alone.
    tail = scan({}, part=rows.last_lines(min(cells.height, n_probed, _TAIL_LINES))).collect()
    suspects = _with_other_gaps(cells, tail)
    if 4 * len(suspects) > n_cells:  # Counting the blanks costs less than keeping all that text.
        blanks = scan({}).select(suspects).null_count().collect(engine="streaming").row(0)
        suspects = [n for n, k in zip(suspects, blanks, strict=True) if k != cells[n].null_count()]
    texts = scan({}).select(suspects).collect()
    return [texts.get_column(column.name, default=column) for column in cells]


def _with_other_gaps(cells: pl.DataFrame, other: pl.DataFrame) -> list[str]:
    return [c.name for c in other if c.null_count() != cells[c.name].null_count()]


def _short_rows(rows: RawRows, suspects: pl.Series, n_rows: int, is_quoted: bool) -> pl.DataFrame:
    """Count the cells in the lines of `suspects`, the rows that end in a gap."""
    n_needed = n_rows - suspects[0]
    is_tail = n_needed <= _TAIL_LINES
    source = b"-\n" + rows.last_lines(n_needed) if is_tail else rows.path or bytes(rows.utf8)
    whole_lines = pl.scan_csv(
        source,
        has_header=False,
        separator="\x01",
        quote_char=None,
        schema={"text": pl.String},
        truncate_ragged_lines=True,
        glob=False,
    )
    text = whole_lines.collect().to_series().tail(n_needed)
    text = text.gather(suspects - suspects[0]).fill_null("")
    if is_quoted:
        text = text.str.replace_all('"[^"]*"', "x")
    n_cells = text.str.count_matches(rows.separator, literal=True) + 1
    n_cells = n_cells.set(text.str.strip_chars(" \r") == "", 0)
    is_short = n_cells < rows.width
    lines = suspects.filter(is_short) + rows.first_row
    return pl.DataFrame({LINE: lines, N_CELLS: n_cells.filter(is_short)}).cast(pl.Int64)
