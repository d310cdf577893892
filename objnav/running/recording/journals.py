"""The journal folder of one run: scores its journals as they grow, and clears them away afterwards."""

from __future__ import annotations

import contextlib
import logging
import shlex
import time
from pathlib import Path
from typing import Iterator

from objnav.core.labels import LabelKind
from objnav.core.text import pluralize
from objnav.running.recording.command import Ending
from objnav.running.recording.journal.losses import LossPipe
from objnav.running.recording.journal.placements import SimulatorPlays
from objnav.running.recording.journal.plays import Play
from objnav.running.recording.journal.reader import Journal
from objnav.running.recording.writer import RecordedRunWriter

log = logging.getLogger(__name__)

JOURNAL_FOLDER = "journal"
SCORED_FOLDER = "scored-journal"  # kept if other settings may give another score
POLL_SECONDS = 0.2

_STRAGGLER_SECONDS = 5  # a VectorEnv's workers outlive their parent by a moment
# The recorder of a leftover journal was killed, and so, most likely, was its command.
_KILLED = Ending(1, was_signalled=True)


class Journals:
    def __init__(self, run_folder: Path, recorded_run: RecordedRunWriter, losses: LossPipe) -> None:
        self._run_folder, self.folder = run_folder, run_folder / JOURNAL_FOLDER
        self._run, self._losses = recorded_run, losses
        self._journals: dict[Path, Journal] = {}
        self._closed: set[Path] = set()
        self._stopped_at: float | None = None
        self.leftovers = set(self.folder.glob("*.jsonl"))

    def note_stop_request(self) -> None:
        """Note a signal to stop the command, such as Ctrl-C. It interrupts the plays in progress."""
        self._stopped_at = self._stopped_at or time.time()

    def score_new_plays(self) -> None:
        self._losses.read()  # so that the pipe never fills
        self._run.enter(self._ended_plays())

    def close_leftovers(self) -> None:
        """Score what an earlier command left, after waiting for any of its processes that still run."""
        if any(journal.has_writer() for journal in self._open()):
            log.warning("Waiting for an earlier command, which is still writing to %s.", self.folder)
        while any(journal.has_writer() for journal in self._open()):
            time.sleep(POLL_SECONDS)
        self.close(_KILLED)

    def close(self, ending: Ending, launch: str | None = None) -> None:
        """Score the last plays of a launch that has ended. By default, those of every launch."""
        self.score_new_plays()
        ended = [each for each in self._open() if launch in (None, each.opening and each.opening.launch)]
        deadline = time.monotonic() + _STRAGGLER_SECONDS
        while any(journal.has_writer() for journal in ended) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        ended = [journal for journal in ended if not journal.has_writer()]
        self.score_new_plays()
        cut_short = {Path(loss.journal) for loss in self._losses.read()}
        last_plays = [self._last_play(each, ending) for each in ended if each.file not in cut_short]
        self._closed.update(journal.file for journal in ended)
        self._run.enter(filter(None, last_plays))

    def unidentified(self) -> list[str]:
        """Return a reason for each time that a bare simulator's agent moved outside any known episode."""
        return [reason for journal in self._journals.values() for reason in self._doubts_of(journal)]

    def unread(self) -> list[str]:
        """Return the reasons why whole journals could not be read."""
        return [] if self._run.has_env else list(dict.fromkeys(self._run.unread.values()))

    def clear(self) -> None:
        """Remove the journals that are in the records, or keep them if the user may want other settings."""
        scored = self._run_folder / SCORED_FOLDER
        settings = self._settings_that_matter()
        for journal in self._journals.values():
            is_unread = journal.file in self._run.unread and not self._run.has_env
            is_needed = is_unread or journal.file in self._run.needed or self._doubts_of(journal)
            if journal.file not in self._closed or is_needed:
                continue
            if settings or scored.is_dir() or "no_env" in self._run.discrepancies:
                journal.move_to(scored)
            else:
                journal.remove()

    def advice(self) -> list[str]:
        """Explain how to use the journals that are kept."""
        with contextlib.suppress(OSError):
            self.folder.rmdir()
        folder, advice = shlex.quote(str(self._run_folder)), []
        if self.folder.exists():
            advice.append(
                f"{self.folder} is kept, because part of it is not scored or is still being written. To "
                f"score it, run `objnav record --out {folder}` with no command, or move it into a new folder "
                "and give that folder as --out."
            )
        settings = self._settings_that_matter()
        if settings and (self._run_folder / SCORED_FOLDER).is_dir():
            advice.append(
                f"To score the same moves with {' and '.join(settings)}, you need not play them again: "
                f"objnav record --rescore {folder} --out NEW_FOLDER --set {' --set '.join(settings)}"
            )
        return advice

    def describe_losses(self) -> str | None:
        recorded = set(map(str, self._run.writer.done)) if self._run.writer else set()
        lost = [loss for loss in self._losses.read() if loss.episode not in recorded]
        if not lost:
            return None
        episodes = list(dict.fromkeys(loss.episode for loss in lost))
        count = pluralize(len(episodes), "episode")
        return (
            f"The run is partial: {count} could not be recorded ({lost[0].reason}). "
            f"Fix that, then play these again into {self._run_folder}: {', '.join(episodes)}"
        )

    def _settings_that_matter(self) -> list[str]:
        writer = self._run.writer
        if writer is None:
            return []
        remedies = {"free_move": "free_moves=true", "over_budget": "max_steps=N"}
        settings = [setting for name, setting in remedies.items() if name in self._run.discrepancies]
        lacks_stops = any(label.mark is LabelKind.NO_STOP for label in writer.tally.caveats())
        cannot_stop = not self._run.has_env and writer.header["task"].get("stop_required", True)
        return [*settings, "stop_required=false"] if lacks_stops or cannot_stop else settings

    def _doubts_of(self, journal: Journal) -> list[str]:
        divider = journal.divider
        return divider.unidentified if isinstance(divider, SimulatorPlays) and not self._run.has_env else []

    def _open(self) -> list[Journal]:
        for file in sorted(self.folder.glob("*.jsonl")):
            if file not in self._journals:
                self._journals[file] = Journal(file, self._run.divider_for)
        return [journal for journal in self._journals.values() if journal.file not in self._closed]

    def _ended_plays(self) -> Iterator[Play]:
        for journal in filter(Journal.has_grown, self._open()):
            for play in filter(self._counts, journal.ended_plays()):
                if self._stopped_at is not None and play.reset.time < self._stopped_at < play.closed_at:
                    play.was_interrupted = True
                yield play
            for reason in self._doubts_of(journal)[:1]:
                self._run.warn_once(f"objnav record cannot identify an episode: {reason}.", topic="doubt")
            if journal.file not in self.leftovers:  # whose code may have been edited since
                self._run.note_modules(journal.modules)

    def _counts(self, play: Play) -> bool:
        return play.opening.has_env or not self._run.has_env

    def _last_play(self, journal: Journal, ending: Ending) -> Play | None:
        ending = _KILLED if journal.file in self.leftovers else ending
        # A script may catch Ctrl-C, and then end as if it had finished.
        has_failed = ending.status != 0 or self._stopped_at is not None
        closing = journal.closing(has_failed=has_failed, has_crashed=ending.is_crash)
        play = journal.take_last_play(closing)
        if play or (journal.file in self._run.unread and journal.file not in self.leftovers):
            journal.note_end(closing)
        return play if play and self._counts(play) else None
