"""Why the model gave each part its answer, in the plant's own columns and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints, Mask, blocks
from andon._wording import numbers
from andon._work import run_all
from andon.dataset.target import Classes
from andon.estimators.neurofuzzy.rules import FuzzyRules
from andon.estimators.predictor import Predictor, require, require_array
from andon.estimators.tree.nodes import Tree
from andon.messages import listed
from andon.model.columns import UNSEEN, Input
from andon.model.estimate import Estimate
from andon.model.remarks import Remarks, joined
from andon.model.rules import fuzzy_term, tree_rules

_SAMPLE_ROWS = 100_000
_TRIED_INPUTS = 10
_TRIED_FOR_A_MEASUREMENT = 5
_LEAST_PULL = 0.01  # Of the leading input's influence, or of the next if that may be the product
_LEAST_EFFECT = 0.5  # In sizes of a miss
_LEAST_INFLUENCE = 0.05
_CLEAR_ODDS = 1.0  # In log odds: nearly three times as likely
_NAMED_FOR_GOOD = 3
_LEVELS = ("low", "on the low side", "on the high side", "high")
_LEAST_SHARE = 0.3  # Of the strongest effect in the row, for an input to be named beside it


@dataclass(frozen=True, slots=True)
class Usual:
    """Each input in the good parts, or in all parts for a measurement or with no good class."""

    typical: Floats  # The median, or the commonest category
    low: Floats  # The 5th and 95th percentiles
    high: Floats
    by: int | None = None  # The column that names the product
    products: tuple["Usual", ...] = ()  # For each of its categories

    def check(self, inputs: Sequence[Input]) -> None:
        for values in (self.typical, self.low, self.high):
            require_array(values, np.float64, (len(inputs),), "usual values")
            require(np.isfinite(values).all(), "usual values")
        for column, code in zip(inputs, self.typical, strict=True):
            require(not column.categories or 0 <= code < len(column.categories), "usual values")
        if self.by is not None:
            require(0 <= self.by < len(inputs), "usual values")
            require(len(self.products) == len(inputs[self.by].categories), "usual values")
        for own in self.products:
            own.check(inputs)


def find_usual(X: Floats, rows: Mask, inputs: Sequence[Input], by: int | None = None) -> Usual:
    if by is not None:
        whole, codes = find_usual(X, rows, inputs), range(len(inputs[by].categories))
        of_product = (rows & (X[:, by] == code) for code in codes)
        products = tuple(find_usual(X, own, inputs) if own.any() else whole for own in of_product)
        return replace(whole, by=by, products=products)
    summary = np.empty((3, len(inputs)))
    chosen = np.flatnonzero(rows)
    chosen = chosen[:: len(chosen) // _SAMPLE_ROWS + 1]
    for j in range(len(inputs)):
        values = np.sort(X[chosen, j])
        values = values[~np.isnan(values)]
        if not len(values):
            summary[:, j] = inputs[j].low, inputs[j].low, inputs[j].high
        elif inputs[j].categories:
            summary[:, j] = np.bincount(values.astype(np.int64)).argmax()
        else:
            summary[:, j] = values[(np.array([0.5, 0.05, 0.95]) * len(values)).astype(np.int64)]
    return Usual(*summary)


@dataclass(frozen=True, slots=True)
class Explainer:
    predictor: Predictor
    inputs: Sequence[Input]
    usual: Usual
    influence: Floats
    classes: Classes
    product: str = ""  # Such as "Product is 'B'", if `usual` is of that product alone

    def reasons(self, X: Floats, raw: Floats, decided: Ints) -> pl.Series:
        """A tree or fuzzy model gives its rule; others, the readings that the answer hangs on."""
        if isinstance(self.predictor, Tree):
            return self._paths(self.predictor, X)
        if isinstance(self.predictor, FuzzyRules):
            return self._winning_rules(self.predictor, X, decided)
        if self.usual.by is not None:
            return self._by_product(X, raw, decided, self.usual.by)
        leading = np.argsort(-self.influence, kind="stable")[:_TRIED_INPUTS]
        if isinstance(self.classes, Estimate):
            return self._what_moves(X, raw[:, 0], self.classes, leading)
        if self.product:  # Where the product is the reason, the other inputs add only noise.
            leading = leading[self.influence[leading] >= _LEAST_INFLUENCE * self.influence.max()]
        passed = ~self.classes.is_defect[decided]
        remarks = Remarks(len(X))
        if passed.any():
            remarks.add(passed, self._why_good(X[passed], leading))
        if len(rows := np.flatnonzero(~passed)):
            remarks.add(~passed, self._why_not(X[rows], raw[rows], decided[rows], leading))
        return remarks.text

    def _by_product(self, X: Floats, raw: Floats, decided: Ints, by: int) -> pl.Series:
        """Set each part against the good parts of its own product."""
        codes = np.nan_to_num(X[:, by], nan=UNSEEN).astype(np.int64)
        choices, remarks = (*self.usual.products, replace(self.usual, by=None)), Remarks(len(X))
        for code in np.unique(codes).tolist():
            rows = codes == code
            own = replace(self, usual=choices[code], product=self._reading(by, X[rows, by][:1])[0])
            remarks.add(rows, own.reasons(X[rows], raw[rows], decided[rows]))
        return remarks.text

    def _paths(self, tree: Tree, X: Floats) -> pl.Series:
        """Word the way to each node that a row ends in."""
        nodes, rules = tree.apply(X), tree_rules(tree)
        words = ["no rule of the tree applies"] * len(rules)
        for node in np.flatnonzero(np.bincount(nodes)[1:]) + 1:
            words[node] = rules[node].words(self.inputs)
        return pl.Series(words)[nodes]

    def _winning_rules(self, rules: FuzzyRules, X: Floats, decided: Ints) -> pl.Series:
        """Name the class's best rule, and those of its conditions that the part meets in part."""
        points = np.where(rules.rule_class[:, None] == decided, rules.points(X), -np.inf)
        winner, degrees = points.argmax(axis=0), rules.terms.of(X.T.copy())
        remarks = Remarks(len(X))
        by_weight = np.argsort(-rules.weight, kind="stable")
        has_won = np.bincount(winner, minlength=len(rules.rule_class)) > 0
        for condition in by_weight[has_won[rules.condition_rule[by_weight]]].tolist():
            term = int(rules.entry_term[rules.condition_start[condition]])
            rows = (winner == rules.condition_rule[condition]) & (degrees[term] > 0)
            if not rows.any():
                continue
            column = self.inputs[rules.terms.column[term]]
            words = f"{column.name} is {fuzzy_term(rules.terms, term, self.inputs)}"
            met = pl.Series((100 * degrees[term, rows]).round().astype(np.int64)).cast(pl.String)
            remarks.add(rows, joined(f"{words}, met ", met, "%"))
        reasons = remarks.worded("", "no other rule has more points")
        return joined("rule ", pl.Series(winner + 1).cast(pl.String), ": ", reasons)

    def _why_good(self, X: Floats, leading: Ints) -> pl.Series:
        remarks = Remarks(len(X))
        leading = leading[:_NAMED_FOR_GOOD]
        for j in leading:
            # A blank is unusual too.
            unusual = ~((X[:, j] >= self.usual.low[j]) & (X[:, j] <= self.usual.high[j]))
            if unusual.any() and not self.inputs[j].categories:
                remarks.add(unusual, self._reading(j, X[unusual, j]))
        names = listed([self.inputs[j].name for j in leading])
        return remarks.worded("like good parts overall, although ", f"like good parts in {names}")

    def _why_not(self, X: Floats, raw: Floats, decided: Ints, leading: Ints) -> pl.Series:
        """Put each leading input back to its typical value, and see how far the answer falls."""
        rows = np.arange(len(X))
        before = _log_odds(raw[rows, decided])
        effects = before - _log_odds(self._if_typical(X, decided, leading))
        is_reading = np.array([not self.inputs[j].categories for j in leading])
        remarks, has_reading = Remarks(len(X)), np.zeros(len(X), dtype=np.bool_)
        for place, chosen in _strongest(effects, 1e-9):
            remarks.add(chosen, self._reading(leading[place], X[chosen, leading[place]]))
            has_reading |= chosen & is_reading[place]
        if is_reading.any() and len(bare := np.flatnonzero(~has_reading)):
            readings, added = leading[is_reading], np.zeros((is_reading.sum(), len(X)))
            added[:, bare] = self._added_by(readings, X[bare], before[bare], decided[bare])
            for place, chosen in _strongest(added, 1e-9):
                remarks.add(chosen, self._reading(readings[place], X[chosen, readings[place]]))
        return self._or_none_stands_out(remarks, leading)

    def _added_by(self, readings: Ints, X: Floats, before: Floats, decided: Ints) -> Floats:
        """What each reading adds to a part that is otherwise typical of its cavity or lot.

        Near a risk of 100%, taking one of two bad readings away changes little. All are 0 where
        the cavity or lot alone gives about that risk.
        """
        rows, plain = np.arange(len(X)), X.copy()
        plain[:, readings] = self.usual.typical[readings]
        base = _log_odds(self.predictor.predict(plain)[rows, decided])
        added = np.zeros((len(readings), len(X)))
        if len(rows := np.flatnonzero(before - base > _CLEAR_ODDS)):
            for own, j in zip(added, readings, strict=True):
                tried = plain[rows]
                tried[:, j] = X[rows, j]
                raw = self.predictor.predict(tried)[np.arange(len(rows)), decided[rows]]
                own[rows] = _log_odds(raw) - base[rows]
        return added

    def _what_moves(
        self, X: Floats, predicted: Floats, estimate: Estimate, leading: Ints
    ) -> pl.Series:
        """As `_why_not`, with each reading's effect in the measurement's own unit."""
        # Every part is tried, not the flagged ones alone, so each input costs a whole scoring.
        shares = self.influence[leading]
        is_tried = shares >= _LEAST_PULL * shares[: 2 if self.product else 1].min()
        leading = leading[is_tried][:_TRIED_FOR_A_MEASUREMENT]
        effects = predicted - self._if_typical(X, np.zeros(len(X), dtype=np.int64), leading)
        least = _LEAST_EFFECT * estimate.spread.sizes(X, predicted)
        remarks, unit = Remarks(len(X)), f" {estimate.unit}".rstrip()
        ways = pl.Series([", which takes off ", ", which adds "])
        for place, chosen in _strongest(np.abs(effects), least):
            j, own = leading[place], effects[place, chosen]
            amount = ways[(own > 0).astype(np.int64)] + numbers(np.abs(own), 2)
            remarks.add(chosen, self._reading(j, X[chosen, j]) + amount + unit)
        return self._or_none_stands_out(remarks, leading)

    def _or_none_stands_out(self, remarks: Remarks, leading: Ints) -> pl.Series:
        if self.product:
            return remarks.worded("", f"{self.product}, and no reading stands out for it")
        names = listed([self.inputs[j].name for j in leading[:_NAMED_FOR_GOOD]])
        return remarks.worded("", f"no single reading stands out among {names}")

    def _if_typical(self, X: Floats, decided: Ints, leading: Ints) -> Floats:
        """Return (leading, rows): the `decided` output with that one input made typical."""

        def predict(columns: Ints) -> Floats:
            copies = np.tile(X, (len(columns), 1, 1))
            copies[np.arange(len(columns)), :, columns] = self.usual.typical[columns, None]
            raw = self.predictor.predict(copies.reshape(-1, X.shape[1]))
            return raw.reshape(len(columns), len(X), -1)[:, np.arange(len(X)), decided]

        groups = blocks(len(leading), X.size)
        return np.vstack(run_all([partial(predict, leading[group]) for group in groups]))

    def _reading(self, j: int, values: Floats) -> pl.Series:
        """Word values as 'Melt is high at 251 °C (good parts: 228 to 243 °C)'."""
        column, usual = self.inputs[j], self.usual
        are_good = self.classes.good and not isinstance(self.classes, Estimate)
        whose = "good parts" if are_good else "most parts"
        if column.categories:
            states = [*(f"'{name}'" for name in column.categories), "blank", "new"]
            blank, new = len(states) - 2, len(states) - 1
            codes = np.where(values == UNSEEN, new, np.nan_to_num(values, nan=blank))
            return pl.Series([f"{column.name} is {s}" for s in states])[codes.astype(np.int64)]
        levels = pl.Series([f"{column.name} is {level} at " for level in _LEVELS])
        low, high = usual.low[j], usual.high[j]
        level = (values >= low) * 1 + (values > usual.typical[j]) + (values > high)
        context = f"{column.unit_suffix} ({whose}: {column.show_range(low, high)})"
        text: pl.Series = levels[level] + numbers(values, column.digits) + context
        return text.fill_null(f"{column.name} is blank") if text.has_nulls() else text


def _strongest(effects: Floats, least: Floats | float) -> Iterator[tuple[int, Mask]]:
    """Yield a place among `effects` (inputs, rows) and the rows to name it for, the best first."""
    rows, least = np.arange(effects.shape[1]), np.maximum(_LEAST_SHARE * effects.max(axis=0), least)
    for choice in np.argsort(-effects, axis=0, kind="stable")[:3]:
        strong = effects[choice, rows] >= least
        for place in np.unique(choice[strong]).tolist():
            yield place, strong & (choice == place)


def _log_odds(probabilities: Floats) -> Floats:
    """Of two sufficient causes, each moves the odds although neither moves the probability far."""
    return np.log((probabilities + 0.01) / (1.01 - probabilities))
