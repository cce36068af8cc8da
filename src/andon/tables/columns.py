"""Decide what one column holds (numbers, times or text) and convert it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import mode
from typing import Literal

import polars as pl

from andon.errors import InputError
from andon.guesses import Guesses
from andon.messages import option, say
from andon.tables import times
from andon.tables.date_order import (
    Order,
    break_tie,
    could_start_with_year,
    most_even,
    parse_in_order,
    short_form,
)
from andon.tables.dotted import is_dotted_id, looks_like_codes
from andon.tables.numbers import finite, is_number, parse_by_own_mark, parse_numbers
from andon.tables.options import DeclaredRole
from andon.tables.table import Original
from andon.tables.words import is_gap_word
from andon.vocabulary import EXCEL_ERROR, UNIT

DateGuess = Order | Literal["year last"]

_SAMPLE_CELLS = 60
_FEWEST_STREAMED_CELLS = 100_000
_FEWEST_RESPELT_TIMES = 1_000_000  # Fewer take little memory, and the check takes time.
_EXACT_DIGITS = 15  # Longer whole numbers are serials: neither Excel nor a float keeps them.
_MOST_STRAY_SHARE = 0.1
_LOT_CODE = re.compile(r"\d+E\d+")  # A float to any parser, but an export writes 1.2E+05.
_ORDERS: dict[bool, Order] = {True: "day", False: "month"}  # By whether the day is first.
_PADDING = " \t\r\n\0\u00a0\u2009\u202f\u3000\ufeff"


@dataclass(frozen=True, slots=True, kw_only=True)
class Conventions:
    """What holds for all columns of a table."""

    decimals: Sequence[tuple[int, str]]  # The number of rows and the decimal mark of each file.
    decimal_is_given: bool
    day_first: bool | None
    day_first_elsewhere: Callable[[], bool | None]  # What the other columns show.
    gap_words: tuple[str, ...]
    place: Callable[[int], str]
    guesses: Guesses
    time_format: str | None
    texts: Sequence[pl.Series] = ()  # All columns that may hold times.


@dataclass(slots=True)
class Typed:
    """A converted column, and what the user should hear of it."""

    values: pl.Series
    originals: list[Original] = field(default_factory=list)
    blanked: pl.Series | None = None  # The words that became gaps.
    unit: str = ""
    guessed_order: DateGuess | None = None
    has_given_format: bool = False
    has_own_decimal: bool = False
    time_from_number: bool = False
    may_be_codes: bool = False
    resembles: DeclaredRole | None = None  # What most cells are, in a column kept as text.


def type_column(cells: pl.Series, role: DeclaredRole | None, conventions: Conventions) -> Typed:
    """Convert a column to the declared role, or to what nearly all its cells are."""
    if role in ("category", "id"):
        if cells.dtype == pl.String:
            return _labels(as_text(cells))
        return Typed(as_text(cells), [Original(cells)])
    if cells.dtype == pl.Datetime and role != "number":
        return Typed(cells)
    may_have_format = conventions.time_format and role != "number" and cells.dtype != pl.Float64
    if may_have_format and (formatted := _by_given_format(cells, role, conventions)):
        return formatted
    if role is None and cells.dtype == pl.Int64 and _is_too_long(cells):
        return Typed(as_text(cells))
    if cells.dtype.is_numeric():
        typed = _from_numbers(cells)
    else:
        typed = _from_text(cells.cast(pl.String), role, conventions)
    if role == "number" or not typed.values.dtype.is_numeric():
        return typed
    stamps = times.times_from_numbers(typed.values, declared=role == "time")
    if stamps is not None:
        originals = [*typed.originals, Original(typed.values)]
        return Typed(stamps, originals, typed.blanked, time_from_number=role is None)
    return _with_gaps(as_text(cells), times.no_times(cells)) if role == "time" else typed


def as_text(cells: pl.Series) -> pl.Series:
    """Return trimmed text, null where it is blank. A whole number has no '.0'."""
    if cells.dtype == pl.Float64:
        return finite(cells).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        zone = "%:z" if getattr(cells.dtype, "time_zone", None) else ""
        return cells.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{zone}")
    text = cells.cast(pl.String)
    if len(text) < _FEWEST_STREAMED_CELLS or _is_padded(text):
        text = text.str.strip_chars(_PADDING)
    is_blank = text == ""
    return text.set(is_blank.fill_null(False), None) if is_blank.any() else text


def _is_padded(text: pl.Series) -> bool:
    """Look piece by piece, since trimming copies all the text even where it changes none."""
    cell = pl.first()
    shrinks = cell.str.strip_chars(_PADDING).str.len_bytes() < cell.str.len_bytes()
    return bool(text.to_frame().lazy().select(shrinks.any()).collect(engine="streaming").item())


def sample_of(cells: pl.Series) -> list[str]:
    """Return a few filled cells from all along a text column."""
    filled = cells.drop_nulls() if cells.has_nulls() else cells
    sample = filled.gather_every(len(filled) // _SAMPLE_CELLS + 1).to_list()
    return [cell for cell in (cell.strip(_PADDING) for cell in sample) if cell]


def _from_numbers(numbers: pl.Series) -> Typed:
    values = numbers if numbers.dtype == pl.Int64 else finite(numbers)
    if values.null_count() == numbers.null_count():
        return Typed(numbers)
    rows = (~numbers.is_finite()).arg_true()
    infinities = numbers.filter(numbers.is_infinite()).cast(pl.String)
    return Typed(values, [Original(numbers.gather(rows), rows)], infinities)


def _from_text(cells: pl.Series, role: DeclaredRole | None, conventions: Conventions) -> Typed:
    if cells.null_count() == len(cells):
        return Typed(times.no_times(cells) if role == "time" else cells.cast(pl.Float64))
    if (integers := _plain_integers(cells)) is not None:
        return Typed(integers)
    sample = sample_of(cells)
    telling = [cell for cell in sample if not _is_gap(cell, conventions)]
    n_dates = sum(map(times.is_date, telling)) if telling and not is_number(telling[0]) else 0
    typed = None
    if role == "time" and not n_dates and any(map(times.is_time, telling)):
        return Typed(as_text(cells))  # Times of day, to be joined to their dates.
    if role != "number" and n_dates and (role == "time" or 2 * n_dates >= len(telling)):
        typed = _as_times(as_text(cells), telling, role, conventions)
    elif role or not telling or any(re.match(r"\W{0,2} *\d", cell) for cell in telling):
        typed = _as_numbers(cells, telling, role, conventions)
    if typed is not None:
        return typed
    return _labels(as_text(cells), conventions.gap_words)


def _labels(text: pl.Series, gap_words: tuple[str, ...] = ()) -> Typed:
    """Keep a column as text. Excel's errors, such as #N/A, are no labels."""
    is_gap = text.str.starts_with("#")
    if is_gap.any():
        is_gap = text.str.contains(EXCEL_ERROR)
    if gap_words:
        is_gap |= text.str.to_lowercase().is_in(gap_words)
    return (
        _with_gaps(text, text.set(is_gap.fill_null(False), None)) if is_gap.any() else Typed(text)
    )


def _plain_integers(cells: pl.Series) -> pl.Series | None:
    """Take the short way for a column of nothing but ordinary whole numbers."""
    first = cells[0]
    if first is not None and not first.lstrip("-").isdecimal():
        return None
    integers = cells.cast(pl.Int64, strict=False)
    if integers.null_count() > cells.null_count() or _holds_serials(cells, integers):
        return None
    return integers


def _is_too_long(numbers: pl.Series) -> bool:
    ends = (numbers.min(), numbers.max())
    return any(isinstance(end, int | float) and abs(end) >= 10**_EXACT_DIGITS for end in ends)


def _holds_serials(cells: pl.Series, numbers: pl.Series) -> bool:
    """Tell whether whole numbers would lose leading zeros or digits."""
    if _is_too_long(numbers):
        return True
    return bool((cells.filter(cells.str.starts_with("0")).str.len_bytes() > 1).any())


def _is_gap(cell: str, conventions: Conventions) -> bool:
    return is_gap_word(cell) or cell.lower() in conventions.gap_words


def _with_gaps(cells: pl.Series, values: pl.Series) -> Typed:
    """Record the cells that held something and have no value."""
    if values.null_count() == cells.null_count():
        return Typed(values)
    rows = (values.is_null() & cells.is_not_null()).arg_true()
    words = as_text(cells[rows])
    if words.has_nulls():
        rows, words = rows.filter(words.is_not_null()), words.drop_nulls()
    return Typed(values, [Original(words, rows)], words) if len(rows) else Typed(values)


def _strays(typed: Typed, conventions: Conventions) -> tuple[int, list[str]]:
    """Return the count and the kinds of the blanked cells that are no known word for a gap."""
    if typed.blanked is None:
        return 0, []
    kinds = typed.blanked.unique(maintain_order=True)
    gaps = [word for word in kinds.head(1000) if _is_gap(word, conventions)]
    count = int((~typed.blanked.is_in(gaps)).sum()) if gaps else len(typed.blanked)
    return count, [word for word in kinds.head(1000) if word not in gaps]


def _are_few(n_strays: int, n_values: int) -> bool:
    return n_strays <= max(_MOST_STRAY_SHARE * (n_strays + n_values), n_values >= 3)


def _as_numbers(
    cells: pl.Series, sample: list[str], role: DeclaredRole | None, conventions: Conventions
) -> Typed | None:
    unit = _shared_unit(sample)
    text = as_text(cells).str.strip_suffix(unit).str.strip_chars_end() if unit else cells
    numbers, has_own_decimal = _parsed(text, conventions)
    typed = _with_gaps(cells, numbers)
    typed.has_own_decimal = has_own_decimal
    n_numbers = numbers.count()
    if not n_numbers:
        return typed if role or typed.blanked is None else None

    is_whole = not has_own_decimal and _written_whole(text, numbers, conventions)
    is_serial = is_whole and _holds_serials(as_text(text.filter(numbers.is_not_null())), numbers)
    if role is None:
        n_strays, kinds = _strays(typed, conventions)
        are_codes = is_whole and sum(bool(re.search(r"\d", word)) for word in kinds) >= 3
        # A historian can write the same status for days, between readings that all differ.
        are_statuses = 0 < len(kinds) <= 3 and numbers.head(100_000).n_unique() > 20
        n_lot_codes = sum(bool(_LOT_CODE.fullmatch(cell)) for cell in sample)
        if not is_whole and any(re.fullmatch(r"0\d+", cell) for cell in sample):
            is_serial = _has_only_lot_codes(text, numbers)
        if is_serial or n_lot_codes > max(len(sample) / 4, 1) or is_dotted_id(cells):
            return None
        if are_codes or not (_are_few(n_strays, n_numbers) or are_statuses):
            is_mixed = n_numbers > n_strays
            return replace(_labels(as_text(cells)), resembles="number") if is_mixed else None
    if is_whole and not (numbers.abs() >= 2**53).any():
        typed.values = numbers.cast(pl.Int64)
    is_dotted = looks_like_codes(cells, sample)
    typed.may_be_codes = is_dotted and role is None
    if unit or is_serial or is_dotted:
        typed.unit, typed.originals = unit, [Original(as_text(cells))]
    return typed


def _parsed(text: pl.Series, conventions: Conventions) -> tuple[pl.Series, bool]:
    """Return the numbers, and whether the column has another decimal mark than its file."""
    pieces, start, has_own_decimal = [], 0, False
    for n_rows, decimal in conventions.decimals:
        cells = text.slice(start, n_rows)
        if conventions.decimal_is_given:
            pieces.append(parse_numbers(cells, decimal))
        else:
            numbers, differs = parse_by_own_mark(cells, decimal)
            pieces.append(numbers)
            has_own_decimal |= differs
        start += n_rows
    return pl.concat(pieces), has_own_decimal


def _written_whole(text: pl.Series, numbers: pl.Series, conventions: Conventions) -> bool:
    """Tell whether no number is written with a fraction or an exponent."""
    if not (numbers.head(_SAMPLE_CELLS) % 1 == 0).all() or not (numbers % 1 == 0).all():
        return False
    marks = "".join({decimal for _, decimal in conventions.decimals})
    fraction = rf"[{marks}eE]|[.,]\d{{0,2}}\s*$"
    return not (text.str.contains(fraction) & numbers.is_not_null()).any()


def _has_only_lot_codes(text: pl.Series, numbers: pl.Series) -> bool:
    """Tell whether all that looks like a number is plain digits, or a code such as 12E3."""
    return bool(text.filter(numbers.is_not_null()).str.contains(r"^\s*\d+(?:[eE]\d+)?\s*$").all())


def _shared_unit(sample: list[str]) -> str:
    """Return the unit that follows the number in most cells, as in '12.5 mm' or '45%'."""
    if not sample or is_number(sample[0]):
        return ""
    units = []
    for cell in sample:
        match = re.fullmatch(r"([-+−]?[\d., ]*\d)(\s*)(\D.*)", cell)
        # With no space, 12A and 3h are more often the names of a line or a shift.
        if match and (match[2] or len(match[3]) > 1 or not match[3].isalpha()):
            units.append(match[3])
    is_shared = 2 * len(units) > len(sample) and len(set(units)) == 1
    return units[0] if is_shared and UNIT.fullmatch(units[0]) else ""


def _by_given_format(
    cells: pl.Series, role: DeclaredRole | None, conventions: Conventions
) -> Typed | None:
    """Return the column as times if the user's format fits it."""
    assert conventions.time_format
    text = as_text(cells)
    sample = pl.Series([c for c in sample_of(text) if not _is_gap(c, conventions)], dtype=pl.String)
    if 2 * times.parse_by_format(sample, conventions.time_format).count() <= len(sample):
        return None
    typed = _with_gaps(text, times.parse_by_format(text, conventions.time_format))
    n_strays = _strays(typed, conventions)[0]
    # Some values of a counter pass for %y%m%d too.
    is_doubtful = n_strays if is_number(sample[0]) else not _are_few(n_strays, typed.values.count())
    if role is None and is_doubtful:
        return None
    typed.originals, typed.has_given_format = [Original(text)], True
    return typed


def _date_order(
    cells: pl.Series, sample: list[str], conventions: Conventions
) -> tuple[Order, DateGuess | None]:
    """Return what comes first in dates like 01/02/03, and what is a guess in that."""
    proven = times.sampled_day_first(sample)
    if proven is None:
        proven = times.proven_day_first(cells, conventions.place)
    recalled = conventions.guesses.recall("date_order")
    is_dotted = any(re.match(r"\d+\.", cell) for cell in sample)  # Never with the month first.
    day_first = proven
    if day_first is None:
        day_first = conventions.day_first_elsewhere()
    if day_first is None:
        day_first = {"day": True, "month": False}.get(recalled, is_dotted or None)
    orders: list[Order] = ["day", "month"] if day_first is None else [_ORDERS[day_first]]
    may_be_year = could_start_with_year(sample)
    if may_be_year and recalled == "year":
        orders = ["year"]
    elif may_be_year and (leader := _most_telling(cells, sample, conventions)) is not None:
        others = replace(conventions, texts=[leader])
        is_year = _date_order(as_text(leader), sample_of(leader), others)[0] == "year"
        orders = ["year"] if is_year else orders
    elif may_be_year:
        orders.append("year")
    if len(orders) > 1:
        orders = most_even(cells, orders)
    if len(orders) == 1 or recalled in orders:
        order = orders[0] if len(orders) == 1 else recalled
    else:
        starts = (cell for column in conventions.texts for cell in sample_of(column)[:5])
        order = break_tie(cells, orders, any(map(times.has_am_or_pm, starts)), conventions.place)
    if "year" in orders and order != "year" and proven is not None:
        return order, "year last"
    return order, order if proven is None or order == "year" else None


def _most_telling(
    cells: pl.Series, sample: list[str], conventions: Conventions
) -> pl.Series | None:
    """Return the column that has short dates like those of `cells`, and more different ones."""
    best, n_days, form = None, _n_days(sample), short_form(sample)
    for column in conventions.texts:
        other = sample_of(column) if column.name != cells.name else []
        if short_form(other) == form and _n_days(other) > n_days and _could_be_dates(other):
            best, n_days = column, _n_days(other)
    return best


def _n_days(sample: list[str]) -> int:
    return len({cell[:8] for cell in sample if cell[0].isdecimal()})


def _as_times(
    cells: pl.Series, sample: list[str], role: DeclaredRole | None, conventions: Conventions
) -> Typed | None:
    needs_order = any(map(times.needs_day_order, sample))
    is_open = needs_order and conventions.day_first is None
    if needs_order and role is None and not _could_be_dates(sample):
        return None
    order, guess = _ORDERS[conventions.day_first is not False], None
    if is_open:
        order, guess = _date_order(cells, sample, conventions)
    typed = _with_gaps(cells, parse_in_order(cells, order))
    if needs_order and order != "year" and typed.blanked is not None:
        proven = times.proven_day_first(cells, conventions.place)
        if proven not in (None, order == "day"):
            cell = f"'{typed.blanked[0]}' in column '{cells.name}'"
            given = option("day_first", order == "day")
            raise InputError(say("{} is no date with {}. Leave that option out.", cell, given))
    n_times = typed.values.count()
    if role is None and not (n_times and _are_few(_strays(typed, conventions)[0], n_times)):
        return replace(_labels(cells), resembles="time") if n_times else None
    if is_open:
        conventions.guesses.record("date_order", order)
    original = Original(cells)
    if len(cells) >= _FEWEST_RESPELT_TIMES and order != "year":
        original = _by_layout(cells, typed.values, sample, order == "day") or original
    typed.originals, typed.guessed_order = [original], guess
    return typed


def _by_layout(
    cells: pl.Series, values: pl.Series, sample: list[str], day_first: bool
) -> Original | None:
    """Keep only the cells that their times would not spell again: text takes four times as much."""
    found = mode(times.padded_layout(cell, day_first) for cell in sample)
    if found is None:
        return None
    layout, pattern = found
    rows = (~(cells.str.contains(pattern) & values.is_not_null()) & cells.is_not_null()).arg_true()
    return Original(cells.gather(rows), rows, layout) if 2 * len(rows) < len(cells) else None


def _could_be_dates(sample: list[str]) -> bool:
    """Tell dates from times of day and part numbers of the same shape: 18.00.00, 45-12-07."""
    if all(re.fullmatch(r"\d\.\d\.\d\d", cell) for cell in sample):  # Versions: 1.2.10.
        return False
    if could_start_with_year(sample):
        return True
    cells = pl.Series(sample)
    n_dates = times.parse_times(cells, True).fill_null(times.parse_times(cells, False)).count()
    return _are_few(len(sample) - n_dates, n_dates)
