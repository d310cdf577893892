"""The Dockerfiles, locks and helper scripts, read and run without Docker."""

import bz2
import json
import os
import re
import shutil
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from objnav.core.storage import file_sha256
from objnav.version import __version__
from tests.containers.helpers import REPOSITORY, SERVICES, git, run
from tests.staging.helpers import tar_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the images' scripts need GNU tools")

COMMON = REPOSITORY / "images/common"


def locked(file):
    """Versions by name. Each line must be a pin that is followed by hashes."""
    entries = re.sub(r"#.*", "", file.read_text()).replace("\\\n", "").strip().splitlines()
    pins = [re.fullmatch(r"([\w.-]+)==(\S+)(?: +--hash=sha256:[0-9a-f]{64})+", entry) for entry in entries]
    assert all(pins), file
    return {pin[1]: pin[2] for pin in pins}


def test_the_dockerfile_has_the_package_s_version():
    assert f"\nARG VERSION={__version__}\n" in (REPOSITORY / "images/Dockerfile").read_text()


@pytest.mark.parametrize("service", SERVICES)
def test_every_package_is_locked_with_its_hashes(service):
    assert locked(REPOSITORY / f"images/{service}/build.lock").keys() & {"hatchling", "setuptools"}
    assert "requests" in locked(REPOSITORY / f"images/{service}/requirements.lock")


@pytest.mark.parametrize("service", ["objnav", "vlnce"])
def test_the_test_tools_replace_no_package_of_an_image(service):
    tools = locked(REPOSITORY / f"images/tests/{service}.lock")
    in_image = locked(REPOSITORY / f"images/{service}/requirements.lock")
    assert "pytest" in tools.keys() - in_image.keys()
    assert [name for name, version in tools.items() if in_image.get(name, version) != version] == []


def test_the_habitat_tests_ask_for_the_habitat_lab_that_the_vlnce_image_lacks(tmp_path):
    script = REPOSITORY / "scripts/images/test-habitat"
    done = run(script, check=False, env={**os.environ, "OBJNAV_TEST_LAB_017": str(tmp_path)})
    assert (done.returncode, "Set OBJNAV_TEST_LAB_017" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("service", "python", "extras"), [("objnav", "3.9", ["", "llm", "video"]), ("vlnce", "3.8", [""])]
)
def test_locks_cover_the_package_s_dependencies(service, python, extras):
    versions = locked(REPOSITORY / f"images/{service}/requirements.lock")
    for wanted in map(Requirement, metadata.requires("objnav")):
        places = [
            {"python_version": python, "python_full_version": f"{python}.0", "extra": extra}
            for extra in extras
        ]
        if wanted.marker is None or any(map(wanted.marker.evaluate, places)):
            version = versions.get(canonicalize_name(wanted.name))
            assert version and version in wanted.specifier, (
                f"{wanted} is not locked. Run scripts/images/lock."
            )


def test_the_source_s_commit_and_its_uncommitted_changes_are_recorded(tmp_path):
    source = tmp_path / "source"
    code = source / "code"
    code.mkdir(parents=True)

    def record(*commit):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        run("sh", COMMON / "record-source", tmp_path / "git", tmp_path / "out", *commit, cwd=source)
        return {file.name: file.read_text().strip() for file in (tmp_path / "out").iterdir()}

    for name in ("edited", "removed", "staged"):
        (code / name).write_text("first")
    unpacked = record()
    assert (unpacked["commit"], unpacked["uncommitted"]) == ("unknown", "unknown")
    assert record("abc")["commit"] == "abc"

    shutil.rmtree(tmp_path / "git")
    git(source, "init", "--separate-git-dir", tmp_path / "git")
    git(source, "add", "--all")
    git(source, "commit", "--message", "First")
    (source / ".git").rename(tmp_path / "link")
    commit = git(tmp_path / "git", "rev-parse", "HEAD")
    assert record() == {**unpacked, "commit": commit, "uncommitted": "none"}

    for name in ("added", "edited", "staged"):
        (code / name).write_text("other")
    (code / "removed").unlink()
    git(source, "--git-dir", tmp_path / "git", "--work-tree", ".", "add", "code/staged")
    changed = record()
    assert changed["commit"] == commit
    assert changed["uncommitted"] == "code/added code/edited code/removed code/staged"
    assert changed["source.sha256"] != unpacked["source.sha256"]


PARTS = ("magnum/__init__.py", "corrade/__init__.py", "_magnum.cpython-39.so", "_corrade.cpython-39.so")
EGG = "habitat_sim-0.2.4-py3.9.egg"


@pytest.fixture
def install(tmp_path):
    """Runs the installer on a file, so that no channel is asked."""
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    (tmp_path / "packages").mkdir()

    def install(file, sha256="", name="objnav"):
        script = COMMON / "install-habitat-sim"
        return run("sh", script, name, tmp_path / "out", file.name, sha256, cwd=tmp_path, check=False)

    return install


def empty_package(folder, parts=PARTS):
    """Empty files, under the names that conda's package gives them."""
    names = [
        f"lib/python3.9/site-packages/{name}" for name in (f"{EGG}/habitat_sim/_ext/bindings.so", *parts)
    ]
    index = {"name": "empty", "version": "1", "build": "0", "build_number": 0, "depends": ["libglvnd"]}
    info = {"info/index.json": json.dumps(index).encode(), "info/files": "\n".join(names).encode()}
    file = folder / "packages/empty-1-0.tar.bz2"
    file.write_bytes(bz2.compress(tar_of({**info, **dict.fromkeys(names, b"")})))
    return file


def test_the_installer_takes_habitat_out_of_its_egg(install, tmp_path):
    package = empty_package(tmp_path)
    done = install(package, file_sha256(package).upper())
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/habitat_sim/_ext/bindings.so").is_file()
    assert all((tmp_path / "out" / part).is_file() for part in PARTS)
    (listed,) = metadata.distributions(path=[str(tmp_path / "out")])
    assert (listed.metadata["Name"], listed.version) == ("habitat-sim", "0.2.4")


def test_the_installer_names_what_is_wrong_with_a_package(install, tmp_path):
    def refusal(*arguments):
        done = install(*arguments)
        assert done.returncode == 1
        return done.stderr.splitlines()[-1]

    assert "There is no packages/absent.tar.bz2" in refusal(tmp_path / "absent.tar.bz2")
    package = empty_package(tmp_path, PARTS[:-1])
    assert f"OBJNAV_SIMULATOR_SHA256={file_sha256(package)}" in refusal(package)
    assert not (tmp_path / "out").exists()
    assert "has no _corrade" in refusal(package, file_sha256(package))
    assert "has no habitat_sim for python3.8" in refusal(package, "", "vlnce")
    package.write_bytes(package.read_bytes()[:100])
    assert "not a whole conda package" in refusal(package, file_sha256(package))
