"""A fitted committee: its members and the weight of each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from andon._arrays import Floats
from andon.estimators.predictor import Predictor, as_shares, require, require_array, softmax

_NONE = partial(np.zeros, 0)


@dataclass(frozen=True, slots=True)
class Blend:
    """The weighted mean of the members' answers; or, with `offsets`, their weighted product.

    The product is softmax(offsets + the sum of weight * log(probability + floors)).
    """

    members: tuple[Predictor, ...]
    weights: Floats  # In a mean they sum to 1.
    offsets: Floats = field(default_factory=_NONE)  # By class
    floors: Floats = field(default_factory=_NONE)  # By class. With them no member has a veto.

    @property
    def is_product(self) -> bool:
        return len(self.offsets) > 0

    def predict(self, X: Floats) -> Floats:
        return self.combine(lambda place: self.members[place].predict(X))

    def combine(self, answers_of: Callable[[int], Floats]) -> Floats:
        """A member without weight is kept for its rules or for updates, and is not asked."""
        first, *others = places = np.flatnonzero(self.weights).tolist()
        answers = (answers_of(place) for place in places)
        if self.is_product:  # Classes first, since NumPy is slow along a short last axis.
            answers = (np.log(np.add(own.T, self.floors[:, None], order="C")) for own in answers)
        blended: Floats = self.weights[first] * next(answers)
        for weight, own in zip(self.weights[others], answers, strict=True):
            blended += weight * own
        return softmax(blended.T + self.offsets) if self.is_product else blended

    def reliance(self) -> Floats:
        return as_shares(self.weights @ np.array([member.reliance() for member in self.members]))

    def check(self, n_columns: int, n_outputs: int) -> None:
        require_array(self.weights, np.float64, (len(self.members),), "committee weights")
        total = self.weights.sum()
        is_whole = 0 < total < 1e6 if self.is_product else np.isclose(total, 1)
        require((self.weights >= 0).all() and is_whole, "committee weights")
        for by_class in (self.offsets, self.floors):
            require_array(by_class, np.float64, (n_outputs * self.is_product,), "class offsets")
            require(np.isfinite(by_class).all(), "class offsets")
        require((self.floors > 0).all(), "class offsets")
        for member in self.members:
            member.check(n_columns, n_outputs)
