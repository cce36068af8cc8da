"""A dataset as arrays to learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon.dataset.dataset import Dataset
from andon.dataset.labels import UNLABELLED, distinct_labels
from andon.dataset.leaks import separates_perfectly
from andon.dataset.roles import Role
from andon.dataset.selection import Exclusion, exclusions
from andon.dataset.target import Measurement, Target
from andon.errors import InputError
from andon.estimators.gross_errors.criteria import suspects
from andon.evidence.products import Products, with_product
from andon.evidence.repeats import repeated_parts
from andon.evidence.ties import first_of_each
from andon.messages import counted, option, quoted, say
from andon.model.columns import Input, describe_inputs, encode
from andon.tables.detection_limits import with_limits_as_numbers
from andon.tables.table import Table

FEWEST_ROWS = 10
_SMALL_CLASS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Study:
    """The labelled rows of a table, ready to learn from."""

    X: Floats
    rows: Ints  # Of the table
    target: Target
    inputs: tuple[Input, ...]
    excluded: tuple[Exclusion, ...]
    time_column: str | None
    times: Floats | None  # Seconds on the plant's clock, with no gaps
    lot_column: str | None
    lots: Ints | None
    likely_lots: Ints | None  # Without a group: the first row of each row's lot, if any is seen
    notes: tuple[str, ...]
    products: Products | None = None
    # Of a measurement, less its product's level. `target` then holds the low and the high half.
    values: Floats | None = None

    @property
    def y(self) -> Ints:
        return self.target.codes

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.classes

    @property
    def categorical(self) -> Mask:
        return np.array([bool(column.categories) for column in self.inputs])

    @property
    def occasion(self) -> str:
        """What a rule's separate occasions are."""
        return "day" if self.times is not None else "block" if self.lots is None else "group"

    @property
    def days(self) -> Ints | None:
        return None if self.times is None else (self.times // 86_400).astype(np.int64)

    def at(self, rows: Ints) -> "Study":
        products = self.products and replace(self.products, codes=self.products.codes[rows])
        arrays = {name: getattr(self, name) for name in ("X", "rows", "times", "lots", "values")}
        taken = {name: own[rows] for name, own in arrays.items() if own is not None}
        lots = None if self.likely_lots is None else first_of_each(self.likely_lots[rows])
        target = self.target.at(rows)
        return replace(self, target=target, products=products, likely_lots=lots, **taken)


@dataclass(frozen=True, slots=True)
class Encoded:
    """A dataset's inputs as a matrix, with all of its rows."""

    dataset: Dataset
    roles: dict[str, Role]
    product: str | None
    inputs: tuple[Input, ...]
    X: Floats

    @classmethod
    def of(cls, dataset: Dataset, by: str | None) -> Self:
        dataset, product = with_product(dataset, by)
        roles = dataset.chosen_roles | ({product: Role("category")} if product else {})
        return cls(dataset, roles, product, *_encoded(dataset.table, roles))

    def with_blanks(self, rows_by_name: Mapping[str, Ints]) -> Self:
        """The matrix is changed in place, and so is that of an earlier study."""
        table, names = self.dataset.table, [column.name for column in self.inputs]
        blanked = (table.frame[n].clone().scatter(rows, None) for n, rows in rows_by_name.items())
        table = replace(table, frame=table.frame.with_columns(blanked))
        changed, X = _encoded(table, {name: self.roles[name] for name in rows_by_name})
        self.X[:, [names.index(column.name) for column in changed]] = X
        by_name = {column.name: column for column in (*self.inputs, *changed)}
        return replace(self, inputs=tuple(by_name.values()))

    def study(self, result: Target | Measurement) -> Study:
        dataset, inputs, X = self.dataset, self.inputs, self.X
        if isinstance(result, Target):
            notes = [*_remarks_on_numbers(inputs, X, result), *_remarks_on_classes(result, X)]
            study = study_of(dataset, result, inputs, X, notes, can_keep=True)
        else:
            notes = list(_remarks_on_numbers(inputs, X, None))
            study = study_of(dataset, result.halves(), inputs, X, notes, can_keep=True)
            study = replace(study, values=result.outcome[study.rows])
        if self.product:
            products = Products.of(study.X, inputs, self.product)
            study = replace(study, products=products, notes=(*study.notes, products.note))
        return replace(study, excluded=exclusions(self.roles))


def _encoded(table: Table, roles: Mapping[str, Role]) -> tuple[tuple[Input, ...], Floats]:
    table = with_limits_as_numbers(table)
    inputs = describe_inputs(table, roles)
    return inputs, encode(inputs, [table.frame[column.name] for column in inputs])


def prepare(dataset: Dataset, result: Target | Measurement, by: str | None = None) -> Study:
    return Encoded.of(dataset, by).study(result)


def study_of(
    dataset: Dataset,
    target: Target,
    inputs: tuple[Input, ...],
    X: Floats,
    notes: list[str],
    can_keep: bool = False,
) -> Study:
    """Keep the rows that have a label and a reading, with their times and lots."""
    usable = target.labelled
    if n_unlabelled := int((~usable).sum()):
        result = "measurement" if dataset.measurement else "label"
        notes.insert(0, f"Left out {counted(n_unlabelled, 'row')} with no {result}.")
    if n_blank := int((blank := usable & np.isnan(X).all(axis=1)).sum()):
        notes.append(f"Left out {counted(n_blank, 'row')} in which every input is blank.")
    usable &= ~blank
    copies, key = repeated_parts(dataset, target)
    if n_copies := int((usable & copies).sum()):
        notes.append(
            f"Left out {counted(n_copies, 'row')} that only repeated an earlier one, with the same "
            f"'{key}'. Each part counts once."
        )
    usable &= ~copies
    if (n_rows := int(usable.sum())) < FEWEST_ROWS:
        raise InputError(
            f"Only {counted(n_rows, 'row')} can be used. Andon needs at least {FEWEST_ROWS}, "
            "and works best with a few hundred or more."
        )
    frame, group, clock, likely_lots = dataset.table.frame, dataset.group, dataset.clock(), None
    if name := dataset.lots:
        codes = distinct_labels(frame[name])[1][usable]
        likely_lots = np.where(codes == UNLABELLED, np.arange(n_rows), first_of_each(codes))
        note = f"Rows with the same '{name}' were tested together, as one lot."
        remedy = say(" If new parts come from the same lots, add {}.", option("keep", name))
        notes.append(note + remedy if can_keep else note)
    return Study(
        X=X if usable.all() else X[usable],
        rows=np.flatnonzero(usable),
        target=target.at(usable),
        inputs=inputs,
        excluded=(),
        time_column=dataset.time,
        times=None if clock is None else clock[usable],
        lot_column=group,
        lots=distinct_labels(frame[group])[1][usable] if group else None,
        likely_lots=likely_lots,
        notes=tuple(notes),
    )


def _remarks_on_numbers(inputs: Sequence[Input], X: Floats, target: Target | None) -> Iterator[str]:
    perfect, far_out = [], []
    for column, strided in zip(inputs, X.T, strict=True):
        if not column.categories:
            values = strided.copy()
            perfect += [column.name] * bool(target and separates_perfectly(values, target))
            far_out += [column.name] * bool(suspects(values).any())
    if perfect:
        yield say(
            "{} alone can tell the classes apart without a mistake. We kept it as an "
            "input. If it is measured at or after inspection, leave it out with {drop}.",
            quoted(perfect),
        )
    if far_out:
        where = say("Some values of {} lie far from the rest. ", quoted(far_out))
        yield where + say("They were used as they are; {job:check} lists them.")


def _remarks_on_classes(target: Target, X: Floats) -> Iterator[str]:
    counts = target.at(np.flatnonzero(~np.isnan(X).all(axis=1))).counts
    if not counts.all():
        raise InputError(
            f"Every input is blank in the rows labelled '{target.classes[counts.argmin()]}'. "
            "Remove those rows, or add their readings."
        )
    for name, count in zip(target.classes, counts.tolist(), strict=True):
        if count == 1:
            yield f"Class '{name}' has only 1 row, so it cannot be both learnt and tested."
        elif count < _SMALL_CLASS:
            yield f"Class '{name}' has only {count} rows: too few to learn it well."
