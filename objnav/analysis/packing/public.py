"""The public copy of a run's header and records. docs/reference/packs.md lists what it keeps.

No pattern can find every path or host name in free text. So free text is left out, and not cleaned.
"""

from __future__ import annotations

import copy
import dataclasses
import re
from pathlib import PurePosixPath
from typing import Any, Mapping, Sequence

from objnav.analysis.packing.privacy import LEFT_OUT, Privacy
from objnav.analysis.verification.command_checks import checked_part
from objnav.benchmarks.episodes import corpus_named
from objnav.runs.identity.commands import THE_SCRIPT, launch_differences
from objnav.runs.identity.digests import FILE, MODEL, MODULE, as_now_recorded
from objnav.runs.record import EpisodeRecord
from objnav.runs.schema import AgentIdentity, Host, Launch, RunHeader

_ERROR_LEFT_OUT = "A pack does not hold the messages of errors."
_PUBLIC_DETAILS = ("sha256", "package", "version")
_LIST_NAME = re.compile(r"^listed in .*?(?=( \(where \d+ start facing another way\))?$)", re.DOTALL)
_RUN_NAME = re.compile(r"^failed in .*", re.DOTALL)


def public_header(header: RunHeader, name: str, privacy: Privacy) -> RunHeader:
    public = copy.deepcopy(header)
    public["name"] = name
    public["agent"] = _public_agent(header["agent"], name, privacy)
    public["launches"] = _public_launches(header["launches"], privacy)
    data = public["data"]
    if not corpus_named(data["dataset"]):
        data["dataset"] = _without_folders(data["dataset"])
    if data["ground_truth"]:
        data["ground_truth"] = _without_folders(data["ground_truth"])
    if chosen := public["selection"].get("chosen"):
        chosen["sources"] = [_public_source(source) for source in chosen["sources"]]
    return public


def public_record(record: EpisodeRecord, privacy: Privacy) -> EpisodeRecord:
    watched = record.watched
    return dataclasses.replace(
        record,
        error=None if record.error is None else _ERROR_LEFT_OUT,
        transcript=None,
        counters={name: count for name, count in record.counters.items() if privacy.allows(name)},
        deviations={
            name: privacy.names(map(str, value)) if isinstance(value, list) else value
            for name, value in record.deviations.items()
        },
        watched=watched and dataclasses.replace(watched, offered=privacy.names(watched.offered)),
    )


def _public_agent(stored: AgentIdentity, name: str, privacy: Privacy) -> AgentIdentity:
    agent = as_now_recorded(stored)
    is_ours = agent["kind"] == "built-in"
    defaults = agent.get("defaults", {})
    settings = _public_settings(agent["settings"], privacy, keeps_words=is_ours)
    public_digests = {FILE + setting for setting in settings}  # such as a checkpoint's
    if is_ours:
        public_digests.update(f"{MODEL}{default}" for default in defaults.values())
        public_digests.update(each for each in agent["digests"] if each.startswith(f"{MODULE}objnav."))
    return AgentIdentity(
        name=agent["name"] if is_ours else name,
        kind=agent["kind"],
        details={key: value for key, value in agent["details"].items() if key in _PUBLIC_DETAILS},
        settings=settings,
        defaults=defaults if is_ours else _public_settings(defaults, privacy, keeps_words=False),
        digests={key: digest for key, digest in sorted(agent["digests"].items()) if key in public_digests},
    )


def _public_settings(settings: Mapping[str, Any], privacy: Privacy, *, keeps_words: bool) -> dict[str, Any]:
    """Keep numbers and switches. A built-in agent's single words, such as `semantic`, are its own choices."""

    def is_kept(value: object) -> bool:
        if isinstance(value, str):
            return keeps_words and value.isalnum() and privacy.allows(value)
        return value is None or isinstance(value, (int, float))

    named = {name: value for name, value in settings.items() if privacy.allows(name)}
    return {name: value if is_kept(value) else LEFT_OUT for name, value in named.items()}


def _public_launches(launches: Sequence[Launch], privacy: Privacy) -> list[Launch]:
    # The label `several scripts` needs to know which arguments differed, but not their values.
    differing = launch_differences([launch for launch in launches if launch["servers"]])
    names = [name if privacy.allows(name.replace(".", " ")) else LEFT_OUT for name in differing]
    found = []
    for number, launch in enumerate(launches, 1):
        public = Launch(
            format_version=launch["format_version"],
            started=launch["started"],
            command=checked_part(launch["command"]),
            objnav=launch["objnav"],
            python=launch["python"],
            image=_public_image(launch["image"]),
            packages={},
            data_root=None,
            episode_seconds=launch["episode_seconds"],
            retried_errors=launch["retried_errors"],
            servers=[_public_host(host) for host in launch["servers"]],
        )
        if "agent_git" in launch:
            public["agent_git"] = launch["agent_git"]
        if "script_sha256" in launch:
            public["script_sha256"] = launch["script_sha256"]
        if arguments := {name: f"as in launch {number}" for name in sorted(names) if name != THE_SCRIPT}:
            public["arguments"] = arguments
        found.append(public)
    return found


def _public_host(host: Host) -> Host:
    return {**host, "image": _public_image(host["image"])}


def _public_image(image: dict[str, str] | None) -> dict[str, str] | None:
    """Leave out the names of the files that were not committed when the image was built."""
    if image is None or image.get("uncommitted") in ("none", "unknown"):
        return image
    return {**image, "uncommitted": LEFT_OUT}


def _without_folders(path: str) -> str:
    """A reader's copy of the file is found by its name and its hash."""
    return f"/{PurePosixPath(path).name}"


def _public_source(source: str) -> str:
    return _RUN_NAME.sub("failed in another run", _LIST_NAME.sub("listed in a file", source))
