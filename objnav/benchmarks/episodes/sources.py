"""Resolves `--dataset`, `--split` and `--data-root` to one index file."""

from __future__ import annotations

import logging
import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Sequence

from objnav.benchmarks.episodes.catalogue import CORPORA, RETIRED, RETIRED_BUILDER, find_corpus, retired_name
from objnav.benchmarks.episodes.misplaced import misplaced_index_hint
from objnav.benchmarks.episodes.reader import READER_VERSION
from objnav.benchmarks.tasks import task_names
from objnav.benchmarks.tasks.corpus import SAMPLE_ROOT, Corpus, without_language
from objnav.core.errors import DataError, InputError, unknown_name
from objnav.core.storage import broken_link

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SplitSource:
    dataset: str  # a corpus's name, or the absolute path of a user's index file
    split: str
    data_root: Path
    index_file: Path
    corpus: Corpus | None
    task: str | None = None  # as the user gave it
    ground_truth: Path | None = None  # likewise
    reader_version: int = READER_VERSION

    def __str__(self) -> str:
        return f"{self.dataset} {self.split}" if self.corpus else self.dataset

    @property
    def named_task(self) -> str | None:
        return self.corpus.task if self.corpus else self.task

    @property
    def is_sample(self) -> bool:
        return self.corpus is not None and self.corpus.is_sample

    @property
    def staging_hint(self) -> str:
        if self.corpus and self.corpus.name not in CORPORA:
            return "The documentation of its plug-in says where to get it."
        if self.is_sample:
            return "Install objnav again: the sample ships with it."
        split, root = without_language(self.split)[0], shlex.quote(str(self.data_root))
        if self.dataset in RETIRED:
            return (
                f"objnav no longer builds these houses. Install its commit {RETIRED_BUILDER} in another "
                f"environment, and run there: objnav-stage {RETIRED[self.dataset]} --split {split} "
                f"--data-root {root}"
            )
        return f"Stage it with: objnav-stage {self.dataset} --split {split} --data-root {root}"

    def missing_index_remedy(self) -> str:
        """Return advice for a missing index file. This searches the data root for it."""
        link = broken_link(self.index_file)
        if link:
            return link
        retired = retired_name(self.dataset)
        if retired and self.split in CORPORA[retired].staged_splits(self.data_root):
            return f"Version 1 is here, which --dataset {retired} plays. {self.staging_hint}"
        hint = misplaced_index_hint(self.corpus, self.data_root, self.split) if self.corpus else None
        return f"{hint} If it is not, the split is needed. {self.staging_hint}" if hint else self.staging_hint


def default_data_root() -> Path:
    return absolute(os.environ.get("OBJNAV_DATA") or "data")


def absolute(path: str | Path) -> Path:
    # Links stay as they are: a data root is often a tree of them.
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def resolve_source(
    dataset: str | None = None,
    split: str | None = None,
    data_root: str | Path | None = None,
    task: str | None = None,
    ground_truth: str | Path | None = None,
    reader_version: int = READER_VERSION,
) -> SplitSource:
    if task is not None and task not in task_names():
        raise unknown_name("task", task, task_names())
    source = _locate(dataset, split, data_root)
    if source.corpus is None:
        return replace(
            source,
            task=task,
            ground_truth=absolute(ground_truth) if ground_truth else None,
            reader_version=reader_version,
        )
    if task not in (None, source.corpus.task):
        raise InputError(f"{source.dataset} is for {source.corpus.task}, not {task}. Leave --task out.")
    if ground_truth:
        raise InputError(f"--ground-truth is for your own episodes, not for {source.dataset}. Leave it out.")
    return replace(source, reader_version=reader_version)


def _locate(dataset: str | None, split: str | None, data_root: str | Path | None) -> SplitSource:
    root = absolute(data_root) if data_root else default_data_root()
    if dataset is None:
        dataset = "hm3d_v1" if CORPORA["hm3d_v1"].staged_splits(root) else "sample"
        if dataset == "sample":
            for name in CORPORA["hm3d_v1"].splits:
                if link := broken_link(CORPORA["hm3d_v1"].index_file(root, name)):
                    raise DataError(f"Cannot tell whether hm3d_v1 is staged: {link}")
            log.warning("hm3d_v1 is not staged in %s, so the built-in sample houses are used.", root)
            _warn_of_misplaced_splits(CORPORA["hm3d_v1"], root, CORPORA["hm3d_v1"].splits)
    if "/" in dataset or os.sep in dataset or ".json" in dataset:
        return _own_source(absolute(dataset), split, root, root_was_given=bool(data_root))

    corpus = find_corpus(dataset)
    if not split:
        staged = corpus.staged_splits(root)
        split = (staged or corpus.splits)[0]
        skipped = corpus.splits[: corpus.splits.index(split)] if staged else corpus.splits[1:]
        _warn_of_misplaced_splits(corpus, root, skipped)
    index_file = corpus.index_file(root, split)
    source = SplitSource(corpus.name, split, SAMPLE_ROOT if corpus.is_sample else root, index_file, corpus)
    if not index_file.is_file():
        raise DataError(f"{source} is not staged: {index_file} is missing. {source.missing_index_remedy()}")
    return source


def _warn_of_misplaced_splits(corpus: Corpus, root: Path, skipped: Sequence[str]) -> None:
    """Warn about misplaced splits.

    The default skips splits that are not staged, which may surprise the user.
    """
    for split in dict.fromkeys(without_language(name)[0] for name in skipped):
        hint = misplaced_index_hint(corpus, root, split)
        if hint:
            log.warning("%s is missing. %s", corpus.index_file(root, split), hint)


def _own_source(index_file: Path, split: str | None, root: Path, *, root_was_given: bool) -> SplitSource:
    if link := broken_link(index_file):
        raise DataError(f"Cannot read {index_file}: {link}")
    if not index_file.is_file():
        raise DataError(
            f"{index_file} is not a file. Give --dataset a split's index file, such as .../val/val.json.gz, "
            f"or one of: {', '.join(CORPORA)}."
        )
    name = index_file.name.partition(".")[0]
    if split not in (None, name):
        raise InputError(f"{index_file} is the split {name!r}, not {split!r}. Leave --split out.")
    if not root_was_given and not os.environ.get("OBJNAV_DATA"):
        root = next((folder for folder in index_file.parents if (folder / "scene_datasets").is_dir()), root)
    return SplitSource(str(index_file), name, root, index_file, None)
