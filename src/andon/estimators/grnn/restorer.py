"""Restore a whole matrix: any width, categories among the numbers, and values of their kind."""

from functools import partial
from typing import Self

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon._progress import Progress, silent
from andon._work import one_thread, run_all
from andon.estimators.choices import FillMethod
from andon.estimators.grnn.panel import Panel
from andon.estimators.grnn.plain import CompleteRows
from andon.estimators.grnn.sampling import MOST_COLUMNS, group_columns
from andon.estimators.grnn.scaling import Domain

_MOST_LEVELS = 24  # The commonest values of a category. Rarer ones are never filled in.
_Fills = tuple[Ints, Ints, Floats]  # Rows, columns and values


class Restorer:
    """Fills the gaps of `X`, or after `learn` those of any rows. Each column needs a known value.

    Without `learn`, a wide table's groups of columns are learnt as they are filled, and let go.
    """

    def __init__(
        self,
        X: Floats,
        categorical: Mask,
        *,
        ordered: bool = False,
        method: FillMethod = "residual",
        spread: float | None = None,
        seed: int = 0,
    ) -> None:
        self.categorical, self.ordered = categorical, ordered
        self.method, self.spread, self.domain = method, spread, Domain.fit(X)
        levels = [_commonest(X[:, j]) if flag else [np.nan] for j, flag in enumerate(categorical)]
        # A category is spelt out as one 0/1 column for each of its levels.
        self.sources = np.repeat(np.arange(X.shape[1]), list(map(len, levels)))
        self.levels = np.concatenate(levels)
        self.groups: list[tuple[Ints | slice, int]] = [(slice(None), len(self.sources))]
        self.seed = seed
        if method != "paper" and len(self.sources) > MOST_COLUMNS:
            spelt = self._spelt_out(X)
            with one_thread():
                self.groups = group_columns(spelt, np.isnan(spelt), np.random.default_rng(seed))
        self.parts: list[Panel | CompleteRows] = []

    def learn(self, X: Floats) -> Self:
        spelt = self._spelt_out(X)

        def learn(group: int) -> Panel | CompleteRows:
            return self._learnt(spelt[:, self.groups[group][0]], group)

        self.parts = run_all([partial(learn, group) for group in range(len(self.groups))])
        return self

    def fill(self, X: Floats, wanted: Mask, progress: Progress = silent) -> None:
        """Fill the `wanted` gaps of `X` in place."""
        found = self._restore(X, wanted, progress)
        for rows, columns, values in [self._likeliest(found)] if self.categorical.any() else found:
            X[rows, columns] = self.domain.nearest(values, columns)

    def _learnt(self, X: Floats, group: int, wanted: Mask | None = None) -> Panel | CompleteRows:
        rng, (columns, n_own) = np.random.default_rng(self.seed + group), self.groups[group]
        if self.method == "paper":
            return CompleteRows(X, self.spread, rng)
        return Panel(X, n_own, self.sources[columns], self.ordered, rng, wanted)

    def _restore(self, X: Floats, wanted: Mask, progress: Progress) -> list[_Fills]:
        spelt, wanted = self._spelt_out(X), wanted.take(self.sources, axis=1)
        by_group, by_block = (progress, silent) if len(self.groups) > 1 else (silent, progress)

        def restore(group: int) -> _Fills:
            columns, n_own = self.groups[group]
            if not (gaps := wanted[:, columns])[:, :n_own].any():
                return np.arange(0), np.arange(0), np.zeros(0)
            own = spelt[:, columns]
            part = self.parts[group] if self.parts else self._learnt(own, group, gaps)
            rows, places, values = part.restore(own, gaps, by_block)
            return rows, np.arange(spelt.shape[1])[columns][places], values

        tasks = [partial(restore, group) for group in range(len(self.groups))]
        return run_all(tasks, "Restoring gaps", by_group)

    def _likeliest(self, found: list[_Fills]) -> _Fills:
        """From the spelt-out columns back to the table's own."""
        rows, places, values = map(np.concatenate, zip(*found, strict=True))
        likeliest_first = np.argsort(-values, kind="stable")
        cells = (rows * len(self.categorical) + self.sources[places])[likeliest_first]
        best = likeliest_first[np.unique(cells, return_index=True)[1]]
        rows, places, values = rows[best], places[best], values[best]
        values = np.where(np.isnan(self.levels[places]), values, self.levels[places])
        return rows, self.sources[places], values

    def _spelt_out(self, X: Floats) -> Floats:
        if not self.categorical.any():
            return X
        spelt = X.take(self.sources, axis=1)
        for place in np.flatnonzero(~np.isnan(self.levels)):
            column = spelt[:, place]
            column[:] = np.where(np.isnan(column), np.nan, column == self.levels[place])
        return spelt


def _commonest(values: Floats) -> list[float]:
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return list(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
