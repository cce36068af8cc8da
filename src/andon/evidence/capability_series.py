"""A measurement's readings, made ready to be judged: no repeats, no typing errors, by cavity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from andon._arrays import Floats, Ints, Mask
from andon.dataset.numbers import step_of
from andon.evidence.memory import centred
from andon.evidence.timeline import Moment

_WILD = 6  # Times the width of the other readings
_HELD = 0.25  # The share of repeats, beyond those that rounding explains
_ONE_WAY = 0.85
_LEAST_GAIN, _LEAST_PER_STREAM = 0.2, 10


@dataclass(frozen=True, slots=True)
class Labels:
    """A column that groups parts: each reading's place in `names`, or -1 for a blank."""

    column: str
    codes: Ints
    names: Sequence[str]


def _numbered(place: int) -> Moment:
    return Moment(row=place + 1, time=None, file=None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Readings:
    """Every array is in the order of production. Readings that are NaN are skipped."""

    values: Floats
    moment: Callable[[int], Moment] = _numbered  # Names a place, as `Timeline.moment` does
    groupings: Sequence[Labels] = ()  # Those that run side by side, as cavities do, are found.
    subgroups: Ints | None = None
    doubtful: Sequence[float] = ()  # Left out of `values` as errors, but they may be real.


@dataclass(frozen=True)
class Series:
    """The readings that count. A stream is one cavity or machine."""

    readings: Readings
    places: Ints
    wild: Ints  # Places too
    n_held: int
    step: float  # Of the gauge
    streams: Ints
    split_by: tuple[Labels, ...]

    @classmethod
    def of(cls, readings: Readings) -> Self:
        places = np.flatnonzero(np.isfinite(readings.values))
        is_wild = _wild(readings.values[places])
        wild, places = places[is_wild], places[~is_wild]
        values = readings.values[places]
        step = step_of(values)
        is_held = _held(values, step)
        places = places[~is_held]
        return cls(readings, places, wild, int(is_held.sum()), step, *_streams(readings, places))

    @cached_property
    def values(self) -> Floats:
        return self.readings.values[self.places]

    @cached_property
    def order(self) -> Ints:
        """One stream after the other."""
        return np.argsort(self.streams, kind="stable")

    @cached_property
    def deviations(self) -> Floats:
        """From each stream's own mean."""
        return centred(self.values - self.values[0], self.streams)

    @cached_property
    def moves(self) -> Floats:
        """From the reading before in the same stream. NaN for a stream's first."""
        moves, follows = np.full(len(self.values), np.nan), np.diff(self.streams[self.order]) == 0
        moves[self.order[1:][follows]] = np.diff(self.values[self.order])[follows]
        return moves

    @cached_property
    def is_sorted(self) -> bool:
        """Also where each lot or day is sorted by itself."""
        up, down = int((self.moves > 0).sum()), int((self.moves < 0).sum())
        if not min(up, down):
            return up + down > 1 and len(self.values) >= 10
        is_no_luck = special.bdtr(min(up, down), up + down, 0.5) < 1e-4
        return bool(is_no_luck and max(up, down) >= _ONE_WAY * (up + down))

    def worth(self, power: int) -> float:
        """How many independent readings would give this moment as surely.

        Its variance grows by the sum of the autocorrelations to that power (Bartlett's formula).
        """
        return max(len(self.values) / (1 + 2 * float((self._likeness**power).sum())), 2)

    @cached_property
    def _likeness(self) -> Floats:
        """The autocorrelations until they first reach 0. Empty if the first may be luck."""
        series, n = self.deviations[self.order], len(self.values)
        if self.is_sorted or series[1:] @ series[:-1] <= 2.33 * (series @ series) / np.sqrt(n):
            return np.empty(0)
        length = 1 << (2 * n - 1).bit_length()
        sums = np.fft.irfft(np.abs(np.fft.rfft(series, length)) ** 2)[:n]
        return np.asarray(sums[1 : np.argmax(sums <= 0)] / sums[0])


def _wild(values: Floats) -> Mask:
    """The few readings that an empty stretch, far wider than all the others, sets apart."""
    ranked, most = np.sort(values), 1 + min(len(values) // 25, 2) + len(values) // 500
    if len(values) < 10 or not (width := ranked[-1 - most] - ranked[most]):
        return np.zeros(len(values), dtype=bool)
    is_gap = np.diff(ranked) > _WILD * width
    below, above = np.flatnonzero(is_gap[:most]), np.flatnonzero(is_gap[::-1][:most])
    low, high = ranked[below.max(initial=-1) + 1], ranked[-2 - above.max(initial=-1)]
    return np.asarray((values < low) | (values > high))


def _held(values: Floats, step: float) -> Mask:
    """Repeats of one reading on the rows that follow it.

    Rounding repeats a slow signal too, but that then moves by one step and does not jump.
    """
    moves = np.abs(np.diff(values))
    repeats = np.append(False, moves == 0)[: len(values)]
    if moves.any() and repeats.mean() > _HELD and np.median(moves[moves > 0]) > 1.5 * step:
        chance = ((np.unique(values, return_counts=True)[1] / len(values)) ** 2).sum()
        is_no_luck = special.bdtrc(repeats.sum() - 1, len(moves), chance) < 1e-4
        if is_no_luck and repeats.mean() - chance > _HELD * (1 - chance):
            return repeats
    return np.zeros(len(values), dtype=bool)


def _streams(readings: Readings, places: Ints) -> tuple[Ints, tuple[Labels, ...]]:
    """Split by a column if a part is clearly more like its own group's last than like the last."""
    values = readings.values[places]

    def roughness(streams: Ints) -> float:
        small = streams.astype(np.min_scalar_type(streams.max(initial=0)))  # Sorts faster
        order = np.argsort(small, kind="stable")
        moves = np.diff(values[order])[np.diff(streams[order]) == 0]
        return float(moves @ moves / max(len(moves), 1))

    def crossed(streams: Ints, labels: Labels) -> Ints:
        codes = labels.codes[places].astype(np.int64) + 1
        pairs = streams * (codes.max(initial=0) + 1) + codes
        return np.asarray(np.cumsum(np.bincount(pairs) > 0)[pairs] - 1)

    streams, chosen = np.zeros(len(places), dtype=np.int64), list[Labels]()
    gain = max(_LEAST_GAIN, 1 - np.exp(-3.5 / np.sqrt(max(len(values), 1))))
    for _ in range(2):
        best, least = None, (1 - gain) * roughness(streams)
        for labels in readings.groupings:
            if len(labels.names) * (streams.max(initial=0) + 1) * _LEAST_PER_STREAM > len(values):
                continue
            if (own := roughness(crossed(streams, labels))) < least:
                best, least = labels, own
        if best is None:
            break
        streams, chosen = crossed(streams, best), [*chosen, best]
    return streams, tuple(chosen)
