"""Checks whether a perfect agent could win each episode."""

from __future__ import annotations

import enum
import math
from functools import lru_cache
from typing import Iterator, List, Sequence, Tuple

import numpy as np

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import Target, Task
from objnav.core.geometry import Vec3
from objnav.sim.navmesh.mesh import Navmesh
from objnav.sim.navmesh.reach import Viewpoints, floor_of, viewpoints_of
from objnav.sim.reachability import OTHER_FLOOR_HEIGHT

_BESIDE_THE_NAVMESH = 0.01  # metres
_ABOVE_THE_NAVMESH = 0.5  # metres; published starts lie up to a cell or two off it
_CELL = 0.5  # metres; one viewpoint stands for all those in its cell
_CLEAR_LEAD = 2.0  # metres; a lead that thinning the viewpoints cannot have made

Sides = List[Tuple[Tuple[Vec3, ...], Tuple[Vec3, ...]]]


class Problem(str, enum.Enum):
    CANNOT_BE_WON = "cannot_be_won"
    NO_PATH = "no_path"
    BEYOND_STEP_BUDGET = "beyond_step_budget"
    NEAREST_GOAL_CANNOT_BE_WON = "nearest_goal_cannot_be_won"
    NEEDS_ANOTHER_FLOOR = "needs_another_floor"
    STARTS_OFF_NAVMESH = "starts_off_navmesh"
    WON_BY_STOPPING = "won_by_stopping_at_once"
    NO_GOAL = "no_goal"


def find_problems(episode: Episode, targets: Sequence[Target], navmesh: Navmesh, task: Task) -> set[Problem]:
    """Examine each goal from the episode's start, because where a later goal opens depends on the agent."""
    start = episode.start_position
    of_each_goal = [set(_problems_of(target, start, navmesh, task)) for target in targets]
    found = set().union(*of_each_goal)
    if not all(Problem.WON_BY_STOPPING in problems for problems in of_each_goal):
        found.discard(Problem.WON_BY_STOPPING)
    if _is_off(navmesh, start):
        found.add(Problem.STARTS_OFF_NAVMESH)
    return found


def _problems_of(goal: Target, start: Vec3, navmesh: Navmesh, task: Task) -> Iterator[Problem]:
    if not goal.points:
        yield Problem.NO_GOAL
        return
    viewpoints = viewpoints_of(navmesh, navmesh.data, goal.points, task.success_radius)
    walk = (task.max_steps - 1) * task.forward_step + task.success_radius  # the last step is STOP
    if viewpoints.is_won_at(start):
        yield Problem.WON_BY_STOPPING
    elif not viewpoints.leads_to(start, viewpoints.winnable, within=walk):
        yield from (Problem.CANNOT_BE_WON, Problem.NEAREST_GOAL_CANNOT_BE_WON)
        if viewpoints.leads_to(start, viewpoints.winnable):
            yield Problem.BEYOND_STEP_BUDGET
        elif not viewpoints.leads_to(start):
            yield Problem.NO_PATH
    else:
        if _nearest_object_is_lost(navmesh, _lost_and_other_points(viewpoints, goal.objects), start):
            yield Problem.NEAREST_GOAL_CANNOT_BE_WON
        is_level = abs(viewpoints.points[:, 1] - start[1]) <= OTHER_FLOOR_HEIGHT
        if not viewpoints.leads_to(start, viewpoints.winnable & is_level):
            yield Problem.NEEDS_ANOTHER_FLOOR


def _is_off(navmesh: Navmesh, start: Vec3) -> bool:
    x, y, z = floor_of(navmesh, start)
    is_far = (
        math.hypot(x - start[0], z - start[2]) > _BESIDE_THE_NAVMESH or abs(y - start[1]) > _ABOVE_THE_NAVMESH
    )
    return is_far or not navmesh.search([start]).path(start)


@lru_cache(maxsize=32)
def _lost_and_other_points(viewpoints: Viewpoints, objects: tuple[int, ...]) -> Sides:
    """Yield two groups of viewpoints: those of objects that cannot be won, and all the others.

    A thinned version comes first, followed by the full one.
    """
    owners = np.array(objects or [0] * len(viewpoints.points))
    is_lost = ~np.isin(owners, owners[viewpoints.winnable])
    if not is_lost.any():
        return []
    lost, others = viewpoints.points[is_lost], viewpoints.points[~is_lost]
    return [(_tuples(_thin(lost)), _tuples(_thin(others))), (_tuples(lost), _tuples(others))]


def _nearest_object_is_lost(navmesh: Navmesh, sides: Sides, start: Vec3) -> bool:
    lead = 0.0
    for lost, others in sides:  # searching thousands of viewpoints is the slow part, and seldom decides
        lead = navmesh.search(others).distance(start) - navmesh.search(lost).distance(start)
        if abs(lead) > _CLEAR_LEAD:
            break
    return lead > 0


def _thin(points: np.ndarray) -> np.ndarray:
    return points[np.unique(points // _CELL, axis=0, return_index=True)[1]]


def _tuples(points: np.ndarray) -> tuple[Vec3, ...]:
    return tuple(map(tuple, points.tolist()))
