"""Navmesh files in the cache. Each ends with a checksum, which habitat ignores when it loads the file."""

from __future__ import annotations

import contextlib
import hashlib
from functools import lru_cache
from pathlib import Path

from objnav.core.errors import DataError
from objnav.core.storage import atomic_write, cache_folder
from objnav.sim.navmesh.consistency import is_consistent
from objnav.sim.navmesh.files import NavmeshData, decode_navmesh, read_navmesh

_CHECKSUM_TAG = b"\nobjnav sha256 "
_TRAILER_BYTES = len(_CHECKSUM_TAG) + 64


class MissingChecksumError(DataError):
    """An earlier objnav wrote this entry without a checksum. It is not trusted, but it may be intact."""


def navmesh_folder() -> Path:
    return cache_folder() / "navmeshes"


@lru_cache(maxsize=1)
def geometry_sha256(navmesh: NavmeshData) -> str:
    """Hash a navmesh's geometry.

    The file's bytes cannot be used, because they include uninitialised padding.
    """
    digest = hashlib.sha256()
    digest.update(navmesh.polygons.corners.astype("<f4").tobytes())
    digest.update(navmesh.polygons.neighbours.astype("<i4").tobytes())
    digest.update(navmesh.triangles().astype("<f4").tobytes())
    return digest.hexdigest()


def write_entry(file: Path, content: bytes) -> None:
    """Store a navmesh with its checksum. Raises `OSError` if the cache cannot be written."""
    _preserve_unchecked_entry(file)
    with atomic_write(file) as temporary:
        temporary.write_bytes(content + _trailer(content))


def read_entry(file: Path) -> NavmeshData:
    """Read a cached navmesh. Raises `DataError` unless the file has a checksum that matches."""
    navmesh = read_navmesh(file)
    if not _has_checksum(navmesh.content):
        raise MissingChecksumError(f"The cached navmesh {file} has no checksum.")
    return _without_checksum(navmesh)


def read_copy(file: Path) -> NavmeshData:
    """Read a navmesh that a stored run may need. Raises `DataError` if the file shows damage.

    The file may have no checksum, because an earlier objnav cached it or a user copied it here.
    """
    navmesh = read_navmesh(file)
    if _has_checksum(navmesh.content):
        navmesh = _without_checksum(navmesh)
    if not is_consistent(navmesh):
        raise DataError(f"The navmesh {file} is damaged: its polygons do not match its search tree.")
    return navmesh


def _trailer(content: bytes) -> bytes:
    return _CHECKSUM_TAG + hashlib.sha256(content).hexdigest().encode()


def _has_checksum(stored: bytes) -> bool:
    return stored[-_TRAILER_BYTES:].startswith(_CHECKSUM_TAG)


def _without_checksum(navmesh: NavmeshData) -> NavmeshData:
    content = navmesh.content[:-_TRAILER_BYTES]
    if navmesh.content[-_TRAILER_BYTES:] != _trailer(content):
        raise DataError(f"The cached navmesh {navmesh.path} is damaged: it does not match its checksum.")
    return decode_navmesh(content, navmesh.path)


def _preserve_unchecked_entry(file: Path) -> None:
    """Move an entry without a checksum to where `verify` looks, because a stored run may need it."""
    with contextlib.suppress(DataError, FileNotFoundError):  # another process may move it first
        if not _has_checksum(file.read_bytes()):
            by_hash = file.with_name(f"{geometry_sha256(read_copy(file))}.navmesh")
            if not by_hash.exists():
                file.rename(by_hash)
