"""A task with three goals, installed from one file, works everywhere with no edit to objnav."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT
from tests.plugins.helpers import HERE, PHOTO_SHAPE, install_tour, with_path, write_tours
from tests.running.evaluation.helpers import editing
from tests.support import DEVICE, run_objnav, skip_without_habitat

pytestmark = pytest.mark.slow

GYM = """
import sys, objnav
with objnav.LocalServer(sys.argv[1], data_root=sys.argv[2], backend="embedded") as server:
    env = objnav.NavigationEnv(server.url)
    observation, info = env.reset()
    assert observation in env.observation_space and env.action_space.contains(6)
    kinds = [info["goal"].kind] + [env.step(6)[4]["goal"].kind for _ in range(2)]
    print(*kinds, env.step(6)[2])
"""


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tour")
    site, episodes = install_tour(folder / "site"), write_tours(folder / "tours.json.gz")

    def run(*arguments, status=0, sites=(site,)):
        done = run_objnav(*arguments, cwd=folder, env=with_path(*sites))
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
        return done.stdout + done.stderr

    def evaluate(agent, out, *options, backend="embedded", **how):
        agent = agent if agent == "oracle" else f"{HERE / 'tourists.py'}:{agent}"
        data = ("--dataset", episodes, "--data-root", SAMPLE_ROOT, "--backend", backend, "--gpu", DEVICE)
        return run("eval", "--agent", agent, "--out", out, *data, *options, **how)

    def records(out):
        return [json.loads(line) for line in (folder / out / "episodes.jsonl").read_text().splitlines()]

    printed = evaluate("Tourist", "tourist")
    return SimpleNamespace(
        folder=folder,
        site=site,
        episodes=episodes,
        run=run,
        evaluate=evaluate,
        records=records,
        printed=printed,
    )


def test_each_goal_has_its_part_of_the_record(tour):
    for record in tour.records("tourist"):
        first, second, third = legs = record["legs"]
        assert (record["status"], record["terminated"]) == ("ok", True), record["error"]
        assert [(leg["kind"], leg["closed"], leg["metrics"]["success"]) for leg in legs] == [
            ("category", True, 1),
            ("description", True, 0),
            ("image", True, 1),
        ]
        assert [leg["first_action"] for leg in legs] == [0, first["steps"], first["steps"] + 2]
        assert sum(leg["steps"] for leg in legs) == len(record["actions"])
        assert (record["turns"], record["lengths"]) == ([[first["steps"], 2.5]], [[first["steps"], 0.37]])
        assert (record["metrics"]["success"], record["metrics"]["share_won"]) == (0, pytest.approx(2 / 3))
        assert record["metrics"]["spl"] == pytest.approx(sum(leg["metrics"]["spl"] for leg in legs) / 3)
        assert third["metrics"]["spl"] > 0.7 > second["metrics"]["spl"]


def test_the_agent_is_given_each_goal_in_its_turn(tour):
    notes = json.loads((tour.folder / "tourist/notes/flat.0.json").read_text())["notes"]
    assert [note["value"] for note in notes if note["kind"] == "text"] == [
        "0 category chair False",
        "1 description the <b>quiet</b> corner False",
        f"2 image None {PHOTO_SHAPE}",
    ]
    assert tour.records("tourist")[0]["counters"]["photo_contrast"] > 5


def test_it_is_verified_and_reported(tour):
    verdict = json.loads(tour.run("verify", "tourist", "--strict", "--json"))
    assert verdict["scores"]["metrics"]["share_won"] == pytest.approx(2 / 3)
    assert verdict["plugins"] == [{"kind": "task", "name": "tour", "package": "tour", "version": "1.0"}]
    assert "Goals won" in tour.printed
    assert "chair → the <b>quiet</b> corner → (image)" in tour.run("report", "tourist", "--table", "episodes")
    page = (tour.folder / "tourist/report.html").read_text()
    assert ("Goals won" in page, "Tour" in page, "<b>quiet" in page) == (True, True, False)


def test_habitat_plays_it_alike_and_each_backend_verifies_the_others_run(tour):
    skip_without_habitat()
    tour.evaluate("Tourist", "on-habitat", backend="habitat")
    for theirs, ours in zip(tour.records("on-habitat"), tour.records("tourist")):
        assert (theirs["actions"], theirs["lengths"]) == (ours["actions"], ours["lengths"])
        assert theirs["metrics"] == pytest.approx(ours["metrics"], abs=1e-4)
        assert theirs["counters"] == pytest.approx(ours["counters"], abs=0.5)
    tour.run("verify", "on-habitat", "--strict")
    tour.run("verify", "tourist", "--strict", "--backend", "habitat", "--gpu", DEVICE)


@pytest.mark.parametrize(
    ("agent", "options", "status", "opened", "closed"),
    [
        ("oracle", (), "ok", 3, 3),
        ("Quitter", (), "ok", 2, 1),
        ("Tourist", ("--max-steps", 3), "ok", 1, 0),
        ("Breaker", (), "agent_error", 2, 1),
    ],
)
def test_an_episode_can_end_at_any_goal(tour, agent, options, status, opened, closed):
    out = f"ending-{agent}"
    tour.evaluate(agent, out, "--limit", 1, *options, status=0 if status == "ok" else 1)
    (record,) = tour.records(out)
    legs = record["legs"]
    assert (record["status"], len(legs)) == (status, 3)
    assert sum(leg["first_action"] is not None for leg in legs) == opened
    assert sum(leg["closed"] for leg in legs) == closed
    assert record["metrics"]["share_won"] == pytest.approx(closed / 3 if status == "ok" else 0)
    tour.run("verify", out, "--strict")


FORGERIES = {
    "a won goal": (lambda record: record["legs"][1]["metrics"].update(success=1.0), "leg 1: success"),
    "another boundary": (lambda record: record["legs"][1].update(steps=3), "leg 1: steps"),
    "another goal": (lambda record: record["legs"][0].update(text="bed"), "leg 0: text"),
    "a goal fewer": (lambda record: record["legs"].pop(1), "2 legs"),
    "a shorter move": (lambda record: record["lengths"][0].__setitem__(1, 0.01), "where the actions lead"),
    "a move backwards": (lambda record: record["lengths"][0].__setitem__(1, -1.0), "no move of -1.0 m"),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_part_fails(tour, tmp_path, forgery):
    forge, complaint = FORGERIES[forgery]
    copy = shutil.copytree(tour.folder / "tourist", tmp_path / "run")
    with editing(copy / "episodes.jsonl") as lines:
        forge(lines[0])
    assert complaint in tour.run("verify", copy, status=1)


def test_without_the_plug_in_a_command_says_what_to_install_and_imports_nothing(tour, tmp_path):
    assert "install the package tour==1.0" in tour.run("verify", "tourist", status=2, sites=())
    (tmp_path / "tour.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    assert "install the package tour==1.0" in tour.run("report", "tourist", status=2, sites=[tmp_path])
    assert not (tmp_path / "imported").exists()


def test_another_version_of_the_plug_in_is_named_and_cannot_continue_the_run(tour, tmp_path):
    newer = [install_tour(tmp_path, version="2.0")]
    assert "played with tour 1.0, and replayed with tour 2.0" in tour.run("verify", "tourist", sites=newer)
    assert 'plugins.tour was "1.0", now "2.0"' in tour.evaluate("Tourist", "tourist", status=2, sites=newer)


def test_gymnasium_gives_the_current_goal(tour, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", with_path(tour.site)["PYTHONPATH"])
    printed = subprocess.check_output([sys.executable, "-c", GYM, tour.episodes, SAMPLE_ROOT], text=True)
    assert printed.split() == ["category", "description", "image", "True"]


def test_the_first_goal_that_was_lost_is_diagnosed(tour):
    shutil.copytree(tour.folder / "tourist", tour.folder / "diagnosed")
    document = json.JSONDecoder().raw_decode(tour.run("diagnose", "diagnosed", "--json"))[0]
    for episode, record in zip(document["episodes"], tour.records("tourist")):
        leg = record["legs"][1]
        assert (episode["goal_index"], episode["goal"], episode["approximate"]) == (1, leg["text"], True)
        steps = [step for span in episode["goal_visible"] for step in span]
        assert all(0 <= step - leg["first_action"] <= leg["steps"] for step in steps)
    assert len(document["episodes"]) == len(tour.records("tourist"))
