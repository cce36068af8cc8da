"""A process window in which each product has its own limits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon._excerpts import worked_out
from andon.evidence.products import Products
from andon.evidence.results import Window
from andon.evidence.search import as_box, as_rule, end_of, moved, roundings
from andon.evidence.sides import Scope
from andon.evidence.study import Study
from andon.evidence.window import NoWindow, best_limits, counted_window, paying_limits
from andon.messages import say
from andon.model.rules import Condition
from andon.model.window import ProcessWindow, ProductLimits

_AGREES = 1.3  # Standard errors, for one product to share a limit that all together have proved


def find_product_windows(
    study: Study, products: Products, whole: Scope, scopes: Sequence[Scope], settings: Mask | None
) -> tuple[Window, ProcessWindow]:
    """A product's limits come from its own parts, and from what holds in all products alike."""
    shared = _shared_limits(products, whole, settings)
    windows: list[Window] = []
    limits: list[ProductLimits] = []
    kept, limited = np.zeros((2, len(study.y)), dtype=np.bool_)
    for scope in scopes:
        own = as_box(best_limits(scope, settings))
        taken = set(map(_side, own))
        own += [_for_product(one, products, scope) for one in shared if _side(one) not in taken]
        rule = paying_limits(scope, as_rule(own), _AGREES)
        try:
            windows.append(counted_window(study.inputs, scope, rule, settings))
        except NoWindow:
            continue
        limits.append(ProductLimits(scope.code, rule))
        rows = products.codes == scope.code
        kept[rows], limited[rows] = rule.holds(scope.counting.X), True
    if not windows:
        columns = "these columns" if settings is None else say("the columns in {settings}")
        where = f"Within each '{products.name}', "
        raise NoWindow(where + say("no limits on {} set good parts clearly apart.", columns))
    counting, defective = whole.counting, whole.counting.defective
    expected = sum(window.inside.expected * window.inside.parts for window in windows) / kept.sum()
    inside = counting.rate(kept, defective)
    names = study.inputs[products.column].categories
    total = Window(
        limits=tuple(limit for window in windows for limit in window.limits),
        inside=counting.for_new_parts(inside, kept, defective, float(expected) - inside.rate),
        outside=counting.rate(limited & ~kept, defective),
        base_rate=float(defective[limited].mean()),
        share_kept=float(kept[limited].mean()),
        settings_named=settings is not None,
        trial_parts=max(window.trial_parts for window in windows),
        by=products.name,
        products=tuple(windows),
        without_limits=tuple(name for name in names if all(w.product != name for w in windows)),
    )
    return total, ProcessWindow(by=products.column, products=tuple(limits))


def _side(limit: Condition) -> tuple[int, bool]:
    return limit.column, limit.above > -np.inf


def _shared_limits(products: Products, whole: Scope, settings: Mask | None) -> list[Condition]:
    """Limits on how far readings lie from their product's usual ones."""
    readings = np.asarray((products.spread > 0).any(axis=0))
    allowed = readings if settings is None else readings & settings
    if not allowed.any():
        return []

    def offsets(rows: Ints, columns: Any) -> Floats:
        own = products.standardised(whole.counting.X, rows, columns)
        return np.where(readings[columns], own, 0)

    X = worked_out(offsets, np.arange(len(products.codes)), len(readings))
    counting = replace(whole.counting, X=X, strata=products.codes + 1)
    scope = Scope.of(counting, np.zeros_like(readings), len(whole.finding.y))
    return as_box(best_limits(scope, allowed))


def _for_product(limit: Condition, products: Products, scope: Scope) -> Condition:
    """In the product's own units. Where its reading does not vary, the limit cuts off nothing."""
    place = scope.code, limit.column
    if not products.spread[place] > 0:
        return Condition(column=limit.column, or_gap=True)
    offset = end_of(limit) * products.spread[place]
    near = roundings(float(products.usual[place] + offset), scope.finding.bins.points[limit.column])
    return moved(limit, next(values[0] for values, is_fine in near if is_fine))
