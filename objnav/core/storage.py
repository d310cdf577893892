"""Reads files within size limits, hashes them, writes them atomically, and locates the cache folder."""

from __future__ import annotations

import hashlib
import os
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Iterator

from objnav.core.errors import InputError

_CHUNK_BYTES = 1 << 20


class TooLargeError(ValueError):
    """A file exceeds a limit. The message is that limit, such as "over 64 MiB"."""


def cache_folder() -> Path:
    if chosen := os.environ.get("OBJNAV_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "objnav"


def json_values(text: bytes) -> int:
    """Estimate an upper bound on the number of JSON values. Each takes up to 80 bytes once parsed."""
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def read_json_within(stream: IO[bytes], max_bytes: int, max_values: int) -> bytearray:
    """Read the text without parsing it. Raises `TooLargeError` as soon as a limit is exceeded."""
    text, values = bytearray(), 0
    while chunk := stream.read(_CHUNK_BYTES):
        text += chunk
        values += json_values(chunk)
        if len(text) > max_bytes:
            raise TooLargeError(f"over {max_bytes >> 20:,} MiB")
        if values > max_values:
            raise TooLargeError(f"over {max_values:,} values")
    return text


def broken_link(path: Path) -> str | None:
    """Return the cause and the remedy, if `path` is missing because of a broken link."""
    for link in (path, *path.parents):
        if os.path.islink(link) and not os.path.exists(link):  # noqa: PTH110, PTH114 (these never raise)
            return (
                f"{link} is a link to {os.path.realpath(link)}, which is not there. Fix the link. In a "
                "container, set OBJNAV_MOUNT in .env to the folder that it leads to "
                "(docs/guides/shared-host.md)."
            )
    return None


def file_sha256(path: Path) -> str:
    """Hash a file. The result is cached until the file changes."""
    status = path.stat()
    return _sha256(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _sha256(path: Path, _version: tuple[int, ...]) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_output(file: Path, content: bytes) -> None:
    """Atomically write a file at a place that the user chose with --out."""
    try:
        with atomic_write(file) as temporary:
            temporary.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Choose another --out.") from error
