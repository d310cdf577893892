"""Plans, furnishing and light, and the episodes of a whole house."""

import itertools
import math
import shlex
from random import Random

import numpy as np
import pytest

from objnav import evaluate
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import open_split
from objnav.core.geometry import Pose, heading_of
from objnav.houses.building import design
from objnav.houses.furniture.library import Library
from objnav.houses.light import Voxels
from objnav.houses.mesh import Paint, Thing, box, panel
from objnav.houses.furniture.pieces import MODELS
from objnav.houses.structure.rooms import Rect, Room, draw_plan
from objnav.runs import load_run
from objnav.sim.backends.embedded.renderer import Renderer
from objnav.sim.backends.embedded.scene import Surfaces
from objnav.sim.scenes.annotations import read_annotations
from tests.houses.furniture import write_package
from tests.support import DEVICE, TASKS, read_gz, run_objnav, skip_without_habitat

GREY = Paint((0.5, 0.5, 0.5))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return write_package(tmp_path_factory.mktemp("furniture"))


def test_a_plan_has_five_to_ten_rooms_that_doors_join():
    plans = [draw_plan(Random(seed)) for seed in range(8)]
    for rooms in plans:
        kinds = [room.kind for room in rooms]
        assert 5 <= len(kinds) - kinds.count("stairs") <= 10
        assert {"living room", "kitchen", "bedroom", "bathroom"} <= set(kinds)
        assert not any(
            a.floor == b.floor and a.rect.overlaps(b.rect) for a, b in itertools.combinations(rooms, 2)
        )
        reached = set(rooms[0].openings)
        for room in rooms * len(rooms):
            reached.update(room.openings if reached & set(room.openings) else ())
        assert all(reached & set(room.openings) for room in rooms)
    assert {rooms[-1].kind == "stairs" for rooms in plans} == {True, False}


def test_furniture_suits_its_room_stays_inside_and_leaves_the_doors_free(package):
    rooms, things = design(Library(package, MODELS), "any")
    homes = {"bed": {"bedroom"}, "toilet": {"bathroom"}, "sofa": {"living room"}, "refrigerator": {"kitchen"}}
    for category, kinds in homes.items():
        assert {rooms[thing.room].kind for thing in things if thing.category == category} == kinds
    for thing in (thing for thing in things if thing.category in (*homes, "chair", "wardrobe", "table")):
        room, outline = rooms[thing.room], Rect.around(*thing.vertices[:, ::2].tolist())
        assert outline.common(room.rect) == outline
        assert not any(outline.overlaps(way.line.grown(0.09)) for way in room.openings if way.kind == "door")


def test_a_table_shades_the_floor_and_a_wall_hides_it():
    room = Room("study", Rect(0, 0, 4, 4), 0)
    parts = (box((1.5, 0.3, 1.5), (2.5, 0.4, 2.5), GREY), [panel((0, 0, 3), (4, 0, 0), (0, 2.6, 0), GREY)])
    things = [Thing("", 0, meshes) for meshes in (*parts, [panel((0, 0, 4), (4, 0, 0), (0, 0, -4), GREY)])]
    voxels = Voxels(things)
    under, beside = voxels.light(room, np.array([(2.0, 0, 2), (2, 0, 0.7)]), np.array([(0.0, 1, 0)] * 2))
    assert (under < 0.7 * beside).all()
    eyes = np.array([(2, 0.9, 0.6), (2, 0.9, 3.4)])
    assert voxels.share_seen(eyes, things[0].vertices, 1).tolist() == [1, 0]


def build(package, folder, seed=3):
    done = run_objnav("houses", "--seed", seed, "--out", folder, "--furniture", package)
    assert (done.returncode, "nobody else's houses will match" in done.stderr) == (0, True), done.stderr
    return [shlex.split(line)[1] for line in done.stdout.splitlines()]


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def built(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("a root")
    return root, *build(package, root)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_bytes_and_a_stopped_build_goes_on(built, package, tmp_path):
    build(package, tmp_path)
    assert contents(tmp_path) == contents(built[0])
    next(tmp_path.rglob("*.objectnav.navmesh")).unlink()
    build(package, tmp_path)
    assert contents(tmp_path) == contents(built[0])


@pytest.mark.slow
def test_each_viewpoint_is_near_its_object_and_sees_it(built):
    split = open_split(built[1])
    assert split.categories == {"chair": 0, "bed": 1, "plant": 2, "toilet": 3, "tv_monitor": 4, "sofa": 5}
    annotations, camera = read_annotations(split.scene_file(split.at(0))), TASKS["objectnav"].rgb_camera
    labeller, document = Renderer(annotations.mesh, surfaces=Surfaces.LABELS), read_gz(split.at(0).file)
    assert all(1 <= episode["info"]["geodesic_distance"] <= 30 for episode in document["episodes"])
    for goal in itertools.chain(*document["goals_by_category"].values()):
        assert annotations.categories[goal["object_id"]] == goal["object_category"]
        for view in goal["view_points"][::60]:
            (x, y, z), rotation = view["agent_state"].values()
            assert math.dist((x, z), goal["position"][::2]) < 1 + 1.3  # which is half a bed's diagonal
            eyes = (Pose((x, y + 0.88, z), heading_of(rotation), tilt) for tilt in (0, -0.7, 0.7))
            seen = (annotations.ids_of(labeller.render(eye, camera, camera)[0]) for eye in eyes)
            assert any((ids == goal["object_id"]).any() for ids in seen)


@pytest.mark.slow
@pytest.mark.parametrize("index", [1, 2], ids=["objectnav", "ovon"])
def test_the_oracle_wins_on_either_backend_and_the_run_verifies(built, index, backend, tmp_path):
    skip_without_habitat(backend)
    summary = evaluate("oracle", built[index], backend=backend, gpu=DEVICE, limit=12, out=tmp_path)
    assert (summary["metrics"]["success"], summary["success_ceiling"], summary["deviations"]) == (1, 1, {})
    verdict = verify(load_run(tmp_path))
    assert (verdict.faults, verdict.is_whole) == ([], True)
