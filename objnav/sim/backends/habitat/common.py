"""The code that habitat-sim 0.2.4 and 0.1.7 share."""

from __future__ import annotations

import contextlib
import json
import logging
import tempfile
from abc import abstractmethod
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

import habitat_sim
import magnum
import numpy as np

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import Action, Target, Task, sensed_depth
from objnav.benchmarks.tasks.settings import HABITAT_017
from objnav.core.cameras import CameraView
from objnav.core.errors import DataError
from objnav.core.geometry import Pose, Vec3, heading_of, turn_rotation, vec3
from objnav.sim.backends.habitat import egl
from objnav.sim.backends.habitat.cameras import render_with_spare_camera
from objnav.sim.backends.habitat.navmesh_cache import BuildingOnce
from objnav.sim.backends.habitat.pathfinder import HabitatPathfinder
from objnav.sim.backends.habitat.pixels import without_alpha
from objnav.sim.backends.habitat.texture_errors import requiring_textures
from objnav.sim.backends.interface import Backend, Frame, Semantics
from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.scenes.annotations import Annotations, read_annotations
from objnav.sim.scenes.checks import check_for_habitat
from objnav.sim.scenes.glb import read_glb
from objnav.sim.scenes.navmeshes import shipped_file
from objnav.sim.scenes.orientation import check_configs, check_not_black, stage_defaults
from objnav.sim.scenes.scene import Scene

log = logging.getLogger(__name__)


class _Annotated(NamedTuple):
    scene: Scene
    annotations: Annotations
    folder: tempfile.TemporaryDirectory[str]  # holds a dataset config that names them

    @property
    def config(self) -> Path:
        return Path(self.folder.name, "annotated.scene_dataset_config.json")


class HabitatBackend(Backend):
    name = "habitat"
    _sim: BuildingOnce

    def __init__(self, task: Task, device: int) -> None:
        self.task = task
        self._device = device
        self._scene: Scene | None = None
        self._annotated: _Annotated | None = None

    @abstractmethod
    def _load(self, episode: Episode, target: Target, scene: Scene) -> None:
        """Begin an episode in another scene, with a semantic sensor if it is `_annotated`."""

    @abstractmethod
    def _start(self, episode: Episode, target: Target, scene: Scene) -> None:
        """Begin an episode in the loaded scene."""

    @abstractmethod
    def _act(self, action: Action) -> bool: ...

    def place(self, episode: Episode, target: Target, scene: Scene) -> None:
        self._tilts = 0
        if scene != self._scene:
            self._change_scene(episode, target, scene)
        else:
            self._start(episode, target, self._as_loaded(scene))

    def act(self, action: Action) -> bool:
        self._tilts += action.tilts
        return self._act(action)

    def advance(self, metres: float) -> bool:
        move = habitat_sim.ActuationSpec(metres)
        return bool(self._sim.agents[0].controls.action(self._body, "move_forward", move, apply_filter=True))

    def put(self, position: Vec3) -> None:
        self._body.translation = magnum.Vector3(*position)

    def turn(self, radians: float) -> None:
        # Not magnum's own rotation, whose sine rounds differently from one C library to the next.
        x, y, z, w = turn_rotation(radians)
        self._body.rotation = (
            self._body.rotation * magnum.Quaternion(magnum.Vector3(x, y, z), w)
        ).normalized()

    def pose(self) -> Pose:
        rotation, position = self._body.rotation, self._body.translation
        heading = heading_of((0.0, rotation.vector.y, 0.0, rotation.scalar))
        tilt = self.task.tilt_after(self._tilts)
        return Pose(vec3((position.x, position.y, position.z)), heading, tilt)

    def render(self, turn: float = 0.0, cameras: Sequence[str] = Frame._fields) -> Frame:
        with self._turned(turn) if turn else contextlib.nullcontext():
            drawn = dict(zip(cameras, self._draw(*cameras)))
        rgb: Any = without_alpha(drawn["rgb"]) if "rgb" in drawn else None
        depth: Any = sensed_depth(drawn["depth"], self.task) if "depth" in drawn else None
        return Frame(rgb, depth)

    def render_view(self, view: CameraView) -> Frame:
        rgba = render_with_spare_camera(self._sim, habitat_sim.SensorType.COLOR, view, self.task)
        depth = render_with_spare_camera(self._sim, habitat_sim.SensorType.DEPTH, view, self.task)
        return Frame(np.ascontiguousarray(rgba[..., :3]), depth)

    def load_semantics(self) -> bool:
        """Prepare the semantics.

        Habitat loads sensors and semantic meshes only at start-up, so this closes it.
        """
        if self._annotated or self._scene is None:
            return False
        if self.task.habitat == HABITAT_017:
            raise DataError("habitat-sim 0.1.7 cannot read HM3D's semantics. Add --set simulator=0.2.4.")
        scene = self._scene
        annotated = _Annotated(scene, read_annotations(scene.file), tempfile.TemporaryDirectory())
        defaults = {
            **stage_defaults(scene.read_for(self.task)),
            "semantic_asset": str(annotated.annotations.mesh),
            "semantic_descriptor_filename": str(annotated.annotations.table),
            "has_semantic_textures": bool(read_glb(annotated.annotations.mesh).document.get("textures")),
        }
        unlit = {"default_attributes": {"default_lighting": "no_lights"}}
        annotated.config.write_text(
            json.dumps({"stages": {"default_attributes": defaults}, "scene_instances": unlit})
        )
        self.close()
        self._annotated = annotated
        return True

    def semantics(self) -> Semantics:
        assert self._annotated, "`load_semantics` comes first"
        (ids,) = self._draw("semantic")
        return Semantics(ids.astype(np.int32), self._annotated.annotations.categories)

    def provenance(self) -> dict[str, str | None]:
        return {
            "simulator": f"habitat-sim {habitat_sim.__version__}",
            **egl.current_renderer(),
            "gpu": None if self._device == egl.CPU else str(self._device),
        }

    @property
    def _body(self) -> habitat_sim.SceneNode:
        return self._sim.agents[0].scene_node

    @contextlib.contextmanager
    def _turned(self, radians: float) -> Iterator[None]:
        # Restoring the very same rotation leaves the rest of the episode bit for bit as it would have been.
        facing = self._body.rotation
        self.turn(radians)
        try:
            yield
        finally:
            self._body.rotation = facing

    def _draw(self, *names: str) -> list[np.ndarray]:
        """Render sensors, and return views of habitat's own buffers. They are valid until the next render."""
        sensors = [self._sim._sensors[name] for name in names]
        for sensor in sensors:
            sensor.draw_observation()
        return [sensor.get_observation() for sensor in sensors]

    def _as_loaded(self, scene: Scene) -> Scene:
        config = self._annotated.config if self._annotated else scene.read_for(self.task).dataset_config
        return scene._replace(dataset_config=config)

    def _change_scene(self, episode: Episode, target: Target, scene: Scene) -> None:
        if self._annotated and self._annotated.scene != scene:
            self.close()
        BuildingOnce.wanted = scene.read_for(self.task), self.task.body
        # Read first, since habitat crashes on some damaged navmeshes and ignores others.
        shipped = read_navmesh(shipped_file(scene.file)) if shipped_file(scene.file).is_file() else None
        log.info("Loading %s", scene.file)  # so that the log of a crash names it
        try:
            check_configs(scene.read_for(self.task))
            check_not_black(scene.read_for(self.task), self.task.habitat)
            harmless_failures = check_for_habitat(scene.file, self.task.habitat)
            with requiring_textures(scene.file, harmless_failures):
                self._load(episode, target, self._as_loaded(scene))
            navmesh = self._sim.rebuilt_navmesh or shipped
            if navmesh is None:
                raise DataError(f"{shipped_file(scene.file)} is missing. Stage the scene again.")
        except (AssertionError, RuntimeError, ValueError) as error:
            self.close()
            raise DataError(f"habitat cannot load {scene.file}: {error}. Stage the scene again.") from error
        except DataError:
            self.close()
            raise
        self.navmesh, self.pathfinder, self._scene = navmesh, HabitatPathfinder(self._sim.pathfinder), scene
        for sensor in self._sim._sensors.values():
            sensor._noise_model = np.asarray  # stock's adds no noise either, but makes a copy

    def close(self) -> None:
        self._unload()
        if self._annotated:
            self._annotated.folder.cleanup()
        self._scene = self._annotated = None

    @abstractmethod
    def _unload(self) -> None:
        """Free the simulator, if there is one."""
