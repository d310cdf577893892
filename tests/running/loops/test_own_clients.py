"""What a loop learns through a `Client` of its own is recorded as an aid, or refused."""

import numpy as np
import pytest

from objnav import Action, Client, NavigationEnv, open_run
from objnav.analysis.verification.verify import verify
from objnav.core.errors import ConflictError, InputError
from objnav.runs import load_run

READS = {
    "map": (lambda client: client.request("GET", "/episode/map"), ["map"]),
    "navmesh": (lambda client: client.request("GET", "/episode/navmesh"), ["map"]),
    "metrics": (Client.metrics, ["early_metrics"]),
    "record": (Client.record, ["early_metrics", "world_pose"]),
    "panorama": (lambda client: client.panorama(4), ["panorama"]),
    "semantic": (lambda client: client.sense("semantic"), ["semantic"]),
    "pose": (lambda client: client.observe(["pose"]).pose, ["world_pose"]),
    "all sensors": (lambda client: client.observe(False).sensors, ["world_pose"]),
    "camera": (lambda client: client.call("observe_camera_pose"), ["world_pose"]),
    "raw node": (
        lambda client: client.request("POST", "/call/env_objnav__observe_egocentric"),
        ["world_pose"],
    ),
    "frame": (lambda client: client.observe(["rgb"]).rgb, []),
    "status": (Client.status, []),
}


def aids(folder):
    run = load_run(folder)
    assert verify(run).faults == []
    return [record.aids for record in run.episodes()]


@pytest.mark.parametrize("whose", ["the run's", "the user's"])
def test_each_read_is_recorded_as_its_aid(shared_server, client, tmp_path, whose):
    with open_run(tmp_path, server=shared_server(), limit=len(READS)) as run:
        reader = run.client if whose == "the run's" else client
        for episode, (read, _) in zip(run, READS.values()):
            read(reader)
            episode.step(Action.STOP)
            read(reader)  # after the end, nothing is an aid
    assert dict(zip(READS, aids(tmp_path))) == {name: expected for name, (_, expected) in READS.items()}


def test_the_client_behind_an_environment_is_watched_until_it_closes(shared_server, tmp_path):
    with Client(shared_server()) as client:
        client.select(0)
        with NavigationEnv(client, out=tmp_path, limit=2) as env:
            env.reset()
            client.request("GET", "/episode/map")
            env.step(Action.STOP)
        client.select(1), client.request("GET", "/episode/map")
    assert aids(tmp_path) == [["map"]]


def test_a_look_into_an_episode_before_it_begins_counts(shared_server, client, tmp_path):
    with open_run(tmp_path, server=shared_server(), limit=1) as run:
        run.client.request("GET", "/episode/map")
        run.begin().step(Action.STOP)
    assert aids(tmp_path) == [["map"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [lambda c: c.select(0), Client.reset, Client.oracle_action, lambda c: c.step(1), lambda c: c.configure()],
)
def test_changes_are_refused_and_erase_no_aid(shared_server, tmp_path, change):
    with open_run(tmp_path, server=shared_server(), limit=1) as run:
        episode = run.begin()
        episode.observation.oracle_action()
        with pytest.raises(ConflictError, match="Only that run may move the agent"):
            change(run.client)
        episode.step(Action.STOP)
    assert aids(tmp_path) == [["oracle"]]


def test_an_episode_of_any_integer_type_is_recorded_and_a_bad_one_costs_nothing(shared_server, tmp_path):
    with NavigationEnv(shared_server(), out=tmp_path, limit=np.int64(5)) as env:
        for episode in (np.int64(0), np.uint8(1), np.array(2), ("flat", 3), (np.str_("flat"), np.int32(4))):
            env.reset(options={"episode": episode})
            for bad in (-1, 30, "flat", ("flat", "99"), 0.5):
                with pytest.raises(InputError):
                    env.reset(options={"episode": bad})
            env.step(Action.STOP)
    assert [record.status for record in load_run(tmp_path).episodes()] == ["ok"] * 5
