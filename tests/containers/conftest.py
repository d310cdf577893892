import contextlib
import os

import pytest

from tests.containers.helpers import MODE, REPOSITORY, SERVICES, compose_environment, run


@pytest.fixture(scope="session")
def engine():
    if not MODE:
        pytest.skip("builds images: set $OBJNAV_TEST_CONTAINERS to embedded, cpu or gpu (see docs/docker.md)")
    if MODE not in ("embedded", "cpu", "gpu"):
        pytest.fail(f"$OBJNAV_TEST_CONTAINERS is {MODE!r}. Set it to embedded, cpu or gpu.")
    os.environ["TESTCONTAINERS_RYUK_DISABLED"] = "true"  # the reaper is an image that must be pulled
    import docker

    try:
        client = docker.from_env()
    except docker.errors.DockerException as error:
        pytest.skip(f"needs a Docker engine: {error}")
    with contextlib.closing(client):
        yield client


@pytest.fixture(scope="session")
def build_logs(engine):
    """Builds the three images, one at a time."""
    command = ("docker", "compose", "--env-file", os.devnull, "--progress", "plain", "build")
    with compose_environment(engine):
        done = {service: run(*command, service, cwd=REPOSITORY) for service in SERVICES}
    return {service: build.stdout + build.stderr for service, build in done.items()}


@pytest.fixture(scope="module")
def docker_engine(engine, build_logs):
    """The engine, with the images built and Compose's settings in the environment."""
    with compose_environment(engine):
        yield engine
