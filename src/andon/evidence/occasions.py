"""Does a signal go with the defects on more separate occasions than luck would give?

Defects come in spells and sensors wander, so the two often agree for days by chance. Hence only
surprises count: what the parts just before did not already foretell. A spell or a step is then one
surprise, however many parts it covers.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from andon._arrays import Array, Floats, Ints, Mask
from andon.evidence import making_order
from andon.evidence.memory import Memory, centred, fit_memory, surprises
from andon.evidence.trails import unnamed_machines

CLEAR = 2.3  # Standard errors. Luck passes this about once in 100 times.
_FEWEST_OCCASIONS, _FEWEST_DATES = 70, 20
_MEMORIES = 4  # An occasion lasts this many times as long as the forecast looks back.
_MOST_SHIFTS, _LEAST_SHIFT = 1500, 0.05


@dataclass(frozen=True, slots=True)
class History:
    """The order in which the parts were made, with those that belong together side by side."""

    places: Ints  # For each row
    together: Ints  # Rows with one number are never separate occasions.
    streams: Ints  # Machines or lines, each of which is forecast from its own past
    is_known: bool  # Not in a file that is sorted by class
    blur: int = 0  # How many places a row may be off, where sorted sections were set side by side
    is_unnamed: bool = False  # Only their readings tell the streams apart.

    @classmethod
    def of(
        cls,
        y: Ints,
        times: Floats | None,
        tied_to: Ints,
        categories: tuple[Ints, ...] = (),
        X: Floats | None = None,
    ) -> Self:
        streams = making_order.sorted_sections(categories if times is None else (), len(y))
        is_known = times is not None or not making_order.order_is_lost(y, streams)
        # Rows with one date may be sorted by class, so their order is left to chance.
        shuffled = np.random.default_rng(0).permutation(len(y))
        clock = making_order.way_through(streams) if times is None else times
        made = _places(np.lexsort((shuffled, clock)))
        order = np.lexsort((made, made[tied_to]))
        blur, trails = making_order.blur(streams) if is_known else 0, None
        if is_known and not streams.any():
            found = trails = None if X is None else unnamed_machines(X, order, categories)
            if trails is None:
                happened = y != np.bincount(y).argmax()
                found = making_order.find_streams(happened, order, times, categories)
            streams = streams if found is None else found
        starts = np.diff(tied_to[order], prepend=-1) != 0
        if (later := starts & (np.diff(clock[order], prepend=-1) != 0)).sum() >= _FEWEST_DATES:
            starts = later
        places = _places(order)
        return cls(places, starts.cumsum()[places], streams, is_known, blur, trails is not None)

    def at(self, rows: Ints | Mask) -> "History":
        places, together, streams = self.places[rows], self.together[rows], self.streams[rows]
        return replace(self, places=places, together=together, streams=streams)

    def outcome(self, happened: Mask) -> "Outcome":
        in_time = np.argsort(self.places)
        order = in_time[np.argsort(self.streams[in_time], kind="stable")]
        series = centred(happened, self.streams)
        memory = fit_memory(series[order], self.streams[order]) if self.is_known else {}
        step = greatest_step(series[in_time]) if self.is_known else 0
        reach = sum(span * abs(weight) for span, weight in memory.items())
        reach *= int(np.count_nonzero(np.bincount(self.streams)))
        length = int(np.clip(_MEMORIES * reach, 1, max(len(order) // _FEWEST_OCCASIONS, 1)))
        # Tied rows share the occasion of their first.
        starts, places = np.diff(self.together[in_time], prepend=-1) != 0, _places(in_time)
        occasions = np.maximum.accumulate(np.arange(len(order)) * starts)[places] // length
        # Where a stream has spells, its level is the luck of a few of them.
        # So is that of an unnamed one, for which any of its slow sensors could stand in.
        sides = 2 * (bool(memory) or self.is_unnamed) * self.streams.astype(np.int64) + (
            places >= step
        )
        own = surprises(centred(happened, sides)[order], memory)
        return Outcome(order, sides, memory, own, occasions[order], self.together[order])


@dataclass(frozen=True, slots=True)
class Outcome:
    """Whether each part had a defect, ready to be set against signals."""

    order: Ints
    sides: Ints  # Of the greatest step in the rate. A signal must tell parts apart on either.
    memory: Memory
    surprises: Floats  # This and the next two follow `order`.
    occasions: Ints
    together: Ints

    def strength(self, signal: Array) -> float:
        """How far the signal's surprises point the same way as the parts', in standard errors.

        With n occasions it cannot pass the root of n.
        """
        return _agreement(self._surprises_of(signal) * self.surprises, self.occasions)

    def follows_closely(self, signal: Array) -> bool:
        """Whether the parts follow the signal one by one, as they do at no other shift in time.

        That shows a cause even in a few spells, since luck places a spell but not each part in it.
        """
        own, count = self._surprises_of(signal), len(self.order)
        if not self.memory or _agreement(own * self.surprises, self.together) < CLEAR:
            return False
        by_shift = np.fft.irfft(np.fft.rfft(own) * np.fft.rfft(self.surprises).conj(), count)
        least = int(_LEAST_SHIFT * count) + 1
        return bool(
            by_shift[0] > np.abs(by_shift[least : -least : count // _MOST_SHIFTS + 1]).max()
        )

    def _surprises_of(self, signal: Array) -> Floats:
        return surprises(centred(signal, self.sides)[self.order], self.memory)


def _agreement(products: Floats, occasions: Ints) -> float:
    terms = np.bincount(occasions, products)
    return float(terms.sum() / (np.linalg.norm(terms) + 1e-9))


def _places(order: Ints) -> Ints:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def greatest_step(series: Floats) -> int:
    """The first place after it, in a series whose mean is 0."""
    before = np.arange(1.0, len(series))
    gains = series.cumsum()[:-1] ** 2 / (before * before[::-1])
    return int(gains.argmax()) + 1 if len(gains) else 0
