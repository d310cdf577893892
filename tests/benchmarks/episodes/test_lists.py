"""The lists of episodes that papers publish, as `--episodes` reads them."""

import gzip
import json

import pytest

from objnav.benchmarks.episodes import open_split
from objnav.core.errors import InputError
from objnav.runs.selection.lists import EpisodeList
from objnav.runs.selection.matching import match_list
from tests.support import real_episodes_root


def listing(scene, episode_id, x, **goal):
    return {"scene": scene, "episode_id": episode_id, "start_position": [x, 0, 0], "start_heading": 0, **goal}


LISTINGS = [
    listing("4ok3", "0", 1.23456, object_category="bed"),
    listing("4ok3", "7", 2, object_category="tv_monitor"),
    listing("TEEs", "0", 3, object_category="sofa"),
    listing("TEEs", "7", 3, object_category="chair"),
    listing("flat-mesh", "1", 5, instruction="Go left."),
    listing("flat-mesh", "2", 5, instruction="Turn left."),
    listing("loft-mesh", "1", 5, instruction="Go up."),
]
PATH = "data/scene_datasets/hm3d/val//00877-4ok3/4ok3.basis.glb"
ENTRIES = [{"scene_id": PATH, "episode_id": "7"}, {"scene_id": "TEEs", "episode_id": 0}]


@pytest.fixture
def select(tmp_path):
    def selected(content, name="list.json"):
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return list(map(str, match_list(EpisodeList.read(tmp_path / name), LISTINGS, "hm3d_v1 val").keys))

    return selected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.json", {"seed": 3, "split": "val", "indices": [1, 2], "episodes": ENTRIES}),
        ("list.json", ENTRIES),
        ("list.json.gz", ENTRIES),
        ("LIST.JSON", "\ufeff" + json.dumps(ENTRIES)),
        ("list", {"episodes": ENTRIES}),
        ("list.json", {"00877-4ok3": [7.0], "TEEs.basis.glb": ["0"]}),
        ("list.json", {"episodes": {"4ok3": [{"episode_id": 7}], "TEEs": [{"id": 0}]}}),
        ("list.json", {"episode_ids": ["4ok3/7", "TEEs/0"]}),
        ("list.json", [[PATH, 7], ["hm3d\\val\\TEEs.glb", "0"]]),
        ("list.json", [{"id": 7, "category": "TV monitor"}, {"id": 0, "category": "sofa"}]),
        ("list.jsonl", "\n\n".join(map(json.dumps, ENTRIES))),
        ("list.txt", f"{PATH} 7\nTEEs, 0\n"),
        ("list.csv", f',scene_id,episode_id,success\n0,"{PATH}",7.0,1\n1,TEEs,0,0\n'),
        ("list.csv", "\ufeffEpisode ID;Scene;Category\r\n7;4ok3;tv_monitor\r\n0;TEEs;\r\n;;\r\n"),
        ("list.csv", 'scene,start_position,category\n4ok3,"[2, 0, 0]",\nTEEs,"(3 0 0)",sofa\n'),
        ("list.csv", "4ok3/7\nTEEs/0\n"),
        ("list.tsv", "4ok3\t7\nTEEs\t0\n"),
    ],
)
def test_each_shape_selects_the_same_episodes(select, name, content, caplog):
    assert select(content, name) == ["4ok3/7", "TEEs/0"]
    assert not caplog.messages


def test_the_start_position_outranks_the_id_with_a_warning(select, caplog):
    assert select([{"scene_id": PATH, "episode_id": 7, "start_position": [1.23, 0, 0]}]) == ["4ok3/0"]
    assert "entry 1 has the id 7, and is 4ok3/0 here" in caplog.text


def test_the_id_or_the_instruction_tells_apart_episodes_with_one_start(select):
    entry = {"scene_id": "scans/flat/mesh.glb", "start_position": [5, 0, 0]}
    assert select([{**entry, "episode_id": 2}]) == ["flat-mesh/2"]
    assert select([{**entry, "instruction": {"instruction_text": "Turn left. "}}]) == ["flat-mesh/2"]


def test_ids_from_another_split_are_warned_of(select, caplog):
    select({"split": "val_mini", "episodes": ENTRIES})
    assert "lists episodes of 'val_mini', but they are being taken from hm3d_v1 val" in caplog.text


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"scene": "TEEs", "id": 0, "category": "bed"}, "goal 'bed', but episode TEEs/0 .* has 'sofa'"),
        ({"scene": "loft-mesh", "id": 1, "instruction": "Go down."}, "has 'Go up.'"),
        ({"scene": "TEEs", "id": 0, "start_position": [3.5, 0, 0]}, "No episode .* has this start"),
        ({"scene": "4ok3", "start_position": [2, 0, 0], "category": "bed"}, "No episode .* has this start"),
        ({"scene": "TEEs", "id": 9, "start_position": [3, 0, 0]}, "TEEs/0 and TEEs/7 .* both have"),
        ({"episode_id": 7}, "Several scenes have an episode 7"),
        ({"scene": "TEEs", "id": 9}, "no episode 'TEEs/9'"),
        ({"scene_id": "other/mesh.glb", "id": 1}, "no scene 'mesh'"),
        ({"scene": "TEEs", "index": 2}, "neither an episode_id nor a start_position"),
        ({"scene": "TEEs", "id": 0, "start_position": [3, 0]}, "start_position must be a list of 3"),
        ({"scene": ["TEEs"], "id": 0}, "neither text nor a number"),
        (["TEEs", 0, 7], "3 values without names"),
        (None, "neither text nor a number"),
    ],
)
def test_an_entry_that_does_not_fit_exactly_one_episode_is_refused(select, entry, words):
    with pytest.raises(InputError, match=f"list.json.* entry 2.*{words}"):
        select([ENTRIES[0], entry])


@pytest.mark.parametrize(
    ("manifest", "subset"),
    [
        ("hm3d_val_n100_seed42.json", "hm3d_v1_mip100.json.gz"),
        ("ovon_val_unseen_n100_seed42.json", "ovon_mip100_unseen.json.gz"),
    ],
)
def test_a_published_manifest_selects_all_of_the_subset_that_was_cut_by_it(manifest, subset):
    folder = real_episodes_root() / "others/agentcanvas"
    if not (folder / manifest).is_file():
        pytest.skip(f"needs AgentCanvas's subsets in {folder}")
    split = open_split(str(folder / subset))
    matches = match_list(EpisodeList.read(folder / manifest), split.listings(with_starts=True), subset)
    assert sorted(matches.keys) == sorted(episode.key for episode in split.episodes)
