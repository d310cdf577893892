import importlib.metadata
import shlex
import sys

import pytest
from packaging.requirements import Requirement

from objnav.core.extras import install_command


@pytest.mark.parametrize(
    ("extra", "package"),
    [("baseline", "torch"), ("llm", "openai"), ("mcp", "mcp"), ("ray", "ray"), ("video", "imageio-ffmpeg")],
)
def test_the_command_names_this_interpreter_and_packages_that_an_index_has(extra, package):
    python, *words = shlex.split(install_command(extra))
    names = {Requirement(word).name for word in words[3:]}
    assert (python, words[:3]) == (sys.executable, ["-m", "pip", "install"])
    assert (package in names, "objnav" in names) == (True, False)


def test_a_checkout_that_is_not_installed_is_named_by_its_path(monkeypatch, pytestconfig):
    monkeypatch.setattr(importlib.metadata, "distributions", list)
    assert shlex.split(install_command("llm"))[-1] == f"{pytestconfig.rootpath}[llm]"
