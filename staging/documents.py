"""Reading the two JSON documents of staging: a sources file and the record."""

from __future__ import annotations

import json
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

import msgspec

from objnav.core.errors import DataError

FORMAT_VERSION = 1
_MAX_BYTES = 64 << 20


@contextmanager
def reading(path: Path, remedy: str) -> Iterator[dict[str, Any]]:
    """Yield the file's JSON object.

    Errors about its structure inside the block are reported against the file.
    """
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise ValueError("it is over 64 MiB")
        document = mapping(json.loads(text), "the top level")
        version = document.pop("format_version", FORMAT_VERSION)
        if not isinstance(version, int):
            raise TypeError("format_version must be a whole number, without quotes")
        if version != FORMAT_VERSION:
            raise DataError(
                f"{path} has format version {version!r:.20}, but this objnav reads version {FORMAT_VERSION}. "
                "Upgrade objnav."
            )
        yield document
    except KeyError as error:
        raise DataError(f"Cannot read {path}: {error} is missing. {remedy}") from error
    except (OSError, ValueError, TypeError, RecursionError, msgspec.ValidationError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {reason}. {remedy}") from error


def mapping(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"{place} must be a JSON object")
    return value
