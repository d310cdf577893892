import shutil

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT, open_split
from objnav.core.errors import DataError
from tests.support import read_gz, real_episodes_root, write_gz

FLAT = SAMPLE_ROOT / "datasets/instance_imagenav/reference/val/content/flat.json.gz"


def test_the_real_val_mini_has_48_episodes_and_its_digest(tmp_path):
    folder = tmp_path / "datasets/instance_imagenav/hm3d/v3/val_mini"
    shutil.copytree(real_episodes_root() / "others/imagenav-v3-val_mini", folder)
    split = open_split("imagenav_v3", "val_mini", tmp_path)
    assert (len(split), split.identity.standing, split.at(0).episode_id) == (48, "genuine", "331")
    assert sum(split.targets(episode)[0].category == "chair" for episode in split.episodes) == 19


def test_a_listing_does_not_tell_the_category():
    listing = open_split("sample_imagenav").listings()[0]
    assert listing == {
        "index": 0,
        "scene": "flat",
        "episode_id": "300",
        "goals": [{"kind": "image", "text": None}],
    }


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"goal_image_id": 2}, "has 2 image_goals, so no image 2"),
        ({"goal_image_id": -1}, "no image -1"),
        ({"goal_image_id": None}, "no image None"),
        ({"goal_object_id": "99"}, "no object 'flat_99'"),
    ],
)
def test_a_damaged_goal_names_its_episode(tmp_path, change, complaint):
    document = read_gz(FLAT)
    document["episodes"][1].update(change)
    with pytest.raises(DataError, match=r"episode 1 \(id '311'\)") as raised:
        open_split(str(write_gz(tmp_path / "val.json.gz", document)))
    assert complaint in str(raised.value)
