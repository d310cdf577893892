"""Builds the navmesh that habitat builds, to the last bit. Each stage has a module, in the order below.

The method is Recast's, by Mikko Mononen. Float32, the order of sums and the breaking of ties all show in the
result, so they are deliberate.
"""

from __future__ import annotations

import numpy as np

from objnav.navmesh.building.clearance import depth_inside, erode
from objnav.navmesh.building.detail import drape_all
from objnav.navmesh.building.floor import find_floor
from objnav.navmesh.building.grid import Grid, UnbuildableError
from objnav.navmesh.building.holes import bridge_holes
from objnav.navmesh.building.outlines import trace_outlines
from objnav.navmesh.building.polygons import make_polygons
from objnav.navmesh.building.regions import merge_regions
from objnav.navmesh.building.voxels import voxelise
from objnav.navmesh.building.watershed import flood_basins
from objnav.navmesh.writing import encode_navmesh
from objnav.tasks import Body


def build_navmesh(triangles: np.ndarray, bounds: np.ndarray, body: Body) -> bytes:
    """A `.navmesh` file, from float32 (N, 3, 3) triangles and their low and high corner, with Y up.

    Raises `UnbuildableError` for a scene that has no floor, or is past a limit.
    """
    grid = Grid.over(bounds, body)
    floor = find_floor(voxelise(triangles, grid), grid)
    roomy = erode(floor, grid.margin)
    regions = merge_regions(floor, flood_basins(floor, roomy, *depth_inside(floor, roomy)))
    mesh = make_polygons(bridge_holes(trace_outlines(floor, roomy, regions, grid)))
    if not mesh.polygons:
        raise UnbuildableError("it has no floor to walk on")
    vertices = grid.low + grid.metres(mesh.vertices)
    surfaces = drape_all(mesh, floor, regions, grid)
    return encode_navmesh(vertices, mesh.polygons, mesh.neighbours, surfaces, bounds, body)
