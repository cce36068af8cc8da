"""What each column is: number, category, time, id or constant."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from andon import vocabulary
from andon._arrays import Floats, Ints
from andon.dataset import numbers
from andon.dataset.groups import Groups, places_of
from andon.dataset.labels import words_in
from andon.tables.table import Table

Kind = Literal["number", "category", "time", "id", "constant", "leak", "target"]

MOST_LOTS = 10  # With more, new parts will come from lots that the model never saw.
_FEWEST_CATEGORIES = 32  # That even a short table may have
_FIRST_ROWS = 500


@dataclass(frozen=True, slots=True)
class Role:
    kind: Kind
    reason: str = ""  # Why the column is no input, worded to follow its name

    @property
    def is_input(self) -> bool:
        return self.kind in ("number", "category")


LOTS = Role("id", "names lots, and new parts will come from other ones")
_COUNTER = Role("id", "rises or falls with the rows like a row number, serial or counter")
_CODES = Role("id", "is a code with so many values that a model would learn them by heart")


def find_roles(table: Table) -> dict[str, Role]:
    """Return every column's role. One that the user declared stands, unless it never varies."""
    return {column.name: _role(table, column) for column in table.frame}


def roles_by_result(
    table: Table, roles: Mapping[str, Role], outcome: Floats, clock: Floats | None
) -> dict[str, Role]:
    """Return the roles of the columns that the result goes with, whatever they are called.

    Cavities 1 to 48 and a tool's age of 1 to 48 shots hold the same numbers. But a rate that
    follows the numbers' order shows a quantity, and one that leaps at a single number a name.
    """
    found = {}
    for name, role in roles.items():
        column, is_number = table.frame[name], table.frame[name].dtype.is_numeric()
        if role.kind == "number":
            is_open = may_be_names(table, column) and not numbers.are_round(as_numbers(column))
        else:
            is_open = role == LOTS or (is_number and (role.kind == "category" or role == _CODES))
        if name in table.roles or not is_open:
            continue
        groups = Groups.of(places := places_of(column), outcome)
        if not (groups.differ or (is_number and groups.have_a_trend)):
            continue
        # Without times, lots in turn look like a file sorted by cavity. The name breaks that tie.
        in_rows = np.arange(len(places), dtype=float)
        order = in_rows if clock is None and role == LOTS else clock
        if not role.is_input and _come_and_go(places, order):
            continue
        if is_number and groups.follow_the_order:
            # Lots that are numbered in turn follow any trend in time.
            if role.kind != "id" or not _come_and_go(places, in_rows):
                found[name] = Role("number")
        elif role.kind == "number" and groups.has_common_values(3):
            continue  # Among codes, too, one or two may be common: "no alarm".
        elif len(groups) <= _most_categories(column) and (role == LOTS or groups.has_a_lone_peak):
            found[name] = Role("category")
    return found


def passing_lots(table: Table, roles: Mapping[str, Role], clock: Floats) -> dict[str, Role]:
    """Return the inputs whose many names, or numbers in turn, last a while and never return."""
    found = {}
    for name, role in roles.items():
        column = table.frame[name]
        if name in table.roles or not role.is_input or _names_a_reading(name):
            continue
        if role.kind == "number" and not (may_be_names(table, column) and _counts_up(column)):
            continue
        if column.drop_nulls().n_unique() > MOST_LOTS and _come_and_go(places_of(column), clock):
            found[name] = LOTS
    return found


def readings_of_lots(
    table: Table, roles: Mapping[str, Role], outcome: Floats | None, clock: Floats
) -> dict[str, Role]:
    """Return the supposed lots that are a reading taken once a lot, such as a resin's viscosity.

    Lots are numbered in turn, where readings go up and down. If the result differs between the
    values, it must follow their order too: otherwise a model could only learn them by heart.
    """
    found = {}
    for name, role in roles.items():
        column = table.frame[name]
        if role != LOTS or not column.dtype.is_numeric() or name in table.lot_columns:
            continue
        places = places_of(column)
        if Groups.of(places, clock).follow_the_order:
            continue
        groups = None if outcome is None else Groups.of(places, outcome)
        if groups is not None and (groups.differ or groups.have_a_trend):
            is_reading = groups.follow_the_order
        else:
            is_reading = not names_a_code(name)
        if is_reading:
            found[name] = Role("number")
    return found


def names_a_code(name: str) -> bool:
    return names_a_lot(name) or not vocabulary.CODE_WORDS.isdisjoint(words_in(name)[-1:])


def names_a_lot(name: str) -> bool:
    """Whether the name ends like 'Lot', 'batch_no' or 'Order ID'."""
    words = words_in(name)
    if len(words) > 1 and words[-1] in vocabulary.CODE_WORDS:
        words.pop()
    return bool(vocabulary.LOT_WORDS.intersection(words[-1:]))


def as_numbers(column: pl.Series) -> Floats:
    """A numeric, time or duration column as floats, with NaN for gaps and seconds for time."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    elif column.dtype == pl.Time:
        column = column.cast(pl.Int64) / 1e9
    elif column.dtype.is_temporal():
        column = column.cast(pl.Datetime("us")).dt.epoch("us") / 1e6
    return column.cast(pl.Float64).to_numpy()


def _role(table: Table, column: pl.Series) -> Role:
    declared = table.roles.get(column.name)
    if not column.count():
        return Role("constant", "is empty")
    is_number = column.dtype.is_numeric() or column.dtype == pl.Duration
    if (value := column.min()) == column.max():
        is_tick = column.has_nulls() and (column.dtype == pl.String or value == 1)
        if not is_tick:
            return Role("constant", f"is always {value!s}")
    if declared == "id":
        return Role("id", "was declared an id")
    if declared is not None and declared != "time":
        return Role(declared)
    if is_number:
        role = Role("number") if _names_a_reading(column.name) else _role_of_numbers(table, column)
        is_wear = role.kind == "id" and role != _COUNTER and _restarts_on_a_machine(table, column)
        return Role("number") if is_wear else role
    if column.dtype.is_temporal() or _holds_clock_times(column):
        return Role("time", "is a time: it says when, not why")
    n_distinct = column.drop_nulls().n_unique()
    if n_distinct >= max(0.9 * len(column), 5):
        return Role("id", "is an id: nearly every row has its own value")
    return _role_of_names(column, n_distinct)


def _most_categories(column: pl.Series) -> int:
    return min(numbers.MOST_CODES, max(len(column) // 4, _FEWEST_CATEGORIES))


def _role_of_names(column: pl.Series, n_distinct: int) -> Role:
    if n_distinct > MOST_LOTS and names_a_lot(column.name):
        return LOTS
    return _CODES if n_distinct > _most_categories(column) else Role("category")


def _counts_up(column: pl.Series) -> bool:
    steps = np.diff(as_numbers(column.drop_nulls()))
    return bool((steps >= 0).all() and 2 * (steps == 1).sum() > (steps > 0).sum())


def _come_and_go(places: Ints, clock: Floats | None) -> bool:
    """Whether most of the later rows have values that the earlier half never had."""
    if clock is None:
        return False
    late, known = clock > np.median(clock), places >= 0
    is_new = ~np.isin(places[late & known], places[~late])
    return bool(2 * is_new.sum() > len(is_new))


def _holds_clock_times(column: pl.Series) -> bool:
    """A few times of day, such as the starts of three shifts, are a category instead."""
    start = column.head(1000).drop_nulls().cast(pl.String)
    return start.n_unique() > 6 and start.str.contains(r"^\d\d?(:\d\d|\.\d\d\.\d\d)").all()


def _names_a_reading(name: str) -> bool:
    """Whether the name says what was measured. A unit does not: meters and clocks have one too."""
    words = [word for word in words_in(re.sub(r"[\[(].*", "", name)) if not word.isdigit()]
    other_words = vocabulary.TOTAL_WORDS | vocabulary.LOT_WORDS | vocabulary.CODE_WORDS
    return bool(vocabulary.QUANTITIES.intersection(words[-1:])) and other_words.isdisjoint(words)


def may_be_names(table: Table, column: pl.Series) -> bool:
    """Whether numbers are whole, have no unit, and do not spread like readings."""
    if table.units.get(column.name) or numbers.has_fractions(as_numbers(column.head(100))):
        return False
    values = as_numbers(column.drop_nulls())
    return numbers.is_whole(values) and numbers.shape_of(values) != "reading"


def _role_of_numbers(table: Table, column: pl.Series) -> Role:
    words, known = words_in(column.name), column.drop_nulls()
    values = as_numbers(known)
    whole, restarts = numbers.is_whole(values), _restarts(table, column, values)
    if not restarts and numbers.counts_rows(values, whole):
        return _COUNTER
    if not whole:
        return Role("number")
    n_distinct = known.n_unique()
    if restarts and n_distinct > _most_categories(column):
        return Role("number")
    named = vocabulary.COUNTER_WORDS.issuperset(words) and n_distinct > max(len(values) / 2, 8)
    if numbers.are_serials(values, n_distinct) or named:
        return Role("id", "is an id: nearly every row has its own whole number")
    if table.units.get(column.name):
        return Role("number")
    shape = numbers.shape_of(values)
    is_named = names_a_code(column.name)
    if words[-1:] == ["number"] and n_distinct > _FEWEST_CATEGORIES:  # A Brinell number
        is_named = (
            is_named and shape != "reading" and vocabulary.QUANTITIES.isdisjoint(words[-2:-1])
        )
    if is_named or (shape == "names" and n_distinct <= _most_categories(column)):
        return _role_of_names(column, n_distinct)
    return Role("number")


def _restarts_on_a_machine(table: Table, column: pl.Series) -> bool:
    """Whether a count starts again once another column sorts out the machines that take turns."""
    start, steps = table.frame.head(_FIRST_ROWS), pl.col(column.name).diff().sign()
    goes_back = steps.sum().abs() < 0.9 * steps.abs().sum()
    if not start.select(goes_back).item() or column.n_unique() <= _most_categories(column):
        return False
    for machines in start:
        if machines.dtype == pl.Float64 or not 1 < machines.n_unique() <= _FEWEST_CATEGORIES:
            continue
        if (
            machines.name == column.name
            or start.select(goes_back.over(machines).mean()).item() > 0.5
        ):
            continue
        own = table.frame.select(machines.name, column.name).drop_nulls(column.name)
        for rows in own.partition_by(machines.name)[:_FEWEST_CATEGORIES]:
            if _restarts(table, rows[column.name], as_numbers(rows[column.name])):
                return True
    return False


def _restarts(table: Table, column: pl.Series, values: Floats) -> bool:
    """Whether a count starts again, and not just because rows were exported twice."""
    if (place := numbers.first_restart(values)) is None:
        return False
    rows = (table.frame[column.name] == column.drop_nulls()[place]).arg_true().head(5)
    if table.frame.width == 1 or len(rows) == 1:
        return True
    return any(cells.gather(rows).n_unique() > 1 for cells in table.frame)
