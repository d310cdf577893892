import contextlib

import pytest

from tests.containers.helpers import MODE, SERVICES, TAG, Stack, commit_working_tree, image


@pytest.fixture(scope="session")
def engine():
    if not MODE:
        pytest.skip("builds images: set $OBJNAV_TEST_CONTAINERS to embedded, cpu or gpu (see docs/images.md)")
    if MODE not in ("embedded", "cpu", "gpu"):
        pytest.fail(f"$OBJNAV_TEST_CONTAINERS is {MODE!r}. Set it to embedded, cpu or gpu.")
    import docker

    try:
        client = docker.from_env()
    except docker.errors.DockerException as error:
        pytest.skip(f"needs a Docker engine: {error}")
    with contextlib.closing(client):
        yield client


@pytest.fixture(scope="session")
def origin(engine, tmp_path_factory):
    return commit_working_tree(tmp_path_factory.mktemp("origin"))


@pytest.fixture(scope="session")
def build_logs(engine, origin, tmp_path_factory):
    """Builds the three images, one at a time."""
    from tests.staging.helpers import tar_of

    if MODE == "embedded" and not engine.images.list(image("no-simulator")):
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
