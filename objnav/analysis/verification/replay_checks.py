"""Checks a record against the replay of its actions."""

from __future__ import annotations

import math
from typing import Callable, Iterator, Sequence

from objnav.benchmarks.tasks import TOLERANCE, Metric, Metrics
from objnav.core.geometry import JsonPose, heading_of, wrap_angle
from objnav.core.labels import Aid
from objnav.runs import Run, differences
from objnav.runs.record import EpisodeRecord
from objnav.sim.trajectory import Trajectory

_PATH_TOLERANCE = TOLERANCE + 1e-3  # paths are stored to the millimetre


def nearest_honest(stated: Metrics, found: Metrics, others: Callable[[], list[Metrics]]) -> Metrics:
    """Return `found`, or the one of `others` that is nearer to `stated`.

    `others` are the values that another machine may measure for the same path.
    """

    def gap(metrics: Metrics) -> float:
        return sum(abs((value or 0) - (metrics.get(name) or 0)) for name, value in stated.items())

    return found if gap(found) < 1e-6 else min([found, *others()], key=gap)


def faults_against(record: EpisodeRecord, replayed: Trajectory, run: Run) -> Iterator[str]:
    stated, found = record.final_pose, replayed.final_pose
    pose_faults = list(_pose_faults(stated, found)) if stated and found else []
    stray = None if pose_faults else _first_stray(record.path, replayed.path)
    yield from pose_faults
    if stray is not None:
        yield f"its path leaves the replay's at point {stray}"
    if odd := set(record.collisions) ^ set(replayed.collisions):
        yield f"its collisions differ from the replay's at action {min(odd)}"
    if record.destinations and Aid.FOLLOWER in replayed.aids and Aid.FOLLOWER not in record.aids:
        yield f"it jumps around an obstacle, but its aids lack {Aid.FOLLOWER.value}"
    unrecorded = {flag.value for flag in run.legacy.unrecorded_flags} - set(record.flags)
    flags = [flag for flag in replayed.flags if flag not in unrecorded]
    yield from differences({"flags": record.flags}, {"flags": flags}, "{} are {}, but the replay gives {}")
    yield from _number_faults(_distances(record), _distances(replayed), ())
    if record.status == "ok":
        yield from _number_faults(record.metrics, replayed.metrics, run.metrics)
        if run.legacy.knows_reach or record.dropped_viewpoints:
            yield from _number_faults(
                record.dropped_viewpoints, replayed.dropped_viewpoints, run.metrics, "dropped_viewpoints."
            )


def _pose_faults(stated: JsonPose, found: JsonPose) -> Iterator[str]:
    gap = math.dist(stated["position"], found["position"])
    if gap > TOLERANCE:
        yield f"the final position is {gap:.3f} m from where the actions lead"
    rotation, true_rotation = stated["orientation"], found["orientation"]
    opposite = [-part for part in true_rotation]  # which is the same rotation
    turn = abs(wrap_angle(heading_of(rotation) - heading_of(true_rotation)))
    if max(map(abs, rotation)) > 1 + TOLERANCE:
        yield "the final orientation is not a valid rotation"
    elif turn > TOLERANCE:
        yield f"the final heading is {turn:.3f} rad from where the actions lead"
    elif min(math.dist(rotation, true_rotation), math.dist(rotation, opposite)) > TOLERANCE:
        yield "the final orientation is not the upright one that the actions lead to"


def _first_stray(stated: Sequence[Sequence[float]], found: Sequence[Sequence[float]]) -> int | None:
    """Compare two paths.

    Either may repeat a point, because a blocked step can move by one bit on some machines.
    """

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


def _distances(record: Trajectory) -> Metrics:
    return {"start_distance": record.start_distance, "closest_distance": record.closest_distance}


def _number_faults(stated: Metrics, found: Metrics, metrics: Sequence[Metric], prefix: str = "") -> list[str]:
    tolerances = {metric.name: metric.tolerance for metric in metrics}
    # Values that agree within the tolerance are made equal, so that only the others show.
    close = {}
    for name, value in stated.items():
        other = found.get(name)
        if value is not None and other is not None and abs(value - other) <= tolerances.get(name, TOLERANCE):
            close[name] = value
    return differences(stated, {**found, **close}, prefix + "{} is {}, but the replay gives {}")
