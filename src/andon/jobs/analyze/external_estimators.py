"""Other people's scikit-learn classifiers, as rows in the comparison."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from andon._arrays import Floats
from andon.errors import InputError
from andon.estimators.base import TrainingSet


def reference(seed: int) -> Any:
    """A strong model that nobody can read, to show what readability costs."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    # Its early stopping would split off rows by class, which fails on a class of one row.
    return HistGradientBoostingClassifier(early_stopping=False, random_state=seed)


@dataclass(frozen=True, slots=True)
class ExternalEstimator:
    """Gives a classifier one-hot categories, class weights and, if it needs them, filled gaps."""

    name: str
    estimator: Any

    def __post_init__(self) -> None:
        from sklearn.base import is_classifier

        if not hasattr(self.estimator, "__sklearn_tags__") or not is_classifier(self.estimator):
            raise InputError(f"compare['{self.name}'] is not a scikit-learn classifier.")

    def learn(self, data: TrainingSet) -> "FittedExternal":
        from sklearn.base import clone
        from sklearn.compose import make_column_transformer
        from sklearn.impute import SimpleImputer
        from sklearn.preprocessing import OneHotEncoder
        from sklearn.utils import get_tags
        from sklearn.utils.validation import has_fit_parameter

        takes_gaps = get_tags(self.estimator).input_tags.allow_nan
        empty = np.isnan(X := np.asarray(data.X)).all(axis=0)
        for_numbers = "passthrough" if takes_gaps else SimpleImputer(strategy="median")
        prepare = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", max_categories=64), data.categorical),
            (for_numbers, ~data.categorical & ~empty),
            sparse_threshold=0,
        )
        X, estimator = prepare.fit_transform(X), clone(self.estimator)
        after = np.ones(data.n_classes)
        parameters = estimator.get_params().items()
        weighs_itself = any(name.endswith("class_weight") and value for name, value in parameters)
        by_class = after if weighs_itself else data.class_weights
        if np.count_nonzero(data.class_counts) < 2:
            return FittedExternal(prepare, None, data.prior)
        if has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(X, data.labels, sample_weight=data.weights * by_class[data.labels])
        else:
            estimator.fit(X, data.labels)
            rows = np.bincount(data.labels, minlength=len(after)).clip(min=1)
            after = by_class * data.class_counts / rows
        return FittedExternal(prepare, estimator, after)


@dataclass(frozen=True, slots=True)
class FittedExternal:
    prepare: Any
    estimator: Any
    factors: Floats  # The class weights that training could not take

    def predict(self, X: Floats) -> Floats:
        """Return scores whose greatest is the class."""
        if self.estimator is None:
            return np.tile(self.factors, (len(X), 1))
        scores, rows = np.zeros((len(X), len(self.factors))), self.prepare.transform(X)
        if hasattr(self.estimator, "predict_proba"):
            scores[:, self.estimator.classes_] = self.estimator.predict_proba(rows)
        else:
            scores[np.arange(len(X)), self.estimator.predict(rows)] = 1
        return scores * self.factors
