"""Finds the nearest triangle at each pixel.

A `view` is a 3x4 matrix that takes a point to (column * depth, row * depth, depth), where whole columns and
rows are pixel centres. Triangles are drawn in these homogeneous coordinates, so none is ever clipped.
"""

from __future__ import annotations

import math

import numba
import numpy as np

from objnav.core.geometry import Vec3

NEAR, FAR = 0.01, 1000.0  # habitat's planes, in metres
CHUNK_SIZE = 64  # triangles that are culled together

# No fast maths: neighbours leave no cracks only because they compute exactly the same shared edge.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
helper = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


@helper
def project(view: np.ndarray, corners: np.ndarray, triangle: int, corner: int) -> Vec3:
    x, y, z = corners[triangle, corner, 0], corners[triangle, corner, 1], corners[triangle, corner, 2]
    return (
        view[0, 0] * x + view[0, 1] * y + view[0, 2] * z + view[0, 3],
        view[1, 0] * x + view[1, 1] * y + view[1, 2] * z + view[1, 3],
        view[2, 0] * x + view[2, 1] * y + view[2, 2] * z + view[2, 3],
    )


@helper
def edge(a: Vec3, b: Vec3) -> Vec3:
    """Return the coefficients of column, row and 1 in a function that is positive inside a front face's edge.

    A triangle's three functions, divided by their sum, are the perspective-correct weights of the opposite
    corners.
    """
    return (b[1] * a[2] - b[2] * a[1], b[2] * a[0] - b[0] * a[2], b[0] * a[1] - b[1] * a[0])


@helper
def _narrow(side: Vec3, row: int, left: float, right: float) -> tuple[float, float]:
    """The part of the span [left, right) that is inside an edge."""
    offset = side[1] * row + side[2]
    crossing = -offset / side[0]
    if side[0] > 0:
        left = crossing if crossing > left else left
    elif side[0] < 0:
        right = crossing if crossing < right else right
    elif offset < 0:
        right = left
    return left, right


@helper
def _extent(a: float, b: float, c: float, size: int) -> tuple[int, int]:
    """The pixel centres that three coordinates enclose, with a margin for rounding."""
    low, high = (a, b) if a < b else (b, a)
    low, high = (c if c < low else low) - 1e-6, (c if c > high else high) + 1e-6
    return math.ceil(low if low > 0 else 0.0), math.ceil(high if high < size else float(size))


@kernel
def rasterise(
    corners: np.ndarray, chunks: np.ndarray, view: np.ndarray, nearness: np.ndarray, seen: np.ndarray
) -> None:
    """Draws the chunks' front faces, keeping 1 / depth in `nearness` and the triangle's index in `seen`."""
    height, width = seen.shape
    for position in range(len(chunks)):
        start = chunks[position] * CHUNK_SIZE
        for triangle in range(start, min(start + CHUNK_SIZE, len(corners))):
            a = project(view, corners, triangle, 0)
            b = project(view, corners, triangle, 1)
            c = project(view, corners, triangle, 2)
            bc = edge(b, c)
            volume = a[0] * bc[0] + a[1] * bc[1] + a[2] * bc[2]
            if not volume > 0 or (a[2] < NEAR and b[2] < NEAR and c[2] < NEAR):
                continue
            top, bottom = 0, height
            if a[2] > NEAR and b[2] > NEAR and c[2] > NEAR:
                first, end = _extent(a[0] / a[2], b[0] / b[2], c[0] / c[2], width)
                if first >= end:
                    continue
                top, bottom = _extent(a[1] / a[2], b[1] / b[2], c[1] / c[2], height)
            ca, ab = edge(c, a), edge(a, b)
            per_column = (bc[0] + ca[0] + ab[0]) / volume
            per_row = (bc[1] + ca[1] + ab[1]) / volume
            at_origin = (bc[2] + ca[2] + ab[2]) / volume
            for row in range(top, bottom):
                left, right = _narrow(bc, row, 0.0, float(width))
                left, right = _narrow(ca, row, left, right)
                left, right = _narrow(ab, row, left, right)
                if left < right:
                    first = math.ceil(left)
                    at_first = at_origin + per_row * row + per_column * first
                    _fill(nearness, seen, row, first, math.ceil(right), at_first, per_column, triangle)


@helper
def _fill(
    nearness: np.ndarray,
    seen: np.ndarray,
    row: int,
    first: int,
    end: int,
    at_first: float,
    per_column: float,
    triangle: int,
) -> None:
    # Unsigned indices and 32-bit numbers let the compiler vectorise this loop.
    for step in range(end - first):
        column = np.uint64(first + step)
        value = np.float32(at_first) + np.float32(per_column) * np.float32(np.int32(step))
        if (value > nearness[row, column]) & (value <= np.float32(1 / NEAR)):
            nearness[row, column] = value
            seen[row, column] = triangle
