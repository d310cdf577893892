"""The agent's main loop: update the maps, look for the goal, and act."""

from __future__ import annotations

import math
from collections import deque

from objnav import Action, Agent, Briefing, Goal, ObjnavError, Observation

from .candidates import far_place, locate
from .detection import Detection, Detector
from .drawing import detections_picture, map_picture
from .perception.spotter import Spotter
from .search import Search
from .view import Optics, View

# The models are slow, and a repeated view is no new evidence. So a view must differ by so far or so much.
_NEW_VIEW = (1.3, math.radians(70))
_NEW_VIEW_OF_A_CANDIDATE = (0.4, math.radians(20))
_NEW_AREA = 0.8  # square metres; a view that shows so much for the first time is always new
_MAP_EVERY = 5  # steps
_STEPS_FOR_A_GOAL = 300  # of several
_REMEMBERED_VIEWS = 300  # each takes about 2 MB
_LEAST_STAIR = 0.15  # a body that climbs less cannot take stairs


class Baseline(Agent):
    """Explores one floor after another, until several views agree on the goal."""

    depth_units = "metres"

    def __init__(
        self,
        detector: str | Detector = "facebook/detr-resnet-50",
        text_detector: str = "google/owlvit-base-patch32",
        vlm: str | None = "google/siglip-base-patch16-224",
        dtype: str = "float32",
        memory: bool = True,
    ) -> None:
        """`detector` may also be "semantic", which needs no second opinion, and so no torch."""
        self._spotter = Spotter(detector, text_detector, vlm, dtype)
        self._has_memory = memory

    def model_revisions(self) -> dict[str, str]:
        return self._spotter.revisions

    def reset(self, episode: Briefing) -> None:
        if episode.instruction is not None:
            raise ObjnavError("The baseline looks for objects, and cannot follow a route. Change --dataset.")
        self._episode, self._notes, self._optics = episode, episode.notes, Optics(episode)
        self._goal: Goal | None = None
        self._actions: list[Action] = []
        self._remembered: deque[tuple[Observation, float, float]] = deque(maxlen=_REMEMBERED_VIEWS)

    def act(self, observation: Observation) -> int:
        if observation.goal != self._goal:
            self._begin_goal(observation.goal, observation.step_count)
        search, steering = self._search, self._search.steering
        view = View(observation, self._optics, steering.tilt, search.terrain.feet)
        search.add(view)
        if steering.feel(search.map, view.pose):
            self._notes.count("collisions")
        if not search.climb and self._is_worth_inspecting(view):
            self._notes.count("views inspected")
            if detections := self._inspect(observation, view):
                self._notes.image("detections", detections_picture(observation.rgb, detections))
            if self._has_memory and self._episode.goal_count > 1:
                self._remembered.append((observation, steering.tilt, view.feet))
        self._actions = self._actions or search.plan(view.pose)
        action = self._actions.pop(0)
        steering.take(action)
        if observation.step_count % _MAP_EVERY == 0 or action == Action.STOP:
            candidates = [] if search.climb else search.floor.candidates
            self._notes.image("map", map_picture(search.map, view.pose, candidates, steering.target))
        return self._episode.task.closing_action if action == Action.STOP else action

    def _begin_goal(self, goal: Goal, step: int) -> None:
        """Search the remembered views for the new goal, before taking another step."""
        episode, task = self._episode, self._episode.task
        self._goal, is_lone_category = goal, episode.object_category is not None
        self._spotter.look_for(goal, is_lone_category=is_lone_category)
        if goal.index == 0 or not self._has_memory:
            # The benchmarks with photographs or several goals keep each episode on one floor.
            takes_stairs = is_lone_category and task.navmesh_climb >= _LEAST_STAIR
            self._search = Search(episode, takes_stairs=takes_stairs)
            self._actions = self._search.steering.look_around()
        if episode.goal_count > 1:
            fair_share = (task.max_steps - step) // (episode.goal_count - goal.index)
            self._search.begin_goal(min(fair_share, task.max_goal_steps or fair_share, _STEPS_FOR_A_GOAL))
        for observation, tilt, feet in self._remembered:
            self._inspect(observation, View(observation, self._optics, tilt, feet))

    def _is_worth_inspecting(self, view: View) -> bool:
        floor = self._search.floor
        if floor.map.uninspected_area(view) > _NEW_AREA:
            return True
        limits = _NEW_VIEW_OF_A_CANDIDATE if floor.candidates.any_open_in(view) else _NEW_VIEW
        return not any(view.pose.is_like(earlier, *limits) for earlier in floor.inspected)

    def _inspect(self, observation: Observation, view: View) -> list[Detection]:
        floor = self._search.floor
        floor.inspected.append(view.pose)
        floor.map.mark_inspected(view)
        detections = self._spotter.detect(observation)
        sightings = []
        for detection in detections:
            if sighting := locate(detection, view, floor.map.level):
                sightings.append(sighting)
            elif (place := far_place(detection, view)) is not None:
                floor.map.add_promise(place, detection.confidence)
        floor.candidates.add(view, sightings)
        return detections
