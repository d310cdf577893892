import random

import numpy as np
import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.navmesh.mesh import Navmesh
from objnav.sim.navmesh.reach import Viewpoints, floor_of


def least_distance(navmesh, point):
    """Habitat's distance from the best of a fine grid of places to stand around the point."""
    search, (x, y, z) = navmesh.search([point]), floor_of(navmesh, point)
    offsets = np.arange(-0.105, 0.11, 0.01)  # which miss the very spot, where the distance is always 0
    return min(search.distance(floor_of(navmesh, (x + dx, y, z + dz))) for dx in offsets for dz in offsets)


@pytest.mark.parametrize("house", ["scan", "storeys"])
def test_winnable_points_are_those_that_a_search_of_the_floor_finds(house):
    navmesh = Navmesh(
        read_navmesh(SAMPLE_ROOT / f"scene_datasets/reference/{house}/{house}.objectnav.navmesh")
    )
    chance, triangles = random.Random(house), navmesh.data.triangles()
    points = []
    for triangle in chance.choices(triangles, k=120):
        x, y, z = triangle.mean(axis=0).tolist()
        aside = chance.choice([0, 0.3])  # which puts some beyond the navmesh's edge
        points.append((x + chance.uniform(-aside, aside), y + chance.uniform(-0.25, 0.15), z + aside / 2))
    winnable = Viewpoints(navmesh, navmesh.data, points, 0.1).winnable
    least = np.array([least_distance(navmesh, point) for point in points])
    assert winnable[least < 0.099].all()
    assert (least[winnable] < 0.11).all()
    assert 20 < winnable.sum() < 100
