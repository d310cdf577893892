"""Checks a scene before a simulator sees it.

Habitat crashes on zeroed geometry, and silently draws a wall white when it cannot decode its texture.
"""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from objnav.backends.glb import SHAPE_ERRORS, Binary, damaged_scene, read_glb, unreadable_scene
from objnav.storage import file_sha256

_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"sB", b"\xabKTX", b"DDS ", b"RIFF", b"BM", b"GIF8")


def check_scene(path: Path) -> None:
    """Raises `DataError` for a damaged file. Images are not decoded, so any kind of them passes."""
    try:
        _check_content(path, file_sha256(path))
    except OSError as error:
        raise unreadable_scene(path, error) from error


@lru_cache(maxsize=256)
def _check_content(path: Path, _sha256: str) -> None:
    document, binary_offset = read_glb(path)
    buffers = document.get("buffers", [])
    if len(buffers) != 1 or "uri" in buffers[0]:
        return
    binary = Binary(document, memoryview(path.read_bytes())[binary_offset:])
    try:
        for index, image in enumerate(document.get("images", [])):
            if "bufferView" in image and not bytes(binary.view(image["bufferView"])[:4]).startswith(
                _IMAGE_SIGNATURES
            ):
                raise ValueError(f"images[{index}] is not an image")
        primitives = [primitive for mesh in document["meshes"] for primitive in mesh["primitives"]]
        shaped = [_has_shape(document, binary, primitive) for primitive in primitives]
        if not any(shaped):
            raise ValueError("its geometry is blank")
    except SHAPE_ERRORS as error:
        raise damaged_scene(path, error) from error


def _has_shape(document: dict[str, Any], binary: Binary, primitive: dict[str, Any]) -> bool:
    position = primitive["attributes"]["POSITION"]
    if "bufferView" not in document["accessors"][position]:
        return True  # compressed, so only the simulator can tell
    vertices = binary.accessor(position, "VEC3")
    if "indices" in primitive and binary.accessor(primitive["indices"], "SCALAR").max(initial=0) >= len(
        vertices
    ):
        raise ValueError("a triangle refers to a vertex that does not exist")
    return bool(np.isfinite(vertices).any() and vertices.any())
