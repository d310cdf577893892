"""Finds secrets in a command line, whichever library parses it."""

from __future__ import annotations

import re
import shlex
from typing import Collection, Iterator, NamedTuple, Sequence

from objnav.runs.redaction import names
from objnav.runs.redaction.text import HIDDEN

# `--name=`, `NAME=` or hydra's `+llm.name=`. One may follow another, as in `--set=llm.name=`.
_ASSIGNED_NAME = re.compile(r"[+~]*([\w./@:-]+)=")
_OPTION_NAME = re.compile(r"[\w-]+(\.[\w-]+)*")
_FLAG = re.compile(r"--[a-z][a-z\d_.-]*(=|$)|-[a-z]$")
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,3}c")  # of a shell, as in `bash -lc SCRIPT`
_CREDENTIAL_FLAG = "--credential"  # objnav's own, whose value is the name of a setting
_SIGNS = ("=", ":", ":=", "=>")  # which may stand between a name and its value
_SHELL_WORD = re.compile(r"""(?:[^\s'"\\;&|]+|\\.|'[^']*'?|"(?:[^"\\]|\\.)*"?)+""")


class SecretArgument(NamedTuple):
    position: int  # among the arguments
    name: str
    value: str  # the whole argument, or its end


def hide_in_command(arguments: Sequence[str], secret_names: Collection[str] = ()) -> list[str]:
    """Hide the values of options that are named like secrets, or are among `secret_names`."""
    shown = list(arguments)
    for secret in secret_arguments(arguments, secret_names):
        shown[secret.position] = arguments[secret.position].removesuffix(secret.value) + HIDDEN
    return [_hide_in_script(argument, secret_names) for argument in shown]


def secret_arguments(
    arguments: Sequence[str], secret_names: Collection[str] = ()
) -> Iterator[SecretArgument]:
    """The values in `--name VALUE`, `-name VALUE`, yacs's `LLM.NAME VALUE` and every kind of `NAME=VALUE`."""
    option = ""  # the option that this argument may be a value of
    for position, argument in enumerate(arguments):
        if argument in _SIGNS:
            continue
        is_value = is_option_name(option) and not _FLAG.match(argument)
        if is_value and _is_secret(option, argument, secret_names):
            yield SecretArgument(position, option, argument)
            takes_several = option.startswith("--") and option.endswith("s")  # as in `--api-keys A B`
            if not takes_several:
                option = ""
            continue
        is_script = _SCRIPT_FLAG.fullmatch(option) and " " in argument
        if not is_script:
            yield from _assigned_secret(position, argument, secret_names)
        if option == _CREDENTIAL_FLAG or argument.startswith(f"{_CREDENTIAL_FLAG}="):
            option = ""
        else:
            option = re.sub(r"^--[\w-]+=", "", argument)  # as in `--opts=LLM.API_KEY VALUE`


def is_option_name(argument: str) -> bool:
    """Whether the next argument can be this argument's value.

    A plain word such as `key` is itself a value.
    """
    if argument == _CREDENTIAL_FLAG or not _OPTION_NAME.fullmatch(argument):
        return False
    return not argument.isalpha() or argument.isupper() or names.is_credential(argument)


def _is_secret(name: str, value: str, secret_names: Collection[str]) -> bool:
    return name.lstrip("-") in secret_names or names.is_secret(name, value)


def _assigned_secret(position: int, argument: str, secret_names: Collection[str]) -> Iterator[SecretArgument]:
    start = 0
    for _ in range(2):
        assignment = _ASSIGNED_NAME.match(argument, start)
        if not assignment or assignment[1] == _CREDENTIAL_FLAG:
            return
        name, start = assignment[1], assignment.end()
        if _is_secret(name, argument[start:], secret_names):
            yield SecretArgument(position, name, argument[start:])
            return


def _hide_in_script(argument: str, secret_names: Collection[str]) -> str:
    """Hide secrets in an argument that is itself a command line.

    Words without a secret keep their quoting.
    """
    matches = list(_SHELL_WORD.finditer(argument))
    if len(matches) < 2:
        return argument
    words = [_unquote(match[0]) for match in matches]
    pieces, position = [], 0
    for match, word, shown in zip(matches, words, hide_in_command(words, secret_names)):
        if shown != word:
            pieces += [argument[position : match.start()], shlex.quote(shown) if " " in shown else shown]
            position = match.end()
    return "".join([*pieces, argument[position:]])


def _unquote(word: str) -> str:
    try:
        return "".join(shlex.split(word))
    except ValueError:  # an apostrophe, or another quote that is never closed
        return word
