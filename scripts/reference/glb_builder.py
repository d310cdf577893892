"""Writes a .glb file exactly as it is described, which trimesh would tidy."""

from __future__ import annotations

import json
import struct
from typing import Any

import numpy as np

_COMPONENT_TYPES = {"uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}


class GlbBuilder:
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
