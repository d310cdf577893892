import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.core.errors import DataError
from objnav.sim.navmesh.consistency import is_consistent
from objnav.sim.navmesh.files import decode_navmesh, read_navmesh
from tests.support import real_scans


@pytest.mark.parametrize("folder", [lambda: SAMPLE_ROOT, real_scans], ids=["sample", "real scans"])
def test_habitats_navmeshes_are_consistent(folder):
    files = list(folder().rglob("*.navmesh"))
    assert files
    assert [file.name for file in files if not is_consistent(read_navmesh(file))] == []


def test_a_zeroed_block_is_noticed_unless_nothing_reads_it():
    sound = read_navmesh(SAMPLE_ROOT / "scene_datasets/reference/flat/flat.objectnav.navmesh")
    noticed = 0
    for start in range(0, len(sound.content) - 512, 128):
        try:
            damaged = decode_navmesh(
                sound.content[:start] + bytes(512) + sound.content[start + 512 :], sound.path
            )
        except DataError:
            continue
        if is_consistent(damaged):
            assert damaged.surface.triangles.tobytes() == sound.surface.triangles.tobytes()
            assert damaged.tree.nodes.tobytes() == sound.tree.nodes.tobytes()
        else:
            noticed += 1
    assert noticed > 10
