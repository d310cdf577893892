import contextlib

import docker
import pytest
from testcontainers.core.config import testcontainers_config
from testcontainers.core.labels import LABEL_SESSION_ID, SESSION_ID

from tests.containers.helpers import MODE, SERVICES, TAG, commit_working_tree
from tests.containers.stack import Stack
from tests.staging.helpers import tar_of

# Ryuk, the clean-up container of Testcontainers, would have to be pulled, and it does not cover Compose.
# Each test removes its own containers instead, and the `engine` fixture checks that.
testcontainers_config.ryuk_disabled = True


@pytest.fixture(scope="session")
def engine():
    if not MODE:
        pytest.skip("builds images: set $OBJNAV_TEST_CONTAINERS to embedded, cpu or gpu")
    if MODE not in ("embedded", "cpu", "gpu"):
        pytest.fail(f"$OBJNAV_TEST_CONTAINERS is {MODE!r}. Set it to embedded, cpu or gpu.")
    try:
        client = docker.from_env()
    except docker.errors.DockerException as error:
        pytest.skip(f"needs a Docker engine: {error}")
    with contextlib.closing(client):
        yield client
        left = left_behind(client)
        remove_images(client)
    assert left == []


def left_behind(engine):
    """The names of this session's containers, networks and volumes."""
    found = [
        *engine.containers.list(all=True, filters={"label": f"{LABEL_SESSION_ID}={SESSION_ID}"}),
        *engine.containers.list(all=True, filters={"name": TAG}),
        *engine.networks.list(filters={"name": TAG}),
        *engine.volumes.list(filters={"name": TAG}),
    ]
    return [each.name for each in found]


def remove_images(engine):
    """Their layers stay in BuildKit's cache, so the next session builds quickly."""
    for image in engine.api.images(name=f"objnav/*:*{TAG}*"):
        for name in image["RepoTags"]:
            if TAG in name:
                engine.images.remove(name)


@pytest.fixture(scope="session")
def origin(engine, tmp_path_factory):
    return commit_working_tree(tmp_path_factory.mktemp("origin"))


@pytest.fixture(scope="session")
def build_logs(engine, origin, tmp_path_factory):
    """Builds the three images, one at a time."""
    if MODE == "embedded":
        engine.api.import_image_from_data(tar_of({"habitat/.empty": b""}), "objnav/no-simulator", TAG)
    stack = Stack(engine, origin, tmp_path_factory.mktemp("clone"))
    done = {service: stack.compose("--progress", "plain", "build", service) for service in SERVICES}
    return {service: build.stdout + build.stderr for service, build in done.items()}


@pytest.fixture(scope="session")
def docker_engine(engine, build_logs):
    """The engine, with the images built."""
    return engine


@pytest.fixture(scope="session")
def clone(docker_engine, origin, tmp_path_factory):
    """Makes a `Stack` from its settings."""
    return lambda **settings: Stack(docker_engine, origin, tmp_path_factory.mktemp("clone"), **settings)
