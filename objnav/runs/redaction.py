"""Keeping secrets out of a run folder, which is made to be published."""

from __future__ import annotations

import json
import os
import re
from typing import Any, Collection, Iterator, Mapping, Sequence
from urllib.parse import quote, unquote

HIDDEN = "<hidden>"

_WORD = r"(api)?key|\w*token|\w*secret|pass(word|wd|phrase)?|auth(orization)?|credentials?"
_SECRET_WORD = re.compile(_WORD)
_SECRET_ENDING = re.compile(rf"(.*_)?({_WORD}|\w*apikey|\w*password|cookie|(?<=_)pwd)s?")
_SECRET_PHRASE = re.compile(r"(api|access|auth|hf|private|secret)_?(key|token)|password|_secret")
_PASSWORD_NAME = re.compile(r"pass(word|wd|phrase)|(\b|_)(pass|pwd)\b", re.IGNORECASE)
_SECRET_TEXT = re.compile(
    r"\b(sk-|hf_|ghp_|AIza)[\w-]{16,}"  # providers' keys
    r"|(?<=://)(?:[^/\s]+|[\w.%-]+:(?!\d+/)[^\s@]+)(?=@)"  # a URL's user and password
    r"|(?:(?<=key=)|(?<=token=))[\w.%-]{8,}"  # and its query
    r"|(?:(?<=Bearer )|(?<=Basic ))(?=\S*[\d=])[\w.~+/=-]{8,}"  # an Authorization header
)
# NAME=VALUE, or a quoted value after a name, as JSON and a repr have it.
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,64})"""
    r"""(?=(?:=|\\?['"]?\s?[:=]\s?b?\\?['"])(?P<value>[^\s'"&,;()<>{}\[\]]+))"""
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:(?!\d+/)(\S+)@")
# A shorter secret would be found in innocent text. A short password is sought as a whole word.
_SHORTEST_SOUGHT = 8
_SHORTEST_PASSWORD = 4


class Redactor:
    """Hides what is named like a secret, in the agent's settings or the environment, or looks like one."""

    def __init__(
        self, settings: Mapping[str, Any], credentials: Collection[str] = (), *namespaces: Mapping[str, Any]
    ) -> None:
        """`credentials` are settings to hide whatever their names. `namespaces` are the agent's variables."""
        self._settings, self._credentials = settings, credentials
        found = {*_secrets_in(settings), *_secrets_in(dict(os.environ))}
        for path, value in settings_by_path(settings):
            if path in credentials:
                found.update(("password", text) for text in _texts_in(value))
        for namespace in namespaces:
            found.update(_secrets_in_code(namespace))
        forms = {pattern for name, secret in found for pattern in _patterns(name, secret)}
        self._known = re.compile("|".join(sorted(forms, key=len, reverse=True)) or "(?!)")

    def settings(self) -> dict[str, Any]:
        return dict(self._hide_setting(self._settings, ""))

    def command(self, arguments: Sequence[str]) -> list[str]:
        """Hides the value in `NAME=VALUE`, `--flag=NAME=VALUE` and `--name VALUE`."""
        hidden, shown = self.settings(), []
        for before, argument in zip(["", *arguments], arguments):
            pair = re.match(r"(?:--agent-arg=)?([\w-]+)=(.*)", argument, re.DOTALL)
            if pair and (
                hidden.get(pair[1]) != self._settings.get(pair[1])
                or _is_secret(pair[1], self._settings.get(pair[1], pair[2]))
            ):
                shown.append(argument[: pair.start(2)] + HIDDEN)
            elif re.fullmatch(r"--[\w-]+", before) and before != "--credential":
                shown.append(HIDDEN if _is_secret(before, argument) else self.hide(argument))
            else:
                shown.append(self.hide(argument))
        return shown

    def hide(self, value: Any) -> Any:
        """A copy of plain JSON without the secrets in its text."""
        if isinstance(value, Mapping):
            return {self.hide(name): self.hide(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        if isinstance(value, str):
            value = _SECRET_TEXT.sub(HIDDEN, self._known.sub(HIDDEN, value))
            for match in reversed(_assignments(value)):
                value = value[: match.start("value")] + HIDDEN + value[match.end("value") :]
        return value

    def _hide_setting(self, value: Any, path: str, name: str = "") -> Any:
        if path in self._credentials or _is_secret(name, value):
            return HIDDEN
        if isinstance(value, Mapping):
            return {
                self.hide(key): self._hide_setting(item, f"{path}.{key}".lstrip("."), key)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._hide_setting(item, f"{path}[]", label) for label, item in _labelled(value)]
        return self.hide(value)


def credentials_in_environment() -> set[str]:
    """The values of variables such as OPENAI_API_KEY and HF_TOKEN, whose names leave no doubt."""
    values = (value.strip() for name, value in os.environ.items() if _SECRET_PHRASE.search(name.lower()))
    return {value for value in values if len(value) >= _SHORTEST_SOUGHT}


def settings_by_path(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every setting, nested ones included, under a name such as `llm.api_key`."""
    for name, value in settings.items():
        yield prefix + name, value
        if isinstance(value, Mapping):
            yield from settings_by_path(value, f"{prefix}{name}.")


def _is_secret(name: str, value: Any) -> bool:
    """`api_key`, `API_KEY_2` and `HF_TOKENS` are, but `max_tokens=5` and `key_frames` are not."""
    words = [word.lower() for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)]
    if type(value) in (str, int) and _SECRET_WORD.fullmatch(words[-1]):
        return True
    stem = "_".join(words).rstrip("_0123456789")
    is_named = _SECRET_ENDING.fullmatch(stem) or _SECRET_PHRASE.search(stem)
    is_count = re.search(r"tokens?|keys", stem)
    return bool(is_named) and any(not (is_count and text.strip().isdecimal()) for text in _texts_in(value))


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, (Mapping, list)):
        items = value.values() if isinstance(value, Mapping) else value
        return [text for item in items for text in _texts_in(item)]
    return [str(value)] if type(value) in (str, int) else []


def _labelled(items: list[Any]) -> Iterator[tuple[str, Any]]:
    """An item may be named by the one before it, as in `["--api-key", KEY]` or a header's pair."""
    for before, item in zip(["", *items], items):
        is_label = isinstance(before, str) and re.fullmatch(r"--[\w-]+|[\w-]+", before)
        yield before if is_label and (before.startswith("--") or len(items) == 2) else "", item


def _assignments(text: str) -> list[re.Match[str]]:
    found: list[re.Match[str]] = []
    for match in _ASSIGNMENT.finditer(text):
        name, value = match.group("name", "value")
        is_apart = not found or match.start() >= found[-1].end("value")
        if is_apart and len(value) >= _shortest(name) and _is_secret(name, value):
            found.append(match)
    return found


def _secrets_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each after the name that gives it away."""
    if _is_secret(name, value):
        yield from ((name, text) for text in _texts_in(value))
    if isinstance(value, (Mapping, list)):
        for label, item in value.items() if isinstance(value, Mapping) else _labelled(value):
            yield from _secrets_in(item, label)
    elif isinstance(value, str):
        yield from (("password", password) for password in _URL_PASSWORD.findall(value))
        yield from ((match["name"], match["value"]) for match in _assignments(value))


def _secrets_in_code(namespace: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Code is full of names like `GOAL_KEY = "objectgoal"`, so it takes more to be a secret there."""
    texts = {name: value for name, value in namespace.items() if type(value) is str and name != "__doc__"}
    for name, text in _secrets_in(texts):
        if _SECRET_PHRASE.search(name.lower()) or re.search(r"\d", text):
            yield name, text


def _shortest(name: str) -> int:
    return _SHORTEST_PASSWORD if _PASSWORD_NAME.search(name) else _SHORTEST_SOUGHT


def _patterns(name: str, secret: str) -> Iterator[str]:
    """For the secret and each of a list's, as they are and as a repr, JSON or a URL would show them."""
    for part in {secret.strip(), *re.split(r"""[\s,;:'"]+""", secret)}:
        encoded = part.encode(errors="replace")
        quoted = (repr(part)[1:-1], repr(encoded)[2:-1], json.dumps(part)[1:-1], quote(encoded, safe=""))
        for form in {part, unquote(part), *quoted}:
            if len(form) >= _SHORTEST_SOUGHT:
                yield re.escape(form)
            elif len(form) >= _shortest(name) and part == secret.strip():
                yield rf"(?<!\w){re.escape(form)}(?!\w)"
