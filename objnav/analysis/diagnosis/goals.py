"""Finds a goal in a view: by the semantic sensor if possible, and otherwise by depth and its position."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Iterable, Iterator, Mapping

import numpy as np

from objnav.analysis.diagnosis.glances import Eyes, Glance
from objnav.analysis.diagnosis.kinds import is_of_kind, plain_name
from objnav.benchmarks.tasks import Target
from objnav.benchmarks.tasks.goals import GoalObject
from objnav.core.cameras import Camera
from objnav.core.geometry import Pose, bearing, vec3

_VIEW_RANGE = 1.0  # metres from an object's sides to its farthest viewpoints
_LEAST_RADIUS, _MOST_RADIUS = 0.25, 1.0  # metres, of the ball that stands for an object
_PLACE_RADIUS = 0.5  # metres, of the ball that stands for a place
_ABOVE_FLOOR = 0.05  # metres above an object's viewpoints; anything lower is taken to be the floor
_SURVEYS = 6  # viewpoints from which an object is looked at
_SURVEY_CAMERA = Camera(48, 64, 100)
_SURFACE_POINTS = 200  # that are kept for each object


class GoalFinder(ABC):
    is_approximate = True
    instances: frozenset[int] = frozenset()  # the goal's, in the scene's semantics

    @abstractmethod
    def masks(self, glance: Glance) -> Iterator[np.ndarray]:
        """Yield the pixels of each of the goal's objects that is in the view."""

    def distance(self, glance: Glance, pixels: np.ndarray) -> float:
        """The metres from the camera to the nearest of an object's pixels."""
        return float((glance.depth * glance.ray_lengths)[pixels].min())


def goal_finder(target: Target, goal_text: str, eyes: Eyes, camera_height: float) -> GoalFinder:
    if not target.goal_objects:
        return _PlaceFinder(np.array(target.points))
    categories = eyes.categories
    if all(_is_named_alike(each, categories.get(each.instance or 0)) for each in target.goal_objects):
        return _InstanceFinder(each.instance or 0 for each in target.goal_objects)
    # The episode file's ids are not the scene's, so find each object where the file says that it is.
    points, owners = np.array(target.points), np.array(target.objects)
    balls = [
        _Ball(each, points[owners == number], eyes, camera_height)
        for number, each in enumerate(target.goal_objects)
        if number in owners
    ]
    instances = [ball.identify(goal_text, categories) for ball in balls]
    return _InstanceFinder(instances) if all(instances) else _BallFinder(balls)


def _is_named_alike(goal: GoalObject, category: str | None) -> bool:
    return category is not None and plain_name(category) == plain_name(goal.name)


class _InstanceFinder(GoalFinder):
    is_approximate = False

    def __init__(self, instances: Iterable[int]) -> None:
        self.instances = frozenset(instances)

    def masks(self, glance: Glance) -> Iterator[np.ndarray]:
        masks = (glance.instances == instance for instance in self.instances)
        return (mask for mask in masks if mask.any())


class _Ball:
    """The space around an object's centre, and the surfaces in it that the object's viewpoints can see."""

    def __init__(self, goal: GoalObject, viewpoints: np.ndarray, eyes: Eyes, camera_height: float) -> None:
        self._centre, self._floor = np.array(goal.centre), float(np.median(viewpoints[:, 1]))
        farthest = np.linalg.norm((viewpoints - self._centre)[:, ::2], axis=1).max()
        self._radius = float(np.clip(farthest - _VIEW_RANGE, _LEAST_RADIUS, _MOST_RADIUS))
        points, instances = [], []
        for viewpoint in map(vec3, viewpoints[:: len(viewpoints) // _SURVEYS + 1]):
            eye = Pose(viewpoint, bearing(viewpoint, goal.centre)).raised(camera_height)
            glance = eyes.look(eye, _SURVEY_CAMERA)
            pixels = self.pixels(glance)
            points.append(glance.surface_points(pixels))
            instances.append(glance.instances[pixels])
        self._name, self._points, self._instances = (
            goal.name,
            np.concatenate(points),
            np.concatenate(instances),
        )
        self.surface = self._points[:: len(self._points) // _SURFACE_POINTS + 1]

    def pixels(self, glance: Glance) -> np.ndarray:
        """The pixels that show a surface inside the ball, other than the floor."""
        offsets = glance.rays * glance.depth[..., None] - glance.local(self._centre)
        pixels = (np.einsum("ijk,ijk->ij", offsets, offsets) < self._radius**2) & (glance.depth > 0)
        pixels[pixels] = glance.surface_points(pixels)[:, 1] > self._floor + _ABOVE_FLOOR
        return pixels

    def identify(self, goal_text: str, categories: Mapping[int, str]) -> int:
        """The instance of the right kind that lies nearest to the centre, or 0 if there is none."""
        found = np.unique(self._instances).tolist()
        alike = [each for each in found if is_of_kind(categories[each], (self._name, goal_text))]
        distances = np.linalg.norm(self._points - self._centre, axis=1)
        return min(alike, key=lambda each: distances[self._instances == each].mean(), default=0)


class _BallFinder(GoalFinder):
    def __init__(self, balls: list[_Ball]) -> None:
        self._balls = balls

    def masks(self, glance: Glance) -> Iterator[np.ndarray]:
        # A ball can reach through a wall, but the surfaces that its viewpoints see do not.
        return (ball.pixels(glance) for ball in self._balls if glance.shows(ball.surface).any())


class _PlaceFinder(GoalFinder):
    """A goal without objects is an imaginary ball that rests on the floor."""

    def __init__(self, points: np.ndarray) -> None:
        self._centres = points + np.array([0, _PLACE_RADIUS, 0])

    def masks(self, glance: Glance) -> Iterator[np.ndarray]:
        shown = glance.local(self._centres[glance.shows(self._centres)])
        if len(shown):
            centre = shown[np.linalg.norm(shown, axis=1).argmin()]
            misses = np.linalg.norm(glance.rays * centre[2] - centre, axis=-1)
            yield (misses < _PLACE_RADIUS) & (
                (glance.depth == 0) | (glance.depth > centre[2] - _PLACE_RADIUS)
            )

    def distance(self, glance: Glance, pixels: np.ndarray) -> float:
        return float(np.linalg.norm(glance.local(self._centres[glance.shows(self._centres)]), axis=1).min())
