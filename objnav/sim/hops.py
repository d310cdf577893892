"""Follows points as AgentCanvas's `step_path` does: with primitive actions, and without the navmesh."""

from __future__ import annotations

import math
import random
from typing import Sequence

from objnav.benchmarks.tasks import Action
from objnav.core.geometry import Vec3, ahead, bearing, wrap_angle
from objnav.sim.live_episode import LiveEpisode

_SIDESTEPS = (90, 60, 30, -30, -60, -90)  # degrees from the blocked heading, in the order of trial


def walk_hops(live: LiveEpisode, hops: Sequence[tuple[float, float]], *, sidesteps: bool) -> None:
    """Walk the hops.

    Each is radians to the left and metres, measured from the pose at the start of the walk.
    """
    origin = live.pose
    for angle, distance in hops:
        _head_for(live, ahead(origin.position, origin.heading + angle, distance), sidesteps)


def _head_for(live: LiveEpisode, target: Vec3, sidesteps: bool) -> None:
    position, heading, _ = live.pose
    _turn(live, math.degrees(wrap_angle(bearing(position, target) - heading)))
    steps = int(math.dist(position[::2], target[::2]) // live.task.forward_step)
    left = _walk(live, steps, until_blocked=sidesteps)
    if left and _sidestep(live):
        _walk(live, left, until_blocked=True)


def _walk(live: LiveEpisode, steps: int, *, until_blocked: bool) -> int:
    """Walk forward, and return how many of the steps were blocked or not taken."""
    for taken in range(steps):
        if live.done or (live.step(Action.FORWARD) and until_blocked):
            return steps - taken
    return 0


def _sidestep(live: LiveEpisode) -> bool:
    """Try one step past an obstacle, then face as before. Returns whether any heading allowed a move."""
    side = random.Random(f"{live.episode.key} {live.progress.steps}").choice((1, -1))
    facing = 0
    for degrees in _SIDESTEPS:
        _turn(live, side * degrees - facing)
        facing, before = side * degrees, live.pose.position
        _walk(live, 1, until_blocked=False)
        if live.pose.position != before:
            _turn(live, -facing)
            return True
    return False


def _turn(live: LiveEpisode, degrees: float) -> None:
    for _ in range(abs(round(degrees / live.task.turn_angle))):
        if not live.done:
            live.step(Action.LEFT if degrees > 0 else Action.RIGHT)
