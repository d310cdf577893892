"""The page's routes."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, Iterable

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from objnav.analysis.reports.maps.colours import ASSETS
from objnav.core.errors import Range
from objnav.serving.client import Client
from objnav.serving.http import inputs
from objnav.serving.http.guards import Guard
from objnav.serving.http.replies import ERROR_HANDLERS, read_body
from objnav.version import __version__
from objnav.web.live.controls import COMMANDS, Body, Controls
from objnav.web.live.own_agent import OwnAgent
from objnav.web.live.playback import Playback
from objnav.web.live.queries import QUERIES, LiveMap

_STATIC = Path(__file__).with_name("static")
_MAX_BODY_BYTES = 16 << 10


def create_app(
    server_url: str,
    model: str | None = None,
    allowed_hosts: Iterable[str] = (),
    agent: OwnAgent | None = None,
) -> Starlette:
    """Create the app. The server need not be running: requests that need it report an error until it is."""
    controls = Controls(server_url, model, agent)

    async def health(_request: Request) -> Response:
        return JSONResponse({"status": "ok", "name": "objnav-ui", "version": __version__})

    async def run(request: Request) -> Response:
        return JSONResponse(_news(controls.run, request))

    async def images(_request: Request) -> Response:
        return JSONResponse(controls.run.images() if controls.run else [])

    async def own_agent(_request: Request) -> Response:
        return JSONResponse(agent.name if agent else None)

    routes = [
        Route("/health", health),
        Route("/api/own-agent", own_agent),
        Route("/api/images", images),
        Route("/api/run", run),
        *(_query(read.__name__, read, server_url) for read in QUERIES),
        _query("map", LiveMap(), server_url),
        *(_command(getattr(controls, name)) for name in COMMANDS),
        Mount("/assets", StaticFiles(directory=ASSETS)),
        Mount("/", StaticFiles(directory=_STATIC, html=True)),
    ]
    guard = Middleware(Guard, allowed_hosts=allowed_hosts, max_body_bytes=_MAX_BODY_BYTES)
    return Starlette(routes=routes, middleware=[guard], exception_handlers=ERROR_HANDLERS)


def _news(run: Playback | None, request: Request) -> dict[str, Any] | None:
    seen = inputs.number("seen", request.query_params.get("seen", 0), Range(0, 2**53, whole=True))
    return run.describe(request.query_params.get("placement"), seen) if run else None


def _query(name: str, read: Callable[[Client], Any], server_url: str) -> Route:
    def endpoint(_request: Request) -> Response:  # not async, so Starlette gives it a thread
        with Client(server_url) as client:
            return JSONResponse(read(client))

    return Route(f"/api/{name}", endpoint)


def _command(command: Callable[[Body], None]) -> Route:
    async def endpoint(request: Request) -> Response:
        await run_in_threadpool(command, await read_body(request))
        return JSONResponse({})

    return Route(f"/api/{command.__name__}", endpoint, methods=["POST"])
