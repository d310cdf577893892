import numpy as np
import pytest
from hypothesis import given

from objnav.core.errors import DataError
from objnav.sim.scenes.checks import check_scene
from tests.sim.scenes.glb_files import Wall, mutated_walls


@pytest.mark.parametrize("image", [b"sB\x13\0 a Basis texture", b"\xabKTX 20\xbb", b"\xff\xd8\xff\xe0"])
def test_textures_that_only_habitat_decodes_pass(tmp_path, image):
    assert check_scene(Wall(image).save(tmp_path)) is None


def test_damage_inside_a_sound_structure_is_named(tmp_path):
    blank, stray = Wall(), Wall()
    blank.primitive["attributes"]["POSITION"] = blank.add(np.zeros((4, 3), np.float32))
    stray.primitive["indices"] = stray.add(np.uint16([0, 1, 4]))
    for wall, fault in ((blank, "blank"), (stray, "does not exist"), (Wall(bytes(40)), "not an image")):
        with pytest.raises(DataError, match=rf"wall\.glb.*{fault}"):
            check_scene(wall.save(tmp_path))


@given(mutated_walls())
def test_any_damage_passes_or_is_refused_by_name(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("scene") / "wall.glb"
    path.write_bytes(content)
    try:
        check_scene(path)
    except DataError as error:
        assert str(path) in str(error)
