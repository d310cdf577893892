"""Continuing a run, which must stay one experiment on one agent."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Callable

from objnav.episodes import EpisodeKey
from objnav.errors import InputError
from objnav.runs import EPISODES_FILE, RunHeader, SceneHashes, differences, listed, planned
from objnav.runs.digests import MODULE, agent_differences
from objnav.runs.header import conditions, experiment, joined_data
from objnav.runs.writer import require_same_scene

log = logging.getLogger(__name__)


def continued(
    folder: Path,
    earlier: RunHeader,
    header: RunHeader,
    module_digests: Callable[[list[str]], dict[str, str]],
    scene_hashes: Callable[[EpisodeKey], SceneHashes],
) -> RunHeader:
    """`header` with all that `earlier` adds to it. Raises `InputError` if they are not of one run.

    It may choose more episodes than before, but may leave none out.
    """
    agent, stored = header["agent"].copy(), earlier["agent"].get("digests", {})
    modules = {name: digest for name, digest in stored.items() if name.startswith(MODULE)}
    agent["digests"] = {**modules, **module_digests(list(modules)), **agent["digests"]}
    is_extended = set(planned(earlier["selection"])) <= set(planned(header["selection"]))
    facts = conditions if is_extended else experiment
    before, now = ({**facts(h), "shard": h["selection"]["shard"]} for h in (earlier, header))
    unmeasured = [
        f"the server does not measure {name}" for name in earlier["metrics"] if name not in header["metrics"]
    ]
    if found := agent_differences(earlier["agent"], agent) + differences(before, now) + unmeasured:
        records = folder / EPISODES_FILE
        if records.is_file() and not records.stat().st_size:
            log.info("%s has no record yet, so it starts again with what has changed.", folder)
            return header
        raise InputError(
            f"{folder} holds a run with other settings:\n{listed(found)}\n"
            "Repeat those settings to continue it, choose another --out, or add --overwrite."
        )
    if "digests" not in earlier["agent"] and agent["digests"]:
        log.warning(
            "%s has no digests of its agent's modules and hidden settings. They are taken to be unchanged.",
            folder,
        )
    for scene, key in {key.scene: key for key in planned(header["selection"])}.items():
        if scene in earlier["scenes"]:
            require_same_scene(scene, earlier["scenes"][scene], scene_hashes(key))
    return {
        **earlier,  # its name, unless there is a new one
        **header,
        "metrics": earlier["metrics"],
        "agent": agent,
        "data": joined_data(header["data"], earlier["data"]),
        "scenes": earlier["scenes"],
        "launches": [*earlier["launches"], *header["launches"]],
    }
