"""A fitted heuristic classifier: a threshold, a direction and a share for each column."""

from dataclasses import dataclass

import numpy as np

from andon._arrays import Floats, Ints, blocks
from andon._kernel import kernel
from andon.estimators.neural.inputs import EQUALS, NUMBER, Inputs
from andon.estimators.neural.layers import Network
from andon.estimators.predictor import as_shares, require, require_array, softmax

MOST_EXPONENT = 300  # The product of two such powers is still finite.


@dataclass(frozen=True, slots=True)
class Thresholds:
    """score = sum of share * sigmoid(slope * (z - threshold)) over the scaled inputs z.

    The arrays are (scores, inputs). Two classes need one score, for the second; more classes have
    one each. A gap's share goes to the other inputs.
    """

    inputs: Inputs
    threshold: Floats
    slope: Floats
    share: Floats
    sharpness: float  # Turns scores into log-probabilities.
    offsets: Floats  # Added to each class's log-probability

    def scores(self, X: Floats) -> Floats:
        """Return (rows, scores)."""
        scores, columns = np.empty((len(self.share), len(X))), self.inputs.column
        factors = np.exp(np.clip(self.slope * self.threshold, -MOST_EXPONENT, MOST_EXPONENT))
        for rows in blocks(len(X), len(columns), least=64):
            z = self.inputs.encode(X[rows], np.float64)
            powers = np.exp(z.clip(-MOST_EXPONENT, MOST_EXPONENT, out=z), out=z)
            totals, weights = np.zeros((2, len(self.share), len(z)))
            _score(X[rows], columns, powers, self.slope, factors, self.share, totals, weights)
            scores[:, rows] = totals
        return scores.T

    @property
    def signs(self) -> Floats:
        """(classes, scores): how each score counts for each class."""
        return (
            np.eye(len(self.offsets))
            if len(self.share) == len(self.offsets)
            else np.array([[-1.0], [1.0]])
        )

    def predict(self, X: Floats) -> Floats:
        by_class = (self.sharpness * self.signs) @ (self.scores(X) - 0.5).T
        return softmax(by_class.T + self.offsets)

    def reliance(self) -> Floats:
        totals = np.bincount(self.inputs.column, self.share.sum(axis=0), self.inputs.n_columns)
        return as_shares(totals.astype(np.float64))

    def in_units(self) -> Floats:
        """The thresholds in the units of the input; for a category, its code."""
        inputs = self.inputs
        scaled = (inputs.kind == NUMBER) & (inputs.scale != 0)
        distances: Floats = self.threshold * scaled / np.where(scaled, inputs.scale, 1)
        return inputs.centre + distances

    def as_network(self) -> Network:
        """The network that gives the same probabilities for rows without gaps."""
        n_scores, n_inputs = self.share.shape
        first = np.zeros((n_scores, n_inputs, n_inputs + 1))
        first[:, np.arange(n_inputs), np.arange(n_inputs)] = self.slope
        first[:, :, -1] = -self.slope * self.threshold
        gains = self.sharpness * self.signs
        second = (gains[:, :, None] * self.share).reshape(len(gains), -1)
        biases = self.offsets - gains @ (self.share.sum(axis=1) / 2)
        weights = np.concatenate([first.ravel(), np.column_stack([second, biases]).ravel()])
        sizes = np.array([n_inputs, n_scores * n_inputs, len(gains)])
        return Network(self.inputs, sizes, weights, "sigmoid", "softmax")

    def check(self, n_columns: int, n_outputs: int) -> None:
        self.inputs.check(n_columns)
        require(np.isin(self.inputs.kind, (NUMBER, EQUALS)).all(), "kind of input")
        shape = (1 if n_outputs == 2 else n_outputs, len(self.inputs.column))
        require_array(self.offsets, np.float64, (n_outputs,), "offsets")
        for array in (self.threshold, self.slope, self.share):
            require_array(array, np.float64, shape, "thresholds")
            require(np.isfinite(array).all(), "thresholds")
        require(np.isfinite(self.offsets).all() and 0 < self.sharpness < np.inf, "sharpness")


@kernel
def _score(
    X: Floats,
    columns: Ints,
    powers: Floats,
    slope: Floats,
    factors: Floats,
    share: Floats,
    totals: Floats,
    weights: Floats,
) -> None:
    """Write the scores to `totals`. `powers` is exp(z), which serves each slope: 1, -1 or 0."""
    known, power = np.empty(len(X)), np.empty(len(X))
    for i in range(len(columns)):
        for row in range(len(X)):  # Side by side, the rows vectorise.
            value = X[row, np.uint64(columns[i])]
            known[row], power[row] = value == value, powers[row, i]
        for k in range(len(share)):
            total, weight, own = totals[k], weights[k], share[k, i]
            rising, factor = slope[k, i] > 0, factors[k, i]
            for row in range(len(X)):
                up, down = (power[row], factor) if rising else (1.0, factor * power[row])
                total[row] += known[row] * own * up / (up + down)
                weight[row] += known[row] * own
    for k in range(len(share)):
        for row in range(len(X)):
            totals[k, row] = totals[k, row] / weights[k, row] if weights[k, row] > 0 else 0.5
