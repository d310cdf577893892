"""HM3D-OVON: ObjectNav with a goal in free text, which the category's children satisfy too."""

from __future__ import annotations

import dataclasses

from objnav.tasks.definition import Nodes, register
from objnav.tasks.goals import Brief, Json, scene_file_name, stored_id
from objnav.tasks.objectnav import OBJECTNAV, ObjectNav

_CHILDREN = "children_object_categories"


@register
class Ovon(ObjectNav):
    title = "HM3D-OVON"
    # The benchmark has no depth camera. Ours has the colour camera's view, and ObjectNav's range.
    standard = dataclasses.replace(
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
    nodes = Nodes("env_ovon", "HM3D-OVON", "object_category")
    also_reads = ("objectnav",)
    is_in_first_release = False

    def recognises(self, entry: Json) -> bool:
        return _CHILDREN in entry and "tasks" not in entry  # which GOAT-Bench's have

    def brief(self, entry: Json, document: Json) -> Brief:
        if not isinstance(entry.get(_CHILDREN) or [], list):
            raise TypeError(f"{_CHILDREN} must be a list")
        return super().brief(entry, document)._replace(episode_id=stored_id(entry))

    def objects(self, entry: Json, document: Json) -> list[Json]:
        """The category's own, and then its children's. A child that has none is passed over."""
        known = document.get("goals_by_category") or {}
        children = (
            known.get(f"{scene_file_name(entry)}_{child}", []) for child in entry.get(_CHILDREN) or []
        )
        return [*super().objects(entry, document), *(goal for goals in children for goal in goals)]

    def goal_key(self, entry: Json, document: Json) -> str | None:
        return (own := super().goal_key(entry, document)) and f"{own} {entry.get(_CHILDREN)}"
