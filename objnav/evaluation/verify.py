"""Checking a run's score without its agent."""

from __future__ import annotations

import contextlib
import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from objnav.episodes import Episode, EpisodeKey
from objnav.errors import DataError, InputError
from objnav.evaluation.differences import differences
from objnav.evaluation.migrations import summary_in_version
from objnav.evaluation.record_checks import faults_against, faults_within, task_of
from objnav.evaluation.replay import RunData
from objnav.evaluation.replayers import EmbeddedReplayer, HabitatReplayer, Replayer
from objnav.evaluation.run_folder import Run
from objnav.evaluation.schema import EpisodeLine, key_of
from objnav.evaluation.selection import select
from objnav.evaluation.summary import Tally
from objnav.storage import file_sha256


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)  # each names what differs
    replayed: int = 0  # episodes
    steps: int = 0
    unchecked: dict[str, str] = field(default_factory=dict)  # what each absent scene lacks
    unchecked_episodes: int = 0

    @property
    def passed(self) -> bool:
        return self.replayed > 0 and not self.faults


def verify(
    run: Run,
    data_root: str | Path | None = None,
    dataset: str | None = None,
    *,
    backend: str = "embedded",
    gpu: int | str | None = None,
) -> Verdict:
    """Raises `DataError` when the run's episodes are not on this machine."""
    data, verdict = RunData(run, data_root, dataset), Verdict()
    offsets = defaultdict(list)
    try:
        for offset, record in run.located_episodes():
            offsets[key_of(record)].append(offset)
        verdict.faults += _header_faults(run, data) + _coverage_and_summary_faults(run, offsets)
    except DataError as error:
        verdict.faults.append(str(error))
    replayer = HabitatReplayer(data, gpu) if backend == "habitat" else EmbeddedReplayer(data)
    episodes = [episode for episode in data.split.episodes if episode.key in offsets]
    progress = tqdm(total=len(episodes), unit="episode", disable=None, leave=False)
    with contextlib.closing(replayer), progress:
        for _, grouped in itertools.groupby(episodes, lambda episode: episode.scene):
            group = list(grouped)
            can_replay = _check_scene(group, data, replayer, verdict)
            for episode, record in zip(group, run.episodes_at(offsets[episode.key][0] for episode in group)):
                faults = _episode_faults(record, episode, run, replayer if can_replay else None, verdict)
                verdict.faults += (f"episode {episode.key}: {fault}" for fault in faults)
                progress.update()
    return verdict


def _header_faults(run: Run, data: RunData) -> list[str]:
    header, split = run.header, data.split
    stated = {
        "task_fingerprint": header["task_fingerprint"],
        "task.name": run.task.name,
        "episode_count": header["data"]["episode_count"],
        "episode_files": header["data"]["episode_files"],
    }
    found = dict(zip(stated, (run.task.fingerprint, split.task, len(split), split.file_hashes)))
    faults = differences(stated, found, "run.json: {} is {}, but here it is {}")
    selection = header["selection"]
    keys = select([e.key for e in split.episodes], header["seed"], selection["subset"], selection["limit"])
    listed = [EpisodeKey(*pair) for pair in selection["episodes"]]
    if listed != keys:
        odd = ", ".join(map(str, sorted(set(listed) ^ set(keys))[:5])) or "their order or a repeat"
        faults.append(f"run.json: its episodes are not those that its seed, subset and limit select: {odd}")
    return faults


def _coverage_and_summary_faults(run: Run, offsets: dict[EpisodeKey, list[int]]) -> list[str]:
    stored, planned = run.stored_summary(), set(run.planned)
    faults = [f"episode {key} is not one of the run's" for key in offsets if key not in planned]
    faults += [f"episode {key} is recorded {len(at)} times" for key, at in offsets.items() if len(at) > 1]
    actual = run.summary
    if stored["complete"] or stored["episodes"] > actual["episodes"]:
        faults += [f"episode {key} is missing" for key in run.planned if key not in offsets]
    elif 0 <= stored["episodes"] < actual["episodes"]:
        # A run that was killed has records beyond its last summary.
        actual = Tally(run.header, itertools.islice(run.episodes(), stored["episodes"])).summary()
    actual = summary_in_version(stored["format_version"], actual)
    return faults + differences(stored, actual, "summary.json: {} is {}, but the records give {}")


def _check_scene(episodes: list[Episode], data: RunData, replayer: Replayer, verdict: Verdict) -> bool:
    """Say whether these episodes of one scene can be replayed."""
    first = episodes[0]
    hashes, file = data.run.header["scenes"].get(first.scene), data.split.locate_scene(first)
    if hashes is None:  # no episode was ever seated there, or `faults_within` will object
        return False
    if file and file_sha256(file) != hashes["scene_sha256"]:
        verdict.faults.append(f"scene {first.scene}: {file} does not have the hash in run.json")
    try:
        lack = replayer.absence(first)
    except DataError as error:
        verdict.faults.append(f"scene {first.scene}: {error}")
        return False
    if lack:
        verdict.unchecked[first.scene] = lack
        verdict.unchecked_episodes += len(episodes)
    return not lack


def _episode_faults(
    record: EpisodeLine, episode: Episode, run: Run, replayer: Replayer | None, verdict: Verdict
) -> list[str]:
    try:
        task = task_of(record, run.task)
    except InputError as error:
        return [str(error)]
    faults = list(faults_within(record, episode, task, run.header))
    if faults or replayer is None or record["final_pose"] is None:
        return faults
    verdict.replayed += 1
    verdict.steps += len(record["actions"])
    try:
        for replayed in replayer.replays(record, task):
            if not (faults := list(faults_against(record, replayed))):
                break
    except DataError as error:
        return [str(error)]
    return faults
