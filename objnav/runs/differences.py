"""Saying how two JSON documents differ."""

from __future__ import annotations

import json
from typing import Any, Mapping, Sequence

_MOST_LISTED = 20
_ABSENT = object()


def differences(before: Any, after: Any, wording: str = "{} was {}, now {}", path: str = "") -> list[str]:
    """One line for each value that differs, in a `wording` that takes its dotted path and both values."""
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        return [
            line
            for name in {**before, **after}
            for line in differences(
                before.get(name, _ABSENT), after.get(name, _ABSENT), wording, f"{path}.{name}"
            )
        ]
    return [] if before == after else [wording.format(path[1:], _shown(before), _shown(after))]


def format_list(lines: Sequence[object]) -> str:
    """Indented, and cut short if there are many."""
    more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join(f"  {line}" for line in (*lines[:_MOST_LISTED], *more))


def _shown(value: Any) -> str:
    text = "absent" if value is _ABSENT else json.dumps(value)
    return text if len(text) <= 120 else f"{text[:117]}..."
