"""Learn a measurement in each fold and from all rows, and find its rules meanwhile."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon._excerpts import excerpt
from andon._progress import Progress
from andon._work import run_all
from andon.dataset.target import Measurement, Target
from andon.estimators.base import Measurements
from andon.estimators.predictor import Predictor
from andon.evidence.advice import Advice, advise
from andon.evidence.folds import Fold, Split
from andon.evidence.study import Study
from andon.evidence.training import most_threads, predict_rows
from andon.model.kinds import MEASURED_KINDS
from andon.model.levelled import Levelled

_MOST_CELLS, _MOST_ROWS, _FEWEST_ROWS = 1_500_000, 100_000, 10_000
_AMPLE_ROWS = 20_000  # To test on


def most_rows_learnt(study: Study) -> int:
    """By the saved model. The models that are only tested learn from half as many."""
    return int(np.clip(_MOST_CELLS // len(study.inputs), _FEWEST_ROWS, _MOST_ROWS))


def with_ample_folds(split: Split) -> Split:
    """A large table needs only a few of its folds. The latest is always among them."""
    count = max(-(-_AMPLE_ROWS * len(split.folds) // len(split.tested)), 2)
    chosen = np.unique(np.linspace(len(split.folds) - 1, 0, count, endpoint=False).round())
    folds = tuple(split.folds[int(place)] for place in chosen)
    return split if count >= len(split.folds) else replace(split, folds=folds)


@dataclass(frozen=True, slots=True)
class MeasuredOutcome:
    predictor: Predictor
    held_out: Floats  # For the tested rows, less their product's level
    advice: Advice | None  # None without limits


@dataclass(frozen=True, slots=True)
class MeasuredExperiment:
    study: Study
    values: Floats  # For the study's rows, less their product's level
    target: Measurement
    classes: Target | None  # Within and outside the limits, for the table's rows
    kind: str
    seed: int

    def carry_out(
        self, split: Split, settings: Mask | None, progress: Progress, cluster: str | None
    ) -> MeasuredOutcome:
        tasks: list[Callable[[], Any]] = [
            partial(self.learn, np.arange(len(self.values)), most_rows_learnt(self.study)),
            partial(self.advise, split, settings),
            *(partial(self.test, fold) for fold in split.folds),
        ]
        threads = most_threads(self.study)
        done = run_all(tasks, "Training and testing", progress, threads, cluster=cluster)
        predictor, advice, *held_out = done
        return MeasuredOutcome(self._levelled(predictor), np.concatenate(held_out), advice)

    def learn(self, rows: Ints, most: int) -> Predictor:
        rows = np.sort(np.random.default_rng(self.seed).permutation(rows)[:most])
        X = self.study.X if len(rows) == len(self.values) else excerpt(self.study.X, rows)
        data = Measurements(X, self.values[rows], np.ones(len(rows)), self.study.categorical)
        return MEASURED_KINDS[self.kind](data, self.seed)

    def test(self, fold: Fold) -> Floats:
        predictor = self.learn(fold.train, most_rows_learnt(self.study) // 2)
        return predict_rows(predictor, self.study, fold.test)[:, 0]

    def advise(self, split: Split, settings: Mask | None) -> Advice | None:
        if not (found := self.with_defects()):
            return None
        study, rows = found
        own = replace(split, groups=split.groups[rows], history=split.history.at(rows))
        return advise(study, own, settings, self.seed)

    def with_defects(self) -> tuple[Study, Ints] | None:
        """The parts that the limits are for, with those outside them as defects; and their rows."""
        if not self.classes:
            return None
        study = replace(self.study, target=self.classes.at(self.study.rows))
        rows = np.flatnonzero(study.target.labelled)
        if not len(rows):
            return None
        return (study if len(rows) == len(study.y) else study.at(rows)), rows

    def _levelled(self, predictor: Predictor) -> Predictor:
        products, levels = self.study.products, self.target.levels
        if levels is None or not products:
            return predictor
        by_code = np.full(len(products.usual) - 1, np.nanmean(levels))
        by_code[products.codes] = levels[self.study.rows]
        return Levelled(products.column, by_code, predictor)
