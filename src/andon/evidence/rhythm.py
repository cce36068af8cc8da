"""How a reading follows from the ones before it, and where that changed."""

from dataclasses import dataclass

import numpy as np

from andon._arrays import Floats
from andon.evidence.shifts import PLAUSIBLE, block_borders, block_means

_LAGS, _SHORTEST = 8, 48
_MOST_WINDOWS, _MOST_CUTS, _BATCHES, _DEEPEST = 20_000, 200, 24, 3
_PRICE_OF_THE_LAGS = 17.0  # Nine numbers are fitted anew, where a step has one.


@dataclass(frozen=True, slots=True)
class Break:
    place: int
    earliest: int
    latest: int
    evidence: float


def surprises(values: Floats) -> Floats:
    """How far each reading is from what the few before it foretold."""
    sample = _windows(values)[0]
    weights = np.linalg.lstsq(sample[:, :-1], sample[:, -1], rcond=1e-6)[0]
    errors = np.correlate(values, np.append(-weights, 1), "valid")
    return np.pad(np.abs(errors), (_LAGS, 0), "reflect")


def find_breaks(values: Floats, price: float, first: int = 0, depth: int = 0) -> list[Break]:
    """Split where an autoregression for each side beats one for both, then split the sides."""
    if len(values) < 3 * _SHORTEST or depth == _DEEPEST or not (scale := values.std()) > 0:
        return []
    windows, stride = _windows((values - values.mean()) / scale)
    n, size = len(windows), max(len(windows) // _MOST_CUTS, 4)
    blocks = windows[: n // size * size].copy().reshape(-1, size, _LAGS + 1)
    sums, products = (np.ones(size) @ blocks).cumsum(axis=0), (blocks.mT @ blocks).cumsum(axis=0)
    counts = size * np.arange(1, len(blocks) + 1)
    allowed = (counts >= _SHORTEST) & (counts <= counts[-1] - _SHORTEST)
    cuts, rest = counts[allowed], counts[-1] - counts[allowed]
    before = _scatter(products[allowed], sums[allowed], cuts)
    after = _scatter(products[-1] - products[allowed], sums[-1] - sums[allowed], rest)
    # Each side keeps its own mean either way, so that a level is never taken for a rhythm.
    gains = _cost(before + after, cuts + rest) - _cost(before, cuts) - _cost(after, rest)
    cut = int(cuts[gains.argmax()])
    if gains.max() < price + _PRICE_OF_THE_LAGS:
        return []
    gains /= _unevenness(windows[:cut], windows[cut:])
    if (evidence := float(gains.max()) - _PRICE_OF_THE_LAGS) < price:
        return []
    plausible = cuts[gains >= gains.max() - PLAUSIBLE]
    place, earliest, latest = (
        int(at) * stride + _LAGS for at in (cut, plausible[0] - size, plausible[-1] + size)
    )
    return [
        *find_breaks(values[:place], price, first, depth + 1),
        Break(first + place, first + earliest, first + latest, evidence),
        *find_breaks(values[place:], price, first + place, depth + 1),
    ]


def _windows(values: Floats) -> tuple[Floats, int]:
    stride = len(values) // _MOST_WINDOWS + 1
    return np.lib.stride_tricks.sliding_window_view(values, _LAGS + 1)[::stride], stride


def _scatter(products: Floats, sums: Floats, counts: np.ndarray) -> Floats:
    centred: Floats = products - np.einsum("ni,nj->nij", sums, sums / counts[:, None])
    np.einsum("nii->ni", centred)[:] += 1e-8 * counts[:, None]
    return centred


def _cost(scatter: Floats, counts: np.ndarray) -> Floats:
    left = np.linalg.cholesky(scatter)[:, -1, -1] ** 2  # Of the last reading, given those before
    return np.asarray(counts * np.log(left / (counts - _LAGS - 1)))


def _unevenness(*sides: Floats) -> float:
    """How much more the surprises vary in size than a bell curve's do: spikes, or rough spells."""
    squares = []
    for side in sides:
        side = side - side.mean(axis=0)
        errors = side[:, -1] - side[:, :-1] @ np.linalg.lstsq(side[:, :-1], side[:, -1])[0]
        squares.append((errors**2 + 1e-12) / np.mean(errors**2 + 1e-12))
    joined = np.concatenate(squares)
    batches = block_means(joined, block_borders(len(joined), _BATCHES))
    spells = batches.var() * len(joined) / _BATCHES / 2
    return float(max(1, joined.var() / 2, spells - np.sqrt(2 / _BATCHES)))
