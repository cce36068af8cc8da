"""Repeated rows and stuck sensors: faults that `clean` leaves standing, and so also reports."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints
from andon._wording import number
from andon.dataset.dataset import Dataset
from andon.dataset.roles import as_numbers
from andon.dataset.rows import RowNames
from andon.dataset.segments import UNKNOWN, Segments
from andon.jobs.check.result import Fault, Finding
from andon.messages import counted

FEWEST_LEVELS = 10  # A column with fewer values is a setting, which is meant to stand still.
_SHORTEST_STUCK = 10
_MOST_EPISODES = 3
_TELLING_COLUMNS = 10  # So many nearly always tell all rows apart.

Readings = list[tuple[Ints, Floats]]
"""For each group that has any, the rows with a value, and those values."""


def standing_faults(dataset: Dataset, segments: Segments, names: RowNames) -> tuple[str, ...]:
    faults, groups = list(repeated_rows(dataset, names)), series_of(segments)
    for name in (name for name, role in dataset.roles.items() if role.kind == "number"):
        faults.append(stuck_sensor(names, name, known_values(dataset.table.frame[name], groups)))
    return tuple(fault.finding.text for fault in faults if fault)


def series_of(segments: Segments) -> list[Ints]:
    """The rows of each product, machine, tag or state, in the file's order."""
    return segments.split(np.flatnonzero(segments.codes != UNKNOWN))


def known_values(column: pl.Series, groups: Sequence[Ints]) -> Readings:
    numbers, found = as_numbers(column), []
    for rows in groups:
        values = numbers if len(rows) == len(numbers) else numbers[rows]
        if column.has_nulls():
            known = ~np.isnan(values)
            rows, values = rows[known], values[known]
        if len(rows):
            found.append((rows, values))
    return found


def repeated_rows(dataset: Dataset, names: RowNames) -> tuple[Fault | None, Fault | None]:
    """The exact copies of earlier rows, and the other rows that have an earlier one's readings."""
    columns = dataset.table.frame.get_columns()
    whole = _copies(columns, columns)
    inputs = [column for column in columns if dataset.roles[column.name].is_input]
    # A few coarse columns repeat by chance.
    possible = accumulate(np.log(column.head(1000).n_unique()) for column in inputs)
    alike = whole[:, :0]
    if len(inputs) < len(columns) and any(p > 3 * np.log(len(columns[0])) for p in possible):
        numbers = [column for column in inputs if dataset.roles[column.name].kind == "number"]
        alike = _copies(inputs, numbers or inputs)
        alike = alike[:, ~np.isin(alike[0], whole[0])]
    what = "The same readings as an earlier row, under another id, time or result"
    return (
        _duplicates(whole, names, "Exact copies of an earlier row", "a copy of"),
        _duplicates(alike, names, what, "the same readings as"),
    )


def _copies(columns: Sequence[pl.Series], readings: Sequence[pl.Series]) -> Ints:
    """The rows that have any of the `readings` and equal an earlier row, over the first such."""
    hashes = pl.DataFrame(columns[:_TELLING_COLUMNS]).hash_rows()
    if len(columns) > _TELLING_COLUMNS and hashes.n_unique() < len(hashes):
        hashes = pl.DataFrame(columns).hash_rows()
    rows = np.flatnonzero(~hashes.is_first_distinct().to_numpy())
    if len(rows) and all(column.has_nulls() for column in readings):
        rows = rows[np.any([c.gather(rows).is_not_null().to_numpy() for c in readings], axis=0)]
    if not len(rows):
        return np.zeros((2, 0), np.int64)
    _, first, places = np.unique(hashes.to_numpy(), return_index=True, return_inverse=True)
    return np.array([rows, first[places[rows]]])


def _duplicates(pairs: Ints, names: RowNames, what: str, relation: str) -> Fault | None:
    rows, originals = pairs
    if not len(rows):
        return None
    text = (
        f"{what}: {counted(len(rows), 'row')}. The first is {names.name(rows[0])}, "
        f"which repeats {names.name(originals[0])}."
    )
    file, row, _ = names.frame(originals)
    remarks = f"{relation} row " + row.cast(pl.String)
    remarks = remarks if names.table.files is None else remarks + " of " + file
    return Fault(Finding(topic="duplicates", columns=(), rows=len(rows), text=text), rows, remarks)


def stuck_sensor(names: RowNames, name: str, readings: Readings) -> Fault | None:
    column = names.table.frame[name]
    runs = [rows[run] for rows, values in readings for run in _stuck(values)]
    if not runs:
        return None
    runs.sort(key=lambda run: run[0])
    first, last = (names.table.row_numbers(np.array([run[end] for run in runs])) for end in (0, -1))
    remarks = pl.Series([f"stuck from row {a} to {b}" for a, b in zip(first, last, strict=True)])
    held = number(as_numbers(column.gather(runs[0][:1]))[0], 6)
    again = f" This happens {counted(len(runs) - 1, 'more time')}." * (len(runs) > 1)
    end = names.name(runs[0][-1]).removeprefix("row ")
    text = (
        f"'{name}' stays at {held} from {names.name(runs[0][0])} to {end}. It usually "
        f"changes, so the sensor may be stuck.{again}"
    )
    rows, each = np.concatenate(runs), np.repeat(np.arange(len(runs)), list(map(len, runs)))
    finding = Finding(topic="stuck", columns=(name,), rows=len(rows), text=text)
    return Fault(finding, rows, remarks.gather(each))


def _stuck(values: Floats) -> list[slice]:
    """Runs of one value, far longer than the column's other runs would lead one to expect."""
    reach = _SHORTEST_STUCK - 1
    if not (
        (values[reach:] == values[:-reach]) & (values[reach:] == values[1:][: 1 - reach])
    ).any():
        return []
    starts = np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1])))
    lengths, held = np.diff(starts, append=len(values)), values[starts]
    if lengths.max() < _SHORTEST_STUCK:
        return []
    levels, level, visits = np.unique(held, return_inverse=True, return_counts=True)
    if len(levels) < FEWEST_LEVELS:
        return []
    ordinary = np.sort(lengths)[-1 - max(_MOST_EPISODES, len(lengths) // 20)]
    # Run lengths fall off geometrically, so the longest of many is a few times an ordinary one.
    long = np.flatnonzero(lengths >= max(_SHORTEST_STUCK, ordinary * max(np.log(len(lengths)), 5)))
    episodes = np.bincount(level[long], minlength=len(visits))
    recurs = (episodes > _MOST_EPISODES) | (visits > 3 + 0.05 * len(held))
    # A process rests at 0, or at an end of its range. It does not rest in the middle of its noise.
    low, high = np.quantile(held, [0.02, 0.98])
    rests = recurs & ((levels == 0) | (levels <= low) | (levels >= high))
    return [slice(starts[run], starts[run] + lengths[run]) for run in long[~rests[level[long]]]]
