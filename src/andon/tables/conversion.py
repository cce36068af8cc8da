"""Type all columns of a table, blank its gap codes and word the notes on both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import polars as pl

from andon._wording import counted, quoted
from andon.tables.columns import Conventions, Typed, type_column
from andon.tables.gap_codes import find_gap_codes
from andon.tables.table import DeclaredRole, Original, Table
from andon.tables.times import join_date_and_clock, parse_clocks

_FEWEST_ROWS_FOR_THREADS = 20_000


def convert(
    cells: pl.DataFrame,
    declared: Mapping[str, DeclaredRole],
    conventions: Conventions,
    gap_codes: tuple[float, ...] | None,
) -> Table:
    """Return the typed table. `gap_codes` of None means that they are to be detected."""

    def typed(column: pl.Series) -> Typed:
        return type_column(column, declared.get(column.name), conventions)

    if cells.height < _FEWEST_ROWS_FOR_THREADS:
        columns = dict(zip(cells.columns, map(typed, cells), strict=True))
    else:
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            columns = dict(zip(cells.columns, pool.map(typed, cells), strict=True))
    notes = [*_notes_on_types(columns), *_join_clocks(columns, declared)]
    codes = _codes_present([column.values for column in columns.values()], gap_codes)
    notes += _blank_codes(columns, codes)
    return Table(
        frame=pl.DataFrame({name: column.values for name, column in columns.items()}),
        notes=tuple(notes),
        units={name: column.unit for name, column in columns.items() if column.unit},
        gap_codes=codes,
        originals={name: tuple(col.originals) for name, col in columns.items() if col.originals},
    )


def _notes_on_types(columns: Mapping[str, Typed]) -> Iterable[str]:
    blanked = {
        name: column.blanked
        for name, column in columns.items()
        if column.blanked is not None and len(column.blanked)
    }
    if blanked:
        words = pl.concat(list(blanked.values()))
        yield (
            f"Read {counted(len(words), 'cell')} as {'gaps' if len(words) > 1 else 'a gap'} in "
            f"{quoted(blanked)}: "
            f"{quoted(words.unique(maintain_order=True).head(1000))} "
            "(--role COLUMN=category keeps a column as text)."
        )
    for role in ("number", "time"):
        if mixed := [name for name, column in columns.items() if column.resembles == role]:
            yield (
                f"Kept {quoted(mixed)} as text: many cells are {role}s, but too many are not "
                f"(--role COLUMN={role} turns those into gaps)."
            )
    if dotted := [name for name, column in columns.items() if column.may_be_codes]:
        yield (
            f"Read {quoted(dotted)} as numbers, though cells that end in .1 and .10 could be "
            "different codes. They keep their spelling (--role COLUMN=category tells them apart)."
        )
    if odd := [name for name, column in columns.items() if column.has_own_decimal]:
        yield (
            f"Read {quoted(odd)} with another decimal mark than the rest of the table "
            "(--decimal sets one for all)."
        )
    if dates := [name for name, column in columns.items() if column.guessed_year_first]:
        yield (
            f"Read the dates in {quoted(dates)} with the year first, which keeps them close "
            "together (--day-first or --month-first overrides)."
        )
    if stamps := [name for name, column in columns.items() if column.time_from_number]:
        yield (
            f"Read the numbers in {quoted(stamps)} as times, such as "
            f"{columns[stamps[0]].values.drop_nulls()[0]} (--role COLUMN=number overrides)."
        )
    for day_first, unit, option in (
        (True, "day", "--month-first"),
        (False, "month", "--day-first"),
    ):
        if dates := [name for name, col in columns.items() if col.guessed_day_first is day_first]:
            yield (
                f"Read the dates in {quoted(dates)} with the {unit} first, though none has a "
                f"day above 12 to confirm it ({option} overrides)."
            )


def _join_clocks(
    columns: Mapping[str, Typed], declared: Mapping[str, DeclaredRole]
) -> Iterable[str]:
    joined: dict[str, pl.Series] = {}
    neighbours = list(pairwise(columns))
    for date, clock in (*neighbours, *((second, first) for first, second in neighbours)):
        if clock in joined:
            continue
        stamps = join_date_and_clock(columns[date].values, columns[clock].values)
        if stamps is not None:
            n_lost = stamps.null_count() - columns[date].values.null_count()
            lost = f"; in {counted(n_lost, 'row')} with no time that gives a gap" * bool(n_lost)
            columns[date].originals.append(Original(columns[date].values))
            columns[date].values = stamps
            joined[clock] = stamps
            yield (
                f"Added the time of day in '{clock}' to the dates in '{date}'{lost} "
                "(--role COLUMN=category on the dates keeps them apart)."
            )
    for name, column in columns.items():
        if declared.get(name) == "time" and column.values.dtype == pl.String:
            column.originals.append(Original(column.values))
            column.values = joined[name] if name in joined else parse_clocks(column.values)


def _codes_present(
    columns: list[pl.Series], given: tuple[float, ...] | None
) -> dict[str, tuple[float, ...]]:
    numeric = [column for column in columns if column.dtype.is_numeric()]
    if given is None:
        return find_gap_codes(numeric)
    found = {
        column.name: tuple(code for code in given if (column.cast(pl.Float64) == code).any())
        for column in numeric
    }
    return {name: codes for name, codes in found.items() if codes}


def _blank_codes(columns: Mapping[str, Typed], codes: Mapping[str, tuple[float, ...]]) -> list[str]:
    names_by_code: dict[float, list[str]] = defaultdict(list)
    counts: dict[float, int] = defaultdict(int)
    for name, own_codes in codes.items():
        column = columns[name]
        for code in own_codes:
            rows = (column.values.cast(pl.Float64) == code).arg_true()
            column.originals.append(Original(column.values.gather(rows), rows))
            column.values = column.values.clone().scatter(rows, None)
            names_by_code[code].append(name)
            counts[code] += len(rows)
    return [
        f"Read {code:.12g} as a code for a gap: {counted(counts[code], 'cell')} in "
        f"{quoted(names)} (--missing sets the codes, or none)."
        for code, names in names_by_code.items()
    ]
