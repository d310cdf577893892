"""Builds the houses and episodes of a seed in a data root."""

from __future__ import annotations

import logging
import os
from functools import lru_cache, partial
from pathlib import Path
from random import Random
from typing import Callable, Iterator, Sequence

from objnav.benchmarks.episodes.catalogue import Recipe
from objnav.benchmarks.episodes.files import load_json
from objnav.benchmarks.tasks import SHIPPED_BODY
from objnav.core.storage import atomic_write
from objnav.core.workers import in_workers
from objnav.houses import files, habitat_configs
from objnav.houses.episodes.benchmarks import BENCHMARKS, Benchmark
from objnav.houses.episodes.survey import House, Survey
from objnav.houses.furniture.library import Library
from objnav.houses.furniture.pieces import MODELS
from objnav.houses.home import design, house_name
from objnav.houses.light import Voxels
from objnav.sim.navmesh.building import build_navmesh
from objnav.sim.navmesh.files import decode_navmesh
from objnav.sim.scenes.orientation import Z_UP
from objnav.sim.scenes.stage import Stage

log = logging.getLogger(__name__)

VERSION = "v2"
SCENES = f"scene_datasets/furnished_{VERSION}"
CREDITS = f"{SCENES}/CREDITS.md"
DATASET_CONFIG = f"{SCENES}/furnished.scene_dataset_config.json"

_HOUSE_BYTES = 55_000_000  # about
_MOST_WORKERS = 4  # each holds the furniture and a whole house in memory
_SCENE_FILES = (".glb", ".semantic.glb", ".semantic.txt", ".navmesh", ".objectnav.navmesh")


class Builder:
    """Builds one split. Existing files are kept, so an interrupted build can continue.

    Each house keeps all its episodes beside its scene, and a split takes the first few of them.
    """

    def __init__(self, root: Path, collection: str, split: str, recipe: Recipe) -> None:
        self._root, self._recipe = root, recipe
        self._folders = [f"datasets/{each.folder}/furnished/{collection}" for each in BENCHMARKS]
        self.index_files = [root / folder / split / f"{split}.json.gz" for folder in self._folders]
        self._houses = [_House(root, recipe.seed, number) for number in range(recipe.houses)]

    @property
    def files(self) -> list[Path]:
        of_houses = (file for house in self._houses for file in house.files)
        return [*of_houses, self._root / CREDITS, *self._split_files()]

    @property
    def bytes_to_come(self) -> int:
        return len(self._missing_houses()) * _HOUSE_BYTES

    @property
    def needs_furniture(self) -> bool:
        return bool(self._missing_houses()) or not (self._root / CREDITS).is_file()

    def build_houses(self, furniture: Path) -> None:
        missing = self._missing_houses()
        if missing:
            log.info("Building %d of the %d houses", len(missing), len(self._houses))
        for number, house in enumerate(_build_each(missing, furniture), 1):
            log.info("Built %s (%d of %d)", house.name, number, len(missing))
        if not (self._root / CREDITS).is_file():
            _write(self._root / CREDITS, _library(furniture).credits().encode())

    def build_split(self) -> None:
        for file, make in self._split_files().items():
            if not file.is_file():
                _write(file, make())

    def _missing_houses(self) -> list[_House]:
        return [house for house in self._houses if not all(map(Path.is_file, house.files))]

    def _split_files(self) -> dict[Path, Callable[[], bytes]]:
        """Map each file to what makes it. The index files are last, because they mark a split as complete."""
        objectnav = self._folders[0]
        makers: dict[Path, Callable[[], bytes]] = {
            self._root / DATASET_CONFIG: habitat_configs.scene_dataset_config,
            self._root / objectnav / "objectnav_furnished.yaml": partial(
                habitat_configs.objectnav_config, objectnav
            ),
        }
        for benchmark, index in zip(BENCHMARKS, self.index_files):
            for house in self._houses:
                file = index.with_name("content") / f"{house.name}.json.gz"
                makers[file] = partial(house.first_episodes, benchmark, self._recipe)
        for benchmark, index in zip(BENCHMARKS, self.index_files):
            makers[index] = partial(files.json_gz, {"episodes": [], **benchmark.in_index})
        return makers


class _House:
    def __init__(self, root: Path, seed: int, number: int) -> None:
        self._root, self._seed, self._number = root, seed, number
        self.name = house_name(seed, number)

    @property
    def files(self) -> list[Path]:
        return [*map(self._file, _SCENE_FILES), *map(self._episode_file, BENCHMARKS)]

    def first_episodes(self, benchmark: Benchmark, recipe: Recipe) -> bytes:
        return files.json_gz(benchmark.first_episodes(load_json(self._episode_file(benchmark)), recipe))

    def build(self, furniture: Path) -> None:
        for file, content in zip(self.files, self._contents(_library(furniture))):
            _write(file, content)

    def _contents(self, library: Library) -> Iterator[bytes]:
        """Yield the content of each of `files`, in order. The scene is written before later steps read it."""
        home, scene = design(library, self._seed, self._number), self._file(".glb")
        voxels = Voxels(home.things)
        yield files.scene_glb(list(home.shaded(voxels)))
        yield from files.semantics(home.things)
        geometry = Stage(scene, Z_UP).geometry()
        bodies = list(dict.fromkeys([SHIPPED_BODY, *(each.task.body for each in BENCHMARKS)]))
        navmeshes = {body: build_navmesh(*geometry, body) for body in bodies}
        yield from (navmeshes[body] for body in bodies[:2])
        scene_id = scene.relative_to(self._root / "scene_datasets").as_posix()
        house = House(home, voxels, scene_id, f"./data/{DATASET_CONFIG}")
        surveys: dict[object, Survey] = {}  # benchmarks with the same robot share one
        for benchmark in BENCHMARKS:
            task = benchmark.task
            robot = task.body, task.camera_height, benchmark.spacing
            if robot not in surveys:
                navmesh = decode_navmesh(navmeshes[task.body], scene)
                surveys[robot] = Survey(house, task, navmesh, benchmark.spacing)
            chance = Random(f"{self.name} {benchmark.folder}")
            yield files.json_gz(benchmark.all_episodes(surveys[robot], chance))

    def _file(self, ending: str) -> Path:
        return self._root / SCENES / self.name / f"{self.name}{ending}"

    def _episode_file(self, benchmark: Benchmark) -> Path:
        return self._file(f".{benchmark.folder}.json.gz")


def _build_each(houses: Sequence[_House], furniture: Path) -> Iterator[_House]:
    """Yield each house once it is built."""
    workers = min(len(houses), os.cpu_count() or 1, _MOST_WORKERS)
    if workers > 1:
        remedy = "Free some memory, and repeat the command. The finished houses are kept."
        for house, _ in in_workers(partial(_House.build, furniture=furniture), houses, workers, remedy):
            yield house
    else:
        for house in houses:
            house.build(furniture)
            yield house


@lru_cache(maxsize=1)
def _library(furniture: Path) -> Library:
    """Unpacking the furniture takes seconds, so each process does it once."""
    return Library(furniture, MODELS)


def _write(file: Path, content: bytes) -> None:
    with atomic_write(file) as temporary:
        temporary.write_bytes(content)
