"""Noticing that habitat could not load a texture. It only logs that, and then renders the surface white."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from objnav.core.errors import DataError

_STDERR = 2
_SKIPPED = re.compile(r"Cannot load texture|Cannot load material|Material load failed")
_IMPORTER_ERROR = re.compile(r"^(?:Trade|Utility)::\S+ (.+)", re.MULTILINE)


@contextlib.contextmanager
def requiring_textures(scene: Path, harmless_failures: int) -> Iterator[None]:
    """Raises `DataError` if habitat skips more textures than `harmless_failures` inside the block."""
    with tempfile.NamedTemporaryFile() as copy:
        with _copying_stderr(copy.name):
            yield
        output = copy.read().decode(errors="replace")
    if len(_SKIPPED.findall(output)) > harmless_failures:
        causes = list(dict.fromkeys(_IMPORTER_ERROR.findall(output)))[-2:]
        said = f" (habitat said: {'; '.join(causes):.300})" if causes else ""
        raise DataError(
            f"habitat cannot load a texture of {scene}, and would render it white{said}. Stage the scene "
            "again, or export it with PNG or JPEG textures."
        )


@contextlib.contextmanager
def _copying_stderr(file: str) -> Iterator[None]:
    """Copy stderr in another process, so that habitat's last messages still reach the log if it crashes."""
    sys.stderr.flush()
    original = os.dup(_STDERR)
    with subprocess.Popen(
        ["tee", file], stdin=subprocess.PIPE, stdout=original, env={"PATH": os.defpath}
    ) as tee:
        assert tee.stdin is not None
        os.dup2(tee.stdin.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(original, _STDERR)
            os.close(original)
