"""The two sides of the search: a sample in which to find limits, and all parts to test them on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

import numpy as np
from scipy import special

from andon._arrays import Codes, Floats, Ints, Mask
from andon._excerpts import excerpt
from andon.estimators.base import thinned
from andon.estimators.bins import MAX_BINS, Bins, find_bins
from andon.evidence.folds import Split
from andon.evidence.occasions import CLEAR, History, Outcome
from andon.evidence.results import ChosenRate, Limit, Rate
from andon.evidence.scores import resampled_sums
from andon.evidence.search import as_box, as_rule
from andon.evidence.study import Study
from andon.model.columns import Input
from andon.model.combinations import Combination
from andon.model.rules import Condition, Rule
from andon.model.window import limit_words

_MOST_CELLS, _MOST_ROWS = 4_000_000, 40_000
_WIDE = 100
_STRETCHES = 12
_FEWEST_PARTS = 30  # Of a product, for it to be searched
Pays = Callable[[Mask, Mask], bool]  # Given the parts that a limit keeps, and those it alone cuts


@dataclass(frozen=True, slots=True)
class Finding:
    X: Floats  # Here and in `Counting`, it may be an `excerpt`.
    y: Ints
    defective: Mask
    weights: Floats
    groups: Ints
    bins: Bins  # These and the codes go on past the columns of `X`, with the `combined` ones.
    codes: Codes
    combined: tuple[Combination, ...] = ()

    def with_combinations(self, combined: Sequence[Combination]) -> Self:
        more = np.column_stack([combination.of(self.X) for combination in combined])
        bins = _bins(more, self.y, self.weights, np.zeros(len(combined), np.bool_), self.X.shape[1])
        codes = np.vstack([self.codes, bins.codes(more)])
        return replace(self, bins=self.bins.beside(bins), codes=codes, combined=tuple(combined))


def _bins(X: Floats, y: Ints, weights: Floats, categorical: Mask, n_inputs: int) -> Bins:
    """Finer where rare classes lie, since that is where limits go."""
    by_class = weights / np.bincount(y, weights)[y]
    return find_bins(X, by_class, categorical, "quantile", MAX_BINS if n_inputs < _WIDE else 31)


@dataclass(frozen=True, slots=True)
class Counting:
    X: Floats
    y: Ints
    defective: Mask
    groups: Ints
    occasions: Ints
    history: History
    seed: int
    strata: Ints | None = None  # Parts are compared only with others of the same one.
    combined: tuple[Combination, ...] = ()  # Rules may name them, after the columns of `X`.
    _latest: dict[bytes, Outcome] = field(default_factory=dict, init=False)

    def at(self, rows: Ints) -> "Counting":
        X, y, defective = excerpt(self.X, rows), self.y[rows], self.defective[rows]
        groups, occasions = self.groups[rows], self.occasions[rows]
        return Counting(X, y, defective, groups, occasions, self.history.at(rows), self.seed)

    def _outcome(self, happened: Mask) -> Outcome:
        """Each rule of a defect asks for the same one."""
        if (key := happened.tobytes()) not in self._latest:
            self._latest.clear()
            self._latest[key] = self.history.outcome(happened)
        return self._latest[key]

    def rate(self, inside: Mask, defective: Mask) -> Rate:
        """Its interval is the wider of the exact one for independent parts and a resampled one."""
        parts, defects = int(inside.sum()), int((inside & defective).sum())
        low = special.betaincinv(defects, parts - defects + 1, 0.025) if defects else 0.0
        high = special.betaincinv(defects + 1, parts - defects, 0.975) if defects < parts else 1.0
        if parts:
            ends = self._resampled(inside, defective, self.groups)
            low, high = min(low, ends[0]), max(high, ends[1])
        interval, rate = (float(low), float(high)), defects / max(parts, 1)
        return Rate(parts=parts, defects=defects, rate=rate, interval=interval)

    def for_new_parts(self, rate: Rate, inside: Mask, defective: Mask, shift: float) -> ChosenRate:
        """Allow for the `shift` that luck in choosing the limits caused, and for long spells."""
        low, high = rate.interval
        if self._outcome(defective).memory:
            stretches = self.history.places * _STRETCHES // (self.history.places.max() + 1)
            ends = self._resampled(inside, defective, stretches)
            low, high = min(low, ends[0]), max(high, ends[1])
        # The shift is about as uncertain as it is large.
        moved = [rate.rate + shift, low + 2 * min(shift, 0), high + 2 * max(shift, 0)]
        expected, low, high = np.clip(moved, 0, 1).tolist()
        return ChosenRate(
            parts=rate.parts,
            defects=rate.defects,
            rate=rate.rate,
            interval=(low, high),
            expected=expected,
        )

    def _resampled(self, inside: Mask, defective: Mask, groups: Ints) -> Floats:
        cells = [inside & defective, defective, inside & ~defective, ~defective]
        sums, tail = resampled_sums(np.column_stack(cells), groups, self.seed)
        bad, good = sums[:, 0], sums[:, 2]
        if len(np.unique(groups * 2 + defective)) == len(np.unique(groups)):
            # Blocks within classes: their sizes were chosen, so only their shares may vary.
            bad = bad / sums[:, 1].clip(min=1e-300) * defective.sum()
            good = good / sums[:, 3].clip(min=1e-300) * (~defective).sum()
        return np.asarray(np.quantile(bad / (bad + good), [tail, 1 - tail]))

    def paying(
        self, rule: Rule, wanted: Mask, among: Mask, pays: Pays | None = None, bar: float = CLEAR
    ) -> Rule:
        """Drop the weakest limit until each holds on enough occasions, given the others."""
        if not (box := as_box(rule)):
            return rule
        outcome, met = (
            self._outcome(wanted),
            [limit.holds(self.X, self.combined) for limit in box],
        )
        strata = np.zeros_like(self.y) if self.strata is None else self.strata

        def strength(place: int) -> float:
            rest = reduce(np.logical_and, met[:place] + met[place + 1 :], among)
            kept, cut = rest & met[place], rest & ~met[place]
            if not (kept.any() and cut.any()):
                return -np.inf
            shares = np.bincount(strata, kept) / np.bincount(strata, rest).clip(min=1)
            found = outcome.strength(kept - rest * shares[strata])
            return found if not pays or pays(kept, cut) else min(found, bar) - 1

        while box:
            strengths = [strength(place) for place in range(len(box))]
            if min(strengths) >= bar:
                break
            weakest = int(np.argmin(strengths))
            del box[weakest], met[weakest]
        return as_rule(box)


@dataclass(frozen=True, slots=True)
class Scope:
    """The parts that advice is for: all, or those of one product."""

    finding: Finding
    counting: Counting
    by: int | None = None  # The column that names the product
    code: int = 0
    n_scopes: int = 1

    @classmethod
    def of(cls, counting: Counting, categorical: Mask, most_rows: int) -> Self:
        rows, weights = thinned(np.arange(len(counting.y)), counting.y, most_rows)
        X = counting.X if len(rows) == len(counting.X) else excerpt(counting.X, rows)
        y, defective = counting.y[rows], counting.defective[rows]
        # Scaled to a mean of 1, a sample holds as much evidence as it has rows.
        weights = weights / weights.mean()
        bins = _bins(X, y, weights, categorical, X.shape[1])
        finding = Finding(X, y, defective, weights, counting.groups[rows], bins, bins.codes(X))
        return cls(finding, counting)

    def product(self, inputs: Sequence[Input]) -> str | None:
        return None if self.by is None else inputs[self.by].categories[self.code]

    def confined(self, rule: Rule) -> Rule:
        if self.by is None:
            return rule
        return Rule((Condition(column=self.by, codes=(self.code,)), *rule.conditions))

    def with_combinations(self, combined: Sequence[Combination]) -> "Scope":
        counting = replace(self.counting, combined=tuple(combined))
        return replace(self, finding=self.finding.with_combinations(combined), counting=counting)


def most_finding_rows(study: Study) -> int:
    return min(_MOST_ROWS, _MOST_CELLS // len(study.inputs))


def whole_table(study: Study, split: Split, seed: int) -> Scope:
    defective, occasions = (
        study.target.defective,
        split.groups if study.days is None else study.days,
    )
    counting = Counting(study.X, study.y, defective, split.groups, occasions, split.history, seed)
    return Scope.of(counting, study.categorical, most_finding_rows(study))


def by_product(study: Study, counting: Counting) -> list[Scope]:
    """The products share the sample's rows, so that many take no longer than one."""
    if not (products := study.products):
        return []
    large = {code: rows for code, rows in products.each() if len(rows) >= _FEWEST_PARTS}
    most = max(most_finding_rows(study) // max(len(large), 1), _FEWEST_PARTS)
    scopes = {k: Scope.of(counting.at(rows), study.categorical, most) for k, rows in large.items()}
    return [replace(s, by=products.column, code=k, n_scopes=len(large)) for k, s in scopes.items()]


def limits_of(rule: Rule, inputs: Sequence[Input]) -> tuple[Limit, ...]:
    return tuple(
        Limit(
            column=inputs[limit.column].name,
            above=limit.above if np.isfinite(limit.above) else None,
            up_to=limit.up_to if np.isfinite(limit.up_to) else None,
            categories=tuple(inputs[limit.column].categories[code] for code in limit.codes or ()),
            text=limit_words(limit, inputs),
        )
        for limit in rule.conditions
    )
