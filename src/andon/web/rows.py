"""From the JSON of some parts to the matrix that a file with the same cells would give."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from pydantic_core import from_json

from andon._arrays import Floats
from andon.errors import InputError
from andon.messages import quoted
from andon.model.columns import Input
from andon.model.model import Model
from andon.tables.frames import column_of
from andon.tables.limits import MAX_COLUMNS
from andon.tables.names import distinct_names, match_names
from andon.tables.numbers import choose_decimal
from andon.tables.options import ReadOptions

MOST_ROWS = 100_000
_MOST_LAYOUTS = 100
_SHAPE = 'Send {"rows": [{"COLUMN": VALUE, ...}, ...]}, with one object for each part.'
_NUMBER_KINDS = {float, int, type(None)}
_PLAIN_NUMBER = re.compile(r"(-?[0-9]+(\.[0-9]+)?)?")
_OTHER_MARKS = re.compile(r",|\.[0-9]+\.")
_CACHED_KEY_CHARS = 20_000

Row = dict[str, Any]


class Encoded(NamedTuple):
    X: Floats
    read: dict[int, pl.Series]  # As written, the columns that went through the reader
    notes: list[str]


def parse_rows(body: bytes) -> list[Row]:
    """Take `{"rows": [...]}`, a bare list of parts, or one part."""
    try:
        sent = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise InputError(f"The body is not JSON in UTF-8: {error}. {_SHAPE}") from None
    if isinstance(sent, dict):
        sent = sent["rows"] if isinstance(sent.get("rows"), list) else [sent]
    if not isinstance(sent, list) or not sent or not all(isinstance(row, dict) for row in sent):
        raise InputError(f"The body holds no parts. {_SHAPE}")
    if len(sent) > MOST_ROWS or max(map(len, sent)) > MAX_COLUMNS:
        raise InputError(
            f"A request takes up to {MOST_ROWS:,} rows of {MAX_COLUMNS:,} columns. Send fewer, or "
            "upload a file to /api/predict/table."
        )
    return sent


def encode_rows(model: Model, rows: list[Row], decimal: str | None) -> Encoded:
    """Plain numbers and known categories are taken as they are. All else goes to the reader."""
    sent = list(zip(model.inputs, _cells(model.inputs, rows), strict=True))
    texts = {
        column.name: cells
        for column, cells in sent
        if not column.categories and str in map(type, cells)
    }
    mark, note = (decimal, None) if decimal else _decimal_mark(texts)
    plain = [
        _known_codes(column, cells) if column.categories else _plain_numbers(cells, mark)
        for column, cells in sent
    ]
    try:
        X = np.array([values or [None] * len(rows) for values in plain], np.float64).T.copy()
    except OverflowError:
        raise InputError("A number is too large to be a reading. Send null for a gap.") from None
    X[np.isinf(X)] = np.nan
    for j, column in enumerate(model.inputs):
        if column.gap_codes and not column.categories:
            X[:, j] = column.without_gap_codes(X[:, j])

    read, notes = {}, [note] if note else []
    if unread := [j for j, values in enumerate(plain) if values is None]:
        table = model.inputs.read(
            pl.DataFrame([_as_sent(*sent[j], mark) for j in unread]),
            ReadOptions(decimal=mark),
            some_columns=True,
        )
        for j, series in zip(unread, table.frame, strict=True):
            column = model.inputs[j]
            X[:, j] = column.encode(series)
            read[j] = series if column.categories else table.written(series.name)
        notes += table.notes
    return Encoded(X, read, notes)


def _plain_numbers(cells: Sequence[Any], mark: str) -> Sequence[Any] | None:
    kinds = set(map(type, cells))
    if kinds <= _NUMBER_KINDS:
        return cells
    if mark != "." or not kinds <= _NUMBER_KINDS | {str}:
        return None
    if all(_PLAIN_NUMBER.fullmatch(cell) for cell in cells if type(cell) is str):
        return [float(cell or "nan") if type(cell) is str else cell for cell in cells]
    return None


def _known_codes(column: Input, cells: Sequence[Any]) -> Sequence[Any] | None:
    codes = {category: code for code, category in enumerate(column.categories)}
    try:
        return [None if cell is None else codes[str(cell)] for cell in cells]
    except KeyError:
        return None


def _cells(inputs: Sequence[Input], rows: list[Row]) -> list[tuple[Any, ...]]:
    """Each input's cells. A key that is left out is an error, since it may be a misspelt one."""
    names = tuple(column.name for column in inputs)
    keys_by_layout: dict[tuple[str, ...], list[str]] = {}
    picked: list[tuple[Any, ...]] = []
    for layout, alike in groupby(rows, tuple):
        if layout not in keys_by_layout:
            is_short = sum(map(len, layout)) <= _CACHED_KEY_CHARS
            try:
                keys_by_layout[layout] = (_known_keys if is_short else _keys)(names, layout)
            except InputError as error:
                raise InputError(f"Row {len(picked) + 1} {error}") from None
        # With one key more, even a single cell comes in a tuple.
        picked += map(itemgetter(*keys_by_layout[layout], layout[0]), alike)
    return list(zip(*picked, strict=True))[:-1]


def _keys(names: tuple[str, ...], layout: tuple[str, ...]) -> list[str]:
    """The key that stands for each input, whatever its case and padding."""
    usable = dict(zip(distinct_names(layout), layout, strict=True))
    needed = set(names)
    matches = match_names((key for key in usable if key not in needed), needed - usable.keys())
    if absent := [name for name in names if name not in usable and not matches[name]]:
        raise InputError(
            f"lacks {quoted(absent, 10)}, which the model needs. For a reading that is missing, "
            "send null."
        )
    if twice := next((keys for keys in matches.values() if len(keys) > 1), None):
        raise InputError(f"has {quoted(twice)}, which differ only in case or spacing. Remove one.")
    return [usable[name if name in usable else matches[name][0]] for name in names]


_known_keys = lru_cache(_MOST_LAYOUTS)(_keys)  # An MES sends the same keys every time.


def _decimal_mark(columns: Mapping[str, Sequence[Any]]) -> tuple[str, str | None]:
    """JSON's own point, unless a number sent as text is written in some other way."""
    texts = {
        name: [cell if isinstance(cell, str) else None for cell in cells]
        for name, cells in columns.items()
    }
    if not any(text and _OTHER_MARKS.search(text) for text in chain(*texts.values())):
        return ".", None
    series = [pl.Series(name, cells, pl.String) for name, cells in texts.items()]
    mark, note = choose_decimal(series, None, lambda row: f"row {row + 1}")
    return mark or ".", note


def _as_sent(column: Input, cells: Sequence[Any], mark: str) -> pl.Series:
    for number, cell in enumerate(cells, 1):
        if isinstance(cell, list | dict):
            raise InputError(
                f"'{column.name}' in row {number} is a list or an object. Send a number, a text "
                "or null."
            )
    if column.categories:
        return column_of(column.name, cells)
    return pl.Series(column.name, [_spelt(cell, mark) for cell in cells], pl.String)


def _spelt(cell: str | float | None, mark: str) -> str | None:
    """Write a true number as the texts beside it are written. True and false are 1 and 0."""
    if cell is None or isinstance(cell, str):
        return cell
    return repr(cell + 0).replace(".", mark)
