"""The episode in progress: its step budget, and the record of all that is done in it."""

from __future__ import annotations

import itertools
import math
import secrets
from collections import deque
from functools import cached_property
from typing import NamedTuple, Sequence

import numpy as np

from objnav.backends.interface import Backend, Frame, Scene
from objnav.backends.navmeshes import builder_of, geometry_sha256
from objnav.backends.scene_files import scene_sha256
from objnav.caveats import Aid, Flag
from objnav.episodes import Episode, Goal
from objnav.geometry import Pose, Vec3, pose_to_json
from objnav.navmesh.oracle import Oracle
from objnav.navmesh.planner import plan
from objnav.navmesh.reach import Viewpoints, viewpoints_of
from objnav.record import Play, moves
from objnav.tasks import Action, Metrics
from objnav.tasks.metrics import LEAST_START_DISTANCE, Walk, finite_distance, measured

OTHER_FLOOR_HEIGHT = 1.0  # metres between the start and every goal point
_ON_GOAL_DISTANCE = 1e-4


class Leg(NamedTuple):
    steps: int
    end_reason: str  # arrived, max_nav_steps, no_path or episode_over


class _Move(NamedTuple):
    action: Action
    collided: bool
    position: Vec3
    measures: bool  # without, the distance to the goal stays as it was


class LiveEpisode:
    def __init__(self, backend: Backend, episode: Episode, goal: Goal, scene: Scene) -> None:
        """`scene.file` may be absent where `scene.navmesh` is given, as in a replay."""
        self._scene_sha256 = "" if scene.navmesh else scene_sha256(scene.file)
        backend.place(episode, goal, scene)
        self.backend, self.episode, self.goal, self.scene = backend, episode, goal, scene
        self.task = backend.task
        self.id = secrets.token_hex(8)  # the wire's `placement`
        self.sequence = 0
        self.turns: list[tuple[int, float]] = []
        self.aids: set[Aid] = set()
        self.data_fault: str | None = None  # why a sensor could not be read; such an episode is not scored
        self.pose = backend.pose()
        self.actions: list[Action] = []  # ahead of the walk's, by those that are not measured yet
        self._walk = Walk(self.task, goal, self.pose.position, backend.distance_to_goal())
        self._unmeasured: deque[_Move] = deque()
        self._view: tuple[Pose, dict[str, np.ndarray]] = (self.pose, {})

    @property
    def walk(self) -> Walk:
        """Reading it takes the measures that have been put off."""
        while self._unmeasured:
            self.measure_next()
        return self._walk

    @property
    def is_measured(self) -> bool:
        return not self._unmeasured

    @property
    def stopped(self) -> bool:
        return self.actions[-1:] == [Action.STOP]

    @property
    def truncated(self) -> bool:
        return not self.stopped and len(self.actions) >= self.task.max_steps

    @property
    def done(self) -> bool:
        return self.stopped or self.truncated

    @property
    def body(self) -> Pose:
        return self.pose._replace(tilt=0.0)

    def step(self, action: Action, turn: float = 0.0, *, measures: bool = True) -> bool:
        """Turn freely by so many radians, take one primitive, and say whether it collided.

        Its measures can cost more than a frame, so they wait for a pause or for a reader of `walk`.
        """
        if turn:
            self.backend.turn(turn)
            self.turns.append((len(self.actions), turn))
        collided = self.backend.act(action)
        self.pose = self.backend.pose()
        self.actions.append(action)
        self._unmeasured.append(_Move(action, collided, self.pose.position, measures))
        return collided

    def measure_next(self) -> None:
        action, collided, position, measures = self._unmeasured.popleft()
        if measures:
            self.backend.measure(position)
        self._walk.add(action, collided, position, self.backend.distance_to_goal())

    def walk_to(self, target: Vec3, radius: float, max_steps: int) -> Leg:
        self.aids.add(Aid.FOLLOWER)
        route = plan(self.backend.pathfinder, self.task, self.body, [target], radius, max_actions=max_steps)
        steps = 0
        for action in route.actions[:max_steps]:
            self.step(action)
            steps += 1
            if self.done:
                return Leg(steps, "episode_over")
        if route.reaches and steps == len(route.actions):
            return Leg(steps, "arrived")
        return Leg(steps, "max_nav_steps" if steps == max_steps else "no_path")

    def frame(self, cameras: Sequence[str] = Frame._fields) -> Frame:
        """The current view, rendered once however often it is read. Other `cameras` may be None."""
        if self._view[0] != self.pose:
            self._view = (self.pose, {})
        images = self._view[1]
        if missing := [name for name in cameras if name not in images]:
            for name, image in zip(Frame._fields, self.backend.render(cameras=missing)):
                if image is not None:
                    images[name] = image
        return Frame._make(map(images.get, Frame._fields))

    def metrics(self) -> Metrics:
        if not self.done:
            self.aids.add(Aid.EARLY_METRICS)
        walk = self.walk  # first, since it brings habitat's measures up to date too
        return measured(walk, self.backend.stock_metrics())

    def oracle_action(self) -> Action:
        self.aids.add(Aid.ORACLE)
        return self._oracle.next_action(self.body) if self.goal.points and not self.done else Action.STOP

    def record(self) -> Play:
        walk = self.walk
        return Play(
            *self.episode.key,
            # Listed first, so that reading an unfinished record shows as an aid only in later ones.
            aids=sorted(aid.value for aid in self.aids),
            metrics=self.metrics(),
            dropped_viewpoints=self._with_dropped_viewpoints() if self.task.definition.has_viewpoints else {},
            terminated=walk.stopped,
            truncated=self.truncated,
            start_distance=finite_distance(walk.start_distance),
            closest_distance=finite_distance(walk.closest_distance),
            flags=[flag.value for flag in self._flags()],
            scene_sha256=self._scene_sha256,
            navmesh_sha256=geometry_sha256(self.backend.navmesh),
            navmesh_builder=builder_of(self.backend.navmesh),
            final_pose=pose_to_json(self.pose),
            actions=list(map(int, walk.actions)),
            turns=list(self.turns),
            collisions=list(walk.collisions),
            path=[(round(x, 3), round(y, 3), round(z, 3)) for x, y, z in walk.path],
        )

    def repeated_on(self, backend: Backend) -> LiveEpisode:
        """This episode as it stands, as far as the budget allows, on a backend that is new or has lost it."""
        again = LiveEpisode(backend, self.episode, self.goal, self.scene)
        again.id, again.sequence, again.aids = self.id, self.sequence, self.aids
        again.data_fault = self.data_fault
        for turn, action in moves(self.actions[: backend.task.max_steps], self.turns):
            again.step(action, turn)
        return again

    @cached_property
    def _oracle(self) -> Oracle:
        points, may_be_sunken = self.goal.points, self.task.definition.has_viewpoints
        winnable = tuple(itertools.compress(points, self._viewpoints.winnable)) if may_be_sunken else ()
        return Oracle(self.backend.pathfinder, self.task, points, self.goal.route, winnable)

    @property
    def _viewpoints(self) -> Viewpoints:
        backend = self.backend
        return viewpoints_of(backend.pathfinder, backend.navmesh, self.goal.points, self.task.success_radius)

    def _with_dropped_viewpoints(self) -> Metrics:
        if not (self.walk.stopped and self._viewpoints.is_won_at(self.pose.position, dropped=True)):
            return {"success": 0.0, "spl": 0.0}
        search = self.backend.pathfinder.search(self._viewpoints.dropped)
        shortest = max(search.distance(self.walk.path[0]), LEAST_START_DISTANCE)
        return {"success": 1.0, "spl": min(1.0, shortest / max(self.walk.length, LEAST_START_DISTANCE))}

    @cached_property
    def _is_out_of_reach(self) -> bool:
        distance = self.walk.start_distance
        if math.isinf(distance) or distance < self.task.success_radius:
            return math.isinf(distance)
        return not self._viewpoints.leads_to(self.walk.path[0], self._viewpoints.winnable)

    def _flags(self) -> list[Flag]:
        if not self.goal.points:
            return [Flag.NO_GOAL]
        floor = self.episode.start_position[1]
        conditions = {
            Flag.UNREACHABLE_GOAL: math.isinf(self.walk.start_distance),
            Flag.GOAL_OUT_OF_REACH: self._is_out_of_reach,
            Flag.STARTS_ON_GOAL: self.walk.start_distance < _ON_GOAL_DISTANCE,
            Flag.GOAL_ON_OTHER_FLOOR: all(
                abs(y - floor) > OTHER_FLOOR_HEIGHT for _, y, _ in self.goal.points
            ),
            Flag.GOAL_LOST: self.episode.lacks_own_goal(self.goal.points),
        }
        return [flag for flag, holds in conditions.items() if holds]
