"""Grow a decision tree, best split first."""

from typing import Literal

import numpy as np

from andon.estimators.base import ClassWeight, Columns, Learner, TrainingSet
from andon.estimators.bins import BINNINGS, MAX_BINS, Binning, find_bins
from andon.estimators.tree.finishing import finish
from andon.estimators.tree.growing import CRITERIA, Growth, Limits, grow, make_room
from andon.estimators.tree.nodes import Tree

_MULTIWAY_BINS = 4


class TreeLearner(Learner):
    """`TreeClassifier` describes the parameters."""

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = 32,
        splits: Literal["two-way", "multiway"] = "two-way",
        criterion: Literal["entropy", "gain_ratio", "gini"] = "entropy",
        purity: float = 1.0,
        min_leaf: float = 1,
        pruning: float | Literal["auto"] = "auto",
        softness: float = 1.0,
        smoothing: float = 25.0,
        split_weighting: float = 0.7,
        binning: Binning = "quantile",
        n_bins: int | Literal["auto"] = "auto",
        categorical_features: Columns = None,
        class_weight: ClassWeight = None,
    ) -> None:
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.splits = splits
        self.criterion = criterion
        self.purity = purity
        self.min_leaf = min_leaf
        self.pruning = pruning
        self.softness = softness
        self.smoothing = smoothing
        self.split_weighting = split_weighting
        self.binning = binning
        self.n_bins = n_bins
        self.categorical_features = categorical_features
        self.class_weight = class_weight

    def learn(self, data: TrainingSet) -> Tree:
        self._check_parameters()
        n_rows, multiway = len(data.X), self.splits == "multiway"
        n_bins = self.n_bins
        if n_bins == "auto":
            n_bins = _MULTIWAY_BINS if multiway else MAX_BINS
        bins = find_bins(data.X, data.weights, data.categorical, self.binning, n_bins)
        limits = Limits(
            criterion=CRITERIA[self.criterion],
            max_depth=int(self.max_depth or n_rows),
            max_leaves=int(min(self.max_leaves or n_rows, n_rows)),
            min_leaf=float(self.min_leaf),
            purity=float(self.purity),
            softness=float(self.softness),
        )
        tempered = data.class_weights**self.split_weighting
        growth, scratch, room = make_room(2 * limits.max_leaves, data.n_classes, *data.X.shape)
        n_nodes = grow(
            bins.codes(data.X),
            data.categorical,
            np.arange(n_rows, dtype=np.uint32),
            data.labels.astype(np.uint32),
            data.weights.copy(),
            tempered * (data.weights.sum() / (tempered @ data.class_counts)),
            limits,
            multiway or None,
            growth,
            scratch,
            room,
        )
        grown = Growth._make(array[:n_nodes] for array in growth)
        most = data.weights.sum() / 8  # A table of a few rows could never outweigh the defaults.
        pruning = min(2.0, most / 8) if self.pruning == "auto" else self.pruning
        return finish(grown, bins, data.class_weights, min(self.smoothing, most), pruning)

    def _check_parameters(self) -> None:
        self._check_number("max_depth", 1, whole=True, also=[None])
        self._check_number("max_leaves", 2, whole=True, also=[None])
        self._check_choice("splits", ("two-way", "multiway"))
        self._check_choice("criterion", tuple(CRITERIA))
        self._check_number("pruning", 0, also=["auto"])
        self._check_number("purity", 0, 1)
        self._check_number("split_weighting", 0, 1)
        for name in ("min_leaf", "softness", "smoothing"):
            self._check_number(name, 0)
        self._check_choice("binning", BINNINGS)
        self._check_number("n_bins", 2, MAX_BINS, whole=True, also=["auto"])
