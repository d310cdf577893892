import pytest
from PIL import Image

from objnav import evaluate
from objnav.analysis.verification.verify import verify
from objnav.runs.reader import load_run
from tests.support import run_objnav


@pytest.mark.slow
def test_the_demo_scores_the_oracle_and_can_be_run_again(tmp_path):
    for _ in range(2):
        done = run_objnav("demo", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    run = load_run(tmp_path / "runs/demo")
    assert len(run.header["launches"]) == 1
    assert (run.summary["metrics"]["success"], run.summary["aids"]) == (1, {"oracle": 30})
    assert run.summary["metrics"]["spl"] >= 0.9
    assert (run.folder / "report.html").is_file()
    with Image.open(run.folder / "episode.png") as picture:
        assert len(picture.convert("L").getcolors()) > 2


@pytest.mark.slow
def test_the_oracle_scores_the_same_on_habitat(shared_server, tmp_path):
    summary = evaluate("oracle", servers=[shared_server("sample", "habitat")], out=tmp_path)
    assert (summary["episodes"], summary["metrics"]["success"]) == (30, 1)
    assert summary["metrics"]["spl"] >= 0.9
    assert verify(load_run(tmp_path)).passed


def test_the_random_agent_scores_near_nothing(random_run):
    assert load_run(random_run).summary["metrics"]["success"] <= 0.1


@pytest.mark.slow
def test_the_demo_never_replaces_another_run(run_copy):
    before = (run_copy / "episodes.jsonl").read_bytes()
    assert run_objnav("demo", "--out", run_copy).returncode == 2
    assert (run_copy / "episodes.jsonl").read_bytes() == before
