"""A simulated process with a known safe box, among columns that do not matter."""

import numpy as np
import polars as pl

SAFE_BOX = {"Temperature": (212.0, 238.0), "Pressure": (830.0, 1010.0), "Dwell": (3.1, 4.6)}


def boxed_process(
    n_parts: int, seed: int, *, inside: float = 0.01, outside: float = 0.4, n_idle: int = 8
) -> pl.DataFrame:
    """Return parts whose `Result` is bad at one rate inside `SAFE_BOX` and another outside."""
    rng = np.random.default_rng(seed)
    columns = {f"Idle {n + 1}": rng.normal(50, 5, n_parts).round(2) for n in range(n_idle)}
    safe = np.ones(n_parts, dtype=np.bool_)
    for name, (low, high) in SAFE_BOX.items():
        columns[name] = rng.normal((low + high) / 2, (high - low) / 3, n_parts).round(2)
        safe &= (low <= columns[name]) & (columns[name] <= high)
    bad = rng.random(n_parts) < np.where(safe, inside, outside)
    return pl.DataFrame({**columns, "Result": np.where(bad, "NOK", "OK")})
