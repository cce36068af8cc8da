"""Names for the array types that cross module borders, and the cutting of arrays into blocks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Codes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Array = NDArray[Any]

CACHED_CELLS = 1 << 16  # So many stay in the processor's cache from one step to the next.


def blocks(count: int, width: int = 1, cells: int = CACHED_CELLS, least: int = 1) -> list[slice]:
    """Cut `count` rows of `width` cells into blocks of about `cells`, and at least `least` rows.

    >>> blocks(5, 10, cells=20)
    [slice(0, 2, None), slice(2, 4, None), slice(4, 5, None)]
    """
    step = max(cells // max(width, 1), least)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
