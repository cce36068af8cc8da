"""Type all columns of a table, blank its gap codes and word the notes on both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl

from andon.errors import InputError
from andon.guesses import Guesses
from andon.messages import counted, option, quoted, say
from andon.tables.clocks import join_clocks
from andon.tables.columns import Conventions, Typed, type_column
from andon.tables.detection_limits import is_limit
from andon.tables.gap_codes import guessed_gap_codes
from andon.tables.options import DeclaredRole
from andon.tables.table import Original, Table

_FEWEST_ROWS_FOR_THREADS = 20_000


def convert(
    cells: pl.DataFrame,
    declared: Mapping[str, DeclaredRole],
    conventions: Conventions,
    gap_codes: tuple[float, ...] | None,
) -> Table:
    """Return the typed table. `gap_codes` of None means that they are to be detected."""
    texts = [c for c in cells if c.dtype == pl.String and declared.get(c.name, "time") == "time"]
    conventions = replace(conventions, texts=texts)

    def typed(column: pl.Series) -> Typed:
        return type_column(column, declared.get(column.name), conventions)

    if cells.height < _FEWEST_ROWS_FOR_THREADS:
        columns = dict(zip(cells.columns, map(typed, cells), strict=True))
    else:
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            columns = dict(zip(cells.columns, pool.map(typed, cells), strict=True))
    notes = [*_check_time_format(columns, declared, conventions.time_format)]
    notes += [*_notes_on_types(columns), *join_clocks(columns, declared)]
    codes = _codes_present([c.values for c in columns.values()], gap_codes, conventions.guesses)
    notes += _blank_codes(columns, codes)
    return Table(
        frame=pl.DataFrame({name: column.values for name, column in columns.items()}),
        notes=tuple(notes),
        units={name: column.unit for name, column in columns.items() if column.unit},
        gap_codes=codes,
        originals={name: tuple(col.originals) for name, col in columns.items() if col.originals},
    )


def _notes_on_types(columns: Mapping[str, Typed]) -> Iterable[str]:
    blanked = {n: c.blanked for n, c in columns.items() if c.blanked is not None and len(c.blanked)}
    if blanked and is_limit(pl.concat(list(blanked.values()))).any():
        marks = {name: is_limit(words) for name, words in blanked.items()}
        limits = {n: blanked[n].filter(own) for n, own in marks.items() if own.any()}
        blanked = {n: blanked[n].filter(~own) for n, own in marks.items() if not own.all()}
        words = pl.concat(list(limits.values()))
        yield (
            f"Found {counted(len(words), 'detection limit')} in {quoted(limits)}: "
            f"{quoted(words.unique(maintain_order=True).head(1000))}. A model takes each as a "
            "reading on that side of the limit. Elsewhere it is a gap."
        )
    if blanked:
        words = pl.concat(list(blanked.values()))
        yield say(
            "Read {} as {} in {}: {} ({roles:COLUMN=category} keeps a column as text).",
            counted(len(words), "cell"),
            "gaps" if len(words) > 1 else "a gap",
            quoted(blanked),
            quoted(words.unique(maintain_order=True).head(1000)),
        )
    for role in ("number", "time"):
        if mixed := [name for name, column in columns.items() if column.resembles == role]:
            why = f"many cells are {role}s, but too many are not"
            remedy = option("roles", {"COLUMN": role})
            yield say("Kept {} as text: {} ({} turns those into gaps).", quoted(mixed), why, remedy)
    if dotted := [name for name, column in columns.items() if column.may_be_codes]:
        yield say(
            "Read {} as numbers, though cells that end in .1 and .10 could be different "
            "codes. They keep their spelling ({roles:COLUMN=category} tells them apart).",
            quoted(dotted),
        )
    if odd := [name for name, column in columns.items() if column.has_own_decimal]:
        yield say(
            "Read {} with another decimal mark than the rest of the table. "
            "To set one mark for all columns, use {decimal}.",
            quoted(odd),
        )
    if dates := [name for name, column in columns.items() if column.guessed_order == "year"]:
        yield say(
            "Read the dates in {} with the year first, which fits the order of the rows. "
            "To change that, use {day_first:true}, {day_first:false} or {time_format}.",
            quoted(dates),
        )
    if dates := [name for name, column in columns.items() if column.guessed_order == "year last"]:
        yield say(
            "Read the dates in {} with the year last, such as {}. "
            "To change that, use {time_format}.",
            quoted(dates),
            quoted(columns[dates[0]].values.drop_nulls().head(1).dt.date()),
        )
    if stamps := [name for name, column in columns.items() if column.time_from_number]:
        yield say(
            "Read the numbers in {} as times, such as {}. "
            "To change that, use {roles:COLUMN=number}.",
            quoted(stamps),
            quoted(columns[stamps[0]].values.drop_nulls().head(1)),
        )
    for day_first, unit in ((True, "day"), (False, "month")):
        if dates := [name for name, col in columns.items() if col.guessed_order == unit]:
            how = f"with the {unit} first, though no day is above 12 to confirm it"
            remedy = option("day_first", not day_first)
            yield say(
                "Read the dates in {} {}. To change that, use {}.", quoted(dates), how, remedy
            )


def _check_time_format(
    columns: Mapping[str, Typed], declared: Mapping[str, DeclaredRole], time_format: str | None
) -> Iterable[str]:
    """Do not let a format that fits no column pass, while times are read in another way."""
    if not time_format or any(column.has_given_format for column in columns.values()):
        return
    given = option("time_format", time_format)
    for name, column in columns.items():
        is_time = column.values.dtype == pl.Datetime or column.resembles == "time"
        if is_time and column.originals and (cells := column.originals[0].cells).count():
            example = quoted(cells.drop_nulls().head(1))
            raise InputError(say("{} does not fit {} in {}.", given, example, quoted([name])))
    if columns.keys() - declared.keys():
        yield say("No column of text fits {}.", given)


def _codes_present(
    columns: list[pl.Series], given: tuple[float, ...] | None, guesses: Guesses
) -> dict[str, tuple[float, ...]]:
    numeric = [column for column in columns if column.dtype.is_numeric()]
    wanted = (
        guessed_gap_codes(numeric, guesses) if given is None else {c.name: given for c in numeric}
    )
    found = {
        c.name: tuple(code for code in wanted.get(c.name, ()) if (c.cast(pl.Float64) == code).any())
        for c in numeric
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
        say("Read {:.12g} as a code for a gap: {} in ", code, counted(counts[code], "cell"))
        + say("{}. To change that, use {missing}.", quoted(names))
        for code, names in names_by_code.items()
    ]
