import math

import pytest

from objnav.benchmarks.tasks import Action, Goal
from objnav.benchmarks.tasks.goals import Target
from objnav.benchmarks.tasks.metrics import measure_all
from objnav.benchmarks.tasks.state import EpisodeState
from tests.support import OBJECTNAV, R2R


def walk(task, xs, goal, *, stop=True, ground_truth=()):
    """The metrics of a walk along the x axis in open space."""

    def distance(x):
        return math.inf if goal is None else abs(goal - x)

    points = () if goal is None else ((goal, 0, 0),)
    target = Target(points, ground_truth=tuple(ground_truth))
    state = EpisodeState(task, [Goal("category")], [target], (xs[0], 0, 0))
    state.open_leg(0, distance(xs[0]))
    for x in xs[1:]:
        state.add_step(Action.FORWARD, False, [(x, 0, 0)], distance(x))
    state.add_step(Action.STOP if stop else Action.LEFT, False, [(xs[-1], 0, 0)], distance(xs[-1]))
    state.leg.closed = stop
    return measure_all(task.definition.metrics, state, {})


def test_spl_and_soft_spl_of_a_detour():
    assert walk(OBJECTNAV, [0, -1, 3.95], 4) == pytest.approx(
        {"distance_to_goal": 0.05, "success": 1, "spl": 4 / 5.95, "soft_spl": (1 - 0.05 / 4) * 4 / 5.95}
    )


def test_arriving_without_stop_is_no_success():
    assert walk(OBJECTNAV, [0, 4], 4, stop=False) == {
        "distance_to_goal": 0,
        "success": 0,
        "spl": 0,
        "soft_spl": 1,
    }


def test_passing_the_goal_is_an_oracle_success():
    metrics = walk(R2R, [0, 10, 20], 10, ground_truth=[(0, 0, 0), (10, 0, 0)])
    expected = {"success": 0, "oracle_success": 1, "sdtw": 0, "path_length": 20, "steps_taken": 3}
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["ndtw"] == pytest.approx(math.exp(-10 / (3 * 2)))


def test_a_withheld_goal_leaves_only_what_can_be_measured():
    metrics = walk(R2R, [0, 2], None)
    assert {name: value for name, value in metrics.items() if value is not None} == {
        "path_length": 2,
        "steps_taken": 2,
    }


@pytest.mark.parametrize("task", [OBJECTNAV, R2R])
def test_an_unreachable_goal_scores_zero_with_no_distance(task):
    metrics = walk(task, [0, 1], math.inf)
    assert (metrics["distance_to_goal"], metrics["success"], metrics["spl"]) == (None, 0, 0)
