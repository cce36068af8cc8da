"""Whether a part is ok, needs a check, or cannot be judged."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sql

from andon.export.sql.dialects import Expression
from andon.export.sql.steps import Steps, first_of
from andon.export.statuses import CANNOT_JUDGE, CHECK
from andon.model.model import Model
from andon.model.status import MOST_DARKNESS, OK, Band, Tolerances
from andon.tables.detection_limits import SIGNS


def is_in_order(steps: Steps, allowed: Tolerances, j: int, x: Expression) -> Expression:
    """NULL for a gap."""
    return x.between(steps.dialect.number(allowed.low[j]), steps.dialect.number(allowed.high[j]))


def is_off(steps: Steps, band: Band, X: Sequence[Expression]) -> Expression:
    """Whether the reading is outside the band of the part's product. It is never NULL."""
    x, number = X[band.column], steps.dialect.number
    outside = [
        (X[band.by] == code, sql.case((~x.between(number(low), number(high)), 1), else_=0))
        for code, (low, high) in enumerate(zip(band.low, band.high, strict=True))
        if np.isfinite(low)
    ]
    return first_of(outside, 0) == 1


def judge(steps: Steps, model: Model, X: Sequence[Expression]) -> Expression:
    """The status, before any sure rule answers for a part."""
    number, text = steps.dialect.number, steps.dialect.text
    allowed = model.tolerances

    def count(name: str, tests: Sequence[Expression]) -> Expression:
        ones = [sql.case((test, 1), else_=0) for test in tests]
        return steps.let_total(name, ones) if ones else sql.literal(0)

    darkness: list[Expression] = []
    fatal: list[Expression] = []
    doubts: list[Expression] = []
    for j, x in enumerate(X):
        darkness.append(sql.case((x.is_(None), number(allowed.darkness[j])), else_=0))
        outside = ~is_in_order(steps, allowed, j, x)
        remarks = fatal if allowed.vital[j] else doubts
        remarks.append(outside)
        if not model.inputs[j].categories:  # '>0.13' is not read, and must not pass for a gap.
            cell = steps.dialect.as_text(steps.cell(model.inputs[j].name))
            sign = sql.func.substring(sql.func.ltrim(cell), 1, 1)
            remarks.append(x.is_(None) & sign.in_(list(map(text, SIGNS))))
        if allowed.missed[j]:
            doubts.append(x.is_(None))
    for band in allowed.bands:
        (fatal if band.vital else doubts).append(is_off(steps, band, X))
    unjudged = sql.or_(
        count("known", [x.is_not(None) for x in X]) == 0,
        steps.let_total("darkness", darkness) > number(MOST_DARKNESS),
        count("far_outside", fatal) > 0,
    )
    branches = [(unjudged, text(CANNOT_JUDGE)), (count("doubts", doubts) > 0, text(CHECK))]
    return steps.let(
        "judgement", first_of(branches, text(CHECK if model.verdict == "unusable" else OK))
    )
