"""How the kernels are compiled."""

from __future__ import annotations

import numba

from objnav.sim.compiling import Function, compile_cached

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that only kernels call.

    It allocates no arrays, so it needs no reference counting.
    """
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def entry_point(function: Function) -> Function:
    """Compile such a function for Python to call. It holds the GIL, so threads can share scratch space."""
    return compile_cached(function, _nrt=False, **_OPTIONS)


def allocating_kernel(function: Function) -> Function:
    return numba.njit(no_cpython_wrapper=True, _nrt=True, **_OPTIONS)(function)


def allocating(function: Function) -> Function:
    """Compile an entry point that may allocate arrays."""
    return compile_cached(function, _nrt=True, **_OPTIONS)
