import json
import math

import numpy as np
import pytest

from objnav import Action, Client
from objnav.core.errors import InputError
from objnav.core.geometry import heading_of
from tests.support import decode_png


@pytest.fixture
def env(shared_server, backend):
    with Client(shared_server("sample", backend)) as client:
        client.select(0)
        yield client


def step(client, action):
    return client.call("step_discrete", {"action": action})


def farthest_corner(client):
    return client.request("GET", "/episode/map")["shortest_path"][-1].tolist()


def test_reset_leaves_a_live_episode_and_restarts_a_finished_one(env):
    env.select(12)
    start = env.observe().pose
    step(env, Action.LEFT)
    env.request("POST", "/env-panel/field/episode_index", {"value": 3})
    outputs = env.call("reset")
    assert outputs == {
        "object_category": env.episodes()[12]["object_category"],
        "episode_id": "2",
        "scene_id": "reference/scan/scan.glb",
    }
    assert env.status()["step_count"] == 1
    step(env, Action.STOP)
    assert env.call("reset") == outputs
    assert (env.status()["step_count"], env.observe().pose) == (0, start)


def test_stop_terminates_and_later_steps_move_nothing(env):
    moved = step(env, Action.FORWARD)
    assert (moved["reward"], moved["terminated"], moved["truncated"]) == (0.0, False, False)
    assert moved["info"].keys() == {"step_count", "position", "orientation", "action", "collided"}
    stopped, late = step(env, Action.STOP), step(env, Action.FORWARD)
    assert (stopped["terminated"], stopped["truncated"], late["terminated"]) == (True, False, True)
    for key in ("metrics", "position", "step_count"):
        assert late["info"][key] == stopped["info"][key]
    assert stopped["info"]["metrics"].keys() == {"success", "spl", "soft_spl", "distance_to_goal"}
    assert env.call("evaluate") == {"metrics": stopped["info"]["metrics"], "success": 0.0, "spl": 0.0}
    assert env.observe().rgb.any()


@pytest.mark.parametrize(("last", "ending"), [(Action.LEFT, (False, True)), (Action.STOP, (True, False))])
def test_the_500th_step(env, last, ending):
    assert not any(env.step(Action.RIGHT).done for _ in range(499))
    final = env.step(last)
    assert (final.terminated, final.truncated) == ending
    assert (final.step_count, final.metrics["success"]) == (500, 0)
    assert step(env, Action.FORWARD)["terminated"]


@pytest.mark.parametrize("action", [None, 1.7, -1, 9, True, "left", [1], math.nan])
def test_a_bad_action_names_the_valid_ones_and_moves_nothing(client, action):
    with pytest.raises(InputError, match="0 STOP, 1 FORWARD, 2 LEFT, 3 RIGHT, 4 LOOK_UP, 5 LOOK_DOWN"):
        step(client, action)
    assert client.record()["actions"] == []


def test_an_action_may_come_as_any_whole_number(client):
    for action in (2.0, "2", np.int64(2), np.array([2])):
        step(client, action)
    assert client.record()["actions"] == [2] * 4


def test_step_pose_arrives_with_counted_primitives_and_never_stops(env):
    target = farthest_corner(env)
    walked = env.call("step_pose", {"target": {"position": target}}, {"max_nav_steps": 200})
    info, actions = walked["info"], env.record()["actions"]
    assert (info["end_reason"], walked["terminated"]) == ("arrived", False)
    assert info["distance_to_target"] == pytest.approx(math.dist(info["position"], target))
    assert info["distance_to_target"] < 0.36
    assert info["nav_steps"] == info["step_count"] == len(actions) > 5
    assert Action.STOP not in actions
    assert env.step_pose(target).info["nav_steps"] == 0
    assert env.step_pose(target, goal_radius=0.1).info["distance_to_target"] < 0.1


def test_step_pose_ends_at_its_limit_without_a_path_and_with_the_episode(env):
    target = farthest_corner(env)
    assert env.step_pose(target, max_nav_steps=3).info["end_reason"] == "max_nav_steps"
    nowhere = env.step_pose([500, 0, 500]).info
    assert (nowhere["end_reason"], nowhere["step_count"]) == ("no_path", 3)
    for _ in range(495):
        env.step(Action.LOOK_UP)
    last = env.step_pose(target)
    assert (last.truncated, last.info["end_reason"], last.info["nav_steps"]) == (True, "episode_over", 2)


@pytest.mark.parametrize("target", [None, [1, 2], [1, 2, math.inf], {"orientation": [0, 0, 0, 1]}, "123"])
def test_a_bad_target_is_refused(client, target):
    with pytest.raises(InputError, match=r"target must be \[x, y, z\]"):
        client.call("step_pose", {"target": target})


def test_depth_is_metres_unless_normalized_is_asked_for(env):
    while not env.step(Action.FORWARD).collided:
        pass
    for _ in range(3):
        env.step(Action.LEFT)
    metres, stock = (env.call("observe_egocentric", config={"depth": units}) for units in ("", "normalized"))
    assert (metres["depth_units"], stock["depth_units"]) == ("metres", "normalized")
    depth, too_near = metres["depth"], metres["depth"] == 0
    assert 0 < too_near.mean() < 1
    assert 0.5 < depth[~too_near].min() < depth.max() <= 5
    assert np.allclose(stock["depth"], np.where(too_near, 0, (depth - 0.5) / 4.5), atol=1e-6)
    assert metres["intrinsics"] == pytest.approx(
        {"fx": 388.191, "fy": 388.191, "cx": 320, "cy": 240, "width": 640, "height": 480}, abs=1e-3
    )


def test_camera_pose_gives_the_body_and_the_tilted_sensor(env):
    body = env.step(Action.LOOK_UP).info
    pose = env.call("observe_camera_pose")
    assert (pose["position"], pose["rotation"]) == (body["position"], body["orientation"])
    assert np.subtract(pose["sensor_position"], pose["position"]) == pytest.approx([0, 0.88, 0])
    x, y, z, w = pose["sensor_rotation"]
    assert 2 * (w * x - y * z) == pytest.approx(math.sin(math.radians(30)))  # the height of its line of sight
    assert heading_of(pose["sensor_rotation"]) == pytest.approx(heading_of(pose["rotation"]))


@pytest.mark.parametrize("units", ["metres", "normalized"])
def test_panorama_as_pngs(env, units):
    outputs = env.call("observe_panorama", config={"n_views": 4, "depth": units})
    headings = [{"dir_id": i, "heading_deg": 90.0 * i} for i in range(4)]
    assert (json.loads(outputs["directions"]), outputs["n_views"], outputs["depth_units"]) == (
        headings,
        4,
        units,
    )
    assert env.status()["step_count"] == 0
    ahead, view = env.call("observe_egocentric", config={"depth": units}), outputs["views"][0]
    assert view.keys() == {"dir_id", "heading_deg", "rgb_base64", "depth_base64", "depth_raw_base64"}
    assert np.array_equal(decode_png(view["rgb_base64"]), ahead["rgb"])
    assert np.abs(decode_png(view["depth_raw_base64"]) - ahead["depth"] * 1000).max() <= 0.501
    assert np.ptp(decode_png(view["depth_base64"])) == 255


def test_panorama_as_a_grid(client):
    outputs = client.call("observe_panorama", config={"representation": "composite"})
    assert outputs["composite"].shape == (3 * 480, 4 * 640, 3)
    assert outputs["views"] == json.loads(outputs["directions"])
    assert np.array_equal(outputs["composite"][100:480, :640], client.observe().rgb[100:])


@pytest.mark.parametrize(
    "config", [{"n_views": 3}, {"n_views": 25}, {"representation": "grid"}, {"depth": "feet"}]
)
def test_bad_panorama_config_is_named(client, config):
    with pytest.raises(InputError, match=next(iter(config))):
        client.call("observe_panorama", config=config)


def test_aids_are_recorded(client):
    client.observe()
    client.step(Action.STOP)
    client.metrics()
    assert client.record()["aids"] == []
    client.reset()
    for use in (
        client.oracle_action,
        client.metrics,
        client.panorama,
        lambda: client.call("observe_camera_pose"),
    ):
        use()
    client.step_pose(farthest_corner(client))
    assert client.record()["aids"] == [
        "early_metrics",
        "map",
        "navmesh_follower",
        "oracle",
        "panorama",
        "world_pose",
    ]
