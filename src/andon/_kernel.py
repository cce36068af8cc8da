"""The Numba decorators: serial, cached, and free of the GIL so that threads can run on top."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

Switch = Literal[True] | None
"""An argument that turns a rare part of a kernel on. With None, that part is not compiled."""

# Python's check for division by zero would stop loops from being vectorised.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. Kernels check nothing: their callers do."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No writable cache folder: compile once per process instead.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """For a large part of one kernel. Numba optimises a callee again at each level of calls."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def summing(function: Function) -> Function:
    """A subroutine whose sums may be taken in any order, so that they are vectorised."""
    options = {"fastmath": {"reassoc"}, **_OPTIONS}
    return cast(Function, numba.njit(no_cpython_wrapper=True, **options)(function))


def subroutine(function: Function) -> Function:
    """For a function that only kernels call. Without an entry for Python it compiles sooner."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
