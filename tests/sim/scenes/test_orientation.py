"""How a scene is loaded: its up axis, its floor and its semantic mesh."""

import contextlib
import json
import re
import shutil

import numpy as np
import pytest

from objnav import Client, LocalServer
from objnav.benchmarks.episodes import open_split
from objnav.core.errors import DataError, UnsupportedSceneError
from objnav.sim.backends.embedded.backend import EmbeddedBackend
from objnav.sim.scenes.navmeshes import cache_file, find_navmesh
from objnav.sim.scenes.orientation import check_configs, stage_rotation
from objnav.sim.scenes.scene import Scene
from tests.sim.scenes.cache_files import move_to_cache
from tests.sim.scenes.glb_files import Wall
from tests.support import (
    DEVICE,
    OBJECTNAV,
    TASKS,
    copy_sample,
    read_gz,
    run_objnav,
    skip_without_habitat,
    write_gz,
)

Y_UP = {"up": [0, 1, 0], "front": [0, 0, -1]}
X_UP = {"up": [1, 0, 0], "front": [0, 1, 0]}
SQUARE = np.float32([[-3, 0, 3], [3, 0, 3], [3, 0, -3], [-3, 0, -3]])  # a floor if Y is up


def defaults(**attributes):
    return {"stages": {"default_attributes": attributes}}


def scene_with(file, dataset=None, own=None):
    config = file.with_suffix(".scene_dataset_config.json")
    for path, document in ((config, dataset), (file.with_suffix(".stage_config.json"), own)):
        if document is not None:
            path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
    return Scene(file, None if dataset is None else config)


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OBJNAV_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("dataset", "own", "placed"),  # where habitat-sim 0.2.4 put the file's point (1, 2, 3)
    [
        (None, None, (1, 3, -2)),
        ({"stages": {"paths": {".glb": ["*.glb"]}}}, None, (1, 3, -2)),
        (defaults(up=[0, 0, 2], front=[0, 3, 0]), None, (1, 3, -2)),
        (defaults(**Y_UP), None, (1, 2, 3)),
        (defaults(shader_type="flat"), None, (1, 2, 3)),
        (defaults(up=[0, 0, 1]), None, (1, 2, 3)),
        (defaults(up=[0, 0, 0]), None, (1, 2, 3)),
        (defaults(up="z", front=[1, 0, 0]), None, (3, 2, -1)),
        (defaults(**X_UP, origin=[1, 2, 3], scale=[2, 2, 2]), None, (-3, 1, -2)),
        (None, {"render_asset": "room.basis.glb"}, (1, 2, 3)),
        (defaults(**X_UP), {"render_asset": "room.basis.glb", "front": [0, 0, 1]}, (2, 1, -3)),
    ],
)
def test_the_axes_are_habitats(tmp_path, dataset, own, placed):
    rotation = stage_rotation(scene_with(tmp_path / "room.basis.glb", dataset, own))
    assert rotation @ (1, 2, 3) == pytest.approx(placed)


@pytest.mark.parametrize(
    ("dataset", "own"),
    [
        (defaults(front=[0, 0, 1]), None),
        ({"stages": {"configs": [{"original_file": "room.glb", "attributes": X_UP}]}}, None),
        (None, {"render_asset": "other.glb"}),
    ],
)
def test_settings_that_are_not_followed_are_refused(tmp_path, dataset, own):
    with pytest.raises(UnsupportedSceneError, match="--backend habitat"):
        stage_rotation(scene_with(tmp_path / "room.glb", dataset, own))


@pytest.mark.parametrize("text", [b"{bad", b"[]", b"\xef\xbb\xbf{}", b'{"a": NaN}', b"[" * 10**6], ids=len)
def test_a_config_that_habitat_cannot_read_is_named(tmp_path, text):
    with pytest.raises(DataError, match=r"room.scene_dataset_config.json .* plain JSON"):
        stage_rotation(scene_with(tmp_path / "room.glb", text))


def test_a_stage_config_must_name_its_scene(tmp_path):
    with pytest.raises(DataError, match=r'Add "render_asset": "room.glb"'):
        check_configs(scene_with(tmp_path / "room.glb", None, Y_UP))
    check_configs(scene_with(tmp_path / "room.glb", defaults(render_asset="room.glb"), Y_UP))


@pytest.fixture
def flat(tmp_path):
    return copy_sample(tmp_path / "data") / "scene_datasets/reference/flat/flat.glb"


@pytest.mark.parametrize(("dataset", "is_turned"), [("sample", True), ("sample_vln", False)])
def test_only_objectnav_draws_by_the_dataset_config(flat, dataset, is_turned):
    split = open_split(dataset)
    backend, episode, frames = EmbeddedBackend(TASKS[split.task]), split.episodes[0], []
    for scene in (Scene(flat), scene_with(flat, defaults(**Y_UP))):
        backend.place(episode, split.targets(episode)[0], scene)
        frames.append(backend.render().depth)
    assert np.array_equal(*frames) != is_turned


def test_a_navmesh_built_for_another_up_axis_is_not_walked_on(flat):
    turned = scene_with(flat, defaults(**Y_UP))
    cached = cache_file(turned, OBJECTNAV.body, "0.2.4")
    move_to_cache(flat.with_suffix(".objectnav.navmesh"), cached)
    assert find_navmesh(turned, OBJECTNAV).path == cached
    assert find_navmesh(Scene(flat), OBJECTNAV) is None


def write_rooms(root, rooms):
    """An episode in each of `rooms`, which gives each one's corners and config files by its name."""
    episodes, goals = [], {}
    folder = root / "scene_datasets/own"
    folder.mkdir(parents=True)
    viewpoint = {"agent_state": {"position": [0, 0.1, -2], "rotation": [0, 0, 0, 1]}}
    for name, (corners, *configs) in rooms.items():
        floor = Wall()
        floor.primitive["attributes"]["POSITION"] = floor.add(np.ascontiguousarray(corners, np.float32))
        scene = scene_with(shutil.move(str(floor.save(root)), folder / f"{name}.glb"), *configs)
        goals[f"{name}.glb_chair"] = [{"object_id": 1, "position": [0, 0, -2], "view_points": [viewpoint]}]
        episodes.append(
            {
                "episode_id": "0",
                "scene_id": f"own/{name}.glb",
                "scene_dataset_config": str(scene.dataset_config or "default"),
                "start_position": [0.3, 0.1, 2],
                "start_rotation": [0, 0, 0, 1],
                "object_category": "chair",
            }
        )
    return write_gz(root / "datasets/val/val.json.gz", {"goals_by_category": goals, "episodes": episodes})


def select(client, scene):
    client.select(next(episode["index"] for episode in client.episodes() if episode["scene"] == scene))


def test_a_scene_stood_up_by_its_config_gets_habitats_navmesh(tmp_path, empty_cache):
    skip_without_habitat()
    axes = [sign * axis for axis in np.eye(3) for sign in (1, -1)]
    frames = [(up, front) for up in axes for front in axes if not up @ front]
    frames += [((0, 0.6, 0.8), (1, 0, 0)), ((0.1, 0.2, 0.9), (0, 0.9, -0.2))]
    rooms = {}
    for up, front in (np.array(frame) for frame in frames):
        config = defaults(up=up.tolist(), front=front.tolist())
        with contextlib.suppress(UnsupportedSceneError):
            rotation = stage_rotation(scene_with(tmp_path / "probe.glb", config))
            rooms[f"room{len(rooms)}"] = ((SQUARE * 1.013 + 0.171) @ rotation, config)
    done = run_objnav(
        "doctor", "--parity", "--gpu", DEVICE, "--dataset", write_rooms(tmp_path, rooms), "--max-steps", 5
    )
    assert (done.returncode, done.stdout.count(" same ")) == (0, len(rooms)), done.stdout


def test_both_backends_draw_a_turned_scene_alike(tmp_path):
    skip_without_habitat()
    rooms = {
        "y_up": (SQUARE, defaults(**Y_UP)),
        "x_up": (SQUARE[:, [1, 2, 0]], defaults(**X_UP)),
        "own_config": (SQUARE, None, {"render_asset": "own_config.glb", **Y_UP}),
    }
    index, seen = write_rooms(tmp_path, rooms), {}
    for backend in ("habitat", "embedded"):  # the first builds the navmeshes
        server = LocalServer(index, None, tmp_path, backend=backend, gpu=DEVICE)
        with server, Client(server.url) as client:
            for name in rooms:
                select(client, name)
                seen[name, backend] = client.step(1, observe=True).snapshot
    for name in rooms:
        theirs, ours = seen[name, "habitat"], seen[name, "embedded"]
        assert (theirs.depth > 0).mean() > 0.2
        assert (np.abs(theirs.depth - ours.depth) > 0.01).mean() < 0.001
        assert np.abs(theirs.rgb.astype(int) - ours.rgb).mean() < 1
        assert theirs.pose == ours.pose


def test_habitat_refuses_a_scene_without_a_floor_and_serves_on(tmp_path):
    skip_without_habitat()
    z_up = SQUARE[:, [0, 2, 1]] * (1, -1, 1)
    refused = {
        "on_its_side": ((SQUARE,), r"on_its_side.glb.*no floor .* 6.0 m by 0.0 m.* up axis"),
        "upside_down": ((z_up[::-1],), r"upside_down.glb.*no floor .* up axis"),
        "tiny": ((z_up / 1000,), r"tiny.glb.*no floor .* in metres"),
        "millimetres": (
            (z_up * 1000,),
            r"millimetres.glb.*500,000 square.* 6,000.0 m by 6,000.0 m.* in metres",
        ),
        "turned_wrongly": ((z_up, defaults(**Y_UP)), r"turned_wrongly.glb.*no floor"),
        "bad_config": ((z_up, b"{bad"), r"bad_config.scene_dataset_config.json"),
    }
    index = write_rooms(tmp_path, {"a_room": (z_up,), **{name: room for name, (room, _) in refused.items()}})
    server = LocalServer(index, None, tmp_path, backend="habitat", gpu=DEVICE)
    with server, Client(server.url) as client:
        before = client.step(1, observe=True).snapshot
        for name, (_, message) in refused.items():
            with pytest.raises(DataError, match=message):
                select(client, name)
            assert np.array_equal(client.observe().rgb, before.rgb)


def test_habitat_leaves_the_semantic_mesh_unread(tmp_path):
    """This one has no vertex colours, for which stock habitat refuses the scene."""
    skip_without_habitat()
    labels = Wall().save(tmp_path).rename(tmp_path / "room.semantic.glb")
    index = write_rooms(tmp_path, {"room": (SQUARE, defaults(**Y_UP, semantic_asset=str(labels)))})
    server = LocalServer(index, None, tmp_path, backend="habitat", gpu=DEVICE)
    with server, Client(server.url) as client:
        assert client.observe().depth.any()


def test_the_older_habitat_refuses_a_scene_without_a_floor_too(tmp_path):
    skip_without_habitat(dataset="sample_vln")
    rooms = {
        "a_room": (SQUARE, None, {"render_asset": "a_room.glb", **Y_UP}),
        "on_its_side": (SQUARE,),
        "unnamed": (SQUARE, None, Y_UP),
    }
    index = write_rooms(tmp_path, rooms)
    route = {
        "instruction": {"instruction_text": "Go.", "language": "en-US"},
        "goals": [{"position": [0, 0, -2]}],
    }
    episodes = [{**episode, **route, "episode_id": i} for i, episode in enumerate(read_gz(index)["episodes"])]
    for episode in episodes:
        del episode["object_category"]
    server = LocalServer(
        write_gz(index, {"episodes": episodes}), None, tmp_path, backend="habitat", gpu=DEVICE
    )
    with server, Client(server.url) as client:
        for name, message in (
            ("on_its_side", "no floor .*on_its_side.stage_config"),
            ("unnamed", "render_asset"),
        ):
            with pytest.raises(DataError, match=message):
                select(client, name)
        assert (client.observe().depth > 0).mean() > 0.2


def test_a_first_scene_without_a_floor_is_one_message(tmp_path):
    skip_without_habitat()
    data = ("--dataset", write_rooms(tmp_path, {"room": (SQUARE,)}), "--data-root", tmp_path)
    done = run_objnav("eval", *data, "--gpu", DEVICE, "--agent", "random", "--out", tmp_path / "run")
    assert done.returncode == 2
    assert re.match("Error: Cannot build a navmesh .*habitat found no floor", done.stderr.splitlines()[-1])
    assert "Trying again" not in done.stderr
