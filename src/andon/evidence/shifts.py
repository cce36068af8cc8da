"""The one search for steps and drifts: a shift counts if it fits better than wandering does.

A series is taken as noise, plus slow wandering, plus shifts. In the cosine basis the first two are
nearly independent from term to term, so each way of wandering is a set of weights, and every fit
is a weighted least squares. A fit's cost is minus twice its log-likelihood, plus its prices.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np
from scipy import fft

from andon._arrays import Floats, Ints

FEWEST_BLOCKS, MOST_BLOCKS = 12, 256
SHORT_BLOCKS = 6  # A step inside a block can look like a drift of so many.
PLAUSIBLE = 8.0  # A place that costs so much more than the best one is outside the 95% range.

_MOST_SHIFTS, _PATIENCE = 24, 3
_PRICE, _DRIFT_PRICE, _MEMORY_PRICE, _LUCK_PRICE = 18.0, 3.0, 2.0, 4.0
_POWERS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16)  # Of 3: the wandering beside the noise
_NEAR = 16
_BENDS = (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20)
_UNDER_WAY = (0.005, 0.03, 0.1)  # Shares of a curved drift: where it begins, with the range
_Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Shift:
    """Places are borders between blocks: border k has k blocks before it."""

    start: int
    end: int
    size: float
    earliest: int  # The range of `start`
    latest: int
    evidence: float  # What the fit would cost more without it
    unrest: float  # The variance just before it, as a multiple of the usual one

    @property
    def is_drift(self) -> bool:
        return self.end - self.start > 2


@dataclass(frozen=True, slots=True)
class Fit:
    shifts: tuple[Shift, ...]
    spectrum: Floats  # The variance of each cosine term of the noise and the wandering

    def wandering(self, blocks: float) -> float:
        """The variance that a pause of so many blocks adds to the next difference."""
        angles = _angles(len(self.spectrum) + 1)
        lags = np.arange(1, min(blocks + 2, len(angles)))
        variogram = (2 - 2 * np.cos(np.outer(lags, angles))) @ self.spectrum / len(angles)
        return float(variogram.max() - variogram[0])


def price_of_a_shift(n_series: int) -> float:
    """Luck's tail halves with each 1.4 of cost, so more series raise the price by a logarithm."""
    return _PRICE + 2 * float(np.log(max(n_series, 1)))


def block_borders(count: int, n_blocks: int) -> Ints:
    return np.arange(n_blocks + 1) * count // n_blocks


def block_means(values: Floats, borders: Ints) -> Floats:
    return np.asarray(np.add.reduceat(values, borders[:-1]) / np.diff(borders))


def find_shifts(blocks: Floats, price: float) -> Fit:
    """Add shifts one by one, keep the cheapest set, and drop each that does not pay its price."""
    if len(blocks) < FEWEST_BLOCKS or not np.ptp(blocks) > 0:
        return Fit((), np.zeros(max(len(blocks) - 1, 2)))
    search = _Search(blocks, price)
    spans = search.pruned(search.grown())
    cost, model, sizes, variance = search.fit(spans)
    if curved := search.curved_drift(cost):
        return curved
    spectrum = variance * search.scale**2 / search.basis.weights[model]
    if not spans:
        return Fit((), spectrum)
    left = (search.terms - sizes @ search.shapes(spans)) * np.sqrt(search.basis.weights[model])
    shifts, squares = [], fft.idct(np.append(0, left), norm="ortho") ** 2 / variance
    for number, span in enumerate(spans):
        others = spans[:number] + spans[number + 1 :]
        starts = [span[0], *search.plausible_starts(others, model, variance, span)]
        evidence = search.fit(others)[0] - cost + price
        size = float(sizes[number] * search.scale)
        unrest = float(squares[max(span[0] - _NEAR, 0) : span[0] + 1].mean())
        shifts.append(Shift(*span, size, min(starts), max(starts), evidence, unrest))
    return Fit(_lasting(shifts, len(blocks)), spectrum)


def _angles(n_blocks: int) -> Floats:
    return np.pi * np.arange(1, n_blocks) / n_blocks


class _Basis:
    """The shapes and the ways of wandering for one length. Model 0 is plain noise."""

    def __init__(self, n: int) -> None:
        after = np.arange(n) + 0.5 - np.arange(n + 1)[:, None]
        self._steps = fft.dct((after > 0) * 1.0, norm="ortho")[:, 1:]
        self._hinges = fft.dct(after.clip(min=0), norm="ortho")[:, 1:]
        widths = [0, 4, 8, 16, 32, 64, 128, n]
        starts = (range(0, n - 1, max(n // 32, 1)) if w else range(1, n) for w in widths)
        spans = {(a, min(a + w, n)) for w, own in zip(widths, starts, strict=True) for a in own}
        self.spans = np.array(sorted(spans))
        self.library = self.shapes(self.spans)
        self.squares = self.library**2

        along = (np.arange(n) + 0.5) / n
        late = [
            f for k in _BENDS for f in (along ** (1 + k / 2), np.expm1(k * along) / np.expm1(k))
        ]
        self.curves = np.vstack([late, 1 - np.array(late)[:, ::-1]])
        self.curve_terms = fft.dct(self.curves, norm="ortho")[:, 1:]

        def response(kept: float) -> Floats:
            return (1 - kept) ** 2 / (1 + kept**2 - 2 * kept * np.cos(_angles(n)))

        spectra, memories = [response(0), response(-0.4), response(0.4)], [0.0, 1.0, 1.0]
        for memory in n / 2.0 ** np.arange(np.log2(n) + 1):
            slow = response(np.exp(-1 / memory))
            averaged = slow * (2 + np.cos(_angles(n)))  # Block means damp the quickest terms.
            for shape, kept, power in product((averaged, slow**2), (0, 0.4), _POWERS):
                spectra.append(response(kept) + 3.0**power * shape / shape[0])
                memories.append(memory + 1)
        self.weights = 1 / np.array(spectra)
        self.slowness = np.log1p(memories)
        self.costs = -np.log(self.weights).sum(axis=1) + _MEMORY_PRICE * self.slowness

    def shapes(self, spans: Ints) -> Floats:
        start, end = spans.reshape(-1, 2).T
        ramps = (self._hinges[start] - self._hinges[end]) / (end - start).clip(min=1)[:, None]
        return np.asarray(np.where((start == end)[:, None], self._steps[start], ramps))


_basis = lru_cache(maxsize=8)(_Basis)


class _Search:
    def __init__(self, blocks: Floats, price: float) -> None:
        self.n, self.price, self.basis = len(blocks), price, _basis(len(blocks))
        self.scale = float(blocks.std())
        self.terms = fft.dct((blocks - blocks.mean()) / self.scale, norm="ortho")[1:]
        self._totals = self.basis.weights @ self.terms**2  # For each way of wandering
        self._fits: dict[tuple[_Span, ...], tuple[float, int, Floats, float]] = {}

    def shapes(self, spans: list[_Span]) -> Floats:
        return self.basis.shapes(np.array(spans, np.int64)) if spans else np.empty((0, self.n - 1))

    def fit(self, spans: list[_Span]) -> tuple[float, int, Floats, float]:
        """The least cost of any way of wandering, that way, the sizes, and the variance."""
        if (key := tuple(spans)) not in self._fits:
            self._fits[key] = self._fit(self.shapes(spans), sum(b > a for a, b in spans))
        return self._fits[key]

    def _fit(self, shapes: Floats, n_drifts: int) -> tuple[float, int, Floats, float]:
        weights, total, k = self.basis.weights, self._totals, len(shapes)
        pairs = (shapes[:, None] * shapes).reshape(k * k, self.n - 1)
        gram = (weights @ pairs.T).reshape(len(weights), k, k) * (1 + 1e-9 * np.eye(k))
        moments = weights @ (shapes * self.terms).T
        sizes = np.linalg.solve(gram, moments[..., None])[..., 0]
        variances = np.maximum(total - (sizes * moments).sum(axis=1), 1e-7 * total) / (self.n - 1)
        costs = (self.n - 1) * np.log(variances) + self.basis.costs
        costs += k * _LUCK_PRICE * self.basis.slowness  # Slow wandering mimics shifts more often.
        best = int(costs.argmin())
        # Each shift takes up a size and a place, which a short series cannot spare.
        price = self.price * (1 + 2 * (k + 2) / self.n)
        prices = k * price + n_drifts * _DRIFT_PRICE
        return float(costs[best]) + prices, best, sizes[best], float(variances[best])

    def curved_drift(self, cost: float) -> Fit | None:
        """One curve, as of warming up or of wear, if it is cheaper than the straight shifts."""
        gains, left = self.gains([], 0, self.basis.curve_terms)
        if gains[best := int(gains.argmax())] < left / 2:
            return None
        own, model, (size,), variance = self._fit(self.basis.curve_terms[[best]], n_drifts=2)
        if own >= cost:
            return None
        wanted = [*_UNDER_WAY, 1 - _UNDER_WAY[1]]
        earliest, start, latest, end = np.searchsorted(self.basis.curves[best], wanted).tolist()
        evidence = self.fit([])[0] - own + self.price
        shift = Shift(start, end, float(size * self.scale), earliest, latest, evidence, unrest=1)
        return Fit((shift,), variance * self.scale**2 / self.basis.weights[model])

    def gains(
        self, spans: list[_Span], model: int, shapes: Floats, squares: Floats | None = None
    ) -> tuple[Floats, float]:
        """How much of the weighted squares each shape would explain, and how much is left now."""
        weights = self.basis.weights[model]
        root = np.sqrt(weights)
        left = self.terms * root
        free = whole = (shapes**2 if squares is None else squares) @ weights
        if spans:
            taken = np.linalg.qr((self.shapes(spans) * root).T)[0]
            left -= taken @ (taken.T @ left)
            free = whole - ((shapes @ (taken * root[:, None])) ** 2).sum(axis=1)
        gains = (shapes @ (left * root)) ** 2 / np.where(free > 1e-7 * whole, free, np.inf)
        return gains, float(left @ left)

    def proposals(self, spans: list[_Span], model: int) -> set[_Span]:
        """The best step and the best drift, if they come anywhere near their price."""
        gains, left = self.gains(spans, model, self.basis.library, self.basis.squares)
        is_step, found = self.basis.spans[:, 0] == self.basis.spans[:, 1], set()
        for own in (gains * is_step, gains * ~is_step):
            if own.max() * self.n > 0.5 * self.price * max(left, 1e-6):
                start, end = self.basis.spans[own.argmax()].tolist()
                found.add(self.sharpened(spans, model, (start, end)))
        return found - set(spans)

    def sharpened(self, spans: list[_Span], model: int, span: _Span) -> _Span:
        for side in (0, 1) if span[0] < span[1] else ():
            places = range(span[0] + 1, self.n + 1) if side else range(span[1])
            tried = [(span[0], place) if side else (place, span[1]) for place in places]
            span = tried[int(self.gains(spans, model, self.shapes(tried))[0].argmax())]
        return span

    def cheapest_addition(self, spans: list[_Span], models: set[int]) -> list[_Span] | None:
        proposed = sorted({span for model in models for span in self.proposals(spans, model)})
        return min(([*spans, s] for s in proposed), key=lambda s: self.fit(s)[0], default=None)

    def grown(self) -> list[_Span]:
        """Go on past a dear shift: wandering explains the first of several about as well."""
        spans: list[_Span] = []
        (least, model, *_), best = self.fit(spans), spans
        while len(spans) < min(len(best) + _PATIENCE, _MOST_SHIFTS, self.n // 6):
            if not (longer := self.cheapest_addition(spans, {0, model})):
                break
            spans = longer
            cost, model, *_ = self.fit(spans)
            if cost < least:
                least, best = cost, spans
        return best

    def pruned(self, spans: list[_Span]) -> list[_Span]:
        """Drop or move each shift, now that the others are known."""
        for span in spans * 2:
            if span in spans:
                others, model = [s for s in spans if s != span], self.fit(spans)[1]
                moved = self.cheapest_addition(others, {model}) or spans
                spans = min(others, spans, moved, key=lambda s: self.fit(s)[0])
        return sorted(spans)

    def plausible_starts(
        self, others: list[_Span], model: int, variance: float, span: _Span
    ) -> list[int]:
        start, end = span
        tried = [(a, a) for a in range(1, self.n)]
        if end > start:
            tried = [(a, end) for a in range(end)]
        gains = self.gains(others, model, self.shapes(tried))[0] / variance
        own = gains[tried.index(span)]
        return [a for (a, _), gain in zip(tried, gains, strict=True) if gain >= own - PLAUSIBLE]


def _lasting(shifts: list[Shift], n_blocks: int) -> tuple[Shift, ...]:
    """Join the pieces of one move, such as a step inside a block, and drop one-block blips."""
    moves: list[list[Shift]] = []
    for shift in shifts:
        if moves and _continues(moves[-1][-1], shift):
            moves[-1].append(shift)
        else:
            moves.append([shift])
    joined = []
    for pieces in moves:
        first, size = pieces[0], sum(piece.size for piece in pieces)
        end, evidence = max(p.end for p in pieces), max(p.evidence for p in pieces)
        stays = abs(size) > max(abs(piece.size) for piece in pieces) / 2
        if stays and end > 1 and first.start < n_blocks - 1:
            joined.append(replace(first, end=end, size=size, evidence=evidence))
    return tuple(joined)


def _continues(first: Shift, second: Shift) -> bool:
    if max(first.end - first.start, second.end - second.start) <= SHORT_BLOCKS:
        return second.start - first.end <= 1
    overlaps = first.is_drift and second.is_drift and second.start < first.end
    return first.size * second.size > 0 and (overlaps or abs(second.start - first.end) <= 1)
