"""The routes: AgentCanvas's manifest protocol, and objnav's own beside it."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import Any, Callable, Iterable

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from objnav.episodes import EpisodeKey
from objnav.errors import InputError, Range
from objnav.server import inputs
from objnav.server.agentcanvas import panel
from objnav.server.agentcanvas.node import Values
from objnav.server.agentcanvas.nodeset import Nodeset
from objnav.server.calls import Call, CallRunner, with_png_images, within_pixel_limit
from objnav.server.guards import Guard
from objnav.server.lease import Lease
from objnav.server.replies import ERROR_HANDLERS, Reply, read_body, reply_codec
from objnav.server.simulator_thread import SimulatorThread
from objnav.simulation import inspection
from objnav.simulation.simulator import Simulator
from objnav.version import __version__
from objnav.wire.codecs import JSON
from objnav.wire.messages import LEASE_HEADER, EpisodeStatus

MAX_CALLS = 16  # in one request to /calls
MAX_LEASE_SECONDS = 3600


def create_app(
    nodeset: Nodeset, thread: SimulatorThread, token: str | None = None, allowed_hosts: Iterable[str] = ()
) -> Starlette:
    api = Api(nodeset, thread)
    routes = [
        Route("/calls", api.calls, methods=["POST"]),
        Route("/call/{name}", api.call, methods=["POST"]),
        Route("/health", api.constant(health(nodeset))),
        Route("/ready", api.ready),
        Route("/manifest", api.constant(nodeset.manifest())),
        Route("/env-panel/info", api.constant(panel.info(nodeset))),
        api.get("/env-panel/state", panel.state),
        api.get("/env-panel/options/{field}", panel.options),
        api.post("/env-panel/field/{field}", panel.set_field),
        api.post("/env-panel/action/{action}", panel.act),
        Route("/containers/evict", api.evict, methods=["POST"]),
        api.get("/episodes", lambda simulator: simulator.split.listings()),
        api.get("/episodes/starts", lambda simulator: simulator.split.listings(with_starts=True)),
        api.get("/episode", Simulator.status),
        api.post("/episode", _seat),
        api.get("/episode/record", inspection.record),
        api.get("/episode/map", inspection.map_geometry),
        api.get("/episode/navmesh", inspection.navmesh_file),
        api.post("/episode/oracle", lambda simulator, body: {"action": int(simulator.live.oracle_action())}),
        api.post("/configure", _configure),
        api.get("/provenance", inspection.provenance),
        Route("/lease", api.lease, methods=["GET", "POST", "DELETE"]),
    ]
    guard = Middleware(Guard, token=token, allowed_hosts=allowed_hosts)
    return Starlette(routes=routes, middleware=[guard], exception_handlers=ERROR_HANDLERS)


def health(nodeset: Nodeset) -> dict[str, str]:
    return {"status": "ok", "name": nodeset.name, "version": __version__}


def _seat(simulator: Simulator, body: Values) -> EpisodeStatus:
    if "scene" in body:
        key = EpisodeKey(inputs.text("scene", body["scene"]), str(body.get("episode_id")))
        simulator.seat(simulator.split.find(key))
    else:
        simulator.seat(simulator.split.at(body.get("index")))
    return simulator.status()


def _configure(simulator: Simulator, body: Values) -> EpisodeStatus:
    checks = {"dataset": inputs.text, "split": inputs.text, "overrides": inputs.mapping}
    given: Values = {key: check(key, body[key]) for key, check in checks.items() if body.get(key) is not None}
    simulator.load(**given)
    return simulator.status()


class Api:
    def __init__(self, nodeset: Nodeset, thread: SimulatorThread) -> None:
        self._nodeset = nodeset
        self._thread = thread
        self._lease = Lease()
        self._runner = CallRunner()

    def constant(self, message: Any) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            return Reply(reply_codec(request), message)

        return endpoint

    def get(self, path: str, job: Callable[..., Any]) -> Route:
        """`job` takes the simulator and the path's parameters, and changes nothing."""

        async def endpoint(request: Request) -> Response:
            return await self._simulate(request, partial(job, **request.path_params), changes_state=False)

        return Route(path, endpoint)

    def post(self, path: str, job: Callable[..., Any]) -> Route:
        """`job` takes the simulator, the `body` and the path's parameters."""

        async def endpoint(request: Request) -> Response:
            bound = partial(job, body=await read_body(request), **request.path_params)
            return await self._simulate(request, bound, changes_state=True)

        return Route(path, endpoint, methods=["POST"])

    async def ready(self, request: Request) -> Response:
        if not self._thread.is_ready:
            return JSONResponse({"detail": "The simulator has not rendered a frame yet."}, 503)
        return Reply(reply_codec(request), {"status": "ready"})

    async def call(self, request: Request) -> Response:
        call = Call.parse(self._nodeset, request.path_params["name"], await read_body(request))
        return await self._run(request, [call], itemgetter(0))

    async def calls(self, request: Request) -> Response:
        listed = (await read_body(request)).get("calls")
        if not isinstance(listed, list) or len(listed) > MAX_CALLS:
            raise InputError(f"calls must be a list of at most {MAX_CALLS} objects, each with a node's name.")
        bodies = [inputs.mapping("Each call", body) for body in listed]
        calls = [Call.parse(self._nodeset, body.get("name"), body) for body in bodies]
        return await self._run(request, calls, list)

    async def evict(self, request: Request) -> Response:
        return Reply(reply_codec(request), {"evicted": 0, "key": (await read_body(request)).get("key")})

    async def lease(self, request: Request) -> Response:
        key = request.headers.get(LEASE_HEADER)
        if request.method == "POST":
            body = await read_body(request)
            holder = inputs.text("holder", body.get("holder"))[:200]
            seconds = inputs.number("seconds", body.get("seconds", 60), Range(0.1, MAX_LEASE_SECONDS))
            self._lease.take(inputs.text(f"The {LEASE_HEADER} header", key), holder, seconds)
        elif request.method == "DELETE":
            self._lease.release(key)
        return Reply(reply_codec(request), self._lease.describe())

    async def _run(self, request: Request, calls: list[Call], shaped: Callable[[list[Any]], Any]) -> Response:
        def outputs_of(simulator: Simulator, call: Call) -> Any:
            outputs = self._runner.run(simulator, call)
            return with_png_images(call.node, outputs) if reply_codec(request) is JSON else outputs

        def job(simulator: Simulator) -> Any:
            allowed = within_pixel_limit(simulator, calls)
            return {"outputs": shaped([outputs_of(simulator, call) for call in allowed])}

        return await self._simulate(request, job, any(call.node.moves or call.node.resets for call in calls))

    async def _simulate(
        self, request: Request, job: Callable[[Simulator], Any], changes_state: bool
    ) -> Response:
        key = request.headers.get(LEASE_HEADER)
        if changes_state:
            self._lease.require(key)
        is_watcher = self._lease.excludes(key)

        def run(simulator: Simulator) -> Response:
            aids = set(simulator.live.aids)
            try:
                return Reply(reply_codec(request), job(simulator))
            finally:
                if is_watcher:  # what an onlooker reads is no aid to the holder's agent
                    simulator.live.aids = aids

        with self._lease.paused_for(key):
            return await self._thread.run(run)
