import shutil

import pytest

from objnav.doctor.parity import Parity
from objnav.sim.navmesh.store import write_entry
from objnav.sim.scenes.navmeshes import own_navmesh
from objnav.sim.scenes.scene import Scene
from tests import real_scan
from tests.support import (
    DEVICE,
    OBJECTNAV,
    SAMPLE_INDEX,
    copy_sample,
    real_scans,
    run_objnav,
    skip_without_habitat,
)


def parity(*arguments):
    done = run_objnav("doctor", "--parity", "--gpu", DEVICE, *arguments)
    return done.returncode, {line.split()[0]: line for line in done.stdout.splitlines() if line}


@pytest.mark.parametrize(("dataset", "navmesh"), [("sample", "same"), ("sample_vln", "shipped")])
def test_the_backends_agree_on_the_sample(dataset, navmesh):
    skip_without_habitat(dataset=dataset)
    status, rows = parity("--dataset", dataset)
    assert (status, list(rows)) == (0, ["Scene", "flat", "scan", "storeys", "The"])
    assert (rows["flat"].split()[1], rows["flat"].split()[-1]) == (navmesh, "agrees")


def test_the_backends_agree_on_basis_textures(tmp_path):
    skip_without_habitat()
    root = copy_sample(tmp_path / "data")
    shutil.copyfile(real_scans() / "flat.basis.glb", root / "scene_datasets/reference/flat/flat.glb")
    for index in (root / SAMPLE_INDEX, real_scan.lay_out(tmp_path / "room")):
        status, rows = parity("--dataset", index)
        print(*rows.values(), sep="\n")
        assert status == 0


def test_another_navmesh_and_a_missing_scene_each_show_in_their_row(tmp_path, empty_cache):
    skip_without_habitat()
    houses = copy_sample(tmp_path / "data") / "scene_datasets/reference"
    cached = own_navmesh(Scene(houses / "flat/flat.glb"), OBJECTNAV).path
    write_entry(cached, (houses / "flat/flat.navmesh").read_bytes())
    shutil.rmtree(houses / "scan")
    status, rows = parity("--dataset", tmp_path / "data" / SAMPLE_INDEX)
    assert (status, rows["flat"].split()[1], rows["flat"].split()[-1]) == (1, "differs", "DIFFERS")
    assert ("NOT COMPARED" in rows["scan"], rows["storeys"].split()[-1]) == (True, "agrees")


@pytest.mark.parametrize(
    "worst", [{"position": 0.002}, {"metrics": 0.002}, {"rgb": 2.1}, {"depth_share": 0.02}]
)
def test_each_figure_has_its_limit(worst):
    assert (Parity("flat", "same").agrees, Parity("flat", "same", **worst).agrees) == (True, False)


def test_without_habitat_it_says_where_to_get_it():
    done = run_objnav("doctor", "--parity", "--dataset", "sample", env={"OBJNAV_PYTHON": ""})
    assert (done.returncode, done.stdout, "$OBJNAV_PYTHON" in done.stderr) == (2, "", True)
