"""A fitted naive Bayes model: counts of rows per column, bin and class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from andon._arrays import Codes, Floats, Ints, blocks
from andon._kernel import kernel
from andon._work import run_blocks
from andon.estimators.bins import GAP, Bins
from andon.estimators.predictor import as_shares, require, require_array, softmax


@dataclass(frozen=True)
class BinCounts:
    bins: Bins
    counts: Floats  # (columns, bins, classes); gaps are not counted
    prior: Floats
    alpha: float
    blur: float

    @property
    def log_shares(self) -> Floats:
        """log P(bin | class), shaped like `counts`."""
        log_shares = np.zeros_like(self.counts)
        kinds = np.column_stack([self.bins.counts, self.bins.categorical])
        for n_bins, categorical in np.unique(kinds[kinds[:, 0] > 0], axis=0):
            columns = (kinds == (n_bins, categorical)).all(axis=1)
            counts = self.counts[columns, :n_bins]
            if self.blur and not categorical:
                counts = _blurred(counts, self.blur)
            # Laplace's correction adds to each bin, so the total grows by the number of bins.
            counts = counts + self.alpha
            log_shares[columns, :n_bins] = np.log(counts / counts.sum(axis=1, keepdims=True))
        return log_shares

    @cached_property
    def _evidence(self) -> Floats:
        """`log_shares` by fours of classes: (fours, columns, bins + 1, 4). A gap's bin adds 0."""
        n_columns, n_bins, n_classes = self.counts.shape
        padded = np.pad(self.log_shares, [(0, 0), (0, 1), (0, -n_classes % 4)])
        return padded.reshape(n_columns, n_bins + 1, -1, 4).transpose(2, 0, 1, 3).copy()

    def predict(self, X: Floats) -> Floats:
        scores = np.empty((4 * len(self._evidence), len(X)))
        for rows in blocks(len(X), X.shape[1], least=128):
            _add_evidence(self.bins.codes(X[rows]), self._evidence, scores, rows.start)
        return self._from_scores(scores)

    def from_codes(self, codes: Codes) -> Floats:
        scores = np.empty((4 * len(self._evidence), codes.shape[1]))
        _add_evidence(codes, self._evidence, scores, 0)
        return self._from_scores(scores)

    def _from_scores(self, scores: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return softmax(scores[: len(self.prior)].T + np.log(self.prior))

    def reliance(self) -> Floats:
        """The information that each column alone carries about the class."""
        shares = np.exp(log_shares := self.log_shares)
        overall = np.log(shares @ self.prior)[:, :, None]
        information = ((shares * (log_shares - overall)) @ self.prior).sum(axis=1)
        return as_shares(information.clip(min=0))

    def check(self, n_columns: int, n_outputs: int) -> None:
        self.bins.check(n_columns)
        shape = (n_columns, self.bins.points.shape[1], n_outputs)
        require_array(self.counts, np.float64, shape, "bin counts")
        require_array(self.prior, np.float64, (n_outputs,), "class shares")
        for amounts in (self.counts, self.prior, np.array([self.alpha, self.blur])):
            require(np.isfinite(amounts).all() and amounts.min() >= 0, "bin counts")
        require(self.alpha > 0 and self.prior.any(), "smoothing")


def _blurred(counts: Floats, blur: float) -> Floats:
    """Share each count with the neighbouring bins, the more widely the rarer its class."""
    n_bins = counts.shape[1]
    steps = np.arange(n_bins)
    blurred = np.empty_like(counts)
    for k in range(counts.shape[2]):
        n_rows = max(counts[:, :, k].sum(axis=1).max(), 1.0)
        width = blur * n_bins * n_rows**-0.2  # The rate of a kernel density estimate
        spread = as_shares(np.exp(-0.5 * ((steps[:, None] - steps) / width) ** 2))
        blurred[:, :, k] = counts[:, :, k] @ spread
    return blurred


def count_rows(bins: Bins, X: Floats, labels: Ints, weights: Floats, n_classes: int) -> Floats:
    return count_codes(bins.codes(X), bins.points.shape[1], labels, weights, n_classes)


def count_codes(codes: Codes, n_bins: int, labels: Ints, weights: Floats, n_classes: int) -> Floats:
    """Return the weight in each (column, bin, class), leaving out gaps."""
    counts = np.zeros((len(codes), n_bins, n_classes))
    run_blocks(lambda part: _count(codes[part], labels, weights, counts[part]), *codes.shape)
    return counts


@kernel
def _count(codes: Codes, labels: Ints, weights: Floats, counts: Floats) -> None:
    for column in range(len(codes)):
        for row in range(len(labels)):
            if codes[column, row] != GAP:
                counts[column, codes[column, row], np.uint64(labels[row])] += weights[row]


@kernel
def _add_evidence(codes: Codes, evidence: Floats, scores: Floats, first: int) -> None:
    """Write the scores of rows from `first` on. Four sums at once make one vector addition."""
    gap = np.uint64(evidence.shape[2] - 1)
    for four in range(len(evidence)):
        table = evidence[four]
        for row in range(codes.shape[1]):
            a = b = c = d = 0.0
            for column in range(len(codes)):
                code = min(np.uint64(codes[column, row]), gap)
                a, b = a + table[column, code, 0], b + table[column, code, 1]
                c, d = c + table[column, code, 2], d + table[column, code, 3]
            scores[4 * four, first + row], scores[4 * four + 1, first + row] = a, b
            scores[4 * four + 2, first + row], scores[4 * four + 3, first + row] = c, d
