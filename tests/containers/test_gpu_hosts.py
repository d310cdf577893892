"""What GPU hosts and clusters ask of the images. Device files and a read-only container stand in for them."""

import re

import pytest
from docker.types import Mount

from tests.containers.helpers import REPOSITORY, image, run_container

pytestmark = pytest.mark.containers


@pytest.fixture
def start_workers(docker_engine, tmp_path):
    """Runs a script in which `start N` starts the Nth worker. Gives the GPU that each worker asked for."""
    (tmp_path / "objnav").write_text('#!/bin/sh\necho "$3" >>/tmp/started\nexec sleep 60\n')
    (tmp_path / "objnav").chmod(0o755)

    def start_workers(script, gpus, **env):
        whole_script = f"""
            mkdir /run/workers && touch /tmp/started && PATH=/stand-in:$PATH
            start() {{ worker --host 0.0.0.0 & until [ $(wc -l </tmp/started) = $1 ]; do sleep 0.1; done; }}
            {script}
            cat /tmp/started
        """
        options = {
            "user": "0",
            "env": env,
            "volumes": [(tmp_path, "/stand-in", "ro")],
            "devices": [f"/dev/null:/dev/nvidia{number}" for number in gpus],
        }
        return run_container(image("objnav"), "sh", "-c", whole_script, **options).split()

    return start_workers


def test_workers_take_the_gpus_in_turn_and_a_freed_one_is_taken_again(start_workers):
    script = "start 1; start 2; second=$!; start 3; start 4; kill $second; wait $second; start 5"
    assert start_workers(script, gpus=[3, 5]) == ["0", "1", "0", "1", "1"]


def test_workers_that_see_every_gpu_take_only_the_chosen_ones(start_workers):
    started = start_workers("start 1; start 2; start 3", gpus=range(4), CUDA_VISIBLE_DEVICES="2,3")
    assert started == ["0", "1", "0"]


def test_the_user_keeps_inherited_groups_and_can_open_the_gpus(docker_engine):
    script = """
        touch /run/host-file && chown 4321:4322 /run/host-file && mkdir /dev/dri
        device() { mknod -m 660 $1 c 1 3 && chgrp $2 $1; }
        device /dev/nvidia0 4501; device /dev/dri/renderD128 4502; device /dev/nvidia-uvm 0
        entrypoint sh -ec 'cat /dev/nvidia0 /dev/dri/renderD128; id -G'
    """
    options = {"user": "0", "group_add": ["0", "4503"], "env": {"OBJNAV_GROUPS": "4504,4505"}}
    groups = run_container(image("objnav"), "sh", "-ec", script, **options).split()
    assert set(groups) == {"4322", "4501", "4502", "4503", "4504", "4505"}


def test_with_the_options_for_apptainer_numba_has_a_writable_cache_of_the_kernels(docker_engine):
    """Apptainer runs an image read-only and, with --no-home, without a home folder."""
    manual = (REPOSITORY / "docs/guides/clusters.md").read_text()
    (copy_kernels,) = re.findall(r"objnav\.sif (cp .*)", manual)
    job = manual.partition("objnav() {")[2].partition("}")[0]
    env = dict(re.findall(r"--env (\w+)=(\S+)", job))
    script = f"""
        {copy_kernels}
        touch "$NUMBA_CACHE_DIR/writable"
        NUMBA_DEBUG_CACHE=1 python -c '
import pathlib, sys
from objnav.sim.backends.embedded.textures import decode_texture
decode_texture(pathlib.Path(sys.argv[1]).read_bytes(), {{}})' /common/one-block.basis
    """
    options = {
        "user": "54321",
        "read_only": True,
        "env": {**env, "HOME": "/home/absent"},
        "volumes": [(REPOSITORY / "images/common", "/common", "ro")],
        "mounts": [Mount(folder, None, type="tmpfs") for folder in ("/cache", "/tmp")],
    }
    log = run_container(image("objnav"), "sh", "-ec", script, **options)
    assert "data loaded from '/cache/" in log
    assert "data saved" not in log
