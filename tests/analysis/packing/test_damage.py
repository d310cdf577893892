"""A damaged or hostile pack is refused with a message, or fails verification."""

import copy
import random
import struct
import zipfile
from pathlib import Path

import pytest

from objnav import evaluate
from objnav.analysis.leaderboard.entry import Standing
from objnav.analysis.leaderboard.site import write_site
from objnav.analysis.verification.verify import verify
from objnav.core.errors import DataError, InputError
from objnav.runs.packs import archive
from objnav.runs.packs.archive import read_pack
from objnav.runs.packs.paths import PATH_STEPS
from objnav.runs.reader import load_run, load_runs
from tests.analysis.packing.helpers import (
    documents_of,
    editing_pack,
    members_of,
    objnav,
    pack,
    write_documents,
    write_zip,
)
from tests.analysis.verification.test_forgery import UNCHECKABLE, edited, places

ROOT = Path(__file__).parents[3]
FREE_FIELDS = {
    **UNCHECKABLE,
    "run.json": [*UNCHECKABLE["run.json"], "name"],
    "pack.json": ["paper", "code"],
}


@pytest.fixture(scope="module")
def honest(shared_server, tmp_path_factory):
    """It has a success, a failure and an error."""
    folder = tmp_path_factory.mktemp("honest")
    agent = f"{ROOT}/tests/analysis/verification/uneven.py:Uneven"
    evaluate(agent, servers=[shared_server()], subset=3, out=folder / "run")
    return pack(folder / "run", folder / "a.zip", paper="https://example.org/paper")


def passes(file):
    try:
        return all(verify(run).is_whole for run in load_runs(file))
    except InputError as error:
        assert str(error).rstrip().endswith((".", "?")), error
        return False


def damaged_bytes(content, chance):
    start = chance.randrange(len(content))
    end = start + chance.choice([1, 1, 2, 40])
    return chance.choice(
        [
            content[:start] + bytes([content[start] ^ 1 << chance.randrange(8)]) + content[start + 1 :],
            content[:start] + b"\xff" * (end - start) + content[end:],
            content[:start] + content[end:],
            content[:start],
        ]
    )


def test_damage_to_the_zip_never_changes_what_is_read(honest, tmp_path):
    chance, content, whole = random.Random(0), honest.read_bytes(), read_pack(honest)
    directory = content.index(b"PK\x01\x02")
    refused = 0
    for _ in range(1000):
        start = chance.choice([0, directory])  # the directory is small, but has the most to go wrong
        (tmp_path / "a.zip").write_bytes(content[:start] + damaged_bytes(content[start:], chance))
        try:
            found = read_pack(tmp_path / "a.zip")
        except DataError as error:
            assert str(error).startswith(str(tmp_path / "a.zip"))
            refused += 1
        else:  # as after a change to a member's date
            assert (found.manifest, found.members) == (whole.manifest, whole.members)
    assert refused > 800


@pytest.mark.slow
def test_every_field_is_checked_or_documented(honest, tmp_path):
    chance, documents, fields = random.Random(1), documents_of(honest), {}
    for file, *path in places(documents):
        if path:
            name = ".".join(key for key in path if isinstance(key, str))
            fields.setdefault((file, name, len(path)), []).append((file, *path))
    assert len(fields) > 150
    unnoticed = []
    for (file, name, _), found in fields.items():
        *path, last = chance.choice(found)
        parent = changed = copy.deepcopy(documents)
        for key in path:
            parent = parent[key]
        is_length = name == PATH_STEPS and isinstance(parent[last], int)  # 1 mm is within the tolerance
        parent[last] = parent[last] + 10 if is_length else edited(parent[last], chance)
        damaged = write_documents(tmp_path / "a.zip", changed)
        has_passed = passes(damaged)
        if has_passed and not any(f"{name}.".startswith(f"{free}.") for free in FREE_FIELDS[file]):
            unnoticed.append((file, name, parent[last]))
        if chance.random() < 0.2:
            (entry,) = write_site([damaged], tmp_path / "site", None, [])
            assert (entry.standing is Standing.VERIFIED) == has_passed, (file, name)
    assert unnoticed == []


def test_the_manual_lists_what_is_not_checked():
    manual = (ROOT / "docs/reference/verification.md").read_text()
    section = manual.partition("## What it cannot show")[2].partition("\n## ")[0]
    assert [name for names in FREE_FIELDS.values() for name in names if f"`{name}`" not in section] == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"../../evil.py": b"print()"}, "holds '../../evil.py', which is no part of a pack"),
        ({"/etc/evil": b""}, "no part of a pack"),
        ({"report.html": b"<script>"}, "no part of a pack"),
        ({"summary.json": None}, "lacks summary.json"),
        ({"pack.json": None}, "If it holds a run folder, unzip it first"),
        ({"pack.json": b'{"format_version": 2}'}, "Install a newer objnav"),
        ({"pack.json": b"[" * 60_000}, "is damaged"),
        ({"pack.json": b" " * 70_000}, "over 64 KiB"),
        ({"episodes.jsonl": b"\n" * 600_000}, "over 500,000 lines"),
        ({f"{number}": b"" for number in range(400)}, "over 301 members"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_that_is_no_pack_is_refused(honest, tmp_path, change, message):
    members = {
        name: content for name, content in {**members_of(honest), **change}.items() if content is not None
    }
    done = objnav("verify", write_zip(tmp_path / "a.zip", members))
    assert (done.exit_code, message in done.output) == (2, True), done.output
    assert list(tmp_path.iterdir()) == [tmp_path / "a.zip"]


def with_stated_size(file, size):
    """Change the size that the zip's directory gives for its last member."""
    content = bytearray(file.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, size)
    file.write_bytes(content)
    return file


def test_sizes_are_limited(honest, tmp_path, monkeypatch):
    members = {**members_of(honest), "episodes.jsonl": b" " * (1 << 20)}
    with pytest.raises(DataError, match="unpacks to over 512 MiB"):
        read_pack(with_stated_size(write_zip(tmp_path / "a.zip", members), 1 << 30))
    with pytest.raises(DataError, match="Bad CRC"):  # it is not read past the size that it states
        read_pack(with_stated_size(write_zip(tmp_path / "a.zip", members), 10))
    with pytest.raises(DataError, match="not compressed with deflate"):
        read_pack(write_zip(tmp_path / "a.zip", members, zipfile.ZIP_BZIP2))
    monkeypatch.setattr(archive, "MAX_PACK_BYTES", 1000)
    with pytest.raises(DataError, match="too large for a pack"):
        read_pack(honest)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_member_cannot_hide_behind_another(honest, tmp_path):
    with zipfile.ZipFile(write_zip(tmp_path / "a.zip", members_of(honest)), "a") as doubled:
        doubled.writestr("summary.json", "{}")
    with pytest.raises(DataError, match="a file twice"):
        load_run(tmp_path / "a.zip")


@pytest.mark.parametrize(
    "link", ["javascript:alert(1)", "data:text/html,x", "https://a.org@b.org", "//a.org", ""]
)
def test_a_link_must_be_a_web_address(honest, tmp_path, link):
    with editing_pack(honest, tmp_path / "a.zip") as documents:
        documents["pack.json"]["code"] = link
    with pytest.raises(DataError, match="is not a web address"):
        load_run(tmp_path / "a.zip")


def test_seeds_must_be_of_one_experiment(seeds_pack, tmp_path):
    with editing_pack(seeds_pack, tmp_path / "a.zip") as documents:
        documents["seed-1/run.json"]["task"]["hfov"] = 90
    with pytest.raises(DataError, match="not seeds of one experiment"):
        load_runs(tmp_path / "a.zip")
