"""The data root as a file system: its lock, its free space, and writing while hashing."""

from __future__ import annotations

import errno
import fcntl
import hashlib
import logging
import shutil
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Iterable, Iterator

from objnav.core.errors import InputError, ObjnavError
from staging.progress import in_units

log = logging.getLogger(__name__)

_MORE_SPACE = "Free some space and run the command again, or choose another --data-root."


def work_folder(root: Path) -> Path:
    return root / ".staging"


def hidden_twin(path: Path, suffix: str) -> Path:
    """Return a temporary path beside the file, so that the rename is atomic on any disk."""
    return path.with_name(f".{path.name}.{suffix}")


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, 1 << 20), b"")


def write_hashed(chunks: Iterable[bytes], file: IO[bytes], digest: hashlib._Hash) -> None:
    for chunk in chunks:
        file.write(chunk)
        digest.update(chunk)
    file.flush()


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Lock the data root against other staging commands. The kernel releases the lock of a killed process."""
    make_folder(work_folder(root))
    with (work_folder(root) / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("Waiting for another objnav-stage that is working in %s.", root)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def make_folder(folder: Path) -> None:
    for path in (folder, *folder.parents):
        if path.is_symlink() and not path.exists():
            raise InputError(
                f"{path} is a link to {path.readlink()}, which does not exist here. Make the link "
                "relative (absolute ones break in a container), or remove it."
            )
    folder.mkdir(parents=True, exist_ok=True)


def require_space(needs: Iterable[tuple[Path, int]]) -> None:
    """Raise an error unless each disk has space for the bytes that its folders will receive."""
    needed: Counter[int] = Counter()
    folders = {}
    for path, size in needs:
        folder = next(parent for parent in (path, *path.parents) if parent.exists())
        needed[folder.stat().st_dev] += size
        folders[folder.stat().st_dev] = folder
    for device, folder in folders.items():
        free = shutil.disk_usage(folder).free
        if free < needed[device]:
            raise ObjnavError(
                f"Not enough disk space in {folder}: {in_units(needed[device])} is needed and "
                f"{in_units(free)} is free. {_MORE_SPACE}"
            )


def explain(error: OSError, root: Path) -> ObjnavError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return ObjnavError(f"The disk of {root} is full. What was downloaded is kept. {_MORE_SPACE}")
    return InputError(
        f"Cannot use {error.filename or root}: {error.strerror or error}. "
        "Correct that path or its permissions, or choose another --data-root."
    )
