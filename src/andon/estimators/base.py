"""What every method learns from, and the class weighting that all share.

Nothing that the jobs train imports scikit-learn, which takes longer than a small analysis.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from numbers import Integral, Real
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np

from andon._arrays import Floats, Ints, Mask
from andon._excerpts import excerpt
from andon.errors import InputError
from andon.estimators.predictor import Predictor, as_shares

_MOST_COPIED_COLUMNS = 500

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None
Columns = Sequence[int] | Mask | None
Seed = int | np.random.RandomState | None
Fitted = TypeVar("Fitted", bound=Predictor)


class Parameters:
    """An object whose constructor stores its keywords, with checks for them."""

    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def untrained(self) -> Self:
        return type(self)(**self.parameters())

    def _check_choice(self, name: str, choices: Sequence[object]) -> None:
        if getattr(self, name) not in choices:
            listed = ", ".join(map(repr, choices))
            raise InputError(f"{name} must be one of {listed}; got {getattr(self, name)!r}.")

    def _check_number(
        self,
        name: str,
        low: float,
        high: float = np.inf,
        *,
        whole: bool = False,
        also: Sequence[object] = (),
    ) -> None:
        value: Any = getattr(self, name)
        is_number: bool = isinstance(value, Integral if whole else Real)
        if value not in also and not (is_number and low <= value <= high):
            kind = "a whole number" if whole else "a number"
            span = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
            others = "".join(f", or {other!r}" for other in also)
            raise InputError(f"{name} must be {kind} {span}{others}; got {value!r}.")


@dataclass(frozen=True, slots=True)
class TrainingSet:
    """Checked rows, none of weight 0, with labels numbered from 0."""

    X: Floats
    labels: Ints
    weights: Floats
    class_weights: Floats
    categorical: Mask
    earlier_counts: Floats | float = 0.0  # In further training, each class's rows before these

    @property
    def n_classes(self) -> int:
        return len(self.class_weights)

    @property
    def class_counts(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.n_classes).astype(np.float64)

    @property
    def prior(self) -> Floats:
        """The weighted share of each class, in these rows and the earlier ones."""
        return as_shares((self.class_counts + self.earlier_counts) * self.class_weights)

    def thinned(self, most: int) -> Self:
        """At most `most` rows, sparing the rare classes. Each weighs as those it stands for."""
        if len(self.X) <= most:
            return self
        rows, weights = thinned(np.arange(len(self.X)), self.labels, most)
        return replace(self.take(rows), weights=self.weights[rows] * weights)

    def take(self, rows: Ints | slice) -> Self:
        X = _some_rows(self.X, rows)
        return replace(self, X=X, labels=self.labels[rows], weights=self.weights[rows])


@dataclass(frozen=True, slots=True)
class Measurements:
    """Checked rows, none of weight 0, each with a measured value."""

    X: Floats
    values: Floats
    weights: Floats
    categorical: Mask

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    def take(self, rows: Ints | slice) -> Self:
        X = _some_rows(self.X, rows)
        return replace(self, X=X, values=self.values[rows], weights=self.weights[rows])


def _some_rows(X: Floats, rows: Ints | slice) -> Floats:
    """A copy is quicker to read again and again, but a wide table's copies would pile up."""
    return excerpt(X, np.arange(len(X))[rows]) if X.shape[1] > _MOST_COPIED_COLUMNS else X[rows]


class Learner(Parameters, ABC):
    """A method of classification, which learns a `Predictor` from a `TrainingSet`."""

    class_weight: ClassWeight
    categorical_features: Columns

    @abstractmethod
    def learn(self, data: TrainingSet) -> Predictor:
        """Learn from rows that are already checked. A class may have no rows at all."""

    def _stated_log_weights(self, data: TrainingSet) -> Floats:
        """For methods that treat all classes alike by nature, only weights in a dict add a bias."""
        stated = isinstance(self.class_weight, Mapping)
        return np.log(data.class_weights.clip(min=1e-100)) if stated else np.zeros(data.n_classes)


class IncrementalLearner(Learner, Generic[Fitted]):
    @abstractmethod
    def learn_more(self, predictor: Fitted, data: TrainingSet) -> Fitted:
        """Return a new predictor that has also learnt from `data`."""


def as_random_state(seed: Seed) -> np.random.RandomState:
    """As scikit-learn reads `random_state`: None draws from NumPy's global generator."""
    if isinstance(seed, np.random.RandomState):
        return seed
    return np.random.RandomState(np.random.randint(2**31) if seed is None else seed)  # noqa: NPY002


def thinned(rows: Ints, y: Ints, most: int) -> tuple[Ints, Floats]:
    """Keep at most `most` rows, at even steps within each class, with the rows each stands for."""
    if len(rows) <= most:
        return rows, np.ones(len(rows))
    labels = y[rows]
    counts = np.bincount(labels)
    weights = np.zeros(len(rows))
    for place, label in enumerate(np.argsort(counts)):
        n_kept = min(counts[label], max(most // (len(counts) - place), 1))
        own = np.flatnonzero(labels == label)
        weights[own[np.arange(n_kept) * len(own) // max(n_kept, 1)]] = len(own) / max(n_kept, 1)
        most -= n_kept
    return rows[weights > 0], weights[weights > 0]


def class_weights(class_weight: ClassWeight, classes: Sequence[object], counts: Floats) -> Floats:
    """Return a weight per class, scaled so that the mean row weighs 1."""
    if class_weight is None:
        weights = np.ones(len(counts))
    elif isinstance(class_weight, Mapping):
        unknown = [label for label in class_weight if label not in classes]
        if unknown and any(label not in class_weight for label in classes):
            raise InputError(f"class_weight names {unknown}, but the classes are {classes}.")
        weights = np.array([class_weight.get(label, 1.0) for label in classes], dtype=float)
    elif class_weight == "balanced":
        weights = 1 / np.where(counts > 0, counts, np.inf)
    else:
        raise InputError(f"class_weight must be 'balanced', a dict or None; got {class_weight!r}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights @ counts > 0):
        raise InputError("class_weight must be finite, not negative and not all zero.")
    scaled: Floats = weights * (counts.sum() / (weights @ counts))
    return scaled


def column_mask(columns: Columns, n_columns: int) -> Mask:
    """Turn column numbers, or a mask, into a mask."""
    mask = np.zeros(n_columns, dtype=np.bool_)
    try:
        if columns is not None and len(columns):
            mask[np.asarray(columns)] = True
    except (IndexError, TypeError):
        raise InputError(
            f"categorical_features must be column numbers below {n_columns}, or a mask of that "
            f"length; got {columns!r}."
        ) from None
    return mask
