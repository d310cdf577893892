"""The tables that `objnav report` prints. Each holds any number of runs."""

from __future__ import annotations

from functools import partial
from typing import Callable, Hashable, Iterable, Sequence

from objnav.analysis.diagnosis.findings import MISTAKES_NOTE, VISIBILITY_NOTE, Cause
from objnav.analysis.reports.scoring import GROUPINGS, Group, Outcome, Scores
from objnav.analysis.reports.scoring.goals import GOALS_NOTE
from objnav.analysis.reports.tables.table import Cell, Column, Note, Table, Value
from objnav.benchmarks.tasks.metrics import SPL, SUCCESS, Metric, scores_first
from objnav.core.errors import InputError
from objnav.core.text import pluralize

RADII_NOTE = (
    "The recorded stops are scored again at each radius. The run's score is the row with its own radius. "
    "SPL still uses the shortest path to the goal's viewpoints."
)

_FIRST_LOSS_NOTE = "An episode has the cause of the first goal that it lost."
_SHARE = SUCCESS._replace(name="share", title="Share")  # of the episodes, written as success is
_OF_FAILURES = SUCCESS._replace(name="share_of_failures", title="Of failures")
_COUNTS = [Column("episodes", "Episodes"), Column("scenes", "Scenes"), Column("errors", "Errors")]
_CONDITIONS = [
    Column(name) for name in ("task", "data", "backend", "fingerprint", "labels", "aids", "caution")
]


def scores_table(runs: Sequence[Scores]) -> Table:
    metrics = _metrics(runs)
    columns = [*_COUNTS, *_metric_columns(runs)]
    return _table(runs, columns, lambda scores: [_cells(scores.overall, metrics)], is_wide=True)


def _groups_table(name: str, runs: Sequence[Scores]) -> Table:
    grouping, metrics = GROUPINGS[name], _metrics(runs)
    table = _table(
        runs,
        [Column(name, grouping.title), *_COUNTS, *_metric_columns(runs)],
        lambda scores: ([group.name, *_cells(group, metrics)] for group in scores.groups(grouping)),
    )
    return _filled(table, f"No episode here has a {grouping.title.lower()}.")


def goals_table(runs: Sequence[Scores]) -> Table:
    def rows(scores: Scores) -> Iterable[list[Cell]]:
        for name, count, estimates in scores.goal_groups:
            yield [name, count, *(Value(metric, estimates[metric]) for metric in (SUCCESS, SPL))]

    columns = [Column("group", "Pooled over"), Column("goals", "Goals"), Column.of(SUCCESS), Column.of(SPL)]
    return _filled(_table(runs, columns, rows, note=GOALS_NOTE), "No episode here has several goals.")


def _radii_table(runs: Sequence[Scores]) -> Table:
    def rows(scores: Scores) -> Iterable[list[Cell]]:
        for radius, estimates in scores.at_radii().items():
            kind = "the run's score" if radius == scores.run.task.success_radius else "re-scored"
            yield [radius, kind, *(Value(metric, estimates.get(metric)) for metric in (SUCCESS, SPL))]

    columns = [Column("radius", "Radius (m)"), Column("kind", "Kind"), Column.of(SUCCESS), Column.of(SPL)]
    table = _table(runs, columns, rows, note=RADII_NOTE)
    return _filled(table, "Only episodes with one goal that has viewpoints are scored at other radii.")


def _outcomes_table(runs: Sequence[Scores]) -> Table:
    def rows(scores: Scores) -> Iterable[list[Cell]]:
        for outcome in filter(scores.outcomes.get, Outcome):
            count = scores.outcomes[outcome]
            yield [outcome.value, outcome.kind, count, Value(_SHARE, count / len(scores.results))]

    columns = [Column("outcome", "Outcome"), Column("kind", "Kind"), _COUNTS[0], Column.of(_SHARE)]
    return _table(runs, columns, rows)


def _causes_table(runs: Sequence[Scores]) -> Table:
    def rows(scores: Scores) -> Iterable[list[Cell]]:
        causes = scores.causes
        for cause, count in causes.counts.items():
            of_failures = count / causes.failures if cause.kind == "failure" else None
            shares = Value(_SHARE, count / causes.diagnosed), Value(_OF_FAILURES, of_failures)
            yield [cause.value, count, *shares, causes.approximate[cause], causes.lost_goals[cause]]

    has_several_goals = any(scores.has_several_goals for scores in runs)
    columns = [
        Column("cause", "Cause"),
        _COUNTS[0],
        *map(Column.of, (_SHARE, _OF_FAILURES)),
        Column("approximate"),
        Column("lost_goals", "Goals lost" if has_several_goals else None),
    ]
    note = f"{VISIBILITY_NOTE} {_FIRST_LOSS_NOTE}" if has_several_goals else VISIBILITY_NOTE
    return _diagnosis_table(runs, columns, rows, note)


def _mistakes_table(runs: Sequence[Scores]) -> Table:
    def rows(scores: Scores) -> Iterable[list[Cell]]:
        for (goal, stopped_at, cause), count in scores.causes.mistakes.items():
            yield [goal, stopped_at, "no" if cause is Cause.OTHER_OBJECT else "yes", count]

    columns = [Column("goal", "Goal"), Column("stopped_at", "Stopped at"), Column("right_kind", "Right kind")]
    return _diagnosis_table(runs, [*columns, _COUNTS[0]], rows, MISTAKES_NOTE)


def _diagnosis_table(
    runs: Sequence[Scores],
    columns: list[Column],
    rows_of: Callable[[Scores], Iterable[list[Cell]]],
    note: str,
) -> Table:
    for scores in runs:
        scores.require_diagnosis()
    caveats = [
        f"{each.name}: {text}" if len(runs) > 1 else text for each in runs for text in each.causes.caveats
    ]
    return _table(runs, columns, rows_of, note=note, cautions=caveats)


def _episodes_table(runs: Sequence[Scores]) -> Table:
    metrics = _metrics(runs)

    def rows(scores: Scores) -> Iterable[list[Cell]]:
        for result in scores.results:
            values = [
                Value(m, result.record.metrics.get(m.name) if m in scores.metrics else None) for m in metrics
            ]
            yield [*result.record.key, result.outcome.value, *values, result.goal, result.record.error or ""]

    first = [Column("scene", "Scene"), Column("episode_id", "Episode"), Column("outcome", "Outcome")]
    return _table(
        runs, [*first, *_metric_columns(runs), Column("goal", "Goal"), Column("error", "Error")], rows
    )


TABLES: dict[str, Callable[[Sequence[Scores]], Table]] = {
    "scores": scores_table,
    "goals": goals_table,
    "radii": _radii_table,
    "outcomes": _outcomes_table,
    "causes": _causes_table,
    "mistakes": _mistakes_table,
    **{name: partial(_groups_table, name) for name in GROUPINGS},
    "episodes": _episodes_table,
}


def _table(
    runs: Sequence[Scores],
    columns: list[Column],
    rows_of: Callable[[Scores], Iterable[list[Cell]]],
    *,
    note: str = "",
    cautions: Sequence[str] = (),
    is_wide: bool = False,
) -> Table:
    """Build a table.

    Each row starts with its run's name and labels, so a score is not copied without them.
    """
    caution = " ".join([_different_episodes(runs), *cautions]).strip()
    rows = []
    for scores in runs:
        header, labels = scores.run.header, "; ".join(scores.summary["labels"])
        facts = [scores.run.task.name, scores.data, header["backend"], header["task_fingerprint"]]
        rows += [[scores.marked_name, *row, *facts, labels, scores.aids, caution] for row in rows_of(scores)]
    notes = [Note(caution), *(Note(scores.title, scores.conditions) for scores in runs), Note(note)]
    return Table([Column("run", "Run"), *columns, *_CONDITIONS], rows, notes, is_wide)


def _different_episodes(runs: Sequence[Scores]) -> str:
    """Describe which runs share their episodes, or return "" if they all do."""
    groups: dict[Hashable, list[Scores]] = {}
    for scores in runs:
        groups.setdefault(scores.episode_set, []).append(scores)
    if len(groups) < 2:
        return ""
    sentences = ["The runs have different episodes, so their scores cannot be compared directly."]
    for number, group in enumerate(groups.values(), 1):
        size, names = pluralize(len(group[0].results), "episode"), ", ".join(each.name for each in group)
        sentences.append(f"Set {number} ({size} of {group[0].data}): {names}.")
    return " ".join(sentences)


def _filled(table: Table, reason: str) -> Table:
    if not table.rows:
        raise InputError(f"{reason} Choose another --table.")
    return table


def _metrics(runs: Sequence[Scores]) -> list[Metric]:
    return scores_first(metric for scores in runs for metric in scores.metrics)


def _metric_columns(runs: Sequence[Scores]) -> list[Column]:
    shown = {metric for scores in runs for metric in scores.shown_metrics}
    return [Column.of(metric) if metric in shown else Column(metric.name) for metric in _metrics(runs)]


def _cells(group: Group, metrics: Sequence[Metric]) -> list[Cell]:
    return [group.episodes, group.scenes, group.errors, *(Value(m, group.estimates.get(m)) for m in metrics)]
