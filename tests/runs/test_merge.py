import shutil

import pytest

from objnav import evaluate
from objnav.analysis.verification.verify import verify
from objnav.core.errors import InputError, ObjnavError
from objnav.runs.merge import merge
from objnav.runs.reader import load_run
from tests.running.evaluation.helpers import editing, read_json, results
from tests.support import run_objnav


@pytest.fixture(scope="module")
def shards(shared_server, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("shard") for _ in range(4)]
    for index, folder in enumerate(folders):
        evaluate("random", servers=[shared_server()], seed=7, shard=(index, 4), out=folder)
    return folders


@pytest.mark.slow
def test_merged_shards_give_what_one_run_gives(shards, random_run, tmp_path):
    assert load_run(shards[1]).summary["labels"] == ["shard 1/4"]
    assert verify(load_run(shards[1])).passed
    done = run_objnav("merge", *shards, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert results(tmp_path) == results(random_run)
    assert read_json(tmp_path / "summary.json") == read_json(random_run / "summary.json")
    assert verify(load_run(tmp_path)).passed
    with pytest.raises(InputError, match="holds a run already"):
        merge(shards, tmp_path)


@pytest.mark.slow
def test_transcripts_come_along_from_their_own_place_only(shards, tmp_path):
    talker = shutil.copytree(shards[1], tmp_path / "talker")
    (talker / "transcripts").mkdir()
    (talker / "transcripts/flat.0.json").write_text("{}")
    with editing(talker / "episodes.jsonl") as lines:
        lines[0]["transcript"], lines[1]["transcript"] = "transcripts/flat.0.json", "../talker/run.json"
    first, second, *_ = merge([shards[0], talker, *shards[2:]], tmp_path / "out").episodes()
    assert (tmp_path / "out" / first.transcript).read_text() == "{}"
    assert second.transcript is None


@pytest.mark.parametrize(
    ("chosen", "message"), [((0, 2, 3), "flat/0 is missing"), ((0, 1, 1, 2, 3), "flat/0 is there 2 times")]
)
def test_a_merge_proves_that_each_episode_is_there_once(shards, tmp_path, chosen, message):
    with pytest.raises(ObjnavError, match=message):
        merge([shards[index] for index in chosen], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_non_standard_shard_does_not_merge_with_standard_ones(shards, tmp_path):
    odd = shutil.copytree(shards[3], tmp_path / "odd")
    with editing(odd / "run.json") as header:
        header["task"]["max_steps"] = 1000
    with pytest.raises(InputError, match=r"task\.max_steps is 500, against 1000"):
        merge([*shards[:3], odd], tmp_path / "out")


@pytest.mark.parametrize(
    "arguments", [("--shard", "5/4"), ("--shard", "half"), ("--workers", 0), ("--seconds-per-step", "nan")]
)
def test_a_bad_number_is_a_users_mistake(tmp_path, arguments):
    done = run_objnav("eval", "--agent", "random", "--out", tmp_path, *arguments)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
