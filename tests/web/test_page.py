"""The page, driven in Chromium. Set $OBJNAV_TEST_SCREENSHOTS to a folder to keep pictures of it."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from objnav import Action
from objnav.benchmarks.episodes import CORPORA
from tests.agents.graphs.helpers import CAPTION, KEY, Refusal
from tests.browser import page  # noqa: F401
from tests.running.evaluation.helpers import NOTING
from tests.support import SAMPLE_INDEX, copy_sample, read_gz, write_gz

sync_api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
sync_api.expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=alert(1)>"
KEEP_NOTICES = """() => {
    const banner = document.getElementById("notice");
    window.notices = [];
    new MutationObserver(() => notices.push(banner.textContent)).observe(banner, {childList: true});
}"""

pytestmark = pytest.mark.slow


class Page:
    def __init__(self, tab):
        self.tab = tab
        self.failures = []
        tab.on("requestfailed", lambda request: self.failures.append(request.failure))

    def __getitem__(self, selector):
        return sync_api.expect(self.tab.locator(selector))

    def load(self, url):
        # Chromium drops its requests when a container of another test comes or goes.
        for _ in range(5):
            self.failures.clear()
            with contextlib.suppress(sync_api.Error):
                self.tab.goto(url)
            if "net::ERR_NETWORK_CHANGED" not in self.failures:
                break
        assert not self.failures

    def open(self, url):
        self.load(url)
        self["#status"].to_contain_text("step 0 of")

    def keep_picture(self, name):
        if folder := os.environ.get("OBJNAV_TEST_SCREENSHOTS"):
            self.tab.screenshot(path=Path(folder, f"{name}.png"))

    def map_markup(self):
        return self.tab.inner_html("#map")

    def holds_still(self, client):
        """The step count, once it has been seen to stay the same for several of the oracle's steps."""
        self.tab.wait_for_timeout(500)
        count = client.status()["step_count"]
        self.tab.wait_for_timeout(700)
        assert client.status()["step_count"] == count
        return count


@pytest.fixture
def ui(page):  # noqa: F811
    return Page(page)


@pytest.fixture
def staged(tmp_path):
    """A data root whose hm3d_v1 has the sample's episodes as val_mini, and 2,000 as val."""
    root = copy_sample(tmp_path / "data")
    sample, corpus = (root / SAMPLE_INDEX).parent, root / CORPORA["hm3d_v1"].folder
    for split in ("val", "val_mini"):
        shutil.copytree(sample, corpus / split)
        (corpus / split / "val.json.gz").rename(corpus / split / f"{split}.json.gz")
    path = corpus / "val/content/flat.json.gz"
    flat = read_gz(path)
    more = [{**flat["episodes"][0], "episode_id": str(1000 + i)} for i in range(1970)]
    write_gz(path, {**flat, "episodes": flat["episodes"] + more})
    return root


def test_the_cascade_searches_2000_episodes_and_takes_back_a_refused_choice(ui, start_ui, staged):
    ui.open(start_ui("--dataset", "sample", "--data-root", staged, "--backend", "embedded"))
    ui["#matches"].to_have_text("30 of 30")
    ui.tab.select_option("#dataset", "hm3d_v1")
    ui["#matches"].to_have_text("2,000 of 2,000")
    ui["#split option"].to_have_text(["val", "val_mini"])

    ui.tab.locator("#search").press_sequentially("STOREYS 199")
    ui["#matches"].to_have_text("10 of 2,000")
    ui["#actions li"].to_have_count(0)  # typing R in the search did not drive
    ui.tab.click("#episodes option[value='1999']")
    ui["#where"].to_contain_text("Episode 1999 · scene storeys")

    ui.tab.select_option("#dataset", "mp3d_v1")
    ui["#error"].to_contain_text("mp3d_v1")
    ui["#dataset"].to_have_value("hm3d_v1")
    ui["#episodes"].to_have_value("1999")
    ui["#panorama img"].to_have_count(8)
    ui.keep_picture("cascade")

    ui.tab.select_option("#split", "val_mini")
    ui["#matches"].to_have_text("30 of 30")
    ui["#where"].to_contain_text("Episode 0 ")
    ui["#error"].to_be_hidden()


def test_the_keyboard_drives_and_every_view_follows(ui, start_ui, client):
    url, fetched = start_ui("--server", client.url), []
    ui.tab.on("request", lambda request: fetched.append(request.url))
    ui.open(url)
    ui["#goal"].to_contain_text(client.status()["object_category"])
    ui["#panorama img"].to_have_count(8)
    pictures = {name: ui.tab.get_attribute(name, "src") for name in ("#rgb", "#depth", "#panorama img")}
    first_map = ui.map_markup()

    for key in ("ArrowLeft", "w", "ArrowRight", "d", "r", "f", "x"):
        ui.tab.keyboard.press(key)
    names = ["LEFT", "FORWARD", "RIGHT", "RIGHT", "LOOK_UP", "LOOK_DOWN", "STOP"]
    ui["#actions li"].to_contain_text(names)
    assert client.record()["actions"] == [Action[name] for name in names]
    ui["#status"].to_have_text("Ended by STOP · step 7 of 500")
    ui["#metrics"].to_contain_text(f"Distance to goal{client.metrics()['distance_to_goal']:.2f} m")
    for name, source in pictures.items():
        ui[f"{name} >> nth=0"].not_to_have_attribute("src", source)
    assert ui.map_markup() != first_map

    ui.tab.click("#reset")
    ui["#actions li"].to_have_count(0)
    assert all(address.startswith((url, "data:")) for address in fetched)


def test_the_oracle_plays_pauses_and_stops(ui, start_ui, client):
    client.select(29)  # a long way, so that it cannot arrive between two clicks
    ui.open(start_ui("--server", client.url))
    ui.tab.click("#play")
    ui["#actions li >> nth=0"].to_be_visible()
    ui.tab.click("#pause")
    ui["#status"].to_contain_text("Paused")
    ui.tab.keyboard.press("ArrowUp")
    paused_at = ui.holds_still(client)

    ui.tab.get_by_role("button", name="Resume").click()
    ui[f"#actions li >> nth={paused_at}"].to_be_visible()
    ui.tab.click("#stop")
    ui["#status"].to_contain_text("Stopped")
    assert ui.holds_still(client) > paused_at
    assert not client.status()["done"]

    ui.tab.click("#episodes option[value='0']")
    ui.tab.click("#play")
    ui["#status"].to_contain_text("Success")
    ui["#metrics"].to_contain_text("Success1")
    ui["#caveats"].to_be_hidden()
    ui["#panorama-note"].to_be_empty()
    ui.keep_picture("oracle")


def test_the_probes_reasoning_shows_as_it_arrives_and_stop_does_not_wait_for_it(ui, model, start_ui, client):
    released = threading.Event()

    def slow_reply():
        yield f"I see {MARKUP}, so"
        released.wait(120)
        yield "\nFORWARD"

    model.say("A door may be behind me.\nLEFT", slow_reply())
    ui.open(start_ui("--server", client.url))
    ui.tab.select_option("#agent", "probe")
    ui.tab.click("#play")
    ui["#reasoning p"].to_have_text(
        [CAPTION, "A door may be behind me. LEFT", CAPTION, f"I see {MARKUP}, so"]
    )
    ui["#actions li"].to_have_text(["LEFT"])
    ui.keep_picture("probe")
    ui.tab.click("#stop")
    ui["#reset"].to_be_enabled()
    released.set()
    assert ui.holds_still(client) == 1

    model.say(Refusal(429, {"message": f"{KEY} has no quota left"}))
    ui.tab.click("#play")
    ui["#error"].to_contain_text("answered 429 ([key] has no quota left)")
    ui["#status"].to_have_text("Failed · step 0 of 500")
    ui["#reasoning p"].to_have_text([CAPTION])


def test_the_users_own_agent_plays_with_its_notes_and_errors(ui, model, start_ui, client):
    agent = ("--agent", f"{NOTING}:Noting", "--agent-arg", f"say={MARKUP} {KEY}", "--agent-arg", "fails_in=1")
    ui.open(start_ui("--server", client.url, *agent))
    ui["#agent"].to_have_value("own")
    ui.tab.click("#play")
    ui["#status"].to_have_text("Ended by STOP · step 3 of 500")
    ui["#reasoning"].to_contain_text(f"{MARKUP} <hidden> at 2")
    ui["#reasoning"].to_contain_text("finished with 3 steps")
    ui["#noted figcaption"].to_have_text(["ramp, step 2"])
    ui["#map .walked"].not_to_have_count(0)
    ui.keep_picture("own")
    ui.tab.click("#episodes option[value='1']")
    ui.tab.click("#play")
    ui["#error"].to_contain_text("RuntimeError: it broke")


def test_what_makes_a_score_unlike_the_benchmarks_is_shown_beside_it(ui, start_ui, tmp_path):
    root = copy_sample(tmp_path / "data")
    shutil.move((root / SAMPLE_INDEX).parent, root / CORPORA["hm3d_v1"].folder / "val")
    ui.open(start_ui("--dataset", "hm3d_v1", "--data-root", root, "--backend", "embedded", "--max-steps", 9))
    ui["#caveats"].to_contain_text(re.compile(r"not the published split.*\[non-standard max_steps\]"))
    ui.keep_picture("caveats")


def test_under_a_lease_the_page_follows_and_changes_nothing(ui, start_ui, client):
    url = start_ui("--server", client.url)
    with client.lease(f"an evaluator {MARKUP}"):
        client.select(12)
        ui.open(url)
        ui["#notice"].to_contain_text(f"Watching. This server is leased to an evaluator {MARKUP}")
        for control in (
            "#dataset",
            "#episodes",
            "#play",
            "#pause",
            "#stop",
            "#reset",
            "#drive button >> nth=0",
        ):
            ui[control].to_be_disabled()
        ui.tab.keyboard.press("ArrowUp")
        client.step(Action.RIGHT)
        ui["#actions li"].to_have_text(["RIGHT"])
        ui["#episodes"].to_have_value("12")
        ui["#rgb"].to_be_visible()
        ui.keep_picture("watching")
        refused = ui.tab.request.post(f"{url}/api/play", data={"agent": "oracle"})
        assert (refused.status, "leased to" in refused.json()["detail"]) == (409, True)
        client.step(Action.STOP)
        assert (client.record()["actions"], client.record()["aids"]) == ([Action.RIGHT, Action.STOP], [])
    ui["#notice"].to_be_hidden()
    ui["#play"].to_be_enabled()


def test_an_evaluation_that_is_watched_records_what_an_unwatched_one_does(ui, start_ui, client, tmp_path):
    def evaluation(name):
        command = [
            "eval",
            "--server",
            client.url,
            "--agent",
            "oracle",
            "--limit",
            "9",
            "--out",
            tmp_path / name,
        ]
        return subprocess.Popen([sys.executable, "-m", "objnav", *command], stdout=subprocess.DEVNULL)

    def outcomes(name):
        records = map(json.loads, (tmp_path / name / "episodes.jsonl").read_text().splitlines())
        return [(record["actions"], record["metrics"], record["aids"]) for record in records]

    assert evaluation("alone").wait() == 0
    client.select(20)
    ui.open(start_ui("--server", client.url))
    ui.tab.evaluate(KEEP_NOTICES)
    assert evaluation("watched").wait() == 0
    assert any(notice.startswith("Watching") for notice in ui.tab.evaluate("notices"))
    assert outcomes("watched") == outcomes("alone")
    ui["#where"].to_contain_text("Episode 8 ")


def test_vlnce_shows_its_instruction_actions_and_metrics(ui, model, start_ui, vln_client):
    ui.open(start_ui("--server", vln_client.url))
    ui["#goal"].to_have_text(vln_client.status()["instruction"])
    ui["#drive button:visible"].to_have_count(4)
    model.say("FORWARD", "STOP")
    ui.tab.select_option("#agent", "probe")
    ui.tab.click("#play")
    ui["#actions li"].to_contain_text(["FORWARD", "STOP"])
    ui["#play"].to_be_enabled()
    ui.tab.select_option("#agent", "oracle")
    ui.tab.click("#play")
    ui["#status"].to_contain_text("Success")
    ui["#metrics"].to_contain_text(re.compile(r"nDTW[01]\.\d{3}"))
    ui["#panorama-note"].to_be_empty()
    ui.keep_picture("vlnce")


def test_the_page_waits_for_a_server_that_is_down_and_keeps_its_token(ui, start_ui, monkeypatch):
    monkeypatch.setenv("OBJNAV_TOKEN", "only-for-the-server")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        ui.load(start_ui("--server", f"127.0.0.1:{port}"))
        ui["#notice"].to_contain_text(f"Waiting for the simulator. No answer from http://127.0.0.1:{port}")
        ui["#play"].to_be_disabled()
        ui.keep_picture("waiting")
    serve = ["serve", "--dataset", "sample", "--backend", "embedded", "--port", str(port)]
    with subprocess.Popen([sys.executable, "-m", "objnav", *serve]) as server:
        try:
            ui["#rgb"].to_be_visible()
            ui["#notice"].to_be_hidden()
            ui.tab.select_option("#agent", "probe")
            ui.tab.click("#play")
            ui["#error"].to_contain_text("Name one with --model or OBJNAV_MODEL")
            assert "only-for-the-server" not in ui.tab.content()
        finally:
            server.terminate()
    ui["#notice"].to_contain_text("Waiting for the simulator")


def test_it_follows_each_goal_and_shows_its_photograph(ui, start_ui):
    ui.open(start_ui("--dataset", "sample_goat", "--backend", "embedded"))
    ui["#goal"].to_contain_text("Goal 1 of 5. Find:")
    ui["#photograph"].to_be_hidden()
    ui.tab.get_by_role("button", name="Send SUBTASK_STOP").click()
    ui["#goal"].to_contain_text("Goal 2 of 5")
    ui.tab.keyboard.press("n")
    ui["#goal"].to_have_text("Goal 3 of 5. Find what the photograph shows.")
    ui["#photo"].to_be_visible()
    ui.keep_picture("goat")
