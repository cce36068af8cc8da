"""The columns that scoring adds: the prediction, how sure it is, the status and the reason."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints, Mask
from andon.model.combinations import with_combinations
from andon.model.decision import Decision
from andon.model.estimate import LIKELY, Estimate
from andon.model.reasons import Explainer
from andon.model.remarks import joined
from andon.model.status import UNUSABLE, Cells, Judgement, by_place, judge
from andon.model.window import broken_limits
from andon.tables.detection_limits import sides

if TYPE_CHECKING:
    from andon.model.model import Model

DECIMALS = 6
_SIDES = ("", "likely too small: ", "likely too large: ")


class _Answered(NamedTuple):
    values: dict[str, pl.Series]  # To be withheld where a part is `unjudged`
    reasons: pl.Series
    status: pl.Series
    unjudged: Mask


def answers(model: "Model", X: Floats, columns: Cells) -> pl.DataFrame:
    judgement = judge(model, X, columns)
    if model.verdict == "unusable":
        judgement.doubts.add(np.ones(len(X), dtype=np.bool_), UNUSABLE)
    scored = _on_the_safe_side(model, X, columns, judgement)
    if isinstance(model.decision, Estimate):
        added, reasons, status, unjudged = _measured(model, model.decision, X, scored, judgement)
    else:
        added, reasons, status, unjudged = _classed(model, model.decision, X, scored, judgement)
    if unjudged.any():
        withheld = pl.Series(unjudged)
        added = {name: answer.set(withheld, None) for name, answer in added.items()}
        reasons = status.zip_with(withheld, reasons)
    added |= {"status": status, "reason": reasons}
    if model.window:
        added["outside_window"] = broken_limits(model.demands, X, model.inputs, columns)
    return pl.DataFrame(added)


def flagged(model: "Model", scored: pl.DataFrame) -> pl.Series:
    """Which of these answers call their part defective. Null where there is no answer."""
    if not model.good:
        return scored["prediction"].is_null().set(scored["prediction"].is_null(), None)
    if isinstance(model.decision, Estimate):
        return scored["defect_probability"].cast(pl.Float64) >= model.decision.flag_from
    return ~scored["prediction"].is_in(model.good)


def _measured(
    model: "Model", estimate: Estimate, X: Floats, scored: Floats, judgement: Judgement
) -> _Answered:
    raw = model.predictor.predict(scored)
    expected = estimate.expect(scored, raw[:, 0])
    ends = {"prediction": expected.value, "low": expected.low, "high": expected.high}
    decimals = estimate.decimals
    added = {name: pl.Series(values.round(decimals) + 0.0) for name, values in ends.items()}
    reasons = _reasons(model, X, scored, raw, np.zeros(len(X), dtype=np.int64), judgement)
    if model.good:
        risk = expected.risk.round(DECIMALS)
        added["defect_probability"] = pl.Series(
            np.where(estimate.is_limited(X), risk, np.nan), nan_to_null=True
        )
        if (is_likely := risk >= max(estimate.flag_from, LIKELY)).any():
            side = is_likely * (1 + (expected.too_large > expected.too_small))
            reasons = pl.Series(_SIDES)[side] + reasons
    return _Answered(added, reasons, judgement.status(), judgement.fatal.rows)


def _classed(
    model: "Model", decision: Decision, X: Floats, scored: Floats, judgement: Judgement
) -> _Answered:
    raw, calibrated, decided = _decided(model, decision, scored)
    reasons = _reasons(model, X, scored, raw, decided, judgement)
    status, unjudged = judgement.status(), judgement.fatal.rows
    for sure in model.sure_rules if unjudged.any() else ():
        rows = np.flatnonzero(unjudged & judgement.in_order[:, sure.readings].all(axis=1))
        if len(rows := rows[sure.rule.holds(X[rows], model.combinations)]):
            unjudged[rows], decided[rows] = False, sure.label
            calibrated[rows] = sure.probabilities
            why = joined("check: judged by a rule alone, as ", judgement.fatal.text[rows])
            seen = f"in training, {sure.count.defects:,} of {sure.count.parts:,} such parts"
            words = sure.rule.words(with_combinations(model.inputs, model.combinations))
            status = status.scatter(rows, why)
            reasons = reasons.scatter(rows, f"{words} ({seen} had this defect)")
    added = {
        "prediction": pl.Series(model.classes)[decided],
        "probability": pl.Series(calibrated[np.arange(len(X)), decided].round(DECIMALS)),
    }
    if model.good:
        added["defect_probability"] = pl.Series(decision.risk(calibrated).round(DECIMALS))
    return _Answered(added, reasons, status, unjudged)


def _reasons(
    model: "Model", X: Floats, scored: Floats, raw: Floats, outputs: Ints, judgement: Judgement
) -> pl.Series:
    inputs = model.inputs
    explainer = Explainer(
        model.predictor, inputs.columns, inputs.usual, inputs.influence, model.decision
    )
    reasons = explainer.reasons(X, raw, outputs)
    if scored is X:
        return reasons
    moved = ((scored != X) & ~np.isnan(X)).any(axis=1)
    return judgement.doubts.text.zip_with(pl.Series(moved), reasons)


def _decided(model: "Model", decision: Decision, X: Floats) -> tuple[Floats, Floats, Ints]:
    raw = model.predictor.predict(X)
    calibrated = decision.calibration.apply(raw)
    return raw, calibrated, decision.decide(raw, calibrated)


def _on_the_safe_side(model: "Model", X: Floats, columns: Cells, judgement: Judgement) -> Floats:
    """A reading past a detection limit may lie anywhere up to the end of the training range.

    Where a part passes at the limit but not at that end, return it with the reading at the end.
    """
    for j, cells in by_place(columns).items():
        if cells.dtype != pl.String or (column := model.inputs[j]).categories:
            continue
        side, values = sides(cells), X[:, j]
        is_open = ((side > 0) & (values < column.high)) | ((side < 0) & (values > column.low))
        if not len(rows := np.flatnonzero(is_open)):
            continue
        far = X[rows]
        far[:, j] = np.where(side[rows] > 0, column.high, column.low)
        turns, strays = _differences(model, X[rows], far)
        if turns.any():
            X = X.copy()
            X[rows[turns]] = far[turns]
        for own, outcome in (
            (turns, "be defective"),
            (strays & ~turns, "lie outside its interval"),
        ):
            if own.any():
                doubtful = np.isin(np.arange(len(X)), rows[own])
                ending = f"', and far past that limit the part would {outcome}"
                remark = joined(f"{column.name} is '", cells.filter(doubtful), ending)
                judgement.doubts.add(doubtful, remark)
    return X


def _differences(model: "Model", near: Floats, far: Floats) -> tuple[Mask, Mask]:
    """The parts that only `far` makes defective, and those that it moves out of their interval."""
    decision = model.decision
    if isinstance(decision, Decision):
        was, now = (decision.is_defect[_decided(model, decision, X)[2]] for X in (near, far))
        return now & ~was, np.zeros(len(near), dtype=np.bool_)
    first, last = (decision.expect(X, model.predictor.predict(X)[:, 0]) for X in (near, far))
    turns = (first.risk < decision.flag_from) & (last.risk >= decision.flag_from)
    return turns, (last.value < first.low) | (last.value > first.high)
