"""Keeping secrets out of a run folder, which is made to be published."""

from __future__ import annotations

import os
import re
from typing import Any, Mapping, Sequence

HIDDEN = "<hidden>"

_SECRET_WORD = re.compile(r"(api)?key|\w*token|\w*secret|pass(word|wd|phrase)?|auth(orization)?|credentials?")
_SECRET_TEXT = re.compile(
    r"\b(sk-|hf_|ghp_|AIza)[\w-]{16,}"  # providers' keys
    r"|(?<=://)[^/\s@]+(?=@)"  # a URL's user and password
    r"|(?:(?<=key=)|(?<=token=))[\w.%-]{8,}"  # and its query
)
_SHORTEST_SOUGHT = 8  # a shorter secret would be found in innocent text


class Redactor:
    """Hides what is named like a secret, in the agent's settings or the environment, or looks like one."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        found = {*_secrets_in(settings), *_secrets_in(dict(os.environ))}
        self._secrets = sorted(
            (text for text in found if len(text) >= _SHORTEST_SOUGHT), key=len, reverse=True
        )

    def settings(self) -> dict[str, Any]:
        return dict(self.hide(self._settings, by_name=True))

    def command(self, arguments: Sequence[str]) -> list[str]:
        """Hides the value in `NAME=VALUE`, `--flag=NAME=VALUE` and `--name VALUE`."""
        shown = []
        for before, argument in zip(["", *arguments], arguments):
            pair = re.match(r"(?:--agent-arg=)?([\w-]+)=", argument)
            if pair and _secrets_in(self._settings.get(pair[1], argument), pair[1]):
                shown.append(pair[0] + HIDDEN)
            elif re.fullmatch(r"--[\w-]+", before) and _is_secret(before, argument):
                shown.append(HIDDEN)
            else:
                shown.append(self.hide(argument))
        return shown

    def hide(self, value: Any, *, by_name: bool = False) -> Any:
        """A copy of plain JSON without the secrets in its text."""
        if isinstance(value, Mapping):
            return {
                name: HIDDEN if by_name and _is_secret(name, item) else self.hide(item, by_name=by_name)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.hide(item, by_name=by_name) for item in value]
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, HIDDEN)
            return _SECRET_TEXT.sub(HIDDEN, value)
        return value


def _is_secret(name: str, value: Any) -> bool:
    """By the name's last word: `api_key` is one, but `max_tokens` and `key_frames` are not."""
    last_word = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)[-1].lower()
    return type(value) in (str, int) and bool(_SECRET_WORD.fullmatch(last_word))


def _secrets_in(value: Any, name: str = "") -> list[str]:
    if isinstance(value, Mapping):
        return [secret for key, item in value.items() for secret in _secrets_in(item, key)]
    if isinstance(value, list):
        return [secret for item in value for secret in _secrets_in(item)]
    return [str(value)] if _is_secret(name, value) else []
