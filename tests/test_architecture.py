"""Imports point one way, and light things stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import objnav

ROOT = Path(objnav.__file__).parents[1]

# A package may import those on earlier lines only.
LAYERS = [
    "errors geometry storage text version bootstrap",
    "episodes image tasks",
    "wire navmesh hosting",
    "backends",
    "nodeset",
    "server",
    "client",
    "agents",
    "graphs",
    "evaluation",
    "reports",
    "audit ui doctor",
    "cli",
    "__main__ __init__",
]
RANK = {name: rank for rank, line in enumerate(LAYERS) for name in line.split()}
SIMULATOR_SIDE = {"navmesh", "backends", "nodeset", "server"}


def imports(folder):
    """(file, the part of objnav or the other top-level package that it imports), lazy imports included."""
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names = [f"{node.module}.{alias.name}" for alias in node.names]
            else:
                continue
            for top, *rest in (name.split(".") for name in names):
                yield file.relative_to(ROOT), top, rest[0] if top == "objnav" and rest else None


def test_imports_point_one_way():
    edges = {(Path(file.parts[1]).stem, part, str(file)) for file, _, part in imports("objnav") if part}
    assert len(edges) > 100
    assert [edge for edge in edges if edge[0] != edge[1] and RANK[edge[1]] >= RANK[edge[0]]] == []


@pytest.mark.parametrize("package", ["client", "agents", "graphs"])
def test_an_agents_side_never_imports_the_simulators(package):
    assert [(file, part) for file, _, part in imports(f"objnav/{package}") if part in SIMULATOR_SIDE] == []


def test_staging_and_objnav_keep_apart():
    assert [file for file, top, _ in imports("objnav") if top == "staging"] == []
    assert {part for _, _, part in imports("staging") if part} <= {
        "episodes",
        "errors",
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
    names = "Action Agent Briefing Client LocalServer NavigationEnv ObjnavError Observation"
    names += " TurnAndWalk Waypoint evaluate"
    assert [getattr(objnav, name).__name__ for name in objnav.__all__] == names.split()
