"""From a classifier's weighted probabilities to ones that match how often defects occur."""

from dataclasses import dataclass

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon.estimators.predictor import require, require_array, softmax

FLOOR = 1e-4  # No classifier is surer than this, whatever it says.


@dataclass(frozen=True, slots=True)
class Calibration:
    """real = explained * softmax(slope * log(weighted + FLOOR) + offsets) + background.

    The decision stays the class with the greatest weighted probability. As the slope is above 0,
    that has the greatest softmax divided by exp(offset), which makes thresholds exact.
    """

    slope: float
    offsets: Floats
    background: Floats  # The share of all parts that have each class whatever their readings

    @property
    def explained(self) -> float:
        return 1 - float(self.background.sum())

    def apply(self, weighted: Floats) -> Floats:
        shares = softmax(self.slope * np.log(np.asfortranarray(weighted) + FLOOR) + self.offsets)
        return self.explained * shares + self.background

    def flagging_risks(self, is_good: Mask) -> tuple[float, float]:
        """The defect risk below which no part is flagged, and that above which every part is."""
        odds = np.exp(self.offsets - self.offsets.max())
        good, bad = odds[is_good], odds[~is_good]
        ends = bad.min() / (bad.min() + good.sum()), bad.sum() / (bad.sum() + good.min())
        low, high = (self.explained * end + self.background[~is_good].sum() for end in ends)
        return low, high

    def check(self, n_classes: int) -> None:
        require_array(self.offsets, np.float64, (n_classes,), "calibration")
        require_array(self.background, np.float64, (n_classes,), "calibration")
        require(self.background.min() >= 0 and self.explained > 0, "calibration")
        require(0 < self.slope < 1e3 and (np.abs(self.offsets) < 1e3).all(), "calibration")


def decide(weighted: Floats, real: Floats, is_good: Mask, flag_from: float | None) -> Ints:
    """The class with the greatest weighted probability. With costs, the risk first picks a side."""
    if flag_from is not None:
        flagged = real[:, ~is_good].sum(axis=1) >= flag_from
        weighted = np.where(flagged[:, None] != is_good, weighted, -1.0)
    decided: Ints = weighted.argmax(axis=1)
    return decided
