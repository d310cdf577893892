"""Handles episodes that the user's own code chose, and so may have skipped, abandoned or repeated."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter, defaultdict
from typing import Iterator, Sequence

from objnav.benchmarks.tasks import TOLERANCE, Metric, Task
from objnav.core.labels import Label, LabelKind
from objnav.core.text import pluralize
from objnav.runs.record import UNFINISHED, Discrepancy, EpisodeRecord, RecordingDetails

RECORDED = "recorded"  # the kind of agent that `objnav record` watches

_STANDING = {"interrupted": 1, "skipped": 2}  # these hold a place until the episode is played
_DISCREPANCIES: dict[Discrepancy, str] = {
    "no_env": "the code judged {episodes} without a habitat.Env, so its success radius may not be objnav's "
    "{radius:g} m (--set success_radius=...)",
    "over_budget": "the code went on after objnav's budget of {budget} steps in {episodes} "
    "(--set max_steps=...)",
    "free_move": "the code made a free move in {episodes}, which needs --set free_moves=true",
    "detour": "in {episodes} the code jumped around an obstacle, and objnav counts the walk around it",
    "bent_path": "in {episodes} a move slid around a corner, and objnav counts more than the straight line",
    "last_jump": "in {episodes} the last move was a long jump, and objnav judged the episode after it. If "
    "the code only moved a camera there, make it restore the agent's pose",
    "restored": "in {episodes} the code restored an earlier pose, and objnav did not count the way there and "
    "back",
}


def choose_play(plays: Sequence[EpisodeRecord]) -> EpisodeRecord:
    """Choose an episode's earliest play, so that repeating the episode gains nothing."""
    watched = [(play, play.watched or RecordingDetails(0)) for play in plays]
    first, seen = min(watched, key=lambda pair: (_STANDING.get(pair[0].status, 0), pair[1].began))
    times = {
        time for play, each in watched if play.status != "skipped" for time in (each.began, *each.others)
    }
    others = sorted(times - {seen.began})
    return dataclasses.replace(
        first, attempts=1 + len(others), watched=dataclasses.replace(seen, others=others)
    )


class RecordedTally:
    """Collects the labels of a run that `objnav record` made."""

    def __init__(self, task: Task, metrics: Sequence[Metric]) -> None:
        self._task, self._metrics = task, metrics
        self._discrepancies: Counter[Discrepancy] = Counter()
        self._extra_actions = 0
        self._pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)  # its own measure, and ours
        self._offered: set[str] = set()
        self._counts: Counter[LabelKind] = Counter()

    def add(self, record: EpisodeRecord) -> None:
        watched = record.watched
        if not watched:
            return
        self._offered.update(watched.offered)
        self._discrepancies.update(watched.discrepancies)
        self._extra_actions += abs(watched.extra_actions)
        self._counts[LabelKind.REPEATED] += any(began > watched.began for began in watched.others)
        self._counts[LabelKind.OUTSIDE_MOVES] += bool(watched.outside_moves)
        for name, theirs in watched.metrics.items():
            ours = record.metrics.get(name)
            if ours is not None:
                self._pairs[name].append((theirs, ours))

    def caveats(self) -> Iterator[Label]:
        offered = f", and its config offers {', '.join(sorted(self._offered))}" if self._offered else ""
        yield Label(
            LabelKind.RECORDED,
            "the code had direct access to the simulator, so objnav cannot rule out privileged "
            f"information{offered}",
        )
        if count := self._counts[LabelKind.REPEATED]:
            yield Label(
                LabelKind.REPEATED,
                f"{count} played more than once, and scored by the first play that was not interrupted",
            )
        if count := self._counts[LabelKind.OUTSIDE_MOVES]:
            yield Label(
                LabelKind.OUTSIDE_MOVES,
                f"the code moved the agent outside Env.step in {pluralize(count, 'episode')}",
            )
        if gaps := list(self._gaps()):
            yield Label(LabelKind.OWN_MEASURES, "; ".join(gaps))
        if reasons := list(self._reasons()):
            yield Label(LabelKind.OWN_SCORE, "; ".join(reasons))

    def _reasons(self) -> Iterator[str]:
        task = self._task
        for discrepancy, text in _DISCREPANCIES.items():
            if count := self._discrepancies[discrepancy]:
                episodes = pluralize(count, "episode")
                yield text.format(episodes=episodes, radius=task.success_radius, budget=task.max_steps)
        if self._extra_actions and any(metric.name == "steps_taken" for metric in self._metrics):
            yield "steps_taken counts the moves of a custom action, and not the action itself"
        if any(abs(theirs - ours) > TOLERANCE for theirs, ours in self._pairs["ndtw"]):
            yield "nDTW depends on the build of fastdtw, and on rounding when a wall blocks a move"

    def _gaps(self) -> Iterator[str]:
        for metric in self._metrics:
            pairs = self._pairs[metric.name]
            if any(abs(theirs - ours) > metric.tolerance for theirs, ours in pairs):
                theirs, ours = (math.fsum(side) / len(pairs) for side in zip(*pairs))
                extent = pluralize(len(pairs), "episode")
                yield f"{metric.name} {theirs:.3f} where objnav has {ours:.3f}, over {extent}"


def unfinished_labels(statuses: dict[str, int]) -> Iterator[Label]:
    if counts := [f"{statuses[status]} {status}" for status in UNFINISHED if statuses.get(status)]:
        yield Label(LabelKind.UNFINISHED, f"{', '.join(counts)}, scored 0")
    if count := statuses.get("unreplayable"):
        yield Label(
            LabelKind.UNREPLAYABLE,
            f"{pluralize(count, 'episode')} with moves that the task does not allow, scored 0",
        )
