"""The one way in: files, databases and frames to a typed table with notes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeAlias, Unpack

import polars as pl

from andon.errors import InputError
from andon.tables import frames
from andon.tables.columns import Conventions, sample_of
from andon.tables.conversion import convert
from andon.tables.database import is_database_url, read_query
from andon.tables.files import read_file
from andon.tables.names import find_column
from andon.tables.numbers import choose_decimal
from andon.tables.part import Part
from andon.tables.request import Request, checked_request
from andon.tables.stacking import stack_cells, stack_notes
from andon.tables.table import DeclaredRole, ReadOptions, Table
from andon.tables.times import sampled_day_first
from andon.tables.words import unit_in_name


class PandasFrame(Protocol):
    """Stands for `pandas.DataFrame`, which need not be installed."""

    @property
    def iloc(self) -> Any: ...


Source: TypeAlias = str | Path | Sequence[str | Path] | pl.DataFrame | PandasFrame | Table

_ROLE_TYPES = {
    "number": (pl.Int64, pl.Float64),
    "time": (pl.Datetime,),
    "category": (pl.String,),
    "id": (pl.String,),
}


def read_table(
    source: Source,
    *,
    hints: Mapping[str, DeclaredRole] | None = None,
    keep_blank_rows: bool = False,
    **options: Unpack[ReadOptions],
) -> Table:
    """Read a table as a plant saves it, with a note for every guess.

    `source` is a path, several paths with the same columns, a database URL (with `query`), a
    Polars or pandas frame, or a `Table`. The options are described in docs/reading.md. `hints`
    type columns as `roles` do, but may name absent columns and give way to `roles`.
    `keep_blank_rows` keeps a row of empty cells that has data below it.

    >>> table = read_table(pl.DataFrame({"melt": ["28,7", "Bad"], "lot": ["007", "008"]}))
    >>> table.frame.rows()
    [(28.7, '007'), (None, '008')]
    """
    request = checked_request(options, hints or {}, keep_blank_rows)
    if isinstance(source, Table):
        return _with_roles(source, request)
    parts = _read_parts(source, request)
    for part in parts:
        _settle_decimal(part, request)
    cells = stack_cells(parts)
    roles = {find_column(cells.columns, name): role for name, role in request.roles.items()}
    declared = parts[0].hints | request.declared(cells.columns)
    table = convert(cells, declared, _conventions(parts, request), request.gap_codes)

    units = {name: unit for name in cells.columns if (unit := unit_in_name(name))}
    for part in reversed(parts):
        units |= part.units
    readings = tuple(part.reading for part in parts)
    return replace(
        table,
        notes=(*stack_notes(parts), *table.notes),
        name=parts[0].name if len(parts) == 1 else f"{parts[0].name} and {len(parts) - 1} more",
        paths=tuple(part.path for part in parts if part.path is not None),
        units={**units, **table.units},
        roles=roles,
        prefers_xlsx=any(how.format == "workbook" or how.separator == ";" for how in readings),
        readings=readings,
        lines=parts[0].lines if len(parts) == 1 else None,
    )


def _read_parts(source: object, request: Request) -> list[Part]:
    if isinstance(source, pl.DataFrame):
        return [frames.read_columns(source.get_columns())]
    if frames.is_pandas_frame(source):
        return [frames.read_pandas(source)]
    places: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not places or not all(isinstance(place, str | os.PathLike) for place in places):
        raise InputError(
            "A table is read from a path, a list of paths, a database URL, or a Polars or pandas "
            f"frame, not from this {type(source).__name__}."
        )
    if request.query and not any(map(is_database_url, places)):
        raise InputError("--query goes with a database URL, such as sqlite:///plant.db.")
    request = replace(request, parse_early=len(places) == 1)
    return [
        read_query(place, request.query)
        if is_database_url(place)
        else read_file(Path(place).expanduser(), request)
        for place in places
    ]


def _settle_decimal(part: Part, request: Request) -> None:
    decimal = request.decimal or part.reading.decimal
    if decimal is None:
        declared = request.declared(part.cells.columns)
        texts = [
            column
            for column in part.cells
            if column.dtype == pl.String and declared.get(column.name, "number") == "number"
        ]
        decimal, note = choose_decimal(texts, part.reading.separator, part.place)
        part.notes.extend(filter(None, [note]))
    part.reading = replace(part.reading, decimal=decimal)


def _conventions(parts: list[Part], request: Request) -> Conventions:
    def place(row: int) -> str:
        for part in parts:
            if row < part.cells.height:
                break
            row -= part.cells.height
        return part.place(row)

    @cache
    def day_first_elsewhere() -> bool | None:
        texts = [column for part in parts for column in part.cells if column.dtype == pl.String]
        orders = {sampled_day_first(sample_of(column)) for column in texts} - {None}
        return orders.pop() if len(orders) == 1 else None

    return Conventions(
        decimals=[(part.cells.height, part.reading.decimal or ".") for part in parts],
        decimal_is_given=request.decimal is not None,
        day_first=request.day_first,
        day_first_elsewhere=day_first_elsewhere,
        gap_words=request.gap_words,
        place=place,
    )


def _with_roles(table: Table, request: Request) -> Table:
    """Type again, from the cells as written, the columns that do not fit their new role."""
    frame = table.frame
    roles = {find_column(frame.columns, name): role for name, role in request.roles.items()}
    roles = {**table.roles, **roles}
    declared = request.declared(frame.columns) | roles
    changed = [
        name for name, role in declared.items() if frame[name].dtype not in _ROLE_TYPES[role]
    ]
    if not changed:
        return table if roles == table.roles else replace(table, roles=roles)
    part = frames.read_columns([table.written(name) for name in changed], table.name)
    part.cells.columns = changed
    _settle_decimal(part, request)
    new = convert(part.cells, declared, _conventions([part], request), request.gap_codes)

    def kept(by_column: Mapping[str, Any]) -> dict[str, Any]:
        return {name: entry for name, entry in by_column.items() if name not in changed}

    return replace(
        table,
        frame=frame.with_columns(new.frame.get_columns()),
        notes=(*table.notes, *new.notes),
        gap_codes={**kept(table.gap_codes), **new.gap_codes},
        originals={**kept(table.originals), **new.originals},
        roles=roles,
    )
