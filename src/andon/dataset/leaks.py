"""Find columns that record the outcome instead of causing it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints, Mask
from andon.dataset.good import says_nothing, sense
from andon.dataset.labels import distinct_labels, words_in
from andon.dataset.numbers import has_fractions
from andon.dataset.roles import Role, as_numbers
from andon.dataset.target import Target
from andon.messages import quoted
from andon.vocabulary import CODE_WORDS, FLAG_OFF, FLAG_ON

_AGREEMENT = 0.95  # Outcomes are typed by hand, so a copy of one is rarely perfect.
_FLUKE = 1e-3  # The chance, over all columns, of calling a coincidence a leak
_FEWEST_ROWS = 5
_GREATEST_CODE = 20
_MOST_FLAGS = 100  # Of those beside the target, that are tried as the overall one
_MOST_CAUSES = 2  # So many cavities or machines may be broken, and still be the cause.


def find_leaks(frame: pl.DataFrame, roles: Mapping[str, Role], target: Target) -> dict[str, str]:
    """Return the reason for each input that gives the label away.

    Only flags, codes and the presence of a value are suspected. A measurement is not, however
    well it separates the classes.
    """
    labelled = target.labelled
    if target.good and not 0 < target.defective.sum() < labelled.sum():
        return {}
    inputs = [name for name, role in roles.items() if role.is_input and name not in target.columns]
    rows = None if labelled.all() else pl.Series(labelled)

    def cells(name: str) -> pl.Series:
        return frame[name] if rows is None else frame[name].filter(rows)

    outcome = _Results(target, target.codes[labelled], _FLUKE / max(len(inputs), 1))
    leaks, flags = {}, {}
    for name in inputs:
        levels, flag = _levels(column := cells(name), roles[name], len(target.classes))
        if flag is not None:
            flags[name] = flag
        if reason := next(_evidence(column, levels, flag, outcome), None):
            leaks[name] = f"gives the result away: {reason}"
    for name in _siblings(frame.columns, flags, [*map(cells, target.columns)]):
        leaks[name] = "gives the result away: it is another flag of the same set as the target"
    return leaks


def separates_perfectly(values: Floats, target: Target) -> bool:
    """Whether a measurement's range in the good parts meets no defect's, or no two classes' do."""
    known = (target.labelled) & ~np.isnan(values)
    sides = np.where(target.is_defect, np.arange(len(target.classes)), 0)[target.codes[known]]
    low, high = np.full(len(target.classes), np.inf), np.full(len(target.classes), -np.inf)
    np.minimum.at(low, sides, values[known])
    np.maximum.at(high, sides, values[known])
    large = np.bincount(sides, minlength=len(low)) >= _FEWEST_ROWS
    meets = ((low[:, None] <= high) & (high[:, None] >= low))[large][:, large]
    np.fill_diagonal(meets, False)
    return len(meets) > 1 and not (meets[0] if target.good else meets).any()


@dataclass(frozen=True)
class _Results:
    target: Target
    codes: Ints
    fluke: float

    @cached_property
    def bad(self) -> Mask | None:
        return self.target.is_defect[self.codes] if self.target.good else None

    def implied_by(self, rows: Mask) -> str | None:
        """Name the bad or uncommon result that nearly all of these few rows have."""
        n_rows = int(np.count_nonzero(rows))
        if n_rows < 3:
            return None
        if self.bad is not None:
            hits, name = self.bad, "defective"
        else:
            label = np.bincount(self.codes[rows]).argmax()
            hits, name = self.codes == label, quoted([self.target.classes[label]])
            if hits.mean() > 0.5:
                return None
        n_hits = int(np.count_nonzero(hits & rows))
        if n_hits < _AGREEMENT * n_rows:
            return None
        n_misses = n_rows - n_hits
        # An upper bound on the binomial tail, in logarithms.
        log_chance = n_hits * np.log(hits.mean()) + n_misses * np.log(n_rows)
        if log_chance < np.log(self.fluke):
            return f"{n_hits:,} of the {n_rows:,} rows where it {{}} are {name}"
        return None


def _levels(column: pl.Series, role: Role, n_classes: int) -> tuple[Ints | None, Mask | None]:
    """Number the values of a category or a code, and say where it is raised if it is a flag."""
    if role.kind == "number":
        start = as_numbers(column.head(1000))
        is_reading = has_fractions(start) or len(np.unique(start[:100])) > n_classes + 2
        if is_reading or column.drop_nulls().n_unique() > n_classes + 1:
            return None, None
        # Two or three levels of a setting, such as 180 and 220, are a measurement too.
        values = np.abs(np.nan_to_num(start, nan=1))
        is_code = values.min() == 0 or values.max() <= _GREATEST_CODE
        if not (is_code or CODE_WORDS.intersection(words_in(column.name))):
            return None, None
    names, codes, _ = distinct_labels(column)
    if not names.keys() <= FLAG_ON | FLAG_OFF:
        return codes + 1, None
    return codes + 1, np.isin(codes, [number for number, key in enumerate(names) if key in FLAG_ON])


def _evidence(
    column: pl.Series, levels: Ints | None, flag: Mask | None, outcome: _Results
) -> Iterator[str]:
    if levels is not None and not _few_bad_among_many(levels, outcome):
        if _tells(levels, outcome.codes) or _follows(levels, outcome.codes):
            yield "its values match the labels"
        if outcome.bad is not None and _tells(levels, outcome.bad.astype(np.int64)):
            yield "its values match good and defective"
    values = as_numbers(column) if column.dtype.is_numeric() else None
    blank = column.is_null().to_numpy() if values is None else np.isnan(values)
    marks = {} if flag is None else {"is set": flag, "is not set": ~flag & ~blank}
    if blank.any():
        marks["is filled in"] = ~blank
        # A measurement that is only taken of good parts. One lost for a few defects is no leak.
        if outcome.bad is not None and _share(blank, outcome.bad) > 0.5:
            marks["is blank"] = blank
    if flag is None and values is not None and outcome.bad is not None:
        nonzero = (values != 0) & ~blank
        if _share(nonzero, ~outcome.bad) < 0.01:  # A cost or a count of rejects
            marks["is not 0"] = nonzero
    if flag is None and levels is not None and outcome.bad is not None:
        # One value for all good parts, and several for defects; or the one value says "none".
        usual = np.bincount(levels[~outcome.bad]).argmax()
        others, word = levels != usual, column[int((levels == usual).argmax())]
        says_good = says_nothing(str(word)) or sense(str(word)) > 0
        telling = len(np.unique(levels[others])) > 1 or says_good
        if word is not None and telling and others[~outcome.bad].mean() < 0.01:
            marks[f"is not {quoted([word])}"] = others
    for state, rows in marks.items():
        if finding := outcome.implied_by(rows):
            yield finding.replace("{}", state, 1)


def _few_bad_among_many(levels: Ints, outcome: _Results) -> bool:
    """Whether the usual parts spread over several values, and all others keep to a few.

    A bad cavity makes about as many parts as a good one. A scrap bin takes far fewer than a store.
    """
    unusual = outcome.bad
    if unusual is None:
        unusual = outcome.codes != np.bincount(outcome.codes).argmax()
    sizes = np.bincount(levels)
    good, bad = (
        np.bincount(levels[rows], minlength=len(sizes)) > share * rows.sum()
        for rows, share in ((~unusual, min(0.02, 0.5 / len(sizes))), (unusual, 0.02))
    )
    is_worst = bad & (2 * np.bincount(levels[unusual], minlength=len(sizes)) > sizes)
    bad = is_worst if is_worst.any() else bad
    if good.sum() <= max(len(outcome.target.good), 1) or not bad.any():
        return False
    are_few = bad.sum() <= max(_MOST_CAUSES, good.sum() / 2)
    return bool(are_few and 2 * sizes[bad].mean() > np.median(sizes[good]))


def _crosstab(levels: Ints, codes: Ints) -> Ints:
    n_classes = codes.max() + 1
    cells = np.bincount(levels * n_classes + codes, minlength=(levels.max() + 1) * n_classes)
    table = cells.reshape(-1, n_classes)
    return table[:, table.sum(axis=0) >= _FEWEST_ROWS]


def _tells(levels: Ints, codes: Ints) -> bool:
    """Whether nearly every row's class is the commonest among the other rows with its value."""
    table = _crosstab(levels, codes)
    if table.shape[1] < 2:
        return False
    others = table.sum(axis=1, keepdims=True) - table
    right = np.where((table >= 2) & (table - 1 > others), table, 0)
    recalls = right.sum(axis=0) / table.sum(axis=0)
    overall = np.average(recalls, weights=table.sum(axis=0))
    return bool(recalls.mean() >= _AGREEMENT and overall >= _AGREEMENT)


def _follows(levels: Ints, codes: Ints) -> bool:
    """Whether the class fixes the value, as the defect type fixes a pass/fail flag."""
    table = _crosstab(levels, codes)
    if len(set(table.argmax(axis=0))) < 2:
        return False
    return bool((table.max(axis=0) >= _AGREEMENT * table.sum(axis=0)).all())


def _siblings(columns: list[str], flags: dict[str, Mask], results: list[pl.Series]) -> list[str]:
    """Return the flags that, with the target, spell out each row's result."""
    levels = {column.name: _levels(column, Role("category"), 0)[1] for column in results}
    own = {name: flag for name, flag in levels.items() if flag is not None}
    if not flags or len(own) < len(levels):
        return []
    is_set = _any_of(own.values())
    beside = _run_around(columns, tuple(own), set(flags))
    # A rare flag that says nothing of the target is no cause, so its place may decide.
    idle = [name for name in beside if _is_idle(flags[name], is_set)]
    covering = [n for n in flags if any(_share(flags[n], f) >= _AGREEMENT for f in own.values())]
    every = flags | own
    for overall in dict.fromkeys([*own, *covering, *beside[:_MOST_FLAGS]]):
        family = _family_of(overall, every)
        is_apart = overall in idle and set(family) <= set(beside)
        if family and (is_apart or own.keys() & family):
            return [name for name in (*family, *idle) if name not in own]
    exclusive = [name for name, flag in flags.items() if _share(is_set, flag) <= 1 - _AGREEMENT]
    exclusive = [name for name in exclusive if _share(flags[name], is_set) <= 1 - _AGREEMENT]
    for family in (_run_around(columns, tuple(own), set(exclusive)), exclusive):
        if not family:
            continue
        raised = _any_of(flags[name] for name in family)
        one_at_a_time = sum(flags[name].sum() for name in family) <= 1.1 * raised.sum()
        complete = _share(raised, ~is_set) >= 0.99
        # Rare flags may miss a rare target by chance; more than 3 expected meetings rule that out.
        telling = raised.mean() * is_set.sum() > 3
        if one_at_a_time and (complete or (telling and family is not exclusive)):
            return family
    return []


def _family_of(overall: str, flags: Mapping[str, Mask]) -> list[str]:
    """Return an overall flag and the flags that add up to it, mostly one at a time; or nothing."""
    rows = np.flatnonzero(flags[overall])
    inside = {name: flag[rows] for name, flag in flags.items() if name != overall}
    parts = {
        name: flag
        for name, flag in inside.items()
        if flag.any() and flag.sum() >= _AGREEMENT * np.count_nonzero(flags[name])
    }
    if len(parts) < 2 or _any_of(parts.values()).mean() < 0.9:
        return []
    return [overall, *parts] if sum(map(np.sum, parts.values())) <= 1.5 * len(rows) else []


def _is_idle(flag: Mask, is_set: Mask) -> bool:
    """Whether a flag is rare, and meets the target about as seldom as chance would have it."""
    expected = flag.mean() * is_set.sum()
    return bool(flag.mean() < 0.1 and (flag & is_set).sum() <= expected + 4 * expected**0.5 + 2)


def _any_of(flags: Iterable[Mask]) -> Mask:
    return reduce(np.logical_or, flags)


def _share(hits: Mask, rows: Mask) -> float:
    return int(np.count_nonzero(hits & rows)) / max(int(np.count_nonzero(rows)), 1)


def _run_around(columns: list[str], targets: tuple[str, ...], members: set[str]) -> list[str]:
    """The members that adjoin a target column, directly or through other members."""
    linked = members.union(targets)
    runs = (list(run) for _, run in groupby(columns, lambda name: name in linked))
    return [name for run in runs if set(run) & set(targets) for name in run if name not in targets]
