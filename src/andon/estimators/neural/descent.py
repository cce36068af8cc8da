"""Train by the solvers that follow the gradient alone: Adam, SGD and RPROP."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.linalg  # noqa: F401  # Numba's BLAS, which must be loaded before it can be limited.

from andon._arrays import Floats, Ints
from andon._work import one_thread
from andon.estimators.neural.backprop import (
    RPROP,
    SGD,
    Examples,
    Settings,
    State,
    run_epoch,
    shuffle,
)
from andon.estimators.neural.layers import Network, decaying

_JITTER_SLACK = 10_007


@dataclass(frozen=True, slots=True)
class Schedule:
    n_epochs: int
    batch: int
    rate: float
    falling: bool


def descend(
    network: Network,
    examples: Examples,
    rows: Ints,
    settings: Settings,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Iterator[tuple[Floats, float]]:
    """Yield the weights and the mean squared error after each epoch on `rows`."""
    weights, sizes, batch = network.weights.astype(np.float32), network.sizes, schedule.batch
    signals = np.ones((sizes.sum() + len(sizes), batch), dtype=np.float32)
    state = State(
        weights=weights,
        gradient=np.zeros_like(weights),
        first=np.zeros_like(weights),
        second=np.full_like(weights, schedule.rate if settings.solver == RPROP else 0),
        decays=decaying(sizes).astype(np.float32),
        sizes=sizes,
        signals=signals,
        errors=np.zeros_like(signals),
        wanted=np.zeros((sizes[-1] + 3, batch), dtype=np.float32),
    )
    n_jitter = sizes[0] * batch + _JITTER_SLACK if settings.noise else 0
    jitter = rng.standard_normal(n_jitter, dtype=np.float32) * np.float32(settings.noise)
    steps = np.arange(-(-len(rows) // batch))
    fall = schedule.falling / (schedule.n_epochs * len(steps))
    sgd = settings.solver == SGD or None
    whole_gradient = np.empty_like(weights) if settings.solver == RPROP else None
    with one_thread():
        for done in range(0, schedule.n_epochs * len(steps), len(steps)):
            shuffle(rows, rng.random(len(rows)))
            rates = (schedule.rate * (1 - fall * (done + steps))).astype(np.float32)
            loss = run_epoch(
                examples, rows, jitter, rates, done, settings, state, sgd, whole_gradient
            )
            yield weights.astype(np.float64), loss
