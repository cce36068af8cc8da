"""Restore the gaps of a few dozen columns: a linear fill, plus corrections blended by testing."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np
from scipy.optimize import nnls

from andon._arrays import Floats, Ints, Mask, Singles, blocks
from andon._progress import Progress, silent
from andon._work import run_all
from andon.estimators.grnn.candidates import COSTLY, LAGGED, N_CANDIDATES, Candidates
from andon.estimators.grnn.gaps import Cells, blackouts, pretend_gaps
from andon.estimators.grnn.sampling import MOST_DONORS, sample_rows
from andon.estimators.grnn.scaling import Scale

_TRIALS = 12_000  # Known cells estimated as if they were gaps, over all columns
_MOST_TRIALS_PER_COLUMN = 600
_TRIALS_IF_WIDE = 90  # Per column, where this panel is one of several
_AMPLE_ROWS = 12  # Per column. With fewer, a regression flatters the rows that it learnt from.
_FOLDS = 3
_BLOCK = 1024
_LEAST_MEMORY = 0.3  # The correlation with the row before, below which that row is not asked
_MOST_GAPS_A_ROW = 14  # The work grows with the cube of the gaps in a row and its neighbours.
_NEGLIGIBLE = 0.08  # Of the error; a smaller correction changes it by a fraction of a percent.
_PRUDENCE = 3.0  # The ridge on a blend, in squared errors

Fold = tuple[Candidates, Ints, Ints]
"""What was learnt, the rows that it was learnt from, and the rows to try it on."""


class Panel:
    """Learns to restore the first `n_own` columns of `X`; the others only inform.

    Columns with the same number in `sources` spell out one category, and go missing together.
    Every column needs a known value. With `wanted`, it learns only what those gaps of `X` need.
    """

    def __init__(
        self,
        X: Floats,
        n_own: int,
        sources: Ints,
        ordered: bool,
        rng: np.random.Generator,
        wanted: Mask | None = None,
    ) -> None:
        sample = sample_rows(np.isnan(X), MOST_DONORS, rng)
        self.n_own, self.sources, self.ordered = n_own, sources, ordered
        self.scale = Scale.fit(X[sample])
        self.lagged = self._columns_with_memory(X, sample) if ordered else np.arange(0)
        rows = self._with_neighbours(X, sample)
        self.candidates = Candidates.fit(rows, X.shape[1])
        folds = [(self.candidates, sample, sample)]
        if _FOLDS <= len(rows) < _AMPLE_ROWS * rows.shape[1]:
            tried = rng.permutation(len(rows)) % _FOLDS == np.arange(_FOLDS)[:, None]
            fits = run_all([partial(Candidates.fit, rows[~t], X.shape[1]) for t in tried])
            folds = [(fit, sample[~t], sample[t]) for fit, t in zip(fits, tried, strict=True)]
        needed = np.full((1 + ordered, n_own), wanted is None)
        if wanted is not None:
            needed[self._blend_of(self._wanted_cells(X, wanted), len(X))] = True
        # (edge or deep, column, correction)
        self.blends = self._fit_blends(X, sample, rows, folds, needed, rng)

    def restore(
        self, X: Floats, wanted: Mask, progress: Progress = silent
    ) -> tuple[Ints, Ints, Floats]:
        """Return the row, the column and an estimate of every `wanted` gap."""
        cells = self._wanted_cells(X, wanted)
        by_row = np.argsort(cells.rows, kind="stable")  # A row's gaps share most of the work.
        completed = self._completed(X) if len(cells) else None
        values = np.empty(len(cells))

        def work(chosen: Ints) -> None:
            values[chosen] = self._restore(X, completed, cells[chosen])

        tasks = [partial(work, by_row[part]) for part in blocks(len(cells), cells=_BLOCK)]
        run_all(tasks, "Restoring gaps", progress)
        return cells.rows, cells.columns, values

    def _wanted_cells(self, X: Floats, wanted: Mask) -> Cells:
        cells = Cells.of_gaps(np.isnan(X[:, : self.n_own]))
        return cells[wanted[cells.rows, cells.columns]]

    def _blend_of(self, cells: Cells, n_rows: int) -> tuple[Ints, Ints]:
        return (cells.is_deep(n_rows) & self.ordered).astype(np.int64), cells.columns

    def _restore(self, X: Floats, completed: Singles | None, cells: Cells) -> Floats:
        blends = self.blends[self._blend_of(cells, len(X))]
        rows, places = np.unique(cells.rows, return_inverse=True)
        nobody = np.zeros((len(cells), 2), np.int64)
        straight, corrections = self.candidates.propose(
            self._with_neighbours(X, rows), places, cells, completed, blends > 0, nobody
        )
        return self.scale.back(straight + (corrections * blends).sum(axis=1), cells.columns)

    def _fit_blends(
        self,
        X: Floats,
        sample: Ints,
        scaled: Floats,
        folds: Sequence[Fold],
        needed: Mask,
        rng: np.random.Generator,
    ) -> Floats:
        """For each column, weigh the corrections by how they fare on its known cells."""
        gaps, completed = np.isnan(X), self._completed(X)
        is_blackout = blackouts(gaps) & self.ordered
        per_column = min(_TRIALS // self.n_own, _MOST_TRIALS_PER_COLUMN)
        per_fold = (per_column if self.n_own == X.shape[1] else _TRIALS_IF_WIDE) // len(folds)

        def fit(deep: bool | None, column: int, rng: np.random.Generator) -> Floats:
            trials = []
            for candidates, learnt, tried in folds:
                rows = rng.permutation(tried[~gaps[tried, column]])[:per_fold]
                cells, models = pretend_gaps(gaps[:, column], column, rows, deep, rng)
                # Where a logger was down, a gap's whole row is blank. So are up to half the trials.
                models = np.where(is_blackout[models] & (rng.random(len(rows)) < 0.5), models, rows)
                wanted = np.tile((np.arange(N_CANDIDATES) < LAGGED) | (not deep), (len(rows), 1))
                spared = np.searchsorted(learnt, np.column_stack([cells.before + 1, cells.after]))
                queries = scaled[np.searchsorted(sample, rows)]
                truth = queries[:, column].copy()
                self._blank(queries, X, column, cells, models)
                straight, corrections = candidates.propose(
                    queries, np.arange(len(rows)), cells, completed, wanted, spared
                )
                trials.append((corrections, truth - straight))
            return _blend(*map(np.concatenate, zip(*trials, strict=True)))

        kinds = [False, True] if self.ordered else [None]
        tasks = [partial(fit, deep, j, *rng.spawn(1)) for deep in kinds for j in range(self.n_own)]
        blends = np.zeros((*needed.shape, N_CANDIDATES))
        blends[needed] = np.reshape(run_all([*compress(tasks, needed.flat)]), (-1, N_CANDIDATES))
        return blends

    def _blank(self, queries: Floats, X: Floats, column: int, cells: Cells, models: Ints) -> None:
        """Give the cells' rows these gaps, and those of the `models`."""
        if (borrowed := models != cells.rows).any():
            queries[borrowed] += 0 * self._with_neighbours(X, models[borrowed])
        hidden = self.sources == self.sources[column]
        queries[:, np.flatnonzero(hidden)] = np.nan
        for own in X.shape[1] + np.flatnonzero(hidden[self.lagged]):
            queries[cells.before < cells.rows - 1, own] = np.nan
            queries[cells.after > cells.rows + 1, own + len(self.lagged)] = np.nan

    def _with_neighbours(self, X: Floats, rows: Ints) -> Floats:
        """Scaled rows, followed by the lagged columns of the row before and of the row after."""
        parts = [self.scale.forward(X[rows])]
        for others in (rows - 1, rows + 1) if len(self.lagged) else ():
            part = self.scale.forward(X[others % len(X)][:, self.lagged], self.lagged)
            part[(others < 0) | (others >= len(X))] = np.nan
            parts.append(part)
        return np.hstack(parts) if parts[1:] else parts[0]

    def _columns_with_memory(self, X: Floats, sample: Ints) -> Ints:
        """The columns to ask the neighbouring rows for. Where that costs much, bridges must do."""
        if self.n_own < X.shape[1] or np.isnan(X[sample]).sum() > _MOST_GAPS_A_ROW * len(sample):
            return np.arange(0)
        rows = sample[sample > 0]
        products = self.scale.forward(X[rows]) * self.scale.forward(X[rows - 1])
        pairs = np.maximum(np.count_nonzero(~np.isnan(products), axis=0), 1)
        memory = np.abs(np.nansum(products, axis=0)) / pairs
        return np.flatnonzero(memory > np.maximum(_LEAST_MEMORY, 3 / np.sqrt(pairs)))

    def _completed(self, X: Floats) -> Singles | None:
        """The whole table, scaled and linearly filled, where bridges need it."""
        if not self.ordered:
            return None
        linear, completed = self.candidates.plain.linear, np.empty(X.shape, np.float32)
        for part in blocks(*X.shape):
            completed[part] = linear.complete(self.scale.forward(X[part])) + linear.mean
        return completed


def _blend(corrections: Floats, errors: Floats) -> Floats:
    """Non-negative ridge weights, refitted so that a few wild errors do not decide them."""
    weights, left = np.ones(len(errors)), errors
    n = len(errors)
    design, goal = np.zeros((n + N_CANDIDATES, N_CANDIDATES)), np.zeros(n + N_CANDIDATES)
    for _ in range(3):
        design[:n], goal[:n] = corrections * weights[:, None], errors * weights
        np.fill_diagonal(design[n:], np.sqrt(_PRUDENCE * np.mean(left**2) + 1e-12))
        blend: Floats = nnls(design, goal, maxiter=1000)[0]
        left = np.abs(errors - corrections @ blend) + 1e-12
        weights = np.sqrt(np.minimum(1, 2 * left.mean() / left))
    for group in COSTLY:
        if np.abs(corrections[:, group] @ blend[group]).mean() < _NEGLIGIBLE * left.mean():
            blend[group] = 0
    return blend
