"""One kept-alive HTTP connection, with a server's errors turned back into exceptions."""

from __future__ import annotations

import http.client
import json
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from objnav.errors import InputError, ObjnavError, ServerError
from objnav.wire.codecs import FRAMES, codec_for
from objnav.wire.messages import ERROR_HEADER, error_class

_RETRY_DELAYS = (0.0, 0.2)
_CALLERS_FAULTS = (401, 403, 404, 413)


class Transport:
    """Built on `http.client`, which reads a frame straight into the arrays' memory; `requests` copies it."""

    def __init__(self, url: str, token: str | None, timeout: float) -> None:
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
        self.headers = {"Content-Type": FRAMES.media_type}
        if token:
            if not (token.isascii() and token.isprintable()):
                raise InputError("The server's token must be printable ASCII. Check OBJNAV_TOKEN.")
            self.headers["Authorization"] = f"Bearer {token}"
        self._lock = threading.Lock()

    def request(self, method: str, path: str, message: Any = None) -> Any:
        """A broken connection is tried again: with steps numbered, every route is idempotent."""
        try:
            body = None if message is None else b"".join(FRAMES.encode(message))
        except TypeError as error:
            raise InputError(
                f"Cannot send this to {path}: {error}. Use plain values or numpy arrays."
            ) from error
        with self._lock:
            delays = iter(_RETRY_DELAYS)
            while True:
                try:
                    response, data = self._exchange(method, path, body)
                    break
                except (OSError, http.client.HTTPException) as error:
                    delay = next(delays, None)
                    if delay is None or not isinstance(error, (ConnectionError, http.client.IncompleteRead)):
                        raise ServerError(
                            f"No answer from {self.url} ({error}). Check that `objnav serve` runs there."
                        ) from error
                    time.sleep(delay)
        if response.status != 200:
            raise self._error(response, data)
        codec = codec_for(response.getheader("Content-Type"))
        if codec is None:
            raise ServerError(f"{self.url} is not an objnav server. Check the host and the port.")
        return codec.decode(data)

    def close(self) -> None:
        self._connection.close()

    def _exchange(
        self, method: str, path: str, body: bytes | None
    ) -> tuple[http.client.HTTPResponse, bytearray]:
        try:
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

    def _error(self, response: http.client.HTTPResponse, data: bytearray) -> ObjnavError:
        try:
            detail = json.loads(data)["detail"]
        except (ValueError, KeyError, TypeError):
            return ServerError(
                f"{self.url} answered {response.status} {response.reason}. Is it an objnav server?"
            )
        default = InputError if response.status in _CALLERS_FAULTS else ServerError
        return (error_class(response.getheader(ERROR_HEADER)) or default)(detail)
