"""Whether files in a published split's place are that split."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Iterable, Literal, NamedTuple, Sequence

from objnav.caveats import Caveat, Mark
from objnav.episodes.catalogue import CORPORA, RECORD_NAME, without_language
from objnav.episodes.files import load_json
from objnav.errors import DataError
from objnav.storage import file_sha256

if TYPE_CHECKING:
    from objnav.episodes.split import Split


class Identity(NamedTuple):
    standing: Literal["genuine", "altered", "unchecked", "own"]
    reason: str

    @property
    def caveat(self) -> Caveat | None:
        mark = {"altered": Mark.NOT_PUBLISHED, "unchecked": Mark.UNCHECKED}.get(self.standing)
        return Caveat(mark, self.reason) if mark else None


def identify(split: Split) -> Identity:
    """By the strongest evidence at hand: the archive's hash, the content's digest, or the counts."""
    corpus, (stored, _) = split.source.corpus, without_language(split.source.split)
    if corpus is None:
        return Identity("own", "these are your own episodes, which no published split vouches for")
    published, name = corpus.counts.get(stored), f"{corpus.name} {stored}"
    changed = _changed_since_staging(split)
    if changed == []:
        return Identity("genuine", "it was staged from the publisher's own archive")
    if published and published != split.stored_counts:
        return Identity("altered", f"{split.stored_counts}, where {name} has {published}")
    if stored in corpus.digests:
        return _by_digest(split, name)
    if changed:
        return Identity("altered", f"{changed[0]} is not as it was staged from the published archive")
    if published:
        return Identity("genuine", f"it has the published {published}; objnav holds no digest of its content")
    return Identity("unchecked", f"{name} was not staged from its archive, and its size is not published")


def content_digest(split: Split) -> str:
    """Of all that an agent is told or scored against, however the files are packed, spaced or tokenised."""
    lines, last_goal, of_goal = [], None, ""
    for episode in sorted(split.episodes, key=lambda episode: (episode.file, episode.object_category or "")):
        if (goal := split.goal(episode)) is not last_goal:  # many share thousands of viewpoints
            last_goal, of_goal = goal, _numbers(goal.points, goal.route, goal.ground_truth)
        told = json.dumps((episode.key, episode.object_category, episode.category_id, episode.instruction))
        start = _numbers([episode.start_position], [episode.start_rotation])
        lines.append(hashlib.sha256(f"[{told}, [{start}, {of_goal}]]".encode()).digest())
    return hashlib.sha256(b"".join(sorted(lines))).hexdigest()


def _numbers(*parts: Iterable[Sequence[float]]) -> str:
    """Adding 0.0 turns -0.0, which tools write either way, into 0.0."""
    return ", ".join(json.dumps([value + 0.0 for point in part for value in point]) for part in parts)


def _by_digest(split: Split, name: str) -> Identity:
    known = {
        digest: f"{corpus.name} {stored}"
        for corpus in CORPORA.values()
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


def _changed_since_staging(split: Split) -> list[str] | None:
    """The files that were added, lost or changed. None unless the published archive was staged here."""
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
