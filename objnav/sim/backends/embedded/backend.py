"""Reproduces habitat's moves and measures on its navmesh files. The CPU renderer loads on first use."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Sequence

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import Action, Target, Task, sensed_depth
from objnav.core.cameras import CameraView
from objnav.core.geometry import Pose, Vec3
from objnav.sim.backends.embedded.body import EmbeddedBody
from objnav.sim.backends.goal_distance import GoalDistance
from objnav.sim.backends.interface import Backend, Frame, Semantics
from objnav.sim.navmesh.mesh import Navmesh
from objnav.sim.scenes.annotations import read_annotations
from objnav.sim.scenes.navmeshes import navmesh_for
from objnav.sim.scenes.orientation import check_not_black, check_unlit, stage_rotation
from objnav.sim.scenes.scene import Scene
from objnav.version import __version__

if TYPE_CHECKING:
    from objnav.sim.backends.embedded.renderer import Renderer


class EmbeddedBackend(Backend):
    name = "embedded"

    def __init__(self, task: Task) -> None:
        self.task = task
        self._scene: Scene | None = None
        self._renderer: Renderer | None = None
        self._labeller: Renderer | None = None

    def place(self, episode: Episode, target: Target, scene: Scene) -> None:
        scene = scene.read_for(self.task)
        if scene != self._scene:
            self.navmesh = navmesh_for(scene, self.task)
            self.pathfinder = Navmesh(self.navmesh, self.task.navmesh_rules)
            self.close()
            self._scene = self._drawn_scene = scene
        self._body = EmbeddedBody(
            episode.start_position, episode.start_rotation, self.pathfinder, sliding=self.task.sliding
        )
        self._tilts = 0
        self.measure_to(target, self._body.position)

    def act(self, action: Action) -> bool:
        collided = False
        if action == Action.FORWARD:
            collided = self._body.advance(self.task.forward_step)
        elif action in (Action.LEFT, Action.RIGHT):
            self._body.turn(math.radians(self.task.turn_angle) * (1 if action == Action.LEFT else -1))
            self._body.advance(0.0)  # turns pass through the navmesh too, which can nudge the height
        else:
            self._tilts += action.tilts
        return collided

    def advance(self, metres: float) -> bool:
        return self._body.advance(metres)

    def put(self, position: Vec3) -> None:
        self._body.position = position

    def measure_to(self, target: Target, start: Vec3) -> None:
        self._distance = GoalDistance(self.pathfinder, target, start, self.task)

    def measure(self, position: Vec3) -> None:
        self._distance.update(position)

    def turn(self, radians: float) -> None:
        self._body.turn(radians)

    def pose(self) -> Pose:
        return Pose(self._body.position, self._body.heading, self.task.tilt_after(self._tilts))

    def render(self, turn: float = 0.0, cameras: Sequence[str] = Frame._fields) -> Frame:
        pose = self.pose()
        return self.render_from(pose._replace(heading=pose.heading + turn))

    def render_from(self, pose: Pose) -> Frame:
        """Render what the agent's cameras would see from this pose."""
        eye = pose.raised(self.task.camera_height)
        rgb, depth = self._scene_renderer().render(eye, self.task.rgb_camera, self.task.depth_camera)
        return Frame(rgb, sensed_depth(depth, self.task))

    def render_view(self, view: CameraView) -> Frame:
        return Frame(*self._scene_renderer().render_view(view))

    def _scene_renderer(self) -> Renderer:
        if self._renderer is None:
            from objnav.sim.backends.embedded.renderer import Renderer

            scene = self._drawn_scene
            check_not_black(scene, self.task.habitat)
            check_unlit(scene)
            self._renderer = Renderer(scene.file, stage_rotation(scene), self.task.habitat)
        return self._renderer

    def load_semantics(self) -> bool:
        if self._labeller is None:
            from objnav.sim.backends.embedded.renderer import Renderer
            from objnav.sim.backends.embedded.scene import Surfaces

            self._annotations = read_annotations(self._drawn_scene.file)
            rotation = stage_rotation(self._drawn_scene)
            self._labeller = Renderer(self._annotations.mesh, rotation, surfaces=Surfaces.LABELS)
        return False

    def semantics(self) -> Semantics:
        assert self._labeller, "`load_semantics` comes first"
        eye, camera = self.pose().raised(self.task.camera_height), self.task.rgb_camera
        colours, _ = self._labeller.render(eye, camera, camera)
        return Semantics(self._annotations.ids_of(colours), self._annotations.categories)

    def distance_to_goal(self) -> float:
        return self._distance.metres

    def provenance(self) -> dict[str, str | None]:
        absent = dict.fromkeys(("driver", "gpu"))
        return {"simulator": f"objnav {__version__}", "renderer": "embedded (CPU)", **absent}

    def close(self) -> None:
        self._scene = self._renderer = self._labeller = None
