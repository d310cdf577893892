"""Which backend and interpreter a server gets, and the refusals when there is none."""

import importlib.util
import os
import sys

import pytest

from objnav import LocalServer
from objnav.core.errors import InputError, SimulatorError
from objnav.core.gpus import nvidia_gpus
from objnav.serving.plan import ServerOptions, habitat_python, plan_server
from objnav.sim.backends.habitat.egl import explain
from tests.support import SAMPLE_INDEX, TASKS, copy_sample, skip_without_habitat


@pytest.fixture
def no_habitat(monkeypatch):
    if importlib.util.find_spec("habitat_sim"):
        pytest.skip("habitat is importable here")
    monkeypatch.delenv("OBJNAV_PYTHON", raising=False)
    monkeypatch.delenv("VLNCE_PYTHON", raising=False)


def test_without_habitat_only_the_sample_falls_back(no_habitat, tmp_path):
    assert plan_server(ServerOptions("sample")).backend == "embedded"
    own = str(copy_sample(tmp_path / "data") / SAMPLE_INDEX)
    with pytest.raises(InputError, match=r"OBJNAV_PYTHON.*--backend embedded"):
        plan_server(ServerOptions(own))
    with pytest.raises(InputError, match=r"0\.1\.7.*VLNCE_PYTHON"):
        plan_server(ServerOptions("sample_vln", backend="habitat"))
    assert plan_server(ServerOptions(own, backend="embedded")).python == sys.executable


def test_each_task_has_its_own_interpreter(no_habitat, monkeypatch):
    monkeypatch.setenv("OBJNAV_PYTHON", sys.executable)
    assert plan_server(ServerOptions("sample")).backend == "habitat"
    assert plan_server(ServerOptions("sample_vln")).backend == "embedded"
    with pytest.raises(SimulatorError, match="has no habitat-sim"), LocalServer("sample") as server:
        _ = server.url
    monkeypatch.setenv("OBJNAV_PYTHON", "/no/such/python")
    with pytest.raises(InputError, match="not a program"):
        plan_server(ServerOptions("sample"))


@pytest.mark.parametrize(
    ("has", "task", "dataset", "variable", "message"),
    [
        (
            "sample",
            "objectnav",
            "sample_vln",
            "VLNCE_PYTHON",
            r"VLN-CE needs habitat-sim 0\.1\.7, but .* 0\.2\.4",
        ),
        (
            "sample_vln",
            "r2r",
            "sample",
            "OBJNAV_PYTHON",
            r"ObjectNav needs habitat-sim 0\.2\.4, but .* 0\.1\.7",
        ),
    ],
)
def test_one_generation_refuses_the_others_task(monkeypatch, has, task, dataset, variable, message):
    skip_without_habitat(dataset=has)
    monkeypatch.setenv(variable, habitat_python(TASKS[task]))
    with pytest.raises(InputError, match=message), LocalServer(dataset, gpu="cpu") as server:
        _ = server.url


@pytest.mark.parametrize("dataset", ["sample", "sample_vln"])
def test_a_missing_gpu_is_explained_and_the_server_is_never_ready(dataset):
    skip_without_habitat(dataset=dataset)
    server = LocalServer(dataset, gpu=nvidia_gpus() + 40)
    with server, pytest.raises(SimulatorError, match=r"GPU \d+.*NVIDIA_DRIVER_CAPABILITIES.*--gpu cpu"):
        _ = server.url


def test_no_egl_vendor_is_explained(monkeypatch):
    skip_without_habitat()
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", os.devnull)
    with LocalServer("sample", gpu="cpu") as server, pytest.raises(SimulatorError, match="no vendor library"):
        _ = server.url


def test_an_unknown_failure_is_quoted():
    assert "libglvnd" in explain("GL::Context: cannot retrieve OpenGL version: GL::Renderer::Error")
    assert explain("first\nout of memory\n").endswith("out of memory")
