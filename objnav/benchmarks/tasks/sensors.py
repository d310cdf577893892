"""What a sensor is, and those that every task has."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

from objnav.benchmarks.tasks.goals import Goal, Target
from objnav.benchmarks.tasks.settings import TaskSettings
from objnav.core.geometry import Pose, pose_from_json, pose_to_json
from objnav.core.labels import Aid

if TYPE_CHECKING:
    import numpy as np

METRES, NORMALIZED = "metres", "normalized"
EGOCENTRIC = "observe_egocentric"


class SensorInput(NamedTuple):
    """Everything that a sensor may read.

    Attributes:
        settings: The task's settings.
        goal: The current goal.
        target: Where that goal is. A sensor that reads this is privileged.
        pose: The agent's pose in the world.
        gps: Metres forward and right of the start pose.
        compass: Radians to the left of the start heading.
        frame: The rendered `rgb` and `depth`, or None if rendering is skipped.
        depth_units: The units that the agent asked for.
        semantics: Returns the semantic image and its categories, which are loaded on the first call.
    """

    settings: TaskSettings
    goal: Goal
    target: Target
    pose: Pose
    gps: tuple[float, float]
    compass: float
    frame: Any
    depth_units: str
    semantics: Callable[[], Any]


class Space(NamedTuple):
    """The range and shape of a sensor's values, for Gymnasium.

    Attributes:
        low: The smallest value.
        high: The largest value.
        shape: The array's shape.
        dtype: The array's numpy type.
    """

    low: float
    high: float
    shape: tuple[int, ...]
    dtype: str = "float32"


class Sensor(NamedTuple):
    """A sensor. It becomes an attribute of `Observation`, and an output of a server's node.

    Attributes:
        name: The attribute's name.
        description: What it measures.
        read: Computes its value, as plain values and arrays.
        space: Returns its `Space` for the settings and depth units. Without one, Gymnasium omits the sensor.
        wire_type: The type of its port in a graph.
        decode: Converts the value that was sent to the value that the agent gets.
        renders: Whether it needs a rendered frame.
        aid: The aid to record when an agent reads it.
        node: The node that returns it. Give a costly sensor its own node, so that it is read only on request.
    """

    name: str
    description: str
    read: Callable[[SensorInput], Any]
    space: Callable[[TaskSettings, str], Space] | None = None
    wire_type: str = "ANY"
    decode: Callable[[Any], Any] = lambda value: value
    renders: bool = False
    aid: Aid | None = None
    node: str = EGOCENTRIC


def sensed_depth(raw: np.ndarray, task: TaskSettings) -> np.ndarray:
    """Apply the sensor's limits to depth in metres. Holes, and anything too near, become 0."""
    depth = raw.copy()  # first, since arithmetic is slow on habitat's upside-down views
    depth[depth <= task.min_depth] = 0
    return depth.clip(max=task.max_depth, out=depth)


def depth_in(units: str, metres: np.ndarray, task: TaskSettings) -> np.ndarray:
    """Convert depth from metres to the given units."""
    if units == METRES:
        return metres
    depth = metres.clip(min=task.min_depth)
    depth -= task.min_depth
    depth /= task.max_depth - task.min_depth
    return depth


def _intrinsics(now: SensorInput) -> dict[str, float]:
    camera = now.settings.rgb_camera
    width, height, focal = camera.width, camera.height, camera.focal_length
    return {"fx": focal, "fy": focal, "cx": width / 2, "cy": height / 2, "width": width, "height": height}


def _reach(task: TaskSettings, _units: str) -> Space:
    reach = task.max_steps * task.forward_step + 1
    return Space(-reach, reach, (2,))


_ANGLE = Space(-math.pi, math.pi, (1,))
CAMERA = (
    Sensor(
        "rgb",
        "uint8, (H, W, 3)",
        lambda now: now.frame.rgb,
        lambda task, _: Space(0, 255, (task.rgb_height, task.rgb_width, 3), "uint8"),
        "IMAGE",
        renders=True,
    ),
    Sensor(
        "depth",
        "float32, (H, W); 0 for holes and anything too near",
        lambda now: depth_in(now.depth_units, now.frame.depth, now.settings),
        lambda task, units: Space(
            0, task.max_depth if units == METRES else 1, (task.depth_height, task.depth_width)
        ),
        "DEPTH",
        renders=True,
    ),
    Sensor(
        "pose",
        "The body's position and orientation (x, y, z, w) in the world",
        lambda now: pose_to_json(now.pose),
        wire_type="POSE",
        decode=pose_from_json,
        aid=Aid.WORLD_POSE,
    ),
    Sensor("intrinsics", "fx, fy, cx, cy, width and height of the RGB camera", _intrinsics),
)
ODOMETRY = (
    Sensor("gps", "Metres forward and right of the start pose", lambda now: now.gps, _reach, decode=tuple),
    Sensor("compass", "Radians left of the start heading", lambda now: now.compass, lambda *_: _ANGLE),
)


SEMANTICS = (
    Sensor(
        "semantic",
        "int32, (H, W): the instance at each pixel of the RGB camera, or 0",
        lambda now: now.semantics().ids,
        lambda task, _: Space(0, 0xFFFF, (task.rgb_height, task.rgb_width), "int32"),
        aid=Aid.SEMANTIC,
        node="observe_semantic",
    ),
    Sensor(
        "instances",
        "Each instance's category, by its id",
        lambda now: {str(number): name for number, name in now.semantics().categories.items()},
        decode=lambda table: {int(number): name for number, name in table.items()},
        aid=Aid.SEMANTIC,
        node="observe_semantic",
    ),
)
COMMON_SENSORS = (*CAMERA, *ODOMETRY, *SEMANTICS)
