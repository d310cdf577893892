"""What this process runs on, as a run records it."""

from __future__ import annotations

import importlib.metadata
import os


def image_identity() -> dict[str, str] | None:
    """None outside a container whose image names itself."""
    image = {key: os.environ.get(f"OBJNAV_IMAGE_{key.upper()}", "") for key in ("name", "version", "commit")}
    return image if image["name"] else None


def installed_packages() -> dict[str, str]:
    """Versions by name. Where a package came from is left out, since its URL can hold a password."""
    # Of two copies, the one earlier on the path is imported.
    found = reversed(list(importlib.metadata.distributions()))
    return dict(sorted({each.metadata["Name"]: each.version for each in found if each.version}.items()))
