"""The settings `free_moves` and `stop_required`, played by agents."""

import json
import math
import random

import pytest

from objnav import Action, Client, LocalServer, ObjnavError, TurnAndWalk, open_run
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks.builtin.warping import ndtw
from objnav.core.geometry import bearing, wrap_angle
from objnav.runs import load_run
from objnav.sim.backends.embedded.backend import EmbeddedBackend
from objnav.sim.free_moves import sliding_length
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.scenes.scene import Scene
from tests.support import BACKENDS, DEVICE, TASKS, skip_without_habitat

SPLIT = open_split("sample")
AROUND_A_WALL = SPLIT.episodes[4]


def begin(episode, **overrides):
    backend = EmbeddedBackend(TASKS["objectnav"].with_overrides({"free_moves": True, **overrides}))
    return LiveEpisode(backend, episode, SPLIT.targets(episode), Scene.of(SPLIT, episode))


def shortest_path(live):
    return live.backend.pathfinder.search(live.targets[0].points).path(live.pose.position)


def test_a_jump_around_an_obstacle_costs_its_geodesic_length_and_is_an_aid():
    live = begin(AROUND_A_WALL)
    path = shortest_path(live)
    live.step(Action.FORWARD, destination=path[1])
    assert live.aids == set()
    live = begin(AROUND_A_WALL)
    live.step(Action.FORWARD, destination=path[-1])
    assert live.state.length == pytest.approx(live.state.leg.start_distance, abs=1e-3)
    assert live.state.length > math.dist(path[0], path[-1]) + 0.1
    assert (live.progress.steps, live.trajectory().aids) == (1, ["navmesh_follower"])


@pytest.mark.parametrize("offset", [(100, 0, 0), (0, 1.5, 0), (0, 30, 0)])
def test_a_jump_to_where_no_body_can_stand_changes_nothing(offset):
    live = begin(AROUND_A_WALL)
    before = live.pose
    with pytest.raises(ObjnavError, match="No walk on the navmesh"):
        live.step(Action.FORWARD, 1.0, destination=tuple(map(sum, zip(before.position, offset))))
    assert (live.backend.pose(), live.moves) == (before, [])


@pytest.mark.parametrize("sliding", [False, True])
def test_no_free_move_is_cheaper_than_the_walk_that_it_replaces(sliding):
    chance = random.Random(0)
    for episode in SPLIT.episodes[::3]:
        live = begin(episode, sliding=sliding)
        for _ in range(30):
            before, length = live.state, chance.choice([0.3, 1.7, 8])
            walked, distance = before.length, before.leg.distance
            live.step(Action.FORWARD, chance.uniform(-3, 3), length)
            # Habitat's distances are not exact: its paths can bend in the open.
            assert live.state.length - walked >= abs(live.state.leg.distance - distance) - 0.3
        assert live.aids == set()


def test_the_length_of_a_move_that_slid_is_found_again():
    chance, live, found = random.Random(1), begin(AROUND_A_WALL, sliding=True), []
    for _ in range(300):
        start, points = live.pose.position, len(live.state.path)
        live.step(Action.FORWARD, chance.uniform(-3, 3), chance.uniform(0.5, 1.7))
        if len(live.state.path) > points + 1:  # it turned a corner
            found.append(sliding_length(live.backend.pathfinder, start, live.pose))
    assert len(found) > 10
    assert None not in found


def test_ndtw_sees_the_ends_of_a_jump_and_not_its_corners():
    split = open_split("sample_vln")
    episode = split.episodes[13]
    backend = EmbeddedBackend(TASKS["r2r"].with_overrides({"free_moves": True}))
    live = LiveEpisode(backend, episode, split.targets(episode), Scene.of(split, episode))
    start = live.pose.position
    live.step(Action.FORWARD, destination=live.targets[0].points[0])
    assert len(live.state.path) > 2
    assert live.metrics()["ndtw"] == ndtw((start, live.pose.position), live.targets[0].ground_truth, 3.0)


def follow_corners(episode, split_episode):
    live = begin(split_episode, sliding=True)
    for corner in shortest_path(live)[1:]:
        position, heading, _ = live.pose
        move = TurnAndWalk(
            wrap_angle(bearing(position, corner) - heading), math.dist(position[::2], corner[::2])
        )
        live.step(Action.FORWARD, move.angle, move.distance)
        episode.step(move)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("stop_required", "success"), [(True, 0), (False, 1)])
def test_a_loop_that_leaves_at_the_goal_is_judged_by_the_setting(tmp_path, backend, stop_required, success):
    skip_without_habitat(backend)
    overrides = {"free_moves": True, "sliding": True, "stop_required": stop_required}
    with open_run(
        tmp_path, dataset="sample", backend=backend, gpu=DEVICE, limit=3, overrides=overrides
    ) as run:
        for episode, split_episode in zip(run, SPLIT.episodes):
            follow_corners(episode, split_episode)
    stored = load_run(tmp_path)
    summary = stored.summary
    assert (summary["errors"], summary["standard"], verify(stored).faults) == (0, False, [])
    assert (summary["metrics"]["success"], summary["metrics"]["spl"]) == pytest.approx(
        (success,) * 2, abs=0.02
    )
    assert ("at the goal without STOP" in stored.tally.marks()) == stop_required


@pytest.mark.parametrize("backend", BACKENDS)
def test_running_out_of_steps_at_the_goal_wins_if_stop_is_not_required(backend):
    skip_without_habitat(backend)
    goal = shortest_path(begin(AROUND_A_WALL))[-1]
    overrides = {"free_moves": True, "stop_required": False, "max_steps": 1}
    with LocalServer("sample", backend=backend, gpu=DEVICE, overrides=overrides) as server, Client(
        server.url
    ) as client:
        client.select(AROUND_A_WALL.key)
        step = client.jump(goal)
    assert (step.truncated, step.metrics["success"]) == (True, 1)
    assert step.metrics["spl"] == pytest.approx(1, abs=1e-3)


def test_a_server_refuses_free_moves_without_the_setting(shared_server):
    with Client(shared_server("sample", "embedded")) as client:
        client.select(AROUND_A_WALL.key)
        with pytest.raises(ObjnavError, match="free_moves=true"):
            client.step_free(0.1, 1)


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (lambda record: record.update(aids=[]), "its aids lack navmesh_follower"),
        (lambda record: record.update(lengths=[[0, 1.0]]), "allows no jump"),
        (lambda record: record["destinations"][0][1].__setitem__(0, 99.0), "No walk on the navmesh"),
    ],
)
def test_verify_finds_a_forged_jump(tmp_path, forge, fault):
    goal, overrides = shortest_path(begin(AROUND_A_WALL))[-1], {"free_moves": True}
    with open_run(
        tmp_path, dataset="sample", backend="embedded", episodes=["flat/4"], overrides=overrides
    ) as run:
        episode = run.begin()
        run.lease_client.jump(goal)
        episode.step(Action.STOP)
    assert verify(load_run(tmp_path)).faults == []
    (tmp_path / "attempts.jsonl").unlink()
    record = json.loads((tmp_path / "episodes.jsonl").read_text())
    forge(record)
    (tmp_path / "episodes.jsonl").write_text(json.dumps(record) + "\n")
    assert any(fault in each for each in verify(load_run(tmp_path)).faults)
