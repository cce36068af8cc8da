"""Train a classifier on some of a study's rows."""

import numpy as np

from andon._arrays import LARGE_BLOCK, Floats, Ints, blocks
from andon._excerpts import excerpt
from andon.estimators.base import TrainingSet, class_weights, thinned
from andon.estimators.predictor import Predictor
from andon.evidence.folds import Split
from andon.evidence.study import Study

_MOST_FOLD_ROWS = 200_000
_LARGE_TABLE_BYTES = 50_000_000


def training_set(
    study: Study,
    rows: Ints | None,
    balance: bool,
    earlier_counts: Floats | float = 0.0,
    most: int = _MOST_FOLD_ROWS,
) -> TrainingSet:
    """Return all rows, or those of a fold. A very large fold is thinned, commonest class first."""
    X, y, weights = study.X, study.y, np.ones(len(study.y))
    if rows is not None:
        rows, weights = thinned(rows, y, most)
        X, y = excerpt(X, rows), y[rows]
    counts = np.bincount(y, weights, len(study.classes)).astype(np.float64) + earlier_counts
    by_class = class_weights("balanced" if balance else None, study.classes, counts)
    return TrainingSet(X, y, weights, by_class, study.categorical, earlier_counts)


def predict_rows(predictor: Predictor, study: Study, rows: Ints) -> Floats:
    """Block by block, since the tested rows can be a large part of the table."""
    parts = blocks(len(rows), len(study.inputs), LARGE_BLOCK)
    return np.concatenate([predictor.predict(study.X[rows[part]]) for part in parts])


def sampling_notes(split: Split, most: int = _MOST_FOLD_ROWS) -> list[str]:
    if max(len(fold.train) for fold in split.folds) <= most:
        return []
    return [
        f"For testing, each model learnt from a sample of {most:,} rows that spares "
        "the rare classes. The saved model was given all rows."
    ]


def most_threads(study: Study) -> int | None:
    """Each thread needs about as much memory as its fold, so a large table gets few."""
    return 2 if study.X.nbytes > _LARGE_TABLE_BYTES else None
