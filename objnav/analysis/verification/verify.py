"""Checking a run's score without its agent."""

from __future__ import annotations

import itertools
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm

from objnav.analysis.replay.replayers import Replayer, open_replayer
from objnav.analysis.replay.run_data import RunData
from objnav.analysis.verification.folder_checks import (
    coverage_and_summary_faults,
    header_faults,
    history_faults,
    task_fault,
)
from objnav.analysis.verification.leg_checks import leg_faults_against
from objnav.analysis.verification.record_checks import faults_within
from objnav.analysis.verification.replay_checks import faults_against, nearest_honest
from objnav.analysis.verification.verdict import Verdict
from objnav.benchmarks.episodes import Episode
from objnav.core.errors import DataError, InputError
from objnav.core.gpus import Gpu
from objnav.runs import Run
from objnav.runs.attempts import History
from objnav.runs.record import EpisodeRecord
from objnav.runs.schema import keep_declared
from objnav.sim.scenes.files import scene_sha256
from objnav.sim.trajectory import Trajectory


def verify(
    run: Run,
    data_root: str | Path | None = None,
    dataset: str | None = None,
    ground_truth: str | None = None,
    *,
    backend: str = "embedded",
    gpu: Gpu = None,
) -> Verdict:
    """Verify a run. Raises `DataError` if its episodes are not on this machine."""
    data = RunData(run, data_root, dataset, ground_truth)
    data.split.warn()
    verdict = Verdict(run, data.split, backend)
    if fault := task_fault(run):
        verdict.faults.append(fault)
        return verdict
    offsets = defaultdict(list)
    builders: dict[str, str] = {}
    try:
        history = History.read(run)
        for offset, record in run.located_episodes():
            verdict.faults += (f"episode {record.key}: {fault}" for fault in history_faults(record, history))
            offsets[record.key].append(offset)
            verdict.note(record)
            if record.navmesh_builder:
                builders.setdefault(record.scene, record.navmesh_builder)
        verdict.faults += header_faults(run, data.split)
        verdict.faults += coverage_and_summary_faults(run, offsets)
    except DataError as error:
        verdict.faults.append(str(error))
    episodes = [episode for episode in data.split.episodes if episode.key in offsets]
    progress = tqdm(total=len(episodes), unit="episode", disable=None, leave=False)
    with open_replayer(data, backend, gpu) as replayer, progress:
        for scene, grouped in itertools.groupby(episodes, lambda episode: episode.scene):
            group = list(grouped)
            can_replay = _check_scene(group[0], builders.get(scene), replayer, verdict)
            for episode, record in zip(group, run.episodes_at(offsets[episode.key][0] for episode in group)):
                try:
                    faults = _check_record(record, episode, data, replayer if can_replay else None, verdict)
                except InputError as error:
                    faults = [str(error)]
                verdict.faults += (f"episode {episode.key}: {fault}" for fault in faults)
                progress.update()
    return verdict


def _check_scene(episode: Episode, builder: str | None, replayer: Replayer, verdict: Verdict) -> bool:
    """Return whether the episodes in this episode's scene can be replayed."""
    data = replayer.data
    hashes, file = data.run.header["scenes"].get(episode.scene), data.split.locate_scene(episode)
    if hashes is None:  # no episode was ever loaded there, or `faults_within` will object
        return False
    if file and scene_sha256(file) != hashes["scene_sha256"]:
        verdict.faults.append(f"scene {episode.scene}: {file} does not have the hash in run.json")
    try:
        lack = replayer.absence(episode, builder)
    except DataError as error:
        verdict.faults.append(f"scene {episode.scene}: {error}")
        return False
    if lack:
        verdict.unchecked[episode.scene] = lack
    return not lack


def _check_record(
    record: EpisodeRecord, episode: Episode, data: RunData, replayer: Replayer | None, verdict: Verdict
) -> list[str]:
    header, task = data.run.header, record.task_within(data.run.task)
    faults = faults_within(record, episode, task, header)
    if faults:
        return faults
    if record.final_pose is None:
        verdict.confirm(record, None)
    elif replayer is None:
        verdict.unchecked_episodes += 1
    else:
        for quickly in (True, False):  # only a replay of every measurement can fail a record
            replayed = _replay(record, replayer, quickly)
            faults = list(faults_against(record, replayed, data.run)) or list(
                leg_faults_against(record, replayed)
            )
            if not faults:
                break
        verdict.confirm(record, replayed)
    return faults


def _replay(record: EpisodeRecord, replayer: Replayer, quickly: bool) -> Trajectory:
    path = [moment.pose.position for moment in replayer.replay(record, quickly=quickly)]
    trajectory, run, split = replayer.trajectory(), replayer.data.run, replayer.data.split
    if trajectory.navmesh_sha256 != record.navmesh_sha256:
        raise DataError("the navmesh that habitat has here is not the one in run.json")
    walked = (record.task_within(run.task), split.targets(split.find(record.key)), path, trajectory.metrics)
    honest = nearest_honest(
        record.metrics, trajectory.metrics, lambda: run.task.definition.honest_variants(*walked)
    )
    trajectory.metrics = keep_declared(honest, run.header)
    return trajectory
