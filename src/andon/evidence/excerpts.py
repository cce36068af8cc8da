"""Stand-ins for matrices of which only a column or a block is needed at a time.

The search for limits looks at a sample, at each product, and at offsets from the usual readings.
As copies, these would take several times the memory of the table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from andon._arrays import Floats, Ints

Cells = Callable[[Ints, Any], Floats]  # As `X[rows, columns]` would give them


def excerpt(X: Floats, rows: Ints) -> Floats:
    """`X[rows]`, for code that only indexes it and asks for its size.

    >>> part = excerpt(np.arange(12.0).reshape(4, 3), np.array([3, 1]))
    >>> part.shape, part[:, 0].tolist(), part[1:].tolist()
    ((2, 3), [9.0, 3.0], [[3.0, 4.0, 5.0]])
    """
    return worked_out(lambda own, columns: X[own, columns], rows, X.shape[1])


def worked_out(cells: Cells, rows: Ints, n_columns: int) -> Floats:
    """Likewise, a matrix whose cells are calculated each time that they are asked for."""
    return cast(Floats, _Excerpt(cells, rows, (len(rows), n_columns)))


@dataclass(frozen=True, slots=True)
class _Excerpt:
    cells: Cells
    rows: Ints
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Floats:
        places, columns = key if isinstance(key, tuple) else (key, slice(None))
        rows = self.rows[places]
        if isinstance(columns, np.ndarray):  # Each of these columns, in each of the rows
            rows, columns = rows.reshape(-1, 1), np.arange(self.shape[1])[columns]
        return self.cells(rows, columns)
