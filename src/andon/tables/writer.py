"""Write a frame as CSV, xlsx or Parquet, whole or not at all."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from andon._files import atomic_output
from andon.errors import OutputError
from andon.tables.columns import as_text
from andon.tables.formulas import shield
from andon.tables.words import is_unit

EXCEL_ROWS = 1_048_575  # Below the header.
_EXCEL_COLUMNS = 16_384
_EXCEL_CELL_CHARS = 32_767
_EXCEL_WHOLE_NUMBERS = 10**15
_CLOCK = r"^\d{2,5}:[0-5]\d:[0-5]\d(\.\d+)?$"
_READING = r"^-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?$"  # As a float prints, so not 007 or 4711.10


def check_writable_format(path: str | Path) -> None:
    """Raise unless the extension of `path` names a format that can be written."""
    if Path(path).suffix.lower() not in (".csv", ".xlsx", ".parquet"):
        raise OutputError(
            f"Cannot tell how to write '{path}'. End its name in .csv, .xlsx or .parquet."
        )


def write_table(
    rows: pl.DataFrame | Iterable[pl.DataFrame],
    path: str | Path,
    *,
    separator: str = ",",
    units: Mapping[str, str] | None = None,
) -> None:
    """Write a frame, or its pieces in turn, in the format that the extension of `path` names.

    `separator` parts the cells of a CSV file. There and in xlsx, `units` go under the header.
    """
    check_writable_format(path)
    path = Path(path)
    pieces = [rows] if isinstance(rows, pl.DataFrame) else rows
    with atomic_output(path) as temporary:
        try:
            if path.suffix.lower() == ".csv":
                _write_csv(pieces, temporary, separator, units or {})
            elif path.suffix.lower() == ".xlsx":
                _write_xlsx(pieces, temporary, units or {})
            else:
                _write_parquet(pieces, temporary)
        except pl.exceptions.ComputeError as error:
            if "IO error" not in str(error):  # Which is how Parquet reports a full disk.
                raise
            raise OSError(str(error).partition("IO error: ")[2]) from error


def _units_row(names: list[str], units: Mapping[str, str]) -> list[str | None]:
    """Brackets make the reader know a unit that is not in its list."""
    found = map(units.get, names)
    return [unit if not unit or is_unit(unit) else f"[{unit}]" for unit in found]


def _write_csv(
    pieces: Iterable[pl.DataFrame], path: Path, separator: str, units: Mapping[str, str]
) -> None:
    with path.open("wb") as file:
        for number, frame in enumerate(pieces):
            names = shield(pl.Series(frame.columns, dtype=pl.String))
            columns = {name: _for_csv(column) for name, column in zip(names, frame, strict=True)}
            parts = [pl.DataFrame(columns)]
            if units and not number:
                row = shield(pl.Series(_units_row(frame.columns, units), dtype=pl.String))
                parts.insert(0, row.to_frame().transpose(column_names=names))
            for place, part in enumerate(parts):
                is_top = not (number or place)
                part.write_csv(file, include_bom=is_top, include_header=is_top, separator=separator)


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Datetime:  # Excel does not take ISO's T for a time.
        return as_text(column)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return shield(column.cast(pl.String))
    may_have_nan = column.dtype.is_float() and math.isnan(column.sum())  # Quicker than filling
    return column.fill_nan(None) if may_have_nan else column


def _write_parquet(pieces: Iterable[pl.DataFrame], path: Path) -> None:
    """Polars cannot append to a file, so the pieces are kept beside it and then joined."""
    with TemporaryDirectory(prefix=".andon-", dir=path.parent) as folder:
        parts = []
        for number, frame in enumerate(pieces):
            parts.append(Path(folder) / f"{number}.parquet")
            with parts[-1].open("wb") as file:
                frame.write_parquet(file)
        if len(parts) == 1:
            parts[0].replace(path)
            return
        scans = [pl.scan_parquet(part, glob=False, hive_partitioning=False) for part in parts]
        with path.open("wb") as file:
            pl.concat(scans, how="vertical_relaxed", parallel=False).sink_parquet(file)


def _write_xlsx(pieces: Iterable[pl.DataFrame], path: Path, units: Mapping[str, str]) -> None:
    import xlsxwriter

    frame = pl.DataFrame()
    for piece in pieces:
        frame = pl.concat([frame, piece], how="vertical_relaxed") if frame.width else piece
        if frame.height > EXCEL_ROWS:
            break
    if frame.height + bool(units) > EXCEL_ROWS or frame.width > _EXCEL_COLUMNS:
        raise OutputError(
            f"{frame.height:,} rows of {frame.width:,} columns do not fit in an Excel sheet, which "
            f"holds {EXCEL_ROWS:,} of {_EXCEL_COLUMNS:,}. Write .csv or .parquet instead."
        )
    cells = pl.DataFrame([_for_excel(column) for column in frame])
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    try:
        with xlsxwriter.Workbook(path, {**options, "use_zip64": True}) as workbook:
            sheet = workbook.add_worksheet()
            write_text = partial(_write_text, sheet)
            sheet.freeze_panes(1 + bool(units), 0)
            bold = workbook.add_format({"bold": True})
            for index, column in enumerate(cells):
                width = 19 if column.dtype.is_temporal() else min(max(len(column.name) + 2, 10), 40)
                sheet.set_column(index, index, width)
                write_text(0, index, column.name, bold)
            for index, unit in enumerate(_units_row(frame.columns, units)):
                if unit:
                    write_text(1, index, unit)
            top = 1 + bool(units)
            writers = [_cell_writer(workbook, sheet, column, top) for column in cells]
            for row_index, row in enumerate(cells.iter_rows(), top):
                for index, cell in enumerate(row):
                    if cell is not None:
                        writers[index](row_index, index, cell)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # The OSError, which `atomic_output` puts into words.


def _cell_writer(workbook: Any, sheet: Any, column: pl.Series, top: int) -> Any:
    """Readings, times of day and TRUE or FALSE keep their types, even among a few status words."""
    if column.dtype == pl.Time:
        clock = workbook.add_format({"num_format": "hh:mm:ss"})
        return partial(sheet.write_datetime, cell_format=clock)
    if column.dtype != pl.String:
        return sheet.write_number if column.dtype.is_numeric() else sheet.write
    is_reading, is_clock = column.str.contains(_READING), column.str.contains(_CLOCK)
    is_flag, half = column.is_in(["TRUE", "FALSE"]), column.count() / 2
    if half <= is_reading.sum() < column.count():
        typed, write_typed = is_reading, partial(_write_reading, sheet)
    elif half < is_clock.sum():
        is_long = (column.filter(is_clock).str.extract(r"^(\d+)").cast(pl.Int64) > 23).any()
        style = workbook.add_format({"num_format": "[hh]:mm:ss" if is_long else "hh:mm:ss"})
        typed, write_typed = is_clock, partial(_write_clock, sheet, style)
    elif half < is_flag.sum():
        typed, write_typed = is_flag, partial(_write_flag, sheet)
    else:
        return partial(_write_text, sheet)
    writers = [partial(_write_text, sheet), write_typed]
    kinds = typed.to_list()
    return lambda row, index, cell: writers[kinds[row - top]](row, index, cell)


def _write_reading(sheet: Any, row: int, column: int, text: str) -> None:
    sheet.write_number(row, column, float(text))


def _write_clock(sheet: Any, style: object, row: int, column: int, text: str) -> None:
    hours, minutes, seconds = map(float, text.split(":"))
    sheet.write_number(row, column, (3600 * hours + 60 * minutes + seconds) / 86_400, style)


def _write_flag(sheet: Any, row: int, column: int, text: str) -> None:
    sheet.write_boolean(row, column, text == "TRUE")


def _write_text(sheet: Any, row: int, column: int, text: str, *style: object) -> None:
    """Write text as text: never as a formula or a link, as `sheet.write` would."""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes this for its own XML.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def _for_excel(column: pl.Series) -> pl.Series:
    """Turn into text what Excel would change: long serials, offsets, infinity, early dates."""
    dtype = column.dtype
    if dtype.is_float():
        column = column.fill_nan(None)
        fits = not column.is_infinite().any()
    elif dtype.is_numeric():
        fits = not (column.cast(pl.Float64).abs() >= _EXCEL_WHOLE_NUMBERS).any()
    elif dtype in (pl.Datetime, pl.Date):
        fits = not getattr(dtype, "time_zone", None) and not (column.dt.year() <= 1900).any()
    else:
        fits = dtype in (pl.Boolean, pl.Time)
    if fits:
        return column
    text = column.cast(pl.String)
    if (text.str.len_chars() > _EXCEL_CELL_CHARS).any():
        raise OutputError(
            f"Column '{column.name}' has a cell of more than {_EXCEL_CELL_CHARS:,} characters, "
            "which Excel cannot hold. Write .csv or .parquet instead."
        )
    return text
