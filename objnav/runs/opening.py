"""Opening a run folder for writing. `eval`, `open_run` and `record` all do it here.

Hold `lock_folder`, describe the run in a `RunSpec`, and call `open_for_writing`.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterator, Sequence

from objnav.benchmarks.episodes import EpisodeKey
from objnav.core.errors import InputError
from objnav.runs.attachments import FOLDERS, attachment_name
from objnav.runs.differences import differences, format_list
from objnav.runs.header import conditions, experiment, merge_data
from objnav.runs.identity.commands import launch_differences
from objnav.runs.identity.digests import agent_differences, carry_digests
from objnav.runs.identity.files import NamedFiles
from objnav.runs.reader import EPISODES_FILE, HEADER_FILE, RESULT_FILES, Run, run_in
from objnav.runs.schema import RunHeader, SceneHashes
from objnav.runs.selection import planned_keys
from objnav.runs.writer import RunWriter, explain_write_errors, require_same_scene

log = logging.getLogger(__name__)

_LOCK_FILE = ".lock"


@dataclass(frozen=True)
class Overwrite:
    """What --overwrite removes.

    Users, schedulers and MCP clients often repeat a command. So a command with --overwrite removes the old
    run once, and repeating the command continues the new run until it is finished.
    """

    scope: str = "run"  # a command continues only what a command with the same scope began
    keeps_complete_run: bool = False  # the command has more to do than this one run
    other_runs: Sequence[Path] = ()  # are removed with it, such as the runs of other seeds

    @classmethod
    def of(cls, overwrite: bool | Overwrite) -> Overwrite | None:
        """Convert the `overwrite` argument of the public API."""
        if isinstance(overwrite, Overwrite):
            return overwrite
        return cls() if overwrite else None


@dataclass(frozen=True)
class RunSpec:
    """The run that a command asks for."""

    header: RunHeader  # as it would be in an empty folder, with this command's launch alone
    overwrite: Overwrite | None = None
    retry_errors: bool = False
    files: NamedFiles = field(default_factory=lambda: NamedFiles({}))
    # These two ask about what an earlier command used. Without them, a change shows at the next record.
    module_digests: Callable[[list[str]], dict[str, str]] | None = None
    scene_hashes: Callable[[EpisodeKey], SceneHashes] | None = None


class OtherRunError(InputError):
    """The folder holds a run of another experiment, or of another agent."""

    def __init__(self, folder: Path, found: Sequence[str]) -> None:
        self.differences = found
        super().__init__(
            f"{folder} holds a run with other settings:\n{format_list(found)}\n"
            "Repeat those settings to continue it, choose another --out, or add --overwrite."
        )


@contextlib.contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Lock the folder against other writers. The lock is released when this process ends."""
    strangers = [name for name in RESULT_FILES if os.path.lexists(folder / name)]
    if strangers and not (folder / HEADER_FILE).exists():
        raise InputError(f"{folder} holds a {strangers[0]} but no {HEADER_FILE}. Choose another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder / _LOCK_FILE, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise InputError(
                f"{folder / _LOCK_FILE} is a symbolic link. Remove the link, or choose another --out."
            ) from None
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from error
    with os.fdopen(descriptor) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another objnav is writing to {folder}. Wait, or choose another --out."
            ) from None
        except OSError as error:
            log.warning(
                "%s cannot be locked (%s). Make sure that only one objnav writes to it.",
                folder,
                error.strerror,
            )
        yield


def open_for_writing(folder: Path, spec: RunSpec) -> RunWriter:
    """Start the run, or continue the existing one. Raises `InputError` if the folder holds a different run.

    Call this as late as possible, so that a mistake in a command with --overwrite loses nothing.
    """
    header = spec.header
    earlier = run_in(folder)
    if spec.overwrite:
        header["launches"][-1]["overwrite"] = spec.overwrite.scope
        if earlier and _is_repeated_overwrite(earlier, spec, spec.overwrite):
            log.info(
                "The run in %s was started with --overwrite and is continued. To start again, delete the "
                "folder.",
                folder,
            )
        else:
            _remove_other_runs(spec.overwrite.other_runs)
            _remove(earlier)
            earlier = None
    if earlier:
        try:
            header = _resume_header(earlier, spec)
        except OtherRunError:
            if not _is_empty(earlier):
                raise
            log.info("%s has no record yet, so it starts again with the new settings.", folder)
            _remove(earlier)
    return RunWriter(folder, header, spec.files, retry_errors=spec.retry_errors)


def run_differences(earlier: RunHeader, header: RunHeader) -> list[str]:
    """List the reasons why `header` cannot continue `earlier`. It may add episodes, but may not drop any."""
    is_extended = set(planned_keys(earlier["selection"])) <= set(planned_keys(header["selection"]))
    facts = conditions if is_extended else experiment
    before, now = ({**facts(each), "shard": each["selection"]["shard"]} for each in (earlier, header))
    unmeasured = [name for name in earlier["metrics"] if name not in header["metrics"]]
    return [
        *agent_differences(earlier["agent"], header["agent"]),
        *differences(before, now),
        *(f"the server does not measure {name}" for name in unmeasured),
    ]


def _resume_header(run: Run, spec: RunSpec) -> RunHeader:
    earlier, header = run.header, spec.header.copy()
    agent = header["agent"] = header["agent"].copy()
    stored = earlier["agent"].get("digests", {})
    modules = spec.module_digests(list(stored)) if spec.module_digests else {}
    agent["digests"] = carry_digests(stored, {**modules, **agent["digests"]})
    if found := run_differences(earlier, header):
        raise OtherRunError(run.folder, found)
    if "digests" not in earlier["agent"] and agent["digests"]:
        log.warning(
            "%s has no digests of its agent's modules and hidden settings. objnav assumes that they are "
            "unchanged.",
            run.folder,
        )
    for scene, key in {key.scene: key for key in planned_keys(header["selection"])}.items():
        if spec.scene_hashes and scene in earlier["scenes"]:
            require_same_scene(scene, earlier["scenes"][scene], spec.scene_hashes(key))
    return {
        **earlier,  # for its name, unless there is a new one
        **header,
        "metrics": earlier["metrics"],
        "data": merge_data(header["data"], earlier["data"]),
        "scenes": earlier["scenes"],
        "launches": [*earlier["launches"], *header["launches"]],
    }


def _is_repeated_overwrite(earlier: Run, spec: RunSpec, overwrite: Overwrite) -> bool:
    launches = [*earlier.header["launches"][-1:], *spec.header["launches"]]
    if len(launches) < 2 or launches[0].get("overwrite") != overwrite.scope or launch_differences(launches):
        return False
    if earlier.planned != planned_keys(spec.header["selection"]):
        return False
    try:
        _resume_header(earlier, spec)
        is_complete = earlier.summary["complete"]
    except InputError:
        return False
    return not is_complete or overwrite.keeps_complete_run or spec.retry_errors


def _is_empty(run: Run) -> bool:
    records = run.folder / EPISODES_FILE
    return records.is_file() and not records.stat().st_size


def _remove_other_runs(folders: Sequence[Path]) -> None:
    with contextlib.ExitStack() as locks:
        for folder in folders:
            locks.enter_context(lock_folder(folder))
        for run in [run_in(folder) for folder in folders]:  # all are read before any is removed
            _remove(run)


def _remove(run: Run | None) -> None:
    """Remove only the run's own files.

    The header is removed last, so that an interrupted removal can be repeated.
    """
    if run is None:
        return
    folder, keys = run.folder, run.header["selection"]["episodes"]
    attached = (attachment_name(kind, key) for kind in FOLDERS if (folder / kind).is_dir() for key in keys)
    with explain_write_errors(folder):
        for name in (*attached, *RESULT_FILES, HEADER_FILE):
            (folder / name).unlink(missing_ok=True)
    for kind in FOLDERS:
        with contextlib.suppress(OSError):
            (folder / kind).rmdir()
