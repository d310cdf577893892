"""Checks a record by itself, for values that no real episode could produce."""

from __future__ import annotations

import math
from typing import Iterator, TypeVar

from objnav.analysis.verification.leg_checks import leg_faults
from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import TOLERANCE, Action, Task, on_error
from objnav.benchmarks.tasks.actions import MAX_LENGTH, MAX_TURN
from objnav.benchmarks.tasks.goals import single_goal_fields
from objnav.benchmarks.tasks.state import Progress
from objnav.core.labels import Aid, Flag
from objnav.runs import differences, episode_seed
from objnav.runs.attachments import TRANSCRIPTS, attachment_name
from objnav.runs.migrations import Legacy
from objnav.runs.record import EpisodeRecord
from objnav.runs.recorded import RECORDED
from objnav.runs.schema import RunHeader, metrics_of
from objnav.sim.trajectory import Trajectory

_Amount = TypeVar("_Amount")
_KINDS_THAT_MAY_GIVE_UP = (RECORDED, "loop")


def faults_within(record: EpisodeRecord, episode: Episode, task: Task, header: RunHeader) -> list[str]:
    """Run the checks that need no simulator. A record with any of these faults is not replayed."""
    history = task.progress_after(record.actions, len(episode.goals))
    faults = [
        *_stated_faults(record, episode, history[-1], header),
        *_action_faults(record, task, history[-1]),
        *_status_faults(record, header),
        *_bookkeeping_faults(record, episode, header),
    ]
    if record.final_pose is not None:
        faults += _track_faults(record, episode)
    if record.status == "ok":
        faults += _metric_faults(record, episode, task, header)
    # With one goal, the legs would only repeat these faults.
    return faults or list(leg_faults(record, episode, history))


def _stated_faults(
    record: EpisodeRecord, episode: Episode, end: Progress, header: RunHeader
) -> Iterator[str]:
    expected: dict[str, object] = {
        **single_goal_fields(episode.goals),
        "seed": episode_seed(header["seed"], episode.key),
        "terminated": end.terminated,
        "truncated": end.truncated,
    }
    if record.final_pose is None and record.status != "ok":
        expected = {**vars(Trajectory(*record.key, aids=record.aids)), **expected}
        del expected["legs"]
    elif record.final_pose is None:
        yield "it has no final pose"
    elif episode.scene in header["scenes"]:
        expected.update(header["scenes"][episode.scene])
    else:
        yield "run.json has no hashes for its scene"
    if record.status == "ok":
        expected["error"] = None
    else:
        expected.update(metrics=on_error(metrics_of(header)), dropped_viewpoints={})
    stated = {name: getattr(record, name) for name in expected}
    yield from differences(stated, expected, "{} is {}, but should be {}")


def _action_faults(record: EpisodeRecord, task: Task, end: Progress) -> Iterator[str]:
    actions, definition = record.actions, task.definition
    if len(actions) > task.max_steps:
        yield f"it has {len(actions)} actions, over the budget of {task.max_steps}"
    unknown = set(actions) - set(task.actions)
    if unknown:
        yield f"the task has no action {min(unknown)}"
    if end.steps < len(actions):
        last = end.steps - 1
        yield f"it goes on after the {task.action_name(actions[last])} at action {last}"
    if record.watched and record.watched.extra_actions and not record.deviations.get("custom_actions"):
        yield "it has extra_actions, but its deviations name no custom action"

    is_allowed = definition.has_free_turns or task.free_moves
    for index, radians, is_in_place in _with_places(record.turns, actions):
        if not (is_allowed and is_in_place and 0 < abs(radians) <= MAX_TURN):
            yield f"the task allows no free turn of {radians} before action {index}"
    for index, metres, is_in_place in _with_places(record.lengths, actions):
        if not (task.free_moves and is_in_place and 0 <= metres <= MAX_LENGTH):
            yield f"the task allows no move of {metres} m at action {index}"
    lengths = dict(record.lengths)
    for index, point, is_in_place in _with_places(record.destinations, actions):
        if not (task.free_moves and is_in_place and index not in lengths):
            yield f"the task allows no jump to {list(point)} at action {index}"


def _with_places(
    amounts: list[tuple[int, _Amount]], actions: list[int]
) -> Iterator[tuple[int, _Amount, bool]]:
    """Pair each amount with whether it belongs to a FORWARD and comes after the previous amount."""
    previous = -1
    for index, amount in amounts:
        yield index, amount, previous < index < len(actions) and actions[index] == Action.FORWARD
        previous = max(previous, index)


def _status_faults(record: EpisodeRecord, header: RunHeader) -> Iterator[str]:
    status, is_over = record.status, record.is_over
    if status != "ok" and record.error is None:
        yield f"its status is {status}, but it has no error"
    if status == "unreplayable":
        yield f"it cannot be replayed. {record.error}"
    if (record.watched is not None) != (header["agent"]["kind"] == RECORDED):
        yield "it must have `watched` if its run was recorded, and must not have it otherwise"
    if header["agent"]["kind"] == "graph":  # which may leave its loop early, or fail after it
        return
    may_fail_late = (
        status in ("timeout", "infrastructure_error") and Legacy.of(header).may_fail_after_last_step
    )
    if status == "ok" and not is_over and header["agent"]["kind"] not in _KINDS_THAT_MAY_GIVE_UP:
        yield "its status is ok, but its actions end neither in STOP nor at the step budget"
    elif status != "ok" and is_over and not may_fail_late:
        yield f"its status is {status}, but its actions play the episode to its end"


def _bookkeeping_faults(record: EpisodeRecord, episode: Episode, header: RunHeader) -> Iterator[str]:
    for field, values, kind in (("aids", record.aids, Aid), ("flags", record.flags, Flag)):
        if len(set(values) & {member.value for member in kind}) < len(values):
            yield f"its {field} have a duplicate, or a value that objnav does not record"
    is_oracle = (header["agent"]["kind"], header["agent"]["name"]) == ("built-in", "oracle")
    if is_oracle and record.actions and Aid.ORACLE not in record.aids:
        yield "its aids lack the oracle, which played it"
    name = attachment_name(TRANSCRIPTS, episode.key)
    if record.transcript not in (None, name):
        yield f"its transcript should be {name}, or null"
    if record.seconds < 0 or record.attempts < 1:
        yield "it has a negative duration, or fewer than one attempt"


def _track_faults(record: EpisodeRecord, episode: Episode) -> Iterator[str]:
    pose, path, collisions = record.final_pose, record.path, record.collisions
    if pose is None or (len(pose["position"]), len(pose["orientation"])) != (3, 4):
        yield "its final pose is malformed"
    elif not path or math.dist(path[0], episode.start_position) > 3 * TOLERANCE:
        yield "its path does not begin at the episode's start"
    elif math.dist(path[-1], pose["position"]) > 3 * TOLERANCE:
        yield "its path does not end at its final position"
    if collisions != sorted(set(collisions) & set(range(len(record.actions)))):
        yield "its collisions are not indices of its actions, in order"
    start_distance = record.start_distance if len(episode.goals) == 1 else None  # or it is another goal's
    distances = (start_distance, record.metrics.get("distance_to_goal"))
    least, closest = (
        min((d for d in distances if d is not None), default=math.inf),
        record.closest_distance,
    )
    if closest is not None and not 0 <= closest <= least + TOLERANCE:
        yield f"closest_distance is {closest}, which is below 0, or above its first or last distance"


def _metric_faults(record: EpisodeRecord, episode: Episode, task: Task, header: RunHeader) -> Iterator[str]:
    metrics, declared = record.metrics, {metric.name: metric for metric in metrics_of(header)}
    for name in declared.keys() ^ metrics.keys():
        yield f"{name} is {'no metric of the run' if name in metrics else 'absent'}"
    rescored = {f"dropped_viewpoints.{name}": value for name, value in record.dropped_viewpoints.items()}
    for name, value in {**metrics, **rescored}.items():
        most = math.inf if name in declared and not declared[name].is_share else 1
        if value is not None and not 0 <= value <= most:
            yield f"{name} is {value}, which it can never be"
    if not episode.has_goal or len(episode.goals) > 1:  # whose legs are judged one by one
        return
    distance, success = metrics.get("distance_to_goal"), metrics.get("success")
    is_judged = record.legs[0].closed or not task.stop_required
    if success != (is_judged and distance is not None and distance < task.success_radius):
        yield f"success is {success}, which does not follow from its last action and its distance"
    for name, metric in declared.items():
        if metric.needs_success and not success and (metrics.get(name) or 0) > 0:
            yield f"{name} is {metrics[name]}, which is more than its success"
