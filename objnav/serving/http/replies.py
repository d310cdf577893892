"""Decoding a request's body, and encoding answers and errors."""

from __future__ import annotations

import logging
from typing import Any, Callable, Mapping

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from objnav.core.errors import ObjnavError
from objnav.serving.http import inputs
from objnav.serving.wire.codecs import JSON, Codec, codec_for
from objnav.serving.wire.messages import ERROR_HEADER, ERROR_STATUS

log = logging.getLogger(__name__)

MAX_BODY_VALUES = 1_000_000  # a value of one byte can take a hundred once it is decoded


async def read_body(request: Request) -> Mapping[str, Any]:
    # Anything unlabelled is taken as JSON, which is what `curl -d` users mean.
    codec, data = codec_for(request.headers.get("content-type")) or JSON, await request.body()
    if codec.holds_more_than(data, MAX_BODY_VALUES):
        raise HTTPException(
            413,
            f"A request's body may hold {MAX_BODY_VALUES:,} values at most. "
            "Send images as arrays, not as lists of numbers.",
        )
    return inputs.mapping("The body", codec.decode(data) if data else None)


def reply_codec(request: Request) -> Codec:
    """Choose the answer's encoding: that of the request, unless a JSON or empty request asks for another."""
    sent, accepted = (codec_for(request.headers.get(name)) for name in ("content-type", "accept"))
    return sent if sent and sent is not JSON else accepted or JSON


class Reply(Response):
    """Sends an encoded message piece by piece, so that frames are not copied into one buffer."""

    def __init__(self, codec: Codec, message: Any) -> None:
        self._pieces = codec.encode(message)
        length = str(sum(map(len, self._pieces)))
        super().__init__(media_type=codec.media_type, headers={"Content-Length": length})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        for remaining, piece in zip(reversed(range(len(self._pieces))), self._pieces):
            await send({"type": "http.response.body", "body": piece, "more_body": remaining > 0})


def refusal_of(error: Exception) -> tuple[int, str | None, str]:
    """The status, the name of the class that a client should raise, and the detail."""
    if isinstance(error, HTTPException):
        return error.status_code, None, error.detail
    if not isinstance(error, ObjnavError):
        return 500, None, f"The server failed with {error!r:.300}. Its log has the traceback."
    kind = next((kind for kind in ERROR_STATUS if isinstance(error, kind)), None)
    return (ERROR_STATUS[kind], kind.__name__, str(error)) if kind else (502, None, str(error))


async def _refused(_request: Request, error: Exception) -> Response:
    status, kind, detail = refusal_of(error)
    headers = {ERROR_HEADER: kind} if kind else getattr(error, "headers", None)
    return Response(b"".join(JSON.encode({"detail": detail})), status, headers, JSON.media_type)


async def _hung_up(request: Request, _error: Exception) -> Response:
    log.warning("A client hung up in the middle of its request to %.100r.", request.scope["path"])
    return Response(status_code=400)


ERROR_HANDLERS: dict[Any, Callable[[Request, Any], Any]] = {
    ObjnavError: _refused,
    HTTPException: _refused,
    ClientDisconnect: _hung_up,
    Exception: _refused,
}
