import math

import numpy as np
import pytest

from objnav import Action, Client, LocalServer
from objnav.core.errors import InputError
from objnav.core.geometry import wrap_angle
from tests.support import SAMPLE_VLN_INDEX, copy_sample, read_gz, write_gz

METRICS = {
    "distance_to_goal",
    "success",
    "spl",
    "ndtw",
    "sdtw",
    "path_length",
    "oracle_success",
    "steps_taken",
}


@pytest.fixture
def env(shared_server, backend):
    with Client(shared_server("sample_vln", backend)) as client:
        client.select(0)
        yield client


def test_reset_observe_and_evaluate(env):
    instruction = env.call("reset")["instruction"]
    seen = env.call("observe_egocentric")
    assert env.nodeset == "env_habitat"
    assert seen["instruction_text"] == instruction == env.episodes()[0]["instruction"]
    assert env.request("GET", "/env-panel/state")["current_episode"]["instruction"] == instruction
    assert seen["depth_units"] == "normalized"
    assert np.array_equal(seen["raw_obs"]["depth"], seen["depth"].reshape(256, 256, 1))
    assert np.array_equal(seen["raw_obs"]["rgb"], seen["rgb"])
    assert np.allclose(
        env.call("observe_egocentric", config={"depth": "metres"})["depth"], seen["depth"] * 10
    )
    scores = env.call("evaluate")
    assert (scores["metrics"].keys(), scores["success"], scores["spl"]) == (METRICS, "0.0", "0.0")


def test_r2r_has_four_actions(vln_client):
    with pytest.raises(InputError, match="3 RIGHT; not 4"):
        vln_client.step(4)


@pytest.mark.parametrize(("distance", "primitives"), [(0, 1), (0.1, 1), (0.74, 2), ("0.75", 3)])
def test_hightolow_turns_freely_and_walks_whole_primitives(env, distance, primitives):
    start = env.step(Action.LEFT).pose
    step = env.step_hightolow("-0.4", distance)
    assert wrap_angle(step.pose.heading - start.heading) == pytest.approx(-0.4, abs=1e-5)
    assert math.dist(step.pose.position, start.position) == pytest.approx(0.25 * primitives, abs=1e-4)
    record = env.record()
    assert (record["actions"], record["turns"]) == ([2] + [1] * primitives, [[1, -0.4]])


def test_hightolow_stops_on_two_zeros_and_refuses_nonsense(vln_client):
    for angle, distance in ((None, 1), ("left", 1), (0, -1), (math.nan, 1)):
        with pytest.raises(InputError, match="must be a number"):
            vln_client.step_hightolow(angle, distance)
    assert vln_client.step_hightolow(0, 0).terminated
    assert vln_client.record()["actions"] == [Action.STOP]


def test_reset_config_overrides_settings_and_keeps_a_live_episode(env):
    pose = env.step_hightolow(0.3, 0.5).pose
    try:
        env.call("reset", config={"rgb_resolution": "64", "depth_resolution": 32, "max_episode_steps": "4"})
        seen = env.observe()
        assert (seen.rgb.shape, seen.depth.shape, seen.pose) == ((64, 64, 3), (32, 32), pose)
        assert env.provenance()["deviations"]["max_steps"] == 4
        last = env.step_hightolow(0, 5)
        assert (last.truncated, last.step_count) == (True, 4)
    finally:
        env.call("reset", config={"rgb_resolution": ""})
    assert (env.provenance()["deviations"], env.status()["step_count"]) == ({}, 0)


def test_a_test_split_can_be_walked_but_not_scored(tmp_path):
    index = copy_sample(tmp_path / "data") / SAMPLE_VLN_INDEX
    document = read_gz(index)
    for episode in document["episodes"]:
        del episode["goals"], episode["reference_path"]
    with LocalServer(write_gz(index, document), backend="embedded") as server, Client(server.url) as client:
        client.step(Action.FORWARD)
        metrics = client.step(client.oracle_action()).metrics
        assert (metrics["success"], metrics["ndtw"], metrics["steps_taken"]) == (None, None, 2)
        assert client.record()["flags"] == ["no_goal"]


def walk_path(env, angles, distances, **config):
    env.select(0)
    stepped = env.call("step_path", {"path_angles": angles, "path_distances": distances}, config)
    return stepped, env.record()


def test_a_path_is_walked_with_whole_turns_to_points_that_are_fixed_at_its_start(env):
    stepped, record = walk_path(env, "[0.0, 0.02, 0.785]", "[0.0, 0.55, 0.76]")
    assert (stepped["info"]["n_hops"], record["turns"], record["aids"]) == (2, [], [])
    assert record["actions"] == [Action.FORWARD] * 2 + [Action.LEFT] * 6 + [Action.FORWARD] * 2


def test_a_blocked_path_tries_a_step_aside_unless_told_not_to(env):
    _, plain = walk_path(env, [math.pi], [10.1], tryout=False)
    assert (plain["actions"][12:], len(plain["collisions"]) > 1) == ([Action.FORWARD] * 40, True)
    _, tried = walk_path(env, [math.pi], [10.1])
    there, aside, back = np.split(tried["actions"][plain["collisions"][0] + 1 :][:13], [6, 7])
    assert (list(aside), {*there, *back}, len(set(there))) == (
        [Action.FORWARD],
        {Action.LEFT, Action.RIGHT},
        1,
    )


def test_an_empty_path_is_stop_and_a_malformed_one_moves_nothing(env):
    assert walk_path(env, "[]", "")[0]["terminated"]
    for angles, distances in [("[1,", "[1]"), ("[1]", "[]"), ("[NaN]", "[1]"), ([0] * 1001, [1] * 1001)]:
        with pytest.raises(InputError, match="path_angles"):
            walk_path(env, angles, distances)
        assert env.status()["step_count"] == 0
