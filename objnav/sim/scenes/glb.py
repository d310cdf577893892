"""Reads a glTF scene (.glb or .gltf), and checks that its structure is valid."""

from __future__ import annotations

import base64
import contextlib
import json
import struct
from pathlib import Path
from typing import Any, BinaryIO, Iterator, NamedTuple
from urllib.parse import unquote

import numpy as np

from objnav.core.errors import DataError

MAX_JSON_BYTES = 64 << 20
MAX_GLTF_BYTES = 1 << 30  # a .gltf may hold its buffers and images as text
COMPONENT_FORMATS = {5120: "<b", 5121: "<B", 5122: "<h", 5123: "<H", 5125: "<I", 5126: "<f"}
COMPONENT_COUNTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
# What walking a document of the wrong shape raises.
SHAPE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)

_HEADER = struct.Struct("<4sIII4s")  # magic, version, file length, then the first chunk's length and type
_CHUNK_HEADER = struct.Struct("<I4s")
# Where a document holds an index, and the list that it points into. A * stands for every member.
_REFERENCES = {
    "scene": "scenes",
    "scenes.*.nodes.*": "nodes",
    "nodes.*.children.*": "nodes",
    "nodes.*.mesh": "meshes",
    "meshes.*.primitives.*.attributes.*": "accessors",
    "meshes.*.primitives.*.indices": "accessors",
    "meshes.*.primitives.*.material": "materials",
    "materials.*.pbrMetallicRoughness.baseColorTexture.index": "textures",
    "materials.*.extensions.KHR_materials_pbrSpecularGlossiness.diffuseTexture.index": "textures",
    "textures.*.sampler": "samplers",
    "textures.*.source": "images",
    "textures.*.extensions.*.source": "images",
    "images.*.bufferView": "bufferViews",
    "accessors.*.bufferView": "bufferViews",
    "bufferViews.*.buffer": "buffers",
}


class Glb(NamedTuple):
    document: dict[str, Any]
    binary_offset: int  # where the binary chunk starts in the file, if it has one


class Binary:
    """A scene's buffers and images, wherever they are stored. Use it inside `reading_scene`."""

    def __init__(self, path: Path, glb: Glb) -> None:
        self._path = path
        self._document, self._binary_offset = glb
        self._buffers: dict[int, memoryview] = {}

    def view(self, index: int) -> memoryview:
        view = self._document["bufferViews"][index]
        return self._buffer(view["buffer"])[view.get("byteOffset", 0) :][: view["byteLength"]]

    def image(self, index: int) -> memoryview:
        image = self._document["images"][index]
        return self._read_uri(image) if "uri" in image else self.view(image["bufferView"])

    def accessor(self, index: int, *types: str) -> np.ndarray:
        accessor = self._document["accessors"][index]
        if accessor["type"] not in types:
            raise ValueError(f"accessors[{index}] is {accessor['type']} where {types[0]} is needed")
        dtype = np.dtype(COMPONENT_FORMATS[accessor["componentType"]])
        width = COMPONENT_COUNTS[accessor["type"]]
        stride = self._document["bufferViews"][accessor["bufferView"]].get("byteStride")
        values: np.ndarray = np.ndarray(
            (accessor["count"], width),
            dtype,
            buffer=self.view(accessor["bufferView"]),
            offset=accessor.get("byteOffset", 0),
            strides=(stride or width * dtype.itemsize, dtype.itemsize),
        )
        return np.maximum(values / np.iinfo(dtype).max, -1) if accessor.get("normalized") else values

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = self._document["buffers"][index]
            if index == 0 and "uri" not in buffer:
                content = memoryview(self._path.read_bytes())[self._binary_offset :]
            else:
                content = self._read_uri(buffer)
            if len(content) < buffer["byteLength"]:
                raise ValueError(f"buffers[{index}] is cut short")
            self._buffers[index] = content
        return self._buffers[index]

    def _read_uri(self, entry: dict[str, Any]) -> memoryview:
        file = linked_file(self._path, entry)
        if file is None:
            return memoryview(base64.b64decode(entry["uri"].partition(",")[2]))
        if not file.is_file():
            raise ValueError(f"it needs the file {entry['uri']!r}, which is missing")
        return memoryview(file.read_bytes())


def linked_file(scene: Path, entry: dict[str, Any]) -> Path | None:
    """The file that holds a buffer or an image, or None if the scene's own file holds it."""
    if "uri" not in entry or entry["uri"].startswith("data:"):
        return None
    return scene.parent / unquote(str(entry["uri"]))


def primitives_of(document: dict[str, Any]) -> list[dict[str, Any]]:
    return [primitive for mesh in document["meshes"] for primitive in mesh["primitives"]]


def read_glb(path: Path) -> Glb:
    """The file's JSON, in which every index exists and every accessor lies within its buffer."""
    with reading_scene(path), path.open("rb") as file:
        size = path.stat().st_size
        if path.suffix.lower() == ".gltf" and not file.peek().startswith(b"glTF"):
            document, binary_length = _read_text_document(file, size), 0
        else:
            document = _read_document(file, size)
            binary_length = _read_binary_length(file, size)
        if not document.get("meshes") or not all(mesh["primitives"] for mesh in document["meshes"]):
            raise ValueError("it has no meshes, or an empty one")
        _check_references(document)
        _check_hierarchy(document)
        _check_ranges(document, binary_length)
        return Glb(document, file.tell())


@contextlib.contextmanager
def reading_scene(path: Path) -> Iterator[None]:
    """Turns errors inside the block into a `DataError` that names the scene."""
    try:
        with np.errstate(all="ignore"):  # numbers that overflow are refused by name instead
            yield
    except OSError as error:
        raise _unreadable_scene(path, error) from error
    except SHAPE_ERRORS as error:
        raise _damaged_scene(path, error) from error


def _unreadable_scene(path: Path, error: OSError) -> DataError:
    return DataError(
        f"Cannot read the scene {path}: {error.strerror}. Check the path, or stage it with objnav-stage."
    )


def _damaged_scene(path: Path, error: Exception) -> DataError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    return DataError(f"Cannot load the scene {path}: {cause[:200]}. Stage or export the file again.")


def _read_document(file: BinaryIO, size: int) -> dict[str, Any]:
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(b"glTF"):
        raise ValueError("it is not a binary glTF (.glb) file")
    _, version, length, json_length, kind = _HEADER.unpack(header)
    if version != 2:
        raise ValueError(f"it is glTF version {version}, and only version 2 can be read")
    if length != size:
        raise ValueError(f"it should have {length:,} bytes but has {size:,}")
    if kind != b"JSON" or _HEADER.size + json_length > size:
        raise ValueError("its JSON chunk is missing or cut short")
    if json_length > MAX_JSON_BYTES:
        raise ValueError(f"its JSON chunk is over the limit of {MAX_JSON_BYTES >> 20} MiB")
    try:
        return json.loads(file.read(json_length))
    except ValueError as error:
        raise ValueError(f"its JSON chunk does not parse ({error})") from error


def _read_text_document(file: BinaryIO, size: int) -> dict[str, Any]:
    if size > MAX_GLTF_BYTES:
        raise ValueError(f"it is over the limit of {MAX_GLTF_BYTES >> 30} GiB for a .gltf file")
    try:
        return json.load(file)
    except ValueError as error:
        raise ValueError(f"its JSON does not parse ({error})") from error


def _read_binary_length(file: BinaryIO, size: int) -> int:
    header = file.read(_CHUNK_HEADER.size)
    if len(header) < _CHUNK_HEADER.size:
        return 0
    length, kind = _CHUNK_HEADER.unpack(header)
    if file.tell() + length > size:
        raise ValueError("its binary chunk is cut short")
    return length if kind == b"BIN\0" else 0


def _find(value: Any, steps: list[str]) -> Iterator[Any]:
    if not steps:
        yield value
    elif steps[0] == "*":
        for member in value.values() if isinstance(value, dict) else value:
            yield from _find(member, steps[1:])
    elif steps[0] in value:
        yield from _find(value[steps[0]], steps[1:])


def _check_references(document: dict[str, Any]) -> None:
    for place, target in _REFERENCES.items():
        count = len(document.get(target, ()))
        for index in _find(document, place.split(".")):
            if type(index) is not int or not 0 <= index < count:
                raise ValueError(f"it refers to {target}[{index!r}], which does not exist")


def _check_hierarchy(document: dict[str, Any]) -> None:
    """Check that each node has at most one parent and roots have none, so that no traversal loops."""
    children = list(_find(document, ["nodes", "*", "children", "*"]))
    roots = set(_find(document, ["scenes", "*", "nodes", "*"]))
    if len(set(children)) < len(children) or not roots.isdisjoint(children):
        raise ValueError("its nodes do not form a tree")


def _size(entry: dict[str, Any], key: str, default: int | None = None) -> int:
    value = entry.get(key, default)
    if type(value) is not int or value < 0:
        raise ValueError(f"a {key} is {value!r}, not a whole number")
    return value


def _check_ranges(document: dict[str, Any], binary_length: int) -> None:
    buffers, views = document.get("buffers", ()), document.get("bufferViews", ())
    if buffers and "uri" not in buffers[0] and _size(buffers[0], "byteLength") > binary_length:
        raise ValueError("its binary chunk is missing or shorter than its buffer")
    for index, view in enumerate(views):
        end = _size(view, "byteOffset", 0) + _size(view, "byteLength")
        if end > _size(buffers[view["buffer"]], "byteLength"):
            raise ValueError(f"bufferViews[{index}] runs past the end of its buffer")
    for index, accessor in enumerate(document.get("accessors", ())):
        if accessor["componentType"] not in COMPONENT_FORMATS or accessor["type"] not in COMPONENT_COUNTS:
            raise ValueError(f"accessors[{index}] has an unknown type")
        if "bufferView" not in accessor:  # sparse or Draco-compressed
            continue
        view = views[accessor["bufferView"]]
        width = (
            struct.calcsize(COMPONENT_FORMATS[accessor["componentType"]]) * COMPONENT_COUNTS[accessor["type"]]
        )
        stride = _size(view, "byteStride", 0) or width
        end = _size(accessor, "byteOffset", 0) + (_size(accessor, "count") - 1) * stride + width
        if stride < width or end > view["byteLength"]:
            raise ValueError(f"accessors[{index}] does not fit its buffer view")
