"""ObjectNav: find any object of a category, and stop at one of its viewpoints."""

from __future__ import annotations

from objnav.tasks.definition import Definition, Nodes, register
from objnav.tasks.goals import Brief, Goal, Json, points, scene_file_name, text
from objnav.tasks.metrics import COMMON, Metric
from objnav.tasks.settings import Task

OBJECTNAV = Task(
    name="objectnav",
    forward_step=0.25,
    turn_angle=30,
    tilt_angle=30,
    body_height=0.88,
    body_radius=0.18,
    camera_height=0.88,
    rgb_width=640,
    rgb_height=480,
    depth_width=640,
    depth_height=480,
    hfov=79,
    min_depth=0.5,
    max_depth=5.0,
    sliding=False,
    max_steps=500,
    success_radius=0.1,
)
SOFT_SPL = Metric(
    "soft_spl",
    "Soft SPL",
    "%",
    lambda walk: max(0.0, 1 - walk.distance / walk.start_distance) * walk.efficiency,
)


@register
class ObjectNav(Definition):
    title = "ObjectNav"
    standard = OBJECTNAV
    nodes = Nodes("env_objnav", "ObjectNav", "object_category")
    metrics = (*COMMON, SOFT_SPL)
    has_viewpoints = is_in_first_release = True

    def recognises(self, entry: Json) -> bool:
        """Other benchmarks have each of its fields, so it takes the episodes that are left."""
        return False

    def brief(self, entry: Json, document: Json) -> Brief:
        first, *_ = self.objects(entry, document)
        return Brief(
            object_category=text(entry if entry.get("object_category") else first, "object_category")
        )

    def goal(self, entry: Json, document: Json) -> Goal:
        objects = self.objects(entry, document)
        views = [(number, view) for number, goal in enumerate(objects) for view in goal["view_points"] or []]
        if not views:
            raise ValueError("it has no view_points")
        positions = points([view["agent_state"]["position"] for _, view in views])
        return Goal(positions, objects=tuple(number for number, _ in views))

    def objects(self, entry: Json, document: Json) -> list[Json]:
        """The instances that count as the goal."""
        objects: list[Json] | None = _shared_objects(entry, document) or entry.get("goals")
        if not objects:
            raise ValueError(f"it has no goals, and goals_by_category has none under {_key(entry)!r}")
        return objects

    def goal_key(self, entry: Json, document: Json) -> str | None:
        return _key(entry) if _shared_objects(entry, document) else None


def _key(entry: Json) -> str:
    return f"{scene_file_name(entry)}_{entry.get('object_category')}"


def _shared_objects(entry: Json, document: Json) -> list[Json] | None:
    return (document.get("goals_by_category") or {}).get(_key(entry))
