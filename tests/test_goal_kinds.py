"""GOAT-Bench and instance ImageNav work with every way of playing, and the commands that read a run."""

import csv
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from objnav import BatchAgent, Client, NavigationEnv, evaluate, read_run
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import CORPORA, SAMPLE_ROOT
from objnav.runs import load_run
from tests.agents.graphs.conftest import model  # noqa: F401
from tests.agents.graphs.helpers import node_of, probe_document, save, unwire, wire
from tests.running.recording.test_habitat import lab, recorded
from tests.support import DEVICE, run_objnav, skip_without_habitat

pytestmark = pytest.mark.slow
both_tasks = pytest.mark.parametrize("dataset", ["sample_goat", "sample_imagenav"])
REPOSITORY = Path(__file__).parents[1]


class EveryOtherGoal(BatchAgent):
    """Wins the first, third and fifth goal, and gives the others up at once."""

    def act_batch(self, observations):
        return [
            each.episode.task.closing_action if each.goal.index % 2 else each.oracle_action()
            for each in observations
        ]


class InHabitatsStyle:
    def reset(self):
        pass

    def act(self, observations):
        if "instance_imagegoal" in observations:
            assert observations["instance_imagegoal"].shape[2] == 3
            assert 60 <= observations["instance_imagegoal_hfov"][0] <= 120
            assert ("objectgoal" in observations, observations.get("goal_text")) == (False, None)
        else:
            assert observations["goal_text"]
        return {"action": "subtask_stop" if "current_subtask" in observations else "stop"}


@pytest.fixture(scope="module")
def mixed(shared_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    evaluate(f"{__file__}:EveryOtherGoal", servers=[shared_server("sample_goat")], out=folder)
    return folder


def table(*arguments):
    return list(csv.DictReader(io.StringIO(run_objnav("report", *arguments, "--format", "csv").stdout)))


@both_tasks
def test_the_oracle_wins_every_goal_and_the_run_verifies(dataset, backend, shared_server, tmp_path):
    summary = evaluate("oracle", servers=[shared_server(dataset, backend)], out=tmp_path)
    assert (summary["metrics"]["success"], summary["standard"]) == (1, True)
    assert verify(load_run(tmp_path)).is_whole
    assert not [file for file in tmp_path.rglob("*.*") if file.suffix in (".png", ".jpg")]


@both_tasks
def test_an_agent_in_habitats_style_gets_habitats_sensors(dataset, shared_server, tmp_path):
    summary = evaluate(f"{__file__}:InHabitatsStyle", servers=[shared_server(dataset)], limit=2, out=tmp_path)
    assert summary["errors"] == 0
    assert all(leg.closed for record in read_run(tmp_path).episodes for leg in record.legs)


@both_tasks
def test_gymnasium_gives_the_photograph_and_its_field_of_view(dataset, shared_server):
    with Client(shared_server(dataset)) as client:
        env = NavigationEnv(client)
        goal = env.reset(options={"episode": 0})[1]["goal"]
        while goal.kind != "image":
            goal = env.step(6)[4]["goal"]
    assert (goal.text, goal.image.dtype, 60 <= goal.hfov <= 120) == (None, np.uint8, True)


@pytest.mark.parametrize(("name", "answer"), [("goat", "SUBTASK_STOP"), ("imagenav", "STOP")])
def test_a_graph_reads_each_goal(name, answer, shared_server, model, tmp_path):  # noqa: F811
    document = json.loads(json.dumps(probe_document()).replace("env_objnav__", f"env_{name}__"))
    document["nodes"].append({"id": "goal", "type": f"env_{name}__observe_goal", "config": {}})
    unwire(document, "loop.init_object_category")
    wire(document, "reset.episode_id goal.trigger", "goal.kind loop.init_object_category")
    node_of(document, "parse")["config"]["choices"] += ",SUBTASK_STOP"
    model.say(answer)
    evaluate(
        save(document, tmp_path), servers=[shared_server(f"sample_{name}")], limit=1, out=tmp_path / "run"
    )
    (record,) = read_run(tmp_path / "run").episodes
    assert (record.status, [leg.closed for leg in record.legs]) == ("ok", [True] * len(record.goals))


def test_scores_are_given_by_episode_and_pooled_over_goals(mixed):
    records = read_run(mixed).episodes
    legs = [leg for record in records for leg in record.legs]
    pooled = {row["group"]: row for row in table(mixed, "--table", "goals")}
    for group, members in {
        "all goals": legs,
        "without repeats": [leg for leg in legs if not leg.is_repeat],
        "image goals": [leg for leg in legs if leg.kind == "image"],
        "goal 2": [record.legs[1] for record in records],
    }.items():
        assert int(pooled[group]["goals"]) == len(members)
        assert float(pooled[group]["spl"]) == pytest.approx(
            np.mean([leg.metrics["spl"] for leg in members]), abs=1e-4
        )
    assert int(pooled["without repeats"]["goals"]) < len(legs)
    printed = run_objnav("report", mixed).stdout
    assert all(text in printed for text in ("Partial success", "Composite SPL", "without repeats"))
    assert "without repeats" in (mixed / "report.html").read_text()
    assert "Partial success" in run_objnav("report", mixed, "--table", "paper").stdout


def test_audit_counts_the_repeats_that_a_run_has(mixed):
    found = json.loads(run_objnav("audit", "sample_goat", "--json").stdout)
    legs = [leg for record in read_run(mixed).episodes for leg in record.legs]
    assert (found["goals"], found["success_ceiling"]) == (len(legs), 1)
    assert sum(found["goals_won_by_standing_still"].values()) == sum(leg.is_repeat for leg in legs)


def test_hiding_a_repeat_fails_verification(mixed, tmp_path):
    file = shutil.copytree(mixed, tmp_path / "run") / "episodes.jsonl"
    file.write_text(file.read_text().replace('"is_repeat":true', '"is_repeat":false', 1))
    assert "is_repeat" in run_objnav("verify", file.parent).stdout


def test_every_goal_that_was_lost_is_diagnosed(mixed, tmp_path):
    folder = shutil.copytree(mixed, tmp_path / "run")
    episodes = json.loads(run_objnav("diagnose", folder, "--json").stdout)["episodes"]
    for episode, record in zip(episodes, read_run(folder).episodes):
        lost = [index for index, leg in enumerate(record.legs) if not leg.metrics["success"]]
        assert [each["goal_index"] for each in (episode, *episode["later_goals"])] == (
            lost or [len(record.legs) - 1]
        )
    lost_goals = sum(int(row["lost_goals"]) for row in table(folder, "--table", "causes"))
    assert lost_goals == sum(
        not leg.metrics["success"] for each in read_run(folder).episodes for leg in each.legs
    )


def test_a_video_shows_each_goal_in_its_turn(mixed, backend, tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    skip_without_habitat(backend)
    done = run_objnav("video", mixed, "flat/0", "--out", tmp_path, "--backend", backend, "--gpu", DEVICE)
    assert done.returncode == 0, done.stderr
    reader = ffmpeg.read_frames(str(tmp_path / "flat-0.mp4"))
    width, height = next(reader)["size"]
    panels = [
        np.frombuffer(frame, np.uint8).reshape(height, width, 3)[100:550, 30:480].mean() for frame in reader
    ]
    for leg in read_run(mixed).episodes[0].legs:
        assert (panels[leg.first_action] < 230) == (leg.kind == "image")  # words are on white


@pytest.mark.habitat
@both_tasks
def test_the_benchmarks_own_environment_is_recorded_and_verifies(dataset, tmp_path):
    arguments = [CORPORA[dataset].index_file(SAMPLE_ROOT, "val"), SAMPLE_ROOT / "scene_datasets", tmp_path]
    if dataset == "sample_goat":
        checkout = os.environ.get("OBJNAV_TEST_GOAT") or pytest.skip(
            "needs GOAT's code: set $OBJNAV_TEST_GOAT"
        )
        arguments += ["--goat", checkout]
    command = [
        lab("0.2"),
        "-m",
        "scripts.reference.record_instances",
        *arguments,
        "--traces",
        3,
        "--photos",
        0,
    ]
    run, _ = recorded(tmp_path, command, "--dataset", dataset, PYTHONPATH=str(REPOSITORY))
    assert (run.summary["episodes"], run.summary["errors"], run.summary["deviations"]) == (3, 0, {})
    for record in run.episodes():
        theirs = record.watched.metrics
        assert {"spl", "composite_spl"} & theirs.keys()
        assert theirs == pytest.approx({name: record.metrics[name] for name in theirs}, abs=1e-3)
    assert not run_objnav("verify", run.folder).returncode
