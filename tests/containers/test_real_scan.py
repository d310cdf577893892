"""The main job through Compose: stage a real scan, serve it on habitat, score, and verify on the host."""

import json

import pytest

from objnav import evaluate
from tests import real_scan
from tests.containers.helpers import needs_habitat
from tests.staging.server import TOKEN
from tests.support import run_objnav

pytestmark = [pytest.mark.containers, needs_habitat]


def test_a_run_on_a_real_scan_verifies_on_the_host(clone, tmp_path, empty_cache):
    files = real_scan.archives()
    choices = {"OBJNAV_CORPORA": "hm3d_v2", "OBJNAV_SPLIT": "val_mini", "OBJNAV_SEMANTICS": "false"}
    with clone(**TOKEN, **choices, OBJNAV_SERVE_ARGS="--dataset hm3d_v2") as stack:
        for name, data in files.items():
            (stack.folder / f"archives/scan-{name}").write_bytes(data)
        (stack.folder / "sources.json").write_text(
            real_scan.sources(files, "http://archives:8000/files/scan-")
        )
        stack.up("objnav")
        agent = {"agent": real_scan.Looker, "agent_args": {"frames": str(tmp_path)}}
        evaluate(**agent, servers=[stack.url("objnav")], out=tmp_path / "run")
    done = run_objnav("verify", tmp_path / "run", "--data-root", stack.folder / "data", "--strict", "--json")
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["backend"], verdict["replayed"]) == (0, "habitat", 4)
    assert (verdict["scores"]["errors"], real_scan.is_textured(tmp_path / "0.png")) == (0, True)
