"""PointNav: walk to a point given in the start's frame. A whole task, to be copied into `objnav/tasks`."""

import dataclasses
import math

from objnav.tasks.definition import Definition, Nodes, register
from objnav.tasks.goals import Brief, Goal, points
from objnav.tasks.metrics import COMMON, LOWER, Metric
from objnav.tasks.objectnav import OBJECTNAV
from objnav.tasks.sensors import Sensor, Space

BUMPS = Metric("bumps", "Bumps", "", lambda walk: len(walk.collisions), LOWER, tolerance=0)
BEELINE = Sensor(
    "beeline",
    "Metres to the goal in a straight line",
    lambda now: math.dist(now.pose.position, now.goal.points[0]),
    lambda *_: Space(0, math.inf, (1,)),
)


@register
class PointNav(Definition):
    title = "PointNav"
    standard = dataclasses.replace(
        OBJECTNAV, name="pointnav", turn_angle=10, camera_height=0.6, success_radius=0.2, max_steps=200
    )
    nodes = Nodes("env_pointnav", "PointNav")
    metrics = (*COMMON, BUMPS)
    sensors = (*Definition.sensors, BEELINE)

    def recognises(self, entry):
        return any(goal.keys() == {"position", "radius"} for goal in entry.get("goals") or []) and (
            "instruction" not in entry
        )

    def brief(self, entry, document):
        return Brief()

    def goal(self, entry, document):
        return Goal(points([goal["position"] for goal in entry["goals"]]))
