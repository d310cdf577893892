"""A split that is to be staged, and the files that its episodes need."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from objnav.benchmarks.episodes import CORPORA, Corpus, Counts, Split, SplitSource
from objnav.benchmarks.episodes.catalogue import ALIASES, FURNISHED, RETIRED
from objnav.benchmarks.episodes.ground_truth import usual_file
from objnav.benchmarks.episodes.scenes import locate
from objnav.benchmarks.tasks.corpus import without_language
from objnav.core.errors import unknown_name
from staging.manifest import Manifest, pending
from staging.sources import Sources

if TYPE_CHECKING:
    from objnav.houses.building import Builder

EXAMPLE = "hm3d_example"
_EXAMPLE_SCENE = "hm3d/example/00861-GLAQ4DNUx5U/GLAQ4DNUx5U.basis.glb"
_STAGED = {name: corpus for name, corpus in CORPORA.items() if not corpus.is_sample}


class Contents(NamedTuple):
    counts: Counts
    episode_files: list[Path]
    scene_ids: list[str]


@dataclass(frozen=True)
class Target:
    corpus: Corpus | None = field(hash=False)  # None for the example scene, which has no episodes
    split: str
    semantics: bool

    def __str__(self) -> str:
        return f"{self.corpus.name} {self.split}" if self.corpus else EXAMPLE

    @property
    def arguments(self) -> list[str]:
        """The target's name on the command line."""
        name = [self.corpus.name, "--split", self.split] if self.corpus else [EXAMPLE]
        return name if self.semantics else [*name, "--no-semantics"]

    @property
    def hm3d_folder(self) -> str | None:
        """The HM3D folder of the split's scenes, or None if the scenes are not from HM3D."""
        if self.corpus is None:
            return "example"
        if self.corpus.scans == "hm3d":
            return "minival" if self.split == "val_mini" else "val"
        return None

    @property
    def is_generated(self) -> bool:
        return self.corpus is not None and self.corpus.scans == "furnished"

    @property
    def is_retired(self) -> bool:
        return self.corpus is not None and self.corpus.name in RETIRED

    @property
    def is_test_split(self) -> bool:
        return self.split.startswith("test")

    def builder(self, root: Path) -> Builder:
        from objnav.houses.building import VERSION, Builder  # which loads numba

        return Builder(root, VERSION, self.split, FURNISHED[self.split])

    def is_unbuilt(self, root: Path) -> bool:
        return not all(map(Path.is_file, self.built_files(root)))

    def built_files(self, root: Path) -> list[Path]:
        return self.builder(root).files if self.is_generated and not self.is_retired else []

    def source(self, root: Path) -> SplitSource | None:
        if self.corpus is None:
            return None
        index_file = self.corpus.index_file(root, self.split)
        return SplitSource(self.corpus.name, self.split, root, index_file, self.corpus)

    def read(self, root: Path) -> Contents:
        """Read what the target contains. Raises `DataError` if the episodes cannot be read."""
        if self.corpus is None:
            return Contents(Counts(0, 1), [], [_EXAMPLE_SCENE])
        index = self.corpus.index_file(root, self.split)
        stored = pending(index) if pending(index).exists() and not index.exists() else index
        split = Split(SplitSource(self.corpus.name, self.split, root, stored, self.corpus))
        files = split.files
        if split.definition.has_ground_truth and not self.is_test_split:
            files = [*files, usual_file(index)]
        counts = Counts(len(split), len({episode.scene for episode in split.episodes}))
        scene_ids = sorted({episode.scene_id for episode in split.episodes})
        return Contents(counts, list(dict.fromkeys(files)), scene_ids)

    def expected_counts(self, sources: Sources, record: Manifest) -> Counts | None:
        if self.corpus is None:
            return None
        if given := sources.counts.get((self.corpus.name, self.split)):
            return given
        # Recorded counts were right when staged, if only by a sources file that is missing now.
        staged = record.staged.get(str(self))
        return staged.counts if staged else self.corpus.counts.get(self.split)


def scene_files(scene_id: str, root: Path, *, semantic: bool) -> list[Path | None]:
    """Return a scene's mesh and navmesh, or its two semantic files. A missing file is None."""
    path = PurePosixPath(scene_id.replace("\\", "/"))
    scan = path.name.partition(".")[0]
    if not semantic:
        names = [path.name, f"{path.stem}.navmesh"]
    elif path.name.endswith(".basis.glb"):
        names = [f"{scan}.semantic.glb", f"{scan}.semantic.txt"]
    else:
        names = [f"{scan}.house", f"{scan}_semantic.ply"]
    return [locate(str(path.parent / name), root) for name in names]


def named_target(name: str, split: str | None, semantics: bool) -> Target:
    if name == EXAMPLE:
        return Target(None, "", semantics)
    corpus = _STAGED.get(ALIASES.get(name, name))
    if corpus is None:
        raise unknown_name("corpus", name, [*_STAGED, EXAMPLE])
    if split and split not in corpus.splits:
        raise unknown_name(f"split of {corpus.name}", split, corpus.splits)
    return Target(corpus, without_language(split or corpus.splits[0])[0], semantics)


def present_targets(record: Manifest) -> list[Target]:
    """List the targets in the record, and any others whose episodes are in the data root."""
    found = []
    for name, corpus in _STAGED.items():
        present = corpus.staged_splits(record.root)
        for split in dict.fromkeys(without_language(split)[0] for split in corpus.splits):
            entry = record.staged.get(f"{name} {split}")
            if entry or split in present:
                found.append(Target(corpus, split, bool(entry and entry.semantics)))
    if entry := record.staged.get(EXAMPLE):
        found.append(Target(None, "", entry.semantics))
    return found
