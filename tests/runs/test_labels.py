"""Whatever makes a score unlike the benchmark's follows it everywhere."""

import dataclasses
import json
import shutil

import pytest

from objnav import LocalServer, evaluate
from objnav.analysis.reports.scoring.scores import scores_of
from objnav.analysis.reports.tables.comparison import Comparison
from objnav.analysis.reports.tables.formats import FORMATS
from objnav.analysis.reports.tables.run_tables import scores_table
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import CORPORA, SAMPLE_ROOT
from objnav.core.errors import InputError
from objnav.runs.merge import merge
from objnav.runs.reader import load_run
from objnav.runs.summary import Tally
from tests.running.evaluation.helpers import records
from tests.support import SAMPLE_VLN_INDEX, edited_sample, read_gz, run_objnav, write_gz


@pytest.fixture
def cut_corpus(tmp_path):
    """A data root in which two episodes pose as hm3d_v1 val."""
    root = tmp_path / "data"
    folder = CORPORA["hm3d_v1"].index_file(root, "val").parent
    edited_sample(folder, lambda document: document.update(episodes=document["episodes"][:2]))
    (root / "scene_datasets").symlink_to(SAMPLE_ROOT / "scene_datasets")
    return root


@pytest.mark.slow
def test_a_cut_corpus_is_labelled_wherever_its_score_goes(cut_corpus, tmp_path):
    label = "not the published split: 2 episodes in 1 scene, where hm3d_v1 val has 2000 episodes in 20 scenes"
    data = ("--data-root", cut_corpus, "--backend", "embedded", "--workers", 2)
    done = run_objnav("eval", "--agent", "random", *data, "--shard", "1/1", "--out", tmp_path / "shard")
    assert (done.returncode, done.stderr.count(label)) == (0, 1)
    assert "random (shard 1/1, not the published split)" in done.stdout
    assert label in (tmp_path / "shard/report.html").read_text()
    run = merge([tmp_path / "shard"], tmp_path / "run")
    assert (run.stored_summary()["labels"], run.stored_summary()["standard"]) == ([label], False)
    tables = (scores_table(scores_of([run])), Comparison(*scores_of([run, run])).differences())
    written = (" ".join(write(table).split()) for table in tables for write in FORMATS.values())
    assert all(label in text.replace("\\_", "_") for text in written)
    verdict = verify(run).to_text()
    assert f"  - {label}\n" in verdict
    assert verdict.endswith("[not the published split]")


def test_a_local_server_passes_its_warnings_on(cut_corpus, caplog):
    with LocalServer(data_root=cut_corpus, backend="embedded") as server:
        assert server.url
    assert "not the published split" in caplog.text


def test_own_routes_with_a_named_task_and_ground_truth_and_a_goal_missing(tmp_path, caplog):
    document = read_gz(SAMPLE_ROOT / SAMPLE_VLN_INDEX)
    document["episodes"] = document["episodes"][:3]
    document["episodes"][1]["goals"] = []
    index, truth = write_gz(tmp_path / "val_guide.json.gz", document), tmp_path / "walks/all.json.gz"
    write_gz(truth, read_gz((SAMPLE_ROOT / SAMPLE_VLN_INDEX).with_name("val_gt.json.gz")))
    data = {"data_root": SAMPLE_ROOT, "task": "rxr", "ground_truth": truth, "backend": "embedded"}
    summary = evaluate("oracle", index, **data, out=tmp_path / "run")
    run = load_run(tmp_path / "run")
    assert (run.task.name, summary["metrics"]["success"], summary["metrics"]["ndtw"] > 0.8) == (
        "rxr",
        1,
        True,
    )
    assert summary["labels"] == [
        "goals missing: 1 of 3 episodes have no goal, so scores are over the other 2"
    ]
    assert "Only 2 of the 3 episodes" in caplog.text
    assert verify(run).to_json()["labels"] == summary["labels"]
    moved = shutil.move(str(truth), tmp_path / "renamed.json.gz")
    with pytest.raises(InputError, match="Give its new path as --ground-truth"):
        verify(run)
    assert verify(run, ground_truth=shutil.move(moved, tmp_path / "run/all.json.gz")).is_whole


def test_a_server_is_not_given_another_task_or_ground_truth(play):
    for option in ({"task": "rxr"}, {"ground_truth": "walks.json"}):
        with pytest.raises(InputError, match="to `objnav serve`"):
            play("random", **option)


@pytest.mark.slow
def test_two_scenes_of_one_file_name_are_played_and_verified(tmp_path):
    for house in ("flat", "storeys"):
        source, folder = (
            SAMPLE_ROOT / "scene_datasets/reference" / house,
            tmp_path / "scene_datasets/lab" / house,
        )
        folder.mkdir(parents=True)
        for suffix in (".glb", ".objectnav.navmesh"):
            shutil.copy(source / f"{house}{suffix}", folder / f"mesh{suffix}")

    def rename(document):
        house = document["episodes"][0]["scene_id"].split("/")[1]
        text = json.dumps(document).replace(f"{house}.glb", "mesh.glb").replace("reference/", "lab/")
        document.update(json.loads(text))

    index = edited_sample(tmp_path / "val", rename, ("flat", "storeys"))
    summary = evaluate("oracle", index, backend="embedded", subset=2, out=tmp_path / "run")
    assert [record["scene"] for record in records(tmp_path / "run")] == ["flat-mesh", "storeys-mesh"]
    assert (summary["metrics"]["success"], verify(load_run(tmp_path / "run")).is_whole) == (1, True)


def test_replies_that_fell_back_to_a_default_are_counted_beside_the_score(random_run):
    run = load_run(random_run)
    counted = (dataclasses.replace(record, counters={"unparsed_replies": 2}) for record in run.episodes())
    labels = Tally(run.header, counted).summary()["labels"]
    assert labels == ["unparsed replies: 60 of the model's replies fell back to a default action"]


def test_an_agent_is_told_the_goals_id(play, tmp_path):
    class Teller:
        def reset(self, episode):
            raise ValueError(f"{episode.object_category} is {episode.category_id}")

        def act(self, observation):
            return 0

    play(Teller, limit=1)
    assert "tv_monitor is 4" in records(tmp_path / "run")[0]["error"]
