"""Judging a record by itself: what no play of its episode could have written."""

from __future__ import annotations

import math
from typing import Iterator

from objnav.caveats import Aid, Flag
from objnav.episodes import Episode
from objnav.record import Play, Record
from objnav.runs import differences, episode_seed
from objnav.runs.attachments import TRANSCRIPTS, attachment_name
from objnav.runs.plays import RECORDED
from objnav.runs.schema import RunHeader, metrics_of
from objnav.tasks import TOLERANCE, Action, Task, on_error

_MAX_TURN = 1000  # radians; what a server accepts


def faults_within(record: Record, episode: Episode, task: Task, header: RunHeader) -> Iterator[str]:
    """What needs no simulator. A record with any of these faults is not replayed."""
    yield from _stated_faults(record, episode, task, header)
    yield from _action_faults(record, task)
    yield from _status_faults(record, header)
    yield from _bookkeeping_faults(record, episode, header)
    if record.final_pose is not None:
        yield from _track_faults(record, episode)
    if record.status == "ok":
        yield from _metric_faults(record, episode, task, header)


def _stated_faults(record: Record, episode: Episode, task: Task, header: RunHeader) -> Iterator[str]:
    actions = record.actions
    expected: dict[str, object] = {
        "object_category": episode.object_category,
        "instruction": episode.instruction,
        "seed": episode_seed(header["seed"], episode.key),
        "terminated": actions[-1:] == [Action.STOP],
        "truncated": Action.STOP not in actions[-1:] and len(actions) >= task.max_steps,
    }
    if record.final_pose is None and record.status != "ok":
        expected = {**vars(Play(*record.key, aids=record.aids)), **expected}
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


def _action_faults(record: Record, task: Task) -> Iterator[str]:
    actions = record.actions
    if len(actions) > task.max_steps:
        yield f"it has {len(actions)} actions, over the budget of {task.max_steps}"
    if unknown := set(actions) - set(task.actions):
        yield f"the task has no action {min(unknown)}"
    if Action.STOP in actions[:-1]:
        yield f"it goes on after the STOP at action {actions.index(Action.STOP)}"
    previous = -1
    for index, radians in record.turns:
        is_before_a_walk = previous < index < len(actions) and actions[index] == Action.FORWARD
        if not (task.definition.has_free_turns and is_before_a_walk and 0 < abs(radians) <= _MAX_TURN):
            yield f"the task allows no free turn of {radians} before action {index}"
        previous = max(previous, index)


def _status_faults(record: Record, header: RunHeader) -> Iterator[str]:
    status, is_over = record.status, record.terminated or record.truncated
    if status != "ok" and record.error is None:
        yield f"its status is {status}, but it has no error"
    if status == "unreplayable":
        yield f"it cannot be replayed. {record.error}"
    if (record.watched is not None) != (header["agent"]["kind"] == RECORDED):
        yield "a record has `watched` exactly if its run was recorded"
    if header["agent"]["kind"] == "graph":  # which may leave its loop early, or fail after it
        return
    # The first release could still run out of time, or lose the agent, just after the last step.
    may_fail_late = header["data"]["rules"] < 2 and status in ("timeout", "infrastructure_error")
    if status == "ok" and not is_over:
        yield "its status is ok, but its actions end neither in STOP nor at the step budget"
    elif status != "ok" and is_over and not may_fail_late:
        yield f"its status is {status}, but its actions play the episode to its end"


def _bookkeeping_faults(record: Record, episode: Episode, header: RunHeader) -> Iterator[str]:
    for field, values, kind in (("aids", record.aids, Aid), ("flags", record.flags, Flag)):
        if len(set(values) & {member.value for member in kind}) < len(values):
            yield f"its {field} hold one twice, or one that objnav does not record"
    is_oracle = (header["agent"]["kind"], header["agent"]["name"]) == ("built-in", "oracle")
    if is_oracle and record.actions and Aid.ORACLE not in record.aids:
        yield "its aids lack the oracle, which played it"
    if record.transcript not in (None, name := attachment_name(TRANSCRIPTS, episode.key)):
        yield f"its transcript should be {name}, or null"
    if record.seconds < 0 or record.attempts < 1:
        yield "it took less than no time, or less than one attempt"


def _track_faults(record: Record, episode: Episode) -> Iterator[str]:
    pose, path, collisions = record.final_pose, record.path, record.collisions
    if pose is None or (len(pose["position"]), len(pose["orientation"])) != (3, 4):
        yield "its final pose is malformed"
    elif not path or math.dist(path[0], episode.start_position) > 3 * TOLERANCE:
        yield "its path does not begin at the episode's start"
    elif math.dist(path[-1], pose["position"]) > 3 * TOLERANCE:
        yield "its path does not end at its final position"
    if collisions != sorted(set(collisions) & set(range(len(record.actions)))):
        yield "its collisions are not indices of its actions, in order"
    distances = (record.start_distance, record.metrics.get("distance_to_goal"))
    least, closest = (
        min((d for d in distances if d is not None), default=math.inf),
        record.closest_distance,
    )
    if closest is not None and not 0 <= closest <= least + TOLERANCE:
        yield f"closest_distance is {closest}, which is below 0, or above its first or last distance"


def _metric_faults(record: Record, episode: Episode, task: Task, header: RunHeader) -> Iterator[str]:
    metrics, declared = record.metrics, {metric.name: metric for metric in metrics_of(header)}
    for name in declared.keys() ^ metrics.keys():
        yield f"{name} is {'no metric of the run' if name in metrics else 'absent'}"
    rescored = {f"dropped_viewpoints.{name}": value for name, value in record.dropped_viewpoints.items()}
    for name, value in {**metrics, **rescored}.items():
        most = math.inf if name in declared and not declared[name].is_share else 1
        if value is not None and not 0 <= value <= most:
            yield f"{name} is {value}, which it can never be"
    if not episode.has_goal:
        return
    distance, success = metrics.get("distance_to_goal"), metrics.get("success")
    if success != (record.terminated and distance is not None and distance < task.success_radius):
        yield f"success is {success}, which does not follow from its last action and its distance"
    for name, metric in declared.items():
        if metric.needs_success and not success and (metrics.get(name) or 0) > 0:
            yield f"{name} is {metrics[name]}, which is more than its success"
