"""A play is one episode as the recorded code played it. An `Env`'s journal is divided into plays here."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from objnav.running.recording.journal.events import (
    Closed,
    Conditions,
    EpisodeEvent,
    Event,
    JournalHeader,
    JournalMove,
    JournalStep,
    Jump,
    Reset,
    Use,
)


@dataclass
class Play:
    """All the events from one reset to the next."""

    journal: Path
    opening: JournalHeader
    reset: Reset
    conditions: Conditions | None = None  # None if the agent never acted
    events: list[EpisodeEvent] = field(default_factory=list)
    was_interrupted: bool = False
    has_crashed: bool = False  # it was interrupted by the command's own error, and not by a signal
    closed_at: float = 0.0  # when the code closed its simulator, if that ended the play

    def ended_by(self, closing: Closed) -> Play:
        return replace(
            self,
            was_interrupted=closing.was_interrupted,
            has_crashed=closing.has_crashed,
            closed_at=closing.time,
        )


class EnvPlays:
    def __init__(self, journal: Path, opening: JournalHeader) -> None:
        self._journal, self._opening = journal, opening
        self._conditions: Conditions | None = None
        self.current: Play | None = None

    def follow(self, event: Event) -> Play | None:
        """Take the next event, and return the play that it ends, if any."""
        play = self.current
        if isinstance(event, Conditions):
            self._conditions = event
        elif isinstance(event, Reset):
            self.current = Play(self._journal, self._opening, event)
            return play
        elif isinstance(event, Closed):
            self.current = None
            return play.ended_by(event) if play else None
        elif play and isinstance(event, (JournalMove, Jump, JournalStep, Use)):
            play.events.append(event)
            if not isinstance(event, Use):
                play.conditions = self._conditions
            if isinstance(event, JournalStep) and event.metrics is not None:
                self.current = None
                return play
        return None
