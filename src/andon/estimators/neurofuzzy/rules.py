"""A fitted neuro-fuzzy network: terms, rules and the inference over them."""

from dataclasses import dataclass, replace

import numpy as np

from andon._arrays import Floats, Ints, Mask, blocks
from andon.estimators.neurofuzzy.inference import Wiring, fire, memberships
from andon.estimators.predictor import as_shares, require, require_array, softmax

TIE_DECIMALS = 9


@dataclass(frozen=True, slots=True)
class Terms:
    """Trapezoids: 0 up to corners[0], 1 from [1] to [2], and 0 again beyond [3].

    A side that is open has infinite corners. A category's term is 1 where the value equals
    corners[1]. `levels` holds the first and last interval that a term spans, and their number.
    """

    column: Ints
    corners: Floats  # (terms, 4)
    levels: Ints  # (terms, 3)
    if_blank: Floats  # The membership of a gap
    categorical: Mask  # One per column of the table

    def of(self, columns: Floats) -> Floats:
        """Return (terms, rows) for values shaped (columns, rows)."""
        degrees = np.empty((len(self.column), columns.shape[1]))
        memberships(columns, self.column, self.corners, self.if_blank, self.categorical, degrees)
        return degrees


@dataclass(frozen=True, slots=True)
class FuzzyRules:
    """A rule's points are its base, plus the sum (or the greatest) of its conditions' points.

    A condition is about one column. Its points are its weight times the greatest, over its
    entries, of the entry's value times its term's membership. A class has the points of its best
    rule, and the class with the most points wins.
    """

    terms: Terms
    entry_term: Ints
    entry_value: Floats
    condition_start: Ints  # Condition c has entries condition_start[c] up to [c + 1].
    weight: Floats
    rule_start: Ints  # Likewise, a rule's conditions
    base: Floats
    rule_class: Ints  # In ascending order
    greatest: bool
    sharpness: float  # Turns points into log-probabilities.
    n_classes: int

    @property
    def wiring(self) -> Wiring:
        return Wiring(
            self.entry_term, self.entry_value, self.condition_start, self.weight, self.rule_start,
            self.base, self.greatest,
        )  # fmt: skip

    @property
    def condition_column(self) -> Ints:
        return self.terms.column[self.entry_term[self.condition_start[:-1]]]

    @property
    def condition_rule(self) -> Ints:
        return np.arange(len(self.base)).repeat(np.diff(self.rule_start))

    @property
    def n_parameters(self) -> int:
        """The numbers that were learnt: corners, values, weights and bases."""
        corners = np.column_stack([self.terms.column.repeat(4), self.terms.corners.ravel()])
        n_corners = len(np.unique(corners[np.isfinite(corners[:, 1])], axis=0))
        return n_corners + int((self.entry_value != 1).sum()) + len(self.weight) + len(self.base)

    def points(self, X: Floats) -> Floats:
        """Return (rules, rows)."""
        points = np.empty((len(self.base), len(X)))
        used, places = np.unique(self.terms.column, return_inverse=True)
        terms = replace(self.terms, column=places, categorical=self.terms.categorical[used])
        for rows in blocks(len(X), len(places), least=64):
            points[:, rows] = fire(terms.of(X[rows].T[used]), self.wiring)
        return points

    def class_points(self, X: Floats) -> Floats:
        """Return (rows, classes). A class without a rule has minus infinity."""
        best = np.full((self.n_classes, len(X)), -np.inf)
        for label, points in zip(self.rule_class, self.points(X), strict=True):
            np.maximum(best[label], points, out=best[label])
        return best.T

    def predict(self, X: Floats) -> Floats:
        # Rounding makes points that tie on paper tie here, so that the first class wins both.
        return softmax(self.sharpness * self.class_points(X).round(TIE_DECIMALS))

    def reliance(self) -> Floats:
        totals = np.bincount(self.condition_column, self.weight, len(self.terms.categorical))
        return as_shares(totals.astype(np.float64))

    def check(self, n_columns: int, n_outputs: int) -> None:
        terms, n_terms, n_rules = self.terms, len(self.terms.column), len(self.base)
        n_entries, n_conditions = len(self.entry_term), len(self.weight)
        require(n_rules > 0 and self.n_classes == n_outputs, "number of rules")
        require(0 < self.sharpness < np.inf, "sharpness")
        require_array(terms.categorical, np.bool_, (n_columns,), "category mask")
        require_array(terms.corners, np.float64, (n_terms, 4), "terms")
        require(not np.isnan(terms.corners).any(), "terms")
        for indices, shape, limit in (
            (terms.column, (n_terms,), n_columns),
            (terms.levels, (n_terms, 3), 256),
            (self.entry_term, (n_entries,), n_terms),
            (self.rule_class, (n_rules,), n_outputs),
            (self.condition_start, (n_conditions + 1,), n_entries + 1),
            (self.rule_start, (n_rules + 1,), n_conditions + 1),
        ):
            require_array(indices, np.int64, shape, "rule indices")
            require(((indices >= 0) & (indices < limit)).all(), "rule indices")
        require((np.diff(self.condition_start) > 0).all(), "conditions")
        require(self.rule_start[0] == 0 and self.rule_start[-1] == n_conditions, "rules")
        require((np.diff(self.rule_start) >= 0).all(), "rules")
        for amounts, size in (
            (terms.if_blank, n_terms),
            (self.entry_value, n_entries),
            (self.weight, n_conditions),
            (self.base, n_rules),
        ):
            require_array(amounts, np.float64, (size,), "rule points")
            require(np.isfinite(amounts).all(), "rule points")
