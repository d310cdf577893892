"""A pack stores each path as its steps in millimetres. Steps recur, so they compress better than points."""

from __future__ import annotations

from typing import Any, List, Sequence, Tuple

import msgspec
import numpy as np

PATH_STEPS = "path_steps_mm"  # in a packed record, in the place of `path`

_Steps = List[Tuple[float, float, float]]


def to_steps(path: Sequence[Sequence[float]]) -> list[list[int]]:
    """Return the first point, and then the difference between each point and the one before it."""
    points = np.rint(np.reshape(path, (-1, 3)) * 1000).astype(np.int64)
    return list(np.diff(points, axis=0, prepend=0).tolist())


def restore_path(record: dict[str, Any]) -> None:
    """Give a packed record its `path` back. Raises `msgspec.ValidationError` if the steps are malformed."""
    if PATH_STEPS in record:
        steps = msgspec.convert(record.pop(PATH_STEPS), _Steps)
        record["path"] = (np.cumsum(np.reshape(steps, (-1, 3)), axis=0) / 1000).tolist()
