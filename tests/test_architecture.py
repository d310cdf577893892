"""Imports point one way, only `tasks` tells one task from another, and light things stay light."""

import ast
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from graphlib import TopologicalSorter

import objnav
from tests.support import TASKS

ROOT = Path(objnav.__file__).parents[1]

# A part may import those on earlier lines only. `baseline` stands outside them, as a user's agent does.
LAYERS = [
    "version bootstrap",
    "core",
    "benchmarks",
    "sim plugins",
    "serving houses",
    "runs",
    "agents analysis",
    "running",
    "web doctor",
    "cli",
    "__main__ __init__",
]
RANK = {name: rank for rank, line in enumerate(LAYERS) for name in line.split()}
SIMULATOR_SIDE = (
    "objnav.sim.backends",
    "objnav.sim.navmesh",
    "objnav.sim.live_episode",
    "objnav.serving.server",
)
TASKS_FOLDER = ROOT / "objnav/benchmarks/tasks"


def imported_names(folder):
    """(file, a dotted name that it imports), with lazy imports and those for type checking."""
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((file.relative_to(ROOT), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = file.relative_to(ROOT).parts[: -node.level] if node.level else ()
                module = ".".join(filter(None, (*package, node.module)))
                yield from ((file.relative_to(ROOT), f"{module}.{alias.name}") for alias in node.names)


def imports(folder):
    """(file, the top-level package that it imports, and the part of objnav if it is objnav)."""
    for file, name in imported_names(folder):
        top, *rest = name.split(".")
        yield file, top, rest[0] if top == "objnav" and rest else None


def file_of(name):
    """The file that defines a dotted name, if it is ours."""
    parts = name.split(".")
    while parts:
        for file in (Path(*parts).with_suffix(".py"), Path(*parts, "__init__.py")):
            if (ROOT / file).is_file():
                return file
        parts.pop()
    return None


def test_imports_point_one_way():
    edges = {(Path(file.parts[1]).stem, part, str(file)) for file, _, part in imports("objnav") if part}
    edges = {edge for edge in edges if edge[0] not in (edge[1], "baseline")}
    assert len(edges) > 100
    assert [edge for edge in edges if RANK[edge[1]] >= RANK[edge[0]]] == []


def test_no_files_import_each_other():
    graph = defaultdict(set)
    for file, name in (*imported_names("objnav"), *imported_names("staging")):
        if file_of(name) not in (None, file):
            graph[file].add(file_of(name))
    assert len(list(TopologicalSorter(graph).static_order())) > 300  # or it raises, and names the cycle


def test_the_baseline_uses_only_the_public_api():
    parts = {part for _, _, part in imports("objnav/baseline") if part} - {"baseline"}
    assert {"Agent"} <= parts <= set(objnav.__all__)


def test_the_example_uses_only_the_public_api():
    assert {"plugins"} <= {part for _, _, part in imports("examples") if part} <= {"plugins", *objnav.__all__}


@pytest.mark.parametrize("package", ["serving/client", "agents", "runs"])
def test_an_agents_side_never_imports_the_simulators(package):
    found = imported_names(f"objnav/{package}")
    assert [(file, name) for file, name in found if name.startswith(SIMULATOR_SIDE)] == []


def test_few_files_outside_the_tasks_name_a_kind_of_goal():
    suffixes = (".py", ".js", ".html", ".css", ".json")
    files = [file for package in ("objnav", "staging") for file in (ROOT / package).rglob("*")]
    formats = {TASKS_FOLDER, ROOT / "objnav/houses/episodes"}  # which read and write the episode files
    files = [file for file in files if file.suffix in suffixes and not formats & set(file.parents)]
    naming = [file for file in files if re.search("object_category|instruction(?!s)", file.read_text())]
    assert len(naming) <= 11, naming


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
    exempt = {ROOT / "staging/archives.py", *TASKS_FOLDER.rglob("*")}
    files = {file for package in ("objnav", "staging") for file in (ROOT / package).rglob("*.py")} - exempt
    assert [(file, line) for file in files for line in questions_of_which_task(file.read_bytes())] == []


def test_no_folder_but_the_commands_has_over_14_modules():
    sizes = Counter(file.parent for file in (ROOT / "objnav").rglob("*.py"))
    assert [folder.name for folder, size in sizes.items() if size > 14] == ["cli"]


def test_the_manual_states_the_layers():
    rows = re.findall(
        r"^\| (`.*?) \|",
        (ROOT / "docs/development/architecture.md").read_text().split("\n## ")[2],
        re.MULTILINE,
    )
    assert [re.findall(r"`(\w+)`", row) for row in rows] == [line.split() for line in LAYERS[1:-1]]


def test_staging_and_objnav_keep_apart():
    assert [file for file, top, _ in imports("objnav") if top == "staging"] == []
    allowed = ("objnav.benchmarks.", "objnav.core.", "objnav.houses.", "objnav.version.")
    used = [name for _, name in imported_names("staging") if name.startswith("objnav")]
    assert [name for name in used if not name.startswith(allowed)] == []


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import objnav.benchmarks.episodes", "numpy click requests"),
        (
            "from objnav import Client, NavigationEnv, Agent, LocalServer",
            "numba starlette uvicorn habitat_sim",
        ),
        ("from objnav.cli import main; main(['--help'], standalone_mode=False)", "numpy starlette requests"),
        ("import objnav.serving.server.process", "numba scipy gymnasium"),
    ],
)
def test_heavy_packages_load_only_where_they_are_used(statement, unwanted):
    check = f"{statement}; import sys; print(sorted(set({unwanted.split()}) & set(sys.modules)))"
    output = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[-1] == "[]"


def test_the_public_api_is_exactly_this():
    names = "Action Agent BatchAgent Briefing Client EpisodeResult Goal LocalServer NavigationEnv Notes"
    names += " ObjnavError Observation TurnAndWalk Waypoint evaluate open_run read_run"
    assert [getattr(objnav, name).__name__ for name in objnav.__all__] == names.split()
