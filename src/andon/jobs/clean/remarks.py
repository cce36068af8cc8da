"""What the job tells the user about its own decisions."""

from collections.abc import Iterator, Sequence

from andon._wording import percent
from andon.dataset.rows import RowNames
from andon.estimators.grnn.sampling import MOST_COLUMNS, MOST_DONORS
from andon.jobs.clean.restoration import Restoration
from andon.jobs.clean.result import CleanedColumn, LeftAlone
from andon.jobs.clean.selection import FILL_ALL, Column, has_at_most
from andon.jobs.clean.validation import MOST_ROWS, Validation
from andon.messages import counted, option, quoted, say

_MOST_CLASSES = 10


def order_reason(validation: Validation, time: str | None, fixed: str) -> str:
    """`fixed` is the reason why the order was not tested, if there is one."""
    rows = "the rows before and after" + (f", in the order of '{time}'" if time else "")
    used, unused = f"The fills use {rows}.", f"The fills do not use {rows}."
    if fixed:
        return f"{used if validation.ordered else unused} {fixed}"
    if not validation.ordered or validation.order_gain is None:
        return f"{unused} In a test, those rows did not help."
    return f"{used} In a test, this made the error {percent(validation.order_gain)} smaller."


def unfilled(column: CleanedColumn) -> LeftAlone:
    reason = "cannot be estimated from the other columns or rows"
    if column.fill_error is None:
        reason = "has too few values to test a fill on"
    return LeftAlone(column=column.name, gaps=column.gaps, reason=reason, remedy=FILL_ALL)


def gaps_kept(column: Column) -> Iterator[LeftAlone]:
    for reason, rows in column.kept.items():
        remedy = option("fill", column.name)
        yield LeftAlone(column=column.name, gaps=len(rows), reason=reason, remedy=remedy)


def notes(
    work: Restoration, columns: Sequence[CleanedColumn], names: RowNames, has_target: bool
) -> Iterator[str]:
    if emptied := [c.name for c in columns if c.gross_errors and not c.restored]:
        yield (
            f"The gross errors in {quoted(emptied)} were blanked, because the true values "
            "cannot be estimated. " + say("To fill them anyway, use {fill_all}.")
        )
    if limited := {c.name: len(c.limits) for c in work.columns if len(c.limits)}:
        yield (
            f"Kept {counted(sum(limited.values()), 'cell')} with a limit such as <0.01 as written, "
            f"in {quoted(limited)}. A fill could be on the wrong side of the limit."
        )
    if doubtful := {c.name: len(c.maybe_readings) for c in work.columns if len(c.maybe_readings)}:
        yield say(
            "Kept {} such as 99 in {}. If that means no reading, name it with {missing}.",
            counted(sum(doubtful.values()), "value"),
            quoted(doubtful),
        )
    graded = [c.name for c in work.columns if not c.forced and has_at_most(c.values, _MOST_CLASSES)]
    if graded and not has_target and len(work.rows) > 5 * _MOST_CLASSES:
        yield say(
            "Used {} as readings, but they have few different values. If one is a result, name "
            "it with {target}. Otherwise the fills will give it away.",
            quoted(graded),
        )
    if columns and (n_empty := names.table.frame.height - len(work.rows)):
        yield f"Left {counted(n_empty, 'empty row')} empty."
    if len(work.idle_rows):
        yield say(
            "Did not fill {} with no reading at all, such as {}. The machine may have been off. "
            "If only the logger was off, use {fill_all}.",
            counted(len(work.idle_rows), "row"),
            names.name(int(work.idle_rows[0])),
        )
    if work.blank_rows:
        basis = "the rows around them" if work.validation.ordered else "the columns' usual values"
        yield f"{counted(work.blank_rows, 'row')} had no reading. Their fills come from {basis}."
    if columns and len(work.rows) > MOST_DONORS:
        tested = f", and tested on {MOST_ROWS:,}" if len(work.rows) > MOST_ROWS else ""
        yield f"The fills were learnt from a sample of about {MOST_DONORS:,} rows{tested}."
    if len(columns) > MOST_COLUMNS:
        yield f"Each column was judged and filled from at most {MOST_COLUMNS} related columns."
