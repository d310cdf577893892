"""Everything that decides a score, frozen and fingerprinted."""

from __future__ import annotations

import dataclasses
import enum
import hashlib
import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Mapping, NamedTuple

from objnav.errors import InputError, Range, unknown_name
from objnav.tasks.presets import preset_settings

if TYPE_CHECKING:
    from objnav.tasks.definition import Definition

RESOLUTIONS = Range(8, 4096, whole=True)
STEP_BUDGETS = Range(1, 100_000, whole=True)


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

    @property
    def habitat_name(self) -> str:
        return ("stop", "move_forward", "turn_left", "turn_right", "look_up", "look_down")[self]


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    hfov: float  # degrees

    @property
    def focal_length(self) -> float:
        """In pixels, for both axes."""
        return self.width / 2 / math.tan(math.radians(self.hfov) / 2)


class Body(NamedTuple):
    """All that decides a scene's navmesh, in metres. The defaults are habitat's."""

    height: float
    radius: float
    climb: float = 0.2
    cell_size: float = 0.05
    cell_height: float = 0.2

    @property
    def has_stock_cells(self) -> bool:
        return self == Body(self.height, self.radius)


SHIPPED_BODY = Body(1.5, 0.1)  # that publishers make their navmeshes for


class Habitat(NamedTuple):
    """A release of habitat-sim. No two can share an interpreter."""

    version: str
    variable: str  # names an interpreter that has it
    service: str  # of compose.yaml


HABITAT_024 = Habitat("0.2.4", "OBJNAV_PYTHON", "objnav")
HABITAT_017 = Habitat("0.1.7", "VLNCE_PYTHON", "vlnce")


class Setting(NamedTuple):
    help: str
    values: Range | type[bool] | type[str]
    habitat: tuple[str, ...]  # the overrides of habitat-lab's config that carry it, with {} for its value
    has_flag: bool  # besides --set


def setting(
    help: str, values: Range | type[bool] | type[str], *habitat: str, flag: bool = False, default: Any = None
) -> Any:
    """Give a new setting the `default` that keeps today's behaviour. Runs at that value do not store it."""
    declared = {"setting": Setting(help, values, habitat, flag)}
    return dataclasses.field(metadata=declared, default=dataclasses.MISSING if default is None else default)


PRESET = "preset"  # among overrides, it names settings that the others are laid over

_AGENT = "simulator.agents.main_agent"
_RGB, _DEPTH = (f"{_AGENT}.sim_sensors.{name}_sensor" for name in ("rgb", "depth"))
_DEGREES = Range(1, 179, whole=True)
_MAX_HEADROOM, _MAX_MARGIN = 250, 125  # cells; habitat counts each in a byte


def _both_cameras(override: str) -> tuple[str, str]:
    return f"{_RGB}.{override}", f"{_DEPTH}.{override}"


@dataclass(frozen=True)
class Task:
    """A task's settings. Lengths are metres and angles are degrees."""

    name: str
    forward_step: float = setting("Metres of a step.", Range(0.05, 5), "simulator.forward_step_size={}")
    turn_angle: int = setting("Degrees of a turn.", Range(1, 180, whole=True), "simulator.turn_angle={}")
    tilt_angle: int = setting(
        "Degrees of a look up or down; at 0 there are no such actions.",
        Range(0, 90, whole=True),
        "simulator.tilt_angle={}",
    )
    body_height: float = setting("The body's height.", Range(0.1, 5), _AGENT + ".height={}")
    body_radius: float = setting("The body's radius.", Range(0.01, 2), _AGENT + ".radius={}")
    camera_height: float = setting(
        "Metres above the floor.", Range(0.01, 10), *_both_cameras("position=[0,{},0]")
    )
    rgb_width: int = setting("In pixels.", RESOLUTIONS, _RGB + ".width={}")
    rgb_height: int = setting("In pixels.", RESOLUTIONS, _RGB + ".height={}")
    depth_width: int = setting("In pixels.", RESOLUTIONS, _DEPTH + ".width={}")
    depth_height: int = setting("In pixels.", RESOLUTIONS, _DEPTH + ".height={}")
    hfov: int = setting(
        "Both cameras' horizontal field of view, in degrees.", _DEGREES, *_both_cameras("hfov={}"), flag=True
    )
    min_depth: float = setting(
        "Depth's near limit, in metres.", Range(0, 1000), _DEPTH + ".min_depth={}", flag=True
    )
    max_depth: float = setting(
        "Depth's far limit, in metres.", Range(0.01, 1000), _DEPTH + ".max_depth={}", flag=True
    )
    sliding: bool = setting(
        "Whether the agent slides along walls.", bool, "simulator.habitat_sim_v0.allow_sliding={}", flag=True
    )
    max_steps: int = setting("The step budget.", STEP_BUDGETS, "environment.max_episode_steps={}", flag=True)
    success_radius: float = setting(
        "Metres along the floor, from the nearest of the goal's points.",
        Range(0.001, 100),
        "task.measurements.success.success_distance={}",
        flag=True,
    )
    depth_hfov: int = setting(
        "The depth camera's own field of view; 0 follows hfov. rgb_hfov sets the other's alone.",
        _DEGREES._replace(low=0),
        _DEPTH + ".hfov={}",
        default=0,
    )
    camera_pitch: float = setting(
        "Degrees that the cameras look up at the start.",
        Range(-90, 90),
        *_both_cameras("orientation=[{radians},0,0]"),
        default=0.0,
    )
    navmesh_climb: float = setting(
        "The highest step that the body takes.", Range(0, 2), default=SHIPPED_BODY.climb
    )
    navmesh_cell_size: float = setting(
        "The side of the navmesh's cells.", Range(0.01, 1), default=SHIPPED_BODY.cell_size
    )
    navmesh_cell_height: float = setting("Their height.", Range(0.01, 1), default=SHIPPED_BODY.cell_height)
    simulator: str = setting("The version of habitat-sim; blank for the benchmark's.", str, default="")
    preset: str = ""  # that the settings began from; it decides nothing

    @property
    def definition(self) -> Definition:
        from objnav.tasks.definition import definition_of

        return definition_of(self.name)

    @property
    def is_vln(self) -> bool:
        """For users' programs. objnav itself asks the `definition` what it needs to know."""
        return self.definition.nodes.goal_field == "instruction"

    @property
    def habitat(self) -> Habitat:
        habitats = self.definition.habitats
        return next((each for each in habitats if each.version == self.simulator), habitats[0])

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(action for action in self.definition.actions if self.tilt_angle or not action.tilts)

    @property
    def body(self) -> Body:
        cells = self.navmesh_cell_size, self.navmesh_cell_height
        return Body(self.body_height, self.body_radius, self.navmesh_climb, *cells)

    @property
    def rgb_camera(self) -> Camera:
        return Camera(self.rgb_width, self.rgb_height, self.hfov)

    @property
    def depth_camera(self) -> Camera:
        return Camera(self.depth_width, self.depth_height, self.depth_hfov or self.hfov)

    def tilt_after(self, notches: int) -> float:
        """The cameras' tilt, in radians."""
        return math.radians(self.camera_pitch + notches * self.tilt_angle)

    @property
    def fingerprint(self) -> str:
        """Equal exactly when every setting is equal."""
        settings = dataclasses.replace(self, preset="").to_json()
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def deviations(self) -> dict[str, Any]:
        """The settings that differ from the benchmark's. Any at all make a run non-standard."""
        return self.differences_from(self.definition.standard)

    @property
    def overrides(self) -> dict[str, Any]:
        """What makes this task of the benchmark's."""
        named = {PRESET: self.preset} if self.preset else {}
        return {**named, **self.differences_from(self.definition.standard.with_overrides(named))}

    def differences_from(self, other: Task) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS if getattr(self, name) != getattr(other, name)}

    def with_overrides(self, overrides: Mapping[str, Any]) -> Task:
        given, task = dict(overrides), self
        if preset := given.pop(PRESET, None):
            task = dataclasses.replace(task.with_overrides(preset_settings(preset, self.name)), preset=preset)
        rgb_hfov = _DEGREES.checked_if_given("rgb_hfov", given.pop("rgb_hfov", None))
        task = dataclasses.replace(task, **{name: _checked(name, value) for name, value in given.items()})
        if rgb_hfov:
            task = dataclasses.replace(task, hfov=rgb_hfov, depth_hfov=task.depth_hfov or task.hfov)
        return task._settled()

    def _settled(self) -> Task:
        """Refuses settings that cannot go together, and gives equal tasks one spelling."""
        versions = [habitat.version for habitat in self.definition.habitats]
        if self.simulator not in ("", *versions):
            raise unknown_name(f"simulator for {self.name}", self.simulator, versions)
        if self.min_depth >= self.max_depth:
            raise InputError(f"min_depth ({self.min_depth}) must be less than max_depth ({self.max_depth}).")
        for cell, least in (
            ("navmesh_cell_height", self.body_height / _MAX_HEADROOM),
            ("navmesh_cell_size", self.body_radius / _MAX_MARGIN),
        ):
            if getattr(self, cell) < least:
                raise InputError(f"For this body, {cell} must be at least {least:g}.")
        return dataclasses.replace(
            self,
            depth_hfov=0 if self.depth_hfov == self.hfov else self.depth_hfov,
            simulator="" if self.simulator == versions[0] else self.simulator,
        )

    def to_json(self) -> dict[str, Any]:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Task:
        for name in value.keys() - {"name", PRESET, *SETTINGS}:
            raise InputError(f"This objnav does not know the setting {name!r:.80}. Install a newer objnav.")
        return cls(**value)


SETTINGS: dict[str, Setting] = {
    field.name: field.metadata["setting"] for field in dataclasses.fields(Task) if field.metadata
}


def _checked(name: str, value: Any) -> Any:
    if name not in SETTINGS:
        raise unknown_name("task setting", name, [*SETTINGS, "rgb_hfov"])
    values = SETTINGS[name].values
    if isinstance(values, Range):
        return values.checked(name, value)
    if not isinstance(value, values):
        raise InputError(
            f"{name} must be {'true or false' if values is bool else 'text'}, not {value!r:.60}."
        )
    return value
