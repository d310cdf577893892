"""Unpacks an archive atomically, without replacing any existing file."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path
from typing import Iterator

from objnav.core.errors import DataError
from objnav.core.storage import file_sha256
from staging.archives import Archive
from staging.disk import chunks_of, hidden_twin, make_folder, require_space, write_hashed
from staging.layouts import EpisodeLayout, Layout
from staging.manifest import ArchiveEntry, FileEntry, Manifest, pending
from staging.members import Member, members_of
from staging.progress import Advance, progress

log = logging.getLogger(__name__)


def unpack(archive: Archive, file: Path, sha256: str, layout: Layout, record: Manifest) -> None:
    root = record.root
    written: dict[str, Path] = {}
    try:
        with members_of(file, is_zip=archive.is_zip) as members:
            chosen = {path: member for member in members if (path := layout.place(member.parts))}
            if not chosen or (isinstance(layout, EpisodeLayout) and layout.index not in chosen):
                raise DataError(
                    f"{archive.name} from {archive.origin} lacks the files for {layout.folder}. "
                    "Check that it is the publisher's archive of that name."
                )
            if isinstance(layout, EpisodeLayout):
                _require_one_copy(archive, layout, members)
            new = {path: member for path, member in chosen.items() if not (root / path).exists()}
            require_space(((root / path).parent, member.size) for path, member in new.items())
            entries = {}
            with progress(f"Unpacking {archive.name}", sum(one.size for one in chosen.values())) as advance:
                for path, member in chosen.items():
                    if path in new:
                        make_folder((root / path).parent)
                        written[path] = hidden_twin(root / path, "part")
                    digest = _extract(member, written.get(path), advance)
                    entries[path] = FileEntry(member.size, digest, archive.name)

        _enter(entries, record)
        size = file.stat().st_size
        record.archives[archive.name] = ArchiveEntry(archive.origin, size, sha256, archive.standing(sha256))
        # Saved first, so that a run killed among the renames leaves a list of what is still to come.
        record.save()
        for path, temporary in written.items():
            is_index = isinstance(layout, EpisodeLayout) and path == layout.index
            temporary.replace(pending(root / path) if is_index else root / path)
    finally:
        for temporary in written.values():
            temporary.unlink(missing_ok=True)


def _require_one_copy(archive: Archive, layout: EpisodeLayout, members: list[Member]) -> None:
    folders = {"/".join(each.parts[:-1]) for each in members if layout.place(each.parts) == layout.index}
    if len(folders) > 1:
        raise DataError(
            f"{archive.name} from {archive.origin} has the split in several folders: "
            f"{', '.join(sorted(folders)):.300}. Unpack the right one to {layout.folder} in the data root."
        )


def _extract(member: Member, destination: Path | None, advance: Advance) -> str:
    """Extract a member, and return its sha256. Its stored mode and owner are ignored."""

    def chunks() -> Iterator[bytes]:
        with member.open() as stream:
            for chunk in chunks_of(stream):
                advance(len(chunk))
                yield chunk

    digest = hashlib.sha256()
    with (destination or Path(os.devnull)).open("wb") as file:
        write_hashed(chunks(), file, digest)
        if destination:
            os.fsync(file.fileno())
    return digest.hexdigest()


def _enter(entries: dict[str, FileEntry], record: Manifest) -> None:
    differing = []
    for path, entry in entries.items():
        existing = record.root / path
        if not existing.exists() or file_sha256(existing) == entry.sha256:
            record.files[path] = entry
            continue
        differing.append(path)
        if path not in record.files:
            record.adopt(path)
    if differing:
        log.warning(
            "Kept %d existing file(s) that differ from the archive's, such as %s.",
            len(differing),
            differing[0],
        )
