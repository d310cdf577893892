"""Episodes that are known to trip evaluation code up."""

import math

import pytest

from objnav import Action, Client, LocalServer
from objnav.benchmarks.episodes import SAMPLE_ROOT, open_split
from tests.support import BACKENDS, DEVICE, skip_without_habitat, write_gz

START = open_split("sample").episodes[0].start_position
SEALED_ANNEX = (-0.94, 0.15, 2.0)


def near_start(dx, dz=0.0):
    return (START[0] + dx, START[1], START[2] + dz)


CASES = {
    "9 cm": ("flat", START, near_start(0.09)),
    "11 cm": ("flat", START, near_start(0.11)),
    "97 cm": ("flat", START, near_start(0.97)),
    "on goal": ("flat", START, START),
    "off grid": ("flat", START, near_start(0.613, 0.117)),
    "unreachable": ("scan", SEALED_ANNEX, open_split("sample").episodes[10].start_position),
    "upstairs": ("storeys", (10.7, 0.1, 0.7), (10.7, 2.9, 7.2)),
}


@pytest.fixture(scope="module", params=BACKENDS)
def select(request, tmp_path_factory):
    skip_without_habitat(request.param)
    episodes = [
        {
            "scene_id": f"reference/{scene}/{scene}.glb",
            "start_position": start,
            "start_rotation": [0, 0, 0, 1],
            "goals": [
                {"object_category": "chair", "view_points": [{"agent_state": {"position": viewpoint}}]}
            ],
        }
        for scene, start, viewpoint in CASES.values()
    ]
    index = write_gz(tmp_path_factory.mktemp("hard") / "val.json.gz", {"episodes": episodes})
    server = LocalServer(index, data_root=SAMPLE_ROOT, backend=request.param, gpu=DEVICE)
    with server, Client(server.url) as client:
        yield lambda name: client.select((CASES[name][0], str(list(CASES).index(name)))) and client


def follow_oracle(client):
    while not (step := client.step(client.oracle_action())).done:
        pass
    return step


@pytest.mark.parametrize(
    ("name", "distance", "success"), [("9 cm", 0.09, 1), ("11 cm", 0.11, 0), ("97 cm", 0.97, 0)]
)
def test_success_needs_a_tenth_of_a_metre(select, name, distance, success):
    metrics = select(name).step(Action.STOP).metrics
    assert (metrics["distance_to_goal"], metrics["success"]) == (pytest.approx(distance, abs=1e-3), success)


def test_a_start_on_a_viewpoint_is_flagged_and_scored(select):
    client = select("on goal")
    assert client.step(Action.STOP).metrics == {"distance_to_goal": 0, "success": 1, "spl": 1, "soft_spl": 0}
    assert client.record()["flags"] == ["starts_on_goal"]
    select("on goal").step(Action.FORWARD)
    assert client.step(Action.STOP).metrics["success"] == 0


def test_an_unreachable_goal_is_flagged_and_scores_zero(select):
    client = select("unreachable")
    client.step(Action.FORWARD)
    assert follow_oracle(client).metrics == {"distance_to_goal": None, "success": 0, "spl": 0, "soft_spl": 0}
    record = client.record()
    assert (record["flags"], record["actions"], record["start_distance"]) == (
        ["unreachable_goal", "goal_out_of_reach"],
        [1, 0],
        None,
    )


def test_the_oracle_does_not_circle_a_lone_viewpoint(select):
    last = follow_oracle(select("off grid"))
    assert (last.terminated, last.metrics["success"]) == (True, 1)
    assert last.step_count < 30


def test_a_goal_on_another_floor_is_tagged_and_reached(select):
    client = select("upstairs")
    last = follow_oracle(client)
    assert math.isclose(last.pose.position[1], 2.9, abs_tol=0.2)
    assert (last.metrics["success"], client.record()["flags"]) == (1, ["goal_on_other_floor"])
