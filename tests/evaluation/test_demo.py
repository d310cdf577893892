import pytest
from PIL import Image

from objnav.evaluation.run_folder import load_run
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


def test_the_demo_never_replaces_another_run(run_copy):
    before = (run_copy / "episodes.jsonl").read_bytes()
    assert run_objnav("demo", "--out", run_copy).returncode == 2
    assert (run_copy / "episodes.jsonl").read_bytes() == before
