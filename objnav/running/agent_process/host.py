"""Loading an agent and playing its episodes, in whichever process the agent runs."""

from __future__ import annotations

import bdb
import contextlib
import functools
import logging
import os
import random
import signal
import sys
import traceback
from typing import Any, Callable, Iterator, Mapping, NoReturn, Sequence, cast

import numpy as np

from objnav.agents.briefing import Briefing
from objnav.agents.interface import BatchAgent
from objnav.agents.player import AgentLog, Player
from objnav.benchmarks.tasks import Task
from objnav.core.errors import ConflictError, InputError, ServerError
from objnav.core.text import printable
from objnav.running.agent_process.batch import Batch, BatchError, Round
from objnav.running.agent_process.messages import Address, AgentReport
from objnav.running.agent_process.reaper import STOP_SIGNAL
from objnav.running.agent_process.resources import own_bytes
from objnav.running.agent_process.spec import AgentSpec, plain_json
from objnav.running.servers import AbortableClient
from objnav.runs import AgentIdentity, Redactor
from objnav.runs.header import commit_of
from objnav.runs.identity.digests import MODEL, OwnModules
from objnav.runs.record import Status
from objnav.runs.schema import Commit
from objnav.serving.client.onlookers import AidListener, reporting_aids
from objnav.serving.wire.manifest import Function

log = logging.getLogger(__name__)

WORKER_VARIABLE = "OBJNAV_WORKER"

_MAX_ERROR_CHARACTERS = 8000


class OutOfTime(BaseException):
    """Interrupts an agent. It is not an `Exception`, so the agent's own handlers do not catch it."""


class AgentHost:
    player: Player

    def __init__(self, on_aid: AidListener | None = None) -> None:
        self._on_aid = on_aid
        self._modules = OwnModules()
        self._namespaces: Sequence[Mapping[str, Any]] = ()
        self._batch: Batch | None = None

    def load(self, spec: AgentSpec, worker: int) -> AgentIdentity:
        self._spec = spec
        os.environ[WORKER_VARIABLE] = str(worker)
        try:
            with self._stoppable():
                self.player, identity = spec.load()
        except InputError as error:
            raise InputError(self.redactor().hide(str(error))) from None
        self._namespaces = self.player.namespaces
        self._modules = OwnModules(self.player.details.get("module", "objnav"))
        identity["digests"].update(self._digests())
        return identity

    def commit(self) -> Commit | None:
        return commit_of(self.player.source)

    def module_digests(self, names: list[str]) -> dict[str, str]:
        return self._modules.including(names)

    def check(self, functions: list[Function], task: Task) -> None:
        self.player.check(functions, task)

    def play(self, server: Address, episode: Briefing) -> AgentReport:
        with AbortableClient(server.url, timeout=server.timeout, lease_key=server.lease_key) as client:

            def play(agent_log: AgentLog) -> None:
                with reporting_aids(server.url, lambda _key, aid: agent_log.note_aid(aid)):
                    self.player.play(client, episode, agent_log)

            return self.play_and_report(episode, play)

    def play_and_report(self, episode: Briefing, play: Callable[[AgentLog], object]) -> AgentReport:
        _seed_global_generators(episode.seed)
        agent_log = self._new_log(episode)
        try:
            with agent_log.notebook.hearing_prints(), self._stoppable():
                play(agent_log)
        except BaseException as fault:
            self._let_interruption_through(fault)
            return self._report(agent_log, fault)
        return self._report(agent_log, None)

    def require_batches(self) -> None:
        if not self.player.batch_agent:
            raise InputError(
                f"--envs is for an objnav.BatchAgent, which {self.player.name} is not. Use --workers."
            )

    def advance(self, newcomers: list[tuple[Address, Briefing]]) -> Round:
        self._batch = self._batch or Batch(
            cast(BatchAgent, self.player.batch_agent), self._new_log, self._report
        )
        try:
            with self._stoppable():
                return self._batch.advance(newcomers)
        except BaseException as fault:
            self._let_interruption_through(fault)
            raise BatchError(_shorten(self.redactor().hide(traceback.format_exc()))) from None

    def own_bytes(self) -> float:
        return own_bytes()

    def close(self) -> None:
        if self._batch:
            self._batch.close()
        try:
            if hasattr(self, "player"):
                self.player.close()
        except Exception:
            self._warn("The agent's `close` failed.", traceback.format_exc())

    def redactor(self) -> Redactor:
        """Create the redactor on each use, because an agent may read its keys at any time."""
        namespaces = [*map(dict, self._namespaces), *self._modules.namespaces()]
        return Redactor(self._spec.settings, self._spec.credentials, *namespaces)

    def _new_log(self, episode: Briefing) -> AgentLog:
        on_aid = functools.partial(self._on_aid, episode.key) if self._on_aid else None
        return AgentLog(notebook=episode.notebook, on_aid=on_aid)

    def _digests(self) -> dict[str, str]:
        """Return digests of the modules and models that the agent has loaded so far."""
        models = {MODEL + name: str(revision) for name, revision in self.player.model_revisions().items()}
        return {**self._modules.update(), **models}

    def _let_interruption_through(self, fault: BaseException) -> None:
        if self._spec.is_in_process and isinstance(fault, (KeyboardInterrupt, bdb.BdbQuit, SystemExit)):
            raise KeyboardInterrupt from None  # as leaving a debugger is too

    def _report(self, agent_log: AgentLog, fault: BaseException | None) -> AgentReport:
        status: Status = "ok"
        error = None
        if isinstance(fault, (ServerError, ConflictError)):
            status, error = "infrastructure_error", str(fault)
        elif fault is not None:
            lines = traceback.format_exception(type(fault), fault, fault.__traceback__)
            status, error = "agent_error", "".join(lines)
        if agent_log.late_error:
            self._warn("The agent's `finish` failed. The score is not affected.", agent_log.late_error)
        report = report_of(status, error, agent_log, self.redactor)
        report.digests = self._digests()
        return report

    def _warn(self, complaint: str, error: str) -> None:
        log.warning("%s\n%s", complaint, printable(_shorten(self.redactor().hide(error))))

    @contextlib.contextmanager
    def _stoppable(self) -> Iterator[None]:
        if self._spec.is_in_process:
            yield
            return
        signal.signal(STOP_SIGNAL, _raise_out_of_time)
        try:
            yield
        finally:
            signal.signal(STOP_SIGNAL, signal.SIG_IGN)


def report_of(
    status: Status, error: str | None, agent_log: AgentLog, redactor: Callable[[], Redactor]
) -> AgentReport:
    """Build the episode's report as plain JSON, without secrets."""
    notebook, notes = agent_log.notebook, None
    counters = {**agent_log.counters, **notebook.counters}
    shown = plain_json(
        {"counters": counters, "transcript": agent_log.transcript, "deviations": agent_log.deviations}
    )
    if error or notebook.made or any(shown.values()):
        hide = redactor().hide
        error, shown = hide([error, shown])
        notes = notebook.kept(hide) if notebook.made else None
    return AgentReport(
        status, _shorten(error) if error else None, AgentLog(agent_log.aids, **shown), notes=notes
    )


def _seed_global_generators(seed: int) -> None:
    """Seed the global random generators, so that an agent that uses them is reproducible."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _raise_out_of_time(*_: object) -> NoReturn:
    raise OutOfTime("the agent was here when its time ran out")


def _shorten(text: str) -> str:
    half = _MAX_ERROR_CHARACTERS // 2
    return text.strip() if len(text) <= 2 * half else f"{text[:half]}\n...\n{text[-half:]}".strip()
