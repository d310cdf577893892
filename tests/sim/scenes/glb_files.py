"""Builds small .glb files, and damages sound ones."""

import io

import numpy as np
from hypothesis import strategies as st
from PIL import Image

from objnav.houses.files import GlbBuilder

EXACTLY_Z_UP = np.float32([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # habitat's is a last bit off
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def image_bytes(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(np.uint8(pixels)).save(file, kind)
    return file.getvalue()


class Wall(GlbBuilder):
    """A 2 m square, 1 m ahead of a camera at the origin: it exactly fills a square view of 90 degrees."""

    def __init__(self, image=None, uv_range=(0, 1)):
        self.node = {"mesh": 0}
        self.surface = {"baseColorTexture": {"index": 0}}
        self.primitive = {"material": 0}
        super().__init__(
            nodes=[self.node],
            meshes=[{"primitives": [self.primitive]}],
            materials=[{"pbrMetallicRoughness": self.surface}],
            textures=[{"source": 0, "sampler": 0}],
            samplers=[{"magFilter": 9728}],
        )
        low, high = uv_range
        self.primitive["attributes"] = {
            "POSITION": self.add(np.float32([[-1, 1, -1], [1, 1, -1], [1, 1, 1], [-1, 1, 1]])),
            "TEXCOORD_0": self.add(np.float32([[low, high], [high, high], [high, low], [low, low]])),
        }
        self.primitive["indices"] = self.add(np.uint16([0, 1, 2, 0, 2, 3]))
        view = self.add_view(image or image_bytes([[RED, GREEN], [BLUE, WHITE]]))
        self.document["images"] = [{"bufferView": view, "mimeType": "image/png"}]

    def set(self, place, value):
        """Replaces the value at a dotted place such as `nodes.0.mesh`. None removes it."""
        *parents, last = (int(step) if step.isdigit() else step for step in place.split("."))
        holder = self.document
        for step in parents:
            holder = holder[step]
        if value is None:
            del holder[last]
        else:
            holder[last] = value
        return self

    def save(self, folder):
        path = folder / "wall.glb"
        path.write_bytes(bytes(self))
        return path


def basis_wall(content, **options):
    """As in HM3D's files, `extensionsUsed` does not list the extension."""
    wall = Wall(content, **options).set("images.0.mimeType", "image/x-basis")
    return wall.set("textures.0", {"sampler": 0, "extensions": {"GOOGLE_texture_basis": {"source": 0}}})


def _places(value, prefix=""):
    if isinstance(value, (dict, list)):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield f"{prefix}{key}"
            yield from _places(member, f"{prefix}{key}.")


@st.composite
def mutated_walls(draw):
    """The bytes of a wall with a few of them changed, or with one value of its JSON replaced."""
    wall = Wall()
    if draw(st.booleans()):
        odd = [None, -1, 0, 1, 2, 10**30, 0.5, float("inf"), True, "x", [], [0], {}, {"x": 0}]
        return bytes(
            wall.set(draw(st.sampled_from(list(_places(wall.document)))), draw(st.sampled_from(odd)))
        )
    data = bytearray(bytes(wall))
    for _ in range(draw(st.integers(1, 3))):
        data[draw(st.integers(-len(wall.binary), len(data) - 1))] = draw(st.integers(0, 255))
    return bytes(data)
