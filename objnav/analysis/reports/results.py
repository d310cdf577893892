"""A run for analysis in Python."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from objnav.analysis.diagnosis.findings import Diagnosis
from objnav.analysis.reports.scoring import Scores
from objnav.benchmarks.episodes import EpisodeKey, absolute
from objnav.runs import RunHeader, Summary, load_run
from objnav.runs.attachments import read_notes
from objnav.runs.record import EpisodeRecord, Note


@dataclass(frozen=True)
class RunResults:
    """A run's scores and records, as `read_run` returns them.

    Attributes:
        folder: The run folder, or the pack.
        name: The run's name in tables.
        header: The content of run.json, in the newest format.
        summary: The content of summary.json, computed from the records.
    """

    folder: Path
    name: str
    header: RunHeader = field(repr=False)
    summary: Summary = field(repr=False)
    _scores: Scores = field(repr=False)

    @property
    def episodes(self) -> list[EpisodeRecord]:
        """The records, as dataclasses with the fields of episodes.jsonl. They are read on each access."""
        return list(self._scores.run.episodes())

    def table(self) -> list[dict[str, Any]]:
        """Flatten the records, for example for `pandas.DataFrame`.

        Returns:
            One dict for each episode, with the same columns as `objnav export --format csv`.
        """
        return flat_rows(self._scores)

    def notes(self, scene: str, episode_id: str) -> list[Note]:
        """Read the notes that the agent stored in an episode.

        Args:
            scene: The episode's scene.
            episode_id: The episode's id.

        Returns:
            The notes in order, each with a `step`, `kind`, `name` and `value`. Empty if there are none.

        Raises:
            ObjnavError: If the file of notes is damaged.
        """
        return read_notes(self._scores.run, EpisodeKey(scene, str(episode_id)))["notes"]


def read_run(folder: str | os.PathLike[str]) -> RunResults:
    """Open a run folder or a pack, of any version.

    Scores are computed from the records. If summary.json disagrees with the records, a warning is logged and
    the summary gets a label.

    Args:
        folder: The run folder or the pack. Name one of several seeds as in `method.zip/seed-0`.

    Returns:
        The run's scores and records.

    Raises:
        ObjnavError: If the folder is not a run, or is damaged.
    """
    run = load_run(absolute(os.fspath(folder)))
    scores = Scores(run)
    return RunResults(run.folder, run.name, run.header, scores.summary, scores)


def flat_rows(scores: Scores) -> list[dict[str, Any]]:
    """Return one flat dict for each episode."""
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
            **(_diagnosis_columns(result.diagnosis) if scores.causes.diagnosed else {}),
            **{f"counter_{name}": record.counters.get(name, 0) for name in counters},
            **of_the_run,
        }
        for result, record in ((result, result.record) for result in scores.results)
    ]


def _diagnosis_columns(diagnosis: Diagnosis | None) -> dict[str, Any]:
    names = ("approximate", "goal_first_seen", "stopped_at", "floor_seen", "left_path_at")
    if diagnosis is None:
        return dict.fromkeys(("cause", *names))
    return {"cause": diagnosis.cause.value, **{name: getattr(diagnosis, name) for name in names}}
