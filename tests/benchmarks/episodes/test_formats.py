import copy
import gzip
import json
import math
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.benchmarks.episodes import EpisodeKey, files, open_split
from objnav.core.errors import DataError, InputError
from tests.support import write_gz


def chair(*points):
    views = [
        {"agent_state": {"position": list(point), "rotation": [0, 0, 0, 1]}, "iou": 1} for point in points
    ]
    return {"object_category": "chair", "object_id": 3, "position": [0, 0, 0], "view_points": views}


def episode(scene="a", **changes):
    return {
        "episode_id": "77",
        "scene_id": f"houses/{scene}.basis.glb",
        "start_position": [1, 0, 2],
        "start_rotation": [0, 0, 0, 1],
        "object_category": "chair",
        "goals": [],
        **changes,
    }


def document(*episodes):
    goals = {f"{entry['scene_id'].split('/')[-1]}_chair": [chair((4, 0, 4))] for entry in episodes}
    return {"episodes": list(episodes), "goals_by_category": goals}


def keys(split):
    return [str(entry.key) for entry in split.episodes]


def test_order_is_by_scene_then_position_and_ids_are_habitats(tmp_path):
    index = write_gz(
        tmp_path / "val.json.gz", document(episode("b"), episode("a", episode_id=5), episode("b"))
    )
    split = open_split(str(index))
    assert keys(split) == ["a/1", "b/0", "b/2"]
    assert [entry.index for entry in split.episodes] == [0, 1, 2]


def test_episodes_in_the_index_and_in_content_stay_distinct(tmp_path):
    index = write_gz(tmp_path / "val.json.gz", document(episode("a")))
    write_gz(tmp_path / "content/b.json.gz", document(episode("b")))
    write_gz(tmp_path / "content/a.json.gz", document(episode("a", start_position=[9, 0, 9]), episode("a")))
    (tmp_path / "content/._a.json.gz").write_bytes(b"\0\5\26\7")
    split = open_split(str(index))
    assert keys(split) == ["a/0", "a/0-2", "a/1", "b/0"]
    assert split.find(EpisodeKey("a", "0-2")).start_position == (9, 0, 9)
    assert list(split.file_hashes) == ["val.json.gz", "content/a.json.gz", "content/b.json.gz"]


def test_content_scenes_path(tmp_path):
    index = {"episodes": [], "content_scenes_path": "{data_path}/houses/{scene}.episodes.gz"}
    write_gz(tmp_path / "houses/a.episodes.gz", document(episode("a")))
    assert keys(open_split(str(write_gz(tmp_path / "val.json.gz", index)))) == ["a/0"]


def test_inline_goals_give_the_category_and_pool_their_viewpoints(tmp_path):
    entry = episode(goals=[chair((1, 0, 1)), chair((2, 0, 2), (3, 0, 3))], shortest_paths=[[1, 2, None]])
    del entry["object_category"]
    index = write_gz(
        tmp_path / "val.json.gz", {"episodes": [entry], "category_to_mp3d_category_id": {"chair": 3}}
    )
    split = open_split(str(index))
    assert split.episodes[0].category == "chair"
    assert split.targets(split.episodes[0])[0].points == ((1, 0, 1), (2, 0, 2), (3, 0, 3))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding, pack):
    text = json.dumps(document(episode("küche")), ensure_ascii=False, indent=2).replace("\n", "\r\n")
    (tmp_path / "val.json.gz").write_bytes(pack(text.encode(encoding)))
    assert keys(open_split(str(tmp_path / "val.json.gz"))) == ["küche/0"]


def test_a_roughly_typed_rotation_is_normalised(tmp_path):
    index = write_gz(tmp_path / "val.json.gz", document(episode(start_rotation=[0, 0.7, 0, 0.7])))
    (entry,) = open_split(str(index)).episodes
    assert math.hypot(*entry.start_rotation) == pytest.approx(1)
    assert entry.start.heading == pytest.approx(math.pi / 2)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "Cannot read"),
        (b"<html>Sign in</html>", "Cannot read"),
        (gzip.compress(json.dumps(document(episode())).encode())[:-20], "Cannot read"),
        (b"[]", "JSON object"),
        (b"{}", "has no 'episodes'"),
        (b'{"episodes": []}', "has no episodes"),
        (
            json.dumps(document(episode(), episode(start_position=[1, 2]))).encode(),
            "episode 1 .*start_position",
        ),
        (json.dumps(document(episode(start_position=[1, math.nan, 2]))).encode(), "finite"),
        (json.dumps(document(episode(object_category="sofa"))).encode(), "a.basis.glb_sofa"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, content, fault):
    (tmp_path / "val.json.gz").write_bytes(content)
    with pytest.raises(DataError, match=fault) as raised:
        open_split(str(tmp_path / "val.json.gz"))
    assert str(tmp_path / "val.json.gz") in str(raised.value)


def test_a_file_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    with pytest.raises(DataError, match="one file per scene"):
        open_split(str(write_gz(tmp_path / "val.json.gz", document(episode()))))


def read_under_a_memory_cap(file):
    code = "import resource, sys; from objnav.cli import main; "
    code += "resource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2); main(sys.argv[1:])"
    command = [sys.executable, "-c", code, "episodes", "--dataset", file]
    return subprocess.run(command, capture_output=True, text=True)


def test_memory_follows_the_files_size(tmp_path):
    done = read_under_a_memory_cap(write_gz(tmp_path / "val.json.gz", document(episode())))
    assert (done.returncode, done.stderr) == (0, "")


def test_a_small_file_of_countless_values_is_refused_before_it_is_parsed(tmp_path):
    file = tmp_path / "val.json.gz"
    file.write_bytes(gzip.compress(b'{"episodes": [') + gzip.compress(b"[]," * 2**20) * 100)
    done = read_under_a_memory_cap(file)
    assert done.returncode == 2
    assert "over 40,000,000 values" in done.stderr


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [found for key, child in children for found in [(*path, key), *places(child, (*path, key))]]


SOUND = document(episode(scene_dataset_config="a.json"))
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)


@given(place=st.sampled_from(places(SOUND)), value=JSON_VALUES)
def test_any_value_anywhere_is_read_or_refused_by_name(tmp_path_factory, place, value):
    changed = parent = copy.deepcopy(SOUND)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    index = write_gz(tmp_path_factory.getbasetemp() / "mutated/val.json.gz", changed)
    try:
        split = open_split(str(index))
        points = [split.episodes[0].start_position, *split.targets(split.episodes[0])[0].points]
    except InputError as error:
        assert str(index) in str(error)
    else:
        assert all(len(point) == 3 and all(map(math.isfinite, point)) for point in points)


def test_listing_does_not_keep_the_viewpoints(tmp_path):
    for scene in "abcdef":
        content = document(episode(scene))
        content["goals_by_category"][f"{scene}.basis.glb_chair"] = [
            chair(*[(i, 0.5, 0.5) for i in range(2000)])
        ]
        write_gz(tmp_path / f"content/{scene}.json.gz", content)
    index = write_gz(tmp_path / "val.json.gz", {"episodes": []})
    tracemalloc.start()
    split = open_split(str(index))
    listed, _ = tracemalloc.get_traced_memory()
    split.targets(split.episodes[0])[0]
    one_scene = tracemalloc.get_traced_memory()[0] - listed
    tracemalloc.stop()
    assert listed < one_scene / 10
