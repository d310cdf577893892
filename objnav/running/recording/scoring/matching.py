"""Finds the split that a recorded habitat uses, and matches each recorded episode to it."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Sequence

from objnav.benchmarks.episodes import CORPORA, Episode, Split, SplitSource, resolve_source
from objnav.core.errors import DataError
from objnav.core.geometry import wrap_angle
from objnav.running.recording.journal.events import JournalHeader, Reset, scene_name
from objnav.serving.plan import ServerOptions

_REMEDY = "Name the episodes with --dataset."


def source_of(opening: JournalHeader, given: ServerOptions) -> SplitSource:
    """Choose the data. The options of `objnav record` override habitat's config."""
    if not opening.has_env and not given.dataset:
        raise DataError(
            "The code uses habitat-sim without a habitat.Env, so objnav does not know its episodes. "
            "Name them with --dataset."
        )
    index_file, scenes = Path(opening.index_file), Path(opening.scenes_folder)
    root = given.data_root or (scenes.parent if scenes.name == "scene_datasets" else None)
    if given.dataset:
        return resolve_source(given.dataset, given.split, root, given.task, given.ground_truth)
    if not index_file.is_file():
        raise DataError(f"habitat's config has its episodes in {index_file}, which is not a file. {_REMEDY}")
    languages = {language[:2] for language in opening.languages}
    endings = [f"_{languages.pop()}", ""] if len(languages) == 1 else [""]
    for split in (index_file.parent.name + ending for ending in endings):
        for corpus in (corpus for corpus in CORPORA.values() if split in corpus.splits):
            for folder in index_file.parents:
                if corpus.index_file(folder, split) == index_file:
                    return resolve_source(corpus.name, split, folder, given.task, given.ground_truth)
    return resolve_source(str(index_file), None, root or scenes, given.task, given.ground_truth)


class Matcher:
    """Matches episodes by content, because scripts renumber episodes and make their own subsets."""

    def __init__(self, split: Split) -> None:
        self._source = split.source
        self._episodes = group_by_content(split)

    def episode_of(self, reset: Reset) -> Episode:
        alike = self._episodes.get(_content(reset.scene_file, reset.start_position, reset.goal))
        if not alike:
            raise DataError(f"No episode of {self._source} has the same scene, start and goal. {_REMEDY}")

        def unlikeness(episode: Episode) -> tuple[float, bool]:
            turn = abs(wrap_angle(episode.start.heading - reset.body.heading))
            return round(turn, 3), episode.episode_id != reset.episode_id

        return min(alike, key=unlikeness)


def group_by_content(split: Split) -> dict[object, list[Episode]]:
    """Group the episodes that have the same scene, start position and goal."""
    groups: dict[object, list[Episode]] = defaultdict(list)
    for episode in split.episodes:
        groups[_content(episode.scene_id, episode.start_position, episode.goal_in_habitat)].append(episode)
    return groups


def _content(scene_file: str, position: Sequence[float], goal: str | None) -> tuple[object, ...]:
    return (scene_name(scene_file), *(round(metres, 3) for metres in position), goal)
