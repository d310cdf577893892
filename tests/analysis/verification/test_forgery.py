"""Any one edit of an honest run fails verification, but for what docs/reference/verification.md lists."""

import copy
import json
import random
from collections import defaultdict
from pathlib import Path

import pytest

from objnav import evaluate
from objnav.analysis.verification.verify import verify
from objnav.core.errors import InputError
from objnav.runs.reader import load_run
from objnav.runs.writer import write_json
from tests.running.evaluation.helpers import AGENTS, read_json

UNCHECKABLE = {
    "run.json": ["agent", "launches", "data.rules", "selection.limit"],
    "episodes.jsonl": ["aids", "deviations", "counters", "seconds", "attempts", "error", "navmesh_builder"],
    "summary.json": [],
}


@pytest.fixture(scope="module", params=["sample", "sample_vln"])
def honest(request, shared_server, tmp_path_factory):
    """Each file's content. ObjectNav's run has a success, a failure and an error."""
    folder = tmp_path_factory.mktemp("honest")
    agent = (
        f"{AGENTS}:Rambler"
        if request.param == "sample_vln"
        else f"{Path(__file__).with_name('uneven.py')}:Uneven"
    )
    evaluate(agent, servers=[shared_server(request.param)], subset=3, out=folder)
    assert verify(load_run(folder)).is_whole
    lines = [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]
    return {
        "episodes.jsonl": lines,
        **{name: read_json(folder / name) for name in ("run.json", "summary.json")},
    }


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [found for key, child in children for found in [(*path, key), *places(child, (*path, key))]]


def edited(value, chance):
    if isinstance(value, bool):
        return not value
    if isinstance(value, (int, float)):
        return value + chance.choice([-1, 1]) * (
            1 if isinstance(value, int) else chance.choice([0.01, 0.5, 7])
        )
    if isinstance(value, str):
        return chance.choice([value + "0", value[1:], "ok" if value != "ok" else "timeout"])
    if isinstance(value, list):
        kept = chance.randrange(len(value)) if value else None
        filler = chance.choice([0, "goal_on_other_floor", "subset: 1"])
        return [filler] if kept is None else [item for item in value if item != value[kept]]
    if isinstance(value, dict):
        return dict(list(value.items())[1:]) if value else {"success": 1.0}
    return chance.choice([1, "text"])


def passes(folder, files, edited_file):
    folder.mkdir(exist_ok=True)
    (folder / "episodes.jsonl").write_text(
        "".join(json.dumps(line) + "\n" for line in files["episodes.jsonl"])
    )
    for name in ("run.json", "summary.json"):
        write_json(folder / name, files[name])
    try:
        if edited_file != "summary.json":  # a forger would make it match
            write_json(folder / "summary.json", load_run(folder).summary)
        return verify(load_run(folder)).is_whole
    except InputError:
        return False


@pytest.mark.parametrize("seed", [0])
@pytest.mark.slow
def test_every_field_is_checked_or_listed(honest, tmp_path, seed):
    chance, fields = random.Random(seed), defaultdict(list)
    for file, *path in places(honest):
        name = ".".join(key for key in path if isinstance(key, str))
        if path and not any(f"{name}.".startswith(f"{listed}.") for listed in UNCHECKABLE[file]):
            fields[file, name, len(path)].append((file, *path))
    assert len(fields) > 100
    unnoticed = []
    for found in fields.values():
        *path, last = place = chance.choice(found)
        parent = files = copy.deepcopy(honest)
        for key in path:
            parent = parent[key]
        parent[last] = edited(parent[last], chance)
        if passes(tmp_path / "run", files, place[0]):
            unnoticed.append((place, parent[last]))
    assert unnoticed == []


def test_the_manual_lists_what_is_not_checked():
    manual = (Path(__file__).parents[3] / "docs/reference/verification.md").read_text()
    section = manual.partition("## What it cannot show")[2].partition("\n## ")[0]
    assert [name for names in UNCHECKABLE.values() for name in names if f"`{name}`" not in section] == []
