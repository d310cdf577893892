"""Defines the tasks. No other package distinguishes between tasks. It needs only the standard library."""

from objnav.benchmarks.tasks.actions import Action, Move
from objnav.benchmarks.tasks.definition import TaskDefinition
from objnav.benchmarks.tasks.goals import Goal, Target
from objnav.benchmarks.tasks.metrics import (
    LEAST_START_DISTANCE,
    SPL,
    SUCCESS,
    TOLERANCE,
    Metric,
    Metrics,
    on_error,
)
from objnav.benchmarks.tasks.presets import PRESETS
from objnav.benchmarks.tasks.registry import definition_of, task_names
from objnav.benchmarks.tasks.sensors import EGOCENTRIC, METRES, NORMALIZED, Sensor, depth_in, sensed_depth
from objnav.benchmarks.tasks.settings import PRESET, SETTINGS, SHIPPED_BODY, Body
from objnav.benchmarks.tasks.task import Task, standard_task
