"""compose.yaml, run by Testcontainers in a fresh clone of this working tree."""

import contextlib
import os
import shutil
import subprocess
import uuid
from pathlib import Path
from unittest import mock

import pytest
from testcontainers.compose import DockerCompose

from tests.containers.helpers import HOST_USER, REPOSITORY, TAG, environment, git, run
from tests.staging.helpers import write_archives, write_sources

# Staging shares the network of the archive server, which has only a loopback interface.
ARCHIVES_URL = "http://127.0.0.1:8000"


class Stack:
    """One user's clone, whose containers are removed at the end of a `with`. `settings` go into .env."""

    def __init__(self, engine, origin, folder, **settings):
        user = f"{TAG}-{uuid.uuid4().hex[:4]}"
        self.engine, self.folder, self.name = engine, folder, f"objnav-{user}"
        self.environment = {**environment(), "USER": user}
        # As git for Windows clones.
        git(origin, "clone", "--config", "core.autocrlf=true", "--no-hardlinks", ".", folder)
        shutil.copy(Path(__file__).with_name("compose.test.yaml"), folder / "compose.override.yaml")
        write_archives(folder / "archives")
        write_sources(folder / "sources.json", ARCHIVES_URL)
        if (REPOSITORY / "packages").is_dir():
            shutil.copytree(REPOSITORY / "packages", folder / "packages")
        if settings:
            self.write_env(**settings)
        self.hand_over()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.down()

    def hand_over(self):
        for path in (self.folder, *self.folder.rglob("*")):
            os.lchown(path, *HOST_USER)

    def write_env(self, **settings):
        (self.folder / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in settings.items()))

    def up(self, *services):
        """Starts these services, or the default ones, and waits until they are healthy."""
        try:
            with self._testcontainers(services=list(services)) as compose:
                compose.start()
        except subprocess.CalledProcessError as error:
            pytest.fail(f"{error.stderr.decode()[-4000:]}\n{self.logs()}")

    def down(self):
        with self._testcontainers(profiles=["*"]) as compose:
            os.environ["COMPOSE_REMOVE_ORPHANS"] = "true"  # such as the container of an interrupted `run`
            compose.stop()

    def logs(self, *services):
        with self._testcontainers() as compose:
            stdout, _stderr = compose.get_logs(*services)
        return stdout

    def url(self, service, port=8000):
        with self._testcontainers() as compose:
            host, published_port = compose.get_service_host_and_port(service, port)
        return f"http://{host}:{published_port}"

    def replicas(self, service):
        return [self.engine.containers.get(each.ID) for each in self._listed() if each.Service == service]

    def containers(self):
        """By service."""
        return {each.Service: self.engine.containers.get(each.ID) for each in self._listed()}

    def run(self, *command, check=True, **settings):
        """Runs a command in the clone, as its user would type it."""
        return run(*command, check=check, cwd=self.folder, env={**self.environment, **settings})

    def compose(self, *arguments, **options):
        """For the commands of the manual that Testcontainers has no call for, such as `run`."""
        return self.run("docker", "compose", *arguments, **options)

    def _listed(self):
        with self._testcontainers() as compose:
            return compose.get_containers(include_all=True)

    @contextlib.contextmanager
    def _testcontainers(self, **options):
        """Testcontainers passes this process's environment to Compose, so that must be the stack's."""
        with mock.patch.dict(os.environ, self.environment, clear=True):
            yield DockerCompose(self.folder, **options)
