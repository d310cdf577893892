"""Derives a task's settings, and any other deviations, from a recorded habitat's configuration."""

from __future__ import annotations

import math
import re
from typing import Any, Mapping, NamedTuple

from objnav.benchmarks.tasks import PRESET, Action, Task
from objnav.benchmarks.tasks.actions import TaskAction
from objnav.benchmarks.tasks.presets import preset_settings
from objnav.benchmarks.tasks.settings import NAVMESH_RULES_034, STEP_BUDGETS
from objnav.core.errors import InputError
from objnav.running.recording.journal.events import Conditions, JournalCamera, JournalHeader
from objnav.sim.navmesh.files import NavmeshData

STOCK_ACTIONS = {
    f"habitat.tasks.nav.nav.{name}Action": action
    for name, action in zip(("Stop", "MoveForward", "TurnLeft", "TurnRight", "LookUp", "LookDown"), Action)
}

# The user may choose these, because they only decide how moves are judged. The simulator decides the rest.
RULES = ("stop_required", "free_moves", "success_radius", "max_steps")
NEWEST_KNOWN_SIMULATOR = "0.3.4"


class Setup(NamedTuple):
    task: Task
    deviations: dict[str, Any]  # those that are no setting
    offered: list[str]  # sensors and maps that the benchmark's agents lack


def release_of(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])


def task_action(name: str, conditions: Conditions, task: Task) -> TaskAction | None:
    """Return the action that an `Env` knows by this name, or None if it is the script's own."""
    own = {action.name.lower(): action for action in task.definition.own_actions}
    return STOCK_ACTIONS.get(conditions.actions.get(name, ""), own.get(name.lower()))


def setup_of(
    standard: Task,
    overrides: Mapping[str, Any],
    opening: JournalHeader,
    conditions: Conditions,
    navmesh: NavmeshData,
) -> Setup:
    """Read the conditions. A missing camera or action is not a deviation, because any agent may ignore it."""
    rgb, depth = (_main_camera(conditions, kind) for kind in ("COLOR", "DEPTH"))
    task = standard.with_overrides(overrides)
    settings = {**_motion(conditions, opening), **_body(conditions, navmesh), **_view(rgb, depth)}
    if task.free_moves and not opening.has_env:  # such code rarely uses its simulator's default actions
        del settings["forward_step"], settings["turn_angle"]
    chosen = {**(preset_settings(task.preset, task.name) if PRESET in overrides else {}), **overrides}
    for name in chosen.keys() & set(RULES):
        settings.pop(name, None)
    settings = {
        name: round(v, 5) if isinstance(v, float) else v for name, v in settings.items() if v is not None
    }
    deviations = {}
    for name, value in {**settings, "simulator": opening.habitat_sim}.items():
        try:
            task = task.with_overrides({name: value})
        except InputError:
            deviations[name] = value
    others = [camera for camera in conditions.cameras if camera not in (rgb, depth)]
    unusual = {
        "custom_actions": [
            name for name in conditions.actions if task_action(name, conditions, task) is None
        ],
        "extra_cameras": sum(camera.kind != "SEMANTIC" for camera in others),
        "unusual_cameras": [camera.name for camera in (rgb, depth) if camera and _is_unusual(camera, task)],
        "gps_with_height": conditions.gps_dimensions != 2,
    }
    offered = [
        *(camera.name for camera in others if camera.kind == "SEMANTIC"),
        *(name for name in conditions.sensors if name not in standard.definition.habitat_sensors),
        *(name for name in conditions.measures if "map" in name),
    ]
    return Setup(task, {**deviations, **{name: value for name, value in unusual.items() if value}}, offered)


def _motion(conditions: Conditions, opening: JournalHeader) -> dict[str, Any]:
    amounts = dict(reversed(conditions.moves))  # a user's further moves come after the stock ones
    can_look = Action.LOOK_UP in map(STOCK_ACTIONS.get, conditions.actions.values())
    if not opening.has_env:
        can_look = "look_up" in amounts
    has_new_rules = release_of(opening.habitat_sim) >= release_of(NAVMESH_RULES_034)
    return {
        "forward_step": amounts.get("move_forward"),
        "turn_angle": amounts.get("turn_left"),
        "tilt_angle": amounts.get("look_up", conditions.tilt) if can_look else None,
        "sliding": conditions.sliding,
        "max_steps": _budget(conditions.max_steps),
        "navmesh_rules": NAVMESH_RULES_034 if has_new_rules else "",
        "success_radius": conditions.success_radius,
    }


def _budget(configured: int | None) -> float | None:
    if configured == 0:  # habitat's "no limit"
        return STEP_BUDGETS.high
    # A script with a huge limit counts the steps itself, so the benchmark's budget applies.
    return None if configured is None or configured > STEP_BUDGETS.high else configured


def _body(conditions: Conditions, navmesh: NavmeshData) -> dict[str, Any]:
    """Read the body from the navmesh, which decides all moves and may have been built for another body."""
    return {
        "body_height": float(navmesh.body_height),
        "body_radius": float(navmesh.body_radius),
        "navmesh_climb": float(navmesh.max_climb),
        "navmesh_cell_size": 1 / float(navmesh.tree.cells_per_metre),
        "navmesh_cell_height": conditions.cell_height,
    }


def _view(rgb: JournalCamera | None, depth: JournalCamera | None) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if main := rgb or depth:
        pitch = round(math.degrees(main.orientation[0]), 3)
        settings.update(camera_height=main.position[1], camera_pitch=pitch, hfov=main.hfov)
    if rgb:
        settings.update(rgb_width=rgb.width, rgb_height=rgb.height)
    if depth:
        settings.update(depth_width=depth.width, depth_height=depth.height, depth_hfov=depth.hfov)
        settings.update(max_depth=depth.max_depth, min_depth=depth.min_depth)
    return settings


def _main_camera(conditions: Conditions, kind: str) -> JournalCamera | None:
    cameras = [camera for camera in conditions.cameras if camera.kind == kind]
    return min(cameras, key=lambda camera: camera.name not in ("rgb", "depth"), default=None)


def _is_unusual(camera: JournalCamera, task: Task) -> bool:
    """Whether a camera is noisy, has another lens, or is not where the task's settings put it."""
    usual = (0, task.camera_height, 0, task.tilt_after(0), 0, 0)
    is_moved = math.dist((*camera.position, *camera.orientation), usual) > 1e-4
    return is_moved or camera.noise != "None" or camera.lens != "PINHOLE"
