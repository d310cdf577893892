"""One contract for every backend and both tasks, in process and through the HTTP client."""

import importlib.util
import math

import numpy as np
import pytest

from objnav import Action, Client
from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks.sensors import METRES
from objnav.core.geometry import wrap_angle
from objnav.sim.backends.factory import BackendFactory
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.scenes.scene import Scene
from tests.support import BACKENDS, TASKS

STOP, FORWARD, LEFT, RIGHT, LOOK_UP, LOOK_DOWN = Action


class InProcess:
    def __init__(self, backend, split):
        self.split, self.task = split, TASKS[split.task]
        self.backend = BackendFactory(backend, "cpu").create(self.task)
        self.close, self.pose = self.backend.close, self.backend.pose

    def place(self, episode):
        live = LiveEpisode(
            self.backend, episode, self.split.targets(episode), Scene(self.split.scene_file(episode))
        )
        self.act, self.metrics = live.step, live.metrics

    def view(self, quarter_turns=0):
        return self.backend.render(quarter_turns * math.pi / 2)


class OverHttp:
    def __init__(self, url, split):
        self.split, self.task = split, TASKS[split.task]
        self.client = Client(url, depth_units=METRES)
        self.metrics, self.close = self.client.metrics, self.client.close

    def place(self, episode):
        self.client.select(episode.key)

    def act(self, action):
        return self.client.step(action).collided

    def pose(self):
        return self.client.observe().pose

    def view(self, quarter_turns=0):
        seen = self.client.panorama(4)[quarter_turns] if quarter_turns else self.client.observe()
        return seen.rgb, seen.depth


CASES = [
    (dataset, backend, way)
    for dataset in ("sample", "sample_vln")
    for backend in BACKENDS
    for way in ("in_process", "http")
]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def simulator(request, shared_server):
    dataset, backend, way = request.param
    split = open_split(dataset)
    if (backend, way) == ("habitat", "in_process"):
        version = TASKS[split.task].habitat.version
        if (
            not importlib.util.find_spec("habitat_sim")
            or importlib.import_module("habitat_sim").__version__ != version
        ):
            pytest.skip(f"needs pytest itself to run beside habitat-sim {version}")
    subject = OverHttp(shared_server(dataset, backend), split) if way == "http" else InProcess(backend, split)
    yield subject
    subject.close()


@pytest.fixture
def sim(simulator):
    simulator.place(simulator.split.episodes[0])
    return simulator


def turned(before, after):
    return math.degrees(wrap_angle(after.heading - before.heading))


def test_every_placement_starts_at_its_own_pose_whatever_came_before(sim):
    for episode in sim.split.episodes + sim.split.episodes[::-4]:
        sim.place(episode)
        pose = sim.pose()
        assert pose.position == tuple(np.float32(episode.start_position).tolist())
        assert turned(episode.start, pose) == pytest.approx(0, abs=1e-4)
        for action in (FORWARD, LEFT, FORWARD, sim.task.actions[-1]):
            sim.act(action)


def test_turns_are_the_tasks_angle_with_left_positive(sim):
    start = sim.pose()
    assert not sim.act(LEFT)
    assert turned(start, sim.pose()) == pytest.approx(sim.task.turn_angle, abs=1e-3)
    sim.act(RIGHT)
    sim.act(RIGHT)
    assert turned(start, sim.pose()) == pytest.approx(-sim.task.turn_angle, abs=1e-3)
    assert sim.pose().position == pytest.approx(start.position, abs=1e-4)


def test_forward_moves_a_quarter_metre_until_a_wall_is_met(sim):
    strides = []
    for _ in range(80):
        before = sim.pose().position
        collided = sim.act(FORWARD)
        strides.append(math.dist(before, sim.pose().position))
        if collided:
            break
    assert collided
    assert strides[:-1] == pytest.approx([0.25] * (len(strides) - 1), abs=1e-3)
    assert strides[-1] < 0.25


def test_frames_have_the_tasks_shapes(sim):
    rgb, depth = sim.view()
    assert (rgb.dtype, rgb.shape) == (np.uint8, (sim.task.rgb_height, sim.task.rgb_width, 3))
    assert (depth.dtype, depth.shape) == (np.float32, (sim.task.depth_height, sim.task.depth_width))
    assert rgb.std() > 5
    assert 0.5 < depth.max() <= sim.task.max_depth


def test_a_side_view_is_what_turning_shows_and_changes_nothing(sim):
    pose, metrics, ahead = sim.pose(), sim.metrics(), sim.view()[0]
    side, _ = sim.view(quarter_turns=1)
    assert (sim.pose(), sim.metrics()) == (pose, metrics)
    assert np.array_equal(sim.view()[0], ahead)
    for _ in range(90 // sim.task.turn_angle):
        sim.act(LEFT)
    assert np.abs(sim.view()[0].astype(int) - side).mean() < 0.5


def test_tilt_moves_only_the_camera_and_is_undone_by_placing(sim):
    if not sim.task.tilt_angle:
        pytest.skip("R2R's camera does not tilt")
    start, (level, _) = sim.pose(), sim.view()
    for _ in range(3):
        sim.act(LOOK_DOWN)
    assert sim.pose()[:2] == start[:2]
    # Looking straight down; the navmesh floats up to 0.2 m above the floor.
    assert 0.88 <= sim.view()[1][240, 320] <= 1.09
    sim.place(sim.split.episodes[0])
    assert np.array_equal(sim.view()[0], level)


def test_stop_far_from_the_goal_fails(sim):
    distance = sim.metrics()["distance_to_goal"]
    sim.act(STOP)
    assert distance > sim.task.success_radius
    assert [sim.metrics()[name] for name in ("success", "spl", "distance_to_goal")] == [0, 0, distance]


def test_the_same_actions_give_the_same_result(sim):
    results = []
    for other in (-1, 1):
        sim.place(sim.split.episodes[other])
        sim.place(sim.split.episodes[0])
        for action in np.random.default_rng(0).choice([FORWARD, FORWARD, LEFT, RIGHT], 60):
            sim.act(Action(action))
        results.append((sim.pose(), sim.metrics()))
    assert results[0] == results[1]
