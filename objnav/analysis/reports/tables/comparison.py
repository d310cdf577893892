"""Two runs, paired on the episodes that they share."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, Iterator

from objnav.analysis.diagnosis.findings import VISIBILITY_NOTE, Cause
from objnav.analysis.reports.scoring import Outcome, Sample, ScoredEpisode, Scores
from objnav.analysis.reports.scoring.statistics import few_scenes_note
from objnav.analysis.reports.tables.table import Cell, Column, Note, Table, Value
from objnav.benchmarks.tasks import SETTINGS, SPL, SUCCESS, Metric
from objnav.core.errors import InputError
from objnav.core.text import pluralize
from objnav.runs import differences, format_list
from objnav.runs.selection import is_chosen_by_failure

_NAMED = 3  # of a list of differences
_CONDITIONS = [Column(name) for name in ("run_a", "run_b", "conditions_a", "conditions_b", "caution")]


class Comparison:
    """Compares two runs. Differences are B minus A. If the runs' settings differ, the notes say how."""

    def __init__(self, a: Scores, b: Scores, radius: float | None = None) -> None:
        """Both runs are re-scored at `radius`.

        If they differ only in their radii, one of those is the default.
        """
        if found := list(_differences(a, b)):
            raise InputError(
                f"A ({a.run.folder}) and B ({b.run.folder}) differ:\n{format_list(found)}\n"
                "Compare finished runs of the same task and split, or list these with `objnav report A B`."
            )
        if not a.results and not b.results:
            raise InputError("Neither run has recorded an episode yet. Compare them when they have.")
        if a.offsets.keys().isdisjoint(b.offsets):
            raise InputError(
                f"A ({a.run.folder}) and B ({b.run.folder}) have no episode in common, so there is nothing "
                "to pair. List them with `objnav report A B`."
            )
        self.a, self.b = a, b
        in_a, in_b = _settings(a, b)
        self._settings_apart = differences(in_a, in_b, "{} is {} in A and {} in B")
        if radius is None and [name for name in in_a if in_a[name] != in_b[name]] == ["success_radius"]:
            radii = (a.run.task.success_radius, b.run.task.success_radius)
            standard = a.run.task.definition.default_settings.success_radius
            radius = standard if standard in radii else min(radii)
        if radius and (a.has_several_goals or b.has_several_goals):
            raise InputError(
                "Episodes with several goals cannot be scored again at another radius. "
                "Compare runs that have the same success_radius, and leave --radius out."
            )
        self._radius = radius
        firsts, seconds = (
            [result.at_radius(radius, each.run.task) if radius else result for result in each.results]
            for each in (a, b)
        )
        partners = {result.record.key: result for result in seconds}
        self.pairs = [
            (result, partners[result.record.key]) for result in firsts if result.record.key in partners
        ]

    @property
    def caution(self) -> str:
        """The warnings that a reader needs before attributing a difference to the agents."""
        said = []
        if self.a.episode_set != self.b.episode_set:
            said.append(
                f"The runs have different episodes: {len(self.a.results):,} in A and {len(self.b.results):,} "
                f"in B. Every figure here is over only the {pluralize(len(self.pairs), 'episode')} in both."
            )
        if any(is_chosen_by_failure(each.run.header["selection"]) for each in (self.a, self.b)):
            said.append(
                "These episodes were chosen because a run failed them, which biases the comparison against "
                "that run. A rerun can win some of them by chance, and episodes that it would now lose are "
                "left out. Neither the difference nor p shows that an agent is better on the whole split."
            )
        if self._settings_apart:
            said.append(f"The settings differ: {'; '.join(self._settings_apart)}.")
        if self._radius:
            said.append(
                f"Success and SPL are re-scored at {self._radius:g} m for both runs. An agent is tuned for "
                "its own radius, so this may be unfair to one of them."
            )
        return " ".join(said)

    def differences(self) -> Table:
        shared = [m for m in self.a.shown_metrics if m in self.b.metrics]
        rows = [row for m in shared if not (self._radius and m.uses_radius) and (row := self._row(m))]
        columns = [
            Column("metric", "Metric"),
            Column("episodes", "Pairs"),
            Column("a", f"A: {self.a.marked_name}"),
            Column("b", f"B: {self.b.marked_name}"),
            Column("difference", "B - A"),
            Column("p", "p"),
        ]
        scenes = len({a.record.scene for a, _ in self.pairs})
        note = "p is from a paired, two-sided permutation test that swaps the runs in whole scenes."
        return self._table(columns, rows, f"{note} {few_scenes_note(scenes)}".strip())

    def wins(self) -> Table:
        """List the episodes in which only one run succeeded, starting with A's."""
        rows: list[list[Cell]] = [
            [winner, *a.record.key, a.outcome.value, b.outcome.value, a.goal]
            for winner in "AB"
            for a, b in self.pairs
            if _winner(a, b) == winner
        ]
        labels = ("Winner", "Scene", "Episode", "A", "B", "Goal")
        columns = map(Column, ("winner", "scene", "episode_id", "a", "b", "goal"), labels)
        return self._table(list(columns), rows, self.tally())

    @property
    def is_diagnosed(self) -> bool:
        return any(a.diagnosis and b.diagnosis for a, b in self.pairs)

    def causes(self) -> Table:
        """Count each cause in both runs, and say where the episodes that A lost to it went in B."""
        self.a.require_diagnosis()
        self.b.require_diagnosis()
        moves = Counter(
            (a.diagnosis.cause, b.diagnosis.cause) for a, b in self.pairs if a.diagnosis and b.diagnosis
        )
        rows: list[list[Cell]] = []
        for cause in Cause:
            in_a, in_b = (
                sum(count for pair, count in moves.items() if pair[side] is cause) for side in (0, 1)
            )
            became = [
                f"{count} {b.value}" for (a, b), count in moves.most_common() if a is cause and b is not cause
            ]
            if in_a or in_b:
                rows.append([cause.value, in_a, in_b, in_b - in_a, "; ".join(became)])
        columns = [
            Column("cause", "Cause"),
            Column("a", "A"),
            Column("b", "B"),
            Column("difference", "B - A"),
            Column("became", "A's episodes that changed in B"),
        ]
        notes = [f"The counts are of the {pluralize(sum(moves.values()), 'episode')} diagnosed in both runs."]
        if self._radius:
            notes.append("Each run's causes are for its own success radius.")
        notes += [
            f"{name}: {text}" for name, each in zip("AB", (self.a, self.b)) for text in each.causes.caveats
        ]
        return self._table(columns, rows, " ".join([*notes, VISIBILITY_NOTE]))

    def tally(self) -> str:
        if SUCCESS not in self.a.metrics or SUCCESS not in self.b.metrics:
            return "The goals are withheld, so no episode has a winner."
        winners = [_winner(a, b) for a, b in self.pairs]
        both = [
            (b.record.metrics.get(SPL.name) or 0) - (a.record.metrics.get(SPL.name) or 0)
            for a, b in self.pairs
            if a.outcome is b.outcome is Outcome.SUCCESS
        ]
        return (
            f"Only A succeeds in {pluralize(winners.count('A'), 'episode')}, only B in {winners.count('B')}, "
            f"and neither in {winners.count(None) - len(both)}. Both succeed in {len(both)}, where A has the "
            f"higher SPL in {sum(gap < -1e-4 for gap in both)} and B in {sum(gap > 1e-4 for gap in both)}."
        )

    def _row(self, metric: Metric) -> list[Cell]:
        values = (
            (a.record.key.scene, a.record.metrics.get(metric.name), b.record.metrics.get(metric.name))
            for a, b in self.pairs
        )
        known = [(scene, a, b) for scene, a, b in values if a is not None and b is not None]
        if not known:
            return []
        scenes, of_a, of_b = zip(*known)
        gaps = Sample([b - a for a, b in zip(of_a, of_b)], scenes)
        means = [Value(metric, math.fsum(side) / len(known)) for side in (of_a, of_b)]
        least, most = (0.0, 1.0) if metric.is_share else (min(*of_a, *of_b), max(*of_a, *of_b))
        gap = gaps.mean(least - most, most - least)
        return [metric, len(known), *means, Value(metric, gap, signed=True), gaps.sign_flip_p()]

    def _table(self, columns: list[Column], rows: list[list[Cell]], note: str) -> Table:
        a, b = self.a, self.b
        facts = [a.marked_name, b.marked_name, a.conditions_line, b.conditions_line, self.caution]
        notes = [
            Note(self.caution),
            Note(f"A is {a.title}", a.conditions),
            Note(f"B is {b.title}", b.conditions),
            Note(note),
        ]
        return Table([*columns, *_CONDITIONS], [[*row, *facts] for row in rows], notes)


def _winner(a: ScoredEpisode, b: ScoredEpisode) -> str | None:
    if (a.outcome is Outcome.SUCCESS) == (b.outcome is Outcome.SUCCESS):
        return None
    return "A" if a.outcome is Outcome.SUCCESS else "B"


def _settings(a: Scores, b: Scores) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return each run's settings, including any that its agent changed."""
    in_a, in_b = (
        {**{name: getattr(each.run.task, name) for name in SETTINGS}, **each.summary["deviations"]}
        for each in (a, b)
    )
    standard = dict.fromkeys({**in_a, **in_b}, "standard")
    return {**standard, **in_a}, {**standard, **in_b}


def _differences(a: Scores, b: Scores) -> Iterator[str]:
    """The differences that rule out a comparison."""
    first, second = a.run.header, b.run.header
    if a.run.task.definition is not b.run.task.definition:
        yield f"the task is {a.run.task.name} in A and {b.run.task.name} in B"
        return
    files_a, files_b = first["data"]["episode_files"], second["data"]["episode_files"]
    if sorted(files_a.values()) != sorted(files_b.values()):
        changed = sorted({name for name, _ in files_a.items() ^ files_b.items()})
        yield f"the episode files of {a.data} in A and {b.data} in B differ: {_some(changed)}"
        return
    keys_a, keys_b = ({result.record.key for result in scores.results} for scores in (a, b))
    for name, other, unpaired in (("A", b, keys_a - keys_b), ("B", a, keys_b - keys_a)):
        # Episodes that a run did not select can be left out. Those that it has not finished cannot,
        # since they may be the ones on which its agent hangs or crashes.
        only = unpaired.intersection(other.run.planned)
        if only:
            labels = "".join(f"; the other is marked {label!r}" for label in other.summary["labels"][:1])
            episodes = pluralize(len(only), "episode")
            yield f"only {name} has {episodes}: {_some(sorted(map(str, only)))}{labels}"
    shared = sorted(first["scenes"].keys() & second["scenes"].keys())
    hashes = ("scene_sha256", "navmesh_sha256") if a.run.task.body == b.run.task.body else ("scene_sha256",)
    scenes_a, scenes_b = (
        {name: dict(header["scenes"][name]) for name in shared} for header in (first, second)
    )
    if changed := [
        name for name in shared if any(scenes_a[name][key] != scenes_b[name][key] for key in hashes)
    ]:
        yield f"the scene file or the navmesh differs in: {_some(changed)}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
