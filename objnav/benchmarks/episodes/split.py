"""A split: its episodes in a stable order, with goals and scenes looked up on demand."""

from __future__ import annotations

import dataclasses
import logging
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from objnav.benchmarks.episodes import formats, ground_truth, scenes
from objnav.benchmarks.episodes.files import blame_file, content_of, load_json
from objnav.benchmarks.episodes.ground_truth import GroundTruth
from objnav.benchmarks.episodes.identity import Identity, identify
from objnav.benchmarks.episodes.migrations import reader_for
from objnav.benchmarks.episodes.model import Episode, EpisodeKey, Listing
from objnav.benchmarks.episodes.sources import SplitSource, resolve_source
from objnav.benchmarks.tasks import Goal, Target, definition_of
from objnav.benchmarks.tasks.corpus import Counts, without_language
from objnav.benchmarks.tasks.goals import CATEGORY, IMAGE
from objnav.core.errors import DataError, InputError, no_such
from objnav.core.labels import Label, LabelKind
from objnav.core.storage import broken_link, file_sha256
from objnav.core.text import pluralize

log = logging.getLogger(__name__)


class Split:
    """A split, with its episodes ordered by scene and then by position in their file.

    Viewpoints are most of a split's size, so only those of the most recently used file stay in memory.
    """

    def __init__(self, source: SplitSource) -> None:
        self.source = source
        self._reader = reader_for(source.reader_version)
        self._notes: list[str] = []
        found, ids = self._read_files()
        self.stored_counts = Counts(len(found), len({episode.scene for episode in found}))  # in all languages
        _, language = without_language(source.split)
        if source.corpus and language:
            found = [episode for episode in found if (episode.language or "").startswith(language)]
        if not found:
            raise DataError(
                f"{source.index_file} has no episodes for split {source.split}, in itself or in the "
                f"content/ folder beside it. {' '.join(self._notes) or self._staging_remedy('Add them')}"
            )
        self.task = self._choose_task(found)
        self.definition = definition_of(self.task)
        self.categories = _number_categories(found, ids)
        self.episodes = _in_stable_order(found, self.categories, unique_ids=self.definition.has_unique_ids)
        self._by_key = {episode.key: episode for episode in self.episodes}
        self._with_goals = [episode for episode in self.episodes if episode.has_goal]
        self._own_ground_truth = None if source.corpus else self._find_ground_truth()
        self._open_file: tuple[Path, dict[str, Any]] | None = None
        self._targets: dict[object, tuple[Target, ...]] = {}

    def __len__(self) -> int:
        return len(self.episodes)

    @property
    def files(self) -> list[Path]:
        """Every file that the episodes and their scores depend on, except the scenes."""
        truth = self._own_ground_truth
        file = truth.file if truth else ground_truth.usual_file(self.source.index_file)
        return self._episode_files + ([file] if self.definition.has_ground_truth and file.is_file() else [])

    @cached_property
    def file_hashes(self) -> dict[str, str]:
        """The sha256 of each of `files`, by its path from the index file's folder."""
        folder, hashes = self.source.index_file.parent, {}
        for file in self.files:
            # Where a ground truth was put is no part of what it is.
            place = folder / file.name if file == self.source.ground_truth else file
            hashes[Path(os.path.relpath(place, folder)).as_posix()] = file_sha256(file)
        return hashes

    @cached_property
    def identity(self) -> Identity:
        return identify(self)

    @cached_property
    def caveats(self) -> list[Label]:
        """The labels that any score on these files gets."""
        truth = self._own_ground_truth
        misfit = truth.misfit(self._with_goals) if truth else None
        found = (self.identity.caveat, Label(LabelKind.OTHER_GROUND_TRUTH, misfit) if misfit else None)
        return list(filter(None, found))

    @property
    def warnings(self) -> list[str]:
        """The labels, and anything else that was guessed or skipped while reading."""
        remedy = "`objnav-stage --check` says how to restore it" if self.source.corpus else "Check the files"
        said = [f"Scores on {self.source} are labelled [{caveat}]. {remedy}." for caveat in self.caveats]
        if 0 < len(self._with_goals) < len(self):
            said.append(
                f"Only {len(self._with_goals)} of the {len(self)} episodes of {self.source} have a goal. "
                "Scores cover only those episodes, and are labelled."
            )
        if not self._with_goals and self.definition.leaderboard_notice:
            said.append(f"{self.source} has no goals. {self.definition.leaderboard_notice}")
        return said + self._notes

    def warn(self) -> None:
        for warning in self.warnings:
            log.warning("%s", warning)

    def listings(self, *, with_starts: bool = False) -> list[Listing]:
        return [episode.listing(with_start=with_starts) for episode in self.episodes]

    def at(self, index: object) -> Episode:
        if isinstance(index, bool) or not isinstance(index, int) or not 0 <= index < len(self):
            raise InputError(
                f"Episode index {index!r:.40} is not in {self.source}. Choose from 0 to {len(self) - 1}."
            )
        return self.episodes[index]

    def find(self, key: EpisodeKey) -> Episode:
        if key not in self._by_key:
            raise no_such(self.source, "episode", key, map(str, self._by_key))
        return self._by_key[key]

    def targets(self, episode: Episode) -> tuple[Target, ...]:
        """Return one target for each goal.

        Episodes with the same targets get the same tuple, as a key for caches.
        """
        if self._open_file is None or self._open_file[0] != episode.file:
            self._open_file, self._targets = (episode.file, load_json(episode.file)), {}
        document = self._open_file[1]
        entry = document["episodes"][episode.position_in_file]
        key = self.definition.targets_key(entry, document) or episode.position_in_file
        if key not in self._targets:
            name = formats.name_entry(entry, episode.position_in_file)
            with blame_file(episode.file, f"the goal of {name}"):
                targets = list(self.definition.read_targets(entry, document))
                _check_targets(episode, targets)
            if self.definition.has_ground_truth and targets[0].points and self._ground_truth:
                targets[0] = dataclasses.replace(targets[0], ground_truth=self._ground_truth.walk(episode))
            self._targets[key] = tuple(targets)
        return self._targets[key]

    def has_missing_goals(self, episode: Episode) -> bool:
        return episode.has_goal and episode.lacks_own_goal(self.targets(episode)[0].points)

    def locate_scene(self, episode: Episode) -> Path | None:
        return scenes.locate(episode.scene_id, self.source.data_root)

    def expected_scene(self, episode: Episode) -> Path:
        """Return the scene's file, or its expected path if it is missing."""
        return self.locate_scene(episode) or next(scenes.candidates(episode.scene_id, self.source.data_root))

    def scene_file(self, episode: Episode) -> Path:
        scene = self.expected_scene(episode)
        if not scene.is_file():
            places = scenes.candidates(episode.scene_id, self.source.data_root)
            remedy = next(filter(None, map(broken_link, places)), None) or self._staging_remedy(
                "Put it there, or point --data-root at the folder with scene_datasets/"
            )
            raise DataError(f"The scene of episode {episode.key} is missing: {scene}. {remedy}")
        return scene

    def locate_config(self, episode: Episode) -> Path | None:
        named = episode.scene_dataset_config
        return scenes.locate(named, self.source.data_root) if named else None

    def scene_dataset_config(self, episode: Episode) -> Path | None:
        named, config = episode.scene_dataset_config, self.locate_config(episode)
        if named and not config:
            log.warning("%s is not under %s, so habitat uses its defaults.", named, self.source.data_root)
        return config

    def _read_files(self) -> tuple[list[Episode], dict[str, int]]:
        """Read the episodes as they are stored, and the category ids that the files define."""
        index_file = self.source.index_file
        document = load_json(index_file)
        content = content_of(index_file, document)
        self._episode_files = [index_file, *content.files]
        found: list[Episode] = []
        ids: dict[str, int] = {}
        for file in self._episode_files:
            document = document if file == index_file else load_json(file)
            found += formats.read_episodes(file, document, self._reader, self.source.named_task)
            ids.update(formats.read_category_ids(file, document))
        self._notes += (
            f"{file} is skipped, as it is in habitat, because its name does not end in {content.suffix}. "
            "Gzip or rename it if it belongs to the split."
            for file in content.unread
        )
        own = sum(episode.file == index_file for episode in found)
        if 0 < own < len(found):
            self._notes.append(
                f"{index_file} holds {pluralize(own, 'episode')}, and {content.folder} adds "
                f"{len(found) - own}, as in habitat. To use the file alone, move it to a folder that has no "
                f"{content.folder.name}/."
            )
        return self._reader.name_scenes(found), ids

    def _choose_task(self, found: list[Episode]) -> str:
        source, recognised = self.source, {episode.looks_like for episode in found}
        named = source.named_task
        task = named or found[0].looks_like
        definition = definition_of(task)
        if not recognised <= {task, *definition.also_reads}:
            remedy = "Remove the others, or change --task" if source.task else "Remove the others"
            raise DataError(f"{source.index_file} must hold only {task} episodes. {remedy}.")
        explanation = None if named else self._reader.explain_guess(definition, source.index_file, recognised)
        if explanation:
            self._notes.append(explanation)
        return task

    def _find_ground_truth(self) -> GroundTruth | None:
        source, usual = self.source, ground_truth.usual_file(self.source.index_file)
        if source.ground_truth and not self.definition.has_ground_truth:
            raise InputError(
                f"--ground-truth is for nDTW, which {self.definition.title} does not measure. Leave it out."
            )
        if source.ground_truth:
            return ground_truth.named(source.ground_truth, self._with_goals)
        if not (self.definition.has_ground_truth and self._with_goals):
            return None
        if usual.is_file():
            return GroundTruth(usual)
        if not self._reader.searches_for_ground_truth:
            return None
        truth, rejections = ground_truth.search_beside(source.index_file, self._with_goals)
        if truth:
            self._notes.append(
                f"nDTW is measured against {truth.file}. To use another file, give --ground-truth."
            )
        else:
            missing = f"{usual} is missing, so nDTW and SDTW are not measured."
            self._notes.append(" ".join((missing, *rejections, "Name the file with --ground-truth.")))
        return truth

    @cached_property
    def _ground_truth(self) -> GroundTruth | None:
        if self.source.corpus is None:
            return self._own_ground_truth
        file = ground_truth.usual_file(self.source.index_file)
        if not file.is_file():
            remedy = broken_link(file) or self.source.staging_hint
            raise DataError(f"nDTW's ground truth is missing: {file}. {remedy}")
        return GroundTruth(file)

    def _staging_remedy(self, for_own_episodes: str) -> str:
        return self.source.staging_hint if self.source.corpus else f"{for_own_episodes}."


def open_split(
    dataset: str | None = None,
    split: str | None = None,
    data_root: str | Path | None = None,
    task: str | None = None,
    ground_truth: str | Path | None = None,
) -> Split:
    return Split(resolve_source(dataset, split, data_root, task, ground_truth))


def _check_targets(episode: Episode, targets: list[Target]) -> None:
    if len(targets) != len(episode.goals):
        raise ValueError(f"it has {pluralize(len(episode.goals), 'goal')}, but targets for {len(targets)}")
    for goal, target in zip(episode.goals, targets):
        if goal.kind == IMAGE and target.photo is None:
            raise ValueError(f"goal {goal.index} is an image, but has no camera")


def _number_categories(found: list[Episode], ids: dict[str, int]) -> dict[str, int]:
    """Number the categories. Those that the files do not number come last, in alphabetical order."""
    used = {goal.text for episode in found for goal in episode.goals if goal.kind == CATEGORY and goal.text}
    unnumbered = sorted(used - set(ids))
    added = {name: number for number, name in enumerate(unnumbered, max(ids.values(), default=-1) + 1)}
    return dict(sorted({**ids, **added}.items(), key=lambda item: item[1]))


def _in_stable_order(found: list[Episode], categories: dict[str, int], *, unique_ids: bool) -> list[Episode]:
    ordered = []
    seen: dict[EpisodeKey, int] = {}
    for index, episode in enumerate(sorted(found, key=lambda episode: episode.scene)):
        repeats = seen[episode.key] = seen.get(episode.key, 0) + 1
        if repeats > 1 and unique_ids:
            raise DataError(f"{episode.file} has episode {episode.key} twice. Give each its own episode_id.")
        # A scene with episodes in two files has each number twice.
        episode_id = episode.episode_id if repeats == 1 else f"{episode.episode_id}-{repeats}"
        goals = tuple(_number_goal(goal, place, categories) for place, goal in enumerate(episode.goals))
        ordered.append(dataclasses.replace(episode, index=index, episode_id=episode_id, goals=goals))
    return ordered


def _number_goal(goal: Goal, index: int, categories: dict[str, int]) -> Goal:
    category_id = categories.get(goal.text or "") if goal.kind == CATEGORY else None
    return dataclasses.replace(goal, index=index, category_id=category_id)
