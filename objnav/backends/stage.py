"""A scene's triangles, in the places and the order that habitat gives them."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import numpy as np

from objnav.backends.glb import SHAPE_ERRORS, Binary, damaged_scene, read_glb, unreadable_scene
from objnav.backends.transforms import node_transform, product, transformed
from objnav.errors import needs_habitat

MAX_TRIANGLES = 20_000_000

_TRIANGLE_LIST = 4
_COMPRESSIONS = {
    "KHR_draco_mesh_compression": "Draco-compressed geometry",
    "EXT_meshopt_compression": "meshopt-compressed geometry",
    "KHR_meshopt_compression": "meshopt-compressed geometry",
}


class Part(NamedTuple):
    primitive: dict[str, Any]  # glTF's
    vertices: np.ndarray  # (V, 3) float32, in the world
    indices: np.ndarray  # (N, 3), anticlockwise seen from the front


class Stage:
    """Raises `DataError` for a damaged scene, and `UnsupportedSceneError` for one that needs habitat."""

    def __init__(self, path: Path, rotation: np.ndarray) -> None:
        self.path, self._rotation = path, rotation
        self.document, binary_offset = read_glb(path)
        with self.reading():
            if needed := next(self._unsupported_features(), None):
                raise needs_habitat(path, needed)
            self.binary = Binary(self.document, memoryview(path.read_bytes())[binary_offset:])

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Blames the file for what goes wrong inside."""
        try:
            with np.errstate(all="ignore"):  # numbers that overflow are refused by name instead
                yield
        except OSError as error:
            raise unreadable_scene(self.path, error) from error
        except SHAPE_ERRORS as error:
            raise damaged_scene(self.path, error) from error

    def geometry(self) -> tuple[np.ndarray, np.ndarray]:
        """All the triangles, and the low and high corner of all the vertices, used or not."""
        with self.reading():
            parts = list(self.parts())
        vertices = np.concatenate([part.vertices for part in parts]).T.copy()  # by axis, for speed
        triangles = np.concatenate([part.vertices.take(part.indices, axis=0) for part in parts])
        return triangles, np.array([vertices.min(axis=1), vertices.max(axis=1)])

    def parts(self) -> Iterator[Part]:
        """Call it while `reading`."""
        placed, accessors = list(self._placed_primitives()), self.document["accessors"]
        count = sum(accessors[p.get("indices", p["attributes"]["POSITION"])]["count"] for p, _ in placed) // 3
        if not 0 < count <= MAX_TRIANGLES:
            raise ValueError(f"it has {count:,} triangles, and from 1 to {MAX_TRIANGLES:,} can be read")
        if sum(accessors[p["attributes"]["POSITION"]]["count"] for p, _ in placed) > 3 * MAX_TRIANGLES:
            raise ValueError(f"it has over {3 * MAX_TRIANGLES:,} vertices")
        for primitive, transform in placed:
            vertices = transformed(
                transform, self.binary.accessor(primitive["attributes"]["POSITION"], "VEC3")
            )
            if not np.isfinite(vertices).all():
                raise ValueError("a vertex is not a finite number")
            yield Part(primitive, np.ascontiguousarray(vertices), self._indices(primitive, len(vertices)))

    def _indices(self, primitive: dict[str, Any], count: int) -> np.ndarray:
        is_indexed = "indices" in primitive
        indices = self.binary.accessor(primitive["indices"], "SCALAR") if is_indexed else np.arange(count)
        if indices.dtype.kind == "f" or indices.size % 3 or not ((indices >= 0) & (indices < count)).all():
            raise ValueError("a triangle refers to a vertex that does not exist")
        return indices.reshape(-1, 3)

    def _placed_primitives(self) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        """Depth first."""
        roots = self.document["scenes"][self.document.get("scene", 0)]["nodes"]
        to_world = np.eye(4, dtype=np.float32)
        to_world[:3, :3] = self._rotation
        pending = [(index, to_world) for index in reversed(roots)]
        while pending:
            index, parent = pending.pop()
            node = self.document["nodes"][index]
            transform = product(parent, node_transform(node))
            pending += [(child, transform) for child in reversed(node.get("children", ()))]
            if "mesh" in node:
                for primitive in self.document["meshes"][node["mesh"]]["primitives"]:
                    yield primitive, transform

    def _unsupported_features(self) -> Iterator[str]:
        document, buffers = self.document, self.document.get("buffers", [])
        yield from (
            _COMPRESSIONS[name] for name in document.get("extensionsUsed", ()) if name in _COMPRESSIONS
        )
        if len(buffers) > 1 or any("uri" in buffer for buffer in buffers):
            yield "data outside its binary chunk"
        if any("sparse" in accessor for accessor in document["accessors"]):
            yield "sparse accessors"
        for mesh in document["meshes"]:
            if any(part.get("mode", _TRIANGLE_LIST) != _TRIANGLE_LIST for part in mesh["primitives"]):
                yield "points, lines, strips or fans"
