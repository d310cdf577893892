"""Replays a journal's moves on our simulator, and checks that habitat's agent moved the same way."""

from __future__ import annotations

import math

from objnav.benchmarks.tasks import TOLERANCE, Action
from objnav.core.geometry import Pose, wrap_angle
from objnav.core.labels import Aid
from objnav.core.text import pluralize
from objnav.running.recording.conditions import STOCK_ACTIONS
from objnav.running.recording.journal import Conditions, JournalEpisode, JournalMove, JournalStep, Jump, Use
from objnav.sim.live_episode import LiveEpisode

_MOVES = {action.habitat_name: action for action in Action if action is not Action.STOP}
_LEAST_TURN = 1e-6  # radians; anything less is rounding


class UnreplayableError(Exception):
    """The recorded code made a move that the task's actions cannot make. The message describes it."""


class Retracer:
    def __init__(self, live: LiveEpisode, conditions: Conditions) -> None:
        self._live, self._conditions = live, conditions
        self._turn = 0.0  # free, and not yet taken: a record keeps it with the next step forward
        self._has_moved_in_step = False
        self.outside_moves = 0

    def retrace(self, played: JournalEpisode) -> None:
        """Replay the moves until the episode ends by objnav's rules, which count every move as a step."""
        self._jump(played.reset.body, "It began with")
        for index, event in enumerate(played.events):
            if self._live.done:
                break
            if isinstance(event, Use):
                self._live.aids.add(Aid(event.aid))
            elif isinstance(event, JournalStep):
                self._end_step(event)
            elif isinstance(event, Jump):
                self.outside_moves += 1
                self._jump(event.body, f"{self._place(played, index)} came")
            else:
                self._move(event, played, index)

    def _jump(self, body: Pose, lead: str) -> None:
        live = self._live
        metres = math.dist(body.position, live.pose.position)
        if metres > TOLERANCE:
            raise UnreplayableError(f"{lead} a teleport of {metres:.3f} m.")
        turn = wrap_angle(body.heading - live.pose.heading)
        if live.task.definition.has_free_turns:
            self._turn = turn if abs(turn) > _LEAST_TURN else 0.0
        elif abs(turn) > TOLERANCE:
            raise UnreplayableError(
                f"{lead} a free turn of {math.degrees(turn):.1f}°, which the task forbids."
            )

    def _move(self, move: JournalMove, played: JournalEpisode, index: int) -> None:
        live, action = self._live, _MOVES.get(move.name)
        self.outside_moves += move.outside
        self._has_moved_in_step |= not move.outside
        if action and action.tilts and action not in live.task.actions:
            live.aids.add(Aid.PANORAMA)
            return
        count = 0.0 if action is None else (move.amount or 0) / self._size_of(action)
        if action is None or count <= 0 or abs(count - round(count)) > 1e-4:
            raise UnreplayableError(
                f"{self._place(played, index)} came {move.name} by {move.amount}, which the task lacks."
            )
        for _ in range(round(count)):
            if live.done:
                return
            turn, self._turn = (self._turn, 0.0) if action is Action.FORWARD else (0.0, self._turn)
            live.step(action, turn)
        metres = math.dist(move.body.position, live.pose.position)
        radians = abs(wrap_angle(move.body.heading - live.pose.heading - self._turn))
        if max(metres, radians) > TOLERANCE:
            raise UnreplayableError(
                f"{self._place(played, index)} the body was {metres:.3f} m and {math.degrees(radians):.1f}° "
                f"from where {move.name} leads."
            )

    def _end_step(self, step: JournalStep) -> None:
        action = STOCK_ACTIONS.get(self._conditions.actions.get(step.action, ""))
        if step.stopped:
            self._live.step(Action.STOP)
        elif action in self._live.task.actions and action and action.tilts and not self._has_moved_in_step:
            self._live.step(action)  # habitat-lab 0.3 tilts the cameras without the simulator
        self._has_moved_in_step = False

    def _size_of(self, action: Action) -> float:
        task = self._live.task
        if action is Action.FORWARD:
            return task.forward_step
        return task.tilt_angle if action.tilts else task.turn_angle

    def _place(self, played: JournalEpisode, index: int) -> str:
        """Describe where an event happened, naming any custom action there, which is the likely cause."""
        step = next((event for event in played.events[index:] if isinstance(event, JournalStep)), None)
        is_custom = step and self._conditions.actions.get(step.action) not in STOCK_ACTIONS
        during = f", with the custom action {step.action}," if step and is_custom else ""
        return f"After {pluralize(self._live.progress.steps, 'action')}{during}"
