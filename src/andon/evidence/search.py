"""Find the box of limits in which one kind of part is most clearly concentrated."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce

import numpy as np
from scipy.special import betaln

from andon._arrays import Codes, Floats, Ints, Mask, blocks
from andon.estimators.bayes.counts import count_codes
from andon.estimators.bins import Bins
from andon.model.combinations import Combination
from andon.model.rules import Condition, Rule

Box = tuple[Condition, ...]  # One-sided limits, so a column may appear twice
_ROUND_STEPS = (1.0, 0.5)
_BINS_TOGETHER = 1 << 14


@dataclass(frozen=True, kw_only=True)
class Search:
    """A box scores the log-likelihood that two rates, inside and outside, gain over one rate."""

    X: Floats
    combined: Sequence[Combination] = ()  # Further columns, after those of `X`
    bins: Bins
    codes: Codes
    wanted: Ints  # 1 for the rows to concentrate
    weights: Floats
    allowed: Mask  # The columns that may be limited
    gaps_inside: bool
    most_columns: int
    least_share: float  # What a limit must add to the score, to be worth reading
    beam: int
    n_searches: int = 1  # Like this one, such as one for each product

    @property
    def least_gain(self) -> float:
        """What the luckiest of all candidate limits adds by chance, about once in 100 searches."""
        return float(np.log(self.allowed.sum() * self.n_searches * 20) + 3.5)

    def best_box(self) -> Box:
        """Add limits while they help, keeping a few candidates at each step."""
        beam: list[tuple[float, Box]] = [(0.0, ())]
        best = beam[0]
        for _ in range(2 * self.most_columns):
            grown = {
                frozenset(longer): (self.score(longer), longer)
                for score, box in beam
                for gained, limit in self._additions(box, self.beam)
                if self._is_worth(gained, score, lenient=not box)
                for longer in [self._refined((*box, limit))]
            }
            beam = sorted(grown.values(), key=lambda entry: -entry[0])[: self.beam]
            if not beam:
                break
            best = beam[0] if self._is_worth(beam[0][0], best[0]) else best
        return self._rounded(self._trimmed(best[1]))

    def score(self, box: Box) -> float:
        choices = (
            _choice(len(limit.codes), self.bins.counts[limit.column])
            for limit in box
            if limit.codes
        )
        return float(gains(self._sides @ self._inside(box), self._totals) - sum(choices))

    def unexplained(self, box: Box) -> float:
        """How far the box scores below one that holds just the wanted rows."""
        return float(-_likelihood(self._totals)) - self.score(box)

    def _is_worth(self, score: float, before: float, lenient: bool = False) -> bool:
        # A first limit may show little until a second joins it.
        return score - before > (0 if lenient else max(self.least_gain, self.least_share * before))

    @cached_property
    def _sides(self) -> Floats:
        """(2, rows): the weights of the other rows, and of the wanted ones."""
        return np.array([1 - self.wanted, self.wanted]) * self.weights

    @cached_property
    def _counted(self) -> Mask:
        return self.weights > 0

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(self._sides.sum(axis=1))

    @cached_property
    def _moves(self) -> dict[tuple[frozenset[Condition], int], list[tuple[float, Condition]]]:
        """The best limits on a column beside some others. The beam asks for many twice."""
        return {}

    @cached_property
    def _met(self) -> Callable[[Condition], Mask]:
        """The same few limits are asked for again and again."""
        X, combined = self.X, self.combined
        return lru_cache(maxsize=64)(lambda limit: limit.holds(X, combined))

    def _inside(self, box: Box) -> Mask:
        return reduce(np.logical_and, map(self._met, box), np.ones(len(self.X), dtype=np.bool_))

    def _additions(
        self, box: Box, most: int, column: int | None = None
    ) -> list[tuple[float, Condition]]:
        """The best further limits, each on another column or side, with the scores they give."""
        rows = np.flatnonzero(self._inside(box) & self._counted)
        used = sorted({limit.column for limit in box})
        if column is not None:
            columns = np.array([column])
        elif len(used) >= self.most_columns:
            columns = np.array(used)
        else:
            columns = np.flatnonzero(self.allowed)
        parts = blocks(len(columns), self.bins.points.shape[1], _BINS_TOGETHER)
        found = [own for part in parts for own in self._best_limits(columns[part], rows, most)]
        return sorted(found, key=lambda entry: -entry[0])[:most]

    def _best_limits(
        self, columns: Ints, rows: Ints, most: int
    ) -> Iterator[tuple[float, Condition]]:
        codes = self.codes[columns].take(rows, axis=1)
        wanted, weights = self.wanted[rows], self.weights[rows]
        n_bins = self.bins.points.shape[1]
        counts = count_codes(codes, n_bins, wanted, weights, 2)
        categorical = self.bins.categorical[columns]
        # Categories are cut like numbers, once sorted by their share of wanted rows.
        if categorical.any():
            share = (counts[..., 1] + 1e-9) / (counts.sum(axis=2) + 1e-6)
            share[~np.isfinite(self.bins.points[columns])] = -1
            order = np.argsort(-share, kind="stable")
            counts[categorical] = np.take_along_axis(counts, order[..., None], axis=1)[categorical]
        below = counts.cumsum(axis=1)
        gaps = (np.bincount(wanted, weights, 2) - below[:, -1:]) * self.gaps_inside
        scores = gains(np.stack([below + gaps, below[:, -1:] - below + gaps], axis=1), self._totals)
        scores *= (np.isfinite(self.bins.points[columns]) | categorical[:, None])[:, None]
        scores[categorical, 1] = 0
        if categorical.any():
            n_categories = self.bins.counts[columns[categorical], None]
            scores[categorical, 0] -= _choice(np.arange(1, n_bins + 1), n_categories)
        tops = scores.max(axis=2)
        for flat in np.argsort(-tops, axis=None, kind="stable")[:most]:
            place, side = divmod(int(flat), 2)
            ties = np.flatnonzero(scores[place, side] >= tops[place, side] - 1e-9)
            points = self.bins.points[columns[place]]
            limit = Condition(column=int(columns[place]), or_gap=self.gaps_inside)
            if categorical[place]:
                chosen = points[order[place, : ties[0] + 1]]
                limit = replace(limit, codes=tuple(sorted(map(int, chosen[np.isfinite(chosen)]))))
            else:
                point = float(points[ties[len(ties) // 2]])
                limit = replace(limit, above=point) if side else replace(limit, up_to=point)
            yield float(tops[place, side]), limit

    def _refined(self, box: Box) -> Box:
        """Move each earlier limit to where it is best, now that the last has joined."""
        limits = list(box)
        for place in range(len(box) if len(box) > 1 else 0):
            others = (*limits[:place], *limits[place + 1 :])
            if (key := (frozenset(others), limits[place].column)) not in self._moves:
                self._moves[key] = self._additions(others, 2, limits[place].column)
            for score, limit in self._moves[key]:
                if score and (limit.above == -np.inf) == (limits[place].above == -np.inf):
                    limits[place] = limit
        return tuple(limits)

    def _trimmed(self, box: Box) -> Box:
        for limit in reversed(box):
            shorter = tuple(other for other in box if other is not limit)
            box = box if self._is_worth(self.score(box), self.score(shorter)) else shorter
        return box

    def _rounded(self, box: Box) -> Box:
        """Give each limit the roundest number that costs next to nothing."""
        limits, score = list(box), self.score(box)
        for place, limit in enumerate(box):
            if limit.codes is not None:
                continue
            for values, is_fine in roundings(end_of(limit), self.bins.points[limit.column]):
                tried = [(*limits[:place], moved(limit, v), *limits[place + 1 :]) for v in values]
                scores = [self.score(own) for own in tried]
                if score - max(scores) <= max(2.0, score * (0.06 if is_fine else self.least_share)):
                    score, limits = min(score, max(scores)), list(tried[np.argmax(scores)])
                    break
        return tuple(limits)


def gains(inside: Floats, totals: Floats) -> Floats:
    """Score counts shaped (..., 2). A box poorer in wanted rows than the rest scores 0."""
    inside = inside.clip(min=0)
    gain = _likelihood(inside) + _likelihood((totals - inside).clip(min=0)) - _likelihood(totals)
    return np.where(inside[..., 1] * totals[..., 0] > inside[..., 0] * totals[..., 1], gain, 0.0)


def _likelihood(counts: Floats) -> Floats:
    others, wanted = counts[..., 0], counts[..., 1]
    total = others + wanted
    return _x_log_x(others) + _x_log_x(wanted) - _x_log_x(total)


def _x_log_x(x: Floats) -> Floats:
    return np.asarray(x * np.log(x + 1e-300))  # Several times as fast as SciPy's xlogy


def _choice(n_chosen: int | Ints, n_categories: Ints) -> Floats:
    """What luck gains from picking several categories, beyond what it gains from picking one."""
    n_chosen = np.minimum(n_chosen, n_categories)
    ways = -betaln(n_chosen + 1, n_categories - n_chosen + 1) - np.log(n_categories + 1)
    return np.asarray(ways - np.log(n_categories.clip(min=1))).clip(min=0)


def roundings(value: float, edges: Floats) -> Iterator[tuple[list[float], bool]]:
    """From about a tenth of the column's range to ever finer steps, and lastly the value itself.

    Each step gives its values on either side, the nearer first; and whether they are so near
    that a person would take one even at some cost.
    """
    known = edges[np.isfinite(edges)]
    spread = np.ptp(known[len(known) // 20 : len(known) - len(known) // 20]) or abs(value) or 1.0
    coarsest = int(np.floor(np.log10(spread / 4)))
    for power in range(coarsest, coarsest - 4, -1):
        for step in (factor * 10.0**power for factor in _ROUND_STEPS):
            ends = np.floor(value / step), np.ceil(value / step)
            sides = {round(float(end * step), 1 - power) for end in ends}
            ordered = sorted(sides, key=lambda side: abs(side - value))
            for is_fine, reach in ((True, spread / 50), (False, spread / 16)):
                if near := [side for side in ordered if abs(side - value) < reach]:
                    yield near, is_fine
    yield [value], True


def end_of(limit: Condition) -> float:
    """The number in a one-sided limit."""
    return limit.up_to if limit.above == -np.inf else limit.above


def moved(limit: Condition, end: float) -> Condition:
    return replace(limit, up_to=end) if limit.above == -np.inf else replace(limit, above=end)


def as_rule(box: Sequence[Condition]) -> Rule:
    return reduce(Rule.narrowed, box, Rule())


def as_box(rule: Rule) -> list[Condition]:
    """Each side of each column as a limit of its own."""
    box = []
    for limit in rule.conditions:
        if limit.above > -np.inf and limit.up_to < np.inf:
            box += [replace(limit, up_to=np.inf), replace(limit, above=-np.inf)]
        else:
            box.append(limit)
    return box
