import itertools
import math
import random
from statistics import mean
from types import SimpleNamespace

from objnav.benchmarks.tasks import Action
from objnav.core.geometry import Pose
from objnav.sim.navmesh.oracle import STALL_STEPS, Oracle
from tests.sim.navmesh.helpers import (
    SEALED_ANNEX,
    drive,
    navmesh,
    ndtw,
    objectnav_episodes,
    r2r_episodes,
    spl,
    walk,
)
from tests.support import OBJECTNAV, R2R

EPISODE = objectnav_episodes()["scan", "0"]


def score(episode, task=OBJECTNAV):
    mesh = navmesh(episode.house)
    return spl(mesh, task, episode, *drive(mesh, task, episode))


def test_every_objectnav_episode_succeeds():
    scores = [score(episode) for episode in objectnav_episodes().values()]
    assert len(scores) == 30
    assert min(scores) > 0.85
    assert mean(scores) > 0.93


def test_every_r2r_route_is_followed_to_its_end():
    scores = []
    for (house, episode_id), episode in r2r_episodes().items():
        actions, positions = drive(navmesh(house, vln=True), R2R, episode)
        assert actions[-1] == Action.STOP
        assert math.dist(positions[-1], episode.goals[0]) < 0.5
        scores.append(ndtw(episode_id, positions))
    assert len(scores) == 15
    assert mean(scores) > 0.93


def test_a_route_is_followed_in_order_past_points_that_have_no_path():
    first, second = [episode for episode in r2r_episodes().values() if episode.house == "scan"][:2]
    visits = (first.goals[0], second.start.position, second.goals[0])
    route = (visits[0], SEALED_ANNEX, visits[1], (100.0, 0.0, 100.0), visits[2])
    actions, positions = drive(navmesh("scan", vln=True), R2R, second._replace(route=route))
    assert actions[-1] == Action.STOP
    remaining = iter(positions)
    assert all(any(math.dist(position, visit) < 0.5 for position in remaining) for visit in visits)


def test_one_sparse_viewpoint_is_reached_without_circling():
    for goal in EPISODE.goals[::25]:
        assert score(EPISODE._replace(goals=(goal,))) > 0.8


def test_a_viewpoint_that_no_step_lands_on_ends_with_stop_nearby():
    task, goals = OBJECTNAV.with_overrides({"success_radius": 0.001}), EPISODE.goals[:1]
    actions, positions = drive(navmesh("scan"), task, EPISODE._replace(goals=goals))
    usual, _ = drive(navmesh("scan"), OBJECTNAV, EPISODE._replace(goals=goals))
    assert actions[-1] == Action.STOP
    assert math.dist(positions[-1], goals[0]) < 0.1
    assert len(actions) < len(usual) + 40


def test_it_stops_at_once_on_a_viewpoint_or_with_no_path():
    for position in (EPISODE.goals[0], SEALED_ANNEX):
        oracle = Oracle(navmesh("scan"), OBJECTNAV, EPISODE.goals)
        assert oracle.next_action(Pose(position, 0.0)) == Action.STOP


def test_it_answers_the_same_twice_and_recovers_from_another_driver():
    mesh, pose, chance = navmesh("scan"), EPISODE.start, random.Random(1)
    oracle = Oracle(mesh, OBJECTNAV, EPISODE.goals)
    for _ in range(OBJECTNAV.max_steps):
        action = oracle.next_action(pose)
        assert oracle.next_action(pose) == action
        if action == Action.STOP:
            break
        taken = Action(chance.randint(1, 3)) if chance.random() < 0.2 else action
        pose = walk(mesh, OBJECTNAV, pose, [taken])[-1]
    assert mesh.search(EPISODE.goals).distance(pose.position) < 0.1


def test_another_driver_turning_on_the_spot_is_not_a_stall():
    mesh = navmesh("scan")
    oracle = Oracle(mesh, OBJECTNAV, EPISODE.goals)
    for pose in walk(mesh, OBJECTNAV, EPISODE.start, [Action.LEFT] * 2 * STALL_STEPS):
        assert oracle.next_action(pose) != Action.STOP


def test_it_stops_when_its_steps_go_nowhere():
    mesh, pose, actions = navmesh("scan"), EPISODE.start, []
    oracle = Oracle(mesh, OBJECTNAV, EPISODE.goals)
    for _ in range(STALL_STEPS + 1):
        actions.append(oracle.next_action(pose))
        if actions[-1] != Action.FORWARD:  # the body turns, but something holds it in place
            pose = walk(mesh, OBJECTNAV, pose, actions[-1:])[-1]
    assert actions.index(Action.STOP) == STALL_STEPS


class ErringMeasure:
    """A navmesh whose searches overstate a distance once they have a history, as habitat's rarely do."""

    def __init__(self, mesh):
        self._mesh, self.try_step = mesh, mesh.try_step

    def search(self, goals):
        search, errors = self._mesh.search(goals), itertools.chain([0], itertools.repeat(0.05))
        return SimpleNamespace(path=search.path, distance=lambda start: search.distance(start) + next(errors))


def test_it_goes_on_where_habitats_measure_overlooks_the_viewpoint_beside_it():
    mesh, episode = navmesh("scan"), EPISODE._replace(goals=EPISODE.goals[:1])
    plain, erring = (
        mesh.search(episode.goals).distance(drive(each, OBJECTNAV, episode)[1][-1])
        for each in (mesh, ErringMeasure(mesh))
    )
    assert erring < 0.05 < plain < 0.1
