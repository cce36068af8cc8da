"""Step 8: move the terms' edges, and the points of short rules, down the gradient."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, minimize

from andon._arrays import Floats, Ints
from andon.estimators.neurofuzzy.edges import Edges
from andon.estimators.neurofuzzy.inference import corner_slopes, fire, pull_back
from andon.estimators.neurofuzzy.rules import FuzzyRules

_SPARSITY = _RIDGE = 0.3
_STEPS = 30


class Examples(NamedTuple):
    columns: Floats  # (columns, rows)
    labels: Ints
    weights: Floats  # They sum to the effective number of rows, so that losses count evidence.


@dataclass(frozen=True, slots=True)
class Fit:
    loss: float
    slopes: Floats  # By each rule's points, shaped (rules, rows)
    shares: Floats  # The probability of each rule


def cross_entropy(points: Floats, right: Floats, weights: Floats) -> Fit:
    """The loss if a rule is as probable as exp(points), and those marked in `right` are right."""
    odds = np.exp(np.maximum(points - points.max(axis=0), -50))
    own = odds * right
    total, own_total = odds.sum(axis=0), own.sum(axis=0)
    odds /= total
    slopes = odds * weights
    slopes -= own * (weights / own_total)
    return Fit(float(weights @ np.log(total / own_total)), slopes, odds)


def penalty(weights: Floats) -> tuple[float, Floats]:
    """Pulls points towards 0, so that rules stay modest and idle conditions drop out."""
    cost = _SPARSITY * weights.sum() + _RIDGE / 2 * weights @ weights
    return float(cost), _SPARSITY + _RIDGE * weights


def descend(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    low: Floats,
    high: Floats,
    steps: int,
) -> Floats:
    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-5}
    bounds = Bounds(low, high)
    best: Floats = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
    return best


def tune(
    rules: FuzzyRules, edges: Edges, spans: Ints, examples: Examples, with_points: bool
) -> tuple[FuzzyRules, Edges]:
    """Return the rules and edges as tuned. `spans` names the intervals of the rules' terms."""
    column, sides = spans[:, 0], edges.sides(spans)
    used = np.zeros(edges.centre.shape, dtype=np.bool_)
    for edge, is_open in sides:
        used[column[~is_open], edge[~is_open]] = True
    used &= edges.width > 0
    unit, n_edges, n_weights = edges.width[used], int(used.sum()), len(rules.weight)
    right = 1.0 * (rules.rule_class[:, None] == examples.labels)
    rule_of = rules.condition_rule

    def moved(parameters: Floats) -> Edges:
        centre, width = edges.centre.copy(), edges.width.copy()
        centre[used] += parameters[:n_edges] * unit
        width[used] *= np.exp(parameters[n_edges : 2 * n_edges])
        return replace(edges, centre=centre, width=width)

    def build(parameters: Floats) -> FuzzyRules:
        terms = moved(parameters).terms(spans, rules.terms.if_blank)
        points = parameters[2 * n_edges :]
        if not with_points:
            return replace(rules, terms=terms)
        return replace(rules, terms=terms, weight=points[:n_weights], base=points[n_weights:])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        trial = build(parameters)
        degrees = trial.terms.of(examples.columns)
        points = fire(degrees, trial.wiring)
        fit = cross_entropy(points * rules.sharpness, right, examples.weights)
        by_points, by_degrees = fit.slopes * rules.sharpness, np.zeros_like(degrees)
        pull_back(degrees, trial.wiring, points, by_points, by_degrees)
        terms, by_corner = trial.terms, np.zeros_like(trial.terms.corners)
        corner_slopes(examples.columns, terms.column, terms.corners, degrees, by_degrees, by_corner)
        by_centre, by_width = np.zeros(used.shape), np.zeros(used.shape)
        for (edge, _), (start, end) in zip(sides, by_corner.T.reshape(2, 2, -1), strict=True):
            np.add.at(by_centre, (column, edge), start + end)
            np.add.at(by_width, (column, edge), (end - start) / 2)
        moves = parameters[: 2 * n_edges]  # A unit prior on these keeps idle edges in place.
        slopes = np.concatenate(
            [by_centre[used] * unit, by_width[used] * unit * np.exp(moves[n_edges:])]
        )
        value, slopes = fit.loss + float(moves @ moves) / 2, slopes + moves
        if not with_points:
            return value, slopes
        cost, by_cost = penalty(trial.weight)
        by_weight = (by_points @ degrees.T)[rule_of, rules.entry_term] + by_cost
        return value + cost, np.concatenate([slopes, by_weight, by_points.sum(axis=1)])

    parts: list[tuple[ArrayLike, ArrayLike, ArrayLike]] = [
        (
            np.zeros(n_edges),
            (edges.low - edges.centre)[used] / unit,
            (edges.high - edges.centre)[used] / unit,
        ),
        (np.zeros(n_edges), -4, 1.5),
    ]
    if with_points:
        parts += [(rules.weight, 0, np.inf), (rules.base, -np.inf, np.inf)]
    start, low, high = np.hstack([np.broadcast_arrays(*part) for part in parts])
    best = descend(loss, start, low, high, _STEPS) if len(start) else start
    return build(best), moved(best)
