"""Identifies the method in a user's own loop: its name, its settings, its script and its modules."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, Mapping

from objnav.running.agent_process.spec import plain_json
from objnav.runs import AgentIdentity, Redactor
from objnav.runs.header import command_line, new_launch, note_script
from objnav.runs.identity.commands import method_arguments
from objnav.runs.identity.digests import OwnModules, is_users_file, setting_digests
from objnav.runs.identity.files import NamedFiles
from objnav.runs.schema import Launch


class LoopMethod:
    def __init__(self, name: str | None, settings: Mapping[str, Any]) -> None:
        self._name, self._settings = name, plain_json(dict(settings))
        script = getattr(sys.modules["__main__"], "__file__", None)
        self._script = Path(script) if script else None
        self.modules = OwnModules()
        self.files = NamedFiles.in_settings(self._settings)

    def identity(self, earlier_name: str | None) -> AgentIdentity:
        """Return the method's identity. A run continues only with the same identity."""
        name = self._name or earlier_name or (self._script.stem if self._script else "loop")
        shown = Redactor(self._settings).settings()
        identity = AgentIdentity(name=name, kind="loop", details={}, settings=shown)
        hidden = setting_digests(identity, self._settings)
        identity["digests"] = {**hidden, **self.files.digests(), **self.modules.update()}
        return identity

    def launch(self, data_root: str | None) -> Launch:
        """Describe this launch.

        If the script or a checkpoint in its arguments changes, the run is labelled.
        """
        launch = new_launch(self.redactor().command(command_line()), data_root, None)
        if self._script and is_users_file(self._script):
            note_script(launch, self._script)
            launch["digests"] = NamedFiles(method_arguments(launch["command"])).model_digests()
        return launch

    def redactor(self) -> Redactor:
        """Create the redactor on each use, because the script may read its keys at any time."""
        return Redactor(self._settings, (), dict(vars(sys.modules["__main__"])), *self.modules.namespaces())
