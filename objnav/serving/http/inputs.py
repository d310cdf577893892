"""Reading the loosely typed values that graphs send. Nothing is guessed or rounded."""

from __future__ import annotations

import contextlib
import json
import math
from typing import Any, Mapping, Sequence

import numpy as np

from objnav.benchmarks.tasks import Task
from objnav.core.errors import InputError, Range, unknown_name
from objnav.core.geometry import Vec3, vec3

_MAX_COORDINATE = 1e6


def number(name: str, value: object, allowed: Range) -> Any:
    parsed = _as_float(value)
    return allowed.validate(
        name, value if math.isnan(parsed) else int(parsed) if parsed.is_integer() else parsed
    )


def numbers(name: str, value: object, allowed: Range, most: int) -> list[Any]:
    """Read a list, or its JSON text. A missing value is an empty list."""
    items: Any = value.tolist() if isinstance(value, np.ndarray) else [] if value in (None, "") else value
    if isinstance(items, str) and items.count(",") < most:
        with contextlib.suppress(ValueError, RecursionError):
            items = json.loads(items)
    if not isinstance(items, (list, tuple)) or len(items) > most:
        raise InputError(f"{name} must be a list of up to {most} numbers, or its JSON; not {_shown(value)}.")
    return [number(f"Each of {name}", item, allowed) for item in items]


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {_shown(value)}.")
    return value


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(name, value, choices)
    return value


def text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value:
        raise InputError(f"{name} must be text, not {_shown(value)}.")
    return value


def mapping(name: str, value: object) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise InputError(f"{name} must be an object, not {_shown(value)}.")
    return value or {}


def action(value: object, task: Task) -> int:
    parsed = _as_float(value)
    if parsed not in task.actions:
        valid = ", ".join(f"{action.value} {action.name}" for action in task.actions)
        raise InputError(f"action must be one of {valid}; not {_shown(value)}.")
    return int(parsed)


def position(name: str, value: object) -> Vec3:
    point = value.get("position") if isinstance(value, dict) else value
    if isinstance(point, np.ndarray) and point.size == 3:
        point = point.ravel().tolist()
    numbers = [_as_float(item) for item in point] if isinstance(point, (list, tuple)) else []
    if len(numbers) != 3 or not all(abs(item) < _MAX_COORDINATE for item in numbers):
        raise InputError(
            f'{name} must be [x, y, z] in metres, or {{"position": [x, y, z]}}; not {_shown(value)}.'
        )
    return vec3(numbers)


def _as_float(value: object) -> float:
    """Convert a number or numeric text. Anything else gives NaN, which fails every range check."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, (int, float, str)):
        return math.nan
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan


def _shown(value: object) -> str:
    return "nothing" if value is None else f"{value!r:.60}"
