"""One wall, saved with each material, extension, image format and container that exporters produce."""

import base64
import io
import json
import struct
import zlib

import numpy as np
from PIL import Image

from scripts.reference.basis_encoder import random_texture, with_checksums
from tests.sim.scenes.glb_files import Wall, basis_wall, image_bytes

PIXELS = np.random.default_rng(0).integers(30, 220, (8, 8, 4), np.uint8)
TINT = [0.9, 0.5, 0.2, 1]
TRANSFORM = {"KHR_texture_transform": {"rotation": 0.4, "offset": [0.3, 0.1], "scale": [1.5, 0.7]}}
SPECULAR = "KHR_materials_pbrSpecularGlossiness"
SURFACE = "materials.0.pbrMetallicRoughness"
UVS = np.array([[0, 1], [1, 1], [1, 0], [0, 0]])


def encode(mode="RGB", kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(PIXELS[..., : 4 if "A" in mode else 3]).convert(mode).save(file, kind, **options)
    return file.getvalue()


def png_16_bit(channels):
    """Pillow cannot write most of these."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = (PIXELS[..., :channels].astype(int) * 256 + 77).astype(">u2")
    header = struct.pack(">IIBB3x", 8, 8, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels])
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def plain_ktx2():
    """An uncompressed RGBA8 image."""
    descriptor = struct.pack("<IIHH4B4x8B", 92, 0, 2, 88, 1, 1, 1, 0, 4, *[0] * 7) + bytes(64)
    header = struct.pack("<13I2Q", 37, 1, 8, 8, 0, 0, 1, 1, 0, 104, 92, 0, 0, 0, 0)
    return (
        b"\xabKTX 20\xbb\r\n\x1a\n"
        + header
        + struct.pack("<3Q", 196, 256, 256)
        + descriptor
        + PIXELS.tobytes()
    )


def basis(flags=0):
    content = bytearray(random_texture(8, 8, seed=1, choices=9))
    content[21] |= flags
    return with_checksums(bytes(content))


def wall(changes=None, image=None, **options):
    made = Wall(image or encode(), **options).set("samplers.0", {})
    for place, value in (changes or {}).items():
        made.set(place, value)
    return made


def requiring(extension, changes=None, image=None):
    return wall({"extensionsUsed": [extension], "extensionsRequired": [extension], **(changes or {})}, image)


def with_attribute(name, values, changes=None, **fields):
    made = wall(changes)
    made.primitive["attributes"][name] = made.add(values, **fields)
    return made


def with_second_image(image, changes):
    made = wall(changes)
    made.document["images"].append({"bufferView": made.add_view(image), "mimeType": "image/png"})
    return made


def specular(fields, **material):
    return requiring(SPECULAR, {"materials.0": {"extensions": {SPECULAR: fields}, **material}})


def sparse():
    made = wall()
    indices = {"bufferView": made.add_view(np.uint16([0]).tobytes()), "componentType": 5123}
    values = {"bufferView": made.add_view(np.float32([0, 1, 0]).tobytes())}
    return made.set("accessors.0.sparse", {"count": 1, "indices": indices, "values": values})


def data_uri(content, kind="application/octet-stream"):
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def variants():
    """Each is a `Wall`, by name."""
    colours = np.float32([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]])
    texture, webp = {"index": 0}, encode(kind="WEBP")
    two_textures = {"textures": [{"source": 0}, {"source": 1}]}
    strip = wall({"meshes.0.primitives.0.mode": 5})
    strip.primitive["indices"] = strip.add(np.uint16([0, 1, 3, 2]))
    unindexed = with_attribute("POSITION", np.float32([[-1, 1, 1], [-1, 1, -3], [3, 1, 1]]))
    unindexed.primitive["attributes"]["TEXCOORD_0"] = unindexed.add(np.float32([[0, 0], [0, 2], [2, 0]]))
    quantized = np.int16([[-1, 1, -1, 0], [1, 1, -1, 0], [1, 1, 1, 0], [-1, 1, 1, 0]]) * 32767
    return {
        "plain": wall(),
        "factor": wall({f"{SURFACE}.baseColorFactor": TINT}),
        "factor-only": wall({SURFACE: {"baseColorFactor": TINT}}),
        "empty-material": wall({"materials.0": {}}),
        "no-material": wall({"meshes.0.primitives.0.material": None}),
        "specular": specular({"diffuseTexture": texture, "diffuseFactor": TINT}),
        "specular-factor-only": specular({"diffuseFactor": TINT}),
        "specular-with-base-factor": specular(
            {"diffuseTexture": texture}, pbrMetallicRoughness={"baseColorFactor": TINT}
        ),
        "specular-and-metallic": with_second_image(
            encode("P"),
            {**two_textures, "materials.0.extensions": {SPECULAR: {"diffuseTexture": {"index": 1}}}},
        ),
        "transform": requiring(
            "KHR_texture_transform", {f"{SURFACE}.baseColorTexture.extensions": TRANSFORM}
        ),
        "second-uvs": with_attribute(
            "TEXCOORD_1", np.float32(UVS / 2), {f"{SURFACE}.baseColorTexture.texCoord": 1}
        ),
        "no-uvs": wall({"meshes.0.primitives.0.attributes.TEXCOORD_0": None, "samplers.0": {"wrapT": 33071}}),
        "vertex-colours": with_attribute("COLOR_0", colours),
        "vertex-colours-only": with_attribute("COLOR_0", colours, {"materials.0": {}}),
        "vertex-colours-no-material": with_attribute(
            "COLOR_0", colours, {"meshes.0.primitives.0.material": None}
        ),
        "vertex-colours-too-bright": with_attribute("COLOR_0", colours * 3),
        "emissive": wall({"materials.0.emissiveFactor": [1, 0, 0], "materials.0.emissiveTexture": texture}),
        "unlit": requiring("KHR_materials_unlit", {"materials.0.extensions": {"KHR_materials_unlit": {}}}),
        "alpha-blend": wall({"materials.0.alphaMode": "BLEND"}, encode("RGBA")),
        "alpha-mask": wall({"materials.0.alphaMode": "MASK"}, encode("RGBA")),
        "mirrored-and-clamped": wall({"samplers.0": {"wrapS": 33648, "wrapT": 33071}}, uv_range=(-1, 2)),
        "mirrored-node": wall({"nodes.0.scale": [-1, 1, 1]}),
        "grey": wall(image=encode("L")),
        "grey-alpha": wall(image=encode("LA")),
        "one-bit": wall(image=encode("1")),
        "palette": wall(image=encode("P")),
        "palette-alpha": wall(image=encode("P", transparency=3)),
        **{f"16-bit-{channels}": wall(image=png_16_bit(channels)) for channels in (1, 2, 3, 4)},
        "odd-size": wall(image=image_bytes(PIXELS[:5, :7, :3])),
        "jpeg": wall(image=encode(kind="JPEG", subsampling=0, progressive=True)),
        "jpeg-grey": wall(image=encode("L", "JPEG")),
        "jpeg-cmyk": wall(image=encode("CMYK", "JPEG")),
        "bmp": wall(image=encode(kind="BMP")),
        "gif": wall(image=encode(kind="GIF")),
        "basis": basis_wall(basis()).set("samplers.0", {}),
        "basis-srgb": basis_wall(basis(16)).set("samplers.0", {}),
        "basis-external-codebook": basis_wall(basis(8)),
        "ktx2-plain": wall(image=plain_ktx2()),
        "webp": requiring(
            "EXT_texture_webp", {"textures.0": {"extensions": {"EXT_texture_webp": {"source": 0}}}}, webp
        ),
        "webp-with-fallback": with_second_image(
            webp, {"textures.0.extensions": {"EXT_texture_webp": {"source": 1}}}
        ),
        "webp-normal-map": with_second_image(
            webp, {**two_textures, "materials.0.normalTexture": {"index": 1}}
        ),
        "image-in-uri": wall({"images.0": {"uri": data_uri(encode(), "image/png")}}),
        "image-beside": wall({"images.0": {"uri": "beside.png"}}),
        "quantized-positions": with_attribute(
            "POSITION", quantized.view(np.uint16), normalized=True, type="VEC3", componentType=5122
        ).set("bufferViews.4.byteStride", 8),
        "quantized-uvs": with_attribute("TEXCOORD_0", np.uint16(UVS * 65535), normalized=True),
        "whole-number-uvs": with_attribute("TEXCOORD_0", np.uint16(UVS)),
        "optional-draco": wall({"extensionsUsed": ["KHR_draco_mesh_compression"]}),
        "draco": requiring("KHR_draco_mesh_compression", {"accessors.0.bufferView": None}),
        "unknown-extension": requiring("KHR_materials_transmission"),
        "sparse": sparse(),
        "strip": strip,
        "unindexed": unindexed.set("meshes.0.primitives.0.indices", None),
    }


def save_variants(folder):
    """The scenes' files, by name."""
    (folder / "beside.png").write_bytes(encode())
    files = {}
    for name, made in variants().items():
        files[name] = folder / f"{name}.glb"
        files[name].write_bytes(bytes(made))
    made = wall({"nodes.0.rotation": [-(0.5**0.5), 0, 0, 0.5**0.5]})  # only a .glb is taken as Z-up
    (folder / "wall.bin").write_bytes(made.binary)
    for name, uri in {"gltf": "wall.bin", "gltf-in-one-file": data_uri(bytes(made.binary))}.items():
        files[name] = folder / f"{name}.gltf"
        files[name].write_text(json.dumps(made.set("buffers.0.uri", uri).document))
    files["lit"] = folder / "lit.glb"
    files["lit"].write_bytes(bytes(with_attribute("NORMAL", np.float32([[0, -1, 0]] * 4))))
    lighting = {"force_flat_shading": False, "requires_lighting": True, "up": [0, 0, 1], "front": [0, 1, 0]}
    (folder / "lit.stage_config.json").write_text(json.dumps({"render_asset": "lit.glb", **lighting}))
    return files
