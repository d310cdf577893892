"""Habitat's moves and measures over its navmesh files, with a CPU renderer that loads on first use."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Sequence

from objnav.backends.annotations import read_annotations
from objnav.backends.embedded.body import Body
from objnav.backends.goal_distance import GoalDistance
from objnav.backends.interface import Backend, Frame, Scene, Semantics
from objnav.backends.navmeshes import navmesh_for
from objnav.backends.orientation import check_not_black, check_unlit, stage_rotation
from objnav.episodes import Episode, Goal
from objnav.geometry import Pose, Vec3
from objnav.navmesh.mesh import Navmesh
from objnav.tasks import Action, Task, sensed_depth
from objnav.version import __version__

if TYPE_CHECKING:
    from objnav.backends.embedded.renderer import Renderer


class EmbeddedBackend(Backend):
    name = "embedded"

    def __init__(self, task: Task) -> None:
        self.task = task
        self._scene: Scene | None = None
        self._renderer: Renderer | None = None
        self._labeller: Renderer | None = None

    def place(self, episode: Episode, goal: Goal, scene: Scene) -> None:
        scene = scene.read_for(self.task)
        if scene != self._scene:
            self.navmesh = navmesh_for(scene, self.task)
            self.pathfinder = Navmesh(self.navmesh)
            self.close()
            self._scene = self._drawn_scene = scene
        self._body = Body(
            episode.start_position, episode.start_rotation, self.pathfinder, sliding=self.task.sliding
        )
        self._tilts = 0
        self._distance = GoalDistance(self.pathfinder, goal, self._body.position)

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
        if self._renderer is None:
            from objnav.backends.embedded.renderer import Renderer

            scene = self._drawn_scene
            check_not_black(scene, self.task.habitat)
            check_unlit(scene)
            self._renderer = Renderer(scene.file, stage_rotation(scene), self.task.habitat)
        eye = pose.raised(self.task.camera_height)
        rgb, depth = self._renderer.render(eye, self.task.rgb_camera, self.task.depth_camera)
        return Frame(rgb, sensed_depth(depth, self.task))

    def load_semantics(self) -> bool:
        if self._labeller is None:
            from objnav.backends.embedded.renderer import Renderer

            self._annotations = read_annotations(self._drawn_scene.file)
            self._labeller = Renderer(self._annotations.mesh, stage_rotation(self._drawn_scene), labels=True)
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
