"""How the renderer's functions are compiled, and the small ones that all its stages use."""

from __future__ import annotations

import numba

from objnav.sim.backends.embedded.lanes import Lanes, lane, swap, where
from objnav.sim.compiling import Function, compile_cached

# There is no fast maths, so every processor renders the same frame. Kernels allocate nothing, so they need
# no reference counting.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

helper = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def kernel(function: Function) -> Function:
    """Compile a function for Python to call. Other threads run meanwhile."""
    return compile_cached(function, nogil=True, **_OPTIONS)


@helper
def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller value in each lane, or `b` where `a` is not a number."""
    return where(a < b, a, b)


@helper
def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger value in each lane, or `b` where `a` is not a number."""
    return where(a > b, a, b)


@helper
def smallest(values: Lanes) -> float:
    values = minimum(values, swap(values, 4))
    values = minimum(values, swap(values, 2))
    return lane(minimum(values, swap(values, 1)), 0)
