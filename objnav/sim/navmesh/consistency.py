"""Finds damage in a navmesh that has no checksum, by comparing two parts that describe the same polygons."""

from __future__ import annotations

import numpy as np

from objnav.sim.navmesh.files import NavmeshData

_TOLERANCE_CELLS = 2  # boxes are rounded to whole cells
_HORIZONTAL = [0, 2]  # versions of Detour differ in how they round heights


def is_consistent(navmesh: NavmeshData) -> bool:
    """Whether the search tree has a box for every polygon, and that box fits the polygon's triangles."""
    tree, surface = navmesh.tree, navmesh.surface
    count = len(navmesh.polygons.enabled)
    leaves = tree.nodes[tree.nodes["index"] >= 0]
    # The tree is padded with empty nodes, which read as further leaves of polygon 0.
    polygons, first_leaves = np.unique(leaves["index"], return_index=True)
    if len(polygons) != count:
        return False
    boxes = leaves[first_leaves]

    cells = ((surface.triangles - tree.bounds[0]) * tree.cells_per_metre)[..., _HORIZONTAL]
    low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(low, surface.owners, cells.min(axis=1))
    np.maximum.at(high, surface.owners, cells.max(axis=1))
    # The detail mesh of a sliver can leave out corners, so triangles may fill less than their box.
    is_inside = (low > boxes["low"][:, _HORIZONTAL].astype(float) - _TOLERANCE_CELLS) & (
        high < boxes["high"][:, _HORIZONTAL].astype(float) + _TOLERANCE_CELLS
    )
    ids = surface.vertex_ids
    is_collapsed = (ids[:, 0] == ids[:, 1]) & (ids[:, 1] == ids[:, 2])
    return bool(is_inside.all() and not is_collapsed.any())
