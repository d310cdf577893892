"""Reads and writes a pack's zip file.

Packs come from strangers. So a pack is read into memory within fixed limits, and is never unpacked to disk.
"""

from __future__ import annotations

import errno
import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Mapping

import msgspec

from objnav.core.errors import DataError
from objnav.core.text import is_web_address

PACK_VERSION = 1
MANIFEST_FILE = "pack.json"
RUN_FILES = ("run.json", "summary.json", "episodes.jsonl")

MAX_PACK_BYTES = 100 << 20
MAX_UNPACKED_BYTES = 512 << 20
MAX_SEEDS = 100
MAX_MEMBERS = 1 + len(RUN_FILES) * MAX_SEEDS
MAX_LINES = 500_000  # of all the members together

_MAX_MANIFEST_BYTES = 1 << 16
_MEMBER_SIGNATURE = b"PK\x01\x02"  # begins each entry of a zip's directory
_CHANCE_SIGNATURES = 10  # that compressed data may contain
_EARLIEST_ZIP_TIME = (1980, 1, 1, 0, 0, 0)
_UNIX, _PLAIN_FILE = 3, 0o100644
# What zipfile raises for a damaged archive.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


class _Versioned(msgspec.Struct):
    format_version: int


class Manifest(msgspec.Struct, forbid_unknown_fields=True):
    """The content of pack.json."""

    format_version: int
    seeds: list[int]  # one for each run
    paper: str | None  # a web address, as is `code`
    code: str | None

    @property
    def folders(self) -> list[str]:
        """Where each run is in the zip. A single run is at its top."""
        return [""] if len(self.seeds) == 1 else [f"seed-{seed}/" for seed in self.seeds]


@dataclass(frozen=True)
class PackedFile:
    """A member of a pack, with the methods of `Path` that a reader of runs needs."""

    path: Path  # for messages, such as baseline.zip/run.json
    content: bytes | None = field(repr=False)

    def __str__(self) -> str:
        return str(self.path)

    def exists(self) -> bool:
        return self.content is not None

    def open(self, _mode: str) -> IO[bytes]:
        if self.content is None:
            raise FileNotFoundError(errno.ENOENT, "The pack has no such file")
        return io.BytesIO(self.content)


@dataclass(frozen=True, eq=False)
class Pack:
    file: Path
    manifest: Manifest
    content: bytes = field(repr=False)  # of the zip file
    members: Mapping[str, bytes] = field(repr=False)
    sha256: str

    @property
    def run_folders(self) -> list[Path]:
        """The paths by which users name its runs, such as baseline.zip/seed-0."""
        return [self.file / folder for folder in self.manifest.folders]

    def member(self, path: Path) -> PackedFile:
        return PackedFile(path, self.members.get(path.relative_to(self.file).as_posix()))


def zip_bytes(manifest: Manifest, members: Mapping[str, bytes]) -> bytes:
    """Build the zip. It holds no time, owner or platform, so the same members give the same bytes."""
    described = {MANIFEST_FILE: msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in {**described, **members}.items():
            entry = zipfile.ZipInfo(name, _EARLIEST_ZIP_TIME)
            entry.create_system, entry.external_attr = _UNIX, _PLAIN_FILE << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=9)
    return stream.getvalue()


def read_pack(file: Path) -> Pack:
    try:
        with file.open("rb") as stored:
            content = stored.read(MAX_PACK_BYTES + 1)
    except OSError as error:
        raise DataError(f"Cannot read {file}: {error.strerror}. Name a file from `objnav pack`.") from error
    return parse_pack(file, content)


def parse_pack(file: Path, content: bytes) -> Pack:
    """Check and decompress a pack. Raises `DataError` if it is damaged, or past a limit."""
    if not content.startswith(b"PK"):
        raise DataError(f"{file} is not a run folder or a pack. Name the --out of `objnav eval` or `pack`.")
    if len(content) > MAX_PACK_BYTES:
        raise _too_large(file, f"it is over {MAX_PACK_BYTES >> 20} MiB")
    # zipfile would take many seconds to list a million members.
    if content.count(_MEMBER_SIGNATURE) > MAX_MEMBERS + _CHANCE_SIGNATURES:
        raise _too_large(file, f"it has over {MAX_MEMBERS} members")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise _too_large(file, f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB")
            manifest = _read_manifest(file, archive)
            names = [folder + name for folder in manifest.folders for name in RUN_FILES]
            _require_members(archive, [MANIFEST_FILE, *names])
            members = {name: _read_member(archive, name) for name in names}
    except (*_ZIP_ERRORS, msgspec.MsgspecError) as error:
        raise damaged_pack(file, error) from error
    if sum(member.count(b"\n") for member in members.values()) > MAX_LINES:
        raise _too_large(file, f"it has over {MAX_LINES:,} lines")
    return Pack(file, manifest, content, members, hashlib.sha256(content).hexdigest())


def damaged_pack(file: Path, reason: object) -> DataError:
    return DataError(f"{file} is damaged: {str(reason) or 'it ends too soon'}. Get a new copy of the pack.")


def _too_large(file: Path, reason: str) -> DataError:
    return DataError(f"{file} is too large for a pack: {reason}. A pack with fewer seeds may fit.")


def _read_manifest(file: Path, archive: zipfile.ZipFile) -> Manifest:
    if MANIFEST_FILE not in archive.namelist():
        raise DataError(
            f"{file} is not a pack: it has no {MANIFEST_FILE}. If it holds a run folder, unzip it first."
        )
    if archive.getinfo(MANIFEST_FILE).file_size > _MAX_MANIFEST_BYTES:
        raise ValueError(f"{MANIFEST_FILE} is over {_MAX_MANIFEST_BYTES >> 10} KiB")
    text = _read_member(archive, MANIFEST_FILE)
    version = msgspec.json.decode(text, type=_Versioned).format_version
    if version > PACK_VERSION:
        raise DataError(
            f"{file} has pack version {version}, but this objnav reads up to {PACK_VERSION}. "
            "Install a newer objnav."
        )
    if version < 1:
        raise ValueError(f"there is no pack version {version}")
    manifest = msgspec.json.decode(text, type=Manifest)
    if not 1 <= len(set(manifest.seeds)) == len(manifest.seeds) <= MAX_SEEDS:
        raise ValueError(f"it must list from 1 to {MAX_SEEDS} different seeds")
    for link in (manifest.paper, manifest.code):
        if link is not None and not is_web_address(link):
            raise ValueError(f"its link {link!r:.80} is not a web address")
    return manifest


def _require_members(archive: zipfile.ZipFile, expected: list[str]) -> None:
    """Allow nothing else in the zip, because a leaderboard offers it for download."""
    present = archive.namelist()
    if unexpected := set(present) - set(expected):
        raise ValueError(f"it holds {min(unexpected)!r:.80}, which is no part of a pack")
    if missing := set(expected) - set(present):
        raise ValueError(f"it lacks {min(missing)}")
    if len(present) > len(expected):
        raise ValueError("it holds a file twice")


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    # With any other method, or a read without a size, zipfile does not limit the memory that it uses.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not compressed with deflate")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)
