"""Plans paths in the agent's own primitive actions, on any `Pathfinder`."""

from __future__ import annotations

import heapq
import itertools
import math
from typing import Iterator, NamedTuple, Sequence

from objnav.benchmarks.tasks import Action, Task
from objnav.core.geometry import Pose, Vec3, ahead, wrap_angle
from objnav.sim.navmesh.pathfinder import Pathfinder
from objnav.sim.navmesh.targets import TargetPoint, choose_target

# Costs are in metres walked.
_GREED = 1.3  # the weight on the distance still to go
_COST_PER_DEGREE = 0.001
_COLLISION_COST = 0.3  # what follows a collision can hang on the last bit of a float
_CELL = 0.03  # metres; positions in one cell count as the same
_MIN_PROGRESS = 0.02  # metres; a partial plan that gains less is not worth walking
_PATIENCE = 1500  # positions expanded without getting any nearer
_MAX_EXPANSIONS = 10_000


class Plan(NamedTuple):
    actions: list[Action]  # FORWARD, LEFT and RIGHT only
    reaches: bool


class _Stride(NamedTuple):
    """Some turns and then one step forward."""

    position: Vec3
    facing: int  # left turns since the start, negative for right
    cost: float
    action_count: int
    remaining: float  # geodesic, to the target
    previous: _Stride | None


def advance(pathfinder: Pathfinder, task: Task, pose: Pose, action: Action) -> Pose:
    """The pose after FORWARD, LEFT or RIGHT. Turns pass through the navmesh too, as in habitat."""
    position, heading, tilt = pose
    end = position
    if action == Action.FORWARD:
        end = ahead(position, heading, task.forward_step)
    else:
        turn = math.radians(task.turn_angle)
        heading = wrap_angle(heading + turn if action == Action.LEFT else heading - turn)
    return Pose(pathfinder.try_step(position, end, sliding=task.sliding), heading, tilt)


def plan(
    pathfinder: Pathfinder,
    task: Task,
    start: Pose,
    goals: Sequence[Vec3],
    radius: float,
    max_actions: int,
    winnable: Sequence[Vec3] = (),
) -> Plan:
    """Plan at most `max_actions` actions that end within geodesic distance `radius` of the nearest goal.

    If that is impossible, the plan gets as near as it can. It is empty if there is no path or no progress to
    make.
    """
    target = choose_target(pathfinder, start.position, goals, radius, winnable)
    if target is None:
        return Plan([], reaches=False)
    last, arrived = _search(pathfinder, task, start, target, max_actions)
    reaches = arrived and target.is_goal and last.action_count <= max_actions
    return Plan(_actions(last)[:max_actions], reaches)


def _search(
    pathfinder: Pathfinder, task: Task, start: Pose, target: TargetPoint, max_actions: int
) -> tuple[_Stride, bool]:
    """Search with weighted A*. Returns the final stride, and whether it reaches the goal."""
    first = nearest = _Stride(start.position, 0, 0.0, 0, target.distance(start.position), None)
    order = itertools.count()
    frontier = [(0.0, next(order), target.is_reached(first.position, first.remaining), first)]
    seen = {_cell(first.position)}
    idle = 0
    for _ in range(_MAX_EXPANSIONS):
        if not frontier or idle == _PATIENCE:
            break
        _, _, arrived, stride = heapq.heappop(frontier)
        if arrived or stride.action_count >= max_actions:
            return stride, arrived
        idle += 1
        if stride.remaining < nearest.remaining - _MIN_PROGRESS:
            nearest, idle = stride, 0
        for position, turns, cost in _moves(pathfinder, task, start.heading, stride):
            cell = _cell(position)
            if cell in seen:
                continue
            remaining = target.distance(position)
            arrived = target.is_reached(position, remaining)
            if not arrived:  # a near miss must not hide an arrival in the same cell, nor the reverse
                seen.add(cell)
            count = stride.action_count + abs(turns) + 1
            child = _Stride(position, stride.facing + turns, stride.cost + cost, count, remaining, stride)
            estimate = 0.0 if arrived else _GREED * remaining
            if estimate < math.inf:
                heapq.heappush(frontier, (child.cost + estimate, next(order), arrived, child))
    return nearest, False


def _moves(
    pathfinder: Pathfinder, task: Task, start_heading: float, stride: _Stride
) -> Iterator[tuple[Vec3, int, float]]:
    """For every heading, return where a step ends, the turns before it, and its cost."""
    half_circle = 180 // task.turn_angle
    for turns in sorted(range(1 - half_circle, half_circle + 1), key=abs):
        heading = start_heading + math.radians((stride.facing + turns) * task.turn_angle)
        aim = ahead(stride.position, heading, task.forward_step)
        end = pathfinder.try_step(stride.position, aim, sliding=task.sliding)
        collided = math.hypot(end[0] - aim[0], end[2] - aim[2]) > 1e-4
        effort = abs(turns) * task.turn_angle * _COST_PER_DEGREE + collided * _COLLISION_COST
        yield end, turns, math.dist(stride.position, end) + effort


def _cell(position: Vec3) -> tuple[float, float, float]:
    x, y, z = position
    return (x // _CELL, y // 0.5, z // _CELL)


def _actions(stride: _Stride) -> list[Action]:
    backwards: list[Action] = []
    while stride.previous is not None:
        turns = stride.facing - stride.previous.facing
        backwards += [Action.FORWARD] + [Action.LEFT if turns > 0 else Action.RIGHT] * abs(turns)
        stride = stride.previous
    return backwards[::-1]
