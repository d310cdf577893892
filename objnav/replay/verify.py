"""Checking a run's score without its agent."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Any

from tqdm import tqdm

from objnav.backends.scene_files import scene_sha256
from objnav.episodes import Episode
from objnav.errors import DataError, InputError
from objnav.hosting import Gpu
from objnav.record import Play, Record
from objnav.replay.folder_checks import coverage_and_summary_faults, header_faults, history_faults, task_fault
from objnav.replay.record_checks import faults_within
from objnav.replay.replay_checks import faults_against, nearest_honest
from objnav.replay.replayers import Replayer, open_replayer
from objnav.replay.run_data import RunData
from objnav.replay.verdict import Verdict
from objnav.runs import Run
from objnav.runs.attempts import History
from objnav.runs.schema import only_declared


def verify(run: Run, *where: Any, backend: str = "embedded", gpu: Gpu = None, **named: Any) -> Verdict:
    """The other arguments are for `RunData`, which raises `DataError` if the run's episodes are not here."""
    data = RunData(run, *where, **named)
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
    """Say whether the episodes of this one's scene can be replayed."""
    data = replayer.data
    hashes, file = data.run.header["scenes"].get(episode.scene), data.split.locate_scene(episode)
    if hashes is None:  # no episode was ever seated there, or `faults_within` will object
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
    record: Record, episode: Episode, data: RunData, replayer: Replayer | None, verdict: Verdict
) -> list[str]:
    header, task = data.run.header, record.task_within(data.run.task)
    if faults := list(faults_within(record, episode, task, header)):
        return faults
    if record.final_pose is None:
        verdict.confirm(record, None)
    elif replayer is None:
        verdict.unchecked_episodes += 1
    else:
        for quickly in (True, False):  # only a replay of every measurement can fail a record
            replayed = _replayed(record, replayer, quickly)
            if not (faults := list(faults_against(record, replayed, data.run))):
                break
        verdict.confirm(record, replayed)
    return faults


def _replayed(record: Record, replayer: Replayer, quickly: bool) -> Play:
    path = [moment.pose.position for moment in replayer.replay(record, quickly=quickly)]
    play, run, split = replayer.play(), replayer.data.run, replayer.data.split
    if play.navmesh_sha256 != record.navmesh_sha256:
        raise DataError("the navmesh that habitat has here is not the one in run.json")
    walked = (record.task_within(run.task), split.goal(split.find(record.key)), path, play.metrics)
    honest = nearest_honest(
        record.metrics, play.metrics, lambda: run.task.definition.honest_variants(*walked)
    )
    play.metrics = only_declared(honest, run.header)
    return play
