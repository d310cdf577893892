"""Checks a scene before a simulator loads it.

Habitat crashes on zeroed geometry, and silently renders a surface white if it cannot decode its texture.
"""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from objnav.benchmarks.tasks.settings import HabitatRelease
from objnav.sim.scenes.files import content_sha256, is_gltf
from objnav.sim.scenes.glb import Binary, primitives_of, read_glb, reading_scene
from objnav.sim.scenes.habitat_limits import (
    check_geometry,
    check_textures,
    image_format,
    undecodable_textures,
)


def check_scene(path: Path) -> None:
    """Raise `DataError` for a damaged file. Images are not decoded, so any image format passes."""
    with reading_scene(path):
        _check_content(path, content_sha256(path))


def check_for_habitat(path: Path, habitat: HabitatRelease) -> int:
    """Raises `UnsupportedSceneError` for a scene that this habitat cannot load or would render white.

    Returns the number of textures that habitat will skip harmlessly, because no frame shows them.
    """
    if not is_gltf(path):
        return 0
    with reading_scene(path):
        glb = read_glb(path)
        binary = Binary(path, glb)
        check_geometry(path, glb.document, habitat)
        check_textures(path, glb.document, binary, habitat)
        return len(undecodable_textures(glb.document, binary, habitat))


@lru_cache(maxsize=256)
def _check_content(path: Path, _sha256: str) -> None:
    if not is_gltf(path):  # only habitat can read the rest
        if path.stat().st_size == 0:
            raise ValueError("it is empty")
        return
    glb = read_glb(path)
    document, binary = glb.document, Binary(path, glb)
    for index, image in enumerate(document.get("images", [])):
        if "bufferView" in image and image_format(binary.image(index)) is None:
            raise ValueError(f"images[{index}] is not an image")
    shaped = [_has_shape(document, binary, primitive) for primitive in primitives_of(document)]
    if not any(shaped):
        raise ValueError("its geometry is blank")


def _has_shape(document: dict[str, Any], binary: Binary, primitive: dict[str, Any]) -> bool:
    position = primitive["attributes"]["POSITION"]
    view = document["accessors"][position].get("bufferView")
    if view is None or document["bufferViews"][view].get("extensions"):
        return True  # compressed, which a backend refuses by name
    vertices = binary.accessor(position, "VEC3")
    if "indices" in primitive and binary.accessor(primitive["indices"], "SCALAR").max(initial=0) >= len(
        vertices
    ):
        raise ValueError("a triangle refers to a vertex that does not exist")
    return bool(np.isfinite(vertices).any() and vertices.any())
