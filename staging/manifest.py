"""The record in a data root: where its data came from, and the size and hash of each file."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

import msgspec

from objnav.benchmarks.episodes import Counts
from objnav.benchmarks.episodes.catalogue import CORPORA, RECORD_NAME, RETIRED
from objnav.core.storage import atomic_write, file_sha256
from objnav.version import __version__
from staging.disk import hidden_twin
from staging.documents import FORMAT_VERSION, reading
from staging.layouts import HM3D


@dataclass(frozen=True)
class ArchiveEntry:
    origin: str
    bytes: int
    sha256: str
    standing: str  # official, unofficial or unverified


@dataclass(frozen=True)
class FileEntry:
    bytes: int
    sha256: str
    archive: str | None  # None for a file that was adopted


@dataclass(frozen=True)
class StagedEntry:
    episodes: int
    scenes: int
    semantics: bool

    @property
    def counts(self) -> Counts:
        return Counts(self.episodes, self.scenes)


@dataclass(frozen=True)
class _Document:
    archives: dict[str, ArchiveEntry]
    files: dict[str, FileEntry]
    staged: dict[str, StagedEntry]


def pending(index_file: Path) -> Path:
    """Return where an index file waits until its scenes are staged.

    Its final path marks the split as staged.
    """
    return hidden_twin(index_file, "pending")


class Manifest:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.archives: dict[str, ArchiveEntry] = {}
        self.files: dict[str, FileEntry] = {}  # by path under the root
        self.staged: dict[str, StagedEntry] = {}  # by "CORPUS SPLIT"
        if (root / RECORD_NAME).exists():
            self._load()

    def _load(self) -> None:
        remedy = "Move it away and stage again: the files that are there will be adopted."
        with reading(self.root / RECORD_NAME, remedy) as document:
            stored = msgspec.convert(document, _Document)
            for path in stored.files:
                if path.startswith("/") or ".." in path.split("/") or not PurePosixPath(path).name:
                    raise ValueError(f"{path!r:.120} is not a file in the data root")
        self.archives, self.files, self.staged = stored.archives, stored.files, stored.staged
        self._rename_retired()

    def _rename_retired(self) -> None:
        """Give version 1 of the furnished houses its present name, if it was staged under its old one."""
        for retired, former in RETIRED.items():
            for split in CORPORA[retired].splits:
                old, new = (
                    self.key(CORPORA[name].index_file(self.root, split)) for name in (retired, former)
                )
                if f"{former} {split}" in self.staged and old in self.files and new not in self.files:
                    self.staged[f"{retired} {split}"] = self.staged.pop(f"{former} {split}")

    def save(self) -> None:
        document = {
            "format_version": FORMAT_VERSION,
            "objnav_version": __version__,
            "staged": {name: asdict(entry) for name, entry in sorted(self.staged.items())},
            "archives": {name: asdict(entry) for name, entry in sorted(self.archives.items())},
            "files": {path: asdict(entry) for path, entry in sorted(self.files.items())},
        }
        with atomic_write(self.root / RECORD_NAME) as temporary:
            temporary.write_text(json.dumps(document, indent=1) + "\n")

    def key(self, file: Path) -> str | None:
        """Return a file's name in the record, which is the same through every HM3D link.

        None outside the data root.
        """
        if not file.is_relative_to(self.root) or ".." in file.parts:
            return None
        path = file.relative_to(self.root).as_posix()
        plain = path.replace(f"{HM3D}_v0.2/", f"{HM3D}/", 1)
        return plain if os.path.realpath(self.root / plain) == os.path.realpath(file) else path

    def adopt(self, path: str) -> None:
        file = self.root / path
        self.files[path] = FileEntry(file.stat().st_size, file_sha256(file), None)

    def lost(self) -> dict[str, FileEntry]:
        return {
            path: entry
            for path, entry in self.files.items()
            if not (self.root / path).is_file() and not pending(self.root / path).is_file()
        }
