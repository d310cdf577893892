"""One seating of one episode: its step budget, and the record of all that is done in it."""

from __future__ import annotations

import itertools
import math
import secrets
from functools import cached_property
from typing import NamedTuple, Sequence

from objnav.backends.interface import Backend, Frame, Scene
from objnav.backends.navmeshes import geometry_sha256
from objnav.episodes import Episode, Goal
from objnav.geometry import Pose, Vec3
from objnav.navmesh.oracle import Oracle
from objnav.navmesh.planner import plan
from objnav.navmesh.reach import Viewpoints, viewpoints_of
from objnav.storage import file_sha256
from objnav.tasks import Action, Metrics
from objnav.tasks.measures import LEAST_START_DISTANCE, finite_distance
from objnav.wire.messages import Aid, EpisodeRecord, Flag, WirePose

OTHER_FLOOR_HEIGHT = 1.0  # metres between the start and every goal point
_ON_GOAL_DISTANCE = 1e-4


class Walk(NamedTuple):
    steps: int
    end_reason: str  # arrived, max_nav_steps, no_path or episode_over


def wire_pose(pose: Pose) -> WirePose:
    return {"position": list(pose.position), "orientation": list(pose.rotation)}


class Placement:
    def __init__(self, backend: Backend, episode: Episode, goal: Goal, scene: Scene) -> None:
        """`scene.file` may be absent where `scene.navmesh` is given, as in a replay."""
        self._scene_sha256 = "" if scene.navmesh else file_sha256(scene.file)
        backend.place(episode, goal, scene)
        self.backend, self.episode, self.goal, self.scene = backend, episode, goal, scene
        self.task = backend.task
        self.id = secrets.token_hex(8)
        self.sequence = 0
        self.actions: list[Action] = []
        self.turns: list[tuple[int, float]] = []
        self.aids: set[Aid] = set()
        self.pose = backend.pose()
        self._collisions: list[int] = []
        self.path = [self.pose.position]
        self._start_distance = self._closest_distance = backend.distance_to_goal()
        self._view: tuple[Pose, Frame] | None = None

    @property
    def terminated(self) -> bool:
        return self.actions[-1:] == [Action.STOP]

    @property
    def truncated(self) -> bool:
        return not self.terminated and len(self.actions) >= self.task.max_steps

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated

    @property
    def body(self) -> Pose:
        return self.pose._replace(tilt=0.0)

    def step(self, action: Action) -> bool:
        """Take one primitive in a live episode, and say whether it collided."""
        collided = self.backend.act(action)
        if collided:
            self._collisions.append(len(self.actions))
        self.actions.append(action)
        self.pose = self.backend.pose()
        if self.pose.position != self.path[-1]:
            self.path.append(self.pose.position)
        self._closest_distance = min(self._closest_distance, self.backend.distance_to_goal())
        return collided

    def turn(self, radians: float) -> None:
        self.backend.turn(radians)
        self.turns.append((len(self.actions), radians))
        self.pose = self.backend.pose()

    def walk_to(self, target: Vec3, radius: float, max_steps: int) -> Walk:
        self.aids.add(Aid.FOLLOWER)
        route = plan(self.backend.pathfinder, self.task, self.body, [target], radius, max_actions=max_steps)
        steps = 0
        for action in route.actions[:max_steps]:
            self.step(action)
            steps += 1
            if self.done:
                return Walk(steps, "episode_over")
        if route.reaches and steps == len(route.actions):
            return Walk(steps, "arrived")
        return Walk(steps, "max_nav_steps" if steps == max_steps else "no_path")

    def frame(self) -> Frame:
        """The current view, rendered once however often it is read."""
        if self._view is None or self._view[0] != self.pose:
            self._view = (self.pose, self.backend.render())
        return self._view[1]

    def metrics(self) -> Metrics:
        if not self.done:
            self.aids.add(Aid.EARLY_METRICS)
        return self.backend.metrics()

    def oracle_action(self) -> Action:
        self.aids.add(Aid.ORACLE)
        return self._oracle.next_action(self.body) if self.goal.points and not self.done else Action.STOP

    def record(self) -> EpisodeRecord:
        # Listed first, so that reading an unfinished record shows as an aid only in later ones.
        aids = sorted(aid.value for aid in self.aids)
        return {
            "scene": self.episode.scene,
            "episode_id": self.episode.episode_id,
            "placement": self.id,
            "task_fingerprint": self.task.fingerprint,
            "scene_sha256": self._scene_sha256,
            "navmesh_sha256": geometry_sha256(self.backend.navmesh),
            "actions": [int(action) for action in self.actions],
            "turns": list(self.turns),
            "collisions": list(self._collisions),
            "path": [[round(value, 3) for value in position] for position in self.path],
            "final_pose": wire_pose(self.body),
            "terminated": self.terminated,
            "truncated": self.truncated,
            "metrics": self.metrics(),
            "dropped_viewpoints": self._with_dropped_viewpoints(),
            "start_distance": finite_distance(self._start_distance),
            "closest_distance": finite_distance(self._closest_distance),
            "flags": [flag.value for flag in self.flags()],
            "aids": aids,
        }

    def repeated_on(self, backend: Backend) -> Placement:
        """This placement as it stands, on a backend that is new or has lost it."""
        again = Placement(backend, self.episode, self.goal, self.scene)
        again.id, again.sequence, again.aids = self.id, self.sequence, self.aids
        again.repeat(self.actions, self.turns)
        return again

    def repeat(self, actions: Sequence[int], turns: Sequence[tuple[int, float]]) -> None:
        """Play a record's moves from the start, as far as the budget allows."""
        pending = list(reversed(turns))
        for action in actions:
            if self.done:
                break
            while pending and pending[-1][0] == len(self.actions):
                self.turn(pending.pop()[1])
            self.step(Action(action))

    @cached_property
    def _oracle(self) -> Oracle:
        points = self.goal.points
        winnable = () if self.task.is_vln else tuple(itertools.compress(points, self.viewpoints.winnable))
        return Oracle(self.backend.pathfinder, self.task, points, self.goal.route, winnable)

    @property
    def viewpoints(self) -> Viewpoints:
        backend = self.backend
        return viewpoints_of(backend.pathfinder, backend.navmesh, self.goal.points, self.task.success_radius)

    def _with_dropped_viewpoints(self) -> Metrics:
        if self.task.is_vln:
            return {}
        if not (self.terminated and self.viewpoints.is_won_at(self.pose.position, dropped=True)):
            return {"success": 0.0, "spl": 0.0}
        search = self.backend.pathfinder.search(self.viewpoints.dropped)
        shortest = max(search.distance(self.path[0]), LEAST_START_DISTANCE)
        walked = sum(map(math.dist, self.path, self.path[1:]))
        return {"success": 1.0, "spl": min(1.0, shortest / max(walked, LEAST_START_DISTANCE))}

    @cached_property
    def _is_out_of_reach(self) -> bool:
        if math.isinf(self._start_distance) or self._start_distance < self.task.success_radius:
            return math.isinf(self._start_distance)
        return not self.viewpoints.leads_to(self.path[0], self.viewpoints.winnable)

    def flags(self) -> list[Flag]:
        if not self.goal.points:
            return [Flag.NO_GOAL]
        floor = self.episode.start_position[1]
        conditions = {
            Flag.UNREACHABLE_GOAL: math.isinf(self._start_distance),
            Flag.GOAL_OUT_OF_REACH: self._is_out_of_reach,
            Flag.STARTS_ON_GOAL: self._start_distance < _ON_GOAL_DISTANCE,
            Flag.GOAL_ON_OTHER_FLOOR: all(
                abs(y - floor) > OTHER_FLOOR_HEIGHT for _, y, _ in self.goal.points
            ),
        }
        return [flag for flag, holds in conditions.items() if holds]
