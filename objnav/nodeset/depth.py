"""From a renderer's raw depth to what the task's sensor reports."""

from __future__ import annotations

import numpy as np

from objnav.tasks import Task

METRES, NORMALIZED = "metres", "normalized"


def sensed_depth(raw: np.ndarray, task: Task, units: str) -> np.ndarray:
    """Capped at the far limit. Holes, and anything at or under the near limit, read 0."""
    if units == NORMALIZED:
        depth = np.clip(raw, task.min_depth, task.max_depth)
        depth -= task.min_depth
        depth /= task.max_depth - task.min_depth
    else:
        depth = np.minimum(raw, task.max_depth)
        np.putmask(depth, raw <= task.min_depth, 0)
    return depth
