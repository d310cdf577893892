"""The navmesh rules of habitat-sim 0.3.4, against recordings of that release."""

import json
from pathlib import Path

import pytest

from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.navmesh.mesh import Navmesh
from objnav.sim.navmesh.store import geometry_sha256
from scripts.reference.terrain import BODIES
from tests.sim.navmesh.helpers import navmesh_path
from tests.sim.navmesh.test_building import RECORDED, built, terrain_geometry
from tests.support import read_gz

REFERENCE = Path(__file__).parents[2] / "reference"
COLLISIONS = read_gz(REFERENCE / "collisions-0.3.4.json.gz")
NAVMESHES = json.loads((REFERENCE / "navmeshes-0.3.4.json").read_text())


@pytest.mark.parametrize("house", COLLISIONS)
def test_every_collision_ends_where_habitat_ends_it(house):
    data = read_navmesh(navmesh_path(house, False))

    def count_misses(navmesh):
        ends = ((navmesh.try_step(start, aim, sliding=False), end) for start, aim, end in COLLISIONS[house])
        return sum(list(ours) != theirs for ours, theirs in ends)

    assert count_misses(Navmesh(data, "0.3.4")) == 0
    assert count_misses(Navmesh(data)) > 0


def test_the_builder_gives_habitats_navmeshes(tmp_path):
    bodies = [body._replace(fits_exact_gaps=True) for body in BODIES]
    for seed, hashes in enumerate(NAVMESHES):
        triangles, bounds = terrain_geometry(seed, tmp_path)
        assert [geometry_sha256(built(triangles, body, bounds)) for body in bodies] == hashes
    assert RECORDED[: len(NAVMESHES)] != NAVMESHES
