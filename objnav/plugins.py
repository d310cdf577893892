"""What a plug-in imports to define a task. docs/guides/plugins.md explains how they fit together."""

from objnav.benchmarks.tasks.actions import Action
from objnav.benchmarks.tasks.builtin.objectnav import OBJECTNAV as OBJECTNAV_SETTINGS
from objnav.benchmarks.tasks.corpus import Corpus, Counts
from objnav.benchmarks.tasks.definition import NodesetSpec, TaskDefinition
from objnav.benchmarks.tasks.entries import EpisodeInfo, Json, read_id, read_photo, read_points, read_text
from objnav.benchmarks.tasks.goals import Goal, GoalObject, Target
from objnav.benchmarks.tasks.metrics import COMMON as COMMON_METRICS
from objnav.benchmarks.tasks.metrics import HIGHER, LOWER, Metric
from objnav.benchmarks.tasks.sensors import COMMON_SENSORS, Sensor, SensorInput, Space
from objnav.benchmarks.tasks.settings import TaskSettings
from objnav.benchmarks.tasks.state import EpisodeState, LegState, Progress
from objnav.core.labels import Aid

__all__ = [
    "COMMON_METRICS",
    "COMMON_SENSORS",
    "HIGHER",
    "LOWER",
    "OBJECTNAV_SETTINGS",
    "Action",
    "Aid",
    "Corpus",
    "Counts",
    "EpisodeInfo",
    "EpisodeState",
    "Goal",
    "GoalObject",
    "Json",
    "LegState",
    "Metric",
    "NodesetSpec",
    "Progress",
    "Sensor",
    "SensorInput",
    "Space",
    "Target",
    "TaskDefinition",
    "TaskSettings",
    "read_id",
    "read_photo",
    "read_points",
    "read_text",
]
