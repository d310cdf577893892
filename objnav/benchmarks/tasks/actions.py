"""What an agent can do in one step."""

from __future__ import annotations

import enum
from typing import NamedTuple

MAX_TURN = 1000  # radians, of a free turn
MAX_LENGTH = 1000  # metres, of a free move


class Action(enum.IntEnum):
    """Habitat's six actions, by habitat's numbers."""

    STOP = 0
    FORWARD = 1
    LEFT = 2
    RIGHT = 3
    LOOK_UP = 4
    LOOK_DOWN = 5

    @property
    def tilts(self) -> int:
        """How many notches the action raises the camera."""
        if self is Action.LOOK_UP:
            return 1
        return -1 if self is Action.LOOK_DOWN else 0

    @property
    def habitat_name(self) -> str:
        return ("stop", "move_forward", "turn_left", "turn_right", "look_up", "look_down")[self]


# An `Action`, or a member of a task's own IntEnum. A task's own actions use a step and move nothing.
TaskAction = enum.IntEnum


class Move(NamedTuple):
    """One step of an episode. A FORWARD can be a move of any angle and length."""

    action: int
    turn: float = 0.0  # radians to the left, before the action
    length: float | None = None  # metres, in the place of the task's forward_step
