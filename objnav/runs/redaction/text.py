"""Finds secrets in free text, such as a traceback or what an agent prints.

The text may be long and arbitrary, so the time taken must be linear in its length. Each pattern here either
consumes what it scans or scans a bounded distance.
"""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from objnav.runs.redaction import names
from objnav.serving.wire.private_url import hide_tokens

HIDDEN = "<hidden>"

_RECOGNISABLE_SECRET = re.compile(
    r"\b(sk-|hf_|ghp_|AIza)[\w-]{16,}"  # providers' keys
    r"|(?<=://)(?:[^/\s]+|[\w.%-]+:(?!\d+/)[^\s@]{1,256})(?=@)"  # a URL's user and password
    r"|(?:(?<=key=)|(?<=token=))[\w.%-]{8,}"  # a URL's query
    r"|(?:(?<=Bearer )|(?<=Basic ))(?=\S*[\d=])[\w.~+/=-]{8,}"  # an Authorization header
)
_NAME = re.compile(r"(?:(?:api|access|private|secret)[ ](?=key|token))?[\w-]+", re.IGNORECASE)
_SEPARATOR = re.compile(
    r"""
    (?: \\{0,3}['"] \]? )?                      # the end of a quoted name, as in JSON or environ["NAME"]
    (?:
        [ \t]* (?P<sign> :[ ]?str[ ]?= | := | => | [:=] ) [ \t]*
        | ,[ ]? (?= \\{0,3}['"] )               # a printed list of arguments
        | [ \t]+                                # a printed command, or print(name, value)
    )
    (?: b? (?P<quote> \\{0,3}['"] ) )?
    (?: (?:Bearer|Basic|Token) [ ] )?
    """,
    re.VERBOSE,
)
# An unquoted value ends at a space, or where the next field of a query or a compact dictionary begins.
_UNQUOTED_VALUE = re.compile(r"""(?:(?![&,;][\w.-]{1,64}[=:])[^\s'"])*""")
_QUOTED_VALUES = {
    "'": re.compile(r"(?:\\.|[^'\\\n])*"),
    '"': re.compile(r'(?:\\.|[^"\\\n])*'),
}
_VALUE_IN_ESCAPED_QUOTES = re.compile(r"""(?:(?!\\{1,3}['"]).)*""")
_CLOSING_PUNCTUATION = ",;.)]}"
_JUDGED_LENGTH = 64  # a value is judged by its start, and read to its end only if it is a secret

_NOT_A_VALUE = re.compile(
    r"(?i:none|null|true|false|str|yes|no|not|set|unset|missing|required|invalid)$"
    r"|<hidden>$|[=*]+$|--[a-z-]+$"
    r"|\$\{?[A-Z_]+\}?$|\{[a-z_]*\}?$"  # a shell variable, or a field of a template
    r"|[A-Za-z_.]+[(\[]($|[A-Za-z_.]*($|[)\],]))"  # code, such as os.environ["NAME"] or getpass()
    r"|[\[({]+$"
)
_SNAKE_CASE_WORDS = re.compile(r"[a-z]+(_[a-z]+)+")
_SHORTEST_WITHOUT_DIGITS = 16
_SHORTEST_AFTER_FLAG = 6  # so that "pass --api-key or ..." stays


class NamedSecret(NamedTuple):
    name: str
    start: int
    end: int


def hide_in_text(text: str) -> str:
    """Hide what looks like a secret, and what follows a secret's name."""
    text = _RECOGNISABLE_SECRET.sub(HIDDEN, hide_tokens(text))
    pieces, position = [], 0
    for secret in named_secrets(text):
        pieces += [text[position : secret.start], HIDDEN]
        position = secret.end
    return "".join([*pieces, text[position:]])


def named_secrets(text: str) -> Iterator[NamedSecret]:
    """The values in `api_key: X`, `password = X`, `"token": "X"`, `--api-key X` and the like, in order."""
    position = 0
    for name in _NAME.finditer(text):
        is_in_url = text.endswith("://", 0, name.start())  # a host before its port, or a user
        if name.start() < position or is_in_url:
            continue
        separator = _SEPARATOR.match(text, name.end())
        if not separator or not names.is_suspect(name[0]):
            continue
        start, quote = separator.end(), separator["quote"]
        value_start = _read_value(text, start, start + _JUDGED_LENGTH, quote)
        if _is_secret_value(name[0], separator, value_start):
            position = start + len(_read_value(text, start, len(text), quote))
            yield NamedSecret(name[0], start, position)


def looks_generated(value: str) -> bool:
    """Whether a value looks more like a key than like a word, a number or `chest_of_drawers`."""
    if len(value) < names.SHORTEST_SECRET or not re.search(r"[A-Za-z]", value):
        return False
    if re.search(r"\d", value):
        return True
    return len(value) >= _SHORTEST_WITHOUT_DIGITS and not _SNAKE_CASE_WORDS.fullmatch(value)


def _read_value(text: str, start: int, limit: int, quote: str | None) -> str:
    pattern = _QUOTED_VALUES.get(quote, _VALUE_IN_ESCAPED_QUOTES) if quote else _UNQUOTED_VALUE
    match = pattern.match(text, start, limit)
    assert match, "these patterns also match nothing"
    return match[0] if quote else match[0].rstrip(_CLOSING_PUNCTUATION)


def _is_secret_value(name: str, separator: re.Match[str], value: str) -> bool:
    """Whether a value counts as a secret.

    With a weaker name or separator, it must look more like a secret.
    """
    sign = separator["sign"]
    first_word = re.split(r"""[\s'"&,;()<>{}\[\]]""", value, maxsplit=1)[0]
    is_written_by_program = separator[0] == "=" or (sign and separator["quote"])  # key=X, or "key": "X"
    if is_written_by_program and len(first_word) >= names.shortest_secret(name):
        return names.is_secret(name, first_word)
    if not value or _NOT_A_VALUE.match(value):
        return False
    if names.is_credential(name):
        follows_flag = name.startswith("-") and len(value) >= _SHORTEST_AFTER_FLAG
        return bool(sign) or follows_flag or looks_generated(first_word)
    if sign and value.startswith(HIDDEN):
        return True  # only the start of this value was recognised
    if not sign and name.isalpha() and not name.isupper():
        return False  # prose, such as "the key 00800-TEEsavR23oF is missing"
    return looks_generated(first_word)
