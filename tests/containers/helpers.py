"""compose.yaml, run in a fresh clone of this working tree."""

import json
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


def git(folder, *arguments):
    settings = ("user.name=test", "user.email=test@example.org", "commit.gpgSign=false")
    return run(
        "git", "-C", folder, *(f for each in settings for f in ("-c", each)), *arguments
    ).stdout.strip()


def commit_working_tree(folder):
    """Makes `folder` a repository whose one commit is this working tree, edits included."""
    for name in git(REPOSITORY, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "The working tree")
    return folder


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.2)


def owners(folder):
    return {(path.lstat().st_uid, path.lstat().st_gid) for path in (folder, *folder.rglob("*"))}


def identity_of(name):
    program = "import json, objnav.image; print(json.dumps(objnav.image.image_identity()))"
    return json.loads(run("docker", "run", "--rm", "--network", "none", name, "python", "-c", program).stdout)


def environment():
    """The settings of every test stack, with none of the developer's own but those for building."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(
            ("OBJNAV_", "VLNCE_", "STAGING_", "COMPOSE_", "MATTERPORT_", "OPENAI_", "SUDO_")
        )
        or name.endswith(("_BASE_IMAGE", "_CONDA_IMAGE"))
        or "_SIMULATOR_" in name
    }
    settings = {
        "DOCKER_BUILDKIT": "1",  # the old builder runs even the stages that nothing uses
        "OBJNAV_DEVICE": "gpu" if MODE == "gpu" else "cpu",
        "OBJNAV_TAG": TAG,
        "TEST_TAG": TAG,
        **dict.fromkeys(("OBJNAV_PORT", "VLNCE_PORT", "OBJNAV_UI_PORT"), "0"),
    }
    if MODE == "embedded":
        empty = image("no-simulator")
        settings.update(OBJNAV_BACKEND="embedded", OBJNAV_SIMULATOR_IMAGE=empty, VLNCE_SIMULATOR_IMAGE=empty)
    return {**kept, **settings}


class Stack:
    """One user's clone. Staging reaches only a local archive server. `settings` go into .env."""

    def __init__(self, engine, origin, folder, **settings):
        from tests.staging.helpers import write_archives, write_sources

        user = f"test-{uuid.uuid4().hex[:8]}"
        self.engine, self.folder, self.name = engine, folder, f"objnav-{user}"
        self.environment = {**environment(), "USER": user}
        # As git for Windows clones.
        git(origin, "clone", "--config", "core.autocrlf=true", "--no-hardlinks", ".", folder)
        shutil.copy(Path(__file__).with_name("compose.test.yaml"), folder / "compose.override.yaml")
        write_archives(folder / "archives")
        write_sources(folder / "sources.json", "http://archives:8000")
        if (REPOSITORY / "packages").is_dir():
            shutil.copytree(REPOSITORY / "packages", folder / "packages")
        if settings:
            self.write_env(**settings)
        self.hand_over()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.compose("--profile", "*", "down", "--timeout", "5", "--volumes", "--remove-orphans")
        for service in SERVICES:
            run("docker", "rmi", f"objnav/{service}:{self.name}", check=False)

    def hand_over(self):
        for path in (self.folder, *self.folder.rglob("*")):
            os.lchown(path, *HOST_USER)

    def write_env(self, **settings):
        (self.folder / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in settings.items()))

    def up(self, *services):
        done = self.compose("up", "--wait", *services, check=False)
        assert done.returncode == 0, f"{done.stderr[-4000:]}\n{self.logs()}"

    def run(self, *command, check=True, **settings):
        return run(*command, check=check, cwd=self.folder, env={**self.environment, **settings})

    def compose(self, *arguments, **options):
        return self.run("docker", "compose", *arguments, **options)

    def logs(self, *services):
        return self.compose("logs", *services).stdout

    def replicas(self, service=None):
        labels = [f"project={self.name}", "oneoff=False", *[f"service={service}"] * bool(service)]
        filters = {"label": [f"com.docker.compose.{label}" for label in labels]}
        return self.engine.containers.list(all=True, filters=filters)

    def containers(self):
        """By service."""
        return {container.labels["com.docker.compose.service"]: container for container in self.replicas()}

    def url(self, service, port=8000):
        return f"http://{self.compose('port', service, port).stdout.strip()}"
