"""Chooses the models that look for each goal. Those that need torch are imported only when they are used."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from objnav import Goal, ObjnavError, Observation

from ..detection import Detection, Detector, SemanticDetector
from .words import subject_of

if TYPE_CHECKING:
    from .recognition import Recogniser

_MOST_DETECTIONS = 3  # of one view, since each costs a second opinion


class Spotter:
    """The detector looks for a lone category, and the recogniser for any other goal."""

    def __init__(self, detector: str | Detector, text_detector: str, vlm: str | None, dtype: str) -> None:
        self._text_detector, self._dtype = text_detector, dtype
        self._has_own_detector = not isinstance(detector, str)
        self._recogniser: Recogniser | None = None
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

    @property
    def revisions(self) -> dict[str, str]:
        models = self._detector, self._vlm, self._recogniser
        return {name: commit for each in models for name, commit in getattr(each, "revisions", {}).items()}

    def look_for(self, goal: Goal, *, is_lone_category: bool) -> None:
        self._subject = subject_of(goal)
        detector_will_do = is_lone_category or self._has_own_detector or not self._vlm
        self._uses_detector = detector_will_do and goal.image is None
        if not self._uses_detector:
            self._loaded_recogniser().look_for(goal)

    def detect(self, observation: Observation) -> list[Detection]:
        if not self._uses_detector:
            return self._loaded_recogniser().detect(observation)
        found = sorted(self._detector.detect(observation, self._subject), key=lambda each: -each.confidence)
        return [self._with_second_opinion(observation, each) for each in found[:_MOST_DETECTIONS]]

    def _with_second_opinion(self, observation: Observation, detection: Detection) -> Detection:
        if not self._vlm:
            return detection
        agreement = self._vlm.agreement(observation.rgb, detection, self._subject)
        return detection._replace(confidence=detection.confidence * math.sqrt(agreement))

    def _loaded_recogniser(self) -> Recogniser:
        if not self._vlm:
            raise ObjnavError("To match a photograph, the baseline needs its vlm. Use the default settings.")
        if self._recogniser is None:
            from .boxes import BoxFinder
            from .recognition import Recogniser

            self._recogniser = Recogniser(BoxFinder(self._text_detector, self._dtype), self._vlm)
        return self._recogniser
