"""Every command that reads a run reads a pack, and leaves it and its folder as they were."""

import json
import shutil
from pathlib import Path

import pytest

from objnav import read_run
from objnav.web.viewer.opened_run import OpenedRun
from tests.analysis.packing.helpers import editing_pack, objnav, pack
from tests.support import SAMPLE_INDEX, copy_sample


@pytest.fixture
def alone(random_pack, tmp_path, monkeypatch):
    """A copy of the pack in the working folder, which must hold nothing new afterwards."""
    monkeypatch.setenv("OBJNAV_CACHE", str(tmp_path / "cache"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    file = Path(shutil.copy(random_pack, "a.zip"))
    yield file
    assert list(Path().iterdir()) == [file]
    assert file.read_bytes() == random_pack.read_bytes()


def test_tables_are_those_of_the_folder(alone, random_run, tmp_path):
    for table in ("scores", "radii", "outcomes", "episodes"):
        of_folder = objnav("report", random_run, "--table", table, "--no-html").output
        assert objnav("report", alone, "--table", table).output == of_folder
    assert "Only A succeeds in 0 episodes, only B in 0" in objnav("compare", alone, random_run).output
    objnav("report", alone, "--html", tmp_path / "page.html")
    assert "storeys" in (tmp_path / "page.html").read_text()


def test_export_and_merge(alone, random_run, tmp_path):
    assert objnav("export", alone, "--format", "csv", "--out", alone).exit_code == 2
    objnav("export", alone, "--format", "csv", "--out", tmp_path / "a.csv")
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 31
    assert objnav("merge", alone, "--out", tmp_path / "run").exit_code == 0
    assert read_run(tmp_path / "run").episodes == read_run(random_run).episodes


def test_failed_in(alone, play, tmp_path):
    play("oracle", failed_in=alone, limit=1)
    assert "chosen episodes: failed in a.zip" in read_run(tmp_path / "run").summary["labels"]
    labels = read_run(pack(tmp_path / "run", tmp_path / "b.zip")).summary["labels"]
    assert "chosen episodes: failed in another run" in labels


@pytest.mark.slow
def test_a_diagnosis_is_found_again_by_the_report_and_the_viewer(alone):
    diagnosed = json.loads(objnav("diagnose", alone, "--json", "--workers", 2).stdout)
    assert len(diagnosed["episodes"]) == 30
    assert "never saw the goal" in objnav("report", alone, "--table", "causes").output
    viewer = OpenedRun(alone, None, None, "embedded", None)
    seen = next(each for each in diagnosed["episodes"] if each["goal_first_seen"] is not None)
    name = f"{seen['scene']}/{seen['episode_id']}"
    shown = viewer.episode(name)
    assert (shown["troubles"], shown["command"]) == ([], None)
    assert "outline" in viewer.frame(name, seen["goal_first_seen"])
    viewer.close()


@pytest.mark.slow
def test_video_of_a_seed(seeds_pack, tmp_path):
    pytest.importorskip("imageio_ffmpeg")
    file = Path(shutil.copy(seeds_pack, tmp_path))
    assert objnav("video", file / "seed-1", "flat/0", "--backend", "embedded").exit_code == 0
    assert (tmp_path / "seeds.zip-seed-1-videos/flat-0.mp4").is_file()


def test_a_pack_cannot_name_files_outside_the_data_root(random_pack, tmp_path):
    index = copy_sample(tmp_path / "outside") / SAMPLE_INDEX
    for dataset in (str(index), f"/../outside/{SAMPLE_INDEX}"):
        with editing_pack(random_pack, tmp_path / "a.zip") as documents:
            documents["run.json"]["data"]["dataset"] = dataset
            documents["run.json"]["launches"][0]["data_root"] = str(tmp_path / "outside")
        (tmp_path / "data").mkdir(exist_ok=True)
        done = objnav("verify", tmp_path / "a.zip", "--data-root", tmp_path / "data")
        assert (done.exit_code, "which is not under" in done.output) == (2, True)
