"""A client's end of the shortcut (see `wire.shortcut`)."""

from __future__ import annotations

import contextlib
import mmap
import os
import socket
import struct
from typing import Any

from objnav.wire.codecs import FRAMES
from objnav.wire.shortcut import ANSWER_HEAD, OFFER, PACKET_BYTES, addresses

_DESCRIPTOR = struct.Struct("i")


class Shortcut:
    def __init__(self, connected: socket.socket, key: str) -> None:
        self.socket, self._key = connected, key
        self._shared = memoryview(b"")

    @classmethod
    def taking(cls, offer: str, timeout: float) -> Shortcut | None:
        """None if the server is not on this host."""
        if not (offered := OFFER.fullmatch(offer)):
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
        """The answer's status and message. None if the request is too large to go this way."""
        (request,) = FRAMES.encode([self._key, lease, method, path, body])
        if len(request) > PACKET_BYTES:
            return None
        self.socket.send(request)
        packet, attached, _, _ = self.socket.recvmsg(PACKET_BYTES, socket.CMSG_SPACE(_DESCRIPTOR.size))
        if not packet:
            raise ConnectionResetError("the server hung up")
        for _, _, descriptor in attached:
            self._map(*_DESCRIPTOR.unpack(descriptor))
        status, size = ANSWER_HEAD.unpack_from(packet)
        # A copy, so that a frame is the caller's own, to keep, to change or to fork with.
        return status, FRAMES.decode(bytearray(self._shared[:size] if size else packet[ANSWER_HEAD.size :]))

    def close(self) -> None:
        self.socket.close()
        self._shared = memoryview(b"")

    def _map(self, descriptor: int) -> None:
        try:
            self._shared = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))
        finally:
            os.close(descriptor)
