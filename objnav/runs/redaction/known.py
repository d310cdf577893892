"""Collects the secrets that this process knows, so that they can be hidden wherever they appear."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from types import SimpleNamespace
from typing import Any, Collection, Iterable, Iterator, Mapping, NamedTuple
from urllib.parse import quote, unquote

from objnav.runs.redaction import names
from objnav.runs.redaction.commands import is_option_name, secret_arguments
from objnav.runs.redaction.text import named_secrets

_URL_PASSWORD = re.compile(r"://[^/\s:@]*:(?!\d+/)(\S{1,256}|[^/\s]+)@")

# A variable that is larger or deeper than this is data, not configuration, and is not searched.
_MOST_CONFIG_ITEMS = 200
_MOST_CONFIG_DEPTH = 3


class Secret(NamedTuple):
    name: str  # which gave it away
    value: str


def known_secrets(
    settings: Mapping[str, Any], credentials: Collection[str], namespaces: Iterable[Mapping[str, Any]]
) -> set[Secret]:
    """The secrets in the arguments, and in this process's environment and command line."""
    found = {*_secrets_in(settings), *_secrets_in(dict(os.environ))}
    for path, value in settings_by_path(settings):
        if path in credentials:
            found.update(Secret("password", text) for text in names.texts_in(value))
    candidates = [Secret(argument.name, argument.value) for argument in secret_arguments(sys.argv)]
    for namespace in namespaces:
        variables = {name: value for name, value in dict(namespace).items() if not name.endswith("__")}
        candidates += _secrets_in({name: value for name, value in variables.items() if type(value) is str})
        for name, value in variables.items():
            found.update(_credentials_in_config(name, value, _MOST_CONFIG_DEPTH))
    # Code is full of names like `GOAL_KEY = "objectgoal"`, so it takes more to be a secret there.
    for secret in candidates:
        if names.mentions_credential(secret.name) or re.search(r"\d", secret.value):
            found.add(secret)
    return found


def pattern_for(secrets: Iterable[Secret]) -> re.Pattern[str]:
    """A pattern that matches any of the secrets, and prefers the longest."""
    patterns = {pattern for secret in secrets for pattern in _patterns(secret)}
    return re.compile("|".join(sorted(patterns, key=len, reverse=True)) or "(?!)")


def credentials_in_environment() -> set[str]:
    """The values of variables such as OPENAI_API_KEY and HF_TOKEN, whose names leave no doubt."""
    values = (value.strip() for name, value in os.environ.items() if names.mentions_credential(name))
    return {value for value in values if len(value) >= names.SHORTEST_SECRET}


def settings_by_path(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every setting, nested ones included, under a name such as `llm.api_key`."""
    for name, value in settings.items():
        yield prefix + name, value
        if isinstance(value, Mapping):
            yield from settings_by_path(value, f"{prefix}{name}.")


def name_items(items: list[Any]) -> Iterator[tuple[str, Any]]:
    """Yield each item with its name, or with "" if it has none.

    The previous item is the name in `["--api-key", KEY]`, in `["LLM.API_KEY", KEY]` and in a header's pair.
    """
    is_pair = len(items) == 2
    for before, item in zip(["", *items], items):
        name = before if isinstance(before, str) else ""
        is_option = is_option_name(name) and (
            name.startswith("-") or "." in name or names.is_credential(name)
        )
        is_named = is_option or (is_pair and re.fullmatch(r"[\w-]+", name))
        yield name if is_named else "", item


def _secrets_in(value: Any, name: str = "") -> Iterator[Secret]:
    """The secrets in plain JSON."""
    if names.is_secret(name, value):
        yield from (Secret(name, text) for text in names.texts_in(value))
    if isinstance(value, (Mapping, list)):
        items = value.items() if isinstance(value, Mapping) else name_items(value)
        for item_name, item in items:
            yield from _secrets_in(item, item_name)
    elif isinstance(value, str):
        yield from (Secret("password", password) for password in _URL_PASSWORD.findall(value))
        yield from (Secret(found.name, value[found.start : found.end]) for found in named_secrets(value))


def _credentials_in_config(name: str, value: Any, depth: int) -> Iterator[Secret]:
    """Those in variables such as `CONFIG = {"api_key": ...}`, `API_KEYS = [...]` and parsed arguments.

    Only plain containers are opened, because reading any other object could run the user's code.
    """
    kind = type(value)
    if kind is str and names.is_credential(name):
        yield Secret(name, value)
    elif kind in (argparse.Namespace, SimpleNamespace):
        yield from _credentials_in_config(name, vars(value), depth)
    elif depth and issubclass(kind, dict) and dict.__len__(value) <= _MOST_CONFIG_ITEMS:
        for key, item in list(dict.items(value)):
            if type(key) is str:
                yield from _credentials_in_config(key, item, depth - 1)
    elif depth and kind in (list, tuple) and names.is_credential(name):
        for item in value[:_MOST_CONFIG_ITEMS]:
            yield from _credentials_in_config(name, item, depth - 1)


def _patterns(secret: Secret) -> Iterator[str]:
    """Yield the forms in which a secret may appear: as it is, and as a repr, JSON or a URL shows it.

    If the value is a list, each item is covered too.
    """
    whole = secret.value.strip()
    for part in {whole, *re.split(r"""[\s,;:'"]+""", whole)}:
        encoded = part.encode(errors="replace")
        escaped = (repr(part)[1:-1], repr(encoded)[2:-1], json.dumps(part)[1:-1], quote(encoded, safe=""))
        for form in {part, unquote(part), *escaped}:
            if len(form) >= names.SHORTEST_SECRET:
                yield re.escape(form)
            elif part == whole and len(form) >= names.shortest_secret(secret.name):
                yield rf"(?<!\w){re.escape(form)}(?!\w)"  # a short password counts only as a whole word
