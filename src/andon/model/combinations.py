"""Products and differences of columns, such as power or a temperature drop, for rules to use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from andon._arrays import Floats
from andon.estimators.predictor import require
from andon.model.columns import Input

MOST_COMBINED = 6
DIFFERENCE_DIGITS = 11
_LEAST_SPREAD = 0.7  # A factor that hardly varies would only disguise the other one.


@dataclass(frozen=True, slots=True)
class Combination:
    first: int
    sign: str
    second: int

    def of(self, X: Floats) -> Floats:
        first, second = X[:, self.first], X[:, self.second]
        with np.errstate(all="ignore"):
            if self.sign == "×":
                values = first * second
            else:  # In floating point, 308.6 - 300.0 is over 8.6.
                size = np.ceil(np.log10(np.abs(first) + np.abs(second) + 1e-30))
                scale = 10.0 ** (DIFFERENCE_DIGITS - size)
                values = np.round((first - second) * scale) / scale
        return np.where(np.isfinite(values), values, np.nan)

    def as_input(self, inputs: Sequence[Input]) -> Input:
        first, second = inputs[self.first], inputs[self.second]
        name = f"{first.name} {self.sign} {second.name}"
        return replace(first, name=name, unit="" if self.sign == "×" else first.unit_suffix.strip())


def check_combinations(combined: Sequence[Combination], inputs: Sequence[Input]) -> None:
    for combination in combined:
        require(combination.sign in ("×", "−"), "combination")
        for column in (combination.first, combination.second):
            require(0 <= column < len(inputs) and not inputs[column].categories, "combination")


def with_combinations(inputs: Sequence[Input], combined: Sequence[Combination]) -> list[Input]:
    return [*inputs, *(combination.as_input(inputs) for combination in combined)]


def combinations_of(columns: Sequence[int], inputs: Sequence[Input]) -> list[Combination]:
    """Differences of columns in one unit (or, without units, of one size); otherwise products."""
    numbers = [j for j in dict.fromkeys(columns) if not inputs[j].categories][:MOST_COMBINED]
    found = []
    for i, j in combinations(sorted(numbers), 2):
        a, b = inputs[i], inputs[j]
        if a.unit == b.unit and (a.unit or 0.5 < (a.high + 1e-300) / (b.high or 1) < 2):
            found.append(Combination(i, "−", j) if a.high > b.high else Combination(j, "−", i))
        elif all(0 <= c.low < _LEAST_SPREAD * c.high for c in (a, b)):
            found.append(Combination(i, "×", j))
    return found
