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
    """A connection to one server. Use it in a `with` block.

    Steps are numbered, so a retry never moves the agent twice. They are also tied to the episode that this
    client last selected or reset, so they never reach a different episode.

    Every method raises `ObjnavError` if the server refuses the request or cannot be reached.

    Args:
        url: The server's address.
        token: The server's token. By default, `$OBJNAV_TOKEN`.
        timeout: The seconds to wait for an answer.
        depth_units: "metres" or "normalized". By default, the task's.
        lease_key: Act under the lease that another client holds with this key.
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
        """Close the connection."""
        self._transport.close()

    def request(self, method: str, path: str, body: Any = None) -> Any:
        """Call any route of the server.

        Args:
            method: The HTTP method.
            path: The route, such as "/episode/map".
            body: Plain values and numpy arrays to send.

        Returns:
            The decoded answer.
        """
        answer = self._send(method, path, body)
        if self._aid_listener():
            self._report_aids(aids_of_request(path, body))
        return answer

    # The server

    @cached_property
    def nodeset(self) -> str:
        """The name of the server's set of nodes, such as "env_objnav"."""
        return self.health()["name"]

    @cached_property
    def sensors(self) -> Mapping[str, Sensor]:
        """The task's sensors, by name."""
        return sensors_of_nodeset(self.nodeset)

    def health(self) -> Health:
        """Check that the server is alive.

        Returns:
            Its `status`, `name`, `version` and `protocol`.

        Raises:
            ObjnavError: If the server is from a release with another protocol.
        """
        health = cast(Health, self.request("GET", "/health"))
        if health.get("protocol") != PROTOCOL:
            raise InputError(
                f"The server at {self.display_url} speaks protocol {health.get('protocol', '2 or older')}, "
                f"and this objnav speaks {PROTOCOL}. Use the same release of objnav on both sides."
            )
        return health

    def wait_until_ready(self, seconds: float = 300) -> None:
        """Wait until the simulator has rendered a frame.

        Args:
            seconds: The longest time to wait.

        Raises:
            ObjnavError: If the server is not ready in time.
        """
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
        """List the server's nodes.

        Returns:
            Each node's name, ports and config fields, from the manifest.
        """
        return [Function.from_json(function) for function in self.request("GET", "/manifest")["functions"]]

    @cached_property
    def _moving_nodes(self) -> set[str]:
        return {function.name for function in self.functions() if function.moves}

    def provenance(self) -> Provenance:
        """Ask what the server serves, and with which software.

        Returns:
            The task's settings, the versions, the renderer and the hashes of the episode files.
        """
        self.health()
        return cast(Provenance, self.request("GET", "/provenance"))

    def task(self) -> Task:
        """Ask for the server's task.

        Returns:
            The task, with the settings that the server has now.
        """
        return task_in(self.provenance())

    def configure(
        self, dataset: str | None = None, split: str | None = None, overrides: Values | None = None
    ) -> EpisodeStatus:
        """Change what the server serves. An argument that is None keeps the current value.

        Args:
            dataset: A corpus's name.
            split: A split of that corpus.
            overrides: Task settings, which may include a "preset".

        Returns:
            The status of the episode that is now loaded.
        """
        body = {"dataset": dataset, "split": split, "overrides": overrides}
        return self._follow(self.request("POST", "/configure", body))

    @contextlib.contextmanager
    def lease(self, holder: str, *, key: str | None = None, seconds: float = 30) -> Iterator[None]:
        """Reserve the server for a `with` block. Other clients can watch, but cannot change anything.

        Args:
            holder: A name to show to other clients.
            key: The lease's key. By default, a random one.
            seconds: How long the lease lasts after this process dies.

        Yields:
            Nothing. The lease is renewed in the background.
        """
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
        """List the split's episodes.

        Args:
            with_starts: Also give each episode's `start_position` and `start_heading`.

        Returns:
            Each episode's `index`, `scene`, `episode_id` and goals.
        """
        return list(self.request("GET", "/episodes/starts" if with_starts else "/episodes"))

    def select(self, episode: int | Sequence[str]) -> EpisodeStatus:
        """Load an episode, and start it from the beginning.

        Args:
            episode: Its index, or its (scene, episode_id).

        Returns:
            The episode's status.
        """
        body: Values = {"index": episode}
        if isinstance(episode, (tuple, list)):
            body = dict(zip(("scene", "episode_id"), episode))
        return self._follow(self.request("POST", "/episode", body))

    def reset(self) -> EpisodeStatus:
        """Join the loaded episode at its current step, or restart it if it is over.

        Returns:
            The episode's status.
        """
        self.request("POST", f"/call/{self.nodeset}__reset")
        return self._follow(self.status())

    def status(self) -> EpisodeStatus:
        """Ask which episode is loaded.

        Returns:
            The episode's key, its current goal and its progress.
        """
        return cast(EpisodeStatus, self.request("GET", "/episode"))

    def record(self) -> ServerRecord:
        """Fetch the server's record of the episode so far.

        Returns:
            The actions, collisions, path, metrics, flags, aids and hashes.
        """
        return cast(ServerRecord, self.request("GET", "/episode/record"))

    def metrics(self) -> Metrics:
        """Read the episode's metrics. Before the episode's end, this is the aid `early_metrics`.

        Returns:
            The metrics by name.
        """
        return cast(Metrics, self.call("evaluate")["metrics"])

    def goal(self) -> Goal:
        """Read the current goal.

        Returns:
            The goal, with its photograph if it is an image.
        """
        outputs = self.call("observe_goal")
        return Goal(**{**outputs, "tokens": tuple(outputs["tokens"])})

    def oracle_action(self) -> int:
        """Ask what the oracle would do now. Recorded as the aid `oracle`.

        Returns:
            An `Action`, or the number of one of a plug-in's own actions.
        """
        number = int(self.request("POST", "/episode/oracle")["action"])
        return Action(number) if number < len(Action) else number

    # Moving and sensing

    def step(self, action: int, *, observe: Wanted = False) -> Step:
        """Take one primitive action.

        Args:
            action: An `Action`, or its number.
            observe: True fetches the next observation in the same request. A list fetches only those sensors.

        Returns:
            The step's result.
        """
        return self._step("step_discrete", {"action": action}, {}, observe)

    def step_pose(
        self,
        target: Sequence[float],
        *,
        goal_radius: float | None = None,
        max_nav_steps: int | None = None,
        observe: Wanted = False,
    ) -> Step:
        """Walk the shortest path toward a point. Recorded as the aid `navmesh_follower`.

        Args:
            target: The point (x, y, z) in the world.
            goal_radius: Stop within this many metres. The default is 0.36, or 0.5 in VLN-CE.
            max_nav_steps: The most steps to take. The default is 50.
            observe: As for `step`.

        Returns:
            The result of the last step.
        """
        config = {"goal_radius": goal_radius, "max_nav_steps": max_nav_steps}
        return self._step("step_pose", {"target": target}, config, observe)

    def step_hightolow(self, angle: float, distance: float, *, observe: Wanted = False) -> Step:
        """In VLN-CE, turn without using a step, and then walk by whole steps.

        Args:
            angle: The turn, in radians to the left.
            distance: The distance to walk, in metres.
            observe: As for `step`.

        Returns:
            The result of the last step.
        """
        return self._step("step_hightolow", {"angle": angle, "distance": distance}, {}, observe)

    def step_free(self, angle: float, distance: float, *, observe: Wanted = False) -> Step:
        """With the setting `free_moves`, turn and move by exact amounts in one step.

        Args:
            angle: The turn, in radians to the left.
            distance: The distance to move, in metres.
            observe: As for `step`.

        Returns:
            The step's result.
        """
        return self._step("step_free", {"angle": angle, "distance": distance}, {}, observe)

    def jump(self, target: Sequence[float], angle: float = 0.0, *, observe: Wanted = False) -> Step:
        """With the setting `free_moves`, go to a point in one step. The path grows by the shortest walk.

        A jump around an obstacle is recorded as the aid `navmesh_follower`.

        Args:
            target: The point (x, y, z) in the world.
            angle: A turn to make in the same step, in radians to the left.
            observe: As for `step`.

        Returns:
            The step's result.

        Raises:
            ObjnavError: If no walk on the navmesh leads to the point.
        """
        return self._step("step_free", {"angle": angle, "target": target}, {}, observe)

    def observe(self, sensors: Wanted = True) -> Snapshot:
        """Read the agent's sensors.

        Args:
            sensors: True for all of them, or a list of names. A camera that is left out is not rendered.

        Returns:
            The readings. The image of a camera that was left out may be None.
        """
        config = self._observing(sensors)
        if not self._aid_listener():
            return Snapshot(decode_readings(self.call(EGOCENTRIC, config=config), self.sensors))
        # Every observation holds the pose, which is an aid only if it is read.
        answer = self._send("POST", "/calls", {"calls": [self._call(EGOCENTRIC, None, config)]})
        return Snapshot(
            decode_readings(answer["outputs"][0], self.sensors), lambda: self._report_aids([Aid.WORLD_POSE])
        )

    def sense(self, sensor: str) -> dict[str, Any]:
        """Read a sensor that is sent only on request.

        Args:
            sensor: Its name, such as "semantic".

        Returns:
            That sensor's reading and any that come with it, by name.
        """
        return decode_readings(self.call(self._sensor(sensor).node), self.sensors)

    def panorama(self, n_views: int = 12) -> list[View]:
        """Look all around without using a step. Recorded as the aid `panorama`.

        Args:
            n_views: The number of views, from 4 to 24.

        Returns:
            Evenly spaced views. The first faces forward, and each of the others is turned further left.
        """
        config = {"representation": "arrays", "n_views": n_views, "depth": self.depth_units}
        views = self.call("observe_panorama", config=config)["views"]
        return [View(view["heading_deg"], view["rgb"], view["depth"]) for view in views]

    def call(self, node: str, inputs: Values | None = None, config: Values | None = None) -> dict[str, Any]:
        """Run any of the server's nodes.

        Args:
            node: Its name, with or without the nodeset.
            inputs: Its inputs, by port.
            config: Its config values, by name.

        Returns:
            Its outputs, by port.
        """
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
    """Build the task from a server's provenance. Raises `InputError` if its plug-in is not installed."""
    require_task(provenance["task"]["name"], provenance["plugins"])
    return Task.from_json(provenance["task"])
