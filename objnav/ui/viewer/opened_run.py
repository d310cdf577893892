"""What the viewer shows of one run."""

from __future__ import annotations

import contextlib
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

from objnav.errors import DataError, InputError, no_such
from objnav.hosting import Gpu
from objnav.record import Record
from objnav.reports.maps.atlas import Atlas
from objnav.reports.page.data import map_data, track_data
from objnav.reports.scoring import Result, Scores
from objnav.runs import EPISODES_FILE, load_run
from objnav.runs.attachments import read_calls, read_notes
from objnav.tasks import Action
from objnav.ui.pictures import frame_urls
from objnav.ui.viewer.rerun import rerun_command

if TYPE_CHECKING:
    from objnav.replay.footage import Footage

_DRIFT = 0.01  # metres between the recorded end and the replayed one


class OpenedRun:
    """Use it from one thread at a time."""

    def __init__(
        self, folder: Path, data_root: str | None, dataset: str | None, backend: str, gpu: Gpu
    ) -> None:
        self._folder, self._where, self._drawing = folder, (data_root, dataset), (backend, gpu)
        self._footage: Footage | None = None
        self._read()

    def close(self) -> None:
        if self._footage:
            self._footage.close()
        self._footage = None

    def refresh(self) -> None:
        """A run that is still going, or was played again, has other records by now."""
        if self._file_state() != self._state:
            self._read()

    def episode(self, name: str) -> dict[str, Any]:
        """Whatever cannot be had is left out, and `troubles` says why."""
        record, run = self._record(name), self.scores.run
        result, collided = Result.of(record, run), set(record.collisions)
        names = {action.value: action.name for action in Action}
        shown: dict[str, Any] = {
            "actions": [
                f"{names.get(a, a)}{', collided' * (i in collided)}" for i, a in enumerate(record.actions)
            ],
            "error": record.error,
            "command": rerun_command(run, record.key),
            "troubles": [],
        }
        with self._noting_trouble(shown):
            shown.update(read_notes(run, record.key))
        with self._noting_trouble(shown):
            shown["calls"] = read_calls(run, record.key)
        if episode_map := self._atlas.map_of(result):
            shown["map"] = map_data(episode_map, result.final_heading, record.task_within(run.task))
            with self._noting_trouble(shown):
                poses = [moment.pose for moment in self._opened_footage().moments(record)]
                shown["track"] = track_data(episode_map, poses)
                if math.dist(poses[-1].position, record.path[-1]) > _DRIFT:
                    raise DataError("The replay does not end where the record does. Run `objnav verify`.")
        return shown

    def frame(self, name: str, step: int) -> dict[str, str]:
        record = self._record(name)
        rgb, depth = self._opened_footage().frame(record, min(step, len(record.actions)))
        return frame_urls(rgb, depth / record.task_within(self.scores.run.task).max_depth)

    def _read(self) -> None:
        state, run = self._file_state(), load_run(self._folder)
        self.scores, self._state = Scores(run), state
        self._offsets = {str(key): offset for key, offset in self.scores.offsets.items()}
        self._atlas = Atlas(run, *self._where)
        self.close()

    def _file_state(self) -> object:
        with contextlib.suppress(OSError):
            status = (self._folder / EPISODES_FILE).stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    def _record(self, name: str) -> Record:
        with contextlib.suppress(LookupError, DataError):
            (record,) = self.scores.run.episodes_at([self._offsets[name]])
            if str(record.key) == name:
                return record
        self.refresh()  # only now, since a run that grows leaves its earlier records where they were
        if name not in self._offsets:
            raise no_such(self._folder, "episode", name, self._offsets)
        return next(self.scores.run.episodes_at([self._offsets[name]]))

    def _opened_footage(self) -> Footage:
        from objnav.replay.footage import Footage  # which loads numba, and the list need not wait for

        if isinstance(data := self._atlas.data, str):
            raise DataError(data)
        self._footage = self._footage or Footage(data, *self._drawing)
        return self._footage

    @contextlib.contextmanager
    def _noting_trouble(self, shown: dict[str, Any]) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            shown["troubles"].append(str(error))
