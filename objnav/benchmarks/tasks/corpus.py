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
    """The size of a split.

    Attributes:
        episodes: The number of episodes.
        scenes: The number of scenes.
    """

    episodes: int
    scenes: int

    def __str__(self) -> str:
        episodes = "episode" if self.episodes == 1 else "episodes"
        return f"{self.episodes} {episodes} in {pluralize(self.scenes, 'scene')}"


@dataclass(frozen=True)
class Corpus:
    """A set of episodes that `--dataset` knows by name.

    The index file of a split is FOLDER/SPLIT/SPLIT.json.gz.

    Attributes:
        name: Its name for `--dataset`.
        task: The name of its task.
        folder: Its folder under the data root.
        splits: Its splits. The default is the first one that is staged.
        counts: The published size of each split, where it is known.
        digests: The content digest of each split's public copy, where it is known.
        scans: The scenes that it uses: "hm3d", "mp3d", "furnished", or "sample" for objnav's own houses.
        file_suffix: Text that follows the split in the name of its index file.
        file_names: The names of any index files that are not named after their splits.
        other_folders: Other folders where people keep it.
        bundled_in: A folder that replaces the data root, for episode files that ship in a package.
    """

    name: str
    task: str
    folder: str
    splits: tuple[str, ...]
    counts: Mapping[str, Counts] = field(default_factory=dict)
    digests: Mapping[str, str] = field(default_factory=dict)
    scans: str = "mp3d"
    file_suffix: str = ""
    file_names: Mapping[str, str] = field(default_factory=dict)
    other_folders: tuple[str, ...] = ()
    bundled_in: Path | None = None

    @property
    def is_sample(self) -> bool:
        """For objnav's own use: whether it uses the sample houses."""
        return self.scans == "sample"

    def index_file(self, data_root: Path, split: str) -> Path:
        """For objnav's own use: the path of a split's index file, which may not exist."""
        if split not in self.splits:
            raise unknown_name(f"split of {self.name}", split, self.splits)
        stored, _ = without_language(split)
        root = self.bundled_in or (SAMPLE_ROOT if self.is_sample else data_root)
        name = f"{self.file_names.get(stored, stored)}{self.file_suffix}.json.gz"
        files = [root / folder / stored / name for folder in (self.folder, *self.other_folders)]
        return next(filter(Path.is_file, files), files[0])

    def staged_splits(self, data_root: Path) -> list[str]:
        """For objnav's own use: the splits whose index files exist."""
        return [split for split in self.splits if self.index_file(data_root, split).is_file()]


def without_language(split: str) -> tuple[str, str | None]:
    """Split a name such as `val_unseen_en` into the stored split and its language."""
    stored, _, suffix = split.rpartition("_")
    return (stored, suffix) if stored and suffix in LANGUAGES else (split, None)
