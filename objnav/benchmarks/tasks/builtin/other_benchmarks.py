"""Recognising the episodes of habitat's other benchmarks, whose files look much like ours."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

_TELLING_FIELDS = {
    "question": "embodied question answering",
    "rigid_objs": "rearrangement",
}


def other_benchmark(entry: dict[str, Any], document: dict[str, Any]) -> str | None:
    """Name the benchmark of an episode that no task recognises, or return None if it may be ObjectNav."""
    if name := next((name for field, name in _TELLING_FIELDS.items() if field in entry), None):
        return name
    goals, scene = entry.get("goals"), PurePosixPath(str(entry.get("scene_id", "?.glb"))).name
    if "floor_id" in entry and not goals and not document.get("goals_by_category"):
        return "Gibson ObjectNav, whose goals are semantic maps"
    if "object_category" not in entry and goals and all("view_points" not in goal for goal in goals):
        return "PointNav or ImageNav"
    if scene.endswith(".scene_instance.json") or ("." not in scene and entry.get("scene_dataset_config")):
        return "ObjectNav in HSSD or ProcTHOR, whose scenes are put together from objects"
    return None
