"""Runs the user's command so that it behaves exactly as it would without objnav."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from pathlib import Path
from typing import Any, Callable, Iterable, Mapping, NamedTuple, NoReturn, Sequence

from objnav.core.errors import InputError

HOOK_FOLDER = Path(__file__).with_name("hook")

_RELAYED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_WITNESS_SECONDS = 0.2


class Ending(NamedTuple):
    status: int  # the command's exit status, or minus the signal that ended it
    was_signalled: bool = False  # as by Ctrl-C or a scheduler, whatever the command then made of it

    @property
    def is_crash(self) -> bool:
        """The command failed by itself, and was not killed from outside."""
        was_killed = any(self.status in (-number, 128 + number) for number in (*_RELAYED, signal.SIGKILL))
        return self.status != 0 and not was_killed and not self.was_signalled


def watching_environment(journal_folder: Path) -> dict[str, str]:
    path = os.pathsep.join(filter(None, (str(HOOK_FOLDER), os.environ.get("PYTHONPATH"))))
    return {**os.environ, "PYTHONPATH": path, "OBJNAV_JOURNAL": str(journal_folder)}


def start(command: Sequence[str], environment: Mapping[str, str], **options: Any) -> subprocess.Popen[Any]:
    try:
        return subprocess.Popen(command, env=environment, **options)
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}. Give the command after --.") from error


def run_in_foreground(
    command: Sequence[str], environment: Mapping[str, str], on_stop: Callable[[], None]
) -> Ending:
    child = start(command, environment, close_fds=False)
    with contextlib.closing(Relay(lambda: [child], on_stop)) as relay:
        return Ending(child.wait(), relay.has_heard_signal)


def exit_as(status: int) -> NoReturn:
    if status < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler to restore
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    raise SystemExit(status)


class Relay:
    """Forwards the signals that were sent only to this process.

    A terminal or a scheduler signals the whole process group, so the command has already received that
    signal, and a second one could interrupt its clean-up. An idle helper process distinguishes the two cases:
    it dies only from a signal to the group.
    """

    def __init__(
        self, children: Callable[[], Iterable[subprocess.Popen[Any]]], on_stop: Callable[[], None]
    ) -> None:
        """`on_stop` is called at a signal that asks the command to stop."""
        self._on_stop = on_stop
        self._children, self._witness = children, _idle_process()
        self.has_heard_signal = False
        heeded = (number for number in _RELAYED if signal.getsignal(number) != signal.SIG_IGN)
        self._handlers = {number: signal.signal(number, self._relay) for number in heeded}

    def close(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self._witness.communicate()

    def _relay(self, number: int, _frame: object) -> None:
        self.has_heard_signal = True
        if number not in (signal.SIGUSR1, signal.SIGUSR2):
            self._on_stop()
        try:
            self._witness.wait(_WITNESS_SECONDS)
        except subprocess.TimeoutExpired:
            for child in self._children():
                child.send_signal(number)
        else:
            self._witness = _idle_process()


def _idle_process() -> subprocess.Popen[bytes]:
    return subprocess.Popen(["/bin/sh", "-c", "exec cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
