"""Compiles functions with numba, and keeps the result between processes."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compile_cached(function: Function, **options: Any) -> Function:
    """Compile a function on its first call. The functions that it calls must be in the same folder."""
    # numba notices only a change to the function's own file. After an update of a function that it calls,
    # it would go on running the old code. It names the cached files after the function.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(**options)(function)


@lru_cache
def _digest(folder: Path) -> str:
    sources = b"".join(file.read_bytes() for file in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]
