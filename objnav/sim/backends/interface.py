"""The interface that every simulator implements. All code above it is shared by the backends."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, Mapping, NamedTuple, Sequence

import numpy as np

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import Action, Metric, Target, Task
from objnav.core.cameras import CameraView
from objnav.core.geometry import Pose, Vec3
from objnav.sim.navmesh.files import NavmeshData
from objnav.sim.navmesh.pathfinder import Pathfinder
from objnav.sim.scenes.scene import Scene


class Frame(NamedTuple):
    rgb: np.ndarray  # uint8, (height, width, 3)
    depth: np.ndarray  # float32, (height, width): metres along the camera's axis, after `sensed_depth`


class Semantics(NamedTuple):
    ids: np.ndarray  # int32, as the RGB frame: each pixel's instance, or 0
    categories: Mapping[int, str]  # by instance


class Backend(ABC):
    """One simulator for one task. Make every call, including `close`, from the thread that created it.

    Call `place` first. The caller enforces the step budget and applies the task's rules.
    """

    name: ClassVar[str]
    task: Task
    navmesh: NavmeshData  # the one being walked on
    pathfinder: Pathfinder  # over that navmesh; asking it never changes a score

    @abstractmethod
    def place(self, episode: Episode, target: Target, scene: Scene) -> None:
        """Start `episode` at exactly its start pose, with the cameras at their initial pitch.

        Habitat crashes on some damaged scenes, so pass only scenes that passed `check_scene`. Raises
        `DataError` for a file that cannot be used, after which only `place` and `close` are valid.
        """

    @abstractmethod
    def act(self, action: Action) -> bool:
        """Take one primitive action without rendering or measuring, and return whether it collided."""

    @abstractmethod
    def advance(self, metres: float) -> bool:
        """Move as FORWARD does, but by any distance."""

    @abstractmethod
    def put(self, position: Vec3) -> None:
        """Move the body to a point of the navmesh, without turning it."""

    @abstractmethod
    def measure_to(self, target: Target, start: Vec3) -> None:
        """From now on, measure the distance to another target. The first measurement is from `start`."""

    @abstractmethod
    def measure(self, position: Vec3) -> None:
        """Update the measures for a past action that ended at this position.

        Habitat's distance depends on its earlier queries, so call this for every action, in order, to get
        stock habitat's values.
        """

    @abstractmethod
    def turn(self, radians: float) -> None:
        """Turn left on the spot. This is not a primitive action, and does not affect any measure."""

    @abstractmethod
    def pose(self) -> Pose:
        """The body's position and heading, and the camera's tilt."""

    @abstractmethod
    def render(self, turn: float = 0.0, cameras: Sequence[str] = Frame._fields) -> Frame:
        """Render the view `turn` radians to the left, without moving.

        Cameras not in `cameras` may be None.
        """

    @abstractmethod
    def render_view(self, view: CameraView) -> Frame:
        """Render any camera at any pose in the scene. Its depth has no limits. This changes nothing."""

    @abstractmethod
    def load_semantics(self) -> bool:
        """Prepare for `semantics` in this scene, and return whether the episode must be placed again.

        Raises `DataError`, and changes nothing, if the scene has no readable semantics.
        """

    @abstractmethod
    def semantics(self) -> Semantics: ...

    @abstractmethod
    def distance_to_goal(self) -> float:
        """Return the last measured distance. It is infinite if there is no path or no goal."""

    def stock_metrics(self) -> dict[Metric, float]:
        """Return the latest values of the metrics that habitat itself measures."""
        return {}

    @abstractmethod
    def provenance(self) -> dict[str, str | None]:
        """The versions and the renderer behind the results."""

    @abstractmethod
    def close(self) -> None:
        """Free the simulator. Closing twice is harmless."""
