"""Builds the navmesh that habitat builds, to the last bit. Each stage has a module, in the order below.

The method is Recast's, by Mikko Mononen. Float32, the order of sums and the breaking of ties all show in the
result, so they are deliberate.
"""

from __future__ import annotations

import numpy as np

from objnav.benchmarks.tasks import Body
from objnav.sim.navmesh.building.clearance import depth_inside, erode
from objnav.sim.navmesh.building.detail import drape_all
from objnav.sim.navmesh.building.floor import find_floor
from objnav.sim.navmesh.building.grid import Grid, UnbuildableError
from objnav.sim.navmesh.building.holes import bridge_holes
from objnav.sim.navmesh.building.outlines import trace_outlines
from objnav.sim.navmesh.building.polygons import make_polygons
from objnav.sim.navmesh.building.regions import merge_regions
from objnav.sim.navmesh.building.voxels import voxelise
from objnav.sim.navmesh.building.watershed import flood_basins
from objnav.sim.navmesh.writing import encode_navmesh


def build_navmesh(triangles: np.ndarray, bounds: np.ndarray, body: Body) -> bytes:
    """Build a `.navmesh` file from float32 (N, 3, 3) triangles and their low and high corners, with Y up.

    Raises `UnbuildableError` if the scene has no floor, or exceeds a limit.
    """
    grid = Grid.over(bounds, body)
    floor = find_floor(voxelise(triangles, grid), grid, fits_exact_gaps=body.fits_exact_gaps)
    roomy = erode(floor, grid.margin)
    regions = merge_regions(floor, flood_basins(floor, roomy, *depth_inside(floor, roomy)))
    mesh = make_polygons(bridge_holes(trace_outlines(floor, roomy, regions, grid)))
    if not mesh.polygons:
        raise UnbuildableError("it has no floor to walk on")
    vertices = grid.low + grid.metres(mesh.vertices)
    surfaces = drape_all(mesh, floor, regions, grid)
    return encode_navmesh(vertices, mesh.polygons, mesh.neighbours, surfaces, bounds, body)
