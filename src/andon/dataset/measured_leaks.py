"""Find columns that were worked out from a measured result, and so cannot be its cause.

However strong a cause is, it leaves some scatter. A copy leaves only rounding, and a grade cuts
the values cleanly where they are crowded.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from andon._arrays import Floats, Ints, Mask, blocks
from andon.dataset.good import sense
from andon.dataset.groups import Groups, places_of
from andon.dataset.numbers import is_sorted, stays_of, step_of, tamed
from andon.dataset.roles import Role, as_numbers
from andon.dataset.target import Measurement
from andon.messages import quoted

_ROWS, _FEWEST_ROWS, _FEWEST_OF_A_PRODUCT = 4000, 12, 40
_MOST_GRADES, _MOST_PRODUCTS = 12, 100
_AGREEMENT = 0.97  # Results are typed by hand, so a copy of one is rarely perfect.
_LUCK = 5.0  # In log-likelihood
_MOST_DOUBT = 0.55  # The share of the doubt about a part's grade that its value may leave
_MOST_TERMS, _ROWS_OF_A_FORMULA, _MOST_MARKS, _STRAYS = 8, 500, 60, 0.05
_MOST_LEFT, _EXACT = 0.2, 0.01  # Shares of the variance: with the strays, and without


def find_measured_leaks(
    frame: pl.DataFrame, roles: Mapping[str, Role], target: Measurement
) -> dict[str, str]:
    """Return the reason for each input that gives the measurement away."""
    rows = np.flatnonzero(target.labelled)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_ROWS])
    names = [name for name, role in roles.items() if role.is_input and name != target.by]
    sample, values = frame if len(rows) == frame.height else frame[rows], target.values[rows]
    leaks: dict[str, str] = {}
    for among in _alike_parts(sample, values, target.by):
        own, y = sample if among.all() else sample[np.flatnonzero(among)], values[among]
        step, is_in_order = step_of(y), not is_sorted(y)
        inputs, order = [own[name] for name in names], np.argsort(y, kind="stable")
        for name in (name for name in names if name not in leaks):
            is_held = is_in_order and _is_held(frame[name])
            if reason := _reason(own[name], y, order, step, is_held, inputs):
                leaks[name] = f"gives the result away: {reason}"
        numbers = [own[n] for n in names if n not in leaks and roles[n].kind == "number"]
        for name in (terms := _formula(numbers, y)):
            others = quoted([other for other in terms if other != name])
            leaks[name] = (
                f"gives the result away: the result can be worked out from it and {others}"
            )
    return leaks


def _alike_parts(sample: pl.DataFrame, values: Floats, by: str | None) -> Iterator[Mask]:
    """All parts, and those of one product, since each may have a nominal of its own."""
    if not by:
        yield np.ones(len(values), np.bool_)
    few = [by] if by else [c.name for c in sample if 1 < _count_values(c) <= _MOST_PRODUCTS]
    places = [places_of(sample[name]) for name in few]
    for own in sorted(places, key=lambda own: -Groups.of(own, values).explained)[:2]:
        largest = own + 1 == np.bincount(own + 1).argmax()
        if by or (largest.sum() >= _FEWEST_OF_A_PRODUCT and Groups.of(own, values).differ):
            yield largest


def _cells(column: pl.Series) -> Floats:
    """Numbers that are equal where the cells are. On a single column NumPy is far the quicker."""
    cells = as_numbers(column) if column.dtype.is_numeric() else places_of(column)
    return np.fmin(cells, np.inf)  # Gaps then equal each other.


def _count_values(column: pl.Series) -> int:
    return len(np.unique(_cells(column)))


def _is_held(column: pl.Series) -> bool:
    """A setting stays for a while. A grade flips from part to part near its limit."""
    stays = stays_of(_cells(column.head(_ROWS)))
    return bool((stays <= 2).mean() < 0.1)


def _reason(
    column: pl.Series,
    y: Floats,
    order: Ints,
    step: float,
    is_held: bool,
    inputs: Sequence[pl.Series],
) -> str | None:
    """`order` sorts `y`, and `step` is its rounding."""
    if len(y) < _FEWEST_ROWS or not step or (n_values := _count_values(column)) < 2:
        return None
    if is_reading := column.dtype.is_numeric() and n_values > 4 and not is_held:
        numbers = as_numbers(column)
        if (known := np.isfinite(numbers)).sum() >= _FEWEST_ROWS:
            x, own = numbers[known], y[known]
            if _is_worked_out(x, own, step):
                return "it is the same measurement, in another unit or from another zero"
            turn = np.median(own[x == x.min()])
            signed, distances = np.where(own < turn, -x, x), np.abs(own - turn)
            if _is_worked_out(signed, own, step) or _is_worked_out(x, distances, 2 * step):
                return "it is the measurement's distance from one value"
    if n_values <= _MOST_GRADES:
        grades = places_of(column) + 1
        is_verdict = any(sense(str(label)) for label in column.drop_nulls().unique())
    elif is_reading and not (is_set := known & (numbers != 0)).all():
        # Such as the amount to rework, which most parts do not have
        grades, is_verdict = is_set + 1, False
    else:
        return None
    if (is_verdict or not is_held) and _are_cut_from(y, order, grades, is_verdict, inputs):
        return "it is a grade or a pass mark that the measurement decides"
    return None


def _is_worked_out(x: Floats, y: Floats, step: float) -> bool:
    """Whether a smooth function of `y` gives `x`, but for the rounding of the two."""
    low, high = np.sort(y)[[round(share * (len(y) - 1)) for share in (0.01, 0.99)]]
    fitted = (y >= low) & (y <= high)
    if high == low or not np.ptp(x[fitted]):
        return False
    x, along = x[fitted], (y[fitted] - low) / (high - low)
    ranks, ranked = np.arange(len(x)) - (len(x) - 1) / 2, (along - along.mean())[np.argsort(x)]
    is_close = (ranks @ ranked) ** 2 >= 0.7**2 * (ranks @ ranks) * (ranked @ ranked)
    if not is_close or len(np.unique(along)) < 5:
        return False
    powers, kept = np.vander(along, 3), np.ones(len(x), np.bool_)
    for _ in range(3):
        terms = np.linalg.lstsq(powers[kept], x[kept])[0]
        misses = np.abs(x - powers @ terms)
        kept = misses <= np.quantile(misses, _AGREEMENT, method="higher")
    of_y = np.abs(2 * terms[0] * along + terms[1]) * step / (high - low) + 1e-6 * x[kept].std()
    if (misses <= 0.53 * of_y).mean() >= _AGREEMENT:
        return True
    # Or `x` is the coarser one. Rounding errors then fill their range evenly, and keep to it.
    of_x = step_of(x)
    is_rounded = misses[kept].std() > 0.115 * of_x and len(np.unique(x)) > _MOST_GRADES
    return bool(is_rounded and (misses <= 0.53 * (of_y + of_x)).mean() >= 0.99)


def _formula(numbers: Sequence[pl.Series], y: Floats) -> list[str]:
    """The columns whose sum or product gives `y` but for rounding, as gross less tare gives net."""
    every = len(y) // _ROWS_OF_A_FORMULA + 1
    names, table = list[str](), np.empty((len(y[::every]), len(numbers) + 1), order="F")
    table[:, 0], roundings = _filled(y[::every]), [_rounding(y[::every])]
    for column in numbers:
        x = as_numbers(column)[::every]
        if np.isnan(x).sum() < _STRAYS * len(x) and np.nanmax(x) > np.nanmin(x):
            names.append(column.name)
            table[:, len(names)] = _filled(x)
            roundings.append(_rounding(x))
    if len(names) < 2:
        return []
    table, steps = table[:, : len(names) + 1], np.array(roundings)
    terms = _exact_terms(table, steps**2 / 12)
    if not terms and (is_positive := table.min(axis=0) > 0)[0]:
        table[:, ~is_positive] = 1
        relative = steps**2 * (table**-2).mean(axis=0)
        terms = _exact_terms(np.log(table, out=table), relative / 12)
    return [names[place - 1] for place in terms] if len(terms) > 1 else []


def _filled(values: Floats) -> Floats:
    usual = tamed(values)
    gaps = np.isnan(usual)
    return np.where(gaps, np.median(usual[~gaps]), usual)


def _rounding(values: Floats) -> float:
    """The few levels of a setting are exact: their spacing is no rounding."""
    levels = np.unique(values[~np.isnan(values)])
    return step_of(levels) if len(levels) > _MOST_GRADES else 0.0


def _exact_terms(table: Floats, roundings: Floats) -> list[int]:
    """Add the column that helps most to give the first, until only rounding variance is left."""
    means, terms = table.mean(axis=0), list[int]()
    left, y = table - means, table[:, 0] - means[0]
    whole = np.einsum("ij,ij->j", left, left)
    for _ in range(min(_MOST_TERMS, table.shape[1] - 1, len(table) // _FEWEST_ROWS)):
        sizes = np.einsum("ij,ij->j", left, left)
        gains = (left[:, 0] @ left) ** 2 / np.where(sizes > 1e-12 * whole, sizes, np.inf)
        terms.append(best := int(gains[1:].argmax()) + 1)
        if not gains[best]:
            break
        taken = left[:, best].copy()
        for part in blocks(table.shape[1], len(table)):
            left[:, part] -= np.outer(taken @ left[:, part] / sizes[best], taken).T
        if left[:, 0] @ left[:, 0] > _MOST_LEFT * whole[0]:
            continue
        rows, kept = table[:, terms] - means[terms], np.ones(len(table), np.bool_)
        for _ in range(3):
            own = np.column_stack([rows, np.ones(len(rows))])
            weights = np.linalg.lstsq(own[kept], y[kept])[0]
            misses = np.abs(y - own @ weights)
            kept = misses <= np.quantile(misses, 1 - _STRAYS, method="higher")
        rounding = roundings[0] + weights[:-1] ** 2 @ roundings[terms]
        if (misses[kept] ** 2).mean() <= min(rounding + 1e-12 * y.var(), _EXACT * y.var()):
            sizes = weights[:-1] ** 2 * rows.var(axis=0)
            return [term for term, size in zip(terms, sizes, strict=True) if size > rounding]
    return []


def _are_cut_from(
    y: Floats, order: Ints, grades: Ints, is_verdict: bool, inputs: Sequence[pl.Series]
) -> bool:
    """Which story is likelier: the values came first and were cut into grades, or each grade is a
    setting around whose mean its parts scatter?"""
    running = np.eye(grades.max() + 1)[grades[order]].cumsum(axis=0)
    ends = np.flatnonzero(np.diff(y[order], append=np.inf))
    running = np.vstack([np.zeros(running.shape[1]), running[ends]])
    unknown, price = float(_surprise(running[-1])), np.log(len(y)) / 2
    doubts = list(_doubts_left(running, price))
    by_luck = _LUCK + price * (len(doubts) - 1) * len(np.unique(grades))
    if sum(doubts) > min(_MOST_DOUBT * unknown, unknown - by_luck):
        return False
    as_cuts, as_settings = list[float](), list[float]()
    others = _other_factors(inputs, grades)
    with_own = np.hstack([others, np.eye(grades.max() + 1)[grades]])
    for values, stretching in _scales(y):
        for costs, marks in ((as_cuts, others), (as_settings, with_own)):
            left = values - marks @ np.linalg.lstsq(marks, values)[0]
            costs.append(len(y) * np.log(left.std() + 1e-300) - stretching)
    cost = min(as_cuts) + sum(doubts) + price * (len(doubts) - len(np.unique(grades)))
    return bool(is_verdict or cost + 1 < min(as_settings) + unknown)


def _other_factors(inputs: Sequence[pl.Series], grades: Ints) -> Floats:
    """Marks for the levels of columns that vary independently of the grades, as in a trial.

    They split a setting's parts into clumps, which would look like the bands of a grade.
    """
    from scipy.special import chdtrc  # It takes a third as long to import as a small check.

    marks, own = np.ones((len(grades), 1)), np.unique(grades, return_inverse=True)[1]
    room = min(len(grades) // 3, _MOST_MARKS)
    for column in inputs:
        if 1 < column.n_unique() <= min(_MOST_GRADES, room - marks.shape[1]):
            codes = np.unique(places_of(column), return_inverse=True)[1]
            levels = np.eye(codes.max() + 1)[codes]
            counts = levels.T @ np.eye(own.max() + 1)[own]
            even = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(own)
            if chdtrc(own.max() * codes.max(), ((counts - even) ** 2 / even).sum()) > 0.001:
                marks = np.hstack([marks, levels[:, 1:]])
    return marks


def _surprise(counts: Floats) -> Floats:
    """Minus the log-likelihood of grades with these counts, which lie along the last axis."""
    total = counts.sum(axis=-1, keepdims=True).clip(min=1)
    return np.asarray(-(counts * np.log(counts.clip(min=1) / total)).sum(axis=-1))


def _doubts_left(running: Floats, price: float) -> Iterator[float]:
    """Cut the values where that tells the grades best, and yield the surprise left in each band."""
    below, above = running - running[0], running[-1] - running
    left = _surprise(below) + _surprise(above)
    cut = int(left.argmin())
    if left[0] - left[cut] > 2 * price:
        yield from _doubts_left(running[: cut + 1], price)
        yield from _doubts_left(running[cut:], price)
    else:
        yield float(left[0])


def _scales(y: Floats) -> Iterator[tuple[Floats, float]]:
    """The values as they are, and with a tail drawn in; each with the logarithm of its Jacobian."""
    yield y, 0.0
    for distances in (y - y.min(), y.max() - y):
        for start in (0.03, 0.3):
            logs = np.log(distances + start * y.std())
            yield logs, -float(logs.sum())
