"""The shared-memory transport, which lets a client on the server's host take steps without HTTP.

An HTTP answer offers the name of a Unix socket and a key. Each request and each answer is then one packet,
and a large answer's message is in shared memory. That memory has no name, so it is freed when the processes
end. It is divided into slots, and each request names a slot that the client no longer uses.
"""

from __future__ import annotations

import os
import re
import socket
import struct
import sys
from pathlib import Path
from typing import Sequence

from objnav.serving.wire.codecs import Buffer

OFFER_HEADER = "X-Objnav-Shortcut"
OFFER = re.compile(r"(objnav-[0-9a-f-]{1,60}) ([0-9a-f]{32})")  # so a server can name no other socket
SOCKETS_VARIABLE = "OBJNAV_SOCKETS"

# The routes of an episode's loop. Any other goes over HTTP, as does a request that no packet holds.
ROUTES = {
    ("POST", "/calls"),
    ("POST", "/episode"),
    ("POST", "/episode/oracle"),
    ("GET", "/episode"),
}
PACKET_BYTES = 1 << 14
SLOTS = 4  # for each connection
MOST_KEPT_BYTES = 1 << 24  # a larger slot, as for a panorama, is used once
ANSWER_HEAD = struct.Struct("=QQ")  # the HTTP status; the message's size in shared memory, or 0 if it follows
_DESCRIPTOR = struct.Struct("i")


def send_answer(connected: socket.socket, pieces: Sequence[Buffer], memory: int | None = None) -> None:
    """Send a packet.

    `memory` is the descriptor of a new slot. Servers may run Python 3.8, which lacks `send_fds`.
    """
    attached = [] if memory is None else [(socket.SOL_SOCKET, socket.SCM_RIGHTS, _DESCRIPTOR.pack(memory))]
    connected.sendmsg(pieces, attached)


def receive_answer(connected: socket.socket) -> tuple[bytes, int | None]:
    packet, attached, _, _ = connected.recvmsg(PACKET_BYTES, socket.CMSG_SPACE(_DESCRIPTOR.size))
    if not packet:
        raise ConnectionResetError("the server hung up")
    return packet, _DESCRIPTOR.unpack(attached[0][2])[0] if attached else None


def addresses(name: str) -> list[str]:
    """List the socket's addresses.

    An abstract one serves one network namespace, and a file serves containers.
    """
    folder = os.environ.get(SOCKETS_VARIABLE)
    if sys.platform != "linux" or folder == "off":
        return []
    return [f"\0{name}", *([str(Path(folder, name).expanduser())] if folder else [])]
