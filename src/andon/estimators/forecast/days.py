"""A series as a matrix of days by bins, where NaN is a gap, and ways to look back along it."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import uniform_filter1d

from andon._arrays import Array, Floats, Ints, Mask
from andon._kernel import kernel

WEEK = 7
MEDIAN, MEAN = 0.5, 0.0


def shifted(days: Floats, lag: int) -> Floats:
    """Return the matrix whose row `t` is row `t - lag` of `days`."""
    moved = np.full(days.shape, np.nan)
    moved[lag:] = days[: max(len(days) - lag, 0)]
    return moved


def so_far(daily: Floats, lead: int, half_life: float) -> Floats:
    """Sum what is known of the days before `day - lead`, the older the less."""
    sums = np.zeros(daily.shape)
    sums[lead + 1 :] = daily[: max(len(daily) - lead - 1, 0)]
    _accumulate(sums.reshape(len(sums), -1), 0.5 ** (1 / half_life))
    return sums


@kernel
def _accumulate(days: Floats, kept: float) -> None:
    for day in range(1, len(days)):
        for place in range(days.shape[1]):
            value = days[day, place]
            days[day, place] = (value if value == value else 0.0) + kept * days[day - 1, place]


def filled(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isnan(values), fallback, values)


def ratio(above: Array, below: Array) -> Floats:
    """Divide, with a gap where `below` is not positive."""
    quotient: Floats = above / np.where(below > 0, below, np.nan)
    return quotient


def day_means(days: Floats) -> Floats:
    """Return a column with the mean of each day's known values."""
    known = ~np.isnan(days)
    return ratio(days.sum(axis=1, where=known), known.sum(axis=1))[:, None]


def smoothed(days: Floats, hours: float) -> Floats:
    """Average the known values around each bin, within its day. Gaps stay gaps."""
    width = round(days.shape[1] * hours / 24)
    if width < 2:
        return days
    known = ~np.isnan(days)
    sums = uniform_filter1d(np.where(known, days, 0.0), width, axis=1, mode="nearest")
    if known.all():
        return np.asarray(sums)
    counts = uniform_filter1d(known.astype(np.float64), width, axis=1, mode="nearest")
    return ratio(sums, counts * known)


def typical(days: Floats, lags: Iterable[int], trim: float, allowed: Mask | None = None) -> Floats:
    """Return for each bin the trimmed mean of the same bin, `lags` days before.

    `trim` is the share cut from each end. `allowed` (days, lags) says which lags a day may use.

    >>> typical(np.array([[1.0], [2.0], [90.0], [0.0]]), [1, 2, 3], MEDIAN).ravel()
    array([nan, 1. , 1.5, 2. ])
    """
    steps = np.fromiter(lags, np.int64)
    sources = np.arange(len(days))[:, None] - steps
    return _over_rows(days, sources if allowed is None else np.where(allowed, sources, -1), trim)


def trimmed_mean(layers: Floats, trim: float) -> Floats:
    """Return the trimmed mean across the first axis of (layers, days, bins), skipping gaps."""
    n_layers, n_days, n_bins = layers.shape
    sources = np.arange(n_days)[:, None] + n_days * np.arange(n_layers)
    return _over_rows(layers.reshape(-1, n_bins), sources, trim)


def _over_rows(days: Floats, sources: Ints, trim: float) -> Floats:
    n_bins = days.shape[1]
    out, ordered = np.empty((len(sources), n_bins)), np.empty((sources.shape[1], n_bins))
    days, sources = np.require(days, requirements=["C", "W"]), np.ascontiguousarray(sources)
    _trimmed_means(days, sources, trim, ordered, np.empty(n_bins), np.empty(n_bins), out)
    return out


@kernel
def _trimmed_means(
    days: Floats,
    sources: Ints,
    trim: float,
    ordered: Floats,
    carried: Floats,
    counts: Floats,
    out: Floats,
) -> None:
    n_bins = days.shape[1]
    for day in range(len(sources)):
        n_rows = 0
        for b in range(n_bins):
            counts[b] = 0.0
        for k in range(sources.shape[1]):
            if sources[day, k] < 0:
                continue
            source = days[sources[day, k]]
            for b in range(n_bins):
                known = source[b] == source[b]
                carried[b] = source[b] if known else np.inf
                counts[b] += known
            # An insertion sort without branches, so that it runs on many bins at once.
            for rank in range(n_rows if trim else 0):
                row = ordered[rank]
                for b in range(n_bins):
                    held, new = row[b], carried[b]
                    row[b] = held if held < new else new
                    carried[b] = new if held < new else held
            for b in range(n_bins):
                ordered[n_rows, b] = carried[b]
            n_rows += 1
        means = out[day]
        for b in range(n_bins):
            carried[b] = min(counts[b] * trim, (counts[b] - 1) / 2)  # Now the values cut
            means[b] = 0.0
        for rank in range(n_rows):
            row = ordered[rank]
            for b in range(n_bins):
                share = min(rank + 1.0, counts[b] - carried[b]) - max(1.0 * rank, carried[b])
                share = share if trim else 1.0
                means[b] += share * row[b] if share > 0 and row[b] < np.inf else 0.0
        for b in range(n_bins):
            means[b] = means[b] / (counts[b] - 2 * carried[b]) if counts[b] else np.nan
