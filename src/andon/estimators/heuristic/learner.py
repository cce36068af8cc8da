"""Find one threshold for each column, in one pass."""

from dataclasses import replace
from typing import Literal

import numpy as np

from andon._arrays import LARGE_BLOCK, Floats, Ints, Mask, blocks
from andon._kernel import kernel
from andon.estimators.base import ClassWeight, Columns, Learner, TrainingSet
from andon.estimators.heuristic.thresholds import Thresholds
from andon.estimators.neural.inputs import EQUALS, NUMBER, Inputs, category_inputs
from andon.estimators.predictor import as_shares

_SHARPNESS_ROWS = 2000
_SHARPNESS_RANGE = (1.0, 100.0)
_ABSENT = -300.0


class HeuristicLearner(Learner):
    """`HeuristicClassifier` describes the parameters."""

    def __init__(
        self,
        *,
        threshold: Literal["midpoint", "regression", "variance"] = "midpoint",
        categorical_features: Columns = None,
        class_weight: ClassWeight = None,
    ) -> None:
        self.threshold = threshold
        self.categorical_features = categorical_features
        self.class_weight = class_weight

    def learn(self, data: TrainingSet) -> Thresholds:
        self._check_choice("threshold", ("midpoint", "regression", "variance"))
        inputs, moments, shift = _scaled_moments(data)
        own = moments[:, 1:] if data.n_classes == 2 else moments
        rest = moments.sum(axis=1, keepdims=True) - own
        n1, m1, v1 = _summary(own)
        n0, m0, v0 = _summary(rest)
        positive = n1 / (n0 + n1 + 1e-300)
        # The inputs have mean 0 and deviation 1, which shortens the paper's formulas.
        label_spread = np.sqrt(positive * (1 - positive))
        correlation = (m1 - m0) * label_spread
        correlation[(np.abs(correlation) < 1e-9) | (np.minimum(n0, n1) < 1e-9 * (n0 + n1))] = 0
        threshold = (m0 + m1) / 2
        if self.threshold == "regression":
            np.divide(
                0.5 - positive, correlation * label_spread, out=threshold, where=correlation != 0
            )
        elif self.threshold == "variance":
            np.divide(m1 * v0 + m0 * v1, v0 + v1, out=threshold, where=v0 + v1 > 1e-12)
        offsets = np.where(
            data.class_counts * data.class_weights > 0, self._stated_log_weights(data), _ABSENT
        )
        fitted = Thresholds(
            inputs,
            threshold + shift,
            np.sign(correlation),
            as_shares(np.abs(correlation)),
            1.0,
            offsets,
        )
        return replace(fitted, sharpness=_sharpness(fitted, data.thinned(_SHARPNESS_ROWS)))


def _summary(moments: Floats) -> tuple[Floats, Floats, Floats]:
    """Weight, mean and variance, from the sums of weights, values and squares."""
    weight = moments[0].clip(min=1e-300)
    mean = moments[1] / weight * (moments[0] > 1e-9)
    return (
        moments[0].clip(min=0),
        mean,
        (moments[2] / weight * (moments[0] > 1e-9) - mean**2).clip(min=0),
    )


def _scaled_moments(data: TrainingSet) -> tuple[Inputs, Floats, Floats]:
    """Return inputs scaled to mean 0 and deviation 1, and their sums (3, classes, inputs).

    A category's input cannot be centred, so the last array says how far it lies above that scale.
    """
    numbers = np.flatnonzero(~data.categorical)
    category_column, category = category_inputs(data.X, data.weights, data.categorical)
    column = np.concatenate([numbers, category_column])
    kind = np.repeat([NUMBER, EQUALS], [len(numbers), len(category)])
    # Measuring from a value of the column keeps the sums of squares exact.
    origin = np.concatenate([np.nan_to_num(np.fmax.reduce(data.X[:1000]))[numbers], category])
    sums = np.zeros((3, data.n_classes, len(column)))
    weights = data.weights * data.class_weights[data.labels]
    for rows in blocks(len(data.X), data.X.shape[1], LARGE_BLOCK):  # A fold is not held whole.
        labels = data.labels[rows]
        _add_up(data.X[rows], column, kind == EQUALS, origin, labels, weights[rows], sums)
    _, mean, variance = _summary(sums.sum(axis=1))
    scale = 1 / np.sqrt(
        np.where((variance > 1e-12 * mean**2) & (variance < np.inf), variance, np.inf)
    )
    sums, mean = np.nan_to_num(sums * (scale > 0)), np.nan_to_num(mean * (scale > 0))
    scaled = np.array(
        [
            sums[0],
            (sums[1] - mean * sums[0]) * scale,
            (sums[2] - 2 * mean * sums[1] + mean**2 * sums[0]) * scale**2,
        ]
    )
    return (
        Inputs(column, kind, origin + mean * (kind == NUMBER), scale, 0.0, data.X.shape[1]),
        scaled,
        mean * scale * (kind == EQUALS),
    )


def _sharpness(fitted: Thresholds, data: TrainingSet) -> float:
    """The factor that makes scores log-odds, if right and wrong classes' are normal alike."""
    scores = (fitted.scores(data.X) - 0.5) @ fitted.signs.T
    is_right = np.eye(data.n_classes)[data.labels]
    weights = (data.weights * data.class_weights[data.labels])[:, None]
    sides = [
        np.array([w.sum(), (w * scores).sum(), (w * scores**2).sum()])
        for w in (weights * is_right, weights * (1 - is_right))
    ]
    _, means, variances = _summary(np.array(sides).T)
    steepness = (means[0] - means[1]) / (variances.mean() + 1e-12) / (1 + (data.n_classes == 2))
    return float(np.clip(steepness, *_SHARPNESS_RANGE))


@kernel
def _add_up(
    X: Floats,
    columns: Ints,
    is_category: Mask,
    origin: Floats,
    labels: Ints,
    weights: Floats,
    sums: Floats,
) -> None:
    values = np.empty(len(columns))
    for row in range(len(X)):
        for i in range(len(columns)):
            values[i] = X[row, np.uint64(columns[i])] - origin[i]
        counts, totals, squares = sums[0, labels[row]], sums[1, labels[row]], sums[2, labels[row]]
        for i in range(len(columns)):
            known = values[i] == values[i]
            x = 0.0 if not known else 1.0 * (values[i] == 0) if is_category[i] else values[i]
            counts[i] += weights[row] * known
            totals[i] += weights[row] * x
            squares[i] += weights[row] * x * x
