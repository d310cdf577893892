import pytest

from objnav import LocalServer
from tests.agents.graphs.helpers import CountingClient, scripted_model


@pytest.fixture
def model(monkeypatch):
    pytest.importorskip("openai", reason="needs the llm extra")
    with scripted_model(monkeypatch) as server:
        yield server


@pytest.fixture(scope="session")
def small_camera_url():
    camera = {"rgb_width": 32, "rgb_height": 24, "depth_width": 32, "depth_height": 24}
    with LocalServer("sample", backend="embedded", overrides=camera) as server:
        yield server.url


@pytest.fixture
def counting(small_camera_url):
    with CountingClient(small_camera_url) as client:
        client.select(0)
        yield client
