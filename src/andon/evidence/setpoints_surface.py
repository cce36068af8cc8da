"""How the result answers to the settings, with the rivals held equal, and how surely.

The committee predicts from whatever goes with the result. Advice needs a setting's own effect and
its error, so it has a regression of its own: a bent line for each setting, and pairs' products.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from andon._arrays import Floats, Ints, Mask
from andon.evidence.memory import centred, fit_memory, surprises
from andon.evidence.present import Setting
from andon.evidence.setpoints_rivals import Rivals

_BENDS = (0.04, 0.12, 0.28, 0.5, 0.72, 0.88, 0.96)  # Quantiles
_MOST_BENT, _MOST_LEVELS, _MOST_PRODUCTS = 8, 30, 6
_STRETCHES = 30
_LUCK = 0.01  # That any idle setting passes
_DRIFT_SHOWS, _WAY_SHOWS = 2.0, 3.0  # Standard errors
_FREE, _WEAK, _OFF = 1e-3, 0.1, 1e12  # Precisions of a term's prior


class Term(NamedTuple):
    settings: tuple[int, ...]
    is_line: bool  # Bends and products count only as far as the data ask for them.
    columns: slice


@dataclass(frozen=True, slots=True)
class Basis:
    settings: Sequence[Setting]
    marks: tuple[Floats, ...]  # For each setting: where its line bends, or its categories
    middles: tuple[Floats, ...]

    @classmethod
    def of(cls, settings: Sequence[Setting]) -> Self:
        """The settings come with the likeliest first."""
        marks, middles = [], []
        for rank, own in enumerate(settings):
            if own.is_category:
                levels, counts = np.unique(own.values, return_counts=True)
                commonest = np.argsort(-counts, kind="stable")[1:_MOST_LEVELS]
                marks.append(levels[commonest])
                middles.append(counts[commonest] / len(own.values))
            else:
                at = np.unique(np.quantile(own.values, _BENDS, method="nearest"))
                inside = (at > own.values.min()) & (at < own.values.max())
                marks.append(at[inside & (rank < _MOST_BENT)])
                middles.append(own.values.mean(keepdims=True))
        return cls(settings, tuple(marks), tuple(middles))

    def blocks(self, values: Sequence[Floats]) -> Iterator[tuple[tuple[int, ...], bool, Floats]]:
        """Each term's settings, whether it is a line, and its columns along a new last axis."""
        lines = []
        for k, (own, marks, middle) in enumerate(
            zip(self.settings, self.marks, self.middles, strict=True)
        ):
            x = values[k][..., None]
            lines.append((x == marks) - middle if own.is_category else (x - middle) / own.scale)
            yield (k,), True, lines[k]
            if not own.is_category:
                outward = np.where(marks < middle, -1, 1) / own.scale
                yield (k,), False, np.maximum((x - marks) * outward, 0)
        for i, j in combinations(range(min(len(lines), _MOST_BENT)), 2):
            if (width := lines[i].shape[-1] * lines[j].shape[-1]) <= _MOST_PRODUCTS:
                products = lines[i][..., None] * lines[j][..., None, :]
                yield (i, j), False, products.reshape(*products.shape[:-2], width)

    def matrix(self, values: Sequence[Floats]) -> Floats:
        return np.hstack([block for *_, block in self.blocks(values)])

    def terms(self) -> list[Term]:
        found, start = [], 0
        for owners, is_line, block in self.blocks([own.values[:1] for own in self.settings]):
            found.append(Term(owners, is_line, slice(start, start := start + block.shape[1])))
        return found


@dataclass(frozen=True, slots=True)
class Regression:
    """Least squares with a prior, on rows whose misses have about unit variance."""

    Z: Floats
    z: Floats
    gram: Floats
    precision: Floats
    _stretches: dict[bytes, tuple[Floats, Floats]] = field(default_factory=dict)

    @classmethod
    def of(cls, Z: Floats, z: Floats, precision: Floats) -> Self:
        return cls(Z, z, Z.T @ Z, precision)

    def without(self, columns: Mask) -> "Regression":
        return replace(self, precision=np.where(columns, _OFF, self.precision))

    def solve(self) -> tuple[Floats, Floats]:
        """The weights, and their covariance."""
        covariance = np.asarray(np.linalg.inv(self.gram + np.diag(self.precision)), np.float64)
        return covariance @ (self.z @ self.Z), covariance

    def tuned(self, terms: Sequence[Term]) -> "Regression":
        """Shrink each bend and product by its own evidence (MacKay's updates)."""
        precision, moments = self.precision.copy(), self.z @ self.Z
        for _ in range(4):
            covariance = np.linalg.inv(self.gram + np.diag(precision))
            weights, used = covariance @ moments, 1 - precision * covariance.diagonal()
            for own in (term.columns for term in terms if not term.is_line):
                wanted = used[own].sum() / (weights[own] @ weights[own] + 1e-300)
                precision[own] = np.clip(wanted, _WEAK, 1e6)
        return replace(self, precision=precision)

    def error(self, contrast: Floats, starts: Ints) -> float:
        """The larger of the formula's error and that from leaving out each stretch in turn."""
        if (key := starts.tobytes()) not in self._stretches:
            pieces = [*zip(np.split(self.Z, starts), np.split(self.z, starts), strict=True)]
            grams, moments = [Z.T @ Z for Z, _ in pieces], [z @ Z for Z, z in pieces]
            self._stretches[key] = np.array(grams), np.array(moments)
        own_grams, own_moments = self._stretches[key]
        on = self.precision < _OFF
        whole = (self.gram + np.diag(self.precision))[on][:, on]
        rest = (own_moments.sum(axis=0) - own_moments)[:, on, None]
        answers = np.linalg.solve(whole - own_grams[:, on][:, :, on], rest)[..., 0] @ contrast[on]
        by_formula = contrast[on] @ np.linalg.solve(whole, contrast[on])
        return float(np.sqrt(max(answers.var() * len(starts), by_formula)))


def stretch_starts(settings: Sequence[Setting]) -> Ints:
    """Parts made at one setpoint are one occasion, so stretches end only where it changes."""
    n = len(settings[0].values)
    changes = min((own.changes if own.is_held else np.arange(1, n) for own in settings), key=len)
    if len(changes) < _STRETCHES:
        return changes
    return changes[np.arange(1, _STRETCHES) * len(changes) // _STRETCHES]


def t_bar(starts: Ints, luck: float) -> float:
    """The standard errors that luck passes with this chance, on one side."""
    return float(special.stdtrit(len(starts), 1 - luck))


@dataclass(frozen=True, slots=True)
class Surface:
    """On the scale of the standardised measurement, or of the log odds of a defect."""

    basis: Basis
    terms: Sequence[Term]
    strict: Regression  # The settings' columns come first.
    loose: Regression  # As if the other readings followed the settings, and with no memory
    fitted: Floats  # For each part, with the rivals
    y: Floats  # With wild measurements drawn in

    @classmethod
    def fit(cls, settings: Sequence[Setting], rivals: Rivals, y: Floats, is_rate: bool) -> Self:
        basis = Basis.of(settings)
        terms, own = basis.terms(), basis.matrix([setting.values for setting in settings])
        doubtful = [*rivals.readings.values(), *(around for around, _ in rivals.drifts)]
        D = np.column_stack([own, np.ones(len(y)), rivals.fixed, *doubtful])
        precision = np.full(D.shape[1], 1.0 if is_rate else _WEAK)
        precision[: own.shape[1]], precision[own.shape[1]] = _WEAK, _FREE
        del own
        if is_rate:
            fitted, precision = _logistic(D, y, precision, terms)
            weights, working = _linearised(fitted, y)
        else:
            fitted = D @ Regression.of(D, y, np.full_like(precision, _WEAK)).solve()[0]
            reach = 3 * np.quantile(np.abs(y - fitted), 0.95)
            y = working = y.clip(fitted - reach, fitted + reach)
            weights = np.ones(len(y))
        rows = np.column_stack([D, working])
        del D
        if rivals.lots is not None:
            sums = [np.bincount(rivals.lots, weights * column) for column in rows.T]
            rows -= (sums / np.bincount(rivals.lots, weights)).T[rivals.lots]
        rows *= np.sqrt(weights)[:, None]

        def regression(rows: Floats) -> Regression:
            Z, z, noise = rows[:, :-1], rows[:, -1], 1.0
            if not is_rate:
                slopes, covariance = Regression.of(Z, z, np.full_like(precision, _WEAK)).solve()
                used = len(slopes) - _WEAK * covariance.trace()
                used += 0 if rivals.lots is None else rivals.lots.max()
                noise = max(np.linalg.norm(z - Z @ slopes) / np.sqrt(max(len(z) - used, 1)), 1e-3)
            return Regression.of(Z / noise, z / noise, precision).tuned(terms)

        strict = plain = regression(rows)
        for _ in range(2):  # A drift hides in the first fit as an effect of the settings.
            misses = rows[:, -1] - rows[:, :-1] @ strict.solve()[0]
            if not (memory := fit_memory(misses - misses.mean(), np.zeros(len(y), np.int64))):
                break
            strict = regression(np.array([surprises(column, memory) for column in rows.T]).T)
        from_end, (slopes, covariance) = np.arange(len(precision))[::-1], strict.solve()
        # A slow setting is much like its own drift, so that stays in only where it shows.
        is_idle = slopes**2 < _DRIFT_SHOWS**2 * covariance.diagonal()
        is_slow = np.isin(from_end, np.flatnonzero([slow for _, slow in rivals.drifts[::-1]]))
        strict = strict.without(is_idle & is_slow)
        return cls(basis, terms, strict, plain.without(from_end < len(doubtful)), fitted, y)

    def columns_of(self, settings: Collection[int], lines: bool = True) -> Mask:
        found = np.zeros(len(self.strict.precision), dtype=np.bool_)
        for term in self.terms:
            is_theirs = any(k in settings for k in term.settings)
            found[term.columns] = is_theirs and (lines or not term.is_line)
        return found

    def acting(self, candidates: Sequence[int]) -> list[int]:
        """Drop the weakest until all beat luck. Of two that always move together, one stays."""
        kept = list(candidates)
        while kept:
            fit = self.strict.without(self.columns_of({*candidates} - {*kept}))
            margins = self.margins(fit, kept)
            if min(margins) >= 1:
                break
            del kept[int(np.argmin(margins))]
        return kept

    def margins(self, fit: Regression, tested: Sequence[int]) -> list[float]:
        """Each setting's strength over what luck reaches, among the parts and among stretches."""
        weights, covariance = fit.solve()
        used, margins = 1 - fit.precision * covariance.diagonal(), []
        for k in tested:
            own = self.columns_of([k]) & (fit.precision < _OFF)
            contrast = np.zeros(len(weights))
            contrast[own] = np.linalg.solve(covariance[own][:, own], weights[own])
            chi_square = max(float(contrast @ weights), 0)
            luck = special.chdtri(max(used[own].sum(), 1) + 1, _LUCK / len(self.basis.settings))
            margin = float(np.sqrt(chi_square / luck))
            if margin >= 1:
                starts = stretch_starts([self.basis.settings[k]])
                margin = min(
                    margin, chi_square / fit.error(contrast, starts) / t_bar(starts, _LUCK)
                )
            margins.append(margin)
        return margins

    @property
    def misses(self) -> Floats:
        """What neither the settings, nor the rivals, nor the parts before explain."""
        return np.asarray(self.strict.z - self.strict.Z @ self.strict.solve()[0])

    def acts_both_ways(self, k: int, groups: Ints) -> bool:
        """Whether the setting clearly raises the result in one group and lowers it in another.

        Groups that only run on the two sides of one valley do not count.
        """
        if self.basis.settings[k].is_category:
            return False
        own, misses = self.columns_of([k]), self.misses
        columns = self.strict.Z[:, own]
        line = centred(columns[:, 0], groups)

        def slopes(values: Floats) -> Floats:
            """In standard errors, which a few wild parts cannot make large."""
            products = line * centred(values, groups)
            squares = np.bincount(groups, products**2)
            return np.asarray(np.bincount(groups, products) / np.sqrt(squares + 1e-9))

        ways = slopes(misses + columns @ self.strict.solve()[0][own])
        return bool(min(ways.max(), -ways.min(), np.abs(slopes(misses)).max()) > _WAY_SHOWS)

    def straightened(self, idle: Collection[int]) -> "Surface":
        """Idle settings keep a straight line, so that doubt about them widens every interval."""
        off = self.columns_of(idle, lines=False)
        return replace(self, strict=self.strict.without(off), loose=self.loose.without(off))

    def effect(self, weights: Floats, values: Sequence[Floats]) -> Floats:
        """The settings' part of the result, for arrays that broadcast against each other."""
        total: Floats = np.zeros(1)
        for term, (*_, block) in zip(self.terms, self.basis.blocks(values), strict=True):
            if self.strict.precision[term.columns].min(initial=_OFF) < _OFF:
                total = total + block @ weights[term.columns]
        return total


def _linearised(log_odds: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The weights and the working result of a logistic regression."""
    risks = special.expit(log_odds)
    weights = np.maximum(risks * (1 - risks), 0.02 * y.var())
    return weights, log_odds + (y - risks) / weights


def _logistic(
    D: Floats, y: Floats, precision: Floats, terms: Sequence[Term]
) -> tuple[Floats, Floats]:
    """The log odds of each part, and the priors that the data chose."""
    log_odds = np.full(len(y), special.logit(y.mean()))
    for step in range(12):
        weights, working = _linearised(log_odds, y)
        root = np.sqrt(weights)
        fit = Regression.of(D * root[:, None], working * root, precision)
        fit = fit.tuned(terms) if step > 1 else fit
        move, precision = D @ fit.solve()[0] - log_odds, fit.precision
        size = float(np.sqrt(np.average(move**2, weights=weights)))
        log_odds += move / max(size, 1)  # A long step can overshoot for good.
        if size < 0.02 and step > 1:
            break
    return log_odds, precision
