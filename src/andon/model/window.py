"""The process window in a saved model: which of its limits a part breaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from andon._arrays import Floats, Mask
from andon._wording import numbers
from andon.estimators.predictor import require
from andon.model.columns import Input
from andon.model.remarks import Remarks, joined
from andon.model.rules import Condition, Rule
from andon.model.status import Cells, by_place
from andon.tables.detection_limits import is_limit


@dataclass(frozen=True, slots=True)
class ProductLimits:
    code: int
    limits: Rule


class Demand(NamedTuple):
    """A part that meets `scope` must meet `limit`."""

    scope: Rule
    limit: Condition
    words: str  # To follow the column's name

    def is_broken(self, X: Floats) -> Mask:
        return self.scope.holds(X) & ~self.limit.holds(X)


@dataclass(frozen=True, slots=True)
class ProcessWindow:
    conditions: tuple[Condition, ...] = ()  # For every part
    by: int | None = None  # The column that names the product
    products: tuple[ProductLimits, ...] = ()

    def demands(self, inputs: Sequence[Input]) -> list[Demand]:
        found = [Demand(Rule(), c, _should_be(c, inputs)) for c in self.conditions]
        if self.by is None:
            return found
        column = inputs[self.by]
        known = Condition(column=self.by, codes=tuple(range(len(column.categories))))
        found.append(Demand(Rule(), known, "is new or blank, so its limits are not known"))
        for own in self.products:
            scope, ending = (
                Rule((replace(known, codes=(own.code,)),)),
                for_product(column, own.code),
            )
            found += [
                Demand(scope, limit, _should_be(limit, inputs) + ending)
                for limit in own.limits.conditions
            ]
        return found

    def check(self, inputs: Sequence[Input]) -> None:
        check_rule(Rule(self.conditions), inputs)
        require((self.by is None) == (not self.products), "window")
        for own in self.products:
            product = Condition(column=self.by or 0, codes=(own.code,))
            check_rule(Rule((product, *own.limits.conditions)), inputs)


def for_product(column: Input, code: int) -> str:
    return f" for {column.name} '{column.categories[code]}'"


def _should_be(limit: Condition, inputs: Sequence[Input]) -> str:
    words = limit_words(limit, inputs)
    return f"should not be {words[4:]}" if words.startswith("not ") else f"should be {words}"


def limit_words(limit: Condition, inputs: Sequence[Input]) -> str:
    """A blank breaks no limit, which need not be said each time."""
    return replace(limit, or_gap=False).states(inputs)


def broken_limits(
    demands: Sequence[Demand], X: Floats, inputs: Sequence[Input], columns: Cells
) -> pl.Series:
    """Return, for each row, the limits that it breaks; null where there are none."""
    remarks = Remarks(len(X), most=len(demands))
    for demand in demands:
        limit, wanted = demand.limit, demand.words
        column, rows = inputs[limit.column], demand.is_broken(X)
        if not rows.any():
            continue
        if column.categories:
            remarks.add(rows, f"{column.name} {wanted}")
        else:
            values = numbers(X[rows, limit.column], column.digits + 2)
            cells = by_place(columns).get(limit.column)
            if cells is not None and cells.dtype == pl.String:  # Quote '>0.13' as it is.
                cells = cells.filter(rows)
                values = cells.zip_with(is_limit(cells), values)
            remarks.add(rows, joined(f"{column.name} is ", values, f" but {wanted}"))
    return remarks.text


def check_rule(rule: Rule, inputs: Sequence[Input]) -> None:
    for limit in rule.conditions:
        require(0 <= limit.column < len(inputs), "limit")
        n_categories = len(inputs[limit.column].categories)
        require((limit.codes is None) == (n_categories == 0), "limit")
        require(all(0 <= code < n_categories for code in limit.codes or ()), "limit")
        require(not np.isnan([limit.above, limit.up_to]).any(), "limit")
