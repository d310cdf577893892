"""Reading what earlier versions of the run folder hold as the newest version holds it."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from objnav.caveats import Caveat, Mark
from objnav.episodes import CORPORA
from objnav.runs.schema import FORMAT_VERSION, Summary
from objnav.tasks import definition_of

_VERSION_1_MARKS = (Mark.PARTIAL, Mark.SHARD, Mark.SUBSET, Mark.NON_STANDARD)
_VERSION_1_METRICS = "distance_to_goal success spl soft_spl ndtw sdtw oracle_success path_length steps_taken"


def upgrade_header(header: dict[str, Any]) -> None:
    if header["format_version"] == 1:
        header["data"].update(rules=1, ground_truth=None, caveats=evident_caveats(header["data"]))
        for launch in header["launches"]:
            launch.update(image=None, packages={})
        header.update(format_version=FORMAT_VERSION, metrics=first_metrics(header["task"]["name"]))


def upgrade_record(record: dict[str, Any]) -> None:
    """Records carry no version of their own: a resumed run has those of two."""
    record.setdefault("dropped_viewpoints", {})
    record.setdefault("navmesh_builder", None)
    record.setdefault("watched", None)


def upgrade_summary(summary: dict[str, Any]) -> None:
    """It keeps its version, so that it can be compared with `summary_in_version`."""
    if summary["format_version"] == 1:
        summary.setdefault("success_ceiling", None)
        summary.setdefault("dropped_viewpoints", {})


def summary_in_version(version: int, summary: Summary, caveats: Sequence[Caveat]) -> Summary:
    """What that version would have said of the same records."""
    if version != 1:
        return summary
    labels = [str(caveat) for caveat in caveats if caveat.mark in _VERSION_1_MARKS]
    return {**summary, "format_version": 1, "standard": not summary["deviations"], "labels": labels}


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
