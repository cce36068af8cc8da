"""Conditions and rules as tests, and the products and differences that they may use."""

import sys
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sql

from andon.export.sql.dialects import Dialect, Expression
from andon.export.sql.steps import Steps
from andon.model.combinations import DIFFERENCE_DIGITS, Combination
from andon.model.rules import Condition, Rule

_LARGEST = sys.float_info.max


def combine(
    steps: Steps, combination: Combination, X: Sequence[Expression], name: str
) -> Expression:
    """A result that overflows is a gap. The tests come first, as a database would raise."""
    number, func = steps.dialect.number, sql.func
    first, second = X[combination.first], X[combination.second]
    a, b = func.abs(first, type_=sql.Double), func.abs(second, type_=sql.Double)
    if combination.sign == "×":
        fits = [b <= 1, a < number(_LARGEST) / b]
        return steps.let(name, sql.case(*((test, first * second) for test in fits)))
    digits = DIFFERENCE_DIGITS - func.ceiling(func.log10(a + b + number(1e-30)))
    power = sql.case((a < number(_LARGEST) - b, func.power(number(10), digits)))
    scale = steps.let_double(f"{name}_scale", power)
    return steps.let(name, sql.case((scale > 0, steps.dialect.rounded(first - second, scale))))


def meets(dialect: Dialect, condition: Condition, X: Sequence[Expression]) -> Expression:
    """True where the condition holds. Elsewhere it is false or NULL, so never negate it."""
    value = X[condition.column]
    inside: list[Expression] = []
    if condition.codes:
        inside.append(value.in_(condition.codes))
    elif condition.codes is None and condition.above < condition.up_to:
        limits = [value > dialect.number(condition.above)] if condition.above > -np.inf else []
        limits += [value <= dialect.number(condition.up_to)] if condition.up_to < np.inf else []
        inside.append(sql.and_(*limits) if limits else value.is_not(None))
    return sql.or_(sql.false(), *inside, *[value.is_(None)] * condition.or_gap)


def holds(dialect: Dialect, rule: Rule, X: Sequence[Expression]) -> Expression:
    return sql.and_(sql.true(), *(meets(dialect, condition, X) for condition in rule.conditions))
