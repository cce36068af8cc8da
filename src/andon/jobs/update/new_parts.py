"""The newly labelled parts, read as the model reads them."""

from dataclasses import replace

import numpy as np
import polars as pl

from andon._arrays import Floats, Mask
from andon.dataset.dataset import Dataset
from andon.dataset.rows import RowNames
from andon.dataset.target import Target, read_known_target, result_cells
from andon.errors import InputError
from andon.evidence.study import Study, study_of
from andon.guesses import Guesses
from andon.jobs.update.new_measurements import new_measurements
from andon.jobs.update.options import UpdateOptions
from andon.messages import counted, quoted, say
from andon.model.columns import UNSEEN, Input, encode, find_inputs
from andon.model.estimate import Estimate
from andon.model.model import Model
from andon.model.remarks import joined
from andon.model.status import Judgement, judge
from andon.tables.gap_codes import find_gap_codes
from andon.tables.names import find_column, matching_columns
from andon.tables.options import DeclaredRole
from andon.tables.table import Table

_FEWEST_ROWS = 10


def new_dataset(model: Model, options: UpdateOptions) -> Dataset:
    """New parts are tested by the model's own group and time, where they have those columns."""
    habits = model.inputs.habits
    hints: dict[str, DeclaredRole] = dict.fromkeys(
        model.target, "number" if model.quantity else "category"
    )
    hints |= {group: "id"} if (group := options.group or habits.group) else {}
    hints |= {habits.time: "time"} if habits.time else {}
    table = model.inputs.read(options.source, options, hints)
    if isinstance(model.decision, Estimate):
        target: Target = new_measurements(model, model.decision, table)
    else:
        target = read_known_target(result_cells(table, model.target), model.decision)
    if len(found := np.compress(target.counts > 0, target.classes).tolist()) < 2:
        raise InputError(
            f"{quoted(target.columns)} holds {f'only {quoted(found)}' if found else 'no labels'}. "
            "To learn and test, an update needs good and defective parts alike."
        )

    def present(name: str | None) -> str | None:
        found = matching_columns(table.frame.columns, name) if name else []
        return next((name for name in found if table.frame[name].count()), None)

    return Dataset(
        table=table,
        guesses=Guesses(options.recalled, table.guesses),
        results=target.columns,
        target=target,
        group=find_column(table.frame.columns, options.group) if options.group else present(group),
        given_time=present(habits.time),
    )


def new_parts(model: Model, dataset: Dataset, *, find_codes: bool) -> Study:
    table, notes = dataset.table, list[str]()
    columns = find_inputs(model.inputs, table.frame)
    inputs = []
    for column, cells in zip(model.inputs, columns, strict=True):
        if find_codes and (found := _new_gap_codes(column, cells)):
            codes = quoted(f"{code:.12g}" for code in found)
            note = say("Read {} as a gap in '{}'", codes, column.name)
            notes.append(note + say(" ({missing} sets the codes, or none)."))
        else:
            found = table.gap_codes.get(cells.name, ())
        inputs.append(replace(column, gap_codes=tuple(sorted({*column.gap_codes, *found}))))
    X = encode(inputs, columns)
    if (is_old := _already_learnt(model, dataset, X, notes)).any():
        dataset, X = _at(dataset, ~is_old), X[~is_old]
        columns = [cells.filter(~is_old) for cells in columns]
    missed = model.tolerances.missed
    for column, is_missed, blank in zip(inputs, missed, np.isnan(X).mean(axis=0), strict=True):
        if is_missed and blank > 0.5:
            raise InputError(
                f"'{column.name}' matters to the model, but is blank in most new parts."
            )
    judgement = judge(model, X, columns)
    if (j := model.product) is not None:  # Its readings would be learnt as those of the others.
        is_new = X[:, j] == UNSEEN
        names_given = columns[j].filter(is_new).cast(pl.String)
        judgement.fatal.add(is_new, joined(f"{inputs[j].name} '", names_given, "' is new"))
    dataset, X = _without_unjudged(dataset, X, judgement, notes)
    assert dataset.classes
    if names := [c.name for c, x in zip(inputs, X.T, strict=True) if c.categories and UNSEEN in x]:
        notes.append(
            say("Took new categories in {} as gaps; only {job:analyze} learns them.", quoted(names))
        )
    return study_of(dataset, dataset.classes, tuple(inputs), X, notes)


def _new_gap_codes(column: Input, cells: pl.Series) -> tuple[float, ...]:
    """Judge by the training range too, since a dead sensor may give nothing but its code."""
    if column.categories:
        return ()
    values = np.append(column.encode(cells), np.linspace(column.low, column.high, 30))
    codes = find_gap_codes([pl.Series(cells.name, values, nan_to_null=True)]).get(cells.name, ())
    # Far from the old range, 99 is as likely to be a new setting.
    return tuple(c for c in codes if not (column.low <= c <= column.high or 0 < c < 100))


def _already_learnt(model: Model, dataset: Dataset, X: Floats, notes: list[str]) -> Mask:
    """Such parts would count twice, and both scores would be too high."""
    assert dataset.classes
    table, target, learnt = dataset.table, dataset.classes, model.inputs.learnt
    if not learnt or not (is_old := learnt.known(X) & target.labelled).any():
        return np.zeros(len(X), dtype=np.bool_)
    first = RowNames(table).name(int(is_old.argmax()))
    which = f"{counted(int(is_old.sum()), 'part')} that the model has already learnt from"
    if not _is_enough(target.at(~is_old)):
        raise InputError(
            f"Too little is new: the table has {which}, such as {first}. Give parts made since "
            + say("then. If you corrected labels, run {job:analyze} on the corrected table.")
        )
    notes.append(f"Left out {which}, such as {first}.")
    return is_old


def _is_enough(target: Target) -> bool:
    return bool(np.count_nonzero(target.counts) > 1 and target.counts.sum() >= _FEWEST_ROWS)


def _without_unjudged(
    dataset: Dataset, X: Floats, judgement: Judgement, notes: list[str]
) -> tuple[Dataset, Floats]:
    """A part that the model cannot judge may be misread, or in another unit."""
    assert dataset.classes
    table, target = dataset.table, dataset.classes
    usable = target.labelled & ~np.isnan(X).all(axis=1)
    if not len(rows := np.flatnonzero(usable & judgement.fatal.rows)):
        return dataset, X
    kept, first = ~np.isin(np.arange(len(X)), rows), int(rows[0])
    which = (
        f"{counted(len(rows), 'part')} that the model cannot judge, such as "
        f"{RowNames(table).name(first)}: {judgement.fatal.text[first]}."
    )
    if 2 * len(rows) > usable.sum() or not _is_enough(target.at(kept & usable)):
        raise InputError(
            f"Too little is left to learn from without the {which} If the table was misread or is "
            + say("in another unit, correct it. If the process or the product has changed, run ")
            + say("{job:analyze} on the old and the new table together.")
        )
    notes.append(f"Did not learn from {which}")
    return _at(dataset, kept), X[kept]


def _at(dataset: Dataset, kept: Mask) -> Dataset:
    assert dataset.classes
    return replace(dataset, table=_rows_of(dataset.table, kept), target=dataset.classes.at(kept))


def _rows_of(table: Table, kept: Mask) -> Table:
    rows = np.flatnonzero(kept)
    return replace(
        table,
        frame=table.frame[rows],
        originals={n: tuple(o.at(rows) for o in own) for n, own in table.originals.items()},
        lines=pl.Series(table.row_numbers(rows)),
        files=None if table.files is None else table.files[rows],
    )
