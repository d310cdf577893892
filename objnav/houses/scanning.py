"""Gives a clean house the defects of a scan: coarse and uneven surfaces, holes, and patchy exposure."""

from __future__ import annotations

import math
from random import Random
from typing import Sequence

import numpy as np

from objnav.houses.mesh import Holes, Mesh, Thing, distinct_rows
from objnav.sim.navmesh.kernels.jit import entry_point

_RESOLUTION = 0.016  # finer details of a model are merged
_WARPS = ((0.8, 0.02), (0.14, 0.009))  # the size of a bump, and its greatest height
_HOLE_SIZE = 0.5
# A hole in the floor could cut the navmesh. Scanners see dark screens badly.
_HOLES = {**dict.fromkeys(("floor", "stairs", "rug", "door frame"), Holes.NONE), "tv_monitor": Holes.SOME}
_PHOTO_SIZE = 1.7  # a scan's colours come from many photographs, each with its own exposure
_STAIN_SIZE = 0.25
_LATTICE = 16  # cells along each axis, after which the noise repeats


def coarsened(meshes: Sequence[Mesh]) -> list[Mesh]:
    """Merge the vertices of a model that share a small cube, and drop the faces that collapse."""
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    _, cubes = distinct_rows(np.floor(vertices / _RESOLUTION))
    centres = np.stack([np.bincount(cubes, axis) / np.bincount(cubes) for axis in vertices.T], axis=1)
    ends = np.cumsum([len(mesh.vertices) for mesh in meshes])
    merged = []
    for mesh, own in zip(meshes, np.split(cubes, ends[:-1])):
        # Vertices on either side of a crease or a texture's seam stay apart, though they share a place.
        uvs = mesh.uvs if mesh.paint.texture else np.zeros_like(mesh.uvs)
        kept, renumbered = distinct_rows(
            np.column_stack([own, np.rint(mesh.normals * 1.4), np.rint(uvs * 6)])
        )
        a, b, c = own[mesh.faces].T
        faces = renumbered[mesh.faces[(a != b) & (b != c) & (c != a)]]
        merged.append(Mesh(centres[own[kept]], mesh.normals[kept], mesh.uvs[kept], faces, mesh.paint))
    return [mesh.compacted() for mesh in merged if len(mesh.faces)]


class Scanner:
    """The defects depend only on position, so surfaces that meet stay together."""

    def __init__(self, chance: Random) -> None:
        shape = (_LATTICE, _LATTICE, _LATTICE, 3)
        self._lattice = np.array([chance.uniform(-1, 1) for _ in range(math.prod(shape))]).reshape(shape)

    def scanned(self, thing: Thing) -> Thing:
        meshes = [self._warped(self._holed(mesh, thing.category)) for mesh in thing.meshes]
        return thing._replace(meshes=[mesh for mesh in meshes if len(mesh.faces)])

    def exposure(self, points: np.ndarray) -> np.ndarray:
        """Return the factor for each point's red, green and blue."""
        x, y, z = (np.floor(points / _PHOTO_SIZE + 0.4 * self._noise(points, 1.1)).astype(int) % _LATTICE).T
        brightness, warmth, _ = self._lattice[x, y, z].T
        grey = 0.94 + 0.08 * brightness + 0.05 * self._noise(points, _STAIN_SIZE)[:, 1]
        factors: np.ndarray = grey[:, None] * (1 + warmth[:, None] * np.array([0.015, 0, -0.03]))
        return factors

    def _holed(self, mesh: Mesh, category: str) -> Mesh:
        holes = mesh.paint.holes or _HOLES.get(category, Holes.FEW)
        a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
        is_kept = self._noise((a + b + c) / 3, _HOLE_SIZE)[:, 0] <= holes.value
        return mesh._replace(faces=mesh.faces[is_kept]).compacted()

    def _warped(self, mesh: Mesh) -> Mesh:
        vertices = mesh.vertices
        for size, height in _WARPS:
            vertices = vertices + height * self._noise(mesh.vertices, size)
        return mesh._replace(vertices=vertices)

    def _noise(self, points: np.ndarray, size: float) -> np.ndarray:
        """Return three smooth random values for each point."""
        values = np.zeros((len(points), 3))
        _interpolate(self._lattice, points / size + 0.37, values)  # so that no floor lies in a lattice plane
        return values


@entry_point
def _interpolate(lattice: np.ndarray, points: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        for i in range(math.floor(x), math.floor(x) + 2):
            for j in range(math.floor(y), math.floor(y) + 2):
                for k in range(math.floor(z), math.floor(z) + 2):
                    weight = (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - k))
                    for axis in range(3):
                        out[index, axis] += weight * lattice[i % _LATTICE, j % _LATTICE, k % _LATTICE, axis]
