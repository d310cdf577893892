"""Random queries, put to habitat-sim's pathfinder and to ours."""

import math
import random

import numpy as np
import pytest

from objnav.core.geometry import ahead, vec3
from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.navmesh.mesh import Navmesh
from tests.sim.navmesh.helpers import HOUSES, navmesh_path

habitat_sim = pytest.importorskip("habitat_sim", reason="needs habitat-sim")


@pytest.fixture(params=[(house, vln) for house in HOUSES for vln in (False, True)], ids=str)
def pathfinders(request):
    return load_both(navmesh_path(*request.param))


def load_both(path):
    theirs = habitat_sim.PathFinder()
    if not theirs.load_nav_mesh(str(path)):
        pytest.skip("this habitat-sim reads only version 1 navmeshes")
    theirs.seed(1)
    return Navmesh(read_navmesh(path)), theirs


def isolated_errors(theirs, chance):
    """A point on the navmesh, or one near it."""
    spread = chance.choice([0, 0, 0.3, 1.5])
    return vec3([value + chance.gauss(0, spread) for value in theirs.get_random_navigable_point()])


@pytest.mark.parametrize("sliding", [False, True])
def test_walks_along_walls_agree(pathfinders, sliding, walks=30):
    (ours, theirs), chance = pathfinders, random.Random(1)
    their_step = theirs.try_step if sliding else theirs.try_step_no_sliding
    for _ in range(walks):
        position, heading = isolated_errors(theirs, chance), chance.uniform(0, math.tau)
        for _ in range(150):
            heading += chance.choice([0, 0, 0, 1, -1, 2]) * math.pi / 6
            end = ahead(position, heading, chance.choice([0, 0.25, 0.25, 0.25, 0.25, 6]))
            expected = vec3(their_step(np.float32(position), np.float32(end)))
            assert ours.try_step(position, end, sliding=sliding) == expected
            position = expected


@pytest.mark.parametrize("goal_count", [1, 40])
def test_paths_agree_from_one_query_to_the_next(pathfinders, goal_count, searches=30):
    (ours, theirs), chance = pathfinders, random.Random(2)
    for _ in range(searches):
        goals = [isolated_errors(theirs, chance) for _ in range(goal_count)]
        goals = [goal for goal in goals if theirs.is_navigable(theirs.snap_point(np.float32(goal)))]
        search, path = ours.search(goals), habitat_sim.MultiGoalShortestPath()
        path.requested_ends = np.float32(goals)
        position = isolated_errors(theirs, chance)
        for _ in range(20 if goals else 0):
            path.requested_start = np.float32(position)
            theirs.find_path(path)
            assert search.distance(position) == pytest.approx(path.geodesic_distance, abs=1e-5)
            position = ours.try_step(position, ahead(position, chance.uniform(0, 7), 0.5), sliding=True)
