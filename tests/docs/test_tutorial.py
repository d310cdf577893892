"""Follows the tutorial as a reader would, including the steps that it describes only in words."""

import re

import pytest
import requests

from objnav import read_run
from tests.analysis.reports.tables.test_paper import typeset
from tests.docs.manual import ROOT, blocks_of
from tests.web.conftest import start_ui  # noqa: F401

PAGE = ROOT / "docs/getting-started/tutorial.md"


@pytest.mark.slow
def test_from_a_first_agent_to_a_papers_table(reader, start_ui):  # noqa: F811
    reader.follow(PAGE)
    first = reader.folder / "runs/first"
    assert "subset, chosen episodes, privileged" in reader.run("objnav report runs/first")
    assert 0 < read_run(first).summary["metrics"]["success"] < 1

    shown = requests.get(f"{start_ui(first, command='view')}/api/episode?episode=flat/3").json()
    assert {note["kind"] for note in shown["notes"]} == {"count", "text", "image"}

    agent = reader.folder / "seeker.py"
    agent.write_text(agent.read_text().replace("        wanted =", "        breakpoint()\n        wanted ="))
    (debug,) = (block.text for block in blocks_of(PAGE) if "--in-process" in block.text)
    assert "'tv_monitor'" in reader.run(debug, status=130, typed="p self.goal\nq\ny\n")

    page = typeset(reader.folder, "table")
    assert re.search(
        r"Random +[\d.]+ ± [\d.]+.*Ours +[\d.]+ ± [\d.]+.*Privileged aids: semantic", page, re.DOTALL
    )
