"""The stack builds the generated corpus with no token, and serves it."""

import shutil

import pytest

from objnav import evaluate
from objnav.core.storage import file_sha256
from tests.houses.furniture import write_package

pytestmark = pytest.mark.containers


def test_the_houses_are_built_and_served(clone, tmp_path):
    package = write_package(tmp_path)
    settings = {
        "OBJNAV_CORPORA": "furnished",
        "OBJNAV_SPLIT": "val_mini",
        "OBJNAV_ARCHIVES": "/data/archives",
        "OBJNAV_ACCEPT_SHA256": file_sha256(package),
        "OBJNAV_SERVE_ARGS": "--dataset furnished",
    }
    with clone(**settings) as stack:
        shutil.copytree(package.parent, stack.folder / "data/archives")
        stack.hand_over()
        stack.up()
        summary = evaluate("oracle", servers=[stack.url("objnav")], limit=3, out=tmp_path / "run")
    assert summary["metrics"]["success"] == 1
    assert summary["labels"][-1].startswith(
        "not the published split"
    )  # since these houses have boxes in them
