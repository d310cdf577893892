"""Choosing the device that habitat renders on, and explaining why it cannot."""

from __future__ import annotations

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

from objnav.core.errors import SimulatorError

CPU = -1  # habitat's device id for "the first EGL device", which `probe` makes sure is the CPU
_MESA_VENDOR_FILE = Path("/usr/share/glvnd/egl_vendor.d/50_mesa.json")
_PROBE_SECONDS = 120
_PROBED_RENDERER = re.compile(r"^probed renderer: (.*)", re.MULTILINE)
_SOFTWARE_RENDERER = re.compile(r"llvmpipe|softpipe|swrast|\bSWR\b|Software Rasterizer|SwiftShader")

# A context that fails aborts the whole process, so it is first made in one that we can afford to lose.
_PROBE = """
import ctypes, sys, habitat_sim
config = habitat_sim.SimulatorConfiguration()
config.scene_id, config.gpu_device_id = "NONE", int(sys.argv[1])
camera = getattr(habitat_sim, "CameraSensorSpec", habitat_sim.SensorSpec)()
agent = habitat_sim.AgentConfiguration(sensor_specifications=[camera])
simulator = habitat_sim.Simulator(habitat_sim.Configuration(config, [agent]))
get_string = ctypes.CDLL("libOpenGL.so.0").glGetString
get_string.restype = ctypes.c_char_p
print("\\nprobed renderer:", get_string(0x1F01).decode(), flush=True)
simulator.close()
"""

_NO_NVIDIA_DEVICE = (
    "EGL sees no such NVIDIA device. In Docker, set NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics and "
    "check that /usr/share/glvnd/egl_vendor.d/10_nvidia.json exists. On the host, install the full driver: "
    "a compute-only one has no libEGL_nvidia.so.0, and WSL2 has none either. Or render with --gpu cpu."
)
_NO_VENDOR = (
    "EGL has no vendor library. Install the NVIDIA driver's EGL library, or libegl-mesa0 and "
    "libgl1-mesa-dri to render on the CPU."
)
_NO_LOADER = "The EGL loader is not installed. Install libegl1 and libopengl0."
_CPU_REMEDY = (
    "habitat always opens the first EGL device. To make that the CPU, install libegl-mesa0 and "
    "libgl1-mesa-dri, and unset __EGL_VENDOR_LIBRARY_FILENAMES and GALLIUM_DRIVER. If this machine has "
    "/dev/dri, join the group that owns the files there, or use a container without /dev/dri. Or pass "
    "--backend embedded, which needs no EGL."
)
_CAUSES = {
    "unable to find CUDA device": _NO_NVIDIA_DEVICE,
    "unable to find EGL device for CUDA device": _NO_NVIDIA_DEVICE,
    "no EGL devices found": _NO_VENDOR,
    "cannot get default EGL display": _NO_VENDOR,
    "cannot retrieve OpenGL version": (
        "Conda's libglvnd is mixed with the system's. Remove it with `conda remove --force libglvnd libegl "
        "libgl libglx`, and install imageio-ffmpeg with pip."
    ),
    "DISPLAY not detected": "This is the display build of habitat-sim. Install the headless build.",
    "No module named 'habitat_sim'": (
        "This interpreter has no habitat-sim. Set $OBJNAV_PYTHON or $VLNCE_PYTHON to one that has."
    ),
    "libEGL.so.1": _NO_LOADER,
    "libOpenGL.so.0": _NO_LOADER,
}


def explain(output: str) -> str:
    """Return the cause and the remedy for the output of a habitat that failed."""
    for message, cause in _CAUSES.items():
        if message in output:
            return f'{cause} (habitat said: "{message}")'
    return "habitat said: " + " ".join(output.strip().splitlines()[-4:])


def select_device(device: int) -> None:
    """Set this process's environment for `device`. Call this before importing habitat."""
    for name, value in (("MAGNUM_LOG", "quiet"), ("HABITAT_SIM_LOG", "quiet"), ("GLOG_minloglevel", "2")):
        os.environ.setdefault(name, value)
    if device != CPU:
        return
    # Mesa lists the nodes of /dev/dri before its software device, and habitat takes the first. This driver
    # renders in software whichever node it is given. LIBGL_ALWAYS_SOFTWARE has no effect on EGL devices.
    os.environ["MESA_LOADER_DRIVER_OVERRIDE"] = "kms_swrast"
    if _MESA_VENDOR_FILE.is_file():
        os.environ.setdefault("__EGL_VENDOR_LIBRARY_FILENAMES", str(_MESA_VENDOR_FILE))


def probe(device: int) -> None:
    """Raise `SimulatorError` unless habitat can make a context on `device`, and on no other."""
    where = "the CPU" if device == CPU else f"GPU {device}"
    try:
        child = subprocess.run(
            [sys.executable, "-c", _PROBE, str(device)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SimulatorError(
            f"habitat hung for {_PROBE_SECONDS} s while opening {where}. Check the driver with nvidia-smi."
        ) from None
    if child.returncode:
        message = f"habitat cannot render on {where}. {explain(child.stdout)}"
        if device == CPU and not any(known in child.stdout for known in _CAUSES):
            message += f"\n{_CPU_REMEDY}"
        raise SimulatorError(message)
    if device == CPU:
        _require_software(child.stdout)


def _require_software(probe_output: str) -> None:
    """Refuse a GPU when the CPU was asked for. Their frames differ slightly, so the record must be right."""
    found = _PROBED_RENDERER.search(probe_output)
    renderer = found[1] if found else "an unknown renderer"
    if not _SOFTWARE_RENDERER.search(renderer):
        raise SimulatorError(f"habitat cannot render on the CPU: EGL gave it {renderer}. {_CPU_REMEDY}")


def current_renderer() -> dict[str, str | None]:
    """Return OpenGL's description of the calling thread's context."""
    get_string = ctypes.CDLL("libOpenGL.so.0").glGetString
    get_string.restype = ctypes.c_char_p
    names = {"renderer": 0x1F01, "driver": 0x1F02}  # GL_RENDERER and GL_VERSION
    return {name: (get_string(code) or b"").decode() or None for name, code in names.items()}
