"""Reads a .glb file into unlit triangles in habitat's frame."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from objnav.backends.embedded.basis import UnsupportedBasisError
from objnav.backends.embedded.textures import (
    CLAMP_TO_EDGE,
    NEAREST,
    Atlas,
    decode_texture,
    pack_textures,
    white_texture,
)
from objnav.backends.orientation import Z_UP
from objnav.backends.stage import Part, Stage
from objnav.errors import needs_habitat

MAX_TEXTURE_BYTES = 4 << 30  # of a scene, once decoded

_BARE_SURFACE: dict[str, Any] = {"baseColorFactor": (0.1, 0.1, 0.1, 1)}  # habitat's, where glTF's is white
_WHITE = (1, 1, 1, 1)
_UNFILTERED = {"magFilter": NEAREST, "minFilter": NEAREST, "wrapS": CLAMP_TO_EDGE, "wrapT": CLAMP_TO_EDGE}
_BASIS_EXTENSIONS = ("GOOGLE_texture_basis", "KHR_texture_basisu")  # `extensionsUsed` may not list them
_KTX_SIGNATURE = b"\xabKTX"


class Triangles(NamedTuple):
    corners: np.ndarray  # (N, 3, 3) float32, anticlockwise seen from the front
    uvs: np.ndarray  # (N, 3, 2) float32
    tints: np.ndarray  # (N, 3, 3) uint8: the material's colour times the vertex's
    textures: np.ndarray  # (N,) int32: rows of the atlas's samplers


def load_scene(path: Path, rotation: np.ndarray = Z_UP, *, labels: bool = False) -> tuple[Triangles, Atlas]:
    """With `labels`, the colours stand for instances, and so are neither filtered nor tinted."""
    stage = Stage(path, rotation)
    with stage.reading():
        painter = _Painter(stage, labels)
        triangles = Triangles(*map(np.concatenate, zip(*map(painter.triangles, stage.parts()))))
        if not np.isfinite(triangles.uvs).all():
            raise ValueError("a vertex is not a finite number")
        return triangles, pack_textures(painter.textures)


class _Painter:
    def __init__(self, stage: Stage, labels: bool) -> None:
        self._labels = labels
        self._stage, self._document, self._binary = stage, stage.document, stage.binary
        self.textures = [white_texture()]
        self._texture_rows: dict[int, int] = {}
        self._texture_bytes = 0

    def triangles(self, part: Part) -> Triangles:
        primitive, vertices, indices = part
        attributes, surface = primitive["attributes"], _BARE_SURFACE
        if "material" in primitive:
            surface = self._document["materials"][primitive["material"]].get("pbrMetallicRoughness", {})
        red, green, blue, _ = _WHITE if self._labels else surface.get("baseColorFactor", _WHITE)
        tints = np.full(vertices.shape, (red, green, blue), np.float32)
        if "COLOR_0" in attributes and not (self._labels and "baseColorTexture" in surface):
            tints *= self._binary.accessor(attributes["COLOR_0"], "VEC3", "VEC4")[:, :3]
        uvs, texture = np.zeros((len(vertices), 2), np.float32), 0
        if "baseColorTexture" in surface:
            use = surface["baseColorTexture"]
            texture = self._texture_row(use["index"])
            if "TEXCOORD_0" in attributes:
                uvs[:] = _transformed_uvs(self._binary.accessor(attributes["TEXCOORD_0"], "VEC2"), use)
            if self.textures[texture].codebooks:  # habitat takes Basis's rows from the bottom, flagged or not
                uvs[:, 1] = 1 - uvs[:, 1]
        return Triangles(
            vertices.take(indices, axis=0),
            uvs.take(indices, axis=0),
            np.rint(tints.clip(0, 1) * 255).astype(np.uint8).take(indices, axis=0),
            np.full(len(indices), texture, np.int32),
        )

    def _texture_row(self, index: int) -> int:
        if index not in self._texture_rows:
            texture = self._document["textures"][index]
            extensions = texture.get("extensions", {})
            source = next((extensions[name] for name in _BASIS_EXTENSIONS if name in extensions), texture)[
                "source"
            ]
            sampler = self._document["samplers"][texture["sampler"]] if "sampler" in texture else {}
            try:
                decoded = decode_texture(self._image(source), _UNFILTERED if self._labels else sampler)
            except UnsupportedBasisError as error:
                raise needs_habitat(self._stage.path, str(error)) from None
            except ValueError as error:
                raise ValueError(f"images[{source}] {error}") from error
            self._texture_bytes += sum(level.texels.nbytes for level in decoded.levels)
            if self._texture_bytes > MAX_TEXTURE_BYTES:
                raise ValueError(f"its textures are over the limit of {MAX_TEXTURE_BYTES >> 30} GiB")
            self._texture_rows[index] = len(self.textures)
            self.textures.append(decoded)
        return self._texture_rows[index]

    def _image(self, index: int) -> bytes:
        image = self._document["images"][index]
        if "uri" in image:
            raise needs_habitat(self._stage.path, "data outside its binary chunk")
        encoded = bytes(self._binary.view(image["bufferView"]))
        if encoded.startswith(_KTX_SIGNATURE):
            raise needs_habitat(self._stage.path, "KTX2 textures")
        return encoded


def _transformed_uvs(uvs: np.ndarray, texture_use: dict[str, Any]) -> np.ndarray:
    change = texture_use.get("extensions", {}).get("KHR_texture_transform")
    if change is None:
        return uvs
    sin, cos = math.sin(change.get("rotation", 0)), math.cos(change.get("rotation", 0))
    return (uvs * change.get("scale", 1)) @ np.array([[cos, -sin], [sin, cos]]) + change.get("offset", 0)
