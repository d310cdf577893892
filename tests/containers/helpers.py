"""The settings of the container tests, and running single containers and commands."""

import json
import os
import shutil
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from testcontainers.core.container import DockerContainer

REPOSITORY = Path(__file__).parents[2]
# "embedded" leaves habitat out of the images. "cpu" and "gpu" say where real habitat renders.
MODE = os.environ.get("OBJNAV_TEST_CONTAINERS", "")
# In the name of everything that this session makes, so that it removes only its own.
TAG = f"test-{uuid.uuid4().hex[:8]}"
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


def run_container(image_name, *command, **options):
    """Runs a command in a new container with no network, and gives its standard output.

    `options` are those of Testcontainers' DockerContainer, which passes on to Docker the ones it lacks.
    """
    with DockerContainer(image_name, command=list(command), network_mode="none", **options) as container:
        status = container.get_wrapped_container().wait(timeout=600)["StatusCode"]
        stdout, stderr = (log.decode() for log in container.get_logs())
    if status:
        pytest.fail(f"{command} gave {status}:\n{stdout[-4000:]}\n{stderr[-4000:]}")
    return stdout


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
    program = "import json, objnav.core.container; print(json.dumps(objnav.core.container.image_identity()))"
    return json.loads(run_container(name, "python", "-c", program))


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
