"""Which columns shape the map, and the common scale on which they are compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints, side_by_side
from andon.dataset.dataset import Dataset
from andon.dataset.selection import Exclusion, exclusions
from andon.errors import InputError
from andon.messages import say
from andon.model.columns import Input, describe_inputs

_SCALE_VALUES = 50_000
_MOST_CATEGORIES = 100
_TAIL = 0.005
_DUST, _FARTHEST = 1e-3, 1e9  # Deviations


@dataclass(frozen=True, slots=True)
class Axis:
    """A number, or whether a row is of one category. `low` and `high` are in scaled units."""

    input: Input
    category: int | None
    centre: float
    scale: float
    low: float
    high: float

    def in_units(self, scaled: Floats) -> Floats:
        """Undo the scaling, without the rounding dust that would turn 0 into 1e-17."""
        values = self.centre + self.scale * scaled
        return np.where(np.abs(values) < _DUST * self.scale, 0.0, values)

    def within_range(self, scaled: Floats) -> Floats:
        """As `in_units`. An elastic sheet may reach past the data, where no plant can run."""
        return self.in_units(scaled).clip(self.input.low, self.input.high)


@dataclass(frozen=True)
class Space:
    """The table's rows as points. It makes them a block at a time, to hold no second copy."""

    frame: pl.DataFrame
    inputs: tuple[Input, ...]  # Those that shape the map
    overlays: tuple[Input, ...]  # Categories that are only shown on it
    axes: tuple[Axis, ...]
    excluded: tuple[Exclusion, ...]
    identifiers: tuple[str, ...]  # Ids and times, by which a user finds a row

    @cached_property
    def limits(self) -> Floats:
        return np.array([(axis.low, axis.high) for axis in self.axes]).T

    def points(self, rows: Ints | slice) -> Floats:
        """Return (rows, axes), with NaN for gaps."""
        n_rows = len(range(self.frame.height)[rows] if isinstance(rows, slice) else rows)
        with np.errstate(over="ignore"):
            points = side_by_side(self._scaled(rows), n_rows, len(self.axes))
        return np.clip(points, -_FARTHEST, _FARTHEST, out=points)

    def _scaled(self, rows: Ints | slice) -> Iterator[Floats]:
        for column, axes in groupby(self.axes, key=lambda axis: axis.input):
            values = column.encode(self.frame[column.name][rows])
            yield from ((_along(values, a.category) - a.centre) / a.scale for a in axes)


def plan_space(dataset: Dataset) -> Space:
    table, keep, roles = dataset.table, dataset.keep, dataset.chosen_roles
    frame = table.frame
    identifiers = tuple(name for name, role in dataset.roles.items() if role.kind in ("id", "time"))
    for name in keep:
        if roles[name].kind == "category" and (n := frame[name].n_unique()) > _MOST_CATEGORIES:
            raise InputError(say("{keep} cannot map '{}': it has {:,} categories.", name, n))
    usable = describe_inputs(table, roles)
    # As an axis, a shift or an operator would cut every regime into as many pieces.
    has_readings = sum(not column.categories for column in usable) >= 2
    overlays = {c.name: c for c in usable if c.categories and has_readings and c.name not in keep}
    inputs = tuple(column for column in usable if column.name not in overlays)
    axes = tuple(axis for column in inputs for axis in _axes(column, frame[column.name]))
    return Space(frame, inputs, tuple(overlays.values()), axes, exclusions(roles), identifiers)


def _along(values: Floats, category: int | None) -> Floats:
    return values if category is None else np.where(np.isnan(values), np.nan, values == category)


def _axes(column: Input, cells: pl.Series) -> list[Axis]:
    cells = cells.drop_nulls()
    if len(cells) > _SCALE_VALUES:
        cells = cells.sample(_SCALE_VALUES, seed=0)
    values = column.encode(cells)
    values = values[~np.isnan(values)]
    if not column.categories:
        return [_numeric_axis(column, values)]
    # Two categories are sqrt(2) apart, as two rows of a scaled number are on average.
    shares = np.bincount(values.astype(np.int64), minlength=len(column.categories)) / len(values)
    return [Axis(column, code, share, 1.0, -1.0, 1.0) for code, share in enumerate(shares.tolist())]


def _numeric_axis(column: Input, values: Floats) -> Axis:
    """Scale by the deviation, with stray values held back so that they cannot flatten the rest."""
    ordered = np.sort(values)
    n_tail = int(np.ceil(_TAIL * len(values))) if len(values) >= 20 else 0
    low, high = ordered[n_tail], ordered[-1 - n_tail]
    if low == high:
        low, high = column.low, column.high
    if not (width := float(high) - float(low)):
        return Axis(column, None, float(low), float(ordered[-1] - ordered[0]) or 1.0, 0.0, 0.0)
    if width == np.inf:
        raise InputError(say("'{}' is too large to map. Leave it out with {drop}.", column.name))
    with np.errstate(over="ignore"):
        shares = ((ordered - low) / width).clip(-0.5, 1.5)
    # By its deviation, a flag that is rarely set would outweigh all the readings.
    is_flag = ((shares == 0) | (shares == 1)).all()
    centre, spread = float(shares.mean()), 0.5 if is_flag else float(shares.std())
    limits = (-0.5 - centre) / spread, (1.5 - centre) / spread
    return Axis(column, None, float(low) + centre * width, spread * width, *limits)
