"""An agent that plays in the background, and that the page can pause, stop and follow."""

from __future__ import annotations

import logging
import threading
from typing import Any, Callable

from objnav.core.errors import ObjnavError
from objnav.runs.record import Note

log = logging.getLogger(__name__)


class _Stopped(Exception):
    pass


class Playback:
    """A graph's `Watcher`.

    Pause and Stop never wait for a model, because they block the agent's next move.
    """

    def __init__(self, agent: str, placement: str) -> None:
        self._agent, self._placement = agent, placement
        self._phase = "running"  # or paused, and in the end stopped, finished or failed
        self._error: str | None = None
        self._pieces: list[tuple[int, str, str]] = []
        self._images: dict[str, Note] = {}  # the last of each name
        self._changed = threading.Condition()

    @property
    def is_active(self) -> bool:
        return self._phase in ("running", "paused")

    def start(self, play: Callable[[Playback], None]) -> None:
        threading.Thread(target=self._play, args=(play,), daemon=True).start()

    def turn_to(self, phase: str, error: str | None = None) -> None:
        """Change the state, unless the playback has already ended."""
        with self._changed:
            if self.is_active:
                self._phase, self._error = phase, error
                self._changed.notify_all()

    def describe(self, placement: str | None, pieces_seen: int) -> dict[str, Any]:
        """Return the state, with the pieces of the model's replies that the page has not yet received."""
        with self._changed:
            return {
                "agent": self._agent,
                "placement": self._placement,
                "phase": self._phase,
                "error": self._error,
                "pieces": self._pieces[pieces_seen if placement == self._placement else 0 :],
                "images": [[note["name"], note["step"]] for note in self._images.values()],
            }

    def before_node(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._phase != "paused")
            self._end_if_stopped()

    def on_text(self, round_number: int, label: str, piece: str) -> None:
        with self._changed:
            self._end_if_stopped()
            self._pieces.append((round_number, label, piece))

    def on_note(self, note: Note) -> None:
        step, kind, name, value = note["step"], note["kind"], note["name"], note["value"]
        if kind == "image":
            self._images = {**self._images, name: note}
        elif kind == "count":
            self.on_text(step, "notes", f"{name} +{value}\n")
        else:
            self.on_text(step, "notes", f"{value}\n" if kind == "text" else str(value))

    def images(self) -> list[Note]:
        return list(self._images.values())

    def _end_if_stopped(self) -> None:
        if not self.is_active:
            raise _Stopped

    def _play(self, play: Callable[[Playback], None]) -> None:
        try:
            play(self)
        except _Stopped:
            pass
        except ObjnavError as error:
            self.turn_to("failed", str(error))
        except Exception as error:
            log.exception("The %s failed.", self._agent)
            self.turn_to("failed", f"The {self._agent} failed with {error!r:.300}. The log has more.")
        else:
            self.turn_to("finished")
