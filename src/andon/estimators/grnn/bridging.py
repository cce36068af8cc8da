"""Carry what was known on either side of a gap across it."""

import numpy as np

from andon._arrays import Floats, Singles, blocks
from andon.estimators.grnn.gaps import Cells

_MEMORIES = (3.0, 15.0, 100.0)  # Rows after which a residual has faded to 1/e
_WINDOWS = (4, 16)
_BLOCK_CELLS = 2**17
N_BRIDGES = len(_MEMORIES) + len(_WINDOWS) + 1


def bridges(
    completed: Singles, mean: Floats, cells: Cells, coefficients: Floats, straight: Floats
) -> Floats:
    """Return corrections to the centred linear fills: residuals carried over, and a straight line.

    A residual is taken with the gap's own coefficients, so where the whole row is blank it is the
    value itself.
    """
    n = len(completed)
    contrast = -coefficients.astype(np.float32)
    contrast[np.arange(len(cells)), cells.columns] = 1
    steps = np.arange(max(_WINDOWS))
    places = np.stack([cells.before[:, None] - steps, cells.after[:, None] + steps], axis=1)
    inside = (places >= 0) & (places < n)
    places = places.clip(0, n - 1)
    products = np.empty(places.shape, np.float32)
    for part in blocks(len(cells), 2 * len(steps) * len(mean), _BLOCK_CELLS):
        around = completed.take(places[part], axis=0)
        np.einsum("csij,cj->csi", around, contrast[part], out=products[part])
    residuals = (products - (contrast @ mean)[:, None, None]) * inside
    distances = np.stack([cells.rows - cells.before, cells.after - cells.rows], axis=1)
    exists = inside[:, :, 0]

    out = []
    for memory in _MEMORIES:  # The best guess between two points of a fading random walk
        kept = np.exp(-distances / memory) * exists
        shares = kept * (1 - kept[:, ::-1] ** 2) / (1 - kept.prod(axis=1, keepdims=True) ** 2)
        out.append((shares * residuals[:, :, 0]).sum(axis=1))
    shares = exists / distances
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    for window in _WINDOWS:
        means = residuals[:, :, :window].sum(axis=2) / np.maximum(
            inside[:, :, :window].sum(axis=2), 1
        )
        out.append((shares * means).sum(axis=1))
    ends = completed[places[:, :, 0], cells.columns[:, None]] - mean[cells.columns, None]
    out.append((shares * (ends - straight[:, None])).sum(axis=1))
    return np.column_stack(out)
