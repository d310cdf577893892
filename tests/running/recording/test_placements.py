"""Scoring the journals that real habitat-sim 0.2.4 wrote of `their_simulator.py`."""

import gzip
import math
import shutil
from pathlib import Path

import pytest

from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.core.geometry import Pose, ahead
from objnav.running.recording.journal.events import Jump
from objnav.running.recording.recorder import record
from objnav.running.recording.scoring.looking import without_looking
from objnav.runs import load_run
from objnav.serving.plan import ServerOptions
from tests.support import edited_sample

STORED = Path(__file__).parents[2] / "stored/journal-v2"
FREE = {"free_moves": True, "stop_required": False}


def scored(folder, scenario, dataset="sample"):
    (folder / "journal").mkdir(parents=True)
    for file in STORED.glob(f"{scenario}-*"):
        text = gzip.decompress(file.read_bytes()).decode()
        journal = folder / "journal" / file.stem
        journal.write_text(text.replace("ROOT", str(SAMPLE_ROOT)).replace("NAME", journal.name))
        shutil.copyfile(SAMPLE_ROOT / "scene_datasets/reference/flat/flat.navmesh", f"{journal}.0.navmesh")
    record(folder, [], None, ServerOptions(dataset, overrides=FREE))
    return load_run(folder)


def test_episodes_are_known_by_their_starts_and_looking_is_not_walking(tmp_path):
    run = scored(tmp_path, "looking")
    assert {each.episode_id: (len(each.actions), each.aids) for each in run.episodes()} == {
        "0": (3, []),
        "1": (3, ["panorama"]),
        "2": (3, ["panorama"]),
        "3": (1, ["panorama"]),
    }
    assert (run.summary["metrics"]["spl"], verify(run).faults) == (pytest.approx(1, abs=0.01), [])
    assert not (tmp_path / "journal").exists()


def test_another_heading_or_place_is_no_episode(tmp_path, caplog):
    run = scored(tmp_path, "strangers")
    assert [each.episode_id for each in run.episodes()] == ["0"]
    assert "at least 2 episodes that objnav could not identify" in caplog.text
    assert len(list((tmp_path / "journal").glob("*.jsonl"))) == 2


def test_two_episodes_with_one_start_pose_are_not_guessed(tmp_path, caplog):
    def share_a_start(document):
        second, last = document["episodes"][1], document["episodes"][-1]
        last.update(start_position=second["start_position"], start_rotation=second["start_rotation"])

    index = edited_sample(tmp_path / "data", share_a_start)
    run = scored(tmp_path / "run", "looking", str(index))
    assert {each.episode_id: len(each.actions) for each in run.episodes()} == {"0": 3, "2": 3, "3": 1}
    assert "flat/1 and flat/9 have the same start pose" in caplog.text


@pytest.mark.parametrize(
    ("metres_ahead", "kept"),
    [([1, 2, 3, 2, 1, 0], 6), ([1, 2, 3, 0], 0), ([1, 0, 1, 0], 0), ([1, 0, 2, 0, 1, 0], 0)],
)
def test_going_back_step_by_step_is_walking_and_in_one_jump_is_looking(metres_ahead, kept):
    jumps = [Jump(pose=(0.0, 0.0, -float(metres), 0.0, 0.0, 0.0, 1.0)) for metres in metres_ahead]
    events = without_looking(Pose((0.0, 0.0, 0.0), 0.0), jumps)
    assert sum(isinstance(event, Jump) for event in events) == kept


def test_a_walk_that_comes_full_circle_is_kept():
    start = Pose((0.0, 0.0, 0.0), 0.0)
    headings = [quarter * math.pi / 2 for quarter in (1, 2, 3, 0)]
    position, jumps = start.position, []
    for heading in headings:
        position = tuple(float(round(metres)) for metres in ahead(position, heading, 1))
        jumps.append(Jump(pose=(*position, *Pose(position, heading).rotation)))
    assert jumps[-1].body == start
    assert without_looking(start, jumps) == jumps
