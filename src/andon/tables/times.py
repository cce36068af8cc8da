"""Dates and times, from a fixed set of spellings. Nothing is left to an inferring parser."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache

import polars as pl

from andon import vocabulary
from andon.errors import InputError
from andon.messages import option, say
from andon.tables.names import name_key

_DATES = {
    "year_first": r"\d{4}(?P<a>[-/.] ?)\d\d?(?P=a)\d\d?(?P<dot>\.(?= |$))?",
    "year_last": r"\d\d?(?P<a>[-/.] ?)\d\d?(?P=a)(?P<year>\d{4}|\d\d)",
    "day_name": rf"\d\d?(?P<a>[-/ ]|\. ){vocabulary.MONTH}(?P<b>[-/ ])(?P<year>\d{{4}}|\d\d)",
    "name_day": rf"{vocabulary.MONTH} \d\d?(?P<a>,? )\d{{4}}",
    "compact": r"(?:19|20)\d{6}(?=[T _]\d)",
}
_CLOCK = (
    r"\d\d?(?P<colon>[:.])\d\d(?P<seconds>(?P=colon)\d\d(?:[.,]\d+)?)?(?P<half> ?[ap]m)?"
    r"(?P<zone> ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?"
)
_JOINT = r"(?P<joint>T|_|,? +|[:/-](?=\d\d?:))"
_DIGITS_OF_A_DATE = re.compile(r"\d\D*\d\D*\d")  # The fewest that any spelling has
_CLOCK_ALONE = re.compile(_CLOCK, re.I)
_MOST_FORMATS = 10
_LONGEST_TIME = 50
_DIGITS = r"(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)"
_RESPELLINGS = (  # From local ways to write times to those above. Both `re` and Polars run these.
    (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?", r"\1-\2-\3 "),
    (r"[\u00a0\u202f]", " "),
    *(
        (pattern, rf"\1 {half}")
        for half, words in (("AM", vocabulary.AM_WORDS), ("PM", vocabulary.PM_WORDS))
        for pattern in (rf"(?:{words}) ?{_DIGITS}$", rf"{_DIGITS} ?(?:{words})$")
    ),
    (r"(^| )00?(:[\d:.,]+ [AP]M)$", r"\g<1>12\2"),  # Japan counts the hours from 0 to 11.
    (" $", ""),
)
_LOCAL = re.compile("|".join(pattern for pattern, _ in _RESPELLINGS[:-2]))
_PADDED_FIELDS = {
    "%Y": "[0-9]{4}",
    "%H": "(?:[01][0-9]|2[0-3])",
    **dict.fromkeys(("%y", "%m", "%d"), "[0-9]{2}"),
    **dict.fromkeys(("%M", "%S"), "[0-5][0-9]"),
}
_DAY_END = r"([ T])24(:00)"
_PROOFS = {  # Of the day being first, and of the month.
    True: r"^(?:1[3-9]|2\d|3[01])[-/.] ?(?:0?[1-9]|1[0-2])[-/.] ?\d\d",
    False: r"^(?:0?[1-9]|1[0-2])[-/.] ?(?:1[3-9]|2\d|3[01])[-/.] ?\d\d",
}

_EXCEL_EPOCH_DAYS = 25_569  # From Excel's day zero to 1970.
_MILLISECONDS_A_DAY = 86_400_000


def is_time(cell: str) -> bool:
    """Tell whether a cell is spelled like a date, or like a time of day."""
    return is_date(cell) or (":" in cell and bool(_CLOCK_ALONE.fullmatch(_respelt(cell))))


def is_date(cell: str) -> bool:
    return _spelling(cell) is not None


def _respelt(cell: str) -> str:
    if len(cell) <= _LONGEST_TIME and cell.strip("0123456789-/.:, T") and _LOCAL.search(cell):
        for pattern, plain in _RESPELLINGS:
            cell = re.sub(pattern, plain, cell)
    return cell


def _all_respelt(cells: pl.Series) -> pl.Series:
    for pattern, plain in _RESPELLINGS:
        cells = cells.str.replace_all(pattern, re.sub(r"\\(?:g<)?(\d)>?", r"${\1}", plain))
    return cells


@cache
def _spellings() -> dict[str, re.Pattern[str]]:
    """These are slow to compile, and many tables have no date."""
    clock = rf"(?:{_JOINT}(?:{_CLOCK}|(?P<digits>\d{{6}})))?"
    return {kind: re.compile(date + clock, re.I) for kind, date in _DATES.items()}


def _spelling(cell: str) -> tuple[str, dict[str, str]] | None:
    if not _DIGITS_OF_A_DATE.search(cell):
        return None
    cell = _respelt(cell)
    for kind, pattern in _spellings().items():
        if match := pattern.fullmatch(cell):
            return kind, match.groupdict("")
    return None


def _clock_format(parts: dict[str, str]) -> str:
    colon, half, zone = parts["colon"], parts["half"], parts["zone"]
    hours = "%I" if half else "%H"
    seconds = f"{colon}%S" if parts["seconds"] else ""
    fraction = "%.f" if len(parts["seconds"]) > 3 else ""
    am_pm = half[:-2] + "%p" if half else ""
    return f"{hours}{colon}%M{seconds}{fraction}{am_pm}" + ("%#z" if zone else "")


def _format_of(cell: str, day_first: bool) -> str | None:
    if (spelling := _spelling(cell)) is None:
        return None
    kind, parts = spelling
    a, year = parts.get("a"), "%Y" if len(parts.get("year", "")) == 4 else "%y"
    date = {
        "year_first": f"%Y{a}%m{a}%d{parts.get('dot')}",
        "year_last": f"%d{a}%m{a}{year}" if day_first else f"%m{a}%d{a}{year}",
        "day_name": f"%d{a}%B{parts.get('b')}{year}",
        "name_day": f"%B %d{a}%Y",
        "compact": "%Y%m%d",
    }[kind]
    if not parts["joint"]:
        return date
    return date + parts["joint"] + ("%H%M%S" if parts["digits"] else _clock_format(parts))


def padded_layout(example: str, day_first: bool) -> tuple[str, str] | None:
    """Return the format of a time in plain digits, and a pattern for all that it would write."""
    layout = _format_of(example, day_first)
    if layout is None or set(re.findall("%.", layout)) - _PADDED_FIELDS.keys():
        return None
    pattern = re.sub("%.", lambda field: _PADDED_FIELDS[field[0]], layout.replace(".", "[.]"))
    return layout, f"^{pattern}$"


def no_times(cells: pl.Series) -> pl.Series:
    return pl.Series(cells.name, dtype=pl.Datetime("us")).extend_constant(None, len(cells))


def parse_times(cells: pl.Series, day_first: bool) -> pl.Series:
    """Return `cells` as Datetime, null where they hold none. Times with offsets become UTC."""
    times, rows = None, cells.is_not_null().arg_true()
    tried: set[tuple[str, bool]] = set()  # Each format, and whether its cells were respelt.
    in_utc = None
    while len(rows) and len(tried) < _MOST_FORMATS:
        examples = cells.gather(rows.gather_every(len(rows) // 200 + 1))
        for example in examples:
            layout, is_local = _format_of(example, day_first), _respelt(example) != example
            if layout and (layout, is_local) not in tried:
                break
        else:
            break
        tried.add((layout, is_local))
        has_offset = layout.endswith("z")
        if in_utc not in (None, has_offset):  # Local times cannot be placed among UTC ones.
            continue
        in_utc = has_offset
        left = cells if times is None else cells.gather(rows)  # The first pass copies no text.
        text = left.str.replace(r"(:\d\d),(\d)", "$1.$2") if "," in example else left
        text = _all_respelt(text) if is_local else text
        parsed = text.str.to_datetime(layout, strict=False, time_unit="us", cache=False)
        parsed = parsed.dt.replace_time_zone(None)
        found = (parsed >= datetime(1000, 1, 1)).fill_null(False)  # %Y also takes two digits.
        if times is None:
            rows = (~found & cells.is_not_null()).arg_true()
            times = parsed.scatter(rows, None) if found.sum() < parsed.count() else parsed
        else:
            times = times.scatter(rows.filter(found), parsed.filter(found))
            rows = rows.filter(~found)
    times = no_times(cells) if times is None else times
    times = times.dt.replace_time_zone("UTC") if in_utc else times
    if len(rows) and (late := (left := cells.gather(rows)).str.contains(_DAY_END)).any():
        midnights = parse_times(left.filter(late).str.replace(_DAY_END, "${1}00${2}"), day_first)
        if midnights.dtype == times.dtype:
            times = times.scatter(rows.filter(late), midnights + timedelta(days=1))
    return times


def parse_clocks(cells: pl.Series) -> pl.Series:
    """Return times of day as Datetime on 1 January 1970. A night shift's 25:05 is on the 2nd."""
    clocks = parse_times("1970-01-01 " + cells, True)
    if clocks.null_count() == cells.null_count():
        return clocks
    hours = cells.str.extract(r"^(2[4-9]|3\d|4[0-7]):").cast(pl.Int64) - 24
    late = parse_times("1970-01-02 " + hours.cast(pl.String) + cells.str.slice(2), True)
    return clocks.fill_null(late) if late.dtype == clocks.dtype else clocks


def sampled_day_first(sample: list[str]) -> bool | None:
    """Return the order that a day above 12 shows, or None where the sample has no such day."""
    orders = (order for cell in sample for order in _PROOFS if re.match(_PROOFS[order], cell))
    return next(orders, None)


def proven_day_first(cells: pl.Series, place: Callable[[int], str]) -> bool | None:
    """Do as `sampled_day_first` for a whole column, and refuse one that shows both orders."""
    rows = [cells.str.contains(_PROOFS[order]).arg_true() for order in (True, False)]
    if len(rows[0]) and len(rows[1]):
        first, second = rows[0][0], rows[1][0]
        raise InputError(
            f"Column '{cells.name}' mixes two ways to write dates: '{cells[first]}' in "
            f"{place(first)} has the day first, and '{cells[second]}' in {place(second)} the "
            "month. Export them in one format, or keep them as text: "
            + say("{}.", option("roles", {cells.name: "id"}))
        )
    return bool(len(rows[0])) if len(rows[0]) or len(rows[1]) else None


def needs_day_order(cell: str) -> bool:
    return _spellings()["year_last"].fullmatch(_respelt(cell)) is not None


def has_am_or_pm(cell: str) -> bool:
    return is_time(cell) and re.search(r"\d ?[ap]m", _respelt(cell), re.I) is not None


def parse_by_format(cells: pl.Series, time_format: str) -> pl.Series:
    """Read times by the user's format, in the codes of Python's `strptime`."""
    layout = re.sub(r"[.,]%f", "%.f", time_format)
    text = cells.str.replace(r"(\d),(\d+)$", "$1.$2") if ",%f" in time_format else cells
    try:
        parsed = text.str.to_datetime(layout, strict=False, time_unit="us", cache=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(
            option("time_format", time_format) + " is no format for a date. An example is "
            "%d.%m.%y %H:%M:%S, which reads 17.03.25 06:20:00."
        ) from None
    return parsed.set((parsed.dt.year() < 1000).fill_null(False), None)  # %Y also takes two digits.


def times_from_numbers(numbers: pl.Series, declared: bool) -> pl.Series | None:
    """Read 20130430062004, 20130430, Excel serials and Unix times, or return None.

    Only the first is safe to recognise by its values. The others are just as likely to be counts
    or durations, so they need a declared role or a name that says 'date'.
    """
    key = name_key(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", numbers.name))
    is_dated = declared or bool(vocabulary.DATE_NAME.search(key))
    names_a_time = vocabulary.CLOCK_NAME.fullmatch(key) or vocabulary.MOMENT_NAME.fullmatch(key)
    is_timed = is_dated or bool(names_a_time)
    if not is_timed and isinstance(low := numbers.head(100).min(), int | float) and low <= 10**13:
        return None  # Without a pass through the whole column
    low, high = numbers.min(), numbers.max()
    if not isinstance(low, int | float) or not isinstance(high, int | float) or low < 1:
        return None
    for scale, layout, allowed in (
        (10**6, "%Y%m%d%H%M%S", True),
        (10**4, "%Y%m%d%H%M", is_timed),
        (1, "%Y%m%d", is_dated),
    ):
        is_long = allowed and low > 10**7 * scale
        times = times_from_digits(numbers, layout, scale, strict=not declared) if is_long else None
        if times is not None:
            return times
    milliseconds = None
    first_serial, last_serial = (1, 110_000) if declared else (32_874, 55_153)  # 1990 to 2050.
    is_serial = is_dated or (is_timed and numbers.dtype == pl.Float64)
    if is_serial and low >= first_serial and high <= last_serial:
        milliseconds = (numbers.cast(pl.Float64) - _EXCEL_EPOCH_DAYS) * _MILLISECONDS_A_DAY
    for per_second in (1, 1000):
        if is_timed and low >= 9e8 * per_second and high < 2.6e9 * per_second:
            milliseconds = numbers.cast(pl.Float64) * (1000 / per_second)
    if milliseconds is None:
        return None
    return (milliseconds.round().cast(pl.Int64) * 1000).cast(pl.Datetime("us"))


def times_from_digits(
    numbers: pl.Series, layout: str, scale: int, strict: bool
) -> pl.Series | None:
    """Read numbers that are `scale` times 20130430 or so. If `strict`, all must be times."""
    low, high = numbers.min(), numbers.max()
    if not isinstance(low, int | float) or not isinstance(high, int | float):
        return None
    if low < 1970_01_01 * scale or high >= 2100_00_00 * scale:
        return None
    text = numbers.cast(pl.Int64).cast(pl.String)
    times = text.str.to_datetime(layout, strict=False, time_unit="us")
    return None if strict and times.null_count() > numbers.null_count() else times


def at_time_of_day(dates: pl.Series, clocks: pl.Series) -> pl.Series:
    """Put what `parse_clocks` returned on the days of `dates`. A gap in either gives a gap."""
    days = dates.dt.replace_time_zone(None).dt.truncate("1d")
    times = days + clocks.dt.epoch("us").cast(pl.Duration("us"))
    zone = getattr(clocks.dtype, "time_zone", None) or getattr(dates.dtype, "time_zone", None)
    return times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
