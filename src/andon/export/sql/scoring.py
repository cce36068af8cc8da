"""The whole query: the prediction where SQL can give one, the status, the rules and the window."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql

from andon import __version__
from andon.errors import InputError
from andon.estimators.committee.blend import Blend
from andon.estimators.neurofuzzy.rules import FuzzyRules
from andon.estimators.tree.nodes import Tree
from andon.export.sql import fuzzy, measured
from andon.export.sql.dialects import Dialect, Expression
from andon.export.sql.inputs import encode
from andon.export.sql.rules import combine, holds, meets
from andon.export.sql.status import is_in_order, is_off, judge
from andon.export.sql.steps import Steps, first_of, total
from andon.export.sql.tree import by_node, reached_node
from andon.export.statuses import CANNOT_JUDGE, CHECK
from andon.jobs.voices import TERMINAL
from andon.messages import say, worded
from andon.model.answers import DECIMALS
from andon.model.combinations import with_combinations
from andon.model.decision import Decision
from andon.model.estimate import Estimate
from andon.model.model import Model
from andon.model.rules import Rule

Answers = dict[str, Expression]


class Query(NamedTuple):
    text: str
    added: list[str]  # The names of its own columns
    notes: list[str]


def as_sql(model: Model, dialect: Dialect, table: str, prefix: str) -> Query:
    steps = Steps(dialect)
    X = encode(steps, model.inputs)
    status, extended = judge(steps, model, X), _with_combinations(steps, model, X)
    judged, by_rule = status != dialect.text(CANNOT_JUDGE), _sure_answers(steps, model, extended)
    answers = {
        name: first_of([(judged, value), *((test, own[name]) for test, own in by_rule)])
        for name, value in _predictions(steps, model, X).items()
    }
    answers["status"] = status
    if by_rule:
        is_sure = sql.or_(*(test for test, _ in by_rule))
        answers["status"] = first_of([(is_sure & ~judged, dialect.text(CHECK))], status)
    if model.demands:
        answers["outside_window"] = _broken_limits(dialect, model, X)
    for number, saved in enumerate(model.rules, 1):
        answers[f"rule_{number}"] = sql.case((holds(dialect, saved.rule, extended), 1), else_=0)
    # A line break in a name would end its comment.
    legend = "".join(f"-- {' '.join(line.split())}\n" for line in _legend(model, dialect, prefix))
    query = f"{legend}{steps.statement(table, answers, prefix)};\n"
    notes: list[str] = []
    if steps.most_terms > dialect.most_terms:
        size = (
            f"{dialect.title} may expand this query to about {steps.most_terms:,} terms, and it "
            f"takes at most {dialect.most_terms:,}. "
        )
        if isinstance(model.predictor, FuzzyRules):  # Its two softmaxes go far over.
            raise InputError(size + say("Export with {to:onnx}, or analyze with {model:tree}."))
        notes.append(size + say("If it reports error 8632, export with {to:onnx}."))
    return Query(query, [prefix + name for name in answers], notes)


def caveat(model: Model, prefix: str) -> str | None:
    """What to tell the user if the query cannot give the model's own answer."""
    if isinstance(model.predictor, Tree | FuzzyRules) or measured.is_linear(model.predictor):
        return None
    lack = f"The query gives no prediction, as SQL cannot hold a {model.name} model."
    if _member_tree(model):
        column = f"{prefix}tree_prediction"
        lack = f"{column} is the answer of the committee's tree, not of the committee."
    readable = (
        say("{model:linear}") if model.quantity else say("{model:tree} or {model:neurofuzzy}")
    )
    remedy = say("export with {to:onnx}, or analyze with {}", readable)
    return say("{} For the answers of {job:predict}, {}.", lack, remedy)


def _legend(model: Model, dialect: Dialect, prefix: str) -> list[str]:
    inputs = with_combinations(model.inputs, model.combinations)
    return [
        f"Andon {__version__}: the {model.name} model of {', '.join(model.target)}, for "
        f"{dialect.title}. Verdict: {model.verdict}.",
        *(worded(text, TERMINAL) for text in [caveat(model, prefix)] if text),
        *(
            f"{prefix}rule_{number} points to {model.classes[saved.label]}: "
            + ", and ".join(condition.words(inputs) for condition in saved.rule.conditions)
            + "."
            for number, saved in enumerate(model.rules, 1)
        ),
    ]


def _member_tree(model: Model) -> Tree | None:
    members = model.predictor.members if isinstance(model.predictor, Blend) else ()
    return next((member for member in members if isinstance(member, Tree)), None)


def _predictions(steps: Steps, model: Model, X: Sequence[Expression]) -> Answers:
    decision, predictor = model.decision, model.predictor
    if isinstance(decision, Estimate):
        is_held = measured.is_linear(predictor)
        return measured.expected(steps, decision, predictor, X) if is_held else {}
    if isinstance(predictor, Tree):
        answers = _tree_answers(steps, decision, predictor, X)
    elif isinstance(predictor, FuzzyRules):
        answers = _fuzzy_answers(steps, decision, predictor, X)
    elif tree := _member_tree(model):
        # The calibration and the costs belong to the committee's probabilities, not to these.
        labels = np.array(model.classes)[tree.probabilities.argmax(axis=1)]
        node = reached_node(steps, tree, X)
        return {"tree_prediction": by_node(node, labels, steps.dialect.text)}
    else:
        return {}
    if not model.good:
        del answers["defect_probability"]
    return answers


def _tree_answers(steps: Steps, decision: Decision, tree: Tree, X: Sequence[Expression]) -> Answers:
    calibrated = decision.calibration.apply(tree.probabilities)
    decided = decision.decide(tree.probabilities, calibrated)
    shares = {
        "probability": calibrated[np.arange(len(calibrated)), decided],
        "defect_probability": decision.risk(calibrated),
    }
    node, dialect = reached_node(steps, tree, X), steps.dialect
    return {"prediction": by_node(node, np.array(decision.classes)[decided], dialect.text)} | {
        name: sql.cast(by_node(node, share.round(DECIMALS), dialect.number), sql.Double)
        for name, share in shares.items()
    }


def _fuzzy_answers(
    steps: Steps, decision: Decision, rules: FuzzyRules, X: Sequence[Expression]
) -> Answers:
    decided, calibrated = fuzzy.decision(steps, decision, rules, X)
    dialect, is_decided = steps.dialect, [decided == k for k in range(len(calibrated))]
    scale = dialect.number(10.0**DECIMALS)
    risk = total([calibrated[k] for k in decision.defects])
    return {
        "prediction": first_of(zip(is_decided, map(dialect.text, decision.classes), strict=True)),
        "probability": dialect.rounded(first_of(zip(is_decided, calibrated, strict=True)), scale),
        "defect_probability": dialect.rounded(risk, scale),
    }


def _with_combinations(steps: Steps, model: Model, X: Sequence[Expression]) -> list[Expression]:
    used = {condition.column for saved in model.rules for condition in saved.rule.conditions}
    combined = [
        combine(steps, combination, X, f"x{j + 1}") if j in used else sql.null()
        for j, combination in enumerate(model.combinations, len(X))
    ]
    return [*X, *combined]


def _sure_answers(
    steps: Steps, model: Model, X: Sequence[Expression]
) -> list[tuple[Expression, Answers]]:
    """For each sure rule: whether it can answer for the part, and its answers."""
    dialect, allowed, found = steps.dialect, model.tolerances, []
    for sure in model.sure_rules:
        in_order = [is_in_order(steps, allowed, j, X[j]) for j in sure.readings]
        in_order += [~is_off(steps, b, X) for b in allowed.bands if b.column in sure.readings]
        label, shares = dialect.text(model.classes[sure.label]), sure.probabilities
        answers = {
            "prediction": label,
            "tree_prediction": label,
            "probability": dialect.number(shares[sure.label].round(DECIMALS)),
            "defect_probability": dialect.number(
                shares[model.decision.defects].sum().round(DECIMALS)
            ),
        }
        found.append((sql.and_(holds(dialect, sure.rule, X), *in_order), answers))
    return found


def _broken_limits(dialect: Dialect, model: Model, X: Sequence[Expression]) -> Expression:
    nothing = dialect.text("")
    remarks: dict[Rule, list[Expression]] = defaultdict(list)
    for scope, limit, words in model.demands:
        remark = dialect.text(f"; {model.inputs[limit.column].name} {words}")
        remarks[scope].append(first_of([(meets(dialect, limit, X), nothing)], remark))
    parts = remarks.pop(Rule(), [])
    # A part has one product, so one flat CASE serves any number of them.
    if by_product := [(holds(dialect, scope, X), total(own)) for scope, own in remarks.items()]:
        parts.append(first_of(by_product, nothing))
    return sql.func.nullif(sql.func.substring(total(parts), 3, 4000), nothing)
