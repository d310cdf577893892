"""One worker: a server and an agent's process, kept alive together to play episode after episode."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import logging
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, TypeVar, Union, cast

import msgspec

from objnav.agents.interface import Briefing
from objnav.client import Client
from objnav.episodes import EpisodeKey
from objnav.errors import ConflictError, InputError, ObjnavError, ServerError
from objnav.evaluation.agent.host import AgentInProcess
from objnav.evaluation.agent.process import AgentKilledError, AgentProcess, AgentReport
from objnav.evaluation.agent.spec import AgentSpec
from objnav.evaluation.attempt import Attempt, attempt_of, briefing
from objnav.evaluation.servers import LeasedServer
from objnav.hosting import ServerOptions
from objnav.record import TASK_OVERRIDES, Play
from objnav.runs import AgentIdentity, SceneHashes
from objnav.runs.digests import agent_differences, require_same_agent
from objnav.runs.schema import Commit
from objnav.tasks import Task
from objnav.wire.messages import Provenance

log = logging.getLogger(__name__)

SIGNAL_LAG_SECONDS = 0.5
_LOAD_SECONDS = 3600  # a large model loads slowly

T = TypeVar("T")
Seat = Union[AgentProcess, AgentInProcess]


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


class Worker:
    """Call `load_agent`, then `connect`, then the rest: all from one thread, except `interrupt`."""

    def __init__(self, plan: WorkerPlan, number: int) -> None:
        self._plan, self._number = plan, number
        self._server = LeasedServer(plan.options, plan.url, plan.folder, plan.server_timeout, plan.retries)
        self._agent: Seat | None = None
        self._identity: AgentIdentity | None = None  # as its first process gave it
        self._interrupted = threading.Event()
        self._task_was_changed = False

    def load_agent(self) -> AgentIdentity:
        self._live_agent()
        return cast(AgentIdentity, copy.deepcopy(self._identity))  # the writer adds to it, on another thread

    def agent_commit(self) -> Commit | None:
        commit: Commit | None = self._despite_kills(lambda: self._live_agent().call("commit"))
        return commit

    def module_digests(self, names: list[str]) -> dict[str, str]:
        return dict(self._despite_kills(lambda: self._live_agent().call("module_digests", names)))

    def connect(self) -> Provenance:
        self._server.connect()
        self._task = Task.from_json(self._server.provenance["task"])
        functions = self._server.ask(Client.functions)
        self._despite_kills(lambda: self._live_agent().call("check", functions, self._task))
        return self._server.provenance

    def episodes(self, with_starts: bool) -> list[dict[str, Any]]:
        return self._server.episodes(with_starts)

    def scene_hashes(self, key: EpisodeKey) -> SceneHashes:
        return self._server.scene_hashes(key)

    def is_ready(self) -> bool:
        """If not, and after any episode that is not ok, call `connect` again."""
        return self._server.answers()

    def play(self, listing: dict[str, Any], seed: int, attempt: int) -> Attempt:
        """Raises `DataError` if the episode cannot be seated."""
        episode = briefing(listing, self._task, seed, self._number)
        agent, client = self._live_agent(), self._server.connect()
        started = time.monotonic()
        report, record = self._attempt(agent, client, episode)
        ended = time.monotonic()
        if report.status == "agent_error":
            agent.close()  # whatever broke it must not reach the next episode
        if record and self._identity and self._identity["kind"] != "graph":
            report, record = _reconciled(report, record)
        # A scheduler's signal can reach the agent or the server a moment before it reaches the evaluator.
        lag = 0 if report.status == "ok" else ended + SIGNAL_LAG_SECONDS - time.monotonic()
        if self._interrupted.wait(lag):
            raise CancelledError
        played = attempt_of(episode, report, record, self._server.provenance, attempt, ended - started)
        is_retried = report.status == "infrastructure_error" and attempt <= self._plan.retries
        if is_retried or not self._plan.is_remote:
            return played
        return played._replace(navmesh=self._server.new_navmesh(played.record.navmesh_sha256))

    def interrupt(self, *, hurry: bool) -> None:
        """Cancel what is in progress. With `hurry`, even an idle agent gets only a moment to exit."""
        self._interrupted.set()
        self._server.interrupt()
        if hurry and (agent := self._agent):
            agent.hurry()

    def close(self) -> None:
        if self._agent:
            self._agent.close()
        if self._task_was_changed:
            self._server.restore(self._task.overrides)
        self._server.close()

    def _attempt(self, agent: Seat, client: Client, episode: Briefing) -> tuple[AgentReport, Play | None]:
        try:
            placement = client.select((episode.scene, episode.episode_id))["placement"]
            seconds = self._task.max_steps * self._plan.seconds_per_step
            report = agent.play(self._server.address, episode, seconds)
            if report.status == "infrastructure_error" and agent.is_alive:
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
        except (ServerError, ConflictError) as error:
            self._server.note_failure()
            return AgentReport("infrastructure_error", self._server.explained(error)), None
        return report, msgspec.convert(record, Play)

    def _live_agent(self) -> Seat:
        return self._agent if self._agent and self._agent.is_alive else self._despite_kills(self._new_agent)

    def _new_agent(self) -> Seat:
        if self._agent:
            self._agent.close()
        if self._interrupted.is_set():
            raise CancelledError
        self._agent = AgentInProcess() if self._plan.agent.is_in_process else AgentProcess(self._interrupted)
        try:
            identity = self._agent.call("load", self._plan.agent, self._number, seconds=_LOAD_SECONDS)
        except TimeoutError:
            self._agent.hurry()
            raise InputError(f"The agent did not load in {_LOAD_SECONDS} s. Check its __init__.") from None
        except InputError as error:
            if not self._identity:
                raise
            raise ObjnavError(
                f"{error}\nIt had loaded before, and was being made anew after an error."
            ) from None
        self._identity = self._identity or identity
        require_same_agent(agent_differences(self._identity, identity))
        return self._agent

    def _despite_kills(self, job: Callable[[], T]) -> T:
        for _ in range(self._plan.retries):
            with contextlib.suppress(AgentKilledError):
                return job()
        return job()


def _reconciled(report: AgentReport, record: Play) -> tuple[AgentReport, Play | None]:
    """A class agent's episode is ok exactly when its actions end it, whatever befell the agent afterwards."""
    if report.status == "ok" or not (record.terminated or record.truncated):
        return report, record
    if report.digests is None:  # the aids that only the agent's side knows of were lost with it
        return report, None
    return dataclasses.replace(report, status="ok", error=None), record
