"""Cells that hold no reading, and the full list of all faults."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from andon._wording import number, percent, repeated
from andon.dataset.coded import blanked_cells, coded_rows
from andon.dataset.rows import RowNames
from andon.jobs.check.result import ColumnProfile, Fault, Finding
from andon.messages import counted, quoted
from andon.tables.numbers import is_number

_MANY_GAPS = 0.2
_NOTHING = r"(?i)^(|-+|\?|nan|null|none)$"  # These say no more than a blank.
_LIST = pl.Schema(
    {"file": pl.String, "row": pl.Int64}
    | dict.fromkeys(["id", "column", "value", "finding"], pl.String)
)


def words(names: RowNames, name: str) -> Iterator[Fault]:
    """Words among numbers, whether the reader took them for gaps or the column for text."""
    table, column = names.table, names.table.frame[name]
    if column.dtype.is_numeric() and name in table.originals:
        rows, cells = blanked_cells(table, name)
        coded = np.concatenate([rows[:0], *coded_rows(table, name).values()])
        is_word = pl.Series(~np.isin(rows, coded))
    elif column.dtype == pl.String and name not in table.roles and _is_mostly_readings(column):
        rows = np.flatnonzero(column.is_not_null())
        cells = column.gather(rows)
        is_word = ~cells.str.contains(r"^[-+−]?[\d.,' ]+([eE][-+]?\d+)?$")
    else:
        return
    is_word &= ~cells.str.contains(_NOTHING)
    if len(rows := rows[is_word.to_numpy()]):
        kinds = quoted(cells.filter(is_word).unique(maintain_order=True).head(1000), 3)
        text = (
            f"'{name}' has {counted(len(rows), 'word')} among its numbers: {kinds}, first in "
            f"{names.name(rows[0])}."
        )
        finding = Finding(topic="words", columns=(name,), rows=len(rows), text=text)
        yield Fault(finding, rows, "a word among numbers")


def heavy_gaps(names: RowNames, column: ColumnProfile) -> Iterator[Fault]:
    values = names.table.frame[column.name]
    # Text is often a remark or a tick, which most rows rightly lack.
    if column.gap_share >= (0.5 if values.dtype == pl.String else _MANY_GAPS):
        rows, share = values.is_null().arg_true().head(1).to_numpy(), percent(column.gap_share)
        text = f"'{column.name}' is blank in {share} of the rows, first in {names.name(rows[0])}."
        finding = Finding(topic="gaps", columns=(column.name,), rows=column.gaps, text=text)
        yield Fault(finding, rows.astype(np.int64), f"the first of {column.gaps} gaps ({share})")


def gap_codes(names: RowNames) -> Iterator[Fault]:
    table = names.table
    for name in table.gap_codes:
        for code, own in coded_rows(table, name).items():
            if len(own):
                text = (
                    f"{number(code, 15)} was read as a gap in '{name}': "
                    f"{counted(len(own), 'row')}. The first is {names.name(own[0])}."
                )
                finding = Finding(topic="gap code", columns=(name,), rows=len(own), text=text)
                yield Fault(finding, own, "a code for a gap")


def full_list(faults: Sequence[Fault], names: RowNames) -> pl.DataFrame:
    """A line for each faulty cell or row. A fault of whole columns has one line, with no row."""
    parts = [pl.DataFrame(schema=_LIST)]
    for fault in faults:
        column = next(iter(fault.finding.columns), None)
        if fault.rows is None:
            line = {"file": names.table.name, "column": column, "finding": fault.finding.text}
            parts.append(pl.from_dicts([line], schema=_LIST))
            continue
        ascending, places = np.unique(fault.rows, return_inverse=True)
        cells = names.table.written(column, ascending)[places].cast(pl.String) if column else None
        if cells is not None and column and names.table.frame[column].dtype.is_float():
            cells = cells.str.strip_suffix(".0")
        about = {"column": column, "value": cells, "finding": fault.remarks}
        added = [_for_each(own, len(places)).alias(name) for name, own in about.items()]
        parts.append(names.frame(fault.rows).hstack(added))
    return pl.concat(parts)


def _for_each(texts: pl.Series | str | None, n_rows: int) -> pl.Series:
    return texts if isinstance(texts, pl.Series) else repeated(texts, n_rows)


def _is_mostly_readings(column: pl.Series) -> bool:
    """Fractions, since whole numbers among words are as often codes."""
    sample = column.gather_every(len(column) // 200 + 1).drop_nulls().to_list()
    readings = [cell for cell in sample if is_number(cell) and not cell.isdigit()]
    return 2 * len(readings) > len(sample) and len(set(readings)) > 5
