"""Reads a .glb file into unlit triangles in habitat's frame."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import numpy as np

from objnav.backends.embedded.textures import Atlas, decode_texture, pack_textures, white_texture
from objnav.backends.glb import SHAPE_ERRORS, Binary, damaged_scene, read_glb
from objnav.backends.orientation import Z_UP
from objnav.errors import needs_habitat

MAX_TRIANGLES = 20_000_000

_TRIANGLE_LIST = 4
_BARE_SURFACE: dict[str, Any] = {"baseColorFactor": (0.1, 0.1, 0.1, 1)}  # habitat's, where glTF's is white
_UNSUPPORTED = {  # by extension name or image type
    "GOOGLE_texture_basis": "Basis textures",
    "KHR_texture_basisu": "Basis textures",
    "image/x-basis": "Basis textures",
    "image/ktx2": "KTX2 textures",
    "KHR_draco_mesh_compression": "Draco-compressed geometry",
    "EXT_meshopt_compression": "meshopt-compressed geometry",
    "KHR_meshopt_compression": "meshopt-compressed geometry",
}


class Triangles(NamedTuple):
    corners: np.ndarray  # (N, 3, 3) float32, anticlockwise seen from the front
    uvs: np.ndarray  # (N, 3, 2) float32
    tints: np.ndarray  # (N, 3, 3) uint8: the material's colour times the vertex's
    textures: np.ndarray  # (N,) int32: rows of the atlas's samplers


def load_scene(path: Path, rotation: np.ndarray = Z_UP) -> tuple[Triangles, Atlas]:
    document, binary_offset = read_glb(path)
    try:
        if needed := next(_unsupported_features(document), None):
            raise needs_habitat(path, needed)
        with np.errstate(all="ignore"):  # numbers that overflow are refused by name instead
            return _Reader(document, memoryview(path.read_bytes())[binary_offset:]).read(rotation)
    except SHAPE_ERRORS as error:
        raise damaged_scene(path, error) from error


def _unsupported_features(document: dict[str, Any]) -> Iterator[str]:
    images, buffers = document.get("images", []), document.get("buffers", [])
    names = [*document.get("extensionsUsed", ()), *(image.get("mimeType") for image in images)]
    yield from (_UNSUPPORTED[name] for name in names if name in _UNSUPPORTED)
    if len(buffers) > 1 or any("uri" in entry for entry in images + buffers):
        yield "data outside its binary chunk"
    if any("sparse" in accessor for accessor in document["accessors"]):
        yield "sparse accessors"
    for mesh in document["meshes"]:
        if any(primitive.get("mode", _TRIANGLE_LIST) != _TRIANGLE_LIST for primitive in mesh["primitives"]):
            yield "points, lines, strips or fans"


class _Reader:
    def __init__(self, document: dict[str, Any], binary: memoryview) -> None:
        self._document = document
        self._binary = Binary(document, binary)
        self._textures = [white_texture()]
        self._texture_rows: dict[int, int] = {}

    def read(self, rotation: np.ndarray) -> tuple[Triangles, Atlas]:
        placed = list(self._placed_primitives(rotation))
        accessors = self._document["accessors"]
        count = sum(accessors[p.get("indices", p["attributes"]["POSITION"])]["count"] for p, _ in placed) // 3
        if not 0 < count <= MAX_TRIANGLES:
            raise ValueError(f"it has {count:,} triangles, and from 1 to {MAX_TRIANGLES:,} can be drawn")
        parts = [self._triangles(primitive, transform) for primitive, transform in placed]
        triangles = Triangles(*(np.concatenate(column) for column in zip(*parts)))
        if not (np.isfinite(triangles.corners).all() and np.isfinite(triangles.uvs).all()):
            raise ValueError("a vertex is not a finite number")
        return triangles, pack_textures(self._textures)

    def _placed_primitives(self, rotation: np.ndarray) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        roots = self._document["scenes"][self._document.get("scene", 0)]["nodes"]
        to_world = np.eye(4)
        to_world[:3, :3] = rotation
        pending = [(index, to_world) for index in roots]
        while pending:
            index, parent = pending.pop()
            node = self._document["nodes"][index]
            transform = parent @ _node_transform(node)
            pending += [(child, transform) for child in node.get("children", ())]
            if "mesh" in node:
                for primitive in self._document["meshes"][node["mesh"]]["primitives"]:
                    yield primitive, transform

    def _triangles(self, primitive: dict[str, Any], transform: np.ndarray) -> Triangles:
        attributes = primitive["attributes"]
        positions = self._binary.accessor(attributes["POSITION"], "VEC3")
        count = len(positions)
        is_indexed = "indices" in primitive
        indices = self._binary.accessor(primitive["indices"], "SCALAR") if is_indexed else np.arange(count)
        if indices.dtype.kind == "f" or indices.size % 3 or not ((indices >= 0) & (indices < count)).all():
            raise ValueError("a triangle refers to a vertex that does not exist")
        indices = indices.reshape(-1, 3)

        surface = _BARE_SURFACE
        if "material" in primitive:
            surface = self._document["materials"][primitive["material"]].get("pbrMetallicRoughness", {})
        red, green, blue, _ = surface.get("baseColorFactor", (1, 1, 1, 1))
        tints = np.full((count, 3), (red, green, blue), np.float32)
        if "COLOR_0" in attributes:
            tints *= self._binary.accessor(attributes["COLOR_0"], "VEC3", "VEC4")[:, :3]
        uvs, texture = np.zeros((count, 2), np.float32), 0
        if "baseColorTexture" in surface:
            use = surface["baseColorTexture"]
            texture = self._texture_row(use["index"])
            if "TEXCOORD_0" in attributes:
                uvs[:] = _transformed_uvs(self._binary.accessor(attributes["TEXCOORD_0"], "VEC2"), use)

        corners = np.einsum("ij,nj->ni", transform[:3, :3], positions) + transform[:3, 3]
        return Triangles(
            corners.astype(np.float32).take(indices, axis=0),
            uvs.take(indices, axis=0),
            np.rint(tints.clip(0, 1) * 255).astype(np.uint8).take(indices, axis=0),
            np.full(len(indices), texture, np.int32),
        )

    def _texture_row(self, index: int) -> int:
        if index not in self._texture_rows:
            texture = self._document["textures"][index]
            encoded = self._binary.view(self._document["images"][texture["source"]]["bufferView"])
            sampler = self._document["samplers"][texture["sampler"]] if "sampler" in texture else {}
            self._texture_rows[index] = len(self._textures)
            self._textures.append(decode_texture(bytes(encoded), sampler))
        return self._texture_rows[index]


def _node_transform(node: dict[str, Any]) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], float)
    transform = np.eye(4)
    transform[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", 1)
    transform[:3, 3] = node.get("translation", 0)
    return transform


def _transformed_uvs(uvs: np.ndarray, texture_use: dict[str, Any]) -> np.ndarray:
    change = texture_use.get("extensions", {}).get("KHR_texture_transform")
    if change is None:
        return uvs
    sin, cos = math.sin(change.get("rotation", 0)), math.cos(change.get("rotation", 0))
    return (uvs * change.get("scale", 1)) @ np.array([[cos, -sin], [sin, cos]]) + change.get("offset", 0)
