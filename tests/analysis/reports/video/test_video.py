import sys

import numpy as np
import pytest

from objnav.analysis.replay.replayers import open_replayer
from objnav.analysis.replay.run_data import RunData
from objnav.analysis.reports.video.mp4 import choose, write_videos
from objnav.benchmarks.tasks import Action
from objnav.core.errors import DataError, InputError
from tests.analysis.reports.helpers import give_up, lines, oracle, play
from tests.support import SAMPLE_INDEX, copy_sample, skip_without_habitat


def turning_freely(live):
    for angle in (0.4, -1.1):
        live.step(Action.FORWARD, angle)
    live.step(Action.LEFT)
    live.step(Action.STOP)


def test_a_video_has_a_frame_for_each_action(tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    run = play(tmp_path / "run", oracle, only=[6, 7])
    (file,) = write_videos(run, {"flat/7"}, tmp_path / "videos", fps=4)
    assert list((tmp_path / "videos").iterdir()) == [file] == [tmp_path / "videos" / "flat-7.mp4"]
    reader = ffmpeg.read_frames(str(file))
    width, height = next(reader)["size"]
    frames = [np.frombuffer(frame, np.uint8).reshape(height, width, 3).astype(int) for frame in reader]
    assert len(frames) == 1 + len(lines(run)[1]["actions"]) + 4
    for rgb_depth_or_map in np.array_split(abs(frames[0] - frames[-1])[100:-50], 3, axis=1):
        assert (rgb_depth_or_map > 40).sum() > 300


@pytest.mark.parametrize(("dataset", "policy"), [("sample", oracle), ("sample_vln", turning_freely)])
def test_the_views_retrace_the_record(tmp_path, backend, dataset, policy):
    skip_without_habitat(backend, dataset)
    run = play(tmp_path, policy, dataset=dataset, only=[7], overrides={"rgb_width": 64, "rgb_height": 48})
    (record,) = run.episodes()
    with open_replayer(RunData(run), backend, "cpu") as replayer:
        moments, frames = zip(*replayer.views(record))
    assert [moment.action for moment in moments] == [None, *record.actions]
    assert moments[-1].pose.position == pytest.approx(record.final_pose["position"], abs=1e-3)
    assert frames[-1].rgb.shape == (48, 64, 3)
    assert 1 < frames[0].depth.max() <= run.task.max_depth


def test_failures_leave_out_successes_and_errors(mixed_run, troubled_run):
    lost = {f"{r['scene']}/{r['episode_id']}" for r in lines(mixed_run) if not r["metrics"]["success"]}
    assert choose(mixed_run, ["flat/0"], failures=True) == lost | {"flat/0"}
    assert choose(troubled_run, [], failures=True) == set()


@pytest.mark.parametrize(("name", "message"), [("7", "The nearest: scan/7"), ("flat/3", "never started")])
def test_an_episode_that_cannot_be_filmed_is_refused(troubled_run, name, message):
    with pytest.raises(InputError, match=message):
        choose(troubled_run, [name], failures=False)


def test_the_missing_extra_is_named(tmp_path, oracle_run, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(InputError, match="-m pip install 'imageio-ffmpeg"):
        next(write_videos(oracle_run, {"flat/0"}, tmp_path))


def test_another_scene_under_the_same_name_is_refused(tmp_path):
    pytest.importorskip("imageio_ffmpeg")
    scenes = copy_sample(tmp_path / "data") / "scene_datasets/reference"
    run = play(tmp_path / "run", give_up, dataset=tmp_path / "data" / SAMPLE_INDEX, only=[0])
    (scenes / "scan/scan.glb").replace(scenes / "flat/flat.glb")
    with pytest.raises(DataError, match="is not the scene"):
        next(write_videos(run, {"flat/0"}, tmp_path / "videos"))
    assert not (tmp_path / "videos").exists()
