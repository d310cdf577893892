import math
import shutil

import numpy as np
import pytest
from PIL import Image

from objnav.analysis.reports.maps.atlas import RunMaps
from objnav.analysis.reports.maps.drawing import PATH
from objnav.analysis.reports.scoring.scores import Scores
from objnav.analysis.reports.video.pictures import episode_picture
from tests.analysis.reports.helpers import give_up, moved_start, oracle, play
from tests.support import SAMPLE_INDEX, copy_sample, read_gz, write_gz


def maps_of(run, *whereabouts):
    atlas = RunMaps(run, *whereabouts)
    return atlas, [(result, atlas.map_of(result)) for result in Scores(run).results]


def pixel(layer, point):
    across = (point[::2] - layer.box.corners[0]) * layer.picture.width / layer.box.width
    return layer.picture.convert("RGBA").getpixel(tuple(across.astype(int).tolist()))


def test_paths_lie_on_the_drawn_floor_and_end_in_the_goal_region(oracle_run):
    atlas, maps = maps_of(oracle_run)
    assert not atlas.gaps
    for result, episode_map in maps:
        path, floors = result.path, episode_map.floor_of(result.path)
        on_floor = [min(pixel(episode_map.plan(int(f)), point)) > 250 for point, f in zip(path, floors)]
        assert np.mean(on_floor) > 0.7  # the rest are on its outline
        assert pixel(episode_map.goal_region(int(floors[-1])), episode_map.shortest[-1])[3] > 0
        low, high = episode_map.view.corners
        assert np.all((low <= path[:, ::2]) & (path[:, ::2] <= high))


def test_the_shortest_path_has_the_recorded_length(oracle_run):
    for result, episode_map in maps_of(oracle_run)[1]:
        length = sum(map(math.dist, episode_map.shortest, episode_map.shortest[1:]))
        # On stairs the drawn line follows the steps, which habitat's cuts through.
        assert length == pytest.approx(
            result.record.start_distance, abs=0.02 if len(episode_map.floors) == 1 else 0.6
        )


def test_a_goal_on_another_floor_shows_both_floors(tmp_path):
    _, maps = maps_of(play(tmp_path, give_up))
    counts = {
        ("goal_on_other_floor" in result.record.flags, len(episode_map.floors))
        for result, episode_map in maps
    }
    assert counts == {(False, 1), (True, 2)}


def test_an_unreachable_goal_is_in_view_without_a_shortest_path(tmp_path):
    dataset = moved_start(tmp_path / "data", "scan", lambda goal: (-0.94, 0.15, 2.0))
    _, [(_, episode_map)] = maps_of(play(tmp_path / "run", give_up, dataset=dataset, only=[10]))
    assert len(episode_map.shortest) == 0
    assert episode_map.goal_region(episode_map.floors[0])


def test_moved_data_is_found_and_needs_no_scene_files(tmp_path):
    run = play(tmp_path / "run", give_up, dataset=copy_sample(tmp_path / "data") / SAMPLE_INDEX, only=[0])
    moved = shutil.move(tmp_path / "data", tmp_path / "elsewhere")
    (moved / "scene_datasets/reference/flat/flat.glb").unlink()
    atlas, [(result, episode_map)] = maps_of(run)
    assert episode_map.plan(0) is None
    assert len(episode_map.pieces(result.path, 0)) == 1
    assert ["--data-root" in reason for reason in atlas.gaps] == [True]
    atlas, [(_, episode_map)] = maps_of(run, moved)
    assert episode_map.plan(0)
    assert not atlas.gaps


def test_a_missing_navmesh_costs_only_its_own_scene(tmp_path, empty_cache):
    root = copy_sample(tmp_path / "data")
    run = play(tmp_path / "run", give_up, dataset=root / SAMPLE_INDEX, only=[0, 10])
    shutil.rmtree(root / "scene_datasets/reference/flat")
    atlas, maps = maps_of(run)
    assert [episode_map.plan(0) is not None for _, episode_map in maps] == [False, True]
    assert [("--data-root" in reason, scenes) for reason, scenes in atlas.gaps.items()] == [(True, ["flat"])]


def test_goals_are_not_drawn_from_changed_episodes(tmp_path):
    index = copy_sample(tmp_path / "data") / SAMPLE_INDEX
    run = play(tmp_path / "run", give_up, dataset=index, only=[0])
    content = index.parent / "content/flat.json.gz"
    document = read_gz(content)
    document["episodes"].reverse()
    write_gz(content, document)
    atlas, [(_, episode_map)] = maps_of(run)
    assert episode_map.goal_region(0) is None
    assert ["not those of the run" in reason for reason in atlas.gaps] == [True]


@pytest.mark.parametrize(("index", "floors"), [(0, 1), (21, 2)])
def test_a_picture_has_each_floor_beside_the_last_view(tmp_path, index, floors):
    run = play(tmp_path / "run", oracle, only=[index])
    episode_picture(run, next(run.episodes()), tmp_path / "episode.png")
    with Image.open(tmp_path / "episode.png") as picture:
        panels = np.array_split(np.asarray(picture), floors + 1, axis=1)
    assert [bool((panel == PATH).all(axis=2).any()) for panel in panels] == [True] * floors + [False]
    assert len(np.unique(panels[-1][100:500, 100:500].reshape(-1, 3), axis=0)) > 200
