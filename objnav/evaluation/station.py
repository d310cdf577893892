"""One worker: a server and an agent's process, kept alive together to play episode after episode."""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, NamedTuple, TypeVar

from objnav.agents.interface import Briefing
from objnav.client.client import Client
from objnav.episodes import EpisodeKey
from objnav.errors import ConflictError, InputError, ObjnavError, ServerError
from objnav.evaluation.agent_process import AgentKilledError, AgentProcess, Outcome
from objnav.evaluation.agent_spec import AgentSpec
from objnav.evaluation.differences import differences, listed
from objnav.evaluation.schema import TASK_OVERRIDES, AgentIdentity, EpisodeLine, Host, SceneHashes
from objnav.evaluation.servers import LeasedServer
from objnav.evaluation.summary import error_metrics
from objnav.hosting import ServerOptions
from objnav.tasks import Task
from objnav.wire.messages import Aid, EpisodeRecord, Provenance

log = logging.getLogger(__name__)

_LOAD_SECONDS = 3600  # a large model loads slowly

T = TypeVar("T")


@dataclass(frozen=True)
class StationPlan:
    agent: AgentSpec
    options: ServerOptions
    url: str | None  # None starts a server
    folder: Path
    seconds_per_step: float
    server_timeout: float
    retries: int
    is_remote: bool = False  # the servers' cache may not be the evaluator's


class Played(NamedTuple):
    line: EpisodeLine
    transcript: list[dict[str, Any]]
    host: Host
    navmesh: bytes | None = None  # with the first episode on it, from a remote server


class Station:
    """Call `load_agent`, then `connect`, then the rest: all from one thread, except `interrupt`."""

    def __init__(self, plan: StationPlan) -> None:
        self._plan = plan
        self._server = LeasedServer(plan.options, plan.url, plan.folder, plan.server_timeout, plan.retries)
        self._agent: AgentProcess | None = None
        self._identities: list[AgentIdentity] = []  # of each process that the agent has had
        self._interrupted = threading.Event()
        self._task_was_changed = False
        self._fetched_navmeshes: set[str] = set()

    def load_agent(self) -> AgentIdentity:
        self._live_agent()
        return self._identities[0]

    def connect(self) -> Provenance:
        self._server.connect()
        self._task = Task.from_json(self._server.provenance["task"])
        functions = self._server.ask(Client.functions)
        self._despite_kills(lambda: self._live_agent().call("check", functions, self._task))
        return self._server.provenance

    def episodes(self) -> list[dict[str, Any]]:
        return self._server.ask(Client.episodes)

    def scene_hashes(self, key: EpisodeKey) -> SceneHashes:
        record = self._server.ask(lambda client: (client.select(key), client.record()))[1]
        return {"scene_sha256": record["scene_sha256"], "navmesh_sha256": record["navmesh_sha256"]}

    def play(self, listing: dict[str, Any], seed: int) -> Played:
        """Raises `DataError` if the episode cannot be seated, and `ServerError` if the server is lost."""
        goal = (listing.get("object_category"), listing.get("instruction"))
        episode = Briefing(
            listing["scene"], listing["episode_id"], *goal, self._task, seed, listing.get("category_id")
        )
        for attempt in range(1, self._plan.retries + 2):
            agent, client = self._live_agent(), self._server.connect()
            started = time.monotonic()
            outcome, record = self._attempt(agent, client, episode)
            if self._interrupted.is_set():
                raise CancelledError
            if outcome.status != "infrastructure_error":
                break
            log.warning("%s/%s, attempt %d: %s", episode.scene, episode.episode_id, attempt, outcome.error)
        served = self._server.provenance
        host: Host = {
            "objnav": served["objnav"],
            "python": served["python"],
            "image": served["image"],
            "simulator": served["simulator"],
        }
        line = _line(episode, outcome, record, attempt, time.monotonic() - started)
        return Played(line, outcome.transcript, host, self._new_navmesh(client, line["navmesh_sha256"]))

    def interrupt(self) -> None:
        self._interrupted.set()
        self._server.interrupt()
        if agent := self._agent:
            agent.kill()

    def close(self) -> None:
        if self._agent:
            self._agent.close()
        if self._task_was_changed and self._plan.url:  # leave someone else's server as it was found
            with contextlib.suppress(ObjnavError, CancelledError):
                self._server.connect().configure(overrides=self._task.deviations)
        self._server.close()

    def _attempt(
        self, agent: AgentProcess, client: Client, episode: Briefing
    ) -> tuple[Outcome, EpisodeRecord | None]:
        try:
            placement = client.select((episode.scene, episode.episode_id))["placement"]
            seconds = self._task.max_steps * self._plan.seconds_per_step
            outcome = agent.play(self._server.address, episode, seconds)
            if outcome.status == "infrastructure_error" and agent.is_alive:
                self._server.drop()
                return outcome, None
            # Whatever the agent's side saw, a server that cannot answer now is the one at fault.
            record = client.record()
            if record["placement"] != placement:
                raise ConflictError("The server lost the episode: it restarted, or another was seated.")
            if record["task_fingerprint"] != self._task.fingerprint:
                self._task_was_changed = True
                settings = client.provenance()["task"].items() - self._task.to_json().items()
                outcome.deviations[TASK_OVERRIDES] = dict(sorted(settings))
        except (ServerError, ConflictError) as error:
            self._server.drop()
            return Outcome("infrastructure_error", str(error)), None
        return outcome, record

    def _new_navmesh(self, client: Client, sha256: str | None) -> bytes | None:
        """Read after the episode's record, so it is no aid."""
        if not self._plan.is_remote or sha256 is None or sha256 in self._fetched_navmeshes:
            return None
        try:
            navmesh = bytes(client.request("GET", "/episode/navmesh")["navmesh"])
        except ServerError:
            return None  # the next episode asks again
        except ObjnavError as error:
            log.warning("To verify this run here, copy the server's navmeshes to the cache. %s", error)
            navmesh = None
        self._fetched_navmeshes.add(sha256)
        return navmesh

    def _live_agent(self) -> AgentProcess:
        return self._agent if self._agent and self._agent.is_alive else self._despite_kills(self._new_agent)

    def _new_agent(self) -> AgentProcess:
        if self._agent:
            self._agent.close()
        self._agent = AgentProcess()
        if self._interrupted.is_set():
            raise CancelledError
        try:
            self._identities.append(self._agent.call("load", self._plan.agent, seconds=_LOAD_SECONDS))
        except TimeoutError:
            raise InputError(f"The agent did not load in {_LOAD_SECONDS} s. Check its __init__.") from None
        if found := differences(self._identities[0], self._identities[-1]):
            raise InputError(f"The agent changed during the run:\n{listed(found)}\nRestore it to go on.")
        return self._agent

    def _despite_kills(self, job: Callable[[], T]) -> T:
        for _ in range(self._plan.retries):
            with contextlib.suppress(AgentKilledError):
                return job()
        return job()


def _line(
    episode: Briefing, outcome: Outcome, record: EpisodeRecord | None, attempts: int, seconds: float
) -> EpisodeLine:
    seen: dict[str, Any] = dict(record or {})
    aids = {*seen.get("aids", ()), *outcome.aids}
    if outcome.status != "ok":  # a graph reads the metrics as it winds up after a failure
        aids.discard(Aid.EARLY_METRICS.value)
    return {
        "scene": episode.scene,
        "episode_id": episode.episode_id,
        "status": outcome.status,
        "error": outcome.error,
        "object_category": episode.object_category,
        "instruction": episode.instruction,
        "metrics": seen["metrics"] if outcome.status == "ok" else error_metrics(episode.task),
        "dropped_viewpoints": seen.get("dropped_viewpoints", {}) if outcome.status == "ok" else {},
        "terminated": seen.get("terminated", False),
        "truncated": seen.get("truncated", False),
        "start_distance": seen.get("start_distance"),
        "closest_distance": seen.get("closest_distance"),
        "flags": seen.get("flags", []),
        "aids": sorted(aids),
        "deviations": outcome.deviations,
        "counters": {name: count for name, count in outcome.counters.items() if count is not None},
        "transcript": None,
        "seed": episode.seed,
        "seconds": round(seconds, 3),
        "attempts": attempts,
        "scene_sha256": seen.get("scene_sha256"),
        "navmesh_sha256": seen.get("navmesh_sha256"),
        "final_pose": seen.get("final_pose"),
        "actions": seen.get("actions", []),
        "turns": seen.get("turns", []),
        "collisions": seen.get("collisions", []),
        "path": seen.get("path", []),
    }
