"""Judging a record against what a replay of its actions gave."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple, Sequence

from objnav.episodes import Goal
from objnav.evaluation.differences import differences
from objnav.evaluation.record_checks import TOLERANCE
from objnav.evaluation.schema import EpisodeLine
from objnav.geometry import Vec3, heading_of, wrap_angle
from objnav.tasks import Metrics, Task
from objnav.tasks.measures import ndtw_of_each_build
from objnav.wire.messages import EpisodeRecord, Flag, WirePose

_EXACT = ("success", "oracle_success", "steps_taken")
_PATH_TOLERANCE = TOLERANCE + 1e-3  # paths are stored to the millimetre


class Replayed(NamedTuple):
    record: EpisodeRecord
    positions: Sequence[Vec3]  # its path, unrounded


def with_same_warping(replayed: Replayed, record: EpisodeLine, goal: Goal, task: Task) -> EpisodeRecord:
    """The replay's record, with the nDTW of whichever build of fastdtw is nearer to the stated one."""
    metrics, stated = replayed.record["metrics"], record["metrics"].get("ndtw")
    found = metrics.get("ndtw")
    if record["status"] != "ok" or stated is None or found is None or abs(stated - found) < 1e-6:
        return replayed.record
    builds = ndtw_of_each_build(replayed.positions, goal.ground_truth, task.success_radius)
    ndtw = min(builds, key=lambda value: abs(value - stated))
    return {**replayed.record, "metrics": {**metrics, "ndtw": ndtw, "sdtw": ndtw * (metrics["success"] or 0)}}


def faults_against(record: EpisodeLine, replayed: EpisodeRecord, rules: int) -> Iterator[str]:
    if record["final_pose"] and (faults := list(_pose_faults(record["final_pose"], replayed["final_pose"]))):
        yield from faults
    elif (index := _first_stray(record["path"], replayed["path"])) is not None:
        yield f"its path leaves the replay's at point {index}"
    if odd := set(record["collisions"]) ^ set(replayed["collisions"]):
        yield f"its collisions differ from the replay's at action {min(odd)}"
    flags = replayed["flags"]
    if rules < 2 and Flag.GOAL_OUT_OF_REACH not in record["flags"]:
        flags = [flag for flag in flags if flag != Flag.GOAL_OUT_OF_REACH]
    yield from differences({"flags": record["flags"]}, {"flags": flags}, "{} are {}, but the replay gives {}")
    yield from _number_faults(_distances(record), _distances(replayed))
    if record["status"] == "ok":
        yield from _number_faults(record["metrics"], replayed["metrics"])
        if rules >= 2 or record["dropped_viewpoints"]:
            yield from _number_faults(
                record["dropped_viewpoints"], replayed["dropped_viewpoints"], "dropped_viewpoints."
            )


def _pose_faults(stated: WirePose, found: WirePose) -> Iterator[str]:
    if (gap := math.dist(stated["position"], found["position"])) > TOLERANCE:
        yield f"the final position is {gap:.3f} m from where the actions lead"
    rotation, true_rotation = stated["orientation"], found["orientation"]
    opposite = [-part for part in true_rotation]  # which is the same rotation
    if max(map(abs, rotation)) > 1 + TOLERANCE:
        yield "the final orientation is no rotation"
    elif (turn := abs(wrap_angle(heading_of(rotation) - heading_of(true_rotation)))) > TOLERANCE:
        yield f"the final heading is {turn:.3f} rad from where the actions lead"
    elif min(math.dist(rotation, true_rotation), math.dist(rotation, opposite)) > TOLERANCE:
        yield "the final orientation is not the upright one that the actions lead to"


def _first_stray(stated: Sequence[Sequence[float]], found: Sequence[Sequence[float]]) -> int | None:
    """Either may repeat a point: on another machine, a blocked step can move a last bit, or not."""

    def agree(here: int, there: int) -> bool:
        is_inside = here < len(stated) and there < len(found)
        return is_inside and all(abs(a - b) <= _PATH_TOLERANCE for a, b in zip(stated[here], found[there]))

    here = there = 0
    while (here, there) != (len(stated) - 1, len(found) - 1):
        moves = ((here + 1, there + 1), (here + 1, there), (here, there + 1))
        move = next((move for move in moves if agree(*move)), None)
        if move is None:
            return here + 1
        here, there = move
    return None


def _distances(record: EpisodeLine | EpisodeRecord) -> Metrics:
    return {"start_distance": record["start_distance"], "closest_distance": record["closest_distance"]}


def _number_faults(stated: Metrics, found: Metrics, prefix: str = "") -> list[str]:
    # Values that agree within the tolerance are made equal, so that only the others show.
    close = {name: value for name, value in stated.items() if _is_close(name, value, found.get(name))}
    return differences(stated, {**found, **close}, prefix + "{} is {}, but the replay gives {}")


def _is_close(name: str, stated: float | None, found: float | None) -> bool:
    return (
        name not in _EXACT and stated is not None and found is not None and abs(stated - found) <= TOLERANCE
    )
