"""A split: its episodes in a stable order, with goals and scenes looked up on demand."""

from __future__ import annotations

import dataclasses
import logging
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from objnav.episodes import formats, scenes
from objnav.episodes.catalogue import without_language
from objnav.episodes.files import blaming, content_files, ground_truth_file, load_json
from objnav.episodes.model import Episode, EpisodeKey, Goal
from objnav.episodes.selection import SplitSource
from objnav.errors import DataError, InputError
from objnav.storage import file_sha256

log = logging.getLogger(__name__)


class Split:
    """Episodes are ordered by scene, then by position in their file.

    Viewpoints are most of a split's bytes, so only those of the file last asked about stay in memory.
    """

    def __init__(self, source: SplitSource) -> None:
        self.source = source
        index = load_json(source.index_file)
        self._episode_files = [source.index_file, *content_files(source.index_file, index)]
        found = formats.read_episodes(source.index_file, index)
        del index
        for file in self._episode_files[1:]:
            found += formats.read_episodes(file, load_json(file))
        if source.corpus and (language := without_language(source.split)[1]):
            found = [episode for episode in found if (episode.language or "").startswith(language)]
        if not found:
            raise DataError(
                f"{source.index_file} has no episodes for split {source.split}, in itself or in the "
                f"content/ folder beside it. {self._staging_remedy('Add them')}"
            )
        self.episodes = _in_stable_order(found)
        self.task = source.corpus.task if source.corpus else _task_of(found[0])
        if any((episode.instruction is None) != (self.task == "objectnav") for episode in found):
            raise DataError(f"{source.index_file} must hold only {self.task} episodes. Remove the others.")
        self._by_key = {episode.key: episode for episode in self.episodes}
        self._open_file: tuple[Path, dict[str, Any]] | None = None
        self._goals: dict[object, Goal] = {}

    def __len__(self) -> int:
        return len(self.episodes)

    @property
    def files(self) -> list[Path]:
        """Every file that the episodes and their scores depend on, scenes apart."""
        truth = ground_truth_file(self.source.index_file)
        return self._episode_files + ([truth] if self.task != "objectnav" and truth.is_file() else [])

    @cached_property
    def file_hashes(self) -> dict[str, str]:
        """The sha256 of each of `files`, by its path from the index file's folder."""
        folder = self.source.index_file.parent
        return {Path(os.path.relpath(file, folder)).as_posix(): file_sha256(file) for file in self.files}

    def at(self, index: object) -> Episode:
        if isinstance(index, bool) or not isinstance(index, int) or not 0 <= index < len(self):
            raise InputError(
                f"Episode index {index!r:.40} is not in {self.source}. Choose from 0 to {len(self) - 1}."
            )
        return self.episodes[index]

    def find(self, key: EpisodeKey) -> Episode:
        if key not in self._by_key:
            raise InputError(f"{self.source} has no episode {key}. `objnav episodes` lists those it has.")
        return self._by_key[key]

    def goal(self, episode: Episode) -> Goal:
        """Episodes that share their viewpoints get the same object, so callers can cache by identity."""
        if self._open_file is None or self._open_file[0] != episode.file:
            self._open_file, self._goals = (episode.file, load_json(episode.file)), {}
        document = self._open_file[1]
        shared = episode.object_category is not None and bool(document.get("goals_by_category"))
        key = (episode.scene_id, episode.object_category) if shared else episode.position_in_file
        if key not in self._goals:
            goal = formats.read_goal(episode, document)
            if episode.instruction is not None and goal.points:
                goal = dataclasses.replace(goal, ground_truth=self._ground_truth_of(episode))
            self._goals[key] = goal
        return self._goals[key]

    def locate_scene(self, episode: Episode) -> Path | None:
        return scenes.locate(episode.scene_id, self.source.data_root)

    def expected_scene(self, episode: Episode) -> Path:
        """The scene's file, or where it would be."""
        return self.locate_scene(episode) or next(scenes.candidates(episode.scene_id, self.source.data_root))

    def scene_file(self, episode: Episode) -> Path:
        scene = self.expected_scene(episode)
        if not scene.is_file():
            remedy = self._staging_remedy(
                "Put it there, or point --data-root at the folder with scene_datasets/"
            )
            raise DataError(f"The scene of episode {episode.key} is missing: {scene}. {remedy}")
        return scene

    def scene_dataset_config(self, episode: Episode) -> Path | None:
        named = episode.scene_dataset_config
        config = scenes.locate(named, self.source.data_root) if named else None
        if named and not config:
            log.warning("%s is not under %s, so habitat uses its defaults.", named, self.source.data_root)
        return config

    @cached_property
    def _ground_truth(self) -> dict[str, Any] | None:
        file = ground_truth_file(self.source.index_file)
        if file.is_file():
            return load_json(file)
        if self.source.corpus:
            raise DataError(f"nDTW's ground truth is missing: {file}. {self.source.staging_hint}")
        log.warning("%s is missing, so nDTW and SDTW are not measured.", file)
        return None

    def _ground_truth_of(self, episode: Episode) -> tuple[Any, ...]:
        if self._ground_truth is None:
            return ()
        file = ground_truth_file(self.source.index_file)
        with blaming(file, f"the ground truth of episode {episode.episode_id}"):
            return formats.points(self._ground_truth[episode.episode_id]["locations"])

    def _staging_remedy(self, for_own_episodes: str) -> str:
        return self.source.staging_hint if self.source.corpus else f"{for_own_episodes}."


def _task_of(episode: Episode) -> str:
    if episode.instruction is None:
        return "objectnav"
    return "rxr" if episode.language else "r2r"


def _in_stable_order(found: list[Episode]) -> list[Episode]:
    ordered = []
    seen: dict[EpisodeKey, int] = {}
    for index, episode in enumerate(sorted(found, key=lambda episode: episode.scene)):
        repeats = seen[episode.key] = seen.get(episode.key, 0) + 1
        if repeats > 1 and episode.instruction is not None:
            raise DataError(f"{episode.file} has episode {episode.key} twice. Give each its own episode_id.")
        # A scene with episodes in two files has each number twice.
        episode_id = episode.episode_id if repeats == 1 else f"{episode.episode_id}-{repeats}"
        ordered.append(dataclasses.replace(episode, index=index, episode_id=episode_id))
    return ordered
