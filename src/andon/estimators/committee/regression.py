"""Train and weigh the members of a committee for a measurement."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import nnls

from andon._arrays import Floats, Mask
from andon._work import run_all
from andon.estimators.base import Measurements, Seed, as_random_state
from andon.estimators.bins import row_sample
from andon.estimators.committee.blend import Blend
from andon.estimators.committee.weighing import FOLDS, MOST_ROWS, with_copies_together
from andon.estimators.forest.boosting import DEEP, SHALLOW, boost, staged_predictions, stages
from andon.estimators.forest.growing import Plan
from andon.estimators.neural.regression import RegressionLearner
from andon.estimators.neural.ridge import fit_ridge
from andon.estimators.predictor import Predictor, as_shares
from andon.estimators.screening import WIDE

_STRETCHES = 30  # Neighbouring rows are often alike, so whole stretches are held out.
_STARTING_ROWS = 50  # The starting weights count as much as this many rows of evidence.
_KEENNESS = 8  # A member that errs a tenth more starts with about a fifth of the weight.
_AS_GOOD = 1.1
_ROWS_PER_COLUMN = 10
_LEAST_WEIGHT = 0.02
_MOST_GROWTH = 3.0  # Of the trees that suited a sample, to those for all rows


def learn_committee(data: Measurements, random_state: Seed) -> Blend:
    """Learn from rows that are already checked. The predictor has one output.

    Trees follow a slope only in steps. So each forest is one half of a member, whose other half is
    the ridge regression.
    """
    seed, line = as_random_state(random_state).randint(2**31), fit_ridge(data)
    sample = data.take(row_sample(len(data.X), MOST_ROWS))
    folds = np.arange(len(sample.X)) * _STRETCHES // len(sample.X) % FOLDS
    if len(sample.X) < _STRETCHES:
        folds = np.arange(len(sample.X)) % FOLDS
    folds = with_copies_together(folds, sample.X)
    if len(np.unique(folds)) < FOLDS:  # Too few rows to tell the members apart
        return Blend((line,), np.ones(1))
    splits = [_Split.of(sample, folds == k) for k in range(FOLDS)]
    members = _Boosted(DEEP, seed), _Boosted(SHALLOW, seed + 1), _Network(seed)
    trials = [*(member.try_out for member in members), _line_alone]
    by_stage = run_all([partial(_held_out_misses, trial, splits) for trial in trials])
    best = [_last_good_stage(misses) for misses in by_stage]
    weights = _least_squares([own[stage] for own, stage in zip(by_stage, best, strict=True)])
    weights[weights < _LEAST_WEIGHT] = 0
    weights[:2] /= 2
    weights[-1] += weights[:2].sum()
    growth = min(np.sqrt(len(data.X) / len(splits[0].training.X)), _MOST_GROWTH)
    kept = np.flatnonzero(weights[:-1])
    fitted = run_all([partial(members[n].learn, data, line, best[n], growth) for n in kept])
    fitted += [line] if weights[-1] else []
    return Blend(tuple(fitted), as_shares(weights[weights > 0]))


@dataclass(frozen=True, slots=True)
class _Split:
    training: Measurements
    test: Measurements
    line: Predictor

    @classmethod
    def of(cls, data: Measurements, is_tested: Mask) -> Self:
        training = data.take(np.flatnonzero(~is_tested))
        return cls(training, data.take(np.flatnonzero(is_tested)), fit_ridge(training))


@dataclass(frozen=True, slots=True)
class _Boosted:
    plan: Plan
    seed: int

    def try_out(self, split: _Split) -> Floats:
        forest = boost(_other_half(split.training, split.line), self.plan, self.seed)
        by_stage = staged_predictions(forest, stages(self.plan), split.test.X)
        return np.asarray((by_stage + _line_alone(split)) / 2)

    def learn(self, data: Measurements, line: Predictor, stage: int, growth: float) -> Predictor:
        """More rows than were tried bear more trees, by the factor `growth`."""
        plan = replace(self.plan, n_trees=round(stages(self.plan)[stage] * growth))
        return boost(_other_half(data, line), plan, self.seed)


@dataclass(frozen=True, slots=True)
class _Network:
    seed: int

    def try_out(self, split: _Split) -> Floats:
        return self.learn(split.training, split.line).predict(split.test.X).T

    def learn(self, data: Measurements, line: Predictor, *_: object) -> Predictor:
        """It would drown in a wide table, so it gets the columns that the line leans on most."""
        ranks = np.argsort(np.argsort(-line.reliance(), kind="stable"))
        kept = ranks < max(WIDE, len(data.X) // _ROWS_PER_COLUMN)
        network = RegressionLearner(random_state=self.seed)
        return network.learn(data.X, data.values[:, None], data.weights, data.categorical, kept)


def _line_alone(split: _Split) -> Floats:
    return split.line.predict(split.test.X).T


def _other_half(data: Measurements, line: Predictor) -> Measurements:
    """The values whose mean with the line's would be exactly right."""
    return replace(data, values=2 * data.values - line.predict(data.X)[:, 0])


def _held_out_misses(trial: Callable[[_Split], Floats], splits: list[_Split]) -> Floats:
    """Return (stages, held-out rows), each miss times the root of its row's weight."""
    return np.hstack(
        [(trial(split) - split.test.values) * np.sqrt(split.test.weights) for split in splits]
    )


def _last_good_stage(misses: Floats) -> int:
    """A mixture averages some overfitting away, so it gains from stopping a little late."""
    errors = (misses**2).sum(axis=1)
    return int(np.flatnonzero(errors <= _AS_GOOD * errors.min())[-1])


def _least_squares(by_member: list[Floats]) -> Floats:
    """The weights, none negative and together 1, whose mixture of these misses is least."""
    misses, n_members = np.array(by_member), len(by_member)
    errors = np.sqrt((misses**2).mean(axis=1))
    misses /= max(errors.min(), 1e-6 * errors.max(), 1e-300)
    start = as_shares((misses**2).mean(axis=1).clip(min=1) ** -_KEENNESS)
    pull = np.sqrt(_STARTING_ROWS) * (np.eye(n_members) - start[:, None])
    # The error is a square, so the best weights for any sum are the best for 1, scaled.
    terms = np.vstack([misses.T, pull]) / np.sqrt(misses.shape[1])
    wanted = np.append(np.zeros(len(terms)), 1.0)
    return as_shares(nnls(np.vstack([terms, np.ones(n_members)]), wanted)[0])
