"""Builds the houses and episodes of a seed in a data root."""

from __future__ import annotations

import contextlib
import logging
from pathlib import Path
from random import Random
from typing import Iterator, NamedTuple

import numpy as np

from objnav.benchmarks.episodes.catalogue import Recipe
from objnav.benchmarks.tasks import SHIPPED_BODY
from objnav.core.storage import atomic_write
from objnav.houses import files, paints
from objnav.houses.arrangements import Shop
from objnav.houses.episodes import BENCHMARKS, EpisodeMaker
from objnav.houses.furnishing import CrampedError, furnish
from objnav.houses.library import Library
from objnav.houses.light import Voxels
from objnav.houses.mesh import Mesh, Thing
from objnav.houses.pieces import MODELS
from objnav.houses.plan import Room, draw_plan
from objnav.houses.shell import Style, shell_of
from objnav.sim.navmesh.building import build_navmesh
from objnav.sim.navmesh.files import decode_navmesh
from objnav.sim.scenes.orientation import Z_UP
from objnav.sim.scenes.stage import Stage

log = logging.getLogger(__name__)

SCENES = "scene_datasets/furnished"
CREDITS = f"{SCENES}/CREDITS.md"


_HOUSE_BYTES = 60_000_000  # about
_SCENE_FILES = (".glb", ".semantic.glb", ".semantic.txt", ".navmesh", ".objectnav.navmesh")


class Home(NamedTuple):
    rooms: list[Room]
    things: list[Thing]


class Builder:
    """Builds one split. Existing houses are kept, so an interrupted build can continue."""

    def __init__(self, root: Path, collection: str, split: str, recipe: Recipe) -> None:
        self._root, self._recipe = root, recipe
        self.index_files = [
            root / f"datasets/{each.folder}/furnished/{collection}/{split}/{split}.json.gz"
            for each in BENCHMARKS
        ]
        self.names = [f"home-{recipe.seed}-{number:03}" for number in range(recipe.houses)]

    @property
    def files(self) -> list[Path]:
        return [*(file for name in self.names for file in self._files_of(name)), *self._last_files]

    @property
    def bytes_to_come(self) -> int:
        return len(self._missing) * _HOUSE_BYTES

    @property
    def _missing(self) -> list[str]:
        return [name for name in self.names if not all(map(Path.is_file, self._files_of(name)))]

    def build(self, furniture: Path) -> None:
        library, missing = Library(furniture, MODELS), self._missing
        for number, name in enumerate(missing, 1):
            log.info("Building %s (%d of %d)", name, number, len(missing))
            for file, content in zip(self._files_of(name), self._contents(library, name)):
                _write(file, content)
        indexes = (files.json_gz({"episodes": [], **each.of_each_file}) for each in BENCHMARKS)
        for file, content in zip(self._last_files, (library.credits().encode(), *indexes)):
            _write(file, content)

    @property
    def _last_files(self) -> list[Path]:
        """The files that are written last, because an index file marks its split as complete."""
        return [self._root / CREDITS, *self.index_files]

    def _files_of(self, name: str) -> list[Path]:
        scenes = (self._root / SCENES / name / f"{name}{ending}" for ending in _SCENE_FILES)
        return [*scenes, *(index.with_name("content") / f"{name}.json.gz" for index in self.index_files)]

    def _contents(self, library: Library, name: str) -> Iterator[bytes]:
        """Yield the content of each of `_files_of`, in order.

        The scene is written before later steps read it.
        """
        home, scene = design(library, name), self._files_of(name)[0]
        voxels = Voxels(home.things)
        yield files.scene_glb(list(_shaded(home, voxels)))
        yield from files.semantics(home.things)
        geometry = Stage(scene, Z_UP).geometry()
        bodies = (SHIPPED_BODY, *(each.task.body for each in BENCHMARKS))
        navmeshes = {body: build_navmesh(*geometry, body) for body in bodies}
        yield from (navmeshes[body] for body in bodies[:2])
        for benchmark in BENCHMARKS:
            maker = EpisodeMaker(
                benchmark, *home, voxels, decode_navmesh(navmeshes[benchmark.task.body], scene)
            )
            chance = Random(f"{name} {benchmark.folder}")
            yield files.json_gz(
                maker.document(f"furnished/{name}/{scene.name}", self._recipe.episodes_each, chance)
            )


def design(library: Library, name: str) -> Home:
    chance = Random(name)
    while True:
        with contextlib.suppress(CrampedError):
            return _furnished(draw_plan(chance), Shop(library, chance))


def _furnished(rooms: list[Room], shop: Shop) -> Home:
    chance = shop.chance
    style = Style(paints.wood(chance), chance.choice(paints.FRAMES))
    entrances = [room for room in rooms if room.kind in ("hall", "living room") and not room.floor]
    entrance = min(entrances, key=lambda room: (not room.outer_walls, room.kind))
    furnishings = [furnish(room, shop, has_front_door=room is entrance) for room in rooms]
    things = [
        Thing(category, number, meshes)
        for number, (room, furnishing) in enumerate(zip(rooms, furnishings))
        for category, meshes in (*shell_of(room, style, chance), *furnishing.things())
    ]
    return Home(rooms, things)


def _shaded(home: Home, voxels: Voxels) -> Iterator[tuple[Mesh, np.ndarray]]:
    for thing in home.things:
        for mesh in thing.meshes:
            vertices, normals, _, _, paint = mesh
            light = (
                np.ones_like(vertices)
                if paint.glows
                else voxels.light(home.rooms[thing.room], vertices, normals)
            )
            yield mesh, light * np.array(paint.colour)


def _write(file: Path, content: bytes) -> None:
    with atomic_write(file) as temporary:
        temporary.write_bytes(content)
