"""The nodes that read the agent's senses. They move nothing, and work after the end too."""

from __future__ import annotations

import json

from objnav.geometry import odometry
from objnav.nodeset import inputs, panorama
from objnav.nodeset.depth import METRES, NORMALIZED, sensed_depth
from objnav.nodeset.manager import Manager
from objnav.nodeset.node import Node, Outputs, Values, select_field
from objnav.nodeset.placement import wire_pose
from objnav.wire.manifest import ConfigField, Port
from objnav.wire.messages import Aid

_REPRESENTATIONS = ("views_rgbd", "composite", "arrays")
_FRAMES = ("render", "skip")
_DEPTH_UNITS = Port("depth_units", "TEXT", "metres or normalized")


def _depth_field(*, vln: bool) -> ConfigField:
    # VLN-CE's trained policies and waypoint predictors expect habitat's normalised values.
    return select_field("depth", "Depth units", *((NORMALIZED, METRES) if vln else (METRES, NORMALIZED)))


def _units(config: Values) -> str:
    return inputs.choice("depth", config["depth"], (METRES, NORMALIZED))


def _renders(config: Values) -> bool:
    return inputs.choice("frames", config["frames"], _FRAMES) == "render"


def _view_count(config: Values) -> int:
    return inputs.whole_number("n_views", config["n_views"], 4, 24)


def _observe_egocentric(manager: Manager, _inputs: Values, config: Values) -> Outputs:
    placement, task, units = manager.placement, manager.task, _units(config)
    frame, camera = placement.frame() if _renders(config) else None, task.rgb_camera
    gps, compass = odometry(placement.episode.start, placement.pose)
    outputs: Outputs = {
        "rgb": frame and frame.rgb,
        "depth": frame and sensed_depth(frame.depth, task, units),
        "pose": wire_pose(placement.body),
        "intrinsics": {
            "fx": camera.focal_length,
            "fy": camera.focal_length,
            "cx": camera.width / 2,
            "cy": camera.height / 2,
            "width": camera.width,
            "height": camera.height,
        },
        "gps": list(gps),
        "compass": compass,
        "depth_units": units,
    }
    if task.is_vln:
        outputs["raw_obs"] = frame and {
            "rgb": frame.rgb,
            "depth": sensed_depth(frame.depth, task, NORMALIZED)[..., None],
        }
        outputs["instruction_text"] = placement.episode.instruction
    return outputs


def _observe_camera_pose(manager: Manager, _inputs: Values, _config: Values) -> Outputs:
    placement = manager.placement
    placement.aids.add(Aid.WORLD_POSE)
    body, sensor = placement.body, placement.pose.raised(manager.task.camera_height)
    return {
        "position": list(body.position),
        "rotation": list(body.rotation),
        "sensor_position": list(sensor.position),
        "sensor_rotation": list(sensor.rotation),
    }


def _observe_panorama(manager: Manager, _inputs: Values, config: Values) -> Outputs:
    representation = inputs.choice("representation", config["representation"], _REPRESENTATIONS)
    count, units = _view_count(config), _units(config)
    manager.placement.aids.add(Aid.PANORAMA)
    rendered = panorama.array_views(manager.placement, count, units)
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


def observe_egocentric_node(*, vln: bool) -> Node:
    only_vln = (
        Port("raw_obs", "ANY", "Habitat's stock rgb, and its normalised (H, W, 1) depth"),
        Port("instruction_text", "TEXT", "The route to follow"),
    )
    return Node(
        "observe_egocentric",
        "Read what the agent sees and where it stands.",
        _observe_egocentric,
        outputs=(
            Port("rgb", "IMAGE", "uint8, (H, W, 3)"),
            Port("depth", "DEPTH", "float32, (H, W); 0 for holes and anything too near"),
            Port("pose", "POSE", "The body's position and orientation (x, y, z, w) in the world"),
            Port("intrinsics", "ANY", "fx, fy, cx, cy, width and height of the RGB camera"),
            *(only_vln if vln else ()),
            Port("gps", "ANY", "Metres forward and right of the start pose"),
            Port("compass", "ANY", "Radians left of the start heading"),
            _DEPTH_UNITS,
        ),
        config=(_depth_field(vln=vln), select_field("frames", "Frames", *_FRAMES)),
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


def observe_panorama_node(*, vln: bool) -> Node:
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
            _depth_field(vln=vln),
        ),
        views=_view_count,
    )
