"""One worker: a server and an agent's process, which are kept alive together across episodes."""

from __future__ import annotations

import dataclasses
import threading
import time
from concurrent.futures import CancelledError
from functools import partial
from typing import Callable, Sequence, Union, cast

from objnav.agents.briefing import Briefing, make_briefing
from objnav.benchmarks.episodes import EpisodeKey, Listing
from objnav.benchmarks.tasks import Goal, Task
from objnav.benchmarks.tasks.goals import goals_in
from objnav.core.errors import ConflictError, ServerError
from objnav.running.agent_process.host import AgentHost
from objnav.running.agent_process.messages import Address, AgentReport
from objnav.running.agent_process.sharing import FailedBatch, SharedAgent
from objnav.running.agent_process.supervisor import AgentSupervisor
from objnav.running.attempt import PlayedEpisode, make_played_episode, trajectory_in
from objnav.running.evaluation.plan import WorkerPlan
from objnav.running.servers import LeasedServer
from objnav.runs import AgentIdentity, SceneHashes
from objnav.runs.record import TASK_OVERRIDES
from objnav.runs.schema import Commit
from objnav.serving.client import Client
from objnav.serving.client.onlookers import AidListener
from objnav.serving.wire.messages import Provenance
from objnav.sim.trajectory import Trajectory

SIGNAL_LAG_SECONDS = 0.5

_PlayMethod = Callable[[Address, Briefing, float], Union[AgentReport, FailedBatch]]


class Worker:
    """Call `load_agent`, then `connect`, then the other methods.

    Call all except `interrupt` from one thread.
    """

    def __init__(
        self, plan: WorkerPlan, number: int, agent: AgentSupervisor | SharedAgent | None = None, env: int = 0
    ) -> None:
        """With `--envs`, several workers have the same `number` and share the `agent`."""
        self._plan, self._number, self._env = plan, number, env
        self._server = LeasedServer(
            plan.options, plan.url, plan.folder, plan.limits.server_timeout, plan.limits.retries
        )
        self._agent = agent or AgentSupervisor(plan.agent, number, plan.limits.retries)
        self._interrupted = threading.Event()
        self._task_was_changed = False

    def load_agent(self) -> AgentIdentity:
        identity = self._agent.identity()
        self._is_graph = identity["kind"] == "graph"
        if isinstance(self._agent, SharedAgent):
            self._agent.call(AgentHost.require_batches)
        return identity

    def agent_bytes(self) -> float:
        return self._agent.call(AgentHost.own_bytes)

    def agent_commit(self) -> Commit | None:
        return self._agent.call(AgentHost.commit)

    def module_digests(self, names: list[str]) -> dict[str, str]:
        return self._agent.call(partial(AgentHost.module_digests, names=names))

    def connect(self) -> Provenance:
        self._server.connect()
        self._task = Task.from_json(self._server.provenance["task"])
        functions = self._server.ask(Client.functions)
        self._agent.call(partial(AgentHost.check, functions=functions, task=self._task))
        return self._server.provenance

    def episodes(self, with_starts: bool) -> list[Listing]:
        return self._server.episodes(with_starts)

    def scene_hashes(self, key: EpisodeKey) -> SceneHashes:
        return self._server.scene_hashes(key)

    def is_ready(self) -> bool:
        """Whether the worker can play. If not, and after any episode that is not ok, call `connect` again."""
        return self._server.answers()

    def report_aids_to(self, listener: AidListener) -> None:
        self._agent.report_aids_to(listener)

    def play(self, listing: Listing, seed: int, is_last_try: bool) -> PlayedEpisode:
        """Play an episode. Raises `DataError` if the episode cannot be loaded, or if its data is faulty."""
        episode = make_briefing(listing, self._task, seed, self._number, self._env)
        goals = goals_in(listing)
        if isinstance(self._agent, SharedAgent):
            played = self._attempt(self._agent.play_in_batch, episode, goals)
        else:
            self._agent.runner()  # so that loading is no part of the episode's time
            played = self._attempt(self._agent.play, episode, goals)
        if isinstance(played, FailedBatch):
            episode = dataclasses.replace(episode)  # a copy, whose notes are empty
            played = self._replay_alone(episode, goals, played)
        is_retried = played.record.status == "infrastructure_error" and not is_last_try
        if is_retried or not self._plan.layout.is_remote:
            return played
        return played._replace(navmesh=self._server.new_navmesh(played.record.navmesh_sha256))

    def interrupt(self, *, hurry: bool) -> None:
        """Cancel the work in progress. With `hurry`, even an idle agent gets only a short time to exit."""
        self._interrupted.set()
        self._server.interrupt()
        self._agent.interrupt(hurry=hurry)

    def close(self) -> None:
        self._agent.close()
        if self._task_was_changed:
            self._server.restore(self._task.overrides)
        self._server.close()

    def _replay_alone(self, episode: Briefing, goals: Sequence[Goal], failure: FailedBatch) -> PlayedEpisode:
        has_failed = True
        try:
            self._stop_if_interrupted(SIGNAL_LAG_SECONDS)
            failure.warn()
            played = cast(PlayedEpisode, self._attempt(self._agent.play, episode, goals))
            has_failed = played.record.status != "ok"
        finally:
            failure.note_replay(has_failed=has_failed)
        return played._replace(batch_status="agent_error" if failure.gave_second_chance() else "interrupted")

    def _attempt(
        self, play_method: _PlayMethod, episode: Briefing, goals: Sequence[Goal]
    ) -> PlayedEpisode | FailedBatch:
        client, started = self._server.connect(), time.monotonic()
        try:
            placement = client.select((episode.scene, episode.episode_id))["placement"]
            report = play_method(
                self._server.address, episode, self._task.max_steps * self._plan.limits.seconds_per_step
            )
            if isinstance(report, FailedBatch):
                return report
            report, trajectory = self._with_servers_record(report, client, placement)
        except (ServerError, ConflictError) as error:
            self._server.note_failure()
            report, trajectory = AgentReport("infrastructure_error", self._server.explain(error)), None
        seconds = time.monotonic() - started
        if trajectory and not self._is_graph:
            report, trajectory = _reconcile(report, trajectory)
        self._stop_if_interrupted(0 if report.status == "ok" else SIGNAL_LAG_SECONDS)
        return make_played_episode(episode, goals, report, trajectory, self._server.provenance, seconds)

    def _with_servers_record(
        self, report: AgentReport, client: Client, placement: str
    ) -> tuple[AgentReport, Trajectory | None]:
        if report.status == "infrastructure_error" and self._agent.is_alive:
            self._server.note_failure()
            return dataclasses.replace(report, error=self._server.explain(report.error)), None
        # Whatever the agent's side saw, a server that cannot answer now is the one at fault.
        record = client.record()
        if record["placement"] != placement:
            raise ConflictError("The server lost the episode: it restarted, or another was loaded.")
        if record["task_fingerprint"] != self._task.fingerprint:
            self._task_was_changed = True
            settings = client.task().differences_from(self._task)
            report.agent_log.deviations[TASK_OVERRIDES] = dict(sorted(settings.items()))
        return report, trajectory_in(record)

    def _stop_if_interrupted(self, within_seconds: float) -> None:
        """Wait briefly for a cancellation.

        A scheduler's signal can reach the agent or server before the evaluator.
        """
        if self._interrupted.wait(within_seconds):
            raise CancelledError


def _reconcile(report: AgentReport, trajectory: Trajectory) -> tuple[AgentReport, Trajectory | None]:
    """Correct the status.

    A class agent's episode is ok if its actions end it, even if the agent fails later.
    """
    if report.status == "ok" or not trajectory.is_over:
        return report, trajectory
    if report.digests is None:  # the aids that only the agent's side knows of were lost with it
        return report, None
    return dataclasses.replace(report, status="ok", error=None), trajectory
