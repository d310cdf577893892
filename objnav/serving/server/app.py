"""The routes: AgentCanvas's manifest protocol, and objnav's own routes."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import Any, Callable, Iterable, NamedTuple

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from objnav.benchmarks.episodes import EpisodeKey
from objnav.core.errors import DataError, InputError, Range
from objnav.serving.http import inputs
from objnav.serving.http.guards import Guard
from objnav.serving.http.replies import ERROR_HANDLERS, Reply, read_body, reply_codec
from objnav.serving.server import inspection
from objnav.serving.server.agentcanvas import panel
from objnav.serving.server.agentcanvas.node import Values
from objnav.serving.server.agentcanvas.nodeset import Nodeset
from objnav.serving.server.calls import Call, CallRunner, with_png_images, within_pixel_limit
from objnav.serving.server.lease import Lease
from objnav.serving.server.simulator import Simulator
from objnav.serving.server.simulator_thread import SimulatorThread
from objnav.serving.wire.codecs import FRAMES, JSON, Codec
from objnav.serving.wire.messages import LEASE_HEADER, PROTOCOL, EpisodeStatus, Health
from objnav.serving.wire.shared_memory import OFFER_HEADER
from objnav.version import __version__

MAX_CALLS = 16  # in one request to /calls
MAX_LEASE_SECONDS = 3600


class _Job(NamedTuple):
    run: Callable[[Simulator], Any]
    changes_state: bool


def create_app(api: Api, token: str | None = None, allowed_hosts: Iterable[str] = ()) -> Starlette:
    nodeset = api.nodeset
    routes = [
        Route("/calls", api.calls, methods=["POST"]),
        Route("/call/{name}", api.call, methods=["POST"]),
        Route("/health", api.constant(health(nodeset))),
        Route("/ready", api.ready),
        Route("/manifest", api.constant(nodeset.manifest())),
        Route("/env-panel/info", api.constant(panel.info(nodeset))),
        Route("/containers/evict", api.evict, methods=["POST"]),
        Route("/lease", api.lease, methods=["GET", "POST", "DELETE"]),
        *(api.route(method, path) for method, path in _WORK),
    ]
    guard = Middleware(Guard, token=token, allowed_hosts=allowed_hosts)
    return Starlette(routes=routes, middleware=[guard], exception_handlers=ERROR_HANDLERS)


def health(nodeset: Nodeset) -> Health:
    return {"status": "ok", "name": nodeset.name, "version": __version__, "protocol": PROTOCOL}


def _load_episode(simulator: Simulator, body: Values) -> EpisodeStatus:
    if "scene" in body:
        key = EpisodeKey(inputs.text("scene", body["scene"]), str(body.get("episode_id")))
        simulator.load_episode(simulator.split.find(key))
    else:
        simulator.load_episode(simulator.split.at(body.get("index")))
    return simulator.status()


def _ask_oracle(simulator: Simulator, body: Values) -> Values:
    return {"action": int(simulator.live.oracle_action())}


def _configure(simulator: Simulator, body: Values) -> EpisodeStatus:
    checks = {"dataset": inputs.text, "split": inputs.text, "overrides": inputs.mapping}
    given: Values = {key: check(key, body[key]) for key, check in checks.items() if body.get(key) is not None}
    simulator.load(**given)
    return simulator.status()


# Each takes the simulator and its path's parameters. A POST takes the `body` too, and needs the lease.
_WORK: dict[tuple[str, str], Callable[..., Any]] = {
    ("GET", "/env-panel/state"): panel.state,
    ("GET", "/env-panel/options/{field}"): panel.options,
    ("POST", "/env-panel/field/{field}"): panel.set_field,
    ("POST", "/env-panel/action/{action}"): panel.act,
    ("GET", "/episodes"): lambda simulator: simulator.split.listings(),
    ("GET", "/episodes/starts"): lambda simulator: simulator.split.listings(with_starts=True),
    ("GET", "/episode"): Simulator.status,
    ("POST", "/episode"): _load_episode,
    ("GET", "/episode/record"): inspection.record,
    ("GET", "/episode/map"): inspection.map_geometry,
    ("GET", "/episode/navmesh"): inspection.navmesh_file,
    ("POST", "/episode/oracle"): _ask_oracle,
    ("POST", "/configure"): _configure,
    ("GET", "/provenance"): inspection.provenance,
}


def _job_for(method: str, path: str, body: Values, **parameters: str) -> _Job:
    work = partial(_WORK[method, path], **parameters)
    return (
        _Job(work, changes_state=False)
        if method == "GET"
        else _Job(partial(work, body=body), changes_state=True)
    )


class Api:
    def __init__(self, nodeset: Nodeset, thread: SimulatorThread) -> None:
        self.nodeset = nodeset
        self.offer: str | None = None  # of the shared-memory transport
        self._thread = thread
        self._lease = Lease()
        self._runner = CallRunner()

    def constant(self, message: Any) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            return Reply(reply_codec(request), message)

        return endpoint

    def route(self, method: str, path: str) -> Route:
        async def endpoint(request: Request) -> Response:
            body = {} if method == "GET" else await read_body(request)
            return await self._simulate(request, _job_for(method, path, body, **request.path_params))

        return Route(path, endpoint, methods=[method])

    async def ready(self, request: Request) -> Response:
        if not self._thread.is_ready:
            return JSONResponse({"detail": "The simulator has not rendered a frame yet."}, 503)
        return Reply(reply_codec(request), {"status": "ready"})

    async def call(self, request: Request) -> Response:
        call = Call.parse(self.nodeset, request.path_params["name"], await read_body(request))
        return await self._simulate(request, self._job_for_calls([call], reply_codec(request), itemgetter(0)))

    async def calls(self, request: Request) -> Response:
        calls = self._calls_in(await read_body(request))
        return await self._simulate(request, self._job_for_calls(calls, reply_codec(request), list))

    def answer_at_once(self, method: str, path: str, key: str | None, body: Any) -> Any:
        """Handle one of the shared-memory routes. Call this on the simulator's thread."""
        body = inputs.mapping("The body", body)
        if path == "/calls":
            job = self._job_for_calls(self._calls_in(body), FRAMES, list)
        else:
            job = _job_for(method, path, body)
        run = self._admit(job, key)
        with self._lease.paused_for(key):
            return run(self._thread.started.result())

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

    def _calls_in(self, body: Values) -> list[Call]:
        listed = body.get("calls")
        if not isinstance(listed, list) or len(listed) > MAX_CALLS:
            raise InputError(f"calls must be a list of at most {MAX_CALLS} objects, each with a node's name.")
        bodies = [inputs.mapping("Each call", body) for body in listed]
        return [Call.parse(self.nodeset, body.get("name"), body) for body in bodies]

    def _job_for_calls(self, calls: list[Call], codec: Codec, shaped: Callable[[list[Any]], Any]) -> _Job:
        def outputs_of(simulator: Simulator, call: Call) -> Any:
            try:
                outputs = self._runner.run(simulator, call)
            except DataError as error:
                simulator.live.data_fault = str(error)
                raise
            return with_png_images(call.node, outputs) if codec is JSON else outputs

        def run(simulator: Simulator) -> Any:
            allowed = within_pixel_limit(simulator, calls)
            return {"outputs": shaped([outputs_of(simulator, call) for call in allowed])}

        return _Job(run, any(call.node.moves or call.node.resets for call in calls))

    def _admit(self, job: _Job, key: str | None) -> Callable[[Simulator], Any]:
        """Return the function that runs a job. Raises `ConflictError` if the lease does not allow it."""
        if job.changes_state:
            self._lease.require(key)
        if not self._lease.excludes(key):
            return job.run

        def watch(simulator: Simulator) -> Any:
            aids, data_fault = set(simulator.live.aids), simulator.live.data_fault
            try:
                return job.run(simulator)
            finally:  # what an onlooker reads neither helps nor harms the holder's agent
                simulator.live.aids, simulator.live.data_fault = aids, data_fault

        return watch

    async def _simulate(self, request: Request, job: _Job) -> Response:
        key = request.headers.get(LEASE_HEADER)
        run = self._admit(job, key)
        with self._lease.paused_for(key):
            reply = await self._thread.run(lambda simulator: Reply(reply_codec(request), run(simulator)))
        if self.offer:
            reply.headers[OFFER_HEADER] = self.offer
        return reply
