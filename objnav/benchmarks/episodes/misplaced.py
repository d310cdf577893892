"""Looking for a corpus's index file that was renamed, or unpacked in the wrong place.

Such a file is only named in a message, and never read in the expected file's place: several corpora and
versions use the same file names, so only the user can tell whether it is the right one.
"""

from __future__ import annotations

import os
import shlex
from collections import deque
from pathlib import Path
from typing import Iterator

from objnav.benchmarks.episodes.catalogue import CORPORA
from objnav.benchmarks.tasks.corpus import Corpus, without_language

_MAX_FOLDERS = 2000  # so that a data root such as a home folder cannot stall a command
_MAX_NAMED = 3
_FOLDERS_WITHOUT_INDEXES = ("scene_datasets", "versioned_data", "content")
_NOT_INDEXES = ("_gt.", "_follower.")  # VLN-CE's ground truth, and RxR's other set of walks
_OTHER_BENCHMARKS = ("pointnav", "imagenav", "goat")  # which use the same scenes and names of splits


def misplaced_index_hint(corpus: Corpus, data_root: Path, split: str) -> str | None:
    """Describe the files that may be the split's missing index file, and how to use one of them."""
    if corpus.is_sample or corpus.bundled_in:
        return None
    expected = corpus.index_file(data_root, split)
    found = [file for file in _json_files(data_root) if _may_be_index(file, corpus, data_root, split)]
    if not found:
        return None
    first = found[0]
    tail = expected.relative_to(data_root).parts
    if first.parts[-len(tail) :] == tail:
        remedy = f"pass --data-root {shlex.quote(str(first.parents[len(tail) - 1]))}"
    elif first.parent.name == expected.parent.name and first.parent.parent in _homes(corpus, data_root):
        link = first.with_name(expected.name)
        remedy = f"give it the published name too: ln -s {shlex.quote(first.name)} {shlex.quote(str(link))}"
    else:
        remedy = f"move it to {expected}, and move the rest of the split with it"
    others = ""
    if len(found) > 1:
        others = f" (and {', '.join(map(str, found[1:_MAX_NAMED]))})"
    return (
        f"objnav found {first}{others}. If that is the index file of {corpus.name} {split}, {remedy} "
        "(or pass its path as --dataset)."
    )


def _homes(corpus: Corpus, data_root: Path) -> list[Path]:
    return [data_root / folder for folder in (corpus.folder, *corpus.other_folders)]


def _may_be_index(file: Path, corpus: Corpus, data_root: Path, split: str) -> bool:
    stored = without_language(split)[0]
    stems = (stored, corpus.index_file(data_root, split).name.partition(".")[0])
    is_named_for_split = file.name.partition(".")[0] in stems or file.parent.name in stems
    if not is_named_for_split or any(ending in file.name for ending in _NOT_INDEXES):
        return False
    if any(home in file.parents for home in _homes(corpus, data_root)):
        return True
    folder = file.parent.relative_to(data_root)
    path = f"{folder.as_posix().lower()}/"
    other_folders = [f"{other.folder.lower()}/" for other in CORPORA.values() if other is not corpus]
    other_benchmarks = [name for name in _OTHER_BENCHMARKS if name not in corpus.folder]
    if any(name in path for name in (*other_folders, *other_benchmarks)):
        return False
    lacks_some_folders = set(folder.parts) <= {*Path(corpus.folder).parts, *stems}
    return lacks_some_folders or all(word in path for word in corpus.name.split("_"))


def _json_files(data_root: Path) -> Iterator[Path]:
    """Yield JSON files, shallowest first. Links are followed, because data roots often use them."""
    folders = deque([data_root])
    seen: set[str] = set()
    while folders and len(seen) < _MAX_FOLDERS:
        folder = folders.popleft()
        real_folder = os.path.realpath(folder)
        if real_folder in seen:
            continue
        seen.add(real_folder)
        try:
            with os.scandir(folder) as listing:
                entries = sorted((each.name, each.is_dir()) for each in listing)
        except OSError:
            continue
        for name, is_folder in entries:
            if name.startswith("."):
                continue
            if is_folder and name not in _FOLDERS_WITHOUT_INDEXES:
                folders.append(folder / name)
            elif not is_folder and ".json" in name.lower():
                yield folder / name
