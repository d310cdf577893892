"""The files that VLN-CE's leaderboards take."""

from __future__ import annotations

import itertools
import json
from typing import NamedTuple, Sequence

from objnav.errors import InputError
from objnav.geometry import Pose


class Track(NamedTuple):
    episode_id: str
    instruction_id: str | None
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
            "This format goes by episode id, and some repeat across scenes. Export --format csv."
        )
    return json.dumps(entries) + "\n"


def rxr_submission(tracks: Sequence[Track]) -> str:
    """An episode without an instruction id goes by its own."""
    paths = {}
    for track in tracks:
        name = track.instruction_id or track.episode_id
        if not name.isdecimal() or int(name) in paths:
            raise InputError(
                f"This format needs a distinct whole number for each instruction, not {name!r:.40}."
            )
        paths[int(name)] = [point for point, _ in itertools.groupby(pose.position for pose in track.poses)]
    return "".join(json.dumps({"instruction_id": name, "path": paths[name]}) + "\n" for name in sorted(paths))
