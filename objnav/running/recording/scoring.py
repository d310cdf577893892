"""Turns one episode of a journal into a record, whose scores come from a replay."""

from __future__ import annotations

import contextlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from objnav.benchmarks.episodes import Episode, Split
from objnav.benchmarks.tasks import SHIPPED_BODY, Task, standard_task
from objnav.core.errors import DataError
from objnav.core.labels import Aid
from objnav.running.recording.conditions import Setup, setup_of
from objnav.running.recording.journal import Conditions, JournalEpisode, JournalStep
from objnav.running.recording.retracing import Retracer, UnreplayableError
from objnav.runs import episode_seed
from objnav.runs.record import UNFINISHED, EpisodeRecord, RecordingDetails, Status
from objnav.sim.backends.embedded.backend import EmbeddedBackend
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.navmesh.files import NavmeshData, enable_all_polygons, read_navmesh
from objnav.sim.navmesh.store import geometry_sha256
from objnav.sim.scenes.files import scene_sha256
from objnav.sim.scenes.navmeshes import SHIPPED, builder_of, keep_served, navmesh_for
from objnav.sim.scenes.scene import Scene
from objnav.sim.trajectory import Trajectory

SEED = 0  # the run's; the user's code has its own

_OLD_NAMES = {"softspl": "soft_spl"}


class Scored(NamedTuple):
    record: EpisodeRecord
    task: Task | None  # None for an episode in which nothing was done


class Scorer:
    def __init__(self, split: Split) -> None:
        self._split = split
        self._stage = lru_cache(maxsize=16)(self._load_scene)

    def score(self, played: JournalEpisode, episode: Episode) -> Scored:
        watched = RecordingDetails(began=played.reset.time)
        if played.conditions is None:
            return Scored(self._record(episode, Trajectory(*episode.key), watched, "skipped"), None)
        conditions, opening = played.conditions, played.journal.opening
        theirs = _saved_navmesh(played.journal.file.with_name(conditions.navmesh))
        setup = setup_of(standard_task(self._split.task), opening, conditions, theirs)
        scene = Scene(Path(played.reset.scene_file), self._split.locate_config(episode))
        backend, navmesh = self._stage(scene, setup.task, theirs)
        live = LiveEpisode(backend, episode, self._split.targets(episode), scene._replace(navmesh=navmesh))
        record = self._retrace(live, played, conditions, setup, watched)
        if navmesh is theirs:
            record.deviations["navmesh"] = "not the one that its settings give"
        if record.final_pose:
            is_shipped = (
                navmesh is not theirs and builder_of(navmesh) == SHIPPED and setup.task.body == SHIPPED_BODY
            )
            record.navmesh_builder = SHIPPED if is_shipped else f"habitat {opening.habitat_sim}"
            record.scene_sha256 = scene_sha256(scene.file)
        return Scored(record, setup.task)

    def _load_scene(
        self, scene: Scene, task: Task, theirs: NavmeshData
    ) -> tuple[EmbeddedBackend, NavmeshData]:
        """Create a backend. It uses our navmesh if that is the same as the recorded one, as is usual."""
        navmesh = theirs
        with contextlib.suppress(DataError):
            ours = navmesh_for(scene, task)
            navmesh = ours if geometry_sha256(ours) == geometry_sha256(theirs) else theirs
        keep_served(navmesh.content)
        return EmbeddedBackend(task), navmesh

    def _retrace(
        self,
        live: LiveEpisode,
        played: JournalEpisode,
        conditions: Conditions,
        setup: Setup,
        watched: RecordingDetails,
    ) -> EpisodeRecord:
        retracer, error = Retracer(live, conditions), None
        status: Status = "interrupted" if played.was_interrupted else "abandoned"
        try:
            retracer.retrace(played)
        except UnreplayableError as fault:
            status, error = "unreplayable", str(fault)
        if Aid.EARLY_METRICS in live.aids and any("map" in name for name in conditions.measures):
            live.aids.add(Aid.MAP)
        # A walk that strayed at its very last step would read as a whole one.
        trajectory = Trajectory(*live.episode.key) if error and live.done else live.trajectory()
        watched.outside_moves, watched.offered = retracer.outside_moves, setup.offered
        record = self._record(live.episode, trajectory, watched, "ok" if live.done and not error else status)
        record.error, record.deviations = error or record.error, dict(setup.deviations)
        last = played.events[-1]
        if isinstance(last, JournalStep):
            theirs = {_OLD_NAMES.get(name, name): value for name, value in (last.metrics or {}).items()}
            watched.metrics = {name: theirs[name] for name in record.metrics if name in theirs}
            record.seconds = max(0.0, round(last.time - played.reset.time, 3))
        return record

    def _record(
        self, episode: Episode, trajectory: Trajectory, watched: RecordingDetails, status: Status
    ) -> EpisodeRecord:
        seed, task = episode_seed(SEED, episode.key), standard_task(self._split.task)
        record = EpisodeRecord.of(trajectory, episode.goals, task, status, UNFINISHED.get(status), seed)
        record.watched = watched
        return record


@lru_cache(maxsize=16)
def _saved_navmesh(file: Path) -> NavmeshData:
    read_navmesh(file)  # which names the fault of a missing or damaged one
    enable_all_polygons(file)  # habitat saves them as it had them after loading
    return read_navmesh(file)
