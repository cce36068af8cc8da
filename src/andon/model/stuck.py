"""A sensor that has frozen gives one value for far longer than it ever did in training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from andon._arrays import Floats, Ints, Mask, blocks
from andon.dataset.numbers import stays_of
from andon.estimators.predictor import require, require_array
from andon.model.columns import Input
from andon.model.product_ranges import each_product, product_places

_SHORTEST = 10
_HEADROOM = 3  # The longest run by chance grows as the logarithm of the number of parts.
_MOST_LEVELS = 8  # Of a setting, which may rightly stay as it is
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True, slots=True)
class Runs:
    """The most parts in a row that had one value, counted within each product."""

    by: int | None
    longest: Ints  # (products + 1, inputs); 0 where a run says nothing

    @classmethod
    def of(cls, X: Floats, inputs: Sequence[Input], periods: Ints, by: int | None) -> Self:
        n_products = 0 if by is None else len(inputs[by].categories)
        longest = np.zeros((n_products + 1, len(inputs)), dtype=np.int64)
        for place, rows in each_product(product_places(X, by, n_products)):
            latest = rows[np.argsort(periods[rows], kind="stable")[-_SAMPLE_ROWS:]]
            for part in blocks(len(inputs), len(latest), least=8):
                for j, cells in enumerate(X[latest, part].T, part.start):
                    values = cells[~np.isnan(cells)]
                    if not inputs[j].categories and len(np.unique(values)) > _MOST_LEVELS:
                        longest[place, j] = stays_of(values).max()
        return cls(by, longest)

    def stuck(self, X: Floats, among: Mask) -> Iterator[tuple[int, Mask]]:
        """Yield each of these inputs that is stuck, with the rows in which it is."""
        if len(X) < _SHORTEST:
            return
        products = list(each_product(product_places(X, self.by, len(self.longest) - 1)))
        for j in np.flatnonzero(among & self.longest.any(axis=0)).tolist():
            cells, is_stuck = X[:, j].copy(), np.zeros(len(X), dtype=np.bool_)
            for place, own in products:
                rows, usual = own[~np.isnan(cells[own])], int(self.longest[place, j])
                lengths = stays_of(values := cells[rows])
                is_long = lengths >= max(_HEADROOM * usual, _SHORTEST)
                if usual and is_long.any() and not _is_sorted_by(values, len(lengths)):
                    is_stuck[rows] = is_long.repeat(lengths)
            if is_stuck.any():
                yield j, is_stuck

    def check(self, inputs: Sequence[Input]) -> None:
        require(self.by is None or 0 <= self.by < len(inputs), "product")
        require(self.by is None or inputs[self.by].categories, "product")
        n_products = 0 if self.by is None else len(inputs[self.by].categories)
        require_array(self.longest, np.int64, (n_products + 1, len(inputs)), "runs")


def _is_sorted_by(values: Floats, n_runs: int) -> bool:
    rises, falls = (values[1:] > values[:-1]).any(), (values[1:] < values[:-1]).any()
    return n_runs > _MOST_LEVELS and not (rises and falls)
