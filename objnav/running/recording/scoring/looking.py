"""Tells looking from walking, where the code sets the agent's pose itself. Looking is an aid, not a move."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple, Sequence

from objnav.core.geometry import Pose, bearing, wrap_angle
from objnav.core.labels import Aid
from objnav.running.recording.journal.events import EpisodeEvent, JournalMove, JournalStep, Jump, Look, Use

_SAME_HEADING = 1e-5  # radians; a restored heading differs only by rounding
_SAME_ANGLE = 1e-3  # radians
_LEAST_SWEEP = math.radians(269)  # three turns of a quarter show every side

_PANORAMA = Use(aid=Aid.PANORAMA.value)


class _Visit(NamedTuple):
    pose: Pose
    events: int  # how many events had been kept when the body arrived


class _Turn(NamedTuple):
    event: int
    radians: float


def without_looking(start: Pose, events: Sequence[EpisodeEvent]) -> list[EpisodeEvent]:
    """Replace each excursion and each look around by the aid that it is."""
    return _without_excursions(start, _without_sweeps(start, events))


def _without_excursions(start: Pose, events: Sequence[EpisodeEvent]) -> list[EpisodeEvent]:
    """Remove the jumps after which the code restored an earlier pose, with no action in between."""
    kept: list[EpisodeEvent] = []
    visits = [_Visit(start, 0)]
    steps_back = _steps_back(start, events)
    for index, event in enumerate(events):
        may_be_looking = isinstance(event, Jump) and event.outside and index not in steps_back
        origin = _restored_visit(visits, event.body) if isinstance(event, Jump) and may_be_looking else None
        if origin is not None:
            aids = [each for each in kept[visits[origin].events :] if isinstance(each, Use)]
            was_seen = any(isinstance(each, Look) for each in kept[visits[origin].events :][:1])
            kept[visits[origin].events :] = [*aids, _PANORAMA, *([Look(agent=0)] if was_seen else [])]
            del visits[origin + 1 :]
            continue
        kept.append(event)
        if isinstance(event, Jump) and may_be_looking:
            if not _is_same_pose(event.body, visits[-1].pose):
                visits.append(_Visit(event.body, len(kept)))
        elif isinstance(event, (Jump, JournalMove)):
            visits = [_Visit(event.body, len(kept))]
        elif isinstance(event, JournalStep):
            visits = [_Visit(visits[-1].pose, len(kept))]
    return kept


def _steps_back(start: Pose, events: Sequence[EpisodeEvent]) -> set[int]:
    """Find the jumps that retrace a way step by step. Code that only looks comes back in one jump."""
    indices, places = [-1], [start.position]
    for index, event in enumerate(events):
        if isinstance(event, (Jump, JournalMove)) and event.body.position != places[-1]:
            indices.append(index)
            places.append(event.body.position)
    found: set[int] = set()
    for farthest in range(len(places)):
        count = 0
        while count < min(farthest, len(places) - farthest - 1):
            if places[farthest - count - 1] != places[farthest + count + 1]:
                break
            count += 1
        # Repeated looks from one place also mirror each other, but they keep returning to that place.
        if count > 1 and len(set(places[farthest : farthest + count + 1])) == count + 1:
            found.update(indices[farthest + 1 : farthest + count + 1])
    return found


def _restored_visit(visits: Sequence[_Visit], pose: Pose) -> int | None:
    """Return the index of the earlier visit that a jump to `pose` restores, if it restores one."""
    earlier = range(len(visits) - 2, -1, -1)
    origin = next((index for index in earlier if _is_same_pose(visits[index].pose, pose)), None)
    if origin is None:
        return None
    return None if _is_walk([*(visit.pose for visit in visits[origin:]), pose]) else origin


def _is_walk(poses: Sequence[Pose]) -> bool:
    """Whether the body moved, and always faced where it was going. A walk can come full circle too."""
    moves = [(before, after) for before, after in zip(poses, poses[1:]) if before.position != after.position]
    errors = (wrap_angle(bearing(before.position, after.position) - after.heading) for before, after in moves)
    return bool(moves) and all(abs(error) < _SAME_ANGLE for error in errors)


def _is_same_pose(first: Pose, second: Pose) -> bool:
    return (
        first.position == second.position and abs(wrap_angle(first.heading - second.heading)) < _SAME_HEADING
    )


def _without_sweeps(start: Pose, events: Sequence[EpisodeEvent]) -> list[EpisodeEvent]:
    """Replace the looks of each panorama that is made by equal turns on the spot.

    Its turns then merge with the next move, as any turn does after which nothing is rendered.
    """
    replaced = list(events)
    for turns in _series_of_turns(start, events):
        sweeps = itertools.accumulate(turn.radians for turn in turns)
        if len(turns) < 3 or max(map(abs, sweeps)) < _LEAST_SWEEP:
            continue
        # The last turn's look is the event after it.
        for index in range(turns[0].event, min(turns[-1].event + 2, len(events))):
            if isinstance(events[index], Look):
                replaced[index] = _PANORAMA
    return replaced


def _series_of_turns(start: Pose, events: Sequence[EpisodeEvent]) -> list[list[_Turn]]:
    """Group the jumps that turn on the spot, one after another, by the same angle to either side."""
    series: list[list[_Turn]] = [[]]
    pose = start
    for index, event in enumerate(events):
        if not isinstance(event, (Jump, JournalMove)):
            continue
        radians = wrap_angle(event.body.heading - pose.heading)
        is_turn = isinstance(event, Jump) and event.body.position == pose.position
        last = series[-1]
        if last and not (is_turn and abs(abs(radians) - abs(last[-1].radians)) < _SAME_ANGLE):
            series.append([])
        if is_turn:
            series[-1].append(_Turn(index, radians))
        pose = event.body
    return series
