"""Follows docs/tutorial.md in a shell, as a reader would."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from objnav import read_run
from tests.analysis.reports.tables.test_paper import typeset
from tests.web.conftest import start_ui  # noqa: F401

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_from_a_first_agent_to_a_papers_table(tmp_path, start_ui):  # noqa: F811
    def shell(commands, typed=""):
        script = f'set -e; objnav() {{ {shlex.quote(sys.executable)} -m objnav "$@"; }}\n{commands}'
        environment = {**os.environ, "OBJNAV_PYTHON": ""}
        return subprocess.run(
            ["sh", "-c", script], input=typed, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    code, score, view, debug, table = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "seeker.py").write_text(code)
    assert "subset, chosen episodes, privileged" in shell(score).stdout
    assert 0 < read_run(tmp_path / "runs/first").summary["metrics"]["success"] < 1

    _, command, folder = view.split()
    shown = requests.get(f"{start_ui(tmp_path / folder, command=command)}/api/episode?episode=flat/3").json()
    assert {note["kind"] for note in shown["notes"]} == {"count", "text", "image"}

    (tmp_path / "seeker.py").write_text(
        code.replace("        wanted =", "        breakpoint()\n        wanted =")
    )
    assert "'tv_monitor'" in shell(debug, "p self.goal\nq\ny\n").stdout

    (tmp_path / "seeker.py").write_text(code)
    done = shell(table)
    assert done.returncode == 0, done.stderr
    page = typeset(tmp_path, "table")
    assert re.search(
        r"Random +[\d.]+ ± [\d.]+.*Ours +[\d.]+ ± [\d.]+.*Privileged aids: semantic", page, re.DOTALL
    )
