"""compose.yaml, run from a folder that stands in for a user's fresh clone."""

import contextlib
import os
import shutil
import subprocess
import time
import uuid
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
# "embedded" leaves habitat out of the images. "cpu" and "gpu" say where real habitat renders.
MODE = os.environ.get("OBJNAV_TEST_CONTAINERS", "")
TAG = f"test-{MODE}"
SERVICES = ("staging", "objnav", "vlnce")
# Neither root nor the images' own user, where the tests may choose.
HOST_USER = (4321, 4322) if os.getuid() == 0 else (os.getuid(), os.getgid())

needs_habitat = pytest.mark.skipif(
    MODE == "embedded", reason="needs habitat in the images: set $OBJNAV_TEST_CONTAINERS to cpu or gpu"
)


def image(service):
    return f"objnav/{service}:{TAG}"


def run(*command, check=True, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if check and done.returncode:
        pytest.fail(f"{command} gave {done.returncode}:\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}")
    return done


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.5)


def owners(folder):
    return {(path.lstat().st_uid, path.lstat().st_gid) for path in (folder, *folder.rglob("*"))}


class Stack:
    """Staging reaches only a local archive server. `settings` go into .env, if there are any."""

    def __init__(self, engine, folder, **settings):
        from testcontainers.compose import DockerCompose

        from tests.staging.helpers import write_archives, write_sources

        self.engine, self.folder, self.name = engine, folder, f"objnav-test-{uuid.uuid4().hex[:8]}"
        for name in ("compose.yaml", "compose.cpu.yaml", "scripts/images/workers"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
        override = Path(__file__).with_name("compose.test.yaml").read_text()
        (folder / "compose.test.yaml").write_text(f"name: {self.name}\n{override}")
        shutil.copytree(REPOSITORY / "tests/staging", folder / "tests/staging")
        write_archives(folder / "archives")
        write_sources(folder / "sources.json", "http://archives:8000")
        if settings:
            self.write_env(**settings)
        for path in (folder, *folder.rglob("*")):
            os.chown(path, *HOST_USER)
        self.files = ["compose.yaml", *["compose.cpu.yaml"] * (MODE != "gpu"), "compose.test.yaml"]
        self.project = DockerCompose(folder, self.files)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.compose("--profile", "*", "down", "--timeout", "5")

    def write_env(self, **settings):
        (self.folder / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in settings.items()))

    def up(self):
        try:
            self.project.start()
        except subprocess.CalledProcessError as error:
            pytest.fail(f"{error.stderr.decode()}\n{self.logs()}")

    def compose(self, *arguments, **options):
        return run(*self.project.docker_compose_command(), *arguments, cwd=self.folder, **options)

    def logs(self, *services):
        return self.compose("logs", *services).stdout

    def containers(self):
        """By service."""
        labels = [f"com.docker.compose.project={self.name}", "com.docker.compose.oneoff=False"]
        found = self.engine.containers.list(all=True, filters={"label": labels})
        return {container.labels["com.docker.compose.service"]: container for container in found}

    def url(self, service, port=8000):
        return f"http://127.0.0.1:{self.project.get_service_port(service, port)}"


@contextlib.contextmanager
def compose_environment(engine):
    """The settings of every test stack, with none of the developer's own but those for building."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            is_setting = name.startswith(("OBJNAV_", "VLNCE_", "COMPOSE_", "MATTERPORT_", "OPENAI_"))
            if is_setting and not name.endswith("_IMAGE"):
                patch.delenv(name)
        settings = {"OBJNAV_TAG": TAG, "OBJNAV_PORT": "0", "VLNCE_PORT": "0", "OBJNAV_UI_PORT": "0"}
        if MODE == "embedded":
            empty = _empty_simulator(engine)
            settings.update(
                OBJNAV_BACKEND="embedded", OBJNAV_SIMULATOR_IMAGE=empty, VLNCE_SIMULATOR_IMAGE=empty
            )
        # The old builder runs even the stages that nothing uses.
        for name, value in {**settings, "DOCKER_BUILDKIT": "1"}.items():
            patch.setenv(name, value)
        yield


def _empty_simulator(engine):
    from tests.staging.helpers import tar_of

    if not engine.images.list(image("no-simulator")):
        engine.api.import_image_from_data(tar_of({"habitat/.empty": b""}), "objnav/no-simulator", TAG)
    return image("no-simulator")
