"""How every report names a row: as the user's own Excel does, with its file and its part's id."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from andon._arrays import Ints
from andon._wording import repeated
from andon.dataset.roles import Role
from andon.tables.table import Table


@dataclass(frozen=True, slots=True)
class RowNames:
    table: Table
    id_column: str | None = None

    @classmethod
    def of(cls, table: Table, roles: Mapping[str, Role]) -> Self:
        """Of the ids, take the one that tells the most rows apart, if it does so for most."""
        ids = (table.frame[name] for name, role in roles.items() if role.kind == "id")
        counts = {column.name: column.head(10_000).n_unique() for column in ids}
        best = max(counts, key=counts.__getitem__, default=None)
        return cls(
            table, best if best and 2 * counts[best] > min(table.frame.height, 10_000) else None
        )

    def frame(self, rows: Ints) -> pl.DataFrame:
        """The columns `file`, `row` and `id` for rows of the table, counted from 0."""
        table = self.table
        files = repeated(table.name, len(rows))
        ids = repeated(None, len(rows))
        if table.files is not None:
            files = table.files.gather(rows).cast(pl.String)
        if self.id_column:
            ascending, places = np.unique(rows, return_inverse=True)
            ids = table.written(self.id_column, ascending).cast(pl.String).gather(places)
        return pl.DataFrame({"file": files, "row": table.row_numbers(rows), "id": ids})

    def name(self, row: int) -> str:
        """Such as "row 76", or "row 76 of 'may.csv' (Serial A17)"."""
        table, rows = self.table, np.array([row])
        part = table.written(self.id_column, rows).cast(pl.String)[0] if self.id_column else None
        where = "" if table.files is None else f" of '{table.files[int(row)]}'"
        where += "" if part is None else f" ({self.id_column} {part})"
        return f"row {table.row_numbers(rows)[0]:,}{where}"
