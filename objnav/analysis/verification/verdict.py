"""What a verification found. Its scores come from the replays, never from the records."""

from __future__ import annotations

import dataclasses
from typing import Any, Collection, Iterable, NamedTuple

from objnav.analysis.replay.replayers import UNCONFIRMED
from objnav.benchmarks.episodes import EpisodeKey, Split
from objnav.benchmarks.tasks import Metrics
from objnav.benchmarks.tasks.registry import plugins_of_task
from objnav.core.entry_points import TASK
from objnav.core.text import one_line, pluralize
from objnav.runs import Run, Tally, describe_aids, format_list
from objnav.runs.header import merge_data
from objnav.runs.migrations import as_if_replayed
from objnav.runs.record import EpisodeRecord
from objnav.sim.trajectory import Trajectory

_SCORES = ("episodes", "errors", "metrics", "success_ceiling", "dropped_viewpoints")
_UNCHECKED_CLAIMS = "Camera settings and aids are as the run states them, because a replay cannot check them."


class ReplayedScores(NamedTuple):
    episode: Metrics
    legs: list[Metrics]


def marks_of(labels: Iterable[str], aids: Collection[str]) -> list[str]:
    """Return the names of the labels and the aids, which stand beside a score."""
    names = [label.partition(":")[0] for label in labels]
    return [*names, f"privileged aids: {', '.join(aids).replace('_', ' ')}"] if aids else names


class Verdict:
    def __init__(self, run: Run, split: Split, backend: str) -> None:
        self._run, self._split, self._backend = run, split, backend
        self.faults: list[str] = []  # each names what differs
        self.replayed = 0  # episodes
        self.steps = 0
        self.scores: dict[EpisodeKey, ReplayedScores] = {}  # of the replayed episodes whose status is ok
        self.unchecked: dict[str, str] = {}  # what each absent scene lacks
        self.unchecked_episodes = 0
        self._unconfirmed_scenes: set[str] = set()
        self.restarted = 0  # episodes that were begun more than once
        data = run.header["data"]
        here = merge_data({**data, "caveats": split.caveats}, data)
        header = as_if_replayed({**run.header, "data": here})
        self.stated, self._confirmed = Tally(header), Tally(header)

    def note(self, record: EpisodeRecord) -> None:
        """Call this for every record, before any is replayed."""
        self.stated.add(record)
        self.restarted += record.attempts > 1

    def confirm(self, record: EpisodeRecord, replayed: Trajectory | None) -> None:
        """Count a record that passed.

        `replayed` is None for an error with no actions, which always scores 0.
        """
        if replayed is not None:
            self.replayed += 1
            self.steps += len(record.actions)
            if replayed.navmesh_builder == UNCONFIRMED and "navmesh" not in record.deviations:
                self._unconfirmed_scenes.add(record.scene)
            record = dataclasses.replace(record, flags=replayed.flags)
            if record.status == "ok":
                record.metrics = replayed.metrics
                record.dropped_viewpoints = replayed.dropped_viewpoints
                self.scores[record.key] = ReplayedScores(
                    record.metrics, [leg.metrics for leg in replayed.legs]
                )
        self._confirmed.add(record)

    @property
    def passed(self) -> bool:
        return self.replayed > 0 and not self.faults

    @property
    def is_whole(self) -> bool:
        return self.passed and not self.unchecked_episodes

    @property
    def outcome(self) -> str:
        if not self.passed:
            return "FAILED" if self.faults else "NOT VERIFIED"
        return "VERIFIED" if self.is_whole else "PARTLY VERIFIED"

    def to_json(self) -> dict[str, Any]:
        header, stated, confirmed = self._run.header, self.stated.summary(), self._confirmed.summary()
        caveats = self.stated.run_labels() + (self._confirmed.score_labels() if self.passed else [])
        scores = {name: dict(confirmed)[name] for name in _SCORES}
        scores["share"] = confirmed["episodes"] / max(stated["episodes"], 1)
        return {
            "verdict": self.outcome,
            "faults": self.faults,
            "task": self._run.task.name,
            "task_fingerprint": self._run.task.fingerprint,
            "dataset": self._split.source.dataset,
            "split": self._split.source.split,
            "data_root": str(self._split.source.data_root),
            "backend": header["backend"],
            "replayed_on": self._backend,
            "records": stated["episodes"],
            "replayed": self.replayed,
            "steps": self.steps,
            "unchecked": self.unchecked_episodes,
            "absent_scenes": self.unchecked,
            "scores": scores if self.passed else None,
            "aids": stated["aids"],
            "labels": [*map(str, caveats), *self._navmesh_labels(), *self._plugin_labels()],
            "plugins": header.get("plugins", []),
            "pack_sha256": self._run.pack.sha256 if self._run.pack else None,
            "restarted": self.restarted,
            "note": _UNCHECKED_CLAIMS,
        }

    def marks(self) -> list[str]:
        facts = self.to_json()
        return marks_of(facts["labels"], facts["aids"])

    def _plugin_labels(self) -> list[str]:
        """Label a run whose plug-in has another version here, because a plug-in defines the rules."""
        stated = [each for each in self._run.header.get("plugins", ()) if each["kind"] == TASK]
        installed = plugins_of_task(self._run.task.name)
        if stated == installed:
            return []
        before, now = (
            ", ".join(f"{each['package']} {each['version']}" for each in plugins) or "none"
            for plugins in (stated, installed)
        )
        return [f"other plug-in: played with {before}, and replayed with {now}"]

    def _navmesh_labels(self) -> list[str]:
        if not self._unconfirmed_scenes:
            return []
        scenes = pluralize(len(self._unconfirmed_scenes), "scene")
        return [
            f"navmesh not reproduced: {scenes} replayed on a copied navmesh that objnav cannot rebuild from "
            "the scene"
        ]

    def to_text(self) -> str:
        facts = self.to_json()
        lines = [
            "Data: {source}, in {data_root}".format(source=self._split.source, **facts),
            "Task: {task}, fingerprint {task_fingerprint}, played on the {backend} backend".format(**facts),
            f"Replayed {pluralize(self.replayed, 'episode')} ({self.steps} steps) "
            f"on the {self._backend} backend.",
        ]
        if self._run.pack:
            lines.insert(0, f"Pack: {self._run.name}, sha256 {self._run.pack.sha256}")
        lines = list(map(one_line, lines))
        if self.unchecked_episodes:
            lines += (
                f"{self.unchecked_episodes} episodes are unchecked, because their scenes or navmeshes are "
                "missing:",
                *(f"  {one_line(f'{scene}: {lack}')}" for scene, lack in self.unchecked.items()),
                "Point --data-root at the scenes, or copy the run's navmeshes into $OBJNAV_CACHE/navmeshes.",
            )
        if self.faults:
            lines += map(one_line, self._plugin_labels())
            lines.append(f"FAILED. What differs:\n{format_list(list(map(one_line, self.faults)))}")
        elif not self.passed:
            lines.append("NOT VERIFIED: no episode could be replayed.")
        else:
            lines.append("Notes:")
            lines += (f"  - {one_line(note)}" for note in self._notes(facts))
            lines.append(one_line(self._score_line(facts)))
        return "\n".join(lines)

    def _notes(self, facts: dict[str, Any]) -> list[str]:
        notes = list(facts["labels"])
        if facts["aids"]:
            notes.append(f"privileged aids: {describe_aids(facts['aids'])}")
        if self.restarted:
            notes.append(f"Episodes that were begun more than once: {self.restarted}.")
        return [*notes, _UNCHECKED_CLAIMS]

    def _score_line(self, facts: dict[str, Any]) -> str:
        """Put the scores and the labels' names on one line, so that they are copied together."""
        scores = facts["scores"]
        extent = pluralize(scores["episodes"], "episode")
        if not self.is_whole:
            extent = (
                f"{scores['episodes']} of {pluralize(facts['records'], 'episode')} ({scores['share']:.1%})"
            )
        means = ", ".join(
            f"{name} {mean:.3f}" for name, mean in scores["metrics"].items() if mean is not None
        )
        labels = "".join(f" [{name}]" for name in self.marks())
        return f"{self.outcome}: {extent}, {pluralize(scores['errors'], 'error')}; {means}{labels}"
