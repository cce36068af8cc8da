"""The groups whose mean stands out. The search and its allowance for luck are those for defects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import special

from andon._arrays import Floats, Mask
from andon.dataset.target import Measurement
from andon.evidence.additive import chance_of
from andon.evidence.groupings import Grouping, after_stops, find_groupings
from andon.evidence.groups import GroupSearch, WorstGroup, doubt_about
from andon.evidence.measured_drivers import amount
from andon.evidence.measured_results import MeanChange, MeanGroup
from andon.evidence.occasions import History
from andon.evidence.timeline import Timeline

# A rank from 0 to 1 varies as much as the defect rate of so many parts that are half defective.
_PARTS = 3.0
_MOST_NAMED, _BY_SWINGS, _FEWEST_PEERS = 4, 0.002, 5
_SPARE = 4  # Both directions are searched, and drivers and changes need their false alarms too.


def find_mean_groups(
    line: Timeline, target: Measurement, explained: Floats, changes: Sequence[MeanChange]
) -> Iterator[MeanGroup]:
    """Name the group that is most clearly high or low, set it aside, and search the rest again.

    What other readings have `explained` of each row is taken off, so that it frames no group.
    """
    plain, roles = target.outcome[line.rows], line.dataset.roles
    offsets, left = plain - explained[line.rows], np.ones(len(line), np.bool_)
    skip = [name for name, role in roles.items() if role.kind == "leak" or name == target.by]
    groupings, n_tried = find_groupings(line, _ranks(offsets), np.full(len(left), _PARTS), skip)
    restarts = list(after_stops(line))
    groupings, n_tried = groupings + restarts, n_tried + len(restarts)
    for _ in range(_MOST_NAMED if groupings else 0):
        high, parts = _ranks(offsets[left]), np.full(left.sum(), _PARTS)
        rest_line = line.at(np.flatnonzero(left))
        searched = [replace(grouping, codes=grouping.codes[left]) for grouping in groupings]
        found = []
        for counts in (high, parts - high):
            search = GroupSearch(rest_line, searched, _SPARE * n_tried, counts, parts)
            for number, group, worst in search.worst():
                inside = groupings[number].holds(group)
                own, rest = offsets[inside & left], offsets[~inside & left]
                # Of two groups that only differ from each other, the smaller is the odd one.
                weight = len(own) * (own.mean() - offsets[left].mean()) ** 2
                is_odd = _stands_alone(searched[number], group, offsets[left])
                if is_odd or _is_no_swing(worst, inside[left], offsets[left], changes):
                    found.append((weight, own.mean() - rest.mean(), inside, worst))
                break
        if not found:
            return
        _, difference, inside, worst = max(found, key=lambda entry: entry[0])
        seen = plain[inside & left].mean() - plain[~inside & left].mean()
        caveat = " at the same readings" * bool(abs(seen - difference) > abs(difference) / 5)
        left = left & ~inside
        way = "more" if difference > 0 else "less"
        size = amount(difference, target.unit)
        text = f"Parts {worst.phrase} measure {size} {way} than the rest{caveat}."
        yield MeanGroup(
            column=worst.column,
            kind=worst.kind,
            value=worst.value,
            parts=int(inside.sum()),
            mean=float(target.values[line.rows[inside]].mean()),
            difference=float(difference),
            same_parts_as=worst.same_parts_as,
            is_one_stretch=worst.is_one_stretch,
            phrase=worst.phrase,
            text=text + doubt_about(worst.same_parts_as, worst.is_one_stretch),
            rows=line.rows[inside],
        )


def _stands_alone(grouping: Grouping, group: int, values: Floats) -> bool:
    """Whether a lot's mean is an outlier among those of the other lots, swings and all."""
    sizes = np.bincount(grouping.codes, minlength=len(grouping.levels))
    if grouping.ranges is not None or np.count_nonzero(sizes) <= _FEWEST_PEERS:
        return False
    means = np.bincount(grouping.codes, values, len(sizes)) / sizes.clip(min=1)
    peers = means[(sizes > 0) & (np.arange(len(sizes)) != group)]
    doubt = peers.var(ddof=1) * (max(np.median(sizes) / sizes[group], 1) + 1 / len(peers))
    t = abs(means[group] - peers.mean()) / np.sqrt(doubt + 1e-300)
    return bool(2 * special.stdtr(len(peers) - 1, -t) * len(peers) < 2 * _BY_SWINGS)


def _is_no_swing(
    group: WorstGroup, inside: Mask, values: Floats, changes: Sequence[MeanChange]
) -> bool:
    """A wandering mean is high for some lot or crew. It must move as the group comes and goes."""
    moves = [move for change in changes if change.kind == "step" for move in change.moves]
    labels = {str(own) for m in moves if m.column == group.column for own in (m.before, m.after)}
    if labels & {group.value, f"{group.value}.0"}:
        return True
    places = np.arange(len(values))
    history = History(places, places, np.zeros_like(places), is_known=True)
    return chance_of(inside, values, history) < _BY_SWINGS


def _ranks(values: Floats) -> Floats:
    return np.asarray((pl.Series(values).rank().to_numpy() - 0.5) * _PARTS / len(values))
