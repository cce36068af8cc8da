"""A fitted network: its inputs and one flat vector of weights."""

from contextlib import nullcontext
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from andon._arrays import Array, Floats, Ints, blocks
from andon._kernel import kernel
from andon._work import one_thread
from andon.estimators.neural.inputs import Inputs
from andon.estimators.predictor import as_shares, require, require_array, softmax

ACTIVATIONS = ("relu", "tanh", "sigmoid")
OUTPUTS = ("softmax", "sigmoid", "linear")


def count_weights(sizes: Ints) -> int:
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes.tolist()))


def split_layers(weights: Array, sizes: Ints) -> list[Array]:
    """View `weights` as one (units, inputs + 1) matrix per layer; the last column is the bias."""
    layers, start = [], 0
    for n_in, n_out in pairwise(sizes.tolist()):
        layers.append(weights[start : start + n_out * (n_in + 1)].reshape(n_out, n_in + 1))
        start += layers[-1].size
    return layers


def decaying(sizes: Ints) -> Floats:
    """1 for each weight that decay applies to, and 0 for each bias."""
    mask = np.ones(count_weights(sizes))
    for layer in split_layers(mask, sizes):
        layer[:, -1] = 0
    return mask


@dataclass(frozen=True, slots=True)
class Network:
    inputs: Inputs
    sizes: Ints  # Units per layer, from the inputs to the outputs
    weights: Floats
    activation: str
    output: str

    @property
    def last_layer(self) -> Floats:
        """A view of the weights into the outputs."""
        return split_layers(self.weights, self.sizes)[-1]

    def signals(self, inputs: Floats) -> list[Floats]:
        """Return every layer's values, from the inputs to the outputs, each (units, rows)."""
        signals, layers = [inputs], split_layers(self.weights, self.sizes)
        for layer in layers:
            sums = layer[:, :-1] @ signals[-1]
            activation = self.output if layer is layers[-1] else self.activation
            _add_biases(sums, layer, 0.0 if activation == "relu" else -np.inf)
            signals.append(_activate(sums, activation))
        return signals

    def predict(self, X: Floats) -> Floats:
        outputs = np.empty((len(X), self.sizes[-1]))
        parts = blocks(len(X), int(self.sizes.max()), least=64)
        with one_thread() if parts[1:] else nullcontext():
            for rows in parts:
                outputs[rows] = self.signals(self.inputs.encode(X[rows], np.float64).T)[-1].T
        return as_shares(outputs + 1e-300) if self.output == "sigmoid" else outputs

    def reliance(self) -> Floats:
        """The squared weights that leave each column."""
        first = split_layers(self.weights, self.sizes)[0][:, :-1]
        strength = (first**2).sum(axis=0) * (self.inputs.scale != 0)
        totals = np.bincount(self.inputs.column, strength, self.inputs.n_columns)
        return as_shares(totals.astype(np.float64))

    def check(self, n_columns: int, n_outputs: int) -> None:
        self.inputs.check(n_columns)
        require_array(self.sizes, np.int64, (max(len(self.sizes), 2),), "layer sizes")
        require(self.sizes[0] == len(self.inputs.column), "layer sizes")
        require(self.sizes[-1] == n_outputs and self.sizes[1:].min() > 0, "layer sizes")
        require_array(self.weights, np.float64, (count_weights(self.sizes),), "network weights")
        require(np.isfinite(self.weights).all(), "network weights")
        require(self.activation in ACTIVATIONS and self.output in OUTPUTS, "kind of unit")


@kernel
def _add_biases(sums: Floats, layer: Floats, floor: float) -> None:
    """A `floor` of 0 applies ReLU in the same pass."""
    for unit in range(len(sums)):
        own, bias = sums[unit], layer[unit, -1]
        for row in range(len(own)):
            own[row] = floor if own[row] + bias < floor else own[row] + bias


def _activate(signal: Floats, activation: str) -> Floats:
    if activation == "tanh":
        return np.tanh(signal, out=signal)
    if activation == "sigmoid":
        return np.asarray(1 / (1 + np.exp(-signal.clip(min=-700))))
    return softmax(signal.T).T if activation == "softmax" else signal
