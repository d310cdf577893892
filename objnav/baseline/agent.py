"""The agent's main loop: update the maps, look for the goal, and act."""

from __future__ import annotations

import math

from objnav import Action, Agent, Briefing, ObjnavError, Observation

from .candidates import far_place, locate
from .detection import Detection, Detector, SemanticDetector
from .drawing import detections_picture, map_picture
from .search import Search
from .view import Optics, View

# The models are slow, and a repeated view is no new evidence. So a view must differ by so far or so much.
_NEW_VIEW = (1.3, math.radians(70))
_NEW_VIEW_OF_A_CANDIDATE = (0.4, math.radians(20))
_NEW_AREA = 0.8  # square metres; a view that shows so much for the first time is always new
_MOST_DETECTIONS = 3  # of one view, since each costs a second opinion
_MAP_EVERY = 5  # steps


class Baseline(Agent):
    """Explores one floor after another, until several views agree on the goal."""

    depth_units = "metres"

    def __init__(
        self,
        detector: str | Detector = "facebook/detr-resnet-50",
        text_detector: str = "google/owlvit-base-patch32",
        vlm: str | None = "google/siglip-base-patch16-224",
        dtype: str = "float32",
    ) -> None:
        """`detector` may also be "semantic", which needs no second opinion, and so no torch."""
        self._vlm = None
        if vlm and detector != "semantic":
            from .models import VisionLanguageModel

            self._vlm = VisionLanguageModel(vlm, dtype)
        if detector == "semantic":
            detector = SemanticDetector()
        elif isinstance(detector, str):
            from .models import ModelDetector

            detector = ModelDetector(detector, text_detector, dtype)
        self._detector: Detector = detector

    def model_revisions(self) -> dict[str, str]:
        return {**getattr(self._detector, "revisions", {}), **getattr(self._vlm, "revisions", {})}

    def reset(self, episode: Briefing) -> None:
        if episode.object_category is None:
            raise ObjnavError("The baseline looks for objects. Give it an ObjectNav or OVON --dataset.")
        self._goal, self._notes = episode.object_category, episode.notes
        self._optics, self._search = Optics(episode), Search(episode)
        self._actions = self._search.steering.look_around()

    def act(self, observation: Observation) -> Action:
        search, steering = self._search, self._search.steering
        view = View(observation, self._optics, steering.tilt, search.terrain.feet)
        search.add(view)
        if steering.feel(search.map, view.pose):
            self._notes.count("collisions")
        if not search.climb and self._is_worth_inspecting(view):
            self._inspect(observation, view)
        self._actions = self._actions or search.plan(view.pose)
        action = self._actions.pop(0)
        steering.take(action)
        if observation.step_count % _MAP_EVERY == 0 or action == Action.STOP:
            candidates = [] if search.climb else search.floor.candidates
            self._notes.image("map", map_picture(search.map, view.pose, candidates, steering.target))
        return action

    def _is_worth_inspecting(self, view: View) -> bool:
        floor = self._search.floor
        if floor.map.uninspected_area(view) > _NEW_AREA:
            return True
        limits = _NEW_VIEW_OF_A_CANDIDATE if floor.candidates.any_open_in(view) else _NEW_VIEW
        return not any(view.pose.is_like(earlier, *limits) for earlier in floor.inspected)

    def _inspect(self, observation: Observation, view: View) -> None:
        floor = self._search.floor
        floor.inspected.append(view.pose)
        floor.map.mark_inspected(view)
        self._notes.count("views inspected")
        found = sorted(self._detector.detect(observation, self._goal), key=lambda each: -each.confidence)
        detections = [self._with_second_opinion(observation, each) for each in found[:_MOST_DETECTIONS]]
        sightings = []
        for detection in detections:
            if sighting := locate(detection, view, floor.map.level):
                sightings.append(sighting)
            elif (place := far_place(detection, view)) is not None:
                floor.map.add_promise(place, detection.confidence)
        floor.candidates.add(view, sightings)
        if detections:
            self._notes.image("detections", detections_picture(observation.rgb, detections))

    def _with_second_opinion(self, observation: Observation, detection: Detection) -> Detection:
        if not self._vlm:
            return detection
        agreement = self._vlm.agreement(observation.rgb, detection, self._goal)
        return detection._replace(confidence=detection.confidence * math.sqrt(agreement))
