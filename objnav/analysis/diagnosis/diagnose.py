"""Diagnoses the episodes of a run that have no current diagnosis, on several cores."""

from __future__ import annotations

import itertools
import math
import os
from functools import lru_cache, partial
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from tqdm import tqdm

from objnav.analysis.diagnosis.examiner import Examiner
from objnav.analysis.diagnosis.findings import Diagnosis
from objnav.analysis.diagnosis.glances import semantics_sha256
from objnav.analysis.diagnosis.store import read_diagnosis, write_diagnosis
from objnav.analysis.replay.run_data import RunData
from objnav.core.errors import DataError, InputError
from objnav.core.text import pluralize
from objnav.core.workers import in_workers
from objnav.runs import Run, load_run
from objnav.runs.attachments import DIAGNOSES, diagnoses_root
from objnav.runs.record import EpisodeRecord
from objnav.sim.scenes.scene import Scene

MAX_DEFAULT_WORKERS = 8  # each holds a scene, which can take half a gigabyte
_STEPS_FOR_A_WORKER = 3000  # with fewer, starting the worker takes longer than the steps
_BATCH_STEPS = 10_000  # a few seconds of work, which is the most that an interruption loses


class _Place(NamedTuple):
    """What a worker needs to open the run."""

    folder: Path
    data_root: str | None
    dataset: str | None
    ground_truth: str | None


def diagnose(
    run: Run,
    data_root: str | None = None,
    dataset: str | None = None,
    ground_truth: str | None = None,
    *,
    workers: int | None = None,
) -> int:
    """Store the missing diagnoses in the run folder, and return how many there were.

    If some episodes' data is missing or damaged, this stores the others, and then raises `DataError`.
    """
    data = RunData(run, data_root, dataset, ground_truth).require_same_episodes()
    pending = sorted((record for record in run.episodes() if not _is_diagnosed(data, record)), key=_scene)
    steps = sum(len(record.actions) + 1 for record in pending)
    workers = workers or min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS, 1 + steps // _STEPS_FOR_A_WORKER)
    if workers > 1:
        batches = list(_batches(pending, min(_BATCH_STEPS, math.ceil(steps / workers))))
        results = _in_workers(_Place(run.folder, data_root, dataset, ground_truth), batches, workers)
    else:
        examiner = Examiner(data)
        results = ((record, _attempt(examiner, record)) for record in pending)
    faults = []
    for record, result in tqdm(results, total=len(pending), unit="episode", disable=None, leave=False):
        if isinstance(result, Diagnosis):
            _store(data, record, result)
        else:
            faults.append(result)
    if faults:
        count = pluralize(len(faults), "episode")
        raise DataError(
            f"{count} of {run.folder} could not be diagnosed. Any others are stored. {min(faults)}"
        )
    return len(pending)


def _attempt(examiner: Examiner, record: EpisodeRecord) -> Diagnosis | str:
    """Return the diagnosis, or the reason why there is none."""
    try:
        return examiner.diagnose(record)
    except InputError as error:
        return str(error)


def _store(data: RunData, record: EpisodeRecord, diagnosis: Diagnosis) -> None:
    try:
        write_diagnosis(data.run, record, _semantics(data, record), diagnosis)
    except OSError as error:
        folder = diagnoses_root(data.run) / DIAGNOSES
        raise InputError(
            f"Cannot store the diagnosis of {record.key} in {folder}: {error.strerror}. "
            "Fix that, or copy the run to a folder that you can write to."
        ) from error


def _is_diagnosed(data: RunData, record: EpisodeRecord) -> bool:
    """A diagnosis is outdated if the scene's semantic files were added or changed, but not removed."""
    stored = read_diagnosis(data.run, record)
    return stored is not None and _semantics(data, record) in (None, stored.semantics_sha256)


def _semantics(data: RunData, record: EpisodeRecord) -> str | None:
    return semantics_sha256(Scene.of(data.split, data.split.find(record.key)))


def _scene(record: EpisodeRecord) -> str:
    return record.scene


def _batches(records: Sequence[EpisodeRecord], size: int) -> Iterator[list[EpisodeRecord]]:
    """Divide records that are sorted by scene into batches of one scene, and of about `size` steps."""
    for _, in_scene in itertools.groupby(records, _scene):
        batch: list[EpisodeRecord] = []
        steps = 0
        for record in in_scene:
            if steps >= size:
                yield batch
                batch, steps = [], 0
            batch.append(record)
            steps += len(record.actions) + 1
        yield batch


def _in_workers(
    place: _Place, batches: Sequence[list[EpisodeRecord]], workers: int
) -> Iterator[tuple[EpisodeRecord, Diagnosis | str]]:
    remedy = "Repeat the command with fewer --workers. The finished episodes are kept."
    for batch, results in in_workers(partial(_diagnose_batch, place), batches, workers, remedy):
        yield from zip(batch, results)


@lru_cache(maxsize=1)
def _examiner(place: _Place) -> Examiner:
    return Examiner(RunData(load_run(place.folder), place.data_root, place.dataset, place.ground_truth))


def _diagnose_batch(place: _Place, records: list[EpisodeRecord]) -> list[Diagnosis | str]:
    return [_attempt(_examiner(place), record) for record in records]
