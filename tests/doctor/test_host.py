"""The checks of Docker and the NVIDIA driver, against stand-ins for their programs."""

import os

import pytest

from objnav.doctor.docker import check_docker
from objnav.doctor.findings import Status, ask
from objnav.doctor.nvidia import check_nvidia
from objnav.doctor.versions import check_packages

LIBRARY = "usr/lib/x86_64-linux-gnu/libEGL_nvidia.so.0"
VENDOR_FILE = "usr/share/glvnd/egl_vendor.d/10_nvidia.json"
GOOD = {"habitat-lab": "0.2.420230405", "numpy": "1.23.5", "gym": "0.23.0", "opencv-python": "4.8.1.78"}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a shell script on a PATH that has nothing else."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("NVIDIA_DRIVER_CAPABILITIES", raising=False)

    def install(name, script):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    return install


def docker(info="echo 28.2.2 nvidia runc", compose="echo Docker Compose version v2.29.1-desktop.1"):
    return f"case $1 in info) {info};; compose) {compose};; buildx) echo docker/buildx v0.0.0+unknown;; esac"


def warnings(findings):
    return {check: detail for check, status, detail in findings if status is not Status.OK}


def test_absent_programs_are_no_fault(install):
    assert [finding.status for finding in (*check_docker(), check_nvidia())] == [Status.SKIP] * 2


def test_a_sound_docker_passes(install):
    install("docker", docker())
    findings = list(check_docker())
    assert warnings(findings) == {}
    assert [finding.check for finding in findings] == ["docker", "compose", "buildx", "runtime"]


@pytest.mark.parametrize(
    ("fault", "check", "remedy"),
    [
        ({"info": "echo 'Permission denied' >&2; exit 1"}, "docker", "`docker` group"),
        ({"info": "echo 'Cannot connect' >&2; exit 1"}, "docker", "systemctl start"),
        ({"info": "echo 'Cannot connect' >&2"}, "docker", "systemctl start"),
        ({"info": "echo 28.2.2 runc"}, "runtime", "nvidia-ctk"),
        ({"compose": "exit 1"}, "compose", "is missing"),
        ({"compose": "echo Docker Compose version v2.3.3"}, "compose", "2.3.3 is too old"),
    ],
)
def test_each_docker_fault_has_its_remedy(install, fault, check, remedy):
    install("docker", docker(**fault))
    ((found, detail),) = warnings(check_docker()).items()
    assert found == check
    assert remedy in detail


def test_the_toolkit_s_hook_serves_in_place_of_its_runtime(install):
    install("docker", docker(info="echo 28.2.2 runc"))
    install("nvidia-container-runtime-hook", "")
    assert warnings(check_docker()) == {}


@pytest.fixture
def cdi_host(install, tmp_path):
    """Sets up a host without the toolkit's hook. Gives the `runtime` finding."""

    def runtime(specification, stack="exit 1"):
        (tmp_path / "cdi").mkdir()
        (tmp_path / "cdi/devices.yaml").write_text(specification)
        folders = f"echo {tmp_path}/absent; echo {tmp_path}/cdi"
        info = f"case $3 in *CDISpecDirs*) {folders};; *) echo 29.2.0 runc;; esac"
        install("docker", docker(info, f"if [ $2 = config ]; then {stack}; else echo v5.0.0; fi"))
        return list(check_docker())[-1]

    return runtime


@pytest.mark.parametrize(
    ("stack", "status", "has_advice"),
    [
        ("echo '- driver: nvidia'", Status.WARN, True),
        ("echo '- driver: cdi'", Status.OK, False),
        ("echo 'no configuration file provided' >&2; exit 1", Status.OK, True),
    ],
)
def test_a_host_with_only_cdi_is_recognised(cdi_host, stack, status, has_advice):
    finding = cdi_host("kind: nvidia.com/gpu", stack)
    assert "only through CDI" in finding.detail
    assert (finding.status, "OBJNAV_DEVICE=cdi" in finding.detail) == (status, has_advice)


def test_a_host_with_the_hook_and_cdi_needs_no_setting(cdi_host, install):
    install("nvidia-container-runtime-hook", "")
    assert cdi_host("kind: nvidia.com/gpu")[1:] == (Status.OK, "Docker has the NVIDIA Container Toolkit")


def test_a_missing_cdi_specification_has_its_remedy(cdi_host, install):
    install("nvidia-cdi-hook", "")
    finding = cdi_host("kind: another.example/device")
    assert (finding.status, "nvidia-ctk cdi generate" in finding.detail) == (Status.WARN, True)


@pytest.mark.parametrize(
    ("files", "capabilities", "status", "said"),
    [
        ([LIBRARY, VENDOR_FILE], None, Status.OK, "RTX 3090, 550.54"),
        ([VENDOR_FILE], "compute,utility", Status.WARN, "compute,utility,graphics"),
        ([VENDOR_FILE], "all", Status.WARN, "compute-only driver"),
        ([], None, Status.WARN, "compute-only driver"),
        ([LIBRARY], None, Status.WARN, "No vendor file"),
        (["dev/dxg"], None, Status.WARN, "WSL2"),
    ],
)
def test_the_causes_of_a_missing_egl_device_are_told_apart(
    install, tmp_path, monkeypatch, files, capabilities, status, said
):
    install("nvidia-smi", "echo NVIDIA GeForce RTX 3090, 550.54")
    if capabilities:
        monkeypatch.setenv("NVIDIA_DRIVER_CAPABILITIES", capabilities)
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    finding = check_nvidia(tmp_path)
    assert finding.status is status
    assert said in finding.detail


def test_a_broken_driver_is_quoted(install):
    install("nvidia-smi", "echo 'Player/library version mismatch'; exit 18")
    assert "version mismatch. Reboot" in warnings([check_nvidia()])["nvidia"]


def test_gpus_that_the_user_may_not_open_are_explained(install, tmp_path):
    install("nvidia-smi", "echo 'Failed to initialize NVML: Insufficient Permissions'; exit 4")
    assert "permissions and SELinux labels" in warnings([check_nvidia(tmp_path)])["nvidia"]

    group = os.getgid() or 485  # any group but root's
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidiactl").touch()
    os.chown(tmp_path / "dev/nvidiactl", -1, group)
    detail = warnings([check_nvidia(tmp_path)])["nvidia"]
    assert f"id is {group}. On the host, join that group" in detail
    assert "Reboot" not in detail


def test_a_program_that_hangs_is_given_up_on():
    assert ask("sleep", "60", seconds=0.1) == (False, "no answer in 0.1 s")


@pytest.mark.parametrize(
    ("simulator", "installed", "remedy"),
    [
        ("0.2.4", GOOD, None),
        ("0.2.4", {**GOOD, "numpy": "1.26.4"}, None),
        ("0.2.4", {**GOOD, "numpy": "2.0.2"}, "install 'numpy<2'"),
        (
            "0.2.4",
            {**GOOD, "opencv-python": "5.0.0", "gym": "0.26.2"},
            "install 'opencv-python<5' 'gym<0.23.1'",
        ),
        ("0.2.4", {"numpy": "1.23.5"}, "install habitat-lab==0.2.420230405"),
        ("0.1.7", {"numpy": "1.23.5"}, None),
        ("0.1.7", {"numpy": "1.24.0"}, "install 'numpy<1.24'"),
    ],
)
def test_packages_that_break_habitat_are_named(simulator, installed, remedy):
    finding = check_packages(simulator, "python", installed)
    assert finding.status is (Status.FAIL if remedy else Status.OK)
    assert finding.detail.endswith(remedy or "in python")
