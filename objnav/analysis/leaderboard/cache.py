"""Keeps the result of each replay, until the pack, its data or objnav changes."""

from __future__ import annotations

import contextlib
import hashlib
import json
from pathlib import Path

import msgspec

from objnav.analysis.diagnosis.glances import semantics_sha256
from objnav.analysis.diagnosis.store import RULES
from objnav.analysis.leaderboard.entry import Entry
from objnav.analysis.replay.run_data import find_source
from objnav.benchmarks.episodes import Split, SplitSource
from objnav.benchmarks.tasks.registry import plugins_of_task
from objnav.core.storage import atomic_write, cache_folder, file_sha256
from objnav.runs import Run
from objnav.sim.scenes.files import scene_sha256
from objnav.sim.scenes.navmeshes import shipped_file
from objnav.sim.scenes.scene import Scene
from objnav.version import __version__


class ReplayCache:
    def __init__(self, data_root: str | None) -> None:
        self._data_root = data_root
        self._data_hashes: dict[str, list[object]] = {}  # by source, because many packs share a split

    def file_for(self, run: Run) -> Path:
        """Return the place of a packed run's entry. Raises `InputError` if its episodes are not here."""
        assert run.pack, "only a pack has a digest"
        source = find_source(run, self._data_root)
        if repr(source) not in self._data_hashes:
            self._data_hashes[repr(source)] = _hashes_of_data(source)
        software = [__version__, RULES, plugins_of_task(run.task.name)]
        key = json.dumps([run.pack.sha256, software, self._data_hashes[repr(source)]])
        return cache_folder() / "leaderboard" / f"{hashlib.sha256(key.encode()).hexdigest()}.json"


def read_entry(file: Path) -> Entry | None:
    try:
        return msgspec.convert(json.loads(file.read_bytes()), Entry)
    except (OSError, ValueError, msgspec.ValidationError):  # the pack is replayed again
        return None


def store_entry(file: Path, entry: Entry) -> None:
    with contextlib.suppress(OSError), atomic_write(file) as temporary:  # a read-only cache costs only time
        temporary.write_text(json.dumps(msgspec.to_builtins(entry)))


def _hashes_of_data(source: SplitSource) -> list[object]:
    split = Split(source)
    hashes: list[object] = [split.file_hashes, list(map(str, split.caveats))]
    for episode in {episode.scene: episode for episode in split.episodes}.values():
        scene = Scene.of(split, episode)
        navmesh = shipped_file(scene.file)
        hashes.append(scene_sha256(scene.file) if scene.file.is_file() else None)
        hashes.append(file_sha256(navmesh) if navmesh.is_file() else None)
        hashes.append(semantics_sha256(scene))
    return hashes
