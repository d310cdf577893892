import pytest

from tests.agents.graphs.conftest import model  # noqa: F401
from tests.docs.manual import Reader


@pytest.fixture
def reader(tmp_path, request):
    return Reader(tmp_path, request)
