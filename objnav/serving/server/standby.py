"""Answering health checks while native code holds the interpreter, as habitat does to load a scene.

A small process shares the server's socket, and accepts on it only while the server's heartbeat is missing.
It answers the two checks itself, and relays any other connection to a second socket of the server's.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import socket
import subprocess
import sys
import threading
from typing import IO, Any, Callable, Iterator, cast

_BEAT_SECONDS = 0.2
_MISSING_SECONDS = 0.6
_BEAT, _READY = b".", b"r"
_CHUNK_BYTES = 1 << 16
# The checks need no token, but the clients of a private server put one before every path.
_CHECK = re.compile(rb"GET (/token-\w+)?/(?P<name>health|ready)[ ?]")


@contextlib.contextmanager
def standing_by(
    listener: socket.socket, back_door: socket.socket, health: Any
) -> Iterator[Callable[[], None]]:
    """Start the standby process.

    The server must accept on both sockets, answer /health with `health`, and call the returned function when
    it is ready.
    """
    arguments = (listener.fileno(), back_door.getsockname()[1], json.dumps(health))
    command = [sys.executable, "-I", "-S", __file__, *map(str, arguments)]
    ended = threading.Event()
    with subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], start_new_session=True
    ) as standby:

        def tell(news: bytes) -> None:
            with contextlib.suppress(BrokenPipeError, ValueError):  # the standby has ended
                cast(IO[bytes], standby.stdin).write(news)

        def beat() -> None:
            while not ended.wait(_BEAT_SECONDS):
                tell(_BEAT)

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield lambda: tell(_READY)
        finally:
            ended.set()
            standby.kill()


def main() -> None:
    """Run the standby process. It ends when stdin closes, so the port is freed as soon as the server dies."""
    listener, port, health = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), sys.argv[3]
    listener.setblocking(False)
    news, is_ready = _BEAT, False
    while news:
        if not select.select([0], [], [], _MISSING_SECONDS)[0]:
            while 0 not in select.select([0, listener.fileno()], [], [])[0]:
                with contextlib.suppress(OSError):  # the server woke, and took it
                    arguments = (listener.accept()[0], port, health, is_ready)
                    threading.Thread(target=_attend, args=arguments, daemon=True).start()
        news = os.read(0, _CHUNK_BYTES)
        is_ready = is_ready or _READY in news


def _attend(client: socket.socket, port: int, health: str, is_ready: bool) -> None:
    with client, contextlib.suppress(OSError):
        client.setblocking(True)
        request = client.recv(_CHUNK_BYTES)
        check = _CHECK.match(request)
        if not check:
            _relay(client, request, port)
        elif check["name"] == b"health":
            _answer(client, "200 OK", health)
        elif is_ready:
            _answer(client, "200 OK", '{"status": "ready"}')
        else:
            _answer(client, "503 Service Unavailable", '{"detail": "The simulator is starting."}')


def _answer(client: socket.socket, status: str, body: str) -> None:
    headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
    client.sendall(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}".encode())


def _relay(client: socket.socket, request: bytes, port: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.sendall(request)
        while True:
            for source in select.select([client, server], [], [])[0]:
                data = source.recv(_CHUNK_BYTES)
                if not data:
                    return
                (server if source is client else client).sendall(data)


if __name__ == "__main__":
    main()
