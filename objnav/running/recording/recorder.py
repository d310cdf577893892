"""`objnav record`: runs the command, and scores its journals while it runs."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

from objnav.analysis.replay.run_data import RunData, find_source
from objnav.benchmarks.episodes import EpisodeKey, Split
from objnav.benchmarks.tasks import PRESET, standard_task
from objnav.benchmarks.tasks.presets import PRESETS
from objnav.core.errors import InputError, ObjnavError
from objnav.core.text import pluralize
from objnav.running.recording.command import Ending, run_in_foreground, watching_environment
from objnav.running.recording.journal.losses import LossPipe
from objnav.running.recording.journals import JOURNAL_FOLDER, POLL_SECONDS, SCORED_FOLDER, Journals
from objnav.running.recording.scoring.conditions import RULES
from objnav.running.recording.shares import Plan, Share, describe_episodes
from objnav.running.recording.workers import LOG_FOLDER, Workers
from objnav.running.recording.writer import RecordedRunWriter
from objnav.runs import AgentIdentity, Redactor, Run, agent_differences, load_run
from objnav.runs.header import command_line, new_launch, note_script
from objnav.runs.identity.commands import method_arguments, script_in
from objnav.runs.identity.files import NamedFiles
from objnav.runs.opening import lock_folder
from objnav.runs.reader import run_in
from objnav.runs.recorded import RECORDED
from objnav.runs.writer import explain_write_errors
from objnav.serving.plan import ServerOptions

log = logging.getLogger(__name__)

_MOST_INTERRUPTIONS = 2  # of one episode in one command; after that, a restarted copy skips the episode
_STILL_TO_PLAY = ("skipped", "interrupted")
_NOTHING = (
    "No episode was played, as far as objnav could see. objnav cannot record inside a container, under "
    "`python -I`, `-E` or `-S`, or after a line that replaces PYTHONPATH. Write such a line as "
    "PYTHONPATH=$PYTHONPATH:... instead."
)


class Skipping(NamedTuple):
    """Asks that the script skip the finished episodes, and perhaps that several copies divide the rest."""

    workers: int | None = None  # None runs the command once, in the foreground
    limit: int | None = None


class RecordingResult(NamedTuple):
    status: int  # the command's
    has_records: bool  # that were added just now, or that made the command unnecessary
    notes: list[str]  # for the user to read last


def record(
    folder: Path,
    command: Sequence[str],
    name: str | None,
    given: ServerOptions,
    skipping: Skipping | None = None,
) -> RecordingResult:
    """Record a command, or with none, score the journals that remain.

    Except with several workers, this raises only before the command starts.
    """
    _check(given)
    with lock_folder(folder), contextlib.closing(LossPipe()) as losses:
        earlier = run_in(folder)
        if earlier and (skipping or not command):
            given = _continuing(earlier, given)
        recorder = _Recorder(folder, earlier, command, name, given, losses)
        if skipping:
            with tempfile.TemporaryDirectory() as plans:
                return recorder.record_shares(skipping, Path(plans))
        return recorder.conclude(recorder.run_once(None))


def rescore(original: Path, folder: Path, name: str | None, given: ServerOptions) -> RecordingResult:
    """Score the moves of a recorded run again, into a new run with other settings."""
    run = load_run(original)
    if not (original / SCORED_FOLDER).is_dir():
        raise InputError(
            f"{original} has no {SCORED_FOLDER} folder. objnav keeps it only if it expects that other "
            "settings would change the score. Record the command again."
        )
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder as --out.")
    _check(given)
    given = _continuing(run, given)
    with lock_folder(folder), contextlib.closing(LossPipe()) as losses:
        with explain_write_errors(folder):
            shutil.copytree(original / SCORED_FOLDER, folder / JOURNAL_FOLDER)
        recorder = _Recorder(folder, None, [], name or run.header["agent"]["name"], given, losses)
        return recorder.score_again(run)


def _check(given: ServerOptions) -> None:
    """Refuse a wrong name or value now, and not after the run."""
    if given.dataset:
        given.source()
    preset = PRESETS.get(given.overrides.get(PRESET, ""))
    # The task is not known yet. R2R accepts the most, because it runs on two simulators.
    standard_task(next(iter(preset.settings)) if preset else "r2r").with_overrides(given.overrides)


def _continuing(earlier: Run, given: ServerOptions) -> ServerOptions:
    """Take the run's own rules and data for whatever the user does not give again."""
    if earlier.header["agent"]["kind"] != RECORDED:
        return given  # and `_Recorder` refuses it
    task = earlier.task
    if PRESET not in given.overrides:
        own = {name: getattr(task, name) for name in RULES}
        if task.preset:
            own[PRESET] = task.preset
        given = dataclasses.replace(given, overrides={**own, **given.overrides})
    hosts = [host for launch in earlier.header["launches"] for host in launch["servers"]]
    if given.dataset or any(host["simulator"].get("task_layer") for host in hosts):
        return given  # an Env's config names the data
    return given.with_source(find_source(earlier, given.data_root))


class _Recorder:
    def __init__(
        self,
        folder: Path,
        earlier: Run | None,
        command: Sequence[str],
        name: str | None,
        given: ServerOptions,
        losses: LossPipe,
    ) -> None:
        self._folder, self._command, self._given = folder, command, given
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
        self._run = RecordedRunWriter(
            folder, earlier.header if earlier else None, agent, launch, given, files
        )
        self._journals = Journals(folder, self._run, losses)
        if not command and not self._journals.leftovers:
            raise InputError(f"{folder} has no journal to score. Give the command to record, after --.")
        with explain_write_errors(folder):
            self._journals.folder.mkdir(exist_ok=True)
        self._environment = {**watching_environment(self._journals.folder), "OBJNAV_LOSSES": str(losses.path)}
        self._has_failed = False  # the scoring, which never stops a command in the foreground
        self._notes: list[str] = []
        self._shares: list[Share] = []  # of every launch

    def run_once(self, share: Share | None) -> Ending:
        if not self._command:
            return Ending(0)
        has_ended = threading.Event()

        def follow() -> None:
            with self._surviving_errors():
                while not has_ended.wait(POLL_SECONDS):
                    self._journals.score_new_plays()

        environment = {**self._environment, **(share.environment if share else {})}
        with ThreadPoolExecutor(1) as thread:
            thread.submit(follow)
            try:
                ending = run_in_foreground(self._command, environment, self._journals.note_stop_request)
            finally:
                has_ended.set()
        return Ending(0) if share and share.was_stopped else ending

    def score_again(self, original: Run) -> RecordingResult:
        self._run.inherited_launches = original.header["launches"]  # which say what code made the moves
        return self.conclude(Ending(0))

    def record_shares(self, skipping: Skipping, plans: Path) -> RecordingResult:
        self._journals.close_leftovers()
        split, finished = self._finished_so_far()
        if split and len(finished) == len(split):
            log.info("Every episode in %s is finished, so the command is not run.", self._folder)
            return self.conclude(Ending(0), is_complete=True)
        undivided = describe_episodes(split, finished)

        def new_share(worker: int) -> Share:
            hopeless = {key for key, count in self._run.interruptions.items() if count >= _MOST_INTERRUPTIONS}
            plan = Plan(
                worker=worker,
                workers=skipping.workers or 1,
                limit=skipping.limit,
                filters_files=bool(self._given.dataset),
                undivided=undivided,
                finished=describe_episodes(self._run.split, self._run.finished | hopeless),
            )
            self._shares.append(Share(plans / str(len(self._shares)), plan))
            return self._shares[-1]

        self._run.expect_no_repeats(finished)
        if finished:
            log.info("Skipping %s.", pluralize(len(finished), "finished episode"))
        if finished or skipping.workers:
            log.warning(
                "The script will see a shorter list of episodes. If it names its own output files by their "
                "position in that list, it will overwrite some of them."
            )
        if skipping.workers:
            return self.conclude(self._run_workers(skipping.workers, new_share))
        if finished:
            self._notes.append(
                "The totals that the script printed cover only the episodes that it played this time. "
                "objnav's scores cover the whole run."
            )
        return self.conclude(self.run_once(new_share(0)))

    def conclude(self, ending: Ending, *, is_complete: bool = False) -> RecordingResult:
        run, journals = self._run, self._journals
        if not self._has_failed:
            with self._surviving_errors():
                journals.close(ending)
                if run.writer:
                    run.writer.finish()
                journals.clear()
        problems = [f"Left out {pluralize(count, 'episode')}. {why}" for why, count in run.left_out.items()]
        problems += journals.unread()
        if doubts := journals.unidentified():
            problems.append(
                f"Left out at least {pluralize(len(doubts), 'episode')} that objnav could not identify. "
                f"In the first, {doubts[0]}."
            )
        lost = journals.describe_losses()
        if not (run.writer or problems or lost or is_complete or self._has_failed):
            problems.append(self._explain_no_episodes(ending))
        for problem in problems:
            log.error("%s", problem)
        if self._shares and run.writer and not ending.status and not run.writer.tally.summary()["complete"]:
            self._notes.append(
                "Some episodes are still not played. If the script chooses episodes by their position in a "
                "list, it chose from a shortened list. Leave out its own options for that, and run it again."
            )
        notes = [*self._notes, *journals.advice(), *filter(None, [lost])]
        return RecordingResult(ending.status, run.writer is not None or is_complete, notes)

    def _explain_no_episodes(self, ending: Ending) -> str:
        if any(share.was_empty for share in self._shares):
            return (
                "The script played nothing, because every episode that it listed is finished. If it then "
                "failed on its empty list, start it with the scenes or episodes that are left."
            )
        return "The command failed before it played an episode." if ending.status else _NOTHING

    def _run_workers(self, count: int, new_share: Callable[[int], Share]) -> Ending:
        logs = self._folder / LOG_FOLDER
        with explain_write_errors(self._folder):
            logs.mkdir(exist_ok=True)
        log.info("Starting %s. Their output goes to %s.", pluralize(count, "worker"), logs)
        self._notes.append(
            f"Each worker's output is in {logs}. Any totals that the script printed or saved cover only that "
            "worker's share. objnav's scores cover the whole run."
        )
        workers = Workers(self._command, self._environment, count, logs, new_share)
        return workers.run(self._journals, self._run)

    def _finished_so_far(self) -> tuple[Split | None, set[EpisodeKey]]:
        run = run_in(self._folder)
        if run is None:
            return None, set()
        data = RunData(run, self._given.data_root, self._given.dataset).require_same_episodes()
        return data.split, {each.key for each in run.episodes() if each.status not in _STILL_TO_PLAY}

    @contextlib.contextmanager
    def _surviving_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._has_failed = True
            log.error("Scoring stopped: %s", error, exc_info=not isinstance(error, (ObjnavError, OSError)))


def _name_in(command: Sequence[str]) -> str:
    module = next((after for word, after in zip(command, command[1:]) if word == "-m"), None)
    script = script_in(command)
    return module or (Path(script).stem if script else Path(command[0]).name if command else RECORDED)
