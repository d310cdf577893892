"""Adds to each journal how its process ended. A shell's pipe or script can hide that from the recorder."""

import atexit
import contextlib
import functools
import json
import os
import sys
from typing import Callable, Dict, List

_journals: Dict[int, List[str]] = {}  # by process id, because a forked process inherits this
excuses: List[Callable[[BaseException], bool]] = []  # each says whether an error is a proper ending


def report_to(journal: str) -> None:
    if not _journals:
        _watch_exits()
    _journals.setdefault(os.getpid(), []).append(journal)


def forget(journal: str) -> None:
    _journals[os.getpid()] = [each for each in _journals.get(os.getpid(), []) if each != journal]


def _watch_exits() -> None:
    exit_at_once = os._exit

    # Scripts call this to avoid habitat's crashes at exit, and forked processes always end with it.
    @functools.wraps(exit_at_once)
    def watched_exit(status: int) -> None:
        _report(was_interrupted=status != 0, has_crashed=status != 0)
        exit_at_once(status)

    os._exit = watched_exit  # type: ignore[assignment]
    atexit.register(_report_uncaught_error)


def _report_uncaught_error() -> None:
    error = getattr(sys, "last_value", None)
    has_failed = error is not None and not any(excuse(error) for excuse in excuses)
    _report(was_interrupted=has_failed, has_crashed=has_failed and isinstance(error, Exception))


def _report(**ending: bool) -> None:
    for journal in _journals.pop(os.getpid(), []):
        with contextlib.suppress(OSError):  # the recorder may have finished with it
            descriptor = os.open(journal, os.O_WRONLY | os.O_APPEND)
            with os.fdopen(descriptor, "w") as file:
                file.write(json.dumps([{"type": "Exited", **ending}]) + "\n")
