"""Checks and conversions for the arguments that several jobs take."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from andon._wording import quoted
from andon.errors import InputError


def as_list(given: Any) -> list[Any]:
    """Let an argument be None, one name or label, or several."""
    if given is None:
        return []
    return [given] if np.isscalar(given) else list(given)


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise InputError(f"--seed takes a whole number from 0 to {2**32 - 1}, not {seed}.")


def typed_shape(text: str) -> tuple[int, int]:
    """Read a grid's rows and columns. One number is a square.

    >>> typed_shape("10 x 15"), typed_shape("4")
    ((10, 15), (4, 4))
    """
    if not (found := re.fullmatch(r"(\d{1,9})(?:\s*[x×*,]\s*(\d{1,9}))?", text.strip().lower())):
        raise InputError(f"--shape takes rows and columns, such as 10x15, not '{text}'.")
    return int(found[1]), int(found[2] or found[1])


def typed_gap_codes(codes: Iterable[str]) -> list[str]:
    """Where no empty list can be typed, `none` asks for no gap codes. It is not one itself."""
    return [code for code in codes if code.lower() != "none"]


def check_choice(option: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise InputError(f"{option} takes {quoted(choices, 10)}, not '{given}'.")
