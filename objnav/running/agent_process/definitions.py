"""Describes classes and functions that have no file to hash, such as those in a notebook.

A pickle cannot be used, because it differs between kernels. A description contains the code and the data that
the code names, but no file name, line number or address.
"""

from __future__ import annotations

import argparse
import dataclasses
import dis
import enum
import functools
import hashlib
import re
import sys
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Iterator

import numpy as np

from objnav.runs.identity.digests import DEFINITION, digest
from objnav.runs.redaction import HIDDEN, credentials_in_environment

_LITERALS = (type(None), bool, int, float, complex, str, bytes, range, enum.Enum, PurePath, np.generic)
_WRAPPERS: dict[type, tuple[str, ...]] = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    MethodType: ("__func__", "__self__"),
    property: ("fget", "fset"),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    functools._lru_cache_wrapper: ("__wrapped__",),
    re.Pattern: ("pattern", "flags"),
}
_HEAP_TYPE = 1 << 9  # the flag that built-in types lack


def definition_digests(*roots: object) -> dict[str, str]:
    """Hash each class, method and function that `roots` refer to, and each variable that they read."""
    scout = _Describer(None)
    scout.describe(roots)
    describer = _Describer(scout.names_in_code)
    describer.describe(roots)
    return {
        DEFINITION + name: digest(name, "\n".join(sorted(texts)).encode(errors="backslashreplace"))
        for name, texts in sorted(describer.definitions.items())
    }


class _Describer:
    def __init__(self, attributes: set[str] | None) -> None:
        """Only these attributes of an object are described, so that a script's `args.shard` may differ."""
        self._attributes = attributes
        self._credentials = credentials_in_environment()
        self.names_in_code: set[str] = set()
        self.definitions: dict[str, set[str]] = {}  # lambdas and wrappers share names
        self._met: set[int] = set()  # classes and functions
        self._open: set[int] = set()  # the data being described, which may hold itself

    def describe(self, value: Any) -> str:
        if isinstance(value, str) and value.strip() in self._credentials:
            return HIDDEN
        if isinstance(value, _LITERALS):
            return repr(value)
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, (type, FunctionType)):
            if id(value) not in self._met and not _is_importable(value):
                self._met.add(id(value))
                text = self._class(value) if isinstance(value, type) else self._function(value)
                self._define(value.__qualname__, text)
            return f"{value.__module__}.{value.__qualname__}"
        if id(value) in self._open:
            return "..."
        self._open.add(id(value))
        text = f"{self.describe(type(value))}({', '.join(self._contents(value))})"
        self._open.remove(id(value))
        return text

    def _contents(self, value: Any) -> list[str]:
        if isinstance(value, CodeType):
            self.names_in_code.update(value.co_names)
            return [f"{name} {self.describe(operand)}" for name, operand in _instructions(value)]
        if isinstance(value, dict):
            return [f"{self.describe(key)}: {self.describe(item)}" for key, item in value.items()]
        if isinstance(value, (set, frozenset)):
            return sorted(map(self.describe, value))
        if isinstance(value, (list, tuple)):
            return list(map(self.describe, value))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [str(value.dtype), str(value.shape), hashlib.sha256(value.tobytes()).hexdigest()]
        if type(value) in _WRAPPERS:
            return [self.describe(getattr(value, name)) for name in _WRAPPERS[type(value)]]
        is_record = isinstance(value, (SimpleNamespace, argparse.Namespace)) or dataclasses.is_dataclass(
            value
        )
        if _is_importable(type(value)) and not is_record:
            return []  # such as a model, which is known by its type alone
        return [
            f"{name}={self.describe(item)}"
            for name, item in getattr(value, "__dict__", {}).items()
            if self._attributes is None or name in self._attributes
        ]

    def _class(self, kind: type) -> str:
        members = {
            name: self.describe(member)
            for name, member in vars(kind).items()
            if isinstance(member, FunctionType) or not re.fullmatch(r"__\w+__|_abc_impl", name)
        }
        return f"{self.describe(kind.__bases__)} {sorted(members.items())}"

    def _function(self, function: FunctionType) -> str:
        for name in set(_globals_read(function.__code__)) & function.__globals__.keys():
            value = function.__globals__[name]
            text = self.describe(value)
            if getattr(value, "__qualname__", None) != name:
                self._define(name, text)
        cells = [_held_by(cell) for cell in function.__closure__ or ()]
        return self.describe([function.__code__, function.__defaults__, function.__kwdefaults__, cells])

    def _define(self, name: str, text: str) -> None:
        self.definitions.setdefault(name, set()).add(text)


def _is_importable(definition: Any) -> bool:
    """Whether a worker can import the object. If so, the hash of its module's file covers it."""
    if isinstance(definition, type) and not definition.__flags__ & _HEAP_TYPE:
        return True
    found: Any = sys.modules.get(definition.__module__)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition and definition.__module__ != "__main__"


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Describe bytecode with its constants by value, because adding a docstring changes their indices."""
    for step in dis.get_instructions(code):
        yield step.opname, code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval


def _globals_read(code: CodeType) -> Iterator[str]:
    for name, operand in _instructions(code):
        if name in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield operand
        elif isinstance(operand, CodeType):
            yield from _globals_read(operand)


def _held_by(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # nothing has been assigned to it yet
        return None
