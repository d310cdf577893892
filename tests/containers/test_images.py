"""Each image by itself."""

import json
import os

import pytest

from objnav import Client
from objnav.episodes import SAMPLE_ROOT
from objnav.storage import file_sha256
from objnav.version import __version__
from tests.containers.helpers import MODE, REPOSITORY, SERVICES, Stack, image, needs_habitat, run
from tests.reference.replay import beyond_tolerance, replay_frames, replay_traces

pytestmark = pytest.mark.containers

BACKEND = "embedded" if MODE == "embedded" else "habitat"
SERVERS = [("objnav", "sample"), ("vlnce", "sample_vln")]


def in_image(service, *command, options=()):
    gpu = ("--gpus", "1") if MODE == "gpu" else ()
    return run("docker", "run", "--rm", "--network", "none", *gpu, *options, image(service), *command).stdout


@pytest.mark.parametrize("service", SERVICES)
def test_it_is_labelled_checked_and_not_root(docker_engine, service):
    config = docker_engine.images.get(image(service)).attrs["Config"]
    assert config["Labels"]["org.opencontainers.image.title"] == service
    assert config["Labels"]["org.opencontainers.image.version"] == __version__
    assert config["Healthcheck"]["Test"][0] == "CMD"
    assert in_image(service, "id", "-un") == "objnav\n"


@pytest.mark.parametrize("service", ["objnav", "vlnce"])
def test_a_replaced_simulator_stage_is_not_built(docker_engine, build_logs, service):
    is_replaced = f"{service.upper()}_SIMULATOR_IMAGE" in os.environ
    assert ("micromamba" in build_logs[service]) != is_replaced


@pytest.mark.parametrize(("service", "python"), [("objnav", "3.9"), ("vlnce", "3.8")])
def test_it_has_its_python_and_what_egl_needs(docker_engine, service, python):
    assert in_image(service, "python", "--version").startswith(f"Python {python}.")
    assert "graphics" in in_image(service, "printenv", "NVIDIA_DRIVER_CAPABILITIES")
    vendor = json.loads(in_image(service, "cat", "/usr/share/glvnd/egl_vendor.d/10_nvidia.json"))
    assert vendor["ICD"]["library_path"] == "libEGL_nvidia.so.0"
    assert {"libEGL.so.1", "libOpenGL.so.0", "libgomp.so.1", "libEGL_mesa.so.0"} <= {
        *in_image(service, "/sbin/ldconfig", "-p").split()
    }


def test_staging_has_no_simulator_or_numerics(docker_engine):
    packages = {line.partition("==")[0] for line in in_image("staging", "pip", "freeze").split()}
    assert "requests" in packages
    assert packages.isdisjoint({"numpy", "numba", "habitat-lab"})


@pytest.mark.parametrize(("service", "dataset"), SERVERS)
def test_doctor_passes_as_any_user(docker_engine, service, dataset):
    command = ("objnav", "doctor", "--dataset", dataset, "--backend", BACKEND)
    report = in_image(service, *command, options=("--user", "54321"))
    print(report)
    assert {line.split()[1] for line in report.splitlines() if line.startswith("ok")} >= {
        "cache",
        "frame",
        "oracle",
    }
    assert ("NVIDIA" in report.partition("Drawn by")[2]) == (MODE == "gpu")


def test_worker_memory_is_reported(docker_engine):
    script = ("python", "/scripts/worker_memory.py", "vlnce", "--workers", "1", "--backend", BACKEND)
    table = in_image("vlnce", *script, options=("--volume", f"{REPOSITORY}/scripts/images:/scripts:ro"))
    _, corpus, _, ram, _ = table.splitlines()[-1].split("|")
    assert corpus.strip() == "sample_vln val"
    assert float(ram) > 50


def test_the_seeds_give_the_shipped_houses(docker_engine):
    script = "python -m scripts.reference.houses /tmp >&2 && cd /tmp && sha256sum scene_datasets/*/*/*.glb"
    options = ("--volume", f"{REPOSITORY}/scripts:/source/scripts:ro", "--env", "PYTHONPATH=/source")
    made = in_image("objnav", "sh", "-c", script, options=options).splitlines()
    shipped = sorted(SAMPLE_ROOT.rglob("*.glb"))
    assert made == [f"{file_sha256(file)}  {file.relative_to(SAMPLE_ROOT)}" for file in shipped]


@needs_habitat
@pytest.mark.parametrize(("service", "traces"), [("objnav", "objectnav"), ("vlnce", "r2r")])
def test_real_habitat_replays_the_recordings(docker_engine, tmp_path, service, traces):
    with Stack(docker_engine, tmp_path) as stack:
        stack.compose("up", "--wait", "--no-deps", service)
        with Client(stack.url(service)) as client:
            assert client.provenance()["backend"] == "habitat"
            errors = replay_frames(client) if service == "objnav" else {}
            client.configure(
                overrides={f"{kind}_{side}": 8 for kind in ("rgb", "depth") for side in ("width", "height")}
            )
            errors.update(replay_traces(client, traces))
    print(errors)
    assert beyond_tolerance(errors) == {}
