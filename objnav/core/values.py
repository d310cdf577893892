"""Reading a value that was typed on a command line."""

from __future__ import annotations

import ast
import contextlib
import json
from typing import Any


def parse_value(text: str) -> Any:
    """Parse JSON, or a Python boolean, None, number, list or dict. Anything else is returned as text."""
    word = text.strip()
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(word.lower() if word.lower() in ("true", "false") else text, parse_constant=str)
    if word == "None" or word.startswith(("[", "{", ".", "-.")):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(word)))
    return text
