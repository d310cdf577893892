"""A run's progress: a bar on a terminal, and a line now and then elsewhere."""

from __future__ import annotations

import logging
import time

from tqdm import tqdm

from objnav.runs.writer import RunWriter

log = logging.getLogger(__name__)

_LOG_SECONDS = 60


class Progress:
    def __init__(self, writer: RunWriter, to_play: int) -> None:
        self._writer = writer
        done = self._shown = len(writer.done)
        self._bar = tqdm(total=done + to_play, initial=done, unit="episode", disable=None, dynamic_ncols=True)
        self._logged_at = time.monotonic()

    @classmethod
    def of_whole_run(cls, writer: RunWriter) -> Progress:
        return cls(writer, writer.tally.summary()["expected"] - len(writer.done))

    def close(self) -> None:
        self._bar.close()

    def catch_up(self) -> None:
        """Advance by the records that were added since the last call."""
        while self._shown < len(self._writer.done):
            self.advance()

    def advance(self) -> None:
        self._shown += 1
        if not self._bar.disable:
            summary = self._writer.tally.summary()
            scores = {name: summary["metrics"][name] for name in ("success", "spl")}
            self._bar.set_postfix({**scores, "errors": summary["errors"]}, refresh=False)
            self._bar.update()
        elif time.monotonic() - self._logged_at > _LOG_SECONDS:
            self._logged_at = time.monotonic()
            log.info(
                "{episodes} of {expected} episodes, {errors} errors.".format(**self._writer.tally.summary())
            )
