"""`update`: teach a saved model newly labelled parts, and show what that changed."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal, Unpack

import numpy as np
import polars as pl

from andon._arguments import check_seed
from andon._arrays import Floats, Ints
from andon._results import NOT_IN_SUMMARY
from andon._wording import percent, quoted
from andon._work import Progress, run_all, silent
from andon.diagnosis.calibrating import cross_calibrated, fit_calibration
from andon.diagnosis.candidates import most_threads, sampling_notes
from andon.diagnosis.findings import detection
from andon.diagnosis.folds import plan_split
from andon.diagnosis.further import learn_more, member_names
from andon.diagnosis.grading import Grader, confusion, grader_for, verdict
from andon.diagnosis.result import Detection
from andon.diagnosis.study import Study, study_of
from andon.errors import InputError
from andon.model.calibration import decide
from andon.model.encoding import UNSEEN, Input, encode, find_inputs
from andon.model.file import load
from andon.model.model import Model
from andon.tables.gap_codes import find_gap_codes
from andon.tables.labels import NO_DEFECT, UNLABELLED, Labels, OneClassError, label_key, read_labels
from andon.tables.reader import Source
from andon.tables.table import DeclaredRole, ReadOptions, Table

_VERDICTS = ("unusable", "weak", "usable")
_LEADING_SHARE = 0.1
_FAR_WIDER = 3
_CALIBRATION_PULL = 20.0  # A small batch only nudges the stated risks.


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    balanced_accuracy: float
    interval: tuple[float, float]
    detection: Detection | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Update:
    """The result of `update`. Both scores are on the new parts; `after` on those kept out."""

    job: ClassVar[str] = "update"

    source: str
    rows: int
    earlier_rows: int
    held_out: str
    before: Score
    after: Score
    change: Literal["better", "same", "worse"]
    learnt: tuple[str, ...]
    unchanged: tuple[str, ...]
    notes: tuple[str, ...]
    model: Model = field(repr=False, compare=False, metadata=NOT_IN_SUMMARY)
    paths: tuple[Path, ...] = field(repr=False, metadata=NOT_IN_SUMMARY)


def update(
    model: Model | str | Path,
    source: Source,
    *,
    group: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> Update:
    """Return a new model that has also learnt from `source`, which needs the target column.

    The old model and its file stay as they are. `group`, `seed` and the other options are as for
    `analyze`.
    """
    check_seed(seed)
    old = model if isinstance(model, Model) else load(model)
    learnt, frozen = (member_names(old.predictor, which) for which in (True, False))
    if not learnt:
        raise InputError(
            f"A {old.name} model cannot learn from new parts alone; the committee, bayes and "
            "network can. Run 'andon analyze OLD_FILE NEW_FILE' to learn afresh from both."
        )
    progress("Reading the table", 0, 1)
    hints: dict[str, DeclaredRole] = dict.fromkeys(old.target, "category")
    table = old.read(source, hints=hints | ({group: "id"} if group else {}), **options)
    study = _new_parts(old, table, group, find_codes=options.get("missing") is None)
    table = table.without_rows()  # The study has them now.
    split = plan_split(study, "blocks", seed)
    grader = grader_for(study, split, seed)
    rows = [None, *(fold.train for fold in split.folds)]
    tasks = [partial(learn_more, old, study, own, seed) for own in rows]
    predictor, *by_fold = run_all(tasks, "Learning and testing", progress, most_threads(study))

    held_out = [p.predict(study.X[f.test]) for p, f in zip(by_fold, split.folds, strict=True)]
    weighted = np.concatenate(held_out)
    as_it_was = np.concatenate([old.predictor.predict(study.X[f.test]) for f in split.folds])
    before = _score(old, grader, as_it_was, old.calibration.apply(as_it_was))
    real = cross_calibrated(held_out, grader.y, old.calibration, _CALIBRATION_PULL)
    after = _score(old, grader, weighted, real)
    # The old verdict stands unless the new parts rule it out. They cannot raise it, since the old
    # model may have learnt from them.
    at_best = verdict((after.interval[1],) * 2, grader.chance)[0]
    gain = after.balanced_accuracy - before.balanced_accuracy
    margin = max(0.01, (after.interval[1] - after.interval[0]) / 2)
    counts = old.class_counts + study.counts
    new = replace(
        old,
        verdict=min(old.verdict, at_best, key=_VERDICTS.index),
        inputs=tuple(map(_widened, study.inputs, study.X.T)),
        distributions=old.distributions.including(study.X, len(study.y) / counts.sum()),
        class_counts=counts,
        calibration=fit_calibration(weighted, grader.y, old.calibration, _CALIBRATION_PULL),
        predictor=predictor,
    )
    return Update(
        source=table.name,
        rows=len(study.y),
        earlier_rows=int(old.class_counts.sum()),
        held_out=split.held_out,
        before=before,
        after=after,
        change="better" if gain > margin else "worse" if gain < -margin else "same",
        learnt=(
            *learnt,
            *["the committee's weights"] * (old.name == "committee"),
            "the stated risks",
            "the ranges",
        ),
        unchanged=(*frozen, "the rules", "the process window", "the bins", "the categories"),
        notes=(
            *_cautions(old, new, study),
            *table.notes,
            *study.notes,
            *split.notes,
            *sampling_notes(split),
        ),
        model=new,
        paths=(*table.paths, *(() if isinstance(model, Model) else (Path(model).expanduser(),))),
    )


def _new_parts(model: Model, table: Table, group: str | None, *, find_codes: bool) -> Study:
    labels = _known_labels(model, table)
    notes = [note for note in labels.notes if "--good" not in note]
    columns = find_inputs(model.inputs, table.frame)
    inputs = []
    for column, cells in zip(model.inputs, columns, strict=True):
        if find_codes and (found := _new_gap_codes(column, cells)):
            notes.append(
                f"Read {quoted(f'{code:.12g}' for code in found)} as a gap in '{column.name}' "
                "(--missing sets the codes, or none)."
            )
        else:
            found = table.gap_codes.get(cells.name, ())
        inputs.append(replace(column, gap_codes=tuple(sorted({*column.gap_codes, *found}))))
    X = encode(inputs, columns)
    for column, share, blank in zip(inputs, model.influence, np.isnan(X).mean(axis=0), strict=True):
        if share >= _LEADING_SHARE and blank > 0.5 and not column.had_gaps:
            raise InputError(
                f"'{column.name}' matters to the model, but is blank in most new parts."
            )
    if names := [c.name for c, x in zip(inputs, X.T, strict=True) if c.categories and UNSEEN in x]:
        notes.append(
            f"Took new categories in {quoted(names)} as gaps; only 'andon analyze' learns them."
        )
    return study_of(table, labels, tuple(inputs), X, notes, group=group)


def _known_labels(model: Model, table: Table) -> Labels:
    """Number the new parts' labels as the model does."""
    # Naming a label stops the guessing, so a blank is a good part only if it was one in training.
    named = [NO_DEFECT] if NO_DEFECT in model.good else model.classes[:1]
    try:
        labels = read_labels(table.frame, model.target, named, good_may_lack=True)
    except OneClassError as error:
        raise InputError(
            f"{error.found} To learn and test, an update needs good and defective parts alike."
        ) from None
    known = {label_key(name): k for k, name in enumerate(model.classes)}
    if new := [name for name in labels.classes if label_key(name) not in known]:
        raise InputError(
            f"The model has never seen {quoted(new)}; it knows {quoted(model.classes, 12)}. A new "
            "class needs a new model: run 'andon analyze OLD_FILE NEW_FILE' on both tables. Or "
            "relabel or remove those rows, and update again."
        )
    renumbered: Ints = np.array([*(known[label_key(c)] for c in labels.classes), UNLABELLED])
    return replace(labels, classes=model.classes, good=model.good, codes=renumbered[labels.codes])


def _new_gap_codes(column: Input, cells: pl.Series) -> tuple[float, ...]:
    """Judge by the training range too, since a dead sensor may give nothing but its code."""
    if column.categories:
        return ()
    values = np.append(column.encode(cells), np.linspace(column.low, column.high, 30))
    codes = find_gap_codes([pl.Series(cells.name, values, nan_to_null=True)]).get(cells.name, ())
    # Far from the old range, 99 is as likely to be a new setting.
    return tuple(c for c in codes if not (column.low <= c <= column.high or 0 < c < 100))


def _cautions(old: Model, new: Model, study: Study) -> Iterator[str]:
    """What the update changed that its scores do not show."""
    if new.verdict != old.verdict:
        yield f"The score on the new parts lowers the verdict from {old.verdict} to {new.verdict}."
    if stretched := [
        f"'{now.name}' {now.show_range(now.low, now.high)} "
        f"(before: {was.show_range(was.low, was.high)})"
        for was, now in zip(old.inputs, new.inputs, strict=True)
        if now.high - now.low > _FAR_WIDER * (was.high - was.low)
    ]:
        yield (
            f"The new model accepts far wider readings: {'; '.join(stretched[:3])}"
            f"{' and more' if stretched[3:] else ''}. If that is another unit or a sensor's fault, "
            "correct the table and update the old model again."
        )
    usual, rate = (own[~old.is_good].sum() / own.sum() for own in (old.class_counts, study.counts))
    by_chance = 4 * np.sqrt(usual * (1 - usual) / len(study.y))
    if rate - usual > max(by_chance, usual):
        yield (
            f"Of the new parts {percent(rate)} are defective, against {percent(usual)} before, and "
            "the stated risks follow them. If these parts were picked out, such as the flagged "
            "ones, update with all parts of a period instead."
        )


def _score(model: Model, grader: Grader, weighted: Floats, real: Floats) -> Score:
    likeliest = weighted.argmax(axis=1)
    decided = decide(weighted, real, model.is_good, model.flag_from)
    return Score(
        balanced_accuracy=grader.score(likeliest),
        interval=grader.interval(likeliest),
        detection=detection(confusion(grader.y, decided, len(model.classes)), model.is_good),
    )


def _widened(column: Input, values: Floats) -> Input:
    """Take in readings near the old range or near most new ones, but no slipped decimal point."""
    values = values[~np.isnan(values)]
    if column.categories or not len(values):
        return column
    ranges = np.array(
        [(column.low, column.high), np.quantile(values, [0.15, 0.85], method="nearest")]
    )
    reach = (column.high - column.low) / 2
    near = values[
        ((values >= ranges[:, :1] - reach) & (values <= ranges[:, 1:] + reach)).any(axis=0)
    ]
    return replace(
        column, low=float(near.min(initial=column.low)), high=float(near.max(initial=column.high))
    )
