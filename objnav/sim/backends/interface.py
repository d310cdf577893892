"""What a simulator must do. Everything above this interface is written once."""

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
    """One simulator for one task. Make every call, `close` too, from the thread that created it.

    `place` comes before all else. The caller keeps the step budget and applies the task's rules.
    """

    name: ClassVar[str]
    task: Task
    navmesh: NavmeshData  # the one being walked on
    pathfinder: Pathfinder  # over that navmesh; asking it never changes a score

    @abstractmethod
    def place(self, episode: Episode, target: Target, scene: Scene) -> None:
        """Start `episode` afresh at exactly its start pose, with the cameras at their first pitch.

        Habitat crashes on some damaged scenes, so give it only those that passed `check_scene`. Raises
        `DataError` for a file that cannot be used, after which only `place` and `close` are valid.
        """

    @abstractmethod
    def act(self, action: Action) -> bool:
        """Take one primitive without rendering or measuring, and say whether it collided."""

    @abstractmethod
    def advance(self, metres: float) -> bool:
        """Do what FORWARD does, but over any length."""

    @abstractmethod
    def measure_to(self, target: Target, start: Vec3) -> None:
        """From now on, measure the distance to another target. Its first measure is from `start`."""

    @abstractmethod
    def measure(self, position: Vec3) -> None:
        """Take the measures of a primitive that ended here, however long ago.

        Habitat's distance depends on its earlier ones, so they are stock's only if taken for each, in order.
        """

    @abstractmethod
    def turn(self, radians: float) -> None:
        """Turn left on the spot. This is no primitive, and no measure sees it."""

    @abstractmethod
    def pose(self) -> Pose:
        """The body's position and heading, and the camera's tilt."""

    @abstractmethod
    def render(self, turn: float = 0.0, cameras: Sequence[str] = Frame._fields) -> Frame:
        """New arrays of the view `turn` radians to the left. Changes nothing. Other `cameras` may be None."""

    @abstractmethod
    def render_view(self, view: CameraView) -> Frame:
        """Render any camera at any pose in the scene. Its depth has no limits. This changes nothing."""

    @abstractmethod
    def load_semantics(self) -> bool:
        """Get ready for `semantics` in this scene. Says whether its episode must now be placed again.

        Raises `DataError`, and changes nothing, if the scene has none that can be read.
        """

    @abstractmethod
    def semantics(self) -> Semantics: ...

    @abstractmethod
    def distance_to_goal(self) -> float:
        """As last measured. Infinite when there is no path, or no goal."""

    def stock_metrics(self) -> dict[Metric, float]:
        """Those that habitat itself measures here, as last measured."""
        return {}

    @abstractmethod
    def provenance(self) -> dict[str, str | None]:
        """The versions and the renderer behind the results."""

    @abstractmethod
    def close(self) -> None:
        """Free the simulator. Closing twice is harmless."""
