"""A fitted model that scores new parts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Concatenate

import polars as pl

from andon._arrays import Floats, blocks
from andon._work import run_all
from andon.estimators.predictor import Predictor, require
from andon.estimators.tree.nodes import Tree
from andon.model import file
from andon.model.answers import answers
from andon.model.columns import encode, find_inputs
from andon.model.combinations import Combination, check_combinations, with_combinations
from andon.model.decision import Decision
from andon.model.drift import Drift
from andon.model.estimate import Estimate, Quantity
from andon.model.inputs import Inputs
from andon.model.levelled import Levelled
from andon.model.promise import Promise, SureRule
from andon.model.rules import SavedRule, tree_rules
from andon.model.status import Cells, Tolerances, tolerances
from andon.model.window import Demand, ProcessWindow, check_rule
from andon.options import Keywords, Returned, spread
from andon.tables.names import distinct_names
from andon.tables.options import ReadOptions
from andon.tables.reader import Source
from andon.tables.table import Table

_BLOCK_CELLS = 1_000_000
_DRIFT_ROWS = 20_000


def _takes_reading(
    options: Callable[Keywords, ReadOptions],
) -> Callable[
    [Callable[["Model", Source, ReadOptions], Returned]],
    Callable[Concatenate["Model", Source, Keywords], Returned],
]:
    return lambda method: spread(method, options)


@dataclass(frozen=True, kw_only=True)
class Model:
    """A predictor of classes or of a measurement, with all that it needs to read a table and
    explain itself, but no rows."""

    name: str  # Of its kind
    verdict: str
    inputs: Inputs
    predictor: Predictor
    decision: Decision | Estimate
    window: ProcessWindow | None
    rules: tuple[SavedRule, ...]
    combinations: tuple[Combination, ...]
    promise: Promise = field(default_factory=Promise)

    @property
    def target(self) -> tuple[str, ...]:
        return self.decision.columns

    @property
    def classes(self) -> tuple[str, ...]:
        return self.decision.classes

    @property
    def good(self) -> tuple[str, ...]:
        return self.decision.good

    @property
    def quantity(self) -> Quantity | None:
        """The measurement that it predicts, or None for a model of classes."""
        return self.decision.quantity if isinstance(self.decision, Estimate) else None

    @property
    def product(self) -> int | None:
        """The input that names the product, if readings differ by product."""
        return self.inputs.usual.by

    @property
    def sized_by(self) -> int | None:
        """The input that names the product, if each has its own level of the measurement."""
        return self.predictor.column if isinstance(self.predictor, Levelled) else None

    @property
    def sure_rules(self) -> list[SureRule]:
        """The rules that answer where the model cannot, the surest first."""
        if self.verdict == "unusable" or isinstance(self.decision, Estimate):
            return []
        n_inputs = len(self.inputs)
        return [*self.promise.sure_rules(self.rules, self.decision, n_inputs, self.combinations)]

    # Working these two out would take a quarter of the time for scoring one part.
    @cached_property
    def tolerances(self) -> Tolerances:
        return tolerances(self)

    @cached_property
    def demands(self) -> list[Demand]:
        return self.window.demands(self.inputs) if self.window else []

    @_takes_reading(ReadOptions)
    def predict(self, table: Source, options: ReadOptions) -> pl.DataFrame:
        """Score a file, query or frame, and return all its rows and columns.

        It adds `prediction`, its `probability`, `defect_probability` (where good labels are known),
        `status`, `reason` and, if there is a process window, `outside_window`.
        For a measurement, `low` and `high`, the 90% interval, take the place of `probability`.
        The columns before `status` are null for a part that cannot be judged.
        """
        return self.score(self.inputs.read(table, options))

    def score(self, table: Table) -> pl.DataFrame:
        """As `predict`, for a table that `inputs.read` returned."""
        columns, written = find_inputs(self.inputs, table.frame), table.as_written()
        spelt = [
            cells if column.categories else written[cells.name]
            for column, cells in zip(self.inputs, columns, strict=True)
        ]

        def score(rows: slice) -> pl.DataFrame:
            start, length = rows.start, rows.stop - rows.start
            X = encode(self.inputs, [column.slice(start, length) for column in columns])
            return self.answers(X, [column.slice(start, length) for column in spelt])

        parts = blocks(max(table.frame.height, 1), len(columns), _BLOCK_CELLS)
        scores = pl.concat(run_all([partial(score, rows) for rows in parts]))
        # The added names are fixed, so an earlier column of the same name steps aside.
        written.columns = distinct_names([*scores.columns, *written.columns])[scores.width :]
        return written.hstack(scores)

    def answers(self, X: Floats, columns: Cells) -> pl.DataFrame:
        """Return what `score` adds, for encoded rows and their cells as written."""
        return answers(self, X, columns)

    @_takes_reading(ReadOptions)
    def drift(self, table: Source, options: ReadOptions) -> tuple[Drift, ...]:
        """Return the columns that have moved since training, the furthest first."""
        frame = (table if isinstance(table, Table) else self.inputs.read(table, options)).frame
        step = frame.height // _DRIFT_ROWS + 1
        columns = find_inputs(self.inputs, frame.gather_every(step) if step > 1 else frame)
        return self.inputs.distributions.moved(encode(self.inputs, columns), self.inputs)

    def save(self, path: str | Path) -> None:
        """Write a model file that `andon.load` and `andon predict` open."""
        file.write(self, Path(path))

    def check(self) -> None:
        """Raise ValueError unless the parts fit each other."""
        require(self.verdict in ("usable", "weak", "unusable"), "verdict")
        self.inputs.check()
        self.decision.check(len(self.inputs))
        (self.window or ProcessWindow()).check(self.inputs)
        check_combinations(self.combinations, self.inputs)
        for saved in self.rules:
            require(0 <= saved.label < len(self.classes), "rule")
            check_rule(saved.rule, with_combinations(self.inputs, self.combinations))
        self.promise.check(self.rules, self.decision)
        self.predictor.check(len(self.inputs), self.decision.n_outputs)
        if isinstance(self.predictor, Levelled) and self.sized_by is not None:
            require(
                len(self.predictor.levels) == len(self.inputs[self.sized_by].categories), "levels"
            )
        if isinstance(self.predictor, Tree):  # Its rules become the reasons.
            for rule in tree_rules(self.predictor):
                check_rule(rule, self.inputs)


def load(path: str | Path) -> Model:
    """Open a model file. Nothing in it is run, and every shape and index is checked."""
    return file.read(path, Model)
