"""Recording real habitat. $OBJNAV_TEST_LABS lists further interpreters with habitat-lab, as PATH does."""

import functools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from objnav import Action, Client
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.runs import load_run
from objnav.serving.plan import habitat_python
from tests.agents.helpers import play
from tests.support import DEVICE, TASKS, run_objnav

pytestmark = [pytest.mark.slow, pytest.mark.habitat]

THEIR_CODE = Path(__file__).with_name("their_code.py")
_HAS_LAB = "import importlib.util as u; print(bool(u.find_spec('habitat')))"
_ABOUT = (
    "import habitat, importlib.util as u; print(habitat.__version__, bool(u.find_spec('habitat_baselines')))"
)


@functools.lru_cache
def labs():
    pythons = [habitat_python(TASKS["objectnav"]), *os.environ.get("OBJNAV_TEST_LABS", "").split(os.pathsep)]
    found = {}
    for python in filter(None, pythons):
        if subprocess.check_output([python, "-c", _HAS_LAB], text=True).strip() == "False":
            continue
        version, has_baselines = subprocess.check_output([python, "-c", _ABOUT], text=True).split()[-2:]
        found.setdefault(version[:3], python)
        if has_baselines == "True":
            found[f"{version[:3]} with habitat-baselines"] = python
    return found


def lab(version):
    return labs().get(version) or pytest.skip(f"needs habitat-lab {version}: see $OBJNAV_TEST_LABS")


def their(version, scenario, *overrides):
    return [lab(version), THEIR_CODE, scenario, SAMPLE_ROOT, *overrides]


def recorded(folder, command, *options, **env):
    done = run_objnav("record", "--out", "run", *options, "--", *command, cwd=folder, env=env)
    assert done.returncode == 0, done.stderr
    return load_run(folder / "run"), done.stdout


def verifies(run):
    return run_objnav("verify", run.folder, "--strict").returncode == 0


@pytest.mark.parametrize("version", ["0.1", "0.2", "0.3"])
def test_a_plain_loop_plays_as_it_does_alone_and_gets_its_own_scores(tmp_path, version):
    command = their(version, "plain")
    run, printed = recorded(tmp_path, command, EPISODES="12")
    assert printed == subprocess.check_output(command, env={**os.environ, "EPISODES": "12"}, text=True)
    told = [json.loads(line) for line in printed.splitlines()]
    assert len(told) == run.summary["episodes"] == 12
    for theirs, record in zip(told, run.episodes()):
        assert (list(record.key), record.actions) == (theirs["key"], theirs["actions"])
        for name in theirs["metrics"].keys() & record.metrics.keys():
            assert record.metrics[name] == pytest.approx(theirs["metrics"][name], abs=1e-4)
    assert run.summary["deviations"].keys() - {"navmesh_rules"} == (
        {"simulator"} if version == "0.3" else set()
    )
    assert (run.summary["aids"], verifies(run)) == ({}, True)
    assert "numpy-quaternion" in run.header["launches"][0]["packages"]  # theirs, and not ours


def test_a_method_may_have_files_named_like_objnav(tmp_path):
    for name in ("agent", "env", "simulator"):  # InstructNav has the first
        (tmp_path / f"objnav_{name}.py").write_text("raise ImportError")
    run, _ = recorded(tmp_path, their("0.2", "plain"), EPISODES="1", PYTHONPATH=str(tmp_path))
    assert run.summary["episodes"] == 1


@pytest.mark.parametrize("version", ["0.1", "0.2", "0.3"])
def test_benchmark(tmp_path, version):
    run, printed = recorded(tmp_path, their(version, "benchmark"))
    distance = json.loads(printed)["distance_to_goal"]
    assert run.summary["metrics"]["distance_to_goal"] == pytest.approx(distance, abs=1e-4)
    assert (run.summary["episodes"], verifies(run)) == (3, True)


@pytest.mark.parametrize("version", ["0.2", "0.3"])
def test_a_vector_of_two_without_the_episodes_that_its_workers_only_load(tmp_path, version):
    run, _ = recorded(tmp_path, their(version, "vector"))
    assert sorted((record.scene, record.actions) for record in run.episodes()) == [
        (scene, [1, 2, 1, 0]) for scene in ("flat", "scan") for _ in range(3)
    ]
    assert (run.summary["aids"], verifies(run)) == ({}, True)


def test_the_evaluation_of_habitat_baselines(tmp_path):
    settings = {
        "habitat.dataset.data_path": f"'{SAMPLE_ROOT}/datasets/objectnav/reference/v1/val/val.json.gz'",
        "habitat.dataset.scenes_dir": SAMPLE_ROOT / "scene_datasets",
        "habitat.simulator.habitat_sim_v0.gpu_device_id": -1 if DEVICE == "cpu" else DEVICE,
        "habitat_baselines.num_environments": 2,
    }
    python = labs().get("0.2 with habitat-baselines")
    if not python:
        pytest.skip("needs habitat-baselines 0.2: see $OBJNAV_TEST_LABS")
    command = [python, "-m", "habitat_baselines.run"]
    command += [
        "--config-name=objectnav/ddppo_objectnav_hm3d.yaml",
        *(f"{k}={v}" for k, v in settings.items()),
    ]

    def with_options(options):
        return [*command, *(f"habitat_baselines.{option}" for option in options.split())]

    untrained = (
        "trainer_name=ppo num_updates=1 num_checkpoints=1 rl.ppo.num_steps=2 rl.ppo.lr=0 rl.ppo.ppo_epoch=1"
    )
    subprocess.run(with_options(untrained), cwd=tmp_path, check=True)
    evaluation = "evaluate=True eval_ckpt_path_dir=data/new_checkpoints/latest.pth eval.video_option=[]"
    run, _ = recorded(tmp_path, with_options(f"{evaluation} load_resume_state_config=False"))
    assert (run.summary["complete"], run.summary["errors"], run.summary["standard"]) == (True, 0, True)
    assert (run.tally.marks(), verifies(run)) == (["recorded"], True)


def test_the_free_turns_of_a_waypoint_method_replay(tmp_path):
    run, printed = recorded(tmp_path, their("0.1", "waypoints"))
    distances = {
        tuple(told["key"]): told["metrics"]["distance_to_goal"]
        for told in map(json.loads, printed.splitlines())
    }
    assert {r.key: r.metrics["distance_to_goal"] for r in run.episodes()} == pytest.approx(
        distances, abs=1e-3
    )
    assert {len(record.turns) for record in run.episodes()} == {12}
    assert (run.summary["aids"], verifies(run)) == ({"panorama": 15, "world_pose": 15}, True)
    assert verify(run, backend="habitat", gpu=DEVICE).faults == []


@pytest.mark.parametrize("version", ["0.2", "0.3"])
def test_each_kind_of_trouble(tmp_path, version):
    run, _ = recorded(tmp_path, their(version, "trouble"))
    statuses = [record.status for record in sorted(run.episodes(), key=lambda record: record.key)]
    assert " ".join(statuses) == "ok skipped ok ok unreplayable ok ok unreplayable unreplayable"
    assert len(verify(run).faults) == 3


@pytest.mark.parametrize(
    ("reads", "aids"),
    [("position", {"map": 2}), ("at_reset", {"map": 2}), ("distance", {"early_metrics": 2}), ("count", {})],
)
@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_a_sensor_that_reads_the_goal_is_an_aid(tmp_path, version, reads, aids):
    run, _ = recorded(tmp_path, their(version, "own_sensor"), READS=reads)
    assert (run.summary["aids"], verifies(run)) == (aids, True)


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_a_loop_that_moves_its_agent_itself_and_never_steps(tmp_path, version):
    settings = ("--set", "free_moves=true", "--set", "stop_required=false")
    run, _ = recorded(tmp_path, their(version, "along_the_path"), *settings)
    assert (run.summary["episodes"], run.summary["metrics"]["success"], verifies(run)) == (4, 1, True)
    assert run.summary["metrics"]["spl"] == pytest.approx(1, abs=0.01)
    assert verify(run, backend="habitat", gpu=DEVICE).faults == []


def test_a_run_with_a_thousand_collisions_on_the_newest_simulator_verifies(tmp_path):
    run, _ = recorded(tmp_path, their("0.3", "bumping"))
    assert sum(len(record.collisions) for record in run.episodes()) > 1000
    assert (run.summary["errors"], verifies(run)) == (0, True)


def test_settings_come_from_the_live_config(tmp_path):
    agent = "simulator.agents.main_agent"
    overrides = {
        "simulator.turn_angle=10": {"turn_angle": 10},
        "simulator.tilt_angle=15": {"tilt_angle": 15},
        "simulator.forward_step_size=0.3": {"forward_step": 0.3},
        "simulator.habitat_sim_v0.allow_sliding=True": {"sliding": True},
        "environment.max_episode_steps=20": {"max_steps": 20},
        "task.measurements.success.success_distance=0.2": {"success_radius": 0.2},
        f"{agent}.radius=0.1": {"body_radius": 0.1},
        f"{agent}.sim_sensors.rgb_sensor.width=320": {"rgb_width": 320},
        f"{agent}.sim_sensors.depth_sensor.hfov=90": {"depth_hfov": 90},
        f"{agent}.sim_sensors.depth_sensor.min_depth=0": {"min_depth": 0},
    }
    run, _ = recorded(tmp_path, their("0.2", "plain", *overrides), EPISODES="2")
    assert run.summary["deviations"] == {
        name: value for each in overrides.values() for name, value in each.items()
    }
    assert (run.summary["errors"], verifies(run)) == (0, True)


def test_a_navmesh_of_its_own_is_walked_on_and_labelled(tmp_path):
    run, _ = recorded(tmp_path, their("0.2", "other_navmesh"))
    assert run.summary["deviations"].keys() == {"navmesh", "navmesh_climb"}
    assert (run.summary["errors"], verifies(run)) == (0, True)


def test_the_finished_episodes_outlive_a_kill_of_every_process(tmp_path):
    command = [sys.executable, "-m", "objnav", "record", "--out", tmp_path, "--", *their("0.2", "killed")]
    assert subprocess.run(command, start_new_session=True, timeout=300).returncode == -signal.SIGKILL
    assert run_objnav("record", "--out", tmp_path).returncode == 0
    run = load_run(tmp_path)
    assert ([record.status for record in run.episodes()], verifies(run)) == (
        ["ok", "ok", "interrupted"],
        True,
    )


def test_a_fault_in_the_hook_stops_only_the_hook(tmp_path):
    done = run_objnav(
        "record", "--out", tmp_path, "--", *their("0.2", "without_journal"), env={"EPISODES": "2"}
    )
    assert (done.returncode, len(done.stdout.splitlines()), done.stderr.count("stopped watching")) == (
        0,
        2,
        1,
    )


def test_an_agent_in_habitats_style_is_given_what_stock_habitat_gives(tmp_path, shared_server):
    told = json.loads(subprocess.check_output(their("0.2", "senses"), cwd=tmp_path))
    seen = []

    class Theirs:
        def reset(self):
            self.script = iter([Action.LEFT, Action.FORWARD, Action.RIGHT, Action.STOP])

        def act(self, observations):
            seen.append(observations)
            return next(self.script)

    with Client(shared_server("sample", "habitat")) as client:
        play(client, Theirs(), told["key"])
    stock = np.load(tmp_path / "senses.npz")
    assert {name: (v.shape, v.dtype) for name, v in seen[-1].items()} == {
        n: (v.shape, v.dtype) for n, v in stock.items()
    }
    for name, value in stock.items():
        np.testing.assert_allclose(seen[-1][name], value, atol=1e-5)
