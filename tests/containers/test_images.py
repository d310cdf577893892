"""Each image by itself."""

import json

import pytest
from docker.types import DeviceRequest

from objnav import Client
from objnav.version import __version__
from scripts.reference.basis_encoder import random_texture
from tests.containers.helpers import (
    MODE,
    REPOSITORY,
    SERVICES,
    environment,
    identity_of,
    image,
    needs_habitat,
    run,
    run_container,
)
from tests.reference.replay import beyond_tolerance, replay_frames, replay_traces

pytestmark = pytest.mark.containers

BACKEND = "embedded" if MODE == "embedded" else "habitat"
SERVERS = [("objnav", "sample"), ("vlnce", "sample_vln")]


def in_image(service, *command, **options):
    if MODE == "gpu":
        options["device_requests"] = [DeviceRequest(count=1, capabilities=[["gpu"]])]
    return run_container(image(service), *command, **options)


@pytest.mark.parametrize("service", SERVICES)
def test_it_is_labelled_checked_and_not_root(docker_engine, service):
    config = docker_engine.images.get(image(service)).attrs["Config"]
    assert config["Labels"]["org.opencontainers.image.title"] == service
    assert config["Labels"]["org.opencontainers.image.version"] == __version__
    assert config["Healthcheck"]["Test"][0] == "CMD"
    assert in_image(service, "id", "-un") == "objnav\n"


@pytest.mark.parametrize("service", ["objnav", "vlnce"])
def test_a_replaced_simulator_stage_is_not_built(docker_engine, build_logs, service):
    is_replaced = f"{service.upper()}_SIMULATOR_IMAGE" in environment()
    assert ("install-habitat-sim" in build_logs[service]) != is_replaced


@pytest.mark.parametrize(("service", "python"), [("objnav", "3.9"), ("vlnce", "3.8")])
def test_it_has_its_python_and_what_egl_needs(docker_engine, service, python):
    assert in_image(service, "python", "--version").startswith(f"Python {python}.")
    assert "graphics" in in_image(service, "printenv", "NVIDIA_DRIVER_CAPABILITIES")
    vendor = json.loads(in_image(service, "cat", "/usr/share/glvnd/egl_vendor.d/10_nvidia.json"))
    assert vendor["ICD"]["library_path"] == "libEGL_nvidia.so.0"
    assert {"libEGL.so.1", "libOpenGL.so.0", "libgomp.so.1", "libEGL_mesa.so.0"} <= {
        *in_image(service, "/sbin/ldconfig", "-p").split()
    }


@pytest.mark.parametrize(("service", "dataset"), SERVERS)
def test_its_kernels_are_compiled_already(docker_engine, service, dataset):
    texture = f"bytes({list(random_texture(21, 10, seed=1, choices=9))})"
    script = f"""
        touch /tmp/start
        objnav doctor --dataset {dataset} --backend {BACKEND} >&2
        python -c 'import objnav.sim.backends.embedded.textures as t; t.decode_texture({texture}, {{}})'
        find /opt/kernels /tmp -name '*.nb[ic]' -newer /tmp/start
    """
    assert in_image(service, "sh", "-ec", script, user="54321") == ""
    assert "raster" in in_image(service, "find", "/opt/kernels", "-name", "*.nbc")


def test_staging_has_no_simulator_or_server(docker_engine):
    packages = {line.partition("==")[0] for line in in_image("staging", "pip", "freeze").split()}
    assert "requests" in packages
    assert packages.isdisjoint({"scipy", "uvicorn", "habitat-lab"})


@pytest.mark.parametrize(("service", "dataset"), SERVERS)
def test_doctor_passes_as_any_user(docker_engine, service, dataset):
    command = ("objnav", "doctor", "--dataset", dataset, "--backend", BACKEND)
    report = in_image(service, *command, user="54321")
    print(report)
    assert {line.split()[1] for line in report.splitlines() if line.startswith("ok")} >= {
        "cache",
        "frame",
        "oracle",
    }
    assert ("NVIDIA" in report.partition("Rendered by")[2]) == (MODE == "gpu")


@pytest.mark.parametrize("service", ["objnav", "vlnce"])
def test_a_server_has_no_plotting_library_and_no_test_suites(docker_engine, service):
    packages = in_image(service, "pip", "freeze")
    assert [name for name in ("matplotlib", "pytest", "hypothesis") if name in packages] == []
    site = in_image(service, "python", "-c", "import site; print(site.getsitepackages()[0])").strip()
    assert in_image(service, "find", site, "-type", "d", "-name", "tests") == ""


def test_any_user_can_import_what_an_image_made_from_ours_installs(docker_engine):
    derived = image("derived")
    dockerfile = f"FROM {image('objnav')}\nRUN pip install tabulate==0.9.0\n"
    run("docker", "build", "--tag", derived, "-", input=dockerfile, env=environment())
    run_container(derived, "python", "-c", "import tabulate", user="54321")
    assert identity_of(derived)["content"] != identity_of(image("objnav"))["content"]


def test_a_second_clean_build_has_the_same_content(clone):
    with clone() as stack:
        stack.compose("build", "--no-cache", "vlnce", OBJNAV_TAG="")
        first, second = image("vlnce"), f"objnav/vlnce:{stack.name}"
        assert stack.engine.images.get(first).id != stack.engine.images.get(second).id
        assert identity_of(first) == identity_of(second)


def test_worker_memory_is_reported(docker_engine):
    script = ("python", "/scripts/worker_memory.py", "vlnce", "--workers", "1", "--backend", BACKEND)
    table = in_image("vlnce", *script, volumes=[(REPOSITORY / "scripts/images", "/scripts", "ro")])
    _, corpus, _, ram, _ = table.splitlines()[-1].split("|")
    assert corpus.strip() == "sample_vln val"
    assert float(ram) > 50


@needs_habitat
@pytest.mark.parametrize(("service", "traces"), [("objnav", "objectnav"), ("vlnce", "r2r")])
def test_real_habitat_replays_the_recordings(clone, service, traces):
    with clone() as stack:
        stack.up(service)
        with Client(stack.url(service)) as client:
            assert client.provenance()["backend"] == "habitat"
            errors = replay_frames(client) if service == "objnav" else {}
            client.configure(
                overrides={f"{kind}_{side}": 8 for kind in ("rgb", "depth") for side in ("width", "height")}
            )
            errors.update(replay_traces(client, traces))
    print(errors)
    assert beyond_tolerance(errors) == {}
