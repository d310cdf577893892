"""A client's end of the shared-memory transport (see `wire.shared_memory`)."""

from __future__ import annotations

import contextlib
import mmap
import os
import socket
import sys
import weakref
from typing import Any

import numpy as np

from objnav.serving.wire.codecs import FRAMES
from objnav.serving.wire.shared_memory import (
    ANSWER_HEAD,
    MOST_KEPT_BYTES,
    OFFER,
    PACKET_BYTES,
    SLOTS,
    addresses,
    receive_answer,
)

_MOST_MAPPINGS = 64  # each holds a descriptor, for as long as anybody keeps a frame in it

_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_unforked: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()  # a child may hold frames in any others, unseen
if sys.platform == "linux":
    os.register_at_fork(before=_unforked.clear)


class _Slot:
    """Shared memory that the server may reuse, unless an array from its last message is still referenced."""

    def __init__(self) -> None:
        self._mapping: mmap.mmap | None = None
        self._lent: weakref.ref[np.ndarray] | None = None

    @property
    def room(self) -> int:
        return len(self._mapping) if self._mapping and self._mapping in _unforked else 0

    @property
    def is_free(self) -> bool:
        is_lent = self._lent is not None and self._lent() is not None
        return not is_lent and (self.room > 0 or len(_mappings) < _MOST_MAPPINGS)

    def map(self, descriptor: int) -> None:
        try:
            self._mapping = mmap.mmap(descriptor, 0)
        finally:
            os.close(descriptor)
        _mappings.add(self._mapping)
        _unforked.add(self._mapping)

    def lend(self, size: int) -> memoryview:
        assert self._mapping, "the server attaches it to the first answer"
        message = np.frombuffer(self._mapping, np.uint8, size)
        self._lent = weakref.ref(message)
        if len(self._mapping) > MOST_KEPT_BYTES:
            self._mapping = None
        return message.data


class SharedMemoryConnection:
    def __init__(self, connected: socket.socket, key: str) -> None:
        self.socket, self._key = connected, key
        self._slots = [_Slot() for _ in range(SLOTS)]

    @classmethod
    def connect(cls, offer: str, timeout: float) -> SharedMemoryConnection | None:
        """Connect through shared memory, or return None if the server is not on this host."""
        offered = OFFER.fullmatch(offer)
        if not offered:
            return None
        for address in addresses(offered[1]):
            connected = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            connected.settimeout(timeout)
            with contextlib.suppress(OSError):
                connected.connect(address)
                return cls(connected, offered[2])
            connected.close()
        return None

    def exchange(self, method: str, path: str, lease: str | None, body: bytes) -> tuple[int, Any] | None:
        """Return the answer's status and message, or None if the request is too large for this transport."""
        # The last slot's messages are copied out, so it is there however many frames the caller keeps.
        last = SLOTS - 1
        number = next((number for number in range(last) if self._slots[number].is_free), last)
        slot = self._slots[number]
        (request,) = FRAMES.encode([self._key, lease, method, path, body, number, slot.room])
        if len(request) > PACKET_BYTES:
            return None
        self.socket.send(request)
        packet, memory = receive_answer(self.socket)
        if memory is not None:
            slot.map(memory)
        status, size = ANSWER_HEAD.unpack_from(packet)
        if not size:
            return status, FRAMES.decode(bytearray(packet[ANSWER_HEAD.size :]))
        return status, FRAMES.decode(bytearray(slot.lend(size)) if number == last else slot.lend(size))

    def close(self) -> None:
        self.socket.close()
        self._slots = [_Slot() for _ in range(SLOTS)]
