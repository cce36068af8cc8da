"""Train a committee's members, and weigh them."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from andon._arrays import Floats, Mask
from andon.errors import InputError
from andon.estimators.base import ClassWeight, Columns, Learner, Seed, TrainingSet, as_random_state
from andon.estimators.bayes.learner import BayesLearner
from andon.estimators.committee.blend import Blend
from andon.estimators.committee.line import LineLearner
from andon.estimators.committee.weighing import FOLDS, MOST_ROWS, Audition, audition
from andon.estimators.forest.learner import ForestLearner
from andon.estimators.neural.learner import NetworkLearner
from andon.estimators.neurofuzzy.learner import FuzzyLearner
from andon.estimators.predictor import Predictor, as_shares
from andon.estimators.screening import WIDE
from andon.estimators.tree.learner import TreeLearner

_TRIAL_TREES, _TRIAL_BOOSTED_TREES = 6, 14
_TRIAL_STEPS, _TRIAL_EPOCHS, _TRIAL_RATE = 180, 8, 0.025
_LEAST_SHARE = 0.12  # With less of the weight, a forest adds too little for the time that it takes.
_LEAST_LINE_SHARE = 0.02
_DEFEAT, _ROWS_FOR_DEFEAT = 1.25, 5000  # The forests' held-out loss over the network's
_VERY_TALL = 100_000
_LEAST_GAIN = 0.01  # As a share of the held-out loss


class CommitteeLearner(Learner):
    """`CommitteeClassifier` describes the parameters."""

    def __init__(
        self,
        *,
        members: Sequence[Learner] | None = None,
        weights: Sequence[float] | None = None,
        learn_weights: bool = True,
        categorical_features: Columns = None,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
    ) -> None:
        self.members = members
        self.weights = weights
        self.learn_weights = learn_weights
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.random_state = random_state

    def learn(
        self,
        data: TrainingSet,
        ready: Sequence[tuple[Learner, Predictor]] = (),
        heard: Audition | None = None,
    ) -> Blend:
        """`ready` have learnt from `data` already. Each stands for the member that is like it.

        What was `heard` on similar rows saves an audition on these.
        """
        members, weights = self._starting_point(heard.n_rows if heard else len(data.X), data)
        learnt = [next((p for own, p in ready if _is_like(own, m)), None) for m in members]
        heard = heard or self.audition(data)
        if heard is None:
            # The line has no weight but what an audition gives it.
            kept = [n for n, member in enumerate(members) if not isinstance(member, LineLearner)]
            return Blend(tuple(learnt[n] or members[n].learn(data) for n in kept), weights[kept])
        idle = _idle_members(members, heard) if self.members is None else set()
        # `update` needs the network, so an idle one stays as its trial left it.
        kept = [n for n, m in enumerate(members) if n not in idle or isinstance(m, NetworkLearner)]
        fitted = [
            heard.networks[n] if n in idle else learnt[n] or members[n].learn(data) for n in kept
        ]
        return heard.of(kept).weigh().blend(fitted, data.prior)

    def audition(self, data: TrainingSet) -> Audition | None:
        members, weights = self._starting_point(n_rows := len(data.X), data)
        trials = [_on_trial(own, n_rows) if self.members is None else own for own in members]
        learners = [trial.learn for trial in trials]
        heard = audition(learners, weights, data) if self.learn_weights else None
        if heard and isinstance(members[-1], LineLearner):
            return heard.led_by(len(members) - 1)
        return heard

    def _starting_point(self, n_rows: int, data: TrainingSet) -> tuple[list[Learner], Floats]:
        members, weights = self.members, self.weights
        if members is None:
            usual = _usual_members(n_rows, data.categorical)[: None if weights is None else 3]
            members = [member for member, _ in usual]
            weights = [weight for _, weight in usual] if weights is None else weights
        if not members or not all(isinstance(member, Learner) for member in members):
            raise InputError("members must be one or more of Andon's classifiers.")
        amounts = np.ones(len(members)) if weights is None else np.array(weights, dtype=float)
        if amounts.shape != (len(members),) or amounts.min() < 0 or not 0 < amounts.sum() < np.inf:
            raise InputError(f"weights must be {len(members)} numbers of at least 0, not all 0.")
        members, seeds = [own.untrained() for own in members], as_random_state(self.random_state)
        for member in members:
            if hasattr(member, "random_state"):
                member.random_state = seeds.randint(2**31)
        return members, as_shares(amounts)


def _usual_members(n_rows: int, categorical: Mask) -> list[tuple[Learner, float]]:
    """Each with its starting weight."""
    usual: list[tuple[Learner, float]] = [
        (TreeLearner(), 1),
        (BayesLearner(), 1),
        (NetworkLearner(), 5),
        (ForestLearner(boosting=True), 12),
    ]
    if n_rows <= MOST_ROWS:
        usual.append((ForestLearner(), 9))
    if len(categorical) > WIDE:
        usual.append((FuzzyLearner(n_intervals=3), 4))
    if LineLearner.suits(n_rows, categorical):
        usual.append((LineLearner(), 0))
    return usual


def _on_trial(member: Learner, n_rows: int) -> Learner:
    """A few trees or epochs, or rough rules, show what a usual member is worth."""
    is_tall = n_rows > MOST_ROWS  # The trial is then a small part of the work.
    if isinstance(member, ForestLearner) and not is_tall:
        n_trees = _TRIAL_BOOSTED_TREES if member.boosting else _TRIAL_TREES
        return ForestLearner(
            n_trees=n_trees, boosting=member.boosting, random_state=member.random_state
        )
    if isinstance(member, NetworkLearner):
        n_batches = math.ceil(n_rows * (1 - 1 / FOLDS) / member.batch_size)
        n_epochs = max(_TRIAL_STEPS // n_batches, _TRIAL_EPOCHS * (2 if is_tall else 1))
        return NetworkLearner(
            max_epochs=n_epochs, learning_rate=_TRIAL_RATE, random_state=member.random_state
        )
    if isinstance(member, FuzzyLearner):
        return FuzzyLearner(
            n_intervals=member.n_intervals, tune=False, random_state=member.random_state
        )
    return member


def _idle_members(members: Sequence[Learner], heard: Audition) -> set[int]:
    """The members that add too little to be trained on all rows."""
    forests, networks, lines = (
        {n for n, member in enumerate(members) if isinstance(member, kind)}
        for kind in (ForestLearner, NetworkLearner, LineLearner)
    )

    @cache
    def loss_without(*idle: int) -> float:
        return heard.of([n for n in range(len(members)) if n not in idle]).least_loss()

    shares = as_shares(heard.weigh().weights)
    idle = {n for n in lines if shares[n] < _LEAST_LINE_SHARE}
    if heard.n_rows >= _ROWS_FOR_DEFEAT:
        # A short trial underrates trees. But the network gains more from the rows that it left out.
        defeat = np.interp(np.log(heard.n_rows), np.log([MOST_ROWS, _VERY_TALL]), [_DEFEAT, 1])
        if loss_without(*networks) > defeat * loss_without(*forests):
            idle |= forests
    if heard.n_rows <= MOST_ROWS:
        return idle | {n for n in forests if shares[n] < _LEAST_SHARE}
    for slow in (forests, networks):
        if loss_without(*(idle | slow)) < (1 + _LEAST_GAIN) * loss_without(*idle):
            idle |= slow
    return idle


def _is_like(one: Learner, other: Learner) -> bool:
    """Whether they differ in their seeds alone."""
    own, others = ({**each.parameters(), "random_state": None} for each in (one, other))
    return type(one) is type(other) and own == others
