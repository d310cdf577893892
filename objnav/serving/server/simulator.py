"""Owns the backend, and decides which episode is loaded."""

from __future__ import annotations

import logging
from typing import Any, Mapping

from objnav.benchmarks.episodes import (
    Episode,
    Split,
    find_corpus,
    open_split,
    resolve_source,
    sample_for,
)
from objnav.benchmarks.episodes.catalogue import RETIRED, corpora_served_with
from objnav.benchmarks.episodes.sources import absolute, default_data_root
from objnav.benchmarks.tasks import Task, definition_of, standard_task
from objnav.benchmarks.tasks.goals import status_fields
from objnav.core.errors import DataError, InputError, UnsupportedSceneError
from objnav.serving.plan import ServerOptions, refuse_silent_fallback
from objnav.serving.wire.messages import EpisodeStatus
from objnav.sim.backends.factory import BackendFactory
from objnav.sim.backends.interface import Backend, Semantics
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.scenes.checks import check_scene
from objnav.sim.scenes.scene import Scene

log = logging.getLogger(__name__)


class Simulator:
    """The served simulator.

    A change either succeeds completely, or raises and leaves the episode as it was.
    """

    live: LiveEpisode
    split: Split
    selected_index: int  # the panel's choice, which `load_selected_episode` puts into the simulator

    def __init__(self, options: ServerOptions, backend: str) -> None:
        """Returns once an episode is loaded and a frame has been rendered."""
        self._factory = BackendFactory(backend, options.gpu)
        self._is_fallback = backend == "embedded" and options.backend == "auto"
        self._backend: Backend | None = None
        self._overrides = dict(options.overrides)
        self._node_overrides: dict[str, Any] = {}
        split = Split(options.source())
        split.warn()
        self._reader_version = options.reader_version
        self._own_source = None if split.source.corpus else split.source
        self.data_root = absolute(options.data_root) if options.data_root else default_data_root()
        try:
            self._change(split, _first_playable(split), self._task_for(split))
            self._prove_rendering()
        except BaseException:
            self.close()
            raise

    @property
    def task(self) -> Task:
        return self.live.task

    @property
    def datasets(self) -> list[str]:
        own = [self._own_source.dataset] if self._own_source else []
        names = (corpus.name for corpus in corpora_served_with(self.split.definition))
        return own + [name for name in names if name not in RETIRED or name == self.split.source.dataset]

    def splits(self, dataset: str) -> list[str]:
        """Return the splits that are staged."""
        if self._own_source and dataset == self._own_source.dataset:
            return [self._own_source.split]
        return find_corpus(dataset).staged_splits(self.data_root)

    def status(self) -> EpisodeStatus:
        live, episode = self.live, self.live.episode
        return {
            "dataset": self.split.source.dataset,
            "split": self.split.source.split,
            "episode_index": episode.index,
            "scene": episode.scene,
            "scene_id": episode.scene_id,
            "episode_id": episode.episode_id,
            **status_fields(episode.goals),
            "goal": str(episode.goals[live.goal_index]),
            "goal_kind": episode.goals[live.goal_index].kind,
            "goal_index": live.goal_index,
            "goal_count": len(episode.goals),
            "step_count": live.progress.steps,
            "max_steps": self.task.max_steps,
            "done": live.done,
            "placement": live.token,
            "sequence": live.sequence,
        }

    def load_episode(self, episode: Episode) -> None:
        self._change(self.split, episode, self.task)

    def load_selected_episode(self) -> None:
        self.load_episode(self.split.at(self.selected_index))

    def load(
        self, dataset: str | None = None, split: str | None = None, overrides: Mapping[str, Any] | None = None
    ) -> None:
        """Change what is served.

        None keeps the current value. If nothing changes, the episode is left alone.
        """
        loaded = self._open(dataset or self.split.source.dataset, split)
        task = (
            self._task_for(loaded)
            if overrides is None
            else standard_task(loaded.task).with_overrides(overrides)
        )
        if loaded is not self.split:
            self._change(loaded, _first_playable(loaded), task)
        elif task != self.task:
            self._change(loaded, self.live.episode, task)
        if overrides is not None:
            self._overrides, self._node_overrides = dict(overrides), {}

    def adjust(self, overrides: Mapping[str, Any]) -> None:
        """Apply the reset node's overrides on top of the server's own, keeping the episode's progress."""
        task = standard_task(self.split.task).with_overrides({**self._overrides, **overrides})
        if task != self.task:
            self.live = self.live.replay_on(self._backend_for(task))
        self._node_overrides = dict(overrides)

    def semantics(self) -> Semantics:
        """Read the semantic sensor. A scene's semantics are loaded on the first call."""
        backend = self.live.backend
        if backend.load_semantics():
            try:
                self.live = self.live.replay_on(backend)
            except DataError:
                self.live = self.live.replay_on(backend)  # the failure has made it forget them
                raise
        return backend.semantics()

    def close(self) -> None:
        if self._backend is not None:
            self._backend.close()
        self._backend = None

    def _open(self, dataset: str, split: str | None) -> Split:
        # A request never names a file: the only one served is the one that the server was started on.
        own = self._own_source if self._own_source and dataset == self._own_source.dataset else None
        corpus = None if own else find_corpus(dataset)
        if corpus and corpus.name not in self.datasets:
            definition = definition_of(corpus.task)
            title, version = definition.nodes.title, definition.habitats[0].version
            raise InputError(
                f"{dataset} is a {title} corpus, which runs on habitat-sim {version} and "
                f"has its own nodeset. Start another server with --dataset {corpus.name}."
            )
        if split is None and self.split.source.split in self.splits(dataset):
            split = self.split.source.split
        if own:
            source = resolve_source(
                dataset, split, own.data_root, own.task, own.ground_truth, own.reader_version
            )
        else:
            source = resolve_source(dataset, split, self.data_root, reader_version=self._reader_version)
        if source == self.split.source:
            return self.split
        if self._is_fallback:
            refuse_silent_fallback(source, self.task)
        opened = Split(source)
        opened.warn()
        return opened

    def _task_for(self, split: Split) -> Task:
        return standard_task(split.task).with_overrides({**self._overrides, **self._node_overrides})

    def _change(self, split: Split, episode: Episode, task: Task) -> None:
        scene = Scene(split.scene_file(episode), split.scene_dataset_config(episode))
        targets = split.targets(episode)
        previous = getattr(self, "live", None)
        if previous is None or previous.scene != scene:
            check_scene(scene.file)
        try:
            live = LiveEpisode(self._backend_for(task), episode, targets, scene)
        except DataError:
            if previous is not None:
                self.live = previous.replay_on(self._backend_for(previous.task))
            raise
        self.split, self.live, self.selected_index = split, live, episode.index

    def _backend_for(self, task: Task) -> Backend:
        if self._backend is None or self._backend.task != task:
            self._factory.check(task)
            self.close()  # first, since a process holds one simulator
            self._backend = self._factory.create(task)
        return self._backend

    def _prove_rendering(self) -> None:
        try:
            self.live.frame()
        except UnsupportedSceneError as error:
            log.warning("%s Episodes can still be walked and scored.", error)
            served, episode = self.split, self.live.episode
            sample = open_split(sample_for(served.definition).name)
            self._change(sample, sample.episodes[0], self.task)
            self.live.frame()
            self._change(served, episode, self.task)


def _first_playable(split: Split) -> Episode:
    """Return the first episode whose scene is staged, which is normally episode 0."""
    first_of_scene = {episode.scene_id: episode for episode in reversed(split.episodes)}
    staged = [episode for episode in first_of_scene.values() if split.locate_scene(episode)]
    return min(staged, key=lambda episode: episode.index, default=split.episodes[0])
