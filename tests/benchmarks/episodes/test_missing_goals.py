"""Noticing that a file has lost the goal that an episode was made for."""

import math

import pytest

from objnav.benchmarks.episodes import open_split
from tests.support import real_episodes_root, write_gz

START = {"scene_id": "house.glb", "start_position": [0, 0, 0], "start_rotation": [0, 0, 0, 1]}


def reported(split):
    return [str(episode.key) for episode in split.episodes if split.has_missing_goals(episode)]


def objects_at(*distances):
    return [{"view_points": [{"agent_state": {"position": [metres, 0, 0]}}]} for metres in distances]


@pytest.mark.parametrize(
    ("info", "is_missing"),
    [
        ({"geodesic_distance": 4.69}, True),
        ({"geodesic_distance": "2.5"}, True),
        ({"geodesic_distance": 4.71}, False),
        ({"geodesic_distance": 7}, False),
        *(
            ({"geodesic_distance": value}, False)
            for value in (None, math.inf, math.nan, 0, -1, True, "far", [1], {}, 10**400)
        ),
        *((info, False) for info in (None, {}, [], "text", 3)),
    ],
)
def test_the_stated_distance_is_compared_with_the_nearest_viewpoint(info, is_missing, tmp_path):
    episode = {**START, "object_category": "bed", "goals": objects_at(9, 5), "info": info}
    split = open_split(str(write_gz(tmp_path / "val.json.gz", {"episodes": [episode]})))
    assert split.has_missing_goals(split.episodes[0]) is is_missing


def test_the_goals_of_child_categories_count(tmp_path):
    episode = {**START, "object_category": "table", "info": {"geodesic_distance": 2.2}}
    document = {
        "goals_by_category": {"house.glb_table": objects_at(8), "house.glb_desk": objects_at(2)},
        "episodes": [
            {**episode, "episode_id": "kept", "children_object_categories": ["desk"]},
            {**episode, "episode_id": "lost", "children_object_categories": ["nightstand"]},
        ],
    }
    assert reported(open_split(str(write_gz(tmp_path / "val.json.gz", document)))) == ["house/lost"]


def test_a_route_is_checked_unless_its_goal_is_withheld(tmp_path):
    episode = {**START, "instruction": {"instruction_text": "Go."}, "info": {"geodesic_distance": 2}}
    episodes = [
        {**episode, "episode_id": 1, "goals": [{"position": [8, 0, 0]}]},
        {**episode, "episode_id": 2},
    ]
    assert reported(open_split(str(write_gz(tmp_path / "val.json.gz", {"episodes": episodes})))) == [
        "house/1"
    ]


@pytest.mark.parametrize("corpus", ["sample", "sample_ovon", "sample_vln"])
def test_no_sample_episode_is_reported(corpus):
    assert reported(open_split(corpus)) == []


@pytest.mark.parametrize("corpus", ["hm3d_v1", "hm3d_v2", "mp3d_v1", "r2r"])
def test_no_published_episode_is_reported(corpus):
    assert reported(open_split(corpus, data_root=real_episodes_root())) == []
