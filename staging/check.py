"""Verifying a data root offline: its splits against the known counts, and its files against the record."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Iterable, Sequence

from objnav.benchmarks.episodes import Split
from objnav.benchmarks.episodes.scenes import locate
from objnav.core.errors import DataError, ObjnavError
from objnav.core.storage import file_sha256
from staging.layouts import HM3D_CONFIG
from staging.manifest import Manifest
from staging.progress import progress
from staging.sources import Sources
from staging.targets import Contents, Target, present_targets, scene_files

_PROBLEMS_SHOWN = 20


def check(targets: Sequence[Target], sources: Sources, record: Manifest) -> list[str]:
    """Check the targets, and return one line about each. Raises an error that lists every problem."""
    root = record.root
    problems = [f"{path} is missing" for path in record.lost()]
    problems += [f"{path} differs from the record" for path in changed_files(record)]
    present = {str(target) for target in present_targets(record)}
    lines = []
    for target in targets:
        source = target.source(root)
        if source and str(target) not in present:
            raise ObjnavError(f"{target} is not staged in {root}. {source.missing_index_remedy()}")
        try:
            contents = target.read(root)
        except DataError as error:
            problems.append(f"{target}: {unreadable(error)}")
            continue
        problems += episode_problems(target, contents, sources, record)
        problems += file_problems(target, contents, record)
        lines.append(describe(target, contents, record))
    if problems:
        raise failure(problems, root)
    return [*lines, f"{len(record.files)} recorded files match their hashes."]


def changed_files(record: Manifest) -> list[str]:
    present = {path: entry for path, entry in record.files.items() if (record.root / path).is_file()}
    changed = []
    with progress(f"Hashing {len(present)} files", sum(entry.bytes for entry in present.values())) as advance:
        for path, entry in present.items():
            if file_sha256(record.root / path) != entry.sha256:
                changed.append(path)
            advance(entry.bytes)
    return changed


def files_of(target: Target, contents: Contents, record: Manifest) -> list[str]:
    """The files in the data root that belong to a target, by their names in the record."""
    found: list[Path | None] = [*contents.episode_files, *target.built_files(record.root)]
    for scene_id in contents.scene_ids:
        found += scene_files(scene_id, record.root, semantic=False)
        found += scene_files(scene_id, record.root, semantic=True) if target.semantics else []
    if target.hm3d_folder:
        found.append(locate(f"hm3d/{HM3D_CONFIG}", record.root))
    return [path for file in dict.fromkeys(found) if file and file.is_file() and (path := record.key(file))]


def episode_problems(target: Target, contents: Contents, sources: Sources, record: Manifest) -> list[str]:
    root = record.root
    problems = [
        f"{file.relative_to(root)} is missing" for file in contents.episode_files if not file.is_file()
    ]
    expected = target.expected_counts(sources, record)
    if expected and expected != contents.counts:
        problems.append(
            f"{target} has {contents.counts.episodes} episodes in {contents.counts.scenes} scenes, not "
            f"{expected.episodes} in {expected.scenes} (if that is intended, give its counts in --sources)"
        )
    return problems


def file_problems(target: Target, contents: Contents, record: Manifest) -> list[str]:
    """Find the problems that can be detected without hashing."""
    root, problems = record.root, []
    for scene_id in contents.scene_ids:
        mesh, navmesh = scene_files(scene_id, root, semantic=False)
        if not (mesh and navmesh):
            problems.append(f"{target} lacks the {'navmesh of the ' if mesh else ''}scene {scene_id}")
    if target.hm3d_folder and not locate(f"hm3d/{HM3D_CONFIG}", root):
        problems.append(f"{target} lacks {HM3D_CONFIG}")
    for path in files_of(target, contents, record):
        if path in record.files and (root / path).stat().st_size != record.files[path].bytes:
            problems.append(f"{path} differs from the record")
    return problems


def describe(target: Target, contents: Contents, record: Manifest) -> str:
    if target.is_generated and (source := target.source(record.root)):
        return f"{target}: {contents.counts} (generated; {Split(source).identity.reason})"
    standings = set()
    for path in files_of(target, contents, record):
        entry = record.files.get(path)
        archive = record.archives.get(entry.archive or "") if entry else None
        standings.add(archive.standing if archive else "adopted" if entry else "unrecorded")
    size = contents.counts if contents.counts.episodes else "1 scene"
    return f"{target}: {size} ({', '.join(sorted(standings))})"


def unreadable(error: DataError) -> str:
    """Extract the cause from a reader's error. Its remedy is to run --check, which is unhelpful here."""
    cause = str(error).partition(" Correct the file;")[0]
    return f"{cause} If the file is there but was never recorded, move it away first."


def failure(problems: Iterable[str], root: Path, target: Target | None = None) -> ObjnavError:
    listed = list(dict.fromkeys(problems))
    lines = listed[:_PROBLEMS_SHOWN]
    if len(listed) > len(lines):
        lines.append(f"and {len(listed) - len(lines)} more")
    details = "".join(f"\n  {line}" for line in lines)
    if target and target.is_retired and (source := target.source(root)):
        return ObjnavError(f"{root} is not ready:{details}\n{source.staging_hint}")
    command = shlex.join(
        ["objnav-stage", *(target.arguments if target else []), "--repair", "--data-root", str(root)]
    )
    return ObjnavError(
        f"{root} is not ready:{details}\n"
        f"To repair it (adding any --sources, --archives or --mp3d that you use), run: {command}"
    )
