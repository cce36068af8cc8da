"""A measurement as a sum of each column's effect, with only the effects that beat luck.

As for defects, only surprises count: what the parts just before did not already foretell.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft, ndimage, special

from andon._arrays import Floats, Ints, Mask
from andon.dataset.numbers import tamed
from andon.evidence.additive_columns import FEW_LEVELS, Column, Signals, best_pair, count_pairs
from andon.evidence.groupings import DAY
from andon.evidence.measured_factors import judge_factors
from andon.evidence.memory import centred, surprises
from andon.evidence.occasions import History
from andon.evidence.study import Study

# For the whole table: of naming a column that does nothing, or such a pair of columns
_FALSE_ALARMS, _FALSE_PAIRS = 0.008, 0.002
NEEDED = 0.01  # The chance above which an effect is not needed beside the others
_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS, _STRETCHES = 1_000_000, 2000, 20_000, 20
_MOST_TERMS, _TRIED = 8, 8
_FREQUENCIES, _SLOWEST, _MOST_SPELLS = 5, 21, 30
_MEDIAN_SQUARE = 0.455  # Of a normal deviate
_LEAST_BEND = 0.05  # Of what a column explains, for a curve to be worth more than a line


@dataclass(frozen=True, eq=False)
class Term:
    """One column's effect; or with a `partner`, what it adds where that one's signal is high."""

    column: Column
    is_curved: bool = False
    partner: Column | None = None
    signals: tuple[int, int] = (0, 0)  # Of the two columns' straight terms

    def at(self, values: Floats) -> Floats:
        straight = self.column.straight(values)
        if self.partner:
            return straight[:, [self.signals[0]]]
        bends = [self.column.bends(values)] if self.is_curved else []
        return np.hstack([straight, *bends, np.isnan(values)[:, None]])

    @cached_property
    def basis(self) -> Floats:
        own = self.at(self.column.values)
        if self.partner:
            own = own * self.partner.straight(self.partner.values)[:, [self.signals[1]]]
        return own


@dataclass(frozen=True)
class Sample:
    """The rows that are studied. Parts are compared only within their product."""

    y: Floats
    columns: tuple[Column, ...]
    product: Column | None
    strata: Ints
    history: History
    times: Floats | None

    @classmethod
    def of(cls, study: Study, values: Floats, history: History, as_offsets: bool) -> Self:
        most = int(np.clip(_MOST_CELLS // len(study.inputs), _FEWEST_ROWS, _MOST_ROWS))
        length = max(len(values) // _STRETCHES, 1)  # Stretches stay unbroken, to keep their memory.
        rows = np.flatnonzero(history.places % length < length * most / len(values))
        products, columns = study.products, []
        strata = products.codes[rows] + 1 if products else np.zeros(len(rows), np.int64)
        X = study.X if len(rows) == len(values) else study.X[rows]
        for j, (cells, is_category) in enumerate(zip(X.T, study.categorical, strict=True)):
            if products and as_offsets and not is_category:
                cells = cells - products.usual[strata - 1, j]
            if np.count_nonzero(~np.isnan(cells)) > 5:
                own = cells.copy() if is_category else tamed(cells)
                if not (is_category or (np.abs(own - cells) > 0).any()):
                    own = cells  # The table's own cells take no more memory.
                column = Column(j, own, bool(is_category))
                if len(column.levels) if is_category else np.ptp(column.known):
                    columns.append(column)
        product = next((c for c in columns if products and c.place == products.column), None)
        others = tuple(column for column in columns if column is not product)
        times = None if study.times is None else study.times[rows]
        return cls(values[rows], others, product, strata, history.at(rows), times)

    def within(self, matrix: Floats) -> Floats:
        within = np.empty(matrix.shape)
        for j, own in enumerate(matrix.T):
            within[:, j] = centred(own, self.strata)
        return within


class Fit:
    """Least squares on the surprises, with the memory that plain least squares leaves."""

    def __init__(self, sample: Sample, terms: Sequence[Term]) -> None:
        self.sample, self.terms = sample, tuple(terms)
        self.basis = sample.within(np.hstack([sample.y[:, None], *(t.basis for t in terms)]))
        self.y, self.basis = self.basis[:, 0], self.basis[:, 1:]
        self.scale = float(self.y.std()) or 1.0
        plain = self.y - self.basis @ _inverse(self.basis) @ (self.y @ self.basis)
        self.left = plain
        self._outcome = sample.history.outcome(plain / (plain.std() or 1.0))
        self._fresh = self.surprising(self.basis)
        self._inverse = _inverse(self._fresh)
        fresh_y = self.surprising(self.y[:, None])[:, 0]
        self.weights: Floats = self._inverse @ (fresh_y @ self._fresh)
        self._misses = fresh_y - self._fresh @ self.weights
        self._occasions = np.unique(self._outcome.occasions, return_inverse=True)[1]
        if self._outcome.memory and (count := self._occasions.max() + 1) > _MOST_SPELLS:
            self._occasions = self._occasions * _MOST_SPELLS // count  # A lot may outlast one.
        self.freedom = max(int(self._occasions.max()) - len(terms) - 1, 1)

    def surprising(self, matrix: Floats) -> Floats:
        outcome, fresh = self._outcome, np.empty_like(matrix)
        for j, own in enumerate(matrix.T):
            own = centred(centred(own, self.sample.strata), outcome.sides)
            fresh[:, j] = surprises(own[outcome.order], outcome.memory)
        return fresh

    def _new_in(self, matrix: Floats) -> Floats:
        """The surprises that the terms do not already hold."""
        fresh = self.surprising(matrix)
        new = fresh - self._fresh @ (self._inverse @ (self._fresh.T @ fresh))
        return np.asarray(new * (new.std(axis=0) > 1e-6 * matrix.std(axis=0)))

    def chances(self, signals: Floats, are_marks: Mask | bool = False) -> Floats:
        """For each signal, how often luck alone would agree so well with what is left."""
        own = np.where(are_marks, signals, without_daily_rhythm(signals, self.sample.times))
        new = self._new_in(own).T
        by_shifts = self._at_any_shift(new, are_marks)
        return np.asarray(np.maximum(by_shifts, self._on_any_occasions(new)))

    def _at_any_shift(self, new: Floats, are_marks: Mask | bool) -> Floats:
        """Set against the agreement at other shifts in time, which sees even faint wandering.

        A cavity that comes round in turn agrees at many shifts, so for such marks a sharp rhythm
        is no part of luck.
        """
        n, misses = len(self._misses), self._misses
        powers = [np.abs(fft.dct(own, norm="ortho")) ** 2 for own in (new, misses)]
        smooth = ndimage.uniform_filter1d(powers[1], _FREQUENCIES, mode="reflect")
        usual = ndimage.median_filter(powers[1], _SLOWEST) / _MEDIAN_SQUARE
        even = np.concatenate([smooth[:_SLOWEST], np.minimum(smooth, usual)[_SLOWEST:]])
        doubt = np.where(are_marks, powers[0] @ even, powers[0] @ smooth)
        doubt = np.maximum(doubt, powers[0].sum(axis=1) * misses.var())
        squares = (new @ misses) ** 2 / (doubt + 1e-18 * self.scale**2)
        freedom = max(n - len(self.weights) - 2, 1)
        t = np.sqrt(squares * freedom / (n - squares).clip(min=1e-9))
        return np.asarray(2 * special.stdtr(freedom, -t))

    def _on_any_occasions(self, new: Floats) -> Floats:
        """Leave out each occasion in turn. A signal that lives in a few has few to agree on."""
        sums, sizes = (
            np.array([np.bincount(self._occasions, row) for row in own])
            for own in (new * self._misses, new**2)
        )
        total = sizes.sum(axis=1, keepdims=True) + 1e-300
        slopes, shares = sums.sum(axis=1, keepdims=True) / total, sizes / total
        moves = (sums - slopes * sizes) / total / (1 - shares).clip(min=1e-9)
        t = np.abs(slopes[:, 0]) / (np.linalg.norm(moves, axis=1) + 1e-300)
        # Satterthwaite's count of the occasions that carry the signal, or else the doubt.
        # Squares bunch by themselves, so theirs counts half.
        doubts = moves**2 / ((moves**2).sum(axis=1, keepdims=True) + 1e-300)
        bunching = np.maximum((shares**2).sum(axis=1), (doubts**2).sum(axis=1) / 2)
        freedom = (1 / bunching.clip(min=1e-9)).clip(max=self.freedom)
        return np.asarray(2 * special.stdtr(freedom, -t))

    def gain(self, term: Term) -> float:
        """What it would add to twice the log-likelihood, less a price for each number it takes."""
        new, total = self._new_in(term.basis), self._misses @ self._misses
        moments = self._misses @ new
        share = min(float(moments @ _inverse(new) @ moments / (total + 1e-300)), 1 - 1e-12)
        price = np.log(len(new)) * np.count_nonzero(new.any(axis=0))
        return float(-len(new) * np.log1p(-share) - price)

    def place_of(self, term: Term) -> slice:
        ends = np.cumsum([0, *(own.basis.shape[1] for own in self.terms)])
        number = self.terms.index(term)
        return slice(ends[number], ends[number + 1])

    def effect(self, term: Term) -> Floats:
        """What the term adds to each part."""
        return self.basis[:, self.place_of(term)] @ self.weights[self.place_of(term)]

    def contrasts(self, term: Term, rows: Floats) -> tuple[Floats, Floats]:
        """The value of each row of the term's basis, and half the width of its 95% interval."""
        own = self.place_of(term)
        errors = [np.einsum("ij,jk,ik->i", rows, c[own, own], rows) for c in self._covariances]
        reach = special.stdtrit(self.freedom, 0.975)
        return rows @ self.weights[own], reach * np.sqrt(np.maximum(*errors).clip(min=0))

    @cached_property
    def _covariances(self) -> tuple[Floats, Floats]:
        sums = np.array([np.bincount(self._occasions, own * self._misses) for own in self._fresh.T])
        return self._inverse @ sums @ sums.T @ self._inverse, self._inverse * self._misses.var()

    def is_needed(self, term: Term, others: Sequence[Term]) -> bool:
        chances = Fit(self.sample, others).chances(self.effect(term)[:, None], term.column.is_mark)
        return bool(chances[0] < NEEDED)


def without_daily_rhythm(signals: Floats, times: Floats | None) -> Floats:
    """Much in a plant follows the clock, so that a sensor and the result both do proves nothing."""
    if times is None or np.ptp(times) < 2 * DAY:
        return signals
    angles = np.outer(times % DAY / DAY, [2 * np.pi, 4 * np.pi])
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    waves -= waves.mean(axis=0)
    waves *= waves.std(axis=0) > 1e-6  # Dates have no time of day.
    return np.asarray(signals - waves @ (_inverse(waves) @ (waves.T @ signals)))


def chance_of(
    signal: Floats | Mask, values: Floats, history: History, times: Floats | None = None
) -> float:
    """How often luck alone would let this one signal go so well with the values."""
    sample = Sample(values, (), None, np.zeros(len(values), np.int64), history, times)
    return float(
        Fit(sample, ()).chances(signal[:, None].astype(np.float64), signal.dtype == np.bool_)[0]
    )


def fit_effects(sample: Sample) -> Fit:
    """Add the term that explains most, of those that beat luck, until none does."""
    sample, factors = _with_factors(sample)
    fit = Fit(sample, factors)
    if not sample.columns:
        return fit
    signals = Signals(sample.columns, sample.strata, np.argsort(sample.history.places))
    owners, allowed = signals.owners, _FALSE_ALARMS * signals.allowances
    are_marks = np.array([column.is_mark for column in sample.columns])[owners]
    while len(fit.terms) < _MOST_TERMS and fit.left.std() > 1e-9 * fit.scale:
        taken = [sample.columns.index(t.column) for t in fit.terms if not t.partner]
        is_open = ~np.isin(owners, taken)
        tried = np.unique(np.argsort(-signals.likeness(fit.left) * is_open)[:, :_TRIED])
        chances = fit.chances(np.column_stack([signals[k] for k in tried]), are_marks[tried])
        passed = tried[is_open[tried] & (chances < allowed[tried])]
        terms = [_shaped(fit, sample.columns[k]) for k in np.unique(owners[passed])]
        if not (terms := terms or list(_pairs(fit))):
            break
        fit = Fit(sample, [*fit.terms, max(terms, key=fit.gain)])
    # A column that stood in for two later ones is no longer needed.
    for term in fit.terms[len(factors) : -1]:
        others = [own for own in fit.terms if own is not term]
        fit = fit if fit.is_needed(term, others) else Fit(sample, others)
    for term in fit.terms if len(fit.terms) > 1 else ():  # A slight bend shows only now.
        if not (term.partner or term.column.is_category):
            others = [own for own in fit.terms if own is not term]
            shaped = _shaped(Fit(sample, others), term.column)
            fit = fit if shaped.is_curved == term.is_curved else Fit(sample, [*others, shaped])
    return fit


def _with_factors(sample: Sample) -> tuple[Sample, list[Term]]:
    """The clear factors of a designed trial. Its steps are then no wandering of the level."""
    # The history may shuffle a small file that looks sorted by its result, as a drift makes it.
    order = slice(None) if sample.times is None else np.argsort(sample.times, kind="stable")
    columns = [c for c in sample.columns if (len(c.levels) == 2 if c.is_category else c.is_mark)]
    y = centred(sample.y, sample.strata)[order]
    found, drifted = judge_factors([column.values[order] for column in columns], y, _FALSE_ALARMS)
    if found:
        sample = replace(sample, history=replace(sample.history, is_known=False))
    barred = [columns[j] for j in drifted]
    sample = replace(sample, columns=tuple(c for c in sample.columns if c not in barred))
    return sample, [Term(columns[j]) for j in found]


def _shaped(fit: Fit, column: Column) -> Term:
    line, curve = Term(column), Term(column, is_curved=True)
    if column.is_category or not len(column.knots):
        return line
    left_by_line, left_by_curve = (np.exp(-fit.gain(t) / len(fit.y)) for t in (line, curve))
    return curve if left_by_line - left_by_curve > _LEAST_BEND * abs(1 - left_by_curve) else line


def _pairs(fit: Fit) -> Iterator[Term]:
    """The two columns whose product goes best with what is left, if that beats luck."""
    sample = fit.sample
    columns = [c for c in sample.columns if not c.is_category or len(c.levels) <= FEW_LEVELS]
    columns.sort(key=lambda column: column.is_category)
    if sample.product and len(sample.product.levels) <= FEW_LEVELS:
        columns.append(sample.product)
    if not (n_pairs := count_pairs(columns)):
        return
    (own, first), (partner, second) = best_pair(columns, fit.left)
    term = Term(columns[own], False, columns[partner], (first, second))
    if fit.chances(term.basis)[0] < _FALSE_PAIRS / n_pairs:
        yield term


def _inverse(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.pinv(matrix.T @ matrix, 1e-10, hermitian=True), np.float64)
