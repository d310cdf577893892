"""Writes a house's files. Nothing is compressed, because zlib's builds produce different bytes."""

from __future__ import annotations

import json
import struct
import zlib
from collections import defaultdict
from typing import Any, Sequence, cast

import numpy as np

from objnav.houses.mesh import Mesh, Thing

_BLOCK_BYTES = 0xFFFF  # the most that deflate stores in one
_COMPONENT_TYPES = {"uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}


def scene_glb(shaded: Sequence[tuple[Mesh, np.ndarray]]) -> bytes:
    """Build the scene from meshes and their vertex colours, which are from 0 to 1."""
    by_texture = defaultdict(list)
    for mesh, colours in shaded:
        by_texture[mesh.paint.texture].append((mesh, np.rint(colours * 255)))
    glb = GlbBuilder(nodes=[{"mesh": 0}], meshes=[{"primitives": []}], materials=[], textures=[], images=[])
    for texture, group in by_texture.items():
        meshes, colours = zip(*group)
        uvs = np.concatenate([mesh.uvs for mesh in meshes]) if texture else None
        _add_primitive(glb, meshes, np.concatenate(colours), uvs, _add_material(glb, texture))
    return bytes(glb)


def semantics(things: Sequence[Thing]) -> tuple[bytes, bytes]:
    """Build the semantic mesh and table.

    As in HM3D, an instance's colour is in a texture, its vertices and a row.
    """
    glb = GlbBuilder(nodes=[{"mesh": 0}], meshes=[{"primitives": []}], materials=[], textures=[], images=[])
    codes = [(number * 0x9E3779 % 0x1000000).to_bytes(3, "big") for number in range(1, len(things) + 1)]
    colours = np.array(list(map(list, codes)))
    palette = np.pad(colours, ((0, -len(colours) % 4), (0, 0)))  # habitat crashes on rows of other lengths
    material = _add_material(glb, png(palette[None] / 255))
    rows = ["HM3D Semantic Annotations"]
    for index, thing in enumerate(things):
        count = len(thing.vertices)
        uvs = np.tile([(index + 0.5) / len(palette), 0.5], (count, 1))
        _add_primitive(glb, thing.meshes, np.tile(colours[index], (count, 1)), uvs, material)
        rows.append(f'{index + 1},{codes[index].hex().upper()},"{thing.category}",{thing.room}')
    return bytes(glb), "\n".join([*rows, ""]).encode()


def png(pixels: np.ndarray) -> bytes:
    """Encode a PNG from RGB values between 0 and 1."""
    height, width, _ = pixels.shape
    # Each row begins with a 0, which means that it has no filter.
    rows = np.pad(np.rint(pixels.clip(0, 1) * 255).reshape(height, -1), ((0, 0), (1, 0)))
    data = rows.astype(np.uint8).tobytes()
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT\x78\x01" + _stored(data) + struct.pack(">I", zlib.adler32(data)),
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def json_gz(document: object) -> bytes:
    data = json.dumps(document, separators=(",", ":")).encode()
    return (
        b"\x1f\x8b\x08" + bytes(6) + b"\xff" + _stored(data) + struct.pack("<II", zlib.crc32(data), len(data))
    )


def _stored(data: bytes) -> bytes:
    """Wrap data in deflate's uncompressed blocks, followed by an empty final block."""
    blocks = [*(data[at : at + _BLOCK_BYTES] for at in range(0, len(data), _BLOCK_BYTES)), b""]
    return b"".join(struct.pack("<BHH", not each, len(each), len(each) ^ 0xFFFF) + each for each in blocks)


def _add_material(glb: GlbBuilder, texture: bytes | None) -> int:
    document, surface = glb.document, cast("dict[str, Any]", {"metallicFactor": 0})
    if texture:
        surface["baseColorTexture"] = {"index": len(document["textures"])}
        document["textures"].append({"source": len(document["images"])})
        kind = "png" if texture.startswith(b"\x89PNG") else "jpeg"
        document["images"].append({"bufferView": glb.add_view(texture), "mimeType": f"image/{kind}"})
    document["materials"].append({"pbrMetallicRoughness": surface})
    return len(document["materials"]) - 1


def _add_primitive(
    glb: GlbBuilder, meshes: Sequence[Mesh], colours: np.ndarray, uvs: np.ndarray | None, material: int
) -> None:
    x, y, z = np.concatenate([mesh.vertices for mesh in meshes]).T
    # In the file, Z is up. Adding 0 turns -0.0 into 0.0.
    positions = np.stack([x, -z, y], axis=1).astype(np.float32) + np.float32(0)
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts)])
    opaque = np.pad(colours, ((0, 0), (0, 1)), constant_values=255).astype(np.uint8)
    attributes = {
        "POSITION": glb.add(
            positions, min=positions.min(axis=0).tolist(), max=positions.max(axis=0).tolist()
        ),
        "COLOR_0": glb.add(opaque, normalized=True),
    }
    if uvs is not None:
        attributes["TEXCOORD_0"] = glb.add(uvs.astype(np.float32))
    indices = glb.add(faces.astype(np.uint16 if len(positions) < 0xFFFF else np.uint32).ravel())
    glb.document["meshes"][0]["primitives"].append(
        {"attributes": attributes, "indices": indices, "material": material}
    )


class GlbBuilder:
    """Writes a .glb file exactly as it is described."""

    def __init__(self, **members: Any) -> None:
        self.binary = bytearray()
        self.document: dict[str, Any] = {
            "asset": {"version": "2.0"},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
            **members,
            "accessors": [],
            "bufferViews": [],
            "buffers": [{"byteLength": 0}],
        }

    def add(self, values: np.ndarray, **fields: Any) -> int:
        """Stores an array, and returns its accessor's index."""
        self.document["accessors"].append(
            {
                "bufferView": self.add_view(values.tobytes()),
                "componentType": _COMPONENT_TYPES[values.dtype.name],
                "type": "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}",
                "count": len(values),
                **fields,
            }
        )
        return len(self.document["accessors"]) - 1

    def add_view(self, data: bytes) -> int:
        views = self.document["bufferViews"]
        views.append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)})
        self.binary += data + bytes(-len(data) % 4)
        self.document["buffers"][0]["byteLength"] = len(self.binary)
        return len(views) - 1

    def __bytes__(self) -> bytes:
        text = json.dumps(self.document).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.binary), b"BIN\0") + self.binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
