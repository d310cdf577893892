"""The corpora that objnav knows by name, and where their files lie in a data root."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping, NamedTuple

from objnav.errors import unknown_name

SAMPLE_ROOT = Path(__file__).resolve().parents[1] / "sample"


class Counts(NamedTuple):
    episodes: int
    scenes: int


@dataclass(frozen=True)
class Corpus:
    name: str
    task: str
    folder: str  # under the data root
    splits: tuple[str, ...]  # the first that is staged is the default
    counts: Mapping[str, Counts] = field(default_factory=dict)  # as published, where known
    is_sample: bool = False

    def index_file(self, data_root: Path, split: str) -> Path:
        if split not in self.splits:
            raise unknown_name(f"split of {self.name}", split, self.splits)
        stored, _ = without_language(split)
        role = "_guide" if self.task == "rxr" else ""
        root = SAMPLE_ROOT if self.is_sample else data_root
        return root / self.folder / stored / f"{stored}{role}.json.gz"

    def staged_splits(self, data_root: Path) -> list[str]:
        return [split for split in self.splits if self.index_file(data_root, split).is_file()]


_LANGUAGES = ("en", "hi", "te")
_OBJECTNAV_SPLITS = ("val", "val_mini")
_RXR_SPLITS = tuple(
    split + suffix
    for split in ("val_unseen", "val_seen", "test_challenge")
    for suffix in (*(f"_{language}" for language in _LANGUAGES), "")
)

CORPORA = {
    corpus.name: corpus
    for corpus in (
        Corpus(
            "hm3d_v1",
            "objectnav",
            "datasets/objectnav/hm3d/v1",
            _OBJECTNAV_SPLITS,
            {"val": Counts(2000, 20), "val_mini": Counts(30, 2)},
        ),
        Corpus(
            "hm3d_v2",
            "objectnav",
            "datasets/objectnav/hm3d/v2",
            _OBJECTNAV_SPLITS,
            {"val": Counts(1000, 36), "val_mini": Counts(30, 2)},
        ),
        Corpus(
            "mp3d_v1",
            "objectnav",
            "datasets/objectnav/mp3d/v1",
            _OBJECTNAV_SPLITS,
            {"val": Counts(2195, 11), "val_mini": Counts(30, 1)},
        ),
        Corpus(
            "r2r",
            "r2r",
            "datasets/R2R_VLNCE_v1-3_preprocessed",
            ("val_unseen", "val_seen", "test"),
            {"val_seen": Counts(778, 53), "val_unseen": Counts(1839, 11)},
        ),
        Corpus(
            "rxr",
            "rxr",
            "datasets/RxR_VLNCE_v0",
            _RXR_SPLITS,
            {"val_seen": Counts(6746, 57), "val_unseen": Counts(11006, 11)},
        ),
        Corpus("sample", "objectnav", "datasets/objectnav/reference/v1", ("val",), is_sample=True),
        Corpus("sample_vln", "r2r", "datasets/vlnce/reference", ("val",), is_sample=True),
    )
}
ALIASES = {"v1": "hm3d_v1", "v2": "hm3d_v2", "R2R-CE": "r2r", "RxR-CE": "rxr"}


def find_corpus(name: str) -> Corpus:
    corpus = CORPORA.get(ALIASES.get(name, name))
    if corpus is None:
        raise unknown_name("dataset", name, CORPORA)
    return corpus


def without_language(split: str) -> tuple[str, str | None]:
    """`val_unseen_en` is the English part of the stored split `val_unseen`."""
    stored, _, suffix = split.rpartition("_")
    return (stored, suffix) if stored and suffix in _LANGUAGES else (split, None)
