"""One kept-alive connection, by HTTP or shared memory. It turns error replies back into exceptions."""

from __future__ import annotations

import contextlib
import errno
import http.client
import json
import socket
import sys
import threading
import time
from typing import Any, Tuple
from urllib.parse import urlsplit

from objnav.core.errors import InputError, ObjnavError, ServerError
from objnav.serving.client.shared_memory import SharedMemoryConnection
from objnav.serving.wire.codecs import FRAMES, codec_for
from objnav.serving.wire.messages import ERROR_HEADER, LEASE_HEADER, error_class
from objnav.serving.wire.private_url import hide_tokens
from objnav.serving.wire.shared_memory import OFFER_HEADER, ROUTES

_RETRY_DELAYS = (0.0, 0.2)
_PROXY_DELAYS = (0.1, 0.2, 0.4, 0.8, 1.5, 3.0)
_PROXY_FAULTS = (502, 503, 504)
_CALLERS_FAULTS = (401, 403, 404, 413)

_Reply = Tuple[http.client.HTTPResponse, bytearray]


class Transport:
    """Built on `http.client`, which reads a frame straight into the arrays' memory; `requests` copies it."""

    def __init__(self, url: str, token: str | None, timeout: float, silence: int | None = None) -> None:
        """If `silence` is given, give up after that many seconds on a host whose kernel does not answer."""
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            kind = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}[parts.scheme]
            if not parts.hostname or parts.username:
                raise ValueError
            self._connection = kind(parts.hostname, parts.port, timeout=timeout)
        except (ValueError, KeyError, http.client.InvalidURL):
            raise InputError(
                "A server's URL must look like http://127.0.0.1:8000, with any token in OBJNAV_TOKEN."
            ) from None
        self._prefix = parts.path.rstrip("/")
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self.display_url = hide_tokens(self.url)
        self.headers = {"Content-Type": FRAMES.media_type}
        if token:
            if not (token.isascii() and token.isprintable()):
                raise InputError("The server's token must be printable ASCII. Check OBJNAV_TOKEN.")
            self.headers["Authorization"] = f"Bearer {token}"
        self._timeout, self._silence = timeout, silence
        self._lock = threading.Lock()
        self._aborted = threading.Event()
        self._shared_memory: SharedMemoryConnection | None = None
        self._offer = ""  # the last, which is tried once

    def request(self, method: str, path: str, message: Any = None) -> Any:
        """Send a request, retrying after network faults. Steps are numbered, so every route is idempotent."""
        try:
            body = None if message is None else b"".join(FRAMES.encode(message))
        except TypeError as error:
            raise InputError(
                f"Cannot send this to {path}: {error}. Use plain values or numpy arrays."
            ) from error
        with self._lock:
            if answer := self._send_by_shared_memory(method, path, body):
                status, message = answer
                if status != 200:
                    raise _error(status, message[0], message[1].decode())
                return message
            response, data = self._past_proxy_faults(method, path, body)
            if (method, path) in ROUTES:
                self._consider(response.getheader(OFFER_HEADER))
        if response.status != 200:
            raise self._refusal(response, data)
        codec = codec_for(response.getheader("Content-Type"))
        if codec is None:
            raise ServerError(f"{self.display_url} is not an objnav server. Check the host and the port.")
        return codec.decode(data)

    def close(self) -> None:
        self._connection.close()
        self._close_shared_memory()
        self._offer = ""

    def abort(self) -> None:
        """Fail the request in progress, and all later ones. Any thread may call this."""
        self._aborted.set()
        shared_memory = self._shared_memory
        for connected in filter(
            None, (self._connection.sock, shared_memory.socket if shared_memory else None)
        ):
            with contextlib.suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)

    def _consider(self, offer: str | None) -> None:
        if offer and offer != self._offer:
            self._close_shared_memory()
            self._offer, self._shared_memory = offer, SharedMemoryConnection.connect(offer, self._timeout)

    def _send_by_shared_memory(self, method: str, path: str, body: bytes | None) -> tuple[int, Any] | None:
        """Try shared memory.

        None means that HTTP must be used, which also finds a server that has restarted.
        """
        if not self._shared_memory or (method, path) not in ROUTES or self._aborted.is_set():
            return None
        try:
            return self._shared_memory.exchange(method, path, self.headers.get(LEASE_HEADER), body or b"")
        except BaseException as error:
            self._close_shared_memory()  # half an exchange would confuse the next one
            if isinstance(error, socket.timeout):
                raise self._unanswered(error) from error
            if isinstance(error, OSError):
                return None
            raise

    def _close_shared_memory(self) -> None:
        shared_memory, self._shared_memory = self._shared_memory, None
        if shared_memory:
            shared_memory.close()

    def _unanswered(self, error: Exception) -> ServerError:
        return ServerError(
            f"No answer from {self.display_url} ({error}). Check that `objnav serve` runs there."
        )

    def _past_proxy_faults(self, method: str, path: str, body: bytes | None) -> _Reply:
        deadline = time.monotonic() + self._timeout
        for delay in (*_PROXY_DELAYS, None):
            response, data = self._past_broken_connections(method, path, body)
            is_from_proxy = response.status in _PROXY_FAULTS and _detail(data) is None
            if not is_from_proxy or delay is None or time.monotonic() + delay > deadline:
                break
            self._aborted.wait(delay)
        return response, data

    def _past_broken_connections(self, method: str, path: str, body: bytes | None) -> _Reply:
        delays = iter(_RETRY_DELAYS)
        while True:
            try:
                return self._exchange(method, path, body)
            except (OSError, http.client.HTTPException) as error:
                delay = next(delays, None)
                if delay is None or not _is_broken(error) or self._aborted.wait(delay):
                    raise self._unanswered(error) from error

    def _exchange(self, method: str, path: str, body: bytes | None) -> _Reply:
        try:
            if self._silence and not self._connection.sock and not self._aborted.is_set():
                self._connect_watchfully(self._silence)
            if self._aborted.is_set():
                raise ConnectionAbortedError("the request was cancelled")
            self._connection.request(method, self._prefix + path, body, self.headers)
            response = self._connection.getresponse()
            if not response.length:
                return response, bytearray(response.read())
            data = bytearray(response.length)
            if response.readinto(data) < len(data):
                raise http.client.IncompleteRead(b"")
            return response, data
        except BaseException:
            self._connection.close()  # half an exchange would confuse the next one
            raise

    def _connect_watchfully(self, seconds: int) -> None:
        self._connection.timeout = min(seconds, self._timeout)
        self._connection.connect()
        connected = self._connection.sock
        connected.settimeout(self._timeout)
        connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if sys.platform == "linux":
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 1)
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * seconds)

    def _refusal(self, response: http.client.HTTPResponse, data: bytearray) -> ObjnavError:
        detail = _detail(data)
        if detail is None:
            doubt = "Is an objnav server running behind it?"
            if response.status not in _PROXY_FAULTS:
                doubt = "Is it an objnav server?"
            return ServerError(f"{self.display_url} answered {response.status} {response.reason}. {doubt}")
        return _error(response.status, response.getheader(ERROR_HEADER), detail)


def _error(status: int, kind: str | None, detail: str) -> ObjnavError:
    return (error_class(kind) or (InputError if status in _CALLERS_FAULTS else ServerError))(detail)


def _detail(data: bytearray) -> Any:
    """Read an objnav server's error message, or return None if something else answered."""
    try:
        return json.loads(data)["detail"]
    except (ValueError, KeyError, TypeError):
        return None


def _is_broken(error: Exception) -> bool:
    """Whether the connection was lost, not just slow.

    ETIMEDOUT comes from the kernel; our timeout has no errno.
    """
    timed_out = isinstance(error, OSError) and error.errno == errno.ETIMEDOUT
    return timed_out or isinstance(error, (ConnectionError, http.client.IncompleteRead))
