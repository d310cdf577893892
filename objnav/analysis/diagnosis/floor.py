"""Spreads points over the floor, to measure how much of it an agent has seen."""

from __future__ import annotations

import math

import numpy as np

from objnav.core.geometry import Vec3, vec3
from objnav.sim.navmesh.files import NavmeshData
from objnav.sim.navmesh.mesh import Navmesh

_POINTS_PER_SQUARE_METRE = 10
_MAX_POINTS = 5000


class Floor:
    def __init__(self, navmesh: NavmeshData) -> None:
        self._pathfinder = Navmesh(navmesh)
        triangles = navmesh.triangles().astype(float)
        a, b, c = triangles.transpose(1, 0, 2)
        area_so_far = np.cumsum(np.abs(np.cross(b - a, c - a)[:, 1]) / 2)
        count = min(math.ceil(area_so_far[-1] * _POINTS_PER_SQUARE_METRE), _MAX_POINTS)
        owners = area_so_far.searchsorted((np.arange(count) + 0.5) / count * area_so_far[-1])
        # RandomState, because its numbers are the same in every version of numpy.
        weights = np.random.RandomState(0).dirichlet([1, 1, 1], count)
        self._points = np.einsum("nc,ncx->nx", weights, triangles[owners])
        self._islands = navmesh.triangle_islands()[owners]

    def reachable_from(self, start: Vec3) -> np.ndarray:
        islands, firsts = np.unique(self._islands, return_index=True)
        searches = (self._pathfinder.search([vec3(point)]) for point in self._points[firsts])
        reachable = islands[[math.isfinite(search.distance(start)) for search in searches]]
        return self._points[np.isin(self._islands, reachable)]
