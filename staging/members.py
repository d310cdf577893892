"""Listing the files of a tar or zip archive, once the whole list is known to be safe."""

from __future__ import annotations

import errno
import gzip
import stat
import tarfile
import zipfile
import zlib
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Callable, Iterable, Iterator, NamedTuple, cast

from objnav.core.errors import DataError
from staging.progress import in_units

MAX_MEMBERS = 100_000
MAX_GROWTH = 4  # the MP3D zip grows 1.4 times, and the others hardly at all
_GROWTH_ALLOWANCE = 64 << 20
_DAMAGE = (
    tarfile.TarError,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    UnicodeError,
)
_REMEDY = "Nothing from it was staged. Download it again, from a source that you trust."


class Member(NamedTuple):
    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]]


class _Unsafe(Exception):
    pass


@contextmanager
def members_of(file: Path, *, is_zip: bool) -> Iterator[list[Member]]:
    """Open an archive.

    Damage that appears only while the block reads a member is reported in the same way.
    """
    limit = MAX_GROWTH * file.stat().st_size + _GROWTH_ALLOWANCE
    try:
        if is_zip:
            with zipfile.ZipFile(file) as zipped:
                yield _within(limit, _zip_members(zipped))
        else:
            with tarfile.open(file, "r:*") as tar:
                yield _within(limit, _tar_members(tar))
    except _Unsafe as error:
        raise DataError(f"{file} is refused: {error}. {_REMEDY}") from error
    except _DAMAGE as error:
        raise DataError(f"{file} is cut short or damaged ({error}). {_REMEDY}") from error
    except OSError as error:
        if error.errno != errno.EINVAL or error.filename:
            raise
        raise DataError(f"{file} is damaged (it points before its own start). {_REMEDY}") from error


def _safe_parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or not name.isprintable():
        raise _Unsafe(f"its member {name!r:.120} would leave the target folder")
    return path.parts


def _zip_members(zipped: zipfile.ZipFile) -> Iterator[Member]:
    for info in zipped.infolist():
        parts = _safe_parts(info.filename)
        if stat.S_ISLNK(info.external_attr >> 16) or info.flag_bits & 1:
            raise _Unsafe(f"its member {info.filename!r:.120} is a link or is encrypted")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("a member is neither stored nor deflated")
        if parts and not info.is_dir():
            yield Member(parts, info.file_size, partial(zipped.open, info))


def _tar_members(tar: tarfile.TarFile) -> Iterator[Member]:
    for info in tar:
        parts = _safe_parts(info.name)
        if info.isfile():
            yield Member(parts, info.size, cast("Callable[[], IO[bytes]]", partial(tar.extractfile, info)))
        elif not info.isdir():
            raise _Unsafe(f"its member {info.name!r:.120} is a link or a device")
    # tarfile takes a cut between two members for the end of the archive.
    stream = cast("IO[bytes]", tar.fileobj)
    stream.seek(tar.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it has no end marker")


def _within(limit: int, members: Iterable[Member]) -> list[Member]:
    listed, size = [], 0
    for count, member in enumerate(members, 1):
        size += member.size
        if count > MAX_MEMBERS:
            raise _Unsafe(f"it has over {MAX_MEMBERS} files")
        if size > limit:
            raise _Unsafe(f"it unpacks to over {in_units(limit)}, far more than its size")
        # Archives made on a Mac carry a hidden twin of each file.
        if member.parts and not any(part.startswith((".", "__MACOSX")) for part in member.parts):
            listed.append(member)
    return listed
