"""Further training of a saved predictor: which parts of it can learn, and how."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon._progress import Progress
from andon._work import run_all
from andon.estimators.base import IncrementalLearner, TrainingSet
from andon.estimators.committee.blend import Blend
from andon.estimators.committee.weighing import reweighed
from andon.estimators.predictor import Predictor
from andon.evidence.folds import Fold, Split
from andon.evidence.study import Study
from andon.evidence.training import training_set
from andon.model.columns import Input
from andon.model.decision import Decision
from andon.model.inputs import Inputs
from andon.model.kinds import Kind, kind_of
from andon.model.model import Model

FOLD_ROWS = 30_000  # The most that a model learns from for a test
_AMPLE_ROWS = 30
_SMALL_BYTES = 2**24


def scarce_classes(earlier: Floats, counts: Ints) -> Mask:
    """The classes that new rows lack, or hold far fewer of than the earlier ones would suggest."""
    return np.asarray(counts < np.minimum(earlier / earlier.sum() * counts.sum() / 2, _AMPLE_ROWS))


def scarce_products(model: Model, X: Floats) -> tuple[str, ...]:
    """As `scarce_classes`, for the products."""
    j = model.product if model.sized_by is None else model.sized_by
    return () if j is None else scarce_categories(model, X, j)


def scarce_categories(model: Model, X: Floats, j: int) -> tuple[str, ...]:
    known = model.inputs.distributions
    codes = known.bins.points[j, : known.bins.counts[j]]
    counts = np.array([np.count_nonzero(X[:, j] == code) for code in codes])
    scarce = scarce_classes(known.shares[j, : len(codes)], counts)
    return tuple(map(model.inputs[j].show, codes[scarce]))


def with_ranges_of(inputs: Inputs, study: Study, share: float) -> Inputs:
    """Take the new parts, which make up `share` of all, for usual from now on."""
    return replace(
        inputs,
        columns=tuple(map(_widened, study.inputs, study.X.T)),
        distributions=inputs.distributions.including(study.X, share),
    )


def _widened(column: Input, values: Floats) -> Input:
    """Take in readings near the old range, but no slipped decimal point in a minor input."""
    if column.categories:
        return column
    reach = (column.high - column.low) / 2
    near = values[(values >= column.low - reach) & (values <= column.high + reach)]
    low, high = near.min(initial=column.low), near.max(initial=column.high)
    return replace(column, low=float(low), high=float(high))


def member_names(predictor: Predictor, learning: bool, in_full: bool = True) -> list[str]:
    """Name the members that can learn from new rows alone, or those that cannot."""
    members = predictor.members if isinstance(predictor, Blend) else (predictor,)
    kinds = filter(None, dict.fromkeys(map(kind_of, members)))
    return [kind.title for kind in kinds if _learns(kind, in_full) == learning]


def learn_more(
    model: Model, study: Study, split: Split, seed: int, in_full: bool, progress: Progress
) -> tuple[Predictor, list[Floats]]:
    """Return what all rows teach, and for each fold the answers of what its own rows teach.

    Unless `in_full`, only the members that cannot forget learn.
    """
    decision, old = model.decision, model.predictor
    assert isinstance(decision, Decision)
    members = old.members if isinstance(old, Blend) else (old,)

    def data_of(study: Study, rows: Ints | None) -> TrainingSet:
        return training_set(study, rows, decision.balanced, decision.class_counts, FOLD_ROWS)

    def taught(rows: Ints | None) -> tuple[Predictor, ...]:
        data = data_of(study, rows)
        return tuple(_continued(member, seed, in_full, data) for member in members)

    def test(fold: Fold) -> None:
        learnt, X = taught(fold.train), study.X[fold.test]
        answers[fold.test] = np.hstack([member.predict(X) for member in learnt])

    answers = np.zeros((len(study.y), len(members) * len(model.classes)))
    tasks: list[Callable[[], Any]] = [partial(taught, None)]
    tasks += [partial(test, fold) for fold in split.folds]
    # Each thread needs about as much memory as its fold. Together they may equal the table.
    fold_bytes = min(len(split.folds[0].train), FOLD_ROWS) * study.X[0].nbytes
    n_threads = max(study.X.nbytes, _SMALL_BYTES) // fold_bytes
    learnt = run_all(tasks, "Learning and testing", progress, n_threads)[0]
    if not isinstance(old, Blend):
        return learnt[0], [answers[fold.test] for fold in split.folds]
    is_tested = np.asarray(answers.any(axis=1))

    def weighed(rows: Ints) -> Blend:
        """A member that cannot learn loses weight if the process has left it behind."""
        if not (in_full and len(rows := rows[is_tested[rows]])):
            return old
        return reweighed(old, data_of(replace(study, X=answers), rows))

    by_fold = [
        weighed(fold.train).combine(np.hsplit(answers[fold.test], len(members)).__getitem__)
        for fold in split.folds
    ]
    return replace(weighed(split.tested), members=learnt), by_fold


def _learns(kind: Kind, in_full: bool) -> bool:
    return kind.learns_more and (in_full or kind.learns_classes_apart)


def _continued(predictor: Predictor, seed: int, in_full: bool, data: TrainingSet) -> Predictor:
    if (kind := kind_of(predictor)) and _learns(kind, in_full):
        return cast(IncrementalLearner[Predictor], kind.learner(seed)).learn_more(predictor, data)
    return predictor
