"""Keeping a recorded run's folder up to date with its journals."""

from __future__ import annotations

import contextlib
from collections import Counter
from pathlib import Path
from typing import Iterable, Mapping

from objnav.benchmarks.episodes import Split
from objnav.benchmarks.tasks import Task
from objnav.benchmarks.tasks.registry import plugins_of_task
from objnav.core.container import installed_packages
from objnav.core.errors import InputError
from objnav.running.recording.journal import JournalEpisode, JournalHeader
from objnav.running.recording.matching import Matcher, source_of
from objnav.running.recording.scoring import SEED, Scorer
from objnav.runs import AgentIdentity, Host, RunHeader
from objnav.runs.attempts import Attempt
from objnav.runs.header import new_header
from objnav.runs.identity.digests import MODULE, digest
from objnav.runs.identity.files import NamedFiles
from objnav.runs.opening import RunSpec, open_for_writing, run_differences
from objnav.runs.record import AttemptResult, EpisodeRecord
from objnav.runs.schema import Data, Launch
from objnav.runs.writer import RunWriter
from objnav.serving.plan import ServerOptions
from objnav.version import __version__


class RecordedRunWriter:
    """Writes a recorded run. In a new run, the first episode decides the data and the settings."""

    def __init__(
        self,
        folder: Path,
        earlier: RunHeader | None,
        agent: AgentIdentity,
        launch: Launch,
        given: ServerOptions,
        files: NamedFiles,
    ) -> None:
        self._folder, self._header = folder, earlier
        self._agent, self._launch, self._given, self._files = agent, launch, given, files
        self._splits: dict[object, tuple[Split, Matcher, Scorer]] = {}
        self._waiting: list[JournalEpisode] = []  # skipped before any was played
        self._fitting: set[tuple[Split, Task]] = set()
        self.writer: RunWriter | None = None
        self.left_out: Counter[str] = Counter()  # episodes, by the reason

    def enter(self, journal_episodes: Iterable[JournalEpisode]) -> None:
        later: list[EpisodeRecord] = []
        for journal_episode in journal_episodes:
            self._waiting.append(journal_episode)
            while self._waiting and (self._header or journal_episode.conditions):
                current = self._waiting.pop()
                try:
                    later += self._record_episode(current)
                except InputError as error:
                    self.left_out[str(error)] += 1
                    current.journal.is_needed = True
                    break
        if self.writer and later:
            self.writer.add_replays(later)

    def note_modules(self, files: Mapping[str, str]) -> None:
        """Hash the user's code, so that a later command with other code gives the run a label."""
        known = self._launch.get("digests", {})
        digests = {}
        for name, file in files.items():
            if MODULE + name not in known:
                with contextlib.suppress(OSError):
                    digests[MODULE + name] = digest(name, Path(file).read_bytes())
        if digests and self.writer:
            self.writer.note_digests(digests)
        elif digests:
            self._launch["digests"] = {**known, **digests}

    def _record_episode(self, journal_episode: JournalEpisode) -> list[EpisodeRecord]:
        """Add a record. If its episode already has one, the new record is returned instead of written."""
        opening = journal_episode.journal.opening
        split, matcher, scorer = self._opened(opening)
        record, task = scorer.score(journal_episode, matcher.episode_of(journal_episode.reset))
        writer = self._writer_for(split, task, opening)
        if task:  # passing over an episode without a step is no attempt at it
            result = AttemptResult("agent_error") if journal_episode.has_crashed else AttemptResult.of(record)
            writer.add_attempt(Attempt(*record.key, journal_episode.reset.time, result, record.aids))
        if record.key not in writer.done:
            writer.add(record, _host(opening))
        elif task:
            writer.note_provenance(record, _host(opening))
            return [record]
        return []

    def _opened(self, opening: JournalHeader) -> tuple[Split, Matcher, Scorer]:
        place = (opening.index_file, opening.scenes_folder, *opening.languages)
        if place not in self._splits:
            split = Split(source_of(opening, self._given))
            split.warn()
            self._splits[place] = (split, Matcher(split), Scorer(split))
        return self._splits[place]

    def _writer_for(self, split: Split, task: Task | None, opening: JournalHeader) -> RunWriter:
        earlier = self._header
        task = task or Task.from_json(earlier["task"] if earlier else {})
        if self.writer and (split, task) in self._fitting:
            return self.writer
        header = self._new_header(split, task)
        found = run_differences(earlier, header) if earlier else []
        if found:
            raise InputError(f"They belong to another experiment: {'; '.join(found[:5])}.")
        if self.writer is None:
            self._launch.update({"python": opening.python, "data_root": str(split.source.data_root)})
            self._launch["packages"] = installed_packages(opening.import_path)
            self.writer = open_for_writing(self._folder, RunSpec(header, files=self._files))
            self._header = self.writer.header
        self._fitting.add((split, task))
        return self.writer

    def _new_header(self, split: Split, task: Task) -> RunHeader:
        source, keys = split.source, [episode.key for episode in split.episodes]
        data = Data(
            dataset=source.dataset,
            split=source.split,
            episode_count=len(split),
            episode_files=split.file_hashes,
            rules=source.reader_version,
            ground_truth=str(source.ground_truth) if source.ground_truth else None,
            caveats=split.caveats,
        )
        return new_header(
            task=task,
            metrics=[metric.name for metric in task.definition.metrics],
            backend="habitat",
            data=data,
            selection={"subset": None, "limit": None, "shard": None, "episodes": keys},
            agent=self._agent,
            seed=SEED,
            launch=self._launch,
            task_plugins=plugins_of_task(task.name),
        )


def _host(opening: JournalHeader) -> Host:
    simulator: dict[str, str | None] = {
        "simulator": f"habitat-sim {opening.habitat_sim}",
        **dict.fromkeys(("renderer", "driver", "gpu")),
        "task_layer": f"habitat-lab {opening.habitat_lab}",
    }
    return Host(objnav=__version__, python=opening.python, image=None, simulator=simulator)
