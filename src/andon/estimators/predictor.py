"""What a fitted classifier comes down to: plain arrays that score rows without scikit-learn."""

from typing import Protocol

import numpy as np

from andon._arrays import Array, Floats


class Predictor(Protocol):
    """A frozen dataclass of arrays. Model files store its fields."""

    def predict(self, X: Floats) -> Floats:
        """Return (rows, outputs) for C-ordered `X`, in which NaN is a gap."""

    def reliance(self) -> Floats:
        """Return a quick estimate of each column's share in the predictions."""

    def check(self, n_columns: int, n_outputs: int) -> None:
        """Raise ValueError unless every shape and index is sound, since kernels do not look."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid {what}")


def require_array(array: Array, dtype: type, shape: tuple[int, ...], what: str) -> None:
    require(array.dtype == dtype and array.shape == shape, what)


def as_shares(amounts: Floats) -> Floats:
    """Scale the last axis to sum to 1, leaving it at 0 where there is nothing to share."""
    totals = amounts.sum(axis=-1, keepdims=True)
    shares: Floats = amounts / (totals + (totals == 0))
    return shares


def softmax(scores: Floats) -> Floats:
    """Turn (rows, classes) logarithms into probabilities. It is fastest on a transposed array."""
    return as_shares(np.exp(scores - scores.max(axis=1, keepdims=True)))
