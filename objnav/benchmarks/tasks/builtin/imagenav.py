"""Instance ImageNav: find the one object that a photograph shows, and stop at one of its viewpoints."""

from __future__ import annotations

import dataclasses
import re
from typing import Sequence

from objnav.benchmarks.tasks.builtin.objectnav import OBJECTNAV, SOFT_SPL, ObjectNav
from objnav.benchmarks.tasks.definition import NodesetSpec, TaskDefinition
from objnav.benchmarks.tasks.entries import (
    EpisodeInfo,
    Json,
    read_id,
    read_photo_of,
    read_viewpoints,
    scene_file_name,
)
from objnav.benchmarks.tasks.goals import IMAGE, Goal, Target
from objnav.benchmarks.tasks.metrics import COMMON
from objnav.core.cameras import CameraView


class ImageNav(TaskDefinition):
    title = "Instance ImageNav"
    # Those of habitat-lab 0.2.4's instance_imagenav_hm3d_v2.yaml.
    default_settings = dataclasses.replace(
        OBJECTNAV,
        name="imagenav",
        body_height=1.41,
        body_radius=0.17,
        camera_height=1.31,
        rgb_width=360,
        rgb_height=640,
        depth_width=360,
        depth_height=640,
        hfov=42,
        depth_hfov=58,
        max_steps=1000,
    )
    nodes = NodesetSpec("env_imagenav", "Instance ImageNav", goal_description="Empty. Use observe_goal.")
    metrics = (*COMMON, SOFT_SPL)
    has_viewpoints = True
    goal_region = ObjectNav.goal_region
    uses_lab_measures = True
    habitat_sensors = ("instance_imagegoal", "instance_imagegoal_hfov", "gps", "compass")

    def recognises(self, entry: Json) -> bool:
        return "goal_image_id" in entry

    def read_episode(self, entry: Json, document: Json) -> EpisodeInfo:
        return EpisodeInfo([Goal(IMAGE, hfov=_photo(entry, document).camera.hfov)], read_id(entry))

    def read_targets(self, entry: Json, document: Json) -> Sequence[Target]:
        instance = _instance(entry, document)
        category = str(instance.get("object_category") or "")
        target = read_viewpoints([instance])
        return [dataclasses.replace(target, photo=_photo(entry, document), category=category)]

    def goal_in_habitat(self, entry: Json, goals: Sequence[Goal]) -> str | None:
        return entry.get("object_category") or None


def _instance(entry: Json, document: Json) -> Json:
    scene = re.sub(r"(\.basis)?(\.glb)?$", "", scene_file_name(entry))
    key = f"{scene}_{read_id(entry, 'goal_object_id')}"
    if key not in document["goals"]:
        raise ValueError(f"the file's goals have no object {key!r:.100}")
    instance: Json = document["goals"][key]
    return instance


def _photo(entry: Json, document: Json) -> CameraView:
    return read_photo_of(_instance(entry, document), entry["goal_image_id"])
