"""A navmesh laid out as the few flat arrays that the kernels read."""

from __future__ import annotations

from typing import Tuple

import numpy as np

from objnav.sim.navmesh.files import NavmeshData
from objnav.sim.navmesh.layout import MAX_CORNERS

NONE = -1  # no polygon: a wall, or a point that is off the navmesh
MAX_CORRIDOR = 256  # habitat finds no path that needs more polygons or corners


def _record(floats: str, integers: str) -> np.dtype:
    fields = [(name, "f4") for name in floats.split()] + [(name, "i4") for name in integers.split()]
    return np.dtype(fields, align=True)


# Edges first..end are a polygon's outline. Edges first_detail..end_detail are its triangles, in threes.
POLYGON = _record("", "first end first_detail end_detail island")
# `rank` is for triangles' edges: on the outline, inside it, or an inner edge met a second time.
EDGE = _record("ax ay az bx by bz", "neighbour rank")
OUTLINE, INNER, REPEATED = range(3)
BOX = _record("", "low_x low_y low_z high_x high_y high_z polygon after")
FRAME = _record("low_x low_y low_z high_x high_y high_z cells_per_metre climb", "")
# What a search knows of a polygon. It counts only if `visit` is the number of the present search.
NODE = np.dtype([("visit", "i8"), *_record("x y z cost total", "parent portal open").descr], align=True)
SLOT = _record("key", "item")
# A goal as given, and the nearest point of the navmesh.
GOAL = _record("x y z mesh_x mesh_y mesh_z", "polygon")

Mesh = Tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # polygons, edges, boxes, frame
Scratch = Tuple[np.ndarray, np.ndarray, np.ndarray]  # nodes, queue, portals


def mesh_tables(data: NavmeshData) -> Mesh:
    walkable = data.walkable()
    outlines, details = _outline_edges(data, walkable), _detail_edges(data)
    corner_counts = data.polygons.corner_counts
    detail_counts = 3 * np.bincount(data.surface.owners, minlength=len(walkable))

    polygons = np.zeros(len(walkable), POLYGON)
    polygons["end"] = corner_counts.cumsum()
    polygons["first"] = polygons["end"] - corner_counts
    polygons["end_detail"] = len(outlines) + detail_counts.cumsum()
    polygons["first_detail"] = polygons["end_detail"] - detail_counts
    polygons["island"] = data.islands()

    frame = np.array([(*data.tree.bounds.ravel(), data.tree.cells_per_metre, data.max_climb)], FRAME)
    edges = np.concatenate([outlines, details]).view(EDGE)
    return polygons, edges, _boxes(data, walkable), frame


def scratch_tables(polygon_count: int) -> Scratch:
    """Scratch space for searches.

    It has one node for each polygon, and an extra one that counts the searches.
    """
    nodes = np.zeros(polygon_count + 1, NODE)
    return nodes, np.zeros(polygon_count, SLOT), np.zeros(MAX_CORRIDOR, np.int32)


def _edges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    edges = np.zeros(len(starts), EDGE)
    for axis, name in enumerate("xyz"):
        edges["a" + name], edges["b" + name] = starts[:, axis], ends[:, axis]
    return edges


def _outline_edges(data: NavmeshData, walkable: np.ndarray) -> np.ndarray:
    polygons = data.polygons
    owner, corner = np.nonzero(np.arange(MAX_CORNERS) < polygons.corner_counts[:, None])
    following = (corner + 1) % polygons.corner_counts[owner]
    edges = _edges(polygons.corners[owner, corner], polygons.corners[owner, following])
    across = polygons.neighbours[owner, corner]
    edges["neighbour"] = np.where(walkable[across], across, NONE)
    return edges


def _detail_edges(data: NavmeshData) -> np.ndarray:
    """Return the edges of triangle (a, b, c) as ca, ab, bc. This is habitat's order, which decides ties."""
    surface, starts = data.surface, [2, 0, 1]
    edges = _edges(surface.triangles[:, starts].reshape(-1, 3), surface.triangles.reshape(-1, 3))
    inner_rank = np.where(surface.vertex_ids[:, starts] < surface.vertex_ids, REPEATED, INNER)
    edges["rank"] = np.where(surface.on_outline[:, starts], OUTLINE, inner_rank).ravel()
    return edges


def _boxes(data: NavmeshData, walkable: np.ndarray) -> np.ndarray:
    nodes = data.tree.nodes
    boxes = np.zeros(len(nodes), BOX)
    for axis, name in enumerate("xyz"):
        boxes["low_" + name], boxes["high_" + name] = nodes["low"][:, axis], nodes["high"][:, axis]
    index = nodes["index"]
    boxes["polygon"] = np.where((index >= 0) & walkable[np.maximum(index, 0)], index, NONE)
    boxes["after"] = np.arange(len(nodes)) + np.maximum(-index, 1)
    return boxes
