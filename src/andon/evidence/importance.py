"""Which columns the model needs for each defect: shuffle one in held-out rows, and see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from andon._arrays import LARGE_BLOCK, Codes, Floats, Ints, Mask, blocks
from andon._wording import number, percent
from andon.dataset.target import Classes
from andon.estimators.base import thinned
from andon.estimators.bayes.counts import BinCounts
from andon.estimators.bins import Bins
from andon.estimators.committee.blend import Blend
from andon.estimators.forest.trees import Forest
from andon.estimators.predictor import Predictor
from andon.evidence.folds import Fold
from andon.evidence.occasions import CLEAR, History
from andon.evidence.results import Driver
from andon.evidence.study import Study

_MOST_COLUMNS = 40  # In a wide table, only those that the fold's model leans on are tried.
_ROWS = 1500
_MOST_DRIVERS = 4
_LEAST_EFFECT = 0.03
_LEAST_SHARE = 0.15  # Of the strongest column's effect
_STANDARD_ERRORS = 3
_LEAST_SHIFT = 0.04  # Of the column's range, for two medians to be worth comparing


@dataclass(frozen=True, slots=True)
class Losses:
    """Sums over a fold's rows, each shaped (2, columns, classes): the class's own rows, then those
    that it is compared with. A loss is how much less a row looks like the side it belongs to."""

    rows: Floats
    sums: Floats
    squares: Floats
    tested: Ints
    pulls: dict[int, Floats]  # (tested, classes): how far each tried column moves a row's likeness


def compared_with(target: Classes) -> Mask:
    """Row k marks the classes that class k is set against: the good ones, or else all others."""
    others = ~np.eye(len(target.classes), dtype=np.bool_)
    return others & ~target.is_defect if target.good else others


def permutation_importance(predictor: Predictor, study: Study, fold: Fold, seed: int) -> Losses:
    """A reading is shuffled within its product, and a product takes its usual readings along."""
    rng = np.random.default_rng(seed)
    rows = thinned(fold.test, study.y, _ROWS)[0]
    repeats = min(max(_ROWS // len(rows), 1), 10)
    repeated, products = np.tile(rows, repeats), study.products
    reliance, donors = predictor.reliance().copy(), {}
    if products:  # The model may know the product by its readings alone.
        reliance[products.column] = np.inf
    for column in np.argsort(-reliance, kind="stable")[:_MOST_COLUMNS].tolist():
        donors[column] = rng.choice(fold.train, len(repeated))
        if products and column != products.column:
            donors[column] = products.peers(repeated, fold.train, rng)
    answers = [
        _answers(predictor, study, repeated[part], {j: own[part] for j, own in donors.items()})
        for part in blocks(len(repeated), len(study.inputs), LARGE_BLOCK)
    ]
    rivals, y = compared_with(study.target), study.y[rows]
    sides = np.array([np.eye(len(rivals))[y], rivals.T[y]])

    def likeness(in_parts: Sequence[Floats]) -> Floats:
        raw = np.concatenate(in_parts)
        shares: Floats = raw / (raw + raw @ rivals.T + 1e-12)
        return np.asarray(shares.reshape(repeats, len(rows), -1).mean(axis=0))

    shape = (2, len(study.inputs), len(rivals))
    sizes = np.zeros(shape) + sides.sum(axis=1)[:, None]
    losses = Losses(sizes, np.zeros(shape), np.zeros(shape), rows, {})
    before, *shuffled = map(likeness, zip(*answers, strict=True))
    for column, after in zip(donors, shuffled, strict=True):
        losses.pulls[column] = pull = before - after
        lost = pull * sides * np.array([1, -1])[:, None, None]
        losses.sums[:, column], losses.squares[:, column] = lost.sum(1), (lost**2).sum(1)
    return losses


def _answers(
    predictor: Predictor, study: Study, rows: Ints, donors: dict[int, Ints]
) -> list[Floats]:
    """For the rows as they are, and then with each column in turn taken from its donors."""
    X, products = study.X[rows], study.products
    quicker = _recoding_only(np.array([*donors]), predictor, X)
    answers = [quicker.predict(X)]
    for column, others in donors.items():
        if products and column == products.column:
            answers.append(predictor.predict(products.exchanged(study.X, rows, others)))
        else:
            X[:, column] = study.X[others, column]
            answers.append(quicker.predict(X))
            X[:, column] = study.X[rows, column]
    return answers


def _recoding_only(columns: Ints, predictor: Predictor, X: Floats) -> Predictor:
    """A predictor for copies of `X` that differ from it in these columns alone."""
    if isinstance(predictor, Blend):
        members = (_recoding_only(columns, member, X) for member in predictor.members)
        return replace(predictor, members=tuple(members))
    if isinstance(predictor, Forest | BinCounts):
        return cast(Predictor, _Recoding(predictor, columns, predictor.bins.codes(X)))
    return predictor


@dataclass(frozen=True, slots=True)
class _Recoding:
    """Finding the bins of a wide table takes far longer than the rest of the prediction."""

    predictor: Forest | BinCounts
    columns: Ints
    codes: Codes

    def predict(self, X: Floats) -> Floats:
        bins, columns = self.predictor.bins, self.columns
        own = Bins(bins.points[columns], bins.categorical[columns])
        self.codes[columns] = own.codes(X.take(columns, axis=1))
        return self.predictor.from_codes(self.codes)


def effects(by_fold: Sequence[Losses]) -> tuple[Floats, Floats]:
    """Return each column's effect on each class, and its standard error."""
    rows = np.sum([losses.rows for losses in by_fold], axis=0).clip(min=1)
    means = np.sum([losses.sums for losses in by_fold], axis=0) / rows
    variances = np.sum([losses.squares for losses in by_fold], axis=0) / rows - means**2
    # One row has no spread to show, so all of its effect counts as doubt.
    doubt = np.where(rows > 1, variances.clip(min=0) / (rows - 1).clip(min=1), means**2)
    return means.sum(axis=0), np.sqrt(doubt.sum(axis=0))


def drivers(
    study: Study, history: History, by_fold: Sequence[Losses], label: int, is_told: bool
) -> tuple[Driver, ...]:
    """The columns that clearly matter for one class, and how its parts differ in them."""
    effect, error = (own[:, label] for own in effects(by_fold))
    clear = effect > np.maximum(_STANDARD_ERRORS * error, _LEAST_EFFECT)
    clear &= effect >= _LEAST_SHARE * effect.max()
    if not (ranked := [int(j) for j in np.argsort(-effect, kind="stable") if clear[j]]):
        return ()
    tested = np.concatenate([losses.tested for losses in by_fold])
    outcome = history.at(tested).outcome(study.y[tested] == label)

    def strength(j: int) -> float:
        pulls = [f.pulls[j][:, label] if j in f.pulls else np.zeros(len(f.tested)) for f in by_fold]
        return outcome.strength(np.concatenate(pulls))

    # Scrambling adds noise, so the column behind a class that is told may just fall short.
    leading = [j for j in ranked if strength(j) >= CLEAR][:_MOST_DRIVERS]
    leading = leading or [max(ranked, key=strength)] * is_told
    own, others = study.y == label, compared_with(study.target)[label][study.y]
    return tuple(
        Driver(
            column=study.inputs[j].name,
            effect=float(effect[j]),
            finding=_finding(study, j, own, others),
        )
        for j in leading
    )


def _finding(study: Study, j: int, own_rows: Mask, other_rows: Mask) -> str:
    column, rest = study.inputs[j], "good parts" if study.target.good else "other parts"
    values, of_product = study.X[:, j], ""
    if (products := study.products) and products.moved[j]:
        values, of_product = products.offsets(study.X, j), f" of the same {products.name}"
    own, others = values[own_rows], values[other_rows]
    own_blank, others_blank = np.isnan(own).mean(), np.isnan(others).mean()
    if abs(own_blank - others_blank) > 0.3 or max(own_blank, others_blank) == 1:
        return f"is blank in {percent(own_blank)}, against {percent(others_blank)} of {rest}"
    own, others = own[~np.isnan(own)], others[~np.isnan(others)]
    if column.categories or len(np.unique(np.concatenate((own, others[:1000])))) <= 2:
        values, counts = np.unique(own, return_counts=True)
        shares, usual = counts / len(own), np.array([(others == v).mean() for v in values])
        top = (shares - usual).argmax()
        if study.products and j == study.products.column and shares[top] < 1.2 * usual[top]:
            return "changes how the other columns act"
        shown = f"'{column.show(values[top])}'" if column.categories else column.show(values[top])
        return f"is {shown} in {percent(shares[top])}, against {percent(usual[top])} of {rest}"
    low, middle, high = np.quantile(others, [0.25, 0.5, 0.75], method="nearest")
    typical = float(np.quantile(own, 0.5, method="nearest"))
    below, above = (own < low).mean(), (own > high).mean()
    if min(below, above) > 0.3:
        if of_product:
            return f"is often much lower or much higher than in {rest}{of_product}"
        return f"is often very low or very high; half of {rest} have {column.show_range(low, high)}"
    reach = np.ptp(np.quantile(np.concatenate((own, others)), [0.02, 0.98]))
    if abs(typical - middle) <= _LEAST_SHIFT * reach or abs(above - below) < 0.15:
        return f"matters, but is not simply higher or lower than in {rest}{of_product}"
    direction = "higher" if typical > middle else "lower"
    if of_product:
        gap = number(abs(typical - middle), 2) + column.unit_suffix
        return f"is typically {gap} {direction} than in {rest}{of_product}"
    shown, usually = column.show(typical), column.show(middle)
    return f"is {direction}: typically {shown}, against {usually} in {rest}"
