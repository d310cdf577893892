"""Finds out why EGL sees no NVIDIA device. EGL reports the same error for several causes."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from objnav.doctor.findings import Finding, Status, ask

_LIBRARY = "libEGL_nvidia.so.0"
_LIBRARY_FOLDERS = ("usr/lib/x86_64-linux-gnu", "usr/lib64", "usr/lib", ".singularity.d/libs")
_VENDOR_FOLDERS = ("usr/share/glvnd/egl_vendor.d", "etc/glvnd/egl_vendor.d")


def check_nvidia(root: Path = Path("/")) -> Finding:
    if not shutil.which("nvidia-smi"):
        return Finding("nvidia", Status.SKIP, "No NVIDIA driver is visible here, so rendering is on the CPU.")
    answer = ask("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    if not answer.succeeded:
        if "insufficient permissions" in answer.text.lower():
            remedy = _permission_remedy(root)
        else:
            remedy = "Reboot if the driver was just updated, or install it again."
        return Finding("nvidia", Status.WARN, f"nvidia-smi fails: {answer.text.rstrip('.')}. {remedy}")
    gpus = "; ".join(answer.text.splitlines())
    if fault := _egl_fault(root):
        return Finding("nvidia", Status.WARN, f"{gpus}. {fault}")
    return Finding("nvidia", Status.OK, gpus)


def _permission_remedy(root: Path) -> str:
    """Explain how to get access to the GPUs' device files, which some hosts limit to one group."""
    devices = (root / "dev").glob("nvidia*")
    groups = sorted({device.stat().st_gid for device in devices} - {0})
    cause = "This user may not open /dev/nvidia*."
    if not groups:
        return f"{cause} Ask the administrator to check those files' permissions and SELinux labels."
    return (
        f"{cause} Their group's id is {', '.join(map(str, groups))}. On the host, join that group and log in "
        "again. For a container, add it with Compose's `group_add` or `docker run --group-add`."
    )


def _egl_fault(root: Path) -> str | None:
    if (root / "dev/dxg").exists():
        return "WSL2 has no NVIDIA EGL library. Use Linux itself, or render with --gpu cpu."
    if not any((root / folder / _LIBRARY).exists() for folder in _LIBRARY_FOLDERS):
        capabilities = os.environ.get("NVIDIA_DRIVER_CAPABILITIES")
        if capabilities is not None and not {"graphics", "all"} & set(capabilities.split(",")):
            return (
                "The container was not given the driver's graphics libraries. "
                "Set NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics."
            )
        return (
            f"{_LIBRARY} is missing, as with a compute-only driver. On the host, install the driver's "
            "graphics libraries (libnvidia-gl-VERSION on Ubuntu, libegl-nvidia0 on Debian)."
        )
    if not any(any((root / folder).glob("*nvidia*.json")) for folder in _VENDOR_FOLDERS):
        return (
            f"No vendor file points EGL at {_LIBRARY}. "
            f"Copy objnav's images/common/10_nvidia.json to /{_VENDOR_FOLDERS[0]}/."
        )
    return None
