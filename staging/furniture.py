"""Getting the furniture of the generated houses. `python -m staging.furniture FOLDER` prints where it is."""

from __future__ import annotations

import contextlib
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Collection

from objnav.benchmarks.episodes.catalogue import FURNITURE_FILE
from objnav.core.storage import file_sha256
from staging.archives import PUBLISHED, Archive
from staging.command import as_a_command
from staging.disk import locked, work_folder
from staging.fetch import fetch
from staging.sources import Sources

log = logging.getLogger("staging.furniture")

_APT_SECONDS = 1800


def furniture_file(archive: Archive, folder: Path, accepted: Collection[str] = ()) -> Path:
    """Find the package locally.

    Otherwise get it from apt, unless another source was named, or download it.
    """
    if archive == PUBLISHED[FURNITURE_FILE] and not (folder / archive.name).exists():
        _try_apt(archive, folder)
    return fetch(archive, folder, None, accepted)[0]


def _try_apt(archive: Archive, folder: Path) -> None:
    """Try apt, which may be absent, have no package lists, or offer only another version."""
    package, version, _ = archive.name.split("_")
    log.info("Asking apt for %s", package)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, contextlib.suppress(
        OSError, subprocess.SubprocessError
    ):
        command = ["apt-get", "download", f"{package}={version}"]
        subprocess.run(command, cwd=scratch, capture_output=True, check=True, timeout=_APT_SECONDS)
        file = Path(scratch, archive.name)
        if file_sha256(file) == archive.sha256:
            file.rename(folder / archive.name)


def main(root: Path) -> None:
    with as_a_command(root), locked(root):
        sources = Sources.given(os.environ.get("OBJNAV_SOURCES"), os.environ.get("OBJNAV_ARCHIVES"))
        print(furniture_file(sources.archives[FURNITURE_FILE], work_folder(root)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
