"""One worker: a server and an agent's process, kept alive together to play episode after episode."""

from __future__ import annotations

import dataclasses
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Union, cast

from objnav.agents.interface import Briefing
from objnav.client import Client
from objnav.client.onlookers import AidListener
from objnav.episodes import EpisodeKey
from objnav.errors import ConflictError, ServerError
from objnav.evaluation.agent.keeper import Keeper
from objnav.evaluation.agent.process import Address, AgentReport
from objnav.evaluation.agent.sharing import FailedBatch, SharedAgent
from objnav.evaluation.agent.spec import AgentSpec
from objnav.evaluation.attempt import Played, briefing, play_in, played_episode
from objnav.evaluation.servers import LeasedServer
from objnav.hosting import ServerOptions
from objnav.record import TASK_OVERRIDES, Play
from objnav.runs import AgentIdentity, SceneHashes
from objnav.runs.schema import Commit
from objnav.tasks import Task
from objnav.wire.messages import Provenance

SIGNAL_LAG_SECONDS = 0.5

_Way = Callable[[Address, Briefing, float], Union[AgentReport, FailedBatch]]  # of playing an episode


@dataclass(frozen=True)
class WorkerPlan:
    agent: AgentSpec
    options: ServerOptions
    url: str | None  # None starts a server
    folder: Path
    seconds_per_step: float
    server_timeout: float
    retries: int
    is_remote: bool = False  # the servers' cache may not be the evaluator's
    envs: int = 1  # servers for each agent
    agent_gpus: int | None = None


class Worker:
    """Call `load_agent`, then `connect`, then the rest: all from one thread, except `interrupt`."""

    def __init__(
        self, plan: WorkerPlan, number: int, agent: Keeper | SharedAgent | None = None, env: int = 0
    ) -> None:
        """With `--envs`, several have the same `number` and share the `agent`."""
        self._plan, self._number, self._env = plan, number, env
        self._server = LeasedServer(plan.options, plan.url, plan.folder, plan.server_timeout, plan.retries)
        self._agent = agent or Keeper(plan.agent, number, plan.retries)
        self._interrupted = threading.Event()
        self._task_was_changed = False

    def load_agent(self) -> AgentIdentity:
        identity = self._agent.identity()
        self._is_graph = identity["kind"] == "graph"
        if isinstance(self._agent, SharedAgent):
            self._agent.call("require_batches")
        return identity

    def agent_bytes(self) -> float:
        return float(self._agent.call("own_bytes"))

    def agent_commit(self) -> Commit | None:
        commit: Commit | None = self._agent.call("commit")
        return commit

    def module_digests(self, names: list[str]) -> dict[str, str]:
        return dict(self._agent.call("module_digests", names))

    def connect(self) -> Provenance:
        self._server.connect()
        self._task = Task.from_json(self._server.provenance["task"])
        self._agent.call("check", self._server.ask(Client.functions), self._task)
        return self._server.provenance

    def episodes(self, with_starts: bool) -> list[dict[str, Any]]:
        return self._server.episodes(with_starts)

    def scene_hashes(self, key: EpisodeKey) -> SceneHashes:
        return self._server.scene_hashes(key)

    def is_ready(self) -> bool:
        """If not, and after any episode that is not ok, call `connect` again."""
        return self._server.answers()

    def report_aids_to(self, listener: AidListener) -> None:
        self._agent.report_aids_to(listener)

    def play(self, listing: dict[str, Any], seed: int, is_last_try: bool) -> Played:
        """Raises `DataError` if the episode cannot be loaded, or if its data failed the agent."""
        episode = briefing(listing, self._task, seed, self._number, self._env)
        if isinstance(self._agent, SharedAgent):
            played = self._attempt(self._agent.play_in_batch, episode)
        else:
            self._agent.seat()  # so that loading is no part of the episode's time
            played = self._attempt(self._agent.play, episode)
        if isinstance(played, FailedBatch):
            played = self._replay_alone(briefing(listing, self._task, seed, self._number, self._env), played)
        is_retried = played.record.status == "infrastructure_error" and not is_last_try
        if is_retried or not self._plan.is_remote:
            return played
        return played._replace(navmesh=self._server.new_navmesh(played.record.navmesh_sha256))

    def interrupt(self, *, hurry: bool) -> None:
        """Cancel what is in progress. With `hurry`, even an idle agent gets only a moment to exit."""
        self._interrupted.set()
        self._server.interrupt()
        self._agent.interrupt(hurry=hurry)

    def close(self) -> None:
        self._agent.close()
        if self._task_was_changed:
            self._server.restore(self._task.overrides)
        self._server.close()

    def _replay_alone(self, episode: Briefing, failure: FailedBatch) -> Played:
        has_failed = True
        try:
            self._stop_if_interrupted(SIGNAL_LAG_SECONDS)
            failure.warn()
            played = cast(Played, self._attempt(self._agent.play, episode))
            has_failed = played.record.status != "ok"
        finally:
            failure.note_replay(has_failed=has_failed)
        return played._replace(batch_status="agent_error" if failure.gave_second_chance() else "interrupted")

    def _attempt(self, way: _Way, episode: Briefing) -> Played | FailedBatch:
        client, started = self._server.connect(), time.monotonic()
        try:
            placement = client.select((episode.scene, episode.episode_id))["placement"]
            report = way(self._server.address, episode, self._task.max_steps * self._plan.seconds_per_step)
            if isinstance(report, FailedBatch):
                return report
            report, play = self._with_servers_record(report, client, placement)
        except (ServerError, ConflictError) as error:
            self._server.note_failure()
            report, play = AgentReport("infrastructure_error", self._server.explained(error)), None
        seconds = time.monotonic() - started
        if play and not self._is_graph:
            report, play = _reconciled(report, play)
        self._stop_if_interrupted(0 if report.status == "ok" else SIGNAL_LAG_SECONDS)
        return played_episode(episode, report, play, self._server.provenance, seconds)

    def _with_servers_record(
        self, report: AgentReport, client: Client, placement: str
    ) -> tuple[AgentReport, Play | None]:
        if report.status == "infrastructure_error" and self._agent.is_alive:
            self._server.note_failure()
            return dataclasses.replace(report, error=self._server.explained(report.error)), None
        # Whatever the agent's side saw, a server that cannot answer now is the one at fault.
        record = client.record()
        if record["placement"] != placement:
            raise ConflictError("The server lost the episode: it restarted, or another was seated.")
        if record["task_fingerprint"] != self._task.fingerprint:
            self._task_was_changed = True
            settings = client.task().differences_from(self._task)
            report.agent_log.deviations[TASK_OVERRIDES] = dict(sorted(settings.items()))
        return report, play_in(record)

    def _stop_if_interrupted(self, within_seconds: float) -> None:
        """A scheduler's signal can reach the agent or the server a moment before it reaches the evaluator."""
        if self._interrupted.wait(within_seconds):
            raise CancelledError


def _reconciled(report: AgentReport, record: Play) -> tuple[AgentReport, Play | None]:
    """A class agent's episode is ok exactly when its actions end it, whatever befell the agent afterwards."""
    if report.status == "ok" or not (record.terminated or record.truncated):
        return report, record
    if report.digests is None:  # the aids that only the agent's side knows of were lost with it
        return report, None
    return dataclasses.replace(report, status="ok", error=None), record
