"""What the generator reads and writes."""

import gzip
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from objnav.core.errors import DataError
from objnav.houses import files
from objnav.houses.furniture.library import Library
from objnav.houses.furniture.pieces import MODELS
from objnav.houses.furniture.wavefront import as_mesh, read_obj
from tests.houses.furniture import write_package


@given(arrays(np.uint8, st.tuples(st.integers(1, 200), st.integers(1, 200), st.just(3))))
def test_a_png_opens_as_it_was(pixels):
    assert np.array_equal(Image.open(io.BytesIO(files.png(pixels / 255))), pixels)


@given(st.text(max_size=9), st.sampled_from([0, 1, 65_533, 65_534, 200_000]))
def test_a_gzip_file_opens_as_it_was(text, length):
    document = text + "x" * length
    assert json.loads(gzip.decompress(files.json_gz(document))) == document


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    return np.cross(b - a, c - a).sum(axis=0) / 2


@given(
    st.floats(0.1, 3), st.floats(0.1, 3), st.sampled_from(["{}", "{0}/1", "{0}//1", "{0}/1/1"]), st.booleans()
)
def test_a_face_keeps_its_area_and_side_however_it_is_written(width, height, corner, from_the_end):
    points = f"v 0 0 0\r\nv {width} 0 0\r\nv {width}\t{height} 0 1\r\nv 0 {height} 0\r\n"
    points += "vt 0.25 0.75 0\nvn 0 0 -1\n"
    face = " ".join(corner.format(number - 5 * from_the_end) for number in range(1, 5))
    (surface,) = read_obj(f"# a note\n{points}f {face}", lambda name: None)
    mesh = as_mesh(surface)
    assert area(mesh) == pytest.approx([0, 0, width * height], abs=2e-3)
    assert np.allclose(mesh.normals, [0, 0, 1])
    assert len(mesh.faces) >= width * height / 0.045


def test_glass_is_left_out_and_a_texture_replaces_the_colour():
    beside = {
        "a b.mtl": b"newmtl glass\nd 0.3\nnewmtl wood\nKd 1 0 0\nmap_Kd w.jpg\n"
        b"newmtl lost\nKd 0 1 0\nmap_Kd x.jpg",
        "w.jpg": b"picture",
    }
    faces = "".join(f"usemtl {name}\nf 1 2 3\n" for name in ("glass", "wood", "lost"))
    surfaces = read_obj(f"mtllib a b.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\n{faces}", beside.get)
    assert [surface.paint[:2] for surface in surfaces] == [((1, 1, 1), b"picture"), ((0, 1, 0), None)]


def test_a_model_has_its_catalogues_size_and_is_credited(tmp_path):
    library = Library(write_package(tmp_path), MODELS)
    (mesh,) = library.models["scopia/bed1"].meshes
    assert [*mesh.vertices.min(axis=0), *mesh.vertices.max(axis=0)] == pytest.approx(
        [-0.75, 0, -1.025, 0.75, 0.6, 1.025]
    )
    credits = library.credits()
    assert "| scopia/bed1 | Café bed | objnav's tests | CC0 |" in credits
    assert "| scopia/ficus | Café plant | objnav's tests | CC BY 3.0 |" in credits
    assert all(f"| {name} |" in credits for name in MODELS)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"<html>", "it is not a .deb file"),
        (lambda data: data[:100], "Cannot read the furniture"),
        (lambda data: data[:-900], "Cannot read the furniture"),
        (lambda data: data, "it lacks 'scopia/ficus'"),
    ],
)
def test_another_package_is_refused_in_words(spoil, words, tmp_path):
    file = write_package(tmp_path, leaving_out="scopia/ficus")
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(DataError, match=words):
        Library(file, MODELS)
