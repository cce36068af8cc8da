"""Steps 1 and 3 to 5: code the columns in intervals, weigh the intervals, prune and rank."""

from dataclasses import dataclass

import numpy as np

from andon._arrays import Codes, Floats, Ints, Mask
from andon.estimators.base import TrainingSet
from andon.estimators.bayes.counts import count_codes
from andon.estimators.bins import GAP, Bins


@dataclass(frozen=True, slots=True)
class Code:
    """The bits that survive pruning, those of a column together, and columns in ranked order."""

    column: Ints
    level: Ints  # The bit's interval
    informativeness: Floats
    bits: Mask  # (rows, bits)

    @property
    def columns(self) -> Ints:
        return self.column[np.flatnonzero(np.diff(self.column, prepend=-1))]


def informativeness(counts: Floats, data: TrainingSet, relevance: str) -> Floats:
    """I = mean over classes q of |2 n(q) - n|, where n(q) counts the rows of q that set the bit.

    With more than two classes that rewards a bit for being common. "separation" makes the classes
    equal in size and measures each against their mean, which for two classes is the same formula.
    `counts` is shaped (..., classes).
    """
    present = np.flatnonzero(data.class_counts)
    counts = counts[..., present]
    if relevance == "paper":
        counts = counts * data.class_weights[present]
        return np.asarray(np.abs(2 * counts - counts.sum(axis=-1, keepdims=True)).mean(axis=-1))
    counts = counts / data.class_counts[present] * (data.weights.sum() / len(present))
    return np.asarray(np.abs(counts - counts.mean(axis=-1, keepdims=True)).sum(axis=-1))


def code_table(
    data: TrainingSet,
    bins: Bins,
    *,
    cumulative: bool,
    relevance: str,
    least: float,
    most_columns: int,
) -> Code:
    """Keep the bits whose informativeness is above 0 and at least `least`, in the best columns.

    Interval coding sets one bit of a column; column coding also sets all lower bits.
    """
    codes, sets_lower = bins.codes(data.X), cumulative & ~bins.categorical
    counts = count_codes(codes, bins.points.shape[1], data.labels, data.weights, data.n_classes)
    counts[sets_lower] = counts[sets_lower, ::-1].cumsum(axis=1)[:, ::-1]
    worth = informativeness(counts, data, relevance)
    kept = (worth > 1e-9) & (worth >= least)

    def bits(column: Ints, level: Ints) -> Mask:
        own, level = codes[column], level[:, None]
        return np.asarray(
            (own == level) | (sets_lower[column, None] & (own > level) & (own != GAP))
        )

    # The sum, unlike the paper's mean, does not favour a column for having few intervals.
    by_column = (worth * kept).sum(axis=1)
    best = np.argsort(-by_column, kind="stable")[: np.count_nonzero(by_column)]
    ranked = rank_by_kinship(codes, best[_first_of_equals(codes[best])][:most_columns])
    places, level = np.nonzero(kept[ranked])
    column = np.array(ranked, dtype=np.int64)[places]
    # Of a column's equal bits, the first stays.
    distinct = _first_of_equals(
        np.column_stack([column[:, None].view(np.uint8), bits(column, level)])
    )
    column, level = column[distinct], level[distinct]
    return Code(column, level, worth[column, level], bits(column, level).T.copy())


def _first_of_equals(rows: Codes | Mask) -> Ints:
    first = {row.tobytes(): place for place, row in reversed(list(enumerate(rows)))}
    return np.array(sorted(first.values()), dtype=np.int64)


def rank_by_kinship(codes: Codes, columns: Ints) -> list[int]:
    """Start from the first column, and append the one most often in the same-numbered interval."""
    ranked, waiting = columns[:1].tolist(), columns[1:].tolist()
    while waiting:
        kinship = (codes[waiting] == codes[ranked[-1]]).sum(axis=1)
        ranked.append(waiting.pop(int(kinship.argmax())))
    return [int(column) for column in ranked]
