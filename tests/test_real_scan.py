"""The main job on a real scan: stage, serve on habitat, score, and verify without habitat."""

import json
import subprocess
import sys

import pytest

from objnav import LocalServer, evaluate
from tests import real_scan
from tests.looker import Looker
from tests.staging.server import ArchiveServer
from tests.support import DEVICE, run_objnav, skip_without_habitat


@pytest.mark.slow
def test_a_real_scan_is_scored_and_verified_without_habitat(tmp_path, empty_cache):
    agent = {"agent": Looker, "agent_args": {"frames": str(tmp_path)}}
    evaluate(**agent, dataset=real_scan.lay_out(tmp_path / "data"), backend="embedded", out=tmp_path / "run")
    done = run_objnav("verify", tmp_path / "run", "--strict", env={"OBJNAV_CACHE": str(tmp_path / "another")})
    assert (done.returncode, "4 episodes, 0 errors" in done.stdout) == (0, True)
    assert real_scan.is_textured(tmp_path / "0.png")


@pytest.mark.slow
def test_a_run_on_a_real_scan_verifies_with_an_empty_cache(tmp_path, monkeypatch):
    skip_without_habitat()
    files, root, sources = real_scan.archives(), tmp_path / "data", tmp_path / "sources.json"
    with ArchiveServer({f"/files/{name}": data for name, data in files.items()}) as mirror:
        sources.write_text(real_scan.sources(files, f"{mirror.url}/files/"))
        arguments = [
            "hm3d_v2",
            "--split",
            "val_mini",
            "--no-semantics",
            "--data-root",
            root,
            "--sources",
            sources,
        ]
        subprocess.run([sys.executable, "-m", "staging", *arguments], check=True)
    with LocalServer("hm3d_v2", data_root=root, backend="habitat", gpu=DEVICE) as server:
        monkeypatch.setenv("OBJNAV_CACHE", str(tmp_path / "empty"))
        agent = {"agent": Looker, "agent_args": {"frames": str(tmp_path)}}
        evaluate(**agent, servers=[server.url], out=tmp_path / "run")
    done = run_objnav("verify", tmp_path / "run", "--data-root", root, "--strict", "--json")
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["replayed"], verdict["scores"]["errors"]) == (0, 4, 0)
    assert verdict["labels"][0].startswith("not the published split: 4 episodes in 1 scene")
    assert real_scan.is_textured(tmp_path / "0.png")
