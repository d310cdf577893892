"""Compares the commands that added to a run, when the user's own script controls the loop.

objnav cannot refuse such a command before it has played, so the run is labelled with the differences.
"""

from __future__ import annotations

import contextlib
import re
import shlex
from pathlib import PurePath
from typing import Iterator, Sequence

from objnav.runs.identity.digests import FILE, OUTPUT
from objnav.runs.schema import Launch

THE_SCRIPT = "the script"  # among the differences between launches

# An argument says nothing about the method if its name has one of these words...
_PLACEMENT_WORDS = re.compile(
    r"(gpu|cuda|device|rank|node|port|worker|job|proc|process|processe|nproc|thread|env|environment"
    r"|shard|part|chunk|split|scene|episode|ep|start|begin|end|first|last|from|to|offset|skip|limit|range"
    r"|index|idx|resume|out|output|log|dump|result|save|video|tensorboard|tb|exp|experiment|verbose)s?"
)
# ...and no others but these.
_FILLER_WORDS = re.compile(
    r"(id|n|num|number|count|total|max|of|per|l|r|dir|folder|path|file|list|name|location"
    r"|visible|local|master|torch|sim|simulator|sem|content|test|eval)s?"
)
_PLACEMENT_VALUE = re.compile(r"(cuda:)?\d+([-:,/]\d+)*")  # of an argument without a name
_OPTION = re.compile(r"--?[A-Za-z].*")
_ASSIGNMENT = re.compile(r"\+{0,2}([\w.-]+)=(.*)", re.DOTALL)
_CONFIG_KEY = re.compile(r"[A-Z][A-Z\d]*([_.][A-Z\d]+)+")  # as in `EVAL.SPLIT val`
_PYTHON = re.compile(r"python[\d.]*")
_SHELLS = ("sh", "bash", "zsh")


def words_of(command: Sequence[str]) -> list[str]:
    """Split a command into words, including the words inside `bash -c "..."`."""
    if len(command) >= 3 and PurePath(command[0]).name in _SHELLS and re.fullmatch(r"-\w*c", command[1]):
        with contextlib.suppress(ValueError):  # its quotes do not pair up
            return [*shlex.split(command[2]), *command[3:]]
    return list(command)


def script_in(command: Sequence[str]) -> str | None:
    return next((word for word in words_of(command) if re.fullmatch(r"[^=]+\.(py|sh)", word)), None)


def method_arguments(command: Sequence[str]) -> dict[str, str]:
    """Return the arguments by name, except those that choose a part of the episodes, a GPU or an output path.

    The interpreter and the script are left out too. An argument without a name is called "argument N".
    """
    script = script_in(command)
    words = [
        word for word in words_of(command) if word != script and not _PYTHON.fullmatch(PurePath(word).name)
    ]
    arguments: dict[str, str] = {}
    unnamed = 0
    for name, values in _group_arguments(words):
        value = " ".join(values)
        if name is None and not _PLACEMENT_VALUE.fullmatch(value):
            unnamed += 1
            arguments[f"argument {unnamed}"] = value
        elif name is not None and not _is_placement(name):
            arguments[name] = f"{arguments[name]} {value}" if name in arguments else value
    return arguments


def launch_differences(launches: Sequence[Launch]) -> list[str]:
    """Name everything that differs between these launches, such as "--ckpt" or "module policy"."""
    found = []
    if len({launch.get("script_sha256") for launch in launches} - {None}) > 1:
        found.append(THE_SCRIPT)

    all_digests = [launch.get("digests", {}) for launch in launches]
    same_content = set()
    for name in sorted(set().union(*all_digests)):
        values = [digests[name] for digests in all_digests if name in digests]
        if OUTPUT in values:
            continue
        if len(set(values)) > 1:
            found.append(name[len(FILE) :] if name.startswith(FILE) else name)
        elif len(values) == sum("arguments" in launch for launch in launches):
            same_content.add(name)

    all_arguments = [launch["arguments"] for launch in launches if "arguments" in launch]
    for name in sorted(set().union(*all_arguments)):
        is_moved_file = FILE + name in same_content
        if len({arguments.get(name) for arguments in all_arguments}) > 1 and not is_moved_file:
            found.append(name)
    return list(dict.fromkeys(found))


def _group_arguments(words: Sequence[str]) -> Iterator[tuple[str | None, list[str]]]:
    """Yield each name with its values. Understands `--name A B`, `--name=A`, `name=A` and `CONFIG.KEY A`."""
    name: str | None = None
    values: list[str] = []
    for word in words:
        assignment = _ASSIGNMENT.fullmatch(word)
        begins_argument = assignment or _OPTION.fullmatch(word) or _CONFIG_KEY.fullmatch(word)
        if name is not None and not begins_argument:
            values.append(word)
            continue
        if name is not None:
            yield name, values
        name, values = None, []
        if assignment:
            yield assignment[1], [assignment[2]]
        elif begins_argument:
            name = word
        else:
            yield None, [word]
    if name is not None:
        yield name, values


def _is_placement(name: str) -> bool:
    words = re.findall(r"[a-z]+", name.rpartition(".")[2].lower())
    deciding = [word for word in words if not _FILLER_WORDS.fullmatch(word)]
    return bool(deciding) and all(_PLACEMENT_WORDS.fullmatch(word) for word in deciding)
