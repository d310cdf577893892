import pytest

from objnav import Client
from tests.reference.replay import beyond_tolerance, replay_frames, replay_traces


@pytest.mark.slow
def test_objectnav_traces(shared_server, backend):
    with Client(shared_server("sample", backend)) as client:
        # Each of the 7,648 states is observed for its gps; a small camera keeps that quick.
        client.configure(
            overrides=dict.fromkeys(["rgb_width", "rgb_height", "depth_width", "depth_height"], 8)
        )
        try:
            errors = replay_traces(client, "objectnav")
        finally:
            client.configure(overrides={})
    print(errors)
    assert {"gps", "soft_spl", "collided_share"} <= errors.keys()
    assert beyond_tolerance(errors) == {}


def test_objectnav_frames(shared_server, backend):
    with Client(shared_server("sample", backend)) as client:
        errors = replay_frames(client)
    print(errors)
    assert beyond_tolerance(errors) == {}


@pytest.mark.slow
def test_r2r_traces(shared_server, backend):
    with Client(shared_server("sample_vln", backend)) as client:
        errors = replay_traces(client, "r2r")
    print(errors)
    assert {"ndtw", "sdtw", "oracle_success"} <= errors.keys()
    assert beyond_tolerance(errors) == {}
