"""Recognises a goal that is a category, a description or a photograph, in new views and in old ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
import torch

from objnav import Goal, Observation

from ..detection import Box, Detection
from .boxes import BoxFinder, Patches
from .models import HOUSEHOLD, VisionLanguageModel, in_words
from .words import subject_of

_THINGS = (*HOUSEHOLD, "bookcase", "coffee table", "dresser", "nightstand", "stove", "wardrobe")
_ROOMS = ("bathroom", "bedroom", "dining room", "hallway", "kitchen", "laundry", "living room", "office")
_SURE_SCORE = 0.15  # of the detector
_UNLIKE, _ALIKE = 0.76, 0.9  # the similarity of a box to the photograph's
_BOXES_IN_A_PHOTOGRAPH, _NAMES_OF_A_PHOTOGRAPH = 8, 3
_OFF_CENTRE = 0.15  # of the photograph's size; a box whose middle is so far aside counts for much less
_LEAST_FIT = 0.6  # an object in the wrong surroundings keeps this share of its confidence


@dataclass
class _Impression:
    """The models' work on one view. It does not depend on the goal, so it serves for later goals too."""

    rgb: np.ndarray
    patches: Patches
    embeddings: dict[Box, torch.Tensor] = field(default_factory=dict)


class Recogniser:
    def __init__(self, finder: BoxFinder, vlm: VisionLanguageModel) -> None:
        self._finder, self._vlm = finder, vlm
        self.revisions = finder.revisions
        self._impressions: WeakKeyDictionary[Observation, _Impression] = WeakKeyDictionary()

    def look_for(self, goal: Goal) -> None:
        self._description = goal.text if goal.kind == "description" else None
        self._photographed = None if goal.image is None else self._main_object(goal.image)
        if self._photographed is None:
            self._names = [in_words(subject_of(goal))]
        else:
            likeliest = self._vlm.chances(self._photographed, _THINGS).argsort(descending=True)
            self._names = [_THINGS[index] for index in likeliest[:_NAMES_OF_A_PHOTOGRAPH]]

    def detect(self, observation: Observation) -> list[Detection]:
        if observation not in self._impressions:
            self._impressions[observation] = _Impression(observation.rgb, self._finder.look(observation.rgb))
        seen = self._impressions[observation]
        found = self._finder.find(seen.patches, self._names)
        return [each._replace(confidence=self._confidence(seen, each)) for each in found]

    def _confidence(self, seen: _Impression, detection: Detection) -> float:
        embedding = self._embedding(seen, detection.box)
        if self._photographed is not None:
            return float(np.interp(float(embedding @ self._photographed), (_UNLIKE, _ALIKE), (0, 1)))
        agreement = self._vlm.agreement_of(embedding, self._names[0], _THINGS)
        confidence = math.sqrt(min(detection.confidence / _SURE_SCORE, 1) * agreement)
        return confidence * self._fit(seen, self._description) if self._description else confidence

    def _fit(self, seen: _Impression, description: str) -> float:
        """Judge a whole view against the description, and against the same object in other rooms."""
        elsewhere = [f"{self._names[0]} in the {room}" for room in _ROOMS if room not in description]
        height, width, _ = seen.rgb.shape
        chances = self._vlm.chances(self._embedding(seen, (0, 0, width, height)), [description, *elsewhere])
        return _LEAST_FIT + (1 - _LEAST_FIT) * math.sqrt(chances[0] / chances.max())

    def _embedding(self, seen: _Impression, box: Box) -> torch.Tensor:
        if box not in seen.embeddings:
            seen.embeddings[box] = self._vlm.embedding(seen.rgb, box)
        return seen.embeddings[box]

    def _main_object(self, photograph: np.ndarray) -> torch.Tensor:
        """Embed the object that a photograph is of, which is large and in the middle."""
        height, width, _ = photograph.shape

        def prominence(detection: Detection) -> float:
            left, top, right, bottom = np.divide(detection.box, (width, height, width, height))
            aside = math.hypot(left + right - 1, top + bottom - 1) / 2
            size = math.sqrt((right - left) * (bottom - top))
            return float(size * math.exp(-((aside / _OFF_CENTRE) ** 2)) * detection.confidence**0.3)

        middle = Detection((width // 4, height // 4, 3 * width // 4, 3 * height // 4), 1e-4)
        found = self._finder.find(self._finder.look(photograph), _THINGS, _BOXES_IN_A_PHOTOGRAPH)
        return self._vlm.embedding(photograph, max([middle, *found], key=prominence).box)
