"""Weigh a committee's members by a cross-validation inside its training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self
from zlib import crc32

import numpy as np

from andon._arrays import Floats, Ints
from andon.estimators.base import TrainingSet
from andon.estimators.committee.blend import Blend
from andon.estimators.neural.layers import Network
from andon.estimators.predictor import Predictor, as_shares, softmax

Training = Callable[[TrainingSet], Predictor]
FOLDS = 3
_RUN = 8  # Neighbouring rows are often alike, so runs of this many stay in one fold.
MOST_ROWS = 10_000  # Ample for a few weights.
_AMPLE_ROWS = 500  # Once so many have been held out, further folds hardly move the weights.
_FLOOR = 0.01  # Of a class's share
_WEIGHT_PULL, _TILT_PULL = 1500.0, 1.5  # Towards the start, as 1 / variance
_LEARNT_TILT_PULL = 100.0  # A few new rows must not undo what many old ones showed.
_FADING_ROWS = 150  # With many more rows than this, the start of the weights hardly counts.
_USUAL_MISS = 0.25  # The probability that the best member gives to wrong classes
_CLEAR_LEAD = 15.0  # In log likelihood. The short trials of the others can lose 10 by luck.
_NEVER = 1e-100  # The share of a class without rows
_NEWTON_STEPS, _SETTLED = 12, 0.01


@dataclass(frozen=True, slots=True)
class Weighing:
    weights: Floats
    tilts: Floats  # By class: the logarithm of what the members' product underrates it by

    def blend(self, members: Sequence[Predictor], prior: Floats) -> Blend:
        prior = prior.clip(min=_NEVER)
        offsets = self.tilts + _prior_once(self.weights, prior)
        return Blend(tuple(members), self.weights, offsets, _FLOOR * prior)


def _prior_once(weights: Floats, prior: Floats) -> Floats:
    """Each member's answer holds the classes' shares, which must count once in all."""
    return np.asarray((1 - weights.sum()) * np.log(prior))


@dataclass(frozen=True, slots=True)
class Audition:
    """What the members said of rows that they had not learnt from."""

    networks: dict[int, Network]  # By their first place, as they were in the last fold
    odds: Floats  # (members, classes, rows): log(probability / the class's share + floor)
    truth: Floats  # (classes, rows): in its own class, what a row counts for; 1 on average
    pull: float
    start: Weighing
    n_rows: int  # That the members were offered
    tilt_pull: float = _TILT_PULL

    def of(self, members: list[int]) -> Self:
        weights = self.start.weights
        start = replace(self.start, weights=as_shares(weights[members]) * weights.sum())
        return replace(self, odds=self.odds[members], start=start)

    def weigh(self) -> Weighing:
        """A logistic regression on the members' logarithms, with no weight below 0."""
        n_members, n_classes, _ = self.odds.shape
        pulls = np.repeat([self.pull, self.tilt_pull], [n_members, n_classes])
        first = np.append(self.start.weights, self.start.tilts)
        found = first.copy()
        weighing = Weighing(found[:n_members], found[n_members:])
        for _ in range(_NEWTON_STEPS):
            slope, curvature = _derivatives(self._shares(weighing), self.odds, self.truth)
            slope -= pulls * (found - first)
            free = (found > 0) | (slope > 0) | (np.arange(len(found)) >= n_members)
            step = np.linalg.solve((curvature + np.diag(pulls))[np.ix_(free, free)], slope[free])
            found[free] += step / max(np.abs(step).max(), 1)
            weighing.weights.clip(min=0, out=weighing.weights)
            if np.abs(step).max() < _SETTLED:
                break
        if weighing.weights.any():
            return weighing
        return replace(weighing, weights=_SETTLED * self.start.weights)  # It must still rank.

    def least_loss(self) -> float:
        """The log loss of the held-out rows, with the best weights."""
        return float(-(self.truth * np.log(self._shares(self.weigh()) + _NEVER)).sum())

    def led_by(self, member: int) -> Self:
        """Start from this member alone, if the rows show that to be far the better start.

        The pull keeps luck from moving the weights, but would also hold back a member that is the
        only one to see the cause.
        """
        alone = replace(self, start=replace(self.start, weights=np.eye(len(self.odds))[member]))
        return alone if alone.least_loss() + _CLEAR_LEAD < self.least_loss() else self

    def _shares(self, weighing: Weighing) -> Floats:
        """Return (classes, rows), for classes as common as they are in these rows."""
        offsets = weighing.tilts + np.log(self.truth.sum(axis=1) + _NEVER)
        return softmax(np.tensordot(weighing.weights, self.odds, 1).T + offsets).T


def _derivatives(shares: Floats, odds: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """The log likelihood's slope and curvature, by the weights and then by the tilts."""
    expected, flat = shares * truth.sum(axis=0), (len(odds), -1)
    centred = odds - (odds * shares).sum(axis=1, keepdims=True)
    weighted, misses = centred * expected, truth - expected
    mixed = weighted.sum(axis=2)
    by_tilts = np.diag(expected.sum(axis=1)) - expected @ shares.T
    by_weights = weighted.reshape(flat) @ centred.reshape(flat).T
    slope = np.append(odds.reshape(flat) @ misses.ravel(), misses.sum(axis=1))
    return slope, np.block([[by_weights, mixed], [mixed.T, by_tilts]])


def audition(members: Sequence[Training], weights: Floats, data: TrainingSet) -> Audition | None:
    """`weights` are those to start from. None if the rows are too few to hold some out."""
    sample = data.thinned(MOST_ROWS)
    folds = _inner_folds(sample)
    if len(np.unique(folds)) < FOLDS:
        return None
    answers = np.zeros((len(members), data.n_classes, len(folds)))
    importance, networks = sample.weights * sample.class_weights[sample.labels], {}
    for fold in range(FOLDS):
        held_out, training = folds == fold, sample.take(np.flatnonzero(folds != fold))
        if not training.class_counts @ training.class_weights:
            return None
        X = sample.X[held_out]
        for place, member in enumerate(members):
            fitted = member(training)
            answers[place][:, held_out] = fitted.predict(X).T
            if isinstance(fitted, Network):
                networks[place] = fitted
        if _effective_rows(shares := as_shares(importance * (folds <= fold))) >= _AMPLE_ROWS:
            break
    if not shares.any():
        return None
    start = Weighing(weights, np.zeros(data.n_classes))
    return Audition(networks, *_evidence(answers, shares, sample, data.prior), start, len(data.X))


def reweighed(blend: Blend, data: TrainingSet) -> Blend:
    """Move the weights as far as new rows show.

    `data.X` has, side by side, each member's answers to rows that it had not learnt from.
    """
    answers = np.asarray(data.X).T.reshape(len(blend.members), data.n_classes, -1)
    shares, tilts = as_shares(data.weights * data.class_weights[data.labels]), 0 * data.prior
    if blend.is_product:
        tilts = blend.offsets - _prior_once(blend.weights, blend.floors / _FLOOR)
    evidence, start = _evidence(answers, shares, data, data.prior), Weighing(blend.weights, tilts)
    heard = Audition({}, *evidence, start, len(data.X), _LEARNT_TILT_PULL)
    return heard.weigh().blend(blend.members, data.prior)


def _evidence(
    answers: Floats, shares: Floats, rows: TrainingSet, prior: Floats
) -> tuple[Floats, Floats, float]:
    """An audition's odds, truth and pull. `shares` say what each row's answers count for."""
    # Where a member is nearly always right, a few rows are enough to show it.
    miss = 1 - (answers[:, rows.labels, np.arange(len(shares))] @ shares).max()
    pull = _WEIGHT_PULL * np.clip(miss / _USUAL_MISS, 0.02, 1)
    judged = np.flatnonzero(shares)
    is_own = rows.labels[judged] == np.arange(rows.n_classes)[:, None]
    truth = as_shares(is_own * rows.weights[judged]) * is_own.sum(axis=1, keepdims=True)
    odds = np.log(answers.take(judged, axis=2) / prior.clip(min=_NEVER)[:, None] + _FLOOR)
    return odds, truth, float(pull / (1 + _effective_rows(shares) / _FADING_ROWS))


def _effective_rows(shares: Floats) -> float:
    return 1 / max(float(shares @ shares), 1e-300)


def _inner_folds(data: TrainingSet) -> Ints:
    """Deal each class's rows to the folds in short runs."""
    folds = np.empty(len(data.X), dtype=np.int64)
    for label in range(data.n_classes):
        rows = np.flatnonzero(data.labels == label)
        run = np.clip(len(rows) // (FOLDS * 10), 1, _RUN)
        folds[rows] = (np.arange(len(rows)) // run + label) % FOLDS
    return with_copies_together(folds, data.X)


def with_copies_together(folds: Ints, X: Floats) -> Ints:
    """Move each copy of a row to the fold of its first occurrence."""
    first: dict[int, int] = {}  # By checksum. Rows that share one by chance lose nothing.
    return folds[[first.setdefault(crc32(row), n) for n, row in enumerate(X)]]
