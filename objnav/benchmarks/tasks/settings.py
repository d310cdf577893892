"""A task's settings: everything that affects a score."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from objnav.core.cameras import Camera
from objnav.core.errors import InputError, Range, unknown_name

RESOLUTIONS = Range(8, 4096, whole=True)
STEP_BUDGETS = Range(1, 100_000, whole=True)


class Body(NamedTuple):
    """The agent's body and the voxel sizes, which decide a scene's navmesh. The defaults are habitat's."""

    height: float
    radius: float
    climb: float = 0.2
    cell_size: float = 0.05
    cell_height: float = 0.2
    fits_exact_gaps: bool = False  # from habitat-sim 0.3.4, it stands under a ceiling of just its own height

    @property
    def sizes(self) -> tuple[float, float, float, float, float]:
        """Its height, radius, climb, cell size and cell height, in metres."""
        return self.height, self.radius, self.climb, self.cell_size, self.cell_height

    @property
    def has_stock_cells(self) -> bool:
        """Whether the climb and the cell sizes are habitat's defaults."""
        return self.sizes == Body(self.height, self.radius).sizes


SHIPPED_BODY = Body(1.5, 0.1)  # that publishers make their navmeshes for


class HabitatRelease(NamedTuple):
    """A release of habitat-sim. Each release needs its own interpreter."""

    version: str
    variable: str  # names an interpreter that has it
    service: str  # of compose.yaml


HABITAT_024 = HabitatRelease("0.2.4", "OBJNAV_PYTHON", "objnav")
HABITAT_017 = HabitatRelease("0.1.7", "VLNCE_PYTHON", "vlnce")


class Setting(NamedTuple):
    """The declaration of one setting."""

    help: str
    values: Range | type[bool] | type[str]
    habitat: tuple[str, ...]  # the overrides of habitat-lab's config that carry it, with {} for its value
    has_flag: bool  # besides --set


def setting(
    help: str, values: Range | type[bool] | type[str], *habitat: str, flag: bool = False, default: Any = None
) -> Any:
    """Declare a setting.

    Give a new setting the `default` that keeps today's behaviour. Runs with that value do not store it.
    """
    declared = {"setting": Setting(help, values, habitat, flag)}
    return dataclasses.field(metadata=declared, default=dataclasses.MISSING if default is None else default)


NAVMESH_RULES_034 = "0.3.4"
PRESET = "preset"  # among overrides, it names settings that the others are laid over

_AGENT = "simulator.agents.main_agent"
_RGB, _DEPTH = (f"{_AGENT}.sim_sensors.{name}_sensor" for name in ("rgb", "depth"))
DEGREES = Range(1, 179, whole=True)
_MAX_HEADROOM, _MAX_MARGIN = 250, 125  # cells; habitat counts each in a byte


def _both_cameras(override: str) -> tuple[str, str]:
    return f"{_RGB}.{override}", f"{_DEPTH}.{override}"


@dataclass(frozen=True)
class TaskSettings:
    """A task's settings. Lengths are metres, and angles are degrees.

    It has a `name`, and every [task setting](settings.md#settings) as a field. To define a task, start from
    `OBJECTNAV_SETTINGS` and use `dataclasses.replace`.
    """

    name: str
    forward_step: float = setting(
        "The length of a FORWARD step, in metres.", Range(0.05, 5), "simulator.forward_step_size={}"
    )
    turn_angle: int = setting(
        "The angle of a LEFT or RIGHT turn, in degrees.", Range(1, 180, whole=True), "simulator.turn_angle={}"
    )
    tilt_angle: int = setting(
        "The angle of LOOK_UP and LOOK_DOWN, in degrees. 0 removes both actions.",
        Range(0, 90, whole=True),
        "simulator.tilt_angle={}",
    )
    body_height: float = setting(
        "The height of the agent's body, in metres.", Range(0.1, 5), _AGENT + ".height={}"
    )
    body_radius: float = setting(
        "The radius of the agent's body, in metres.", Range(0.01, 2), _AGENT + ".radius={}"
    )
    camera_height: float = setting(
        "The cameras' height above the floor, in metres.",
        Range(0.01, 10),
        *_both_cameras("position=[0,{},0]"),
    )
    rgb_width: int = setting("The RGB image's width, in pixels.", RESOLUTIONS, _RGB + ".width={}")
    rgb_height: int = setting("The RGB image's height, in pixels.", RESOLUTIONS, _RGB + ".height={}")
    depth_width: int = setting("The depth image's width, in pixels.", RESOLUTIONS, _DEPTH + ".width={}")
    depth_height: int = setting("The depth image's height, in pixels.", RESOLUTIONS, _DEPTH + ".height={}")
    hfov: int = setting(
        "The horizontal field of view of both cameras, in degrees.",
        DEGREES,
        *_both_cameras("hfov={}"),
        flag=True,
    )
    min_depth: float = setting(
        "The depth camera's near limit, in metres.", Range(0, 1000), _DEPTH + ".min_depth={}", flag=True
    )
    max_depth: float = setting(
        "The depth camera's far limit, in metres.", Range(0.01, 1000), _DEPTH + ".max_depth={}", flag=True
    )
    sliding: bool = setting(
        "Whether the agent slides along walls.", bool, "simulator.habitat_sim_v0.allow_sliding={}", flag=True
    )
    max_steps: int = setting(
        "The step budget of an episode.", STEP_BUDGETS, "environment.max_episode_steps={}", flag=True
    )
    success_radius: float = setting(
        "STOP succeeds within this geodesic distance of the goal, in metres.",
        Range(0.001, 100),
        "task.measurements.success.success_distance={}",
        flag=True,
    )
    depth_hfov: int = setting(
        "The depth camera's field of view, in degrees. 0 means the same as hfov.",
        DEGREES._replace(low=0),
        _DEPTH + ".hfov={}",
        default=0,
    )
    camera_pitch: float = setting(
        "The cameras' starting pitch, in degrees. A negative value looks down.",
        Range(-90, 90),
        *_both_cameras("orientation=[{radians},0,0]"),
        default=0.0,
    )
    navmesh_climb: float = setting(
        "The highest step that the agent can climb, in metres.", Range(0, 2), default=SHIPPED_BODY.climb
    )
    navmesh_cell_size: float = setting(
        "The width of the navmesh's cells, in metres.", Range(0.01, 1), default=SHIPPED_BODY.cell_size
    )
    navmesh_cell_height: float = setting(
        "The height of the navmesh's cells, in metres.", Range(0.01, 1), default=SHIPPED_BODY.cell_height
    )
    simulator: str = setting(
        "The version of habitat-sim. Blank means the benchmark's version.", str, default=""
    )
    stop_required: bool = setting(
        "Whether success needs STOP. If not, an episode is judged where it ended.", bool, default=True
    )
    free_moves: bool = setting(
        "Whether one step may turn by any angle and move by any distance.", bool, default=False
    )
    navmesh_rules: str = setting(
        'How navmeshes are built and where collisions end: "0.3.4" for the rules of that habitat-sim, or '
        "blank for those of all earlier releases.",
        str,
        default="",
    )
    max_goal_steps: int = setting(
        "A goal is judged after this many steps, and the next goal opens. 0 means no limit.",
        STEP_BUDGETS._replace(low=0),
        default=0,
    )
    preset: str = ""  # that the settings began from; it decides nothing

    @property
    def body(self) -> Body:
        """For objnav's own use: the settings that decide the navmesh."""
        cells = self.navmesh_cell_size, self.navmesh_cell_height
        body = Body(self.body_height, self.body_radius, self.navmesh_climb, *cells)
        # A shipped navmesh is the same file under any rules.
        return body if body == SHIPPED_BODY else body._replace(fits_exact_gaps=bool(self.navmesh_rules))

    @property
    def rgb_camera(self) -> Camera:
        """The RGB camera's `width`, `height` and `hfov`."""
        return Camera(self.rgb_width, self.rgb_height, self.hfov)

    @property
    def depth_camera(self) -> Camera:
        """The depth camera's `width`, `height` and `hfov`."""
        return Camera(self.depth_width, self.depth_height, self.depth_hfov or self.hfov)

    def tilt_after(self, notches: int) -> float:
        """For objnav's own use: the cameras' tilt in radians, after a net number of LOOK_UP actions."""
        return math.radians(self.camera_pitch + notches * self.tilt_angle)

    @property
    def fingerprint(self) -> str:
        """A short hash of all the settings."""
        settings = dataclasses.replace(self, preset="").to_json()
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]

    def differences_from(self, other: TaskSettings) -> dict[str, Any]:
        """For objnav's own use: the settings whose values differ from those of `other`."""
        return {name: getattr(self, name) for name in SETTINGS if getattr(self, name) != getattr(other, name)}

    def check(self) -> None:
        """For objnav's own use: raise `InputError` for settings that conflict."""
        if self.min_depth >= self.max_depth:
            raise InputError(f"min_depth ({self.min_depth}) must be less than max_depth ({self.max_depth}).")
        if self.navmesh_rules not in ("", NAVMESH_RULES_034):
            raise unknown_name("navmesh_rules", self.navmesh_rules, [NAVMESH_RULES_034])
        for cell, least in (
            ("navmesh_cell_height", self.body_height / _MAX_HEADROOM),
            ("navmesh_cell_size", self.body_radius / _MAX_MARGIN),
        ):
            if getattr(self, cell) < least:
                raise InputError(f"For this body, {cell} must be at least {least:g}.")

    def to_json(self) -> dict[str, Any]:
        """For objnav's own use: the settings as a run stores them."""
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


SETTINGS: dict[str, Setting] = {
    field.name: field.metadata["setting"] for field in dataclasses.fields(TaskSettings) if field.metadata
}


def validate_setting(name: str, value: Any) -> Any:
    """Return a setting's value in its proper type. Raises `InputError` for a bad name or value."""
    if name not in SETTINGS:
        raise unknown_name("task setting", name, [*SETTINGS, "rgb_hfov"])
    values = SETTINGS[name].values
    if isinstance(values, Range):
        return values.validate(name, value)
    if not isinstance(value, values):
        raise InputError(
            f"{name} must be {'true or false' if values is bool else 'text'}, not {value!r:.60}."
        )
    return value
