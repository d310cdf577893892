"""What a worker hands back from one attempt at an episode."""

from __future__ import annotations

from typing import Any, NamedTuple

from objnav.agents.interface import Briefing
from objnav.evaluation.agent_process import Outcome
from objnav.evaluation.schema import EpisodeLine, Host
from objnav.evaluation.summary import error_metrics
from objnav.tasks import Task
from objnav.wire.messages import Aid, EpisodeRecord, Provenance


class Played(NamedTuple):
    line: EpisodeLine
    transcript: list[dict[str, Any]]
    host: Host
    digests: dict[str, str]  # of the modules that the agent has imported so far
    navmesh: bytes | None = None  # with the first episode on it, from a remote server


def briefing(listing: dict[str, Any], task: Task, seed: int) -> Briefing:
    goal = (listing.get("object_category"), listing.get("instruction"))
    return Briefing(listing["scene"], listing["episode_id"], *goal, task, seed, listing.get("category_id"))


def result(
    episode: Briefing,
    outcome: Outcome,
    record: EpisodeRecord | None,
    served: Provenance,
    attempt: int,
    seconds: float,
) -> Played:
    host: Host = {
        "objnav": served["objnav"],
        "python": served["python"],
        "image": served["image"],
        "simulator": served["simulator"],
    }
    line = _line(episode, outcome, record, attempt, seconds)
    return Played(line, outcome.transcript, host, outcome.digests or {})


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
