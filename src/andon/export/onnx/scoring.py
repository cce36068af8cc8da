"""The whole graph: the encoding, the predictor, the decision and the status."""

import json
from dataclasses import asdict
from functools import reduce
from operator import and_, or_

import numpy as np
from onnx import ModelProto, TensorProto, helper

from andon import __version__
from andon.export.onnx.graph import Graph, Value, names_other_than, per_feature, stack
from andon.export.onnx.inputs import encode
from andon.export.onnx.measured import expected
from andon.export.onnx.predictors import probabilities
from andon.export.statuses import CANNOT_JUDGE, CHECK
from andon.model.calibration import FLOOR
from andon.model.combinations import DIFFERENCE_DIGITS, Combination
from andon.model.decision import Decision
from andon.model.estimate import Estimate
from andon.model.model import Model
from andon.model.rules import Condition
from andon.model.status import MOST_DARKNESS, OK
from andon.tables.names import distinct_names

_OPSET = 20  # The first with RegexFullMatch
_ROWS = "rows"
_OF_EVERY_MODEL = {"status": TensorProto.STRING, "outside_window": TensorProto.BOOL}
_OF_CLASSES = {
    "prediction": TensorProto.STRING,
    "probability": TensorProto.DOUBLE,
    "defect_probability": TensorProto.DOUBLE,
    "probabilities": TensorProto.DOUBLE,
}
_OF_A_MEASUREMENT = dict.fromkeys(
    ("prediction", "low", "high", "defect_probability"), TensorProto.DOUBLE
)


def as_onnx(model: Model) -> ModelProto:
    kinds = (_OF_A_MEASUREMENT if model.quantity else _OF_CLASSES) | _OF_EVERY_MODEL
    # The outputs' names are fixed, so a column of the same name steps aside.
    names = distinct_names([*kinds, *(column.name for column in model.inputs)])[len(kinds) :]
    graph = Graph(names_other_than(names))
    answers = _answers(model, encode(model.inputs, [Value(graph, name) for name in names]))
    for name, answer in answers.items():
        graph.rename(answer, name)
    declare, n_classes = helper.make_tensor_value_info, len(model.classes)
    inputs = [
        declare(name, TensorProto.STRING if column.categories else TensorProto.DOUBLE, [_ROWS])
        for name, column in zip(names, model.inputs, strict=True)
    ]
    outputs = [
        declare(name, kind, [_ROWS, n_classes] if name == "probabilities" else [_ROWS])
        for name, kind in kinds.items()
        if name in answers
    ]
    exported = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, model.name, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="andon",
        producer_version=__version__,
    )
    helper.set_model_props(exported, _metadata(model, names))
    return exported


def _metadata(model: Model, names: list[str]) -> dict[str, str]:
    inputs = [
        {"name": name, "column": column.name, "unit": column.unit, "categories": column.categories}
        for name, column in zip(names, model.inputs, strict=True)
    ]
    lists: dict[str, object]
    lists = {"target": model.target, "classes": model.classes, "good": model.good, "inputs": inputs}
    lists |= {"measurement": asdict(model.quantity)} if model.quantity else {}
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in lists.items()}
    return {"model": model.name, "verdict": model.verdict, **texts}


def _answers(model: Model, X: Value) -> dict[str, Value]:
    raw = probabilities(model.predictor, X)
    unjudged, doubtful, out_of_order = _judge(model, X)
    if isinstance(model.decision, Estimate):
        numbers = expected(model.decision, X, raw)
        answers = {name: unjudged.choose(np.nan, own).flat() for name, own in numbers.items()}
    else:
        answers, by_rule = _classed(model, model.decision, X, raw, unjudged, out_of_order)
        unjudged, doubtful = unjudged & ~by_rule, doubtful | by_rule
    statuses = [CHECK if model.verdict == "unusable" else OK, CHECK, CANNOT_JUDGE]
    answers["status"] = unjudged.choose(2, doubtful.integers()).look_up(statuses).flat()
    if model.demands:
        broken = (
            reduce(and_, (_holds(product, X) for product in scope.conditions), ~_holds(limit, X))
            for scope, limit, _ in model.demands
        )
        answers["outside_window"] = reduce(or_, broken).flat()
    return answers


def _classed(
    model: Model, decision: Decision, X: Value, raw: Value, unjudged: Value, out_of_order: Value
) -> tuple[dict[str, Value], Value]:
    """Return the answers, and the rows that a sure rule answered for."""
    calibration, by_any_rule = decision.calibration, unjudged & ~unjudged
    logits = (raw + FLOOR).op("Log") * calibration.slope + per_feature(calibration.offsets)
    calibrated = logits.softmax() * calibration.explained + per_feature(calibration.background)
    risk = calibrated.take(np.flatnonzero(decision.is_defect)).total()
    if decision.flag_from is not None:
        on_its_side = (risk >= decision.flag_from).op("Xor", per_feature(~decision.is_defect))
        raw = on_its_side.choose(raw, -1.0)
    decided = raw.op("ArgMax", axis=0)
    if sure_rules := model.sure_rules:
        extended = stack([X, *(_combined(combination, X) for combination in model.combinations)])
    for sure in sure_rules:
        meets = reduce(and_, (_holds(limit, extended) for limit in sure.rule.conditions))
        by_rule = unjudged & meets & ~out_of_order.take(sure.readings).any()
        decided = by_rule.choose(sure.label, decided)
        calibrated = by_rule.choose(per_feature(sure.probabilities), calibrated)
        risk = by_rule.choose(sure.probabilities[decision.defects].sum(), risk)
        unjudged, by_any_rule = unjudged & ~by_rule, by_any_rule | by_rule
    answers = {
        "prediction": unjudged.choose(len(model.classes), decided).look_up([*model.classes, ""]),
        "probability": unjudged.choose(np.nan, calibrated.pick(decided)),
    }
    if model.good:
        answers["defect_probability"] = unjudged.choose(np.nan, risk)
    by_class = {"probabilities": unjudged.choose(np.nan, calibrated).op("Transpose")}
    return {name: answer.flat() for name, answer in answers.items()} | by_class, by_any_rule


def _judge(model: Model, X: Value) -> tuple[Value, Value, Value]:
    """Return which rows cannot be judged, which need a check, and the blank or far-out cells."""
    allowed, blank = model.tolerances, X.is_gap()
    outside = X.op("Less", per_feature(allowed.low)) | X.op("Greater", per_feature(allowed.high))
    in_the_dark = blank.doubles().weighted(allowed.darkness[None]) > MOST_DARKNESS
    unjudged = ~(~blank).any() | in_the_dark | (outside & per_feature(allowed.vital)).any()
    for band in allowed.bands:
        code, values = X.take([band.by]), X.take([band.column])
        place = (code >= 0.0).choose(code, len(band.low) - 1.0).integers()
        off = (values < place.look_up(band.low)) | (values > place.look_up(band.high))
        outside |= off & per_feature(np.arange(len(model.inputs)) == band.column)
        unjudged = unjudged | off if band.vital else unjudged
    return unjudged, (outside | (blank & per_feature(allowed.missed))).any(), blank | outside


def _combined(combination: Combination, X: Value) -> Value:
    first, second = X.take([combination.first]), X.take([combination.second])
    if combination.sign == "×":
        return first * second
    # Older runtimes have no Ceil for doubles.
    size = ((first.op("Abs") + second.op("Abs") + 1e-30).op("Log") / np.log(10) + 0.5).op("Round")
    scale = X.graph.value(10.0).op("Pow", size.op("Neg") + float(DIFFERENCE_DIGITS))
    return ((first - second) * scale).op("Round") / scale


def _holds(limit: Condition, X: Value) -> Value:
    values = X.take([limit.column])
    if limit.codes is None:
        inside = (values > limit.above) & (values <= limit.up_to)
    else:
        inside = reduce(or_, (values.equals(float(code)) for code in limit.codes), values > np.inf)
    return inside | values.is_gap() if limit.or_gap else inside
