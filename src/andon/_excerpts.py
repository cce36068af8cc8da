"""Stand-ins for matrices of which only a column or a block is needed at a time.

Each fold, each product, a sample, and the offsets from the usual readings are such matrices. As
copies, they would take several times the memory of the table.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from andon._arrays import Floats, Ints, blocks

Cells = Callable[[Ints, Any], Floats]  # As `X[rows, columns]` would give them


def excerpt(X: Floats, rows: Ints) -> Floats:
    """`X[rows]`, to read only. Indexing copies just those cells, and any other use copies all.

    A kernel must be given a part of it, or `np.asarray` of it.

    >>> part = excerpt(np.arange(12.0).reshape(4, 3), np.array([3, 1]))
    >>> part.shape, part[:, 0].tolist(), part[1:].tolist()
    ((2, 3), [9.0, 3.0], [[3.0, 4.0, 5.0]])
    """
    return worked_out(lambda own, columns: X[own, columns], rows, X.shape[1])


def worked_out(cells: Cells, rows: Ints, n_columns: int) -> Floats:
    """Likewise, a matrix whose cells are calculated each time that they are asked for."""
    return cast(Floats, _Excerpt(cells, rows, (len(rows), n_columns)))


@dataclass(frozen=True, eq=False)
class _Excerpt(NDArrayOperatorsMixin):
    cells: Cells
    rows: Ints
    shape: tuple[int, int]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Floats:
        places, columns = key if isinstance(key, tuple) else (key, slice(None))
        rows = self.rows[places]
        if isinstance(columns, np.ndarray):  # Each of these columns, in each of the rows
            rows, columns = rows.reshape(-1, 1), np.arange(self.shape[1])[columns]
        return self.cells(rows, columns)

    def take(self, places: Ints, axis: int) -> Floats:
        return self[:, places] if axis else self[places]

    def __iter__(self) -> Iterator[Floats]:
        for part in blocks(len(self), self.shape[1]):
            yield from self[part]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if any(own is self for own in options.get("out", ())):
            return NotImplemented
        return getattr(ufunc, method)(*(x[:] if x is self else x for x in operands), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # NumPy would read the address of a copy that is gone.
            raise AttributeError(name)
        return getattr(self[:], name)
