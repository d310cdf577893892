"""A corpus: episodes that `--dataset` knows by name."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping, NamedTuple

from objnav.core.errors import unknown_name
from objnav.core.text import pluralize

SAMPLE_ROOT = Path(__file__).resolve().parents[2] / "sample"
LANGUAGES = ("en", "hi", "te")


class Counts(NamedTuple):
    episodes: int
    scenes: int

    def __str__(self) -> str:
        episodes = "episode" if self.episodes == 1 else "episodes"
        return f"{self.episodes} {episodes} in {pluralize(self.scenes, 'scene')}"


@dataclass(frozen=True)
class Corpus:
    """The index file of a split is FOLDER/SPLIT/SPLIT.json.gz."""

    name: str
    task: str
    folder: str  # under the data root
    splits: tuple[str, ...]  # the first that is staged is the default
    counts: Mapping[str, Counts] = field(default_factory=dict)  # as published, where known
    digests: Mapping[str, str] = field(default_factory=dict)  # `content_digest` of a public copy
    scans: str = "mp3d"  # whose scenes it uses: hm3d, mp3d, furnished, or sample for objnav's own houses
    file_suffix: str = ""  # after the split, in its index file's name
    file_names: Mapping[str, str] = field(default_factory=dict)  # of the splits whose index files have others
    other_folders: tuple[str, ...] = ()  # where people keep it too
    bundled_in: Path | None = None  # replaces the data root for episode files that ship in a package

    @property
    def is_sample(self) -> bool:
        return self.scans == "sample"

    def index_file(self, data_root: Path, split: str) -> Path:
        if split not in self.splits:
            raise unknown_name(f"split of {self.name}", split, self.splits)
        stored, _ = without_language(split)
        root = self.bundled_in or (SAMPLE_ROOT if self.is_sample else data_root)
        name = f"{self.file_names.get(stored, stored)}{self.file_suffix}.json.gz"
        files = [root / folder / stored / name for folder in (self.folder, *self.other_folders)]
        return next(filter(Path.is_file, files), files[0])

    def staged_splits(self, data_root: Path) -> list[str]:
        return [split for split in self.splits if self.index_file(data_root, split).is_file()]


def without_language(split: str) -> tuple[str, str | None]:
    """`val_unseen_en` is the English part of the stored split `val_unseen`."""
    stored, _, suffix = split.rpartition("_")
    return (stored, suffix) if stored and suffix in LANGUAGES else (split, None)
