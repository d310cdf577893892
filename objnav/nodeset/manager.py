"""Owns the simulator and decides which episode is in it."""

from __future__ import annotations

import logging
from typing import Any, Mapping

from objnav.backends.factory import BackendFactory
from objnav.backends.interface import Backend, Scene
from objnav.backends.scene_check import check_scene
from objnav.episodes import (
    CORPORA,
    Episode,
    Split,
    default_data_root,
    find_corpus,
    open_split,
    resolve_source,
)
from objnav.episodes.selection import absolute
from objnav.errors import DataError, InputError, UnsupportedSceneError
from objnav.hosting import ServerOptions, generation_for, refuse_silent_fallback
from objnav.nodeset.placement import Placement
from objnav.tasks import TASKS, Task
from objnav.wire.messages import EpisodeStatus

log = logging.getLogger(__name__)


class Manager:
    """A change either succeeds whole, or raises and leaves the working episode as it was."""

    placement: Placement
    split: Split
    selected_index: int  # the panel's choice, which `seat_selected` puts into the simulator

    def __init__(self, options: ServerOptions, backend: str) -> None:
        """Returns once an episode is seated and a frame has been rendered."""
        self._factory = BackendFactory(backend, options.gpu)
        self._is_fallback = backend == "embedded" and options.backend == "auto"
        self._backend: Backend | None = None
        self._overrides = dict(options.overrides)
        self._node_overrides: dict[str, Any] = {}
        split = Split(options.source())
        split.warn()
        self._rules = options.rules
        self._own_source = None if split.source.corpus else split.source
        self.data_root = absolute(options.data_root) if options.data_root else default_data_root()
        self.is_vln = split.task != "objectnav"
        try:
            self._change(split, _first_playable(split), self._task_for(split))
            self._prove_rendering()
        except BaseException:
            self.close()
            raise

    @property
    def task(self) -> Task:
        return self.placement.task

    @property
    def datasets(self) -> list[str]:
        own = [self._own_source.dataset] if self._own_source else []
        return own + [name for name, c in CORPORA.items() if (c.task != "objectnav") == self.is_vln]

    def splits(self, dataset: str) -> list[str]:
        """Those that are staged."""
        if self._own_source and dataset == self._own_source.dataset:
            return [self._own_source.split]
        return find_corpus(dataset).staged_splits(self.data_root)

    def status(self) -> EpisodeStatus:
        placement, episode = self.placement, self.placement.episode
        return {
            "dataset": self.split.source.dataset,
            "split": self.split.source.split,
            "episode_index": episode.index,
            "scene": episode.scene,
            "scene_id": episode.scene_id,
            "episode_id": episode.episode_id,
            "object_category": episode.object_category,
            "instruction": episode.instruction,
            "step_count": len(placement.actions),
            "max_steps": self.task.max_steps,
            "done": placement.done,
            "placement": placement.id,
            "sequence": placement.sequence,
        }

    def seat(self, episode: Episode) -> None:
        self._change(self.split, episode, self.task)

    def seat_selected(self) -> None:
        self.seat(self.split.at(self.selected_index))

    def load(
        self, dataset: str | None = None, split: str | None = None, overrides: Mapping[str, Any] | None = None
    ) -> None:
        """Change what is served. None keeps a value, and a request that changes nothing does nothing."""
        loaded = self._open(dataset or self.split.source.dataset, split)
        task = self._task_for(loaded) if overrides is None else TASKS[loaded.task].with_overrides(overrides)
        if loaded is not self.split:
            self._change(loaded, _first_playable(loaded), task)
        elif task != self.task:
            self._change(loaded, self.placement.episode, task)
        if overrides is not None:
            self._overrides, self._node_overrides = dict(overrides), {}

    def adjust(self, overrides: Mapping[str, Any]) -> None:
        """Lay the reset node's overrides over the server's own, keeping the episode's progress."""
        task = TASKS[self.split.task].with_overrides({**self._overrides, **overrides})
        if task != self.task:
            self.placement = self.placement.repeated_on(self._backend_for(task))
        self._node_overrides = dict(overrides)

    def close(self) -> None:
        if self._backend is not None:
            self._backend.close()
        self._backend = None

    def _open(self, dataset: str, split: str | None) -> Split:
        # A request never names a file: the only one served is the one that the server was started on.
        own = self._own_source if self._own_source and dataset == self._own_source.dataset else None
        if own is None and (corpus := find_corpus(dataset)).name not in self.datasets:
            needed = generation_for(corpus.task)
            raise InputError(
                f"{dataset} is a {needed.title} corpus, which runs on habitat-sim {needed.version} and "
                f"has its own nodeset. Start another server with --dataset {corpus.name}."
            )
        if split is None and self.split.source.split in self.splits(dataset):
            split = self.split.source.split
        if own:
            source = resolve_source(dataset, split, own.data_root, own.task, own.ground_truth, own.rules)
        else:
            source = resolve_source(dataset, split, self.data_root, rules=self._rules)
        if source == self.split.source:
            return self.split
        if self._is_fallback:
            refuse_silent_fallback(source, self.split.task)
        opened = Split(source)
        opened.warn()
        return opened

    def _task_for(self, split: Split) -> Task:
        return TASKS[split.task].with_overrides({**self._overrides, **self._node_overrides})

    def _change(self, split: Split, episode: Episode, task: Task) -> None:
        scene = Scene(split.scene_file(episode), split.scene_dataset_config(episode))
        goal = split.goal(episode)
        previous = getattr(self, "placement", None)
        if previous is None or previous.scene != scene:
            check_scene(scene.file)
        try:
            placement = Placement(self._backend_for(task), episode, goal, scene)
        except DataError:
            if previous is not None:
                self.placement = previous.repeated_on(self._backend_for(previous.task))
            raise
        self.split, self.placement, self.selected_index = split, placement, episode.index

    def _backend_for(self, task: Task) -> Backend:
        if self._backend is None or self._backend.task != task:
            self.close()  # first, since a process holds one simulator
            self._backend = self._factory.create(task)
        return self._backend

    def _prove_rendering(self) -> None:
        try:
            self.placement.frame()
        except UnsupportedSceneError as error:
            log.warning("%s Episodes can still be walked and scored.", error)
            served, episode = self.split, self.placement.episode
            sample = open_split("sample_vln" if self.is_vln else "sample")
            self._change(sample, sample.episodes[0], self.task)
            self.placement.frame()
            self._change(served, episode, self.task)


def _first_playable(split: Split) -> Episode:
    """Episode 0, unless only some of the split's scenes are staged."""
    first_of_scene = {episode.scene_id: episode for episode in reversed(split.episodes)}
    staged = [episode for episode in first_of_scene.values() if split.locate_scene(episode)]
    return min(staged, key=lambda episode: episode.index, default=split.episodes[0])
