"""What each release of habitat-sim cannot load from a glTF scene.

Both backends ask here first. Habitat would crash, or render white where a texture should be, and the
embedded backend must not send a user to a habitat that fails too.
"""

from __future__ import annotations

import struct
from pathlib import Path
from typing import Any, Iterator

from objnav.benchmarks.tasks.settings import HABITAT_017, HABITAT_024, HabitatRelease
from objnav.core.errors import UnsupportedSceneError
from objnav.sim.scenes.glb import Binary, primitives_of
from objnav.sim.scenes.materials import image_index, read_surface

_COMPRESSIONS = {
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
}
# habitat-sim 0.2.4 refuses a scene that requires any other. 0.1.7 does not read the list.
_KNOWN_EXTENSIONS = (
    "EXT_texture_webp",
    "GOOGLE_texture_basis",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_texture_dds",
)
_SIGNATURES = {
    b"\x89PNG": "PNG",
    b"\xff\xd8": "JPEG",
    b"sB": "Basis",
    b"\xabKTX": "KTX2",
    b"BM": "BMP",
    b"DDS ": "DDS",
    b"GIF8": "GIF",
    b"RIFF": "WebP",
    b"II*\0": "TIFF",
    b"MM\0*": "TIFF",
}
_DECODED_FORMATS = {
    HABITAT_024: ("PNG", "JPEG", "Basis", "UASTC", "KTX2", "BMP"),
    HABITAT_017: ("PNG", "JPEG", "Basis"),
}
_HEAD_BYTES = 48
_BASIS_HEAD = struct.Struct("<17x3sBHB24x")  # image count, encoding, flags, kind
_BASIS_GLOBAL_CODEBOOK, _BASIS_VIDEO = 8, 3
_KTX_HEAD = struct.Struct("<12xI28xI")  # pixel format, which is 0 for Basis; supercompression
_KTX_ZSTANDARD = 2


def image_format(encoded: bytes | memoryview) -> str | None:
    """The name of an image's format, from its first bytes. None if the format is unknown."""
    head = bytes(encoded[:_HEAD_BYTES]).ljust(_HEAD_BYTES, b"\0")
    name = next((name for signature, name in _SIGNATURES.items() if head.startswith(signature)), None)
    if name == "Basis":
        images, encoding, flags, kind = _BASIS_HEAD.unpack(head)
        if flags & _BASIS_GLOBAL_CODEBOOK:
            return "Basis (external global codebook)"
        if kind == _BASIS_VIDEO and int.from_bytes(images, "little") > 1:
            return "Basis video"
        return "UASTC" if encoding == 1 else name
    if name == "KTX2":
        pixel_format, supercompression = _KTX_HEAD.unpack(head)
        if supercompression == _KTX_ZSTANDARD:
            return "KTX2 (Zstandard)"
        return "KTX2 (not Basis)" if pixel_format else name
    return "AVIF" if head[4:].startswith(b"ftypavi") else name


def check_geometry(scene: Path, document: dict[str, Any], habitat: HabitatRelease) -> None:
    """Raises `UnsupportedSceneError` if habitat cannot load the scene's meshes."""
    feature = next(_unloadable_features(document, habitat), None)
    if feature:
        raise UnsupportedSceneError(
            f"The scene {scene} has {feature}, which neither habitat-sim {habitat.version} nor the "
            f"embedded backend can load. Export the scene again without {feature}."
        )


def check_textures(scene: Path, document: dict[str, Any], binary: Binary, habitat: HabitatRelease) -> None:
    """Raises `UnsupportedSceneError` if a visible texture has a format that habitat cannot decode."""
    undecodable = undecodable_textures(document, binary, habitat)
    for primitive in primitives_of(document):
        texture = read_surface(document, primitive, habitat).texture
        if texture in undecodable:
            raise UnsupportedSceneError(
                f"The scene {scene} has {undecodable[texture]} textures, which habitat-sim "
                f"{habitat.version} cannot decode, so no backend renders them. Export the scene again "
                "with only PNG or JPEG textures."
            )


def undecodable_textures(document: dict[str, Any], binary: Binary, habitat: HabitatRelease) -> dict[int, str]:
    """The format of each texture that habitat is known to skip, by the texture's index."""
    formats = {}
    for index, texture in enumerate(document.get("textures", ())):
        image = image_index(texture, habitat)
        if image is None:  # only an extension that this habitat does not know names an image
            image = next((extension["source"] for extension in texture["extensions"].values()), None)
            formats[index] = (image is not None and image_format(binary.image(image))) or "unknown"
            continue
        name = image_format(binary.image(image))
        if name is not None and name not in _DECODED_FORMATS[habitat]:
            formats[index] = name
    return formats


def _unloadable_features(document: dict[str, Any], habitat: HabitatRelease) -> Iterator[str]:
    for name in document.get("extensionsRequired", ()):
        if name in _COMPRESSIONS:
            yield _COMPRESSIONS[name]
        elif habitat == HABITAT_024 and name not in _KNOWN_EXTENSIONS:
            yield f"the required extension {name!r:.80}"
    for primitive in primitives_of(document):
        indices = list(primitive["attributes"].values())
        if "indices" in primitive:
            indices.append(primitive["indices"])
        elif habitat == HABITAT_017:
            yield "unindexed meshes"
        for accessor in (document["accessors"][index] for index in indices):
            if "sparse" in accessor:
                yield "sparse accessors"
            elif "bufferView" not in accessor:
                yield "compressed or empty accessors"
