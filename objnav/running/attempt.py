"""The result that a worker returns from one attempt at an episode."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import msgspec

from objnav.agents.briefing import Briefing
from objnav.benchmarks.tasks import Goal
from objnav.core.errors import DataError
from objnav.core.labels import Aid
from objnav.running.agent_process.messages import AgentReport
from objnav.runs import Host
from objnav.runs.record import EpisodeNotes, EpisodeRecord, Status
from objnav.serving.wire.messages import Provenance, ServerRecord
from objnav.sim.trajectory import Trajectory


class PlayedEpisode(NamedTuple):
    record: EpisodeRecord
    transcript: list[dict[str, Any]]
    host: Host
    digests: dict[str, str]  # of what the agent has loaded so far
    notes: EpisodeNotes | None
    navmesh: bytes | None = None  # with the first episode on it, from a remote server
    batch_status: Status | None = None  # of the attempt before, if that was in a batch that failed


def trajectory_in(servers_record: ServerRecord) -> Trajectory:
    """Extract the trajectory.

    Raises `DataError` if the data was faulty, even if the agent caught that error.
    """
    if servers_record["data_fault"]:
        raise DataError(servers_record["data_fault"])
    return msgspec.convert(servers_record, Trajectory)


def make_played_episode(
    episode: Briefing,
    goals: Sequence[Goal],
    report: AgentReport,
    trajectory: Trajectory | None,
    served: Provenance,
    seconds: float,
) -> PlayedEpisode:
    """`trajectory` is None if the server could not be read."""
    trajectory = trajectory or Trajectory(episode.scene, episode.episode_id)
    record = EpisodeRecord.of(trajectory, goals, episode.task, report.status, report.error, episode.seed)
    record.deviations = report.agent_log.deviations
    record.counters = {name: count for name, count in report.agent_log.counters.items() if count is not None}
    record.seconds = round(seconds, 3)
    aids = set(record.aids)
    if report.status != "ok":
        aids.discard(Aid.EARLY_METRICS.value)  # a graph reads the metrics as it winds up after a failure
    record.aids = sorted(aids | report.agent_log.aids)
    host = Host(
        objnav=served["objnav"], python=served["python"], image=served["image"], simulator=served["simulator"]
    )
    return PlayedEpisode(record, report.agent_log.transcript, host, report.digests or {}, report.notes)
