"""What an agent can do in one step."""

from __future__ import annotations

import enum
from typing import NamedTuple

from objnav.core.geometry import Vec3

MAX_TURN = 1000  # radians, of a free turn
MAX_LENGTH = 1000  # metres, of a free move


class Action(enum.IntEnum):
    """Habitat's six actions, with habitat's numbers.

    Attributes:
        STOP: 0. Declare that the agent is at the goal.
        FORWARD: 1. Move forward by `forward_step`.
        LEFT: 2. Turn left by `turn_angle`.
        RIGHT: 3. Turn right by `turn_angle`.
        LOOK_UP: 4. Tilt the cameras up by `tilt_angle`. R2R-CE does not have this action.
        LOOK_DOWN: 5. Tilt the cameras down by `tilt_angle`. R2R-CE does not have this action.
    """

    STOP = 0
    FORWARD = 1
    LEFT = 2
    RIGHT = 3
    LOOK_UP = 4
    LOOK_DOWN = 5

    @property
    def tilts(self) -> int:
        """For objnav's own use: 1 if the action tilts the cameras up, -1 if down, and otherwise 0."""
        if self is Action.LOOK_UP:
            return 1
        return -1 if self is Action.LOOK_DOWN else 0

    @property
    def habitat_name(self) -> str:
        """Habitat's name for the action, such as "move_forward"."""
        return ("stop", "move_forward", "turn_left", "turn_right", "look_up", "look_down")[self]


# An `Action`, or a member of a task's own IntEnum. A task's own actions use a step and move nothing.
TaskAction = enum.IntEnum


class Move(NamedTuple):
    """One step of an episode. A FORWARD can be a move of any angle and length."""

    action: int
    turn: float = 0.0  # radians to the left, before the action
    length: float | None = None  # metres, in the place of the task's forward_step
    destination: Vec3 | None = None  # in the place of a length: the body goes there by the shortest walk
