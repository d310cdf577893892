"""The typed client."""

from __future__ import annotations

import contextlib
import os
import secrets
import threading
import time
from functools import cached_property
from typing import Any, Collection, Iterator, Mapping, Sequence, TypeVar, Union, cast

from objnav.benchmarks.episodes import EpisodeKey, Listing
from objnav.benchmarks.tasks import EGOCENTRIC, Action, Goal, Metrics, Sensor, Task
from objnav.benchmarks.tasks.registry import require_task, sensors_of_nodeset
from objnav.core.errors import (
    ConflictError,
    EpisodeOverError,
    InputError,
    ObjnavError,
    ServerError,
    unknown_name,
)
from objnav.core.labels import Aid
from objnav.serving.client.onlookers import AidListener, aids_of_request, listener_for
from objnav.serving.client.results import Snapshot, Step, View, decode_readings
from objnav.serving.client.transport import Transport
from objnav.serving.plan import DEFAULT_PORT, TOKEN_VARIABLE
from objnav.serving.wire.manifest import Function
from objnav.serving.wire.messages import (
    LEASE_HEADER,
    PROTOCOL,
    EpisodeStatus,
    Health,
    Provenance,
    ServerRecord,
)

Values = Mapping[str, Any]
Wanted = Union[bool, Collection[str]]  # all the sensors, none, or at least those that are named
AnyClient = TypeVar("AnyClient", bound="Client")

_RELEASE_SECONDS = 2  # a lease that cannot be given back lapses by itself


class Client:
    """One server, and the episode in it.

    Steps are numbered, so a retry never moves the agent twice, and they are tied to the episode that this
    client last selected or reset, so they never land in another.
    """

    _silence_seconds: int | None = None  # see `Transport`

    def __init__(
        self,
        url: str = f"http://127.0.0.1:{DEFAULT_PORT}",
        *,
        token: str | None = None,
        timeout: float = 300,
        depth_units: str | None = None,
        lease_key: str | None = None,
    ) -> None:
        """`token` defaults to $OBJNAV_TOKEN. `depth_units` is "metres" or "normalized", or the task's own.

        With `lease_key`, this client acts under a lease that another one holds with that key.
        """
        self.token = token or os.environ.get(TOKEN_VARIABLE, "").strip()
        self._transport = Transport(url, self.token, timeout, self._silence_seconds)
        if lease_key:
            self._transport.headers[LEASE_HEADER] = lease_key
        self.url = self._transport.url  # includes the token of a `LocalServer`
        self.display_url = self._transport.display_url  # for messages and logs
        self.depth_units = depth_units
        self._placement: str | None = None
        self._sequence = 0

    def __enter__(self: AnyClient) -> AnyClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def request(self, method: str, path: str, body: Any = None) -> Any:
        """Any route, for those that have no method here."""
        answer = self._send(method, path, body)
        if self._aid_listener():
            self._report_aids(aids_of_request(path, body))
        return answer

    # The server

    @cached_property
    def nodeset(self) -> str:
        return self.health()["name"]

    @cached_property
    def sensors(self) -> Mapping[str, Sensor]:
        """The task's sensors, by name."""
        return sensors_of_nodeset(self.nodeset)

    def health(self) -> Health:
        """Raises `InputError` if the server is from a release that speaks another protocol."""
        health = cast(Health, self.request("GET", "/health"))
        if health.get("protocol") != PROTOCOL:
            raise InputError(
                f"The server at {self.display_url} speaks protocol {health.get('protocol', '2 or older')}, "
                f"and this objnav speaks {PROTOCOL}. Use the same release of objnav on both sides."
            )
        return health

    def wait_until_ready(self, seconds: float = 300) -> None:
        """Raises `ServerError` if the simulator has not rendered a frame after so many seconds."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                self.request("GET", "/ready")
                return
            except ServerError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.2)

    def functions(self) -> list[Function]:
        """The server's nodes, as its manifest describes them."""
        return [Function.from_json(function) for function in self.request("GET", "/manifest")["functions"]]

    @cached_property
    def _moving_nodes(self) -> set[str]:
        return {function.name for function in self.functions() if function.moves}

    def provenance(self) -> Provenance:
        """What the server serves, and with which software."""
        self.health()
        return cast(Provenance, self.request("GET", "/provenance"))

    def task(self) -> Task:
        """The task, with the settings that the server has now."""
        return task_in(self.provenance())

    def configure(
        self, dataset: str | None = None, split: str | None = None, overrides: Values | None = None
    ) -> EpisodeStatus:
        """Serve another corpus, split or task settings. None keeps what the server has."""
        body = {"dataset": dataset, "split": split, "overrides": overrides}
        return self._follow(self.request("POST", "/configure", body))

    @contextlib.contextmanager
    def lease(self, holder: str, *, key: str | None = None, seconds: float = 30) -> Iterator[None]:
        """Keep other clients from changing anything. It lapses `seconds` after this process dies."""
        self._transport.headers[LEASE_HEADER] = key or secrets.token_hex(16)
        renewals, release = (Transport(self.url, self.token, wait) for wait in (seconds, _RELEASE_SECONDS))
        renewals.headers = release.headers = dict(self._transport.headers)
        terms, ended = {"holder": holder, "seconds": seconds}, threading.Event()

        def renew() -> None:
            with contextlib.closing(renewals):
                while not ended.wait(seconds / 3):
                    with contextlib.suppress(ObjnavError):  # the next step will meet the same fault
                        renewals.request("POST", "/lease", terms)

        renewer = threading.Thread(target=renew, daemon=True)
        try:
            self.request("POST", "/lease", terms)
            renewer.start()
            yield
        finally:
            ended.set()
            del self._transport.headers[LEASE_HEADER]
            if renewer.ident:
                renewer.join(_RELEASE_SECONDS / 4)  # so that a last renewal does not overtake the release
                renewals.abort()
                with contextlib.suppress(ObjnavError), contextlib.closing(release):
                    release.request("DELETE", "/lease")

    # Episodes

    def episodes(self, *, with_starts: bool = False) -> list[Listing]:
        """The split's episodes. Each has its `index`, `scene`, `episode_id` and goals."""
        return list(self.request("GET", "/episodes/starts" if with_starts else "/episodes"))

    def select(self, episode: int | Sequence[str]) -> EpisodeStatus:
        """Start an episode afresh, given its index or its (scene, episode_id)."""
        body: Values = {"index": episode}
        if isinstance(episode, (tuple, list)):
            body = dict(zip(("scene", "episode_id"), episode))
        return self._follow(self.request("POST", "/episode", body))

    def reset(self) -> EpisodeStatus:
        """Join the loaded episode as it stands, or start it again if it is over."""
        self.request("POST", f"/call/{self.nodeset}__reset")
        return self._follow(self.status())

    def status(self) -> EpisodeStatus:
        """Which episode is loaded, and how far it has got."""
        return cast(EpisodeStatus, self.request("GET", "/episode"))

    def record(self) -> ServerRecord:
        """All that has happened in the episode."""
        return cast(ServerRecord, self.request("GET", "/episode/record"))

    def metrics(self) -> Metrics:
        """The episode's metrics so far. Reading them before its end is recorded as an aid."""
        return cast(Metrics, self.call("evaluate")["metrics"])

    def goal(self) -> Goal:
        """The current goal, with its photograph if it is an image."""
        outputs = self.call("observe_goal")
        return Goal(**{**outputs, "tokens": tuple(outputs["tokens"])})

    def oracle_action(self) -> int:
        """What the oracle would do now: an `Action`, or the number of one of the task's own actions."""
        number = int(self.request("POST", "/episode/oracle")["action"])
        return Action(number) if number < len(Action) else number

    # Moving and sensing

    def step(self, action: int, *, observe: Wanted = False) -> Step:
        """Take one primitive. `observe` fetches the next view, or the named sensors, in the same trip."""
        return self._step("step_discrete", {"action": action}, {}, observe)

    def step_pose(
        self,
        target: Sequence[float],
        *,
        goal_radius: float | None = None,
        max_nav_steps: int | None = None,
        observe: Wanted = False,
    ) -> Step:
        """Walk the shortest path toward a point in the world."""
        config = {"goal_radius": goal_radius, "max_nav_steps": max_nav_steps}
        return self._step("step_pose", {"target": target}, config, observe)

    def step_hightolow(self, angle: float, distance: float, *, observe: Wanted = False) -> Step:
        """VLN-CE only: turn `angle` radians to the left at no step, then walk `distance` metres."""
        return self._step("step_hightolow", {"angle": angle, "distance": distance}, {}, observe)

    def step_free(self, angle: float, distance: float, *, observe: Wanted = False) -> Step:
        """In a task with free moves: turn `angle` radians left and move `distance` metres, in one step."""
        return self._step("step_free", {"angle": angle, "distance": distance}, {}, observe)

    def observe(self, sensors: Wanted = True) -> Snapshot:
        """A camera that `sensors` leaves out is not rendered, and may be None."""
        config = self._observing(sensors)
        if not self._aid_listener():
            return Snapshot(decode_readings(self.call(EGOCENTRIC, config=config), self.sensors))
        # Every observation holds the pose, which is an aid only if it is read.
        answer = self._send("POST", "/calls", {"calls": [self._call(EGOCENTRIC, None, config)]})
        return Snapshot(
            decode_readings(answer["outputs"][0], self.sensors), lambda: self._report_aids([Aid.WORLD_POSE])
        )

    def sense(self, sensor: str) -> dict[str, Any]:
        """Read a sensor that is given only on request, such as "semantic", and those that come with it."""
        return decode_readings(self.call(self._sensor(sensor).node), self.sensors)

    def panorama(self, n_views: int = 12) -> list[View]:
        """Views all around the agent. This uses no step, and is recorded as an aid."""
        config = {"representation": "arrays", "n_views": n_views, "depth": self.depth_units}
        views = self.call("observe_panorama", config=config)["views"]
        return [View(view["heading_deg"], view["rgb"], view["depth"]) for view in views]

    def call(self, node: str, inputs: Values | None = None, config: Values | None = None) -> dict[str, Any]:
        """Run a node, named in full or without its nodeset, and give its outputs as they are."""
        name = node.rpartition("__")[2]
        # Every move has inputs, so other calls are spared the manifest.
        moves = bool(inputs) and f"{self.nodeset}__{name}" in self._moving_nodes
        (outputs,) = self._run(self._call(node, inputs, config, moves=moves))
        if name == "reset":
            self._follow(self.status())
        return outputs

    def _step(self, node: str, inputs: Values, config: Values, observe: Wanted) -> Step:
        calls = [self._call(node, inputs, config, moves=True)]
        if observe:
            calls.append(self._call(EGOCENTRIC, None, self._observing(observe)))
        stepped, *seen = self._run(*calls)
        if stepped["info"].get("already_over"):
            raise EpisodeOverError("The episode is over. Call select() or reset() before stepping again.")
        snapshot = Snapshot(decode_readings(seen[0], self.sensors)) if seen else None
        return Step(stepped["terminated"], stepped["truncated"], stepped["info"], snapshot)

    def _observing(self, sensors: Wanted) -> Values:
        config = {"depth": self.depth_units}
        if not isinstance(sensors, Collection):
            return config
        names = [sensors] if isinstance(sensors, str) else sensors
        rendering = [name for name in names if self._sensor(name).renders]
        if rendering in (["rgb"], ["depth"]):
            return {**config, "camera": rendering[0]}
        return config if rendering else {**config, "frames": "skip"}

    def _call(
        self, node: str, inputs: Values | None, config: Values | None, *, moves: bool = False
    ) -> dict[str, Any]:
        name = node if "__" in node else f"{self.nodeset}__{node}"
        call: dict[str, Any] = {"name": name, "inputs": inputs, "config": config}
        if moves:
            if self._placement is None:
                self._follow(self.status())
            self._sequence += 1
            call["sequence"] = self._sequence
        # A client that only watches a run follows whichever episode the run has loaded.
        return {**call, "placement": None if self._aid_listener() else self._placement}

    def _run(self, *calls: Values) -> list[dict[str, Any]]:
        return list(self.request("POST", "/calls", {"calls": calls})["outputs"])

    def _send(self, method: str, path: str, body: Any) -> Any:
        try:
            return self._transport.request(method, path, body)
        except ConflictError as error:
            if not self._aid_listener():
                raise
            raise ConflictError(
                f"{error}\nA run of this process is using the server. Only that run may move the agent, ask "
                "the oracle or choose an episode, so do those through its episode or its environment."
            ) from None

    def _aid_listener(self) -> AidListener | None:
        """There is one while a run is open on this server, unless this client is the run's own."""
        return None if LEASE_HEADER in self._transport.headers else listener_for(self.url)

    def _report_aids(self, aids: Collection[Aid]) -> None:
        listener = self._aid_listener()
        if not listener or not aids:
            return
        status = self.status()
        if not status["done"]:
            for aid in aids:
                listener(EpisodeKey(status["scene"], status["episode_id"]), aid.value)

    def _follow(self, status: EpisodeStatus) -> EpisodeStatus:
        self._placement, self._sequence = status["placement"], status["sequence"]
        return status

    def _sensor(self, name: str) -> Sensor:
        if name not in self.sensors:
            raise unknown_name("sensor", name, self.sensors)
        return self.sensors[name]


def task_in(provenance: Provenance) -> Task:
    """Raises `InputError`, saying what to install, if the task is from a plug-in that is not here."""
    require_task(provenance["task"]["name"], provenance["plugins"])
    return Task.from_json(provenance["task"])
