"""From what a journal holds of one episode to its record, whose scores are a replay's."""

from __future__ import annotations

import contextlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from objnav.backends.embedded.backend import EmbeddedBackend
from objnav.backends.interface import Scene
from objnav.backends.navmeshes import SHIPPED, builder_of, geometry_sha256, keep_served, navmesh_for
from objnav.backends.scene_files import scene_sha256
from objnav.caveats import Aid
from objnav.episodes import Episode, Split
from objnav.errors import DataError
from objnav.navmesh.files import NavmeshData, enable_all_polygons, read_navmesh
from objnav.record import UNFINISHED, Play, Record, Status, Watched
from objnav.recording.conditions import Setup, setup_of
from objnav.recording.journal import Conditions, Passage, Step
from objnav.recording.retracing import Retracer, UnreplayableError
from objnav.runs import episode_seed
from objnav.simulation.live_episode import LiveEpisode
from objnav.tasks import SHIPPED_BODY, Task, on_error

SEED = 0  # the run's; the user's code has its own

_OLD_NAMES = {"softspl": "soft_spl"}


class Scored(NamedTuple):
    record: Record
    task: Task | None  # None for an episode in which nothing was done


class Scorer:
    def __init__(self, split: Split) -> None:
        self._split = split
        self._stage = lru_cache(maxsize=16)(self._staged)

    def score(self, passage: Passage, episode: Episode) -> Scored:
        watched = Watched(began=passage.reset.time)
        if passage.conditions is None:
            return Scored(self._record(episode, Play(*episode.key), watched, "skipped"), None)
        conditions, opening = passage.conditions, passage.journal.opening
        theirs = _saved_navmesh(passage.journal.file.with_name(conditions.navmesh))
        setup = setup_of(self._split.definition.standard, opening, conditions, theirs)
        scene = Scene(Path(passage.reset.scene_file), self._split.locate_config(episode))
        backend, navmesh = self._stage(scene, setup.task, theirs)
        live = LiveEpisode(backend, episode, self._split.goal(episode), scene._replace(navmesh=navmesh))
        record = self._retraced(live, passage, conditions, setup, watched)
        if navmesh is theirs:
            record.deviations["navmesh"] = "not the one that its settings give"
        if record.final_pose:
            is_shipped = (
                navmesh is not theirs and builder_of(navmesh) == SHIPPED and setup.task.body == SHIPPED_BODY
            )
            record.navmesh_builder = SHIPPED if is_shipped else f"habitat {opening.habitat_sim}"
            record.scene_sha256 = scene_sha256(scene.file)
        return Scored(record, setup.task)

    def _staged(self, scene: Scene, task: Task, theirs: NavmeshData) -> tuple[EmbeddedBackend, NavmeshData]:
        """Gives our navmesh if it is the same as theirs, which it should be."""
        navmesh = theirs
        with contextlib.suppress(DataError):
            ours = navmesh_for(scene, task)
            navmesh = ours if geometry_sha256(ours) == geometry_sha256(theirs) else theirs
        keep_served(navmesh.content)
        return EmbeddedBackend(task), navmesh

    def _retraced(
        self, live: LiveEpisode, passage: Passage, conditions: Conditions, setup: Setup, watched: Watched
    ) -> Record:
        retracer, error = Retracer(live, conditions), None
        status: Status = "interrupted" if passage.was_interrupted else "abandoned"
        try:
            retracer.retrace(passage)
        except UnreplayableError as fault:
            status, error = "unreplayable", str(fault)
        if Aid.EARLY_METRICS in live.aids and any("map" in name for name in conditions.measures):
            live.aids.add(Aid.MAP)
        # A walk that strayed at its very last step would read as a whole one.
        play = Play(*live.episode.key) if error and live.done else live.record()
        watched.outside_moves, watched.offered = retracer.outside_moves, setup.offered
        record = self._record(live.episode, play, watched, "ok" if live.done and not error else status)
        record.error, record.deviations = error or record.error, dict(setup.deviations)
        if isinstance(last := passage.events[-1], Step):
            theirs = {_OLD_NAMES.get(name, name): value for name, value in (last.metrics or {}).items()}
            watched.metrics = {name: theirs[name] for name in record.metrics if name in theirs}
            record.seconds = max(0.0, round(last.time - passage.reset.time, 3))
        return record

    def _record(self, episode: Episode, play: Play, watched: Watched, status: Status) -> Record:
        record = Record(
            **vars(play),
            status=status,
            error=UNFINISHED.get(status),
            object_category=episode.object_category,
            instruction=episode.instruction,
            seed=episode_seed(SEED, episode.key),
            watched=watched,
        )
        if status != "ok":
            record.metrics, record.dropped_viewpoints = on_error(self._split.definition.metrics), {}
        return record


@lru_cache(maxsize=16)
def _saved_navmesh(file: Path) -> NavmeshData:
    read_navmesh(file)  # which names the fault of a missing or damaged one
    enable_all_polygons(file)  # habitat saves them as it had them after loading
    return read_navmesh(file)
