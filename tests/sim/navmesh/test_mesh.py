import math

import numpy as np
import pytest

from objnav.sim.navmesh.kernels.jit import entry_point
from tests.sim.navmesh.helpers import SEALED_ANNEX, navmesh, objectnav_episodes

EPISODE = objectnav_episodes()["scan", "0"]
START = EPISODE.start.position
NOWHERE = [(500.0, 0.0, 500.0), (math.nan, 0.0, 0.0), (1.0, math.inf, 1.0), (1e30, 0.0, 0.0)]


def test_a_path_runs_from_the_start_to_the_nearest_goal():
    mesh = navmesh("scan")
    path, distance = mesh.search(EPISODE.goals).path(START), mesh.search(EPISODE.goals).distance(START)
    assert path[0] == pytest.approx(START)
    assert min(math.dist(path[-1], goal) for goal in EPISODE.goals) < 1e-4
    assert sum(map(math.dist, path, path[1:])) == pytest.approx(distance, abs=1e-4)
    assert distance == min(mesh.search([goal]).distance(START) for goal in EPISODE.goals)


def test_a_start_on_a_goal_is_at_no_distance():
    assert navmesh("scan").search(EPISODE.goals).distance(EPISODE.goals[3]) == 0


@pytest.mark.parametrize("point", [SEALED_ANNEX, *NOWHERE])
def test_there_is_no_way_to_or_from_another_island_or_nowhere(point):
    mesh = navmesh("scan")
    assert mesh.search(EPISODE.goals).distance(point) == math.inf
    assert mesh.search([point]).path(START) == []
    assert mesh.search([point, EPISODE.goals[0]]).distance(START) < math.inf
    assert mesh.try_step(START, point, sliding=True) == pytest.approx(START)


def test_no_goals_are_infinitely_far():
    assert navmesh("scan").search([]).distance(START) == math.inf


def test_points_may_be_any_sequence_of_numbers():
    mesh = navmesh("flat")
    expected = mesh.search([(7.0, 0.0, 3.0)]).distance((5.0, 0.0, 2.0))
    assert mesh.search(np.array([[7, 0, 3]])).distance([5, 0, 2]) == expected < math.inf


def test_remembered_goals_are_never_mixed_up():
    mesh = navmesh("scan")
    for first in range(40):
        goals = EPISODE.goals[first : first + 2]
        assert mesh.search(goals).distance(START) == mesh.search(list(goals)).distance(START)


def test_kernels_compile_where_nothing_can_be_cached():
    assert entry_point(eval("lambda x: x + 1"))(1) == 2  # numba has no folder for code without a file
