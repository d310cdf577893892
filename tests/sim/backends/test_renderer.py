import gzip
import json
import math
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image

import objnav
from objnav.benchmarks.tasks import Action
from objnav.core.cameras import Camera
from objnav.core.errors import DataError, UnsupportedSceneError
from objnav.core.geometry import Pose, heading_of
from objnav.sim.backends.embedded import scene, textures, tree
from objnav.sim.backends.embedded.renderer import Renderer
from objnav.sim.scenes import stage
from tests.sim.scenes.glb_files import BLUE, EXACTLY_Z_UP, GREEN, RED, WHITE, Wall, image_bytes, mutated_walls
from tests.support import OBJECTNAV, R2R

REFERENCE = Path(__file__).parents[2] / "reference"
FRAMES = json.loads((REFERENCE / "frames/index.json").read_bytes())
ORIGIN = Pose((0.0, 0.0, 0.0), 0.0)
QUADRANTS = np.array([[RED, GREEN], [BLUE, WHITE]])


def house(name):
    return Renderer(Path(objnav.__file__).parent / f"sample/scene_datasets/reference/{name}/{name}.glb")


@pytest.fixture
def draw(tmp_path):
    def draw(wall, eye=ORIGIN, size=2):
        camera = Camera(size, size, 90)
        return Renderer(wall.save(tmp_path), EXACTLY_Z_UP).render(eye, camera, camera)

    return draw


@pytest.fixture(scope="module")
def traces():
    return json.loads(gzip.decompress((REFERENCE / "traces/objectnav.json.gz").read_bytes()))


def eye_of(frame, traces):
    actions = frame["actions"]
    wanted = (frame["scene"], frame["episode_id"], actions)
    trace = next(t for t in traces if (t["scene"], t["episode_id"], t["actions"][: len(actions)]) == wanted)
    state = trace["states"][len(actions)]
    x, y, z = state["position"]
    tilt = OBJECTNAV.tilt_angle * (actions.count(Action.LOOK_UP) - actions.count(Action.LOOK_DOWN))
    return Pose((x, y + OBJECTNAV.camera_height, z), heading_of(state["rotation"]), math.radians(tilt))


@pytest.mark.parametrize("frame", FRAMES, ids=lambda frame: frame["name"])
def test_matches_habitat_ten_times_closer_than_required(frame, traces):
    near, far = OBJECTNAV.min_depth, OBJECTNAV.max_depth
    recorded_rgb, recorded_depth = (
        np.asarray(Image.open(REFERENCE / f"frames/{frame['name']}.{kind}.png"), float)
        for kind in ("rgb", "depth")
    )
    eye = eye_of(frame, traces)
    rgb, depth = house(frame["scene"]).render(eye, OBJECTNAV.rgb_camera, OBJECTNAV.depth_camera)
    assert np.abs(rgb - recorded_rgb).mean() < 0.2
    assert (
        np.abs(depth.clip(near, far) - near - recorded_depth / 65535 * (far - near)) < 0.01
    ).mean() > 0.999


def test_each_camera_gets_a_fresh_array_of_its_own_size():
    renderer, eye = house("flat"), Pose((2.0, 1.25, 2.0), 4.0, -0.3)
    rgb, depth = renderer.render(eye, R2R.rgb_camera, R2R.depth_camera)
    assert (rgb.shape, rgb.dtype, depth.shape, depth.dtype) == ((224, 224, 3), "uint8", (256, 256), "float32")
    assert rgb.flags.c_contiguous and depth.flags.c_contiguous
    same_rgb, _ = renderer.render(eye, R2R.rgb_camera, R2R.rgb_camera)
    _, same_depth = renderer.render(eye, R2R.depth_camera, R2R.depth_camera)
    assert np.array_equal(rgb, same_rgb) and np.array_equal(depth, same_depth)
    assert not np.shares_memory(rgb, same_rgb) and not np.shares_memory(depth, same_depth)


def test_a_closed_house_shows_no_cracks():
    renderer, camera = house("flat"), Camera(65, 49, 90)  # odd sizes put pixel centres exactly on edges
    for heading in np.radians(range(0, 360, 45)):
        for tilt in np.radians(range(-180, 180, 45)):
            assert renderer.render(Pose((5.5, 2.5, 4.0), heading, tilt), camera, camera)[1].all()


@pytest.mark.parametrize(("distance", "expected"), [(0.009, 0), (0.011, 0.011), (30, 30), (1001, 0)])
def test_depth_is_along_the_axis_between_habitats_planes(draw, distance, expected):
    wall = Wall().set("nodes.0.scale", [2000, 1, 2000])
    _, depth = draw(wall, Pose((0.0, 0.0, distance - 1), 0.0), size=8)
    assert depth == pytest.approx(np.full((8, 8), expected), rel=1e-5)


def test_a_surface_that_passes_behind_the_camera(draw):
    wall = Wall().set("nodes.0.scale", [50, 1, 50])
    _, depth = draw(wall, ORIGIN._replace(tilt=math.pi / 2), size=4)
    assert depth[:, 0] == pytest.approx([0, 0, 4, 4 / 3], rel=1e-5)


def test_back_faces_are_not_drawn(draw):
    rgb, depth = draw(Wall().set("materials.0.doubleSided", True), Pose((0.0, 0.0, -2.0), math.pi))
    assert not rgb.any() and not depth.any()


@pytest.mark.parametrize(
    "placement",
    [
        {"translation": [0, 1, 0], "rotation": [0, 0.5**0.5, 0, 0.5**0.5], "scale": [2, 1, 2]},
        {"matrix": [0, 0, -2, 0, 0, 1, 0, 0, 2, 0, 0, 0, 0, 1, 0, 1]},
    ],
)
def test_nodes_place_instances_within_their_parents(draw, placement):
    wall = Wall().set("samplers.0.minFilter", textures.NEAREST)
    wall.document["nodes"] = [
        {"children": [1, 2], "translation": [0, 1, 0]},
        {"mesh": 0, **placement},
        {"mesh": 0, "translation": [-1, 0, 1.5]},
    ]
    rgb, depth = draw(wall)
    assert depth == pytest.approx(np.array([[2, 3], [3, 3]]), rel=1e-5)
    assert np.array_equal(rgb[1], np.rot90(QUADRANTS, -1)[1])


def test_interleaved_vertices_without_indices(draw):
    wall = Wall().set("meshes.0.primitives.0.indices", None)
    vertices = np.float32([[-1, 1, 1, 0, 0], [-1, 1, -3, 0, 2], [3, 1, 1, 2, 0]])
    position = wall.add(vertices, type="VEC3")
    wall.document["bufferViews"][-1]["byteStride"] = 20
    wall.document["accessors"].append(
        {**wall.document["accessors"][position], "type": "VEC2", "byteOffset": 12}
    )
    wall.primitive["attributes"] = {"POSITION": position, "TEXCOORD_0": position + 1}
    assert np.array_equal(draw(wall)[0], QUADRANTS)


def test_colour_is_the_texture_times_the_factor_times_the_vertex_colour(draw):
    wall = Wall()
    wall.surface["baseColorFactor"] = [0.2, 1, 1, 1]
    wall.primitive["attributes"]["COLOR_0"] = wall.add(np.uint8([[255, 102, 255, 255]] * 4), normalized=True)
    assert np.array_equal(draw(wall)[0], np.rint(QUADRANTS * (0.2, 0.4, 1)))


def test_a_surface_without_a_material_is_habitats_dark_grey(draw):
    assert (draw(Wall().set("meshes.0.primitives.0.material", None))[0] == 26).all()


def test_vertex_colours_blend_across_an_untextured_surface(draw):
    wall = Wall().set("materials.0", {})
    wall.primitive["attributes"]["COLOR_0"] = wall.add(np.float32([RED, BLUE, BLUE, RED]) / 255)
    assert draw(wall)[0].tolist() == [[[191, 0, 64], [64, 0, 191]]] * 2


def test_jpeg_texture(draw):
    wall = Wall(image_bytes(np.full((5, 3, 3), (200, 100, 50)), "JPEG")).set(
        "images.0.mimeType", "image/jpeg"
    )
    assert np.abs(draw(wall)[0] - np.array([200, 100, 50])).max() <= 2


@pytest.mark.parametrize(
    ("mode", "columns"),
    [
        (textures.REPEAT, [0, 1, 0, 1, 0, 1]),
        (textures.CLAMP_TO_EDGE, [0, 0, 0, 1, 1, 1]),
        (textures.MIRRORED_REPEAT, [1, 0, 0, 1, 1, 0]),
    ],
)
def test_wrap_modes(draw, mode, columns):
    rgb, _ = draw(Wall(uv_range=(-1, 2)).set("samplers.0.wrapS", mode), size=6)
    assert np.array_equal(rgb, np.tile(QUADRANTS[:, columns], (3, 1, 1)))


def test_texture_transform(draw):
    wall = Wall()
    wall.surface["baseColorTexture"]["extensions"] = {
        "KHR_texture_transform": {"rotation": math.pi / 2, "offset": [0.5, 0]}
    }
    assert np.array_equal(draw(wall)[0], [[WHITE, GREEN], [BLUE, RED]])


@pytest.mark.parametrize(("mode", "reds"), [(textures.REPEAT, 191), (textures.CLAMP_TO_EDGE, 255)])
def test_magnified_texels_blend_by_default(draw, mode, reds):
    rgb, _ = draw(Wall(image_bytes([[RED, BLUE]])).set("samplers.0", {"wrapS": mode}), size=4)
    assert rgb[0, :, 0].tolist() == pytest.approx([reds, 191, 64, 255 - reds], abs=1)


@pytest.mark.parametrize(("sampler", "expected"), [({}, 128), ({"minFilter": textures.NEAREST}, 255)])
def test_distant_texels_are_averaged_unless_the_sampler_says_otherwise(draw, sampler, expected):
    wall = Wall(image_bytes([[RED, BLUE]]), uv_range=(0.25, 16.25)).set("samplers.0", sampler)
    assert (draw(wall)[0][..., 0] == expected).all()


@pytest.mark.parametrize(
    ("place", "value", "feature", "remedy"),
    [
        ("extensionsRequired", ["KHR_draco_mesh_compression"], "Draco", "Export the scene again"),
        ("extensionsRequired", ["EXT_meshopt_compression"], "meshopt", "Export the scene again"),
        ("accessors.0.sparse", {}, "sparse", "Export the scene again"),
        ("meshes.0.primitives.0.mode", 5, "strips", "--backend habitat"),
    ],
)
def test_an_unsupported_scene_gets_a_remedy_that_works(draw, place, value, feature, remedy):
    with pytest.raises(UnsupportedSceneError, match=rf"wall\.glb has .*{feature}.*{remedy}"):
        draw(Wall().set(place, value))


def with_accessor(place, values):
    wall = Wall()
    return wall.set(f"meshes.0.primitives.0.{place}", wall.add(values))


@pytest.mark.parametrize(
    ("wall", "cause"),
    [
        (Wall(b"not an image"), "not a valid PNG"),
        (Wall(image_bytes(np.arange(300).reshape(10, 10, 3))[:-30]), "not a valid PNG"),
        (Wall(image_bytes(np.zeros((1, textures.MAX_TEXTURE_SIDE + 1)))), "limit of 8192"),
        (with_accessor("indices", np.uint16([0, 1, 4])), "vertex that does not exist"),
        (with_accessor("attributes.POSITION", np.full((4, 3), np.nan, np.float32)), "not a finite number"),
        (with_accessor("attributes.POSITION", np.zeros((4, 2), np.float32)), "VEC3 is needed"),
        (Wall().set("images.0", {"uri": "beside.png"}), "'beside.png', which is missing"),
        (Wall().set("samplers.0.wrapS", 7), "sampler"),
        (Wall().set("scenes.0.nodes", []), "0 triangles"),
        (Wall().set("accessors.0.count", 99), "does not fit"),
    ],
)
def test_damaged_scene_is_named(draw, wall, cause):
    with pytest.raises(DataError, match=rf"wall\.glb: .*{cause}"):
        draw(wall)


def test_too_many_triangles(draw, monkeypatch):
    monkeypatch.setattr(stage, "MAX_TRIANGLES", 1)
    with pytest.raises(DataError, match="has 2 triangles"):
        draw(Wall())


def test_too_much_texture(draw, monkeypatch):
    monkeypatch.setattr(scene, "MAX_TEXTURE_BYTES", 50)
    with pytest.raises(DataError, match="its textures are over the limit"):
        draw(Wall())


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(data=mutated_walls())
def test_a_mutated_scene_is_refused_by_name_or_drawn(tmp_path_factory, data):
    path, camera = tmp_path_factory.getbasetemp() / "mutated.glb", Camera(16, 12, 120)
    path.write_bytes(data)
    try:
        _, depth = Renderer(path).render(ORIGIN, camera, camera)
    except DataError as error:
        assert str(path) in str(error)
    else:
        assert ((depth >= 0) & (depth <= 1000)).all()


def test_skipping_hidden_boxes_changes_no_depth(monkeypatch):
    camera, chance = Camera(161, 121, 100), np.random.default_rng(0)
    monkeypatch.setattr(tree, "_LEAF_SIZE", 2)
    culling = house("storeys")
    monkeypatch.setattr(tree, "_LEAF_SIZE", 10**6)
    drawing_all = house("storeys")
    for _ in range(40):
        eye = Pose(
            tuple(chance.uniform((0, 0, 0), (8, 5, 8))), chance.uniform(0, 7), chance.uniform(-1.5, 1.5)
        )
        np.testing.assert_allclose(
            culling.render_depth(eye, camera), drawing_all.render_depth(eye, camera), rtol=1e-4
        )


def test_threads_change_no_pixel(monkeypatch):
    renderer, camera, frames = house("scan"), OBJECTNAV.rgb_camera, []
    for cores in (1, 4):
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        frames.append([renderer.render(Pose((3.0, 1.0, 3.0), turn), camera, camera) for turn in range(6)])
    np.testing.assert_equal(*frames)
    assert frames[0][0][0].any()


def test_many_triangles_in_one_place_are_all_drawn(draw):
    wall = Wall()
    wall.document["nodes"] = [{"mesh": 0}] * 100 + [{"mesh": 0, "translation": [0, -1e-4, 0]}]
    wall.document["scenes"][0]["nodes"] = list(range(101))
    assert draw(wall)[1] == pytest.approx(np.full((2, 2), 1 - 1e-4), abs=1e-6)


def test_a_scene_far_from_the_origin_looks_the_same(draw):
    wall = Wall().set("nodes.0.translation", [9000, 0, 0])
    assert np.array_equal(draw(wall, Pose((9000.0, 0.0, 0.0), 0.0), size=64)[0], draw(Wall(), size=64)[0])


def test_depth_alone_needs_no_textures(tmp_path):
    renderer = Renderer(Wall(b"not an image").save(tmp_path), EXACTLY_Z_UP, surfaces=scene.Surfaces.BLANK)
    assert renderer.render_depth(ORIGIN, Camera(2, 2, 90)) == pytest.approx(np.ones((2, 2)))
