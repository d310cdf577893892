"""Which names say that their value is a secret.

Some names are only suspect: `key` may hold a credential or a category, and `eos_token` is no secret at all.
Others, such as `api_key` and `password`, leave no doubt.
"""

from __future__ import annotations

import functools
import re
from typing import Any, Mapping

_LONGEST_NAME = 64  # only the end of a longer name is read, which keeps these patterns quick

_WORD = r"(api)?key|\w*token|\w*secret|pass(word|wd|phrase)?|auth(orization)?|credentials?"
_SUSPECT_WORD = re.compile(_WORD)
_SUSPECT_ENDING = re.compile(rf"(.*_)?({_WORD}|\w*apikey|\w*password|cookie|(?<=_)pwd)s?")
_PHRASE = r"(api|access|auth|hf|private|secret)_?(key|token)|password"
_CREDENTIAL_PHRASE = re.compile(rf"{_PHRASE}|_secret")
_CREDENTIAL_ENDING = re.compile(rf"({_PHRASE}|passwd|passphrase|secret|authorization)s?$")
_PASSWORD = re.compile(r"pass(word|wd|phrase)|(\b|_)(pass|pwd)\b", re.IGNORECASE)
_COUNTABLE = re.compile(r"token|keys")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")

# A shorter secret would be found in innocent text.
SHORTEST_SECRET = 8
_SHORTEST_PASSWORD = 4


def is_secret(name: str, value: Any) -> bool:
    """Whether to hide a setting. Yes for `key` and `HF_TOKENS`, no for `max_tokens=5` and `key_frames`."""
    if type(value) in (str, int) and _SUSPECT_WORD.fullmatch(_words(name)[-1]):
        return True
    if not is_suspect(name):
        return False
    texts = texts_in(value)
    if _COUNTABLE.search(_stem(name)):
        return not all(text.strip().isdecimal() for text in texts)
    return bool(texts)


@functools.lru_cache(maxsize=1024)  # it is asked about every word of a text
def is_suspect(name: str) -> bool:
    """Whether a value with this name could be a secret."""
    stem = _stem(name)
    return bool(_SUSPECT_ENDING.fullmatch(stem) or _CREDENTIAL_PHRASE.search(stem)) or is_credential(name)


def is_credential(name: str) -> bool:
    """Whether the name leaves no doubt, as `llm.apiKey` and `PASSWORD_2` do but `api_key_file` does not."""
    return bool(_CREDENTIAL_ENDING.search(_stem(name)))


def mentions_credential(name: str) -> bool:
    """Whether a phrase such as `api_key` is anywhere in the name, as in `API_KEY_BACKUP`."""
    return bool(_CREDENTIAL_PHRASE.search(name.lower()))


def shortest_secret(name: str) -> int:
    """The length below which a value with this name is not looked for in other text."""
    return _SHORTEST_PASSWORD if _PASSWORD.search(name) else SHORTEST_SECRET


def texts_in(value: Any) -> list[str]:
    """The strings and integers in plain JSON, at any depth."""
    if isinstance(value, (Mapping, list)):
        items = value.values() if isinstance(value, Mapping) else value
        return [text for item in items for text in texts_in(item)]
    return [str(value)] if type(value) in (str, int) else []


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD_BREAK.split(name[-_LONGEST_NAME:])]


def _stem(name: str) -> str:
    """The name in snake case, without a number at its end: `llm.apiKey2` gives `llm_api_key`."""
    return "_".join(_words(name)).rstrip("_0123456789")
