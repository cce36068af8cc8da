"""Simulated process readings, and the faults that loggers and typists put into them."""

import numpy as np

from andon._arrays import Floats, Mask

_MEMORY = 0.9  # The correlation of the process's state with that of the row before


def process_readings(n_rows: int, n_columns: int, seed: int = 0) -> Floats:
    """Return noisy sensors that follow a few drifting states, some of them along a curve."""
    rng = np.random.default_rng(seed)
    n_states = min(2 + n_columns // 8, 12)
    fading = _MEMORY ** np.arange(60) * np.sqrt(1 - _MEMORY**2)
    shocks = rng.normal(size=(n_states, n_rows + len(fading) - 1))
    states = np.array([np.convolve(shock, fading, "valid") for shock in shocks])
    readings = np.empty((n_rows, n_columns))
    for column in range(n_columns):
        first, second = states[rng.choice(n_states, 2, replace=False)]
        signal = [first + 0.5 * second, np.tanh(2 * first) + second, first + 0.5 * first * second]
        noisy = signal[column % 3] + rng.normal(0, rng.uniform(0.1, 0.4), n_rows)
        level = 10 ** rng.uniform(0, 3)
        readings[:, column] = (level * np.exp(rng.uniform(0.02, 0.1) * noisy)).round(3)
    return readings


def four_kinds(n_rows: int, seed: int = 0) -> Floats:
    """Return related columns: a real in 0..3.5, whole numbers in 0..500 and 0..10, and 1 or 2."""
    rng = np.random.default_rng(seed)
    z = 0.85 * rng.normal(size=n_rows) + 0.53 * rng.normal(size=(4, n_rows))
    real = (0.7 * np.exp(0.5 * z[0])).clip(0, 3.5).round(3)
    wide, narrow = (250 + 120 * z[1]).clip(0, 500).round(), (5.5 + 2.3 * z[2]).clip(0, 10).round()
    return np.column_stack([real, wide, narrow, 1 + (z[3] > 0)])


def scattered_gaps(X: Floats, share: float, seed: int = 0) -> Mask:
    """Mark each known cell with the chance `share`."""
    return (np.random.default_rng(seed).random(X.shape) < share) & ~np.isnan(X)


def outages(X: Floats, share: float, length: int, seed: int = 0) -> Mask:
    """Mark about `share` of each column's known cells, in runs of `length` rows."""
    rng = np.random.default_rng(seed)
    marks = np.zeros(X.shape, dtype=np.bool_)
    n_runs = max(round(share * len(X) / length), 1)
    for column in marks.T:
        for start in length * rng.choice(len(X) // length, n_runs, replace=False):
            column[start : start + length] = True
    return marks & ~np.isnan(X)


def with_slips(X: Floats, share: float, seed: int = 0) -> Floats:
    """Return a copy with cells times ten, zero, of the wrong sign, or with two digits swapped."""
    rng = np.random.default_rng([seed, 1])
    spoilt = X.copy()
    for row, column in np.argwhere(scattered_gaps(X, share, seed)):
        value = X[row, column]
        digits = f"{abs(value):.12e}"
        swapped = np.copysign(float(f"{digits[2]}.{digits[0]}{digits[3:]}"), value)
        spoilt[row, column] = rng.choice([10 * value, 0, -value, swapped])
    return spoilt
