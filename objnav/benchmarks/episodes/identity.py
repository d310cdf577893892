"""Checks whether a split's files are really the published split."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Iterable, Literal, NamedTuple, Protocol, Sequence

from objnav.benchmarks.episodes.catalogue import CORPORA, RECORD_NAME
from objnav.benchmarks.episodes.files import load_json
from objnav.benchmarks.episodes.model import Episode
from objnav.benchmarks.episodes.sources import SplitSource
from objnav.benchmarks.tasks import Target
from objnav.benchmarks.tasks.corpus import Corpus, Counts, without_language
from objnav.benchmarks.tasks.goals import digest_fields
from objnav.core.errors import DataError
from objnav.core.labels import Label, LabelKind
from objnav.core.storage import file_sha256


class OpenedSplit(Protocol):
    """The parts of a `Split` that this module uses."""

    source: SplitSource
    episodes: list[Episode]
    stored_counts: Counts

    @property
    def files(self) -> list[Path]: ...

    def targets(self, episode: Episode) -> tuple[Target, ...]: ...


class Identity(NamedTuple):
    standing: Literal["genuine", "altered", "unchecked", "own"]
    reason: str

    @property
    def caveat(self) -> Label | None:
        mark = {"altered": LabelKind.NOT_PUBLISHED, "unchecked": LabelKind.UNCHECKED}.get(self.standing)
        return Label(mark, self.reason) if mark else None


def identify(split: OpenedSplit) -> Identity:
    """Identify a split by the best evidence available: the archive's hash, a digest, or the counts."""
    corpus, (stored, _) = split.source.corpus, without_language(split.source.split)
    if corpus is None:
        return Identity("own", "these are your own episodes, not a published split")
    published, name = corpus.counts.get(stored), f"{corpus.name} {stored}"
    changed = _changed_since_staging(split)
    if changed == []:
        return Identity("genuine", "it was staged from the publisher's own archive")
    if published and published != split.stored_counts:
        return Identity("altered", f"{split.stored_counts}, where {name} has {published}")
    if stored in corpus.digests:
        return _by_digest(split, corpus, name)
    if changed:
        return Identity("altered", f"{changed[0]} is not as it was staged from the published archive")
    if published:
        return Identity(
            "genuine",
            f"it has the published {published}, but objnav has no digest to check its content against",
        )
    return Identity("unchecked", f"{name} was not staged from its archive, and its size is not published")


def content_digest(split: OpenedSplit) -> str:
    """Hash everything that an agent is told or scored against.

    Compression, spacing and tokens do not count.
    """
    lines, last_targets, of_targets = [], None, ""
    for episode in sorted(split.episodes, key=lambda episode: (episode.file, episode.category or "")):
        targets = split.targets(episode)
        if targets is not last_targets:  # many episodes share thousands of viewpoints
            last_targets, of_targets = targets, ", ".join(map(_target_numbers, targets))
        told = json.dumps((episode.key, *digest_fields(episode.goals)))
        start = _numbers([episode.start_position], [episode.start_rotation])
        lines.append(hashlib.sha256(f"[{told}, [{start}, {of_targets}]]".encode()).digest())
    return hashlib.sha256(b"".join(sorted(lines))).hexdigest()


def _target_numbers(target: Target) -> str:
    parts: list[Iterable[Sequence[float]]] = [target.points, target.route, target.ground_truth]
    if target.photo:
        parts.append([target.photo.position, target.photo.rotation, dataclasses.astuple(target.photo.camera)])
    return _numbers(*parts)


def _numbers(*parts: Iterable[Sequence[float]]) -> str:
    """Normalise numbers for the digest. Adding 0.0 turns -0.0, which some tools write, into 0.0."""
    return ", ".join(json.dumps([value + 0.0 for point in part for value in point]) for part in parts)


def _by_digest(split: OpenedSplit, own_corpus: Corpus, name: str) -> Identity:
    known = {
        digest: f"{corpus.name} {stored}"
        for corpus in (*CORPORA.values(), own_corpus)
        for stored, digest in corpus.digests.items()
    }
    try:
        found = known.get(content_digest(split))
    except DataError:
        return Identity("altered", "some of its goals or ground truth are missing or damaged")
    if found == name:
        return Identity("genuine", "its content has the digest of the public copy")
    if found:
        return Identity("altered", f"these files are {found}, not {name}")
    return Identity("altered", f"it has the {split.stored_counts} of {name}, but their content differs")


def _changed_since_staging(split: OpenedSplit) -> list[str] | None:
    """List the files that were added, lost or changed. None unless the published archive was staged here."""
    root, folder = split.source.data_root, split.source.index_file.parent
    try:
        record = load_json(root / RECORD_NAME)
        official = {name for name, entry in record["archives"].items() if entry["standing"] == "official"}
        staged = {
            root / path: entry["sha256"]
            for path, entry in record["files"].items()
            if entry["archive"] in official
        }
    except (DataError, LookupError, TypeError, AttributeError):
        return None
    if split.source.index_file not in staged:
        return None
    lost = [file for file in staged if file.parent == folder / "content" and file not in split.files]
    other = [file for file in split.files if staged.get(file) != file_sha256(file)]
    return [_from(folder, file) for file in (*other, *lost)]


def _from(folder: Path, file: Path) -> str:
    return file.relative_to(folder).as_posix() if folder in file.parents else file.name
