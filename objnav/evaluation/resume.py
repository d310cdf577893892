"""Continuing a run, which must stay one experiment on one agent."""

from __future__ import annotations

import logging
from operator import methodcaller
from pathlib import Path

from objnav.errors import InputError
from objnav.evaluation.crew import Crew
from objnav.evaluation.differences import differences, listed
from objnav.evaluation.digests import MODULE, agent_differences
from objnav.evaluation.header import experiment, joined_data
from objnav.evaluation.run_folder import EPISODES_FILE
from objnav.evaluation.schema import RunHeader
from objnav.evaluation.selection import planned
from objnav.evaluation.writer import require_same_scene

log = logging.getLogger(__name__)


def continued(folder: Path, earlier: RunHeader, header: RunHeader, crew: Crew) -> RunHeader:
    """`header` with all that `earlier` adds to it. Raises `InputError` if they are not of one run."""
    agent, stored = header["agent"].copy(), earlier["agent"].get("digests", {})
    modules = {name: digest for name, digest in stored.items() if name.startswith(MODULE)}
    on_disk = crew.ask_one(methodcaller("module_digests", list(modules)))
    agent["digests"] = {**modules, **on_disk, **agent["digests"]}
    before, now = ({**experiment(h), "shard": h["selection"]["shard"]} for h in (earlier, header))
    if found := agent_differences(earlier["agent"], agent) + differences(before, now):
        records = folder / EPISODES_FILE
        if records.is_file() and not records.stat().st_size:
            log.info("%s has no record yet, so it starts again with what has changed.", folder)
            return header
        raise InputError(
            f"{folder} holds a run with other settings:\n{listed(found)}\n"
            "Repeat those settings to continue it, or choose another --out."
        )
    if "digests" not in earlier["agent"] and agent["digests"]:
        log.warning(
            "%s has no digests of its agent's modules and hidden settings. They are taken to be unchanged.",
            folder,
        )
    for scene, key in {key.scene: key for key in planned(header["selection"])}.items():
        if scene in earlier["scenes"]:
            hashes = crew.ask_one(methodcaller("scene_hashes", key))
            require_same_scene(scene, earlier["scenes"][scene], hashes)
    return {
        **header,
        "agent": agent,
        "data": joined_data(header["data"], earlier["data"]),
        "scenes": earlier["scenes"],
        "launches": [*earlier["launches"], *header["launches"]],
    }
