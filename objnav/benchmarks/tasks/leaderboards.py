"""The submission formats of VLN-CE's leaderboards, which are now closed."""

from __future__ import annotations

import itertools
import json
import logging
from typing import NamedTuple, Sequence

from objnav.core.errors import InputError
from objnav.core.geometry import Pose

log = logging.getLogger(__name__)

CLOSED_NOTICE = (
    "The R2R-CE and RxR-CE leaderboards are closed, and the goals of their test splits are not public, so a "
    "run on a test split cannot be scored. The organiser recommends reporting results on val_unseen."
)


class Track(NamedTuple):
    episode_id: str
    export_id: str | None
    poses: Sequence[Pose]  # at the start, and after each action
    stopped: bool  # by its last action


def r2r_submission(tracks: Sequence[Track]) -> str:
    entries = {
        track.episode_id: [
            {
                "position": pose.position,
                "heading": pose.heading,
                "stop": track.stopped and count == len(track.poses),
            }
            for count, pose in enumerate(track.poses, 1)
        ]
        for track in tracks
    }
    if len(entries) < len(tracks):
        raise InputError(
            "This format needs unique episode ids, and some repeat across scenes. Export with --format csv."
        )
    return json.dumps(entries) + "\n"


def rxr_submission(tracks: Sequence[Track]) -> str:
    """Write RxR's format. An episode without an instruction id uses its episode id."""
    if any(track.export_id is None for track in tracks):
        log.warning(
            "Some episodes have no instruction_id, so their episode ids are written instead. "
            "Those are not the ids of RxR's instructions."
        )
    paths = {}
    for track in tracks:
        name = track.export_id or track.episode_id
        if not name.isdecimal() or int(name) in paths:
            raise InputError(
                f"This format needs a distinct whole number for each instruction, not {name!r:.40}."
            )
        paths[int(name)] = [point for point, _ in itertools.groupby(pose.position for pose in track.poses)]
    return "".join(json.dumps({"instruction_id": name, "path": paths[name]}) + "\n" for name in sorted(paths))
