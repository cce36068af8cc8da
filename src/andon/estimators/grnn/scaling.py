"""Bring columns to one scale, with their tails drawn in, and back to values of their kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np

from andon._arrays import Floats, Ints, Mask, Singles, blocks
from andon._work import run_all

_FARTHEST = 1e6  # In widths of the bulk. Nothing is learnt from how much farther a value lies.


@dataclass(frozen=True, slots=True)
class Scale:
    """The inverse hyperbolic sine: straight through a column's bulk, a logarithm in its tails.

    A few huge values would otherwise decide every coefficient.
    """

    middle: Floats
    width: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, rows: Floats) -> Self:
        """Every column needs a known value."""
        parts = blocks(rows.shape[1], len(rows), least=8)
        return cls(*np.hstack([cls._measures(rows[:, part]) for part in parts]))

    @classmethod
    def _measures(cls, rows: Floats) -> tuple[Floats, ...]:
        columns = rows.T.copy()
        ordered = np.sort(columns)  # Gaps go last.
        last = np.count_nonzero(~np.isnan(ordered), axis=1) - 1
        lowest, low, middle, high, highest = (
            ordered[np.arange(len(ordered)), np.rint(share * last).astype(np.int64)]
            for share in (0, 0.1, 0.5, 0.9, 1)
        )
        width = np.select([high > low, highest > lowest], [high - low, highest - lowest], 1.0)
        bent = cls(middle, width, np.zeros_like(width), np.ones_like(width)).forward(columns.T)
        deviation = np.nanstd(bent, axis=0)
        return middle, width, np.nanmean(bent, axis=0), np.where(deviation > 0, deviation, 1)

    def forward(self, values: Floats, columns: Ints | slice = slice(None)) -> Floats:
        with np.errstate(over="ignore"):
            widths = (values - self.middle[columns]) / self.width[columns]
        bent = np.arcsinh(widths.clip(-_FARTHEST, _FARTHEST, out=widths), out=widths)
        bent -= self.mean[columns]
        bent /= self.deviation[columns]
        return bent

    def back(self, scaled: Floats, columns: Ints | slice = slice(None)) -> Floats:
        farthest = np.arcsinh(_FARTHEST)
        bent = (scaled * self.deviation[columns] + self.mean[columns]).clip(-farthest, farthest)
        with np.errstate(over="ignore"):
            values: Floats = np.sinh(bent) * self.width[columns] + self.middle[columns]
        return values


def scaled_singles(
    columns_of: Callable[[slice], Floats], shape: tuple[int, ...], order: Literal["C", "F"]
) -> Singles:
    """A table on its own `Scale`. It is asked for a few columns at a time, to spare memory."""
    scaled = np.empty(shape, np.float32, order)

    def scale(part: slice) -> None:
        columns = np.asfortranarray(columns_of(part))
        scaled[:, part] = Scale.fit(columns).forward(columns)

    run_all([partial(scale, part) for part in blocks(shape[1], shape[0], least=8)])
    return scaled


@dataclass(frozen=True, slots=True)
class Domain:
    """The values that each column can take: in its range, and whole or one of two if it was so."""

    low: Floats
    high: Floats
    whole: Mask
    two_valued: Mask

    @classmethod
    def fit(cls, rows: Floats) -> Self:
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        whole, two_valued = np.ones((2, rows.shape[1]), dtype=np.bool_)
        for block in (rows[part] for part in blocks(*rows.shape)):
            if not (whole.any() or two_valued.any()):
                break
            whole &= ~(block > np.floor(block)).any(axis=0)
            two_valued &= ~((block > low) & (block < high)).any(axis=0)
        return cls(low, high, whole, two_valued)

    def nearest(self, values: Floats, columns: Ints) -> Floats:
        low, high = self.low[columns], self.high[columns]
        values = np.where(self.whole[columns], np.rint(values) + 0.0, values).clip(low, high)
        ends = np.where(values > low / 2 + high / 2, high, low)
        return np.where(self.two_valued[columns], ends, values)
