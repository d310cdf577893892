"""Keeps the navmeshes that habitat builds, so that each is built once."""

from __future__ import annotations

import logging
import tempfile
from pathlib import Path
from typing import Callable

import habitat_sim

from objnav.backends.interface import Scene
from objnav.backends.navmeshes import cache_file
from objnav.errors import DataError
from objnav.navmesh.files import NavmeshData, enable_all_polygons, read_navmesh
from objnav.storage import replacing
from objnav.tasks import Task

log = logging.getLogger(__name__)


def load_or_build(
    pathfinder: habitat_sim.PathFinder, scene: Scene, task: Task, build: Callable[[], bool]
) -> NavmeshData:
    """Give `pathfinder` the scene's navmesh for the task's body, calling `build` only if none is cached."""
    cached = cache_file(scene, task, habitat_sim.__version__)
    if cached.is_file():
        try:
            navmesh = read_navmesh(cached)
        except DataError as error:
            log.warning("Building a cached navmesh again: %s", error)
        else:
            if pathfinder.load_nav_mesh(str(cached)):
                return navmesh
    if not build():
        raise DataError(
            f"habitat found no floor to walk on in {scene.file}. Check that the scene is Z-up, in metres."
        )
    try:
        return _save(pathfinder, cached)
    except OSError as error:
        log.warning("Cannot cache the navmesh (%s). Set OBJNAV_CACHE to a writable folder.", error)
        with tempfile.TemporaryDirectory() as folder:
            return _save(pathfinder, Path(folder, cached.name))


def _save(pathfinder: habitat_sim.PathFinder, file: Path) -> NavmeshData:
    with replacing(file) as temporary:
        if not pathfinder.save_nav_mesh(str(temporary)):
            raise OSError(f"habitat could not write {file}")
        # Habitat finds the islands and then disables polygons without area. Saved like that, the file would
        # load with those already gone, and could split an island that the built navmesh had whole.
        enable_all_polygons(temporary)
    return read_navmesh(file)
