import pytest

from objnav.analysis.reports.scoring.outcomes import Outcome, outcome_of
from objnav.benchmarks.tasks import Action
from objnav.runs.record import EpisodeRecord
from tests.analysis.reports.helpers import (
    failed,
    give_up,
    lines,
    moved_start,
    oracle,
    play,
    repeating,
    stopping_within,
    wandering,
    without_goals,
)

SAME_FLOOR, UPSTAIRS = 0, 21


def outcome(tmp_path, policy, index=SAME_FLOOR, **options):
    run = play(tmp_path / "run", policy, only=[index], **options)
    (record,) = run.episodes()
    return outcome_of(record, run.task)


def arriving_then(policy):
    def arrive(live):
        while (action := live.oracle_action()) != Action.STOP:
            live.step(action)
        policy(live)

    return arrive


@pytest.mark.parametrize(
    ("policy", "index", "expected"),
    [
        (oracle, SAME_FLOOR, Outcome.SUCCESS),
        (stopping_within(1.0), SAME_FLOOR, Outcome.JUST_SHORT),
        (stopping_within(1.5), SAME_FLOOR, Outcome.FAR_AWAY),
        (arriving_then(repeating(Action.LEFT)), SAME_FLOOR, Outcome.PASSED_GOAL),
        (repeating(Action.FORWARD), SAME_FLOOR, Outcome.STUCK),
        (repeating(Action.LEFT), SAME_FLOOR, Outcome.STUCK),
        (wandering, 3, Outcome.OUT_OF_STEPS),
        (give_up, UPSTAIRS, Outcome.OTHER_FLOOR),
        (stopping_within(3), UPSTAIRS, Outcome.FAR_AWAY),
    ],
)
def test_each_cause_has_an_episode(tmp_path, policy, index, expected):
    assert outcome(tmp_path, policy, index) is expected


def test_a_budget_too_short_to_arrive_is_not_being_stuck(tmp_path):
    assert outcome(tmp_path, oracle, overrides={"max_steps": 15}) is Outcome.OUT_OF_STEPS


def test_a_goal_with_no_path_is_unreachable(tmp_path):
    dataset = moved_start(tmp_path / "data", "scan", lambda goal: (-0.94, 0.15, 2.0))
    assert outcome(tmp_path, repeating(Action.FORWARD), 10, dataset=dataset) is Outcome.UNREACHABLE


def test_a_start_on_the_goal_is_judged_by_where_it_stops(tmp_path):
    dataset = moved_start(tmp_path / "data", "flat", lambda goal: goal.points[0])
    assert outcome(tmp_path, give_up, dataset=dataset) is Outcome.SUCCESS
    assert outcome(tmp_path, repeating(Action.LEFT), dataset=dataset) is Outcome.PASSED_GOAL


def test_a_near_miss_is_measured_from_the_tasks_radius(tmp_path):
    assert outcome(tmp_path, stopping_within(3.9), dataset="sample_vln") is Outcome.JUST_SHORT
    assert outcome(tmp_path, stopping_within(4.5), dataset="sample_vln") is Outcome.FAR_AWAY


def test_a_test_split_has_no_failures(tmp_path):
    assert outcome(tmp_path, give_up, dataset=without_goals(tmp_path / "data")) is Outcome.UNSCORED


@pytest.mark.parametrize("status", ["agent_error", "timeout", "infrastructure_error"])
def test_an_error_is_never_a_navigation_failure(mixed_run, status):
    outcomes = {
        outcome_of(EpisodeRecord(**failed(mixed_run, record, status)), mixed_run.task)
        for record in lines(mixed_run)
    }
    assert [(each.name.lower(), each.kind) for each in outcomes] == [(status, "error")]
