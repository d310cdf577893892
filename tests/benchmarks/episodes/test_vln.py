import math

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT, open_split
from objnav.benchmarks.tasks.builtin.warping import ndtw
from objnav.core.errors import DataError
from tests.support import SAMPLE_VLN_INDEX, read_gz, real_episodes_root, write_gz

TEXTS = {"en-US": "Turn left.", "en-IN": "Go ahead.", "hi-IN": "बाएँ मुड़ें।", "te-IN": "ఎడమవైపు తిరగండి."}


def write_rxr(root, split, *, offset=0, goals=True):
    episodes = [
        {
            "episode_id": number,
            "scene_id": "mp3d/x/x.glb",
            "start_position": [0, 0, 0],
            "start_rotation": [0, 0, 0, 1],
            "instruction": {
                "instruction_id": str(number),
                "instruction_text": text,
                "language": language,
                "timed_instruction": [{"word": text, "start_time": math.nan, "end_time": math.nan}],
            },
            **(
                {"goals": [{"position": [5, 0, 0]}], "reference_path": [[0, 0, 0], [5, 0, 0]]}
                if goals
                else {}
            ),
        }
        for number, (language, text) in enumerate(TEXTS.items(), start=10)
    ]
    folder = root / "datasets/RxR_VLNCE_v0" / split
    if goals:
        truth = {entry["episode_id"]: {"locations": [[offset, 0, entry["episode_id"]]]} for entry in episodes}
        write_gz(folder / f"{split}_guide_gt.json.gz", truth)
    return write_gz(folder / f"{split}_guide.json.gz", {"episodes": episodes})


@pytest.mark.parametrize(
    ("split", "languages"),
    [
        ("val_unseen_en", ["en-US", "en-IN"]),
        ("val_unseen_hi", ["hi-IN"]),
        ("val_unseen_te", ["te-IN"]),
        ("val_unseen", TEXTS),
    ],
)
def test_language_splits(tmp_path, split, languages):
    write_rxr(tmp_path, "val_unseen")
    episodes = open_split("RxR-CE", split, tmp_path).episodes
    assert [(entry.language, entry.goals[0].text) for entry in episodes] == [
        (key, TEXTS[key]) for key in languages
    ]


def test_ground_truth_is_the_selected_splits(tmp_path):
    write_rxr(tmp_path, "val_seen", offset=1)
    write_rxr(tmp_path, "val_unseen", offset=2)
    for name, offset in (("val_seen_hi", 1), ("val_unseen_hi", 2)):
        split = open_split("rxr", name, tmp_path)
        assert split.targets(split.episodes[0])[0].ground_truth == ((offset, 0, 12),)


def test_an_id_that_a_data_frame_wrote_as_a_float_still_finds_its_ground_truth(tmp_path):
    index = write_rxr(tmp_path, "val_seen")
    document = read_gz(index)
    document["episodes"][0]["episode_id"] = 10.0
    split = open_split(str(write_gz(index, document)))
    assert split.targets(split.episodes[0])[0].ground_truth == ((0, 0, 10),)


def test_a_test_split_has_no_goals(tmp_path):
    split = open_split(str(write_rxr(tmp_path, "test_challenge", goals=False)))
    assert split.task == "rxr"
    assert split.targets(split.episodes[0])[0].points == ()


def test_a_corpus_without_its_ground_truth_says_how_to_stage_it(tmp_path):
    write_rxr(tmp_path, "val_seen").with_name("val_seen_guide_gt.json.gz").unlink()
    split = open_split("rxr", "val_seen", tmp_path)
    with pytest.raises(DataError, match=r"val_seen_guide_gt.json.gz.*objnav-stage rxr"):
        split.targets(split.episodes[0])[0]


def test_r2r_val_unseen_and_its_ground_truth():
    split = open_split("r2r", "val_unseen", real_episodes_root())
    assert (len(split), len({episode.scene for episode in split.episodes})) == (1839, 11)
    paths = {split.targets(episode)[0].ground_truth for episode in split.episodes}
    assert {ndtw(path, path, 3.0) for path in paths} == {1.0}


def test_a_test_split_says_that_the_leaderboards_are_closed(tmp_path):
    document = read_gz(SAMPLE_ROOT / SAMPLE_VLN_INDEX)
    assert "closed" not in str(open_split(str(write_gz(tmp_path / "val.json.gz", document))).warnings)
    for episode in document["episodes"]:
        del episode["goals"]
    warnings = open_split(str(write_gz(tmp_path / "test.json.gz", document))).warnings
    assert any("leaderboards are closed" in warning and "val_unseen" in warning for warning in warnings)
