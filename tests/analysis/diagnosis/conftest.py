import shutil

import pytest

from objnav.runs import load_run
from tests.analysis.diagnosis.scripts import play_failures


@pytest.fixture(scope="session")
def _played(tmp_path_factory):
    return play_failures(tmp_path_factory.mktemp("failures"))


@pytest.fixture
def failures(_played, tmp_path):
    """A run of the sample's `FAILURES`, which has no diagnosis yet."""
    return load_run(shutil.copytree(_played.folder, tmp_path / "failures"))
