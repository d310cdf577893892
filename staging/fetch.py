"""Getting an archive onto this machine, with its size and hash verified."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Collection

from objnav.core.errors import DataError
from objnav.core.storage import file_sha256
from staging.archives import Archive
from staging.credentials import Token
from staging.download import Download
from staging.refusals import is_message

log = logging.getLogger(__name__)


def fetch(archive: Archive, folder: Path, token: Token | None, accepted: Collection[str]) -> tuple[Path, str]:
    """Return the archive's file and sha256.

    `accepted` holds hashes that the user accepts despite a mismatch.
    """
    if archive.local_file:
        file, sha256 = archive.local_file, _hash_local(archive.local_file)
        if sha256 not in accepted and (error := _mismatch(archive, file, sha256)):
            raise error
        return file, sha256

    download = Download(archive, folder)
    # A mismatch is set aside: a plain second run downloads again, and accepting it downloads nothing.
    rejected = folder / f"{archive.name}.rejected"
    if accepted and rejected.exists() and file_sha256(rejected) in accepted:
        rejected.replace(download.file)
    rejected.unlink(missing_ok=True)
    sha256 = download.run(token)
    if sha256 not in accepted and (error := _mismatch(archive, download.file, sha256)):
        download.file.replace(rejected)
        raise error
    return download.file, sha256


def _hash_local(file: Path) -> str:
    with file.open("rb") as stored:
        if is_message(stored.read(512)):
            raise DataError(
                f"{file} is not an archive: it holds an error message or a web page, which is what a "
                "download without valid access saves. Download it again."
            )
    log.info("Hashing %s", file)
    return file_sha256(file)


def _mismatch(archive: Archive, file: Path, sha256: str) -> DataError | None:
    size = file.stat().st_size
    if archive.sha256 in (None, sha256) and (size == archive.size or not archive.size_is_exact):
        return None
    cause = "is cut short" if archive.size_is_exact and size < archive.size else "is not the expected file"
    return DataError(
        f"{archive.name} from {archive.origin} {cause}.\n"
        f"  expected: sha256 {archive.sha256 or 'unknown'}, "
        f"{'' if archive.size_is_exact else 'about '}{archive.size} bytes\n"
        f"  received: sha256 {sha256}, {size} bytes\n"
        f"Download it again, or use it as unofficial data with --accept-sha256 {sha256}"
    )
