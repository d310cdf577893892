import math
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from objnav.core.errors import DataError
from objnav.sim.navmesh.files import MAX_FILE_BYTES, enable_all_polygons, read_navmesh
from objnav.sim.navmesh.mesh import Navmesh
from tests.sim.navmesh.helpers import HOUSES, navmesh_path

SOUND = navmesh_path("flat", vln=True).read_bytes()
TILE = 48  # where the tile's header starts in a version 1 file
POLYGON_COUNT, VERTEX_COUNT = struct.unpack_from("<2i", SOUND, TILE + 24)
VERTICES = TILE + 100
POLYGONS = VERTICES + 12 * VERTEX_COUNT


def patched(offset, layout, value):
    content = bytearray(SOUND)
    struct.pack_into(layout, content, offset, value)
    return content


@pytest.mark.parametrize("house", HOUSES)
def test_both_versions_tell_their_body(house):
    shipped, rebuilt = read_navmesh(navmesh_path(house, vln=True)), read_navmesh(navmesh_path(house))
    assert (shipped.version, shipped.body_height, shipped.body_radius) == (1, 1.5, 0.1)
    assert (rebuilt.version, rebuilt.body_height, rebuilt.body_radius) == (2, 0.88, 0.18)
    assert rebuilt.fits(0.88, 0.18)
    assert not rebuilt.fits(1.5, 0.18)
    assert not rebuilt.fits(0.88, 0.1)


def test_triangles_lie_on_the_walkable_surface():
    data = read_navmesh(navmesh_path("storeys"))
    triangles, mesh = data.triangles(), Navmesh(data)
    assert (triangles.dtype, triangles.shape[1:]) == (np.float32, (3, 3))
    middles = triangles.mean(axis=1).tolist()
    gaps = [math.dist(middle, mesh.try_step(middle, middle, sliding=False)) for middle in middles]
    assert np.median(gaps) < 1e-5


def test_a_disabled_polygon_is_not_walkable(tmp_path):
    path = tmp_path / "house.navmesh"
    path.write_bytes(patched(POLYGONS + 28, "<H", 4))
    assert len(read_navmesh(path).triangles()) < len(read_navmesh(navmesh_path("flat", vln=True)).triangles())
    enable_all_polygons(path)
    assert path.read_bytes() == SOUND


FAULTS = {
    "cut short": SOUND[:-1],
    "not a habitat navmesh": b"<html>Please log in</html>" * 9,
    "version 3": patched(4, "<i", 3),
    "4 tiles": patched(8, "<i", 4),
    "tile is damaged": patched(TILE, "<i", 0),
    "is cut short": patched(TILE + 28, "<i", -1),
    "counts disagree": patched(TILE + 24, "<i", 2**31 - 1),
    "off-mesh connections": patched(TILE + 52, "<i", 1),
    "bounds are not sensible": patched(TILE + 72, "<f", math.inf),
    "vertex is not a sensible number": patched(VERTICES, "<f", math.nan),
    "names a vertex": patched(POLYGONS + 4, "<H", VERTEX_COUNT),
    "names a neighbour": patched(POLYGONS + 16, "<H", POLYGON_COUNT + 1),
    "corner count": patched(POLYGONS + 30, "B", 7),
    "triangle names a vertex": patched(len(SOUND) - 32 * POLYGON_COUNT - 4, "B", 255),
    "search tree": patched(len(SOUND) - 4, "<i", POLYGON_COUNT),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_damage_is_named(tmp_path, fault):
    path = tmp_path / "house.navmesh"
    path.write_bytes(FAULTS[fault])
    with pytest.raises(DataError, match=rf"house\.navmesh.*{fault}"):
        read_navmesh(path)


def test_missing_and_oversized_files_are_named(tmp_path):
    path = tmp_path / "house.navmesh"
    with pytest.raises(DataError, match=r"house\.navmesh: No such file"):
        read_navmesh(path)
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(DataError, match=r"house\.navmesh.*over 32 MiB"):
        read_navmesh(path)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.randoms(use_true_random=True))
def test_a_mutated_file_is_refused_or_safe_to_walk(tmp_path_factory, random):
    content = bytearray(SOUND)
    for _ in range(random.randint(1, 8)):
        content[random.randrange(random.choice([VERTICES, len(SOUND), len(SOUND)]))] = random.randrange(256)
    path = tmp_path_factory.getbasetemp() / "mutated.navmesh"
    path.write_bytes(content)
    try:
        data = read_navmesh(path)
    except DataError as error:
        assert path.name in str(error)
        return
    mesh = Navmesh(data)
    points = [tuple(point) for point in random.sample(data.triangles().mean(axis=1).tolist(), 12)]
    search = mesh.search(points[:4])
    for start, end in zip(points, points[1:]):
        assert np.isfinite(mesh.try_step(start, end, sliding=random.random() < 0.5)).all()
        assert search.distance(start) >= 0
