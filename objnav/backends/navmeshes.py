"""Where a scene's navmeshes are kept: beside it, or in the cache that the habitat backends fill."""

from __future__ import annotations

import hashlib
import logging
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Iterator

from objnav.backends.interface import Scene
from objnav.backends.orientation import turn_key
from objnav.errors import DataError
from objnav.navmesh.files import NavmeshData, read_navmesh
from objnav.storage import cache_folder, file_sha256, replacing
from objnav.tasks import Body, Task

log = logging.getLogger(__name__)

SHIPPED_BODY = Body(1.5, 0.1)  # that publishers make their navmeshes for
_TURNED = "-turned-"  # in the name of a cached navmesh whose scene is not Z-up


def cache_file(scene: Scene, body: Body, simulator_version: str) -> Path:
    config = f"-{file_sha256(scene.dataset_config)[:8]}" if scene.dataset_config else ""
    turn = f"{_TURNED}{key}" if (key := turn_key(scene)) else ""
    return _cache() / f"{_cache_prefix(scene.file, body)}-habitat{simulator_version}{config}{turn}.navmesh"


def keep_served(content: bytes) -> None:
    """Keep a server's navmesh for replays, under the hash that runs know it by."""
    try:
        with tempfile.NamedTemporaryFile() as received:
            Path(received.name).write_bytes(content)
            sha256 = geometry_sha256(read_navmesh(Path(received.name)))
        with replacing(_cache() / f"{sha256}.navmesh") as temporary:
            temporary.write_bytes(content)
    except (OSError, DataError) as error:
        log.warning("Cannot keep the server's navmesh for `objnav verify`: %s. Check OBJNAV_CACHE.", error)


def served_files(sha256: str) -> list[Path]:
    """What `keep_served` kept under this hash: here, or in a Compose stack that was run from this folder."""
    folders = (_cache(), Path("cache/navmeshes"))
    return [file for folder in folders for file in folder.glob("*.navmesh") if file.stem == sha256]


def shipped_file(scene: Path) -> Path:
    """The navmesh that habitat looks for."""
    return scene.with_suffix(".navmesh")


def files_for(scene: Path, task: Task) -> Iterator[Path]:
    """Existing files that may be the scene's navmesh for the task's body, the likeliest first.

    Without the scene itself its content is unknown, so every cached navmesh of that name is offered.
    """
    beside = (scene.with_name(f"{name}.objectnav.navmesh") for name in (scene.stem, _short_name(scene)))
    if task.body == SHIPPED_BODY:
        yield from filter(Path.is_file, [shipped_file(scene)])
    yield from filter(Path.is_file, dict.fromkeys(beside))
    prefix = f"{_cache_prefix(scene, task.body)}-" if scene.is_file() else f"{_short_name(scene)}-"
    cached = [file for file in _cache().glob("*.navmesh") if file.name.startswith(prefix)]
    # Of two simulators' navmeshes, take the one whose simulator runs this task.
    simulator = f"-habitat{task.definition.habitat.version}"
    yield from sorted(cached, key=lambda file: (simulator in file.name, file), reverse=True)
    if task.body != SHIPPED_BODY:
        yield from filter(Path.is_file, [shipped_file(scene)])


def find_navmesh(scene: Scene, task: Task) -> NavmeshData:
    misfit = None
    for file in [scene.navmesh] if scene.navmesh else files_for(scene.file, task):
        built_for = file.stem.rpartition("-habitat")[2].partition(_TURNED)[2]
        if not scene.navmesh and file.parent == _cache() and built_for != turn_key(scene):
            continue
        navmesh = read_navmesh(file)
        if navmesh.fits(*task.body):
            return navmesh
        misfit = misfit or navmesh
    raise _no_navmesh(scene.file, task.body, misfit)


@lru_cache(maxsize=1)
def geometry_sha256(navmesh: NavmeshData) -> str:
    """Identifies a navmesh across files, whose bytes also hold a version and uninitialised padding."""
    digest = hashlib.sha256()
    digest.update(navmesh.polygons.corners.astype("<f4").tobytes())
    digest.update(navmesh.polygons.neighbours.astype("<i4").tobytes())
    digest.update(navmesh.triangles().astype("<f4").tobytes())
    return digest.hexdigest()


def _no_navmesh(scene: Path, body: Body, misfit: NavmeshData | None) -> DataError:
    message = f"{scene} has no navmesh for a body {body.height:g} m tall and {body.radius:g} m in radius"
    if misfit:
        message += f" ({misfit.path} was made for {misfit.body_height:.3g} m by {misfit.body_radius:.3g} m)"
    return DataError(
        f"{message}, and the embedded backend builds none. Run `objnav navmeshes` where habitat is installed "
        f"and copy its files to {_cache()}, or use --backend habitat."
    )


def _cache() -> Path:
    return cache_folder() / "navmeshes"


def _cache_prefix(scene: Path, body: Body) -> str:
    return f"{_short_name(scene)}-{file_sha256(scene)[:16]}-{body.height:g}x{body.radius:g}"


def _short_name(scene: Path) -> str:
    return scene.name.partition(".")[0]
