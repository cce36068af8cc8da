"""Faults in one column of readings: stuck values, codes for gaps, and far-out values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from andon._arrays import Floats, Ints
from andon._wording import number
from andon.dataset.roles import as_numbers
from andon.dataset.rows import RowNames
from andon.estimators.gross_errors.criteria import fences
from andon.jobs.check.result import Fault, Finding
from andon.jobs.check.standing import FEWEST_LEVELS, known_values, stuck_sensor
from andon.messages import counted, option, say

_FEWEST_CODED = 3


def sensor_faults(names: RowNames, name: str, groups: Sequence[Ints]) -> Iterator[Fault]:
    column = names.table.frame[name]
    readings = known_values(column, groups)
    if stuck := stuck_sensor(names, name, readings):
        yield stuck
        if stuck.finding.rows > column.count() / 2:  # The real readings would look far out.
            return
    coded: dict[float, list[Ints]] = defaultdict(list)
    far = [np.arange(0)]
    for rows, values in readings:
        if (code := _lone_end(values)) is not None:
            coded[code].append(rows[values == code])
            rows, values = rows[values != code], values[values != code]
        low, high = fences(values)
        far.append(rows[(values < low) | (values > high)])
    for code, parts in coded.items():
        rows, shown = np.sort(np.concatenate(parts)), number(code, 15)
        text = f"'{name}' is exactly {shown} in {counted(len(rows), 'row')}, far from its other "
        text += f"values. The first is {names.name(rows[0])}. "
        text += say("If that means no reading, add {}.", option("missing", shown))
        finding = Finding(topic="gap code", columns=(name,), rows=len(rows), text=text)
        yield Fault(finding, rows, "may be a code for a gap")
    if len(rows := np.sort(np.concatenate(far))):
        lead = ". The first is" if len(rows) > 1 else ":"
        example = f"{number(as_numbers(column.gather(rows[:1]))[0], 6)} in {names.name(rows[0])}"
        text = f"'{name}' has {counted(len(rows), 'value')} far from the rest{lead} {example}."
        finding = Finding(topic="suspects", columns=(name,), rows=len(rows), text=text)
        yield Fault(finding, rows, "far from the rest")


def _lone_end(values: Floats) -> float | None:
    """A round lowest or highest value that recurs, farther from the rest than those spread."""
    if all(np.count_nonzero(values == end) < _FEWEST_CODED for end in (values.min(), values.max())):
        return None
    levels, counts = np.unique(values, return_counts=True)
    for end, neighbour, other_end in ((0, 1, -1), (-1, -2, 0)) * (len(levels) >= FEWEST_LEVELS):
        apart = abs(levels[end] - levels[neighbour]) > abs(levels[neighbour] - levels[other_end])
        if levels[end] == 0 and counts[end] >= _FEWEST_CODED and not apart:
            # A wild value at the other end widens the rest.
            low, high = fences(values[values != 0])
            apart = min(abs(low), abs(high)) > (high - low) and low * high > 0
        if apart and counts[end] >= _FEWEST_CODED and levels[end] == round(levels[end], 1):
            return float(levels[end])
    return None
