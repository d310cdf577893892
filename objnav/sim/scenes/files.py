"""The files that make up a scene, and the hash that covers them."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache
from pathlib import Path

from objnav.core.errors import DataError
from objnav.core.storage import file_sha256
from objnav.sim.scenes.glb import SHAPE_ERRORS, linked_file, read_glb

# The formats besides glTF for which habitat has an importer. All but PLY are read by Assimp.
# fmt: off
_OTHER_FORMATS = (
    ".ply", ".obj", ".dae", ".fbx", ".stl", ".3ds", ".ase", ".ac", ".blend", ".x", ".dxf", ".ifc",
    ".irrmesh", ".irr", ".lwo", ".lws", ".lxo", ".ms3d", ".ogex", ".cob", ".scn", ".smd", ".xgl", ".zgl",
)
# fmt: on
_OBJ_LIBRARY = re.compile(rb"^[ \t]*mtllib[ \t]+(.+)", re.MULTILINE)
# A file's name follows any options, such as `-s 1 1 1` or `-clamp on`.
_MTL_TEXTURE = re.compile(
    rb"^[ \t]*map_K[ad][ \t]+(?:-\w+(?:[ \t]+(?:[-+.\d]+|on|off))+[ \t]+)*(.+)", re.MULTILINE | re.IGNORECASE
)
_COLLADA_IMAGE = re.compile(rb"<init_from>([^<]+\.\w+)\s*</init_from>")


def is_gltf(scene: Path) -> bool:
    return scene.suffix.lower() not in _OTHER_FORMATS


def scene_sha256(scene: Path) -> str:
    """Return the hash that identifies a scene in a run.

    For a .glb, stored runs use the hash of that one file.
    """
    return file_sha256(scene) if scene.suffix.lower() == ".glb" else content_sha256(scene)


def content_sha256(scene: Path) -> str:
    """The hash of a scene and of the files that it names. For a single file, this is the file's hash."""
    parts = [file_sha256(file) if file.is_file() else "missing" for file in linked_files(scene)]
    if not parts:
        return file_sha256(scene)
    return hashlib.sha256(" ".join([file_sha256(scene), *parts]).encode()).hexdigest()


def linked_files(scene: Path) -> list[Path]:
    """The buffers, material libraries and images that a scene keeps in other files."""
    files = list(_named_files(scene, file_sha256(scene)))
    if scene.suffix.lower() == ".obj":
        for library in filter(Path.is_file, tuple(files)):
            files += _find_names(_MTL_TEXTURE, library, scene.parent)
    return files


@lru_cache(maxsize=256)
def _named_files(scene: Path, _sha256: str) -> tuple[Path, ...]:
    if scene.suffix.lower() == ".obj":
        return _find_names(_OBJ_LIBRARY, scene, scene.parent)
    if scene.suffix.lower() == ".dae":
        return _find_names(_COLLADA_IMAGE, scene, scene.parent)
    if not is_gltf(scene):
        return ()
    try:
        document = read_glb(scene).document
        entries = [*document.get("buffers", ()), *document.get("images", ())]
        return tuple(filter(None, (linked_file(scene, entry) for entry in entries)))
    except (DataError, *SHAPE_ERRORS):
        return ()  # a damaged scene still has a hash, and loading it names the damage


def _find_names(pattern: re.Pattern[bytes], file: Path, folder: Path) -> tuple[Path, ...]:
    names = (name.decode(errors="replace").strip() for name in pattern.findall(file.read_bytes()))
    return tuple(folder / name.replace("\\", "/") for name in names)
