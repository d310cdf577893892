"""Replays a pack, and decides how the leaderboard shows it."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import logging
import re
from collections import Counter
from pathlib import Path
from typing import Any, Iterator, Sequence

from objnav.analysis.leaderboard.cache import ReplayCache, read_entry, store_entry
from objnav.analysis.leaderboard.causes import causes_of
from objnav.analysis.leaderboard.entry import Benchmark, Entry, Standing
from objnav.analysis.leaderboard.figures import figures_of, with_scores
from objnav.analysis.packing.pack import MAX_NAME_LENGTH
from objnav.analysis.reports.scoring import Scores
from objnav.analysis.reports.scoring.scores import DISAGREEMENT
from objnav.analysis.verification.verdict import Verdict, marks_of
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import absolute, corpus_named, default_data_root
from objnav.core.errors import InputError
from objnav.core.labels import LabelKind, labels_of_seeds
from objnav.core.storage import cache_folder
from objnav.core.text import one_line, pluralize
from objnav.runs import Run, describe_aids
from objnav.runs.packs.archive import Pack
from objnav.runs.reader import runs_in_pack

log = logging.getLogger(__name__)

_MOST_FINDINGS, _LONGEST_TEXT = 10, 400
_LARGEST_AMOUNT = 1e9  # of metres or steps
_NOT_THE_WHOLE_SPLIT = (LabelKind.PARTIAL, LabelKind.SHARD, LabelKind.SUBSET, LabelKind.NOT_PUBLISHED)
_FOLDERS = re.compile(r"(?<![\w.])/(?:[^\s/]+/)+")


class Judge:
    def __init__(self, data_root: str | None) -> None:
        self._data_root, self._cache = data_root, ReplayCache(data_root)

    def entry_of(self, pack: Pack) -> Entry:
        entry = Entry(pack.file.name, Standing.FAILED, pack.sha256, pack.manifest.paper, pack.manifest.code)
        try:
            runs = runs_in_pack(pack)
            entry = dataclasses.replace(entry, name=one_line(runs[0].name)[:MAX_NAME_LENGTH] or entry.name)
            return self._judge(entry, runs)
        except InputError as error:
            return self.failed(entry, pack.file, [str(error)])

    def failed(self, entry: Entry, file: Path, faults: Sequence[str]) -> Entry:
        findings = [self._without_paths(fault, file) for fault in faults[:_MOST_FINDINGS]]
        if len(faults) > _MOST_FINDINGS:
            findings.append(f"and {len(faults) - _MOST_FINDINGS} more")
        return dataclasses.replace(entry, standing=Standing.FAILED, findings=findings)

    def _judge(self, entry: Entry, runs: Sequence[Run]) -> Entry:
        try:
            cache_file = self._cache.file_for(runs[0])
        except InputError as error:
            entry = _not_replayed(entry, runs, "Its episodes were not available when this site was built.")
            log.warning("%s is not replayed. %s", runs[0].folder, error)
            return entry
        if cached := read_entry(cache_file):
            return cached
        assert runs[0].pack
        log.info("Replaying %s", runs[0].pack.file)
        verdicts = [verify(run, self._data_root) for run in runs]
        if faults := [fault for verdict in verdicts for fault in verdict.faults]:
            entry = self.failed(entry, runs[0].pack.file, faults)
        elif all(verdict.is_whole for verdict in verdicts):
            entry = self._verified(entry, runs, verdicts)
        else:  # which is not cached, because a navmesh may yet be copied here
            absent = pluralize(len({scene for verdict in verdicts for scene in verdict.unchecked}), "scene")
            log.warning("%s is not replayed, because this machine lacks %s.", runs[0].folder, absent)
            return _not_replayed(entry, runs, f"This site was built without {absent} that it needs.")
        store_entry(cache_file, entry)
        return entry

    def _verified(self, entry: Entry, runs: Sequence[Run], verdicts: Sequence[Verdict]) -> Entry:
        seeds = [Scores(run) for run in runs]
        for scores, verdict in zip(seeds, verdicts):
            # A record may differ from its replay within a tolerance, which must not decide a rank.
            scores.results = [
                with_scores(result, *verdict.scores[result.record.key])
                if result.record.key in verdict.scores
                else result
                for result in scores.results
            ]
        described = _described(entry, seeds, [verdict.to_json()["labels"] for verdict in verdicts])
        return dataclasses.replace(
            described, standing=Standing.VERIFIED, causes=causes_of(seeds, self._data_root)
        )

    def _without_paths(self, message: str, pack_file: Path) -> str:
        """The site is public, so it must not show where its files were."""
        data_root = absolute(self._data_root) if self._data_root else default_data_root()
        message = message.replace(str(pack_file), pack_file.name)
        for folder in (data_root, cache_folder()):
            message = message.replace(f"{folder}/", "")
        return one_line(_FOLDERS.sub("", message))[:_LONGEST_TEXT]


def _not_replayed(entry: Entry, runs: Sequence[Run], reason: str) -> Entry:
    seeds = [Scores(run) for run in runs]
    for scores in seeds:
        _require_possible_scores(scores)
        if DISAGREEMENT in scores.marks:
            raise InputError(scores.summary["labels"][0])
    described = _described(entry, seeds, [scores.summary["labels"] for scores in seeds])
    return dataclasses.replace(described, standing=Standing.NOT_REPLAYED, findings=[reason])


def _require_possible_scores(scores: Scores) -> None:
    """`verify` checks this too, but only with the episodes at hand."""
    for record in (result.record for result in scores.results):
        for values in (record.metrics, *(leg.metrics for leg in record.legs)):
            for metric in scores.run.metrics:
                value = values.get(metric.name) or 0
                if not 0 <= value <= (1 if metric.is_share else _LARGEST_AMOUNT):
                    raise InputError(f"episode {record.key}: {metric.name} is {value}, which it can never be")


def _described(entry: Entry, seeds: Sequence[Scores], labels_by_seed: Sequence[list[str]]) -> Entry:
    joined = labels_of_seeds({scores.run.header["seed"]: own for scores, own in zip(seeds, labels_by_seed)})
    labels = [one_line(label)[:_LONGEST_TEXT] for label in joined]
    aids: Counter[str] = Counter()
    for scores in seeds:
        aids.update(scores.summary["aids"])
    if errors := sum(scores.summary["errors"] for scores in seeds):
        labels.append(f"errors: {pluralize(errors, 'episode')}, scored 0")
    marks = marks_of(labels, aids)
    if aids:
        labels.append(f"privileged aids: {describe_aids(aids)}")
    return dataclasses.replace(
        entry,
        benchmark=_benchmark(seeds),
        figures=figures_of(seeds),
        unranked_because=list(dict.fromkeys(_obstacles(seeds, marks))),
        marks=list(dict.fromkeys(marks)),
        labels=labels,
        facts=_facts(seeds[0].run),
    )


def _obstacles(seeds: Sequence[Scores], marks: Sequence[str]) -> Iterator[str]:
    if any(mark.startswith(kind.value) for mark in marks for kind in _NOT_THE_WHOLE_SPLIT):
        yield "it is not a complete run of the published split"
    for scores in seeds:
        if scores.summary["aids"]:
            yield "it used privileged aids"
        if not set(scores.run.task.definition.headline) <= set(scores.metrics):
            yield "the split withholds its goals"


def _benchmark(seeds: Sequence[Scores]) -> Benchmark:
    run = seeds[0].run
    data = run.header["data"]
    corpus = corpus_named(data["dataset"])
    files = json.dumps(sorted(data["episode_files"].values()))
    is_staged = corpus and data["split"] in corpus.splits and not (corpus.is_sample or corpus.bundled_in)
    return Benchmark(
        task=run.task.name,
        data=one_line(seeds[0].data)[:MAX_NAME_LENGTH],
        staging=[data["dataset"], "--split", data["split"]] if is_staged else None,
        own_files=None if corpus else hashlib.sha256(files.encode()).hexdigest()[:12],
        preset=run.task.preset,
        deviations={name: value for scores in seeds for name, value in scores.summary["deviations"].items()},
    )


def _facts(run: Run) -> dict[str, Any]:
    header = run.header
    states = [launch["agent_git"] for launch in header["launches"] if "agent_git" in launch]
    commits = [f"{each['commit']} (modified)" if each["modified"] else each["commit"] for each in states]
    return {
        "kind of agent": header["agent"]["kind"],
        "agent's settings": header["agent"]["settings"] or None,
        "agent's commit": ", ".join(dict.fromkeys(commits)) or None,
        "backend": header["backend"],
        "objnav": ", ".join(dict.fromkeys(launch["objnav"] for launch in header["launches"])),
    }
