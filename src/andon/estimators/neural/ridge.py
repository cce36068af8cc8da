"""Ridge regression, as a network without a hidden layer."""

import numpy as np

from andon._arrays import Floats
from andon.estimators.base import Measurements
from andon.estimators.neural.inputs import learn_inputs
from andon.estimators.neural.layers import Network
from andon.estimators.screening import WIDE

_PENALTIES = np.logspace(-10, 4, 57)[:, None]  # For each row
_CAUTION = 1.4  # Plain generalised cross-validation now and then fits noise (Kim and Gu, 2004).


def fit_ridge(data: Measurements) -> Network:
    """The penalty is the one with the least generalised cross-validation error."""
    every = np.ones(data.X.shape[1], dtype=np.bool_)
    kept = every, every & (len(every) <= WIDE)  # In a wide table, gaps are left to the trees.
    inputs = learn_inputs(data.X, data.weights, data.categorical, "standard", kept)
    Z, n_rows = inputs.encode(data.X, np.float64), len(data.X)
    shares = data.weights / data.weights.sum()
    centre, roots = shares @ Z, np.sqrt(shares)
    Z -= centre
    Z *= roots[:, None]
    y = (data.values - data.mean) * roots
    # The products of the rows have the same spreads as those of the columns, and may be fewer.
    is_wide = Z.shape[1] > n_rows
    spreads, axes = np.linalg.eigh(Z @ Z.T if is_wide else Z.T @ Z)
    along = y @ axes * np.sqrt(spreads.clip(min=0)) if is_wide else y @ Z @ axes
    chosen = penalised_spreads(spreads, along**2, y @ y, n_rows)
    slopes = axes @ (y @ axes / chosen) @ Z if is_wide else axes @ (along / chosen)
    weights = np.append(slopes, data.mean - centre @ slopes)
    return Network(inputs, np.array([len(slopes), 1], dtype=np.int64), weights, "relu", "linear")


def penalised_spreads(spreads: Floats, products: Floats, variance: float, n_rows: int) -> Floats:
    """Add the best penalty. `products` are the squared covariances of each axis with the target."""
    totals = spreads.clip(min=0) + _PENALTIES
    errors = variance - (products * (totals + _PENALTIES) / totals**2).sum(axis=1)
    free_rows = n_rows - 1 - _CAUTION * (1 - _PENALTIES / totals).sum(axis=1)
    scores = np.where(free_rows > 0, errors.clip(min=0) / free_rows.clip(min=1e-9) ** 2, np.inf)
    return np.asarray(totals[scores.argmin() if free_rows[-1] > 0 else -1])
