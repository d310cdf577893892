"""Shares a frame's work among the cores that are idle."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Callable, Iterable, Sequence

_MAX_THREADS = 4  # more would mostly wait for Python's lock


def share_among_idle_cores(work: Callable[[Iterable[int]], None], parts: Sequence[int]) -> None:
    """Call `work` in this thread and in some helpers. All the calls take their parts from one queue.

    A helper that gets no core takes no part, and nothing waits for it.
    """
    queue = iter(parts)
    thread_count = min(len(parts), os.cpu_count() or 1, _MAX_THREADS)
    helpers = [_pool(os.getpid()).submit(work, queue) for _ in range(thread_count - 1)]
    work(queue)
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@lru_cache(maxsize=1)
def _pool(_process_id: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, so it gets a pool of its own."""
    return ThreadPoolExecutor(_MAX_THREADS - 1, "render")
