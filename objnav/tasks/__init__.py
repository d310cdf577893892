"""What a benchmark is: its settings and its measures."""

from objnav.tasks.measures import Measures, Metrics
from objnav.tasks.settings import OBJECTNAV, R2R, RXR, TASKS, Action, Camera, Task

__all__ = ["OBJECTNAV", "R2R", "RXR", "TASKS", "Action", "Camera", "Measures", "Metrics", "Task"]
