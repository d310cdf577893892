import re
import shlex
import shutil
from pathlib import Path

import pytest

from objnav import evaluate, read_run
from objnav.analysis.leaderboard import causes, judging
from objnav.analysis.leaderboard.entry import Standing
from objnav.analysis.leaderboard.site import write_site
from objnav.runs.reader import load_run
from objnav.runs.writer import write_json
from tests.analysis.leaderboard.conftest import Quitter
from tests.analysis.packing.helpers import editing_pack, objnav, pack
from tests.analysis.reports.helpers import MARKUP
from tests.browser import page  # noqa: F401
from tests.running.evaluation.helpers import editing
from tests.support import SAMPLE_INDEX, copy_sample

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture
def replays(monkeypatch, tmp_path):
    """The names of the runs that are replayed, with a cache of its own."""
    monkeypatch.setenv("OBJNAV_CACHE", str(tmp_path / "cache"))
    names, verify = [], judging.verify
    monkeypatch.setattr(judging, "verify", lambda run, root: names.append(run.name) or verify(run, root))
    return names


def forged(honest, out):
    """A pack that claims a success, with a summary to match."""
    with editing_pack(honest, out) as documents:
        documents["run.json"]["name"] = "forged"
        documents["episodes.jsonl"][0]["metrics"].update(success=1.0, spl=1.0, distance_to_goal=0.0)
    with editing_pack(out, out) as documents:
        documents["summary.json"] = load_run(out).summary
    return out


def text_of(folder):
    return "".join(file.read_text() for file in folder.rglob("*.html"))


def test_only_complete_replayed_runs_without_aids_are_ranked(packs, random_pack, seeds_pack, tmp_path):
    (tmp_path / "torn.zip").write_bytes(random_pack.read_bytes()[:-100])
    recorded = pack(STORED / "run-v2-recorded", tmp_path / "recorded.zip")
    files = [
        *packs.values(),
        seeds_pack,
        recorded,
        forged(random_pack, tmp_path / "f.zip"),
        tmp_path / "torn.zip",
    ]
    entries = write_site([*files, packs["wide"]], tmp_path / "site", None, [])
    assert [(each.name, each.standing.value, each.is_ranked) for each in entries] == [
        ("Quitter", "verified", True),
        ("oracle", "verified", False),
        ("wide", "verified", True),
        ("random", "verified", False),
        ("recorded", "verified", False),
        ("forged", "failed", False),
        ("torn.zip", "failed", False),
    ]
    index = (tmp_path / "site/index.html").read_text()
    assert "cannot rule out privileged information" in index
    assert re.search(r"Changed settings:\s+hfov=90", index)
    assert str(tmp_path) not in text_of(tmp_path / "site")
    assert objnav("leaderboard", *files, "--out", tmp_path / "site").exit_code == 1


def test_scores_come_from_the_replay_and_not_from_the_records(packs, tmp_path):
    with editing_pack(packs["oracle"], tmp_path / "a.zip") as documents:
        for record in documents["episodes.jsonl"]:
            record["metrics"]["spl"] = min(1, record["metrics"]["spl"] + 0.0009)
    with editing_pack(tmp_path / "a.zip", tmp_path / "a.zip") as documents:
        documents["summary.json"] = load_run(tmp_path / "a.zip").summary
    honest, nudged = write_site([packs["oracle"], tmp_path / "a.zip"], tmp_path / "site", None, [])
    assert nudged.standing is Standing.VERIFIED
    assert nudged.figures.overall == honest.figures.overall


def test_an_entry_has_the_mean_of_its_seeds_and_a_sample_of_its_causes(
    seeds_pack, tmp_path, replays, monkeypatch
):
    monkeypatch.setattr(causes, "MOST_DIAGNOSED", 2)
    (entry,) = write_site([seeds_pack], tmp_path / "site", None, [])
    means = [read_run(seeds_pack / f"seed-{seed}").summary["metrics"]["distance_to_goal"] for seed in (0, 1)]
    assert means[0] != means[1]
    assert entry.figures.overall.estimates["distance_to_goal"].mean == pytest.approx(sum(means) / 2)
    assert (entry.figures.overall.count, sum(entry.causes.counts.values())) == (3, 2)
    assert f"a fixed sample of 2 of the {entry.causes.failures} failed episodes" in text_of(tmp_path / "site")


def test_a_label_of_one_seed_names_it(seeds_pack, tmp_path):
    file = tmp_path / "a.zip"
    with editing_pack(seeds_pack, file) as documents:
        documents["seed-1/episodes.jsonl"][0]["counters"] = {"unparsed_replies": 2}
    with editing_pack(file, file) as documents:
        documents["seed-1/summary.json"] = load_run(file / "seed-1").summary
    (entry,) = write_site([file], tmp_path / "site", None, [])
    assert [label.endswith("(seed 1)") for label in entry.labels] == [False, True]
    assert "default action (seed 1)" in objnav("report", file, "--table", "paper").output


def test_adding_a_pack_replays_only_that_one(packs, tmp_path, replays):
    site = tmp_path / "site"
    (first,) = write_site([packs["wide"]], site, None, [])
    assert write_site([packs["wide"], packs["oracle"]], site, None, [])[0] == first
    assert replays == ["wide", "oracle"]

    for file in (tmp_path / "cache/leaderboard").iterdir():
        file.write_text("{")
    (site / "packs/mine.zip").write_text("not objnav's")
    (oracle,) = write_site([packs["oracle"]], site, None, [])
    assert replays == ["wide", "oracle", "oracle"]
    assert {file.name for file in site.glob("*/*")} == {
        f"{oracle.stem}.html",
        f"{oracle.stem}.zip",
        "mine.zip",
    }


def test_an_entry_is_replayed_only_while_its_data_is_there(tmp_path, replays):
    root = copy_sample(tmp_path / "my data")
    evaluate(Quitter, str(root / SAMPLE_INDEX), data_root=root, backend="embedded", out=tmp_path / "run")
    file = pack(tmp_path / "run", tmp_path / "a.zip")

    def entry():
        return write_site([file], tmp_path / "site", str(root), [])[0]

    assert entry().is_ranked
    scene = next(root.rglob("flat.glb"))
    scene.write_bytes(scene.read_bytes() + b" ")
    assert (entry().standing, "my data" in text_of(tmp_path / "site")) == (Standing.FAILED, False)
    shutil.rmtree(root / "scene_datasets")
    shutil.rmtree(tmp_path / "cache")
    assert entry().findings == ["This site was built without 3 scenes that it needs."]
    shutil.rmtree(root / "datasets")
    assert (entry().standing, entry().is_ranked) == (Standing.NOT_REPLAYED, False)
    assert "not replayed" in (tmp_path / "site/index.html").read_text()


@pytest.mark.parametrize(("spl", "standing"), [(0.0, Standing.NOT_REPLAYED), (7.0, Standing.FAILED)])
def test_a_pack_without_its_data_still_cannot_claim_the_impossible(packs, tmp_path, spl, standing):
    file = tmp_path / "a.zip"
    with editing_pack(packs["wide"], file) as documents:
        documents["run.json"]["data"]["dataset"] = "hm3d_v1"
        documents["episodes.jsonl"][0]["metrics"]["spl"] = spl
    with editing_pack(file, file) as documents:
        documents["summary.json"] = load_run(file).summary
    assert write_site([file], tmp_path / "site", str(tmp_path), [])[0].standing is standing


@pytest.mark.parametrize("dataset", ["sample_goat", "sample_vln"])
def test_other_tasks_have_their_own_headline(dataset, tmp_path):
    evaluate(Quitter, dataset, backend="embedded", out=tmp_path / "run")
    (entry,) = write_site([pack(tmp_path / "run", tmp_path / "a.zip")], tmp_path / "site", None, [])
    assert entry.is_ranked
    assert ("without repeats" if dataset == "sample_goat" else "nDTW") in text_of(tmp_path / "site")


def test_a_complete_recorded_run_is_ranked_with_its_caveat(packs, tmp_path):
    objnav("merge", packs["wide"], "--out", tmp_path / "run")
    with editing(tmp_path / "run/run.json") as header:
        header["agent"]["kind"] = "recorded"
    with editing(tmp_path / "run/episodes.jsonl") as records:
        for record in records:
            record["watched"] = {"began": 1.0, "offered": ["top_down_map"]}
    write_json(tmp_path / "run/summary.json", load_run(tmp_path / "run").summary)
    (entry,) = write_site([pack(tmp_path / "run", tmp_path / "a.zip")], tmp_path / "site", None, [])
    assert entry.is_ranked
    assert (
        "privileged information, and its config offers top_down_map"
        in (tmp_path / "site/index.html").read_text()
    )


def test_bad_arguments_change_nothing(packs, tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    for arguments, message in [
        ([packs["wide"], "--out", tmp_path], "holds pages that are not a leaderboard's"),
        ([tmp_path, "--out", tmp_path / "site"], "is a folder"),
        ([tmp_path / "typo.zip", "--out", tmp_path / "site"], "does not exist"),
        ([packs["wide"], "--out", tmp_path / "site", "--papers", tmp_path / "index.html"], "named method"),
    ]:
        done = objnav("leaderboard", *arguments)
        assert (done.exit_code, message in done.output) == (2, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my home page"]


def test_in_a_browser(packs, random_run, random_pack, page, tmp_path, monkeypatch):  # noqa: F811
    address = "https://example.org/a?b=1&c='d'"
    hostile = pack(random_run, tmp_path / "a.zip", name=MARKUP, paper=address)
    quoted = MARKUP.replace('"', '""')
    (tmp_path / "papers.csv").write_text(
        f'method,dataset,split,success,source,settings\n"{quoted}",sample,val,50,javascript:alert(1),"{quoted}"\n'
    )
    files = [*packs.values(), hostile, forged(random_pack, tmp_path / "f.zip")]
    objnav("leaderboard", *files, "--papers", tmp_path / "papers.csv", "--out", tmp_path / "site")
    requested = []
    page.on("request", lambda request: requested.append(request.url))

    def check_page():
        assert page.locator("img, script").count() == 0
        links = page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))")
        assert {link for link in links if ":" in link} == {address}
        assert "cannot prove" in page.inner_text("#limits")
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.goto((tmp_path / "site/index.html").as_uri())
    check_page()
    assert page.locator(".ranked .name").all_inner_texts() == [MARKUP, "Quitter", "wide"]
    assert page.locator(".rivals").all_inner_texts() == ["≈ 1", "≈ 1"]  # both score 0
    assert "privileged aids: oracle" in page.inner_text(".unranked")
    assert f"{MARKUP} reported, not verified" in page.inner_text(".reported")
    assert page.locator("#failed .name").all_inner_texts() == ["forged"]

    page.locator(".ranked .name").first.click()
    check_page()
    assert page.inner_text("h1") == MARKUP
    assert "never saw the goal" in page.inner_text("#causes")
    assert "By category" in page.inner_text("body")
    download = page.locator("a[download]").evaluate("link => link.pathname")
    assert Path(download).read_bytes() == hostile.read_bytes()
    monkeypatch.chdir(Path(download).parent)
    assert "VERIFIED" in objnav(*shlex.split(page.inner_text("#check pre"))[1:]).output
    assert all(url.startswith("file:") for url in requested)
