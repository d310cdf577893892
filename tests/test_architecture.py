"""Imports point one way, only `tasks` tells one task from another, and light things stay light."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import objnav
from objnav.tasks import TASKS

ROOT = Path(objnav.__file__).parents[1]

# A package may import those on earlier lines only.
LAYERS = [
    "errors geometry storage text version bootstrap extras",
    "caveats image",
    "tasks",
    "episodes",
    "record wire navmesh hosting setting_options",
    "backends",
    "simulation houses",
    "server client",
    "agents runs",
    "graphs replay",
    "evaluation reports",
    "audit ui doctor loops recording",
    "cli",
    "__main__ __init__",
]  # `baseline` stands outside them, as a user's agent does
RANK = {name: rank for rank, line in enumerate(LAYERS) for name in line.split()}
SIMULATOR_SIDE = {"navmesh", "backends", "simulation", "server"}


def imports(folder):
    """(file, the part of objnav or the other top-level package that it imports), lazy imports included."""
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names = [f"{node.module}.{alias.name}" for alias in node.names]
            else:
                continue
            for top, *rest in (name.split(".") for name in names):
                yield file.relative_to(ROOT), top, rest[0] if top == "objnav" and rest else None


def test_imports_point_one_way():
    edges = {(Path(file.parts[1]).stem, part, str(file)) for file, _, part in imports("objnav") if part}
    edges = {edge for edge in edges if edge[0] not in (edge[1], "baseline")}
    assert len(edges) > 100
    assert [edge for edge in edges if RANK[edge[1]] >= RANK[edge[0]]] == []


def test_the_baseline_uses_only_the_public_api():
    assert {"Agent"} <= {part for _, _, part in imports("objnav/baseline") if part} <= set(objnav.__all__)


@pytest.mark.parametrize("package", ["client", "agents", "graphs"])
def test_an_agents_side_never_imports_the_simulators(package):
    assert [(file, part) for file, _, part in imports(f"objnav/{package}") if part in SIMULATOR_SIDE] == []


def questions_of_which_task(source):
    """The lines that compare with a task's name, key a table by one, or read `is_vln`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare):
            suspects = [part for side in (node.left, *node.comparators) for part in ast.walk(side)]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith"):
            suspects = [part for argument in node.args for part in ast.walk(argument)]
        else:
            suspects = node.keys if isinstance(node, ast.Dict) else [getattr(node, "slice", None)]
        names = (part.value for part in suspects if isinstance(part, ast.Constant))
        if any(name in TASKS for name in names) or getattr(node, "attr", "") == "is_vln":
            yield node.lineno


@pytest.mark.parametrize(
    "line",
    [
        "task.name == 'objectnav'",
        "split.task not in ('r2r', 'rxr')",
        "name.startswith('rxr')",
        "{'r2r': 0.5}",
        "TASKS['objectnav']",
        "task.is_vln",
    ],
)
def test_a_question_of_which_task_is_recognised(line):
    assert list(questions_of_which_task(line)) == [1]


def test_only_tasks_asks_which_task_it_has():
    # Its table is keyed by corpora, two of which are named like their tasks.
    exempt = {ROOT / "staging/archives.py", *(ROOT / "objnav/tasks").iterdir()}
    files = {file for package in ("objnav", "staging") for file in (ROOT / package).rglob("*.py")} - exempt
    assert [(file, line) for file in files for line in questions_of_which_task(file.read_bytes())] == []


def test_no_folder_but_the_commands_has_over_14_modules():
    sizes = Counter(file.parent for file in (ROOT / "objnav").rglob("*.py"))
    assert [folder.name for folder, size in sizes.items() if size > 14] == ["cli"]


def test_the_manual_states_the_layers():
    rows = re.findall(
        r"^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text().split("\n## ")[2], re.MULTILINE
    )
    assert [re.findall(r"`(\w+)`", row) for row in rows] == [line.split() for line in LAYERS[:-1]]


def test_staging_and_objnav_keep_apart():
    assert [file for file, top, _ in imports("objnav") if top == "staging"] == []
    assert {part for _, _, part in imports("staging") if part} <= {
        "episodes",
        "errors",
        "houses",
        "storage",
        "text",
        "version",
    }


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import objnav.episodes", "numpy click requests"),
        (
            "from objnav import Client, NavigationEnv, Agent, LocalServer",
            "numba starlette uvicorn habitat_sim",
        ),
        ("from objnav.cli import main; main(['--help'], standalone_mode=False)", "numpy starlette requests"),
        ("import objnav.server.process", "numba scipy gymnasium"),
    ],
)
def test_heavy_packages_load_only_where_they_are_used(statement, unwanted):
    check = f"{statement}; import sys; print(sorted(set({unwanted.split()}) & set(sys.modules)))"
    output = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[-1] == "[]"


def test_the_public_api_is_exactly_this():
    names = (
        "Action Agent BatchAgent Briefing Client EpisodeResult LocalServer NavigationEnv Notes ObjnavError"
    )
    names += " Observation TurnAndWalk Waypoint evaluate open_run read_run"
    assert [getattr(objnav, name).__name__ for name in objnav.__all__] == names.split()
