"""Resolves `--agent` to a player. The user's code is imported only in the process that will run it."""

from __future__ import annotations

import json
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Sequence

import cloudpickle

from objnav.agents.class_player import (
    ClassPlayer,
    class_of,
    is_instance,
    settings_of,
    source_file,
    source_hash,
)
from objnav.agents.graphs.player import GraphPlayer
from objnav.agents.player import AgentRequest, Player
from objnav.core.entry_points import AGENT, plugin_names
from objnav.core.errors import InputError, ObjnavError, unknown_name
from objnav.running.agent_process.definitions import definition_digests
from objnav.runs import AgentIdentity
from objnav.runs.identity.digests import DEFINITION, setting_digests
from objnav.runs.identity.files import NamedFiles
from objnav.runs.redaction import Redactor, credentials_in_environment, settings_by_path

PLAYERS: tuple[type[Player], ...] = (GraphPlayer, ClassPlayer)


@dataclass(frozen=True)
class AgentSpec:
    """Everything that another process, in any working directory, needs to create the agent."""

    name: str
    player: type[Player]
    request: AgentRequest | bytes  # pickled, unless it plays in this process
    script: Path | None  # for a class in the user's script, which the agent's process cannot find
    script_sha256: str | None
    settings: dict[str, Any]  # as plain JSON
    import_path: list[str]
    credentials: Sequence[str]  # settings and variables that are secret, and may change
    definitions: dict[str, str]  # the digests of what is pickled by value
    files: NamedFiles  # that its settings name

    @classmethod
    def of(
        cls, request: AgentRequest, credentials: Sequence[str] = (), *, in_process: bool = False
    ) -> AgentSpec:
        agent, settings, *_ = request
        if is_instance(agent):
            if settings:
                raise InputError(
                    "`agent_args` applies only to a class, and this agent is an instance. Leave "
                    "`agent_args` out."
                )
            agent, settings = type(agent), settings_of(agent)
        for player in PLAYERS:
            resolved = player.resolve(request)
            if resolved is not None:
                break
        else:
            forms = [form for player in PLAYERS for form in player.forms]
            raise unknown_name("agent", agent, [*forms, *plugin_names(AGENT)])
        plain_settings = plain_json(dict(settings))
        try:
            # By value, so that a class from a script or a notebook arrives without that being run again.
            request = request._replace(agent=resolved)
            sent = request if in_process else cloudpickle.dumps(request)
        except Exception as error:
            reason = Redactor(plain_settings, credentials).hide(str(error))
            raise InputError(
                f"The agent cannot be sent to a worker ({reason}). "
                "Open files and connections in its __init__."
            ) from None
        import_path = [str(Path(entry).absolute()) for entry in (".", *sys.path)]
        is_in_script = isinstance(agent, type) and agent.__module__ == "__main__"
        definitions = definition_digests(agent, settings)
        credentials = _all_credentials(credentials, plain_settings, definitions)
        for credential in credentials:
            definitions.pop(DEFINITION + credential, None)
        name = resolved if isinstance(resolved, str) else class_of(resolved).__qualname__
        return cls(
            name=name,
            player=player,
            request=sent,
            script=source_file(agent) if is_in_script else None,
            script_sha256=source_hash(agent) if is_in_script else None,
            settings=plain_settings,
            import_path=import_path,
            credentials=credentials,
            definitions=definitions,
            files=NamedFiles.in_settings(plain_settings, credentials),
        )

    @property
    def is_in_process(self) -> bool:
        return isinstance(self.request, AgentRequest)

    def load(self) -> tuple[Player, AgentIdentity]:
        sys.path[:] = dict.fromkeys([*self.import_path, *sys.path])
        models = self.files.model_digests()  # at every load, since a restarted agent reads them again
        try:
            request = self.request
            player = self.player.load(cloudpickle.loads(request) if isinstance(request, bytes) else request)
        except (Exception, SystemExit) as error:
            reason = str(error) if isinstance(error, ObjnavError) else _in_brief(error)
            raise InputError(f"Cannot load the agent {self.name}. {reason}") from None
        if player.details.get("module") == "__main__":
            player.source, player.details["sha256"] = self.script, self.script_sha256
        shown = Redactor(self.settings, self.credentials).settings()
        identity = AgentIdentity(name=player.name, kind=player.kind, details=player.details, settings=shown)
        hidden = setting_digests(identity, self.settings, self.credentials)
        defaults = plain_json(dict(player.defaults))
        default_models = NamedFiles.in_settings(defaults).model_digests()
        identity["digests"] = {**self.definitions, **hidden, **default_models, **models}
        if defaults:
            identity["defaults"] = Redactor(defaults).settings()
        return player, identity


def plain_json(value: Any) -> Any:
    """Return a copy as strict JSON. NaN becomes None, and objects that JSON lacks become text."""
    text = json.dumps(value, skipkeys=True, default=lambda item: getattr(item, "tolist", item.__str__)())
    return json.loads(text, parse_constant=lambda _: None)


def _all_credentials(named: Sequence[str], settings: dict[str, Any], definitions: Iterable[str]) -> list[str]:
    """Return the settings that the user named as credentials, or that equal one in the environment."""
    paths, known = dict(settings_by_path(settings)), credentials_in_environment()
    names = [*paths, *(name[len(DEFINITION) :] for name in definitions)]
    if not set(named) <= set(names):  # it is not repeated, since it may be the secret itself
        raise InputError(
            f"--credential takes the name of a setting. The agent has: {', '.join(names) or 'none'}."
        )
    return [*named, *(path for path, value in paths.items() if type(value) is str and value.strip() in known)]


def _in_brief(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
    return f"It raised {type(error).__name__}: {error}{place}"
