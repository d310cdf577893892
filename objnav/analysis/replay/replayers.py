"""Replays a record on either backend, to find the true result of its actions."""

from __future__ import annotations

import contextlib
import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Iterator, NamedTuple

import msgspec

from objnav.analysis.replay.run_data import NO_NAVMESH, RunData
from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import METRES, Action, Goal, Move, Task
from objnav.core.errors import DataError, UnsupportedSceneError
from objnav.core.geometry import Pose, pose_from_json
from objnav.core.gpus import Gpu
from objnav.core.labels import OWN_BUILDER
from objnav.runs.record import EpisodeRecord
from objnav.serving.client import Client, local_client
from objnav.serving.plan import ServerOptions
from objnav.sim.backends.embedded.backend import EmbeddedBackend
from objnav.sim.backends.interface import Frame
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.scenes.files import scene_sha256
from objnav.sim.scenes.navmeshes import SHIPPED, builder_of, navmesh_for
from objnav.sim.scenes.scene import Scene
from objnav.sim.trajectory import Trajectory

# A replay's `navmesh_builder` where the navmesh is a copy that could not be derived from the scene.
UNCONFIRMED = "unconfirmed"


class ReplayStep(NamedTuple):
    step: int  # how many actions have been taken
    action: int | None  # the last of them
    collided: bool
    pose: Pose


class Replayer(ABC):
    """The base class of replayers. Use one in a `with` block."""

    def __init__(self, data: RunData, gpu: Gpu) -> None:
        self.data, self._task, self._gpu = data, data.run.task, gpu
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> Replayer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def replay(self, record: EpisodeRecord, *, quickly: bool = False) -> Iterator[ReplayStep]:
        """Yield the start, and then the state after each action.

        With `quickly`, the distance is measured only at the start, at the end, and where it could be the
        record's closest. That occasionally gives a different value, because habitat's distance depends on its
        earlier queries.
        """
        can_skip = quickly and len(record.legs) == 1 and record.closest_distance is not None
        return self._replay(record, record.closest_distance if can_skip else None)

    def _replay(self, record: EpisodeRecord, closest: float | None) -> Iterator[ReplayStep]:
        """If `closest` is given, a step is measured only if it could be that near to the goal."""
        task = record.task_within(self.data.run.task)
        yield ReplayStep(0, None, False, self._start(record, task))
        headroom = 0.0  # metres that need no measuring
        for step, move in enumerate(record.moves(), 1):
            if move.destination:
                headroom = 0.0
            elif move.action == Action.FORWARD:
                headroom -= task.forward_step if move.length is None else move.length
            measures = headroom <= 0 or step == len(record.actions)
            collided, pose, distance = self._step(move, measures)
            if measures and closest is not None and distance > closest:
                headroom = distance - closest
            yield ReplayStep(step, move.action, collided, pose)

    def views(self, record: EpisodeRecord, first_step: int = 0) -> Iterator[tuple[ReplayStep, Frame]]:
        """Yield each step with what the agent saw. Depth is in metres, within the sensor's limits."""
        self.require_scene(record)
        return ((moment, self.view()) for moment in self.moments(record) if moment.step >= first_step)

    def moments(self, record: EpisodeRecord) -> Iterator[ReplayStep]:
        """Replay only to find the agent's poses, measuring as little as possible."""
        if not set(record.actions) <= set(self._task.actions):
            raise DataError(
                f"Episode {record.key} has an action that its task does not allow. Restore the run from a "
                "copy."
            )
        return self._replay(record, closest=-math.inf)

    def require_scene(self, record: EpisodeRecord) -> None:
        key, split = record.key, self.data.split
        file = split.scene_file(split.find(key))
        if scene_sha256(file) != record.scene_sha256:
            raise DataError(
                f"{file} is not the scene that {key} was played in. Name its folder with --data-root."
            )

    @abstractmethod
    def absence(self, episode: Episode, builder: str | None) -> str | None:
        """Return what this machine lacks to replay the episode's scene, if anything.

        `builder` is the builder of the run's navmesh. Raises `DataError` if this machine has a different
        scene or navmesh, unless the difference can be explained by different builders.
        """

    @abstractmethod
    def trajectory(self) -> Trajectory:
        """Return the simulator's record of the replay."""

    @abstractmethod
    def _start(self, record: EpisodeRecord, task: Task) -> Pose: ...

    @abstractmethod
    def _step(self, move: Move, measures: bool) -> tuple[bool, Pose, float]:
        """Return whether the step collided, the new pose, and a lower bound on the distance to the goal."""

    @abstractmethod
    def view(self) -> Frame:
        """Render the view at the replay's current pose."""

    @abstractmethod
    def goal(self) -> Goal:
        """Return the replay's current goal, with its photograph if it has one."""


def open_replayer(data: RunData, backend: str, gpu: Gpu = None) -> Replayer:
    return (HabitatReplayer if backend == "habitat" else EmbeddedReplayer)(data, gpu)


def _disagreement(here: str, there: str | None) -> str | None:
    """Explain why two navmeshes may differ, if objnav's builder made either of them."""
    if here == SHIPPED or not any(name.startswith(OWN_BUILDER) for name in (here, there or "")):
        return None
    origin = f"built by {there}" if there not in (None, SHIPPED) else there or "whose builder is not recorded"
    return (
        f"the navmesh that {here} builds here does not have the hash of the run's ({origin}). Builders can "
        "disagree, so this does not count against the run. Ask the run's author for the navmesh"
    )


class EmbeddedReplayer(Replayer):
    _backend: EmbeddedBackend | None = None

    def absence(self, episode: Episode, builder: str | None) -> str | None:
        if self.data.scene(episode):
            self._check_copy(episode, builder)
            return None
        scene = Scene.of(self.data.split, episode)
        if not scene.file.is_file():
            return "no navmesh here has the hash in run.json"
        try:
            other = navmesh_for(scene, self._task)
        except UnsupportedSceneError as error:
            return f"no navmesh here has the hash in run.json, and objnav cannot build one. {error}"
        except DataError:
            return "no navmesh here has the hash in run.json, and objnav cannot build one"
        if disagreement := _disagreement(builder_of(other), builder):
            return disagreement
        raise DataError(f"its navmesh here, {other.path}, is not the one in run.json")

    def _check_copy(self, episode: Episode, builder: str | None) -> None:
        """Raise `DataError` if the only copy of the run's navmesh is not what its builder makes."""
        if episode.scene not in self.data.unconfirmed or self.data.declares_other_navmesh(episode):
            return
        try:
            derived = navmesh_for(Scene.of(self.data.split, episode), self._task)
        except DataError:
            return  # there is nothing to compare it with
        if builder_of(derived) == builder:
            raise DataError(
                f"its navmesh here, {derived.path}, is not the one in run.json, although both have the "
                f"same origin ({builder}). The run's navmesh may have been damaged. Play its episodes again"
            )

    def view(self, pose: Pose | None = None) -> Frame:
        """Render the current view, or the view from any other `pose` in the episode's scene."""
        assert self._backend, "a replay comes first"
        return self._backend.render_from(pose or self._live.pose)

    def goal(self, index: int | None = None) -> Goal:
        """Return the current goal, or any other of the episode that was last replayed."""
        return self._live.goal(index)

    def trajectory(self) -> Trajectory:
        trajectory, episode = self._live.trajectory(), self._live.episode
        if episode.scene in self.data.unconfirmed:
            trajectory.navmesh_builder = UNCONFIRMED
        return trajectory

    def _start(self, record: EpisodeRecord, task: Task) -> Pose:
        episode = self.data.split.find(record.key)
        scene = self.data.scene(episode)
        if scene is None:
            raise DataError(f"Episode {record.key} cannot be replayed. {NO_NAVMESH}")
        if self._backend is None or task != self._backend.task:
            self._backend = EmbeddedBackend(task)
        self._live = LiveEpisode(self._backend, episode, self.data.split.targets(episode), scene)
        return self._live.pose

    def _step(self, move: Move, measures: bool) -> tuple[bool, Pose, float]:
        return self._live.step(*move, measures=measures), self._live.pose, self._live.state.leg.distance


class HabitatReplayer(Replayer):
    """Replays on habitat. Habitat needs its own interpreter, so a server is started on first use."""

    def absence(self, episode: Episode, builder: str | None) -> str | None:
        if not self.data.split.locate_scene(episode):
            return f"{self.data.split.expected_scene(episode)} is missing"
        if not (builder or "").startswith(OWN_BUILDER):
            return None
        self._client.select(episode.key)
        here = self.trajectory()
        is_same = here.navmesh_sha256 == self.data.run.header["scenes"][episode.scene]["navmesh_sha256"]
        return None if is_same else _disagreement(str(here.navmesh_builder), builder)

    def view(self) -> Frame:
        seen = self._client.observe()
        return Frame(seen.rgb, seen.depth)

    def goal(self) -> Goal:
        return self._client.goal()

    def trajectory(self) -> Trajectory:
        return msgspec.convert(self._client.record(), Trajectory)

    @cached_property
    def _client(self) -> Client:
        options = ServerOptions(backend="habitat", gpu=self._gpu, overrides=self._task.deviations)
        return self._resources.enter_context(
            local_client(options.with_source(self.data.split.source), depth_units=METRES)
        )

    def _start(self, record: EpisodeRecord, task: Task) -> Pose:
        if task != self._task:
            self._client.configure(overrides=task.deviations)
            self._task = task
        self._client.select(record.key)
        return pose_from_json(self._client.record()["final_pose"])

    def _step(self, move: Move, measures: bool) -> tuple[bool, Pose, float]:
        if move.destination:
            step = self._client.jump(move.destination, move.turn)
        elif move.length is not None:
            step = self._client.step_free(move.turn, move.length)
        elif move.turn:  # which comes with the step forward that follows it
            step = self._client.step_hightolow(move.turn, 0)
        else:
            step = self._client.step(move.action)
        return step.collided, step.pose, 0.0
