"""The caller's options for reading, checked and brought to one spelling."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import get_args

import polars as pl

from andon._arguments import as_list
from andon._wording import quoted
from andon.errors import InputError
from andon.tables.names import match_names, name_key
from andon.tables.numbers import is_number, parse_numbers
from andon.tables.table import DeclaredRole, ReadOptions

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_NAMES = {"comma": ",", "point": ".", "dot": "."}


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    day_first: bool | None = None
    query: str | None = None
    gap_codes: tuple[float, ...] | None = None
    gap_words: tuple[str, ...] = ()
    roles: Mapping[str, DeclaredRole] = field(default_factory=dict)
    hints: Mapping[str, DeclaredRole] = field(default_factory=dict)
    keep_blank_rows: bool = False
    parse_early: bool = True  # False where several files are typed together.

    def expected_keys(self) -> set[str]:
        """Return the keys of the names that the caller expects in the header."""
        return {name_key(name) for name in (*self.roles, *self.hints)}

    def declared(self, columns: list[str]) -> dict[str, DeclaredRole]:
        """Return the role or hint of each of `columns` that has one."""
        matches = match_names(columns, [*self.hints, *self.roles])
        pairs = (*self.hints.items(), *self.roles.items())
        return {column: role for wanted, role in pairs for column in matches[wanted]}


def checked_request(
    options: ReadOptions, hints: Mapping[str, DeclaredRole], keep_blank_rows: bool
) -> Request:
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"read_table() has no option {quoted(sorted(unknown))}.")
    separator, decimal = options.get("separator"), options.get("decimal")
    separator = separator and _SEPARATOR_NAMES.get(separator.lower(), separator)
    decimal = decimal and _DECIMAL_NAMES.get(decimal.lower(), decimal)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"--separator takes one character, 'tab' or 'space', not '{separator}'.")
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', not '{decimal}'.")
    header_row: object = options.get("header_row") or 0
    if not isinstance(header_row, Integral) or int(header_row) < 0:
        raise InputError("--header-row counts from 1; 0 means that there is no header.")
    roles = options.get("roles") or {}
    for column, role in roles.items():
        if role not in get_args(DeclaredRole):
            known = quoted(get_args(DeclaredRole))
            raise InputError(f"'{role}' is not a role for '{column}'. The roles are {known}.")
    missing, sheet = options.get("missing"), options.get("sheet")
    texts = [str(entry).strip() for entry in as_list(missing)]
    codes = parse_numbers(pl.Series(texts, dtype=pl.String), ".") if texts else pl.Series()
    return Request(
        encoding=options.get("encoding"),
        separator=separator,
        decimal=decimal,
        header_row=options.get("header_row"),
        sheet=None if sheet is None else str(sheet),
        day_first=options.get("day_first"),
        query=options.get("query"),
        gap_codes=None if missing is None else tuple(sorted(set(codes.drop_nulls()))),
        gap_words=tuple(text.lower() for text in texts if not is_number(text)),
        roles=roles,
        hints=hints,
        keep_blank_rows=keep_blank_rows,
    )
