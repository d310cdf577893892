"""Judging one record: by itself, and against what a replay of its actions gave."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

from objnav.episodes import Episode
from objnav.evaluation.differences import differences
from objnav.evaluation.schema import TASK_OVERRIDES, EpisodeLine, RunHeader
from objnav.evaluation.selection import episode_seed
from objnav.evaluation.summary import error_metrics
from objnav.geometry import Pose, heading_of, wrap_angle
from objnav.tasks import Action, Metrics, Task

# Metres, radians and scores alike.
TOLERANCE = 1e-3
_MAX_TURN = 1000  # radians; what a server accepts


class Replayed(NamedTuple):
    pose: Pose
    metrics: Metrics
    start_distance: float | None


def task_of(record: EpisodeLine, run_task: Task) -> Task:
    """The settings that the episode was played under. Raises `InputError` if they are not valid."""
    overrides = record["deviations"].get(TASK_OVERRIDES)
    return run_task.with_overrides(overrides) if isinstance(overrides, dict) else run_task


def faults_within(record: EpisodeLine, episode: Episode, task: Task, header: RunHeader) -> Iterator[str]:
    """What needs no simulator. A record with any of these faults cannot be replayed."""
    actions, was_read = record["actions"], record["final_pose"] is not None
    expected: dict[str, object] = {
        "object_category": episode.object_category,
        "instruction": episode.instruction,
        "seed": episode_seed(header["seed"], episode.key),
        "terminated": actions[-1:] == [Action.STOP],
        "truncated": Action.STOP not in actions[-1:] and len(actions) >= task.max_steps,
    }
    if was_read:
        expected.update(header["scenes"].get(episode.scene, {"scene_sha256": "one that run.json has"}))
    if record["status"] != "ok":
        expected["metrics"] = error_metrics(task)
    stated = {name: dict(record)[name] for name in expected}
    yield from differences(stated, expected, "{} is {}, but should be {}")
    if not was_read and (record["status"] == "ok" or actions):
        yield "it has no final pose"
    if len(actions) > task.max_steps:
        yield f"it has {len(actions)} actions, over the budget of {task.max_steps}"
    if unknown := set(actions) - set(task.actions):
        yield f"the task has no action {min(unknown)}"
    if Action.STOP in actions[:-1]:
        yield f"it goes on after the STOP at action {actions.index(Action.STOP)}"
    previous = -1
    for index, radians in record["turns"]:
        is_before_a_walk = previous < index < len(actions) and actions[index] == Action.FORWARD
        if not (task.is_vln and is_before_a_walk and 0 < abs(radians) <= _MAX_TURN):
            yield f"the task allows no free turn of {radians} before action {index}"
        previous = max(previous, index)


def faults_against(record: EpisodeLine, replayed: Replayed) -> Iterator[str]:
    pose = record["final_pose"]
    if pose is None or (len(pose["position"]), len(pose["orientation"])) != (3, 4):
        yield "its final pose is malformed"
        return
    if not (gap := math.dist(pose["position"], replayed.pose.position)) <= TOLERANCE:
        yield f"the final position is {gap:.3f} m from where the actions lead"
    if not (turn := _angle_between(heading_of(pose["orientation"]), replayed.pose.heading)) <= TOLERANCE:
        yield f"the final heading is {turn:.3f} rad from where the actions lead"
    stated: Metrics = {"start_distance": record["start_distance"]}
    found: Metrics = {"start_distance": replayed.start_distance}
    if record["status"] == "ok":
        stated, found = {**record["metrics"], **stated}, {**replayed.metrics, **found}
    # Values that agree within the tolerance are made equal, so that only the others show.
    found.update({name: value for name, value in stated.items() if _is_close(name, value, found.get(name))})
    yield from differences(stated, found, "{} is {}, but the replay gives {}")


def _angle_between(first: float, second: float) -> float:
    return abs(wrap_angle(first - second))


def _is_close(name: str, stated: float | None, found: float | None) -> bool:
    is_exact = name in ("success", "oracle_success", "steps_taken")
    return not is_exact and stated is not None and found is not None and abs(stated - found) <= TOLERANCE
