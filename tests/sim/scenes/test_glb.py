import struct
from pathlib import Path

import pytest
from hypothesis import given, settings

import objnav
from objnav.core.errors import DataError
from objnav.sim.scenes.glb import MAX_JSON_BYTES, read_glb
from tests.sim.scenes.glb_files import Wall, mutated_walls

SOUND = bytes(Wall())


def refusal(path):
    with pytest.raises(DataError) as caught:
        read_glb(path)
    assert str(path) in str(caught.value)
    assert "stage" in str(caught.value).lower()
    return str(caught.value)


@pytest.mark.parametrize("house", ["flat", "storeys", "scan"])
def test_sample_houses_are_sound(house):
    path = Path(objnav.__file__).parent / f"sample/scene_datasets/reference/{house}/{house}.glb"
    document, binary_offset = read_glb(path)
    assert binary_offset + document["buffers"][0]["byteLength"] == path.stat().st_size


@pytest.mark.parametrize(
    "changes",
    [
        {
            "textures.0": {"extensions": {"GOOGLE_texture_basis": {"source": 0}}},
            "images.0.mimeType": "image/x-basis",
            "extensionsRequired": ["GOOGLE_texture_basis"],
        },
        {"textures.0": {"extensions": {"KHR_texture_basisu": {"source": 0}}}},
        {"images.0": {"uri": "beside.jpg"}},
        {"accessors.0.bufferView": None},
        {"buffers.0": {"uri": "beside.bin", "byteLength": 10**6}},
        {"bufferViews.0.byteStride": 12, "scene": None},
    ],
    ids=["basis", "basisu", "outside image", "compressed accessor", "outside buffer", "stride"],
)
def test_what_only_habitat_draws_is_still_sound(tmp_path, changes):
    wall = Wall(image=b"sB not a PNG")
    for place, value in changes.items():
        wall.set(place, value)
    assert read_glb(wall.save(tmp_path)).document == wall.document


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a binary glTF"),
        (b"<html>Please sign in to download</html>", "not a binary glTF"),
        (SOUND[:4] + b"\1" + SOUND[5:], "version 1"),
        (SOUND[:-1], f"should have {len(SOUND):,} bytes"),
        (SOUND + b"\0", f"should have {len(SOUND):,} bytes"),
        (SOUND.replace(b"JSON", b"TEXT"), "JSON chunk is missing"),
        (SOUND.replace(b'"asset"', b"'asset'"), "does not parse"),
        (SOUND.replace(b"BIN\0", b"NIB\0"), "binary chunk is missing"),
        (SOUND[:8] + struct.pack("<I", len(SOUND) - 4) + SOUND[12:-4], "binary chunk is cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_container(tmp_path, data, cause):
    path = tmp_path / "damaged.glb"
    path.write_bytes(data)
    assert cause in refusal(path)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("meshes", [], "no meshes"),
        ("meshes.0.primitives", None, "lacks 'primitives'"),
        ("scene", 1, "scenes[1]"),
        ("nodes.0.mesh", -1, "meshes[-1]"),
        ("nodes.0.children", [0], "tree"),
        ("meshes.0.primitives.0.attributes.POSITION", 9, "accessors[9]"),
        ("meshes.0.primitives.0.material", "0", "materials['0']"),
        ("textures.0.extensions", {"GOOGLE_texture_basis": {"source": 1}}, "images[1]"),
        ("bufferViews.3.byteLength", 10**6, "bufferViews[3] runs past"),
        ("bufferViews.0.byteOffset", -4, "byteOffset is -4"),
        ("bufferViews.0.byteStride", 16, "accessors[0] does not fit"),
        ("accessors.1.count", 5, "accessors[1] does not fit"),
        ("accessors.1.byteOffset", 4, "accessors[1] does not fit"),
        ("accessors.2.componentType", 1, "accessors[2] has an unknown type"),
    ],
)
def test_damaged_document(tmp_path, place, value, cause):
    assert cause in refusal(Wall().set(place, value).save(tmp_path))


def test_missing_file(tmp_path):
    assert "Cannot read" in refusal(tmp_path / "absent.glb")


def test_oversized_json_is_refused(tmp_path):
    path, length = tmp_path / "huge.glb", MAX_JSON_BYTES + 4
    with path.open("wb") as file:
        file.write(struct.pack("<4sIII4s", b"glTF", 2, 20 + length, length, b"JSON"))
        file.truncate(20 + length)
    assert "limit of 64 MiB" in refusal(path)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(data=mutated_walls())
def test_a_mutated_file_is_refused_by_name_or_stays_within_itself(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "mutated.glb"
    path.write_bytes(data)
    try:
        document, binary_offset = read_glb(path)
    except DataError as error:
        assert str(path) in str(error)
    else:
        for view in document["bufferViews"]:
            assert binary_offset + view.get("byteOffset", 0) + view["byteLength"] <= len(data)
