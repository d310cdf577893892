"""Projects points and triangles into a frame.

A projected point is (column * depth, row * depth, depth), where whole columns and rows are pixel centres.
Triangles are drawn in these homogeneous coordinates, so none is ever clipped.
"""

from __future__ import annotations

from typing import NamedTuple, Tuple

import numpy as np

from objnav.core.geometry import Vec3
from objnav.sim.backends.embedded.kernels import helper
from objnav.sim.backends.embedded.lanes import Lanes

NEAR, FAR = 0.01, 1000.0  # habitat's planes, in metres

Plane = Tuple[float, float, float]  # a linear function of the pixel: the coefficients of column, row and 1


class View(NamedTuple):
    """The camera's position, and the three rows of its projection matrix. All are float32 values."""

    eye: Vec3
    column: Vec3
    row: Vec3
    depth: Vec3


@helper
def project(view: View, x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Project one point, or eight."""
    x, y, z = x - view.eye[0], y - view.eye[1], z - view.eye[2]
    return (
        x * view.column[0] + y * view.column[1] + z * view.column[2],
        x * view.row[0] + y * view.row[1] + z * view.row[2],
        x * view.depth[0] + y * view.depth[1] + z * view.depth[2],
    )


@helper
def project_corner(view: View, corners: np.ndarray, corner: int, triangle: int) -> Vec3:
    return project(
        view, corners[corner, 0, triangle], corners[corner, 1, triangle], corners[corner, 2, triangle]
    )


@helper
def edge(a: Vec3, b: Vec3) -> Plane:
    """Return the function that is positive inside an edge of a front face.

    A triangle's three functions, divided by their sum, are the perspective-correct weights of the opposite
    corners.
    """
    return (b[1] * a[2] - b[2] * a[1], b[2] * a[0] - b[0] * a[2], b[0] * a[1] - b[1] * a[0])
