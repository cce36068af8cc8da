"""Know a part again that the model has learnt from, without keeping its readings."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from andon._arrays import Array, Floats, Ints, Mask, blocks
from andon.estimators.predictor import require

_MOST_CAVITIES = 64  # More equal rows than this are a recipe, not one shot.
_CLEARLY = 2  # Times as many matches as new parts would have


@dataclass(frozen=True, slots=True)
class Fingerprints:
    packed: Ints  # Sorted hashes of 32 bits, two to a number
    by_chance: float  # The share of new parts that will have the readings of an old one

    @classmethod
    def of(cls, X: Floats) -> Self:
        """How often a row's readings come back later shows how often a new part's will."""
        hashes = _hashes(X)
        distinct, counts = np.unique(hashes, return_counts=True)
        is_first = np.concatenate(([True], hashes[1:] != hashes[:-1]))
        n_runs = np.unique(hashes[is_first], return_counts=True)[1]
        recurring = counts[(n_runs > 1) | (counts > _MOST_CAVITIES)].sum()
        # If none came back, the next one still may.
        return cls(_packed(distinct), float((recurring + 2) / (len(X) + 2)))

    def including(self, X: Floats) -> Self:
        hashes = pl.Series(np.append(self.packed.view(np.uint32), _hashes(X)))
        return replace(self, packed=_packed(hashes.unique().sort().to_numpy()))

    def known(self, X: Floats) -> Mask:
        """The rows that were learnt. There are none, unless they are more than chance gives."""
        learnt = pl.Series(self.packed.view(np.uint32)).implode()
        matches: Mask = pl.Series(_hashes(X)).is_in(learnt).to_numpy()
        expected = self.by_chance * len(X)
        return matches & bool(matches.sum() > _CLEARLY * (expected + np.sqrt(expected)))

    def check(self) -> None:
        require(self.packed.dtype == np.int64 and self.packed.ndim == 1, "fingerprints")
        require(0 <= self.by_chance <= 1, "fingerprints")


def _packed(hashes: Array) -> Ints:
    return np.resize(hashes, len(hashes) + len(hashes) % 2).view(np.int64)


def _hashes(X: Floats) -> Array:
    """Multiply and shift, which stays the same in every version of every library.

    Single precision hides the last digits, in which two exports of one reading may differ.
    """
    factors = np.frombuffer(hashlib.shake_128(b"andon").digest(8 * X.shape[1]), "<u8")
    hashes = np.empty(len(X), dtype=np.uint32)
    for rows in blocks(*X.shape):
        with np.errstate(over="ignore"):
            cells = np.fmin(X[rows].astype(np.float32) + 0, np.inf)  # One zero, and one blank
        hashes[rows] = cells.view(np.uint32).astype(np.uint64) @ factors >> 32
    return hashes
