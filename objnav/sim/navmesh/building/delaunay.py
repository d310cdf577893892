"""Two ways to fill a ring of float32 points with triangles, seen from above."""

from __future__ import annotations

import numpy as np

from objnav.sim.navmesh.kernels.jit import allocating_kernel, kernel
from objnav.sim.navmesh.kernels.primitives import DEGENERATE, INFINITY, ONE, ZERO, Point

_OPEN, _OUTSIDE = -1, -2  # in place of the triangle on one side of an edge
_EDGES_PER_POINT = 10  # where rounding goes wrong, this ends it
_IN_LINE = np.float32(1e-5)
_ON_CIRCLE = np.float32(0.001)  # of its radius


@kernel
def point_at(points: np.ndarray, index: int) -> Point:
    return points[index, 0], points[index, 1], points[index, 2]


@kernel
def flat_length(a: Point, b: Point) -> np.float32:
    return np.sqrt((b[0] - a[0]) * (b[0] - a[0]) + (b[2] - a[2]) * (b[2] - a[2]))


@kernel
def _gap(points: np.ndarray, a: int, b: int) -> np.float32:
    return flat_length(point_at(points, a), point_at(points, b))


@kernel
def _turn(points: np.ndarray, a: int, b: int, c: int) -> np.float32:
    (x, _, z), (bx, _, bz), (cx, _, cz) = point_at(points, a), point_at(points, b), point_at(points, c)
    return (bx - x) * (cz - z) - (bz - z) * (cx - x)


@allocating_kernel
def zip_up(points: np.ndarray, ring: np.ndarray, corners: int) -> np.ndarray:
    """Triangulate from the smallest ear among the first `corners` points, advancing on the shorter side."""
    size, tip, least = len(ring), 0, INFINITY
    for place in range(size):
        before, here, after = ring[place - 1], ring[place], ring[(place + 1) % size]
        perimeter = _gap(points, before, here) + _gap(points, here, after) + _gap(points, after, before)
        if here < corners and perimeter < least:
            tip, least = place, perimeter
    triangles = np.empty((size - 2, 3), np.int64)
    left, right = tip + 1, tip - 1
    triangles[0, 0], triangles[0, 1], triangles[0, 2] = ring[tip], ring[left % size], ring[right]
    for row in range(1, size - 2):
        a, b = ring[left % size], ring[right % size]
        next_a, next_b = ring[(left + 1) % size], ring[(right - 1) % size]
        by_left = _gap(points, a, next_a) + _gap(points, next_a, b)
        if by_left < _gap(points, b, next_b) + _gap(points, a, next_b):
            apex, left = next_a, left + 1
        else:
            apex, right = next_b, right - 1
        triangles[row, 0], triangles[row, 1], triangles[row, 2] = a, apex, b
    return triangles


@allocating_kernel
def delaunay(points: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Triangulate through all the points.

    From the ring inwards, each open side of an edge gets a triangle.
    """
    # A row holds an edge's two ends, and the triangle met when going from each.
    edges = np.empty((_EDGES_PER_POINT * len(points), 4), np.int64)
    count = faces = edge = 0
    for place in range(len(ring)):
        count = _claim(edges, count, ring[place - 1], ring[place], _OUTSIDE)
    while edge < count:
        for side in range(2):
            if edges[edge, 2 + side] == _OPEN:
                start, end = edges[edge, side], edges[edge, 1 - side]
                apex = _apex(points, edges[:count], start, end)
                edges[edge, 2 + side] = _OUTSIDE if apex < 0 else faces
                if apex >= 0:
                    count = _claim(edges, _claim(edges, count, apex, start, faces), end, apex, faces)
                    faces += 1
        edge += 1
    return _assemble(edges[:count], faces)


@kernel
def _claim(edges: np.ndarray, count: int, start: int, end: int, face: int) -> int:
    """Assign an open side of an edge to `face`, adding the edge if it is new. Returns the number of edges."""
    for edge in range(count):
        for side in range(2):
            if edges[edge, side] == start and edges[edge, 1 - side] == end:
                if edges[edge, 2 + side] == _OPEN:
                    edges[edge, 2 + side] = face
                return count
    if count == len(edges):
        return count
    edges[count, 0], edges[count, 1], edges[count, 2], edges[count, 3] = start, end, face, _OPEN
    return count + 1


@kernel
def _apex(points: np.ndarray, edges: np.ndarray, start: int, end: int) -> int:
    """Return the point on this side whose circle through the edge contains no other point, or -1."""
    best, centre, radius = -1, (ZERO, ZERO, ZERO), ZERO
    for point in range(len(points)):
        if point in (start, end) or not _turn(points, start, end, point) > _IN_LINE:
            continue
        if best >= 0:
            distance = flat_length(centre, point_at(points, point))
            if distance > radius * (ONE + _ON_CIRCLE):
                continue
            is_tie = not distance < radius * (ONE - _ON_CIRCLE)
            if is_tie and (_crosses(points, edges, start, point) or _crosses(points, edges, end, point)):
                continue
        best = point
        centre, radius = _circle(point_at(points, start), point_at(points, end), point_at(points, point))
    return best


@kernel
def _circle(a: Point, b: Point, c: Point) -> tuple[Point, np.float32]:
    bx, bz, cx, cz = b[0] - a[0], b[2] - a[2], c[0] - a[0], c[2] - a[2]
    turn = bx * cz - bz * cx
    if not abs(turn) > DEGENERATE:
        return a, ZERO
    to_b, to_c = bx * bx + bz * bz, cx * cx + cz * cz
    x, z = (to_b * cz - to_c * bz) / (turn + turn), (to_c * bx - to_b * cx) / (turn + turn)
    return (x + a[0], ZERO, z + a[2]), np.sqrt(x * x + z * z)


@kernel
def _crosses(points: np.ndarray, edges: np.ndarray, start: int, end: int) -> bool:
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        if a not in (start, end) and b not in (start, end):
            at_end, at_start, at_a = (
                _turn(points, a, b, end),
                _turn(points, a, b, start),
                _turn(points, start, end, a),
            )
            if at_end * at_start < 0 and at_a * (at_a + at_start - at_end) < 0:
                return True
    return False


@allocating_kernel
def _assemble(edges: np.ndarray, faces: int) -> np.ndarray:
    """Collect the triangles, in order of their first edges. The last triangle replaces any unfinished one."""
    triangles = np.full((faces, 3), -1, np.int64)
    for edge in range(len(edges)):
        for side in (1, 0):
            face, start, end = edges[edge, 2 + side], edges[edge, 1 - side], edges[edge, side]
            if face < 0:
                continue
            if triangles[face, 0] < 0:
                triangles[face, 0], triangles[face, 1] = start, end
            elif triangles[face, 0] == end:
                triangles[face, 2] = start
            elif triangles[face, 1] == start:
                triangles[face, 2] = end
    for face in range(faces):
        while face < faces and triangles[face, 2] < 0:
            faces -= 1
            for corner in range(3):
                triangles[face, corner] = triangles[faces, corner]
    return triangles[:faces]
