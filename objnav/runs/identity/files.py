"""The files that an agent's settings name, such as its checkpoint or its config.

A setting such as `checkpoint=latest.pt` stays the same when training replaces the file, so a run also holds
a digest of the file's content.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import Any, Collection, Iterator, Mapping, Optional, Tuple

from objnav.core.storage import atomic_write, cache_folder, file_sha256
from objnav.runs.identity.digests import FILE, OUTPUT, digest
from objnav.runs.redaction import Redactor

_WEIGHT_SUFFIXES = (".bin", ".ckpt", ".engine", ".gguf", ".h5", ".onnx", ".pt", ".pth", ".safetensors")
_CONFIG_SUFFIXES = (".cfg", ".ini", ".py", ".toml", ".yaml", ".yml")
_LARGE_BYTES = 1 << 20  # the hash of a larger file is kept in the cache

_Version = Optional[Tuple[int, ...]]  # changes whenever the file does; None if there is no such file


class NamedFiles:
    """The files that settings name. Create this before the agent starts, so that its writes can be detected.

    Weights and configs are always inputs. Any other file counts as an output, such as a log, if it changes
    while the agent runs or did not exist at the start.
    """

    def __init__(self, texts: Mapping[str, str]) -> None:
        """`texts` are the values that may be paths, each under its setting's name."""
        self._paths = {FILE + name: Path(os.path.expanduser(text)).absolute() for name, text in texts.items()}  # noqa: PTH111
        self._first_versions = {name: _version(path) for name, path in self._paths.items()}

    @classmethod
    def in_settings(cls, settings: Mapping[str, Any], credentials: Collection[str] = ()) -> NamedFiles:
        """Find the files that the settings name.

        Secret settings are skipped, because a key's file may change.
        """
        shown = dict(_texts_by_path(Redactor(settings, credentials).settings()))
        return cls({name: text for name, text in _texts_by_path(settings) if shown.get(name) == text})

    def digests(self) -> dict[str, str]:
        """Return digests of every named file, and of the weights in every named folder."""
        return _digests(self._paths)

    def model_digests(self) -> dict[str, str]:
        """Return digests of only the weights and configs."""
        return _digests({name: path for name, path in self._paths.items() if _is_model(path)})

    def outputs(self) -> dict[str, str]:
        """Return the marker `OUTPUT` for each file that the agent has written."""
        found = {}
        for name, path in self._paths.items():
            first = self._first_versions[name]
            may_be_output = first is None or not _is_model(path)
            if may_be_output and _version(path) != first:
                found[name] = OUTPUT
        return found


def _texts_by_path(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value:
        yield path, value
    elif isinstance(value, (Mapping, list)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _texts_by_path(item, f"{path}.{key}" if path else str(key))


def _is_model(path: Path) -> bool:
    return path.suffix.lower() in (*_WEIGHT_SUFFIXES, *_CONFIG_SUFFIXES) or os.path.isdir(path)  # noqa: PTH112


def _files_at(path: Path) -> list[Path]:
    """Return the named file, or the weights in the named folder.

    Most settings are not paths, and give nothing.
    """
    try:
        if path.is_dir():
            return sorted(
                file for file in path.iterdir() if file.suffix in _WEIGHT_SUFFIXES and file.is_file()
            )
        return [path] if path.is_file() else []
    except (OSError, ValueError):  # such as a prompt that is too long to be a file's name
        return []


def _version(path: Path) -> _Version:
    with contextlib.suppress(OSError):
        statuses = [file.stat() for file in _files_at(path)]
        facts = [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in statuses]
        return sum(facts, ()) or None
    return None


def _digests(paths: Mapping[str, Path]) -> dict[str, str]:
    found = {}
    for name, path in paths.items():
        with contextlib.suppress(OSError):  # the agent cannot read such a file either
            hashes = {file.name: _file_digest(file) for file in _files_at(path)}
            if hashes and path.is_dir():
                found[name] = _sha256(hashes)
            elif hashes:
                found[name] = hashes[path.name]
    return found


def _file_digest(file: Path) -> str:
    if file.stat().st_size < _LARGE_BYTES:
        return digest("file", file.read_bytes())
    key = _sha256([str(file.resolve()), _version(file)])
    entry = cache_folder() / "file-hashes" / key
    with contextlib.suppress(OSError, ValueError):
        sha256, checksum = entry.read_text().split()
        if checksum == _sha256([key, sha256]):
            return sha256
    sha256 = file_sha256(file)
    with contextlib.suppress(OSError), atomic_write(entry) as temporary:  # a read-only cache costs only time
        temporary.write_text(f"{sha256} {_sha256([key, sha256])}\n")
    return sha256


def _sha256(document: object) -> str:
    return hashlib.sha256(json.dumps(document).encode()).hexdigest()
