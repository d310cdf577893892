"""A server in a child process, which cannot outlive this one."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import logging
import os
import signal
import subprocess
import tempfile
import threading
from typing import Any, Iterator, Mapping, TypeVar

from objnav.core.errors import ObjnavError, ServerError
from objnav.serving.client.client import Client
from objnav.serving.plan import ServerOptions, plan_server
from objnav.serving.wire.messages import error_class

log = logging.getLogger(__name__)

_START_SECONDS = 600
_STOP_SECONDS = 10
_LOG_TAIL_BYTES = 2000

AnyServer = TypeVar("AnyServer", bound="ServerProcess")


class ServerProcess:
    """A server on a free loopback port. It starts at once, and reading `url` waits until it is ready."""

    def __init__(self, options: ServerOptions, *, warns: bool = True) -> None:
        """With `warns`, what the server has to say about its episodes is logged here."""
        self.server_plan = plan_server(
            dataclasses.replace(options, host="127.0.0.1", port=0, allowed_hosts=())
        )
        self._warns = warns
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
        self._report: str | ObjnavError | None = None  # its URL, or why it has none
        self._query = threading.Lock()
        # In a session of its own it is spared Ctrl-C, and stops only when its parent is done with it.
        self.process = subprocess.Popen(
            self.server_plan.command("--supervised"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )

    def __enter__(self: AnyServer) -> AnyServer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        """The server's address. Reading it waits until the server has rendered a frame.

        It ends in a random token, unless `$OBJNAV_TOKEN` is set. Anyone who has this URL can use the server,
        so keep it out of logs and command lines.
        """
        with self._query:
            try:
                self._report = self._report or self._await_report()
            except ObjnavError as error:
                self._report = error
        if isinstance(self._report, ObjnavError):
            raise self._report
        return self._report

    def log_tail(self) -> str:
        """For objnav's own use: the end of what the server has printed."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        return self._log.read().decode(errors="replace").strip()

    def close(self) -> None:
        """Stop the server."""
        for pipe in (self.process.stdin, self.process.stdout, self._log):
            if pipe:
                pipe.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_SECONDS)
        self.process.kill()
        self.process.wait()

    def _await_report(self) -> str:
        watchdog = threading.Timer(_START_SECONDS, self.process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            line = self.process.stdout.readline() if self.process.stdout else b""
        finally:
            watchdog.cancel()
        if not line.startswith(b"{"):
            ending = ending_of(self.process) or "stopped"
            raise ServerError(
                f"The server in {self.server_plan.python} {ending} before it was ready:\n{self.log_tail()}"
            )
        report = json.loads(line)
        if "error" in report:
            raise (error_class(report["error"]) or ServerError)(report["detail"])
        for warning in report["warnings"] if self._warns else ():
            log.warning("%s", warning)
        return str(report["url"])


class LocalServer(ServerProcess):
    """Starts a server in a child process. Use it in a `with` block.

    The server stops at the end of the block, or when this process ends.

    Args:
        dataset: A corpus's name, or the path of a split's index file.
        split: The split. By default, the corpus's first staged split.
        data_root: Habitat's data folder. By default, `$OBJNAV_DATA` or `./data`.
        backend: "habitat", "embedded" or "auto".
        gpu: The number of the GPU that habitat renders on, or "cpu".
        overrides: Task settings to change, such as `max_steps`.
        task: The task of your own episode file.
        ground_truth: The file of ground-truth paths for nDTW, for your own VLN-CE episodes.
        preset: The name of a published method's settings.

    Raises:
        ObjnavError: If an argument is wrong, or the server cannot start.
    """

    def __init__(
        self,
        dataset: str | os.PathLike[str] | None = None,
        split: str | None = None,
        data_root: str | os.PathLike[str] | None = None,
        *,
        backend: str = "auto",
        gpu: int | str | None = None,
        overrides: Mapping[str, Any] | None = None,
        task: str | None = None,
        ground_truth: str | os.PathLike[str] | None = None,
        preset: str | None = None,
    ) -> None:
        data = {"dataset": dataset, "split": split, "data_root": data_root, "ground_truth": ground_truth}
        super().__init__(ServerOptions.of(overrides, preset, **data, backend=backend, gpu=gpu, task=task))


@contextlib.contextmanager
def local_client(
    options: ServerOptions, *, warns: bool = False, depth_units: str | None = None
) -> Iterator[Client]:
    """A client of a server that lives as long as the block."""
    server = ServerProcess(options, warns=warns)
    with server, Client(server.url, depth_units=depth_units) as client:
        yield client


def ending_of(process: subprocess.Popen[bytes]) -> str | None:
    """How a server that has fallen silent ended. None if it has not."""
    try:
        status = process.wait(1)
    except subprocess.TimeoutExpired:
        return None
    if status == -signal.SIGKILL:
        return "was killed (perhaps because memory ran out)"
    return f"crashed ({signal.strsignal(-status)})" if status < 0 else "stopped"
