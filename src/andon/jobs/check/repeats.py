"""Columns that repeat others."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from andon._arrays import Floats, blocks
from andon._work import one_thread
from andon.dataset.roles import as_numbers
from andon.jobs.check.result import Finding

_NEAR_COPY = 0.999
_SHORTLISTED = 0.7
_MOST_TRIED = 5
_FEWEST_PAIRS = 10
_COMPARED_PAIRS = 500_000
_SAMPLE_CELLS, _SAMPLE_ROWS = 5_000_000, 20_000


def near_copies(numbers: Sequence[pl.Series]) -> Iterator[Finding]:
    """Columns that follow an earlier one along a straight line, as °F follows °C."""
    if len(numbers) < 2:
        return
    step = -(-len(numbers[0]) // min(_SAMPLE_CELLS // len(numbers), _SAMPLE_ROWS))
    shape = len(numbers), -(-len(numbers[0]) // step)

    def sample(j: int) -> Floats:
        return as_numbers(numbers[j].gather_every(step) if step > 1 else numbers[j])

    for j, shortlist in _likely_originals(map(sample, range(len(numbers))), shape):
        copy = sample(j)
        for i in shortlist:
            both = ~np.isnan(original := sample(i)) & ~np.isnan(copy)
            if both.sum() < _FEWEST_PAIRS:
                continue
            r = float(_standardised(original[both]) @ _standardised(copy[both]))
            if abs(r) >= _NEAR_COPY:
                same = numbers[j].cast(pl.Float64).equals(numbers[i].cast(pl.Float64))
                likeness = "equals" if same else f"nearly copies (correlation {r:.4f})"
                yield _copy(numbers[j], numbers[i], likeness)
                break


def renamed_categories(categories: Sequence[pl.Series]) -> Iterator[Finding]:
    """Categories that group the rows exactly as an earlier one does."""
    seen: dict[int, pl.Series] = {}
    for column in categories:
        codes = column.alias("value").rank("dense").fill_null(0).to_numpy()
        _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
        earlier = seen.setdefault(hash(first[inverse].tobytes()), column)
        if earlier is not column and len(column) >= _FEWEST_PAIRS:
            yield _copy(column, earlier, "matches, value for value,")


def _likely_originals(
    columns: Iterator[Floats], shape: tuple[int, int]
) -> Iterator[tuple[int, list[int]]]:
    """Yield each column that earlier ones resemble, with the closest of those."""
    filled = np.zeros(shape, np.float32)
    for own, values in zip(filled, columns, strict=True):
        if n_known := np.count_nonzero(known := ~np.isnan(values)):
            # Gaps lower this quick estimate of the correlation, by the root of the known share.
            own[known] = _standardised(values[known]) * (len(values) / n_known) ** 0.5
    for part in blocks(len(filled), len(filled), _COMPARED_PAIRS):
        with one_thread():
            closeness = np.abs(filled[part] @ filled[: part.stop].T)
        for j, own in enumerate(closeness, part.start):
            if len(near := np.flatnonzero(own[:j] > _SHORTLISTED)):
                yield j, near[np.argsort(-own[near], kind="stable")[:_MOST_TRIED]].tolist()


def _copy(column: pl.Series, original: pl.Series, likeness: str) -> Finding:
    names, text = (column.name, original.name), f"'{column.name}' {likeness} '{original.name}'."
    return Finding(topic="near-copy", columns=names, rows=len(column), text=text)


def _standardised(values: Floats) -> Floats:
    """Centre and scale to length 1. Tails are clipped: one shared spike makes no copy."""
    ordered = np.sort(values)
    low, high = ordered[len(values) // 100], ordered[-1 - len(values) // 100]
    if low == high:
        low, high = ordered[0], ordered[-1]
    centred = (values.clip(low, high) / 2 - low / 2) / (high / 2 - low / 2 or 1)
    centred -= centred.mean()
    scaled: Floats = centred / (np.sqrt((centred**2).sum()) or 1)
    return scaled
