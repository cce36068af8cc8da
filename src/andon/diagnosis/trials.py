"""Train each classifier in a fold, and collect what it says of the rows that it did not see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone

from andon._arrays import Floats, Ints, Mask
from andon._work import Progress, run_all
from andon.diagnosis.advice.advise import Advice, advise
from andon.diagnosis.candidates import COMMITTEE_MEMBERS, most_threads, training_set
from andon.diagnosis.folds import Fold, Split, shuffled_folds
from andon.diagnosis.grading import Grader
from andon.diagnosis.guests import Guest
from andon.diagnosis.importance import Losses, scramble
from andon.diagnosis.study import Study
from andon.estimators.base import Classifier, TrainingSet
from andon.estimators.predictor import Predictor

BASELINE = "always the commonest class"
_READABLE = ("tree", "neurofuzzy", "heuristic")


@dataclass(frozen=True, slots=True)
class Trial:
    """One classifier's answers for held-out rows, and the time that it took."""

    decided: Ints
    training_seconds: float = 0.0
    prediction_seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class FoldResult:
    trials: dict[str, Trial]
    weighted: Floats  # This and the next are of the chosen classifier.
    losses: Losses


@dataclass(frozen=True, slots=True)
class Outcome:
    fitted: dict[str, Predictor]  # On all rows: the chosen classifier and the readable ones
    folds: list[FoldResult]
    advice: Advice
    shuffled_y: Ints
    shuffled_answers: Ints

    def shuffled_score(self, grader: Grader) -> float:
        return replace(grader, y=self.shuffled_y).score(self.shuffled_answers)


@dataclass(frozen=True, slots=True)
class Experiment:
    study: Study
    classifiers: Mapping[str, Classifier]
    chosen: str
    balance: bool
    seed: int
    guests: Sequence[Guest] = ()

    def carry_out(
        self, split: Split, settings: Mask | None, progress: Progress, cluster: str | None
    ) -> Outcome:
        names = list(dict.fromkeys([self.chosen, *_READABLE]))
        shuffled = shuffled_folds(self.study.y, self.seed)
        stages: list[list[Callable[[], Any]]] = [
            [partial(self.learn, name) for name in names],
            [partial(advise, self.study, split, settings, self.seed)],
            [partial(self.test, fold) for fold in split.folds],
            [partial(self.decide, fold) for fold in shuffled],
        ]
        tasks, threads = list(chain(*stages)), most_threads(self.study)
        done = iter(run_all(tasks, "Training and testing", progress, threads, cluster=cluster))
        fitted, (advice,), folds, answers = ([next(done) for _ in stage] for stage in stages)
        y = self.study.y[np.concatenate([fold.test for fold in shuffled])]
        by_name = dict(zip(names, fitted, strict=True))
        return Outcome(by_name, folds, advice, y, np.concatenate(answers))

    def test(self, fold: Fold) -> FoldResult:
        data, X = training_set(self.study, fold.train, self.balance), self.study.X[fold.test]
        trials = {}
        for name, (predictor, seconds) in self._learn_all(data).items():
            start = perf_counter()
            weighted = predictor.predict(X)
            trials[name] = Trial(weighted.argmax(axis=1), seconds, perf_counter() - start)
            if name == self.chosen:
                details = weighted, scramble(predictor, self.study, fold, self.seed)
        trials[BASELINE] = Trial(np.full(len(X), data.class_counts.argmax()))
        return FoldResult(trials, *details)

    def _learn_all(self, data: TrainingSet) -> dict[str, tuple[Predictor, float]]:
        """Return each predictor with its seconds. The committee takes over its members."""
        learners: dict[str, Any] = {name: clone(own) for name, own in self.classifiers.items()}
        learners |= {guest.name: guest for guest in self.guests}
        committee = learners.pop("committee")
        learnt = {name: _timed(learner.learn, data) for name, learner in learners.items()}
        members, times = zip(*(learnt[name] for name in COMMITTEE_MEMBERS), strict=True)
        blend, seconds = _timed(committee.learn, data, members)
        return {"committee": (blend, seconds + sum(times)), **learnt}

    def learn(self, name: str, rows: Ints | None = None) -> Predictor:
        """Train one classifier on some rows, or on all."""
        data = training_set(self.study, rows, self.balance)
        predictor: Predictor = clone(self.classifiers[name]).learn(data)
        return predictor

    def decide(self, fold: Fold) -> Ints:
        """The chosen classifier's answers alone."""
        weighted = self.learn(self.chosen, fold.train).predict(self.study.X[fold.test])
        decided: Ints = weighted.argmax(axis=1)
        return decided


def _timed(learn: Callable[..., Predictor], *arguments: object) -> tuple[Predictor, float]:
    start = perf_counter()
    return learn(*arguments), perf_counter() - start


def pooled(results: Sequence[FoldResult], name: str) -> Trial:
    """Join a classifier's folds, with its mean training time and its whole prediction time."""
    trials = [result.trials[name] for result in results]
    return Trial(
        np.concatenate([trial.decided for trial in trials]),
        sum(trial.training_seconds for trial in trials) / len(trials),
        sum(trial.prediction_seconds for trial in trials),
    )
