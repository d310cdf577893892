"""The episode in progress: its current goal, its step budget, and all that has been done in it."""

from __future__ import annotations

import dataclasses
import itertools
import secrets
from collections import deque
from typing import NamedTuple, Sequence

import numpy as np

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import Action, Goal, Metrics, Move, Target
from objnav.benchmarks.tasks.goals import repeated_targets
from objnav.benchmarks.tasks.metrics import finite_distance, measure_all, measure_leg
from objnav.benchmarks.tasks.state import EpisodeState, LegState, Progress
from objnav.core.errors import InputError
from objnav.core.geometry import Pose, Vec3, pose_to_json
from objnav.core.labels import Aid
from objnav.sim.backends.interface import Backend, Frame
from objnav.sim.free_moves import Route, divide, shortest_route, standing_point
from objnav.sim.navmesh.oracle import Oracle
from objnav.sim.navmesh.planner import plan
from objnav.sim.navmesh.store import geometry_sha256
from objnav.sim.reachability import Reachability
from objnav.sim.scenes.files import scene_sha256
from objnav.sim.scenes.navmeshes import builder_of
from objnav.sim.scenes.scene import Scene
from objnav.sim.trajectory import Leg, Trajectory

_STOCK_ACTIONS = {action.value: action for action in Action}


class WalkResult(NamedTuple):
    steps: int
    end_reason: str  # arrived, max_nav_steps, no_path or episode_over


class _UnmeasuredStep(NamedTuple):
    action: int
    collided: bool
    way: list[Vec3]  # the corners of a free move, and the position after the step
    measures: bool  # if not, the distance to the goal stays as it was
    closes_goal: bool
    goal_index: int  # of the goal that is current after the step


class LiveEpisode:
    def __init__(self, backend: Backend, episode: Episode, targets: Sequence[Target], scene: Scene) -> None:
        """`scene.file` may be missing if `scene.navmesh` is given, as in a replay."""
        self._scene_sha256 = "" if scene.navmesh else scene_sha256(scene.file)
        backend.place(episode, targets[0], scene)
        self.backend, self.episode, self.targets, self.scene = backend, episode, targets, scene
        self.task = backend.task
        self.token = secrets.token_hex(8)  # tells this loading of the episode from others: `placement`
        self.sequence = 0
        self.aids: set[Aid] = set()
        self.data_fault: str | None = None  # why a sensor could not be read; such an episode is not scored
        self.pose = backend.pose()
        self.moves: list[Move] = []
        self.progress = Progress(self.task, len(targets))
        self.goal_index = 0

        self._rules = self.task.definition
        self._state = EpisodeState(self.task, episode.goals, targets, self.pose.position)
        self._state.open_leg(0, backend.distance_to_goal())
        self._unmeasured: deque[_UnmeasuredStep] = deque()
        self._reachability = Reachability(backend, episode)
        self._repeats = repeated_targets(targets)
        self._oracles: dict[int, Oracle] = {}  # by goal
        self._view: tuple[Pose, dict[str, np.ndarray]] = (self.pose, {})

    @property
    def done(self) -> bool:
        return self.progress.done

    @property
    def body(self) -> Pose:
        return self.pose._replace(tilt=0.0)

    # Moving

    def step(
        self,
        action: int,
        turn: float = 0.0,
        length: float | None = None,
        destination: Vec3 | None = None,
        *,
        measures: bool = True,
    ) -> bool:
        """Take one step, as `Move` describes it, and return whether it collided.

        Measuring can cost more than rendering, so it is deferred until the server is idle or `state` is read.
        Raises `InputError`, and changes nothing, if no walk leads to the destination.
        """
        collided = False
        corners = self._jump(destination) if destination else []
        if turn:
            self.backend.turn(turn)
        if length and length != self.task.forward_step:
            collided, corners = self._walk(length)
        elif length != 0 and destination is None and action in _STOCK_ACTIONS:
            collided = self.backend.act(_STOCK_ACTIONS[action])
        self.pose = self.backend.pose()
        self.moves.append(Move(action, turn, length, destination))

        goals_closed = self.progress.goals_closed
        self.progress = self._rules.advance(self.progress, action)
        closes_goal = self.progress.goals_closed > goals_closed
        if closes_goal and not self.done:
            self.goal_index += 1
        way = [*corners, self.pose.position]
        self._unmeasured.append(
            _UnmeasuredStep(action, collided, way, measures, closes_goal, self.goal_index)
        )
        return collided

    def extend_budget(self, steps: int) -> None:
        """Allow more actions, or fewer, because a recorded custom action is one step however it moves."""
        settings = self.progress.settings
        extended = dataclasses.replace(settings, max_steps=settings.max_steps + steps)
        self.progress = self.progress._replace(settings=extended)

    def _walk(self, length: float) -> tuple[bool, list[Vec3]]:
        """Move forward by any length. Returns whether the body collided, and the corners of its way."""
        collided = False
        for part in divide(length):
            collided |= self.backend.advance(part)
        if not collided:
            return False, []
        route = self._route_to(self.backend.pose().position)  # sliding may have led around a corner
        return True, route.corners if route else []

    def _jump(self, destination: Vec3) -> list[Vec3]:
        """Put the body at a point, and return the corners of the shortest walk to that point."""
        floor = standing_point(self.backend.pathfinder, destination)
        route = self._route_to(floor) if floor else None
        if floor is None or route is None:
            raise InputError(
                f"No walk on the navmesh leads to {list(_to_millimetres(destination))}. "
                "Choose a point where the agent can stand."
            )
        if route.is_detour:
            self.aids.add(Aid.FOLLOWER)
        self.backend.put(floor)
        return route.corners

    def _route_to(self, end: Vec3) -> Route | None:
        return shortest_route(self.backend.pathfinder, self.pose.position, end)

    def walk_to(self, point: Vec3, radius: float, max_steps: int) -> WalkResult:
        self.aids.add(Aid.FOLLOWER)
        route = plan(self.backend.pathfinder, self.task, self.body, [point], radius, max_actions=max_steps)
        steps = 0
        for action in route.actions[:max_steps]:
            self.step(action)
            steps += 1
            if self.done:
                return WalkResult(steps, "episode_over")
        if route.reaches and steps == len(route.actions):
            return WalkResult(steps, "arrived")
        return WalkResult(steps, "max_nav_steps" if steps == max_steps else "no_path")

    def oracle_action(self) -> int:
        self.aids.add(Aid.ORACLE)
        if self.done or not self.targets[self.goal_index].points:
            return self._rules.closing_action
        action = self._oracle().next_action(self.body)
        return self._rules.closing_action if action == Action.STOP else action

    def replay_on(self, backend: Backend) -> LiveEpisode:
        """Recreate this episode on a new or reset backend, replaying as many actions as the budget allows."""
        again = LiveEpisode(backend, self.episode, self.targets, self.scene)
        again.token, again.sequence, again.aids = self.token, self.sequence, self.aids
        again.data_fault = self.data_fault
        for move in self.moves[: backend.task.max_steps]:
            again.step(*move)
        return again

    # Sensing

    def goal(self, index: int | None = None) -> Goal:
        """Return a goal, by default the current one. An image goal is rendered."""
        index = self.goal_index if index is None else index
        goal, photo = self.episode.goals[index], self.targets[index].photo
        if photo is None:
            return goal
        return dataclasses.replace(goal, image=self.backend.render_view(photo).rgb, hfov=photo.camera.hfov)

    def frame(self, cameras: Sequence[str] = Frame._fields) -> Frame:
        """Return the current view, which is rendered only once. Cameras not in `cameras` may be None."""
        if self._view[0] != self.pose:
            self._view = (self.pose, {})
        images = self._view[1]
        missing = [name for name in cameras if name not in images]
        if missing:
            for name, image in zip(Frame._fields, self.backend.render(cameras=missing)):
                if image is not None:
                    images[name] = image
        return Frame._make(map(images.get, Frame._fields))

    # Measuring

    @property
    def is_measured(self) -> bool:
        return not self._unmeasured

    @property
    def state(self) -> EpisodeState:
        """The episode's state. Reading it first completes any deferred measurements."""
        while self._unmeasured:
            self.measure_next()
        return self._state

    def measure_next(self) -> None:
        step, state = self._unmeasured.popleft(), self._state
        if step.measures:
            self.backend.measure(step.way[-1])
        state.add_step(step.action, step.collided, step.way, self.backend.distance_to_goal())
        if step.closes_goal:
            state.leg.closed = True
        if step.goal_index != state.leg.goal.index:
            self.backend.measure_to(self.targets[step.goal_index], step.way[-1])
            state.open_leg(step.goal_index, self.backend.distance_to_goal())

    def metrics(self) -> Metrics:
        if not self.done:
            self.aids.add(Aid.EARLY_METRICS)
        state = self.state  # first, since it brings habitat's measures up to date too
        return measure_all(self._rules.metrics, state, self.backend.stock_metrics())

    def trajectory(self) -> Trajectory:
        state = self.state
        aids = sorted(aid.value for aid in self.aids)  # so that this reading is an aid only in later ones
        has_viewpoints = self._rules.has_viewpoints
        return Trajectory(
            scene=self.episode.scene,
            episode_id=self.episode.episode_id,
            aids=aids,
            metrics=self.metrics(),
            dropped_viewpoints=self._reachability.score_with_dropped_viewpoints(state)
            if has_viewpoints
            else {},
            terminated=self.progress.terminated,
            truncated=self.progress.truncated,
            start_distance=finite_distance(state.legs[0].start_distance),
            closest_distance=finite_distance(state.leg.closest_distance),
            legs=list(map(_summarise_leg, state.legs, self._repeats)),
            flags=[flag.value for flag in self._reachability.flags(state)],
            scene_sha256=self._scene_sha256,
            navmesh_sha256=geometry_sha256(self.backend.navmesh),
            navmesh_builder=builder_of(self.backend.navmesh),
            final_pose=pose_to_json(self.pose),
            actions=[int(move.action) for move in self.moves],
            turns=[(i, move.turn) for i, move in enumerate(self.moves) if move.turn],
            lengths=[(i, move.length) for i, move in enumerate(self.moves) if move.length is not None],
            destinations=[(i, move.destination) for i, move in enumerate(self.moves) if move.destination],
            collisions=list(state.collisions),
            path=[_to_millimetres(position) for position in state.path],
        )

    def _oracle(self) -> Oracle:
        if self.goal_index not in self._oracles:
            target = self.targets[self.goal_index]
            winnable: tuple[Vec3, ...] = ()
            if self._rules.has_viewpoints:  # some of which may lie under the navmesh
                winnable = tuple(
                    itertools.compress(target.points, self._reachability.viewpoints(target).winnable)
                )
            self._oracles[self.goal_index] = Oracle(
                self.backend.pathfinder, self.task, target.points, target.route, winnable
            )
        return self._oracles[self.goal_index]


def _summarise_leg(leg: LegState, is_repeat: bool) -> Leg:
    return Leg(
        kind=leg.goal.kind,
        text=leg.goal.text,
        first_action=leg.first_action,
        steps=leg.steps,
        closed=leg.closed,
        start_position=_to_millimetres(leg.start_position) if leg.start_position else None,
        start_distance=finite_distance(leg.start_distance),
        closest_distance=finite_distance(leg.closest_distance),
        metrics=measure_leg(leg),
        category=leg.target.category,
        is_repeat=is_repeat,
    )


def _to_millimetres(position: Vec3) -> Vec3:
    x, y, z = position
    return (round(x, 3), round(y, 3), round(z, 3))
