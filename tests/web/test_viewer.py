"""`objnav view`, driven in Chromium."""

import base64
import contextlib
import io
import json
import shlex
import shutil

import numpy as np
import pytest
import requests
from PIL import Image

from objnav import Action, evaluate, read_run
from objnav.analysis.replay.frame_reader import FrameReader
from objnav.analysis.replay.run_data import RunData
from objnav.benchmarks.episodes import EpisodeKey
from objnav.benchmarks.tasks.corpus import SAMPLE_ROOT
from objnav.runs import load_run
from objnav.web.viewer.rerun import rerun_command
from tests.agents.graphs.helpers import CAPTION
from tests.analysis.diagnosis.scripts import diagnosed, play_failures
from tests.analysis.reports.helpers import MARKUP, give_up, lines, oracle, play, repeating
from tests.browser import page  # noqa: F401
from tests.plugins.helpers import HERE as PLUGINS
from tests.plugins.helpers import PHOTO_SHAPE, install_tour, with_path, write_tours
from tests.running.evaluation.helpers import NOTING, results
from tests.support import SAMPLE_INDEX, copy_sample, run_objnav, skip_without_habitat
from tests.web.test_page import ui  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def noted(shared_server, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("noted"), {"say": MARKUP, "fails_in": 1}
    chosen = ["flat/0", "flat/1", "flat/3", "scan/8"]
    evaluate(
        f"{NOTING}:Noting",
        agent_args=settings,
        episodes=chosen,
        servers=[shared_server()],
        name=MARKUP,
        out=folder,
    )
    return folder


def pixels(url):
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))), float)


def test_an_episode_is_found_stepped_through_and_linked_to(ui, start_ui, noted, client):  # noqa: F811
    url = start_ui(noted, command="view")
    ui.load(url)
    ui["#shown"].to_have_text("1–4 of 4")
    ui.tab.select_option("[name=category]", "chair")
    ui.tab.keyboard.press("ArrowDown")
    ui["#title"].to_have_text("scan/8 · chair")
    ui[".action"].to_have_text("Next: LEFT")
    ui.tab.keyboard.press("ArrowRight")
    ui[".rgb"].to_have_attribute("data-step", "1")
    client.select(("scan", "8"))
    seen = client.step(Action.LEFT, observe=True).snapshot.rgb
    assert np.abs(pixels(ui.tab.get_attribute(".rgb", "src")) - seen).mean() < 2
    ui[".log .now"].to_have_text(f"1printed at 1 looks +2{MARKUP} at 1")
    notes = read_run(noted).notes("scan", "8")
    ui[".noted img"].to_have_attribute("src", [n["value"] for n in notes if n["kind"] == "image"][1])

    ui.tab.keyboard.press("End")
    ui[".action"].to_have_text("Ended at step 3")
    x, _, z = read_run(noted).episodes[-1].path[-1]
    assert f"translate({round(100 * x)} {round(100 * z)})" in ui.tab.get_attribute(".end.so-far", "transform")
    ui.tab.fill("#slider", "2")
    ui.tab.wait_for_url(f"{url}/#category=chair&episode=scan/8&step=2")
    ui.tab.reload()
    ui["#step"].to_have_text("step 2 of 3")
    ui["#shown"].to_have_text("1–2 of 2")
    ui[".command"].to_contain_text("--episode scan/8 --in-process")
    ui.keep_picture("viewer")

    ui.load(f"{url}/#outcome=error")
    ui[".traceback"].to_contain_text("RuntimeError: it broke")
    ui["h1"].to_have_text(MARKUP)
    assert (ui.tab.title(), ui.tab.locator("img[onerror]").count()) == (f"{MARKUP} on sample val", 0)
    ui.tab.set_viewport_size({"width": 380, "height": 800})
    assert ui.tab.evaluate("document.documentElement.scrollWidth") <= 380


def test_two_runs_stand_side_by_side_with_their_models_calls(ui, start_ui, model, shared_server, tmp_path):  # noqa: F811
    model.say(f"{MARKUP}\nLEFT", "STOP")
    evaluate("probe", servers=[shared_server()], episodes=["flat/3"], out=tmp_path / "probe")
    play(tmp_path / "oracle", oracle, only=[0, 3])
    ui.load(start_ui(tmp_path / "oracle", tmp_path / "probe", command="view"))
    ui["#panes section >> nth=1"].to_contain_text("This run has no record of it.")
    ui.tab.select_option("[name=winner]", "only A succeeds")
    ui["#episode-list tbody tr"].to_have_text(["flat/3chairsuccessstopped far away"])
    ui[".log .now .call p"].to_have_text([CAPTION, f"{MARKUP} LEFT"])
    ui.tab.keyboard.press("Shift+ArrowRight")
    ui[".rgb >> nth=0"].to_have_attribute("data-step", "10")
    ui[".rgb >> nth=1"].to_have_attribute("data-step", "2")
    ui[".command >> nth=0"].to_contain_text("--agent probe --model scripted")
    ui.keep_picture("two-runs")


def test_without_the_data_the_rest_is_shown_and_the_page_says_why(ui, start_ui, tmp_path):  # noqa: F811
    play(tmp_path / "run", give_up, dataset=copy_sample(tmp_path / "data") / SAMPLE_INDEX, only=[0])
    shutil.rmtree(tmp_path / "data")
    (tmp_path / "run/notes").mkdir()
    (tmp_path / "run/notes/flat.0.json").write_text(json.dumps({"notes": [{"step": "first"}]}))
    url = start_ui(tmp_path / "run", command="view")
    ui.load(url)
    ui[".gap:visible"].to_contain_text(["flat.0.json is damaged", "--data-root"])
    ui[".floors .start"].to_have_count(1)
    for query, words in [("episode=flat/9", "The nearest: flat/0"), ("run=1", "run must be")]:
        assert words in requests.get(f"{url}/api/frame?{query}").json()["detail"]
    assert requests.get(url, headers={"Host": "example.org"}).status_code == 403


def test_runs_on_other_episodes_are_not_paired(noted, tmp_path):
    play(tmp_path, give_up, dataset="sample_vln", only=[0])
    done = run_objnav("view", noted, tmp_path, "--port", 0)
    assert (done.returncode, "are on different episodes" in done.stderr) == (2, True)


def test_frames_come_in_any_order(backend, tmp_path):
    skip_without_habitat(backend)
    policy = repeating(Action.LEFT, Action.LOOK_DOWN, Action.FORWARD, Action.RIGHT, Action.RIGHT, Action.STOP)
    run = play(tmp_path, policy, only=[0, 20])
    first, second = run.episodes()
    with contextlib.closing(FrameReader(RunData(run), backend, "cpu")) as footage:
        in_order = [footage.frame(first, step).rgb for step in range(6)]
        footage.frame(second, 3)
        assert all(np.array_equal(footage.frame(first, step).rgb, in_order[step]) for step in (4, 1, 1, 5, 0))
    assert len({frame.tobytes() for frame in in_order}) == 6


def test_the_command_plays_the_episode_again_as_it_was(tmp_path):
    index = copy_sample(tmp_path / "it's data") / SAMPLE_INDEX
    agent = ("--agent", f"{NOTING}:Noting", "--agent-arg", "say=$(touch x) 'y'", "--seed", 5)
    settings = ("--backend", "embedded", "--preset", "vlfm", "--set", "turn_angle=10", "--sliding")
    run_objnav("eval", *agent, *settings, "--dataset", index, "--limit", 2, "--out", tmp_path / "run")
    _, *words = shlex.split(rerun_command(load_run(tmp_path / "run"), EpisodeKey("flat", "1")))
    assert run_objnav(*words, cwd=tmp_path).returncode == 0
    first, again = (load_run(tmp_path / name) for name in ("run", "runs/debug"))
    assert results(again.folder) == results(first.folder)[1:]
    assert [again.header[part] for part in ("task", "agent")] == [
        first.header[part] for part in ("task", "agent")
    ]


def test_the_viewer_needs_the_token_in_its_link(start_ui, noted):
    url = start_ui(noted, command="view")
    address = url.rpartition("/")[0]
    for path in ("/", "/api/episode?episode=flat/0", "/api/frame?episode=flat/0"):
        assert requests.get(address + path).status_code == 401
        assert requests.get(url + path).status_code == 200


def test_episode_names_are_shown_whole_at_common_widths(ui, start_ui, tmp_path):  # noqa: F811
    play(tmp_path, give_up, only=[0, 1, 12, 20])
    long_names = {"flat": "home-1-003", "scan": "00800-TEEsavR23oF", "storeys": "a_long_scene_name_" * 3}
    for file in (tmp_path / "run.json", tmp_path / "episodes.jsonl"):
        text = file.read_text()
        for scene, name in long_names.items():
            text = text.replace(f'"{scene}"', f'"{name}"')
        file.write_text(text)
    for folders in ([tmp_path], [tmp_path, tmp_path]):
        ui.load(start_ui(*folders, command="view"))
        ui["#episode-list td.name"].to_contain_text([f"{name}/" for name in long_names.values()])
        for width in (380, 768, 1280, 1440, 1920):
            ui.tab.set_viewport_size({"width": width, "height": 900})
            cut_off = ui.tab.locator("#episode-list td.name").evaluate_all(
                "cells => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length"
            )
            assert (width, cut_off) == (width, 0)
            ui.keep_picture(f"names-{len(folders)}-{width}")


def test_several_goals_are_shown_with_their_results_and_photograph(ui, start_ui, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PYTHONPATH", with_path(install_tour(tmp_path / "site"))["PYTHONPATH"])
    data = ("--dataset", write_tours(tmp_path / "tours.json.gz"), "--data-root", SAMPLE_ROOT)
    agent = f"{PLUGINS / 'tourists.py'}:Tourist"
    done = run_objnav("eval", "--agent", agent, *data, "--backend", "embedded", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    ui.load(start_ui(tmp_path / "run", command="view"))
    ui[".legs li"].to_contain_text(["chair success", "the <b>quiet</b> corner failure", "(image) success"])
    assert pixels(ui.tab.get_attribute(".legs img", "src")).shape == PHOTO_SHAPE
    ui[".legs .now"].to_contain_text("chair")
    ui.tab.keyboard.press("End")
    ui[".legs .now"].to_contain_text("(image)")
    ui.tab.keyboard.press("ArrowLeft")
    ui[".action"].to_have_text("Next: NEXT_GOAL")


def test_the_goals_sightings_are_marked_outlined_and_jumped_to(ui, start_ui, tmp_path, client):  # noqa: F811
    run = play_failures(tmp_path / "run")
    url = start_ui(run.folder, command="view")
    ui.load(f"{url}#episode=flat/4")
    ui[".action"].to_contain_text("Next:")
    ui[".sightings"].to_have_count(0)
    found = diagnosed(run)["flat/4"]
    ui.tab.reload()
    ui[".explanation"].to_have_text(found.explanation())
    ui[".sightings rect"].to_have_count(len(found.goal_visible))
    ui[".rgb"].to_have_attribute("data-step", "0")
    ui[".outline"].to_be_hidden()

    ui.tab.keyboard.press("g")
    ui[".rgb"].to_have_attribute("data-step", str(found.goal_first_seen))
    ui[".sightings"].to_contain_text("The goal is visible.")
    ui[".outline"].to_be_visible()
    assert ui.tab.locator(".outline").bounding_box() == ui.tab.locator(".rgb").bounding_box()
    client.select(("flat", "4"))
    for action in lines(run)[4]["actions"][: found.goal_first_seen]:
        client.step(action)
    sensed = client.sense("semantic")
    (goal,) = (number for number, name in sensed["instances"].items() if name == "tv_monitor")
    around, inside = (
        np.argwhere(pixels(ui.tab.get_attribute(".outline", "src"))[..., 3]),
        np.argwhere(sensed["semantic"] == goal),
    )
    assert abs(around.min(axis=0) - inside.min(axis=0)).max() <= 7
    assert abs(around.max(axis=0) - inside.max(axis=0)).max() <= 7
    ui.keep_picture("sightings")
    ui.tab.uncheck(".sightings input")
    ui[".outline"].to_be_hidden()

    ui.tab.select_option("[name=cause]", "stopped at another object")
    ui["#shown"].to_have_text("1–4 of 4")
