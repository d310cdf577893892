import hashlib
import io
import sys
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from staging.download import retry_after
from staging.progress import progress
from tests.staging.helpers import archives, served_path
from tests.staging.server import reply, serve

VAL = ("hm3d_v1", "--no-semantics")
HABITAT, EPISODES = "hm3d-val-habitat-v0.2.tar", "objectnav_hm3d_v1.zip"
INDEX = "datasets/objectnav/hm3d/v1/val/val.json.gz"
CUT = 512 << 10
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def assert_received_whole(stage, name=HABITAT):
    served = stage.server.files[served_path(name)]
    assert stage.record["archives"][name]["sha256"] == hashlib.sha256(served).hexdigest()
    stage("--check")


def leave_partial(stage):
    stage.server.faults[HABITAT] = [serve(cut_after=CUT), *[reply(503)] * 6]
    assert "Run the command again to resume" in stage(*VAL, status=1)
    assert INDEX not in stage.tree()
    stage.server.requests.clear()
    return stage.root / ".staging" / f"{HABITAT}.part"


def test_a_dropped_connection_resumes(stage, server, waits):
    server.faults[HABITAT] = [serve(cut_after=CUT), serve(cut_after=CUT)]
    stage(*VAL)
    assert server.ranges(HABITAT) == [None, f"bytes={CUT}-", f"bytes={2 * CUT}-"]
    assert waits == [1, 1]
    assert_received_whole(stage)


@pytest.mark.parametrize(
    "answer",
    [serve(ranges=False), reply(416), reply(206, b"wrong", {"Content-Range": "bytes 7-11/12"})],
    ids=["ignores Range", "416", "another range"],
)
def test_a_server_that_cannot_resume_is_asked_for_it_all(stage, server, answer):
    server.faults[HABITAT] = [serve(cut_after=CUT), answer]
    stage(*VAL)
    assert_received_whole(stage)


def test_retries_back_off_and_a_later_run_resumes(stage, server, waits):
    leave_partial(stage)
    assert waits == [1, 2, 4, 8, 16, 32]
    stage(*VAL)
    assert server.ranges(HABITAT) == [f"bytes={CUT}-"]
    assert EPISODES not in server.names
    assert_received_whole(stage)


def test_a_partial_file_that_is_whole_gets_416_and_is_used(stage, server):
    leave_partial(stage).write_bytes(archives()[HABITAT])
    stage(*VAL)
    assert len(server.ranges(HABITAT)) == 1
    assert_received_whole(stage)


def test_halves_of_two_versions_are_not_joined(stage, server):
    leave_partial(stage)
    changed = bytearray(archives()[HABITAT])
    changed[5000] ^= 0xFF
    server.files[served_path(HABITAT)] = bytes(changed)
    stage(*VAL)
    assert_received_whole(stage)


def test_retry_after_is_honoured(stage, server, waits):
    date = formatdate(time.time() + 600, usegmt=True)
    server.faults[HABITAT] = [
        reply(429, headers={"Retry-After": 45}),
        reply(503, headers={"Retry-After": date}),
    ]
    stage(*VAL)
    assert waits == [45, pytest.approx(600, abs=60)]


def test_a_very_long_retry_after_ends_the_run(stage, server, waits):
    server.faults[HABITAT] = [reply(429, headers={"Retry-After": 86400})]
    assert "86400 s" in stage(*VAL, status=1)
    assert waits == []


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(st.text() | st.from_regex(r"Mon, \d\d Jan \d{1,9} \d\d:\d\d:\d\d GMT", fullmatch=True))
def test_any_retry_after_is_a_wait_or_nothing(header):
    wait = retry_after(header)
    assert wait is None or wait >= 0


def test_a_quota_page_is_named(stage, server):
    server.faults["RxR_VLNCE_v0.zip"] = [reply(200, b"<!DOCTYPE html><html><title>Quota exceeded</title>")]
    output = stage("rxr", status=1)
    assert "quota" in output
    assert "--archives" in output
    assert stage.tree() == {}


def test_a_wrong_hash_shows_both_and_can_be_accepted(stage, server):
    received = hashlib.sha256(archives()[EPISODES]).hexdigest()
    stage.edit_sources(EPISODES, sha256="0" * 64)
    for _ in range(2):
        output = stage(*VAL, status=2)
    assert "0" * 64 in output
    assert f"--accept-sha256 {received}" in output
    assert not any(path.startswith("datasets") for path in stage.tree())
    assert "unofficial" in stage(*VAL, "--accept-sha256", received)
    assert server.names.count(EPISODES) == 2
    assert stage.record["archives"][EPISODES]["standing"] == "unofficial"


def test_a_wrong_size_is_refused(stage, server):
    server.files[served_path(HABITAT)] = archives()[HABITAT][:CUT]
    assert "is cut short" in stage(*VAL, status=2)
    assert HABITAT not in stage.record["archives"]


@pytest.mark.parametrize("length", [None, "unknown"])
def test_a_download_far_larger_than_declared_is_refused(stage, server, length):
    stage.edit_sources(HABITAT, bytes=1000)
    if length:
        server.faults[HABITAT] = [reply(200, archives()[HABITAT], {"Content-Length": length})]
    assert "far larger" in stage(*VAL, status=2)
    assert not list(stage.root.glob(".staging/*.part"))


def test_disk_space_is_checked_first(stage, server):
    stage.edit_sources(HABITAT, bytes=10**18)
    assert "Not enough disk space" in stage(*VAL, status=1)
    assert server.requests == []


@needs_full_device
@pytest.mark.parametrize(
    "written",
    [f".staging/{HABITAT}.part", "scene_datasets/hm3d/val/00813-svBbv1Pavdk/.svBbv1Pavdk.basis.glb.part"],
)
def test_a_disk_that_fills_up_stages_nothing_and_a_later_run_finishes(stage, server, written):
    full = stage.root / written
    full.parent.mkdir(parents=True)
    full.symlink_to("/dev/full")
    assert "is full" in stage(*VAL, status=1)
    assert not any(path.endswith((".glb", INDEX)) for path in stage.tree())
    full.unlink(missing_ok=True)
    stage(*VAL)
    assert len(server.ranges(HABITAT)) == (2 if written.startswith(".staging") else 1)
    assert_received_whole(stage)


def test_a_log_gets_periodic_lines(stage, monkeypatch):
    monkeypatch.setattr("staging.progress.SECONDS_BETWEEN_LINES", 0)
    output = stage(*VAL)
    assert output.count(f"Downloading {HABITAT}: ") > 1
    assert "\r" not in output


def test_a_terminal_gets_a_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with progress("Downloading", 200) as advance:
        advance(200)
    assert "Downloading: 100%|" in terminal.getvalue()
