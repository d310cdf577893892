"""Geometry of points and edges. Everything except lengths is top-down, and ignores height."""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from objnav.sim.navmesh.kernels.jit import kernel

Point = Tuple[np.float32, np.float32, np.float32]
Edge = np.record  # a row of the edge table

ZERO, HALF, ONE, INFINITY = np.array([0, 0.5, 1, np.inf], np.float32)
DEGENERATE = np.float32(1e-6)  # a smaller cross product means parallel lines


@kernel
def gap_squared(a: Point, b: Point) -> np.float32:
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    return dx * dx + dy * dy + dz * dz


@kernel
def length(a: Point, b: Point) -> np.float32:
    """The distance, summed in the opposite order to `gap_squared`, as habitat does for reported distances."""
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    return np.float32(math.sqrt(dx * dx + (dy * dy + dz * dz)))


@kernel
def along(edge: Edge, share: np.float32) -> Point:
    return (
        edge.ax + (edge.bx - edge.ax) * share,
        edge.ay + (edge.by - edge.ay) * share,
        edge.az + (edge.bz - edge.az) * share,
    )


@kernel
def approach(edge: Edge, point: Point) -> tuple[np.float32, np.float32]:
    """The squared distance from `point` to the edge, and how far along the edge that is."""
    run_x, run_z = edge.bx - edge.ax, edge.bz - edge.az
    span = run_x * run_x + run_z * run_z
    share = run_x * (point[0] - edge.ax) + run_z * (point[2] - edge.az)
    share = ZERO if share <= ZERO else ONE if share >= span else share / span
    dx, dz = edge.ax + share * run_x - point[0], edge.az + share * run_z - point[2]
    return dx * dx + dz * dz, share


@kernel
def crossing(edge: Edge, start: Point, end: Point) -> np.float32:
    """How far along the edge a move crosses it, or a negative number."""
    run_x, run_z = edge.bx - edge.ax, edge.bz - edge.az
    move_x, move_z = end[0] - start[0], end[2] - start[2]
    dx, dz = edge.ax - start[0], edge.az - start[2]
    turn = run_x * move_z - run_z * move_x
    of_edge, of_move = (move_x * dz - move_z * dx) / turn, (run_x * dz - run_z * dx) / turn
    crosses = (abs(turn) >= DEGENERATE) & (of_edge <= ONE) & (of_move >= ZERO) & (of_move <= ONE)
    return of_edge if crosses else -ONE


@kernel
def side(origin: Point, towards: Point, point: Point) -> np.float32:
    """Positive on one side of the ray from `origin`, and negative on the other."""
    return (point[0] - origin[0]) * (towards[2] - origin[2]) - (towards[0] - origin[0]) * (
        point[2] - origin[2]
    )


@kernel
def encloses(edges: np.ndarray, polygon: np.record, point: Point) -> bool:
    x, _, z = point
    inside = False
    for index in range(polygon.first, polygon.end):
        edge = edges[index]
        if (edge.bz > z) != (edge.az > z):
            inside ^= x < (edge.ax - edge.bx) * (z - edge.bz) / (edge.az - edge.bz) + edge.bx
    return inside
