"""Numbers as people write them, and which mark is the decimal one."""

import math
import re
from collections.abc import Callable, Sequence

import polars as pl

from andon.errors import InputError
from andon.messages import quoted, say

_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \u00a0\u202f\u2009'’"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
# One to three digits, a mark and exactly three more: a fraction, or a thousand?
_AMBIGUOUS = r"^(?:[-+] *)?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_SAMPLE_CELLS = 5000

COMMA_NOTE = say("Read commas as decimal marks. To change that, use {decimal}.")


def _pattern(mark: str) -> str:
    other = _OTHER_MARK[mark]
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other}{_SPACERS}][0-9]{{3}})+"
    digits = rf"(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return rf"^(?:[-+] *)?(?:{digits}){_EXPONENT}$"  # Loggers pad after the sign: '+  8.2'.


_PATTERNS = {mark: _pattern(mark) for mark in _OTHER_MARK}
_EITHER = re.compile("|".join(_PATTERNS.values()))


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number under either decimal mark."""
    return _EITHER.match(cell.replace("−", "-")) is not None


def proven_decimal(cells: Sequence[str | None]) -> str | None:
    """Return the decimal mark that a sample of cells shows, if any does."""
    sample = cells[:: len(cells) // _SAMPLE_CELLS + 1]
    return _voted_mark([pl.Series(sample, dtype=pl.String)])


def parse_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Return `cells` as Float64, null where they hold no finite number."""
    return _completed(cells, decimal, *_parse_plain(cells, decimal))


def parse_by_own_mark(cells: pl.Series, decimal: str) -> tuple[pl.Series, bool]:
    """Do as `parse_numbers`, and tell whether the column showed another mark than `decimal`."""
    numbers, unsure = _parse_plain(cells, decimal)
    is_marked = len(unsure) and _contains(cells[unsure], _OTHER_MARK[decimal]).any()
    if is_marked and (respelt := _with_own_fractions(cells, decimal)) is not None:
        return parse_numbers(respelt, decimal), True
    return _completed(cells, decimal, numbers, unsure), False


def _parse_plain(cells: pl.Series, decimal: str) -> tuple[pl.Series, pl.Series]:
    """Return what a cast makes of the cells, and the rows where that may be wrong."""
    plain = cells.str.replace(",", ".", literal=True) if decimal == "," else cells
    numbers = plain.cast(pl.Float64, strict=False)
    unsure = numbers.is_null() & cells.is_not_null()
    if decimal == ",":
        unsure |= _contains(cells, ".")
    return numbers, unsure.arg_true()


def _completed(cells: pl.Series, decimal: str, numbers: pl.Series, unsure: pl.Series) -> pl.Series:
    if len(unsure) and (odd := cells[unsure]).str.contains(r"\d").any():
        numbers = numbers.scatter(unsure, _parse_spelled_out(odd, decimal))
    return finite(numbers)


def _contains(cells: pl.Series, mark: str) -> pl.Series:
    return cells.cast(pl.Binary).bin.contains(mark.encode())  # Faster than as text.


def _with_own_fractions(cells: pl.Series, decimal: str) -> pl.Series | None:
    """Respell 1.264 where it stands beside 0.987 in a file of decimal commas, and the reverse.

    Return None unless the column shows that the file's thousands mark is its decimal mark.
    """
    other = _OTHER_MARK[decimal]
    is_marked = _contains(cells, other)
    text = cells.str.strip_chars()
    fits_own, fits_other = (text.str.contains(_PATTERNS[mark]) for mark in (decimal, other))
    is_hundreds = text.str.contains(rf"^-?[0-9]{{3}}(?:[{decimal}][0-9]*)?$")
    n_against = (is_marked & fits_own & ~fits_other | is_hundreds).sum()
    if int((is_marked & fits_other & ~fits_own).sum()) <= int(n_against):
        return None
    return text.str.replace(rf"^([-+]?[0-9]+)[{other}]([0-9]{{3}})$", rf"${{1}}{decimal}${{2}}")


def unmistakable(number: float) -> str:
    """Write a float so that no decimal mark makes a thousand of it.

    >>> unmistakable(2.125), unmistakable(2.5)
    ('2.1250', '2.5')
    """
    return f"{number}0" if re.match(_AMBIGUOUS, str(number)) else str(number)


def finite(numbers: pl.Series) -> pl.Series:
    """Turn NaN and infinity into gaps."""
    if math.isfinite(numbers.sum()):  # The quickest way to see that there are none.
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _parse_spelled_out(cells: pl.Series, decimal: str) -> pl.Series:
    """Parse thousands marks, unusual minus signs and cells that can only have the other mark."""
    text = (
        cells.str.normalize("NFKC")
        .str.strip_chars()
        .str.replace(r"^[−–]", "-")
        .str.replace(r"^\(([0-9][^()]*)\)$", "-$1")
        .str.replace(r"^([0-9][^-]*)-$", "-$1")
    )
    # 10.234.567 among decimal points is a part number: the other mark must show itself.
    other = _OTHER_MARK[decimal]
    readings = (
        pl.when(pl.first().str.contains(_PATTERNS[mark]), is_allowed).then(
            pl.first()
            .str.replace_all(f"[{_OTHER_MARK[mark]}{_SPACERS}]", "")
            .str.replace(",", ".", literal=True)
            .cast(pl.Float64, strict=False)
        )
        for mark, is_allowed in (
            (decimal, True),
            (other, pl.first().str.contains(other, literal=True)),
        )
    )
    return text.alias("cell").to_frame().select(pl.coalesce(readings)).to_series()


def choose_decimal(
    columns: Sequence[pl.Series],
    separator: str | None,
    place: Callable[[int], str],
    recalled: str | None = None,
) -> tuple[str | None, str | None]:
    """Return the decimal mark of a file's text columns, and a note where it was a guess.

    The mark is None where no cell depends on it. A `recalled` one settles what no cell shows.
    """
    n_rows = max(_SAMPLE_CELLS // max(len(columns), 1), 20)
    mark = proven_decimal([cell for column in columns for cell in column.head(n_rows).to_list()])
    if mark is None:
        columns = [column for column in columns if column.str.contains(r"[.,][0-9]").any()]
        mark = _voted_mark(columns)
    if mark is not None:
        return mark, COMMA_NOTE if mark == "," else None
    for column in columns:
        rows = column.str.strip_chars().str.contains(_AMBIGUOUS).arg_true()
        if len(rows):
            return _settle_ambiguous(column, rows[0], separator, place, recalled)
    return None, None


def _voted_mark(columns: Sequence[pl.Series]) -> str | None:
    """Count the cells that are numbers under one mark only."""
    lead_of_points = 0
    n_votes = 0
    for column in columns:
        cells = column.str.strip_chars().str.strip_chars_start("−(").str.strip_chars_end(")-")
        point, comma = (cells.str.contains(_PATTERNS[mark]) for mark in ".,")
        lead_of_points += int(point.sum()) - int(comma.sum())
        n_votes += int((point != comma).sum())
    if not n_votes:
        return None
    return "." if lead_of_points >= 0 else ","


def _settle_ambiguous(
    column: pl.Series,
    row: int,
    separator: str | None,
    place: Callable[[int], str],
    recalled: str | None,
) -> tuple[str, str | None]:
    """Fall back on what the separator implies, where no cell shows the decimal mark."""
    cell = column[row].strip()
    written = "," if "," in cell else "."
    if written == "." and separator != ";" and recalled != ",":
        return ".", None
    # Beside 987, the cell 1,234 is more likely a thousand, whatever the separator suggests.
    beside_hundreds = column.str.contains(r"^\s*-?[0-9]{3}\s*$").any()
    fraction, whole = cell.replace(",", "."), cell.replace(written, "")
    if recalled or separator == ",":
        mark = recalled or "."
    elif separator == ";" and not beside_hundreds:
        mark = written
    else:
        raise InputError(
            f"'{cell}' in column '{column.name}', {place(row)}, could be {fraction} or {whole}, "
            "and no other number shows which. "
            + say("Give the decimal mark: {decimal:,} or {decimal:.}")
        )
    chosen, other = (fraction, whole) if mark == written else (whole, fraction)
    where = say("{} in {}", quoted([cell]), quoted([column.name]))
    doubt = say("No other number confirms this. To change it, use {decimal}.")
    return mark, say("Read {} as {}, not {}. {}", where, quoted([chosen]), quoted([other]), doubt)
