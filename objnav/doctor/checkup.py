"""Runs the checks in order. If a check that others depend on fails, the rest are skipped."""

from __future__ import annotations

import dataclasses
import json
import platform
import tempfile
from typing import Iterator

from objnav.benchmarks.episodes import Split
from objnav.benchmarks.tasks import standard_task
from objnav.core.container import image_identity
from objnav.core.errors import DataError, InputError, ObjnavError
from objnav.core.labels import Flag
from objnav.core.storage import cache_folder
from objnav.doctor.docker import check_docker
from objnav.doctor.findings import Finding, Status, ask
from objnav.doctor.frame import check_frame
from objnav.doctor.nvidia import check_nvidia
from objnav.doctor.versions import check_packages
from objnav.serving.client import local_client
from objnav.serving.plan import ServerOptions, ServerPlan, command_in, plan_server
from objnav.version import __version__

_ORACLE_EPISODES = 3
_PROBE_SECONDS = 300
_CANNOT_SUCCEED = {Flag.UNREACHABLE_GOAL.value, Flag.NO_GOAL.value}


def checkup(options: ServerOptions) -> Iterator[Finding]:
    """Yield each check's finding. Raises `InputError` if `options` are not valid."""
    yield _describe_objnav()
    if not image_identity():
        yield from check_docker()
    yield check_nvidia()
    yield _check_cache()
    try:
        split = Split(options.source())
        yield _check_data(split)
        yield from (Finding("data", Status.WARN, warning) for warning in split.warnings)
    except DataError as error:
        yield Finding("data", Status.FAIL, str(error))
        return
    standard_task(split.task).with_overrides(options.overrides)
    try:
        server_plan = plan_server(dataclasses.replace(options, dataset=split.source.dataset))
    except InputError as error:
        yield Finding("simulator", Status.FAIL, str(error))
        return
    findings = list(_check_simulator(server_plan))
    yield from findings
    if any(finding.status is Status.FAIL for finding in findings):
        return
    for name, check in (("frame", check_frame), ("oracle", _check_oracle)):
        try:
            yield check(server_plan)
        except ObjnavError as error:
            yield Finding(name, Status.FAIL, str(error))


def _describe_objnav() -> Finding:
    detail = f"{__version__} on Python {platform.python_version()}"
    if image := image_identity():
        described = ", in the {name} image {content} of commit {commit}; uncommitted changes: {uncommitted}"
        detail += described.format(**image)
    return Finding("objnav", Status.OK, detail)


def _check_cache() -> Finding:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        detail = (
            f"Cannot write to {folder}: {error.strerror}. Change its permissions, or set $OBJNAV_CACHE to "
            "another folder."
        )
        return Finding("cache", Status.WARN, detail)
    return Finding("cache", Status.OK, str(folder))


def _check_data(split: Split) -> Finding:
    """Check the episodes and scenes. Raises `DataError` if a scene is missing."""
    scenes = {episode.scene_id: episode for episode in split.episodes}
    for episode in scenes.values():
        split.scene_file(episode)
    return Finding("data", Status.OK, f"{split.source}: {len(split)} episodes in {len(scenes)} scenes")


def _check_simulator(server_plan: ServerPlan) -> Iterator[Finding]:
    if server_plan.backend == "embedded":
        yield Finding("simulator", Status.OK, "the embedded backend, which needs no EGL")
        return
    needed = server_plan.task.habitat
    arguments = (json.dumps(server_plan.task.to_json()), json.dumps(server_plan.options.gpu))
    answer = ask(
        *command_in(server_plan.python, "objnav.doctor.habitat_probe", *arguments), seconds=_PROBE_SECONDS
    )
    last_line = answer.text.rpartition("\n")[2]
    if not (answer.succeeded and last_line.startswith("{")):
        remedy = f"Set ${needed.variable} to an interpreter that has habitat-sim {needed.version}."
        yield Finding(
            "simulator", Status.FAIL, f"{server_plan.python} cannot run objnav ({answer.text}). {remedy}"
        )
        return
    report = json.loads(last_line)
    yield check_packages(needed.version, server_plan.python, report["installed"])
    if report["fault"]:
        yield Finding("simulator", Status.FAIL, report["fault"])
    else:
        yield Finding("simulator", Status.OK, f"habitat-sim {needed.version} opens an EGL context")


def _check_oracle(server_plan: ServerPlan) -> Finding:
    records = []
    with local_client(server_plan.options, warns=True) as client:
        count = client.provenance()["episode_count"]
        for index in sorted({count * part // _ORACLE_EPISODES for part in range(_ORACLE_EPISODES)}):
            client.select(index)
            if _CANNOT_SUCCEED.isdisjoint(client.record()["flags"]):
                while not client.step(client.oracle_action()).done:
                    pass
                records.append(client.record())
    if not records:
        return Finding("oracle", Status.SKIP, "The episodes that were tried have no goal to reach.")
    missed = [
        f"{record['scene']} {record['episode_id']}" for record in records if not record["metrics"]["success"]
    ]
    detail = f"{len(records) - len(missed)} of {len(records)} episodes succeeded"
    if not missed:
        return Finding("oracle", Status.OK, detail)
    return Finding(
        "oracle",
        Status.FAIL,
        f"{detail}, but not {', '.join(missed)}. Either the task's settings are too tight, or the scenes are "
        "not those that the episodes were made for. Drop any overrides, and run `objnav-stage --check`.",
    )
