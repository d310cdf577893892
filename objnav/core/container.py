"""Describes the container image and the packages that this process runs on."""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
import os
import re
import site
import sys
from pathlib import Path
from typing import Iterator

from objnav.core.storage import file_sha256

_RECORD = Path("/etc/objnav")  # written by images/Dockerfile
_DEBIAN_PACKAGES = Path("/var/lib/dpkg/status")
_RUNS = Path("/runs")  # where compose.yaml mounts the host's folder of runs


def image_identity() -> dict[str, str] | None:
    """Describe the image, or return None outside objnav's images.

    `uncommitted` is "none", "unknown", or the files that differed from `commit` when the image was built.
    `content` is equal for two builds that installed the same things, unlike Docker's image ids.
    """
    name, version, commit = (
        os.environ.get(f"OBJNAV_IMAGE_{key}", "") for key in ("NAME", "VERSION", "COMMIT")
    )
    if not name:
        return None
    return {
        "name": name,
        "version": version,
        "commit": commit or _recorded("commit"),
        "uncommitted": _recorded("uncommitted"),
        "content": _content(),
    }


def host_path(path: Path) -> Path:
    """The path at which the user finds a file, for use in messages.

    In a container that Compose started, a path under /runs is mapped into the host's folder, written as the
    user wrote it in $OBJNAV_RUNS. Every other path is returned unchanged.
    """
    host_runs = os.environ.get("OBJNAV_HOST_RUNS")
    if not host_runs:
        return path
    try:
        return host_runs / path.resolve().relative_to(_RUNS)
    except ValueError:  # the path is outside /runs
        return path


def installed_packages(import_path: list[str] | None = None) -> dict[str, str]:
    """Return package versions by name.

    Their source URLs are left out, because a URL can contain a password.
    """
    # Of two copies, the one earlier on the path is imported.
    found = reversed(list(importlib.metadata.distributions(path=import_path or sys.path)))
    return dict(sorted({each.metadata["Name"]: each.version for each in found if each.version}.items()))


def _recorded(name: str) -> str:
    file = _RECORD / name
    return file.read_text(errors="replace").strip() if file.is_file() else "unknown"


@functools.lru_cache(maxsize=None)
def _content() -> str:
    """Hash the image's content at run time, so that the hash also covers an image derived from ours."""
    return f"sha256:{hashlib.sha256(ascii(sorted(set(_ingredients()))).encode()).hexdigest()}"


def _ingredients() -> Iterator[str]:
    yield sys.version
    for folder in (_RECORD, Path(__file__).parents[1]):
        for file in folder.rglob("*"):
            is_history = file.parent == _RECORD and file.name in ("commit", "uncommitted")
            if file.is_file() and "__pycache__" not in file.parts and not is_history:
                yield f"{file.relative_to(folder)} {file_sha256(file)}"
    for package in importlib.metadata.distributions(
        path=[*site.getsitepackages(), site.getusersitepackages()]
    ):
        yield f"{package.metadata['Name']} {package.version}"
        # Each file, with its hash. The installer's own notes differ from one build to the next.
        yield from (
            line for line in (package.read_text("RECORD") or "").splitlines() if ".dist-info/" not in line
        )
    if _DEBIAN_PACKAGES.is_file():
        for entry in _DEBIAN_PACKAGES.read_text(errors="replace").split("\n\n"):
            yield " ".join(re.findall(r"^(?:Package|Version): (.+)", entry, re.MULTILINE))
