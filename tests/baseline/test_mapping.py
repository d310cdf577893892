"""The map, the steering and the evidence, on views that are drawn here."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from objnav import Action, Briefing
from objnav.baseline.candidates import Candidates, locate
from objnav.baseline.detection import Detection
from objnav.baseline.floor_map import FloorMap
from objnav.baseline.frontiers import frontiers
from objnav.baseline.routes import Routes
from objnav.baseline.steering import Steering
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
    return View(SimpleNamespace(depth=depth, rgb=None, gps=gps, compass=compass), Optics(EPISODE))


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


def test_a_stairwell_is_an_obstacle_and_a_threshold_is_not():
    assert mapped(view_of(room(TASK.max_depth, floor=-1))).layers.obstacle.any()
    assert not mapped(view_of(room(TASK.max_depth, floor=-0.1))).layers.obstacle.any()


@pytest.mark.parametrize("side", [1, -1])
def test_the_more_promising_frontier_comes_first(side):
    views = {turn: view_of(room(2), compass=turn * math.pi / 2) for turn in (1, -1)}
    floor = mapped(*views.values())
    floor.layers.given_up[floor.around(np.zeros(2), 1)] = True
    floor.add_promise(views[side], 1)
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
    assert locate(BOX, view_of(depth)).centre == pytest.approx([2.5, 0], abs=0.1)


def test_an_object_beyond_the_depth_camera_has_no_place():
    assert locate(Detection((220, 100, 420, 240), 0.9), view_of(room(TASK.max_depth))) is None


def test_views_speak_for_and_against_a_candidate_only_if_they_show_it():
    view, candidates = view_of(room()), Candidates()
    sighting = locate(BOX, view)
    candidates.add(view, [sighting, sighting])
    assert (len(candidates), candidates[0].is_likely, candidates.any_confirmed) == (1, True, False)
    candidates.add(view, [sighting])
    candidates.add(view_of(room(), compass=math.pi), [])
    candidates.add(view_of(room(1)), [])
    assert candidates.any_confirmed
    candidates.add(view, [])
    assert not candidates.any_confirmed
