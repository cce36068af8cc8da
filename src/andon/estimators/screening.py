"""In a wide table, find the columns that by themselves say something of the class."""

import numpy as np
from scipy.special import chdtrc, xlogy

from andon._arrays import Floats, Mask
from andon.estimators.base import TrainingSet
from andon.estimators.bayes.counts import count_rows
from andon.estimators.bins import find_bins

WIDE = 100
_FEWEST_KEPT = 20
_FALSE_DISCOVERIES = 0.2
_DENSE = 0.25
_BINS, _MOST_ROWS = 5, 20_000


def telling_columns(data: TrainingSet) -> tuple[Mask, Mask]:
    """Return the columns whose values tell, and those in which it tells that there is a gap."""
    data = data.thinned(_MOST_ROWS)
    ones = np.ones(len(data.X))
    bins = find_bins(data.X, ones, data.categorical, "quantile", _BINS)
    counts = count_rows(bins, data.X, data.labels, ones, data.n_classes)
    known = counts.sum(axis=1)
    gaps = np.bincount(data.labels, minlength=data.n_classes) - known
    return _passing(counts), _passing(np.stack([known, gaps], axis=1))


def _passing(counts: Floats) -> Mask:
    """A G-test on (columns, bins, classes), by Benjamini-Hochberg. The best 20 always pass."""
    by_bin, by_class = counts.sum(axis=2), counts.sum(axis=1)
    total = by_bin.sum(axis=1)
    gain = xlogy(counts, counts).sum(axis=(1, 2)) + xlogy(total, total)
    gain -= xlogy(by_bin, by_bin).sum(axis=1) + xlogy(by_class, by_class).sum(axis=1)
    degrees = ((by_bin > 0).sum(axis=1) - 1) * ((by_class > 0).sum(axis=1) - 1)
    chance = chdtrc(degrees.clip(min=1), 2 * gain.clip(min=0))
    order = np.lexsort((-gain, chance))
    passed = chance[order] <= _FALSE_DISCOVERIES * np.arange(1, len(order) + 1) / len(order)
    n_kept = max(np.flatnonzero(passed).max(initial=0) + 1, _FEWEST_KEPT)
    if n_kept > _DENSE * len(order):  # So many tell something that the rest may tell a little.
        n_kept = len(order)
    return np.isin(np.arange(len(order)), order[:n_kept])
