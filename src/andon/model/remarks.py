"""Build a short text for each of many rows without a Python loop over them.

A Polars call costs as much for one row as for a thousand, so none is made for nothing.
"""

from functools import reduce
from operator import add

import numpy as np
import polars as pl

from andon._arrays import Mask
from andon._wording import repeated


def joined(opening: str, *parts: str | pl.Series) -> pl.Series:
    """Add texts and columns up. Starting from a column takes a fifth of the time for one row."""
    return reduce(add, parts, pl.Series([opening]))


class Remarks:
    """A few remarks for each row, joined into one text."""

    def __init__(self, n_rows: int, most: int = 3) -> None:
        self._most = most
        self._text: pl.Series | None = None
        self._counts = np.zeros(n_rows, dtype=np.int64)

    @property
    def text(self) -> pl.Series:
        return repeated(None, len(self._counts)) if self._text is None else self._text

    @property
    def rows(self) -> Mask:
        return self._counts > 0

    def add(self, rows: Mask, remark: str | pl.Series) -> None:
        """`remark` is one text for all of `rows`, or a text for each."""
        if not rows.any():
            return
        room = self._counts[rows] < self._most
        where = np.flatnonzero(rows)[room]
        if not len(where):
            return
        if isinstance(remark, str):
            remark = repeated(remark, len(where))
        elif not room.all():
            remark = remark.filter(room)
        everywhere, followers = len(where) == len(rows), self._counts[where] > 0
        if followers.any():
            earlier = (self.text if everywhere else self.text[where]) + "; "
            remark = (earlier if followers.all() else earlier.fill_null("")) + remark
        self._text = remark if everywhere else self.text.scatter(where, remark)
        self._counts[where] += 1

    def worded(self, opening: str, otherwise: str | pl.Series) -> pl.Series:
        """Each row's remarks after `opening`, or `otherwise` where it has none."""
        if self._text is None:
            return (
                repeated(otherwise, len(self._counts)) if isinstance(otherwise, str) else otherwise
            )
        text = joined(opening, self.text) if opening else self.text
        return text.fill_null(otherwise) if text.has_nulls() else text
