"""`reaper FD COMMAND...` runs a command, then ends every process that it started, even detached ones.

The command is killed when stdin closes, which also happens after `kill -9` of the evaluator. There are two
nested reaper processes, so that either can clean up if the other is killed.
"""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import sys
import threading

import psutil

STOP_SIGNAL = signal.SIGUSR1  # passed on to the command
SIGNAL_STATUS = 128  # as in a shell, a command that a signal ended gives this plus the signal's number
_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    connection, command = int(sys.argv[1]), sys.argv[2:]
    for number in (signal.SIGINT, signal.SIGTERM):  # a scheduler sends these to the command too
        signal.signal(number, lambda *_: None)
    child = os.fork()
    if sys.platform == "linux":  # orphans become this process's children
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if not child:
        started = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=[connection], start_new_session=True
        )
        child = started.pid
        threading.Thread(target=_kill_on_request, args=[child], daemon=True).start()
    signal.signal(STOP_SIGNAL, lambda *_: _send(child, STOP_SIGNAL))
    os.close(connection)
    ended, status = os.wait()
    while ended != child:
        ended, status = os.wait()
    _send(-child, signal.SIGKILL)
    _kill_orphans()
    os._exit(SIGNAL_STATUS + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def _kill_on_request(child: int) -> None:
    os.read(0, 1)
    _send(child, signal.SIGKILL)


def _kill_orphans() -> None:
    """Kill children repeatedly. When a child dies, its own children become children of this process."""
    while killed := [orphan for orphan in _children() if _send(orphan, signal.SIGKILL)]:
        for orphan in killed:
            os.waitpid(orphan, 0)


def _children() -> list[int]:
    return [child.pid for child in psutil.Process().children()]


def _send(process: int, number: int) -> bool:
    try:
        os.kill(process, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


if __name__ == "__main__":
    main()
