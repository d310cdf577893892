"""A scene's transforms in float32, rounded as habitat rounds them. The last bit can change the navmesh."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

_HALF, _ONE, _TWO = np.array([0.5, 1, 2], np.float32)
_UP, _FRONT = np.array([(0, 1, 0), (0, 0, -1)], np.float32)
_TOLERANCE = 1e-5


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Compute `left @ right` with a fixed order of sums, which BLAS does not guarantee."""
    total = np.zeros((len(left), right.shape[1]), np.float32)
    for column, row in zip(left.T, right):
        total += column[:, None] * row
    return total


def transformed(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    moved = product(transform[:, :3], points.astype(np.float32).T) + transform[:, 3:]
    return (moved[:3] / moved[3]).T


def node_transform(node: dict[str, Any]) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], np.float32).reshape(4, 4).T
    x, y, z, w = rotation = np.array(node.get("rotation", (0, 0, 0, 1)), np.float32)
    norm = x * x + y * y + z * z + w * w
    if abs(norm - _ONE) >= 2 * _TOLERANCE:
        rotation /= np.sqrt(norm)
    transform = np.eye(4, dtype=np.float32)
    transform[:3, :3] = _matrix(rotation) * np.array(node.get("scale", 1), np.float32)
    transform[:3, 3] = node.get("translation", 0)
    return transform


def standing_rotation(up: Sequence[float], front: Sequence[float]) -> np.ndarray:
    """Return the matrix that maps two perpendicular directions to Y and −Z."""
    its_up, its_front = np.array([up, front], np.float32)
    tipping = _turn_between(_UP, its_up, -_FRONT)
    x, y, z, w = _composed(_turn_between(_turned(_FRONT, tipping), its_front, its_up), tipping)
    return _matrix(np.array([-x, -y, -z, w]) / ((x * x + z * z) + (y * y + w * w)))


def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    return np.float32(a[0] * b[0] + (a[1] * b[1] + a[2] * b[2]))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.sqrt(_dot(vector, vector))


def _turn_between(start: np.ndarray, end: np.ndarray, axis_if_opposite: np.ndarray) -> np.ndarray:
    """Return the shortest rotation between two directions, as a quaternion."""
    start, end = _unit(start), _unit(end)
    cosine = _dot(end, start)
    if cosine < _TOLERANCE - 1:
        return np.append(_unit(axis_if_opposite), np.float32(0))
    twice_w = np.sqrt((_ONE + cosine) * _TWO)
    return np.append(np.cross(start, end) * (_ONE / twice_w), twice_w * _HALF)


def _turned(vector: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    across = np.cross(rotation[:3], vector) * _TWO
    return vector + rotation[3] * across + np.cross(rotation[:3], across)


def _composed(second: np.ndarray, first: np.ndarray) -> tuple[np.float32, ...]:
    (ax, ay, az, aw), (bx, by, bz, bw) = second, first
    return (
        (ax * bw - az * by) + (ay * bz + aw * bx),
        (ay * bw - ax * bz) + (az * bx + aw * by),
        (az * bw - ay * bx) + (ax * by + aw * bz),
        (aw * bw - ax * bx) - (az * bz + ay * by),
    )


def _matrix(rotation: np.ndarray) -> np.ndarray:
    (xx, xy, xz, xw), (_, yy, yz, yw), (_, _, zz, zw), _ = _TWO * np.outer(rotation, rotation)
    return np.array(
        [
            (_ONE - yy - zz, xy - zw, xz + yw),
            (xy + zw, _ONE - xx - zz, yz - xw),
            (xz - yw, yz + xw, _ONE - xx - yy),
        ]
    )
