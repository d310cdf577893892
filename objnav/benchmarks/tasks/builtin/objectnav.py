"""ObjectNav: find any object of a category, and stop at one of its viewpoints."""

from __future__ import annotations

from typing import Sequence

from objnav.benchmarks.tasks.definition import NodesetSpec, TaskDefinition
from objnav.benchmarks.tasks.entries import EpisodeInfo, Json, read_text, read_viewpoints, scene_file_name
from objnav.benchmarks.tasks.goals import CATEGORY, Goal, Target
from objnav.benchmarks.tasks.metrics import COMMON, Metric
from objnav.benchmarks.tasks.settings import TaskSettings

OBJECTNAV = TaskSettings(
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
    lambda state: max(0.0, 1 - state.leg.distance / state.leg.start_distance) * state.leg.efficiency,
    definition="SPL with progress in place of success: `max(0, 1 − d / d0) × d0 / max(d0, walked)`",
)


class ObjectNav(TaskDefinition):
    title = "ObjectNav"
    default_settings = OBJECTNAV
    nodes = NodesetSpec("env_objnav", "ObjectNav", "object_category", "The kind of object to find")
    metrics = (*COMMON, SOFT_SPL)
    has_viewpoints = True
    goal_region = "a spot up to 1 m from it that has it in sight"
    uses_lab_measures = True
    habitat_sensors = ("objectgoal", "gps", "compass")

    def recognises(self, entry: Json) -> bool:
        """Recognise nothing.

        Other benchmarks share all its fields, so ObjectNav gets the episodes that are left.
        """
        return False

    def read_episode(self, entry: Json, document: Json) -> EpisodeInfo:
        first_object = self.objects(entry, document)[0]
        category = read_text(entry if entry.get("object_category") else first_object, "object_category")
        return EpisodeInfo([Goal(CATEGORY, category)])

    def read_targets(self, entry: Json, document: Json) -> Sequence[Target]:
        return [read_viewpoints(self.objects(entry, document))]

    def objects(self, entry: Json, document: Json) -> list[Json]:
        """Return the object instances that count as the goal."""
        objects: list[Json] | None = _shared_objects(entry, document) or entry.get("goals")
        if not objects:
            raise ValueError(f"it has no goals, and goals_by_category has none under {_key(entry)!r}")
        return objects

    def targets_key(self, entry: Json, document: Json) -> str | None:
        return _key(entry) if _shared_objects(entry, document) else None


def _key(entry: Json) -> str:
    return f"{scene_file_name(entry)}_{entry.get('object_category')}"


def _shared_objects(entry: Json, document: Json) -> list[Json] | None:
    return (document.get("goals_by_category") or {}).get(_key(entry))
