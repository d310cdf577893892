"""Stage 9: fit each polygon to the floor's height, adding vertices where it is over one layer off."""

from __future__ import annotations

import math

import numpy as np

from objnav.sim.navmesh.building.delaunay import delaunay, flat_length, point_at, zip_up
from objnav.sim.navmesh.building.floor import Floor
from objnav.sim.navmesh.building.grid import Grid
from objnav.sim.navmesh.building.heights import Patch, height_at, patch_under
from objnav.sim.navmesh.building.polygons import PolygonMesh
from objnav.sim.navmesh.kernels.jit import allocating, allocating_kernel, kernel
from objnav.sim.navmesh.kernels.primitives import HALF, INFINITY, ONE, ZERO, Point
from objnav.sim.navmesh.writing import Drape

_SPACING = np.float32(6)  # cells between the places where the height is sampled
_MAX_POINTS, _MAX_TRIANGLES, _MAX_EDGE_STEPS = 127, 255, 31
_JITTERS = (0x8DA6B343, 0xD8163841)  # move each sample a little in x and z, so that few share a circle
_JITTER_CELLS = np.float32(0.1)
_SLACK = np.float32(1e-4)  # of a triangle, by which a sample may miss it
_ON_OUTLINE = np.float32(0.001)  # metres


def drape_all(mesh: PolygonMesh, floor: Floor, regions: np.ndarray, grid: Grid) -> list[Drape]:
    metres, origin = grid.metres(mesh.vertices), grid.low + np.array([0, grid.layer, 0], np.float32)
    drapes = []
    for polygon, region in zip(map(list, mesh.polygons), mesh.regions):
        patch = patch_under(mesh.vertices[polygon], region, floor, regions, grid)
        points, triangles = _drape(metres[polygon], patch)
        points += origin
        drapes.append(Drape(points, triangles, _on_outline(points, len(polygon), triangles)))
    return drapes


@allocating
def _drape(corners: np.ndarray, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
    points = np.empty((_MAX_POINTS, 3), np.float32)
    ring = _sample_edges(corners, patch, points)
    count, triangles = len(ring), zip_up(points, ring, len(corners))
    if _least_width(corners) >= 2 * _SPACING * patch[3]:
        samples = _sample_inside(corners, patch)
        while count < _MAX_POINTS:
            worst = _worst_sample(samples, points, triangles, patch[4])
            if worst < 0:
                break
            _put(points, count, point_at(samples, worst))
            samples[worst, 0] = np.nan  # which lies in no triangle
            count += 1
            triangles = delaunay(points[:count], ring)
    return points[:count], triangles[:_MAX_TRIANGLES]


@kernel
def _put(points: np.ndarray, index: int, point: Point) -> None:
    points[index, 0], points[index, 1], points[index, 2] = point


@kernel
def _flattened(point: Point) -> Point:
    return point[0], ZERO, point[2]


@kernel
def _off_line(point: Point, start: Point, end: Point) -> np.float32:
    """The squared distance from a segment."""
    x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    span = x * x + y * y + z * z
    along = x * (point[0] - start[0]) + y * (point[1] - start[1]) + z * (point[2] - start[2])
    share = min(max(along / span if span > 0 else along, ZERO), ONE)
    x, y, z = (
        start[0] + share * x - point[0],
        start[1] + share * y - point[1],
        start[2] + share * z - point[2],
    )
    return x * x + y * y + z * z


@kernel
def _off_edge(point: Point, corners: np.ndarray, end: int) -> np.float32:
    """The squared top-down distance from the edge that leads to corner `end`."""
    start = _flattened(point_at(corners, end - 1))
    return _off_line(_flattened(point), start, _flattened(point_at(corners, end)))


@kernel
def _least_width(corners: np.ndarray) -> np.float32:
    least = INFINITY
    for end in range(len(corners)):
        widest = ZERO
        for offset in range(1, len(corners) - 1):
            widest = max(widest, _off_edge(point_at(corners, (end + offset) % len(corners)), corners, end))
        least = min(least, widest)
    return np.sqrt(least)


@allocating_kernel
def _sample_edges(corners: np.ndarray, patch: Patch, points: np.ndarray) -> np.ndarray:
    """Fill `points` with the corners and then the extra points on the edges.

    Returns their order as a ring.
    """
    ring, size, count = np.empty(_MAX_POINTS, np.int64), 0, len(corners)
    samples = np.empty((_MAX_EDGE_STEPS + 1, 3), np.float32)
    for corner in range(len(corners)):
        start, end = point_at(corners, corner - 1), point_at(corners, corner)
        _put(points, corner, end)
        ring[size], size = (corner - 1) % len(corners), size + 1
        # Always from the lower end, so that the polygons on both sides get the same points.
        is_reversed = start[2] > end[2] if start[0] == end[0] else start[0] > end[0]
        low, high = (end, start) if is_reversed else (start, end)
        steps = 1 + math.floor(flat_length(low, high) / (_SPACING * patch[3]))
        steps = min(steps, _MAX_EDGE_STEPS, _MAX_POINTS - 1 - count)
        if steps < 2:
            continue
        for step in range(steps + 1):
            share = np.float32(step) / np.float32(steps)
            x, z = low[0] + (high[0] - low[0]) * share, low[2] + (high[2] - low[2]) * share
            _put(samples, step, (x, height_at(patch, (x, low[1] + (high[1] - low[1]) * share, z)), z))
        needed = _needed_samples(samples, steps, patch[4])
        for place in range(1, steps):
            step = steps - place if is_reversed else place
            if needed >> step & 1:
                _put(points, count, point_at(samples, step))
                ring[size], size, count = count, size + 1, count + 1
    return ring[:size]


@kernel
def _needed_samples(samples: np.ndarray, last: int, tolerance: np.float32) -> int:
    """Return a bit mask of the samples that a line must keep in order to pass near all of them."""
    needed, start = 1 << last, 0
    while start < last:
        end = start + 1
        while not needed >> end & 1:
            end += 1
        worst, found = tolerance * tolerance, 0
        for between in range(start + 1, end):
            gap = _off_line(point_at(samples, between), point_at(samples, start), point_at(samples, end))
            if gap > worst:
                worst, found = gap, between
        needed, start = (needed | 1 << found, start) if found else (needed, end)
    return needed


@kernel
def _extent(corners: np.ndarray, axis: int) -> tuple[np.float32, np.float32]:
    low, high = INFINITY, -INFINITY
    for corner in range(len(corners)):
        low, high = min(low, corners[corner, axis]), max(high, corners[corner, axis])
    return low, high


@allocating_kernel
def _sample_inside(corners: np.ndarray, patch: Patch) -> np.ndarray:
    cell, spacing = patch[3], _SPACING * patch[3]
    (west, east), (bottom, top), (north, south) = (
        _extent(corners, 0),
        _extent(corners, 1),
        _extent(corners, 2),
    )
    first_x, end_x = math.floor(west / spacing), math.ceil(east / spacing)
    first_z, end_z = math.floor(north / spacing), math.ceil(south / spacing)
    samples, count = np.empty(((end_x - first_x) * (end_z - first_z), 3), np.float32), 0
    for row in range(first_z, end_z):
        for column in range(first_x, end_x):
            x, y, z = place = np.float32(column) * spacing, (top + bottom) * HALF, np.float32(row) * spacing
            if _is_well_inside(place, corners, spacing * HALF):
                y = height_at(patch, place)
                _put(samples, count, (x + _jitter(count, 0, cell), y, z + _jitter(count, 1, cell)))
                count += 1
    return samples[:count]


@kernel
def _jitter(sample: int, axis: int, cell: np.float32) -> np.float32:
    share = np.float32(sample * _JITTERS[axis] & 0xFFFF) / np.float32(0xFFFF)
    return (share + share - ONE) * cell * _JITTER_CELLS


@kernel
def _is_well_inside(point: Point, corners: np.ndarray, margin: np.float32) -> bool:
    """Habitat compares the squared distance from the edges with a margin that is not squared."""
    x, _, z = point
    is_inside = False
    for corner in range(len(corners)):
        if _off_edge(point, corners, corner) < margin:
            return False
        (start_x, _, start_z), (end_x, _, end_z) = point_at(corners, corner - 1), point_at(corners, corner)
        if (start_z > z) != (end_z > z):
            is_inside ^= bool(x < (start_x - end_x) * (z - end_z) / (start_z - end_z) + end_x)
    return is_inside


@kernel
def _worst_sample(
    samples: np.ndarray, points: np.ndarray, triangles: np.ndarray, tolerance: np.float32
) -> int:
    """Return the sample farthest above or below the triangles, or -1 if all are within the tolerance."""
    worst, found = tolerance, -1
    for sample in range(len(samples)):
        least = INFINITY
        for triangle in range(len(triangles)):
            least = min(least, _height_error(point_at(samples, sample), points, triangles[triangle]))
        if worst < least < INFINITY:
            worst, found = least, sample
    return found


@kernel
def _height_error(sample: Point, points: np.ndarray, triangle: np.ndarray) -> np.float32:
    """Return a sample's vertical distance from a triangle, or infinity if it is outside the triangle."""
    a, b, c = point_at(points, triangle[0]), point_at(points, triangle[1]), point_at(points, triangle[2])
    bx, bz, cx, cz, x, z = (
        b[0] - a[0],
        b[2] - a[2],
        c[0] - a[0],
        c[2] - a[2],
        sample[0] - a[0],
        sample[2] - a[2],
    )
    bb, bc, cc, along_b, along_c = (
        bx * bx + bz * bz,
        cx * bx + cz * bz,
        cx * cx + cz * cz,
        bx * x + bz * z,
        cx * x + cz * z,
    )
    scale = ONE / (cc * bb - bc * bc)
    of_c, of_b = (bb * along_c - bc * along_b) * scale, (cc * along_b - bc * along_c) * scale
    if of_c >= -_SLACK and of_b >= -_SLACK and of_c + of_b <= ONE + _SLACK:
        return abs(a[1] + (c[1] - a[1]) * of_c + (b[1] - a[1]) * of_b - sample[1])
    return INFINITY


@allocating
def _on_outline(points: np.ndarray, corners: int, triangles: np.ndarray) -> np.ndarray:
    found = np.zeros(triangles.shape, np.bool_)
    for triangle in range(len(triangles)):
        for edge in range(3):
            start = point_at(points, triangles[triangle, edge])
            end = point_at(points, triangles[triangle, (edge + 1) % 3])
            for corner in range(corners):
                gap = max(
                    _off_edge(start, points[:corners], corner), _off_edge(end, points[:corners], corner)
                )
                found[triangle, edge] |= gap < _ON_OUTLINE * _ON_OUTLINE
    return found
