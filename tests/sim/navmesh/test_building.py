import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.benchmarks.tasks import Body
from objnav.serving.plan import habitat_python
from objnav.sim.navmesh import building
from objnav.sim.navmesh.building import UnbuildableError, build_navmesh, voxels
from objnav.sim.navmesh.files import decode_navmesh, read_navmesh
from objnav.sim.navmesh.layout import OUTLINE_BITS
from objnav.sim.navmesh.mesh import Navmesh
from objnav.sim.navmesh.store import geometry_sha256
from objnav.sim.scenes.orientation import Z_UP
from objnav.sim.scenes.stage import Stage
from scripts.reference.terrain import BODIES, SCENES, terrain
from tests.sim.navmesh import recast
from tests.support import TASKS, real_scans, skip_without_habitat

ROOT = Path(__file__).parents[3]
RECORDED = json.loads((ROOT / "tests/reference/navmeshes.json").read_text())
ROBOT = BODIES[0]


def built(triangles, body=ROBOT, bounds=None):
    triangles = np.ascontiguousarray(triangles, np.float32)
    bounds = np.array([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))]) if bounds is None else bounds
    return decode_navmesh(build_navmesh(triangles, bounds, body), Path("built"))


def terrain_geometry(seed, folder):
    (folder / "terrain.glb").write_bytes(terrain(seed))
    return Stage(folder / "terrain.glb", Z_UP).geometry()


def square(side, height=0):
    return np.array([[(0, 0, 0), (0, 0, 1), (1, 0, 1)], [(0, 0, 0), (1, 0, 1), (1, 0, 0)]]) * side + (
        0,
        height,
        0,
    )


def assert_built_as(file):
    theirs, scene = read_navmesh(file), file.with_name(file.stem.removesuffix(".objectnav") + ".glb")
    triangles, bounds = Stage(scene, Z_UP).geometry()
    ours = built(triangles, Body(theirs.body_height, theirs.body_radius), bounds)
    assert geometry_sha256(ours) == geometry_sha256(theirs)
    # These are in no hash, but they decide which polygon a point is taken to be on.
    assert_array_equal(ours.tree.nodes, theirs.tree.nodes)
    assert_array_equal(ours.tree.bounds, theirs.tree.bounds)
    assert_array_equal(ours.surface.on_outline, theirs.surface.on_outline)


@pytest.mark.parametrize("file", sorted(SAMPLE_ROOT.rglob("*.navmesh")), ids=lambda file: file.stem)
def test_the_sample_houses_get_habitats_navmeshes(file):
    assert_built_as(file)


@pytest.mark.parametrize("name", ["room.basis", "dungeon", "nav_test"])
def test_other_peoples_scenes_get_habitats_navmeshes(name):
    assert_built_as(real_scans() / f"{name}.objectnav.navmesh")


@pytest.mark.parametrize("seed", range(SCENES))
def test_irregular_scenes_get_the_navmeshes_that_habitat_was_recorded_to_build(seed, tmp_path):
    triangles, bounds = terrain_geometry(seed, tmp_path)
    assert [geometry_sha256(built(triangles, body, bounds)) for body in BODIES] == RECORDED[seed]


def test_the_recording_is_habitats():
    skip_without_habitat()
    command = [habitat_python(TASKS["objectnav"]), "-m", "scripts.reference.terrain"]
    assert json.loads(subprocess.check_output(command, cwd=ROOT)) == RECORDED


@pytest.mark.parametrize(
    ("seed", "body"),
    [*enumerate(BODIES, 100), (103, Body(0.6, 0, 0.45, 0.08, 0.1)), (104, Body(1.2, 0.3, 0.03, 0.03, 0.02))],
)
def test_each_stage_gives_what_recast_gives(seed, body, tmp_path):
    triangles, bounds = terrain_geometry(seed, tmp_path)
    cells = building.Grid.over(bounds, body)
    theirs = recast.stages(triangles, bounds, cells)

    first, spans = solids = building.voxelise(triangles, cells)
    columns = np.repeat(np.arange(len(first) - 1), np.diff(first))
    assert_array_equal(
        np.column_stack([columns, spans["bottom"], spans["top"], spans["gentle"]]), theirs.spans
    )

    floor = building.find_floor(solids, cells, fits_exact_gaps=False)
    assert_array_equal(np.diff(floor.first), theirs.spots_by_column)
    assert_array_equal(floor.cells[:-1, 1], theirs.heights)
    storeys = np.arange(len(floor.cells)) - floor.first[floor.cells[:, 2] * cells.width + floor.cells[:, 0]]
    assert_array_equal(np.where(floor.links < 0, 63, storeys[floor.links])[:-1], theirs.storeys_linked)

    roomy = building.erode(floor, cells.margin)
    depths, deepest = building.depth_inside(floor, roomy)
    assert_array_equal(roomy[:-1], theirs.roomy)
    assert_array_equal([*depths[:-1], deepest], [*theirs.depths, theirs.deepest])

    regions = building.merge_regions(floor, building.flood_basins(floor, roomy, depths, deepest))
    pairs = set(zip(regions.tolist(), [*theirs.regions.tolist(), 0]))
    assert len(pairs) == len(set(regions.tolist())) == len({*theirs.regions.tolist(), 0}) > 2

    outlines = building.bridge_holes(building.trace_outlines(floor, roomy, regions, cells))
    assert [outline.corners.tolist() for outline in outlines] == theirs.rings

    mesh = building.make_polygons(outlines)
    assert_array_equal(mesh.vertices, theirs.vertices)
    assert mesh.polygons == theirs.polygons
    assert_array_equal(mesh.neighbours, theirs.neighbours)

    points, ids, on_outline = map(np.concatenate, zip(*building.drape_all(mesh, floor, regions, cells)))
    assert_array_equal(points, theirs.points)
    assert_array_equal(np.column_stack([ids, (on_outline << OUTLINE_BITS).sum(axis=1)]), theirs.triangles)


_POINTS = st.tuples(
    st.floats(-1, 5, width=32), st.sampled_from([0, 0.125, 0.25, 0.5, 1, 2]), st.floats(-1, 5, width=32)
)
_BODIES = st.builds(
    Body,
    *(st.floats(0.1, 2), st.floats(0, 0.5), st.floats(0, 1)),
    *(st.sampled_from([0.04, 0.05, 0.1, 0.3]), st.sampled_from([0.01, 0.05, 0.2, 1])),
)


@settings(max_examples=150)
@given(st.lists(st.tuples(_POINTS, _POINTS, _POINTS), max_size=25), st.booleans(), _BODIES)
def test_any_triangles_give_a_navmesh_that_can_be_walked_on_or_a_refusal(litter, has_floor, body):
    triangles = np.array([*litter, *(square(4) if has_floor else np.zeros((1, 3, 3)))], np.float32)
    try:
        navmesh = built(triangles, body)
    except UnbuildableError as error:
        assert "no floor" in str(error)
        return
    corners, neighbours = navmesh.polygons.corners[:, :3], navmesh.polygons.neighbours
    assert (triangles.min(axis=(0, 1)) <= corners).all()
    assert (corners <= triangles.max(axis=(0, 1)) + body.cell_height + 0.001).all()
    assert all(one in neighbours[other] for one, row in enumerate(neighbours) for other in row[row >= 0])
    start, end = corners[0].mean(axis=0), corners[-1].mean(axis=0)
    assert np.isfinite(Navmesh(navmesh).try_step(start, end, sliding=True)).all()


@pytest.mark.parametrize(
    ("triangles", "reason"),
    [
        (square(4)[:, ::-1], "no floor"),
        (square(0.01), "no floor"),
        (square(1), "no floor"),
        (square(4) + 20_000, "within 10,000 m"),
        (square(400), "limit of 50,000,000 cells"),
        (square((3300, 0, 1)), "65,535 a side"),
        ([*square(4), *square(4, 1700)], "8,190 high"),
        (np.tile(square(100), (300, 1, 1)), "cover over 1,000,000,000 cells"),
    ],
)
def test_a_scene_without_a_floor_or_past_a_limit_is_refused(triangles, reason):
    with pytest.raises(UnbuildableError, match=reason):
        built(triangles)


def test_a_scene_of_many_storeys_outgrows_the_first_pool_of_spans(monkeypatch):
    tower = np.concatenate([square(2, 2 * storey) for storey in range(20)])
    assert len(set(built(tower).islands())) == 20
    monkeypatch.setattr(voxels, "MAX_SPANS", 10_000)
    with pytest.raises(UnbuildableError, match="over 10,000 stretches"):
        built(tower)
