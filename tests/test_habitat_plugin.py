"""Selecting the tests that need habitat, and refusing to skip them where habitat must be."""

import importlib.util
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(importlib.util.find_spec("habitat_sim")), reason="habitat is importable here"),
]

TESTS = """
import pytest
from tests.support import BACKENDS, skip_without_habitat

def helper():
    skip_without_habitat()

@pytest.fixture
def server():
    helper()

@pytest.mark.parametrize("backend", BACKENDS)
def test_parameter(backend):
    skip_without_habitat(backend)

def test_call():
    skip_without_habitat(dataset="sample_vln")

def test_fixture(server):
    pass

@pytest.mark.habitat
def test_marker():
    pytest.importorskip("habitat_sim")

@pytest.mark.habitat
def test_that_passes():
    pass

@pytest.mark.habitat
def test_other_reason():
    pytest.skip("needs real scans")

def test_unrelated():
    pass

def test_unrecognised():
    backend = "habitat"
    skip_without_habitat(backend)
"""


@pytest.fixture
def run_pytest(tmp_path):
    """Runs TESTS without habitat. Gives the exit status, each test's outcome, and the output."""
    (tmp_path / "test_example.py").write_text(TESTS)
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = habitat\n")

    def run(*arguments, required=""):
        settings = {
            "OBJNAV_PYTHON": "",
            "VLNCE_PYTHON": "",
            "OBJNAV_TEST_HABITAT": required,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        command = [sys.executable, "-m", "pytest", "-p", "tests.habitat_plugin", "--verbose", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env={**os.environ, **settings}, capture_output=True, text=True
        )
        outcomes = dict(re.findall(r"^test_example.py::test_(\S+) (\w+)", done.stdout, re.MULTILINE))
        return done.returncode, outcomes, done.stdout

    return run


def test_in_an_image_only_a_skip_for_its_own_habitat_fails(run_pytest):
    status, outcomes, output = run_pytest("-m", "habitat", required="0.2.4")
    assert status == 1
    assert outcomes == {
        "parameter[habitat]": "FAILED",
        "call": "SKIPPED",
        "fixture": "ERROR",
        "marker": "FAILED",
        "that_passes": "PASSED",
        "other_reason": "SKIPPED",
    }
    assert output.splitlines()[-1] == (
        f"habitat-sim 0.2.4, pytest on Python {platform.python_version()}: "
        "1 passed, 3 failed, 1 need another version of habitat, 1 skipped for other reasons"
    )


@pytest.mark.parametrize(("keyword", "status"), [("that_passes", 0), ("other_reason", 1), ("absent", 5)])
def test_in_an_image_some_test_must_pass(run_pytest, keyword, status):
    assert run_pytest("-m", "habitat", "-k", keyword, required="0.1.7")[0] == status


def test_elsewhere_only_a_test_that_the_images_would_miss_fails(run_pytest):
    _, outcomes, output = run_pytest()
    assert [name for name, outcome in outcomes.items() if outcome not in ("PASSED", "SKIPPED")] == [
        "unrecognised"
    ]
    assert "Add @pytest.mark.habitat" in output
