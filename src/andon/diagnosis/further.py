"""Further training of a saved predictor: which parts of it can learn, and how."""

from functools import partial

from andon._arrays import Ints
from andon.diagnosis.candidates import training_set
from andon.diagnosis.study import Study
from andon.estimators.base import TrainingSet
from andon.estimators.bayes.classifier import NaiveBayesClassifier
from andon.estimators.bayes.counts import BinCounts
from andon.estimators.committee.blend import Blend
from andon.estimators.committee.weighing import learnt_weights
from andon.estimators.neural.classifier import NeuralClassifier
from andon.estimators.neural.layers import Network
from andon.estimators.predictor import Predictor
from andon.estimators.tree.nodes import Tree
from andon.model.model import Model

_NAMES: dict[type, str] = {BinCounts: "naive Bayes", Network: "the network", Tree: "the tree"}


def member_names(predictor: Predictor, learning: bool) -> list[str]:
    """Name the members that can learn from new rows alone, or those that cannot."""
    members = predictor.members if isinstance(predictor, Blend) else (predictor,)
    chosen = (m for m in members if isinstance(m, BinCounts | Network) == learning)
    return [_NAMES.get(type(member), "the fuzzy rules") for member in chosen]


def learn_more(model: Model, study: Study, rows: Ints | None, seed: int) -> Predictor:
    data = training_set(study, rows, model.balanced, model.class_counts)
    return _continued(model.predictor, seed, data)


def _continued(predictor: Predictor, seed: int, data: TrainingSet) -> Predictor:
    if isinstance(predictor, BinCounts):
        return NaiveBayesClassifier().learn_more(predictor, data)
    if isinstance(predictor, Network):
        return NeuralClassifier(random_state=seed).learn_more(predictor, data)
    if isinstance(predictor, Blend):
        # A member that cannot learn loses weight if the process has left it behind.
        learners = [partial(_continued, member, seed) for member in predictor.members]
        weights = learnt_weights(learners, predictor.weights, data)
        return Blend(tuple(learner(data) for learner in learners), weights)
    return predictor
