"""Reads a glTF scene into unlit triangles in habitat's frame."""

from __future__ import annotations

import enum
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from objnav.benchmarks.tasks.settings import HABITAT_017, HABITAT_024, HabitatRelease
from objnav.core.errors import needs_habitat
from objnav.sim.backends.embedded.basis import UnsupportedBasisError
from objnav.sim.backends.embedded.textures import (
    CLAMP_TO_EDGE,
    NEAREST,
    TextureAtlas,
    UnsupportedImageError,
    decode_texture,
    pack_textures,
    white_texture,
)
from objnav.sim.scenes.glb import reading_scene
from objnav.sim.scenes.habitat_limits import check_textures
from objnav.sim.scenes.materials import WHITE, MaterialLook, image_index, read_surface
from objnav.sim.scenes.orientation import Z_UP
from objnav.sim.scenes.stage import Part, Stage

MAX_TEXTURE_BYTES = 4 << 30  # of a scene, once decoded
UNTEXTURED = 0  # the atlas's first texture, which is white

_UNFILTERED = {"magFilter": NEAREST, "minFilter": NEAREST, "wrapS": CLAMP_TO_EDGE, "wrapT": CLAMP_TO_EDGE}
_UNSIGNED_BYTE, _UNSIGNED_SHORT, _FLOAT = 5121, 5123, 5126


class Surfaces(enum.Enum):
    """What a scene's surfaces show."""

    COLOURS = enum.auto()  # as habitat shows them
    LABELS = enum.auto()  # colours that identify instances, and so must stay exact
    BLANK = enum.auto()  # white, for depth alone; no material or texture is read


class Triangles(NamedTuple):
    corners: np.ndarray  # (N, 3, 3) float32, anticlockwise seen from the front
    uvs: np.ndarray  # (N, 3, 2) float32
    tints: np.ndarray  # (N, 3, 3) uint8: the material's colour times the vertex's
    textures: np.ndarray  # (N,) int32: rows of the atlas's samplers


def load_scene(
    path: Path,
    rotation: np.ndarray = Z_UP,
    habitat: HabitatRelease = HABITAT_024,
    surfaces: Surfaces = Surfaces.COLOURS,
) -> tuple[Triangles, TextureAtlas]:
    stage = Stage(path, rotation, habitat)
    if surfaces is Surfaces.BLANK:
        return _blank(stage.geometry()[0]), pack_textures([white_texture()])
    with reading_scene(path):
        check_textures(path, stage.document, stage.binary, habitat)
        painter = _Painter(stage, habitat, labels=surfaces is Surfaces.LABELS)
        triangles = Triangles(*map(np.concatenate, zip(*map(painter.triangles, stage.parts()))))
        if not np.isfinite(triangles.uvs).all():
            raise ValueError("a vertex is not a finite number")
        return triangles, pack_textures(painter.textures)


def _blank(corners: np.ndarray) -> Triangles:
    count = len(corners)
    uvs, tints = np.zeros((count, 3, 2), np.float32), np.full((count, 3, 3), 255, np.uint8)
    return Triangles(corners, uvs, tints, np.full(count, UNTEXTURED, np.int32))


class _Painter:
    def __init__(self, stage: Stage, habitat: HabitatRelease, labels: bool) -> None:
        self._habitat, self._labels = habitat, labels
        self._stage, self._document, self._binary = stage, stage.document, stage.binary
        self.textures = [white_texture()]
        self._texture_rows: dict[int, int] = {}
        self._texture_bytes = 0

    def triangles(self, part: Part) -> Triangles:
        primitive, vertices, indices = part
        attributes = primitive["attributes"]
        surface = read_surface(self._document, primitive, self._habitat)
        tints = self._tints(attributes, surface, len(vertices))
        uvs, texture = np.zeros((len(vertices), 2), np.float32), UNTEXTURED
        if surface.texture is not None:
            texture = self._texture_row(surface.texture)
            uvs[:] = _transform_uvs(self._uvs(attributes), surface.uv_transform)
            if self.textures[texture].codebooks:  # habitat takes Basis's rows from the bottom, flagged or not
                uvs[:, 1] = 1 - uvs[:, 1]
        return Triangles(
            vertices.take(indices, axis=0),
            uvs.take(indices, axis=0),
            np.rint(tints.clip(0, 1) * 255).astype(np.uint8).take(indices, axis=0),
            np.full(len(indices), texture, np.int32),
        )

    def _tints(self, attributes: dict[str, int], surface: MaterialLook, count: int) -> np.ndarray:
        red, green, blue, _ = WHITE if self._labels else surface.colour
        tints = np.full((count, 3), (red, green, blue), np.float32)
        colours = _first_set(attributes, "COLOR_")
        is_textured = surface.texture is not None
        if colours is not None and self._habitat != HABITAT_017 and not (self._labels and is_textured):
            tints *= self._binary.accessor(colours, "VEC3", "VEC4")[:, :3]
        if tints.max(initial=0) > 1.001 and (is_textured or colours is not None):
            raise needs_habitat(self._stage.path, "colours brighter than white")
        return tints

    def _uvs(self, attributes: dict[str, int]) -> np.ndarray:
        index = _first_set(attributes, "TEXCOORD_")
        if index is None:
            return np.array([[0.0, 1.0]])  # OpenGL's origin
        accessor = self._document["accessors"][index]
        is_fraction = accessor.get("normalized") and accessor["componentType"] in (
            _UNSIGNED_BYTE,
            _UNSIGNED_SHORT,
        )
        if self._habitat == HABITAT_017 and accessor["componentType"] != _FLOAT and not is_fraction:
            raise needs_habitat(self._stage.path, "quantized texture coordinates")
        return self._binary.accessor(index, "VEC2")

    def _texture_row(self, index: int) -> int:
        if index not in self._texture_rows:
            texture = self._document["textures"][index]
            source = image_index(texture, self._habitat)
            assert source is not None, "`check_textures` refuses a texture without an image"
            sampler = self._document["samplers"][texture["sampler"]] if "sampler" in texture else {}
            encoded = bytes(self._binary.image(source))
            try:
                decoded = decode_texture(encoded, _UNFILTERED if self._labels else sampler, self._habitat)
            except (UnsupportedBasisError, UnsupportedImageError) as error:
                raise needs_habitat(self._stage.path, str(error)) from None
            except ValueError as error:
                raise ValueError(f"images[{source}] {error}") from error
            self._texture_bytes += 4 * decoded.packed_size
            if self._texture_bytes > MAX_TEXTURE_BYTES:
                raise ValueError(f"its textures are over the limit of {MAX_TEXTURE_BYTES >> 30} GiB")
            self._texture_rows[index] = len(self.textures)
            self.textures.append(decoded)
        return self._texture_rows[index]


def _first_set(attributes: dict[str, int], prefix: str) -> int | None:
    """Habitat uses a mesh's first set of colours or texture coordinates, whichever the material names."""
    names = sorted(name for name in attributes if name.startswith(prefix))
    return attributes[names[0]] if names else None


def _transform_uvs(uvs: np.ndarray, change: dict[str, Any] | None) -> np.ndarray:
    if change is None:
        return uvs
    sin, cos = math.sin(change.get("rotation", 0)), math.cos(change.get("rotation", 0))
    return (uvs * change.get("scale", 1)) @ np.array([[cos, -sin], [sin, cos]]) + change.get("offset", 0)
