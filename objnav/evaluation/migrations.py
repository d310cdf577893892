"""Reading what earlier versions of the run folder hold as the newest version holds it."""

from __future__ import annotations

from typing import Any, Mapping

from objnav.episodes import CORPORA
from objnav.episodes.identity import NOT_PUBLISHED
from objnav.evaluation.schema import FORMAT_VERSION, Summary

_VERSION_1_LABELS = ("partial:", "shard ", "subset:", "non-standard:")


def upgrade_header(header: dict[str, Any]) -> None:
    if header["format_version"] == 1:
        header["data"].update(rules=1, ground_truth=None, caveats=evident_caveats(header["data"]))
        for launch in header["launches"]:
            launch.update(image=None, packages={})
        header["format_version"] = FORMAT_VERSION


def upgrade_record(record: dict[str, Any]) -> None:
    """Records carry no version of their own: a resumed run has those of two."""
    record.setdefault("dropped_viewpoints", {})


def upgrade_summary(summary: dict[str, Any]) -> None:
    """It keeps its version, so that it can be compared with `summary_in_version`."""
    if summary["format_version"] == 1:
        summary.setdefault("success_ceiling", None)
        summary.setdefault("dropped_viewpoints", {})


def summary_in_version(version: int, summary: Summary) -> Summary:
    """What that version would have said of the same records."""
    if version != 1:
        return summary
    return {
        **summary,
        "format_version": 1,
        "standard": not summary["deviations"],
        "labels": [label for label in summary["labels"] if label.startswith(_VERSION_1_LABELS)],
    }


def evident_caveats(data: Mapping[str, Any]) -> list[str]:
    """Version 1 did not check a split's content, but it did count its episodes."""
    corpus = CORPORA.get(data["dataset"])
    published = corpus.counts.get(data["split"]) if corpus else None
    if published is None or published.episodes == data["episode_count"]:
        return []
    name = f"{data['dataset']} {data['split']}"
    return [f"{NOT_PUBLISHED}: {data['episode_count']} episodes, where {name} has {published.episodes}"]
