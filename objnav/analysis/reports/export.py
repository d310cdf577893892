"""Exports a run for other tools, as a leaderboard's file or as one flat table."""

from __future__ import annotations

import logging
import math
from pathlib import Path
from typing import Any, Iterator

from tqdm import tqdm

from objnav.analysis.replay.replayers import Replayer, open_replayer
from objnav.analysis.replay.run_data import RunData
from objnav.analysis.reports.results import flat_rows
from objnav.analysis.reports.scoring import Scores
from objnav.analysis.reports.tables.formats import as_csv
from objnav.analysis.reports.tables.table import Column, Table
from objnav.benchmarks.tasks import TOLERANCE
from objnav.benchmarks.tasks.leaderboards import Track
from objnav.benchmarks.tasks.registry import all_definitions
from objnav.core.errors import DataError, InputError, unknown_name
from objnav.core.storage import write_output
from objnav.runs.packs.archive import RUN_FILES
from objnav.runs.reader import Run
from objnav.runs.record import EpisodeRecord

log = logging.getLogger(__name__)

CSV = "csv"


def export(run: Run, form: str, out: Path, **where: Any) -> None:
    """Write the run to a file. `where` holds keyword arguments for `RunData`."""
    definition = run.task.definition
    writers = dict(definition.leaderboards)
    if form != CSV and form not in writers:
        known = [CSV, *(name for task in all_definitions() for name, _ in task.leaderboards)]
        if form not in known:
            raise unknown_name("format", form, known)
        raise InputError(
            f"--format {form} is for another task. "
            f"A run of {definition.title} exports only as: {', '.join([*writers, CSV])}."
        )
    parts = [run.pack.file] if run.pack else [run.folder / name for name in RUN_FILES]
    if out.resolve() in map(Path.resolve, parts):
        raise InputError(f"{out} is part of the run. Choose another --out.")
    scores = Scores(run)
    text = as_csv(_flat_table(scores)) + "\n" if form == CSV else writers[form](list(_tracks(run, where)))
    write_output(out, text.encode())
    if form != CSV and definition.leaderboard_notice:
        log.warning("%s", definition.leaderboard_notice)
    if scores.marks or scores.summary["errors"]:
        log.warning(
            "This is not a complete, standard run. State these conditions wherever you use it. %s",
            scores.conditions_line,
        )


def _tracks(run: Run, where: dict[str, Any]) -> Iterator[Track]:
    with open_replayer(RunData(run, **where).require_same_episodes(), "embedded") as replayer:
        for record in tqdm(run.episodes(), unit="episode", disable=None, leave=False):
            yield _track(record, replayer)


def _track(record: EpisodeRecord, replayer: Replayer) -> Track:
    episode = replayer.data.split.find(record.key)
    poses = [episode.start]  # all that is known of an episode whose server failed
    if record.final_pose:
        is_legal = set(record.actions) <= set(record.task_within(replayer.data.run.task).actions)
        poses = [moment.pose for moment in replayer.replay(record, quickly=True)] if is_legal else []
        if not poses or math.dist(poses[-1].position, record.final_pose["position"]) > TOLERANCE:
            raise DataError(f"Episode {record.key} does not replay as it was recorded. Run `objnav verify`.")
    return Track(episode.episode_id, episode.export_id, poses, record.terminated)


def _flat_table(scores: Scores) -> Table:
    rows = flat_rows(scores)
    if not rows:
        raise InputError(f"{scores.run.folder} has recorded no episode yet. Export it when it has.")
    return Table(list(map(Column, rows[0])), [list(row.values()) for row in rows], [])
