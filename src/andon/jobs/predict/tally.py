"""What scoring found, in counts that add up over the pieces of a table."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from andon.dataset.roles import find_roles
from andon.dataset.rows import RowNames
from andon.model.answers import flagged
from andon.model.model import Model
from andon.model.status import OK
from andon.tables.names import match_names
from andon.tables.table import Table

MOST_LISTED = 100
_ID_ROWS = 1000
_RISK = "defect_probability"


@dataclass(frozen=True, slots=True)
class Remarked:
    """Rows with one kind of status, and the first of them."""

    rows: int = 0
    first_row: int = 0  # As Excel numbers it in its own file
    why: str = ""
    where: str = ""  # That row with its file and its part's id

    def __add__(self, later: Self) -> Self:
        return replace(self if self.rows else later, rows=self.rows + later.rows)


@dataclass(frozen=True, slots=True, kw_only=True)
class FlaggedPart:
    file: str
    row: int
    id: str | None
    prediction: str | float
    defect_probability: float
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Predicted:
    """The predictions of a measurement, for the judged parts."""

    parts: int
    mean: float
    least: float
    most: float
    with_limits: int
    outside_limits: float  # How many parts to expect there

    @classmethod
    def of(cls, scored: pl.DataFrame) -> Self | None:
        predictions = scored["prediction"]
        if not predictions.dtype.is_numeric() or not predictions.count():
            return None
        values, risks = predictions.drop_nulls().to_numpy(), scored.get_column(_RISK, default=None)
        return cls(
            parts=len(values),
            mean=float(values.mean()),
            least=float(values.min()),
            most=float(values.max()),
            with_limits=0 if risks is None else risks.count(),
            outside_limits=0.0 if risks is None else float(risks.sum()),
        )

    def __add__(self, later: "Predicted") -> "Predicted":
        parts = self.parts + later.parts
        return Predicted(
            parts=parts,
            mean=self.mean + (later.mean - self.mean) * later.parts / parts,
            least=min(self.least, later.least),
            most=max(self.most, later.most),
            with_limits=self.with_limits + later.with_limits,
            outside_limits=self.outside_limits + later.outside_limits,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    rows: int = 0
    predictions: Counter[str] = field(default_factory=Counter)  # Of classes
    predicted: Predicted | None = None
    flagged: int = 0  # As defective. It takes a model that knows a good class.
    unjudged: Remarked = Remarked()
    doubtful: Remarked = Remarked()
    outside_window: int = 0
    riskiest: tuple[FlaggedPart, ...] = ()

    @property
    def judged(self) -> int:
        return self.rows - self.unjudged.rows

    @classmethod
    def of(cls, model: Model, parts: Table, scored: pl.DataFrame) -> Self:
        predictions, status = scored["prediction"], scored["status"]
        is_flagged = flagged(model, scored).fill_null(False)
        names = _row_names(model, parts)

        def remarked(rows: pl.Series) -> Remarked:
            if not rows.any():
                return Remarked()
            first = int(rows.arg_true()[0])
            number, why = names.frame(np.array([first]))["row"][0], status[first].partition(": ")[2]
            return Remarked(int(rows.sum()), number, why, names.name(first))

        predicted = Predicted.of(scored)
        counts = [] if predicted else predictions.drop_nulls().value_counts().rows()
        return cls(
            rows=scored.height,
            predictions=Counter(dict(sorted(counts))),
            predicted=predicted,
            flagged=int(is_flagged.sum()),
            unjudged=remarked(predictions.is_null()),
            doubtful=remarked(predictions.is_not_null() & (status != OK)),
            outside_window=scored["outside_window"].count() if model.window else 0,
            riskiest=_riskiest(scored, is_flagged, names),
        )

    def __add__(self, later: "Tally") -> "Tally":
        riskiest = sorted(self.riskiest + later.riskiest, key=lambda p: -p.defect_probability)
        first, last = self.predicted, later.predicted
        return Tally(
            rows=self.rows + later.rows,
            predictions=self.predictions + later.predictions,
            predicted=first + last if first and last else first or last,
            flagged=self.flagged + later.flagged,
            unjudged=self.unjudged + later.unjudged,
            doubtful=self.doubtful + later.doubtful,
            outside_window=self.outside_window + later.outside_window,
            riskiest=tuple(riskiest[:MOST_LISTED]),
        )


def _row_names(model: Model, parts: Table) -> RowNames:
    """Look for the parts' id among the columns that the model has no use for."""
    used = [*(column.name for column in model.inputs), *model.target]
    found = match_names(parts.frame.columns, used).values()
    taken = {name for names in found for name in names}
    others = pl.DataFrame([c.head(_ID_ROWS) for c in parts.frame if c.name not in taken])
    return RowNames.of(parts, find_roles(replace(parts, frame=others)))


def _riskiest(
    scored: pl.DataFrame, is_flagged: pl.Series, names: RowNames
) -> tuple[FlaggedPart, ...]:
    if not len(rows := np.flatnonzero(is_flagged.to_numpy())):
        return ()
    risks = scored[_RISK].gather(rows).to_numpy()
    rows = rows[np.argsort(-risks, kind="stable")[:MOST_LISTED]]
    # Column by column, since `select` would first copy the whole table to align its chunks.
    answers = [scored[name].gather(rows) for name in ("prediction", _RISK, "reason")]
    return tuple(FlaggedPart(**part) for part in names.frame(rows).hstack(answers).to_dicts())
