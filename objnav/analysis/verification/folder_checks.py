"""Checks a run's run.json and summary.json against its records and its data."""

from __future__ import annotations

import itertools
from pathlib import PurePosixPath
from typing import Iterator, Mapping, Sequence

from objnav.analysis.verification.command_checks import command_faults
from objnav.benchmarks.episodes import EpisodeKey, Split, corpus_named
from objnav.benchmarks.tasks import standard_task
from objnav.core.errors import InputError
from objnav.core.labels import DATA_LABEL_KINDS, LabelKind
from objnav.runs import Run, Tally, differences
from objnav.runs.attempts import History
from objnav.runs.migrations import comparable_summaries, summary_version
from objnav.runs.record import EpisodeRecord
from objnav.runs.selection import select_episodes

_SIMULATORS = {"embedded": "objnav", "habitat": "habitat-sim"}  # how each backend's is named


def task_fault(run: Run) -> str | None:
    """Return a fault if the task's settings are not valid, in which case nothing can be replayed."""
    try:
        standard_task(run.task.name).with_overrides(run.task.deviations)
    except InputError as error:
        return f"run.json: the task's settings are not valid. {error}"
    return None


def header_faults(run: Run, split: Split) -> Iterator[str]:
    header, data = run.header, run.header["data"]
    stated = {
        "task_fingerprint": header["task_fingerprint"],
        "task.name": run.task.name,
        "split": data["split"],
        "episode_count": data["episode_count"],
        "episode_files": data["episode_files"],
    }
    found = (run.task.fingerprint, split.task, split.source.split, len(split), split.file_hashes)
    for fault in (
        *differences(stated, dict(zip(stated, found)), "{} is {}, but here it is {}"),
        *_data_faults(run, split),
        *_selection_faults(run, split),
        *_backend_faults(run),
        *command_faults(run),
    ):
        yield f"run.json: {fault}"


def coverage_and_summary_faults(run: Run, offsets: Mapping[EpisodeKey, Sequence[int]]) -> list[str]:
    stored, planned = run.stored_summary(), set(run.planned)
    faults = [f"episode {key} is not one of the run's" for key in offsets if key not in planned]
    faults += [f"episode {key} is recorded {len(at)} times" for key, at in offsets.items() if len(at) > 1]
    if faults:  # which make nonsense of every count
        return faults
    tally, recorded = run.tally, run.summary["episodes"]
    if stored["complete"] or stored["episodes"] > recorded:
        faults += [f"episode {key} is missing" for key in run.planned if key not in offsets]
    elif 0 <= stored["episodes"] < recorded:
        # A run that was killed has records beyond its last summary.
        tally = Tally(run.header, itertools.islice(run.episodes(), stored["episodes"]))
    version = summary_version(run.header, run.stored_version, stored)
    stated, expected = comparable_summaries(stored, tally.summary(), version)
    return faults + differences(stated, expected, "summary.json: {} is {}, but the records give {}")


def history_faults(record: EpisodeRecord, history: History) -> list[str]:
    """Compare a record with attempts.jsonl. A copy of a run may lack that file, and then nothing is found."""
    whole = history.apply_to(record)
    faults = []
    if hidden := sorted(set(whole.aids) - set(record.aids)):
        faults.append(f"its aids lack {', '.join(hidden)}, which attempts.jsonl lists")
    if whole.first_attempt != record.first_attempt:
        faults.append("its first_attempt is not the one in attempts.jsonl")
    return faults


def _data_faults(run: Run, split: Split) -> Iterator[str]:
    data = run.header["data"]
    path, name = PurePosixPath(data["dataset"]), split.source.index_file.name
    if not corpus_named(data["dataset"]) and not (path.is_absolute() and path.name == name):
        yield f"its dataset, {data['dataset']}, is neither a corpus nor the path of {name}"
    if data["ground_truth"] is not None and not split.source.ground_truth:
        yield f"it names a ground truth, but {data['dataset']} has its own"
    if run.legacy.has_data_labels:
        # Whether a split could be checked at all depends on how each machine came by it.
        stated = {LabelKind.UNCHECKED, *(caveat.mark for caveat in data["caveats"])}
        yield from (f"it lacks the label [{c}]" for c in split.caveats if c.mark not in stated)
    yield from (
        f"the label [{c}] does not apply to data" for c in data["caveats"] if c.mark not in DATA_LABEL_KINDS
    )


def _selection_faults(run: Run, split: Split) -> Iterator[str]:
    header, selection = run.header, run.header["selection"]
    keys = select_episodes(split.listings(), header["seed"], selection)
    listed = selection["episodes"]
    if listed != keys:
        odd = ", ".join(map(str, sorted(set(listed) ^ set(keys))[:5])) or "their order or a repeat"
        yield f"its episodes are not those that its seed, subset and limit select: {odd}"
    for scene in header["scenes"].keys() - {key.scene for key in listed}:
        yield f"it has hashes for the scene {scene}, but no episode in that scene"


def _backend_faults(run: Run) -> Iterator[str]:
    backend, launches = run.header["backend"], run.header["launches"]
    used = {str(host["simulator"].get("simulator")) for launch in launches for host in launch["servers"]}
    if backend not in _SIMULATORS:
        yield f"objnav has no backend {backend}"
    elif others := [name for name in used if not name.startswith(_SIMULATORS[backend])]:
        yield f"its backend is {backend}, but one of its servers ran {others[0]}"
    elif not used and run.summary["episodes"]:
        yield "it has records, but names no server that played them"
