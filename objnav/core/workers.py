"""A pool of processes that end when their command does."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Callable, Iterable, Iterator, TypeVar

from objnav.core.errors import ObjnavError

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_workers(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int, remedy: str
) -> Iterator[tuple[Job, Result]]:
    """Yield each job with its result as it finishes. `remedy` says what to do if a worker is killed."""
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
        futures = {pool.submit(work, job): job for job in jobs}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenProcessPool:
            raise ObjnavError(f"A worker was killed, perhaps because memory ran out. {remedy}") from None
        finally:
            for future in futures:
                future.cancel()


def _start_worker() -> None:
    """Make the worker end quietly on Ctrl-C, and when the command is killed."""

    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent, "a worker has one"
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
