"""Plans, furnishing, light and the defects of a scan."""

import itertools
from random import Random

import numpy as np
import pytest

from objnav.houses.furniture.library import Library
from objnav.houses.furniture.pieces import MODELS
from objnav.houses.home import design
from objnav.houses.light import Voxels
from objnav.houses.mesh import Holes, Paint, Thing, box, panel
from objnav.houses.scanning import Scanner, coarsened
from objnav.houses.structure.plan import draw_plan
from objnav.houses.structure.rooms import STOREY, Rect, Room
from tests.houses.furniture import write_package

GREY = Paint((0.5, 0.5, 0.5))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return write_package(tmp_path_factory.mktemp("furniture"))


@pytest.mark.parametrize("storeys", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_a_plan_fills_each_storey_with_rooms_that_doors_join(storeys, seed):
    rooms, _ = draw_plan(storeys, Random(seed))
    assert {"living room", "kitchen", "bedroom", "bathroom"} <= {room.kind for room in rooms}
    for level in range(storeys):
        storey = [room for room in rooms if room.floor == level * STOREY]
        outline = Rect.around(*(corner for room in storey for corner in (room.rect[:2], room.rect[2:])))
        assert sum(room.rect.area for room in storey) == pytest.approx(outline.area)
        assert not any(a.rect.overlaps(b.rect) for a, b in itertools.combinations(storey, 2))
        assert [room.kind for room in storey].count("stairs") == (storeys > 1)
        reached = set(storey[0].openings)
        for room in storey * len(storey):
            reached.update(room.openings if reached & set(room.openings) else ())
        assert all(reached & set(room.openings) for room in storey)


def scanned_panel(category, paint=GREY):
    clean = panel((0, 0, 0.3), (8, 0, 0), (0, 8, 0), paint, cell=0.1)
    (scanned,) = Scanner(Random(0)).scanned(Thing(category, 0, [clean])).meshes
    return scanned, len(scanned.faces) / len(clean.faces)


def test_a_scan_is_uneven_and_misses_some_of_a_wall_most_glass_and_no_floor():
    floor, kept = scanned_panel("floor")
    assert kept == 1
    assert 0.01 < np.ptp(floor.vertices[:, 2]) < 0.06
    assert 0.9 < scanned_panel("wall")[1] < 1
    assert scanned_panel("window", GREY._replace(holes=Holes.MOST))[1] < 0.4


def test_a_fine_model_loses_faces_and_keeps_its_shape():
    fine = panel((0, 0, 0), (0.5, 0, 0), (0, 0.5, 0), GREY, cell=0.004)
    (coarse,) = coarsened([fine])
    assert len(coarse.faces) < len(fine.faces) / 10
    assert np.ptp(coarse.vertices, axis=0) == pytest.approx([0.5, 0.5, 0], abs=0.02)


def test_furniture_suits_its_room_stays_inside_and_leaves_the_doors_free(package):
    rooms, things, _ = design(Library(package, MODELS), seed=0, number=0)
    homes = {
        "bed": {"bedroom"},
        "toilet": {"bathroom"},
        "sofa": {"living room", "family room"},
        "refrigerator": {"kitchen"},
    }
    for category, kinds in homes.items():
        assert {rooms[thing.room].kind for thing in things if thing.category == category} <= kinds
    assert set(homes) <= {thing.category for thing in things}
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
