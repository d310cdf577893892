"""The parts of a glTF material that habitat's flat shading uses. The two releases differ."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from objnav.benchmarks.tasks.settings import HABITAT_017, HABITAT_024, HabitatRelease

WHITE = (1, 1, 1, 1)

_BLACK = (0, 0, 0, 1)
_NO_MATERIAL = (0.1, 0.1, 0.1, 1)  # habitat's default, where glTF's is white
# The extensions that replace a texture's image. Habitat follows them even if `extensionsUsed` omits them.
_IMAGE_EXTENSIONS = {
    HABITAT_024: ("KHR_texture_basisu", "GOOGLE_texture_basis", "MSFT_texture_dds", "EXT_texture_webp"),
    HABITAT_017: ("GOOGLE_texture_basis",),
}


class MaterialLook(NamedTuple):
    colour: Sequence[float]  # RGBA, which multiplies the texture
    texture: int | None = None
    uv_transform: dict[str, Any] | None = None  # KHR_texture_transform


def read_surface(
    document: dict[str, Any], primitive: dict[str, Any], habitat: HabitatRelease
) -> MaterialLook:
    """Habitat ignores everything else: alpha, emission, normal maps, `texCoord` and other extensions."""
    if "material" not in primitive:
        return MaterialLook(_NO_MATERIAL)
    material = document["materials"][primitive["material"]]
    metallic = material.get("pbrMetallicRoughness", {})
    specular = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
    base_texture, diffuse_texture = metallic.get("baseColorTexture"), specular.get("diffuseTexture")
    base_colour, diffuse_colour = metallic.get("baseColorFactor"), specular.get("diffuseFactor")

    if habitat == HABITAT_017:  # it shows a texture as it is, and has no colour without one
        texture = diffuse_texture or base_texture
        return MaterialLook(WHITE, texture["index"]) if texture else MaterialLook(_BLACK)
    if base_texture:
        texture, colour = base_texture, base_colour
    elif diffuse_texture:
        texture, colour = diffuse_texture, diffuse_colour or base_colour
    else:
        return MaterialLook(base_colour or diffuse_colour or WHITE)
    transform = texture.get("extensions", {}).get("KHR_texture_transform")
    return MaterialLook(colour or WHITE, texture["index"], transform)


def image_index(texture: dict[str, Any], habitat: HabitatRelease) -> int | None:
    """Return the image that habitat uses for a texture, or None if it supports none of them."""
    for name, extension in texture.get("extensions", {}).items():
        if name in _IMAGE_EXTENSIONS[habitat]:
            return int(extension["source"])
    return texture.get("source")
