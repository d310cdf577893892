import math
import statistics

import pytest

from objnav import Action, Client, TurnAndWalk, Waypoint
from objnav.agents.builtin import OracleAgent, RandomAgent
from objnav.core.errors import InputError
from tests.agents.helpers import Scripted, play


def mean_metrics(client, agent):
    scores = [play(client, agent, index)["metrics"] for index in range(len(client.episodes()))]
    return {name: statistics.mean(score[name] for score in scores) for name in scores[0]}


@pytest.mark.slow
@pytest.mark.parametrize(("dataset", "quality"), [("sample", "spl"), ("sample_vln", "ndtw")])
def test_the_oracle_solves_every_episode(shared_server, backend, dataset, quality):
    with Client(shared_server(dataset, backend)) as client:
        means = mean_metrics(client, OracleAgent())
    assert means["success"] == 1
    assert means[quality] >= 0.9


def test_the_random_agent_scores_near_zero_and_follows_its_seed(client):
    assert mean_metrics(client, RandomAgent())["success"] < 0.1
    first, again, other = (play(client, RandomAgent(), index)["actions"] for index in (3, 3, 4))
    assert first == again != other


def test_a_waypoint_in_the_gps_frame_needs_no_world_pose(client):
    seen = []
    look = lambda observation: seen.append(observation.gps) or Action.STOP  # noqa: E731
    play(client, Scripted(*[Action.RIGHT, Action.FORWARD] * 3, look))
    record = play(client, Scripted(Action.LEFT, Action.FORWARD, Waypoint(seen[0], radius=0.1), look))
    assert math.hypot(*seen[0]) > 0.5
    assert math.dist(*seen) < 0.1
    assert record["aids"] == {"navmesh_follower"}


def test_reading_the_world_pose_or_a_panorama_is_an_aid(client):
    assert play(client, Scripted(lambda seen: int(seen.rgb.any() and seen.depth.any())))["aids"] == set()
    assert play(client, Scripted(lambda seen: Waypoint(seen.pose.position)))["aids"] == {
        "world_pose",
        "navmesh_follower",
    }
    assert play(client, Scripted(lambda seen: len(seen.panorama(4)) - 3))["aids"] == {"panorama"}


def test_turn_and_walk(vln_client):
    record = play(vln_client, Scripted(TurnAndWalk(0.5, 0.5), TurnAndWalk(0, 0)))
    assert (record["actions"], record["turns"]) == ([1, 1, 0], [[0, 0.5]])


def test_an_old_observation_never_shows_a_newer_view(client):
    kept = []
    with pytest.raises(InputError, match="earlier step"):
        play(client, Scripted(lambda seen: kept.append(seen) or Action.LEFT, lambda _: kept[0].rgb))


def test_waypoints_that_go_nowhere_cannot_loop_for_ever(client):
    with pytest.raises(InputError, match="100 waypoints in a row"):
        play(client, Scripted(*[Waypoint((500, 0, 500))] * 200))


@pytest.mark.parametrize("decision", [None, "forward", 1.5, object()])
def test_a_decision_that_is_no_action_is_refused(client, decision):
    with pytest.raises(InputError):
        play(client, Scripted(decision))
    assert client.record()["actions"] == []
