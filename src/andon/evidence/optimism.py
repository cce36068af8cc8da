"""How much better limits look on the parts that chose them than on new parts.

Each limit is placed anew on resampled parts. What it gains there, but not on the parts as they
are, is luck (Efron's bootstrap estimate of optimism).
"""

from functools import reduce

import numpy as np

from andon._arrays import Floats, Mask
from andon.estimators.bins import GAP
from andon.evidence.search import as_box, gains
from andon.evidence.sides import Finding
from andon.model.rules import Rule

_RESAMPLES, _MOST_GROUPS = 48, 40


def optimism(finding: Finding, rule: Rule, wanted: Mask, seed: int) -> float:
    """By how much the share of `wanted` among the parts that meet the rule is too high."""
    groups = np.unique(finding.groups, return_inverse=True)[1] % _MOST_GROUPS
    draws = np.random.default_rng([seed, 2]).exponential(size=(_RESAMPLES + 1, _MOST_GROUPS))
    draws[0] = 1  # The parts as they are

    def counts(rows: Mask, bins: np.ndarray, n_bins: int) -> Floats:
        """(draws, bins, 2): the weights of the other parts, and of the wanted ones."""
        cells = (groups[rows] * n_bins + bins[rows]) * 2 + wanted[rows]
        sums = np.bincount(cells, finding.weights[rows], _MOST_GROUPS * n_bins * 2)
        return (draws @ sums.reshape(_MOST_GROUPS, -1)).reshape(len(draws), n_bins, 2)

    box, one_bin = as_box(rule), np.zeros_like(groups)
    met, everywhere = (
        [limit.holds(finding.X, finding.combined) for limit in box],
        np.ones_like(wanted),
    )
    totals = counts(everywhere, one_bin, 1)[1:]
    as_stated = _share(counts(reduce(np.logical_and, met, everywhere), one_bin, 1)[:, 0])
    luck = 0.0
    for place, limit in enumerate(box):
        rest = reduce(np.logical_and, met[:place] + met[place + 1 :], everywhere)
        codes, is_plain = finding.codes[limit.column], limit.column < finding.X.shape[1]
        blank = np.isnan(finding.X[:, limit.column]) if is_plain else codes == GAP
        by_bin = counts(rest & ~blank, codes, int(codes[~blank].max(initial=0)) + 1)
        gaps = counts(rest & blank & limit.or_gap, one_bin, 1)
        if limit.codes is not None:
            order = np.argsort(-_share(by_bin[1:]), kind="stable")[..., None]
            drawn, real = (np.take_along_axis(own, order, 1) for own in (by_bin[1:], by_bin[:1]))
        else:
            by_bin = by_bin[:, ::-1] if limit.above > -np.inf else by_bin
            drawn, real = by_bin[1:], by_bin[:1]
        drawn, real = drawn.cumsum(axis=1) + gaps[1:], real.cumsum(axis=1) + gaps[:1]
        best = gains(drawn, totals).argmax(axis=1)
        flattery = (_share(drawn) - _share(real))[np.arange(_RESAMPLES), best]
        luck += max(float(np.mean(flattery - (as_stated[1:] - as_stated[0]))), 0.0)
    return luck


def _share(counts: Floats) -> Floats:
    return np.asarray(counts[..., 1] / counts.sum(axis=-1).clip(min=1e-300))
