"""Kernels for one epoch of backpropagation, in single precision.

Signals are laid out (units, rows of the batch), so that every loop runs along the batch and
vectorises. Each layer's block ends with a row of ones, through which BLAS also adds the biases.
"""

from typing import NamedTuple

import numpy as np

from andon._arrays import Floats, Ints, Singles
from andon._kernel import Switch, inlined, kernel, subroutine

# In the order of layers.ACTIVATIONS and layers.OUTPUTS.
RELU, TANH, SIGMOID = range(3)
SOFTMAX_OUTPUT, SIGMOID_OUTPUT, LINEAR_OUTPUT = range(3)
SOLVERS = ("adam", "sgd", "rprop", "lm")
ADAM, SGD, RPROP, LM = range(4)

f32 = np.float32
_FLOOR = f32(1e-15)  # Keeps running means out of the denormal range, where arithmetic crawls.


class Examples(NamedTuple):
    inputs: Singles  # (rows, inputs)
    targets: Singles  # (rows, outputs)
    weights: Singles  # With a mean of 1


class Settings(NamedTuple):
    activation: int
    output: int
    solver: int
    momentum: float
    weight_decay: float
    noise: float


class State(NamedTuple):
    """The first five have one entry per weight."""

    weights: Singles
    gradient: Singles
    first: Singles  # Adam's mean gradient; SGD's velocity; RPROP's last gradient
    second: Singles  # Adam's mean square; RPROP's step size
    decays: Singles  # 0 for a bias, else 1
    sizes: Ints
    signals: Singles  # (units + layers, batch)
    errors: Singles  # Like signals
    wanted: Singles  # (outputs + 3, batch): targets, then row weights and two rows of scratch


@subroutine
def _exp(x: np.float32) -> np.float32:
    """exp(x) to single precision. Unlike the C library's, this vectorises."""
    power = min(max(x, f32(-30)), f32(30)) * f32(1.442695041)
    whole = np.floor(power + f32(0.5))
    r = (power - whole) * f32(0.693147181)
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail))
    return f32(series * np.int32((np.int32(whole) + 127) << 23).view(np.float32))


@subroutine
def _activate(signal: Singles, activation: int) -> None:
    if activation == RELU:
        for i in range(len(signal)):
            signal[i] = max(signal[i], f32(0))
    elif activation == TANH:
        for i in range(len(signal)):
            signal[i] = f32(2) / (f32(1) + _exp(f32(-2) * signal[i])) - f32(1)
    else:
        for i in range(len(signal)):
            signal[i] = f32(1) / (f32(1) + _exp(-signal[i]))


@subroutine
def _apply_slope(error: Singles, signal: Singles, activation: int) -> None:
    if activation == RELU:
        for i in range(len(signal)):
            error[i] = error[i] if signal[i] > 0 else f32(0)
    elif activation == TANH:
        for i in range(len(signal)):
            error[i] *= f32(1) - signal[i] * signal[i]
    else:
        for i in range(len(signal)):
            error[i] *= signal[i] * (f32(1) - signal[i])


@subroutine
def _output_errors(scores: Singles, wanted: Singles, output: int, errors: Singles) -> float:
    """Write the loss's gradient for each score, and return the weighted squared error."""
    n_outputs, batch = scores.shape
    weights, largest, sums = wanted[n_outputs], wanted[n_outputs + 1], wanted[n_outputs + 2]
    if output == SOFTMAX_OUTPUT:
        for i in range(batch):
            largest[i], sums[i] = scores[0, i], 0
        for k in range(1, n_outputs):
            for i in range(batch):
                largest[i] = max(largest[i], scores[k, i])
        for k in range(n_outputs):
            for i in range(batch):
                scores[k, i] = _exp(scores[k, i] - largest[i])
                sums[i] += scores[k, i]
        for k in range(n_outputs):
            for i in range(batch):
                scores[k, i] /= sums[i]
    for i in range(batch):
        sums[i] = 0
    for k in range(n_outputs):
        for i in range(batch):
            miss = scores[k, i] - wanted[k, i]
            errors[k, i] = miss * weights[i]
            sums[i] += miss * miss * weights[i]
    total = f32(0)
    for i in range(batch):
        total += sums[i]
    return float(total)


@subroutine
def _load_batch(examples: Examples, rows: Ints, share: float, state: State) -> None:
    """Copy rows into the batch. What is left over of a short batch gets no weight."""
    inputs, targets = examples.inputs, examples.targets
    signals, wanted = state.signals, state.wanted
    n_outputs = targets.shape[1]
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        for j in range(inputs.shape[1]):
            signals[j, i] = inputs[row, j]
        for k in range(n_outputs):
            wanted[k, i] = targets[row, k]
        wanted[n_outputs, i] = examples.weights[row] * f32(share)
    for i in range(len(rows), wanted.shape[1]):
        wanted[n_outputs, i] = 0


@inlined
def _backpropagate(state: State, activation: int, output: int) -> float:
    """Write the loaded batch's gradient, and return its squared error."""
    sizes, signals, errors = state.sizes, state.signals, state.errors
    n_layers = len(sizes) - 1
    n_activated = n_layers if output == SIGMOID_OUTPUT else n_layers - 1
    unit = weight = 0
    for layer in range(n_layers):
        n_in, n_out = sizes[layer] + 1, sizes[layer + 1]
        matrix = state.weights[weight : weight + n_out * n_in].reshape(n_out, n_in)
        result = signals[unit + n_in : unit + n_in + n_out]
        np.dot(matrix, signals[unit : unit + n_in], result)
        if layer < n_activated:
            _activate(result.reshape(-1), activation if layer < n_layers - 1 else SIGMOID)
        unit, weight = unit + n_in, weight + n_out * n_in
    last = slice(unit, unit + sizes[n_layers])
    loss = _output_errors(signals[last], state.wanted, output, errors[last])
    for layer in range(n_layers - 1, -1, -1):
        n_in, n_out = sizes[layer] + 1, sizes[layer + 1]
        error = errors[unit : unit + n_out]
        if layer < n_activated:
            signal = signals[unit : unit + n_out].reshape(-1)
            _apply_slope(error.reshape(-1), signal, activation if layer < n_layers - 1 else SIGMOID)
        unit, weight = unit - n_in, weight - n_out * n_in
        below, own = slice(unit, unit + n_in), slice(weight, weight + n_out * n_in)
        np.dot(error, signals[below].T, state.gradient[own].reshape(n_out, n_in))
        if layer:
            np.dot(state.weights[own].reshape(n_out, n_in).T, error, errors[below])
    return loss


@subroutine
def _adam_step(state: State, rate: float, weight_decay: float, step: int) -> None:
    weights, gradient, first, second = state.weights, state.gradient, state.first, state.second
    size = f32(rate * np.sqrt(1 - 0.99 ** float(step)) / (1 - 0.9 ** float(step)))
    shrink, decays = f32(min(rate * weight_decay, 1.0)), state.decays
    for i in range(len(weights)):
        g = gradient[i] + _FLOOR
        mean, square = f32(0.9) * first[i] + f32(0.1) * g, f32(0.99) * second[i] + f32(0.01) * g * g
        first[i], second[i] = mean, square
        weights[i] -= size * mean / (np.sqrt(square) + f32(1e-8)) + shrink * decays[i] * weights[i]


@subroutine
def _sgd_step(state: State, rate: float, weight_decay: float, momentum: float) -> None:
    weights, gradient, velocity = state.weights, state.gradient, state.first
    for i in range(len(weights)):
        slope = gradient[i] + _FLOOR + f32(weight_decay) * state.decays[i] * weights[i]
        velocity[i] = f32(momentum) * velocity[i] - f32(rate) * slope
        weights[i] += velocity[i]


@subroutine
def _rprop_step(state: State, gradient: Singles, weight_decay: float) -> None:
    """iRprop-: a step grows while its gradient keeps its sign, and halves and rests if it flips."""
    weights, previous, steps = state.weights, state.first, state.second
    for i in range(len(weights)):
        slope = gradient[i] + f32(weight_decay) * state.decays[i] * weights[i]
        sign = f32(slope > 0) - f32(slope < 0)
        if sign * previous[i] > 0:
            steps[i] = min(steps[i] * f32(1.2), f32(1))
        elif sign * previous[i] < 0:
            steps[i], sign = max(steps[i] * f32(0.5), f32(1e-6)), f32(0)
        weights[i] -= sign * steps[i]
        previous[i] = sign


@kernel
def shuffle(rows: Ints, uniforms: Floats) -> None:
    """Fisher-Yates. NumPy's own shuffle would take a tenth of a small network's time."""
    for i in range(1, len(rows)):
        j = np.uint64(uniforms[i] * (i + 1))
        rows[i], rows[j] = rows[j], rows[i]


@kernel
def run_epoch(
    examples: Examples,
    order: Ints,
    jitter: Singles,
    rates: Singles,
    steps_done: int,
    settings: Settings,
    state: State,
    sgd: Switch,
    whole_gradient: Singles | None,
) -> float:
    """Train on the rows in `order`, at one rate per batch. Return their mean squared error.

    `jitter` is noise for the inputs, longer than a batch of them: each batch takes another part.
    The solver is RPROP if there is room for the `whole_gradient`, and by default Adam.
    """
    batch = state.signals.shape[1]
    inputs = state.signals[: state.sizes[0]].reshape(-1)
    loss = 0.0
    for number in range(len(rates)):
        rows = order[number * batch : (number + 1) * batch]
        _load_batch(examples, rows, 1 / batch, state)
        step = steps_done + number + 1
        if settings.noise:
            noise = jitter[(step * 7919 + rows[0]) % (len(jitter) - len(inputs)) :]
            for i in range(len(inputs)):
                inputs[i] += noise[i]
        loss += _backpropagate(state, settings.activation, settings.output)
        if whole_gradient is not None:
            for i in range(len(whole_gradient)):
                part = state.gradient[i] * f32(batch / len(order))
                whole_gradient[i] = whole_gradient[i] + part if number else part
        elif sgd is not None:
            _sgd_step(state, rates[number], settings.weight_decay, settings.momentum)
        else:
            _adam_step(state, rates[number], settings.weight_decay, step)
    if whole_gradient is not None:
        _rprop_step(state, whole_gradient, settings.weight_decay)
    return float(loss * batch / len(order) / examples.targets.shape[1])
