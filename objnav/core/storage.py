"""Reading files within limits, hashing them, writing them whole or not at all, and the cache folder."""

from __future__ import annotations

import hashlib
import os
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Iterator

_CHUNK_BYTES = 1 << 20


class TooLargeError(ValueError):
    """Its text is the limit that was passed, such as "over 64 MiB"."""


def cache_folder() -> Path:
    if chosen := os.environ.get("OBJNAV_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "objnav"


def json_values(text: bytes) -> int:
    """A quick upper bound. A value takes up to 80 bytes once parsed, however short its text."""
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def read_json_within(stream: IO[bytes], max_bytes: int, max_values: int) -> bytearray:
    """The text, unparsed. Raises `TooLargeError` as soon as a limit is passed."""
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
    """The cause and the remedy, if `path` is missing because a link on the way to it leads nowhere."""
    for link in (path, *path.parents):
        if os.path.islink(link) and not os.path.exists(link):  # noqa: PTH110, PTH114 (these never raise)
            return (
                f"{link} is a link to {os.path.realpath(link)}, which is not there. Mend the link. In a "
                "container, set OBJNAV_MOUNT in .env to the folder that it leads to (docs/shared-host.md)."
            )
    return None


def file_sha256(path: Path) -> str:
    """Remembered for as long as the file stays as it is."""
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
    """Yield a temporary path that becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
