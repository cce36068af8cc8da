"""Levenberg-Marquardt: damped Gauss-Newton steps on the squared error."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from andon._arrays import Floats, Ints, blocks
from andon.errors import InputError
from andon.estimators.neural.backprop import Examples
from andon.estimators.neural.layers import Network, decaying, split_layers

MOST_WEIGHTS = 4000  # The matrix then takes 128 MB, and a step about a second.
_BLOCK_CELLS = 2_000_000
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-2, 1e-12, 1e8
_LEAST_PROGRESS = 1e-5


def levenberg_marquardt(
    network: Network, examples: Examples, rows: Ints, weight_decay: float, n_epochs: int
) -> Iterator[tuple[Floats, float]]:
    """Yield the weights and the mean squared error after each step, until none helps."""
    if len(network.weights) > MOST_WEIGHTS:
        raise InputError(
            f"The solver 'lm' takes at most {MOST_WEIGHTS:,} weights, and this network has "
            f"{len(network.weights):,}. Use fewer units or columns, or the solver 'adam'."
        )
    inputs, targets = (part[rows].T.astype(np.float64) for part in examples[:2])
    roots = np.sqrt(examples.weights[rows] / examples.weights[rows].sum(dtype=np.float64))
    decay = weight_decay * decaying(network.sizes)

    def errors(weights: Floats) -> tuple[float, float]:
        outputs = replace(network, weights=weights).signals(inputs)[-1]
        squares = float((((outputs - targets) * roots) ** 2).sum())
        return squares + float(decay @ weights**2), squares / len(targets)

    weights, damping = network.weights, _FIRST_DAMPING
    objective, loss = errors(weights)
    for _ in range(n_epochs):
        matrix, gradient = normal_equations(
            replace(network, weights=weights), inputs, targets, roots
        )
        gradient += decay * weights
        diagonal, before = matrix.diagonal() + decay, objective
        while objective == before and damping < _MOST_DAMPING:
            np.fill_diagonal(matrix, diagonal + damping)
            trial = weights - _solve(matrix, gradient)
            if (tried := errors(trial))[0] < objective:
                weights, (objective, loss) = trial, tried
                damping = max(damping / 5, _LEAST_DAMPING)
            else:
                damping *= 5
        yield weights, loss
        if before - objective <= _LEAST_PROGRESS * before:
            return


def _solve(matrix: Floats, gradient: Floats) -> Floats:
    try:
        return np.asarray(cho_solve(cho_factor(matrix, check_finite=False), gradient))
    except LinAlgError:  # No step, so that the damping rises.
        return np.zeros_like(gradient)


def normal_equations(
    network: Network, inputs: Floats, targets: Floats, roots: Floats
) -> tuple[Floats, Floats]:
    """Return J'J and J'r, summed over blocks of rows so that J is never held whole."""
    n_weights, n_outputs = len(network.weights), len(targets)
    matrix, gradient = np.zeros((n_weights, n_weights)), np.zeros(n_weights)
    for rows in blocks(len(roots), n_weights * n_outputs, _BLOCK_CELLS):
        signals = network.signals(inputs[:, rows])
        jacobian = _jacobian(network, signals, roots[rows])
        matrix += jacobian @ jacobian.T
        gradient += jacobian @ ((signals[-1] - targets[:, rows]) * roots[rows]).ravel()
    return matrix, gradient


def _jacobian(network: Network, signals: list[Floats], roots: Floats) -> Floats:
    """Each output's derivative by each weight, shaped (weights, outputs * rows)."""
    outputs = signals[-1]
    slopes = np.eye(len(outputs))[:, :, None] * roots  # (units, outputs, rows)
    if network.output == "softmax":
        slopes = (slopes - outputs[:, None] * roots) * outputs
    elif network.output == "sigmoid":
        slopes = slopes * _slope(outputs, "sigmoid")
    parts = []
    for layer, below in zip(
        split_layers(network.weights, network.sizes)[::-1], signals[-2::-1], strict=True
    ):
        with_bias = np.vstack([below, np.ones(len(roots))])
        parts.append((slopes[:, None] * with_bias[:, None]).reshape(layer.size, -1))
        if below is not signals[0]:
            slopes = (
                np.tensordot(layer[:, :-1].T, slopes, 1)
                * _slope(below, network.activation)[:, None]
            )
    return np.vstack(parts[::-1])


def _slope(signal: Floats, activation: str) -> Floats:
    if activation == "relu":
        return (signal > 0).astype(np.float64)
    return 1 - signal**2 if activation == "tanh" else signal * (1 - signal)
