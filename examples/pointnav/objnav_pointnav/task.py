"""PointNav: walk to a point, and stop there."""

from __future__ import annotations

import dataclasses
import math
from pathlib import Path
from typing import Sequence

from objnav.plugins import (
    COMMON_METRICS,
    COMMON_SENSORS,
    LOWER,
    OBJECTNAV_SETTINGS,
    Corpus,
    Counts,
    EpisodeInfo,
    Goal,
    Json,
    Metric,
    NodesetSpec,
    Sensor,
    SensorInput,
    Space,
    Target,
    TaskDefinition,
    read_points,
)


def _distance_to_goal(now: SensorInput) -> float:
    return math.dist(now.pose.position, now.target.points[0])


def _direction_of_goal(now: SensorInput) -> float:
    (x, _, z), (goal_x, _, goal_z) = now.pose.position, now.target.points[0]
    return math.remainder(math.atan2(x - goal_x, z - goal_z) - now.pose.heading, math.tau)


BUMPS = Metric("bumps", "Bumps", "", lambda state: len(state.collisions), better=LOWER, tolerance=0)
BEELINE = Sensor(
    "beeline",
    "Metres to the goal in a straight line",
    read=_distance_to_goal,
    space=lambda settings, depth_units: Space(0, math.inf, (1,)),
)
BEARING = Sensor(
    "bearing",
    "Radians by which the goal is to the left",
    read=_direction_of_goal,
    space=lambda settings, depth_units: Space(-math.pi, math.pi, (1,)),
)
SAMPLE = Corpus(
    name="sample_pointnav",
    task="pointnav",
    folder="episodes",
    splits=("val",),
    counts={"val": Counts(episodes=15, scenes=3)},
    scans="sample",
    bundled_in=Path(__file__).parent,
)


class PointNav(TaskDefinition):
    title = "PointNav"
    default_settings = dataclasses.replace(
        OBJECTNAV_SETTINGS,
        name="pointnav",
        turn_angle=10,
        camera_height=0.6,
        success_radius=0.2,
        max_steps=200,
    )
    nodes = NodesetSpec("env_pointnav", "PointNav")
    metrics = (*COMMON_METRICS, BUMPS)
    sensors = (*COMMON_SENSORS, BEELINE, BEARING)
    corpora = (SAMPLE,)

    def recognises(self, entry: Json) -> bool:
        return any(goal.keys() == {"position", "radius"} for goal in entry.get("goals") or [])

    def read_episode(self, entry: Json, document: Json) -> EpisodeInfo:
        return EpisodeInfo(goals=[Goal("point")])

    def read_targets(self, entry: Json, document: Json) -> Sequence[Target]:
        return [Target(read_points([goal["position"] for goal in entry["goals"]]))]
