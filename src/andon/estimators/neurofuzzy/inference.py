"""Kernels for fuzzy inference and its gradient. Rows run along the last axis, to vectorise."""

from typing import NamedTuple

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon._kernel import kernel, subroutine


class Wiring(NamedTuple):
    """The fields of `FuzzyRules` that lead from terms to rules."""

    entry_term: Ints
    entry_value: Floats
    condition_start: Ints
    weight: Floats
    rule_start: Ints
    base: Floats
    greatest: bool


@kernel
def memberships(
    columns: Floats,
    term_column: Ints,
    corners: Floats,
    if_blank: Floats,
    categorical: Mask,
    degrees: Floats,
) -> None:
    for term in range(len(term_column)):
        values, out, blank = columns[term_column[term]], degrees[term], if_blank[term]
        a, b, c, d = corners[term, 0], corners[term, 1], corners[term, 2], corners[term, 3]
        if categorical[term_column[term]]:
            for i in range(len(out)):
                out[i] = blank if values[i] != values[i] else 1.0 * (values[i] == b)
            continue
        up, down = 1 / (b - a) if a < b else 0.0, 1 / (d - c) if c < d else 0.0
        for i in range(len(out)):
            x = values[i]
            rise = 0.0 if x <= a else 1.0 if x >= b else (x - a) * up
            fall = 1.0 if x <= c else 0.0 if x >= d else (d - x) * down
            out[i] = blank if x != x else min(rise, fall)


@subroutine
def _meet(degrees: Floats, wiring: Wiring, condition: int, met: Floats) -> None:
    """How far each row meets a condition."""
    first = wiring.condition_start[condition]
    value, degree = wiring.entry_value[first], degrees[wiring.entry_term[first]]
    for i in range(len(met)):
        met[i] = value * degree[i]
    for entry in range(first + 1, wiring.condition_start[condition + 1]):
        value, degree = wiring.entry_value[entry], degrees[wiring.entry_term[entry]]
        for i in range(len(met)):
            met[i] = max(met[i], value * degree[i])


@kernel
def fire(degrees: Floats, wiring: Wiring) -> Floats:
    """Return each rule's points, shaped (rules, rows)."""
    points, met = np.empty((len(wiring.base), degrees.shape[1])), np.empty(degrees.shape[1])
    for rule in range(len(points)):
        own, base = points[rule], wiring.base[rule]
        for i in range(len(own)):
            own[i] = base
        for condition in range(wiring.rule_start[rule], wiring.rule_start[rule + 1]):
            _meet(degrees, wiring, condition, met)
            weight = wiring.weight[condition]
            if wiring.greatest:
                for i in range(len(own)):
                    own[i] = max(own[i], base + weight * met[i])
            else:
                for i in range(len(own)):
                    own[i] += weight * met[i]
    return points


@kernel
def pull_back(
    degrees: Floats, wiring: Wiring, points: Floats, by_points: Floats, by_degrees: Floats
) -> None:
    """Add to `by_degrees` what a gradient by the rules' points passes on to the memberships."""
    met, passed = np.empty(degrees.shape[1]), np.empty(degrees.shape[1])
    for rule in range(len(points)):
        own, base, slope = points[rule], wiring.base[rule], by_points[rule]
        for condition in range(wiring.rule_start[rule], wiring.rule_start[rule + 1]):
            _meet(degrees, wiring, condition, met)
            weight, summed = wiring.weight[condition], not wiring.greatest
            for i in range(len(met)):
                passed[i] = weight * slope[i] if summed or base + weight * met[i] >= own[i] else 0.0
            for entry in range(
                wiring.condition_start[condition], wiring.condition_start[condition + 1]
            ):
                term, value = wiring.entry_term[entry], wiring.entry_value[entry]
                degree, out = degrees[term], by_degrees[term]
                for i in range(len(met)):
                    out[i] += value * passed[i] if value * degree[i] >= met[i] else 0.0


@kernel
def corner_slopes(
    columns: Floats,
    term_column: Ints,
    corners: Floats,
    degrees: Floats,
    by_degrees: Floats,
    slopes: Floats,
) -> None:
    """Write the gradient by each term's corners into `slopes`, which holds zeros."""
    for term in range(len(corners)):
        values, degree, pull = columns[term_column[term]], degrees[term], by_degrees[term]
        a, b, c, d = corners[term, 0], corners[term, 1], corners[term, 2], corners[term, 3]
        if not (a < b or c < d):
            continue
        # Where the two sides have equal membership; the rising one decides to its left.
        if a < b and c < d:
            peak = (a * (d - c) + d * (b - a)) / (d - c + b - a)
        else:
            peak = np.inf if a < b else -np.inf
        rising = rising_high = falling = falling_high = 0.0
        for i in range(len(values)):
            slope = pull[i] if 0 < degree[i] < 1 else 0.0
            left, right = slope * (values[i] < peak), slope * (values[i] >= peak)
            rising, rising_high = rising + left, rising_high + left * degree[i]
            falling, falling_high = falling + right, falling_high + right * degree[i]
        if a < b:
            slopes[term, 0] = (rising_high - rising) / (b - a)
            slopes[term, 1] = -rising_high / (b - a)
        if c < d:
            slopes[term, 2] = falling_high / (d - c)
            slopes[term, 3] = (falling - falling_high) / (d - c)
