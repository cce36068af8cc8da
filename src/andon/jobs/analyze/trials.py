"""Train each classifier in a fold, and collect what it says of the rows that it did not see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon._progress import Progress
from andon._work import run_all
from andon.estimators.base import Learner, TrainingSet
from andon.estimators.committee.learner import CommitteeLearner
from andon.estimators.committee.weighing import Audition
from andon.estimators.predictor import Predictor
from andon.evidence.advice import Advice, advise
from andon.evidence.folds import Fold, Split, shuffled_folds
from andon.evidence.importance import Losses, permutation_importance
from andon.evidence.scores import Grader
from andon.evidence.study import Study
from andon.evidence.training import most_threads, predict_rows, training_set
from andon.jobs.analyze.external_estimators import ExternalEstimator
from andon.model.kinds import KINDS

BASELINE = "always the commonest class"
Learnt = TypeVar("Learnt")


@dataclass(frozen=True, slots=True)
class Trial:
    """One classifier's answers for held-out rows, and the time that it took."""

    decided: Ints
    training_seconds: float = 0.0
    prediction_seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class FoldResult:
    trials: dict[str, Trial]
    raw: Floats  # This and the next are of the chosen classifier.
    losses: Losses
    shuffled_answers: Ints


@dataclass(frozen=True, slots=True)
class ExperimentResult:
    fitted: dict[str, Predictor]  # On all rows: the chosen classifier and the readable ones
    folds: list[FoldResult]
    advice: Advice
    shuffled_y: Ints

    def shuffled_score(self, grader: Grader) -> float:
        answers = np.concatenate([fold.shuffled_answers for fold in self.folds])
        return replace(grader, y=self.shuffled_y).score(answers)


@dataclass(frozen=True, slots=True)
class Experiment:
    study: Study
    chosen: str
    balance: bool
    seed: int
    external_estimators: Sequence[ExternalEstimator] = ()

    def carry_out(
        self, split: Split, settings: Mask | None, progress: Progress, cluster: str | None
    ) -> ExperimentResult:
        readable = [name for name, kind in KINDS.items() if kind.is_readable]
        names = list(dict.fromkeys([self.chosen, *readable]))
        shuffled = shuffled_folds(self.study.y, self.seed)[: len(split.folds)]
        stages: list[list[Callable[[], Any]]] = [
            [partial(advise, self.study, split, settings, self.seed)],
            [partial(self.test, *pair) for pair in zip_longest(split.folds, shuffled)],
            [partial(self.learn, name) for name in names],
        ]
        tasks, threads = list(chain(*stages)), most_threads(self.study)
        done = iter(run_all(tasks, "Training and testing", progress, threads, cluster=cluster))
        (advice,), folds, fitted = ([next(done) for _ in stage] for stage in stages)
        y = self.study.y[np.concatenate([fold.test for fold in shuffled])]
        return ExperimentResult(dict(zip(names, fitted, strict=True)), folds, advice, y)

    def test(self, fold: Fold, shuffled: Fold | None) -> FoldResult:
        """A `shuffled` fold is tested along with this one, since it can share the audition."""
        data = training_set(self.study, fold.train, self.balance)
        learnt, heard = self._learn_all(data)
        commonest = data.class_counts.argmax()
        del data
        trials = {}
        for name, (predictor, seconds) in learnt.items():
            start = perf_counter()
            raw = predict_rows(predictor, self.study, fold.test)
            trials[name] = Trial(raw.argmax(axis=1), seconds, perf_counter() - start)
            if name == self.chosen:
                details = raw, permutation_importance(predictor, self.study, fold, self.seed)
        trials[BASELINE] = Trial(np.full(len(fold.test), commonest))
        del learnt
        answers = self._decide(shuffled, heard) if shuffled else np.arange(0)
        return FoldResult(trials, *details, answers)

    def _learn_all(
        self, data: TrainingSet
    ) -> tuple[dict[str, tuple[Predictor, float]], Audition | None]:
        """Return each predictor with its seconds. The committee takes over its members."""
        learners: dict[str, Any] = {name: self._learner(name) for name in KINDS}
        learners |= {external.name: external for external in self.external_estimators}
        committee = learners.pop("committee")
        heard, seconds = _timed(committee.audition, data)  # First, while few models take memory
        learnt = {name: _timed(learner.learn, data) for name, learner in learners.items()}
        ready = [(learners[name], learnt[name][0]) for name in KINDS if name in learnt]
        blend, more = _timed(partial(committee.learn, ready=ready, heard=heard), data)
        members = blend.members
        seconds += more + sum(
            time for own, time in learnt.values() if any(own is m for m in members)
        )
        return {"committee": (blend, seconds), **learnt}, heard

    def learn(self, name: str) -> Predictor:
        return self._learner(name).learn(training_set(self.study, None, self.balance))

    def _learner(self, name: str) -> Learner:
        kind = KINDS[name]
        return kind.learner(self.seed, **({} if name == self.chosen else kind.when_compared))

    def _decide(self, fold: Fold, heard: Audition | None) -> Ints:
        """The chosen classifier's answers alone."""
        learner = self._learner(self.chosen)
        data = training_set(self.study, fold.train, self.balance)
        predictor = (
            learner.learn(data, heard=heard)
            if isinstance(learner, CommitteeLearner)
            else learner.learn(data)
        )
        del data
        decided: Ints = predict_rows(predictor, self.study, fold.test).argmax(axis=1)
        return decided


def _timed(learn: Callable[[TrainingSet], Learnt], data: TrainingSet) -> tuple[Learnt, float]:
    start = perf_counter()
    return learn(data), perf_counter() - start


def pooled(results: Sequence[FoldResult], name: str) -> Trial:
    """Join a classifier's folds, with its mean training time and its whole prediction time."""
    trials = [result.trials[name] for result in results]
    return Trial(
        np.concatenate([trial.decided for trial in trials]),
        sum(trial.training_seconds for trial in trials) / len(trials),
        sum(trial.prediction_seconds for trial in trials),
    )
