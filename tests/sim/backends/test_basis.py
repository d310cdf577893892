import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.core.cameras import Camera
from objnav.core.errors import DataError, UnsupportedSceneError
from objnav.core.geometry import Pose
from objnav.sim.backends.embedded import textures
from objnav.sim.backends.embedded.basis import BasisFile, UnsupportedBasisError
from objnav.sim.backends.embedded.renderer import Renderer
from objnav.sim.backends.embedded.scene import load_scene
from scripts.reference.basis_encoder import encode_basis, random_blocks, random_texture, with_checksums
from tests.sim.scenes.glb_files import EXACTLY_Z_UP, Wall, basis_wall, image_bytes
from tests.support import real_scans

SOUND = random_texture(21, 10, seed=1, choices=9)


def pixels(file, level=0):
    (width, height), blocks = file.sizes[level], file.blocks(level).repeat(4, axis=0).repeat(4, axis=1)
    y, x = np.indices(blocks.shape) % 4
    shades = file.patterns()[blocks >> 16] >> (8 * y + 2 * x) & 3
    return file.palettes()[blocks & 0xFFFF, shades][:height, :width, None].view(np.uint8)[..., :3]


def draw(wall, folder, size=32, distance=0.0):
    camera = Camera(size, size, 90)
    return Renderer(wall.save(folder), EXACTLY_Z_UP).render(Pose((0, 0, distance), 0), camera, camera)[0]


def edited(offset, kind, value):
    content = bytearray(SOUND)
    struct.pack_into(kind, content, offset, value)
    return with_checksums(bytes(content))


@pytest.mark.slow
@settings(max_examples=60)
@given(
    st.integers(1, 130),
    st.integers(1, 130),
    st.integers(0, 999),
    st.sampled_from([1, 2, 5, 70, 600]),
    st.booleans(),
)
def test_blocks_and_codebooks_come_back_as_they_were_packed(width, height, seed, choices, is_grey):
    palettes, patterns, levels = random_blocks(width, height, seed, choices)
    if is_grey:
        palettes[:, 1:3] = palettes[:, :1]
    file = BasisFile(encode_basis(palettes, patterns, levels))
    assert file.sizes == [level[:2] for level in levels]
    for index, (_, _, chosen, shapes) in enumerate(levels):
        assert_array_equal(file.blocks(index), chosen | shapes << 16)
    assert_array_equal(file.patterns()[:, None] >> np.arange(0, 32, 2) & 3, patterns.reshape(-1, 16))
    darkest, _, _, brightest = file.palettes()[..., None].view(np.uint8)[..., :3].swapaxes(0, 1).astype(int)
    base, contrast = palettes[:, :3] * 33 // 4, np.take([8, 17, 29, 42, 60, 80, 106, 183], palettes[:, 3:])
    assert_array_equal([darkest, brightest], np.clip([base - contrast, base + contrast], 0, 255))


@pytest.mark.slow
def test_an_srgb_file_is_drawn_as_linear_light():
    level = (4, 4, np.zeros((1, 1), int), np.zeros((1, 1), int))
    parts = np.array([[16, 31, 0, 0]]), np.full((1, 4, 4), 2), [level]
    plain, srgb = (pixels(BasisFile(encode_basis(*parts, flags)))[0, 0].tolist() for flags in (1, 17))
    assert (plain, srgb) == ([134, 255, 2], [61, 255, 0])


@pytest.mark.parametrize("wrap", [textures.REPEAT, textures.CLAMP_TO_EDGE, textures.MIRRORED_REPEAT])
@pytest.mark.parametrize("kind", [textures.NEAREST, textures.LINEAR])
@pytest.mark.parametrize("flags", [1, 3], ids=["plain", "flagged as flipped"])
def test_it_is_sampled_as_its_pixels_are_but_from_the_bottom(tmp_path, wrap, kind, flags):
    content = random_texture(21, 10, seed=2, choices=9, flags=flags)
    sampler = {"wrapS": wrap, "wrapT": wrap, "magFilter": kind, "minFilter": kind}
    png = Wall(image_bytes(pixels(BasisFile(content))[::-1]), uv_range=(-0.71, 1.63))
    walls = (basis_wall(content, uv_range=(-0.71, 1.63)), png)
    ours, expected = (draw(wall.set("samplers.0", sampler), tmp_path, 96) for wall in walls)
    assert np.abs(ours.astype(int) - expected).max() <= 3
    assert len(np.unique(ours)) > 20


def test_from_afar_the_files_own_mip_level_is_drawn(tmp_path):
    content = random_texture(64, 64, seed=3, choices=50)
    wall = basis_wall(content).set("samplers.0", {"minFilter": textures.NEAREST_MIPMAP_NEAREST})
    assert_array_equal(draw(wall, tmp_path, size=16), pixels(BasisFile(content), 2)[::-1])


def test_it_stays_compressed(tmp_path):
    _, atlas = load_scene(basis_wall(random_texture(256, 256, seed=4, choices=50)).save(tmp_path))
    assert atlas.texels.nbytes < 0.7 * 256 * 256


def test_the_encoded_sample_house_looks_like_the_original():
    eye, camera = Pose((2.0, 1.0, 2.0), 4.0, -0.3), Camera(160, 120, 79)
    files = real_scans() / "flat.basis.glb", SAMPLE_ROOT / "scene_datasets/reference/flat/flat.glb"
    (rgb, depth), (original_rgb, original_depth) = (Renderer(f).render(eye, camera, camera) for f in files)
    assert_array_equal(depth, original_depth)
    assert np.abs(rgb.astype(int) - original_rgb).mean() < 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SOUND[:40], "is cut short"),
        (SOUND[:-5], "is cut short"),
        (SOUND[:-1] + b"?", "fails its checksum"),
        (edited(2, "<H", 0x14), "is Basis version 0x14"),
        (edited(39, "<H", 0), "has an empty codebook"),
        (edited(39, "<H", 2), "has a block that refers to nothing"),
        (edited(39, "<H", 9000), "is cut short"),
        (edited(14, "<H", 0), "holds no image"),
        (edited(77 + 5, "<H", 99), "has a mip level of the wrong size"),
        (random_texture(8196, 1, seed=0, choices=2), "is over the limit of 8192 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_texture_is_named(tmp_path, content, cause):
    with pytest.raises(DataError, match=rf"wall\.glb: images\[0\] {cause}"):
        draw(basis_wall(content), tmp_path)


@pytest.mark.parametrize(
    ("content", "feature"),
    [
        (edited(20, "B", 1), "UASTC"),
        (edited(struct.unpack_from("<I", SOUND, 50)[0], "B", 1), "global codebook"),
        (edited(23, "B", 3), "video"),
        (b"\xabKTX 20\xbb", "KTX2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_texture_is_refused_by_name(tmp_path, content, feature):
    with pytest.raises(UnsupportedSceneError, match=rf"wall\.glb has .*{feature}.*--backend habitat"):
        draw(basis_wall(content), tmp_path)


def test_a_codebook_in_another_file_is_beyond_habitat_too(tmp_path):
    with pytest.raises(UnsupportedSceneError, match=r"wall\.glb has .*global codebook.*PNG or JPEG"):
        draw(basis_wall(edited(21, "B", 9)), tmp_path)


@settings(max_examples=1000)
@given(st.lists(st.tuples(st.integers(14, len(SOUND) - 1), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_mutated_file_is_refused_or_has_every_index_in_range(changes):
    content = bytearray(SOUND)
    for place, value in changes:
        content[place] = value
    try:
        texture = textures.decode_texture(with_checksums(bytes(content)), {})
    except (ValueError, UnsupportedBasisError) as error:
        assert str(error).startswith(("is ", "has ", "holds ", "UASTC", "Basis "))
        return
    for blocks, width, height in texture.levels:
        assert blocks.shape == ((height + 3) // 4, (width + 3) // 4)
        assert (blocks & 0xFFFF).max() < len(texture.codebooks[0])
        assert (blocks >> 16).max() < len(texture.codebooks[1])
