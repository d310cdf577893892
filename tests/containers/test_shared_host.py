"""Two users of one host, and data that lies elsewhere on it."""

import os

import pytest

from objnav import Client
from tests.containers.helpers import identity_of, image
from tests.support import copy_sample

pytestmark = pytest.mark.containers


def served_image(stack):
    with Client(stack.url("objnav")) as client:
        return client.provenance()["image"]


def test_two_users_run_their_own_code_side_by_side(clone):
    with clone() as first, clone() as second:
        with (second.folder / "objnav/core/geometry.py").open("a") as source:
            source.write("# An edit.\n")
        for stack in (first, second):
            del stack.environment["OBJNAV_TAG"]
            stack.up("objnav")
        committed, edited = served_image(first), served_image(second)
        assert committed == identity_of(image("objnav"))
        assert (edited["commit"], edited["uncommitted"]) == (committed["commit"], "objnav/core/geometry.py")
        assert edited["content"] != committed["content"]

        server = first.containers()["objnav"]
        second.compose("down", "--rmi", "all", "objnav")
        first.compose("up", "--wait", "--no-deps", "objnav")
        assert first.containers()["objnav"].attrs["State"]["StartedAt"] == server.attrs["State"]["StartedAt"]


@pytest.fixture
def linked(clone, tmp_path):
    """A stack whose data folder holds only links, into a tree that has the sample's files as hm3d_v1."""
    tree = copy_sample(tmp_path / "lab's data")
    (tree / "datasets/objectnav/reference").rename(tree / "datasets/objectnav/hm3d")
    with clone() as stack:
        (stack.folder / "data").mkdir()
        for name in ("datasets", "scene_datasets"):
            (stack.folder / "data" / name).symlink_to(tree / name)
        stack.hand_over()
        yield stack, tree


def test_a_link_that_leads_outside_the_mounts_is_named(linked):
    stack, tree = linked
    for settings, link in (({}, "datasets"), ({"OBJNAV_MOUNT": str(tree / "datasets")}, "scene_datasets")):
        done = stack.compose("run", "--rm", "--no-deps", "objnav", check=False, **settings)
        assert done.returncode != 0
        assert str(tree / link) in done.stderr + done.stdout
        assert "OBJNAV_MOUNT" in done.stderr + done.stdout


def test_a_linked_tree_is_served_once_it_is_mounted(linked):
    stack, tree = linked
    (stack.folder / "data/scene_datasets").unlink()
    (stack.folder / "data/scene_datasets").symlink_to("../scenes")
    settings = {
        "OBJNAV_MOUNT": str(tree),
        "OBJNAV_MOUNT_2": str(tree / "scene_datasets"),
        "OBJNAV_MOUNT_2_AT": "/scenes",
        "OBJNAV_EVAL_ARGS": "--agent oracle --limit 2 --out linked",
        "OBJNAV_RUNS": str(stack.folder / "my runs"),
    }
    if os.getuid() == 0:  # only a group may read it
        os.chown(tree, 0, 4400)
        tree.chmod(0o750)
        settings["OBJNAV_GROUPS"] = "4400"
    done = stack.compose("run", "--rm", "evaluator", **settings)
    assert '"hm3d_v1"' in (stack.folder / "my runs/linked/run.json").read_text()
    assert f"Report: {stack.folder}/my runs/linked/report.html\n" in done.stdout
