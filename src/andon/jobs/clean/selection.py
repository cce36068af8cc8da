"""Decide which columns may be changed. The others neither change nor inform a fill."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints
from andon._wording import percent
from andon.dataset.coded import coded_rows
from andon.dataset.dataset import Dataset
from andon.dataset.roles import Role, as_numbers
from andon.dataset.segments import Segments, inapplicable_gaps
from andon.errors import InputError
from andon.jobs.clean.options import CleanOptions
from andon.jobs.clean.result import LeftAlone
from andon.messages import option, say
from andon.options import as_list
from andon.tables.detection_limits import limit_rows
from andon.tables.names import find_column
from andon.tables.table import Table

FILL_ALL = option("fill_all")
_MOST_CODES = 64
_FEWEST_ONES = 5
_LEAST_SURE_CODE = 999


@dataclass(frozen=True, slots=True)
class Column:
    """A column that takes part."""

    values: pl.Series
    levels: pl.Series | None  # A category's values, in order; its codes are places among them.
    forced: bool  # Filled even if a constant would do as well
    limits: Ints  # Rows such as '<0.01'. They are read as gaps, but say more than a fill would.
    kept: Mapping[str, Ints]  # Gaps that are no lost readings, by their reason
    maybe_readings: Ints  # Rows such as 99, which the reader guessed to be gaps

    @property
    def meant(self) -> Ints:
        """The gaps that are never filled."""
        return np.concatenate([self.limits, *self.kept.values(), self.maybe_readings])

    @property
    def name(self) -> str:
        return self.values.name

    def numbers(self) -> Floats:
        if self.levels is None:
            return as_numbers(self.values)
        return as_numbers(self.values.rank("dense")) - 1


def choose_columns(
    dataset: Dataset, segments: Segments, options: CleanOptions
) -> tuple[list[Column], list[LeftAlone]]:
    """Return the columns that take part, and the reason for each of the others."""
    table, roles, is_papers = dataset.table, dataset.roles, options.method == "paper"
    fill, leave, fill_all = as_list(options.fill), as_list(options.leave), options.fill_all
    named, spared = ({find_column(roles, name) for name in names} for names in (fill, leave))
    if both := named & spared:
        raise InputError(say("'{}' is named in both {fill} and {leave}. Choose one.", min(both)))
    chosen, others = [], []
    readings = [name for name, role in roles.items() if role.kind == "number" and name not in named]
    kept = _gaps_to_keep(dataset, readings, is_papers)
    for values in table.frame:
        name, role = values.name, roles[values.name]
        if (
            role.kind == "number"
            and not (is_papers or name in table.roles or name in table.units)
            and _holds_codes(values)
        ):
            role = Role("category")
        own = kept.get(name, {})
        reason, remedy = _obstacle(values, role, sum(map(len, own.values())))
        if name in segments.columns and not reason:
            reason, remedy = "says which rows belong together", option("fill", name)
        if name in named and reason and not remedy:
            hint = say(" If it is a reading, add {}.", option("roles", {name: "number"}))
            advice = hint if role.kind in ("id", "time") else ""
            raise InputError(say("{fill} cannot name '{}': it {}.{}", name, reason, advice))
        if name in spared:
            reason, remedy = say("was named in {leave}"), ""
        if not reason or name in named or (fill_all and remedy == FILL_ALL):
            is_code = role.kind == "category" or not values.dtype.is_numeric()
            levels = values.drop_nulls().unique().sort() if is_code else None
            forced, limits = fill_all or name in named, limit_rows(table, name)
            doubtful = _maybe_readings(table, name) if options.missing is None else np.arange(0)
            chosen.append(Column(values, levels, forced, limits, own, doubtful))
        else:
            gaps = values.null_count()
            others.append(LeftAlone(column=name, gaps=gaps, reason=reason, remedy=remedy))
    return chosen, others


def has_at_most(values: pl.Series, n_levels: int) -> bool:
    """Whether a column has so few different values. Its start usually settles that."""
    parts = values.head(n_levels + 20), values.head(1000), values
    return all(part.n_unique() - part.has_nulls() <= n_levels for part in parts)


def may_be_reading(code: float) -> bool:
    """Whether a guessed gap code, such as 99, is too ordinary a number to be overwritten."""
    return 0 < code < _LEAST_SURE_CODE


def _gaps_to_keep(
    dataset: Dataset, names: Sequence[str], is_papers: bool
) -> dict[str, dict[str, Ints]]:
    """For each of these columns, the gaps that are no lost readings, by their reason."""
    frame = dataset.table.frame
    kept: dict[str, dict[str, Ints]] = {name: {} for name in names}

    def keep(name: str, reason: str, rows: Ints) -> None:
        if len(rows := np.setdiff1d(rows, np.concatenate([rows[:0], *kept[name].values()]))):
            kept[name][reason] = rows

    for plan in (match.plan for match in dataset.table.joins):
        added = [name for name in plan.added if name in frame]
        unmatched = np.flatnonzero(np.all([frame[name].is_null() for name in added], axis=0))
        for name in kept.keys() & added:
            keep(name, f"has nothing for those rows in '{plan.name}'", unmatched)
    if is_papers:
        return kept
    for name, (other, rows) in inapplicable_gaps(dataset, names).items():
        keep(name, f"does not apply in those rows, as '{other}' shows", rows)
    for name in (name for name in names if _leaves_zeros_blank(frame[name])):
        reason = "counts from 1 and is never 0, so a blank may mean none"
        keep(name, reason, np.flatnonzero(frame[name].is_null()))
    return kept


def _leaves_zeros_blank(values: pl.Series) -> bool:
    """Whether a count is often 1 and never 0, with enough gaps to be those zeros."""
    if not (values.has_nulls() and values.dtype.is_numeric() and values.min() == 1):
        return False
    levels, counts = np.unique(as_numbers(values.drop_nulls()), return_counts=True)
    is_often_one = 4 * counts[0] >= counts.max() and counts[0] >= _FEWEST_ONES
    return bool(is_often_one and not (levels % 1).any() and 4 * values.null_count() >= counts[0])


def _maybe_readings(table: Table, name: str) -> Ints:
    coded = coded_rows(table, name)
    return np.concatenate([np.arange(0), *(coded[c] for c in coded if may_be_reading(c))])


def _holds_codes(values: pl.Series) -> bool:
    """Whether whole numbers recur and lie scattered. Readings would fill the steps between them."""
    if not values.dtype.is_numeric() or not has_at_most(
        values, min(_MOST_CODES, len(values) // 10)
    ):
        return False
    levels, counts = np.unique(as_numbers(values.drop_nulls()), return_counts=True)
    usual = levels[(counts >= 3) & (levels != 0)]
    if len(usual) < 3 or (levels % 1).any() or counts[counts < 3].sum() > counts.sum() / 50:
        return False
    steps = np.diff(usual)
    return bool(np.mean(steps > 2 * steps.min()) >= 0.25)


def _obstacle(values: pl.Series, role: Role, n_kept: int) -> tuple[str, str]:
    """Why a column is not filled, and the option that fills it all the same."""
    by_name = option("fill", values.name)
    if role.kind == "target":
        return "is the result column", ""
    if role.kind == "time" or values.dtype.is_temporal():
        return "is a time", ""
    if role.kind == "id":
        return "is an id, a counter or a code with many values", ""
    if not values.count():
        return "is empty", ""
    if role.kind == "leak":
        return role.reason, by_name
    if not values.dtype.is_numeric():
        return "is text, so it may be a result", by_name
    if role.kind == "constant":
        return role.reason, FILL_ALL
    if role.kind == "category":
        return "is a code, so it may be a result", by_name
    if has_at_most(values, 2):
        return "has at most two values, so it may be a result", by_name
    if values.null_count() - n_kept > values.count():
        return f"is mostly empty ({percent(values.null_count() / len(values))} gaps)", FILL_ALL
    return "", ""
