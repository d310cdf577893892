"""Getting a scene's navmesh: from beside it, from the cache, or by building it."""

from __future__ import annotations

import contextlib
import logging
import re
from pathlib import Path
from typing import Iterable, Iterator

from objnav.benchmarks.tasks import SHIPPED_BODY, Body, Task
from objnav.benchmarks.tasks.settings import HABITAT_017
from objnav.core.errors import DataError, UnsupportedSceneError
from objnav.core.labels import OWN_BUILDER
from objnav.core.storage import file_sha256
from objnav.sim.navmesh.files import NavmeshData, decode_navmesh, read_navmesh
from objnav.sim.navmesh.store import (
    MissingChecksumError,
    geometry_sha256,
    navmesh_folder,
    read_entry,
    write_entry,
)
from objnav.sim.scenes.checks import check_scene
from objnav.sim.scenes.files import content_sha256
from objnav.sim.scenes.orientation import stage_rotation, turn_key
from objnav.sim.scenes.scene import Scene
from objnav.sim.scenes.stage import Stage
from objnav.version import __version__

log = logging.getLogger(__name__)

SHIPPED = "shipped"  # the builder of a navmesh that lies beside its scene

# How a cached file's name ends. It has a turn if its scene is not Z-up.
_CACHED = re.compile(r"-(?P<maker>habitat|objnav)(?P<version>\d[^-]*)(-\w{8})?(-turned-(?P<turn>\w+))?$")


def cache_file(scene: Scene, body: Body, version: str, maker: str = "habitat") -> Path:
    config = f"-{file_sha256(scene.dataset_config)[:8]}" if scene.dataset_config else ""
    key = turn_key(scene)
    turn = f"-turned-{key}" if key else ""
    return navmesh_folder() / f"{_cache_prefix(scene.file, body)}-{maker}{version}{config}{turn}.navmesh"


def builder_of(navmesh: NavmeshData) -> str:
    """Name the builder of a navmesh file, such as "habitat 0.2.4"."""
    named = _CACHED.search(navmesh.path.stem)
    return "{maker} {version}".format_map(named.groupdict()) if named else SHIPPED


def is_cache_entry(file: Path) -> bool:
    """Whether the file's name is that of a navmesh that was built from a scene and cached."""
    return _CACHED.search(file.stem) is not None


def keep_served(content: bytes) -> None:
    """Store a server's navmesh for replays, under the hash that runs record."""
    try:
        sha256 = geometry_sha256(decode_navmesh(content, Path("from the server")))
        write_entry(navmesh_folder() / f"{sha256}.navmesh", content)
    except (OSError, DataError) as error:
        log.warning("Cannot keep the server's navmesh for `objnav verify`: %s. Check OBJNAV_CACHE.", error)


def served_files(sha256: str) -> list[Path]:
    """List the files that `keep_served` stored under this hash, in our cache or in Compose's."""
    folders = (navmesh_folder(), Path("cache/navmeshes"))
    return [file for folder in folders for file in folder.glob("*.navmesh") if file.stem == sha256]


def shipped_file(scene: Path) -> Path:
    """The navmesh that habitat looks for."""
    return scene.with_suffix(".navmesh")


def files_for(scene: Path, task: Task) -> Iterator[Path]:
    """List the existing files that may be the scene's navmesh for the task's body, most likely first.

    If the scene is missing, its content is unknown, so every cached navmesh with its name is listed.
    """
    beside = [scene.with_name(f"{name}.objectnav.navmesh") for name in (scene.stem, _short_name(scene))]
    beside.insert(0 if task.body == SHIPPED_BODY else len(beside), shipped_file(scene))
    prefix = f"{_cache_prefix(scene, task.body)}-" if scene.is_file() else f"{_short_name(scene)}-"
    cached = [file for file in navmesh_folder().glob("*.navmesh") if file.name.startswith(prefix)]
    simulator = f"-habitat{task.habitat.version}"
    cached.sort(key=lambda file: (simulator not in file.name, file))
    # A file does not say how high its cells are, so for other cells only a cached one's name will do.
    in_order = [*beside[:-1], *cached, beside[-1]] if task.body.has_stock_cells else cached
    return filter(Path.is_file, dict.fromkeys(in_order))


def find_navmesh(scene: Scene, task: Task) -> NavmeshData | None:
    """Return a navmesh that already exists. Raises `DataError` if a file beside the scene is damaged."""
    for file in files_for(scene.file, task):
        cached = _CACHED.search(file.stem)
        if cached and not (
            _is_for_body(file, task.body) and (cached["turn"] or "") == turn_key(scene.read_for(task))
        ):
            continue
        try:
            navmesh = read_entry(file) if cached else read_navmesh(file)
        except MissingChecksumError:
            continue
        except DataError as error:
            if not cached:
                raise
            log.warning("%s It is skipped.", error)
        else:
            if navmesh.fits(task.body_height, task.body_radius):
                return navmesh
    return None


def navmesh_for(scene: Scene, task: Task) -> NavmeshData:
    return scene.navmesh or find_navmesh(scene, task) or own_navmesh(scene, task)


def own_navmesh(scene: Scene, task: Task) -> NavmeshData:
    """Return the navmesh that objnav's builder makes, even if others exist. It is built once, and cached."""
    from objnav.sim.navmesh.building import UnbuildableError, build_navmesh

    scene = scene.read_for(task)
    check_scene(scene.file)
    file = cache_file(scene, task.body, __version__, OWN_BUILDER)
    with contextlib.suppress(DataError):
        return read_entry(file)
    log.info("Building the navmesh of %s.", scene.file.name)
    try:
        triangles, bounds = Stage(scene.file, stage_rotation(scene), task.habitat).geometry()
    except UnsupportedSceneError as error:
        if task.habitat == HABITAT_017 and task.body == SHIPPED_BODY:
            raise UnsupportedSceneError(
                f"{error} habitat-sim 0.1.7 builds no navmesh for this task, so it also needs "
                f"{shipped_file(scene.file)}."
            ) from None
        raise
    try:
        content = build_navmesh(triangles, bounds, task.body)
    except UnbuildableError as error:
        raise unbuildable(scene, bounds[1] - bounds[0], str(error)) from None
    try:
        write_entry(file, content)
    except OSError as error:
        log.warning("Cannot cache the navmesh (%s). Set OBJNAV_CACHE to a writable folder.", error)
    return decode_navmesh(content, file)


def unbuildable(scene: Scene, size: Iterable[float], reason: str) -> DataError:
    width, height, length = size
    return DataError(
        f"Cannot build a navmesh for {scene.file}: {reason}. It reads as {width:,.1f} m by {length:,.1f} m, "
        f"and {height:,.1f} m high. Check its up axis, and that it is in metres. A .glb is taken as Z-up "
        "and any other format as Y-up, unless `up` and `front` are set in "
        f"{scene.file.stem}.stage_config.json or, for habitat-lab's tasks, in the scene dataset config."
    )


def _cache_prefix(scene: Path, body: Body) -> str:
    return f"{_short_name(scene)}-{content_sha256(scene)[:16]}-{_body_key(body)}"


def _body_key(body: Body) -> str:
    key = "x".join(f"{metres:g}" for metres in (body.sizes[:2] if body.has_stock_cells else body.sizes))
    return f"{key}xexact" if body.fits_exact_gaps else key


def _is_for_body(cached: Path, body: Body) -> bool:
    return f"-{_body_key(body)}-" in cached.name


def _short_name(scene: Path) -> str:
    return scene.name.partition(".")[0]
