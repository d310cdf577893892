"""A run for analysis in Python."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from objnav.analysis.reports.scoring import Scores
from objnav.benchmarks.episodes import EpisodeKey, absolute
from objnav.runs import RunHeader, Summary, load_run
from objnav.runs.attachments import read_notes
from objnav.runs.record import EpisodeRecord, Note


@dataclass(frozen=True)
class RunResults:
    folder: Path
    name: str
    header: RunHeader = field(repr=False)  # run.json
    summary: Summary = field(repr=False)  # worked out from the records
    _scores: Scores = field(repr=False)

    @property
    def episodes(self) -> list[EpisodeRecord]:
        """Whole records, with actions and paths. They are read anew each time."""
        return list(self._scores.run.episodes())

    def table(self) -> list[dict[str, Any]]:
        """A flat row for each episode, as `pandas.DataFrame` takes them."""
        return flat_rows(self._scores)

    def notes(self, scene: str, episode_id: str) -> list[Note]:
        return read_notes(self._scores.run, EpisodeKey(scene, str(episode_id)))["notes"]


def read_run(folder: str | os.PathLike[str]) -> RunResults:
    """Open a run folder of any version. Raises `ObjnavError` if it is not one.

    Scores are computed from the records. If summary.json disagrees with the records, a warning is logged
    and the summary gets a label.
    """
    run = load_run(absolute(os.fspath(folder)))
    scores = Scores(run)
    return RunResults(run.folder, run.name, run.header, scores.summary, scores)


def flat_rows(scores: Scores) -> list[dict[str, Any]]:
    run, counters = scores.run, scores.summary["counters"]
    of_the_run = {
        "agent": scores.name,
        "task": run.task.name,
        "data": scores.data,
        "backend": run.header["backend"],
        "fingerprint": run.task.fingerprint,
        "labels": "; ".join(scores.summary["labels"]),
        "run_seed": run.header["seed"],
    }
    return [
        {
            **record.key._asdict(),
            "goal": result.goal,
            "status": record.status,
            "outcome": result.outcome.value,
            **{metric.name: record.metrics.get(metric.name) for metric in run.metrics},
            "steps": result.steps,
            "collisions": result.collisions,
            "start_distance": record.start_distance,
            "closest_distance": record.closest_distance,
            "seconds": record.seconds,
            "flags": " ".join(record.flags),
            "aids": " ".join(record.aids),
            "error": record.error or "",
            **{f"counter_{name}": record.counters.get(name, 0) for name in counters},
            **of_the_run,
        }
        for result, record in ((result, result.record) for result in scores.results)
    ]
