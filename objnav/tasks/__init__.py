"""What a benchmark is: its settings and its measures."""

from objnav.tasks.settings import OBJECTNAV, R2R, RXR, TASKS, Action, Camera, Task

__all__ = ["OBJECTNAV", "R2R", "RXR", "TASKS", "Action", "Camera", "Task"]
