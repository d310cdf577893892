"""Finding and loading the JSON files of a split."""

from __future__ import annotations

import gzip
import json
import zlib
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Iterator, NamedTuple, cast

from objnav.core.errors import DataError
from objnav.core.storage import TooLargeError, broken_link, read_json_within

MAX_FILE_BYTES = 1 << 30  # once decompressed
MAX_FILE_VALUES = 40_000_000
_GZIP_MAGIC = b"\x1f\x8b"
_REMEDY = "Correct the file. For a published corpus, `objnav-stage --check` says how to restore it."


def load_json(path: Path) -> dict[str, Any]:
    """Read the JSON object in a file, which may be gzipped."""
    document = load_json_value(path, _REMEDY)
    if not isinstance(document, dict):
        raise DataError(f"{path} is not an episode file: it does not hold a JSON object. {_REMEDY}")
    return document


def load_json_value(path: Path, remedy: str) -> Any:
    """Read any JSON from a file, which may be gzipped. `remedy` ends the error message."""
    try:
        with path.open("rb") as stored:
            compressed = stored.peek(2).startswith(_GZIP_MAGIC)
            stream = cast("IO[bytes]", gzip.GzipFile(fileobj=stored) if compressed else stored)
            return json.loads(read_json_within(stream, MAX_FILE_BYTES, MAX_FILE_VALUES))
    except (TooLargeError, MemoryError) as error:
        size = str(error) or "more than this process may keep in memory"
        raise DataError(f"{path} holds {size}. Split it into one file per scene in content/.") from error
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(
            f"Cannot read the episode file {path}: {reason}. {broken_link(path) or remedy}"
        ) from error


@contextmanager
def blame_file(path: Path, place: str) -> Iterator[None]:
    """Turn errors about a document's structure into a `DataError` that names `place` and `path`."""
    try:
        yield
    except KeyError as error:
        raise DataError(f"{path}: {place} has no {error}. {_REMEDY}") from error
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise DataError(f"{path}: {place} is malformed ({error}). {_REMEDY}") from error


class Content(NamedTuple):
    """The folder of per-scene files beside an index file."""

    folder: Path
    suffix: str
    files: list[Path]  # by name
    unread: list[Path]  # those without the suffix, which habitat skips too


def content_of(index_file: Path, index: dict[str, Any]) -> Content:
    with blame_file(index_file, "content_scenes_path"):
        template = index.get("content_scenes_path") or "{data_path}/content/{scene}.json.gz"
        before, suffix = template.split("{scene}")
        folder = index_file.parent / before.replace("{data_path}", ".")
    if link := broken_link(folder):
        raise DataError(f"Cannot read the episodes of {index_file}: {link}")
    # Archives made on a Mac leave a hidden "._" twin of each file.
    present = sorted(folder.glob("[!.]*"), key=lambda file: file.name) if folder.is_dir() else []
    files = [file for file in present if file.name.endswith(suffix) and file != index_file]
    unread = [file for file in present if not file.name.endswith(suffix) and ".json" in file.name.lower()]
    return Content(folder, suffix, files, unread)
