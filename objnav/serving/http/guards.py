"""Refuses requests that lack the token, are too large, or come from another website's page."""

from __future__ import annotations

import hmac
import ipaddress
import socket
from typing import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 64 << 20  # room for a panorama wired into a trigger
OPEN_PATHS = ("/health", "/ready")
_PRIVATE_SUFFIXES = (".localhost", ".internal", ".local")


def has_bearer_token(headers: Headers, token: str) -> bool:
    scheme, _, offered = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(offered.encode(), token.encode())


class Guard:
    """ASGI middleware that refuses requests without the token, from other sites, or over the size limit."""

    def __init__(
        self,
        app: ASGIApp,
        token: str | None = None,
        allowed_hosts: Iterable[str] = (),
        max_body_bytes: int = MAX_BODY_BYTES,
    ) -> None:
        self._app = app
        self._token = token
        self._allowed_hosts = {name.lower() for name in (*allowed_hosts, socket.gethostname())}
        self._max_body_bytes = max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._check(scope["path"], Headers(scope=scope))
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        return await self._app(scope, receive_within_limit, send)

    def _check(self, path: str, headers: Headers) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        foreign_origin = origin is not None and origin.partition("://")[2].lower() != host.lower()
        # Following a link to our own page is the one cross-site request that a person makes.
        is_link = path == "/" and headers.get("sec-fetch-dest") == "document"
        if foreign_origin or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link):
            raise HTTPException(403, "Requests from other websites' pages are refused. Use `objnav ui`.")
        if not self._token:
            self._check_host(host)
        elif path not in OPEN_PATHS and not has_bearer_token(headers, self._token):
            detail = "This server needs its token. Set OBJNAV_TOKEN, or send `Authorization: Bearer TOKEN`."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        self._check_size(int(headers.get("content-length", 0)))

    def _check_host(self, host: str) -> None:
        """Check the Host header.

        A page could point its own domain at this machine, and so pass as the same origin.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if "." in name and name not in self._allowed_hosts and not name.endswith(_PRIVATE_SUFFIXES):
                ipaddress.ip_address(name)
        except ValueError:
            detail = f"This server does not answer to {host!r:.80}. Start it with --allow-host and that name."
            raise HTTPException(403, detail) from None

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            raise HTTPException(
                413, f"A request's body may be {self._max_body_bytes:,} bytes at most. Send less."
            )
