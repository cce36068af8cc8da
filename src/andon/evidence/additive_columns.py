"""A column's possible effects on a measurement, and quick searches for the likeliest among many.

Nothing here keeps a column's signals, which together are several times the size of the table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, islice

import numpy as np

from andon._arrays import LARGE_BLOCK, Array, Floats, Ints, blocks
from andon.evidence.memory import centred

FEW_LEVELS = 8
_FOR_THE_LINE = 0.6  # Of a number's allowance. Its bends and gaps share the rest.
_KNOTS, _ROWS_FOR_KNOTS = (0.05, 0.12, 0.25, 0.5, 0.75, 0.88, 0.95), 300
_SIGNALS_TOGETHER = 256


@dataclass(frozen=True, eq=False)
class Column:
    """An input, in the rows that are studied. A gap counts as the mean, and has its own signal."""

    place: int
    values: Floats
    is_category: bool

    @property
    def known(self) -> Floats:
        return np.delete(self.values, self._gaps)

    @cached_property
    def levels(self) -> Floats:
        levels, counts = np.unique(self.known, return_counts=True)
        return levels[counts > 2]

    @cached_property
    def knots(self) -> Floats:
        known = np.sort(self.known)
        shares = _KNOTS if len(known) >= _ROWS_FOR_KNOTS else (0.25, 0.5, 0.75)
        knots = np.unique(known[np.rint(np.multiply(shares, len(known) - 1)).astype(np.int64)])
        return np.asarray(knots[(knots > known[0]) & (knots < known[-1])])

    @cached_property
    def is_mark(self) -> bool:
        """Whether it names a cavity or the like, even if by number."""
        return self.is_category or len(np.unique(self.known)) <= FEW_LEVELS

    @property
    def n_straight(self) -> int:
        return len(self.levels) if self.is_category else 1

    def straight(self, at: Floats) -> Floats:
        """(rows, terms): a number in its deviations, or a mark for each category."""
        if self.is_category:
            return np.asarray((at[:, None] == self.levels) - self._shares)
        return self._in_deviations(at[:, None] - self._mean)

    def bends(self, at: Floats) -> Floats:
        return self._in_deviations((at[:, None] - self.knots).clip(min=0) - self._mean_beyond)

    def signals(self) -> Iterator[Floats]:
        """The ways in which it may act."""
        if self.is_category:
            for level, share in zip(self.levels, self._shares, strict=True):
                yield (self.values == level) - share
        else:
            yield (z := self._by_rank())
        if len(self._gaps) > 2:
            yield np.bincount(self._gaps, minlength=len(self.values)).astype(np.float64)
        if not self.is_category and len(self.knots):
            low, high = self._tails
            yield from (z**2, np.maximum(low - z, 0), np.maximum(z - high, 0))

    def allowances(self) -> list[float]:
        """Each signal's share of the column's false alarms."""
        count = sum(1 for _ in self.signals())
        if self.is_category:
            return [1 / count] * count
        rest = [(1 - _FOR_THE_LINE) / max(count - 1, 1)] * (count - 1)
        return [1 - sum(rest), *rest]

    def _in_deviations(self, distances: Floats) -> Floats:
        return np.where(np.isnan(distances), 0.0, distances / self._deviation)

    def _by_rank(self) -> Floats:
        """From -0.5 to 0.5. By ranks, a few far readings neither make an effect nor hide one."""
        return self._places / (2.0 * (len(self.values) - len(self._gaps))) - 0.5

    @cached_property
    def _places(self) -> Array:
        """Twice the readings below each, plus those that equal it. A gap lies in the middle."""
        _, levels, counts = np.unique(self.known, return_inverse=True, return_counts=True)
        places = np.full(len(self.values), len(levels), np.min_scalar_type(2 * len(levels)))
        places[~np.isnan(self.values)] = (2 * counts.cumsum() - counts)[levels]
        return places

    @cached_property
    def _tails(self) -> Floats:
        return np.quantile(self._by_rank(), [0.15, 0.85])

    @cached_property
    def _gaps(self) -> Ints:
        return np.flatnonzero(np.isnan(self.values))

    @cached_property
    def _mean(self) -> float:
        return float(self.known.mean())

    @cached_property
    def _deviation(self) -> float:
        return float(self.known.std())

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray((self.values[:, None] == self.levels).mean(axis=0))

    @cached_property
    def _mean_beyond(self) -> Floats:
        return np.asarray((self.known[:, None] - self.knots).clip(min=0).mean(axis=0))


class Signals:
    """All the columns' signals, numbered in turn. Each is centred within the `strata`."""

    def __init__(self, columns: Sequence[Column], strata: Ints, order: Ints) -> None:
        self._columns, self._strata, self._order = columns, strata, order
        shares = [column.allowances() for column in columns]
        self.owners = np.repeat(np.arange(len(shares)), [len(own) for own in shares])
        self.allowances: Floats = np.concatenate(shares) / len(shares)
        squares = []
        for signal in self._each():
            in_time = centred(signal, strata)[order]
            steps = in_time[1:] - in_time[:-1]
            squares.append((in_time @ in_time, steps @ steps))
        self._lengths = np.sqrt(squares).T.clip(min=1e-9)

    def __getitem__(self, number: int) -> Floats:
        owner, within = _owner_of(number, self.owners)
        return centred(next(islice(self._columns[owner].signals(), within, None)), self._strata)

    def likeness(self, left: Floats) -> Floats:
        """(2, signals): how well each goes with `left`, and its steps in time with those of `left`.

        A slow column shows in the values, and one that wandering hides in their steps.
        """
        # Summed by parts, the steps' product is that of the signal itself with these turns.
        turns = np.empty(len(left))
        turns[self._order] = np.diff(np.diff(left[self._order]), prepend=0, append=0)
        sought = np.array([centred(own, self._strata) for own in (left, turns)])
        return np.asarray(np.abs([sought @ own for own in self._each()]).T / self._lengths)

    def _each(self) -> Iterator[Floats]:
        return (signal for column in self._columns for signal in column.signals())


def count_pairs(columns: Sequence[Column]) -> int:
    """Of straight terms that belong to different columns."""
    sizes = np.array([column.n_straight for column in columns])
    return int(sizes.sum() ** 2 - sizes @ sizes) // 2


def best_pair(columns: Sequence[Column], left: Floats) -> list[tuple[int, int]]:
    """The two straight terms whose product goes best with `left`: each one's column and number."""
    owners = np.repeat(np.arange(len(columns)), [column.n_straight for column in columns])
    terms = np.empty((len(owners), len(left)), np.float32)
    for place, own in enumerate(t for c in columns for t in c.straight(c.values).T):
        terms[place] = own / max(np.linalg.norm(own), 1e-9)
    found = []
    tiles = blocks(
        len(owners), len(left), min(_SIGNALS_TOGETHER * len(left), LARGE_BLOCK), least=16
    )
    for first, second in combinations_with_replacement(tiles, 2):
        sizes = (terms[first] ** 2 @ terms[second].T ** 2).astype(np.float64)
        likeness = np.abs((terms[first] * left) @ terms[second].T) / np.sqrt(sizes + 1e-300)
        likeness[owners[first, None] >= owners[second]] = -1
        i, j = np.unravel_index(likeness.argmax(), likeness.shape)
        found.append((-likeness[i, j], first.start + int(i), second.start + int(j)))
    return [_owner_of(number, owners) for number in min(found)[1:]]


def _owner_of(number: int, owners: Ints) -> tuple[int, int]:
    """Also return which of that owner's it is."""
    return int(owners[number]), number - int(np.searchsorted(owners, owners[number]))
