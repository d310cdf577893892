"""From `--agent` to something that plays. A user's code is imported only in a worker's process."""

from __future__ import annotations

import functools
import importlib
import inspect
import json
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

import cloudpickle

from objnav.agents.builtin import BUILT_IN
from objnav.agents.driver import AgentDriver, Driver
from objnav.errors import InputError, ObjnavError, unknown_name
from objnav.evaluation.definitions import definition_digests
from objnav.evaluation.digests import DEFINITION, setting_digests
from objnav.evaluation.redaction import Redactor, credentials_in_environment, settings_by_path
from objnav.evaluation.schema import AgentIdentity
from objnav.storage import file_sha256
from objnav.tasks import Task
from objnav.wire.manifest import Function

_FORMS = (*BUILT_IN, "probe", "MODULE:CLASS", "FILE.py:CLASS", "FILE.json")


class LoadedAgent(NamedTuple):
    driver: Driver
    identity: AgentIdentity
    check: Callable[[list[Function], Task], None]  # refuses a server that it cannot play on


@dataclass(frozen=True)
class AgentSpec:
    """All that another process, in any working directory, needs to make the agent."""

    name: str
    pickled_class: bytes | None
    script_sha256: str | None  # for a class in the user's script, which a worker cannot find
    pickled_settings: bytes
    settings: dict[str, Any]  # as plain JSON
    model: str | None
    import_path: list[str]
    credentials: tuple[str, ...]  # settings and variables that are secret, and may change
    definitions: dict[str, str]  # the digests of what is pickled by value

    @classmethod
    def of(
        cls,
        agent: str | type,
        settings: Mapping[str, Any],
        model: str | None,
        credentials: Sequence[str] = (),
    ) -> AgentSpec:
        if not isinstance(agent, (str, type)):
            raise InputError(
                "Give the agent's class, not an instance: each worker makes its own, with `agent_args`."
            )
        name = _settled(agent) if isinstance(agent, str) else agent.__qualname__
        is_graph = isinstance(agent, str) and _is_graph(name)
        if is_graph and settings:
            raise InputError("--agent-arg is for class agents. Put a graph's settings in its file.")
        if model and not is_graph:
            raise InputError("--model is for graphs. Give a class agent --agent-arg model=NAME.")
        plain_settings = plain_json(dict(settings))
        try:
            # By value, so that a class from a script or a notebook arrives without that being run again.
            pickled_class = None if isinstance(agent, str) else cloudpickle.dumps(agent)
            pickled_settings = cloudpickle.dumps(dict(settings))
        except Exception as error:
            reason = Redactor(plain_settings, credentials).hide(str(error))
            raise InputError(
                f"The agent cannot be sent to a worker ({reason}). "
                "Open files and connections in its __init__."
            ) from None
        import_path = [str(Path(entry).absolute()) for entry in (".", *sys.path)]
        script = _source_hash(agent) if isinstance(agent, type) and agent.__module__ == "__main__" else None
        definitions = definition_digests(agent, settings)
        credentials = _all_credentials(credentials, plain_settings, definitions)
        for credential in credentials:
            definitions.pop(DEFINITION + credential, None)
        return cls(
            name,
            pickled_class,
            script,
            pickled_settings,
            plain_settings,
            model,
            import_path,
            tuple(credentials),
            definitions,
        )

    def load(self) -> LoadedAgent:
        sys.path[:] = dict.fromkeys([*self.import_path, *sys.path])
        try:
            return self._graph() if _is_graph(self.name) and not self.pickled_class else self._instance()
        except (Exception, SystemExit) as error:
            reason = str(error) if isinstance(error, ObjnavError) else _in_brief(error)
            raise InputError(f"Cannot load the agent {self.name}. {reason}") from None

    def _graph(self) -> LoadedAgent:
        from objnav.graphs.agent import load_graph_agent

        graph = load_graph_agent(self.name, model=self.model)
        details = dict(graph.identity())
        name = str(details.pop("name"))
        identity = AgentIdentity(name=name, kind="graph", details=details, settings={}, digests={})
        return LoadedAgent(graph, identity, graph.check)

    def _instance(self) -> LoadedAgent:
        kind = cloudpickle.loads(self.pickled_class) if self.pickled_class else _import_class(self.name)
        if not isinstance(kind, type) or not all(callable(getattr(kind, m, None)) for m in ("reset", "act")):
            raise InputError("It must be a class with the methods `reset` and `act`.")
        settings = cloudpickle.loads(self.pickled_settings)
        try:
            inspect.signature(kind).bind(**settings)
        except TypeError as error:
            raise InputError(f"Its settings do not fit its __init__: {error}. Check --agent-arg.") from error
        digest = self.script_sha256 if kind.__module__ == "__main__" else _source_hash(kind)
        is_built_in = kind in BUILT_IN.values()
        identity: AgentIdentity = {
            "name": self.name if self.name in BUILT_IN else kind.__qualname__,
            "kind": "built-in" if is_built_in else "class",
            "details": {"module": kind.__module__, "class": kind.__qualname__, "sha256": digest},
            "settings": Redactor(self.settings, self.credentials).settings(),
        }
        identity["digests"] = {
            **self.definitions,
            **setting_digests(identity, self.settings, self.credentials),
        }
        return LoadedAgent(AgentDriver(kind(**settings)), identity, lambda functions, task: None)


def plain_json(value: Any) -> Any:
    """A copy that strict JSON can hold: NaN becomes None, numpy's values plain, and other objects text."""
    text = json.dumps(value, skipkeys=True, default=lambda item: getattr(item, "tolist", item.__str__)())
    return json.loads(text, parse_constant=lambda _: None)


def _all_credentials(named: Sequence[str], settings: dict[str, Any], definitions: Iterable[str]) -> list[str]:
    """Those that were named, and the settings that were copied from a credential in the environment."""
    paths, known = dict(settings_by_path(settings)), credentials_in_environment()
    names = [*paths, *(name[len(DEFINITION) :] for name in definitions)]
    if not set(named) <= set(names):  # it is not repeated, since it may be the secret itself
        raise InputError(
            f"--credential takes the name of a setting. The agent has: {', '.join(names) or 'none'}."
        )
    return [*named, *(path for path, value in paths.items() if type(value) is str and value.strip() in known)]


def _is_graph(name: str) -> bool:
    return name == "probe" or name.lower().endswith(".json")


def _settled(spec: str) -> str:
    if spec in (*BUILT_IN, "probe"):
        return spec
    if _is_graph(spec):
        return str(Path(spec).expanduser().absolute())
    source, _, class_name = spec.rpartition(":")
    if not source or not class_name:
        raise unknown_name("agent", spec, _FORMS)
    return f"{Path(source).expanduser().absolute()}:{class_name}" if source.endswith(".py") else spec


def _import_class(spec: str) -> object:
    if spec in BUILT_IN:
        return BUILT_IN[spec]
    source, _, class_name = spec.rpartition(":")
    file = Path(source) if source.endswith(".py") else None
    if file:
        if not file.is_file():
            raise InputError(f"{file} is not a file. Check the path.")
        sys.path.insert(0, str(file.parent))  # as when it is run, so that it finds its neighbours
        source = file.stem
    try:
        module = importlib.import_module(source)
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. Install it, or run objnav from the folder that holds it.") from error
    if file and Path(getattr(module, "__file__", "")) != file:
        raise InputError(f"Another module is named {source}. Rename {file.name}.")
    try:
        return functools.reduce(getattr, class_name.split("."), module)
    except AttributeError:
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        raise unknown_name(f"class in {source}", class_name, classes) from None


def _source_hash(kind: type) -> str | None:
    """None for a class that was typed at a prompt."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return file_sha256(Path(file)) if file and Path(file).is_file() else None


def _in_brief(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
    return f"It raised {type(error).__name__}: {error}{place}"
