"""Each column at a glance, and where the gaps lie."""

import numpy as np
import polars as pl

from andon._arrays import Array, Floats, Ints
from andon._wording import digits_to_tell_apart, number
from andon.dataset.numbers import is_whole
from andon.dataset.roles import Role, as_numbers
from andon.jobs.check.result import ColumnProfile, GapMap
from andon.messages import counted, quoted

_BARS = 24
_MAP_COLUMNS, _MAP_STRETCHES = 60, 300


def profile(column: pl.Series, role: Role, unit: str) -> ColumnProfile:
    known = column.drop_nulls() if column.has_nulls() else column
    low = high = None
    bars: Array = np.zeros(0)
    if known.is_empty():
        values = ""
    elif known.dtype.is_temporal():
        values, bars = f"{known.min()!s} to {known.max()!s}", _histogram(as_numbers(known))
    elif known.dtype.is_numeric() and role.kind not in ("category", "target"):
        numbers = as_numbers(known)
        low, high, bars = float(numbers.min()), float(numbers.max()), _histogram(numbers)
        digits = digits_to_tell_apart(low, high) + 1
        values = " to ".join(dict.fromkeys(number(end, digits) for end in (low, high)))
    else:
        tally = known.alias("value").value_counts()
        tally = tally.top_k(_BARS, by=["count", "value"], reverse=[False, True])
        tally = tally.sort("count", "value", descending=[True, False])
        n_values = len(tally) if len(tally) < _BARS else known.n_unique()
        more = ", ..." if n_values > 3 else ""
        values = f"{counted(n_values, 'value')}: {quoted(tally['value'].head(3))}{more}"
        bars = tally["count"].to_numpy()
    return ColumnProfile(
        name=column.name,
        role=role.kind,
        reason=role.reason,
        unit=unit,
        gaps=column.null_count(),
        gap_share=column.null_count() / len(column),
        minimum=low,
        maximum=high,
        values=values,
        histogram=tuple((bars / bars.max(initial=1)).tolist()),
    )


def _histogram(values: Floats) -> Array:
    """Bars of equal width, or one per value where the values are a few whole numbers."""
    low, half_range = values.min(), values.max() / 2 - values.min() / 2
    if half_range < _BARS / 2 and is_whole(values):
        return np.bincount((values - low).astype(np.int64))
    places = values / 2
    places -= low / 2
    places /= half_range or 1
    places *= _BARS
    bars = np.bincount(places.astype(np.uint8))
    return np.add.reduceat(bars, np.arange(min(len(bars), _BARS)))  # The highest joins the last.


def gap_map(frame: pl.DataFrame, row_numbers: Ints) -> GapMap | None:
    with_gaps = [column for column in frame if column.has_nulls()]
    if not with_gaps:
        return None
    worst = {c.name for c in sorted(with_gaps, key=lambda c: -c.null_count())[:_MAP_COLUMNS]}
    shown = [column for column in with_gaps if column.name in worst]
    starts = np.arange(0, frame.height, -(-frame.height // _MAP_STRETCHES))
    sizes = np.diff(starts, append=frame.height)
    gaps = [np.add.reduceat(c.is_null().to_numpy(), starts, dtype=np.int64) for c in shown]
    return GapMap(
        columns=tuple(column.name for column in shown),
        first_rows=tuple(row_numbers[starts].tolist()),
        shares=tuple(tuple((counts / sizes).tolist()) for counts in gaps),
        columns_not_shown=len(with_gaps) - len(shown),
    )
