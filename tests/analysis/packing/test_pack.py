import dataclasses
import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest

from objnav import ObjnavError, read_run
from objnav.analysis.verification.verify import verify
from objnav.runs.packs.archive import PACK_VERSION
from objnav.runs.reader import load_run, load_runs
from tests.analysis.packing.helpers import documents_of, objnav, pack
from tests.running.evaluation.helpers import editing

STORED = Path(__file__).parents[2] / "stored"


def test_a_pack_has_the_runs_records_and_verifies(random_run, random_pack):
    folder, packed = read_run(random_run), read_run(random_pack)
    assert (packed.summary, packed.episodes) == (folder.summary, folder.episodes)
    assert packed.table() == folder.table()
    verdict = verify(load_run(random_pack))
    assert (verdict.faults, verdict.replayed) == ([], 30)


def test_the_command_prints_the_digest_that_verify_shows(random_run, tmp_path):
    out, links = (
        tmp_path / "a b.zip",
        ["--paper", "https://example.org/p?a=1&b", "--code", "http://example.org"],
    )
    done = objnav("pack", random_run, "--out", out, "--name", "Zufällig", *links)
    digest = hashlib.sha256(out.read_bytes()).hexdigest()
    success = 100 * load_run(random_run).summary["metrics"]["success"]
    assert f"SHA-256: {digest}" in done.output
    assert f"Zufällig scores Success {success:.1f}% and SPL " in done.output
    assert "on sample val (30 episodes), and `objnav verify 'a b.zip'`" in done.output
    assert f"Pack: Zufällig, sha256 {digest}" in objnav("verify", out).output
    assert documents_of(out)["pack.json"]["paper"] == links[1]


def test_the_sentence_has_the_labels(seeds_run, tmp_path):
    assert (
        "(3 episodes; mean of 2 seeds; subset)"
        in objnav("pack", seeds_run, "--out", tmp_path / "a.zip").output
    )


@pytest.mark.slow
def test_the_same_run_gives_the_same_bytes(random_pack, run_copy, tmp_path):
    with editing(run_copy / "episodes.jsonl") as lines:
        lines.reverse()
    os.utime(run_copy / "run.json", (1, 1))
    assert objnav("diagnose", run_copy, "--workers", 1).exit_code == 0
    assert pack(run_copy, tmp_path / "again.zip").read_bytes() == random_pack.read_bytes()


def test_packing_a_pack_keeps_what_is_not_changed(seeds_run, tmp_path):
    first = pack(seeds_run, tmp_path / "a.zip", name="/odd/name", paper="https://example.org")
    assert pack(first, tmp_path / "b.zip").read_bytes() == first.read_bytes()
    pack(first, first, code="https://example.org/code")
    manifest = documents_of(first)["pack.json"]
    assert (manifest["paper"], manifest["code"]) == ("https://example.org", "https://example.org/code")


def test_seeds_share_a_pack(seeds_run, seeds_pack, tmp_path):
    verdicts = json.loads(objnav("verify", seeds_pack, "--json").output)
    assert {name: each["verdict"] for name, each in verdicts.items()} == {
        "seed-0": "VERIFIED",
        "seed-1": "VERIFIED",
    }
    assert read_run(seeds_pack / "seed-1").episodes == read_run(seeds_run / "seed-1").episodes
    assert "over seeds 0, 1" in objnav("report", seeds_pack, "--table", "paper").output
    with pytest.raises(ObjnavError, match=r"Name one, such as .*seeds\.zip/seed-0"):
        read_run(seeds_pack)
    with pytest.raises(ObjnavError, match="has no seed-2"):
        read_run(seeds_pack / "seed-2")
    objnav("pack", seeds_run / "seed-1", seeds_run / "seed-0", "--out", tmp_path / "named.zip")
    assert (tmp_path / "named.zip").read_bytes() == seeds_pack.read_bytes()


def test_other_experiments_cannot_share_a_pack(seeds_run, random_run, tmp_path):
    done = objnav("pack", seeds_run, random_run, "--out", tmp_path / "a.zip")
    assert (done.exit_code, "their episodes differ" in done.output) == (2, True)


def test_a_run_that_does_not_verify_is_not_packed(run_copy, random_pack, tmp_path):
    with editing(run_copy / "episodes.jsonl") as lines:
        lines[0]["metrics"]["soft_spl"] = 0.9
    out = Path(shutil.copy(random_pack, tmp_path))
    done = objnav("pack", run_copy, "--out", out)
    assert (done.exit_code, "was not packed" in done.output, "soft_spl is 0.9" in done.output) == (
        1,
        True,
        True,
    )
    assert out.read_bytes() == random_pack.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--paper", "javascript:alert(1)"], "--paper must be a web address"),
        (["--code", "https://me:hunter2@example.org"], "--code seems to contain a password"),
        (["--paper", "https://example.org/?token=hunter2hunter2"], "--paper seems to contain a password"),
        (["--code", "example.org/code"], "begins with https://"),
        (["--name", " "], "1 to 100 characters"),
        (["--out", "run.json"], "ends in .zip"),
        (["--out", "thesis.zip"], "exists, and is not a pack"),
        (["--out", "thesis.zip/a.zip"], "Cannot write"),
    ],
)
def test_bad_options_are_refused(seeds_run, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    Path("thesis.zip").write_text("precious")
    done = objnav("pack", seeds_run, "--out", "a.zip", *options)
    assert (done.exit_code, message in done.output, "hunter2" in done.output) == (2, True, False)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("thesis.zip", "precious")]


@pytest.mark.parametrize("name", ["run-v1", "run-v2", "run-v2-recorded", "run-v3"])
def test_runs_of_every_version_can_be_packed(name, tmp_path):
    run, packed = load_run(STORED / name), load_run(pack(STORED / name, tmp_path / "a.zip"))
    assert verify(packed).is_whole
    assert packed.summary == run.summary
    assert [dataclasses.replace(each, error=None) for each in packed.episodes()] == [
        dataclasses.replace(each, error=None) for each in run.episodes()
    ]


@pytest.mark.parametrize("version", range(1, PACK_VERSION + 1))
def test_packs_of_every_version_verify(version):
    verdicts = [verify(run) for run in load_runs(STORED / f"pack-v{version}.zip")]
    assert [(verdict.faults, verdict.replayed) for verdict in verdicts] == [([], 3)] * 2
