"""Everything that decides a score, frozen and fingerprinted."""

from __future__ import annotations

import dataclasses
import enum
import hashlib
import json
import math
from dataclasses import dataclass
from typing import Any, Mapping

from objnav.errors import InputError, unknown_name

MAX_RESOLUTION = 4096
MAX_STEP_BUDGET = 100_000


class Action(enum.IntEnum):
    STOP = 0
    FORWARD = 1
    LEFT = 2
    RIGHT = 3
    LOOK_UP = 4
    LOOK_DOWN = 5

    @property
    def tilts(self) -> int:
        """How many notches the action raises the camera."""
        return (self is Action.LOOK_UP) - (self is Action.LOOK_DOWN)


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    hfov: float  # degrees

    @property
    def focal_length(self) -> float:
        """In pixels, for both axes."""
        return self.width / 2 / math.tan(math.radians(self.hfov) / 2)


@dataclass(frozen=True)
class Task:
    """Lengths are metres and angles are degrees."""

    name: str
    forward_step: float
    turn_angle: int
    tilt_angle: int  # 0 when the camera cannot tilt
    body_height: float
    body_radius: float
    camera_height: float
    rgb_width: int
    rgb_height: int
    depth_width: int
    depth_height: int
    hfov: int
    min_depth: float
    max_depth: float
    sliding: bool
    max_steps: int
    success_radius: float  # geodesic, from a goal's viewpoint (ObjectNav) or the goal itself (VLN-CE)

    @property
    def is_vln(self) -> bool:
        return self.name != "objectnav"

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(Action)[: 6 if self.tilt_angle else 4]

    @property
    def rgb_camera(self) -> Camera:
        return Camera(self.rgb_width, self.rgb_height, self.hfov)

    @property
    def depth_camera(self) -> Camera:
        return Camera(self.depth_width, self.depth_height, self.hfov)

    @property
    def fingerprint(self) -> str:
        """Equal exactly when every setting is equal."""
        return hashlib.sha256(json.dumps(self.to_json(), sort_keys=True).encode()).hexdigest()[:12]

    @property
    def deviations(self) -> dict[str, Any]:
        """The settings that differ from the benchmark's. Any at all make a run non-standard."""
        standard = TASKS[self.name].to_json()
        return {name: value for name, value in self.to_json().items() if value != standard[name]}

    def with_overrides(self, overrides: Mapping[str, Any]) -> Task:
        changed = dataclasses.replace(self, **{name: _checked(name, v) for name, v in overrides.items()})
        if changed.min_depth >= changed.max_depth:
            raise InputError(
                f"min_depth ({changed.min_depth}) must be less than max_depth ({changed.max_depth})."
            )
        return changed

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Task:
        return cls(**value)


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
R2R = Task(
    name="r2r",
    forward_step=0.25,
    turn_angle=15,
    tilt_angle=0,
    body_height=1.5,
    body_radius=0.1,
    camera_height=1.25,
    rgb_width=224,
    rgb_height=224,
    depth_width=256,
    depth_height=256,
    hfov=90,
    min_depth=0.0,
    max_depth=10.0,
    sliding=True,
    max_steps=500,
    success_radius=3.0,
)
RXR = dataclasses.replace(OBJECTNAV, name="rxr", success_radius=3.0)
TASKS = {task.name: task for task in (OBJECTNAV, R2R, RXR)}

_OVERRIDE_RANGES: dict[str, tuple[type, float, float]] = {
    "max_steps": (int, 1, MAX_STEP_BUDGET),
    "success_radius": (float, 0.001, 100),
    "rgb_width": (int, 8, MAX_RESOLUTION),
    "rgb_height": (int, 8, MAX_RESOLUTION),
    "depth_width": (int, 8, MAX_RESOLUTION),
    "depth_height": (int, 8, MAX_RESOLUTION),
    "hfov": (int, 1, 179),
    "min_depth": (float, 0, 1000),
    "max_depth": (float, 0.01, 1000),
}


def _checked(name: str, value: Any) -> Any:
    if name == "sliding":
        if not isinstance(value, bool):
            raise InputError(f"sliding must be true or false, not {value!r}.")
        return value
    if name not in _OVERRIDE_RANGES:
        raise unknown_name("task setting", name, [*_OVERRIDE_RANGES, "sliding"])
    kind, low, high = _OVERRIDE_RANGES[name]
    in_range = type(value) in (int, float) and low <= value <= high
    if not in_range or kind(value) != value:
        noun = "a whole number" if kind is int else "a number"
        raise InputError(f"{name} must be {noun} from {low} to {high}, not {value!r}.")
    return kind(value)
