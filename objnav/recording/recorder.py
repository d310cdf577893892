"""`objnav record`: the command runs, and its journals are scored beside it."""

from __future__ import annotations

import contextlib
import logging
import shlex
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from objnav.errors import InputError, ObjnavError
from objnav.hosting import ServerOptions
from objnav.recording.command import run_watched
from objnav.recording.journal import Journal, Passage
from objnav.recording.ledger import Ledger
from objnav.runs import HEADER_FILE, AgentIdentity, Redactor, load_run
from objnav.runs.header import command_line, new_launch, note_script
from objnav.runs.plays import RECORDED
from objnav.runs.writer import claimed, writing
from objnav.text import counted

log = logging.getLogger(__name__)

JOURNAL_FOLDER = "journal"

_POLL_SECONDS = 0.2
_STRAGGLER_SECONDS = 5  # a VectorEnv's workers outlive their parent by a moment
_NOTHING = (
    "No episode was played, as far as objnav could see. It watches `habitat.Env`, so it cannot record code "
    "that uses habitat-sim alone. Nor does it reach into a container, `python -I`, `-E` or `-S`, or past a "
    "line that replaces PYTHONPATH: write PYTHONPATH=$PYTHONPATH:... there."
)


class Outcome(NamedTuple):
    status: int  # the command's
    has_records: bool  # that were added just now


def record(folder: Path, command: Sequence[str], name: str | None, given: ServerOptions) -> Outcome:
    """With no command, it scores the journals that were left. Raises only before the command has started."""
    if given.dataset:
        given.source()  # a wrong name is told now, and not after the run
    with claimed(folder):
        recorder = _Recorder(folder, command, name, given)
        with ThreadPoolExecutor(1) as thread:
            following = thread.submit(recorder.follow)
            try:
                status = run_watched(command, folder / JOURNAL_FOLDER) if command else 0
            finally:
                recorder.has_ended.set()
        try:
            following.result()
            recorder.finish(has_failed=status != 0)
        except Exception as error:
            log.error("Scoring stopped: %s", error, exc_info=not isinstance(error, ObjnavError))
        recorder.tell_what_is_left()
        return Outcome(status, recorder.ledger.writer is not None)


class _Recorder:
    def __init__(self, folder: Path, command: Sequence[str], name: str | None, given: ServerOptions) -> None:
        self._folder, self._journals_folder = folder, folder / JOURNAL_FOLDER
        earlier = load_run(folder).header if (folder / HEADER_FILE).exists() else None
        script = next((Path(word) for word in command if word.endswith((".py", ".sh"))), None)
        name = name or (earlier["agent"]["name"] if earlier else _name_in(command, script))
        agent = AgentIdentity(name=name, kind=RECORDED, details={}, settings={}, digests={})
        if earlier and earlier["agent"] != agent:
            had = "{kind} agent {name}".format_map(earlier["agent"])
            raise InputError(f"{folder} holds a run of the {had}. Choose another --out.")
        launch = new_launch(Redactor({}).command(command_line()), None, None)
        note_script(launch, script)
        self.ledger = Ledger(folder, earlier, agent, launch, given)
        self.has_ended = threading.Event()
        self._leftovers = set(self._journals_folder.glob("*.jsonl"))
        if not command and not self._leftovers:
            raise InputError(f"{folder} has no journal to score. Give the command to record, after --.")
        self._journals: dict[Path, Journal] = {}
        with writing(folder):
            self._journals_folder.mkdir(exist_ok=True)

    def follow(self) -> None:
        while not self.has_ended.wait(_POLL_SECONDS):
            self.ledger.enter(self._ended_passages())

    def finish(self, *, has_failed: bool) -> None:
        deadline = time.monotonic() + _STRAGGLER_SECONDS
        while any(journal.has_writer() for journal in self._found()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        closed = [journal for journal in self._found() if not journal.has_writer()]
        self.ledger.enter(self._ended_passages())
        # Whoever was reading a leftover was killed, and so, most likely, was its writer.
        lasts = (
            each.last_passage(was_interrupted=has_failed or each.file in self._leftovers) for each in closed
        )
        self.ledger.enter(filter(None, lasts))
        if self.ledger.writer:
            self.ledger.writer.finish()
        elif not self.ledger.left_out:
            log.error("%s", "The command failed before it played an episode." if has_failed else _NOTHING)
        for journal in closed:
            if not journal.is_needed:
                journal.remove()

    def tell_what_is_left(self) -> None:
        for reason, count in self.ledger.left_out.items():
            log.error("Left out %s. %s", counted(count, "episode"), reason)
        with contextlib.suppress(OSError):
            self._journals_folder.rmdir()
        if self._journals_folder.exists():
            log.warning(
                "%s is kept, since part of it is not scored or is still being written. To score it, run "
                "`objnav record --out %s` with no command, or move it into a new folder and name that.",
                self._journals_folder,
                shlex.quote(str(self._folder)),
            )

    def _found(self) -> list[Journal]:
        for file in sorted(self._journals_folder.glob("*.jsonl")):
            self._journals.setdefault(file, Journal(file))
        return list(self._journals.values())

    def _ended_passages(self) -> Iterator[Passage]:
        for journal in self._found():
            yield from journal.ended_passages()


def _name_in(command: Sequence[str], script: Path | None) -> str:
    module = next((after for word, after in zip(command, command[1:]) if word == "-m"), None)
    return module or (script.stem if script else Path(command[0]).name if command else RECORDED)
