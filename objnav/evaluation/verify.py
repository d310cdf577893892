"""Checking a run's score without its agent."""

from __future__ import annotations

import contextlib
import itertools
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm

from objnav.episodes import Episode
from objnav.errors import DataError, InputError
from objnav.evaluation.folder_checks import coverage_and_summary_faults, header_faults, task_fault
from objnav.evaluation.record_checks import faults_within, task_of
from objnav.evaluation.replay import RunData
from objnav.evaluation.replay_checks import faults_against, with_same_warping
from objnav.evaluation.replayers import EmbeddedReplayer, HabitatReplayer, Replayer
from objnav.evaluation.run_folder import Run
from objnav.evaluation.schema import EpisodeLine, key_of
from objnav.evaluation.verdict import Verdict
from objnav.storage import file_sha256


def verify(
    run: Run,
    data_root: str | Path | None = None,
    dataset: str | None = None,
    *,
    ground_truth: str | None = None,
    backend: str = "embedded",
    gpu: int | str | None = None,
) -> Verdict:
    """Raises `DataError` when the run's episodes are not on this machine."""
    data = RunData(run, data_root, dataset, ground_truth)
    data.split.warn()
    verdict = Verdict(run, data.split, backend)
    if fault := task_fault(run):
        verdict.faults.append(fault)
        return verdict
    offsets = defaultdict(list)
    try:
        for offset, record in run.located_episodes():
            offsets[key_of(record)].append(offset)
            verdict.stated.add(record)
        verdict.faults += header_faults(run, data.split)
        verdict.faults += coverage_and_summary_faults(run, offsets)
    except DataError as error:
        verdict.faults.append(str(error))
    replayer = HabitatReplayer(data, gpu) if backend == "habitat" else EmbeddedReplayer(data)
    episodes = [episode for episode in data.split.episodes if episode.key in offsets]
    progress = tqdm(total=len(episodes), unit="episode", disable=None, leave=False)
    with contextlib.closing(replayer), progress:
        for _, grouped in itertools.groupby(episodes, lambda episode: episode.scene):
            group = list(grouped)
            can_replay = _check_scene(group[0], data, replayer, verdict)
            for episode, record in zip(group, run.episodes_at(offsets[episode.key][0] for episode in group)):
                try:
                    faults = _check_record(record, episode, data, replayer if can_replay else None, verdict)
                except InputError as error:
                    faults = [str(error)]
                verdict.faults += (f"episode {episode.key}: {fault}" for fault in faults)
                progress.update()
    return verdict


def _check_scene(episode: Episode, data: RunData, replayer: Replayer, verdict: Verdict) -> bool:
    """Say whether the episodes of this one's scene can be replayed."""
    hashes, file = data.run.header["scenes"].get(episode.scene), data.split.locate_scene(episode)
    if hashes is None:  # no episode was ever seated there, or `faults_within` will object
        return False
    if file and file_sha256(file) != hashes["scene_sha256"]:
        verdict.faults.append(f"scene {episode.scene}: {file} does not have the hash in run.json")
    try:
        lack = replayer.absence(episode)
    except DataError as error:
        verdict.faults.append(f"scene {episode.scene}: {error}")
        return False
    if lack:
        verdict.unchecked[episode.scene] = lack
    return not lack


def _check_record(
    record: EpisodeLine, episode: Episode, data: RunData, replayer: Replayer | None, verdict: Verdict
) -> list[str]:
    header, task = data.run.header, task_of(record, data.run.task)
    if faults := list(faults_within(record, episode, task, header)):
        return faults
    if record["final_pose"] is None:
        verdict.confirm(record, None)
    elif replayer is None:
        verdict.unchecked_episodes += 1
    else:
        replayed = with_same_warping(replayer.replay(record, task), record, data.split.goal(episode), task)
        verdict.confirm(record, replayed)
        return list(faults_against(record, replayed, header["data"]["rules"]))
    return []
