"""The named columns of a table as arrays of usable rows, with a list of the bad ones."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from andon._arrays import Codes, Floats, Ints, Mask
from andon.activity import clock, durations
from andon.activity.dating import with_dates
from andon.activity.request import Request
from andon.activity.spans import DAY, SECOND
from andon.errors import InputError
from andon.estimators.forecast.history import LARGEST_VALUE
from andon.tables.labels import distinct_labels, natural
from andon.tables.names import counted, find_column, quoted
from andon.tables.table import Table

MAX_SERIES, MAX_CATEGORIES = 2000, 2000
BLANK = "(blank)"
_FIRST, _LAST = (int(np.datetime64(year, "us").astype(np.int64)) for year in ("1900", "2200"))
_STRAY_GAP_DAYS, _STRAY_SHARE = 120, 0.01
_ORDER_ROWS = 10_000  # Enough to see which way a log runs
_GRACE = 7 * DAY
_PROBLEMS = (
    "",
    "has no time",
    "lies far from the rest of the log",
    "has no end",
    "ends before it starts",
    "ends long after the log does",
    "has no value",
)
_NO_TIME, _STRAY, _NO_END, _BACKWARDS, _OVERDUE, _NO_VALUE = range(1, len(_PROBLEMS))


@dataclass(frozen=True, slots=True, kw_only=True)
class Records:
    """The rows with a usable start, in logged order. `ends` and `values` are empty if unused."""

    columns: dict[str, str]
    zone: str | None
    names: list[str]
    series: Ints
    category_names: list[str]
    categories: Ints
    starts: Ints
    ends: Ints
    values: Floats
    is_good: Mask  # The others tell only that something began.
    bad_rows: pl.DataFrame


def read_records(table: Table, request: Request, zone: str | None, notes: list[str]) -> Records:
    columns = {
        part: find_column(table.frame.columns, name) for part, name in request.columns.items()
    }
    if len(set(columns.values())) < len(columns):
        raise InputError("One column is named for two purposes. Give each option its own.")
    table = with_dates(table, columns["start"], columns.get("end"), notes)
    frame = table.frame
    times = _times(frame[columns["start"]])
    zone = zone or _own_zone(table, times, notes)
    names, series = _labels(frame, columns.get("series"), "--by", MAX_SERIES)
    category_names, categories = _labels(
        frame, columns.get("category"), "--category", MAX_CATEGORIES
    )
    earlier, later = clock.instants(_readable(times), zone)
    forwards = slice(None, None, -1 if _is_newest_first(earlier, series) else 1)
    starts = clock.in_file_order(earlier[forwards], later[forwards], series[forwards])[forwards]
    problems = times.is_null().to_numpy() * np.uint8(_NO_TIME)
    _mark(problems, _strays(starts, problems == 0), _STRAY)
    has_start = problems == 0
    ends, values = starts[:0], np.empty(0)
    if request.kind == "intervals" and has_start.any():
        ends = _ends(table, columns, request, starts, zone, problems, notes)
    if request.kind == "samples":
        if not frame[columns["value"]].dtype.is_numeric():
            raise InputError(f"'{columns['value']}' must hold numbers. Leave its --role out.")
        values = frame[columns["value"]].cast(pl.Float64).to_numpy()
        _mark(problems, ~(np.abs(values) <= LARGEST_VALUE), _NO_VALUE)
    if request.kind == "states" and BLANK in category_names:
        _mark(problems, categories == category_names.index(BLANK), _NO_VALUE)
    bad_rows = _bad_rows(table, columns, problems, notes)
    kept = forwards if has_start.all() else np.flatnonzero(has_start)[forwards]
    return Records(
        columns=columns,
        zone=zone,
        names=names or [columns.get("value", "all")],
        series=series[kept],
        category_names=category_names,
        categories=categories[kept],
        starts=starts[kept],
        ends=ends[kept] if len(ends) else ends,
        values=values[kept] if len(values) else values,
        is_good=problems[kept] == 0,
        bad_rows=bad_rows,
    )


def _times(column: pl.Series) -> pl.Series:
    if column.dtype != pl.Datetime or not column.count():
        raise InputError(
            f"'{column.name}' holds no dates with times, such as 2024-03-14 06:20 or "
            "14.03.2024 6:20. Name another column, or export it in such a form."
        )
    return column


def _readable(times: pl.Series) -> pl.Series:
    """Fill the gaps and rein in absurd years, which are both marked as bad rows elsewhere."""
    return times.to_physical().fill_null(0).clip(_FIRST - DAY, _LAST + DAY).cast(times.dtype)


def _own_zone(table: Table, times: pl.Series, notes: list[str]) -> str | None:
    zone: str | None = getattr(times.dtype, "time_zone", None)
    if zone == "UTC":
        written = table.written(times.name)
        zone = clock.zone_of_offsets(times, written) if written.dtype == pl.String else zone
        how = (
            "UTC, as in the file"
            if zone == "UTC"
            else f"the clock of {zone}, which fits the file's offsets"
        )
        notes.append(f"Days and times of day follow {how} (--timezone names the plant's zone).")
    return zone


def _labels(
    frame: pl.DataFrame, name: str | None, option: str, most: int
) -> tuple[list[str], Ints]:
    """Return the labels in natural order, and each row's place among them."""
    if name is None:
        return [], np.zeros(len(frame), dtype=np.int64)
    if (n_labels := frame[name].n_unique()) > most:
        raise InputError(
            f"'{name}' has {n_labels:,} different values, and {option} takes at most {most:,}. "
            "Name a coarser column, or export fewer of them."
        )
    spellings, codes, _ = distinct_labels(frame[name])
    labels = [*spellings.values(), *([BLANK] if codes.min() < 0 else [])]
    ordered = sorted(set(labels), key=lambda label: (natural(label.casefold()), label))
    places = {label: place for place, label in enumerate(ordered)}
    return ordered, np.array([places[label] for label in labels])[codes]


def _is_newest_first(times: Ints, series: Ints) -> bool:
    order = np.argsort(series[:_ORDER_ROWS], kind="stable")
    steps = np.diff(times[order])[np.diff(series[order]) == 0]
    return bool((steps < 0).sum() > 3 * (steps > 0).sum())


def _mark(problems: Codes, rows: Mask, problem: int) -> None:
    problems[rows & (problems == 0)] = problem


def _strays(starts: Ints, known: Mask) -> Mask:
    """A few rows that months of silence part from the rest, such as 1970 or a mistyped year."""
    is_stray = (starts < _FIRST) | (starts > _LAST)
    days = starts // DAY - _FIRST // DAY
    counts = np.bincount(days[known & ~is_stray], minlength=1)
    busy = np.flatnonzero(counts)
    if len(busy) < 2:
        return is_stray
    so_far = np.cumsum(counts[busy])
    few = min(max(_STRAY_SHARE * so_far[-1], 2), (so_far[-1] - 1) / 2)
    is_break = np.diff(busy) > _STRAY_GAP_DAYS
    first = busy[1:][is_break & (so_far[:-1] <= few)].max(initial=busy[0])
    last = busy[:-1][is_break & (so_far[-1] - so_far[:-1] <= few)].min(initial=busy[-1])
    strays: Mask = is_stray | (days < first) | (days > last)
    return strays


def _ends(
    table: Table,
    columns: dict[str, str],
    request: Request,
    starts: Ints,
    zone: str | None,
    problems: Codes,
    notes: list[str],
) -> Ints:
    frame, last_start = table.frame, starts[problems == 0].max()
    ends, is_missing = starts, np.ones(len(starts), dtype=np.bool_)
    if (name := columns.get("end")) and (frame[name].count() or "duration" not in columns):
        times = _times(frame[name])
        if bool(getattr(times.dtype, "time_zone", None)) and zone is None:
            raise InputError(f"'{name}' has UTC offsets and the starts have none. Give --timezone.")
        earlier, later = clock.instants(_readable(times), zone)
        ends, is_missing = np.where(earlier < starts, later, earlier), times.is_null().to_numpy()
        ends += SECOND * (
            _are_inclusive(frame, columns, request, starts, ends, notes) & (ends >= starts)
        )
    if (name := columns.get("duration")) and is_missing.any():
        lengths = durations.read_durations(
            frame[name], request.duration_unit, table.units.get(name, ""), notes
        )
        ends = np.where(is_missing, starts + lengths.fill_null(0).to_numpy(), ends)
        is_missing = is_missing & lengths.is_null().to_numpy()
    _mark(problems, is_missing, _NO_END)
    _mark(problems, ends < starts, _BACKWARDS)
    if (is_late := ends > last_start + _GRACE).any():
        lengths_seen = (ends - starts)[problems == 0]
        usual = np.sort(lengths_seen)[(len(lengths_seen) - 1) // 2] if len(lengths_seen) else 0
        _mark(problems, is_late & ((ends - starts > 10.0 * usual) | (ends > _LAST)), _OVERDUE)
    return ends


def _are_inclusive(
    frame: pl.DataFrame,
    columns: dict[str, str],
    request: Request,
    starts: Ints,
    ends: Ints,
    notes: list[str],
) -> bool:
    if request.ends != "auto":
        return request.ends == "inclusive"
    inclusive = durations.inclusive_by_durations(frame, columns["start"], columns["end"])
    why = "the log's own durations show"
    if inclusive is None:
        inclusive = durations.inclusive_by_neighbours(starts, ends)
        why = "most intervals start one second after another ends"
    if inclusive:
        notes.append(f"Counted each end's own second, as {why} (--ends exclusive overrides).")
    return inclusive


def _bad_rows(
    table: Table,
    columns: dict[str, str],
    problems: Codes,
    notes: list[str],
) -> pl.DataFrame:
    rows, counts = np.flatnonzero(problems), np.bincount(problems)
    found = "; ".join(
        f"{_PROBLEMS[problem]}: {count:,}"
        for problem, count in enumerate(counts)
        if problem and count
    )
    if len(rows) == len(problems):
        raise InputError(
            f"No row of '{table.name}' can be used ({found}). Check that the options name the "
            f"right columns: {quoted(columns.values())}."
        )
    if len(rows):
        notes.append(f"Left out {counted(len(rows), 'bad row')} ({found}). See bad_rows.csv.")
    cells = table.written if len(rows) else table.frame.get_column
    reasons = pl.Series(_PROBLEMS).gather(problems[rows].astype(np.int64))
    listed = {part: cells(name).gather(rows) for part, name in columns.items()}
    return pl.DataFrame({"row": table.row_numbers()[rows], "problem": reasons, **listed})
