"""Computes visibility and lighting by casting rays through voxels.

Habitat renders unlit, so light is baked in.
"""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from objnav.houses.mesh import Thing, sin_cos
from objnav.houses.structure.rooms import WALL, Room
from objnav.houses.structure.shell import ceiling_lights, window_lights
from objnav.sim.navmesh.kernels.jit import entry_point, kernel

VOXEL = 0.04

_LIFT = 0.07  # rays start so far off a surface, clear of its own voxels
_REACH = 0.7  # of the rays that measure how open a place is
_SKY_RAYS = 48  # over the whole sphere, so a surface has half
# Each light is several points, which softens its shadows.
_SPREAD = 0.25 * np.array([(1, 0.3, 1), (1, -0.3, -1), (-1, -0.3, 1), (-1, 0.3, -1), (0, 0, 0)])
_LAMP, _DAYLIGHT = (1.0, 0.95, 0.86), (0.9, 0.96, 1.05)


class Voxels:
    """A voxel grid. Each voxel holds the number, from 1, of an object whose surface crosses it."""

    def __init__(self, things: Sequence[Thing]) -> None:
        points = np.concatenate([thing.vertices for thing in things])
        self._low = points.min(axis=0) - 2.5 * VOXEL
        self._grid = np.zeros(((points.max(axis=0) - self._low) / VOXEL).astype(int) + 3, np.int16)
        for number, thing in enumerate(things, 1):
            for mesh in thing.meshes:
                _fill(self._grid, self._cells(mesh.vertices)[mesh.faces], number)

    def share_seen(self, eyes: np.ndarray, targets: np.ndarray, number: int) -> np.ndarray:
        """For each eye position, return the share of an object's points that no other object hides."""
        shares = np.zeros(len(eyes))
        _count_seen(self._grid, self._cells(eyes), self._cells(targets), number, shares)
        return shares / len(targets)

    def light(self, room: Room, vertices: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """Return the brightness of each vertex, for each colour channel."""
        inside = room.rect.grown(-WALL - _LIFT)
        low, high = (
            (inside.x0, room.floor + _LIFT, inside.z0),
            (inside.x1, room.floor + room.height - _LIFT, inside.z1),
        )
        starts = self._cells(np.clip(vertices + _LIFT * normals, low, high))
        openness = np.zeros(len(starts))
        _measure_openness(self._grid, starts, normals, _SKY, openness)
        total = ((0.22 + 0.78 * openness) * (0.95 + 0.12 * normals[:, 1]))[:, None] * np.ones(3)
        lamps = ceiling_lights(room)
        sources = [(at, _LAMP, 1.5 / math.sqrt(len(lamps))) for at in lamps]
        for at, colour, power in (*sources, *((at, _DAYLIGHT, 1.1) for at in window_lights(room))):
            direct = np.zeros(len(starts))
            _measure_direct(self._grid, starts, normals, self._cells(np.array(at) + _SPREAD), direct)
            total += direct[:, None] * (power * np.array(colour))
        shown: np.ndarray = total / np.sqrt(1.0 + total * total)  # as a camera rounds off the highlights
        return np.minimum(1.06 * shown, 1.0)

    def _cells(self, points: np.ndarray) -> np.ndarray:
        cells: np.ndarray = (points - self._low) / VOXEL
        return cells


def _sphere(count: int) -> np.ndarray:
    """Evenly spread directions, on a golden spiral."""
    heights = [1 - (2 * index + 1) / count for index in range(count)]
    around = (sin_cos(137.50776 * index) for index in range(count))
    return np.array([(s * r, y, c * r) for y, (s, c) in zip(heights, around) for r in [math.sqrt(1 - y * y)]])


_SKY = _sphere(_SKY_RAYS)


@entry_point
def _fill(grid: np.ndarray, triangles: np.ndarray, number: int) -> None:
    for t in triangles:
        longest = 0.0
        for axis in range(3):
            longest = max(longest, abs(t[1, axis] - t[0, axis]), abs(t[2, axis] - t[0, axis]))
        steps = int(2 * longest) + 1
        for i in range(steps + 1):
            for j in range(steps + 1 - i):
                u, v = i / steps, j / steps
                x = t[0, 0] + u * (t[1, 0] - t[0, 0]) + v * (t[2, 0] - t[0, 0])
                y = t[0, 1] + u * (t[1, 1] - t[0, 1]) + v * (t[2, 1] - t[0, 1])
                z = t[0, 2] + u * (t[1, 2] - t[0, 2]) + v * (t[2, 2] - t[0, 2])
                grid[int(x), int(y), int(z)] = number


@kernel
def _first_hit(
    grid: np.ndarray, start: np.ndarray, x: float, y: float, z: float, length: float
) -> tuple[int, float]:
    """Cast a ray in the unit direction (x, y, z).

    Returns the object that it hits, or 0, and the distance in voxels.
    """
    travelled = 1.0
    while travelled < length:
        i, j, k = start[0] + travelled * x, start[1] + travelled * y, start[2] + travelled * z
        if not (0 <= i < grid.shape[0] and 0 <= j < grid.shape[1] and 0 <= k < grid.shape[2]):
            break
        if grid[int(i), int(j), int(k)]:
            return grid[int(i), int(j), int(k)], travelled
        travelled += 0.9
    return 0, length


@kernel
def _toward(start: np.ndarray, end: np.ndarray) -> tuple[float, float, float, float]:
    x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    length = max(math.sqrt(x * x + y * y + z * z), 1e-6)
    return x / length, y / length, z / length, length


@entry_point
def _measure_openness(
    grid: np.ndarray, starts: np.ndarray, normals: np.ndarray, rays: np.ndarray, out: np.ndarray
) -> None:
    for index in range(len(starts)):
        weights = 1e-9
        for ray in rays:
            facing = ray[0] * normals[index, 0] + ray[1] * normals[index, 1] + ray[2] * normals[index, 2]
            if facing > 0:
                free = _first_hit(grid, starts[index], ray[0], ray[1], ray[2], _REACH / VOXEL)[1]
                out[index] += facing * free * VOXEL / _REACH
                weights += facing
        out[index] /= weights


@entry_point
def _measure_direct(
    grid: np.ndarray, starts: np.ndarray, normals: np.ndarray, lights: np.ndarray, out: np.ndarray
) -> None:
    for index in range(len(starts)):
        for light in lights:
            x, y, z, length = _toward(starts[index], light)
            facing = x * normals[index, 0] + y * normals[index, 1] + z * normals[index, 2]
            if facing > 0 and not _first_hit(grid, starts[index], x, y, z, length)[0]:
                metres = length * VOXEL
                out[index] += facing / (1 + metres * metres / 6) / len(lights)


@entry_point
def _count_seen(
    grid: np.ndarray, eyes: np.ndarray, targets: np.ndarray, number: int, out: np.ndarray
) -> None:
    for index in range(len(eyes)):
        for target in targets:
            x, y, z, length = _toward(eyes[index], target)
            met = _first_hit(grid, eyes[index], x, y, z, length - 1)[0]
            out[index] += met in (0, number)
