"""What `objnav diagnose` prints."""

from __future__ import annotations

import dataclasses
from typing import Any, Sequence

import msgspec

from objnav.analysis.diagnosis.findings import MISTAKES_NOTE, VISIBLE_SHARE
from objnav.analysis.reports.scoring import Scores
from objnav.analysis.reports.tables import formats
from objnav.analysis.reports.tables.run_tables import TABLES
from objnav.analysis.reports.tables.table import Note

_MISTAKES_SHOWN = 10


def as_text(runs: Sequence[Scores]) -> str:
    tables = [TABLES["causes"](runs)]
    if any(scores.causes.mistakes for scores in runs):
        mistakes = TABLES["mistakes"](runs)
        notes = [Note(MISTAKES_NOTE)]
        if len(mistakes.rows) > _MISTAKES_SHOWN:
            notes.append(Note(f"`objnav report --table mistakes` lists all {len(mistakes.rows)}."))
        tables.append(dataclasses.replace(mistakes, rows=mistakes.rows[:_MISTAKES_SHOWN], notes=notes))
    return "\n\n".join(map(formats.as_text, tables))


def as_document(scores: Scores) -> dict[str, Any]:
    causes = scores.causes
    return {
        "name": scores.name,
        "labels": scores.summary["labels"],
        "visibility_threshold": VISIBLE_SHARE,
        "notes": causes.notes,
        "causes": {cause.value: count for cause, count in causes.counts.items()},
        "mistakes": [
            {"goal": goal, "stopped_at": stopped_at, "cause": cause.value, "episodes": count}
            for (goal, stopped_at, cause), count in causes.mistakes.items()
        ],
        "episodes": [
            {
                **result.record.key._asdict(),
                "goal": str(result.record.goals[result.diagnosis.goal_index]),
                "outcome": result.outcome.value,
                **msgspec.to_builtins(result.diagnosis),
                "explanation": result.diagnosis.explanation(),
            }
            for result in scores.results
            if result.diagnosis
        ],
    }
