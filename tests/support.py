"""Helpers that tests of several packages share."""

import base64
import gzip
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from objnav.benchmarks.episodes import CORPORA, SAMPLE_ROOT
from objnav.benchmarks.tasks import standard_task
from objnav.benchmarks.tasks.registry import BUILT_IN_TASKS
from objnav.serving.plan import habitat_python

TASKS = {name: standard_task(name) for name in BUILT_IN_TASKS}
OBJECTNAV, R2R, RXR = TASKS["objectnav"], TASKS["r2r"], TASKS["rxr"]

BACKENDS = ("embedded", "habitat")
DEVICE = os.environ.get("OBJNAV_TEST_GPU", "cpu")  # that habitat renders on
SAMPLE_INDEX = "datasets/objectnav/reference/v1/val/val.json.gz"
SAMPLE_VLN_INDEX = "datasets/vlnce/reference/val/val.json.gz"


def skip_without_habitat(backend="habitat", dataset="sample"):
    task = TASKS[CORPORA[dataset].task]
    needed = task.habitat
    if backend != "habitat":
        return
    python = habitat_python(task)
    # Without the variable, `python` is this interpreter, whose habitat may be the other task's.
    if python is None or (not os.environ.get(needed.variable) and _own_habitat_version() != needed.version):
        pytest.skip(f"needs habitat-sim {needed.version}: set ${needed.variable}")


def _own_habitat_version():
    import habitat_sim

    return habitat_sim.__version__


def real_episodes_root():
    root = os.environ.get("OBJNAV_TEST_EPISODES")
    if not root:
        pytest.skip("needs the publishers' episode files: set $OBJNAV_TEST_EPISODES")
    return Path(root)


def real_scans():
    folder = os.environ.get("OBJNAV_TEST_SCANS")
    if not folder:
        pytest.skip("needs real scans: set $OBJNAV_TEST_SCANS")
    return Path(folder)


def copy_sample(folder):
    """A writable data root with the sample's houses and episodes."""
    return Path(shutil.copytree(SAMPLE_ROOT, folder))


def read_gz(path):
    return json.loads(gzip.decompress(Path(path).read_bytes()))


def write_gz(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(document).encode()))
    return path


def edited_sample(folder, edit, scenes=("flat",)):
    """A split of the sample's episodes in these houses, after `edit` has changed each file's document."""
    for scene in scenes:
        document = read_gz((SAMPLE_ROOT / SAMPLE_INDEX).with_name("content") / f"{scene}.json.gz")
        edit(document)
        write_gz(folder / f"content/{scene}.json.gz", document)
    return write_gz(folder / "val.json.gz", {"episodes": []})


def sink(objects, metres=0.15):
    """Lower the objects' viewpoints below the navmesh, as HM3D v2 has them."""
    for view in (view for goal in objects for view in goal["view_points"]):
        view["agent_state"]["position"][1] -= metres


def decode_png(text):
    return np.array(Image.open(io.BytesIO(base64.b64decode(text))))


def run_objnav(*arguments, cwd=None, env=None, timeout=600):
    """Run the command line as a user would. `env` is laid over this process's environment."""
    return subprocess.run(
        [sys.executable, "-m", "objnav", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        timeout=timeout,
        check=False,
    )
