"""Runs the examples in the README and the guides. The tests with names of their own also inspect the runs."""

import json
import re
import shlex

import click
import pytest

from objnav import Action, read_run
from objnav.cli import main as objnav_command
from staging.cli import main as stage_command
from tests.docs.manual import PAGES, ROOT, blocks_of, missing_line

GUIDES = ROOT / "docs/guides"
TESTED_BY_NAME = ("tutorial.md", "agents.md", "own-loop.md", "language-models.md")


def other_pages():
    pages = [ROOT / "README.md", ROOT / "docs/reference/protocol.md"]
    pages += [*ROOT.glob("docs/getting-started/*.md"), *GUIDES.glob("*.md")]
    for page in sorted(pages):
        run = [block for block in blocks_of(page) if block.is_run]
        needs_habitat = any(block.directives.get("needs") == "habitat" for block in run)
        if run and page.name not in TESTED_BY_NAME:
            yield pytest.param(page, id=page.name, marks=[pytest.mark.habitat] if needs_habitat else [])


def outcomes(folder):
    return [(record.status, len(record.actions), record.aids) for record in read_run(folder).episodes]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(other_pages()))
def test_a_page_can_be_followed(reader, page):
    reader.follow(page)


@pytest.mark.slow
def test_the_guide_to_agents(reader):
    reader.follow(GUIDES / "agents.md")
    runs = reader.folder / "runs"
    assert outcomes(runs / "wanderer") == [("ok", 21, [])] * 2
    assert all(Action.FORWARD in record.actions for record in read_run(runs / "wanderer").episodes)
    (explorer,) = read_run(runs / "explorer").episodes
    assert (explorer.status, explorer.aids) == ("ok", ["navmesh_follower", "panorama"])
    assert explorer.actions.count(Action.FORWARD) >= 5
    batched = read_run(runs / "batched").episodes
    assert [(record.status, Action.FORWARD in record.actions) for record in batched] == [("ok", True)] * 3


@pytest.mark.slow
def test_the_guide_to_loops(reader):
    reader.follow(GUIDES / "own-loop.md")
    assert outcomes(reader.folder / "runs/own-loop") == [("ok", 13, [])] * 2


@pytest.mark.slow
def test_the_guide_to_language_models(reader, model):
    reader.follow(GUIDES / "language-models.md")
    (record,) = read_run(reader.folder / "runs/glance").episodes
    assert (record.status, record.actions, record.aids) == ("ok", [Action.RIGHT] * 5, [])
    assert {request["model"] for request in model.requests} == {"my-model"}
    assert len({json.dumps(request["messages"]) for request in model.requests[-5:]}) == 5  # a new view each


def commands_in(page):
    """Each objnav command in the page's blocks, whether or not it can run here."""
    for block in blocks_of(page):
        script = re.sub(r"\$\(.*?\)", "", block.text.replace("\\\n", " ")) if block.language == "sh" else ""
        for line in re.sub(r"#.*", "", script).splitlines():
            if found := re.search(
                r"(?:^|[ /])(objnav(?:-stage)? (?!objnav|vlnce|\$|-k)[^&>]*)$", line.rstrip(" &")
            ):
                yield shlex.split(found[1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_and_option_exists(page):
    for program, *arguments in commands_in(page):
        command = stage_command
        if program == "objnav":
            if arguments in ([], ["--version"], ["$@"]):
                continue
            command = objnav_command.get_command(None, arguments.pop(0))
        command.make_parser(click.Context(command)).parse_args(arguments)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(GUIDES.glob("*.md"))], ids=lambda page: page.name
)
def test_every_python_example_is_saved_and_used(page):
    blocks = blocks_of(page)
    commands = "".join(block.text for block in blocks if block.is_run)
    for block in blocks:
        if block.language == "python":
            assert block.file and block.file.removesuffix(".py") in commands


def test_output_must_match_line_by_line_and_in_order():
    assert missing_line("a ... c\nd", "a b c\nx\nd\n") is None
    assert missing_line("d\na ... c", "a b c\nd\n") == "a ... c"
    assert missing_line("a b", "a b c\n") == "a b"


def test_the_readme_shows_an_agent_in_its_first_40_lines():
    assert "return Action." in "\n".join((ROOT / "README.md").read_text().splitlines()[:40])
