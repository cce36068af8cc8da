"""Choose the rows to hold out, so that the score is one that new parts would get."""

import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from andon._arrays import Array, Floats, Ints, blocks
from andon.dataset.numbers import is_sorted
from andon.errors import InputError
from andon.evidence.making_order import order_is_lost, small_categories, sorted_sections
from andon.evidence.occasions import History
from andon.evidence.study import Study
from andon.evidence.ties import clumps, first_of_each, incidents, joined, numbered, same_readings
from andon.messages import counted, say

N_FOLDS = 5
_GROUPS_PER_FOLD = 4  # Blocks and stretches are resampled in parts, for a steadier interval.
_N_GROUPS = N_FOLDS * _GROUPS_PER_FOLD
_BURST = 600  # Seconds
_MOST_BUNDLES = 1000
_MOST_SHIFT = 500
_ROWS_FOR_FEWER_FOLDS = 50_000
_AMPLE_ROWS = 500  # Of the rarest class: the mean share of hits is then known to about 0.01.


class Fold(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True, slots=True)
class _Layout:
    folds: tuple[Fold, ...]
    groups: Ints  # For each row, the group that it is resampled with
    held_out: str  # What was held out, to follow "tested on"
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Split(_Layout):
    history: History

    @property
    def tested(self) -> Ints:
        return np.concatenate([fold.test for fold in self.folds])


def plan_split(study: Study, validate: str, seed: int) -> Split:
    categories = small_categories(study.X, study.categorical)
    tied_to, notes = _ties(study, categories)
    together = tied_to if study.lots is None else joined([tied_to, first_of_each(study.lots)])
    history = History.of(study.y, study.times, together, categories, study.X)
    if study.values is not None and study.times is None:
        history = _of_measurements(history, study.values, seed)
    units, name = _natural_units(study)
    if validate == "forward":
        split = _forward(study, units, name, tied_to)
    elif units is not None:
        split = _whole_units(study, units, name, tied_to, seed)
    elif study.times is not None and len(np.unique(study.times)) >= _N_GROUPS:
        groups = _equal_parts(study.times, _N_GROUPS)[tied_to]
        name = f"whole periods of '{study.time_column}'"
        split = _Layout(_folds_of(groups // _GROUPS_PER_FOLD), groups, name)
    elif history.outcome(study.y == study.target.counts.argmax()).memory:
        groups = numbered(_equal_parts(history.places[tied_to], 2 * _N_GROUPS))
        stretches = _stretches(groups, history.places, study.y)
        apart = (_away_from_bursts(f, history.places, history.blur) for f in _folds_of(stretches))
        split = _Layout(tuple(apart), groups, "long runs of neighbouring rows")
    elif study.values is not None:
        groups = numbered(_equal_parts(history.places[tied_to], _N_GROUPS))
        name = "runs of neighbouring rows" if history.is_known else "rows chosen at random"
        split = _Layout(_folds_of(groups * N_FOLDS // (groups.max() + 1)), groups, name)
    else:
        split = _blocks_within_classes(study.X, study.y, tied_to, history.places)
    folds = [fold for fold in split.folds if len(fold.train) and len(fold.test)]
    if not folds:
        remedy = "Add more rows" if study.lots is None else say("Use a finer {group} or none")
        remedy += say(", or leave out {validate}.") if validate == "forward" else "."
        problem = f"Cannot test on {split.held_out}: no rows would be left to learn from. "
        raise InputError(problem + remedy)
    if study.times is not None:
        folds = [_away_from_bursts(fold, study.times) for fold in folds]
    return Split(
        tuple(folds), split.groups, split.held_out, (*notes, *split.notes), history=history
    )


def with_fewer_folds(split: Split, y: Ints) -> Split:
    """In a large table, test the first two folds together, and the last two.

    Every row is still tested. The models learn from fewer rows, so each class must keep plenty.
    """
    if len(y) < _ROWS_FOR_FEWER_FOLDS or len(split.folds) != N_FOLDS:
        return split
    first, last = (
        Fold(a.train[np.isin(a.train, b.train)], np.sort(np.append(a.test, b.test)))
        for a, b in (split.folds[:2], split.folds[3:])
    )
    fewest = min(np.bincount(y[own.train], minlength=y.max() + 1).min() for own in (first, last))
    return (
        replace(split, folds=(first, split.folds[2], last)) if fewest >= 2 * _AMPLE_ROWS else split
    )


def _of_measurements(history: History, values: Floats, seed: int) -> History:
    """A large step also parts the low half from the high, but only sorting loses the order."""
    if not is_sorted(values):
        return replace(history, is_known=True)
    together = np.random.default_rng(seed).permutation(len(values) + 1)[history.together]
    places = np.argsort(np.argsort(together, kind="stable"))
    return replace(history, places=places, together=together, is_known=False)


def _ties(study: Study, categories: tuple[Ints, ...]) -> tuple[Ints, list[str]]:
    """For each row, the first row that it must stay with; and notes that say why."""
    rows = np.arange(len(study.y))
    ties, notes = [rows], []
    if (copies := same_readings(study.X, study.categorical)) is None:
        notes.append("The columns have few different values, so equal rows do not count as copies.")
    elif n_copies := int((copies != rows).sum()):
        ties.append(copies)
        notes.append(
            f"{counted(n_copies, 'row')} had the same readings as an earlier one. "
            "We tested such rows together."
        )
    if study.likely_lots is not None:
        ties.append(study.likely_lots)
    elif study.lots is None and (alike := clumps(study.X, study.categorical)) is not None:
        ties.append(alike)
        notes.append(
            f"The readings fall into {len(np.unique(alike))} tight groups, as lots do. "
            "We tested each group as a whole."
        )
    runs = rows
    if study.times is None and study.lots is None and study.values is None:
        by_class = order_is_lost(study.y, sorted_sections(categories, len(rows)))
        runs = rows if by_class else incidents(study.y)
    if n_continuing := int((runs != rows).sum()):
        ties.append(runs)
        notes.append(
            f"{counted(n_continuing, 'row')} had the same result as the row before. We counted "
            "each such run as one event, and tested it as a whole."
        )
    return joined(ties) if len(ties) > 2 else ties[-1], notes


def shuffled_folds(y: Ints, seed: int) -> tuple[Fold, ...]:
    """The usual stratified split, which ignores order, time and copies.

    A large table gets only as many of the folds as it takes to test ample rows of every class.
    """
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    n_needed = -(-_AMPLE_ROWS * N_FOLDS // np.bincount(y)[y].min())
    return _folds_of(np.argsort(order) % N_FOLDS)[:n_needed]


def _folds_of(fold_of_row: Ints) -> tuple[Fold, ...]:
    return tuple(
        Fold(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in np.unique(fold_of_row)
    )


def _equal_parts(order: Array, n_parts: int) -> Ints:
    """Cut rows into parts of about equal size. Rows that tie in `order` share a part."""
    return np.searchsorted(np.sort(order), order) * n_parts // len(order)


def _natural_units(study: Study) -> tuple[Ints | None, str]:
    """Each row's lot, or its day if there are enough days."""
    if study.lots is not None:
        return numbered(study.lots), f"whole groups of '{study.lot_column}'"
    if study.times is not None and study.days is not None:
        days = numbered(study.days)
        sizes = np.bincount(days)
        only_dates = len(np.unique(study.times)) < _N_GROUPS
        if len(sizes) >= (3 if only_dates else N_FOLDS) and sizes.max() <= 0.5 * len(days):
            return days, f"whole days of '{study.time_column}'"
    return None, ""


def _whole_units(study: Study, units: Ints, name: str, tied_to: Ints, seed: int) -> _Layout:
    y, n_units = study.y, units.max() + 1
    links = coo_array((np.ones(len(y)), (units, units[tied_to])), shape=(n_units, n_units))
    groups = connected_components(links, directed=False)[1][units].astype(np.int64)
    notes: tuple[str, ...] = ()
    largest = np.bincount(groups).max()
    if largest > max(0.4 * len(y), np.bincount(units).max()):
        # Readings that recur all the time would chain everything into one group. Each set of
        # them goes with one of its rows instead, drawn so that no period collects them all.
        shuffled = np.random.default_rng(seed).permutation(len(y))
        _, chosen, sets = np.unique(tied_to[shuffled], return_index=True, return_inverse=True)
        groups[shuffled] = units[shuffled[chosen]][sets]
        groups = numbered(groups)
        notes = ("Some rows have copies in many periods or groups. We tested each in only one.",)
    bundles = groups % _MOST_BUNDLES
    if groups.max() < N_FOLDS:
        return _Layout(_folds_of(groups), groups, name, notes)
    if study.times is not None:
        return _Layout(_folds_of(_stretches(groups, study.times, y)), groups, name, notes)
    from sklearn.model_selection import StratifiedGroupKFold

    strata = y if np.bincount(y).max() >= N_FOLDS else np.zeros_like(y)
    splitter = StratifiedGroupKFold(N_FOLDS, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Small classes are noted.
        folds = tuple(Fold(*rows) for rows in splitter.split(y, strata, bundles))
    return _Layout(folds, groups, name, notes)


def _stretches(groups: Ints, times: Array, y: Ints) -> Ints:
    """Give neighbouring days or lots the same fold, since a spell of defects can last for days.

    Stretches are shorter where rare classes lie, so that each class is both learnt and tested.
    """
    order = np.argsort(np.bincount(groups, times) / np.bincount(groups), kind="stable")
    weights = np.bincount(groups, 1 / np.bincount(y)[y])[order]
    folds = np.empty_like(order)
    folds[order] = (weights.cumsum() - weights / 2) * N_FOLDS // weights.sum()
    return folds[groups]


def _blocks_within_classes(X: Floats, y: Ints, tied_to: Ints, places: Ints) -> _Layout:
    # Tied rows may hold several classes. They count for the rarest, which needs spreading.
    rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
    strata = np.full(len(y), len(rarity))
    np.minimum.at(strata, tied_to, rarity[y])
    strata = strata[tied_to]
    parts = np.empty(len(y), dtype=np.int64)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        _, first, copy_of = np.unique(places[tied_to[rows]], return_index=True, return_inverse=True)
        parts[rows] = _natural_blocks(X, tied_to[rows[first]])[copy_of]
    groups = numbered(strata * _N_GROUPS + parts)
    folds = _folds_of(parts // _GROUPS_PER_FOLD)
    return _Layout(folds, groups, "runs of neighbouring rows")


def _natural_blocks(X: Floats, rows: Ints) -> Ints:
    """Cut rows into about equal blocks, each edge moved to the greatest jump in readings nearby.

    An edge through a run of alike rows would put some in training and the others in the test.
    """
    reach = min(len(rows) // _N_GROUPS // 2, _MOST_SHIFT)
    edges = -(-np.arange(1, _N_GROUPS) * len(rows) // _N_GROUPS)
    if reach:
        sample, spread = rows[:: len(rows) // 1000 + 1], np.full(X.shape[1], 1e-300)
        for part in blocks(X.shape[1], len(sample)):
            low, high = np.quantile(np.nan_to_num(X[sample, part]), [0.05, 0.95], axis=0)
            spread[part] += high - low
        for number, edge in enumerate(edges):
            near = X[rows[edge - reach - 1 : edge + reach]]
            jumps = np.nansum(np.minimum(np.abs(np.diff(near, axis=0)), spread) / spread, axis=1)
            edges[number] += jumps.argmax() - reach
    return np.searchsorted(edges, np.arange(len(rows)), side="right")


def _forward(study: Study, units: Ints | None, name: str, tied_to: Ints) -> _Layout:
    """Test on each of five later periods, having learnt from what ended before it began."""
    times = np.arange(len(study.y), dtype=np.float64) if study.times is None else study.times
    if units is None:
        units = numbered(_equal_parts(times, (N_FOLDS + 2) * _GROUPS_PER_FOLD))
        name = f"periods of '{study.time_column}'" if study.time_column else "rows of the file"
    starts, ends = np.full(units.max() + 1, np.inf), np.full(units.max() + 1, -np.inf)
    np.minimum.at(starts, units, times)
    np.maximum.at(ends, units, times)
    periods = _equal_parts(starts[units], N_FOLDS + 2)  # The first two only train.
    folds = []
    for period in range(2, N_FOLDS + 2):
        if len(test := np.flatnonzero(periods == period)):
            past = (ends[units] < times[test].min()) & ~np.isin(tied_to, tied_to[test])
            folds.append(Fold(np.flatnonzero(past), test))
    held_out = f"later {name.removeprefix('whole ')}, learning only from the past"
    return _Layout(tuple(folds), units, held_out)


def _away_from_bursts(fold: Fold, times: Array, margin: float = _BURST) -> Fold:
    """Do not learn from rows made within ten minutes of a tested one: they may be one incident.

    The margin shrinks where it would take more than half of the training rows.
    """
    if not len(fold.train):
        return fold
    tested = np.concatenate(([-np.inf], np.sort(times[fold.test]), [np.inf]))
    own = times[fold.train]
    after = np.searchsorted(tested, own)
    distance = np.minimum(own - tested[after - 1], tested[after] - own)
    kept = (distance > margin) | (distance >= np.median(distance))
    return Fold(fold.train[kept], fold.test)
