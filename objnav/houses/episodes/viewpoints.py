"""The places where an agent can stand, and those among them from which it has reached an object."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from objnav.houses.light import Voxels
from objnav.houses.mesh import Thing, distinct_rows, dot
from objnav.sim.navmesh.files import NavmeshData

VIEW_RANGE = 1.0

_TARGETS = 128  # points of an object, at which rays are aimed
_LEAST_ISLAND = 10.0  # square metres; a smaller one is the top of a bed, or a corner behind it
_LAYER = 1.4  # two places that are further apart in height are on different storeys


def standing_points(navmesh: NavmeshData, spacing: float) -> np.ndarray:
    """Return one point of the navmesh for each cube of a grid that the navmesh touches.

    It is on the cube's upright axis if possible. Other points fill in narrow and steep places.
    """
    triangles, islands = navmesh.triangles().astype(float), navmesh.triangle_islands()
    a, b, c = triangles.transpose(1, 0, 2)
    areas = abs((b - a)[:, 0] * (c - a)[:, 2] - (b - a)[:, 2] * (c - a)[:, 0]) / 2
    triangles = triangles[np.bincount(islands, areas)[islands] >= _LEAST_ISLAND]
    centres = [_centres_inside(triangle, step) for step in (spacing, spacing / 3) for triangle in triangles]
    edges = [points for triangle in triangles for points in _along_edges(triangle, spacing / 4)]
    points: np.ndarray = np.concatenate([*centres, *edges]).round(4)
    firsts, _ = distinct_rows(np.rint(points / spacing))
    return points.take(firsts, axis=0)


def viewpoints(
    thing: Thing, number: int, floor: float, standing: np.ndarray, camera_height: float, voxels: Voxels
) -> Iterator[tuple[list[float], float]]:
    """Yield each standing point near an object that sees any of it, with the share that it sees."""
    vertices = thing.vertices
    x, _, z = (standing - standing.clip(vertices.min(axis=0), vertices.max(axis=0))).T
    near = standing[(x * x + z * z < VIEW_RANGE**2) & (abs(standing[:, 1] - floor) < _LAYER)]
    eyes = near + np.array([0, camera_height, 0])
    shares = voxels.share_seen(eyes, vertices[:: len(vertices) // _TARGETS + 1], number)
    return zip(near[shares > 0].tolist(), shares[shares > 0].tolist())


def _centres_inside(triangle: np.ndarray, spacing: float) -> np.ndarray:
    a, b, c = triangle
    low, high = triangle.min(axis=0) / spacing, triangle.max(axis=0) / spacing
    xs, zs = (np.arange(low[axis] // 1, high[axis] + 1) * spacing for axis in (0, 2))
    x, z = (values.ravel() for values in np.meshgrid(xs, zs))
    weights = [(q[0] - x) * (r[2] - z) - (q[2] - z) * (r[0] - x) for q, r in ((b, c), (c, a), (a, b))]
    total = weights[0] + weights[1] + weights[2]
    inside = np.all([weight * total > 0 for weight in weights], axis=0)
    y = (weights[0] * a[1] + weights[1] * b[1] + weights[2] * c[1])[inside] / total[inside]
    return np.stack([x[inside], y, z[inside]], axis=1)


def _along_edges(triangle: np.ndarray, spacing: float) -> Iterator[np.ndarray]:
    # A little inside the triangle, so that rounding leaves the points on the navmesh.
    corners = 0.99 * triangle + 0.01 * (triangle[0] + triangle[1] + triangle[2]) / 3
    for start, end in zip(corners, np.roll(corners, 1, axis=0)):
        count = int(np.sqrt(dot(end - start, end - start)) / spacing) + 1
        yield start + (np.arange(count) / count)[:, None] * (end - start)
