"""From a table's columns to the matrix that estimators take, alike in training and prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from andon._arrays import Floats, side_by_side
from andon._wording import digits_to_tell_apart, number
from andon.dataset.labels import distinct_labels, label_key, natural
from andon.dataset.roles import Role, as_numbers
from andon.errors import InputError
from andon.messages import quoted
from andon.tables.names import match_names, name_key
from andon.tables.options import DeclaredRole
from andon.tables.table import Table
from andon.tables.units import same_unit

UNSEEN = -1.0  # The code of a category that training did not have
_FEW_ROWS = 50  # Up to here, looking each cell up is quicker than finding the distinct ones.
_STRAYS = 2
_STRAY_DISTANCE = 10


@dataclass(frozen=True, kw_only=True)
class Input:
    """One column of the matrix. A category's code is its place in `categories`."""

    name: str
    unit: str
    categories: tuple[str, ...]  # Empty for a number
    gap_codes: tuple[float, ...]
    had_gaps: bool
    low: float  # The training range
    high: float

    @property
    def role(self) -> DeclaredRole:
        return "category" if self.categories else "number"

    @cached_property
    def digits(self) -> int:
        return digits_to_tell_apart(self.low, self.high) + 1

    @property
    def unit_suffix(self) -> str:
        """The unit to put after a value, unless the name already shows it."""
        shown = self.name.endswith((f"[{self.unit}]", f"({self.unit})"))
        return f" {self.unit}" if self.unit and not shown else ""

    def show(self, value: float, exact: bool = False) -> str:
        if self.categories:
            return self.categories[int(value)]
        return number(value, 15 if exact else self.digits) + self.unit_suffix

    def show_range(self, low: float, high: float) -> str:
        start = f"{number(low, self.digits)} to " if low != high else ""
        return start + self.show(high)

    def without_gap_codes(self, values: Floats) -> Floats:
        if not self.gap_codes:
            return values
        return np.where(np.isin(values, self.gap_codes), np.nan, values)

    def encode(self, column: pl.Series) -> Floats:
        if not self.categories:
            return self.without_gap_codes(as_numbers(column))
        known = {label_key(category): code for code, category in enumerate(self.categories)}
        if len(column) <= _FEW_ROWS:
            keys = (label_key(cell or "") for cell in column.cast(pl.String).to_list())
            return np.array([known.get(key, UNSEEN) if key else np.nan for key in keys], np.float64)
        names, codes, _ = distinct_labels(column)
        return np.array([*(known.get(key, UNSEEN) for key in names), np.nan])[codes]


def describe_inputs(table: Table, roles: Mapping[str, Role]) -> tuple[Input, ...]:
    """Describe the table's input columns. This learns nothing from the labels."""
    inputs = []
    for name, role in roles.items():
        if not role.is_input:
            continue
        column, categories = table.frame[name], []
        if role.kind == "category":
            categories = sorted(distinct_labels(column)[0].values(), key=natural)
        low, high = (0.0, len(categories) - 1.0) if categories else _range(as_numbers(column))
        inputs.append(
            Input(
                name=name,
                unit=table.units.get(name, ""),
                categories=tuple(categories),
                gap_codes=tuple(map(float, table.gap_codes.get(name, ()))),
                had_gaps=column.has_nulls(),
                low=low,
                high=high,
            )
        )
    return tuple(inputs)


def _range(values: Floats) -> tuple[float, float]:
    """The range, less a stray value or two, such as a slipped decimal point, far beyond it."""
    values = values[~np.isnan(values)]
    if len(values) > 50:
        ends = np.partition(values, [_STRAYS, -1 - _STRAYS])[[_STRAYS, -1 - _STRAYS]]
        if reach := _STRAY_DISTANCE * (ends[1] - ends[0]):
            values = values[(values >= ends[0] - reach) & (values <= ends[1] + reach)]
    return float(values.min()), float(values.max())


def find_inputs(inputs: Sequence[Input], frame: pl.DataFrame) -> list[pl.Series]:
    """Return the frame's column for each input, whatever their order, case and padding."""
    needed = {column.name for column in inputs}
    matched = match_names((name for name in frame.columns if name not in needed), needed)
    matched |= {name: [name] for name in frame.columns}
    found = [matched[column.name] for column in inputs]
    if absent := [i.name for i, matches in zip(inputs, found, strict=True) if not matches]:
        raise InputError(
            f"The model needs {quoted(absent, 10)}, which the table lacks. "
            f"Its columns are {quoted(frame.columns, 10)}."
        )
    if twice := next((matches for matches in found if len(matches) > 1), None):
        raise InputError(f"The columns {quoted(twice)} differ only in case or spacing. Remove one.")
    return [frame[matches[0]] for matches in found]


def encode(inputs: Sequence[Input], columns: Sequence[pl.Series]) -> Floats:
    """Return (rows, inputs), with NaN for gaps."""
    return side_by_side(map(Input.encode, inputs, columns), len(columns[0]), len(inputs))


def check_units(inputs: Sequence[Input], table: Table) -> None:
    """Refuse a table that gives an input in another unit than training did."""
    units = {name_key(name): unit for name, unit in table.units.items()}
    for column in inputs if units else ():
        unit = units.get(name_key(column.name), "")
        if unit and column.unit and not same_unit(unit, column.unit):
            raise InputError(
                f"'{column.name}' is in {unit}, but the model learnt it in {column.unit}. Convert "
                "the values; or, if the unit is the same, spell it as before."
            )
