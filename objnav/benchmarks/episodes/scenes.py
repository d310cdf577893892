"""Resolving the paths that episodes name against a data root, from any working directory."""

from __future__ import annotations

import itertools
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Iterator, Mapping

_HM3D_ROOTS = ("hm3d", "hm3d_v0.2")
_HM3D_FOLDERS = ("val", "minival", "example")


def candidates(named: str, data_root: Path) -> Iterator[Path]:
    """List the possible paths of a scene or a dataset config. The episode's own path comes first."""
    path = PurePosixPath(named.replace("\\", "/"))
    parts = _parts(named)
    if path.is_absolute():
        yield Path(path)
    scenes = data_root / "scene_datasets"
    yield scenes.joinpath(*parts)
    yield data_root.joinpath(*parts)  # some methods keep their scenes in a folder with another name
    if len(parts) < 2 or parts[0] not in _HM3D_ROOTS:
        return
    # The same scans are published under several roots and splits.
    for root in dict.fromkeys((parts[0], *_HM3D_ROOTS)):
        yield scenes.joinpath(root, *parts[1:])
        if parts[1] in _HM3D_FOLDERS:
            yield from (scenes.joinpath(root, folder, *parts[2:]) for folder in _HM3D_FOLDERS)


def locate(named: str, data_root: Path) -> Path | None:
    return next((path for path in candidates(named, data_root) if path.is_file()), None)


def disambiguate_names(names: Mapping[str, str]) -> dict[str, str]:
    """Name each scene, by its `scene_id`. If two scenes would share a name, their folders are added to it."""
    files = {scene_id: _same_for_one_scene(scene_id) for scene_id in names}
    sharing = defaultdict(set)
    for scene_id, name in names.items():
        sharing[name].add(files[scene_id])
    taken, longer = set(sharing), {}
    for name, group in sorted(sharing.items()):
        if len(group) > 1:
            longer.update(_longer_names(name, sorted(group), taken))
            taken.update(longer.values())
    return {scene_id: longer.get(files[scene_id], name) for scene_id, name in names.items()}


def _longer_names(name: str, files: list[tuple[str, ...]], taken: set[str]) -> dict[tuple[str, ...], str]:
    for depth in range(2, max(map(len, files)) + 1):
        names = ["-".join((*parts[-depth:-1], name)) for parts in files]
        if len(set(names) - taken) == len(files):
            return dict(zip(files, names))
    numbered = (f"{name}-{number}" for number in itertools.count(1))
    return dict(zip(files, (each for each in numbered if each not in taken)))


def _same_for_one_scene(named: str) -> tuple[str, ...]:
    parts = tuple(part for part in _parts(named) if part != "/")
    if len(parts) > 2 and parts[0] in _HM3D_ROOTS and parts[1] in _HM3D_FOLDERS:
        return (_HM3D_ROOTS[0], *parts[2:])
    return parts


def _parts(named: str) -> tuple[str, ...]:
    """Split a path into its parts below scene_datasets/, if it includes that folder."""
    parts = PurePosixPath(named.replace("\\", "/")).parts
    return (
        parts[len(parts) - parts[::-1].index("scene_datasets") :] if "scene_datasets" in parts[:-1] else parts
    )
