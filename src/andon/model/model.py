"""A fitted model that scores new parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from andon._arrays import Floats, Mask, blocks
from andon._work import run_all
from andon.estimators.predictor import Predictor, require, require_array
from andon.estimators.tree.nodes import Tree
from andon.model.calibration import Calibration, decide
from andon.model.combinations import Combination, check_combinations, with_combinations
from andon.model.drift import Distributions, Drift
from andon.model.encoding import Input, check_units, encode, find_inputs
from andon.model.reasons import Explainer, Usual
from andon.model.rules import Rule, SavedRule, tree_rules
from andon.model.status import Cells, judge
from andon.model.window import broken_limits, check_rule
from andon.tables.names import distinct_names
from andon.tables.reader import Source, read_table
from andon.tables.table import DeclaredRole, ReadOptions, Table

_BLOCK_CELLS = 2_000_000
_DRIFT_ROWS = 20_000
DECIMALS = 6


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    """A classifier with all that it needs to read a table and explain itself, but no rows."""

    name: str  # As given to --model
    verdict: str
    target: tuple[str, ...]
    classes: tuple[str, ...]
    good: tuple[str, ...]
    inputs: tuple[Input, ...]
    influence: Floats  # Each input's share in the predictions
    usual: Usual
    distributions: Distributions
    window: Rule | None  # The process window
    rules: tuple[SavedRule, ...]
    combinations: tuple[Combination, ...]
    class_counts: Floats  # Of the rows that it has learnt from
    balanced: bool
    flag_from: float | None  # With costs, the defect risk from which a part is flagged
    calibration: Calibration
    predictor: Predictor

    @property
    def is_good(self) -> Mask:
        return np.isin(self.classes, self.good)

    def predict(self, table: Source, **options: Unpack[ReadOptions]) -> pl.DataFrame:
        """Score a file, query or frame. Return all its rows and columns, with these added:

        `prediction`, its `probability`, `defect_probability` (where good labels are known),
        `status`, `reason` and, if there is a process window, `outside_window`.
        The first three are null for a part that cannot be judged.
        """
        return self.score(self.read(table, **options))

    def read(
        self,
        source: Source,
        hints: Mapping[str, DeclaredRole] | None = None,
        **options: Unpack[ReadOptions],
    ) -> Table:
        """Read new parts as the training table was read, however few or odd their values are."""
        if options.get("missing") is None:
            options["missing"] = ()  # Gap codes come from training, not from this batch.
        hints = {**{column.name: column.role for column in self.inputs}, **(hints or {})}
        table = read_table(source, hints=hints, keep_blank_rows=True, **options)
        check_units(self.inputs, table)
        return table

    def score(self, table: Table) -> pl.DataFrame:
        """As `predict`, for a table that `read` returned."""
        columns = find_inputs(self.inputs, table.frame)

        def score(rows: slice) -> pl.DataFrame:
            cells = [column.slice(rows.start, rows.stop - rows.start) for column in columns]
            return self.answers(encode(self.inputs, cells), cells)

        parts = blocks(max(table.frame.height, 1), len(columns), _BLOCK_CELLS)
        scores = pl.concat(run_all([partial(score, rows) for rows in parts]))
        written = table.as_written()
        # The added names are fixed, so an earlier column of the same name steps aside.
        written.columns = distinct_names([*scores.columns, *written.columns])[scores.width :]
        return written.hstack(scores)

    def answers(self, X: Floats, columns: Cells) -> pl.DataFrame:
        """Return what `score` adds, for encoded rows. `columns` spell the unseen categories."""
        status, unjudged = judge(X, columns, self.inputs, self.influence)
        weighted = self.predictor.predict(X)
        real = self.calibration.apply(weighted)
        is_good = self.is_good
        decided = decide(weighted, real, is_good, self.flag_from)
        answers = {
            "prediction": pl.Series(self.classes)[decided],
            "probability": pl.Series(real[np.arange(len(X)), decided].round(DECIMALS)),
        }
        if self.good:
            risk = real[:, ~is_good].sum(axis=1)
            answers["defect_probability"] = pl.Series(risk.round(DECIMALS))
        explainer = Explainer(self.predictor, self.inputs, self.usual, self.influence, is_good)
        reasons = explainer.reasons(X, weighted, decided)
        if unjudged.any():
            withheld = pl.Series(unjudged)
            answers = {name: answer.set(withheld, None) for name, answer in answers.items()}
            reasons = status.zip_with(withheld, reasons)
        answers |= {"status": status, "reason": reasons}
        if self.window:
            answers["outside_window"] = broken_limits(self.window, X, self.inputs)
        return pl.DataFrame(answers)

    def drift(self, table: Source, **options: Unpack[ReadOptions]) -> tuple[Drift, ...]:
        """Return the columns that have moved since training, the furthest first."""
        frame = (table if isinstance(table, Table) else self.read(table, **options)).frame
        columns = find_inputs(self.inputs, frame.gather_every(frame.height // _DRIFT_ROWS + 1))
        return self.distributions.moved(encode(self.inputs, columns), self.inputs)

    def save(self, path: str | Path) -> None:
        """Write a model file that `andon.load` and `andon predict` open."""
        from andon.model.file import save

        save(self, Path(path))

    def check(self) -> None:
        """Raise ValueError unless the parts fit each other."""
        require(self.inputs and len(set(self.classes)) == len(self.classes) > 1, "classes")
        require(set(self.good) < set(self.classes), "good classes")
        require(self.verdict in ("usable", "weak", "unusable"), "verdict")
        require_array(self.influence, np.float64, (len(self.inputs),), "influence")
        require(all(-np.inf < i.low <= i.high < np.inf for i in self.inputs), "training ranges")
        require_array(self.class_counts, np.float64, (len(self.classes),), "class counts")
        require(((self.class_counts > 0) & (self.class_counts < np.inf)).all(), "class counts")
        require(self.flag_from is None or (self.good and 0 < self.flag_from < 1), "risk limit")
        self.usual.check(self.inputs)
        self.distributions.check(len(self.inputs))
        check_rule(self.window or Rule(), self.inputs)
        check_combinations(self.combinations, self.inputs)
        for saved in self.rules:
            require(0 <= saved.label < len(self.classes), "rule")
            check_rule(saved.rule, with_combinations(self.inputs, self.combinations))
        self.calibration.check(len(self.classes))
        self.predictor.check(len(self.inputs), len(self.classes))
        if isinstance(self.predictor, Tree):  # Its rules become the reasons.
            for rule in tree_rules(self.predictor):
                check_rule(rule, self.inputs)
