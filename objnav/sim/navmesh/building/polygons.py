"""Stage 8: cut the outlines into triangles, merge those into convex polygons, and link the neighbours."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from typing import Iterator, NamedTuple, Sequence, Tuple

import numpy as np

from objnav.sim.navmesh.building.grid import UnbuildableError
from objnav.sim.navmesh.building.outlines import Outline
from objnav.sim.navmesh.building.plane import is_ear
from objnav.sim.navmesh.layout import MAX_CORNERS

MAX_OUTLINE_CORNERS, MAX_POLYGONS = 65_533, 32_766  # as many as a navmesh file can number

_WELDED_LAYERS = 2  # corners of one column that are no farther apart are one vertex
_NO_EAR = np.iinfo(np.int64).max

Polygon = Tuple[int, ...]  # its vertices


class PolygonMesh(NamedTuple):
    vertices: np.ndarray  # (x, y, z) in cells
    polygons: list[Polygon]
    regions: list[int]  # by polygon
    neighbours: np.ndarray  # by polygon and edge: the polygon across it, or -1


def make_polygons(outlines: list[Outline]) -> PolygonMesh:
    if sum(len(outline.corners) for outline in outlines) > MAX_OUTLINE_CORNERS:
        raise UnbuildableError(f"its floor's outline has over {MAX_OUTLINE_CORNERS:,} corners")
    vertices: list[list[int]] = []
    by_column: dict[tuple[int, int], list[int]] = defaultdict(list)

    def vertex_at(x: int, y: int, z: int) -> int:
        for known in reversed(by_column[x, z]):
            if abs(vertices[known][1] - y) <= _WELDED_LAYERS:
                return known
        by_column[x, z].append(len(vertices))
        vertices.append([x, y, z])
        return len(vertices) - 1

    polygons, regions = [], []
    for region, corners in outlines:
        names = [vertex_at(*corner) for corner in corners.tolist()]
        merged = _merged(list(_clip_ears(corners, names)), vertices)
        polygons += merged
        regions += [region] * len(merged)
    if len(polygons) > MAX_POLYGONS:
        raise UnbuildableError(f"its floor needs over {MAX_POLYGONS:,} polygons")
    return PolygonMesh(np.array(vertices), polygons, regions, _neighbours(polygons))


def _clip_ears(ring: np.ndarray, names: list[int]) -> Iterator[Polygon]:
    """Triangulate a ring, taking the shortest cut first.

    If no ear remains, the rest of the ring is dropped.
    """

    def cut(before: int, *, grazing: bool = False) -> int:
        if not is_ear(ring, before, grazing):
            return _NO_EAR
        # Habitat measures a grazing cut to the corner after its end.
        x, _, z = (ring[(before + 2 + grazing) % len(ring)] - ring[before]).tolist()
        return int(x * x + z * z)

    cuts = np.array([cut(before) for before in range(len(ring))])
    while len(ring) > 3:
        choices = cuts
        if cuts.min() == _NO_EAR:
            choices = np.array([cut(before, grazing=True) for before in range(len(ring))])
        before = int(choices.argmin())
        if choices[before] == _NO_EAR:
            return
        tip = (before + 1) % len(ring)
        yield names[before], names[tip], names[(tip + 1) % len(ring)]
        del names[tip]
        ring, cuts = (np.concatenate([each[:tip], each[tip + 1 :]]) for each in (ring, cuts))
        for before in ((tip - 2) % len(ring), (tip - 1) % len(ring)):
            cuts[before] = cut(before)
    yield tuple(names)


def _merged(polygons: list[Polygon], vertices: Sequence[Sequence[int]]) -> list[Polygon]:
    """Repeatedly remove the longest edge whose removal leaves a convex polygon."""

    def turns_left(*corners: int) -> bool:
        (ax, _, az), (bx, _, bz), (cx, _, cz) = (vertices[corner] for corner in corners)
        return (cx - ax) * (bz - az) > (bx - ax) * (cz - az)

    @functools.lru_cache(maxsize=None)
    def union(one: Polygon, other: Polygon) -> tuple[int, Polygon]:
        """Return the shared edge's squared length (0 if they cannot merge), and the merged polygon."""
        ours, theirs = _undirected_edges(one), _undirected_edges(other)
        edge = max(index for index, ends in enumerate(ours) if ends in theirs)
        across = theirs.index(ours[edge])
        # Each from the end of the shared edge, round to its start.
        a, b = one[edge + 1 :] + one[: edge + 1], other[across + 1 :] + other[: across + 1]
        if len(a + b) - 2 > MAX_CORNERS or not (turns_left(*a[-2:], b[1]) and turns_left(*b[-2:], a[1])):
            return 0, ()
        (start_x, _, start_z), (end_x, _, end_z) = vertices[a[-1]], vertices[a[0]]
        return (end_x - start_x) ** 2 + (end_z - start_z) ** 2, a[:-1] + b[:-1]

    while True:
        sharers = defaultdict(list)
        for index, polygon in enumerate(polygons):
            for ends in _undirected_edges(polygon):
                sharers[ends].append(index)
        pairs = (pair for indices in sharers.values() for pair in itertools.combinations(indices, 2))
        options = [(-union(polygons[i], polygons[j])[0], i, j) for i, j in pairs if i != j]
        gain, kept, gone = min(options, default=(0, 0, 0))
        if not gain:
            return polygons
        polygons[kept] = union(polygons[kept], polygons[gone])[1]
        polygons[gone] = polygons[-1]
        polygons.pop()


def _edges(polygon: Polygon) -> Iterator[tuple[int, int]]:
    return zip(polygon, polygon[1:] + polygon[:1])


@functools.lru_cache(maxsize=4096)
def _undirected_edges(polygon: Polygon) -> list[tuple[int, int]]:
    return [(min(ends), max(ends)) for ends in _edges(polygon)]


def _neighbours(polygons: list[Polygon]) -> np.ndarray:
    """Link neighbours.

    An edge to a lower vertex is paired with the last unpaired edge in the other direction.
    """
    edges = [
        (index, edge, start, end)
        for index, polygon in enumerate(polygons)
        for edge, (start, end) in enumerate(_edges(polygon))
    ]
    unpaired = defaultdict(list)
    for index, edge, start, end in edges:
        if start < end:
            unpaired[start, end].append((index, edge))
    neighbours = np.full((len(polygons), MAX_CORNERS), -1)
    for index, edge, start, end in edges:
        waiting = unpaired.get((end, start))
        if waiting and waiting[-1][0] != index:
            other, its_edge = waiting.pop()
            neighbours[index, edge], neighbours[other, its_edge] = other, index
    return neighbours
