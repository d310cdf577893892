"""The result of a check, and a helper that runs other programs."""

from __future__ import annotations

import enum
import subprocess
from typing import NamedTuple

_PROGRAM_SECONDS = 30


class Status(enum.Enum):
    OK = "ok"
    SKIP = "skip"  # does not apply here
    WARN = "warn"  # the chosen data and simulator can run, but something else cannot
    FAIL = "FAIL"


class Finding(NamedTuple):
    check: str
    status: Status
    detail: str  # what was seen, and for a fault its cause and remedy


class Answer(NamedTuple):
    succeeded: bool
    text: str  # its output, or its complaint


def ask(*command: str, seconds: float = _PROGRAM_SECONDS) -> Answer:
    try:
        child = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return Answer(False, f"no answer in {seconds:g} s")
    except OSError as error:
        return Answer(False, str(error))
    if child.returncode == 0:
        return Answer(True, child.stdout.strip())
    complaint = (child.stderr.strip() or child.stdout.strip()).splitlines()
    return Answer(False, " ".join(complaint[-2:]) or f"exit status {child.returncode}")
