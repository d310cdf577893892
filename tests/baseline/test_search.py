"""All but the models, so none of this needs torch."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import objnav.baseline
from objnav import Goal, evaluate, read_run
from objnav.baseline import Baseline
from objnav.baseline.detection import Detection, SemanticDetector
from objnav.baseline.perception.words import subject_of
from objnav.sim.navmesh.files import read_navmesh
from tests import real_scan
from tests.support import real_scans, run_objnav

NO_MODELS = {"detector": "semantic"}
NO_MODELS_FLAGS = ("--agent-arg", "detector=semantic")
ONE_EPISODE = ("--backend", "embedded", "--episode", "flat/0")


class FooledOnce(SemanticDetector):
    """Is sure, in its first view, that whatever is ahead is the goal."""

    def detect(self, observation, goal):
        if observation.step_count == 0:
            return [Detection((220, 140, 420, 340), 1.0)]
        return super().detect(observation, goal)


@pytest.fixture
def play(shared_server, tmp_path):
    def on_shared_server(agent, **arguments):
        evaluate(agent, servers=[shared_server()], out=tmp_path / "run", **arguments)
        return read_run(tmp_path / "run")

    return on_shared_server


@pytest.mark.slow
def test_it_finds_the_goals_of_the_sample_and_draws_what_it_saw(play):
    run = play("baseline", agent_args=NO_MODELS, scenes=["flat"])
    assert run.summary["metrics"]["success"] >= 0.9
    assert run.summary["metrics"]["spl"] > 0.4
    assert {aid for record in run.episodes for aid in record.aids} == {"semantic"}
    assert {note["name"] for note in run.notes("flat", "0") if note["kind"] == "image"} == {
        "map",
        "detections",
    }


@pytest.mark.slow
def test_one_sure_detection_does_not_convince_it(play):
    run = play(Baseline(FooledOnce(), vlm=None), episodes=["flat/0", "flat/1"])
    assert run.summary["metrics"]["success"] == 1


@pytest.mark.slow
def test_it_reads_the_body_and_the_cameras_from_the_task(tmp_path):
    settings = (
        "camera_pitch=-15 camera_height=1.2 body_height=1.3 turn_angle=15 depth_width=320 depth_height=240"
    )
    flags = [word for setting in settings.split() for word in ("--set", setting)]
    run_objnav(
        "eval", "--agent", "baseline", *NO_MODELS_FLAGS, *ONE_EPISODE, *flags, "--out", tmp_path / "run"
    )
    assert read_run(tmp_path / "run").summary["metrics"]["success"] == 1


@pytest.mark.slow
def test_a_copy_of_its_folder_is_an_agent(tmp_path):
    shutil.copytree(Path(objnav.baseline.__file__).parent, tmp_path / "mine")
    run_objnav(
        "eval", "--agent", "mine:Baseline", *NO_MODELS_FLAGS, *ONE_EPISODE, "--out", "run", cwd=tmp_path
    )
    run = read_run(tmp_path / "run")
    assert (run.summary["metrics"]["success"], run.header["agent"]["kind"]) == (1, "class")


class Blind:
    def detect(self, observation, goal):
        return []


@pytest.mark.slow
def test_it_maps_a_real_scanned_room_and_crosses_it(tmp_path):
    agent = Baseline(Blind(), vlm=None)
    evaluate(agent, real_scan.lay_out(tmp_path), backend="embedded", out=tmp_path / "run")
    records = read_run(tmp_path / "run").episodes
    assert all(record.terminated and "collisions" not in record.counters for record in records)
    start, end = records[-1].path[0], records[-1].path[-1]
    assert math.dist(start, end) > 1.5  # the room's floor is about 2 m across

    walkable = read_navmesh(real_scans() / "room.basis.objectnav.navmesh").triangles().mean(axis=1)
    right, _, back = (walkable[abs(walkable[:, 1] - start[1]) < 0.1] - start).T
    floor = agent._search.floor.map
    cells = floor.cells(np.stack([-back, -right], axis=1))
    assert (floor.layers.seen & ~floor.layers.obstacle)[cells].mean() > 0.9


def test_without_its_packages_it_names_the_extra(tmp_path):
    (tmp_path / "torch.py").write_text("import a_package_that_is_missing")
    done = run_objnav("eval", "--agent", "baseline", *ONE_EPISODE, "--out", "run", cwd=tmp_path)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "-m pip install protobuf 'scikit-image" in done.stderr


def test_it_refuses_a_route_to_follow(shared_server, tmp_path):
    evaluate("baseline", agent_args=NO_MODELS, servers=[shared_server("sample_vln")], limit=1, out=tmp_path)
    assert "The baseline looks for objects" in read_run(tmp_path).episodes[0].error


@pytest.mark.parametrize(
    ("description", "subject"),
    [
        ("The tall white refrigerator, which is next to the stove", "tall white refrigerator"),
        ("tv stand in the living room", "tv stand"),
        ("ottoman", "ottoman"),
    ],
)
def test_a_description_is_about_its_first_noun(description, subject):
    assert subject_of(Goal("description", description)) == subject


def test_without_its_vlm_it_refuses_a_photograph(shared_server, tmp_path):
    evaluate(
        "baseline", agent_args=NO_MODELS, servers=[shared_server("sample_imagenav")], limit=1, out=tmp_path
    )
    assert "needs its vlm" in read_run(tmp_path).episodes[0].error
