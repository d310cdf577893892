import shutil

import pytest

from objnav import Client, LocalServer
from objnav.backends.interface import Scene
from objnav.backends.navmeshes import (
    builder_of,
    cache_file,
    find_navmesh,
    geometry_sha256,
    navmesh_for,
    own_navmesh,
)
from objnav.errors import DataError
from objnav.tasks.objectnav import OBJECTNAV
from objnav.tasks.vln import R2R
from objnav.version import __version__
from tests.backends.glb_files import Wall
from tests.support import SAMPLE_INDEX, copy_sample, skip_without_habitat


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.setenv("OBJNAV_CACHE", str(tmp_path / "cache"))
    return copy_sample(tmp_path / "data") / "scene_datasets/reference/flat/flat.glb"


def test_each_task_gets_the_navmesh_of_its_body(scene):
    ours, shipped = find_navmesh(Scene(scene), OBJECTNAV), find_navmesh(Scene(scene), R2R)
    assert (ours.path.name, ours.version) == ("flat.objectnav.navmesh", 2)
    assert (shipped.path.name, shipped.version) == ("flat.navmesh", 1)
    assert geometry_sha256(ours) != geometry_sha256(shipped)


def test_a_navmesh_for_another_body_is_passed_over_and_the_right_one_is_built_once(scene, caplog):
    expected = geometry_sha256(find_navmesh(Scene(scene), OBJECTNAV))
    shutil.copy(scene.with_suffix(".navmesh"), scene.with_suffix(".objectnav.navmesh"))
    assert find_navmesh(Scene(scene), OBJECTNAV) is None
    with caplog.at_level("INFO"):
        first, second = (navmesh_for(Scene(scene), OBJECTNAV) for _ in range(2))
    assert geometry_sha256(first) == geometry_sha256(second) == expected
    assert (caplog.messages, builder_of(second)) == (
        ["Building the navmesh of flat.glb."],
        f"objnav {__version__}",
    )
    first.path.write_bytes(b"damaged")
    assert geometry_sha256(navmesh_for(Scene(scene), OBJECTNAV)) == expected


def test_habitats_navmesh_is_preferred_to_objnavs(scene):
    own_navmesh(Scene(scene), OBJECTNAV)
    scene.with_suffix(".objectnav.navmesh").rename(cache_file(Scene(scene), OBJECTNAV.body, "0.2.4"))
    assert builder_of(navmesh_for(Scene(scene), OBJECTNAV)) == "habitat 0.2.4"


def test_a_cache_that_cannot_be_written_costs_only_a_warning(scene, tmp_path, caplog):
    (tmp_path / "cache").touch()
    assert own_navmesh(Scene(scene), OBJECTNAV).fits(0.88, 0.18)
    assert "Set OBJNAV_CACHE to a writable folder" in caplog.text


def test_a_scene_without_a_floor_is_named_with_its_size(tmp_path, empty_cache):
    with pytest.raises(DataError, match=r"wall\.glb: it has no floor.* 2\.0 m by 0\.0 m.*up axis"):
        navmesh_for(Scene(Wall().save(tmp_path)), OBJECTNAV)


def test_the_cache_is_keyed_by_the_scenes_content(scene):
    cached = cache_file(Scene(scene), OBJECTNAV.body, "0.2.4")
    cached.parent.mkdir(parents=True)
    scene.with_suffix(".objectnav.navmesh").rename(cached)
    assert find_navmesh(Scene(scene), OBJECTNAV).path == cached
    scene.write_bytes(scene.read_bytes() + b" ")
    assert find_navmesh(Scene(scene), OBJECTNAV) is None


def test_habitat_builds_each_navmesh_once_and_never_writes_to_the_data(scene, tmp_path):
    skip_without_habitat()
    expected = geometry_sha256(find_navmesh(Scene(scene), OBJECTNAV))
    scene.with_suffix(".objectnav.navmesh").unlink()
    data_before = sorted((tmp_path / "data").rglob("*"))
    server = LocalServer(tmp_path / "data" / SAMPLE_INDEX, backend="habitat", gpu="cpu")
    with server, Client(server.url) as client:
        built = find_navmesh(Scene(scene), OBJECTNAV)
        first_write = built.path.stat()
        client.select(15)
        client.select(0)
        assert built.path.stat().st_ino == first_write.st_ino
        built.path.write_bytes(b"damaged")
        client.select(15)
        client.select(0)
        assert client.record()["navmesh_sha256"] == geometry_sha256(built) == expected
    assert geometry_sha256(find_navmesh(Scene(scene), OBJECTNAV)) == expected
    assert sorted((tmp_path / "data").rglob("*")) == data_before
