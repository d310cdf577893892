"""The main job through Compose: stage a real scan, serve it on habitat, score, and verify on the host."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from objnav import Action
from objnav.runs import load_run
from tests import looker, real_scan
from tests.containers.helpers import needs_habitat
from tests.containers.stack import ARCHIVES_URL
from tests.staging.server import TOKEN
from tests.support import run_objnav


@pytest.mark.containers
@needs_habitat
def test_a_run_on_a_real_scan_verifies_on_the_host(clone, empty_cache):
    files = real_scan.archives()
    settings = {
        **TOKEN,
        "OBJNAV_CORPORA": "hm3d_v2",
        "OBJNAV_SPLIT": "val_mini",
        "OBJNAV_SEMANTICS": "false",
        "OBJNAV_SERVE_ARGS": "--dataset hm3d_v2",
        "OBJNAV_AGENT_ARGS": "--agent looker:Looker --agent-arg frames=/runs --out room",
    }
    with clone(**settings) as stack:
        for name, data in files.items():
            (stack.folder / f"archives/scan-{name}").write_bytes(data)
        (stack.folder / "sources.json").write_text(real_scan.sources(files, f"{ARCHIVES_URL}/files/scan-"))
        shutil.copy(looker.__file__, stack.folder / "agents/template")
        stack.hand_over()
        stack.up("objnav")
        print(stack.compose("run", "--rm", "agent").stdout)

    folder = stack.folder / "runs/room"
    done = run_objnav("verify", folder, "--data-root", stack.folder / "data", "--strict", "--json")
    print(done.stdout)
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["backend"], verdict["replayed"]) == (0, "habitat", 4)
    assert (verdict["scores"]["errors"], real_scan.is_textured(stack.folder / "runs/0.png")) == (0, True)
    run = load_run(folder)
    assert run.header["launches"][0]["image"]["name"] == "agent"
    assert {action for record in run.episodes() for action in record.actions} == {
        Action.FORWARD,
        Action.LEFT,
        Action.STOP,
    }


@pytest.mark.parametrize("sensor", ["rgb", "depth"])
@pytest.mark.parametrize("value", [0, 255])
def test_that_agent_fails_on_blank_frames(tmp_path, sensor, value):
    random = np.random.default_rng(0)
    frames = {"rgb": random.integers(256, size=(48, 64, 3)), "depth": random.random((48, 64))}
    agent = looker.Looker(tmp_path)
    agent.reset(SimpleNamespace(episode_id="0"))

    def play():
        return {agent.act(SimpleNamespace(step_count=looker.STEPS, **frames)) for _ in range(looker.STEPS)}

    assert play() == {Action.STOP}
    frames[sensor].fill(value)
    with pytest.raises(ValueError, match="blank"):
        play()
