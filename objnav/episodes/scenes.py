"""Resolving the paths that episodes name against a data root, from any working directory."""

from __future__ import annotations

from pathlib import Path, PurePosixPath
from typing import Iterator

_HM3D_ROOTS = ("hm3d", "hm3d_v0.2")
_HM3D_FOLDERS = ("val", "minival", "example")


def candidates(named: str, data_root: Path) -> Iterator[Path]:
    """Where a scene or a scene dataset config may be, the place that the episode names first."""
    path = PurePosixPath(named.replace("\\", "/"))
    parts = path.parts
    if path.is_absolute():
        yield Path(path)
    if "scene_datasets" in parts[:-1]:
        parts = parts[len(parts) - parts[::-1].index("scene_datasets") :]
    scenes = data_root / "scene_datasets"
    yield scenes.joinpath(*parts)
    if len(parts) < 2 or parts[0] not in _HM3D_ROOTS:
        return
    # The same scans are published under several roots and splits.
    for root in dict.fromkeys((parts[0], *_HM3D_ROOTS)):
        yield scenes.joinpath(root, *parts[1:])
        if parts[1] in _HM3D_FOLDERS:
            yield from (scenes.joinpath(root, folder, *parts[2:]) for folder in _HM3D_FOLDERS)


def locate(named: str, data_root: Path) -> Path | None:
    return next((path for path in candidates(named, data_root) if path.is_file()), None)
