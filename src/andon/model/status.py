"""Whether the model can judge a part at all, and what to check if it only just can."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints, Mask
from andon._wording import numbers
from andon.model.columns import UNSEEN, Input
from andon.model.product_ranges import ProductRanges
from andon.model.remarks import Remarks, joined

if TYPE_CHECKING:
    from andon.model.model import Model

OK = "ok"
UNUSABLE = "the model tested as unusable"
MOST_DARKNESS = 0.5
_MARGIN = 0.5  # How far outside the training range a reading may lie, in widths of that range
_VITAL_INPUTS = 30  # Among hundreds of sensors, some minor one is always off its range.
_LEADING_SHARE, _RELIED_ON_SHARE = 0.1, 0.02
_USUAL_MARGIN = 0.6  # Around a product's usual range. Normal readings get 4.3 deviations.
_SEEN_MARGIN = 0.2  # Around all that a product had

Cells = Sequence[pl.Series] | Mapping[int, pl.Series]
"""Columns as written, by their input's place, for unseen categories and detection limits."""


def by_place(columns: Cells) -> Mapping[int, pl.Series]:
    return columns if isinstance(columns, Mapping) else dict(enumerate(columns))


@dataclass(frozen=True, slots=True, kw_only=True)
class Band:
    """Where one reading must lie for each product. The last entry is for a blank or new one."""

    column: int
    by: int  # The input that names the product
    low: Floats
    high: Floats
    vital: bool  # Outside it, the part cannot be judged. Otherwise it needs a check.


@dataclass(frozen=True, slots=True, kw_only=True)
class Tolerances:
    """What the status rests on, with one entry for each input."""

    low: Floats  # The training range with its margin; for a category, the known codes
    high: Floats
    vital: Mask  # An input that stops the judgement when it is outside
    darkness: Floats  # What a blank weighs. Together, blanks may weigh MOST_DARKNESS.
    missed: Mask  # A blank is worth a check
    bands: tuple[Band, ...]


def tolerances(model: "Model") -> Tolerances:
    inputs, influence = model.inputs, model.inputs.influence
    low, high = np.array([(column.low, column.high) for column in inputs]).T
    is_number = np.array([not column.categories for column in inputs])
    had_gaps = np.array([column.had_gaps for column in inputs])
    margin = np.where(is_number, _MARGIN * (high - low), 0)
    rank = np.argsort(-influence, kind="stable").argsort()
    is_leading = influence >= _LEADING_SHARE
    if model.product is not None:  # It says what the other readings mean.
        is_leading[model.product] = True
    vital, products = is_number & (rank < _VITAL_INPUTS), inputs.distributions.products
    is_sizing = np.arange(len(inputs)) == model.sized_by  # Without it, no level is known.
    return Tolerances(
        low=low - margin,
        high=high + margin,
        vital=vital | is_sizing,
        # A gap that training also had is one that the model has learnt to read, up to a point.
        darkness=np.where(had_gaps, 0.55, 1.0) * influence + is_sizing,
        missed=is_leading & ~had_gaps,
        bands=tuple(_bands(products.ranges, vital, is_leading)) if products else (),
    )


def _bands(ranges: ProductRanges, vital: Mask, is_leading: Mask) -> Iterator[Band]:
    """Far off its product's setpoint, a part looks to the model like one of another product."""
    margin, slack = _USUAL_MARGIN * ranges.width, _SEEN_MARGIN * (ranges.most - ranges.least)
    low, high = np.fmax(ranges.low - margin, -np.inf), np.fmin(ranges.high + margin, np.inf)
    low[-1], high[-1] = -np.inf, np.inf
    least, most = np.fmin(low, ranges.least - slack), np.fmax(high, ranges.most + slack)
    for j in np.flatnonzero(ranges.is_set & vital).tolist():
        if is_leading[j]:
            yield Band(column=j, by=ranges.by, low=least[:, j], high=most[:, j], vital=True)
        yield Band(column=j, by=ranges.by, low=low[:, j], high=high[:, j], vital=False)


@dataclass(frozen=True, slots=True)
class Judgement:
    fatal: Remarks  # Why a row cannot be judged
    doubts: Remarks
    in_order: Mask  # (rows, inputs): the reading is there, and not far out

    def status(self) -> pl.Series:
        return self.fatal.worded("cannot judge: ", self.doubts.worded("check: ", OK))


def judge(model: "Model", X: Floats, columns: Cells) -> Judgement:
    inputs, influence = model.inputs, model.inputs.influence
    fatal, doubts = Remarks(len(X)), Remarks(len(X))
    limits = model.tolerances
    blank, outside = np.isnan(X), (limits.low > X) | (limits.high < X)
    fatal.add(blank.sum(axis=1) == len(inputs), "every input is blank")
    has_blank, has_outside = blank.sum(axis=0) > 0, outside.sum(axis=0) > 0
    in_the_dark = np.einsum("ij,j", blank, limits.darkness) > MOST_DARKNESS
    fatal.add(in_the_dark & ~fatal.rows, "the inputs that matter most are blank")
    leading_first = np.argsort(-influence, kind="stable")
    for j in leading_first[(has_outside | has_blank)[leading_first]]:
        column = inputs[j]
        if has_outside[j] and column.categories:
            rows = X[:, j] == UNSEEN
            cells = columns[j].filter(rows).cast(pl.String)
            remarks = fatal if limits.vital[j] else doubts
            remarks.add(rows, joined(f"{column.name} '", cells, "' was not seen in training"))
        elif has_outside[j]:
            values = numbers(X[outside[:, j], j], column.digits)
            seen = column.show_range(column.low, column.high)
            ending = f"{column.unit_suffix}, but training saw {seen}"
            remarks = fatal if limits.vital[j] else doubts
            remarks.add(outside[:, j], joined(f"{column.name} is ", values, ending))
        if has_blank[j] and limits.missed[j]:
            doubts.add(blank[:, j], f"{column.name} is blank")
    if products := inputs.distributions.products:
        places = products.ranges.places(X)
        for band in limits.bands:
            j, readings = band.column, X[:, band.column]
            off = ((readings < band.low[places]) | (readings > band.high[places])) & ~outside[:, j]
            if off.any():
                remark = _off_its_product(model, products.ranges, j, readings[off], places[off])
                (fatal if band.vital else doubts).add(off, remark)
                outside[:, j] |= off
    for j, rows in inputs.runs.stuck(X, influence >= _RELIED_ON_SHARE) if inputs.runs else ():
        doubts.add(rows, _stuck(inputs[j], X[rows, j]))
    return Judgement(fatal, doubts, ~(blank | outside))


def _stuck(column: Input, values: Floats) -> pl.Series:
    ending = f"{column.unit_suffix} for many parts in a row, so its sensor may be stuck"
    return joined(f"{column.name} stays at ", numbers(values, column.digits), ending)


def _off_its_product(
    model: "Model", ranges: ProductRanges, j: int, values: Floats, places: Ints
) -> pl.Series:
    column, product = model.inputs[j], model.inputs[ranges.by]
    found, which = np.unique(places, return_inverse=True)
    endings = [
        f"{column.unit_suffix}, but {product.name} '{product.show(place)}' usually has "
        + column.show_range(ranges.low[place, j], ranges.high[place, j])
        for place in found
    ]
    return joined(f"{column.name} is ", numbers(values, column.digits), pl.Series(endings)[which])
