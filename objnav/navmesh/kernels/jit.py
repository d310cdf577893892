"""How the kernels are compiled."""

from __future__ import annotations

from typing import Callable, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Kernels never allocate. Without reference counting they compile and run much faster.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A function that only other kernels can call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def entry_point(function: Function) -> Function:
    """A function that Python calls. It holds the GIL, so threads can share scratch space."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(**_OPTIONS)(function)
