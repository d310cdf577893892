"""Scoring an agent over many episodes, the run folder that holds the result, and verifying it."""

from __future__ import annotations

from typing import Any


def __getattr__(name: str) -> Any:
    # Reading a run needs no client and no workers, so those load on first use.
    if name != "evaluate":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from objnav.evaluation.evaluator import evaluate

    return evaluate
