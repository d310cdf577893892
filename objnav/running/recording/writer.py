"""Keeping a recorded run's folder up to date with its journals."""

from __future__ import annotations

import contextlib
import logging
from collections import Counter
from pathlib import Path
from typing import Iterable, Mapping, NamedTuple

from objnav.benchmarks.episodes import EpisodeKey, Split
from objnav.benchmarks.tasks import SETTINGS, Task
from objnav.benchmarks.tasks.registry import plugins_of_task
from objnav.core.container import installed_packages
from objnav.core.errors import InputError
from objnav.running.recording.journal.events import JournalHeader
from objnav.running.recording.journal.placements import SimulatorPlays, Starts
from objnav.running.recording.journal.plays import EnvPlays, Play
from objnav.running.recording.journal.reader import Divider
from objnav.running.recording.scoring.conditions import NEWEST_KNOWN_SIMULATOR, release_of
from objnav.running.recording.scoring.matching import Matcher, source_of
from objnav.running.recording.scoring.scorer import SEED, Scorer
from objnav.runs import AgentIdentity, Host, RunHeader
from objnav.runs.attempts import Attempt
from objnav.runs.header import new_header
from objnav.runs.identity.digests import MODULE, digest
from objnav.runs.identity.files import NamedFiles
from objnav.runs.opening import RunSpec, open_for_writing, run_differences
from objnav.runs.record import AttemptResult, Discrepancy, EpisodeRecord
from objnav.runs.schema import Data, Launch
from objnav.runs.writer import RunWriter
from objnav.serving.plan import ServerOptions
from objnav.version import __version__

log = logging.getLogger(__name__)


class _OpenSplit(NamedTuple):
    split: Split
    matcher: Matcher
    starts: Starts
    scorer: Scorer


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
        self._splits: dict[object, _OpenSplit] = {}
        self._waiting: list[Play] = []  # skipped before any was played
        self._fitting: set[tuple[Split, Task]] = set()
        self._warnings: set[str] = set()
        self._expects_no_repeats = False
        self.writer: RunWriter | None = None
        self.inherited_launches: list[Launch] = []  # of the run whose journals are scored again
        self.split: Split | None = None  # the run's, once it has a record from this command
        self.left_out: Counter[str] = Counter()  # episodes, by the reason
        self.unread: dict[Path, str] = {}  # the journals whose episodes cannot be known, with the reason
        self.needed: set[Path] = set()  # the journals that hold something that is in no record
        self.finished: set[EpisodeKey] = set()
        self.finished_by_launch: Counter[str] = Counter()
        self.interrupted_launches: set[str] = set()
        self.interruptions: Counter[EpisodeKey] = Counter()
        self.discrepancies: set[Discrepancy] = set()
        self.has_env = False  # if so, the bare simulators only help it, as by drawing maps

    def divider_for(self, journal: Path, opening: JournalHeader) -> Divider:
        if release_of(opening.habitat_sim) > release_of(NEWEST_KNOWN_SIMULATOR):
            self.warn_once(
                f"The command uses habitat-sim {opening.habitat_sim}, and objnav knows the releases up to "
                f"{NEWEST_KNOWN_SIMULATOR}. If this one moves agents differently, its episodes will not "
                "replay. Try a few episodes first, or install a newer objnav."
            )
        if opening.has_env:
            self.has_env = True
            return EnvPlays(journal, opening)
        try:
            return SimulatorPlays(journal, opening, self._opened(opening).starts)
        except InputError as error:
            self.unread[journal] = str(error)
            return None

    def enter(self, plays: Iterable[Play]) -> None:
        later: list[EpisodeRecord] = []
        for play in plays:
            self._waiting.append(play)
            while self._waiting and (self._header or play.conditions):
                current = self._waiting.pop()
                try:
                    later += self._record_episode(current)
                except InputError as error:
                    self.warn_once(f"objnav record is leaving out episodes. {error}")
                    self.left_out[str(error)] += 1
                    self.needed.add(current.journal)
                    break
        if self.writer and later:
            self.writer.add_replays(later)

    def expect_no_repeats(self, finished: Iterable[EpisodeKey]) -> None:
        """From now on the script should skip the finished episodes, so warn if it plays one."""
        self.finished.update(finished)
        self.interruptions.clear()
        self._expects_no_repeats = True

    def warn_once(self, message: str, topic: str | None = None) -> None:
        """Warn while the command runs, so that the user need not wait for its end to learn of a problem."""
        if (topic or message) not in self._warnings:
            self._warnings.add(topic or message)
            log.warning("%s", message)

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

    def _record_episode(self, play: Play) -> list[EpisodeRecord]:
        """Add a record. If its episode already has one, the new record is returned instead of written."""
        opening = play.opening
        split, matcher, _, scorer = self._opened(opening)
        episode = matcher.episode_of(play.reset)
        record, task = scorer.score(play, episode)
        if not split.locate_scene(episode):
            self.warn_once(
                f"The script uses the scene {play.reset.scene_file}, but `objnav verify` will look for it at "
                f"{split.expected_scene(episode)}. Link the scenes' folder there before you verify the run.",
                topic="scenes",
            )
        writer = self._writer_for(split, task, opening)
        is_attempt = record.status != "skipped"
        if is_attempt:
            result = AttemptResult("agent_error") if play.has_crashed else AttemptResult.of(record)
            writer.add_attempt(Attempt(*record.key, play.reset.time, result, record.aids))
            self._count(record, opening.launch)
        if record.key not in writer.done:
            writer.add(record, _host(opening))
        elif is_attempt:
            writer.note_provenance(record, _host(opening))
            return [record]
        return []

    def _count(self, record: EpisodeRecord, launch: str) -> None:
        self.discrepancies.update(record.watched.discrepancies if record.watched else ())
        if record.status == "interrupted":
            self.interruptions[record.key] += 1
            self.interrupted_launches.add(launch)
        elif record.key not in self.finished:
            self.finished.add(record.key)
            self.finished_by_launch[launch] += 1
        elif self._expects_no_repeats:
            self.warn_once(
                "The script played a finished episode again, so it chooses its episodes in a way that objnav "
                "cannot change. Only the first play counts. Use the script's own options to divide the work."
            )

    def _opened(self, opening: JournalHeader) -> _OpenSplit:
        place = (opening.index_file, opening.scenes_folder, *opening.languages)
        if place not in self._splits:
            split = Split(source_of(opening, self._given))
            split.warn()
            scorer = Scorer(split, self._given.overrides)
            self._splits[place] = _OpenSplit(split, Matcher(split), Starts(split), scorer)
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
            header["launches"][:0] = self.inherited_launches
            self.writer = open_for_writing(self._folder, RunSpec(header, files=self._files))
            self._header, self.split = self.writer.header, split
            self._warn_of_overruled_settings(task)
        self._fitting.add((split, task))
        return self.writer

    def _warn_of_overruled_settings(self, task: Task) -> None:
        asked = task.with_overrides(self._given.overrides)
        for name in sorted(self._given.overrides.keys() & SETTINGS.keys()):
            if getattr(asked, name) != getattr(task, name):
                self.warn_once(
                    f"The simulator has {name}={getattr(task, name)}, and the run records that value. "
                    "To change it, edit the script's own config."
                )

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
        "task_layer": f"habitat-lab {opening.habitat_lab}" if opening.has_env else None,
    }
    return Host(objnav=__version__, python=opening.python, image=None, simulator=simulator)
