"""A model of a measurement, from its predictor and what that did on held-out parts."""

from collections.abc import Sequence

import numpy as np

from andon._arrays import Floats, Ints, blocks
from andon.dataset.target import Classes
from andon.estimators.predictor import Predictor
from andon.evidence.advice import Advice
from andon.evidence.misses import fit_spread, rounding_of
from andon.model.estimate import LIKELY, Estimate
from andon.model.inputs import Inputs
from andon.model.levelled import Levelled
from andon.model.model import Model
from andon.model.promise import Catches, Promise

_WITHIN = "within limits"


def measured_model(
    *,
    name: str,
    verdict: str,
    inputs: Inputs,
    predictor: Predictor,
    column: str,
    unit: str,
    X: Floats,
    measured: Floats,
    tested: Ints,
    held_out: Floats,
    order: Ints | None = None,
    gap_codes: Sequence[float] = (),
    lower: float | None = None,
    upper: float | None = None,
    limits_for: Sequence[int] = (),
    classes: Classes | None = None,
    advice: Advice | None = None,
    flag_from: float | None = None,
) -> Model:
    """`predictor` has learnt from all of `X` and `measured`. `held_out` predicts the `tested` rows,
    each by a model that had not learnt from it. `classes` are those that the advice's rules name.
    The limits are for all parts, or for the products with the codes in `limits_for`.
    `order` has all rows, the oldest first, unless the tested ones come that way.
    """
    if order is not None:
        by_age = np.argsort(np.argsort(order)[tested])
        tested, held_out = tested[by_age], held_out[by_age]
    has_limits = lower is not None or upper is not None
    if not has_limits or not classes:
        good = (_WITHIN,) * has_limits
        classes = Classes(columns=(column,), classes=good, good=good)
    rows, limits_for = X[tested], limits_for if has_limits else ()
    by = predictor.column if isinstance(predictor, Levelled) else inputs.usual.by
    has_levels = isinstance(predictor, Levelled) and predictor.column is not None
    is_luck = verdict == "unusable" and not has_levels
    estimate = Estimate(
        columns=(column,),
        classes=classes.classes,
        good=classes.good,
        unit=unit,
        gap_codes=tuple(map(float, gap_codes)),
        lower=None if lower is None else float(lower),
        upper=None if upper is None else float(upper),
        limits_by=by if limits_for else None,
        limits_for=tuple(map(int, limits_for)),
        step=rounding_of(measured),
        least=float(measured.min()),
        most=float(measured.max()),
        n_rows=len(measured),
        flag_from=flag_from or LIKELY,
        spread=fit_spread(inputs, rows, held_out, measured[tested], is_luck),
    )
    return Model(
        name=name,
        verdict=verdict,
        inputs=inputs,
        predictor=predictor,
        decision=estimate,
        window=advice.limits if advice else None,
        rules=advice.saved_rules if advice else (),
        combinations=advice.combinations if advice else (),
        promise=promise_for(estimate, rows, held_out, measured[tested]),
    )


def risks(estimate: Estimate, X: Floats, predicted: Floats) -> Floats:
    parts = blocks(len(X), X.shape[1], least=256)
    return np.concatenate([estimate.expect(X[rows], predicted[rows]).risk for rows in parts])


def promise_for(estimate: Estimate, X: Floats, held_out: Floats, measured: Floats) -> Promise:
    flagged, limited = risks(estimate, X, held_out) >= estimate.flag_from, estimate.is_limited(X)
    catches = Catches.of(flagged[limited], estimate.is_outside(measured)[limited])
    return Promise(catches if catches.defects and catches.good_parts else None)
