"""Replays a play's moves on our simulator, and checks that habitat's agent moved the same way."""

from __future__ import annotations

import math
from collections import deque
from typing import Sequence

from objnav.benchmarks.tasks import TOLERANCE, Action, Move
from objnav.core.geometry import Pose, wrap_angle
from objnav.core.labels import Aid
from objnav.core.text import pluralize
from objnav.running.recording.journal.events import (
    Conditions,
    EpisodeEvent,
    JournalMove,
    JournalStep,
    Jump,
    Look,
    Use,
)
from objnav.running.recording.scoring.conditions import task_action
from objnav.runs.record import Discrepancy
from objnav.sim.free_moves import shortest_route, sliding_length, standing_point
from objnav.sim.live_episode import LiveEpisode

_MOVES = {action.habitat_name: action for action in Action if action is not Action.STOP}
_OVERHEAD = 1.0  # metres above the body
_LONGEST_STRIDE = 2.0  # metres; the methods that we know move by less
_LEAST_TURN = 1e-6  # radians; anything less is rounding


class UnreplayableError(Exception):
    """The recorded code made a move that the task's actions cannot make. The message describes it."""


class Retracer:
    def __init__(self, live: LiveEpisode, conditions: Conditions) -> None:
        self._live, self._task, self._conditions = live, live.task, conditions
        self._their_position = live.pose.position  # which may hover over the navmesh
        self._turn = 0.0  # free, and not yet taken: a record keeps it with the next step forward
        self._actions_in_step = 0  # of the `Env.step` that is being replayed
        self._has_moved_in_step = False
        self._unread: deque[EpisodeEvent] = deque()
        self._has_begun = False
        self.outside_moves = 0
        self.extra_actions = 0
        self.custom_actions: set[str] = set()  # those that were taken
        self.discrepancies: set[Discrepancy] = set()

    def retrace(self, start: Pose, events: Sequence[EpisodeEvent]) -> None:
        """Replay the events until the episode ends by objnav's rules."""
        self._jump(start, is_outside=True)
        self._unread, self._has_begun = deque(events), True
        while self._unread:
            event = self._unread.popleft()
            if isinstance(event, Use):
                self._use(event)
            elif isinstance(event, Look):
                self._look()
            elif self._is_over:
                if self._live.progress.truncated:
                    self.discrepancies.add("over_budget")
                return
            elif isinstance(event, JournalStep):
                self._end_step(event)
            elif isinstance(event, Jump) and self._is_overhead_shot(event):
                self._live.aids.add(Aid.PANORAMA)
            elif isinstance(event, Jump):
                self.outside_moves += event.outside
                self._jump(event.body, event.outside)
            else:
                self.outside_moves += event.outside
                self._has_moved_in_step |= not event.outside
                self._move(event)

    @property
    def _is_over(self) -> bool:
        """Whether the episode has ended. An `Env.step` that has begun is always replayed whole."""
        return self._live.done and not self._actions_in_step

    def _is_overhead_shot(self, jump: Jump) -> bool:
        """Whether the episode's last jump lifts the agent into the air, as scripts do to draw a map."""
        position, pathfinder = jump.body.position, self._live.backend.pathfinder
        is_lifted = position[1] > self._live.pose.position[1] + _OVERHEAD
        if not (self._task.free_moves and is_lifted and self._is_last_move()):
            return False
        return standing_point(pathfinder, position) is None

    def _is_last_move(self) -> bool:
        return all(isinstance(event, (Look, Use)) for event in self._unread)

    def _use(self, use: Use) -> None:
        if use.sensor not in self._task.definition.habitat_sensors and not self._is_over:
            self._live.aids.add(Aid(use.aid))

    def _take(self, move: Move, is_outside: bool) -> None:
        """Take an action. All the actions of one `Env.step` use one step of the budget together."""
        if not is_outside:
            if self._actions_in_step:
                self._add_extra_actions(1)
            self._actions_in_step += 1
        if self._live.done:
            self.discrepancies.add("over_budget")
        else:
            self._live.step(*move)

    def _add_extra_actions(self, count: int) -> None:
        self.extra_actions += count
        self._live.extend_budget(count)

    def _look(self) -> None:
        """With free moves, a turn is a step of its own if the agent sees its result."""
        if self._task.free_moves and self._turn and not self._live.done:
            self._turn_on_the_spot(is_outside=True)

    def _turn_on_the_spot(self, is_outside: bool) -> None:
        turn, self._turn = self._turn, 0.0
        self._take(Move(Action.FORWARD, turn, 0.0), is_outside)

    def _jump(self, body: Pose, is_outside: bool) -> None:
        pose, task = self._live.pose, self._task
        metres, turn = math.dist(body.position, pose.position), wrap_angle(body.heading - pose.heading)
        if abs(turn) <= _LEAST_TURN:
            turn = 0.0
        stays = metres <= TOLERANCE or body.position == self._their_position
        self._their_position = body.position
        if not stays and not task.free_moves:
            raise self._needs_free_moves(f"a teleport of {metres:.3f} m")
        if not stays:
            self._turn = 0.0
            self._take(self._move_to(body, turn, metres), is_outside)
        elif task.definition.has_free_turns or task.free_moves:
            self._turn = turn
        elif abs(turn) > TOLERANCE:
            raise self._needs_free_moves(f"a free turn of {math.degrees(turn):.1f}°, which the task forbids")

    def _move_to(self, body: Pose, turn: float, metres: float) -> Move:
        pathfinder, start = self._live.backend.pathfinder, self._live.pose.position
        floor = standing_point(pathfinder, body.position)
        route = shortest_route(pathfinder, start, floor) if floor else None
        if route is None:
            raise UnreplayableError(
                f"{self._place()} a teleport to {[round(value, 3) for value in body.position]}, which is off "
                "the navmesh or has no path to it. `pathfinder.snap_point` puts a point on the navmesh."
            )
        if metres > _LONGEST_STRIDE and self._has_begun and self._is_last_move():
            self.discrepancies.add("last_jump")
        if route.is_detour:
            # A body that slid around a corner needed no map.
            length = sliding_length(pathfinder, start, body) if self._task.sliding else None
            self.discrepancies.add("bent_path" if length else "detour")
            if length:
                return Move(Action.FORWARD, turn, length)
        return Move(Action.FORWARD, turn, destination=body.position)

    def _move(self, move: JournalMove) -> None:
        live, action = self._live, _MOVES.get(move.name)
        if action and action.tilts and action not in self._task.actions:
            live.aids.add(Aid.PANORAMA)
            return
        count = 0.0 if action is None else (move.amount or 0) / self._size_of(action)
        is_whole = count > 0 and abs(count - round(count)) <= 1e-4
        if self._task.free_moves and not (is_whole and round(count) == 1):
            self._move_freely(move)
        elif action and is_whole:
            self._repeat(action, round(count), move)
        else:
            raise self._needs_free_moves(f"{move.name} by {move.amount}, which the task lacks")

    def _move_freely(self, move: JournalMove) -> None:
        actions_before = len(self._live.moves)
        self._jump(move.body, move.outside)
        if len(self._live.moves) == actions_before:  # it turned on the spot, or was blocked
            self._turn_on_the_spot(move.outside)

    def _repeat(self, action: Action, count: int, move: JournalMove) -> None:
        live, actions_before = self._live, len(self._live.moves)
        for _ in range(count):
            turn = 0.0
            if action is Action.FORWARD:
                turn, self._turn = self._turn, 0.0
            self._take(Move(action, turn), move.outside)
        self._their_position = move.body.position
        if len(live.moves) < actions_before + count:  # the budget ended in the middle of it
            return
        metres = math.dist(move.body.position, live.pose.position)
        radians = abs(wrap_angle(move.body.heading - live.pose.heading - self._turn))
        if max(metres, radians) > TOLERANCE:
            raise UnreplayableError(
                f"{self._place()} a place {metres:.3f} m and {math.degrees(radians):.1f}° from where "
                f"{move.name} leads."
            )

    def _end_step(self, step: JournalStep) -> None:
        action = task_action(step.action, self._conditions, self._task)
        if step.stopped:
            self._take(Move(Action.STOP), is_outside=False)
        elif action is None:
            self._end_custom_action()
        elif not isinstance(action, Action):  # the task's own, which moves nothing
            self._take(Move(action), is_outside=False)
        elif action.tilts and action in self._task.actions and not self._has_moved_in_step:
            self._take(Move(action), is_outside=False)  # habitat-lab 0.3 tilts without the simulator
        if action is None or self._actions_in_step > 1:
            self.custom_actions.add(step.action)
        self._actions_in_step, self._has_moved_in_step = 0, False

    def _end_custom_action(self) -> None:
        """Make a custom action use a step, even if it only turned or did not move at all."""
        if self._task.free_moves and (self._turn or not self._actions_in_step):
            self._turn_on_the_spot(is_outside=False)
        elif not self._actions_in_step:
            self._add_extra_actions(-1)

    def _size_of(self, action: Action) -> float:
        if action is Action.FORWARD:
            return self._task.forward_step
        return self._task.tilt_angle if action.tilts else self._task.turn_angle

    def _needs_free_moves(self, move: str) -> UnreplayableError:
        self.discrepancies.add("free_move")
        return UnreplayableError(f"{self._place()} {move}.")

    def _place(self) -> str:
        """Begin a sentence on the current event, naming any custom action there as the likely cause."""
        if not self._has_begun:
            return "It began with"
        step = next((event for event in self._unread if isinstance(event, JournalStep)), None)
        during = ""
        if step and task_action(step.action, self._conditions, self._task) is None:
            self.custom_actions.add(step.action)
            during = f", with the custom action {step.action},"
        return f"After {pluralize(self._live.progress.steps, 'action')}{during} came"
