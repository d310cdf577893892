"""How Docker hands NVIDIA GPUs to containers on this host: through the toolkit's hook, or through CDI."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

from objnav.doctor.findings import Finding, Status, ask

_CDI_KIND = b"nvidia.com/gpu"


def check_gpu_runtime(runtimes: list[str]) -> Finding:
    """`runtimes` are the names of the runtimes that are registered with Docker."""
    has_toolkit = Finding("runtime", Status.OK, "Docker has the NVIDIA Container Toolkit")
    # Docker uses the hook even where no runtime is registered.
    if shutil.which("nvidia-container-runtime-hook"):
        return has_toolkit
    if _has_cdi_specification():
        return _check_cdi_setting()
    if shutil.which("nvidia-cdi-hook"):
        return Finding(
            "runtime",
            Status.WARN,
            "This host hands out GPUs only through CDI, but Docker finds no CDI specification for them. Run "
            "`sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, and put OBJNAV_DEVICE=cdi in "
            '.env. If `docker info` lists no CDI folders, set "features": {"cdi": true} in daemon.json.',
        )
    if "nvidia" in runtimes:
        return has_toolkit
    return Finding(
        "runtime",
        Status.WARN,
        'Docker cannot hand out GPUs, so `up` ends in "could not select device driver". Install the NVIDIA '
        "Container Toolkit, run `sudo nvidia-ctk runtime configure --runtime=docker` and restart Docker. "
        "Without a GPU, put OBJNAV_DEVICE=cpu in .env.",
    )


def _has_cdi_specification() -> bool:
    answer = ask("docker", "info", "--format", "{{range .CDISpecDirs}}{{println .}}{{end}}")
    if not answer.succeeded:  # Docker before version 25 has no CDI
        return False
    for folder in map(Path, answer.text.splitlines()):
        for file in (*folder.glob("*.yaml"), *folder.glob("*.json")):
            with contextlib.suppress(OSError):
                if _CDI_KIND in file.read_bytes():
                    return True
    return False


def _check_cdi_setting() -> Finding:
    detail = "This host hands out GPUs only through CDI."
    stack = ask("docker", "compose", "config")  # of the current folder
    if stack.succeeded and "driver: nvidia" not in stack.text:
        return Finding("runtime", Status.OK, detail)
    remedy = "Put OBJNAV_DEVICE=cdi in .env. Without that setting, Docker refuses a list in OBJNAV_GPU."
    return Finding("runtime", Status.WARN if stack.succeeded else Status.OK, f"{detail} {remedy}")
