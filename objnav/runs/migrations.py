"""Upgrades the content of older run folders to the current format as it is read."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Mapping, TypeVar

from objnav.benchmarks.episodes import CORPORA, READER_VERSION
from objnav.benchmarks.episodes.catalogue import RETIRED, retired_name
from objnav.benchmarks.tasks import Goal, definition_of
from objnav.benchmarks.tasks.goals import goals_in
from objnav.benchmarks.tasks.metrics import COMMON
from objnav.core.labels import Flag, Label, LabelKind
from objnav.runs.identity.commands import method_arguments
from objnav.runs.recorded import RECORDED
from objnav.runs.schema import RunHeader, Summary

Given = TypeVar("Given")

_VERSION_1_MARKS = (LabelKind.PARTIAL, LabelKind.SHARD, LabelKind.SUBSET, LabelKind.NON_STANDARD)
_VERSION_1_METRICS = "distance_to_goal success spl soft_spl ndtw sdtw oracle_success path_length steps_taken"
# Version 2 gave these labels by other rules, or not at all.
_MARKS_OF_VERSION_3 = (
    LabelKind.RETRIED,
    LabelKind.REPEATED,
    LabelKind.SEVERAL_SCRIPTS,
    LabelKind.NO_STOP,
    LabelKind.OWN_SCORE,
)
# How version 2 worded these labels, and how they are worded now.
_REWORDED_LABELS = {
    r"^(preset \S+) but for ": r"\1 except for ",
    r"^(unparsed replies: \S+ of the model's) fell back to a default$": (
        r"\1 replies fell back to a default action"
    ),
    r"^(not the shipped navmesh): (.+) had none, so objnav built one$": (
        r"\1: objnav built the navmesh for \2 that had none"
    ),
    r"^(goals missing: .+ have) none, so scores are over ": r"\1 no goal, so scores are over the other ",
    r"^(episodes never begun): were those (\d+) failures": r"\1: with the missing \2 counted as failures",
    r"^(viewpoints off the navmesh): re-scored with them dropped onto it": (
        r"\1: with the viewpoints moved onto the navmesh"
    ),
    r"^recorded: it had the simulator in hand, so no aid is ruled out": (
        "recorded: the code had direct access to the simulator, "
        "so objnav cannot rule out privileged information"
    ),
    r"^(moves outside step): in ": r"\1: the code moved the agent outside Env.step in ",
    r"^(not replayable: .+ that the task) lacks": r"\1 does not allow",
}
# Versions 1 and 2 knew a built-in agent by the hash of its file. These are the released files.
_FIRST_BUILT_IN_FILES = (
    "71ce770d33fe11e6752cd00f613c944f51c4e7df646d6d9fb844aa9afa2f1be2",  # the oracle and random
    "448924d524a65cd713f67c1f10067821a8e16f86f4ec883d701bd9bb42e0f2e4",  # the baseline
)


def upgrade_header(header: dict[str, Any]) -> None:
    stored_version = header["format_version"]
    if stored_version == 1:
        header["data"].update(rules=1, ground_truth=None, caveats=_evident_labels(header["data"]))
        for launch in header["launches"]:
            launch.update(image=None, packages={})
        header.update(format_version=2, metrics=_first_metrics(header["task"]["name"]))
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
    data = header["data"]
    # Only version 1 of the furnished houses calls them homes.
    if any(file.startswith("content/home-") for file in data["episode_files"]):
        data["dataset"] = retired_name(data["dataset"]) or data["dataset"]


def upgrade_record(record: dict[str, Any]) -> None:
    """Upgrade a record.

    Records have no version field, because a resumed run mixes records of two versions.
    """
    record.setdefault("dropped_viewpoints", {})
    record.setdefault("navmesh_builder", None)
    record.setdefault("lengths", [])
    record.setdefault("destinations", [])
    if "legs" not in record:
        record["legs"] = [_only_leg(record)]
    watched = record.setdefault("watched", None)
    # Version 2 did not say whether a kill or the agent's own error had interrupted a recorded episode.
    was_interrupted = watched and any(began < watched["began"] for began in watched["others"])
    record.setdefault("first_attempt", {"status": "interrupted"} if was_interrupted else None)


def _only_leg(record: dict[str, Any]) -> dict[str, Any]:
    """Build the leg of an old record.

    Before version 3 every episode had one goal, so its leg is the whole episode.
    """
    (goal,) = goals_in(record) or [Goal("unknown")]
    leg: dict[str, Any] = {"kind": goal.kind, "text": goal.text}
    if not record["path"]:  # its server could not be read
        return leg
    leg.update(
        first_action=0,
        steps=len(record["actions"]),
        closed=record["terminated"],
        start_position=record["path"][0],
        start_distance=record["start_distance"],
        closest_distance=record["closest_distance"],
    )
    if record["status"] == "ok":
        leg["metrics"] = {metric.name: record["metrics"].get(metric.name) for metric in COMMON}
    return leg


def upgrade_call(call: dict[str, Any]) -> None:
    """Add `step` to a model call. Version 1 stored only the graph's round, which is usually one step."""
    if "step" not in call and isinstance(call.get("round"), int):
        call["step"] = max(0, call["round"] - 1)


def upgrade_summary(summary: dict[str, Any]) -> None:
    """Upgrade a summary. Its version number is kept, because `comparable_summaries` needs it."""
    if summary["format_version"] == 1:
        summary.setdefault("success_ceiling", None)
        summary.setdefault("dropped_viewpoints", {})
    if summary["format_version"] == 2:
        summary["labels"] = [_reworded(label) for label in summary["labels"]]


def _reworded(label: str) -> str:
    for old, new in _REWORDED_LABELS.items():
        label = re.sub(old, new, label)
    return label


def comparable_summaries(stored: Summary, found: Summary, version: int) -> tuple[Summary, Summary]:
    """Reduce a stored summary and a newly computed one to the parts that must agree for that version."""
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


def _has_mark(label: str, marks: tuple[LabelKind, ...]) -> bool:
    return label.startswith(tuple(mark.value for mark in marks))


@dataclass(frozen=True)
class Legacy:
    """How a run from an earlier release differs from a new one.

    Other code uses this instead of version numbers.
    """

    reader_version: int = READER_VERSION  # a run goes on reading its episodes as it began to
    unrecorded_flags: frozenset[Flag] = frozenset()  # a record may lack these
    untracked_retries: int = 0  # errors that were played again before runs had a history of attempts
    limits_graph_rounds: bool = False  # a graph's own step_budget ends its loop
    may_fail_after_last_step: bool = False  # by running out of time, or by losing the agent
    has_data_labels: bool = True  # its split's content was checked
    knows_reach: bool = True  # its records say whether goals are out of reach, and have dropped_viewpoints
    retired_corpus: str | None = None  # that it plays

    def dataset(self, given: Given) -> Given | str:
        """Return the dataset that the run continues with. Its command may use the corpus's old name."""
        if self.retired_corpus and given == RETIRED[self.retired_corpus]:
            return self.retired_corpus
        return given

    @classmethod
    def of(cls, header: RunHeader) -> Legacy:
        older_launches = [launch for launch in header["launches"] if launch["format_version"] < 3]
        flags = frozenset([Flag.GOAL_LOST] if older_launches else [])
        retries = sum(launch["retried_errors"] for launch in older_launches)
        if header["data"]["rules"] > 1:
            dataset = header["data"]["dataset"]
            retired = dataset if dataset in RETIRED else None
            return cls(unrecorded_flags=flags, untracked_retries=retries, retired_corpus=retired)
        return cls(
            reader_version=1,
            unrecorded_flags=flags | {Flag.GOAL_OUT_OF_REACH},
            untracked_retries=retries,
            limits_graph_rounds=True,
            may_fail_after_last_step=True,
            has_data_labels=False,
            knows_reach=False,
        )


def as_if_replayed(header: RunHeader) -> RunHeader:
    """Return the header to use for replayed scores.

    A replay has the values that earlier releases did not record.
    """
    return {**header, "data": {**header["data"], "rules": READER_VERSION}}


def summary_version(header: RunHeader, header_version: int, stored: Summary) -> int:
    """Return the summary's version. A kill can leave run.json migrated and summary.json not yet migrated."""
    oldest = min((launch["format_version"] for launch in header["launches"]), default=header_version)
    return min(header_version, max(stored["format_version"], oldest))


def _first_metrics(task_name: str) -> list[str]:
    """List the metrics of a version 1 run, which did not store their names."""
    return [each.name for each in definition_of(task_name).metrics if each.name in _VERSION_1_METRICS.split()]


def _evident_labels(data: Mapping[str, Any]) -> list[Label]:
    """Derive the data labels of a version 1 run.

    It did not check a split's content, but it counted the episodes.
    """
    corpus = CORPORA.get(data["dataset"])
    published = corpus.counts.get(data["split"]) if corpus else None
    if published is None or published.episodes == data["episode_count"]:
        return []
    name = f"{data['dataset']} {data['split']}"
    return [
        Label(
            LabelKind.NOT_PUBLISHED,
            f"{data['episode_count']} episodes, where {name} has {published.episodes}",
        )
    ]
