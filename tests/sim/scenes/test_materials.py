"""For any material, extension or image, the embedded backend gives habitat's frame or a true refusal."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from objnav.benchmarks.tasks.settings import HABITAT_017, HABITAT_024
from objnav.core.cameras import Camera
from objnav.core.errors import UnsupportedSceneError
from objnav.core.geometry import Pose
from objnav.serving.plan import habitat_python
from objnav.sim.backends.embedded.renderer import Renderer
from objnav.sim.scenes.checks import check_for_habitat
from objnav.sim.scenes.orientation import check_not_black, check_unlit, stage_rotation
from objnav.sim.scenes.scene import Scene
from tests.sim.scenes.wall_variants import TINT, save_variants
from tests.support import OBJECTNAV, R2R, skip_without_habitat

CAMERA = Camera(32, 32, 90)
ONLY_ON_HABITAT = {
    HABITAT_024: {"bmp", "jpeg-cmyk", "lit", "strip", "vertex-colours-too-bright"},
    HABITAT_017: {"jpeg-cmyk", "mirrored-node", "strip", "whole-number-uvs"},
}
_NEVER = {"basis-external-codebook", "draco", "gif", "ktx2-plain", "sparse", "webp"}
ON_NO_BACKEND = {
    HABITAT_024: {*_NEVER, "unknown-extension", "webp-with-fallback"},
    HABITAT_017: {*_NEVER, "bmp", "lit", "unindexed"},
}
each_habitat = pytest.mark.parametrize("habitat", [HABITAT_024, HABITAT_017], ids=lambda each: each.version)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return save_variants(tmp_path_factory.mktemp("walls"))


def render(file, habitat=HABITAT_024):
    check_not_black(Scene(file), habitat)
    check_unlit(Scene(file))
    renderer = Renderer(file, stage_rotation(Scene(file)), habitat)
    return renderer.render(Pose((0.0, 0.0, 0.0), 0.0), CAMERA, CAMERA)[0].astype(float)


def render_on_stock_habitat(files, habitat):
    """A frame for each file, or None from the first that habitat cannot load."""
    task, dataset = (OBJECTNAV, "sample") if habitat == HABITAT_024 else (R2R, "sample_vln")
    skip_without_habitat(dataset=dataset)
    frames = [Path(f"{file}.npy") for file in files]
    for frame in frames:
        frame.unlink(missing_ok=True)
    command = [habitat_python(task), Path(__file__).with_name("stock_frames.py"), *files]
    environment = {**os.environ, "MESA_LOADER_DRIVER_OVERRIDE": "kms_swrast"}
    subprocess.run(command, env=environment, capture_output=True, check=False)
    return [np.load(frame) if frame.exists() else None for frame in frames]


@each_habitat
def test_each_refusal_names_a_remedy(files, habitat):
    sent_to_habitat, sent_to_exporter = set(), set()
    for name, file in files.items():
        try:
            render(file, habitat)
        except UnsupportedSceneError as error:
            if "--backend habitat" in str(error):
                sent_to_habitat.add(name)
                check_for_habitat(file, habitat)
            if "Remove requires_lighting" in str(error):
                sent_to_exporter.add(name)
            if "Export the scene again" in str(error):
                sent_to_exporter.add(name)
                with pytest.raises(UnsupportedSceneError, match="Export the scene again"):
                    check_for_habitat(file, habitat)
    assert (sent_to_habitat, sent_to_exporter) == (ONLY_ON_HABITAT[habitat], ON_NO_BACKEND[habitat])


def test_specular_glossiness_shows_its_diffuse_texture(files):
    assert np.abs(render(files["specular"]) - render(files["plain"]) * TINT[:3]).max() < 1.5


@pytest.mark.parametrize("name", ["factor", "specular", "transform", "vertex-colours"])
def test_the_older_habitat_shows_a_texture_as_it_is(files, name):
    plain = render(files["plain"])
    assert np.array_equal(render(files[name], HABITAT_017), plain)
    assert not np.array_equal(render(files[name], HABITAT_024), plain)


@pytest.mark.parametrize("name", ["gltf", "gltf-in-one-file", "image-in-uri", "image-beside", "16-bit-3"])
def test_other_ways_to_store_a_wall_give_the_same_frame(files, name):
    assert np.abs(render(files[name]) - render(files["plain"])).mean() < 0.5


@pytest.mark.slow
@each_habitat
def test_every_frame_is_stock_habitats(files, habitat):
    names = sorted(files.keys() - ON_NO_BACKEND[habitat])
    frames = dict(zip(names, render_on_stock_habitat([files[name] for name in names], habitat)))
    assert [name for name, frame in frames.items() if frame is None] == []
    for name in ONLY_ON_HABITAT[habitat]:
        assert frames.pop(name).std(axis=(0, 1)).max() > 2, f"habitat shows no texture for {name}"
    errors = {name: np.abs(render(files[name], habitat) - frame).mean() for name, frame in frames.items()}
    # Habitat transcodes a Basis texture into one of the GPU's lossy formats, which blurs noise.
    limits = {name: 4 if name.startswith("basis") else 2 for name in errors}
    assert {name: error for name, error in errors.items() if error >= limits[name]} == {}


@pytest.mark.slow
@each_habitat
def test_stock_habitat_fails_where_objnav_says_that_it_does(files, habitat):
    for name in sorted(ON_NO_BACKEND[habitat]):
        if (name, habitat) == ("basis-external-codebook", HABITAT_017):
            continue  # this file has only the flag, which 0.1.7 ignores, and still holds its codebook
        plain, frame = render_on_stock_habitat([files["plain"], files[name]], habitat)
        assert plain is not None
        # 0.1.7 loads a sparse accessor without its changes, so the wall keeps its first shape.
        assert frame is None or (frame == frame[0, 0]).all() or np.array_equal(frame, plain), name
