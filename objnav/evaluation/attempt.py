"""What a worker hands back from one attempt at an episode."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple

import msgspec

from objnav.agents.interface import Briefing
from objnav.caveats import Aid
from objnav.errors import DataError
from objnav.evaluation.agent.process import AgentReport
from objnav.record import EpisodeNotes, Play, Record, Status
from objnav.runs import Host
from objnav.tasks import Task, on_error
from objnav.wire.messages import Provenance


class Played(NamedTuple):
    record: Record
    transcript: list[dict[str, Any]]
    host: Host
    digests: dict[str, str]  # of what the agent has loaded so far
    notes: EpisodeNotes | None
    navmesh: bytes | None = None  # with the first episode on it, from a remote server
    batch_status: Status | None = None  # of the attempt before, if that was in a batch that failed


def briefing(listing: dict[str, Any], task: Task, seed: int, worker: int = 0, env: int = 0) -> Briefing:
    key = (listing["scene"], listing["episode_id"])
    goal = (listing.get("object_category"), listing.get("instruction"))
    return Briefing(*key, *goal, task, seed, listing.get("category_id"), worker, env)


def play_in(servers_record: Mapping[str, Any]) -> Play:
    """Raises `DataError` if the data failed the agent, whether or not the agent caught the error."""
    if fault := servers_record.get("data_fault"):
        raise DataError(fault)
    return msgspec.convert(servers_record, Play)


def played_episode(
    episode: Briefing, report: AgentReport, play: Play | None, served: Provenance, seconds: float
) -> Played:
    """`play` is None if the server could not be read."""
    record = Record(
        **vars(play or Play(episode.scene, episode.episode_id)),
        status=report.status,
        error=report.error,
        object_category=episode.object_category,
        instruction=episode.instruction,
        deviations=report.agent_log.deviations,
        counters={name: count for name, count in report.agent_log.counters.items() if count is not None},
        seed=episode.seed,
        seconds=round(seconds, 3),
    )
    aids = set(record.aids)
    if report.status != "ok":
        record.metrics, record.dropped_viewpoints = on_error(episode.task.definition.metrics), {}
        aids.discard(Aid.EARLY_METRICS.value)  # a graph reads the metrics as it winds up after a failure
    record.aids = sorted(aids | report.agent_log.aids)
    host = Host(
        objnav=served["objnav"], python=served["python"], image=served["image"], simulator=served["simulator"]
    )
    return Played(record, report.agent_log.transcript, host, report.digests or {}, report.notes)
