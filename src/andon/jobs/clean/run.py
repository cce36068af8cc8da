"""`clean`, from the table to the result."""

from itertools import compress

import numpy as np
import polars as pl

from andon._arrays import Ints
from andon._work import one_thread
from andon.dataset.dataset import read_dataset
from andon.dataset.rows import RowNames
from andon.dataset.segments import Segments, find_segments
from andon.dataset.target import Target
from andon.estimators.choices import FillMethod
from andon.jobs.check.standing import standing_faults
from andon.jobs.clean import remarks
from andon.jobs.clean.editing import Editor
from andon.jobs.clean.options import CleanOptions
from andon.jobs.clean.order import follows_labels, row_sequence
from andon.jobs.clean.profiles import profile
from andon.jobs.clean.restoration import Plan, Restoration, restore
from andon.jobs.clean.result import GAP, CleanedColumn, Cleaning
from andon.jobs.clean.selection import choose_columns
from andon.jobs.clean.spelling import Spelling
from andon.jobs.clean.witnesses import Witnesses
from andon.jobs.recipe import Recipe
from andon.messages import quoted
from andon.options import as_list, takes
from andon.tables.names import find_column

_MOST_PLOTS = 64


@takes(CleanOptions)
def clean(options: CleanOptions) -> Cleaning:
    """Replace gross errors and fill gaps, where hidden known cells show that it can be done.

    Nothing is written: see `andon.write_results` and `Cleaning.cleaned`.
    """
    method, progress = options.method, options.progress
    criterion = options.criterion or ("three_sigma" if method == "paper" else "robust")
    progress("Reading the table", 0, 1)
    # No hints: the target is written back, so it keeps its type.
    dataset = read_dataset(options.source, options, hints={}, keep_blank_rows=True, asks=False)
    table, labels, notes = dataset.table, dataset.classes, dataset.notes
    if dataset.why_no_target:  # A measured result is protected all the same.
        if as_list(options.good):
            raise dataset.why_no_target
        notes += (
            f"{quoted(dataset.results)} holds no classes of parts, so far-out values were not "
            "compared with defects.",
        )
    is_whole = method == "paper" and not options.by
    segments = Segments.none(dataset) if is_whole else find_segments(dataset, as_list(options.by))
    chosen, left_alone = choose_columns(dataset, segments, options)
    series = row_sequence(dataset, chosen, segments)
    rows, time = series.rows, series.time
    orders, fixed = _orders(options.ordered, method, None if time else labels, np.sort(rows))
    plan = Plan(method, None if criterion == "none" else criterion, orders, options.seed)
    with one_thread():
        work = restore(chosen, series, labels, Witnesses(dataset, rows), plan, progress)

    progress("Listing the changes", 0, 1)
    names, editor = (
        RowNames.of(table, dataset.roles),
        Editor(Spelling.of(table, options), criterion),
    )
    columns = _edited(editor, work)
    spared = [find_column(table.frame.columns, name) for name in as_list(options.leave)]
    cleared = {column.name for column in columns if column.restored or len(work.idle_rows)}
    editor.blank_lost_codes(spared, cleared, guessed=options.missing is None)
    cleaned, changes = pl.DataFrame(editor.cleaned), editor.changes(names)
    suspects = editor.suspects(names)
    unfilled = (column for column, done in zip(columns, work.fillable, strict=True) if not done)
    left_alone += [remarks.unfilled(column) for column in unfilled if column.gaps]
    filled = compress(chosen, work.fillable)
    left_alone += [entry for column in filled for entry in remarks.gaps_kept(column)]
    means = [column.mean for column in columns if column.restored and column.mean]
    shifts = [abs(mean.relative) for mean in means if mean.relative is not None]
    return Cleaning(
        source=table.name,
        rows=cleaned.height,
        target=dataset.results,
        method=method,
        criterion=criterion,
        seed=int(options.seed),
        by=segments.columns,
        ordered=work.validation.ordered,
        order_reason=remarks.order_reason(work.validation, time, fixed) if chosen else "",
        gaps_filled=int((changes["why"] == GAP).sum()),
        gaps_left=sum(column.null_count() for column in editor.values.values()),
        gross_errors=sum(column.gross_errors for column in columns),
        suspects_left=suspects.height,
        faults_left=standing_faults(dataset, segments, names),
        mean_shift=float(np.mean(shifts)) if shifts else None,
        columns=columns,
        left_alone=tuple(sorted(left_alone, key=lambda entry: (not entry.gaps, not entry.remedy))),
        warnings=work.findings.warnings,
        notes=(*notes, *remarks.notes(work, columns, names, bool(dataset.results))),
        recipe=Recipe.of("clean", options, dataset.guesses.made),
        cleaned=cleaned,
        changes=changes,
        suspects=suspects,
        for_csv=editor.for_csv(),
        for_excel=editor.for_excel(),
        separator=editor.spelling.separator,
        prefers_xlsx=table.prefers_xlsx or options.xlsx,
        paths=table.paths,
    )


def _orders(
    ordered: bool | None, method: FillMethod, labels: Target | None, rows: Ints
) -> tuple[list[bool], str]:
    """Return what to test, and the reason if that is only one of the two."""
    if ordered is not None:
        return [bool(ordered)], "You asked for this."
    if method == "paper":
        return [False], "The paper's method never does."
    if labels and follows_labels(labels, rows):
        return [False], "They are sorted by the result, so they would give it away."
    return [False, True], ""


def _edited(editor: Editor, work: Restoration) -> tuple[CleanedColumn, ...]:
    """Make the changes, and return an account of each column."""
    table, columns, n_plots = editor.table, [], 0
    numbers = table.row_numbers() if table.files is None else np.arange(table.frame.height) + 1
    for edit, fill_error in zip(work.edits(), work.validation.errors, strict=True):
        editor.apply(edit)
        plotted = n_plots < _MOST_PLOTS and len(edit.changed) + len(edit.suspects) > 0
        n_plots += plotted
        unit = table.units.get(edit.column.name, "")
        columns.append(profile(edit, unit, fill_error, numbers if plotted else None))
    return tuple(columns)
