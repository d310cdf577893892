"""The one class that the rest of objnav uses to hide secrets."""

from __future__ import annotations

from typing import Any, Collection, Mapping, Sequence

from objnav.runs.redaction import names
from objnav.runs.redaction.commands import hide_in_command
from objnav.runs.redaction.known import known_secrets, name_items, pattern_for, settings_by_path
from objnav.runs.redaction.text import HIDDEN, hide_in_text


class Redactor:
    """Hides values that are named like secrets or look like them."""

    def __init__(
        self, settings: Mapping[str, Any], credentials: Collection[str] = (), *namespaces: Mapping[str, Any]
    ) -> None:
        """`credentials` are settings to hide whatever their names. `namespaces` are the agent's variables."""
        self._settings = settings
        self._credentials = credentials
        self._known = pattern_for(known_secrets(settings, credentials, namespaces))

    def settings(self) -> dict[str, Any]:
        """A copy of the settings without their secrets."""
        return dict(self._hide_setting(self._settings, ""))

    def command(self, arguments: Sequence[str]) -> list[str]:
        """A copy of a command line without its secrets."""
        shown = dict(settings_by_path(self.settings()))
        changed = {path for path, value in settings_by_path(self._settings) if shown.get(path) != value}
        return [self.hide(argument) for argument in hide_in_command(arguments, changed)]

    def hide(self, value: Any) -> Any:
        """A copy of plain JSON without the secrets in its text."""
        if isinstance(value, Mapping):
            return {self.hide(name): self._hide_field(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        if isinstance(value, str):
            return hide_in_text(self._known.sub(HIDDEN, value))
        return value

    def _hide_field(self, name: Any, value: Any) -> Any:
        if isinstance(name, str) and isinstance(value, str) and names.is_credential(name):
            return HIDDEN
        return self.hide(value)

    def _hide_setting(self, value: Any, path: str, name: str = "") -> Any:
        if path in self._credentials or names.is_secret(name, value):
            return HIDDEN
        if isinstance(value, Mapping):
            return {
                self.hide(key): self._hide_setting(item, f"{path}.{key}".lstrip("."), key)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._hide_setting(item, f"{path}[]", item_name) for item_name, item in name_items(value)]
        return self.hide(value)
