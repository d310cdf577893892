"""Real processes, killed or run side by side."""

import os
import select
import time
from pathlib import Path

import pytest

from tests.staging.helpers import scene_files
from tests.staging.server import serve

VAL = ("hm3d_v1", "--no-semantics")
HABITAT = "hm3d-val-habitat-v0.2.tar"
SCENE = "scene_datasets/hm3d/val/00813-svBbv1Pavdk/svBbv1Pavdk.basis.glb"
CUT = 512 << 10


def stalled_download(stage):
    stage.server.faults[HABITAT] = [serve(cut_after=CUT, stall=True)]
    process, partial = stage.start(*VAL), stage.root / ".staging" / f"{HABITAT}.part"
    while not partial.exists() or partial.stat().st_size < CUT:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


def kill(stage, process):
    process.kill()
    assert process.wait() == -9
    assert not any(path.endswith((".glb", "val.json.gz")) for path in stage.tree())
    assert "is not staged" in stage("hm3d_v1", "--check", status=1)


def assert_clean(stage):
    stage("--check")
    assert stage.tree()[SCENE] == scene_files("scan", "")[".glb"]
    assert [file.name for file in stage.root.rglob(".*")] == [".staging"]
    assert [file.name for file in stage.root.glob(".staging/*")] == ["lock"]


def test_kill_during_a_download_is_followed_by_a_clean_finish(stage, server):
    kill(stage, stalled_download(stage))
    stage(*VAL)
    assert server.ranges(HABITAT) == [None, f"bytes={CUT}-"]
    assert_clean(stage)


def test_kill_during_unpacking_is_followed_by_a_clean_finish(stage, server):
    # A pipe in place of the last scene's temporary file holds the process in the middle of writing it.
    pipe = (stage.root / SCENE).with_name(".svBbv1Pavdk.basis.glb.part")
    pipe.parent.mkdir(parents=True)
    os.mkfifo(pipe)
    process = stage.start(*VAL)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    while not select.select([reader], [], [], 0.05)[0]:
        assert process.poll() is None, process.stderr.read()
    kill(stage, process)
    half = os.read(reader, 4096)
    os.close(reader)
    pipe.unlink()
    pipe.write_bytes(half)

    stage(*VAL)
    assert server.names.count(HABITAT) == 1
    assert_clean(stage)


def test_a_run_that_ends_among_the_renames_is_finished(stage, server):
    replace = Path.replace

    def interrupted(self, target):
        if target.name == "svBbv1Pavdk.basis.objectnav.navmesh":
            raise KeyboardInterrupt
        return replace(self, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        stage(*VAL, status=1)
    stage(*VAL)
    assert server.names.count(HABITAT) == 1
    assert_clean(stage)


def test_a_second_stager_waits_and_repeats_nothing(stage, server):
    first = stalled_download(stage)
    second = stage.start(*VAL)
    assert "Waiting for another" in second.stderr.readline()
    server.release.set()
    assert (first.wait(), second.wait()) == (0, 0)
    assert server.ranges(HABITAT) == [None, f"bytes={CUT}-"]
    assert_clean(stage)
