"""The map, the steering and the evidence, on views that are drawn here."""

import dataclasses
import math
from types import SimpleNamespace

import numpy as np
import pytest

from objnav import Action, Briefing
from objnav.baseline.candidates import Candidates, far_place, locate
from objnav.baseline.detection import Detection
from objnav.baseline.floor_map import FloorMap
from objnav.baseline.frontiers import frontiers
from objnav.baseline.routes import Routes
from objnav.baseline.stairs import DOWN, UP, stairs_down, stairs_up
from objnav.baseline.steering import Steering
from objnav.baseline.terrain import Terrain
from objnav.baseline.view import Optics, View
from objnav.benchmarks.tasks.builtin.objectnav import OBJECTNAV as TASK

EPISODE = Briefing("scene", "0", "chair", None, TASK, seed=0)
BOX = Detection((220, 200, 420, 340), 0.9)


def room(wall=3.0, floor=0.0):
    """The depth of a wall so far ahead, and a floor at that height."""
    camera = TASK.depth_camera
    down = (np.indices((camera.height, camera.width))[0] + 0.5 - camera.height / 2) / camera.focal_length
    return np.minimum((TASK.camera_height - floor) / down.clip(1e-6), wall).astype(np.float32)


def view_of(depth, gps=(0.0, 0.0), compass=0.0):
    return View(SimpleNamespace(depth=depth, gps=gps, compass=compass), Optics(EPISODE))


def mapped(*views):
    floor = FloorMap(TASK.body_height)
    for view in views:
        floor.add(view)
    return floor


def test_a_wall_is_mapped_where_it_stands_however_the_map_grows():
    floor = mapped(
        view_of(room(), gps=(1.0, 2.0), compass=math.pi / 2), view_of(room(TASK.max_depth), (-9, 9))
    )
    wall = floor.places(floor.layers.obstacle)
    assert wall[:, 1] == pytest.approx(-2 + 3, abs=0.05)
    assert wall[:, 0].mean() == pytest.approx(1, abs=0.05)


def test_a_stairwell_is_a_drop_and_a_threshold_or_a_crack_is_not():
    assert mapped(view_of(room(TASK.max_depth, floor=-1))).layers.drop.any()
    assert not mapped(view_of(room(TASK.max_depth, floor=-0.1))).layers.drop.any()
    cracked = room()
    cracked[420:422] = 4.5
    assert not mapped(view_of(cracked)).layers.drop.any()


def stairs_from(edge, rise, tread=0.28):
    """The depth of a flight that begins so far ahead, found by marching along each row's ray."""
    camera, ahead = TASK.depth_camera, np.arange(0.5, TASK.max_depth, 0.002)
    down = (np.arange(camera.height)[:, None] + 0.5 - camera.height / 2) / camera.focal_length
    is_under = TASK.camera_height - down * ahead < rise * np.ceil((ahead - edge) / tread).clip(0)
    depths = np.where(is_under.any(axis=1), ahead[is_under.argmax(axis=1)], TASK.max_depth)
    return np.tile(depths[:, None], camera.width).astype(np.float32)


def ways_out(depth):
    view, terrain = view_of(depth), Terrain(TASK.body_height)
    terrain.add(view)
    routes = Routes(mapped(view), view.pose, TASK.body_radius)
    return [*stairs_up(routes, terrain), *stairs_down(routes)]


@pytest.mark.parametrize(("rise", "direction"), [(0.15, UP), (0.2, UP), (-0.15, DOWN)])
def test_stairs_are_found_where_they_begin(rise, direction):
    found = ways_out(stairs_from(1.8, rise))
    assert {stairs.direction for stairs in found} == {direction}
    assert min(stairs.foot[0] for stairs in found) == pytest.approx(1.7, abs=0.35)


def test_a_seat_and_a_wall_are_no_stairs():
    assert ways_out(stairs_from(2, rise=0.5, tread=1)) == ways_out(room()) == []


@pytest.mark.parametrize("climbed", [-0.2, 0, 0.18])
def test_the_agents_height_is_found_from_the_ground_that_it_saw_before(climbed):
    terrain = Terrain(TASK.body_height)
    terrain.add(view_of(room(4)))
    terrain.add(view_of(room(3.75, floor=-climbed), gps=(0.25, 0)))
    assert terrain.feet == pytest.approx(climbed, abs=0.01)


@pytest.mark.parametrize("side", [1, -1])
def test_the_more_promising_frontier_comes_first(side):
    views = {turn: view_of(room(2), compass=turn * math.pi / 2) for turn in (1, -1)}
    floor = mapped(*views.values())
    floor.layers.given_up[floor.around(np.zeros(2), 1)] = True
    floor.add_promise(np.array([1.2, 1.5 * side]), 1)
    assert np.sign(frontiers(Routes(floor, views[1].pose, TASK.body_radius))[0].place[1]) == side


def test_a_step_that_collided_is_not_tried_again():
    view, steering, target = view_of(room()), Steering(EPISODE), np.array([[2.0, 0.0]])
    floor = mapped(view)
    assert steering.toward(Routes(floor, view.pose, TASK.body_radius), target) == [Action.FORWARD]
    assert steering.feel(floor, view.pose)
    assert steering.toward(Routes(floor, view.pose, TASK.body_radius), target)[0] in (
        Action.LEFT,
        Action.RIGHT,
    )


def test_an_object_is_placed_behind_the_table_that_hides_its_foot():
    depth = room(4)
    depth[200:340, 220:420], depth[285:340, 220:420] = 2.5, 1.5
    assert locate(BOX, view_of(depth), 0).centre == pytest.approx([2.5, 0], abs=0.1)


def test_an_object_beyond_the_depth_camera_has_only_a_direction():
    detection, view = Detection((220, 100, 420, 240), 0.9), view_of(room(TASK.max_depth))
    assert locate(detection, view, 0) is None
    assert far_place(detection, view) == pytest.approx([TASK.max_depth, 0], abs=0.1)


def test_a_box_around_only_the_low_part_of_an_object_is_placed():
    depth = room(4)
    depth[305:338, 290:350] = 3.4
    assert locate(Detection((290, 305, 350, 338), 0.9), view_of(depth), 0).centre[0] == pytest.approx(3.4)


def test_views_speak_for_and_against_a_candidate_only_if_they_show_it():
    view, candidates = view_of(room()), Candidates()
    sighting = locate(BOX, view, 0)
    candidates.add(view, [sighting, sighting])
    assert (len(candidates), candidates[0].is_likely, candidates[0].is_confirmed) == (1, True, False)
    candidates.add(view, [sighting])
    candidates.add(view_of(room(), compass=math.pi), [])
    candidates.add(view_of(room(1)), [])
    assert candidates[0].is_confirmed
    candidates.add(view, [])
    assert not candidates[0].is_confirmed


def test_it_steers_with_a_turn_of_one_degree():
    episode = dataclasses.replace(EPISODE, task=dataclasses.replace(TASK, turn_angle=1))
    view = view_of(room())
    actions = Steering(episode).toward(
        Routes(mapped(view), view.pose, TASK.body_radius), np.array([[2.0, 1.0]])
    )
    assert set(actions) == {Action.LEFT}
    assert len(actions) < 45
