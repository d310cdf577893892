"""The routes: AgentCanvas's manifest protocol, and objnav's own beside it."""

from __future__ import annotations

from typing import Any, Callable, Iterable

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from objnav.episodes import EpisodeKey
from objnav.errors import InputError
from objnav.nodeset import inputs, inspection, panel
from objnav.nodeset.manager import Manager
from objnav.nodeset.nodesets import Nodeset
from objnav.server.calls import Call, CallRunner, with_png_images, within_pixel_limit
from objnav.server.guards import Guard
from objnav.server.lease import Lease
from objnav.server.replies import ERROR_HANDLERS, Reply, read_body, reply_codec
from objnav.server.simulator import SimulatorThread
from objnav.version import __version__
from objnav.wire.codecs import JSON
from objnav.wire.messages import LEASE_HEADER

MAX_CALLS = 16  # in one request to /calls
MAX_LEASE_SECONDS = 3600


def create_app(
    nodeset: Nodeset, simulator: SimulatorThread, token: str | None = None, allowed_hosts: Iterable[str] = ()
) -> Starlette:
    api = Api(nodeset, simulator)
    routes = [
        Route("/calls", api.calls, methods=["POST"]),
        Route("/call/{name}", api.call, methods=["POST"]),
        Route("/health", api.constant(health(nodeset))),
        Route("/ready", api.ready),
        Route("/manifest", api.constant(nodeset.manifest())),
        Route("/env-panel/info", api.constant(panel.info(nodeset))),
        Route("/env-panel/state", api.reader(panel.state)),
        Route("/env-panel/options/{field}", api.panel_options),
        Route("/env-panel/field/{field}", api.panel_field, methods=["POST"]),
        Route("/env-panel/action/{action}", api.panel_action, methods=["POST"]),
        Route("/containers/evict", api.evict, methods=["POST"]),
        Route(
            "/episodes", api.reader(lambda manager: [episode.listing() for episode in manager.split.episodes])
        ),
        Route("/episode", api.reader(Manager.status)),
        Route("/episode", api.seat, methods=["POST"]),
        Route("/episode/record", api.reader(lambda manager: manager.placement.record())),
        Route("/episode/map", api.reader(inspection.map_geometry)),
        Route("/episode/navmesh", api.reader(inspection.navmesh_file)),
        Route("/episode/oracle", api.oracle, methods=["POST"]),
        Route("/configure", api.configure, methods=["POST"]),
        Route("/provenance", api.reader(inspection.provenance)),
        Route("/lease", api.lease, methods=["GET", "POST", "DELETE"]),
    ]
    guard = Middleware(Guard, token=token, allowed_hosts=allowed_hosts)
    return Starlette(routes=routes, middleware=[guard], exception_handlers=ERROR_HANDLERS)


def health(nodeset: Nodeset) -> dict[str, str]:
    return {"status": "ok", "name": nodeset.name, "version": __version__}


class Api:
    def __init__(self, nodeset: Nodeset, simulator: SimulatorThread) -> None:
        self._nodeset = nodeset
        self._simulator = simulator
        self._lease = Lease()
        self._runner = CallRunner()

    def constant(self, message: Any) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            return Reply(reply_codec(request), message)

        return endpoint

    def reader(self, job: Callable[[Manager], Any]) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            return await self._simulate(request, job, changes_state=False)

        return endpoint

    async def ready(self, request: Request) -> Response:
        if not self._simulator.is_ready:
            return JSONResponse({"detail": "The simulator has not rendered a frame yet."}, 503)
        return Reply(reply_codec(request), {"status": "ready"})

    async def call(self, request: Request) -> Response:
        call = Call.parse(self._nodeset, request.path_params["name"], await read_body(request))
        return await self._simulate(
            request,
            lambda manager: {
                "outputs": self._outputs(request, manager, next(within_pixel_limit(manager, [call])))
            },
            changes_state=call.node.changes_state,
        )

    async def calls(self, request: Request) -> Response:
        listed = (await read_body(request)).get("calls")
        if not isinstance(listed, list) or len(listed) > MAX_CALLS:
            raise InputError(f"calls must be a list of at most {MAX_CALLS} objects, each with a node's name.")
        bodies = [inputs.mapping("Each call", body) for body in listed]
        calls = [Call.parse(self._nodeset, body.get("name"), body) for body in bodies]
        return await self._simulate(
            request,
            lambda manager: {
                "outputs": [
                    self._outputs(request, manager, call) for call in within_pixel_limit(manager, calls)
                ]
            },
            changes_state=any(call.node.changes_state for call in calls),
        )

    async def panel_options(self, request: Request) -> Response:
        field = request.path_params["field"]
        return await self._simulate(
            request, lambda manager: panel.options(manager, field), changes_state=False
        )

    async def panel_field(self, request: Request) -> Response:
        field, value = request.path_params["field"], (await read_body(request)).get("value")
        return await self._simulate(request, lambda manager: panel.set_field(manager, field, value))

    async def panel_action(self, request: Request) -> Response:
        return await self._simulate(
            request, lambda manager: panel.act(manager, request.path_params["action"])
        )

    async def evict(self, request: Request) -> Response:
        return Reply(reply_codec(request), {"evicted": 0, "key": (await read_body(request)).get("key")})

    async def seat(self, request: Request) -> Response:
        body = await read_body(request)

        def job(manager: Manager) -> Any:
            if "scene" in body:
                key = EpisodeKey(inputs.text("scene", body["scene"]), str(body.get("episode_id")))
                manager.seat(manager.split.find(key))
            else:
                manager.seat(manager.split.at(body.get("index")))
            return manager.status()

        return await self._simulate(request, job)

    async def oracle(self, request: Request) -> Response:
        return await self._simulate(
            request, lambda manager: {"action": int(manager.placement.oracle_action())}
        )

    async def configure(self, request: Request) -> Response:
        body = await read_body(request)
        dataset, split = (
            None if body.get(key) is None else inputs.text(key, body[key]) for key in ("dataset", "split")
        )
        overrides = None if body.get("overrides") is None else inputs.mapping("overrides", body["overrides"])

        def job(manager: Manager) -> Any:
            manager.load(dataset, split, overrides)
            return manager.status()

        return await self._simulate(request, job)

    async def lease(self, request: Request) -> Response:
        key = request.headers.get(LEASE_HEADER)
        if request.method == "POST":
            body = await read_body(request)
            holder = inputs.text("holder", body.get("holder"))[:200]
            seconds = inputs.number("seconds", body.get("seconds", 60), 0.1, MAX_LEASE_SECONDS)
            self._lease.take(inputs.text(f"The {LEASE_HEADER} header", key), holder, seconds)
        elif request.method == "DELETE":
            self._lease.release(key)
        return Reply(reply_codec(request), self._lease.describe())

    def _outputs(self, request: Request, manager: Manager, call: Call) -> Any:
        outputs = self._runner.run(manager, call)
        return with_png_images(call.node, outputs) if reply_codec(request) is JSON else outputs

    async def _simulate(
        self, request: Request, job: Callable[[Manager], Any], *, changes_state: bool = True
    ) -> Response:
        key = request.headers.get(LEASE_HEADER)
        if changes_state:
            self._lease.require(key)
        is_watcher = self._lease.excludes(key)

        def run(manager: Manager) -> Response:
            aids = set(manager.placement.aids)
            try:
                return Reply(reply_codec(request), job(manager))
            finally:
                if is_watcher:  # what an onlooker reads is no aid to the holder's agent
                    manager.placement.aids = aids

        with self._lease.paused_for(key):
            return await self._simulator.run(run)
