"""Since when a measurement's mean or spread is what it is, and what else changed at that time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from andon._arrays import Floats
from andon.dataset.groups import places_of, take_turns
from andon.dataset.numbers import tamed
from andon.dataset.roles import as_numbers
from andon.dataset.target import Measurement
from andon.evidence.change_points import Move, Switches, sensor_moves
from andon.evidence.measured_drivers import amount
from andon.evidence.measured_results import MeanChange
from andon.evidence.memory import centred, fit_memory
from andon.evidence.rate_changes import at_that_time, likely_to_have_moved
from andon.evidence.sensor_changes import Onset, course_of
from andon.evidence.shifts import price_of_a_shift
from andon.evidence.ties import numbered
from andon.evidence.timeline import Timeline, columns_to_look_at

_FIRST_ROWS, _SLACK = 500, 3
_OF_THE_LEVEL = ("step", "drift", "setting")
_ROWS_TO_SEE_WANDERING = 500  # In fewer, what a swing leaves often passes for plain scatter.
_LOW_PRICE, _LEAST_SIZE, _SHORTEST_STAY = 9.0, 1.3, 20  # The size is in deviations of the scatter.


def find_mean_changes(line: Timeline, target: Measurement) -> Iterator[MeanChange]:
    """The search is the one for any sensor. A change of product is no change."""
    name, unit, dataset = target.columns[0], target.unit, line.dataset
    kinds, values = columns_to_look_at(dataset), target.outcome.copy()
    for column in kinds:  # Cavities that differ would look like noise of a kind that no plant has.
        first = dataset.table.frame[column].gather(line.rows[:_FIRST_ROWS])
        if take_turns(numbered(as_numbers(first)) if first.dtype.is_float() else places_of(first)):
            own_values = values[line.rows]
            values[line.rows] = own_values.mean() + centred(
                own_values, places_of(line.column(column)) + 1
            )
    frame = dataset.table.frame.with_columns(pl.Series(name, values, nan_to_null=True))
    own_line = replace(line, dataset=replace(dataset, table=replace(dataset.table, frame=frame)))
    if not (own := _own_moves(own_line, name)):
        return
    sensors = [column for column, kind in kinds.items() if kind == "number"]
    likely = likely_to_have_moved(line, sensors, [move.onset for move in own])
    others = sensor_moves(line, likely, price_of_a_shift(len(sensors))).values()
    moves, switches = [move for each in others for move in each or ()], Switches(line, kinds)
    for move in own:
        before, after = float(move.before), float(move.after)
        beside, way = at_that_time(line, move.onset, moves, switches), np.sign(after - before)
        if move.kind == "spread":
            text = f"The standard deviation went {'up' if way > 0 else 'down'} "
            text += f"from {amount(before, unit)} to {amount(after, unit)}."
        else:
            text = f"The mean {'drifted' if move.kind == 'drift' else 'went'} "
            text += f"{'up' if way > 0 else 'down'} by {amount(after - before, unit)}."
        yield MeanChange(
            row=move.row,
            time=move.time,
            file=move.file,
            kind=move.kind if move.kind in ("drift", "spread") else "step",
            earliest=move.earliest,
            latest=move.latest,
            end=move.end,
            before=before,
            after=after,
            columns=tuple(dict.fromkeys(other.column for other in beside)),
            moves=beside,
            text=text,
            onset=move.onset,
        )


def _own_moves(line: Timeline, name: str) -> list[Move]:
    """Wandering mimics several steps, or a long drift, so well that they may not pay their price.

    They are then tried at a lower one, and count if they tell the whole story.
    """
    found = sensor_moves(line, [name], price_of_a_shift(2))[name] or []
    if len(line) >= _ROWS_TO_SEE_WANDERING and not any(
        move.kind in _OF_THE_LEVEL for move in found
    ):
        cheap = sensor_moves(line, [name], _LOW_PRICE)[name] or []
        levels = [move for move in cheap if move.kind in _OF_THE_LEVEL]
        if levels and _tell_all(tamed(line.numbers(name)), [move.onset for move in levels]):
            found = sorted([*found, *levels], key=lambda move: move.onset.place)
    return [move for move in found if move.kind != "rhythm"]


def _tell_all(values: Floats, onsets: list[Onset]) -> bool:
    """Whether only plain scatter is left, and each move is large and lasting beside that."""
    course = np.broadcast_to(course_of(values, onsets), len(values))
    left = values - course
    starts, ends = np.array([(onset.place, onset.end) for onset in onsets]).T
    sizes = np.abs(course[ends.clip(max=len(values) - 1)] - course[(starts - 1).clip(min=0)])
    stays = np.diff([0, *(starts + ends) // 2, len(values)])
    is_clear = sizes.min() > _LEAST_SIZE * left.std() and stays.min() >= _SHORTEST_STAY
    return bool(is_clear) and not fit_memory(left, np.zeros(len(left), np.int64))


def with_switches(change: MeanChange, line: Timeline, drivers: Sequence[str]) -> MeanChange:
    """A driver that was reset at that time is no coincidence, however often it is reset."""
    if change.moves or change.kind != "step":
        return change
    switches = Switches(line, dict.fromkeys(drivers, "category"))
    moves = tuple(switches.near(change.onset, _SLACK))
    return replace(change, moves=moves, columns=tuple(move.column for move in moves))
