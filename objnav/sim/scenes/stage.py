"""A scene's triangles, in the same positions and order as in habitat."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator, NamedTuple

import numpy as np

from objnav.benchmarks.tasks.settings import HABITAT_017, HABITAT_024, HabitatRelease
from objnav.core.errors import needs_habitat
from objnav.sim.scenes.files import is_gltf
from objnav.sim.scenes.glb import Binary, primitives_of, read_glb, reading_scene
from objnav.sim.scenes.habitat_limits import check_geometry
from objnav.sim.scenes.transforms import node_transform, product, transformed

MAX_TRIANGLES = 20_000_000

_TRIANGLE_LIST = 4


class Part(NamedTuple):
    primitive: dict[str, Any]  # glTF's
    vertices: np.ndarray  # (V, 3) float32, in the world
    indices: np.ndarray  # (N, 3), anticlockwise seen from the front


class Stage:
    """A scene's geometry.

    Raises `DataError` if the scene is damaged, and `UnsupportedSceneError` if objnav cannot read it.
    """

    def __init__(self, path: Path, rotation: np.ndarray, habitat: HabitatRelease = HABITAT_024) -> None:
        self.path, self._rotation, self._habitat = path, rotation, habitat
        if not is_gltf(path):
            raise needs_habitat(path, f"the {path.suffix} format")
        glb = read_glb(path)
        self.document, self.binary = glb.document, Binary(path, glb)
        with reading_scene(path):
            check_geometry(path, self.document, habitat)
            modes = {primitive.get("mode", _TRIANGLE_LIST) for primitive in primitives_of(self.document)}
        if modes != {_TRIANGLE_LIST}:
            raise needs_habitat(path, "points, lines, strips or fans")

    def geometry(self) -> tuple[np.ndarray, np.ndarray]:
        """All the triangles, and the low and high corner of all the vertices, used or not."""
        with reading_scene(self.path):
            parts = list(self.parts())
        vertices = np.concatenate([part.vertices for part in parts]).T.copy()  # by axis, for speed
        triangles = np.concatenate([part.vertices.take(part.indices, axis=0) for part in parts])
        return triangles, np.array([vertices.min(axis=1), vertices.max(axis=1)])

    def parts(self) -> Iterator[Part]:
        """Read the placed primitives. Call this inside `reading_scene`."""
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
        """Yield each primitive with its transform, visiting the nodes depth first."""
        roots = self.document["scenes"][self.document.get("scene", 0)]["nodes"]
        to_world = np.eye(4, dtype=np.float32)
        to_world[:3, :3] = self._rotation
        pending = [(index, to_world) for index in reversed(roots)]
        while pending:
            index, parent = pending.pop()
            node = self.document["nodes"][index]
            transform = product(parent, node_transform(node))
            if self._habitat == HABITAT_017 and np.linalg.det(transform[:3, :3]) < 0:
                raise needs_habitat(self.path, "mirrored nodes")  # which 0.1.7 does not render mirrored
            pending += [(child, transform) for child in reversed(node.get("children", ()))]
            if "mesh" in node:
                for primitive in self.document["meshes"][node["mesh"]]["primitives"]:
                    yield primitive, transform
