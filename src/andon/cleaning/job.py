"""`clean`, from the table to the result."""

from collections.abc import Sequence
from typing import Literal, Unpack, get_args

import numpy as np
import polars as pl

from andon._arguments import as_list, check_choice, check_seed
from andon._arrays import Ints
from andon._wording import quoted
from andon._work import Progress, one_thread, silent
from andon.cleaning import editing, remarks
from andon.cleaning.order import follows_labels, row_sequence
from andon.cleaning.profiles import profile
from andon.cleaning.restoration import Recipe, Restoration, restore
from andon.cleaning.result import CleanedColumn, Cleaning
from andon.cleaning.selection import choose_columns
from andon.errors import InputError
from andon.estimators.grnn.restorer import Method
from andon.estimators.gross_errors.criteria import Criterion
from andon.tables.labels import Labels, read_labels
from andon.tables.leaks import with_leaks
from andon.tables.names import find_column
from andon.tables.reader import Source, read_table
from andon.tables.roles import Role, find_roles
from andon.tables.table import ReadOptions, Table

_MOST_PLOTS = 64


def clean(
    source: Source,
    target: str | Sequence[str] | None = None,
    *,
    good: object = (),
    fill: str | Sequence[str] = (),
    leave: str | Sequence[str] = (),
    fill_all: bool = False,
    time: str | None = None,
    ordered: bool | None = None,
    criterion: Criterion | Literal["none"] | None = None,
    method: Method = "residual",
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> Cleaning:
    """Replace gross errors and fill gaps, where hidden known cells show that it can be done.

    Parameters
    ----------
    source : path, list of paths, database URL, frame or Table
    target : str or list of str
        The result of each part. It is never changed and informs no fill. Far-out values that go
        with its defects are kept.
    good : label or list of labels
        What a good part is called. By default a label such as OK, "-" or a flag's 0.
    fill : column or list of columns
        Use and fill these whatever the test shows, even if they are text or have two values.
    leave : column or list of columns
        Neither change these nor learn from them.
    fill_all : bool
        Also fill numbers that are mostly empty, or that a constant would fill as well.
    time : str
        The column that orders the rows. By default the first column of dates.
    ordered : bool or None
        Whether neighbouring rows inform a fill. By default a test decides.
    criterion : str
        As for `GrossErrorScreen`, or "none" to only fill gaps. By default "robust".
    method : "residual" or "paper"
        "paper" is the recipe of Stashkova and Shestopal (2017): three sigma, then a weighted mean
        of the complete rows.
    seed : int
        The same seed gives the same result.
    progress : callable
        Called with the current step, its pieces done, and their number.
    **options
        As for `read_table`.

    Nothing is written: see `andon.write_results` and `Cleaning.cleaned`.
    """
    criterion = criterion or ("three_sigma" if method == "paper" else "robust")
    _check_options(method, criterion, ordered, seed)
    progress("Reading the table", 0, 1)
    table = read_table(
        source, hints={time: "time"} if time else {}, keep_blank_rows=True, **options
    )
    targets = tuple(dict.fromkeys(find_column(table.frame.columns, t) for t in as_list(target)))
    labels, label_notes = _labels(table, targets, as_list(good))
    roles = find_roles(table) | dict.fromkeys(targets, Role("target"))
    roles = with_leaks(table.frame, roles, labels) if labels else roles
    chosen, left_alone = choose_columns(table, roles, as_list(fill), as_list(leave), fill_all)
    rows, time = row_sequence(table.frame, roles, chosen, time)
    orders, fixed = _orders(ordered, method, None if time else labels, rows)
    recipe = Recipe(
        method=method,
        criterion=None if criterion == "none" else criterion,
        orders=orders,
        seed=seed,
    )
    with one_thread():
        work = restore(chosen, rows, labels, recipe, progress)

    progress("Listing the changes", 0, 1)
    cleaned, changes, suspects, columns = _edited(table, work, criterion)
    unfilled = (column for column, done in zip(columns, work.fillable, strict=True) if not done)
    left_alone += [remarks.unfilled(column) for column in unfilled if column.gaps]
    errors = sum(column.gross_errors for column in columns)
    shifts = [
        abs(c.mean.relative)
        for c in columns
        if c.restored and c.mean and c.mean.relative is not None
    ]
    return Cleaning(
        source=table.name,
        rows=cleaned.height,
        target=targets,
        method=method,
        criterion=criterion,
        seed=int(seed),
        ordered=work.validation.ordered,
        order_reason=remarks.order_reason(work.validation, time, fixed) if chosen else "",
        gaps_filled=changes.height - errors,
        gaps_left=sum(column.null_count() for column in table.frame) - changes.height + errors,
        gross_errors=errors,
        suspects_left=suspects.height,
        mean_shift=float(np.mean(shifts)) if shifts else None,
        columns=columns,
        left_alone=tuple(sorted(left_alone, key=lambda entry: (not entry.gaps, not entry.remedy))),
        warnings=work.findings.warnings,
        notes=(
            *table.notes,
            *label_notes,
            *remarks.notes(work, columns, cleaned.height, bool(targets)),
        ),
        cleaned=cleaned,
        changes=changes,
        suspects=suspects,
        prefers_xlsx=table.prefers_xlsx,
        paths=table.paths,
    )


def _check_options(method: str, criterion: str, ordered: bool | None, seed: int) -> None:
    check_choice("--method", method, get_args(Method))
    check_choice("--criterion", criterion, (*get_args(Criterion), "none"))
    if method == "paper" and ordered:
        raise InputError("--method paper takes no notice of row order. Leave out --ordered.")
    check_seed(seed)


def _labels(
    table: Table, targets: Sequence[str], good: Sequence[object]
) -> tuple[Labels | None, list[str]]:
    """The target's classes, if it has any: a measured result is protected all the same."""
    if not targets:
        if good:
            raise InputError("--good names labels of the target. Name that with --target.")
        return None, []
    try:
        labels = read_labels(table.frame, targets, good)
    except InputError:
        if good:
            raise
        return None, [
            f"{quoted(targets)} holds no classes of parts, so far-out values were not compared "
            "with defects."
        ]
    return labels, [note for note in labels.notes if note.startswith("Took")]


def _orders(
    ordered: bool | None, method: Method, labels: Labels | None, rows: Ints
) -> tuple[list[bool], str]:
    """Return what to test, and the reason if that is only one of the two."""
    if ordered is not None:
        return [bool(ordered)], "that was asked for"
    if method == "paper":
        return [False], "the paper's method has no use for it"
    if labels and follows_labels(labels, rows):
        return [False], "they are sorted by the target, so their neighbours would give it away"
    return [False, True], ""


def _edited(
    table: Table, work: Restoration, criterion: str
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, tuple[CleanedColumn, ...]]:
    """Return the cleaned table, its changes, its suspects and an account of each column."""
    why = "far out, and its row contradicts it" if criterion == "robust" else criterion
    why = why.replace("_", " ")
    cleaned = {column.name: column for column in table.as_written()}
    changes, suspects, columns, n_plots = [], [], [], 0
    for edit, fill_error in zip(work.edits(), work.validation.errors, strict=True):
        name = edit.column.name
        suspects.append(editing.suspects_of(edit, cleaned[name]))
        cleaned[name], own_changes = editing.apply(edit, cleaned[name], table, why)
        changes.append(own_changes)
        plotted = n_plots < _MOST_PLOTS and len(edit.changed) + len(edit.suspects) > 0
        n_plots += plotted
        columns.append(profile(edit, table.units.get(name, ""), fill_error, plotted))
    frames = pl.DataFrame(cleaned), editing.all_changes(changes), editing.all_suspects(suspects)
    return *frames, tuple(columns)
