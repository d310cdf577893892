"""Checks a record's legs against the task's rules, the rest of the record, and a replay."""

from __future__ import annotations

import math
from typing import Iterator, Sequence

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import SUCCESS, TOLERANCE, Metrics
from objnav.benchmarks.tasks.metrics import COMMON
from objnav.benchmarks.tasks.state import Progress
from objnav.runs import differences
from objnav.runs.record import EpisodeRecord
from objnav.sim.trajectory import Leg, Trajectory


def leg_faults(record: EpisodeRecord, episode: Episode, history: Sequence[Progress]) -> Iterator[str]:
    """Run the checks that need no simulator. `history` is the progress at the start and after each action."""
    if len(record.legs) != len(episode.goals):
        yield f"it has {len(record.legs)} legs, but the episode has {len(episode.goals)} goals"
        return
    expected = [Leg(goal.kind, goal.text) for goal in episode.goals]
    if record.final_pose is not None:
        _divide_actions(expected, history)
    for index, (leg, due) in enumerate(zip(record.legs, expected)):
        yield from differences(_outline(leg), _outline(due), f"leg {index}: {{}} is {{}}, but should be {{}}")
        if record.final_pose is None and (leg.category or leg.is_repeat):
            yield f"leg {index}: it describes a goal that was never read"
        metric_names = {metric.name for metric in COMMON} if record.status == "ok" else set()
        if leg.metrics.keys() != metric_names:
            yield f"leg {index}: its metrics should be {', '.join(sorted(metric_names)) or 'empty'}"


def leg_faults_against(record: EpisodeRecord, replayed: Trajectory) -> Iterator[str]:
    for index, (leg, found) in enumerate(zip(record.legs, replayed.legs)):
        stated_numbers, found_numbers = _numbers(leg), _numbers(found)
        for name, value in stated_numbers.items():
            if not _is_close(value, found_numbers.get(name), exactly=name == SUCCESS.name):
                yield f"leg {index}: {name} is {value}, but the replay gives {found_numbers.get(name)}"
        stated, due = ({"category": each.category, "is_repeat": each.is_repeat} for each in (leg, found))
        yield from differences(stated, due, f"leg {index}: {{}} is {{}}, but should be {{}}")
        starts = (leg.start_position or (0, 0, 0), found.start_position or (0, 0, 0))
        if math.dist(*starts) > 3 * TOLERANCE:
            yield f"leg {index}: it does not start where the replay's does"


def _divide_actions(legs: list[Leg], history: Sequence[Progress]) -> None:
    """Divide the actions among the legs, by the task's rules."""
    legs[0].first_action = 0
    for before, after in zip(history, history[1:]):
        leg = legs[before.goals_closed]
        leg.steps += 1
        leg.closed = after.goals_closed > before.goals_closed
        if leg.closed and not after.done:
            legs[after.goals_closed].first_action = after.steps


def _outline(leg: Leg) -> dict[str, object]:
    return {name: getattr(leg, name) for name in ("kind", "text", "first_action", "steps", "closed")}


def _numbers(leg: Leg) -> Metrics:
    return {"start_distance": leg.start_distance, "closest_distance": leg.closest_distance, **leg.metrics}


def _is_close(stated: float | None, found: float | None, *, exactly: bool) -> bool:
    if stated is None or found is None or exactly:
        return stated == found
    return abs(stated - found) <= TOLERANCE
