"""Tell readings from counters and from numbers that name things, by their values alone."""

from typing import Literal

import numpy as np

from andon._arrays import Floats, Ints

MOST_CODES = 100
_FEWEST_REPEATS = 3

Shape = Literal["reading", "names", "open"]


def is_whole(values: Floats) -> bool:
    return all((part == np.floor(part)).all() for part in (values[:100], values))


def has_fractions(values: Floats) -> bool:
    """Unlike `is_whole`, this passes over gaps."""
    return bool((values > np.floor(values)).any())


def stays_of(values: Floats) -> Ints:
    """The length of each run of equal values."""
    return np.diff(np.flatnonzero(values[1:] != values[:-1]), prepend=-1, append=len(values) - 1)


def step_of(values: Floats) -> float:
    """The rounding of readings without gaps. A few may have one more decimal than the rest."""
    distinct = np.unique(values)
    gaps = np.diff(distinct)
    gaps = gaps[gaps > 1e-12 * np.abs(distinct).max(initial=0)]
    return float(np.sort(gaps)[(len(gaps) - 1) // 4]) if len(gaps) else 0.0


def is_sorted(values: Floats) -> bool:
    """Whether readings nearly only rise or only fall, as they do in a file sorted by them."""
    moves = np.sign(np.diff(values))
    return bool(abs(moves.sum()) > 0.8 * np.abs(moves).sum())


def tamed(values: Floats) -> Floats:
    """Pull the few far values in, so that no single one decides a sum of squares."""
    known = values[~np.isnan(values)]
    strays = min(max(len(known) // 100, 2), len(known) // 10)
    low, high = np.partition(known, [strays, -1 - strays])[[strays, -1 - strays]]
    return values.clip(2 * low - high, 2 * high - low) if high > low else values


def shape_of(values: Floats) -> Shape:
    """What whole numbers look like. Settings and counts are open: they could be either."""
    levels, counts = np.unique(values, return_counts=True)
    if levels[-1] >= 2**53:
        return "open"
    if levels[0] < 0 or (len(levels) > 5 and is_bell_shaped(values) and _is_dense(levels, counts)):
        return "reading"
    if not 3 <= len(levels) <= MOST_CODES or np.median(counts) < _FEWEST_REPEATS:
        return "open"
    return "names" if _count_from_one(levels, counts) or _are_scattered(levels, counts) else "open"


def is_bell_shaped(values: Floats) -> bool:
    """Readings crowd around a middle and thin out to both sides. Codes lie evenly or in clumps."""
    low, high = np.quantile(values, [0.005, 0.995])
    if low == high:
        return False
    # Mean counts for each value, since rounded values fall unevenly into the bins.
    levels, counts = np.unique(values[(values >= low) & (values <= high)], return_counts=True)
    bins = np.minimum((levels - low) / (high - low) * 5, 4).astype(np.int64)
    heights = np.bincount(bins, counts, 5).astype(float)
    if len(levels) <= MOST_CODES:
        heights = heights / np.maximum(np.bincount(bins, minlength=5), 1)
    peak, slopes = int(heights.argmax()), np.diff(heights)
    has_one_peak = (slopes[:peak] > 0).all() and (slopes[peak:] < 0).all()
    return bool(has_one_peak and heights[peak] > 2.5 * max(heights[0], heights[-1]))


def first_restart(values: Floats) -> int | None:
    """Where a count, such as a tool's age, first starts again and covers old ground."""
    rises, falls = _rises_and_falls(values)
    if not 0 < 5 * min(rises, falls) <= max(rises, falls):
        return None
    steps = np.diff(values) * np.sign(rises - falls)
    forward = steps[steps > 0]
    # One mistyped serial makes a leap, and covers no ground.
    covered = forward.clip(max=10 * np.median(forward)).sum()
    low, high = np.quantile(values, [0.001, 0.999])
    return int(steps.argmin()) + 1 if covered > 1.2 * (high - low) else None


def counts_rows(values: Floats, whole: bool) -> bool:
    """Tell a counter from a reading that rises, or that the file happens to be sorted by."""
    rises, falls = _rises_and_falls(values)
    if rises + falls < 8 or (one_way := max(rises, falls) / (rises + falls)) < 0.95:
        return False
    steps = np.diff(values)
    moves = steps[steps != 0]
    if whole and one_way == 1 and len(moves) > len(steps) / 2:
        return True
    even = np.isclose(moves, np.median(moves), rtol=1e-3, atol=0).mean() >= 0.9
    # Several rows may share a shot number. A sorted reading bunches around its middle instead.
    runs = np.diff(np.flatnonzero(steps))
    regular = (runs == np.median(runs)).mean() >= 0.8 and len(moves) > min(len(steps) / 4, 32)
    return bool(even and regular)


def are_serials(values: Floats, n_distinct: int) -> bool:
    """Readings this close together would repeat by chance; serials in any order hardly do."""
    by_chance = min(len(values) ** 2 / (2 * (np.ptp(values) + 1)), len(values) / 3)
    return bool(by_chance > 10 and len(values) - n_distinct < by_chance / 8)


def are_round(values: Floats) -> bool:
    """Whether most of the different values end in 0 or 5, as settings do."""
    return bool((np.unique(values[~np.isnan(values)]) % 5 == 0).mean() > 0.6)


def _rises_and_falls(values: Floats) -> tuple[int, int]:
    before, after = values[:-1], values[1:]
    return int(np.count_nonzero(after > before)), int(np.count_nonzero(after < before))


def _is_dense(levels: Floats, counts: Ints) -> bool:
    return len(levels) > MOST_CODES or not _are_scattered(levels, counts)


def _count_from_one(levels: Floats, counts: Ints) -> bool:
    """Cavities and machines are numbered from 1, and the last is used like the first."""
    end = -(-len(levels) // 4)
    is_even = 3 * min(counts[:end].mean(), counts[-end:].mean()) > counts.mean()
    return bool(levels[0] == 1 and levels[-1] <= 1.25 * len(levels) and is_even)


def _are_scattered(levels: Floats, counts: Ints) -> bool:
    """Odd numbers that recur exactly, with nothing beside them: 1041, 1107, 2230, 2231."""
    gaps = np.diff(levels)
    alone = (np.r_[np.inf, gaps] > 1) & (np.r_[gaps, np.inf] > 1) & (counts >= _FEWEST_REPEATS)
    is_scale = np.gcd.reduce(gaps.astype(np.int64)) > 1 or are_round(levels)
    # Set-points lie within a narrow range too, but never a single unit apart.
    is_odd = (gaps == 1).any() or levels[-1] > 2 * levels[0] or levels[0] > 1000
    has_no_tails = (counts >= _FEWEST_REPEATS).mean() >= 0.85
    are_many = alone.sum() >= max(3, len(levels) / 4)
    return bool(len(levels) > 3 and are_many and is_odd and has_no_tails and not is_scale)
