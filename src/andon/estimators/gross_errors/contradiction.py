"""The default screen: a gross error is far out, and its row or a usual slip shows it wrong."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from andon._arrays import Codes, Floats, Ints, Mask, blocks
from andon._work import run_all
from andon.estimators.choices import Criterion
from andon.estimators.grnn.linear import Linear
from andon.estimators.grnn.sampling import MOST_DONORS, group_columns, sample_rows
from andon.estimators.grnn.scaling import Scale
from andon.estimators.gross_errors.criteria import fences
from andon.estimators.gross_errors.slips import (
    LUCK,
    Cause,
    beyond_luck,
    decimals_of,
    fences_without_zeros,
    undo,
)

_TAIL, _MARGIN = 0.01, 0.1  # The bulk: all but this share at each end, widened by this share
_SURPRISE_IF_FENCED_OFF = 4.0
_SURPRISE_IF_OUTSIDE = 8.0
_MOST_UNEXPLAINED = 0.6  # A row that knows less of a column cannot contradict it.
_LEAST_MISS = 0.7  # In the column's deviations. A tight relation makes no small miss gross.
_LEAST_KINSHIP = 0.5  # A correlation
_ALIKE = 2.5  # A factor
_NORMAL_SURPRISE = 2.0  # About what 3% of normal errors pass
_CLEAR_OF_ZERO = 3  # Widths of the bulk. Nearer to it, 0 may be a true "none".
_LASTING = 3  # Rows
_SHORTEST_STOP = 10  # So many zeros in a row may be a standstill.
_TRIAL_ROWS = 400
_BLOCK_ROWS = 4096


@dataclass(frozen=True, slots=True)
class Doubts:
    """Cells outside their column's bulk, and what speaks against each."""

    rows: Ints
    columns: Ints
    contradicted: Mask  # By columns that really predict it
    misplaced: Mask  # Far from what its row implies, even if that is only the column's usual value
    accompanied: Mask
    slips: Ints
    chances: Floats


class Screen:
    """Learns each column's fences from `X`, and for the default criterion what rows look like."""

    def __init__(self, X: Floats, criterion: Criterion = "robust") -> None:
        self.judges: list[tuple[Ints, _Judge]] = []
        self.asks_rows = criterion == "robust"
        test = fences_without_zeros if self.asks_rows else partial(fences, criterion=criterion)
        self.fences = np.array([test(np.ascontiguousarray(column)) for column in X.T]).T
        if not self.asks_rows:
            return
        rng = np.random.default_rng(0)
        rows = sample_rows(np.isnan(X), MOST_DONORS, rng)
        sample = X if len(rows) == len(X) else X[rows]
        far = _beyond(sample, self.fences)
        gaps = far | np.isnan(sample)
        # Slips strike cells one by one. More in a row than chance allows are an event.
        usual = float(far.sum(axis=1).clip(max=np.quantile(far.sum(axis=1), 0.9) + 1).mean())
        self.most_slips = max(2.0, 1 + usual + 4 * usual**0.5)
        usable = np.flatnonzero(~gaps.all(axis=0))
        if len(usable) < X.shape[1]:
            sample, gaps = sample[:, usable], gaps[:, usable]

        def learn(columns: Ints | slice, n_own: int, tried: Ints) -> tuple[Ints, _Judge]:
            limits = self.fences[:, usable[columns]]
            bulk = np.where(gaps[:, columns], np.nan, sample[:, columns])
            return usable[columns], _Judge(bulk, n_own, limits, tried)

        tasks = []
        for columns, n_own in group_columns(sample, gaps, rng) if len(usable) else ():
            tried = sample_rows(gaps[:, columns], _TRIAL_ROWS, rng)
            tasks.append(partial(learn, columns, n_own, tried))
        self.judges = run_all(tasks)

    def suspects(self, X: Floats) -> Mask:
        """Mark what is far out in its own column."""
        return _beyond(X, self.fences)

    def causes(self, X: Floats, ordered: bool = False) -> Codes:
        """Return a `Cause` for each cell. With `ordered`, an excursion that lasts is no error."""
        far = self.suspects(X)
        if not self.asks_rows:
            return far.view(np.uint8)
        causes = np.zeros(X.shape, dtype=np.uint8)

        def ask(columns: Ints, judge: _Judge) -> None:
            own = X if X.shape[1] == len(columns) == judge.n_own else X[:, columns]
            for place, rows, found in judge.causes(own, ordered):
                causes[rows, columns[place]] = found

        run_all([partial(ask, *pair) for pair in self.judges])  # Each writes its own columns.
        rows = np.flatnonzero(causes.any(axis=1))
        by_point = causes[rows] == Cause.POINT
        unexplained = (far[rows] | (causes[rows] > 0)) & ~by_point
        causes[rows] *= by_point | (unexplained.sum(axis=1) <= self.most_slips)[:, None]
        return causes


class _Judge:
    """Asks, for a group of columns, how far a value lies from what the rest of its row implies."""

    def __init__(self, sample: Floats, n_own: int, limits: Floats, tried: Ints) -> None:
        self.n_own, self.fences = n_own, limits
        low, high = np.nanquantile(sample, [_TAIL, 1 - _TAIL], axis=0)
        margin = _MARGIN * (high - low)
        # The bulk of a positive quantity ends short of 0.
        bulk = [np.where(low > 0, np.maximum(low - margin, low / 4), low - margin), high + margin]
        self.bulk = np.where(np.isfinite(limits), bulk, limits)
        self.extent = np.array([np.fmin.reduce(sample) - margin, np.fmax.reduce(sample) + margin])
        self.decimals = np.array([decimals_of(column) for column in sample.T])
        # With few rows for its columns, a regression seems to explain what it has only learnt.
        self.flattery = (len(sample) / max(len(sample) - sample.shape[1], 1)) ** 2
        self.scale = Scale.fit(sample)
        scaled = self.scale.forward(sample)
        self.linear, self.tails = Linear.fit(scaled), np.ones(sample.shape[1])
        # Lesser errors that are still in the sample blur the fit, so it is made again without them.
        rows, columns = np.nonzero(_beyond(sample, self.bulk))
        blurring = self._surprises(scaled, rows, columns, scaled)[0] > _SURPRISE_IF_FENCED_OFF
        trial = scaled[tried]
        scaled[rows[blurring], columns[blurring]] = np.nan
        self.linear = Linear.fit(scaled)
        covariance = np.linalg.inv(self.linear.precision)
        self.variances = covariance.diagonal()
        correlation = covariance / np.sqrt(np.outer(self.variances, self.variances))
        self.kinship = np.sign(correlation) * (np.abs(correlation) > _LEAST_KINSHIP)
        np.fill_diagonal(self.kinship, 0)
        # A column that often departs from its regression must depart further to be doubted.
        rows, columns = np.nonzero(~np.isnan(trial))
        trial[rows, columns] = self._surprises(trial, rows, columns, trial)[0]
        self.tails = np.maximum(np.nanquantile(trial, 0.97, axis=0) / _NORMAL_SURPRISE, 1)

    def causes(self, X: Floats, ordered: bool) -> Iterator[tuple[int, Ints, Ints]]:
        """Yield a column, its doubted rows, and a `Cause` for each."""
        parts = [self._doubts(X[part], part.start) for part in blocks(len(X), cells=_BLOCK_ROWS)]
        doubts = Doubts(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Doubts))
        )
        for column in np.unique(doubts.columns).tolist():
            own = np.flatnonzero((doubts.columns == column) & doubts.misplaced)
            rows, slips, alone = doubts.rows[own], doubts.slips[own], ~doubts.accompanied[own]
            values = X[rows, column]
            zeros = (values == 0) & _beyond(values, self.fences[:, column])
            lasting = (run_lengths(rows) >= _LASTING) & ordered
            found = np.where(doubts.contradicted[own] & alone & ~lasting, Cause.ROW, Cause.NONE)
            offsets = values - self.scale.middle[column]
            slipped = np.zeros_like(zeros)
            slipped[~zeros] = beyond_luck(
                *(a[~zeros] for a in (offsets, slips, doubts.chances[own]))
            )
            # Two points that slip in one row would pass for each other's company.
            found = np.where(slipped & (alone | (slips == Cause.POINT)), slips, found)
            if zeros.any():
                is_brief = run_lengths(rows[zeros]) < _SHORTEST_STOP
                is_clear = (
                    abs(self.scale.middle[column]) > _CLEAR_OF_ZERO * self.scale.width[column]
                )
                is_wrong = (is_brief & is_clear | doubts.contradicted[own][zeros]) & alone[zeros]
                is_wrong &= self._are_otherwise_usual(X, rows[zeros], column)
                found[zeros] = np.where(is_wrong, Cause.ZERO, Cause.NONE)
            yield column, rows, found

    def _doubts(self, X: Floats, first_row: int) -> Doubts:
        far = _beyond(X, self.fences)
        outside = far | _beyond(X, self.bulk)
        doubted = np.flatnonzero(outside.any(axis=1))
        X, far, outside = X[doubted], far[doubted], outside[doubted]
        rows, columns = np.nonzero(outside[:, : self.n_own])
        scaled, fenced_off = self.scale.forward(X), far[rows, columns]
        # Far values may vouch for each other, but must not accuse a sound one.
        with_far = self._surprises(scaled, rows, columns, scaled)[0]
        evidence = np.where(far, np.nan, scaled)
        surprises, variances, expected = self._surprises(evidence, rows, columns, scaled)
        unexplained = variances / self.variances[columns]
        least = np.minimum(surprises, with_far)
        reach = _SURPRISE_IF_FENCED_OFF * np.sqrt(variances) * self.tails[columns]
        low, high = (
            self.scale.back(end, columns).clip(*self.extent[:, columns])
            for end in (expected - reach, expected + reach)
        )
        slips, chances = undo(X[rows, columns], low, high, self.decimals[columns])
        # A slipped point, sign or zero needs no more contradiction than what is fenced off.
        by_point = (slips == Cause.POINT) & (chances <= LUCK)
        is_odd = fenced_off | by_point | (slips == Cause.SIGN) | (X[rows, columns] == 0)
        enough = np.where(is_odd, _SURPRISE_IF_FENCED_OFF, _SURPRISE_IF_OUTSIDE)
        return Doubts(
            rows=first_row + doubted[rows],
            columns=columns,
            contradicted=(least > enough)
            & (unexplained * self.flattery < _MOST_UNEXPLAINED)
            & (fenced_off | (least * np.sqrt(unexplained) > _LEAST_MISS)),
            misplaced=surprises > enough,
            accompanied=self._has_company(X, outside, rows, columns),
            slips=slips * fenced_off,
            chances=chances,
        )

    def _are_otherwise_usual(self, X: Floats, rows: Ints, column: int) -> bool:
        """Whether no other column shifts in these rows, as one would if the machine stood."""
        n_runs = 1 + np.count_nonzero(np.diff(rows) > 1)
        scaled = self.scale.forward(X[rows[:: len(rows) // MOST_DONORS + 1]]).clip(-4, 4)
        shifts = np.abs(np.delete(np.nan_to_num(scaled).mean(axis=0), column))
        return len(rows) == 1 or not (shifts > np.clip(4.5 / np.sqrt(n_runs), 1, 3.5)).any()

    def _has_company(self, X: Floats, outside: Mask, rows: Ints, columns: Ints) -> Mask:
        """Whether a column that moves with the cell's own is about as far out, and the same way.

        The regression cannot be trusted with this: it has seen nothing so far from the bulk.
        """
        with np.errstate(all="ignore"):
            widths = (X[rows] - self.scale.middle) / self.scale.width
            ratios = self.kinship[columns] * widths / widths[np.arange(len(rows)), columns, None]
        found: Mask = (outside[rows] & (ratios > 1 / _ALIKE) & (ratios < _ALIKE)).any(axis=1)
        return found

    def _surprises(
        self, evidence: Floats, rows: Ints, columns: Ints, scaled: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """By how many of their usual errors these cells of `scaled` miss their regressions.

        Also return the variance that each one's row leaves unexplained, and what it implies.
        """
        expected, variances = self.linear.mean[columns], np.empty(len(rows))
        for part in blocks(len(rows), evidence.shape[1]):
            centred, gaps = self.linear.centre(evidence[rows[part]])
            cells = np.arange(len(gaps))
            gaps[cells, columns[part]] = True
            coefficients, variances[part] = self.linear.regressions(gaps, cells, columns[part])
            expected[part] += np.einsum("ij,ij->i", coefficients, centred)
        misses = np.abs(scaled[rows, columns] - expected)
        return misses / np.sqrt(variances) / self.tails[columns], variances, expected


def _beyond(values: Floats, limits: Floats) -> Mask:
    marks: Mask = (values < limits[0]) | (values > limits[1])
    return marks


def run_lengths(rows: Ints) -> Ints:
    """For each of these ascending rows, the length of the unbroken run that it lies in."""
    runs = np.cumsum(np.diff(rows, prepend=-2) > 1)
    return np.bincount(runs)[runs]
