"""The nodes that read the agent's senses. They move nothing, and work after the end too."""

from __future__ import annotations

import json

from objnav.caveats import Aid
from objnav.errors import Range
from objnav.geometry import odometry
from objnav.server import inputs
from objnav.server.agentcanvas import panorama
from objnav.server.agentcanvas.node import Node, Outputs, Values, select_field
from objnav.simulation.simulator import Simulator
from objnav.tasks import Definition
from objnav.tasks.sensors import METRES, NORMALIZED, Situation
from objnav.wire.manifest import ConfigField, Port

_REPRESENTATIONS = ("views_rgbd", "composite", "arrays")
_FRAMES = ("render", "skip")
_DEPTH_UNITS = Port("depth_units", "TEXT", "metres or normalized")


def _depth_field(definition: Definition) -> ConfigField:
    return select_field("depth", "Depth units", *dict.fromkeys((definition.depth_units, METRES, NORMALIZED)))


def _units(config: Values) -> str:
    return inputs.choice("depth", config["depth"], (METRES, NORMALIZED))


def _renders(config: Values) -> bool:
    return inputs.choice("frames", config["frames"], _FRAMES) == "render"


def _view_count(config: Values) -> int:
    return inputs.number("n_views", config["n_views"], Range(4, 24, whole=True))


def _observe_egocentric(simulator: Simulator, _inputs: Values, config: Values) -> Outputs:
    live, units = simulator.live, _units(config)
    frame = live.frame() if _renders(config) else None
    moved = odometry(live.episode.start, live.pose)
    now = Situation(live.task, live.goal, live.episode.instruction, live.pose, *moved, frame, units)
    sensors = live.task.definition.sensors
    readings = {sensor.name: sensor.read(now) if frame or not sensor.renders else None for sensor in sensors}
    return {**readings, "depth_units": units}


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


def observe_egocentric_node(definition: Definition) -> Node:
    ports = (Port(sensor.name, sensor.wire_type, sensor.description) for sensor in definition.sensors)
    return Node(
        "observe_egocentric",
        "Read what the agent sees and where it stands.",
        _observe_egocentric,
        outputs=(*ports, _DEPTH_UNITS),
        config=(_depth_field(definition), select_field("frames", "Frames", *_FRAMES)),
        views=_renders,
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


def observe_panorama_node(definition: Definition) -> Node:
    return Node(
        "observe_panorama",
        "Look all around at no step. View i is turned i × 360/n degrees to the left.",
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
