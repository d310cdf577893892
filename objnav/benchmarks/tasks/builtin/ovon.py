"""HM3D-OVON: ObjectNav with a goal in free text, which the category's children satisfy too."""

from __future__ import annotations

import dataclasses

from objnav.benchmarks.tasks.builtin.objectnav import OBJECTNAV, ObjectNav
from objnav.benchmarks.tasks.definition import NodesetSpec
from objnav.benchmarks.tasks.entries import EpisodeInfo, Json, read_id, scene_file_name

_CHILDREN = "children_object_categories"


class Ovon(ObjectNav):
    title = "HM3D-OVON"
    # The benchmark has no depth camera. Ours has the colour camera's view, and ObjectNav's range.
    default_settings = dataclasses.replace(
        OBJECTNAV,
        name="ovon",
        body_height=1.41,
        body_radius=0.17,
        camera_height=1.31,
        rgb_width=360,
        rgb_height=640,
        depth_width=360,
        depth_height=640,
        hfov=42,
        success_radius=0.25,
        navmesh_climb=0.1,
        navmesh_cell_height=0.05,
    )
    nodes = NodesetSpec("env_ovon", "HM3D-OVON", "object_category", "The kind of object to find")
    also_reads = ("objectnav",)

    def recognises(self, entry: Json) -> bool:
        return _CHILDREN in entry and "tasks" not in entry  # which GOAT-Bench's have

    def read_episode(self, entry: Json, document: Json) -> EpisodeInfo:
        if not isinstance(entry.get(_CHILDREN) or [], list):
            raise TypeError(f"{_CHILDREN} must be a list")
        return super().read_episode(entry, document)._replace(episode_id=read_id(entry))

    def objects(self, entry: Json, document: Json) -> list[Json]:
        """Return the instances of the category and then of its children.

        A child with no instances is skipped.
        """
        known = document.get("goals_by_category") or {}
        children = (
            known.get(f"{scene_file_name(entry)}_{child}", []) for child in entry.get(_CHILDREN) or []
        )
        return [*super().objects(entry, document), *(goal for goals in children for goal in goals)]

    def targets_key(self, entry: Json, document: Json) -> str | None:
        category_key = super().targets_key(entry, document)
        return f"{category_key} {entry.get(_CHILDREN)}" if category_key else None
