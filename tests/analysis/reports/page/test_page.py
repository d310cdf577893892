"""The report in a real browser."""

import copy
import shutil

import pytest

from objnav.analysis.reports.page.render import write_page, write_report
from objnav.analysis.reports.scoring.scores import Scores
from tests.analysis.diagnosis.scripts import diagnosed, play_failures
from tests.analysis.reports.helpers import MARKUP, give_up, lines, play, save, without_goals
from tests.browser import page  # noqa: F401
from tests.support import SAMPLE_INDEX, copy_sample

pytestmark = pytest.mark.slow


@pytest.fixture
def show(page):  # noqa: F811
    """Opens a report. The test fails if the page asks for any other file, or logs a complaint."""
    troubles = []
    page.on("console", lambda message: troubles.append(message.text))
    page.on(
        "request", lambda r: r.is_navigation_request() or r.url.startswith("data:") or troubles.append(r.url)
    )

    def opened(file):
        page.goto(file.as_uri())
        return page

    yield opened
    assert not troubles


def column(report, number, table="#episode-list"):
    return [
        text.strip() for text in report.locator(f"{table} tbody td:nth-child({number})").all_text_contents()
    ]


def test_episodes_are_filtered(show, mixed_run):
    report, records = show(write_report(mixed_run)), lines(mixed_run)
    assert report.inner_text("#shown") == "1–15 of 30"
    report.select_option("[name=outcome]", "failure")
    assert report.inner_text("#shown").endswith(f"of {sum(not r['metrics']['success'] for r in records)}")
    report.select_option("[name=scene]", "flat")
    assert column(report, 1) == [
        f"flat/{r['episode_id']}" for r in records[:10] if not r["metrics"]["success"]
    ]
    report.fill("[name=search]", "TOILET")
    assert column(report, 2) == ["toilet"]
    report.fill("[name=search]", "unicorn")
    assert (report.inner_text("#shown"), report.is_visible("#detail")) == ("No episode matches.", False)
    report.click("#outcomes >> text=stopped just short")
    assert set(column(report, 3)) == {"stopped just short"}
    report.click("#by-floor >> text=other floor")
    assert len(column(report, 1)) == mixed_run.summary["flags"]["goal_on_other_floor"]
    report.click("#clear")
    report.click("#next")
    assert (report.inner_text("#shown"), report.is_disabled("#next")) == ("16–30 of 30", True)


def test_hundreds_of_categories_scroll_within_their_table(show, oracle_run, tmp_path):
    record, header = lines(oracle_run)[0], copy.deepcopy(oracle_run.header)
    records = [{**record, "episode_id": str(n), "object_category": f"thing {n % 400}"} for n in range(1200)]
    header["selection"]["episodes"] = [(each["scene"], each["episode_id"]) for each in records]
    report = show(write_page(Scores(save(tmp_path, header, records)), tmp_path / "report.html", None))
    assert len(column(report, 1, "#by-category")) == 400
    assert report.locator("#by-category").bounding_box()["height"] < 1.2 * report.viewport_size["height"]
    report.click("#by-category >> text=thing 399")
    assert column(report, 2) == ["thing 399"] * 3


def test_episodes_and_groups_are_sorted(show, mixed_run):
    report = show(write_report(mixed_run))
    distances = sorted(record["metrics"]["distance_to_goal"] for record in lines(mixed_run))
    for expected in (distances[:15], distances[::-1][:15]):
        report.click("#episode-list >> text=Distance to goal")
        assert list(map(float, column(report, 5))) == pytest.approx(expected, abs=0.006)
    before = column(report, 2, "#by-category")
    report.click("#by-category th >> text=Episodes")
    assert column(report, 2, "#by-category") == sorted(before, key=int) != before


def test_the_chosen_episode_is_drawn_on_each_floor(show, oracle_run):
    report = show(write_report(oracle_run))
    report.select_option("[name=scene]", "storeys")
    report.click("#episode-list >> text=storeys/0")
    report.keyboard.press("ArrowDown")
    assert report.inner_text("#detail h3").startswith("storeys/1")
    assert report.locator("#detail figcaption").all_inner_texts() == ["Floor 2", "Floor 1"]
    assert report.locator("figure:has(image):has(.walked):has(.shortest)").count() == 2
    ends = report.locator("figure .walked").last.evaluate(
        "line => { const end = line.getPointAtLength(line.getTotalLength()); return [end.x, end.y]; }"
    )
    x, _, z = lines(oracle_run)[21]["path"][-1]
    assert ends == pytest.approx([100 * x, 100 * z], abs=1)


def test_markup_stays_text(show, troubled_run):
    report = show(write_report(troubled_run))
    for place in ("h1", "#detail .long-goal", "#detail pre", "#episode-list td:nth-child(2)"):
        assert report.locator(place).first.text_content() == MARKUP
    assert report.title().startswith(MARKUP)
    assert (report.locator("img").count(), report.locator("script").count()) == (0, 2)


def test_caveats_stand_beside_every_score(show, troubled_run):
    report = show(write_report(troubled_run))
    places = report.locator(".card, section:has(table) h2, #detail").all_inner_texts()
    assert len(places) == 8 + 5 + 1
    assert all("partial" in text and "non-standard" in text for text in places)
    beside = report.inner_text(".conditions")
    for fact in ("embedded", troubled_run.task.fingerprint, "max_steps=1000", "oracle in 14", "1 timeout"):
        assert fact in beside
    assert report.inner_text("#score-success .value") == "78.6%"
    report.select_option("[name=outcome]", "failure")
    assert column(report, 3) == []
    report.select_option("[name=outcome]", "error")
    assert column(report, 3) == ["agent error", "timeout", "infrastructure error"]
    report.click("#episode-list >> text=infrastructure error")
    assert report.locator("#detail figure").count() == 0


def test_without_the_data_paths_are_drawn_and_the_page_says_why(show, tmp_path):
    run = play(tmp_path / "run", give_up, dataset=copy_sample(tmp_path / "data") / SAMPLE_INDEX, only=[0])
    shutil.rmtree(tmp_path / "data")
    report = show(write_report(run))
    assert "without the floor" in report.inner_text(".gap")
    assert "One scene gives no interval" in report.inner_text("#scores")
    assert (report.locator("figure .start").count(), report.locator("image").count()) == (1, 0)


def test_maps_can_be_left_out(show, tmp_path, oracle_run):
    file = write_page(Scores(oracle_run), tmp_path / "bare.html", None)
    report = show(file)
    assert report.locator("figure").count() == 0
    assert "Maps were left out" in report.inner_text("#episodes")
    assert '"pictures":[]' in file.read_text(encoding="utf-8")


def test_a_test_split_and_an_empty_run_have_pages(show, tmp_path):
    run = play(tmp_path / "run", give_up, dataset=without_goals(tmp_path / "data"))
    report = show(write_report(run))
    assert report.locator(".card .title").all_inner_texts() == ["Path length", "Steps"]
    assert set(column(report, 3)) == {"goal withheld"}
    assert report.locator("figure image").count() == 1
    report = show(write_report(save(tmp_path / "empty", run.header, [])))
    assert "partial: 0 of 15 episodes" in report.inner_text("#scores")


def test_a_diagnosed_run_shows_its_causes_and_filters_by_them(show, tmp_path):
    run = play_failures(tmp_path)
    assert show(write_report(run)).locator("#causes, [name=cause]").count() == 0
    found = diagnosed(run)
    report = show(write_report(run))
    assert "stopped at another object 4 40.0%" in " ".join(report.inner_text("#causes").split())
    assert column(report, 2, "#mistakes") == ["chair", "bed", "toilet"]
    report.click("#causes >> text=stopped at another object")
    assert column(report, 1) == ["flat/1", "flat/2", "flat/3", "flat/7"]
    assert report.inner_text("#detail .explanation") == found["flat/1"].explanation()
