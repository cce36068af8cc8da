"""The gaps in which the source had written something: a word, a limit or a code."""

import numpy as np
import polars as pl

from andon._arrays import Ints
from andon.tables.table import Table


def blanked_cells(table: Table, name: str) -> tuple[Ints, pl.Series]:
    """Return the rows of those gaps in a column of numbers, and their text."""
    rows = np.flatnonzero(table.frame[name].is_null()) if name in table.originals else np.arange(0)
    cells = table.written(name, rows).cast(pl.String)
    is_written = cells.is_not_null()
    return rows[is_written.to_numpy()], cells.filter(is_written)


def coded_rows(table: Table, name: str) -> dict[float, Ints]:
    """Return each gap code of a column, with the rows that held it."""
    if not (codes := table.gap_codes.get(name)):
        return {}
    rows, cells = blanked_cells(table, name)
    # Only codes are blanked numbers, so their digits tell them apart, whatever the marks or unit.
    digits = cells.str.extract(r"^(-?[\d.,e+]*\d)")
    as_fraction, as_whole = digits.str.replace(",", "."), digits.str.replace_all("[.,]", "")
    readings = [text.cast(pl.Float64, strict=False).to_numpy() for text in (as_fraction, as_whole)]
    return {code: rows[(readings[0] == code) | (readings[1] == code)] for code in codes}
