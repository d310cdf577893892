"""Runs on scenes that came without a navmesh, scored and verified with pip alone."""

import json
import shutil

import numpy as np
import pytest

from objnav import evaluate
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.runs.reader import load_run
from objnav.sim.navmesh.store import write_entry
from objnav.sim.scenes import navmeshes
from objnav.sim.scenes.scene import Scene
from objnav.version import __version__
from tests.running.evaluation.helpers import editing, records
from tests.support import DEVICE, OBJECTNAV, SAMPLE_INDEX, SAMPLE_VLN_INDEX, run_objnav, skip_without_habitat

OWN = f"objnav {__version__}"


@pytest.fixture
def root(tmp_path, empty_cache):
    return shutil.copytree(SAMPLE_ROOT, tmp_path / "data", ignore=shutil.ignore_patterns("*.navmesh"))


def scored(root, index=SAMPLE_INDEX, backend="embedded"):
    evaluate("oracle", root / index, backend=backend, gpu=DEVICE, limit=2, out=root / "run")
    return root / "run"


def as_if_on_another_navmesh(folder, builder):
    with editing(folder / "run.json") as header:
        header["scenes"]["flat"]["navmesh_sha256"] = "0" * 64
    with editing(folder / "episodes.jsonl") as lines:
        for line in lines:
            line.update(navmesh_sha256="0" * 64, navmesh_builder=builder)


@pytest.mark.slow
def test_eval_builds_only_the_navmeshes_that_it_needs_and_says_so(root, tmp_path):
    chosen = ("--dataset", root / SAMPLE_INDEX, "--backend", "embedded", "--limit", 2)
    done = run_objnav("eval", "--agent", "oracle", *chosen, "--out", "run")
    assert (done.returncode, done.stderr.count("Building the navmesh of")) == (0, 1)
    assert {(line["navmesh_builder"], line["metrics"]["success"]) for line in records(tmp_path / "run")} == {
        (OWN, 1)
    }
    assert "built by objnav" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize(
    ("played_on", "replayed_on"), [("embedded", "embedded"), ("habitat", "embedded"), ("embedded", "habitat")]
)
def test_a_run_verifies_with_an_empty_cache(root, tmp_path, played_on, replayed_on):
    skip_without_habitat("habitat" if "habitat" in (played_on, replayed_on) else None)
    run = load_run(scored(root, backend=played_on))
    assert {record.navmesh_builder for record in run.episodes()} == {
        OWN if played_on == "embedded" else "habitat 0.2.4"
    }
    shutil.rmtree(tmp_path / "empty")
    assert verify(run, backend=replayed_on, gpu=DEVICE).is_whole


@pytest.mark.slow
@pytest.mark.parametrize(
    ("builder", "backend"), [("habitat 0.2.4", "embedded"), (None, "embedded"), (OWN, "habitat")]
)
def test_builders_that_disagree_do_not_fail_a_run(root, builder, backend):
    skip_without_habitat(backend)
    as_if_on_another_navmesh(scored(root), builder)
    done = run_objnav("verify", root / "run", "--backend", backend, "--gpu", DEVICE, "--json")
    said = json.loads(done.stdout)
    assert (done.returncode, said["verdict"], said["faults"]) == (1, "NOT VERIFIED", [])
    assert "builds here does not have the hash of the run's" in said["absent_scenes"]["flat"]


def run_on_a_cached(root, content, builder):
    """A run as an objnav without checksums made it, on whatever its cache held."""
    flat = Scene(root / "scene_datasets/reference/flat/flat.glb")
    maker, version = builder.split()
    file = navmeshes.cache_file(flat, OBJECTNAV.body, version, maker)
    write_entry(file, content)
    run = load_run(scored(root))
    file.write_bytes(content)
    assert {record.navmesh_builder for record in run.episodes()} == {builder}
    return run


def sound_navmesh():
    return navmeshes.read_navmesh(SAMPLE_ROOT / "scene_datasets/reference/flat/flat.objectnav.navmesh")


def raised_navmesh():
    """A sound navmesh that another builder might give: one corner is a millimetre higher."""
    sound = sound_navmesh()
    corner = sound.polygons.corners[0, 0]
    return sound.content.replace(corner.tobytes(), (corner + np.float32([0, 0.001, 0])).tobytes())


@pytest.mark.slow
def test_a_run_verifies_from_an_entry_without_a_checksum(root):
    run = run_on_a_cached(root, sound_navmesh().content, "habitat 0.2.4")
    with_scene = verify(run)
    assert with_scene.is_whole and "navmesh not reproduced" not in with_scene.to_text()
    for file in navmeshes.navmesh_folder().glob("*-objnav*"):
        file.unlink()
    (root / "scene_datasets/reference/flat/flat.glb").unlink()
    assert verify(run).is_whole


@pytest.mark.slow
@pytest.mark.parametrize("builder", [OWN, "habitat 0.2.4"])
def test_a_run_on_a_damaged_navmesh_does_not_verify(root, builder):
    content = sound_navmesh().content
    run = run_on_a_cached(root, content[:500] + bytes(512) + content[1012:], builder)
    assert not verify(run).passed


@pytest.mark.slow
def test_a_navmesh_that_its_own_builder_does_not_give_fails_the_run(root):
    run = run_on_a_cached(root, raised_navmesh(), OWN)
    assert "The run's navmesh may have been damaged" in verify(run).faults[0]


@pytest.mark.slow
def test_a_navmesh_that_only_another_builder_gives_is_labelled(root):
    verdict = verify(run_on_a_cached(root, raised_navmesh(), "habitat 0.2.4"))
    assert verdict.is_whole
    assert "[navmesh not reproduced]" in verdict.to_text().splitlines()[-1]
    assert "  - navmesh not reproduced: 1 scene" in verdict.to_text()


def test_a_vln_run_without_the_shipped_navmesh_is_labelled_and_held_to_it(root):
    run = load_run(scored(root, SAMPLE_VLN_INDEX))
    assert (
        "not the shipped navmesh: objnav built the navmesh for 1 scene that had none" in run.summary["labels"]
    )
    assert verify(run).is_whole
    as_if_on_another_navmesh(run.folder, OWN)
    assert "scene flat: its navmesh here" in verify(load_run(run.folder), SAMPLE_ROOT).faults[0]


@pytest.mark.slow
def test_the_command_builds_without_habitat_and_names_each_scene_that_fails(root):
    (root / "scene_datasets/reference/scan/scan.glb").write_bytes(b"damaged")
    done = run_objnav("navmeshes", "--dataset", root / SAMPLE_INDEX, "--backend", "embedded")
    habitats = navmeshes.read_navmesh(SAMPLE_ROOT / "scene_datasets/reference/flat/flat.objectnav.navmesh")
    assert f"{navmeshes.geometry_sha256(habitats)}  flat  ({OWN})" in done.stdout
    assert (done.returncode, "storeys" in done.stdout, "scan.glb" in done.stderr) == (2, True, True)
