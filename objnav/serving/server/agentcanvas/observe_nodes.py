"""The nodes that read the agent's sensors.

They never move the agent, and also work after the episode ends.
"""

from __future__ import annotations

import functools
import json
from typing import Iterator

from objnav.benchmarks.tasks import TaskDefinition
from objnav.benchmarks.tasks.sensors import EGOCENTRIC, METRES, NORMALIZED, Sensor, SensorInput
from objnav.core.errors import Range
from objnav.core.geometry import odometry
from objnav.core.labels import Aid
from objnav.serving.http import inputs
from objnav.serving.server.agentcanvas import panorama
from objnav.serving.server.agentcanvas.node import Node, Outputs, Values, select_field
from objnav.serving.server.simulator import Simulator
from objnav.serving.wire.manifest import ConfigField, Port
from objnav.sim.backends.interface import Frame

_REPRESENTATIONS = ("views_rgbd", "composite", "arrays")
_FRAMES = ("render", "skip")
_BOTH = "both"
_CAMERAS = (_BOTH, *Frame._fields)
_DEPTH_UNITS = Port("depth_units", "TEXT", "metres or normalized")


def _depth_field(definition: TaskDefinition) -> ConfigField:
    return select_field("depth", "Depth units", *dict.fromkeys((definition.depth_units, METRES, NORMALIZED)))


def _units(config: Values) -> str:
    return inputs.choice("depth", config["depth"], (METRES, NORMALIZED))


def _renders(config: Values) -> bool:
    return inputs.choice("frames", config["frames"], _FRAMES) == "render"


def _view_count(config: Values) -> int:
    return inputs.number("n_views", config["n_views"], Range(4, 24, whole=True))


def _sensor_input(simulator: Simulator, frame: Frame | None, units: str) -> SensorInput:
    live = simulator.live
    gps, compass = odometry(live.episode.start, live.pose)
    return SensorInput(
        settings=live.task,
        goal=live.episode.goals[live.goal_index],
        target=live.targets[live.goal_index],
        pose=live.pose,
        gps=gps,
        compass=compass,
        frame=frame,
        depth_units=units,
        semantics=simulator.semantics,
    )


def _observe_goal(simulator: Simulator, _inputs: Values, _config: Values) -> Outputs:
    goal = simulator.live.goal()
    return {port.name: getattr(goal, port.name) for port in OBSERVE_GOAL.outputs}


def _observe_egocentric(simulator: Simulator, _inputs: Values, config: Values) -> Outputs:
    units, camera = _units(config), inputs.choice("camera", config["camera"], _CAMERAS)
    sensors = _sensors_of(simulator.task.definition, EGOCENTRIC)
    readings, frame = dict.fromkeys(sensor.name for sensor in sensors), None
    if _renders(config):
        frame = simulator.live.frame(Frame._fields if camera == _BOTH else [camera])
    now = _sensor_input(simulator, frame, units)
    for sensor in sensors:
        if not sensor.renders or (frame and camera in (_BOTH, sensor.name)):
            readings[sensor.name] = sensor.read(now)
    return {**readings, "depth_units": units}


def _sensors_of(definition: TaskDefinition, node: str) -> list[Sensor]:
    return [sensor for sensor in definition.sensors if sensor.node == node]


def _ports(sensors: list[Sensor]) -> tuple[Port, ...]:
    return tuple(Port(sensor.name, sensor.wire_type, sensor.description) for sensor in sensors)


def _observe_camera_pose(simulator: Simulator, _inputs: Values, _config: Values) -> Outputs:
    live = simulator.live
    live.aids.add(Aid.WORLD_POSE)
    body, sensor = live.body, live.pose.raised(simulator.task.camera_height)
    return {
        "position": list(body.position),
        "rotation": list(body.rotation),
        "sensor_position": list(sensor.position),
        "sensor_rotation": list(sensor.rotation),
    }


def _observe_panorama(simulator: Simulator, _inputs: Values, config: Values) -> Outputs:
    representation = inputs.choice("representation", config["representation"], _REPRESENTATIONS)
    count, units = _view_count(config), _units(config)
    simulator.live.aids.add(Aid.PANORAMA)
    rendered = panorama.array_views(simulator.live, count, units)
    views, composite = panorama.directions(count), None
    if representation == "composite":
        composite = panorama.as_grid(list(rendered))
    else:
        views = list(rendered) if representation == "arrays" else panorama.as_pngs(rendered)
    return {
        "views": views,
        "directions": json.dumps(panorama.directions(count)),
        "n_views": count,
        "composite": composite,
        "depth_units": units,
    }


def observe_egocentric_node(definition: TaskDefinition) -> Node:
    return Node(
        EGOCENTRIC,
        "Read what the agent sees and where it stands.",
        _observe_egocentric,
        outputs=(*_ports(_sensors_of(definition, EGOCENTRIC)), _DEPTH_UNITS),
        config=(
            _depth_field(definition),
            select_field("frames", "Frames", *_FRAMES),
            select_field("camera", "Camera", *_CAMERAS),
        ),
        views=_renders,
    )


def on_request_nodes(definition: TaskDefinition) -> Iterator[Node]:
    """Build the nodes of the sensors that are read only on request."""
    for name in dict.fromkeys(sensor.node for sensor in definition.sensors if sensor.node != EGOCENTRIC):
        sensors = _sensors_of(definition, name)
        description = f"Read {' and '.join(sensor.name for sensor in sensors)}."
        if any(sensor.aid for sensor in sensors):
            description += " It is recorded as an aid."
        yield Node(name, description, functools.partial(_read, sensors), _ports(sensors), views=lambda _: 1)


def _read(sensors: list[Sensor], simulator: Simulator, _inputs: Values, _config: Values) -> Outputs:
    frame = simulator.live.frame() if any(sensor.renders for sensor in sensors) else None
    now = _sensor_input(simulator, frame, simulator.task.definition.depth_units)
    now = now._replace(semantics=functools.lru_cache(now.semantics))  # render once for all its sensors
    readings = {sensor.name: sensor.read(now) for sensor in sensors}
    simulator.live.aids.update(sensor.aid for sensor in sensors if sensor.aid)
    return readings


OBSERVE_GOAL = Node(
    "observe_goal",
    "Read the current goal.",
    _observe_goal,
    outputs=(
        Port("kind", "TEXT", "category, instruction, description or image"),
        Port("text", "TEXT", "The goal in words, if it has any"),
        Port("image", "IMAGE", "The photograph of an image goal"),
        Port("index", "ANY", "The goal's position in its episode, from 0"),
        Port("category_id", "ANY", "The id that the episode file gives a category"),
        Port("tokens", "ANY", "The tokens that the episode file gives a route"),
        Port("hfov", "ANY", "The photograph's horizontal field of view, in degrees"),
    ),
)
OBSERVE_CAMERA_POSE = Node(
    "observe_camera_pose",
    "Read the pose in the world without rendering.",
    _observe_camera_pose,
    outputs=(
        Port("position", "ANY", "The body's [x, y, z]"),
        Port("rotation", "ANY", "The body's [x, y, z, w]"),
        Port("sensor_position", "ANY", "The camera's [x, y, z]"),
        Port("sensor_rotation", "ANY", "The camera's [x, y, z, w], with its tilt"),
    ),
)


def observe_panorama_node(definition: TaskDefinition) -> Node:
    return Node(
        "observe_panorama",
        "Look all around without using a step. View i is turned i × 360/n degrees to the left.",
        _observe_panorama,
        outputs=(
            Port("views", "ANY", "Each view's dir_id and heading_deg, with its images unless composite"),
            Port("directions", "TEXT", "A JSON list of each view's dir_id and heading_deg"),
            Port("n_views", "ANY", "How many views there are"),
            Port("composite", "IMAGE", "A labelled grid of the views, in composite mode"),
            _DEPTH_UNITS,
        ),
        config=(
            select_field("representation", "Representation", *_REPRESENTATIONS),
            ConfigField("n_views", "slider", "Views", 12, 4, 24, 1),
            _depth_field(definition),
        ),
        views=_view_count,
    )
