"""`--gpu cpu` on hosts that have GPUs. A stand-in for the probe's process gives each host's answer."""

import os
import subprocess

import pytest

from objnav.core.errors import SimulatorError
from objnav.sim.backends.habitat import egl


@pytest.fixture
def probe_answers(monkeypatch):
    def answer(output, status=0):
        monkeypatch.setattr(
            subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, status, output)
        )

    return answer


@pytest.mark.parametrize(("device", "driver"), [(egl.CPU, "kms_swrast"), (0, "iris")])
def test_only_the_cpu_forces_mesas_software_driver(monkeypatch, device, driver):
    monkeypatch.setattr(os, "environ", {"MESA_LOADER_DRIVER_OVERRIDE": "iris"})
    egl.select_device(device)
    assert os.environ["MESA_LOADER_DRIVER_OVERRIDE"] == driver


@pytest.mark.parametrize(
    "renderer",
    [
        "Mesa Intel(R) UHD Graphics 630 (CFL GT2)",
        "AMD Radeon RX 6800 (navi21, LLVM 15.0.6, DRM 3.49)",
        "NVIDIA A100-SXM4-40GB/PCIe/SSE2",
        "D3D12 (NVIDIA GeForce RTX 3080)",
    ],
)
def test_a_gpu_is_never_taken_for_the_cpu(probe_answers, renderer):
    probe_answers(f"\nprobed renderer: {renderer}\n")
    egl.probe(0)
    with pytest.raises(SimulatorError, match=r"cannot render on the CPU.*--backend embedded") as caught:
        egl.probe(egl.CPU)
    assert renderer in str(caught.value)
    probe_answers("\nprobed renderer: llvmpipe (LLVM 15.0.6, 256 bits)\n")
    egl.probe(egl.CPU)


def test_a_node_that_cannot_be_opened_is_explained(probe_answers):
    probe_answers(
        "libEGL warning: failed to open /dev/dri/renderD128: Permission denied\ncannot initialize EGL", 1
    )
    with pytest.raises(SimulatorError, match=r"(?s)Permission denied.*join the group"):
        egl.probe(egl.CPU)
