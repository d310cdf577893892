"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

from __future__ import annotations

import logging
import sys
import time
from contextlib import contextmanager
from typing import Callable, Iterator

from tqdm import tqdm

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10.0
Advance = Callable[[int], object]


def in_units(size: int) -> str:
    return tqdm.format_sizeof(size, "B")


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Advance]:
    """Yield a function that takes the number of bytes just handled."""
    if sys.stderr.isatty():
        with tqdm(desc=label, total=total, initial=done, unit="B", unit_scale=True) as bar:
            yield bar.update
        return
    log.info("%s (%s)", label, in_units(total))
    last_line = time.monotonic()

    def advance(size: int) -> None:
        nonlocal done, last_line
        done += size
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("%s: %s of %s", label, in_units(done), in_units(total))

    yield advance
