"""What drives a measurement, in plant units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from andon._arrays import Floats
from andon._wording import number, percent
from andon.dataset.numbers import step_of
from andon.evidence.additive import Fit, Sample, Term, fit_effects
from andon.evidence.additive_columns import Column
from andon.evidence.measured_results import DriverCurve, MeasuredDriver, Shape
from andon.evidence.occasions import History
from andon.evidence.study import Study
from andon.messages import listed
from andon.model.columns import Input

_LEAST_SHARE, _MOST_DRIVERS, _BANDS = 0.01, 6, 12
_MAY_BE_TWINS, _TWINS = 0.7, 0.9  # Correlations


def find_drivers(
    study: Study, values: Floats, history: History, unit: str, has_sizes: bool
) -> tuple[MeasuredDriver, ...]:
    """The columns whose effect beats luck, the largest share of the variance first."""
    as_offsets = has_sizes or bool(study.products and study.products.moved.any())
    fit = fit_effects(Sample.of(study, values, history, as_offsets))
    words = _Drivers(fit, study.inputs, unit, as_offsets)
    found = (words.driver(term, share) for term, share in _shares(fit) if share >= _LEAST_SHARE)
    return tuple(sorted(found, key=lambda driver: -driver.share))[:_MOST_DRIVERS]


def added_by_readings(study: Study, drivers: Sequence[MeasuredDriver]) -> Floats:
    """For each row, what the drivers that are numbers add, as their curves say."""
    added, names = np.zeros(len(study.y)), [column.name for column in study.inputs]
    for driver in (own for own in drivers if own.shape in ("line", "curve")):
        curve, j = driver.curve, names.index(driver.column)
        values = study.X[:, j]
        if curve.is_offset and study.products:
            values = study.products.offsets(study.X, j)
        heights = np.array(curve.expected) - np.average(curve.expected, weights=curve.parts)
        added += np.nan_to_num(np.interp(values, np.array(curve.places), heights))
    return added


def amount(value: float, unit: str) -> str:
    """Two digits, with the zero that shows them.

    >>> amount(0.02004, "mm"), amount(-153.2, ""), amount(0.0996, "g")
    ('0.020 mm', '153', '0.10 g')
    """
    size = float(f"{abs(value):.2g}")
    decimals = max(1 - int(np.floor(np.log10(size))), 0) if size else 0
    return f"{abs(value):.{decimals}f} {unit}".strip()


def _shares(fit: Fit) -> Iterator[tuple[Term, float]]:
    """A pair's share goes to its columns. One that does nothing alone is shown by the pair."""
    if not fit.terms:
        return
    fitted, sizes = fit.basis @ fit.weights, [fit.effect(term).var() for term in fit.terms]
    explained = fitted.var() / (fitted.var() + (fit.y - fitted).var())
    shown = {term.column: term for term in sorted(fit.terms, key=lambda t: not t.partner)}
    shares = dict.fromkeys(shown, 0.0)
    for term, size in zip(fit.terms, sizes, strict=True):
        owners = [column for column in (term.column, term.partner) if column in shown]
        for column in filter(None, owners):
            shares[column] += float(explained * size / sum(sizes) / len(owners))
    yield from ((shown[column], share) for column, share in shares.items())


@dataclass(frozen=True, slots=True)
class _Drivers:
    fit: Fit
    inputs: Sequence[Input]
    unit: str
    as_offsets: bool

    def driver(self, term: Term, share: float) -> MeasuredDriver:
        column, about = term.column, self.inputs[term.column.place]
        places, curve = self._curve(term)
        shape: Shape = "category" if column.is_category else "curve" if term.is_curved else "line"
        shape, step = "joint" if term.partner else shape, None
        ends = places[[np.argmin(curve.expected), np.argmax(curve.expected)]]
        if shape == "line":
            step = max(10 ** np.floor(np.log10(2 * column.known.std())), step_of(column.known))
            ends = np.array([0, step := float(f"{step:.3g}")])
        found, reach = self.fit.contrasts(term, np.diff(self._basis(term, ends), axis=0))
        effect, partner = float(found[0]), self._partner(term)
        twins = tuple(self.inputs[twin.place].name for twin in self._twins(term))
        text = self._sentence(term, shape, ends, curve, effect)
        if partner and shape != "joint":
            text += f" How much depends on {_bare(partner)}."
        if twins:
            text += f" It moves with {listed(list(twins[:3]))}, so the data cannot tell which is"
            text += " the cause."
        return MeasuredDriver(
            column=about.name,
            unit=about.unit,
            shape=shape,
            share=share,
            step=step,
            effect=effect,
            effect_interval=(effect - float(reach[0]), effect + float(reach[0])),
            partner=partner.name if partner else None,
            twins=twins,
            text=text,
            curve=curve,
        )

    def _basis(self, term: Term, places: Floats) -> Floats:
        """A pair is shown where its partner is high."""
        if not term.partner:
            return term.at(places)
        theirs = term.partner.straight(term.partner.values)[:, term.signals[1]]
        return term.at(places) * (theirs.max() if term.partner.is_category else 1.0)

    def _curve(self, term: Term) -> tuple[Floats, DriverCurve]:
        column, fit = term.column, self.fit
        known = (
            np.isin(column.values, column.levels) if column.is_category else column.values < np.inf
        )
        values = column.values[known]
        _, bands, counts = np.unique(values, return_inverse=True, return_counts=True)
        if not column.is_category and len(counts) > _BANDS:
            # The outer bands are narrow, so that the curve reaches the ends of the range.
            shares = (1 - np.cos(np.linspace(0, np.pi, _BANDS + 1)[1:-1])) / 2
            bands = np.searchsorted(np.quantile(values, shares), values)
            _, bands, counts = np.unique(bands, return_inverse=True, return_counts=True)
        places = np.array([np.median(values[bands == band]) for band in range(len(counts))])
        level = 0.0 if self.as_offsets else float(fit.sample.y.mean())
        usual = 0.0 if term.partner else term.basis.mean(axis=0)
        expected, reach = fit.contrasts(term, self._basis(term, places) - usual)
        own = fit.y - fit.basis @ fit.weights
        observed = expected + np.bincount(bands, own[known]) / counts
        labels = self.inputs[column.place].categories
        return places, DriverCurve(
            places=tuple(labels[int(place)] if labels else place for place in places.tolist()),
            parts=tuple(counts.tolist()),
            expected=tuple((level + expected).tolist()),
            low=tuple((level + expected - reach).tolist()),
            high=tuple((level + expected + reach).tolist()),
            observed=tuple((level + observed).tolist()),
            is_offset=self.as_offsets,
        )

    def _partner(self, term: Term) -> Input | None:
        pairs = [own for own in self.fit.terms if term.column in (own.column, own.partner)]
        for pair in pairs:
            is_large = self.fit.effect(pair).var() >= 0.05 * self.fit.effect(term).var()
            if pair.partner and is_large:
                other = pair.partner if pair.column is term.column else pair.column
                return self.inputs[other.place]
        return None

    def _twins(self, term: Term) -> Iterator[Column]:
        """Columns that move nearly as one with it, or that would do as well in its place."""
        fit = self.fit
        own = fit.effect(term)
        if not (term.column.is_category or term.partner):
            own = fit.sample.within(term.column.straight(term.column.values))[:, 0]
        for other in fit.sample.columns:
            if other is term.column or other is term.partner:
                continue
            shared = _share_explained(own, fit.sample.within(other.straight(other.values)))
            others = [Term(other), *(t for t in fit.terms if t is not term)]
            if shared >= _MAY_BE_TWINS**2 and (
                shared >= _TWINS**2 or not fit.is_needed(term, others)
            ):
                yield other

    def _sentence(
        self, term: Term, shape: Shape, ends: Floats, curve: DriverCurve, effect: float
    ) -> str:
        about, size = self.inputs[term.column.place], amount(effect, self.unit)
        name = _bare(about)
        if shape == "line":
            gaps = np.isnan(term.column.values)
            if gaps.any() and self.fit.effect(term)[~gaps].var() < self.fit.effect(term).var() / 4:
                return f"Parts differ where {name} is blank, as it is in {percent(gaps.mean())}."
            unit = (
                "percentage point" + "s" * bool(ends[1] != 1) if about.unit == "%" else about.unit
            )
            more = f"{number(ends[1])} {unit}".strip()
            return f"{more} more {name} {'adds' if effect > 0 else 'takes off'} {size}."
        lowest, highest = (self._place(about, end) for end in ends)
        text = f"{name} at {highest} gives {size} more than at {lowest}."
        if shape == "category":
            text = f"{name} {highest} gives {size} more than {lowest}."
        elif shape == "curve":
            text += _bend(curve, effect)
        if term.partner:
            partner = self.inputs[term.partner.place]
            state = "high"
            if term.partner.is_category:
                state = f"'{partner.show(term.partner.levels[term.signals[1]])}'"
            text += f" That is where {_bare(partner)} is {state}; elsewhere it acts the other way."
        return text

    def _place(self, about: Input, value: float) -> str:
        if about.categories:
            return f"'{about.show(value)}'"
        if self.as_offsets:
            return f"{amount(value, about.unit)} {'over' if value > 0 else 'under'} its usual value"
        return f"{number(value, about.digits - 1)} {about.unit}".strip()


def _share_explained(values: Floats, terms: Floats) -> float:
    moments, squares = values @ terms, terms.T @ terms
    # Most columns have one term, and the general inverse would take most of the time.
    inverse = 1 / (squares + 1e-300) if len(squares) == 1 else np.linalg.pinv(squares, 1e-10)
    return float(moments @ inverse @ moments / (values @ values))


def _bend(curve: DriverCurve, effect: float) -> str:
    """A fitted curve may dip beside a sudden rise, so the parts themselves must show a turn too."""
    seen, parts, fitted = np.array(curve.observed), np.array(curve.parts), np.array(curve.expected)
    thirds = np.array_split(np.arange(len(seen)), 3) if len(seen) > 2 else []
    means = np.array([np.average(seen[own], weights=parts[own]) for own in thirds])
    for sign, word in ((1, "highest"), (-1, "lowest")) if thirds else ():
        turn = (sign * fitted).max() - (sign * fitted[[0, -1]]).max()
        if turn > effect / 4 and (sign * means).argmax() == 1:
            return f" The result is {word} in the middle of the range."
    return " The effect is not a straight line."


def _bare(column: Input) -> str:
    """Its name without the unit, which the sentence has beside the number."""
    name = column.name.removesuffix(f"[{column.unit}]").removesuffix(f"({column.unit})")
    return name.strip() or column.name
