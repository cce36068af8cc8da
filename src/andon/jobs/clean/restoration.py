"""The numerical part of the job: screen, test, and fill what can be filled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from andon._arrays import Floats, Ints, Mask, side_by_side
from andon._progress import Progress
from andon.dataset.segments import UNKNOWN, rows_by_code
from andon.dataset.target import Target
from andon.estimators.choices import Criterion, FillMethod
from andon.estimators.gross_errors.contradiction import run_lengths
from andon.estimators.gross_errors.slips import Cause
from andon.jobs.clean.editing import Edit, rounded_like
from andon.jobs.clean.order import Series
from andon.jobs.clean.screening import Findings, screen
from andon.jobs.clean.selection import Column
from andon.jobs.clean.validation import Validation, validate
from andon.jobs.clean.within import Filler
from andon.jobs.clean.witnesses import Witnesses

_AGREEMENT = 3  # Expected errors of a fill
_SHORTEST_STOP = 3  # Rows with no reading


@dataclass(frozen=True, slots=True)
class Plan:
    method: FillMethod
    criterion: Criterion | None
    orders: Sequence[bool]  # Whether neighbouring rows inform. With both, testing decides.
    seed: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Restoration:
    columns: Sequence[Column]
    rows: Ints  # The table's rows, in the order in which they were worked on
    fills: Sequence[tuple[Ints, Floats]]  # For each column, places in `rows` and their values
    findings: Findings
    validation: Validation
    fillable: Sequence[bool]
    second_opinion: bool  # Whether a fill may clear a value of being a gross error
    is_one_segment: bool  # Otherwise a column's spread is mostly that between its segments.
    blank_rows: int  # Rows that knew no column, and were filled
    idle_rows: Ints  # Rows of the table that knew no column, and stay so

    def edits(self) -> Iterator[Edit]:
        """One column at a time, to spare memory."""
        return map(self._edit, range(len(self.columns)))

    def _edit(self, place: int) -> Edit:
        before = self.columns[place].numbers()
        errors, causes = self.rows[self.findings.errors[place]], self.findings.causes[place]
        after = before.copy()
        after[errors] = np.nan
        if self.fillable[place]:
            gaps, fills = self.fills[place]
            after[self.rows[gaps]] = rounded_like(fills, after[~np.isnan(after)])
        # The screen asks a straight line. If the fill knows better and agrees, the value stays.
        leeway = 0.0
        if self.second_opinion and (expected := self.validation.errors[place]):
            leeway = max(_AGREEMENT * expected.restored, expected.constant * self.is_one_segment)
        is_cleared = np.abs(after[errors] - before[errors]) <= leeway * (causes == Cause.ROW)
        cleared = errors[is_cleared]
        after[cleared] = before[cleared]
        return Edit(
            column=self.columns[place],
            after=after,
            filled=np.flatnonzero(np.isnan(before) & ~np.isnan(after)),
            errors=errors[~is_cleared],
            causes=causes[~is_cleared],
            suspects=np.union1d(self.rows[self.findings.suspects[place]], cleared),
            spared=self.findings.spared[place],
        )


def restore(
    columns: Sequence[Column],
    series: Series,
    labels: Target | None,
    witnesses: Witnesses,
    plan: Plan,
    progress: Progress,
) -> Restoration:
    progress("Looking for gross errors (slower on the first run)", 0, 1)
    rows, groups = series.rows, series.groups
    X = side_by_side((column.numbers()[rows] for column in columns), len(rows), len(columns))
    categorical = np.array([column.levels is not None for column in columns], dtype=np.bool_)
    # With one column, a blank row is only a gap.
    is_blank = np.asarray(np.isnan(X).all(axis=1) & (len(columns) > 1))
    is_stop = _stops(is_blank, groups)
    forced = np.array([column.forced or plan.method == "paper" for column in columns], np.bool_)
    findings = screen(X, columns, plan.criterion, any(plan.orders), labels, series, witnesses)
    for place, errors in enumerate(findings.errors):
        X[errors, place] = np.nan
    validation = Validation(ordered=False, order_gain=None, errors=[])
    if columns:
        # The test copies the gaps that it sees, so it must not see those that stay.
        tested = np.flatnonzero(~is_stop | forced.any())
        validation = validate(
            X, groups, tested, categorical, plan.orders, plan.method, plan.seed, progress
        )
    fillable = forced | np.array([bool(e and e.beats_constant) for e in validation.errors], bool)
    wanted = np.isnan(X) & fillable
    # Only the rows around a blank row can speak for it, and not across what may be a stop.
    wanted[is_stop if validation.ordered else is_blank] &= forced
    wanted[groups == UNKNOWN] = False
    for place, column in enumerate(columns):
        if len(column.meant):
            wanted[np.isin(rows, column.meant), place] = False
    if wanted.any():
        progress("Learning from the measured values", 0, 1)
        filler = Filler(categorical, plan.method, validation.ordered, plan.seed)
        filler.fill(X, groups, wanted, progress)
    return Restoration(
        columns=columns,
        rows=rows,
        fills=[
            (own, values[own])
            for values, own in zip(X.T, map(np.flatnonzero, wanted.T), strict=True)
        ],
        findings=findings,
        validation=validation,
        fillable=fillable.tolist(),
        second_opinion=plan.criterion == "robust",
        is_one_segment=bool((groups == groups[:1]).all()),
        blank_rows=int(wanted[is_blank].any(axis=1).sum()),
        idle_rows=np.sort(rows[is_blank & ~wanted.any(axis=1)]),
    )


def _stops(is_blank: Mask, groups: Ints) -> Mask:
    """The blank rows that come several in a row, within their own machine or product."""
    found = np.zeros_like(is_blank)
    for rows in rows_by_code(groups) if is_blank.any() else ():
        places = np.flatnonzero(is_blank[rows])
        found[rows[places]] = run_lengths(places) >= _SHORTEST_STOP
    return found
