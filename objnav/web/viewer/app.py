"""The viewer's routes."""

from __future__ import annotations

import json
import threading
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from objnav.analysis.reports.maps.colours import ASSETS
from objnav.analysis.reports.page.data import filter_choices, page_data
from objnav.analysis.reports.page.render import environment
from objnav.core.errors import InputError, Range
from objnav.serving.http import inputs
from objnav.serving.http.guards import Guard
from objnav.serving.http.replies import ERROR_HANDLERS
from objnav.web.viewer.opened_run import OpenedRun

_HERE = Path(__file__).parent
_WINNERS = ("only A succeeds", "only B succeeds", "both succeed", "neither succeeds")
_UNCACHED = {"Cache-Control": "no-store"}  # the next run on this port has the same addresses


class Viewer:
    def __init__(self, folders: Sequence[Path], backend: str, **how: Any) -> None:
        self._runs = [OpenedRun(folder, backend=backend, **how) for folder in folders]
        self._backend, self._lock = backend, threading.Lock()
        files = {tuple(sorted(run.scores.run.header["data"]["episode_files"].values())) for run in self._runs}
        if len(files) > 1:
            raise InputError(
                f"{folders[0]} and {folders[1]} are on different episodes. View each run separately."
            )

    def close(self) -> None:
        for run in self._runs:
            run.close()

    def app(self, allowed_hosts: Iterable[str]) -> Starlette:
        routes = [
            Route("/", self._page),
            self._query("episode", lambda run, name, _: run.episode(name)),
            self._query("frame", OpenedRun.frame),
            Mount("/assets", StaticFiles(directory=ASSETS)),
            Mount("/static", StaticFiles(directory=_HERE / "static")),
        ]
        guard = Middleware(Guard, allowed_hosts=allowed_hosts, max_body_bytes=0)
        return Starlette(routes=routes, middleware=[guard], exception_handlers=ERROR_HANDLERS)

    def _page(self, _request: Request) -> Response:
        with self._lock:
            for run in self._runs:
                run.refresh()
            runs = [run.scores for run in self._runs]
        filters = {**filter_choices(runs[0]), "winner": ("Winner", _WINNERS if len(runs) > 1 else ())}
        data = {"runs": [page_data(scores, None) for scores in runs], "winners": _WINNERS}
        page = environment(_HERE).get_template("viewer.html")
        text = page.render(runs=runs, filters=filters, data=data, backend=self._backend)
        return Response(text.encode(errors="replace"), headers=_UNCACHED, media_type="text/html")

    def _query(self, name: str, read: Callable[[OpenedRun, str, int], object]) -> Route:
        def endpoint(request: Request) -> Response:  # not async, so Starlette gives it a thread
            given = request.query_params
            number = inputs.number("run", given.get("run", 0), Range(0, len(self._runs) - 1, whole=True))
            step = inputs.number("step", given.get("step", 0), Range(0, 2**31, whole=True))
            with self._lock:
                answer = read(self._runs[number], given.get("episode", ""), step)
            return Response(json.dumps(answer), headers=_UNCACHED, media_type="application/json")

        return Route(f"/api/{name}", endpoint)
