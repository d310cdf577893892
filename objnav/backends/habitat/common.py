"""What both generations of habitat-sim do alike."""

from __future__ import annotations

import logging
import math
from abc import abstractmethod

import habitat_sim
import magnum
import numpy as np
from PIL import Image

from objnav.backends.habitat import egl
from objnav.backends.habitat.pathfinder import HabitatPathfinder
from objnav.backends.interface import Backend, Frame, Scene
from objnav.backends.navmeshes import shipped_file
from objnav.episodes import Episode, Goal
from objnav.errors import DataError
from objnav.geometry import Pose, heading_of, turn_rotation, vec3
from objnav.navmesh.files import NavmeshData, read_navmesh
from objnav.tasks import Action, Task

log = logging.getLogger(__name__)


class HabitatBackend(Backend):
    name = "habitat"
    _sim: habitat_sim.Simulator

    def __init__(self, task: Task, device: int) -> None:
        self.task = task
        self._device = device
        self._scene: Scene | None = None

    @abstractmethod
    def _load(self, episode: Episode, goal: Goal, scene: Scene) -> NavmeshData | None:
        """Begin an episode in another scene. Returns its navmesh, unless habitat kept the shipped one."""

    @abstractmethod
    def _start(self, episode: Episode, goal: Goal, scene: Scene) -> None:
        """Begin an episode in the loaded scene."""

    @abstractmethod
    def _act(self, action: Action) -> bool: ...

    def place(self, episode: Episode, goal: Goal, scene: Scene) -> None:
        self._tilts = 0
        if scene != self._scene:
            self._change_scene(episode, goal, scene)
        else:
            self._start(episode, goal, scene)

    def act(self, action: Action) -> bool:
        self._tilts += action.tilts
        return self._act(action)

    def turn(self, radians: float) -> None:
        # Not magnum's own rotation, whose sine rounds differently from one C library to the next.
        x, y, z, w = turn_rotation(radians)
        self._body.rotation = (
            self._body.rotation * magnum.Quaternion(magnum.Vector3(x, y, z), w)
        ).normalized()

    def pose(self) -> Pose:
        rotation, position = self._body.rotation, self._body.translation
        heading = heading_of((0.0, rotation.vector.y, 0.0, rotation.scalar))
        tilt = math.radians(self._tilts * self.task.tilt_angle)
        return Pose(vec3((position.x, position.y, position.z)), heading, tilt)

    def render(self, turn: float = 0.0) -> Frame:
        # Restoring the very same rotation leaves the rest of the episode bit for bit as it would have been.
        facing = self._body.rotation
        try:
            if turn:
                self.turn(turn)
            images = habitat_sim.Simulator.get_sensor_observations(self._sim)
        finally:
            self._body.rotation = facing
        return Frame(_without_alpha(images["rgb"]), np.ascontiguousarray(images["depth"]))

    def provenance(self) -> dict[str, str | None]:
        return {
            "simulator": f"habitat-sim {habitat_sim.__version__}",
            **egl.current_renderer(),
            "gpu": None if self._device == egl.CPU else str(self._device),
        }

    @property
    def _body(self) -> habitat_sim.SceneNode:
        return self._sim.agents[0].scene_node

    def _change_scene(self, episode: Episode, goal: Goal, scene: Scene) -> None:
        # Read first, since habitat crashes on some damaged navmeshes and passes over others.
        shipped = read_navmesh(shipped_file(scene.file)) if shipped_file(scene.file).is_file() else None
        log.info("Loading %s", scene.file)  # so that the log of a crash names it
        try:
            navmesh = self._load(episode, goal, scene) or shipped
            if navmesh is None:
                raise DataError(f"{shipped_file(scene.file)} is missing. Stage the scene again.")
        except (AssertionError, RuntimeError, ValueError) as error:
            self.close()
            raise DataError(f"habitat cannot load {scene.file}: {error}. Stage the scene again.") from error
        except DataError:
            self.close()
            raise
        self.navmesh, self.pathfinder, self._scene = navmesh, HabitatPathfinder(self._sim.pathfinder), scene


def _without_alpha(rgba: np.ndarray) -> np.ndarray:
    # Several times faster than numpy's strided copy.
    height, width, _ = rgba.shape
    image = Image.frombuffer("RGBX", (width, height), np.ascontiguousarray(rgba), "raw", "RGBX", 0, 1)
    return np.frombuffer(image.tobytes("raw", "RGB"), np.uint8).reshape(height, width, 3)
