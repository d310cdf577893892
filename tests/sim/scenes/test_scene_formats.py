"""Scenes that are not a single .glb file, and scenes whose textures habitat cannot load."""

import json
import shutil

import numpy as np
import pytest

from objnav import Client, LocalServer, evaluate
from objnav.analysis.verification.verify import verify
from objnav.core.errors import DataError
from objnav.core.storage import file_sha256
from objnav.runs.reader import load_run
from objnav.sim.scenes.checks import check_scene
from objnav.sim.scenes.files import content_sha256, scene_sha256
from tests.sim.scenes.wall_variants import encode, wall, with_second_image
from tests.support import DEVICE, skip_without_habitat, write_gz

CORNERS = np.float32([[-3, 0, 3], [3, 0, 3], [3, 0, -3], [-3, 0, -3]])  # of a floor, Y-up


def write_gltf(folder, made=None, name="room"):
    made = made or wall({"images.0": {"uri": "floor%20tiles.png"}})
    made.primitive["attributes"]["POSITION"] = made.add(CORNERS)
    (folder / "floor tiles.png").write_bytes(encode())
    (folder / f"{name}.bin").write_bytes(made.binary)
    (folder / f"{name}.gltf").write_text(json.dumps(made.set("buffers.0.uri", f"{name}.bin").document))
    return folder / f"{name}.gltf"


def write_obj(folder, name="room", texture="floor.png"):
    vertices = "".join(f"v {x} {y} {z}\nvt {x} {z}\n" for x, y, z in CORNERS)
    (folder / f"{name}.obj").write_text(
        f"mtllib {name}.mtl\n{vertices}usemtl floor\nf 1/1 2/2 3/3\nf 1/1 3/3 4/4\n"
    )
    (folder / f"{name}.mtl").write_text(f"newmtl floor\r\nKd 1 1 1\r\nmap_Kd -s 1 1 1 {texture}\r\n")
    (folder / "floor.png").write_bytes(encode())
    return folder / f"{name}.obj"


def write_ply(folder):
    header = (
        "ply\nformat binary_little_endian 1.0\nelement vertex 4\nproperty float x\nproperty float y\n"
        "property float z\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n"
    )
    faces = b"".join(b"\3" + face.tobytes() for face in np.int32([[0, 1, 2], [0, 2, 3]]))
    (folder / "room.ply").write_bytes(header.encode() + CORNERS.tobytes() + faces)
    return folder / "room.ply"


def write_split(folder, scenes):
    goal = {"position": [0, 0.2, -2], "view_points": [{"agent_state": {"position": [0, 0.2, -2]}}]}
    start = {"start_position": [0, 0.2, 1], "start_rotation": [0, 0, 0, 1], "object_category": "chair"}
    document = {
        "episodes": [{"episode_id": "0", "scene_id": str(scene), **start} for scene in scenes],
        "goals_by_category": {f"{scene.name}_chair": [goal] for scene in scenes},
        "category_to_task_category_id": {"chair": 0},
    }
    return write_gz(folder / "val.json.gz", document)


@pytest.mark.parametrize(
    ("write", "parts"),
    [(write_gltf, ["room.bin", "floor tiles.png"]), (write_obj, ["floor.png", "room.mtl"]), (write_ply, [])],
)
def test_a_scenes_hash_covers_each_of_its_files(tmp_path, write, parts):
    scene = write(tmp_path)
    check_scene(scene)
    hashes = {scene_sha256(scene)}
    for file in (*(tmp_path / part for part in parts), scene):
        file.write_bytes(file.read_bytes() + b" ")
        hashes.add(scene_sha256(scene))
    assert len(hashes) == len(parts) + 2


def test_a_glb_keeps_the_hash_of_its_one_file(tmp_path):
    (tmp_path / "beside.png").write_bytes(encode())
    scene = wall({"images.0": {"uri": "beside.png"}}).save(tmp_path)
    assert scene_sha256(scene) == file_sha256(scene) != content_sha256(scene)
    assert content_sha256(wall().save(tmp_path)) == file_sha256(scene)


def test_a_missing_or_short_buffer_is_named(tmp_path):
    scene = write_gltf(tmp_path)
    (tmp_path / "room.bin").write_bytes(b"short")
    with pytest.raises(DataError, match=r"room\.gltf: buffers\[0\] is cut short"):
        check_scene(scene)
    (tmp_path / "room.bin").unlink()
    with pytest.raises(DataError, match=r"room\.gltf: it needs the file 'room\.bin'"):
        check_scene(scene)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "backend"),
    [(write_gltf, "embedded"), (write_gltf, "habitat"), (write_obj, "habitat"), (write_ply, "habitat")],
)
def test_a_run_is_played_and_verified(tmp_path, empty_cache, write, backend):
    skip_without_habitat(backend)
    index = write_split(tmp_path, [write(tmp_path)])
    summary = evaluate("oracle", index, backend=backend, gpu=DEVICE, out=tmp_path / "run")
    assert summary["metrics"]["success"] == 1
    run = load_run(tmp_path / "run")
    assert verify(run).is_whole
    shutil.rmtree(tmp_path / "empty")
    if write is not write_gltf:
        assert "--backend habitat" in verify(run).unchecked["room"]
    assert verify(run, backend="embedded" if write is write_gltf else "habitat", gpu=DEVICE).is_whole


@pytest.mark.slow
def test_habitat_refuses_a_scene_that_it_would_render_white(tmp_path, empty_cache):
    skip_without_habitat()
    webp = encode(kind="WEBP")
    normal_map = {"textures": [{"source": 0}, {"source": 1}], "materials.0.normalTexture": {"index": 1}}
    scenes = [
        write_gltf(tmp_path, with_second_image(webp, normal_map), "a_sound_room"),
        write_gltf(tmp_path, wall(image=webp), "webp"),
        write_gltf(tmp_path, wall(image=encode()[:-90]), "cut_short"),
        write_obj(tmp_path, "missing", "absent.png"),
    ]
    messages = {"webp": "WebP textures", "cut_short": "render it white", "missing": "render it white"}
    server = LocalServer(write_split(tmp_path, scenes), backend="habitat", gpu=DEVICE)
    with server, Client(server.url) as client:
        before = client.observe().rgb
        assert before.any() and before.max() < 255
        indices = {episode["scene"]: episode["index"] for episode in client.episodes()}
        for name, message in messages.items():
            with pytest.raises(DataError, match=message):
                client.select(indices[name])
            assert np.array_equal(client.observe().rgb, before)
