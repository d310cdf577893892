import os
import signal

import pytest
from hypothesis import settings

from objnav import Client, LocalServer
from tests.support import BACKENDS, DEVICE, skip_without_habitat

pytest_plugins = ["tests.habitat_plugin"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Keep the developer's data, cache and secrets out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OBJNAV_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in list(os.environ):
            if name in ("OBJNAV_DATA", "OBJNAV_TOKEN", "OBJNAV_MODEL") or name.startswith(
                ("OPENAI_", "MATTERPORT_")
            ):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def shared_server(_own_environment):
    """Gives the URL of a server on a sample dataset, started once. Leave it serving what it served."""
    servers = {}

    def url(dataset="sample", backend="embedded"):
        skip_without_habitat(backend, dataset)
        if (dataset, backend) not in servers:
            servers[dataset, backend] = LocalServer(dataset, backend=backend, gpu=DEVICE)
        return servers[dataset, backend].url

    yield url
    for server in servers.values():
        server.close()


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """No navmesh that another test has cached is found, nor one in a checkout's ./cache."""
    monkeypatch.setenv("OBJNAV_CACHE", str(tmp_path / "empty"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture
def client(shared_server):
    """ObjectNav on the embedded backend, with episode 0 freshly seated."""
    with Client(shared_server()) as client:
        client.select(0)
        yield client


@pytest.fixture
def vln_client(shared_server):
    with Client(shared_server("sample_vln")) as client:
        client.select(0)
        yield client
