"""From a table's cells to numbers and category codes, with NULL for gaps; and tests on them."""

import sys
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sql

from andon.export.spelling import spellings, takes_zero_decimals
from andon.export.sql.dialects import Dialect, Expression
from andon.export.sql.steps import Steps, first_of
from andon.model.combinations import DIFFERENCE_DIGITS, Combination
from andon.model.encoding import UNSEEN, Input
from andon.model.rules import Condition, Rule
from andon.tables.labels import label_key
from andon.tables.names import name_key

_SPACES = "\t\n\r\u00a0\u2009\u202f\u3000\ufeff"
_MOST_NESTED = 12  # SQLite's parser overflows at about twice as many calls within each other.
_LARGEST = sys.float_info.max


def encode(steps: Steps, inputs: Sequence[Input]) -> list[Expression]:
    return [
        _code(steps, column, f"x{n}")
        if column.categories
        else steps.let(f"x{n}", steps.dialect.as_number(steps.cell(column.name), column.gap_codes))
        for n, column in enumerate(inputs, 1)
    ]


def _code(steps: Steps, column: Input, name: str) -> Expression:
    text, replace = steps.dialect.text, sql.func.replace
    key = _folded(steps, column, name)
    branches: list[tuple[Expression, object]] = [
        (sql.or_(key.is_(None), key == text("")), sql.null())
    ]
    with_decimals = []
    for code, category in enumerate(column.categories):
        keys = ["".join(name_key(c) or c for c in form) for form in spellings(category)]
        keys.append(steps.dialect.booleans.get(keys[0], keys[0]))
        branches.append((key.in_(list(map(text, dict.fromkeys(keys)))), code))
        if takes_zero_decimals(category):
            whole = label_key(category)
            decimals = sql.func.substring(key, len(whole) + 2, 4000)
            starts_so = replace(key, text(","), text(".")).like(text(f"{whole}.0%"))
            only_zeros = replace(decimals, text("0"), text("")) == text("")
            with_decimals.append((starts_so & only_zeros, code))
    return steps.let(name, first_of([*branches, *with_decimals], int(UNSEEN)))


def _folded(steps: Steps, column: Input, name: str) -> Expression:
    """The cell in lower case, trimmed, and with single spaces."""
    dialect = steps.dialect
    text, space = dialect.text, dialect.text(" ")
    opening, closing = dialect.character("\x01"), dialect.character("\x02")
    swaps = [(dialect.character(character), space) for character in _SPACES]
    swaps += [(space, opening + closing), (closing + opening, text("")), (opening + closing, space)]
    # LOWER knows only A to Z in SQLite, and in PostgreSQL under some locales.
    written = " ".join(form for category in column.categories for form in spellings(category))
    letters = sorted({c for c in written + written.upper() + written.lower() if not c.isascii()})
    swaps += [(text(c), text(name_key(c))) for c in letters if name_key(c) != c]
    cell = dialect.as_text(steps.cell(column.name))
    for done, (old, new) in enumerate(swaps):
        if done and done % _MOST_NESTED == 0:
            cell = steps.let(f"{name}_text{done}", cell)
        cell = sql.func.replace(cell, old, new)
    return steps.let(f"{name}_text", sql.func.lower(sql.func.ltrim(sql.func.rtrim(cell))))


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
