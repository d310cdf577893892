"""The GPUs of this machine."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Union

Gpu = Union[int, str, None]  # an index or "cpu"; by default GPU 0 if there is one


def nvidia_gpus() -> int:
    """How many NVIDIA GPUs this process may use."""
    present = len(list(Path("/dev").glob("nvidia[0-9]*")))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return present
    return min(present, len([name for name in visible.split(",") if name.strip() not in ("", "-1")]))
