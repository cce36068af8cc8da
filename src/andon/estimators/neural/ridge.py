"""Ridge regression, as a network without a hidden layer."""

import mmap
from collections.abc import Iterable

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal, lapack, solve_banded

from andon._arrays import Floats, blocks
from andon.estimators.base import Measurements
from andon.estimators.neural.inputs import learn_inputs
from andon.estimators.neural.layers import Network
from andon.estimators.screening import WIDE

_PENALTIES = np.logspace(-10, 4, 57)[:, None]  # For each row
_CAUTION = 1.4  # Plain generalised cross-validation now and then fits noise (Kim and Gu, 2004).
_ROUNDING = 1e-14  # Of the greatest spread. A smaller penalty would be lost in it.
_STRIPE, _PANEL = 128, 32
_ALL = slice(None)


def fit_ridge(data: Measurements) -> Network:
    """The penalty is the one with the least generalised cross-validation error."""
    every = np.ones(data.X.shape[1], dtype=np.bool_)
    kept = every, every & (len(every) <= WIDE)  # In a wide table, gaps are left to the trees.
    inputs = learn_inputs(data.X, data.weights, data.categorical, "standard", kept)
    n_rows, n_inputs = len(data.X), len(inputs.column)
    by_rows, shares = blocks(n_rows, n_inputs, least=_STRIPE), data.weights / data.weights.sum()
    centre, roots = np.zeros(n_inputs), np.sqrt(shares)
    for rows in by_rows:
        centre += shares[rows] @ inputs.encode(data.X[rows], np.float64)

    def piece(rows: slice, columns: slice = _ALL) -> Floats:
        """The inputs are never held whole, since they are as large as the table."""
        Z = inputs.encode_part(data.X, rows, columns)
        Z -= centre[columns]
        Z *= roots[rows, None]
        return Z

    def along_inputs(by_row: Floats) -> Floats:
        return sum((by_row[rows] @ piece(rows) for rows in by_rows), np.zeros(n_inputs))

    y = (data.values - data.mean) * roots
    if n_inputs > n_rows:  # The products of the rows have the same spreads, and are fewer.
        pieces = (piece(_ALL, columns) for columns in blocks(n_inputs, n_rows, least=_STRIPE))
        slopes = along_inputs(_best_solution(pieces, y, y))
    elif n_inputs:
        slopes = _best_solution((piece(rows).T for rows in by_rows), along_inputs(y), y)
    else:
        slopes = centre
    weights = np.append(slopes, data.mean - centre @ slopes)
    return Network(inputs, np.array([len(slopes), 1], dtype=np.int64), weights, "relu", "linear")


def _best_solution(pieces: Iterable[Floats], wanted: Floats, y: Floats) -> Floats:
    """Solve (products + penalty) x = `wanted`, which is `y` itself if they are of the rows.

    Reflections make the products tridiagonal, in place, and every penalty is then cheap to try.
    Eigenvectors would take three times as long, and five times the memory.
    """
    size = len(wanted)
    normals, diagonal, beside, factors, _ = lapack.dsytrd(
        _products(pieces, size).T, lower=True, lwork=_PANEL * size, overwrite_a=True
    )
    reflections = [(normals[k + 1 :, k], factors[k]) for k in range(size - 1)]
    np.fill_diagonal(normals[1:], 1)  # LAPACK leaves out the 1 with which each normal starts.
    turned = _reflected(wanted, reflections)
    spreads = eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf").clip(min=0)
    penalties = _PENALTIES.clip(min=_ROUNDING * spreads[-1])
    solutions = _solved(diagonal + penalties, beside, turned)
    sizes = penalties[:, 0] * (solutions**2).sum(axis=1)
    errors = penalties[:, 0] * sizes if wanted is y else y @ y - solutions @ turned - sizes
    return _reflected(
        solutions[_best_penalty(penalties, spreads, errors, len(y))], reflections[::-1]
    )


def penalised_spreads(spreads: Floats, products: Floats, variance: float, n_rows: int) -> Floats:
    """Add the best penalty. `products` are the squared covariances of each axis with the target."""
    totals = spreads.clip(min=0) + _PENALTIES
    errors = variance - (products * (totals + _PENALTIES) / totals**2).sum(axis=1)
    return np.asarray(totals[_best_penalty(_PENALTIES, spreads.clip(min=0), errors, n_rows)])


def _best_penalty(penalties: Floats, spreads: Floats, errors: Floats, n_rows: int) -> int:
    """The place of the one whose mean squared error is least for the rows that it leaves free."""
    free_rows = n_rows - 1 - _CAUTION * (spreads / (spreads + penalties)).sum(axis=1)
    scores = np.where(free_rows > 0, errors.clip(min=0) / free_rows.clip(min=1e-9) ** 2, np.inf)
    return int(scores.argmin()) if free_rows[-1] > 0 else -1


def _products(pieces: Iterable[Floats], size: int) -> Floats:
    """The upper triangle of the sum of each piece times its transpose."""
    # Mapped apart from the heap, the other triangle takes no memory, and the rest is given back.
    products = np.frombuffer(mmap.mmap(-1, 8 * size * size)).reshape(size, size)
    for piece in pieces:
        for rows in blocks(size, cells=_STRIPE):
            products[rows, rows.start :] += piece[rows] @ piece[rows.start :].T
    return products


def _reflected(vector: Floats, reflections: Iterable[tuple[Floats, float]]) -> Floats:
    vector = vector.copy()
    for normal, factor in reflections:
        end = vector[-len(normal) :]
        end -= factor * (normal @ end) * normal
    return vector


def _solved(diagonals: Floats, beside: Floats, wanted: Floats) -> Floats:
    """Solve a tridiagonal system for each row of `diagonals`, all as one long one."""
    above = np.tile(np.append(0, beside), len(diagonals))
    bands = np.array([above, diagonals.ravel(), np.roll(above, -1)])
    solutions: Floats = solve_banded((1, 1), bands, np.tile(wanted, len(diagonals)))
    return solutions.reshape(diagonals.shape)
