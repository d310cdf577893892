"""Where the members of each kind of archive go in a data root."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

HM3D = "scene_datasets/hm3d"
HM3D_CONFIG = "hm3d_annotated_basis.scene_dataset_config.json"


@dataclass(frozen=True)
class Hm3dLayout:
    split_folder: str

    @property
    def folder(self) -> str:
        return f"{HM3D}/{self.split_folder}"

    def place(self, parts: tuple[str, ...]) -> str | None:
        if parts[-1] == HM3D_CONFIG:
            return f"{HM3D}/{HM3D_CONFIG}"
        for top in ("hm3d", self.split_folder):
            if len(parts) > 1 and parts[0] == top:
                parts = parts[1:]
        return "/".join((self.folder, *parts))


@dataclass(frozen=True)
class Mp3dLayout:
    scans: frozenset[str]
    scans_with_semantics: frozenset[str]
    folder = "scene_datasets/mp3d"

    def place(self, parts: tuple[str, ...]) -> str | None:
        is_semantic = parts[-1].endswith((".house", "_semantic.ply"))
        if len(parts) < 2 or parts[-2] not in (self.scans_with_semantics if is_semantic else self.scans):
            return None
        return "/".join((self.folder, *parts[-2:]))


@dataclass(frozen=True)
class EpisodeLayout:
    index: str  # the split's index file

    @property
    def folder(self) -> str:
        return self.index.rpartition("/")[0]

    def place(self, parts: tuple[str, ...]) -> str | None:
        split = self.folder.rpartition("/")[2]
        # Some archives have top folders, and some have none.
        if split not in parts[:-1]:
            return None
        return "/".join((self.folder, *parts[parts.index(split) + 1 :]))


Layout = Union[Hm3dLayout, Mp3dLayout, EpisodeLayout]
