"""The detector interface, and a detector that reads the simulator's ground-truth labels."""

from __future__ import annotations

from typing import NamedTuple, Protocol, Tuple

import numpy as np
from scipy import ndimage

from objnav import Observation

_LEAST_SHARE = 0.001  # of the frame

Box = Tuple[int, int, int, int]  # left, top, right and bottom, in pixels of `rgb`


class Detection(NamedTuple):
    box: Box
    confidence: float  # from 0 to 1
    mask: np.ndarray | None = None  # of the whole frame, if the detector segments


class Detector(Protocol):
    def detect(self, observation: Observation, goal: str) -> list[Detection]:
        """Return every instance of the goal that may be in view."""


class SemanticDetector:
    """A perfect detector, which isolates failures of the search. Its use is recorded as an aid."""

    def detect(self, observation: Observation, goal: str) -> list[Detection]:
        found = []
        for number, window in enumerate(ndimage.find_objects(observation.semantic), 1):
            if window and observation.instances.get(number) == goal:
                mask, (rows, columns) = observation.semantic == number, window
                if mask.mean() > _LEAST_SHARE:
                    found.append(Detection((columns.start, rows.start, columns.stop, rows.stop), 1.0, mask))
        return found
