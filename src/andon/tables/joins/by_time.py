"""A join by time: the last reading at or before each part, and summaries of those before it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from andon._arrays import Array, Ints, Mask, blocks
from andon.errors import InputError
from andon.messages import option, quoted, say
from andon.tables.joins.found import Brought, Found, cells_at, summary_columns
from andon.tables.joins.keys import Codes
from andon.tables.joins.link import Link
from andon.tables.joins.summaries import COUNT, stale_after, window_figures
from andon.tables.series import clocks_of, differ, take_equal_turns
from andon.tables.table import JoinPlan, Table

_MICROS = 1_000_000
_MOST_SHARED_TIMES = 0.25
_SAMPLE_ROWS = 10_000
_SEARCHED_AT_ONCE = 2048


@dataclass(frozen=True, slots=True)
class _Log:
    """The other table's rows that have a time and a key, by key and then by time."""

    rows: Ints | None  # None for all of them, in the table's own order
    times: Ints
    keys: Ints | None

    def rows_at(self, places: Ints) -> Ints:
        return places if self.rows is None else self.rows[places]

    def in_order(self, cells: Array) -> Array:
        return cells if self.rows is None else cells[self.rows]

    def places(self, keys: Ints, times: Ints, side: Literal["left", "right"]) -> Ints:
        if self.keys is None:
            return _searched(self.times, times, side)
        # Ranks, unlike microseconds, fit in one number with the key.
        stamps = np.sort(self.times, kind="stable")
        own = self.keys * (len(stamps) + 1) + np.searchsorted(stamps, self.times)
        return np.searchsorted(own, keys * (len(stamps) + 1) + np.searchsorted(stamps, times, side))


def join_by_time(main: Table, other: Table, link: Link, codes: Codes, plan: JoinPlan) -> Found:
    """A limit in `plan.stale` that is below 0 is still to be found."""
    assert link.time
    stamps = other.frame[link.time[1]]
    log = _sorted_log(stamps, codes.other if link.keys else None)
    _refuse_mixed_machines(other, link, log)
    ends, is_placed = _moments(main.frame[link.time[0]], plan)
    is_placed = is_placed & (codes.main >= 0)
    stops = np.where(is_placed, log.places(codes.main, ends, "right"), 0)
    firsts = np.zeros_like(stops) if log.keys is None else np.searchsorted(log.keys, codes.main)
    starts = None
    if plan.span:
        starts = log.places(codes.main, ends - round(plan.span * _MICROS), "right")
    elif link.start:
        moments, is_known = _moments(main.frame[link.start], plan)
        starts = np.where(is_known, log.places(codes.main, moments, "left"), stops)
    usual_ages = stale_after(log.times, log.keys)

    def latest(own: _Log, first: Ints, stop: Ints) -> tuple[Ints, Ints]:
        """The row of each part's last reading or -1, and its age."""
        if not len(own.times):
            return np.full(len(stop), -1), np.zeros_like(stop)
        return np.where(stop > first, own.rows_at(stop - 1), -1), ends - own.times[stop - 1]

    usual_latest = latest(log, firsts, stops)

    def fresh(rows: Ints, ages: Ints, limit: int | Ints) -> Ints:
        return np.where(ages <= limit, rows, -1)

    def bring(name: str, stale: float) -> tuple[list[Brought], float]:
        column, own, ages = other.frame[name], log, usual_ages
        found, start, stop = usual_latest, starts, stops
        if column.has_nulls():  # A slow tag has its own steps.
            known = np.flatnonzero(log.in_order(column.is_not_null().to_numpy()))
            keys = None if log.keys is None else log.keys[known]
            own = _Log(log.rows_at(known), log.times[known], keys)
            stop = np.searchsorted(known, stop)
            found = latest(own, np.searchsorted(known, firsts), stop)
            start = None if start is None else np.searchsorted(known, start)
            ages = stale_after(own.times, own.keys) or usual_ages
        limit = max(ages.values(), default=0) if stale < 0 else round(stale * _MICROS)
        limits = np.full(codes.n_keys + 1, limit)
        if link.keys and not plan.is_stale_given:  # One machine may log more often than another.
            limits[list(ages)] = np.minimum(list(ages.values()), limit)
        last = fresh(*found, limits[codes.main] if link.keys else limit)
        if start is None or not column.dtype.is_numeric():
            return [cells_at(column, last)], limit / _MICROS
        figures = window_figures(own.in_order(column.cast(pl.Float64).to_numpy()), start, stop)
        return summary_columns(column, figures, last), limit / _MICROS

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        done = list(pool.map(bring, plan.columns, plan.stale))
    brought = [column for columns, _ in done for column in columns]
    limits = tuple(limit for _, limit in done)
    matched = np.logical_or.reduce([new.values.is_not_null().to_numpy() for new in brought])
    when = cells_at(stamps, fresh(*usual_latest, round(max(limits) * _MICROS)))
    leading = [replace(when, rows=None)]
    if starts is not None:
        counts = pl.Series(COUNT, np.maximum(stops - starts, 0))
        leading.append(Brought(counts.set(pl.Series(~matched), None)))
    return Found(plan=replace(plan, stale=limits), columns=[*leading, *brought], matched=matched)


def _searched(ordered: Ints, wanted: Ints, side: Literal["left", "right"]) -> Ints:
    """As `np.searchsorted`. Parts in a row lie in one stretch of the log, which fits the cache."""
    places = np.empty(len(wanted), np.int64)
    for part in blocks(len(wanted), cells=_SEARCHED_AT_ONCE):
        own = wanted[part]
        first, last = np.searchsorted(ordered, [own.min(), own.max()], side)
        places[part] = first + np.searchsorted(ordered[first:last], own, side)
    return places


def _moments(times: pl.Series, plan: JoinPlan) -> tuple[Ints, Mask]:
    micros = times.dt.epoch("us").fill_null(0).to_numpy()
    return micros - round(plan.lag * _MICROS), times.is_not_null().to_numpy()


def _sorted_log(stamps: pl.Series, keys: Ints | None) -> _Log:
    times = stamps.dt.epoch("us")
    if keys is None and not times.has_nulls() and times.is_sorted():
        return _Log(None, times.to_numpy(), None)
    frame = pl.DataFrame({"time": times, "key": 0 if keys is None else keys}).with_row_index("row")
    frame = frame.drop_nulls().filter(pl.col("key") >= 0).sort("key", "time", maintain_order=True)
    rows, sorted_keys = (frame[name].cast(pl.Int64).to_numpy() for name in ("row", "key"))
    return _Log(rows, frame["time"].to_numpy(), None if keys is None else sorted_keys)


def _refuse_mixed_machines(other: Table, link: Link, log: _Log) -> None:
    """In a log of several machines or tags, the last row would be just any one's."""
    assert link.time
    names = [c.name for c in other.frame if c.dtype in (pl.String, pl.Int64)]
    if not (names := [name for name in names if name not in dict(link.keys).values()]):
        return
    n_rows = min(_SAMPLE_ROWS, len(log.times))
    if log.keys is not None and len(log.keys):  # One key's rows are enough.
        n_rows = min(n_rows, int(np.searchsorted(log.keys, log.keys[0], "right")))
    rows = other.frame[log.rows_at(np.arange(n_rows))]
    for name in names:
        if _parts_the_log(rows[name], rows[link.time[1]], rows.drop(name), name in other.roles):
            own = option("join", f"{other.name}; where={name}={rows[name].drop_nulls()[0]}")
            both = option("on", ",".join([f"COLUMN={name}", *link.texts]))
            raise InputError(
                say("{} has readings for each {}, ", quoted([other.name]), quoted([name]))
                + say("and a part would get just any one's. Choose one with {}, ", own)
                + say("or match it with {}. If the rows are parts, give ", both)
                + say("{}.", option("join", f"{other.name}; role={name}=category"))
            )


def _parts_the_log(codes: pl.Series, times: pl.Series, rest: pl.DataFrame, is_kept: bool) -> bool:
    n_codes, n_times = codes.drop_nulls().n_unique(), times.n_unique()
    if is_kept or not 2 <= n_codes <= len(codes) / 4:
        return False
    if n_times < (1 - _MOST_SHARED_TIMES) * len(times) and n_codes <= 2 * len(times) / n_times:
        return pl.DataFrame([codes, times]).n_unique() > 0.95 * len(times)
    clocks = clocks_of(codes, times)
    if clocks != "unclear":
        return clocks == "own"
    # Whole numbers are often readings, and other readings follow those.
    return (codes.dtype == pl.String or take_equal_turns(codes)) and any(
        differ(codes, times, column) for column in rest if column.dtype.is_numeric()
    )


def on_one_clock(main: Table, other: Table, link: Link, zone: str) -> tuple[Table, Table]:
    """Give the times without a zone the one that was named, if the other times have one."""
    assert link.time
    sides = ((main, [link.time[0], *filter(None, [link.start])]), (other, [link.time[1]]))
    has_zone = [
        bool(getattr(table.frame[names[0]].dtype, "time_zone", None)) for table, names in sides
    ]
    if has_zone[0] == has_zone[1]:
        return main, other
    local, names = sides[has_zone[0]]
    if not zone:
        zoned = quoted([sides[has_zone[1]][0].name])
        remedy = option("join", f"{other.name}; timezone=Europe/Berlin")
        raise InputError(
            say(
                "The times in {} have a zone, and those in {} have none. ",
                zoned,
                quoted([local.name]),
            )
            + say("Name the zone of the plant's clock, as in {}.", remedy)
        )
    # In the hour that a clock shows twice, this choice never takes a later reading.
    choice: Literal["earliest", "latest"] = "latest" if has_zone[0] else "earliest"
    try:
        columns = [
            local.frame[name].dt.replace_time_zone(zone, ambiguous=choice, non_existent="null")
            for name in names
        ]
    except pl.exceptions.PolarsError:
        raise InputError(f"{quoted([zone])} is no time zone. Write it as Europe/Berlin.") from None
    local = replace(local, frame=local.frame.with_columns(columns))
    return (main, local) if has_zone[0] else (local, other)
