"""Whether `docker compose up` can work on this host. Faults are warnings: objnav runs without Docker."""

from __future__ import annotations

import shutil
from typing import Iterator

from objnav.doctor.findings import Finding, Status, ask
from objnav.doctor.gpu_runtime import check_gpu_runtime
from objnav.doctor.versions import numbers

_PLUGINS = {"compose": "2.29", "buildx": "0.17"}  # with the oldest release that can run compose.yaml


def check_docker() -> Iterator[Finding]:
    if not shutil.which("docker"):
        yield Finding("docker", Status.SKIP, "Not installed. Only `docker compose up` needs it.")
        return
    engine = ask(
        "docker", "info", "--format", "{{.ServerVersion}}{{range $name, $_ := .Runtimes}} {{$name}}{{end}}"
    )
    # Some clients exit with 0 and print nothing when they cannot reach the engine.
    if not (engine.succeeded and engine.text):
        remedy = (
            "Add yourself to the `docker` group and log in again."
            if "permission denied" in engine.text.lower()
            else "Start it, for instance with `sudo systemctl start docker`."
        )
        yield Finding("docker", Status.WARN, f"The engine does not answer. {remedy} {engine.text}".strip())
        return
    version, *runtimes = engine.text.split()
    yield Finding("docker", Status.OK, f"engine {version}")
    for plugin, oldest in _PLUGINS.items():
        yield _check_plugin(plugin, oldest)
    yield check_gpu_runtime(runtimes)


def _check_plugin(plugin: str, oldest: str) -> Finding:
    answer = ask("docker", plugin, "version")
    remedy = f"Install docker-{plugin}-plugin {oldest} or later."
    if not answer.succeeded:
        return Finding(plugin, Status.WARN, f"`docker {plugin}` is missing. {remedy}")
    if not any(numbers(answer.text)):  # some distributions build it as "dev" or 0.0.0
        return Finding(plugin, Status.OK, "of an unstated version")
    version = ".".join(map(str, numbers(answer.text)))
    if numbers(version) < numbers(oldest):
        return Finding(plugin, Status.WARN, f"{version} is too old for compose.yaml. {remedy}")
    return Finding(plugin, Status.OK, version)
