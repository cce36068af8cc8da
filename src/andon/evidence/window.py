"""The process window: limits on a few columns inside which the parts were good."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from andon._arrays import Mask
from andon.evidence.occasions import CLEAR
from andon.evidence.optimism import optimism
from andon.evidence.results import Window
from andon.evidence.search import Search, as_rule
from andon.evidence.sides import Scope, limits_of
from andon.messages import say
from andon.model.columns import Input
from andon.model.rules import Rule
from andon.model.window import ProcessWindow, for_product

_MOST_COLUMNS = 6
_FEWEST_PARTS = 10  # Of good and of defective ones
_LEAST_KEPT = 0.05
_WORSE, _LEAST_SAVED = 2, 0.1  # See `paying_limits`.
_POWER = (1.96 + 0.84) ** 2  # A 5% test that finds the difference four times out of five


class NoWindow(Exception):
    """Says why there is none."""


def find_window(
    inputs: Sequence[Input], scope: Scope, settings: Mask | None
) -> tuple[Window, ProcessWindow]:
    defective = scope.counting.defective
    n_bad, n_good = int(defective.sum()), int((~defective).sum())
    if min(n_bad, n_good) < _FEWEST_PARTS:
        raise NoWindow(
            f"The table has {n_good:,} good and {n_bad:,} defective parts. It takes "
            f"at least {_FEWEST_PARTS} of each: collect more parts."
        )
    rule = best_limits(scope, settings)
    return counted_window(inputs, scope, rule, settings), ProcessWindow(rule.conditions)


def best_limits(scope: Scope, settings: Mask | None) -> Rule:
    finding = scope.finding
    if min(finding.defective.sum(), (~finding.defective).sum()) < _FEWEST_PARTS:
        return Rule()
    search = Search(
        X=finding.X,
        bins=finding.bins,
        codes=finding.codes,
        wanted=(~finding.defective).astype(np.int64),
        weights=finding.weights,
        allowed=np.ones_like(finding.bins.categorical) if settings is None else settings,
        gaps_inside=True,
        most_columns=_MOST_COLUMNS,
        least_share=0.01,
        beam=2,
        n_searches=scope.n_scopes,
    )
    return paying_limits(scope, as_rule(search.best_box()))


def paying_limits(scope: Scope, rule: Rule, bar: float = CLEAR) -> Rule:
    defective = scope.counting.defective

    def pays(kept: Mask, cut: Mask) -> bool:
        """What a limit alone cuts off must be much worse, and a fair share of the defects left."""
        is_worse = defective[cut].mean() >= _WORSE * defective[kept].mean()
        return bool(is_worse and defective[cut].sum() >= _LEAST_SAVED * defective[cut | kept].sum())

    return scope.counting.paying(rule, ~defective, np.ones_like(defective), pays, bar)


def counted_window(
    inputs: Sequence[Input], scope: Scope, rule: Rule, settings: Mask | None
) -> Window:
    finding, counting, defective = scope.finding, scope.counting, scope.counting.defective
    if not rule.conditions:
        columns = "these columns" if settings is None else say("the columns in {settings}")
        raise NoWindow(say("No limits on {} set good parts clearly apart.", columns))
    kept = rule.holds(counting.X)
    counted, base_rate = counting.rate(kept, defective), float(defective.mean())
    if kept.mean() < _LEAST_KEPT:
        raise NoWindow("The best limits kept hardly any parts.")
    outside = counting.rate(~kept, defective)
    luck = optimism(finding, rule, ~finding.defective, counting.seed)
    # One product's few parts may rest on what all products show together.
    is_clear = counted.interval[1] < outside.interval[0] or scope.by is not None
    inside = counting.for_new_parts(counted, kept, defective, luck)
    if not is_clear or inside.expected >= base_rate:
        raise NoWindow("The best limits did not clearly lower the defect rate.")
    variance = inside.expected * (1 - inside.expected) + base_rate * (1 - base_rate)
    limits, product = limits_of(rule, inputs), scope.product(inputs)
    if scope.by is not None:
        ending = for_product(inputs[scope.by], scope.code)
        limits = tuple(replace(own, text=own.text + ending, product=product) for own in limits)
    return Window(
        limits=limits,
        inside=inside,
        outside=outside,
        base_rate=base_rate,
        share_kept=float(kept.mean()),
        settings_named=settings is not None,
        trial_parts=50 * math.ceil(_POWER * variance / (base_rate - inside.expected) ** 2 / 50),
        product=product,
    )
