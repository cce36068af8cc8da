"""A linear discriminant, for faults that show only in a difference between similar columns.

Two zones may wander by 10 degrees together, and spoil parts once they are 1 degree apart. Trees
cannot cut along so thin a strip, and the network's input noise blurs it.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from andon._arrays import Floats, Ints, Mask
from andon._work import one_thread
from andon.estimators.base import Learner, TrainingSet
from andon.estimators.neural.inputs import IS_GAP, NUMBER, Inputs, learn_inputs
from andon.estimators.neural.layers import Network
from andon.estimators.neural.ridge import penalised_spreads

_MOST_COLUMNS, _ROWS_PER_COLUMN = 300, 4  # The time grows with the square of the columns.
_MOST_ROWS, _MOST_CELLS = 10_000, 1_000_000
_FALSE_COLUMNS = 0.2  # So many pass for needed by luck, on average.
_SLACK = 0.02  # Of the variance. It keeps the slopes finite if a plane parts the classes.
_JITTER = 1e-4  # Columns may copy each other.
_REACH = 2.5  # Few scaled readings are further from 0.


class LineLearner(Learner):
    """Fisher's discriminant on the numbers, with a ridge penalty, as a small network."""

    @staticmethod
    def suits(n_rows: int, categorical: Mask) -> bool:
        n_numbers = int(np.count_nonzero(~categorical))
        return 1 < n_numbers <= min(n_rows / _ROWS_PER_COLUMN, _MOST_COLUMNS)

    def learn(self, data: TrainingSet) -> Network:
        with one_thread():
            return self._learn(data.thinned(min(_MOST_ROWS, _MOST_CELLS // data.X.shape[1])))

    def _learn(self, data: TrainingSet) -> Network:
        numbers = ~data.categorical, np.zeros_like(data.categorical)
        inputs = learn_inputs(data.X, data.weights, data.categorical, "robust", numbers)
        Z, shares = inputs.encode(data.X, np.float64), data.weights / data.weights.sum()
        centre, roots = shares @ Z, np.sqrt(shares)[:, None]
        Z -= centre
        Z *= roots
        if (gaps := np.isnan(data.X)[:, inputs.column]).any():
            # Left at the mean, a gap would look like a large difference. Its row fills it instead.
            precision = _inverse(Z.T @ Z)
            np.subtract(Z, Z @ (precision / np.diag(precision)), out=Z, where=gaps)
        is_own = np.eye(data.n_classes)[data.labels]
        scales = np.sqrt(shares @ is_own).clip(min=1e-6)
        targets = (is_own / scales - scales) * roots
        covariance, products, variance = Z.T @ Z, targets.T @ Z, float((targets**2).sum())
        n_rows = round(1 / (shares @ shares))
        used = _needed_columns(covariance, products, variance, n_rows)
        covariance, products = covariance[np.ix_(used, used)], products[:, used]
        slopes = _discriminant(covariance, products, variance, n_rows) / scales[:, None]
        biases = -(slopes * (centre[used] + products / scales[:, None] / 2)).sum(axis=1)
        slopes, biases = slopes - slopes.mean(axis=0), biases - biases.mean()
        # The part of a column that the others foretell is what its mean gets wrong in a gap.
        foretold = (np.diag(covariance) - 1 / np.diag(_inverse(covariance))).clip(min=0)
        # While that is less than the score's own spread, the other columns still tell more.
        signal = (slopes @ covariance * slopes).sum(axis=1, keepdims=True)
        doubts = _REACH * np.sqrt((foretold * slopes**2 - signal).clip(min=0))
        return _as_network(_with_gap_flags(inputs, used), slopes, doubts, biases, data.prior)


def _inverse(covariance: Floats) -> Floats:
    return np.asarray(np.linalg.inv(covariance + _JITTER * np.eye(len(covariance))), np.float64)


def _needed_columns(covariance: Floats, products: Floats, variance: float, n_rows: int) -> Ints:
    """Those that clearly add to all the others, if they alone predict better by Mallows's Cp."""
    every, precision = np.arange(len(covariance)), _inverse(covariance)
    slopes, degrees = products @ precision, max(round(variance), 1)  # The classes, less one
    explained = (slopes * products).sum()
    noise = max(variance - explained, _SLACK) / degrees / max(n_rows - len(every), 1)
    gains = (slopes**2).sum(axis=0) / np.diag(precision)
    clear = every[gains > noise * chdtri(degrees, _FALSE_COLUMNS / len(every))]
    own = products[:, clear]
    lost = explained - (own @ _inverse(covariance[np.ix_(clear, clear)]) * own).sum()
    return clear if len(clear) and lost < 2 * noise * degrees * (len(every) - len(clear)) else every


def _discriminant(covariance: Floats, products: Floats, variance: float, n_rows: int) -> Floats:
    """A ridge regression of the classes, turned to the covariance within them by Woodbury."""
    spreads, axes = np.linalg.eigh(covariance)
    along = products @ axes
    slopes = along / penalised_spreads(spreads, (along**2).sum(axis=0), variance, n_rows)
    unexplained = (1 + _SLACK) * np.eye(len(along)) - slopes @ along.T
    return np.asarray(np.linalg.solve(unexplained, slopes) @ axes.T)


def _with_gap_flags(numbers: Inputs, used: Ints) -> Inputs:
    return replace(
        numbers,
        column=np.tile(numbers.column[used], 2),
        kind=np.repeat(np.array([NUMBER, IS_GAP], dtype=np.int64), len(used)),
        centre=np.append(numbers.centre[used], np.zeros(len(used))),
        scale=np.append(numbers.scale[used], np.ones(len(used))),
    )


def _as_network(
    inputs: Inputs, slopes: Floats, doubts: Floats, biases: Floats, prior: Floats
) -> Network:
    """Each gap moves a class's score towards 0 by its doubt, so that it raises no alarm.

    For that a class has two units: one for a score above the doubt, and one for a score below.
    """
    n_classes = len(prior)
    hidden = np.vstack([np.c_[sign * slopes, -doubts, sign * biases] for sign in (1, -1)])
    last = np.c_[np.eye(n_classes), -np.eye(n_classes), np.log(prior.clip(min=1e-100))]
    sizes = np.array([len(inputs.column), 2 * n_classes, n_classes], dtype=np.int64)
    return Network(inputs, sizes, np.append(hidden, last), "relu", "softmax")
