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


SHIPPED_BODY = Body(1.5, 0.1)  # that publishers make their navmeshes for


class Setting(NamedTuple):
    habitat: tuple[str, ...]  # the overrides of habitat-lab's config that carry it, with {} for its value
    values: Range | type[bool] | None  # that a user may give it; None if it cannot be changed
    help: str | None  # of its flag; None if it has none of its own


def setting(
    *habitat: str, values: Range | type[bool] | None = None, help: str | None = None, default: Any = None
) -> Any:
    """Give a new setting the `default` that keeps today's behaviour. Runs at that value do not store it."""
    declared = {"setting": Setting(habitat, values, help)}
    return dataclasses.field(metadata=declared, default=dataclasses.MISSING if default is None else default)


_AGENT = "simulator.agents.main_agent"
_RGB, _DEPTH = (f"{_AGENT}.sim_sensors.{name}_sensor" for name in ("rgb", "depth"))


@dataclass(frozen=True)
class Task:
    """A task's settings. Lengths are metres and angles are degrees."""

    name: str
    forward_step: float = setting("simulator.forward_step_size={}")
    turn_angle: int = setting("simulator.turn_angle={}")
    tilt_angle: int = setting("simulator.tilt_angle={}")  # 0 when the camera cannot tilt
    body_height: float = setting(_AGENT + ".height={}")
    body_radius: float = setting(_AGENT + ".radius={}")
    camera_height: float = setting(_RGB + ".position=[0,{},0]", _DEPTH + ".position=[0,{},0]")
    rgb_width: int = setting(_RGB + ".width={}", values=RESOLUTIONS)
    rgb_height: int = setting(_RGB + ".height={}", values=RESOLUTIONS)
    depth_width: int = setting(_DEPTH + ".width={}", values=RESOLUTIONS)
    depth_height: int = setting(_DEPTH + ".height={}", values=RESOLUTIONS)
    hfov: int = setting(
        _RGB + ".hfov={}", _DEPTH + ".hfov={}", values=Range(1, 179, whole=True), help="In degrees."
    )
    min_depth: float = setting(_DEPTH + ".min_depth={}", values=Range(0, 1000), help="In metres.")
    max_depth: float = setting(_DEPTH + ".max_depth={}", values=Range(0.01, 1000), help="In metres.")
    sliding: bool = setting(
        "simulator.habitat_sim_v0.allow_sliding={}", values=bool, help="Whether the agent slides along walls."
    )
    max_steps: int = setting("environment.max_episode_steps={}", values=STEP_BUDGETS, help="The step budget.")
    success_radius: float = setting(
        "task.measurements.success.success_distance={}",
        values=Range(0.001, 100),
        help="Metres along the floor, from the nearest of the goal's points.",
    )

    @property
    def definition(self) -> Definition:
        from objnav.tasks.definition import definition_of

        return definition_of(self.name)

    @property
    def is_vln(self) -> bool:
        """For users' programs. objnav itself asks the `definition` what it needs to know."""
        return self.definition.nodes.goal_field == "instruction"

    @property
    def actions(self) -> tuple[Action, ...]:
        return self.definition.actions

    @property
    def body(self) -> Body:
        return Body(self.body_height, self.body_radius)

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
        return self.differences_from(self.definition.standard)

    def differences_from(self, other: Task) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS if getattr(self, name) != getattr(other, name)}

    def with_overrides(self, overrides: Mapping[str, Any]) -> Task:
        changed = dataclasses.replace(self, **{name: _checked(name, v) for name, v in overrides.items()})
        if changed.min_depth >= changed.max_depth:
            raise InputError(
                f"min_depth ({changed.min_depth}) must be less than max_depth ({changed.max_depth})."
            )
        return changed

    def to_json(self) -> dict[str, Any]:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        return {name: value for name, value in dataclasses.asdict(self).items() if value != defaults[name]}

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Task:
        for name in value.keys() - {"name", *SETTINGS}:
            raise InputError(f"This objnav does not know the setting {name!r:.80}. Install a newer objnav.")
        return cls(**value)


SETTINGS: dict[str, Setting] = {
    field.name: field.metadata["setting"] for field in dataclasses.fields(Task) if field.metadata
}


def _checked(name: str, value: Any) -> Any:
    values = SETTINGS[name].values if name in SETTINGS else None
    if values is None:
        raise unknown_name("task setting", name, [name for name, each in SETTINGS.items() if each.values])
    if isinstance(values, Range):
        return values.checked(name, value)
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return value
