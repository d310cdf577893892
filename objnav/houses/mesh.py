"""Triangle meshes with their materials. Lengths are metres, and Y is up."""

from __future__ import annotations

import enum
import math
from typing import NamedTuple, Sequence

import numpy as np

Triple = Sequence[float]


class Holes(enum.Enum):
    """How much of a surface a scan misses. A face is lost where noise, from -1 to 1, is over the value."""

    NONE = 1.0
    FEW = 0.72
    SOME = 0.62
    MOST = -0.3


class Paint(NamedTuple):
    colour: Triple  # from 0 to 1; it tints the texture
    texture: bytes | None = None  # a PNG or JPEG file
    metres: float = 1.0  # that the texture spans
    glows: bool = False  # so light leaves it as it is
    holes: Holes | None = None  # where they are not those of the object's category


class Mesh(NamedTuple):
    vertices: np.ndarray  # (N, 3)
    normals: np.ndarray  # (N, 3)
    uvs: np.ndarray  # (N, 2)
    faces: np.ndarray  # (M, 3), anticlockwise seen from the front
    paint: Paint

    def placed(self, degrees: float, at: Triple, scale: float = 1.0) -> Mesh:
        """Return a copy that is turned left about the origin, and then moved."""
        vertices = turned(self.vertices * scale, degrees) + np.array(at, float)
        return self._replace(vertices=vertices, normals=turned(self.normals, degrees))

    def compacted(self) -> Mesh:
        """Return a copy without the vertices that no face uses."""
        is_used = np.bincount(self.faces.ravel(), minlength=len(self.vertices)) > 0
        faces = (np.cumsum(is_used) - 1)[self.faces]
        return Mesh(self.vertices[is_used], self.normals[is_used], self.uvs[is_used], faces, self.paint)

    def with_backs(self) -> Mesh:
        return Mesh(
            np.concatenate([self.vertices] * 2),
            np.concatenate([self.normals, -self.normals]),
            np.concatenate([self.uvs] * 2),
            np.concatenate([self.faces, self.faces[:, ::-1] + len(self.vertices)]),
            self.paint,
        )


class Thing(NamedTuple):
    """One object instance, as the semantic sensor reports it."""

    category: str
    room: int
    meshes: list[Mesh]

    @property
    def vertices(self) -> np.ndarray:
        return np.concatenate([mesh.vertices for mesh in self.meshes])


def sin_cos(degrees: float) -> tuple[float, float]:
    """Return rounded values, because maths libraries differ in the last bit."""
    return round(math.sin(math.radians(degrees)), 9), round(math.cos(math.radians(degrees)), 9)


def turned(points: np.ndarray, degrees: float) -> np.ndarray:
    (sin, cos), (x, y, z) = sin_cos(degrees), points.T
    return np.stack([cos * x + sin * z, y, cos * z - sin * x], axis=1)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    products: np.ndarray = a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2]
    return products


def unit(vectors: np.ndarray) -> np.ndarray:
    units: np.ndarray = vectors / np.maximum(np.sqrt(dot(vectors, vectors)), 1e-12)[..., None]
    return units


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of the first row of each kind, and each row's kind. Rows hold whole numbers."""
    _, firsts, kinds = np.unique(rows.astype(np.int64), axis=0, return_index=True, return_inverse=True)
    return firsts, kinds.ravel()


def panel(corner: Triple, across: Triple, up: Triple, paint: Paint, cell: float = 0.15) -> Mesh:
    """Build a rectangle with two sides at a right angle, facing across × up.

    It is divided into cells, whose corners store light.
    """
    origin, sides = np.array(corner, float), np.array([across, up], float)
    columns, rows = (max(1, math.ceil(math.sqrt(dot(side, side)) / cell - 1e-6)) for side in sides)
    u, v = np.meshgrid(np.arange(columns + 1) / columns, np.arange(rows + 1) / rows)
    vertices = origin + u.reshape(-1, 1) * sides[0] + v.reshape(-1, 1) * sides[1]
    first = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).reshape(-1, 1)
    faces = (first + np.array([0, 1, columns + 2, 0, columns + 2, columns + 1])).reshape(-1, 3)
    uvs = np.stack([dot(vertices, unit(sides[0])), -dot(vertices, unit(sides[1]))], axis=1) / paint.metres
    return Mesh(vertices, np.tile(unit(np.cross(*sides)), (len(vertices), 1)), uvs, faces, paint)


def box(low: Triple, high: Triple, paint: Paint) -> list[Mesh]:
    start, (x, y, z) = np.array(low, float), np.diag(np.subtract(high, low))
    return [
        panel(corner.tolist(), first.tolist(), second.tolist(), paint, cell=0.3)
        for a, b, c in ((x, y, z), (y, z, x), (z, x, y))
        for corner, first, second in ((start + c, a, b), (start, b, a))
    ]
