"""Keeps the other users of the host out of a server or a page (see `wire.private_url`)."""

from __future__ import annotations

import hmac

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from objnav.serving.http.guards import OPEN_PATHS, has_bearer_token

_REFUSAL = (
    "This server is private to the user who started it. Use its whole URL, including the /token-... part: "
    "the link that `objnav ui` or `objnav view` printed, or `LocalServer.url`."
)


class PrivateApp:
    """ASGI middleware that serves `app` under `/TOKEN`, or to a request with TOKEN as its bearer token.

    The app sees paths without the token, so its messages and logs cannot contain it.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        first_part, slash, rest = path[1:].partition("/")
        app = self._app
        if hmac.compare_digest(first_part.encode(), self._token.encode()):
            if slash:
                scope = {**scope, "path": f"/{rest}", "raw_path": None}
            else:
                # A page's relative links keep the token only if its address ends in a slash.
                app = RedirectResponse(f"{self._token}/")
        elif path not in OPEN_PATHS and not has_bearer_token(Headers(scope=scope), self._token):
            app = JSONResponse({"detail": _REFUSAL}, 401, {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)
