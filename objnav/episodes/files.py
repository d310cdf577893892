"""Finding and loading the JSON files of a split."""

from __future__ import annotations

import gzip
import json
import zlib
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from objnav.errors import DataError

MAX_FILE_BYTES = 1 << 30  # once decompressed
_GZIP_MAGIC = b"\x1f\x8b"
_REMEDY = "Correct the file; for a published corpus, `objnav-stage --check` says how to restore it."


def load_json(path: Path) -> dict[str, Any]:
    """The JSON object in a file, compressed or not."""
    try:
        with path.open("rb") as stored:
            compressed = stored.peek(2).startswith(_GZIP_MAGIC)
            text = (gzip.GzipFile(fileobj=stored) if compressed else stored).read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise DataError(f"{path} holds over 1 GiB of JSON. Split it into one file per scene in content/.")
        document = json.loads(text)
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read the episode file {path}: {reason}. {_REMEDY}") from error
    if not isinstance(document, dict):
        raise DataError(f"{path} is not an episode file: it does not hold a JSON object. {_REMEDY}")
    return document


@contextmanager
def blaming(path: Path, place: str) -> Iterator[None]:
    """Report a document of the wrong shape as a fault at `place` in `path`."""
    try:
        yield
    except KeyError as error:
        raise DataError(f"{path}: {place} has no {error}. {_REMEDY}") from error
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise DataError(f"{path}: {place} is malformed ({error}). {_REMEDY}") from error


def content_files(index_file: Path, index: dict[str, Any]) -> list[Path]:
    """The per-scene files that belong to an index file, by name."""
    with blaming(index_file, "content_scenes_path"):
        template = index.get("content_scenes_path") or "{data_path}/content/{scene}.json.gz"
        before, suffix = template.split("{scene}")
        folder = index_file.parent / before.replace("{data_path}", ".")
    if not folder.is_dir():
        return []
    # Archives made on a Mac leave a hidden "._" twin of each file.
    files = (file for file in folder.iterdir() if file.name.endswith(suffix) and file.name[0] != ".")
    return sorted((file for file in files if file != index_file), key=lambda file: file.name)


def ground_truth_file(index_file: Path) -> Path:
    stem, dot, suffixes = index_file.name.rpartition(".json")
    return index_file.with_name(f"{stem}_gt{dot}{suffixes}")
