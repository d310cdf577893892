import math

import pytest

from objnav.benchmarks.tasks import Action
from objnav.core.geometry import Pose
from objnav.sim.navmesh.planner import Plan, plan
from tests.sim.navmesh.helpers import (
    SAMPLE,
    SEALED_ANNEX,
    load,
    navmesh,
    objectnav_episodes,
    r2r_episodes,
    walk,
)
from tests.support import OBJECTNAV, R2R

EPISODE = objectnav_episodes()["flat", "0"]


def follow(target, radius=0.36, max_actions=500):
    mesh = navmesh("flat")
    planned = plan(mesh, OBJECTNAV, EPISODE.start, [target], radius, max_actions=max_actions)
    return planned, walk(mesh, OBJECTNAV, EPISODE.start, planned.actions)[-1].position


@pytest.mark.parametrize(("task", "episodes"), [(OBJECTNAV, objectnav_episodes), (R2R, r2r_episodes)])
def test_plans_end_within_the_radius(task, episodes):
    for episode in episodes().values():
        mesh, goals = navmesh(episode.house, task.name == "r2r"), episode.goals[:1]
        if not mesh.search(goals).path(episode.start.position):
            continue
        actions, reaches = plan(mesh, task, episode.start, goals, 0.36, max_actions=500)
        assert reaches
        assert set(actions) <= {Action.FORWARD, Action.LEFT, Action.RIGHT}
        assert mesh.search(goals).distance(walk(mesh, task, episode.start, actions)[-1].position) < 0.36


def test_a_plan_is_cut_at_max_actions_and_still_gains_ground():
    planned, end = follow(EPISODE.goals[0], max_actions=15)
    assert (len(planned.actions), planned.reaches) == (15, False)
    search = navmesh("flat").search(EPISODE.goals[:1])
    assert search.distance(end) < search.distance(EPISODE.start.position) - 1


def test_planning_is_deterministic():
    assert follow(EPISODE.goals[0]) == follow(EPISODE.goals[0])


def test_a_start_within_the_radius_needs_no_action():
    assert follow(EPISODE.start.position)[0] == Plan([], reaches=True)


def test_no_path_gives_an_empty_plan():
    assert follow((100.0, 0.0, 100.0))[0] == Plan([], reaches=False)
    goals = objectnav_episodes()["scan", "0"].goals
    sealed = plan(navmesh("scan"), OBJECTNAV, Pose(SEALED_ANNEX, 0.0), goals, 0.1, max_actions=50)
    assert sealed == Plan([], reaches=False)
    outside = objectnav_episodes()["scan", "0"].start
    assert plan(navmesh("scan"), OBJECTNAV, outside, [SEALED_ANNEX], 0.36, max_actions=50) == sealed


def test_a_target_in_mid_air_is_approached_from_below():
    x, y, z = EPISODE.goals[0]
    planned, end = follow((x, y + 0.9, z))
    assert not planned.reaches
    assert math.dist(end, (x, y, z)) < 0.36


def test_a_target_inside_furniture_is_approached():
    content = load(SAMPLE / "datasets/objectnav/reference/v1/val/content/flat.json.gz")
    for objects in content["goals_by_category"].values():
        x, y, z = objects[0]["position"]
        _, end = follow((x, y, z))
        views = [view["agent_state"]["position"] for view in objects[0]["view_points"]]
        nearest_view = min(math.hypot(view[0] - x, view[2] - z) for view in views)
        assert math.hypot(end[0] - x, end[2] - z) < nearest_view + 0.5


def test_a_radius_too_fine_for_the_steps_gives_the_best_partial_plan():
    planned, end = follow(EPISODE.goals[0], radius=1e-6)
    assert not planned.reaches
    assert math.dist(end, EPISODE.goals[0]) < 0.1
