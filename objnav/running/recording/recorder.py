"""`objnav record`: runs the command, and scores its journals while it runs."""

from __future__ import annotations

import contextlib
import logging
import shlex
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from objnav.core.errors import InputError, ObjnavError
from objnav.core.text import pluralize
from objnav.running.recording.command import Ending, run_watched
from objnav.running.recording.journal import Journal, JournalEpisode
from objnav.running.recording.losses import LossPipe
from objnav.running.recording.writer import RecordedRunWriter
from objnav.runs import AgentIdentity, Redactor, agent_differences
from objnav.runs.header import command_line, new_launch, note_script
from objnav.runs.identity.commands import method_arguments, script_in
from objnav.runs.identity.files import NamedFiles
from objnav.runs.opening import lock_folder
from objnav.runs.reader import run_in
from objnav.runs.recorded import RECORDED
from objnav.runs.writer import explain_write_errors
from objnav.serving.plan import ServerOptions

log = logging.getLogger(__name__)

JOURNAL_FOLDER = "journal"

_POLL_SECONDS = 0.2
_STRAGGLER_SECONDS = 5  # a VectorEnv's workers outlive their parent by a moment
_NOTHING = (
    "No episode was played, as far as objnav could see. objnav watches `habitat.Env`, so it cannot record "
    "code that uses habitat-sim alone. It also cannot record inside a container, under `python -I`, `-E` "
    "or `-S`, or after a line that replaces PYTHONPATH. Write such a line as PYTHONPATH=$PYTHONPATH:... "
    "instead."
)


class RecordingResult(NamedTuple):
    status: int  # the command's
    has_records: bool  # that were added just now
    lost: str | None  # which episodes were played but could not be recorded, in words


def record(folder: Path, command: Sequence[str], name: str | None, given: ServerOptions) -> RecordingResult:
    """Record a command, or with none, score the journals that remain.

    Raises only before the command starts.
    """
    if given.dataset:
        given.source()  # a wrong name is told now, and not after the run
    with lock_folder(folder), contextlib.closing(LossPipe()) as losses:
        recorder = _Recorder(folder, command, name, given, losses)
        with ThreadPoolExecutor(1) as thread:
            following = thread.submit(recorder.follow)
            try:
                ending = run_watched(command, folder / JOURNAL_FOLDER, losses.path) if command else Ending(0)
            finally:
                recorder.has_ended.set()
        try:
            following.result()
            recorder.finish(ending)
        except Exception as error:
            log.error("Scoring stopped: %s", error, exc_info=not isinstance(error, (ObjnavError, OSError)))
        recorder.tell_what_is_left()
        return RecordingResult(
            ending.status, recorder.recorded_run.writer is not None, recorder.describe_losses()
        )


class _Recorder:
    def __init__(
        self, folder: Path, command: Sequence[str], name: str | None, given: ServerOptions, losses: LossPipe
    ) -> None:
        self._folder, self._journals_folder, self._losses = folder, folder / JOURNAL_FOLDER, losses
        earlier = run_in(folder)
        name = name or (earlier.header["agent"]["name"] if earlier else _name_in(command))
        agent = AgentIdentity(name=name, kind=RECORDED, details={}, settings={}, digests={})
        if earlier and agent_differences(earlier.header["agent"], agent):
            had = "{kind} agent {name}".format_map(earlier.header["agent"])
            raise InputError(f"{folder} holds a run of the {had}. Choose another --out.")
        launch = new_launch(Redactor({}).command(command_line()), None, None)
        arguments = method_arguments(Redactor({}).command(command))
        files = NamedFiles(arguments)
        if command:
            launch.update({"arguments": arguments, "digests": files.digests()})
        if script := script_in(command):
            note_script(launch, Path(script))
        self.recorded_run = RecordedRunWriter(
            folder, earlier.header if earlier else None, agent, launch, given, files
        )
        self.has_ended = threading.Event()
        self._leftovers = set(self._journals_folder.glob("*.jsonl"))
        if not command and not self._leftovers:
            raise InputError(f"{folder} has no journal to score. Give the command to record, after --.")
        self._journals: dict[Path, Journal] = {}
        with explain_write_errors(folder):
            self._journals_folder.mkdir(exist_ok=True)

    def follow(self) -> None:
        while not self.has_ended.wait(_POLL_SECONDS):
            self._losses.read()  # so that the pipe never fills
            self.recorded_run.enter(self._ended_episodes())

    def finish(self, ending: Ending) -> None:
        deadline = time.monotonic() + _STRAGGLER_SECONDS
        while any(journal.has_writer() for journal in self._found()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        closed = [journal for journal in self._found() if not journal.has_writer()]
        self.recorded_run.enter(self._ended_episodes())
        cut_short = {Path(loss.journal) for loss in self._losses.read()}
        last_episodes = (self._last_episode(each, ending) for each in closed if each.file not in cut_short)
        self.recorded_run.enter(filter(None, last_episodes))
        if self.recorded_run.writer:
            self.recorded_run.writer.finish()
        elif not self.recorded_run.left_out and not cut_short:
            log.error("%s", "The command failed before it played an episode." if ending.status else _NOTHING)
        for journal in closed:
            if not journal.is_needed:
                journal.remove()

    def describe_losses(self) -> str | None:
        recorded = set(map(str, self.recorded_run.writer.done)) if self.recorded_run.writer else set()
        lost = [loss for loss in self._losses.read() if loss.episode not in recorded]
        if not lost:
            return None
        episodes = list(dict.fromkeys(loss.episode for loss in lost))
        count = pluralize(len(episodes), "episode")
        return (
            f"The run is partial: {count} could not be recorded ({lost[0].reason}). "
            f"Fix that, then play these again into {self._folder}: {', '.join(episodes)}"
        )

    def tell_what_is_left(self) -> None:
        for reason, count in self.recorded_run.left_out.items():
            log.error("Left out %s. %s", pluralize(count, "episode"), reason)
        with contextlib.suppress(OSError):
            self._journals_folder.rmdir()
        if self._journals_folder.exists():
            log.warning(
                "%s is kept, because part of it is not scored or is still being written. To score it, run "
                "`objnav record --out %s` with no command, or move it into a new folder and give that "
                "folder as --out.",
                self._journals_folder,
                shlex.quote(str(self._folder)),
            )

    def _found(self) -> list[Journal]:
        for file in sorted(self._journals_folder.glob("*.jsonl")):
            self._journals.setdefault(file, Journal(file))
        return list(self._journals.values())

    def _ended_episodes(self) -> Iterator[JournalEpisode]:
        for journal in self._found():
            yield from journal.ended_episodes()
            if journal.file not in self._leftovers:  # whose code may have been edited since
                self.recorded_run.note_modules(journal.modules)

    def _last_episode(self, journal: Journal, ending: Ending) -> JournalEpisode | None:
        if journal.file in self._leftovers:  # its reader was killed, and so, most likely, was its writer
            return journal.last_episode(was_interrupted=True, has_crashed=False)
        return journal.last_episode(was_interrupted=ending.status != 0, has_crashed=ending.is_crash)


def _name_in(command: Sequence[str]) -> str:
    module = next((after for word, after in zip(command, command[1:]) if word == "-m"), None)
    script = script_in(command)
    return module or (Path(script).stem if script else Path(command[0]).name if command else RECORDED)
