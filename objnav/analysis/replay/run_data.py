"""Finding a run's data on this machine."""

from __future__ import annotations

import contextlib
import glob
import logging
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from objnav.benchmarks.episodes import (
    Episode,
    Split,
    SplitSource,
    absolute,
    corpus_named,
    default_data_root,
    resolve_source,
)
from objnav.benchmarks.tasks import SHIPPED_BODY
from objnav.core.errors import DataError
from objnav.core.labels import OWN_BUILDER
from objnav.core.storage import file_sha256
from objnav.runs import Run
from objnav.runs.record import EpisodeRecord
from objnav.sim.navmesh.files import NavmeshData, read_navmesh
from objnav.sim.navmesh.store import geometry_sha256, read_copy, read_entry
from objnav.sim.scenes.files import scene_sha256
from objnav.sim.scenes.navmeshes import files_for, is_cache_entry, own_navmesh, served_files, shipped_file
from objnav.sim.scenes.scene import Scene

log = logging.getLogger(__name__)

NO_NAVMESH = (
    "The navmesh that the run used is not on this machine. Name the scenes' folder with --data-root, or "
    "copy the run's navmeshes into $OBJNAV_CACHE/navmeshes."
)


class RunData:
    """A run's episodes, scenes and navmeshes. Raises `DataError` if the episodes are not on this machine.

    `dataset` and `ground_truth` give the new paths of a user's own files, if they have moved within
    `data_root`.
    """

    def __init__(
        self,
        run: Run,
        data_root: str | Path | None = None,
        dataset: str | None = None,
        ground_truth: str | None = None,
    ) -> None:
        self.run = run
        self.split = Split(find_source(run, data_root, dataset, ground_truth))
        self._scenes: dict[str, Scene | None] = {}
        # The scenes whose navmesh is only a copy: the scene is here, but nothing here derives it again.
        self.unconfirmed: set[str] = set()

    def scene(self, episode: Episode) -> Scene | None:
        """Return the episode's scene, or None if its navmesh can be neither found nor built."""
        if episode.scene not in self._scenes:
            self._scenes[episode.scene] = self._find_scene(episode)
        return self._scenes[episode.scene]

    def require_same_episodes(self) -> RunData:
        if sorted(self.split.file_hashes.values()) != sorted(
            self.run.header["data"]["episode_files"].values()
        ):
            raise DataError(
                f"The episode files at {self.split.source.index_file.parent} are not those of the run. "
                "Name the folder that has them with --data-root."
            )
        return self

    def _find_scene(self, episode: Episode) -> Scene | None:
        hashes = self.run.header["scenes"].get(episode.scene)
        if hashes is None:
            return None
        scene, wanted = Scene.of(self.split, episode), hashes["navmesh_sha256"]
        has_scene = scene.file.is_file() and scene_sha256(scene.file) == hashes["scene_sha256"]
        # These come before any copy, since the hash does not cover a navmesh's search tree.
        for navmesh in self._derived_navmeshes(scene, episode, has_scene):
            if geometry_sha256(navmesh) == wanted:
                return scene._replace(navmesh=navmesh)
        for navmesh in self._copied_navmeshes(scene, wanted):
            if geometry_sha256(navmesh) == wanted:
                if has_scene:
                    self.unconfirmed.add(episode.scene)
                return scene._replace(navmesh=navmesh)
        return None

    def _derived_navmeshes(self, scene: Scene, episode: Episode, has_scene: bool) -> Iterator[NavmeshData]:
        """Yield the navmeshes that ship with the scene, are cached with a checksum, or can be built now."""
        task = self.run.task
        for file in files_for(scene.file, task):
            if is_cache_entry(file):
                with contextlib.suppress(DataError):  # `_copied_navmeshes` reports damage
                    yield read_entry(file)
                continue
            try:
                yield read_navmesh(file)
            except DataError as error:
                log.warning("%s", error)
        is_shipped = task.body == SHIPPED_BODY and shipped_file(scene.file).is_file()
        if has_scene and (not is_shipped or self._was_built_by_objnav(episode)):
            try:
                yield own_navmesh(scene, task)
            except DataError as error:
                log.warning("%s", error)

    def _copied_navmeshes(self, scene: Scene, wanted: str) -> Iterator[NavmeshData]:
        """Yield the navmeshes that a server sent, and cache entries that may have no checksum."""
        cached = filter(is_cache_entry, files_for(scene.file, self.run.task))
        for file in (*cached, *served_files(wanted)):
            try:
                yield read_copy(file)
            except DataError as error:
                log.warning("%s", error)

    def _was_built_by_objnav(self, episode: Episode) -> bool:
        return any(
            (record.navmesh_builder or "").startswith(OWN_BUILDER) for record in self._records(episode)
        )

    def declares_other_navmesh(self, episode: Episode) -> bool:
        """Whether the run states that this scene's navmesh is not the one that its settings produce."""
        return any("navmesh" in record.deviations for record in self._records(episode))

    def _records(self, episode: Episode) -> Iterator[EpisodeRecord]:
        return (record for record in self.run.episodes() if record.scene == episode.scene)


def find_source(
    run: Run, data_root: str | Path | None = None, dataset: str | None = None, ground_truth: str | None = None
) -> SplitSource:
    source = replace(_find_index(run, data_root, dataset), reader_version=run.legacy.reader_version)
    if source.corpus:
        return source
    truth = absolute(ground_truth) if ground_truth else _find_ground_truth(run, source)
    return replace(source, task=run.task.name, ground_truth=truth)


def _find_index(run: Run, data_root: str | Path | None, dataset: str | None) -> SplitSource:
    """Look for the episodes where the user says, in the default place, and where the run was made."""
    data = run.header["data"]
    corpus = corpus_named(data["dataset"])
    if dataset:
        source = resolve_source(dataset, data["split"] if corpus_named(dataset) else None, data_root)
        # Wherever the files are now, they are held to what the run says they are.
        if corpus:
            return replace(source, dataset=corpus.name, split=data["split"], corpus=corpus)
        return replace(source, dataset=str(source.index_file), corpus=None)
    if run.pack:
        return _find_packs_index(run, absolute(data_root) if data_root else default_data_root())
    recorded = [Path(root) for launch in reversed(run.header["launches"]) if (root := launch["data_root"])]
    roots = [absolute(data_root)] if data_root else [default_data_root(), *recorded]
    if corpus:
        staged = (root for root in roots if corpus.index_file(root, data["split"]).is_file())
        return resolve_source(corpus.name, data["split"], next(staged, roots[0]))
    original = Path(data["dataset"])
    unmoved = [(original, data_root or next(filter(Path.is_dir, recorded), None))]
    moved = [(root / tail, root) for root in roots for tail in _tails(original)]
    for file, scenes_root in [*moved, *unmoved] if data_root else [*unmoved, *moved]:
        if file.is_file():
            return resolve_source(str(file), None, scenes_root)
    raise DataError(
        f"The run's episodes were in {original}. That file is missing, and there is no copy under "
        f"{roots[0]}. Give the data's new folder as --data-root, or the index file's new path as --dataset."
    )


def _find_packs_index(run: Run, root: Path) -> SplitSource:
    """A pack has no paths, and its author must not choose which files are read. So search the data root."""
    data = run.header["data"]
    if corpus_named(data["dataset"]):
        return resolve_source(data["dataset"], data["split"], root)
    name = Path(data["dataset"]).name

    def matching_files(index: Path) -> int:
        files = {index.parent / each: sha256 for each, sha256 in data["episode_files"].items()}
        beside = (file for file in index.parent.rglob("*") if file in files and file.is_file())
        return sum(file_sha256(file) == files[file] for file in beside)

    best = max(_files_named(name, root), key=matching_files, default=None)
    if best is None or not matching_files(best):
        raise DataError(
            f"The pack was played on its author's own episode file, {name}, which is not under {root}. "
            "Put it there, or name the folder that holds it with --data-root."
        )
    return resolve_source(str(best), None, root)


def _files_named(name: str, root: Path) -> list[Path]:
    # Unlike Path.rglob, this follows links, which data roots often have.
    found = glob.glob(f"{glob.escape(str(root))}/**/{glob.escape(name)}", recursive=True)  # noqa: PTH207
    return sorted(filter(Path.is_file, map(Path, found)))


def _find_ground_truth(run: Run, source: SplitSource) -> Path | None:
    """Find the file that the run was given as --ground-truth."""
    named = run.header["data"]["ground_truth"]
    if not named:
        return None
    original = Path(named)
    if run.pack:
        elsewhere = _files_named(original.name, source.data_root)
    else:
        elsewhere = [*(source.data_root / tail for tail in _tails(original)), original]
    places = [file for file in (source.index_file.parent / original.name, *elsewhere) if file.is_file()]
    if not places:
        raise DataError(f"The run's ground truth was {original}. Give its new path as --ground-truth.")
    wanted = run.header["data"]["episode_files"].get(original.name)
    return next((file for file in places if file_sha256(file) == wanted), places[0])


def _tails(path: Path) -> list[Path]:
    """List the endings of an old path, because any prefix may have been the data root."""
    return [Path(*path.parts[start:]) for start in range(1, len(path.parts))]
