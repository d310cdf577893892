"""Turns one play into a record, whose scores come from a replay."""

from __future__ import annotations

import contextlib
from functools import lru_cache
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from objnav.benchmarks.episodes import Episode, Split
from objnav.benchmarks.tasks import SHIPPED_BODY, Task, standard_task
from objnav.core.errors import DataError
from objnav.core.labels import Aid
from objnav.running.recording.journal.events import Conditions, EpisodeEvent, JournalStep, Jump, Look, Use
from objnav.running.recording.journal.plays import Play
from objnav.running.recording.scoring.conditions import Setup, setup_of
from objnav.running.recording.scoring.looking import without_looking
from objnav.running.recording.scoring.retracing import Retracer, UnreplayableError
from objnav.runs import episode_seed
from objnav.runs.record import UNFINISHED, EpisodeRecord, RecordingDetails, Status
from objnav.sim.backends.embedded.backend import EmbeddedBackend
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.navmesh.files import NavmeshData, enable_all_polygons, read_navmesh
from objnav.sim.navmesh.store import geometry_sha256
from objnav.sim.scenes.files import scene_sha256
from objnav.sim.scenes.navmeshes import SHIPPED, builder_of, keep_served, navmesh_for, own_navmesh
from objnav.sim.scenes.scene import Scene
from objnav.sim.trajectory import Trajectory

SEED = 0  # the run's; the user's code has its own

_OLD_NAMES = {"softspl": "soft_spl"}


class Scored(NamedTuple):
    record: EpisodeRecord
    task: Task | None  # None for an episode in which nothing was done


class Scorer:
    def __init__(self, split: Split, overrides: Mapping[str, Any]) -> None:
        self._split, self._overrides = split, overrides
        self._standard = standard_task(split.task)
        self._stage = lru_cache(maxsize=16)(self._load_scene)

    def score(self, play: Play, episode: Episode) -> Scored:
        if play.conditions is None:
            return Scored(self._skipped(play, episode), None)
        conditions, opening = play.conditions, play.opening
        if not conditions.navmesh:
            raise DataError("The simulator had no navmesh, so nothing decides where its agent can walk.")
        if len(episode.goals) > 1 and not opening.has_env:
            raise DataError(
                "The code uses habitat-sim without a habitat.Env, so objnav cannot see when it declares each "
                "of an episode's goals reached. Play the episodes with objnav.open_run instead."
            )
        theirs = _saved_navmesh(play.journal.with_name(conditions.navmesh))
        setup = setup_of(self._standard, self._overrides, opening, conditions, theirs)
        events = without_looking(play.reset.body, play.events)
        if all(isinstance(event, (Use, Look)) for event in events):
            record = self._skipped(play, episode)
            record.error = "The code moved the agent away from its start, but then restored that pose."
            return Scored(record, setup.task)

        scene = Scene(Path(play.reset.scene_file), self._split.locate_config(episode))
        backend, navmesh = self._stage(scene, setup.task, theirs)
        live = LiveEpisode(backend, episode, self._split.targets(episode), scene._replace(navmesh=navmesh))
        record = self._retrace(live, play, events, conditions, setup)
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
        navmesh, wanted = theirs, geometry_sha256(theirs)
        with contextlib.suppress(DataError):
            ours = navmesh_for(scene, task)
            if task.body.fits_exact_gaps and geometry_sha256(ours) != wanted:
                ours = own_navmesh(scene, task)  # a file beside the scene was built by the earlier rules
            navmesh = ours if geometry_sha256(ours) == wanted else theirs
        keep_served(navmesh.content)
        return EmbeddedBackend(task), navmesh

    def _retrace(
        self,
        live: LiveEpisode,
        play: Play,
        events: Sequence[EpisodeEvent],
        conditions: Conditions,
        setup: Setup,
    ) -> EpisodeRecord:
        retracer, error = Retracer(live, conditions), None
        try:
            retracer.retrace(play.reset.body, events)
            # Code that leaves an episode by itself has given up, which is scored like any other ending.
            status: Status = "interrupted" if play.was_interrupted and not live.done else "ok"
        except UnreplayableError as fault:
            status, error = "unreplayable", str(fault)
        if Aid.EARLY_METRICS in live.aids and any("map" in name for name in conditions.measures):
            live.aids.add(Aid.MAP)
        # A walk that strayed at its very last step would read as a whole one.
        trajectory = Trajectory(*live.episode.key) if error and live.done else live.trajectory()
        record = self._record(live.episode, trajectory, status)
        record.error, record.deviations = error or record.error, dict(setup.deviations)
        if retracer.extra_actions:  # the code may have added these after its config was read
            record.deviations.setdefault("custom_actions", sorted(retracer.custom_actions))

        has_env = play.opening.has_env
        discrepancies = set(retracer.discrepancies)
        if not has_env:
            discrepancies.add("no_env")
        if _count_jumps(events) < _count_jumps(play.events):
            discrepancies.add("restored")
        record.watched = watched = RecordingDetails(
            began=play.reset.time,
            outside_moves=retracer.outside_moves if has_env else 0,
            offered=setup.offered,
            extra_actions=retracer.extra_actions,
            discrepancies=sorted(discrepancies),
        )
        last = events[-1]
        if isinstance(last, JournalStep):
            theirs = {_OLD_NAMES.get(name, name): value for name, value in (last.metrics or {}).items()}
            watched.metrics = {name: theirs[name] for name in record.metrics if name in theirs}
        ended = max(event.time for event in events if not isinstance(event, (Use, Look)))
        record.seconds = max(0.0, round(ended - play.reset.time, 3))
        return record

    def _skipped(self, play: Play, episode: Episode) -> EpisodeRecord:
        record = self._record(episode, Trajectory(*episode.key), "skipped")
        record.watched = RecordingDetails(began=play.reset.time)
        return record

    def _record(self, episode: Episode, trajectory: Trajectory, status: Status) -> EpisodeRecord:
        seed = episode_seed(SEED, episode.key)
        return EpisodeRecord.of(
            trajectory, episode.goals, self._standard, status, UNFINISHED.get(status), seed
        )


def _count_jumps(events: Sequence[EpisodeEvent]) -> int:
    return sum(isinstance(event, Jump) for event in events)


@lru_cache(maxsize=16)
def _saved_navmesh(file: Path) -> NavmeshData:
    read_navmesh(file)  # which names the fault of a missing or damaged one
    enable_all_polygons(file)  # habitat saves them as it had them after loading
    return read_navmesh(file)
