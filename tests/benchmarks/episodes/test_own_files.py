"""Episode files as people have them."""

import math

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT, Split, open_split, resolve_source
from objnav.core.errors import DataError, InputError
from tests.benchmarks.episodes.test_formats import chair, document, episode, keys
from tests.support import SAMPLE_VLN_INDEX, read_gz, real_episodes_root, write_gz

TRUTH = read_gz((SAMPLE_ROOT / SAMPLE_VLN_INDEX).with_name("val_gt.json.gz"))


def opened(file, content, **options):
    return Split(resolve_source(str(write_gz(file, content)), **options))


def routes(*languages):
    """The first sample episodes of VLN-CE, each with this language or none."""
    episodes = read_gz(SAMPLE_ROOT / SAMPLE_VLN_INDEX)["episodes"][: len(languages)]
    for entry, language in zip(episodes, languages):
        entry["instruction"].update({"language": language} if language else {})
    return {"episodes": episodes}


def of_another_split():
    return dict(zip(TRUTH, reversed(TRUTH.values())))


def test_a_subset_beside_content_says_where_its_episodes_came_from(tmp_path):
    write_gz(tmp_path / "content/a.json.gz", document(episode(), episode(), episode()))
    split = opened(tmp_path / "picked.json.gz", document(episode("b")))
    (warning,) = split.warnings
    assert len(split) == 4
    assert all(words in warning for words in ("picked.json.gz holds 1 episode", "adds 3", "move it"))


@pytest.mark.parametrize(
    ("name", "languages"),
    [("val", ("en", None)), ("val", (None, "en")), ("val_unseen_guide", (None, None)), ("r2r_hi", ("hi",))],
)
def test_an_ambiguous_task_is_refused_until_it_is_named(tmp_path, name, languages):
    with pytest.raises(InputError, match="Pass --task r2r or --task rxr"):
        opened(tmp_path / f"{name}.json.gz", routes(*languages))
    for task in ("r2r", "rxr"):
        split = opened(tmp_path / f"{name}.json.gz", routes(*languages), task=task)
        assert (split.task, "taken to be" in str(split.warnings)) == (task, False)


@pytest.mark.parametrize(("language", "task"), [(None, "r2r"), ("en", "rxr")])
def test_a_guessed_task_is_said(tmp_path, language, task):
    split = opened(tmp_path / "val.json.gz", routes(language, language))
    assert split.task == task
    assert f"is taken to be {task}" in split.warnings[0]


def test_a_task_that_the_data_is_not_for_is_refused(tmp_path):
    with pytest.raises(InputError, match="Leave --task out"):
        open_split("sample_vln", task="rxr")
    with pytest.raises(InputError, match="change --task"):
        opened(tmp_path / "val.json.gz", routes(None), task="objectnav")


@pytest.mark.parametrize("name", ["val.json", "picked_2.json.gz"])
def test_the_ground_truth_beside_a_file_is_found_if_it_is_for_these_episodes(tmp_path, name):
    write_gz(tmp_path / "another_gt.json.gz", of_another_split())
    without = opened(tmp_path / name, routes(None, None), task="r2r")
    assert without.targets(without.episodes[0])[0].ground_truth == ()
    assert "another_gt.json.gz is for other episodes" in without.warnings[0]
    write_gz(tmp_path / "val_gt.json.gz", TRUTH)
    split = opened(tmp_path / name, routes(None, None))
    assert split.targets(split.episodes[0])[0].ground_truth[0] == pytest.approx(
        split.episodes[0].start_position
    )
    assert list(split.file_hashes) == [name, "val_gt.json.gz"]


def test_two_ground_truths_that_fit_and_differ_are_refused(tmp_path):
    write_gz(tmp_path / "a_gt.json.gz", TRUTH)
    write_gz(
        tmp_path / "b_gt.json.gz", {key: {"locations": walk["locations"][:2]} for key, walk in TRUTH.items()}
    )
    with pytest.raises(DataError, match="Name one with --ground-truth"):
        opened(tmp_path / "val.json.gz", routes(None))


def test_a_named_ground_truth_must_be_for_these_episodes(tmp_path):
    index, truth = tmp_path / "val.json.gz", tmp_path / "elsewhere/walks.json.gz"
    split = opened(index, routes(None), ground_truth=write_gz(truth, TRUTH))
    assert (bool(split.targets(split.episodes[0])[0].ground_truth), list(split.file_hashes)[1]) == (
        True,
        truth.name,
    )
    for walks, reason in ((of_another_split(), "begins .* m from the start"), ({}, "no walk for episode")):
        with pytest.raises(DataError, match=f"not the ground truth of these episodes: .*{reason}"):
            opened(index, routes(None), ground_truth=write_gz(truth, walks))


def test_another_splits_ground_truth_under_the_usual_name_labels_the_score(tmp_path):
    write_gz(tmp_path / "val_gt.json.gz", of_another_split())
    (caveat,) = opened(tmp_path / "val.json.gz", routes(None)).caveats
    assert str(caveat).startswith("ground truth of other episodes: ")


def test_a_public_subset_takes_its_whole_splits_ground_truth():
    root = real_episodes_root()
    truth = root / "datasets/R2R_VLNCE_v1-3_preprocessed/val_unseen/val_unseen_gt.json.gz"
    subset = str(root / "others/OpenNav_R2R-CE_100_bertidx.json.gz")
    split = open_split(subset, ground_truth=truth)
    assert [bool(split.targets(entry)[0].ground_truth) for entry in split.episodes] == [True] * 100
    with pytest.raises(DataError, match="not the ground truth"):
        open_split(subset, ground_truth=root / "others/r2r-v1-3/val_seen/val_seen_gt.json.gz")


@pytest.mark.parametrize(
    ("rotation", "cause"),
    [
        ([-0.155, 0, 0.988, 0], r"\(w, x, y, z\)"),
        ([1, 0, 0, 0], r"\(w, x, y, z\)"),
        ([-math.sin(0.2), 0, 0, math.cos(0.2)], "pitched or rolled by 22.9 degrees"),
    ],
)
def test_a_start_that_is_not_upright_is_refused(tmp_path, rotation, cause):
    with pytest.raises(DataError, match=f"episode 1 .*{cause}"):
        opened(tmp_path / "val.json.gz", document(episode(), episode(start_rotation=rotation)))


@pytest.mark.parametrize(
    ("scene_ids", "expected"),
    [
        (["lab/flat/mesh.glb", "lab/loft/mesh.glb", "lab/other.glb"], "flat-mesh loft-mesh other"),
        (["a/x/mesh.glb", "b/x/mesh.glb"], "a-x-mesh b-x-mesh"),
        (["lab/a/mesh.glb", "lab/b/mesh.glb", "a-mesh.glb"], "lab-a-mesh lab-b-mesh a-mesh"),
        (["lab/mesh.basis.glb", "lab/mesh.glb"], "mesh-1 mesh-2"),
        (["lab/mesh.glb", "data/scene_datasets/lab/mesh.glb"], "mesh mesh"),
        (["hm3d/val/0-x/x.basis.glb", "hm3d_v0.2/minival/0-x/x.basis.glb"], "x x"),
    ],
)
def test_scenes_that_share_a_file_name_are_told_apart(tmp_path, scene_ids, expected):
    split = opened(tmp_path / "val.json.gz", document(*(episode(scene_id=name) for name in scene_ids)))
    names = {entry.scene_id: entry.scene for entry in split.episodes}
    assert [names[scene_id] for scene_id in scene_ids] == expected.split()


@pytest.mark.parametrize(
    ("fields", "benchmark"),
    [
        ({"goals": [{"position": [1, 0, 1]}]}, "PointNav"),
        ({"object_category": "chair", "floor_id": 0}, "Gibson"),
        ({"object_category": "chair", "scene_id": "102", "scene_dataset_config": "a.json"}, "HSSD"),
    ],
)
def test_another_benchmark_is_refused_by_name(tmp_path, fields, benchmark):
    entry = {name: episode()[name] for name in ("episode_id", "scene_id", "start_position", "start_rotation")}
    with pytest.raises(DataError, match=f"{benchmark}.*does not support"):
        opened(tmp_path / "val.json.gz", {"episodes": [{**entry, **fields}]})


def test_a_real_file_of_another_benchmark():
    with pytest.raises(DataError, match="episodes of PointNav"):
        open_split(str(real_episodes_root() / "others/pointnav-gibson.json.gz"))


def test_categories_that_the_file_does_not_number_follow_those_that_it_does(tmp_path):
    entries = [episode(object_category=name, goals=[chair((1, 0, 1))]) for name in ("sofa", "urn", "bed")]
    content = {"episodes": entries, "category_to_task_category_id": {"sofa": 5, "chair": 0}}
    split = opened(tmp_path / "val.json.gz", content)
    assert list(split.categories.items()) == [("chair", 0), ("sofa", 5), ("bed", 6), ("urn", 7)]
    assert [entry.goals[0].category_id for entry in split.episodes] == [5, 7, 6]


def test_the_first_rules_read_files_as_stored_runs_did(tmp_path):
    write_gz(tmp_path / "val_gt.json.gz", TRUTH)
    mixed = opened(tmp_path / "picked.json.gz", routes("en", None), reader_version=1)
    assert (mixed.task, list(mixed.file_hashes)) == ("rxr", ["picked.json.gz"])
    entries = (episode(scene_id=f"{name}/mesh.glb", children_object_categories=[]) for name in "ab")
    assert keys(opened(tmp_path / "val.json.gz", document(*entries), reader_version=1)) == [
        "mesh/0",
        "mesh/1",
    ]
