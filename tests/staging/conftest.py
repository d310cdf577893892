import hashlib
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from staging.cli import main
from tests.staging.helpers import TOKEN, ArchiveServer, served_files, served_path, write_sources


class Stage:
    """Runs objnav-stage on one data root, with every URL pointing at the loopback server."""

    def __init__(self, folder, server):
        self.root, self.server = folder / "data root", server
        self.sources = write_sources(folder / "sources.json", server.url)
        self.processes = []

    def __call__(self, *arguments, env=TOKEN, status=0):
        result = CliRunner().invoke(main, self._arguments(arguments), env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def start(self, *arguments):
        command = [sys.executable, "-m", "staging", *self._arguments(arguments)]
        process = subprocess.Popen(command, env={**os.environ, **TOKEN}, stderr=subprocess.PIPE, text=True)
        self.processes.append(process)
        return process

    def _arguments(self, arguments):
        return [*map(str, arguments), "--data-root", str(self.root), "--sources", str(self.sources)]

    def edit_sources(self, name=None, counts=None, **fields):
        document = json.loads(self.sources.read_text())
        if name:
            document["archives"][name].update(fields)
        if counts is not None:
            document["counts"] = counts
        self.sources.write_text(json.dumps(document))

    def publish(self, name, data):
        """Replace an archive on the server, and its size and hash in the sources file."""
        self.server.files[served_path(name)] = data
        self.edit_sources(name, bytes=len(data), sha256=hashlib.sha256(data).hexdigest())

    @property
    def record(self):
        return json.loads((self.root / "objnav-data.json").read_text())

    def tree(self):
        """The bytes of each file that is visible under datasets/ and scene_datasets/."""
        return {
            file.relative_to(self.root).as_posix(): file.read_bytes()
            for file in self.root.glob("*datasets/**/[!.]*")
            if file.is_file() and "hm3d_v0.2" not in file.parts
        }


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that downloads asked to sleep. The user's own settings are kept out as well."""
    for name in list(os.environ):
        is_setting = name.startswith(("MATTERPORT_", "OBJNAV_")) and not name.startswith("OBJNAV_TEST_")
        if is_setting or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    asked = []
    monkeypatch.setattr("staging.download.sleep", asked.append)
    return asked


@pytest.fixture
def server():
    with ArchiveServer(served_files()) as running:
        yield running


@pytest.fixture
def stage(tmp_path, server):
    runner = Stage(tmp_path, server)
    yield runner
    for process in runner.processes:
        process.kill()
        process.communicate()
