"""Names for the array types that cross module borders, and ways to work on them in blocks."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Codes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Array = NDArray[Any]

_CACHED_CELLS = 1 << 16  # So many stay in the processor's cache from one step to the next.
LARGE_BLOCK = 1 << 19  # Cells: worth a thread or a call of a model, yet small beside a large table


def blocks(count: int, width: int = 1, cells: int = _CACHED_CELLS, least: int = 1) -> list[slice]:
    """Cut `count` rows of `width` cells into blocks of about `cells`, and at least `least` rows.

    >>> blocks(5, 10, cells=20)
    [slice(0, 2, None), slice(2, 4, None), slice(4, 5, None)]
    """
    step = max(cells // max(width, 1), least)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def side_by_side(columns: Iterator[Floats], n_rows: int, n_columns: int) -> Floats:
    """Return the columns as a C-ordered matrix, holding only a few of them meanwhile."""
    X = np.empty((n_rows, n_columns))
    for start in range(0, n_columns, 8):  # Eight columns fill a cache line of each row.
        X[:, start : start + 8] = np.array(list(islice(columns, 8))).T
    return X
