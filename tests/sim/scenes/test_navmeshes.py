import shutil

import pytest

from objnav import Client, LocalServer
from objnav.core.errors import DataError
from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.navmesh.store import geometry_sha256, read_copy, read_entry
from objnav.sim.scenes.navmeshes import (
    builder_of,
    cache_file,
    find_navmesh,
    keep_served,
    navmesh_for,
    own_navmesh,
    served_files,
)
from objnav.sim.scenes.scene import Scene
from objnav.version import __version__
from tests.sim.scenes.cache_files import move_to_cache, zero_bytes
from tests.sim.scenes.glb_files import Wall
from tests.support import DEVICE, OBJECTNAV, R2R, SAMPLE_INDEX, copy_sample, skip_without_habitat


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


@pytest.mark.parametrize("offset", [300, -700], ids=["vertices", "search tree"])
def test_damage_that_still_parses_is_rebuilt(scene, offset, caplog):
    scene.with_suffix(".objectnav.navmesh").unlink()
    sound = navmesh_for(Scene(scene), OBJECTNAV)
    zero_bytes(sound.path, offset)
    assert read_navmesh(sound.path).content != sound.content
    assert navmesh_for(Scene(scene), OBJECTNAV).content == sound.content
    assert "does not match its checksum" in caplog.text
    assert read_entry(sound.path).content == sound.content


def test_an_entry_without_a_checksum_is_rebuilt_and_kept_for_stored_runs(scene):
    scene.with_suffix(".objectnav.navmesh").unlink()
    sound = navmesh_for(Scene(scene), OBJECTNAV)
    other = read_navmesh(scene.parents[1] / "storeys/storeys.objectnav.navmesh")
    sound.path.write_bytes(other.content)
    assert navmesh_for(Scene(scene), OBJECTNAV).content == sound.content
    assert [read_copy(file).content for file in served_files(geometry_sha256(other))] == [other.content]


def test_a_served_navmesh_has_a_checksum(scene):
    navmesh = read_navmesh(scene.with_suffix(".navmesh"))
    keep_served(navmesh.content)
    (file,) = served_files(geometry_sha256(navmesh))
    assert read_copy(file).content == navmesh.content
    zero_bytes(file, -700)
    with pytest.raises(DataError, match="checksum"):
        read_copy(file)


def test_habitats_navmesh_is_preferred_to_objnavs(scene):
    own_navmesh(Scene(scene), OBJECTNAV)
    move_to_cache(scene.with_suffix(".objectnav.navmesh"), cache_file(Scene(scene), OBJECTNAV.body, "0.2.4"))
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
    move_to_cache(scene.with_suffix(".objectnav.navmesh"), cached)
    assert find_navmesh(Scene(scene), OBJECTNAV).path == cached
    scene.write_bytes(scene.read_bytes() + b" ")
    assert find_navmesh(Scene(scene), OBJECTNAV) is None


def test_habitat_builds_each_navmesh_once_and_never_writes_to_the_data(scene, tmp_path):
    skip_without_habitat()
    expected = geometry_sha256(find_navmesh(Scene(scene), OBJECTNAV))
    scene.with_suffix(".objectnav.navmesh").unlink()
    data_before = sorted((tmp_path / "data").rglob("*"))
    server = LocalServer(tmp_path / "data" / SAMPLE_INDEX, backend="habitat", gpu=DEVICE)
    with server, Client(server.url) as client:
        built = find_navmesh(Scene(scene), OBJECTNAV)
        first_write = built.path.stat()
        client.select(15)
        client.select(0)
        assert built.path.stat().st_ino == first_write.st_ino
        for damage in (lambda file: file.write_bytes(b"damaged"), lambda file: zero_bytes(file, 300)):
            damage(built.path)
            client.select(15)
            client.select(0)
            assert client.record()["navmesh_sha256"] == geometry_sha256(built) == expected
    assert geometry_sha256(find_navmesh(Scene(scene), OBJECTNAV)) == expected
    assert sorted((tmp_path / "data").rglob("*")) == data_before
