"""A binary heap in a table of slots. It orders equal keys as `heapq` and habitat both do."""

from __future__ import annotations

import numpy as np
from numba import intp

from objnav.sim.navmesh.kernels.jit import kernel


@kernel
def lift(heap: np.ndarray, hole: int, key: np.float32, item: int) -> None:
    """Move an item up from `hole` to its place. To push an item, start just past the end."""
    while hole > 0:
        above = (hole - 1) >> 1
        if heap[above].key <= key:
            break
        heap[hole] = heap[above]
        hole = above
    slot = heap[hole]
    slot.key, slot.item = key, item


@kernel
def pop(heap: np.ndarray, remaining: int) -> int:
    """Remove and return the smallest item, leaving `remaining` items."""
    least, last = heap[0].item, heap[remaining]
    hole, child = intp(0), 1  # a plain 0 would have `lift` compiled again, for that literal
    while child < remaining:
        child += (child + 1 < remaining) & (heap[child].key > heap[child + 1].key)
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    lift(heap, hole, last.key, last.item)
    return least
