"""What a model knows of its inputs, and of how its table was read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from andon._arrays import Floats, Ints
from andon.errors import InputError
from andon.estimators.predictor import require, require_array
from andon.guesses import Guess, Guesses
from andon.messages import mentioned
from andon.model.columns import Input, check_units
from andon.model.drift import Distributions, find_distributions
from andon.model.fingerprints import Fingerprints
from andon.model.reasons import Usual
from andon.model.stuck import Runs
from andon.options import as_list
from andon.tables.detection_limits import with_limits_as_numbers
from andon.tables.joins.account import refuse_missing_join
from andon.tables.joins.plans import plan_guesses
from andon.tables.names import match_names
from andon.tables.options import DeclaredRole, ReadOptions
from andon.tables.reader import Source, read
from andon.tables.table import JoinPlan, Table

if TYPE_CHECKING:
    from andon.dataset.dataset import Dataset


@dataclass(frozen=True, slots=True, kw_only=True)
class Habits:
    """How the training table was spelt and tested. None is what it did not show."""

    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    missing: tuple[str, ...] | None = None  # As given. Codes that were found are their column's.
    group: str | None = None
    time: str | None = None
    joins: tuple[JoinPlan, ...] = ()

    @classmethod
    def of(cls, dataset: "Dataset", options: ReadOptions) -> Self:
        guessed, first = Guesses(dataset.guesses.made), dataset.table.readings[:1]
        orders = {True: "day", False: "month", None: guessed.recall("date_order")}
        return cls(
            separator=first[0].separator if first else None,
            decimal=first[0].decimal if first and options.decimal else guessed.recall("decimal"),
            date_order=orders[options.day_first],
            time_format=options.time_format,
            missing=None if options.missing is None else tuple(map(str, as_list(options.missing))),
            group=dataset.group,
            time=dataset.time,
            joins=tuple(match.plan for match in dataset.table.joins),
        )

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        """Settle what a new export does not show. Gap codes never come from the new export."""
        codes = ("separator", "decimal", "date_order")
        own = [Guess(code, value) for code in codes if (value := getattr(self, code))]
        own += plan_guesses(self.joins)
        missing = (self.missing or ()) if options.missing is None else options.missing
        return replace(options, missing=missing, recalled=(*own, *options.recalled))

    def read(
        self,
        source: Source,
        options: ReadOptions,
        hints: Mapping[str, DeclaredRole],
        results: Sequence[str],
    ) -> Table:
        """The training table's time format is tried first. A new export need not have it."""
        options = self.applied_to(options)
        read_by = partial(
            read,
            source,
            hints=hints,
            keep_blank_rows=True,
            results=results,
            pivots_tags=not options.is_piece,
        )
        if self.time_format and not options.time_format:
            try:
                table = read_by(replace(options, time_format=self.time_format))
            except InputError as error:
                if "time_format" not in mentioned(error.message):
                    raise
            else:
                notes = (note for note in table.notes if [*mentioned(note)] != ["time_format"])
                return replace(table, notes=tuple(notes))
        return read_by(options)


@dataclass(frozen=True, slots=True, kw_only=True)
class Inputs(Sequence[Input]):
    """The model's columns, in the order of its matrix."""

    columns: tuple[Input, ...]
    influence: Floats  # Each one's share in the predictions
    usual: Usual
    distributions: Distributions
    habits: Habits
    runs: Runs | None = None  # This and the next are not in a file of format 1.
    learnt: Fingerprints | None = None

    @classmethod
    def of(
        cls,
        X: Floats,
        columns: tuple[Input, ...],
        periods: Ints,
        *,
        influence: Floats,
        usual: Usual,
        habits: Habits,
    ) -> Self:
        """Sum up the training rows. `periods` are their days, lots or blocks."""
        return cls(
            columns=columns,
            influence=influence,
            usual=usual,
            distributions=find_distributions(X, columns, periods, usual.by),
            habits=habits,
            runs=Runs.of(X, columns, periods, usual.by),
            learnt=Fingerprints.of(X),
        )

    def having_learnt(self, X: Floats) -> Self:
        return replace(self, learnt=self.learnt and self.learnt.including(X))

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Input]:
        return iter(self.columns)

    def __getitem__(self, place: Any) -> Any:
        return self.columns[place]

    @property
    def hints(self) -> dict[str, DeclaredRole]:
        return {column.name: column.role for column in self.columns}

    def read(
        self,
        source: Source,
        options: ReadOptions,
        hints: Mapping[str, DeclaredRole] | None = None,
        some_columns: bool = False,
    ) -> Table:
        """Read new parts as the training table was read, however few or odd their values are."""
        results = [name for name, role in (hints or {}).items() if role == "category"]
        table = self.habits.read(source, options, {**self.hints, **(hints or {})}, results)
        if not some_columns:
            refuse_missing_join(table, self.habits.joins, [*self.hints, *results])
        check_units(self.columns, table)
        numbers = {column.name: column for column in self.columns if not column.categories}
        found = match_names(table.frame.columns, numbers) if table.originals else {}
        ranges = {own: (numbers[n].low, numbers[n].high) for n in found for own in found[n]}
        return with_limits_as_numbers(table, ranges)

    def check(self) -> None:
        require(self.columns, "inputs")
        require_array(self.influence, np.float64, (len(self),), "influence")
        require(all(-np.inf < i.low <= i.high < np.inf for i in self), "training ranges")
        require(self.habits.decimal in (None, ".", ","), "decimal mark")
        self.usual.check(self)
        self.distributions.check(len(self))
        if products := self.distributions.products:
            products.check(self, self.distributions.shares.shape)
        if self.runs:
            self.runs.check(self)
        if self.learnt:
            self.learnt.check()
