"""Receives reports of episodes that the hook could not write to its journal, as when the disk is full."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import msgspec

_READ_BYTES = 1 << 20  # more than a pipe holds


class Loss(msgspec.Struct):
    journal: str  # the file that ends in the middle of the episode; empty if none could be made
    episode: str  # SCENE/ID
    reason: str


class LossPipe:
    """A named pipe, which every process of the command can reach and which needs no disk space."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="objnav-")
        self.path = Path(self._folder.name) / "losses"
        os.mkfifo(self.path, 0o600)
        self._descriptor = os.open(self.path, os.O_RDWR | os.O_NONBLOCK)
        self._losses: list[Loss] = []

    def read(self) -> list[Loss]:
        """Return all the losses reported so far."""
        try:
            lines = os.read(self._descriptor, _READ_BYTES).splitlines()
        except BlockingIOError:
            lines = []
        self._losses += (msgspec.json.decode(line, type=Loss) for line in lines)
        return self._losses

    def close(self) -> None:
        os.close(self._descriptor)
        self._folder.cleanup()
