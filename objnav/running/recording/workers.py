"""`objnav record --workers`: runs several copies of the command, and restarts any that crashes."""

from __future__ import annotations

import contextlib
import logging
import os
import subprocess
import threading
import time
from pathlib import Path
from typing import IO, Callable, Mapping, Sequence

from objnav.core.gpus import nvidia_gpus
from objnav.running.evaluation.progress import Progress
from objnav.running.recording.command import Ending, Relay, start
from objnav.running.recording.journals import POLL_SECONDS, Journals
from objnav.running.recording.shares import Share
from objnav.running.recording.writer import RecordedRunWriter
from objnav.runs import Redactor

log = logging.getLogger(__name__)

LOG_FOLDER = "logs"

_MOST_FRUITLESS_LAUNCHES = 3  # in a row, of one copy
_LOG_DRAIN_SECONDS = 2  # a process that the copy left behind may keep its output open


def _gpus() -> list[str]:
    """The GPUs to deal out. A list that the user or a scheduler has set is taken as it is."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return [str(number) for number in range(nvidia_gpus())]
    return [name.strip() for name in listed.split(",") if name.strip()]


class _Copy:
    """One copy of the command, through all its launches."""

    share: Share
    process: subprocess.Popen[str]

    def __init__(self, number: int, log_file: Path) -> None:
        self.number, self.log_file = number, log_file
        self.fruitless_launches = 0
        self.ending: Ending | None = None  # once it will not be launched again

    def launch(self, command: Sequence[str], environment: Mapping[str, str], share: Share) -> None:
        own = {"OBJNAV_WORKER": str(self.number), "PYTHONUNBUFFERED": "1", **share.environment}
        if gpus := _gpus():
            own["CUDA_VISIBLE_DEVICES"] = gpus[self.number % len(gpus)]
        self.share = share
        self.process = start(
            command,
            {**environment, **own},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        self._logging = threading.Thread(target=self._keep_log, args=[self.process.stdout], daemon=True)
        self._logging.start()

    def finish_log(self) -> None:
        self._logging.join(_LOG_DRAIN_SECONDS)

    def _keep_log(self, output: IO[str]) -> None:
        hide = Redactor({}).hide
        with output:
            for line in output:
                # A full disk must not stop the reading, or the copy would block.
                with contextlib.suppress(OSError), self.log_file.open("a", encoding="utf-8") as file:
                    file.write(hide(line))


class Workers:
    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        count: int,
        log_folder: Path,
        new_share: Callable[[int], Share],
    ) -> None:
        """`new_share` plans a launch of the copy with a given number."""
        self._command, self._environment, self._new_share = command, environment, new_share
        self._copies = [_Copy(number, log_folder / f"worker-{number}.log") for number in range(count)]
        self._running: list[_Copy] = []

    def run(self, journals: Journals, recorded_run: RecordedRunWriter) -> Ending:
        """Run until every copy has ended for good. Returns the worst ending."""
        with contextlib.ExitStack() as resources:
            resources.callback(self._end_all)
            relay = resources.enter_context(
                contextlib.closing(Relay(self._processes, journals.note_stop_request))
            )
            for copy in self._copies:
                self._launch(copy)
            progress: Progress | None = None
            while self._running:
                time.sleep(POLL_SECONDS)
                journals.score_new_plays()
                for copy in [each for each in self._running if each.process.poll() is not None]:
                    self._handle_ending(copy, journals, recorded_run, relay.has_heard_signal)
                if recorded_run.writer and progress is None:
                    progress = Progress.of_whole_run(recorded_run.writer)
                    resources.callback(progress.close)
                if progress:
                    progress.catch_up()
        return next((copy.ending for copy in self._copies if copy.ending and copy.ending.status), Ending(0))

    def _launch(self, copy: _Copy) -> None:
        copy.launch(self._command, self._environment, self._new_share(copy.number))
        self._running.append(copy)

    def _handle_ending(
        self, copy: _Copy, journals: Journals, recorded_run: RecordedRunWriter, was_signalled: bool
    ) -> None:
        self._running.remove(copy)
        copy.finish_log()
        # Many scripts fail when they average over no episodes.
        is_done = copy.share.was_stopped or copy.share.was_empty
        ending = Ending(0 if is_done else copy.process.returncode, was_signalled)
        journals.close(ending, copy.share.launch)
        if ending.status == 0 and copy.share.launch in recorded_run.interrupted_launches:
            ending = ending._replace(status=1)  # a pipe or a shell script has hidden the failure
        if ending.status == 0 or was_signalled:
            copy.ending = ending
            return

        has_progressed = recorded_run.finished_by_launch[copy.share.launch] > 0
        copy.fruitless_launches = 0 if has_progressed else copy.fruitless_launches + 1
        failure = (
            f"Worker {copy.number} failed with status {ending.status}. Its output is in {copy.log_file}."
        )
        if copy.fruitless_launches < _MOST_FRUITLESS_LAUNCHES:
            log.warning("%s Restarting it.", failure)
            self._launch(copy)
        else:
            log.error(
                "%s It finished no episode in %d launches, so it is not restarted. Fix the cause, and run "
                "the same command again.",
                failure,
                copy.fruitless_launches,
            )
            copy.ending = ending

    def _processes(self) -> list[subprocess.Popen[str]]:
        return [copy.process for copy in self._running]

    def _end_all(self) -> None:
        """End the copies if the recorder itself has failed. Their journals are kept."""
        for process in self._processes():
            process.terminate()
