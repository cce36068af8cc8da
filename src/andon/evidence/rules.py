"""A few short rules for each defect, each of whose limits beats luck."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from andon._arrays import Ints, Mask
from andon.dataset.target import Target
from andon.evidence.optimism import optimism
from andon.evidence.results import DefectRule
from andon.evidence.search import Box, Search, as_rule
from andon.evidence.sides import Scope, limits_of
from andon.model.columns import Input
from andon.model.rules import SavedRule

_MOST_RULES = 5
_FEWEST_DEFECTS, _FEW_DEFECTS = 4, 10
_LAW_RATE, _LAW_GAIN = 0.85, 1.15
_LEAST_ODDS = 1.5  # Against the overall odds. A rule with less is too small to matter.
_BUNCHED = 0.6  # Of the stretch in which the middle half of all parts were made


def find_rules(
    scope: Scope,
    label: int,
    n_plain: int | None = None,
    only: Mask | None = None,
    plain_boxes: Sequence[Box] = (),
) -> list[Box]:
    """After each rule, the parts that it covers are set aside, so that the next finds others.

    Columns after the first `n_plain` are combinations, which are harder to act on. A rule may use
    them only if it then holds like a law and explains far more than a plain one, or if it explains
    most of what that leaves. `plain_boxes` were found without them, and need no second search.
    """
    finding = scope.finding
    boxes: list[Box] = []
    weights, wanted = finding.weights, (finding.y == label).astype(np.int64)
    plain = np.arange(len(finding.codes)) < (n_plain or np.inf) if only is None else only
    while len(boxes) < _MOST_RULES and np.count_nonzero(weights * wanted) >= _FEWEST_DEFECTS:
        search = Search(
            X=finding.X,
            combined=finding.combined,
            bins=finding.bins,
            codes=finding.codes,
            wanted=wanted,
            weights=weights,
            allowed=plain,
            gaps_inside=False,
            most_columns=3,
            least_share=0.03,
            beam=3,
            n_searches=scope.n_scopes,
        )
        is_known = len(boxes) < len(plain_boxes) and boxes == plain_boxes[: len(boxes)]
        box = plain_boxes[len(boxes)] if is_known else search.best_box()
        if n_plain:
            law = replace(search, allowed=np.ones_like(plain), most_columns=2).best_box()
            inside = weights * as_rule(law).holds(finding.X, finding.combined)
            is_law = inside @ wanted >= _LAW_RATE * inside.sum()
            is_law &= search.score(law) > _LAW_GAIN * search.score(box)
            box = law if is_law or search.unexplained(law) < search.unexplained(box) / 2 else box
        if not box:
            break
        boxes.append(box)
        weights = weights * ~as_rule(box).holds(finding.X, finding.combined)
    return boxes


def confirmed(
    target: Target,
    inputs: Sequence[Input],
    scope: Scope,
    candidates: dict[int, list[Box]],
) -> Iterator[tuple[DefectRule, SavedRule]]:
    """Yield the rules that hold on separate occasions, also apart from the rules before them."""
    finding, counting, product = scope.finding, scope.counting, scope.product(inputs)
    base_text = "overall" if scope.by is None else f"in all of {inputs[scope.by].name} '{product}'"
    for label, rules in candidates.items():
        defective, covered = counting.y == label, np.zeros(len(counting.y), dtype=np.bool_)
        base_rate = float(defective.mean())
        # A part with several flags counts under one, so other defects may hide this one.
        known = defective | ~counting.defective | (len(target.columns) == 1)
        for candidate in rules:
            rule = counting.paying(as_rule(candidate), defective, known & ~covered)
            if not rule.conditions:
                continue
            inside = rule.holds(counting.X, counting.combined)
            rate, added = counting.rate(inside, defective), defective[inside & ~covered]
            matters = rate.rate * (1 - base_rate) >= _LEAST_ODDS * base_rate * (1 - rate.rate)
            clear = matters and rate.interval[0] > base_rate
            adds = added.sum() >= _FEWEST_DEFECTS and added.mean() > base_rate
            if not (clear and adds):
                continue
            covered |= inside
            occasions = len(np.unique(counting.occasions[inside & defective]))
            is_incident = occasions < 2 and _is_bunched(counting.history.places, inside & defective)
            few_parts = "rests on few parts" * (rate.defects < _FEW_DEFECTS)
            luck = optimism(finding, rule, finding.y == label, counting.seed)
            found = DefectRule(
                defect=target.classes[label],
                conditions=limits_of(scope.confined(rule), inputs),
                held_out=counting.for_new_parts(rate, inside, defective, -luck),
                base_rate=base_rate,
                share_of_defects=rate.defects / int(target.counts[label]),
                occasions=occasions,
                caution="may be one incident" if is_incident else few_parts,
                product=product,
                base_text=base_text,
            )
            yield found, SavedRule(label, scope.confined(rule))


def _is_bunched(places: Ints, chosen: Mask) -> bool:
    """Whether these parts were made close together. A file of one day has only one occasion."""
    own, usual = (np.ptp(np.percentile(each, [25, 75])) for each in (places[chosen], places))
    return bool(own < _BUNCHED * usual)
