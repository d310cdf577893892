"""The Dockerfiles, locks and helper scripts, read and run without Docker."""

import hashlib
import re
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from objnav.version import __version__
from tests.containers.helpers import REPOSITORY, SERVICES, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the images' scripts need GNU tools")

COMMON = REPOSITORY / "images/common"


def locked(file):
    """Versions by name. Each line must be a pin that is followed by hashes."""
    entries = re.sub(r"#.*", "", file.read_text()).replace("\\\n", "").strip().splitlines()
    pins = [re.fullmatch(r"([\w.-]+)==(\S+)(?: +--hash=sha256:[0-9a-f]{64})+", entry) for entry in entries]
    assert all(pins), file
    return {pin[1]: pin[2] for pin in pins}


@pytest.mark.parametrize("service", SERVICES)
def test_dockerfiles_agree_with_the_package_and_with_compose(service):
    defaults = dict(
        re.findall(r"^ARG (\w+)=(.+)", (REPOSITORY / f"images/{service}/Dockerfile").read_text(), re.M)
    )
    assert defaults["VERSION"] == __version__
    assert re.fullmatch(r"python:3\.\d+\.\d+-slim-bookworm", defaults["BASE_IMAGE"])
    assert (
        f"{service.upper()}_BASE_IMAGE:-{defaults['BASE_IMAGE']}}}"
        in (REPOSITORY / "compose.yaml").read_text()
    )
    assert "hatchling" in locked(REPOSITORY / f"images/{service}/build.lock")
    assert "requests" in locked(REPOSITORY / f"images/{service}/requirements.lock")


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


def test_the_commit_is_read_from_a_branch_packed_or_detached(tmp_path):
    def git(*arguments):
        return run(
            "git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments
        )

    def read():
        return run("sh", COMMON / "read-commit", tmp_path / ".git").stdout

    assert read() == "unknown\n"
    git("init")
    git("commit", "--allow-empty", "--no-gpg-sign", "--message", "First")
    commit = git("rev-parse", "HEAD").stdout
    assert read() == commit
    git("pack-refs", "--all")
    assert read() == commit
    git("switch", "--detach")
    assert read() == commit


@pytest.fixture
def collect(tmp_path):
    """Runs the collector on a folder laid out as conda's package is."""
    site = tmp_path / "prefix/lib/python3.9/site-packages"
    names = ("magnum/__init__.py", "corrade/__init__.py", "_magnum.cpython-39.so", "_corrade.cpython-39.so")
    for file in (
        site / "habitat_sim-0.2.4-py3.9.egg/habitat_sim/_ext/bindings.so",
        *(site / name for name in names),
    ):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (tmp_path / "pkgs").mkdir()
    (tmp_path / "pkgs/habitat-sim-0.2.4-build.tar.bz2").write_bytes(b"package")
    folders = [tmp_path / name for name in ("pkgs", "prefix", "out")]
    return lambda sha256="": run("sh", COMMON / "collect-habitat-sim", *folders, sha256, check=False)


def test_the_collector_takes_habitat_out_of_its_egg(collect, tmp_path):
    assert collect(hashlib.sha256(b"package").hexdigest()).returncode == 0
    assert (tmp_path / "out/habitat_sim/_ext/bindings.so").is_file()
    assert len(list((tmp_path / "out").iterdir())) == 5


def test_the_collector_refuses_another_hash_or_a_missing_part(collect, tmp_path):
    refused = collect(hashlib.sha256(b"another").hexdigest())
    assert (refused.returncode, "HABITAT_SIM_SHA256" in refused.stderr) == (1, True)
    assert not (tmp_path / "out").exists()
    next(tmp_path.rglob("_corrade*")).unlink()
    refused = collect()
    assert (refused.returncode, "has no _corrade" in refused.stderr) == (1, True)
