"""What each benchmark is. Only this package knows one task from another. Needs only the standard library."""

from __future__ import annotations

import importlib
import pkgutil

from objnav.tasks.definition import DEFINITIONS, Definition, definition_for, definition_of
from objnav.tasks.goals import Goal
from objnav.tasks.metrics import LEAST_START_DISTANCE, SPL, SUCCESS, TOLERANCE, Metric, Metrics, on_error
from objnav.tasks.presets import PRESETS
from objnav.tasks.sensors import EGOCENTRIC, METRES, NORMALIZED, Sensor, depth_in, sensed_depth
from objnav.tasks.settings import PRESET, SETTINGS, SHIPPED_BODY, Action, Body, Camera, Task

for _module in pkgutil.iter_modules(__path__):  # a task's module registers it
    importlib.import_module(f"{__name__}.{_module.name}")

TASKS = {name: definition.standard for name, definition in DEFINITIONS.items()}
SENSORS = {sensor.name: sensor for definition in DEFINITIONS.values() for sensor in definition.sensors}
