"""`objnav doctor` as a user runs it."""

import importlib.util
import shutil
import sys

import pytest

from tests.support import DEVICE, SAMPLE_INDEX, copy_sample, run_objnav, skip_without_habitat


@pytest.fixture
def doctor(tmp_path):
    """Gives the exit status and each check's line. Docker and nvidia-smi are left off the PATH."""

    def doctor(*arguments, **settings):
        done = run_objnav("doctor", *arguments, cwd=tmp_path, env={"PATH": str(tmp_path), **settings})
        assert "Traceback" not in done.stderr
        lines = done.stdout.partition("\n\n")[0].splitlines()
        return done.returncode, {
            line.split()[1]: line for line in lines if line[:4].strip() and line[4:6] == "  "
        }

    return doctor


def failures(lines):
    return [check for check, line in lines.items() if line.startswith("FAIL")]


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["sample", "sample_vln"])
def test_a_sound_machine_passes(doctor, backend, dataset):
    skip_without_habitat(backend, dataset)
    status, lines = doctor("--dataset", dataset, "--backend", backend, "--gpu", DEVICE)
    assert (status, failures(lines)) == (0, [])
    assert lines["frame"].startswith("ok")
    assert ("embedded" in lines["frame"]) == (backend == "embedded")
    assert "3 of 3" in lines["oracle"]


def test_data_that_is_not_staged_fails_with_the_command_that_stages_it(doctor):
    status, lines = doctor("--dataset", "hm3d_v2")
    assert (status, failures(lines)) == (1, ["data"])
    assert "objnav-stage hm3d_v2" in lines["data"]


def test_the_settings_of_the_stack_s_server_are_checked(doctor):
    stack = {"OBJNAV_SERVE_COMMAND": "worker --host 0.0.0.0 --dataset hm3d_v2 --split val_mini --no-sliding"}
    status, lines = doctor(**stack)
    assert (status, failures(lines)) == (1, ["data"])
    assert "hm3d_v2 val_mini is not staged" in lines["data"]
    assert "r2r val_unseen is not staged" in doctor("--dataset", "r2r", **stack)[1]["data"]


@pytest.mark.parametrize("mistake", ["--datset r2r", "--backend habitta", "--port many", "stray"])
def test_a_mistake_in_the_stack_s_settings_is_traced_to_them(mistake):
    done = run_objnav("doctor", env={"OBJNAV_SERVE_COMMAND": f"worker --resolution 64x48 {mistake}"})
    assert done.returncode == 2
    assert "OBJNAV_SERVE_ARGS" in done.stderr
    assert any(word in done.stderr for word in mistake.split())


def test_a_missing_scene_is_named(doctor, tmp_path):
    root = copy_sample(tmp_path / "data")
    shutil.rmtree(root / "scene_datasets/reference/storeys")
    status, lines = doctor("--dataset", root / SAMPLE_INDEX, "--backend", "embedded")
    assert (status, failures(lines)) == (1, ["data"])
    assert "storeys.glb" in lines["data"]


def test_files_that_are_not_the_published_split_get_a_warning(doctor, tmp_path):
    corpora = copy_sample(tmp_path / "data") / "datasets/objectnav"
    (corpora / "reference").rename(corpora / "hm3d")
    _, lines = doctor("--dataset", "hm3d_v1", "--backend", "habitat", OBJNAV_PYTHON="no-such-python")
    assert lines["data"].startswith("warn")
    assert "published" in lines["data"]


@pytest.mark.slow
def test_an_oracle_that_misses_fails_while_the_frame_passes(doctor, tmp_path):
    (tmp_path / "file").touch()
    status, lines = doctor(
        "--backend", "embedded", "--max-steps", 2, OBJNAV_CACHE=str(tmp_path / "file/cache")
    )
    assert (status, failures(lines)) == (1, ["oracle"])
    assert "0 of 3" in lines["oracle"]
    assert lines["cache"].startswith("warn")


@pytest.mark.parametrize("arguments", [("--dataset", "hm3d_v9"), ("--max-steps", 0), ("--gpu", "fast")])
def test_a_mistake_in_the_options_is_no_diagnosis(doctor, arguments):
    assert doctor(*arguments)[0] == 2


@pytest.mark.parametrize(
    ("python", "said"),
    [
        ("no-such-python", "not a program"),
        (shutil.which("false"), "cannot run objnav"),
        (sys.executable, "habitat_sim"),
    ],
)
def test_an_interpreter_without_habitat_fails(doctor, python, said):
    if python == sys.executable and importlib.util.find_spec("habitat_sim"):
        pytest.skip("this interpreter has habitat")
    status, lines = doctor("--backend", "habitat", OBJNAV_PYTHON=python)
    assert status == 1
    assert said in lines["simulator"]
    assert "frame" not in lines


@pytest.mark.parametrize(
    ("gpu", "settings", "cause"),
    [
        ("63", {}, "EGL sees no such NVIDIA device"),
        ("cpu", {"__EGL_VENDOR_LIBRARY_FILENAMES": "none.json"}, "no vendor library"),
    ],
)
def test_real_egl_failures_are_explained(doctor, gpu, settings, cause):
    skip_without_habitat()
    status, lines = doctor("--backend", "habitat", "--gpu", gpu, **settings)
    assert (status, failures(lines)) == (1, ["simulator"])
    assert cause in lines["simulator"]
