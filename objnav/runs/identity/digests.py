"""Digests of what makes an agent itself, beyond its file and its visible settings.

Each has a name:

- `module NAME`: a file of the user's code
- `definition NAME`: something that travels to the workers by value, such as a notebook's function
- `setting NAME`: a setting that is hidden
- `file NAME`: the file that a setting names
- `model NAME`: a pretrained model, whose digest is its revision
"""

from __future__ import annotations

import hashlib
import json
import re
import sys
import sysconfig
from importlib.machinery import all_suffixes
from pathlib import Path
from types import ModuleType
from typing import Any, Iterable, Mapping, Sequence

from objnav.core.errors import InputError
from objnav.runs.differences import differences, format_list
from objnav.runs.redaction import HIDDEN, Redactor, settings_by_path
from objnav.runs.schema import AgentIdentity

MODULE, DEFINITION, SETTING, FILE, MODEL = "module ", "definition ", "setting ", "file ", "model "
OUTPUT = "output"  # in the place of the digest of a file that the agent writes

_BASELINE_PACKAGE = "objnav.baseline"  # unlike the rest of objnav, it is an agent's code
_INSTALLED = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[2])
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_CREDENTIAL = re.compile(
    rb"""pass(word|wd|phrase)|secret|credential|api_?key|(key|token|auth)[s_\d]*['"]?\s?[:=]\s?['"]|://\S+@""",
    re.IGNORECASE,
)
_GUESSABLE_BYTES = 2048
_GUARDED_BYTES = 4


def digest(name: str, content: bytes) -> str:
    """Return the sha256 of some content, unless it is so short that the hash could reveal a credential."""
    if len(content) <= _GUESSABLE_BYTES and _CREDENTIAL.search(f"{name}=".encode() + content):
        return _slow_digest(name, content)
    return hashlib.sha256(content).hexdigest()


def setting_digests(
    agent: AgentIdentity, settings: Mapping[str, Any], credentials: Sequence[str] = ()
) -> dict[str, str]:
    """Return digests of the `settings` that `agent` hides, unless they were already hidden."""
    shown, digests = dict(settings_by_path(agent["settings"])), {}
    for path, value in settings_by_path(settings):
        seen, text = shown.get(path, value), json.dumps(value, sort_keys=True)
        is_gone_into = isinstance(seen, Mapping) and seen.keys() == value.keys()
        if seen != value and not is_gone_into and HIDDEN not in text and path not in credentials:
            # The salt is the agent's own, not random, so that separate shards can be compared.
            salt = json.dumps([agent["name"], agent["details"], path], sort_keys=True)
            digests[SETTING + path] = _slow_digest(salt, text.encode())
    return digests


def as_now_recorded(agent: AgentIdentity) -> AgentIdentity:
    """Hide the secrets in a stored identity, which may show settings that are hidden today."""
    hidden = agent.copy()
    hidden["settings"] = Redactor(agent["settings"]).settings()
    hidden["digests"] = {**setting_digests(hidden, agent["settings"]), **agent.get("digests", {})}
    return hidden


def agent_differences(
    before: AgentIdentity, after: AgentIdentity, wording: str = "{} was {}, now {}"
) -> list[str]:
    first, second = as_now_recorded(before), as_now_recorded(after)
    plain = ({"agent": {**agent, "digests": None, "defaults": None}} for agent in (first, second))
    found = differences(next(plain), next(plain), wording)
    # Another salt would make every hidden setting seem changed.
    is_same_class = (first["name"], first["details"]) == (second["name"], second["details"])
    return found + (list_changes(first["digests"], second["digests"]) if is_same_class else [])


def list_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Compare digests.

    A name that only one side has is ignored, because a module may be imported late or never.
    """
    found = []
    for name, value in before.items():
        now = after.get(name, value)
        if now == value or OUTPUT in (now, value):
            continue
        subject = name.partition(" ")[2]
        if name.startswith(FILE):
            line = f"the file that the agent's setting {subject} names has other content"
        else:
            line = f"the agent's {name} is not the same"
        if len(value) == 2 * _GUARDED_BYTES and not name.startswith(MODULE):
            line += f" (if it is a credential, add --credential {subject})"
        found.append(line)
    return found


def carry_digests(stored: Mapping[str, str], current: Mapping[str, str]) -> dict[str, str]:
    """Merge the digests of a continued run. A module or model that is not loaded yet may be loaded later."""
    carried = {name: value for name, value in stored.items() if name.startswith((MODULE, MODEL))}
    outputs = {name: value for name, value in stored.items() if value == OUTPUT}
    return {**carried, **current, **outputs}


def require_same_agent(found: Sequence[str]) -> None:
    if found:
        raise InputError(
            f"The agent changed during the run:\n{format_list(found)}\nRestore the agent to continue."
        )


class OwnModules:
    """The modules that this process has imported from the user's files, and not from installed packages."""

    def __init__(self, agent_module: str = "objnav") -> None:
        """The baseline and the package of `agent_module` are included too, wherever they are installed."""
        packages = {_BASELINE_PACKAGE, agent_module.partition(".")[0]} - {"objnav"}
        self._prefixes = tuple(f"{package}." for package in packages)
        self._seen: set[str] = set()
        self.digests: dict[str, str] = {}
        self._modules: list[ModuleType] = []

    def update(self) -> dict[str, str]:
        """Hash newly imported modules.

        Each is read once, so that a later edit is not mistaken for the running code.
        """
        for name, module in sys.modules.copy().items():
            if name not in self._seen and issubclass(type(module), ModuleType):  # cffi's only pose as one
                self._seen.add(name)
                # Past the module's own hooks, which could make a lazy package load.
                file = object.__getattribute__(module, "__dict__").get("__file__")
                if isinstance(file, str) and self._is_own(name, Path(file)):
                    self.digests[MODULE + name] = digest(name, Path(file).read_bytes())
                    self._modules.append(module)
        return self.digests

    def including(self, names: Iterable[str]) -> dict[str, str]:
        """Return the digests, adding those of the named modules that are on the path but not yet imported."""
        modules = (name[len(MODULE) :] for name in names if name.startswith(MODULE))
        files = {name: _file_on_path(name) for name in modules if name not in sys.modules}
        found = {MODULE + name: digest(name, file.read_bytes()) for name, file in files.items() if file}
        return {**found, **self.update()}

    def namespaces(self) -> list[dict[str, Any]]:
        """Return the modules' variables, which may hold secrets."""
        self.update()
        return [dict(vars(module)) for module in self._modules]

    def _is_own(self, name: str, file: Path) -> bool:
        """Whether a module is the user's.

        A script does not count, because only the definitions taken from it matter.
        """
        is_in_package = f"{name}.".startswith(self._prefixes) and file.is_file()
        if name in ("__main__", "__mp_main__") or not (is_in_package or is_users_file(file)):
            return False
        return file.suffix == ".py" or file == _file_on_path(name)  # and not what a compiler has just made


def is_users_file(file: Path) -> bool:
    if _PACKAGE_FOLDERS & set(file.parts) or not file.is_file():
        return False
    return not any(folder in file.resolve().parents for folder in _INSTALLED)


def _file_on_path(module: str) -> Path | None:
    stems = (
        Path(entry, *module.split("."), *tail).absolute() for entry in sys.path for tail in (["__init__"], [])
    )
    files = (Path(f"{stem}{suffix}") for stem in stems for suffix in all_suffixes())
    return next((file for file in files if file.is_file()), None)


def _slow_digest(salt: str, content: bytes) -> str:
    """Hash a secret slowly.

    Each guess costs 32 MiB and about 0.1 s, and 32 bits cannot identify a long secret.
    """
    seasoning = salt.encode(errors="replace")
    return hashlib.scrypt(
        content, salt=seasoning, n=1 << 15, r=8, p=1, maxmem=64 << 20, dklen=_GUARDED_BYTES
    ).hex()
