"""Both backends render any camera at any pose, and move by any length, as habitat does."""

import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from objnav.benchmarks.tasks import Action
from objnav.core.cameras import Camera, CameraView
from objnav.serving.plan import command_in, habitat_python
from tests.sim.backends.scripted_views import VIEWS, start, take_views
from tests.support import TASKS, skip_without_habitat


@pytest.fixture
def live():
    return start("sample", "embedded")


def test_a_view_from_the_agents_camera_is_its_frame(live):
    live.step(Action.LEFT)
    live.step(Action.LOOK_DOWN)
    eye = live.pose.raised(live.task.camera_height)
    rgb, _ = live.backend.render_view(CameraView(live.task.rgb_camera, eye.position, eye.rotation))
    assert np.abs(rgb.astype(int) - live.frame().rgb).mean() < 0.01


def test_a_rolled_camera_gives_a_turned_picture(live):
    position, half = live.pose.raised(1).position, math.sqrt(0.5)
    level, rolled = (
        live.backend.render_view(CameraView(Camera(64, 64, 90), position, rotation)).depth
        for rotation in ((0, 0, 0, 1), (0, 0, half, half))
    )
    assert level.std() > 0.05
    assert np.abs(np.rot90(level, -1) - rolled).mean() < 0.01


def test_a_move_of_the_usual_length_is_a_forward(live):
    other = start("sample", "embedded")
    for _ in range(30):
        assert live.step(Action.FORWARD, length=0.25) == other.step(Action.FORWARD)
    assert live.pose == other.pose
    assert live.trajectory().collisions


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["sample", "sample_vln"])
def test_habitat_gives_the_same_views_and_poses(tmp_path, dataset):
    skip_without_habitat(dataset=dataset)
    python = habitat_python(TASKS["objectnav" if dataset == "sample" else "r2r"])
    command = command_in(python, "scripted_views", dataset, str(tmp_path / "habitat.npz"))
    done = subprocess.run(
        command, env={**os.environ, "PYTHONPATH": str(Path(__file__).parent)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    theirs, ours = np.load(tmp_path / "habitat.npz"), take_views(start(dataset, "embedded"))
    assert np.abs(theirs["poses"] - ours["poses"]).max() < 1e-5
    for number in range(len(VIEWS)):
        assert ours[f"rgb{number}"].std() > 5
        assert np.abs(theirs[f"rgb{number}"].astype(int) - ours[f"rgb{number}"]).mean() < 2
        assert np.mean(np.abs(theirs[f"depth{number}"] - ours[f"depth{number}"]) > 0.01) < 0.01
    assert np.array_equal(theirs["own_before"], theirs["own_after"])
