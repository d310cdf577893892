"""A server's end of the shared-memory transport. It runs on the simulator's thread."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import hmac
import logging
import mmap
import os
import secrets
import socket
from pathlib import Path
from typing import Any, Callable, Optional, Sequence

from objnav.core.errors import InputError
from objnav.serving.http.replies import refusal_of
from objnav.serving.server.simulator_thread import SimulatorThread
from objnav.serving.wire.codecs import FRAMES, Buffer
from objnav.serving.wire.shared_memory import (
    ANSWER_HEAD,
    MOST_KEPT_BYTES,
    PACKET_BYTES,
    ROUTES,
    SLOTS,
    addresses,
    send_answer,
)

log = logging.getLogger(__name__)

MAX_CLIENTS = 64  # any more stay on HTTP

Answer = Callable[[str, str, Optional[str], Any], Any]  # takes the method, path, lease key and body


class SharedMemoryListener:
    def __init__(self, thread: SimulatorThread, port: int, answer: Answer) -> None:
        self._resources = contextlib.ExitStack()
        self._thread, self._answer, self._key = thread, answer, secrets.token_hex(16)
        self._clients: set[_Connection] = set()
        place = f"objnav-{hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]}-{port}-"
        name = place + secrets.token_hex(8)
        self.offer = f"{name} {self._key}"
        for address in addresses(name):
            try:
                self._listen(address, place)
            except OSError as error:
                log.warning(
                    "Cannot listen on %r (%s), so steps will use HTTP, which is slower.", address, error
                )

    def close(self) -> None:
        self._resources.close()

    def _listen(self, address: str, place: str) -> None:
        listener = self._resources.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        if address.startswith("\0"):
            listener.bind(address)
        else:
            file = Path(address)
            file.parent.mkdir(parents=True, exist_ok=True)
            for stale in file.parent.glob(f"{place}*"):  # of a server on this port that was killed
                stale.unlink(missing_ok=True)
            listener.bind(address)
            self._resources.callback(file.unlink, missing_ok=True)
        listener.listen()
        listener.setblocking(False)
        self._thread.watch(listener, lambda: self._accept(listener))

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            client = _Connection(listener.accept()[0])
            if len(self._clients) >= MAX_CLIENTS:
                client.close()
                return
            self._clients.add(client)
            self._thread.watch(client.socket, lambda: self._attend(client))

    def _attend(self, client: _Connection) -> None:
        try:
            key, lease, method, path, body, slot, room = FRAMES.decode(client.socket.recv(PACKET_BYTES))
            if not hmac.compare_digest(key, self._key) or (method, path) not in ROUTES:
                raise PermissionError
            client.send(*self._outcome(method, path, lease, body), slot, room)
        except (OSError, InputError, LookupError, ValueError, TypeError):  # gone, or no client of ours
            self._thread.unwatch(client.socket)
            self._clients.remove(client)
            client.close()

    def _outcome(
        self, method: str, path: str, lease: str | None, body: bytes
    ) -> tuple[int, Sequence[Buffer]]:
        try:
            return 200, FRAMES.encode(
                self._answer(method, path, lease, FRAMES.decode(body) if body else None)
            )
        except Exception as error:
            status, kind, detail = refusal_of(error)
            if status == 500:
                log.exception("%s %s failed.", method, path)
            return status, FRAMES.encode([kind, detail.encode(errors="backslashreplace")])


class _Connection:
    def __init__(self, connected: socket.socket) -> None:
        self.socket = connected
        connected.setblocking(False)  # a client that does not read must not hold up the simulator
        self._slots = [memoryview(b"")] * SLOTS

    def send(self, status: int, pieces: Sequence[Buffer], slot: int, room: int) -> None:
        """`room` is how much of that slot the client has mapped.

        If that is too little, the client gets a new slot.
        """
        size = sum(map(len, pieces))
        if ANSWER_HEAD.size + size <= PACKET_BYTES:
            send_answer(self.socket, [ANSWER_HEAD.pack(status, 0), *pieces])
            return
        with contextlib.ExitStack() as stack:
            memory = None
            if size > room:
                memory = _anonymous_file(size + PACKET_BYTES)  # with room for a longer document
                stack.callback(os.close, memory)
                # Through a mapping, each new page would cost a fault.
                with open(memory, "wb", closefd=False) as file:
                    file.writelines(pieces)
                self._slots[slot] = memoryview(mmap.mmap(memory, 0))
            else:
                start = 0
                for piece in pieces:
                    self._slots[slot][start : start + len(piece)] = piece
                    start += len(piece)
            send_answer(self.socket, [ANSWER_HEAD.pack(status, size)], memory)
        if len(self._slots[slot]) > MOST_KEPT_BYTES:
            self._slots[slot] = memoryview(b"")

    def close(self) -> None:
        self.socket.close()
        self._slots.clear()


def _anonymous_file(size: int) -> int:
    """Create shared memory outside /dev/shm, which is small in Docker.

    Conda's Pythons lack `os.memfd_create`.
    """
    descriptor: int = ctypes.CDLL(None).memfd_create(b"objnav-frames", 0)
    os.ftruncate(descriptor, size)  # which raises if there is none
    return descriptor
