"""Time covered by intervals, with overlaps counted once. All in whole numbers, so it is exact."""

import numpy as np

from andon._arrays import Floats, Ints
from andon.activity.spans import SECOND


def seconds_per_bin(starts: Ints, ends: Ints, series: Ints, n_series: int, edges: Ints) -> Floats:
    """Return (series, bins): the seconds in which any interval of the series was open.

    >>> starts, ends = np.array([[5, 8], [12, 25]]) * SECOND
    >>> seconds_per_bin(starts, ends, np.array([0, 0]), 1, np.array([0, 10, 20, 30]) * SECOND)
    array([[ 5., 10.,  5.]])
    """
    # Laid end to end on one axis, all series are sorted and merged at once.
    span = int(edges[-1] - edges[0])
    if n_series > 1 and (span + 1) * n_series >= 2**62:
        half, is_low = n_series // 2, series < n_series // 2
        low = seconds_per_bin(starts[is_low], ends[is_low], series[is_low], half, edges)
        rest = starts[~is_low], ends[~is_low], series[~is_low] - half
        return np.vstack([low, seconds_per_bin(*rest, n_series - half, edges)])
    offsets = np.arange(n_series) * (span + 1) - edges[0]
    opens, closes = (_on_axis(times, edges, offsets[series]) for times in (starts, ends))
    # With both sorted, the part that is new at each interval begins where the last one closed.
    np.maximum(opens[1:], closes[:-1], out=opens[1:])
    so_far = np.zeros(len(opens) + 1, dtype=np.int64)
    np.cumsum(closes - opens, out=so_far[1:])
    opens = np.append(opens, np.iinfo(np.int64).max)
    seconds = np.empty((n_series, len(edges) - 1))
    for row, offset in zip(seconds, offsets, strict=True):
        marks = edges + offset
        n_closed = np.searchsorted(closes, marks, side="right")
        row[:] = np.diff(so_far[n_closed] + marks - np.minimum(opens[n_closed], marks)) / SECOND
    return seconds


def _on_axis(times: Ints, edges: Ints, offsets: Ints) -> Ints:
    offsets += times.clip(edges[0], edges[-1])
    offsets.sort()
    return offsets
