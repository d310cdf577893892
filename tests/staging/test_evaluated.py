import json
import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "split"), [("hm3d_v1", "val"), ("hm3d_v2", "val_mini"), ("mp3d_v1", "val_mini")]
)
def test_a_staged_tree_is_evaluated(stage, tmp_path, corpus, split):
    stage(corpus, "--split", split, "--no-semantics")
    command = [sys.executable, "-c", "from objnav.cli import main; main()", "eval"]
    command += ["--dataset", corpus, "--split", split, "--data-root", stage.root, "--backend", "embedded"]
    command += ["--agent", "oracle", "--limit", "1", "--out", tmp_path / "run"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["episodes"], summary["errors"], summary["metrics"]["success"]) == (1, 0, 1)
    stage("--check")
