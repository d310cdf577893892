"""Keeps the navmeshes that habitat builds, so that each is built once."""

from __future__ import annotations

import logging
import tempfile
from pathlib import Path
from typing import Callable, ClassVar

import habitat_sim

from objnav.benchmarks.tasks import Body
from objnav.core.errors import DataError
from objnav.sim.navmesh.files import NavmeshData, decode_navmesh, enable_all_polygons
from objnav.sim.navmesh.store import read_entry, write_entry
from objnav.sim.scenes.navmeshes import cache_file, unbuildable
from objnav.sim.scenes.scene import Scene

log = logging.getLogger(__name__)

MAX_CELLS = 200_000_000  # habitat's builder allocates for each


class BuildingOnce(habitat_sim.Simulator):
    """The stock simulator, except that its navmesh has the task's cells, and is built once."""

    # Habitat makes its navmesh inside its constructor, so the backend says beforehand which one it wants.
    wanted: ClassVar[tuple[Scene, Body]]
    rebuilt_navmesh: NavmeshData | None = None  # None where habitat has kept the shipped one

    def _config_pathfinder(self, config: habitat_sim.Configuration) -> None:
        self.rebuilt_navmesh = None
        super()._config_pathfinder(config)
        if self.rebuilt_navmesh is None and not self.wanted[1].has_stock_cells:
            self.recompute_navmesh(self.pathfinder, None)

    def recompute_navmesh(self, pathfinder: habitat_sim.PathFinder, _stock: object) -> bool:
        scene, body = self.wanted
        settings, build = habitat_sim.NavMeshSettings(), super().recompute_navmesh
        settings.set_defaults()
        settings.agent_height, settings.agent_radius, settings.agent_max_climb, *cells = body.sizes
        settings.cell_size, settings.cell_height = cells
        self.rebuilt_navmesh = _load_or_build(self, scene, body, lambda: build(pathfinder, settings))
        return True


def _load_or_build(
    simulator: habitat_sim.Simulator, scene: Scene, body: Body, build: Callable[[], bool]
) -> NavmeshData:
    """Give `simulator` the scene's navmesh for `body`, calling `build` only if none is cached.

    If none can be built, closes `simulator` and raises `DataError`.
    """
    pathfinder, cached = simulator.pathfinder, cache_file(scene, body, habitat_sim.__version__)
    if cached.is_file():
        try:
            navmesh = read_entry(cached)
        except DataError as error:
            log.warning("%s It is built again.", error)
        else:
            if pathfinder.load_nav_mesh(str(cached)):
                return navmesh
    try:
        _build_floor(simulator, scene, body, build)
    except DataError:
        # Left half made, it would keep the OpenGL context from the next one, and free it at some later time.
        simulator.close()
        raise
    content = _serialize(pathfinder)
    try:
        write_entry(cached, content)
    except OSError as error:
        log.warning("Cannot cache the navmesh (%s). Set OBJNAV_CACHE to a writable folder.", error)
    return decode_navmesh(content, cached)


def _build_floor(
    simulator: habitat_sim.Simulator, scene: Scene, body: Body, build: Callable[[], bool]
) -> None:
    """Build the navmesh, after checks.

    Habitat crashes on a scene with no width, and runs out of memory on a vast one.
    """
    width, _, length = size = tuple(simulator.get_active_scene_graph().get_root_node().cumulative_bb.size())
    if width * length > MAX_CELLS * body.cell_size**2:
        raise unbuildable(
            scene, size, f"it is over the limit of {MAX_CELLS * body.cell_size**2:,.0f} square metres"
        )
    if min(width, length) < 2 * body.radius or not build():
        raise unbuildable(scene, size, "habitat found no floor to walk on")


def _serialize(pathfinder: habitat_sim.PathFinder) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        temporary = Path(folder, "built.navmesh")
        if not pathfinder.save_nav_mesh(str(temporary)):
            raise OSError(f"habitat could not write {temporary}")
        # Habitat finds the islands and then disables polygons without area. Saved like that, the file would
        # load with those already gone, and could split an island that the built navmesh had whole.
        enable_all_polygons(temporary)
        return temporary.read_bytes()
