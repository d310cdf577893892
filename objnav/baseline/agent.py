"""The agent's main loop: update the map, query the models, and act."""

from __future__ import annotations

import math

from objnav import Action, Agent, Briefing, ObjnavError, Observation

from .candidates import locate
from .detection import Detection, Detector, SemanticDetector
from .drawing import detections_picture, map_picture
from .search import Search
from .view import Optics, Pose, View

# The models are slow, and a repeated view is no new evidence. So a view must differ by so far or so much.
_NEW_VIEW = (0.9, math.radians(50))
_NEW_VIEW_OF_A_CANDIDATE = (0.4, math.radians(20))
_NEW_FLOOR = 2.0  # square metres, for which a view is rated
_MOST_DETECTIONS = 2  # of one view, since each costs a second opinion
_MAP_EVERY = 5  # steps


class Baseline(Agent):
    """Explores the frontiers that look most promising, until several views agree on the goal."""

    depth_units = "metres"

    def __init__(
        self,
        detector: str | Detector = "facebook/detr-resnet-50",
        text_detector: str = "google/owlvit-base-patch32",
        vlm: str | None = "google/siglip-base-patch16-224",
        dtype: str = "float32",
    ) -> None:
        """`detector` may also be "semantic".

        With that detector and no `vlm`, the agent does not need torch.
        """
        if detector == "semantic":
            detector = SemanticDetector()
        elif isinstance(detector, str):
            from .models import ModelDetector

            detector = ModelDetector(detector, text_detector, dtype)
        self._detector: Detector = detector
        self._vlm = None
        if vlm:
            from .models import VisionLanguageModel

            self._vlm = VisionLanguageModel(vlm, dtype)

    def model_revisions(self) -> dict[str, str]:
        return {**getattr(self._detector, "revisions", {}), **getattr(self._vlm, "revisions", {})}

    def reset(self, episode: Briefing) -> None:
        if episode.object_category is None:
            raise ObjnavError("The baseline looks for objects. Give it an ObjectNav or OVON --dataset.")
        self._goal, self._notes = episode.object_category, episode.notes
        self._optics, self._search = Optics(episode), Search(episode)
        self._inspected: list[Pose] = []
        self._actions = self._search.steering.look_around()

    def act(self, observation: Observation) -> Action:
        search, view = self._search, View(observation, self._optics)
        new_floor = search.floor.add(view)
        if search.steering.feel(search.floor, view.pose):
            self._notes.count("collisions")
        if self._vlm and new_floor > _NEW_FLOOR and not search.candidates.any_confirmed:
            search.floor.add_promise(view, self._vlm.promise(view.rgb, self._goal))
        if self._is_worth_inspecting(view):
            self._inspect(observation, view)
        self._actions = self._actions or search.plan(view.pose, observation.step_count)
        action = self._actions.pop(0)
        if observation.step_count % _MAP_EVERY == 0 or action == Action.STOP:
            self._notes.image("map", map_picture(search.floor, view.pose, search.candidates, search.target))
        return action

    def _is_worth_inspecting(self, view: View) -> bool:
        limits = _NEW_VIEW_OF_A_CANDIDATE if self._search.candidates.any_open_in(view) else _NEW_VIEW
        return not any(view.pose.is_like(earlier, *limits) for earlier in self._inspected)

    def _inspect(self, observation: Observation, view: View) -> None:
        self._inspected.append(view.pose)
        self._notes.count("views inspected")
        detections = sorted(self._detector.detect(observation, self._goal), key=lambda each: -each.confidence)
        judged, sightings = [], []
        for detection in detections[:_MOST_DETECTIONS]:
            detection = self._with_second_opinion(view, detection)
            judged.append(detection)
            if sighting := locate(detection, view):
                sightings.append(sighting)
            else:  # it is too far to place, so explore that way
                self._search.floor.add_promise(view, detection.confidence)
        self._search.candidates.add(view, sightings)
        if judged:
            self._notes.image("detections", detections_picture(view.rgb, judged))

    def _with_second_opinion(self, view: View, detection: Detection) -> Detection:
        if not self._vlm or isinstance(self._detector, SemanticDetector):
            return detection
        agreement = self._vlm.agreement(view.rgb, detection, self._goal)
        return detection._replace(confidence=detection.confidence * math.sqrt(agreement))
