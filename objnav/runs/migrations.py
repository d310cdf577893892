"""Reading what earlier versions of the run folder hold as the newest version holds it."""

from __future__ import annotations

from typing import Any, Mapping

from objnav.caveats import Caveat, Mark
from objnav.episodes import CORPORA
from objnav.runs.identity.commands import method_arguments
from objnav.runs.plays import RECORDED
from objnav.runs.schema import RunHeader, Summary
from objnav.tasks import definition_of

_VERSION_1_MARKS = (Mark.PARTIAL, Mark.SHARD, Mark.SUBSET, Mark.NON_STANDARD)
_VERSION_1_METRICS = "distance_to_goal success spl soft_spl ndtw sdtw oracle_success path_length steps_taken"
# Version 2 gave these labels by other rules, or not at all.
_MARKS_OF_VERSION_3 = (Mark.RETRIED, Mark.REPEATED, Mark.SEVERAL_SCRIPTS)
# Versions 1 and 2 knew a built-in agent by the hash of its file. These are the released files.
_FIRST_BUILT_IN_FILES = (
    "71ce770d33fe11e6752cd00f613c944f51c4e7df646d6d9fb844aa9afa2f1be2",  # the oracle and random
    "448924d524a65cd713f67c1f10067821a8e16f86f4ec883d701bd9bb42e0f2e4",  # the baseline
)


def upgrade_header(header: dict[str, Any]) -> None:
    stored_version = header["format_version"]
    if stored_version == 1:
        header["data"].update(rules=1, ground_truth=None, caveats=evident_caveats(header["data"]))
        for launch in header["launches"]:
            launch.update(image=None, packages={})
        header.update(format_version=2, metrics=first_metrics(header["task"]["name"]))
    if header["format_version"] == 2:
        agent = header["agent"]
        if agent["kind"] == "built-in" and agent["details"].get("sha256") in _FIRST_BUILT_IN_FILES:
            del agent["details"]["sha256"]
            agent["details"]["version"] = 1
        for launch in header["launches"]:
            launch["format_version"] = stored_version
            command = launch["command"]
            if agent["kind"] == RECORDED and "--" in command:
                launch["arguments"] = method_arguments(command[command.index("--") + 1 :])
        header["format_version"] = 3


def upgrade_record(record: dict[str, Any]) -> None:
    """Records carry no version of their own: a resumed run has those of two."""
    record.setdefault("dropped_viewpoints", {})
    record.setdefault("navmesh_builder", None)
    watched = record.setdefault("watched", None)
    # Version 2 did not say whether a kill or the agent's own error had interrupted a recorded episode.
    was_interrupted = watched and any(began < watched["began"] for began in watched["others"])
    record.setdefault("first_attempt", {"status": "interrupted"} if was_interrupted else None)


def upgrade_summary(summary: dict[str, Any]) -> None:
    """It keeps its version, so that it can be compared with `comparable_summaries`."""
    if summary["format_version"] == 1:
        summary.setdefault("success_ceiling", None)
        summary.setdefault("dropped_viewpoints", {})


def comparable_summaries(stored: Summary, found: Summary, version: int) -> tuple[Summary, Summary]:
    """A stored summary and today's, reduced to what that version and today's must agree on."""
    if version == 1:
        labels = [label for label in found["labels"] if _has_mark(label, _VERSION_1_MARKS)]
        return stored, {**found, "format_version": 1, "standard": not found["deviations"], "labels": labels}
    if version == 2:
        stored_labels, labels = (
            [label for label in summary["labels"] if not _has_mark(label, _MARKS_OF_VERSION_3)]
            for summary in (stored, found)
        )
        return {**stored, "labels": stored_labels}, {**found, "format_version": 2, "labels": labels}
    return stored, found


def _has_mark(label: str, marks: tuple[Mark, ...]) -> bool:
    return label.startswith(tuple(mark.value for mark in marks))


def has_older_launch(header: RunHeader) -> bool:
    """If so, some of its records may lack the flag `goal_lost`."""
    return any(launch["format_version"] < 3 for launch in header["launches"])


def untracked_retries(header: RunHeader) -> int:
    """How many errors were played again before runs had a history of attempts."""
    return sum(launch["retried_errors"] for launch in header["launches"] if launch["format_version"] < 3)


def first_metrics(task_name: str) -> list[str]:
    """Version 1 and its servers did not say which they had."""
    return [each.name for each in definition_of(task_name).metrics if each.name in _VERSION_1_METRICS.split()]


def evident_caveats(data: Mapping[str, Any]) -> list[Caveat]:
    """Version 1 did not check a split's content, but it did count its episodes."""
    corpus = CORPORA.get(data["dataset"])
    published = corpus.counts.get(data["split"]) if corpus else None
    if published is None or published.episodes == data["episode_count"]:
        return []
    name = f"{data['dataset']} {data['split']}"
    return [
        Caveat(Mark.NOT_PUBLISHED, f"{data['episode_count']} episodes, where {name} has {published.episodes}")
    ]
