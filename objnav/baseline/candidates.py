"""Objects that may be the goal, and the evidence for each."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import List, NamedTuple, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from .detection import Detection
from .floor_map import CELL
from .routes import Routes
from .view import View

_BOX_MARGIN = 0.15  # of a box's width and height, which is mostly background
_THICKNESS = 0.35
_OFF_THE_FLOOR = 0.1
_LEAST_POINTS = 8
_SAME_OBJECT = 0.3
_FAIR_RANGE = (1.0, 3.5)  # within which a detector that misses an object speaks against it
_MISS_WEIGHT = 0.5
_DOUBT = 1.0  # as if so many views had spoken against it, so that no single view convinces
_POSSIBLE, _LIKELY, _CONFIRMED = 0.12, 0.19, 0.55

_ARMS_LENGTH = 0.92  # the benchmark's is 1 m, and the object's points may be off
_FARTHEST_STAND = 1.3


class Sighting(NamedTuple):
    places: np.ndarray
    height: float
    confidence: float

    @property
    def centre(self) -> np.ndarray:
        return np.median(self.places, axis=0)


def locate(detection: Detection, view: View, level: float) -> Sighting | None:
    """Locate a detection on the map, or return None if it is out of the depth camera's range."""
    is_object = _is_within(detection, view) & (view.distances > 0) & (view.heights > level + _OFF_THE_FLOOR)
    if is_object.sum() >= _LEAST_POINTS and detection.mask is None:
        # A box also holds what is behind the object, and in its lower half what stands before it.
        rows = view.optics.rgb_y
        front = np.quantile(view.distances[is_object & (rows <= np.median(rows[is_object]))], 0.3)
        is_object &= abs(view.distances - front) < _THICKNESS
    is_object &= view.is_surface
    if is_object.sum() < _LEAST_POINTS:
        return None
    places = np.unique(np.rint(view.places[is_object] / CELL), axis=0) * CELL
    return Sighting(places, float(np.median(view.heights[is_object])), detection.confidence)


def far_place(detection: Detection, view: View) -> np.ndarray | None:
    """Return where the line of sight to a distant detection leaves the depth camera's range."""
    is_far = _is_within(detection, view) & view.is_far
    return np.median(view.places[is_far], axis=0) if is_far.any() else None


def _is_within(detection: Detection, view: View) -> np.ndarray:
    left, top, right, bottom = detection.box
    x, y = view.optics.rgb_x, view.optics.rgb_y
    margin = _BOX_MARGIN if detection.mask is None else 0
    inside = (abs(x - (left + right) / 2) < (right - left) * (0.5 - margin)) & (
        abs(y - (top + bottom) / 2) < (bottom - top) * (0.5 - margin)
    )
    if detection.mask is not None:
        inside[inside] = detection.mask[y[inside].astype(int), x[inside].astype(int)]
    return inside


@dataclass(eq=False)
class Candidate:
    sightings: list[Sighting] = field(default_factory=list)
    misses: int = 0
    is_visited: bool = False
    setbacks: int = 0  # times that the agent got stuck on the way

    @property
    def belief(self) -> float:
        support = sum(sighting.confidence for sighting in self.sightings)
        return support / (len(self.sightings) + _MISS_WEIGHT * self.misses + _DOUBT)

    @property
    def is_possible(self) -> bool:
        return self.belief > _POSSIBLE

    @property
    def is_likely(self) -> bool:
        return self.belief > _LIKELY

    @property
    def is_confirmed(self) -> bool:
        return self.belief > _CONFIRMED

    @property
    def is_worth_a_visit(self) -> bool:
        return self.is_confirmed or (self.is_likely and not self.is_visited)

    @property
    def clearest(self) -> Sighting:
        return max(self.sightings, key=lambda sighting: sighting.confidence * len(sighting.places))

    def gap_to(self, sighting: Sighting) -> float:
        known = self.clearest
        return float(
            min(
                cdist(known.centre[None], sighting.places).min(),
                cdist(sighting.centre[None], known.places).min(),
            )
        )

    def stands(self, routes: Routes) -> np.ndarray:
        """Return the places to stop at: as near to the object as possible, and not behind a wall."""
        floor, points = routes.floor, np.concatenate([self.clearest.places, self.sightings[-1].places])
        places = floor.places(routes.is_open & floor.around(self.clearest.centre, 2.5 * _FARTHEST_STAND))
        gaps = cdist(places, points)
        sight_lines = np.linspace(places, points[gaps.argmin(axis=1)], 30)[:-6]
        is_clear = ~floor.layers.wall[floor.cells(sight_lines)].any(axis=0)
        gap = np.where(is_clear, gaps.min(axis=1), np.inf)
        nearest = gap.min(initial=np.inf)
        return places[gap < min(max(_ARMS_LENGTH, nearest + 2 * CELL), _FARTHEST_STAND)]


class Candidates(List[Candidate]):
    def any_open_in(self, view: View) -> bool:
        """Whether the view shows a likely candidate that another detection could confirm or reject."""
        unsettled = (each.clearest for each in self if each.is_likely and not each.is_confirmed)
        return any(view.shows(known.centre, known.height, _THICKNESS) for known in unsettled)

    def add(self, view: View, sightings: Sequence[Sighting]) -> None:
        """Update the evidence. A view counts once for or against each candidate that it shows."""
        sighted = set()
        for sighting in sorted(sightings, key=lambda each: -each.confidence):
            candidate = min(self, key=lambda each: each.gap_to(sighting), default=None)
            if candidate is None or candidate.gap_to(sighting) > _SAME_OBJECT:
                candidate = Candidate()
                self.append(candidate)
            if candidate not in sighted:
                sighted.add(candidate)
                candidate.sightings.append(sighting)
        nearest, farthest = _FAIR_RANGE
        for candidate in set(self) - sighted:
            known = candidate.clearest
            if nearest < view.pose.distance_to(known.centre) < farthest:
                candidate.misses += view.shows(known.centre, known.height, _THICKNESS)
