"""What the viewer shows of one run."""

from __future__ import annotations

import contextlib
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

from PIL import Image

from objnav.analysis.diagnosis.store import read_diagnosis
from objnav.analysis.reports.maps.atlas import RunMaps
from objnav.analysis.reports.page.data import map_data, track_data
from objnav.analysis.reports.scoring import ScoredEpisode, Scores
from objnav.benchmarks.tasks.goals import IMAGE
from objnav.core.errors import DataError, InputError, no_such
from objnav.core.gpus import Gpu
from objnav.runs import EPISODES_FILE, Run, load_run
from objnav.runs.attachments import DIAGNOSES, diagnoses_root, read_calls, read_notes
from objnav.runs.record import EpisodeRecord
from objnav.sim.trajectory import MAX_DRIFT
from objnav.web.pictures import frame_urls, jpeg_url, outline_url
from objnav.web.viewer.rerun import rerun_command

if TYPE_CHECKING:
    from objnav.analysis.replay.frame_reader import FrameReader


class OpenedRun:
    """A run that is open in the viewer. Use it from one thread at a time."""

    def __init__(
        self, folder: Path, data_root: str | None, dataset: str | None, backend: str, gpu: Gpu
    ) -> None:
        self._folder, self._where, self._drawing = folder, (data_root, dataset), (backend, gpu)
        self._frames: FrameReader | None = None
        self._read()

    def close(self) -> None:
        if self._frames:
            self._frames.close()
        self._frames = None

    def refresh(self) -> None:
        """Read the records again, because they change while a run is played or diagnosed."""
        if _file_state(self.scores.run) != self._state:
            self._read()

    def episode(self, name: str) -> dict[str, Any]:
        """Describe an episode. Anything that is unavailable is left out, and `troubles` says why."""
        record, run = self._record(name), self.scores.run
        result, collided = ScoredEpisode.of(record, run), set(record.collisions)
        names = [run.task.action_name(action) for action in record.actions]
        lost = result.diagnosis.of_each_goal if result.diagnosis else []
        shown: dict[str, Any] = {
            "actions": [f"{name}, collided" if i in collided else name for i, name in enumerate(names)],
            "error": record.error,
            "command": rerun_command(run, record.key),
            "sightings": [span for each in lost for span in each.goal_visible],
            "troubles": [],
        }
        with self._noting_trouble(shown):
            shown.update(read_notes(run, record.key))
        with self._noting_trouble(shown):
            shown["calls"] = read_calls(run, record.key)
        if episode_map := self._atlas.map_of(result):
            shown["map"] = map_data(episode_map, result.final_heading, record.task_within(run.task))
            with self._noting_trouble(shown):
                poses = [moment.pose for moment in self._frame_reader().moments(record)]
                shown["track"] = track_data(episode_map, poses)
                if math.dist(poses[-1].position, record.path[-1]) > MAX_DRIFT:
                    raise DataError("The replay does not end where the record does. Run `objnav verify`.")
            with self._noting_trouble(shown):
                shown["photos"] = self._photos(record)
        return shown

    def frame(self, name: str, step: int) -> dict[str, str]:
        record = self._record(name)
        step = min(step, len(record.actions))
        rgb, depth = self._frame_reader().frame(record, step)
        urls = frame_urls(rgb, depth / record.task_within(self.scores.run.task).max_depth)
        stored = read_diagnosis(self.scores.run, record)
        for each in stored.diagnosis.of_each_goal if stored else []:
            if any(first <= step <= last for first, last in each.goal_visible):
                urls["outline"] = outline_url(self._frame_reader().goal_pixels(record, each.goal_index, step))
        return urls

    def _photos(self, record: EpisodeRecord) -> dict[int, str]:
        """Render the photographs of the image goals, by goal index. A run does not store them."""
        indices = [goal.index for goal in record.goals if goal.kind == IMAGE]
        images = {index: self._frame_reader().goal(record, index).image for index in indices}
        return {
            index: jpeg_url(Image.fromarray(image)) for index, image in images.items() if image is not None
        }

    def _read(self) -> None:
        run = load_run(self._folder)
        state = _file_state(run)  # before the records are read, so that no later change is missed
        self.scores, self._state = Scores(run), state
        self._offsets = {str(key): offset for key, offset in self.scores.offsets.items()}
        self._atlas = RunMaps(run, *self._where)
        self.close()

    def _record(self, name: str) -> EpisodeRecord:
        with contextlib.suppress(LookupError, DataError):
            (record,) = self.scores.run.episodes_at([self._offsets[name]])
            if str(record.key) == name:
                return record
        self.refresh()  # only now, since a run that grows leaves its earlier records where they were
        if name not in self._offsets:
            raise no_such(self._folder, "episode", name, self._offsets)
        return next(self.scores.run.episodes_at([self._offsets[name]]))

    def _frame_reader(self) -> FrameReader:
        # This import loads numba, which the list of episodes should not wait for.
        from objnav.analysis.replay.frame_reader import FrameReader

        data = self._atlas.data
        if isinstance(data, str):
            raise DataError(data)
        self._frames = self._frames or FrameReader(data, *self._drawing)
        return self._frames

    @contextlib.contextmanager
    def _noting_trouble(self, shown: dict[str, Any]) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            shown["troubles"].append(str(error))


def _file_state(run: Run) -> object:
    states = []
    for path in (run.folder / EPISODES_FILE, diagnoses_root(run) / DIAGNOSES):
        with contextlib.suppress(OSError):
            status = path.stat()
            states.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return states
