"""Bound the work: a sample of a tall table's rows, and groups of a wide table's columns."""

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon.estimators.grnn.scaling import scaled_singles

MOST_DONORS = 8192
MOST_COLUMNS = 96
_OWN_COLUMNS = 56
_ROWS_FOR_GROUPING = 2000


def sample_rows(gaps: Mask, most: int, rng: np.random.Generator) -> Ints:
    """About `most` rows, in order, among them a fair number that know each sparse column."""
    if len(gaps) <= most:
        return np.arange(len(gaps))
    chosen = np.zeros(len(gaps), dtype=np.bool_)
    chosen[rng.choice(len(gaps), most, replace=False)] = True
    fair = max(most // 32, 1)
    for column in np.flatnonzero(np.count_nonzero(~gaps[chosen], axis=0) < fair):
        if np.count_nonzero(~gaps[chosen, column]) < fair:
            chosen[rng.permutation(np.flatnonzero(~gaps[:, column]))[:fair]] = True
    return np.flatnonzero(chosen)


def group_columns(
    X: Floats, gaps: Mask, rng: np.random.Generator
) -> list[tuple[Ints | slice, int]]:
    """Return groups of columns that go together, each with the number that are its own.

    Every column is one group's own. Those come first, and then the closest kin from outside.
    `gaps` marks the cells not to look at.
    """
    width = X.shape[1]
    if width <= MOST_COLUMNS:
        return [(slice(None), width)]
    rows = sample_rows(gaps, _ROWS_FOR_GROUPING, rng)

    def columns(part: slice) -> Floats:
        return np.where(gaps[rows, part], np.nan, X[rows, part])

    scaled = scaled_singles(columns, (len(rows), width), "F").T
    scaled[np.isnan(scaled)] = 0
    scaled /= np.sqrt(np.einsum("ij,ij->i", scaled, scaled))[:, None] + 1e-12
    groups: list[tuple[Ints | slice, int]] = []
    free = np.arange(width)
    while len(free):
        nearest = np.argsort(-np.abs(scaled @ scaled[free[0]])[free], kind="stable")
        own, free = free[nearest[:_OWN_COLUMNS]], np.sort(free[nearest[_OWN_COLUMNS:]])
        kinship = np.abs(scaled[own] @ scaled.T).max(axis=0)
        kinship[own] = np.inf
        kin = np.argsort(-kinship, kind="stable")[len(own) : MOST_COLUMNS]
        groups.append((np.concatenate([own, kin]), len(own)))
    return groups
