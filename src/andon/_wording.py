"""Numbers as an engineer would write them, and columns of text."""

import numpy as np
import polars as pl

from andon._arrays import Floats


def number(value: float, digits: int = 4) -> str:
    """Round to significant digits, keeping the whole part, with no exponent in the usual range.

    >>> number(106.4761843), number(1234567.8), number(0.000123456), number(80.0)
    ('106.5', '1234568', '0.0001235', '80')
    """
    if value and not 1e-6 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    digits = max(digits, len(f"{abs(value):.0f}"))
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def numbers(values: Floats, digits: int) -> pl.Series:
    """As `number`, for a whole column. NaN gives null.

    Polars' own rounding would take a third of the time of scoring one part.

    >>> numbers(np.array([106.4761843, 1234567.8, -0.000123456, 80, 0, np.nan]), 4).to_list()
    ['106.5', '1234568', '-0.0001235', '80', '0', None]
    """
    sizes = np.abs(values)
    magnitudes = np.floor(np.log10(np.fmax(sizes, 1e-200)))
    scales = 10.0 ** np.maximum(digits - 1 - magnitudes, 0)
    rounded = np.copysign(np.floor(sizes * scales + 0.5) / scales, values)
    text = pl.Series(rounded, nan_to_null=True).cast(pl.String)
    if not (whole := (rounded == np.floor(rounded)) & (sizes < 1e16)).any():
        return text
    integers = pl.Series(np.where(whole, rounded, 0).astype(np.int64)).cast(pl.String)
    return integers.zip_with(pl.Series(whole), text)


def repeated(text: str | None, n_rows: int) -> pl.Series:
    return pl.Series([text], dtype=pl.String).new_from_index(0, n_rows)


def digits_to_tell_apart(low: float, high: float) -> int:
    """Significant digits that resolve about a hundredth of the way from `low` to `high`."""
    if not 0 < high - low < np.inf:
        return 4
    return int(np.clip(np.ceil(np.log10(max(abs(low), abs(high)) / (high - low))) + 2, 3, 12))


def percent(share: float) -> str:
    """Write a share with about two digits.

    >>> percent(0.954), percent(0.0339), percent(0.00042), percent(0.9991)
    ('95%', '3.4%', '0.042%', '99.9%')
    """
    if 0.995 <= share < 1:
        return f"{min(share * 100, 99.9):.1f}%"
    return f"{number(share * 100, 2)}%"
