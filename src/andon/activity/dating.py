"""Dates for a log that writes its starts or ends as bare times of day."""

from dataclasses import replace

import polars as pl

from andon.activity.spans import DAY
from andon.errors import InputError
from andon.tables.table import Table
from andon.tables.times import at_time_of_day


def with_dates(table: Table, start: str, end: str | None, notes: list[str]) -> Table:
    """Date the starts by the table's one column of dates, and the ends by their starts."""
    frame = table.frame
    if _is_clock(frame[start]):
        dates = [column for column in frame if _is_date(column)]
        if len(dates) != 1:
            raise InputError(
                f"'{start}' holds times of day with no date, and the table has "
                f"{'several columns' if dates else 'no column'} of dates. Name a column with both."
            )
        frame = frame.with_columns(at_time_of_day(dates[0], frame[start]).alias(start))
        notes.append(f"Took the days of '{start}' from the table's only column of dates.")
    if end and _is_clock(frame[end]) and frame[start].dtype == pl.Datetime:
        ends = at_time_of_day(frame[start], frame[end]).alias(end)
        is_next_day = (ends.dt.epoch("us") < frame[start].dt.epoch("us")).fill_null(False)
        frame = frame.with_columns(ends.dt.offset_by("1d").zip_with(is_next_day, ends))
        notes.append(
            f"'{end}' has no dates, so an interval ends on the day of its start, or on the next "
            "if that time of day has passed."
        )
    return replace(table, frame=frame)


def _is_clock(column: pl.Series) -> bool:
    """The reader puts times of day on 1 January 1970, and 24:00 at its end."""
    return _has_times(column) and bool(column.dt.epoch("us").is_between(0, DAY).all())


def _is_date(column: pl.Series) -> bool:
    if not _has_times(column) or _is_clock(column):
        return False
    return bool((column.dt.truncate("1d") == column).all())


def _has_times(column: pl.Series) -> bool:
    return column.dtype == pl.Datetime and column.count() > 0
