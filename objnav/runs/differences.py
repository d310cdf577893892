"""Describes the differences between two JSON documents."""

from __future__ import annotations

import json
from typing import Any, Mapping, Sequence

_MOST_LISTED = 20
_ABSENT = object()


def differences(before: Any, after: Any, wording: str = "{} was {}, now {}", path: str = "") -> list[str]:
    """Return one line for each value that differs.

    `wording` is a format for the dotted path and both values.
    """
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
    """Format lines as an indented list, truncated if there are many."""
    more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join(f"  {line}" for line in (*lines[:_MOST_LISTED], *more))


def _shown(value: Any) -> str:
    text = "absent" if value is _ABSENT else json.dumps(value)
    return text if len(text) <= 120 else f"{text[:117]}..."
