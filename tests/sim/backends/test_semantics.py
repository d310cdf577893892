import numpy as np
import pytest

from objnav import Action, Client, LocalServer, NavigationEnv, evaluate
from objnav.analysis.verification.verify import verify
from objnav.core.errors import DataError
from objnav.runs.reader import load_run
from objnav.sim.scenes.annotations import read_annotations
from tests.support import DEVICE, SAMPLE_INDEX, copy_sample, skip_without_habitat

HOUSES = "scene_datasets/reference"
HEADING = "HM3D Semantic Annotations"


class Spotter:
    """Turns until its goal fills some of the view."""

    def reset(self, episode):
        self._goal = episode.object_category

    def act(self, observation):
        goals = [number for number, category in observation.instances.items() if category == self._goal]
        assert goals
        is_seen = np.isin(observation.semantic, goals).any()
        return Action.STOP if is_seen or observation.step_count == 11 else Action.LEFT


@pytest.fixture
def flat(tmp_path):
    return copy_sample(tmp_path / "data") / HOUSES / "flat/flat.glb"


def test_the_floor_is_below_and_reading_it_is_an_aid(shared_server, backend):
    with Client(shared_server("sample", backend)) as client:
        client.select(0)
        client.step(Action.FORWARD)
        client.step(Action.LOOK_DOWN)
        before = client.step(Action.LOOK_DOWN, observe=True).snapshot
        assert "semantic" not in client.record()["aids"]
        seen = client.sense("semantic")
        assert (seen["semantic"].shape, seen["semantic"].dtype) == ((480, 640), "int32")
        assert seen["instances"][seen["semantic"][-1, 320]] == "floor"
        after, record = client.observe(), client.record()
        assert ("semantic" in record["aids"], len(record["actions"]), after.pose) == (True, 3, before.pose)
        assert np.array_equal(after.rgb, before.rgb) and np.array_equal(after.depth, before.depth)


@pytest.mark.parametrize(
    ("dataset", "overrides"), [("sample", {}), ("sample_vln", {"preset": "internnav", "camera_pitch": -20})]
)
def test_the_backends_agree_at_99_percent_of_pixels(dataset, overrides):
    skip_without_habitat()
    views = {}
    for backend in ("habitat", "embedded"):
        with LocalServer(dataset, backend=backend, gpu=DEVICE, overrides=overrides) as server, Client(
            server.url
        ) as client:
            views[backend] = []
            for episode in client.episodes()[::4]:
                client.select(episode["index"])
                for action in (1, 2, 2, 2, 5, 2, 2, 2):
                    client.step(action)
                    views[backend].append(client.sense("semantic")["semantic"])
    agreement = np.equal(*views.values()).mean(axis=(1, 2))
    print(f"{len(agreement)} frames; the worst agrees at {agreement.min():.4%}")
    assert agreement.min() >= 0.99 and len(np.unique(views["habitat"])) > 15


def test_an_agent_reads_it_and_its_run_says_so(shared_server, backend, tmp_path):
    summary = evaluate(Spotter, servers=[shared_server("sample", backend)], subset=3, out=tmp_path)
    assert (summary["errors"], summary["aids"]) == (0, {"semantic": 3})
    assert "privileged aids: semantic in 3 episodes" in verify(load_run(tmp_path)).to_text()


def test_gymnasium_has_it_only_on_request(client):
    assert "semantic" not in NavigationEnv(client).reset()[0]
    env = NavigationEnv(client, sensors=["semantic"])
    observation, _ = env.reset()
    assert observation in env.observation_space and observation["semantic"].any()


def test_damaged_or_missing_semantics_cost_nothing_until_they_are_asked_for(flat, backend):
    skip_without_habitat(backend)
    flat.with_suffix(".semantic.glb").write_bytes(b"damaged")
    (flat.parents[1] / "scan/scan.semantic.txt").unlink()
    with LocalServer(flat.parents[3] / SAMPLE_INDEX, backend=backend, gpu=DEVICE) as server, Client(
        server.url
    ) as client:
        for scene, message in (
            ("flat", r"flat\.semantic\.glb.*not a binary"),
            ("scan", r"needs .*scan\.semantic\.txt"),
        ):
            client.select((scene, "0"))
            with pytest.raises(DataError, match=message):
                client.sense("semantic")
            assert client.step(Action.LEFT, observe=True).snapshot.rgb.any()
            assert "semantic" not in client.record()["aids"]


def test_the_older_habitat_says_which_can_read_them(shared_server):
    with Client(shared_server("sample_vln", "habitat")) as client, pytest.raises(
        DataError, match=r"simulator=0\.2\.4"
    ):
        client.sense("semantic")


def test_a_table_is_read_as_people_save_it(flat):
    rows = ["\ufeff" + HEADING, '1,00000a,"lamp, tall",3', "", "  ", '7,FF0000,"café table", -1 ']
    flat.with_suffix(".semantic.txt").write_bytes("\r\n".join(rows).encode())
    annotations = read_annotations(flat)
    assert annotations.categories == {0: "Unknown", 1: "lamp, tall", 7: "café table"}
    assert annotations.ids_of(np.uint8([[0, 0, 10], [255, 0, 0], [0, 0, 11], [0, 0, 0]])).tolist() == [
        1,
        7,
        0,
        0,
    ]


@pytest.mark.parametrize(
    "text", ["ASCII 1.1", f"{HEADING}\n1,FF0000,chair,1", f'{HEADING}\n70000,FF0000,"a",1']
)
def test_a_table_on_which_habitat_would_crash_is_named(flat, text):
    flat.with_suffix(".semantic.txt").write_text(text)
    with pytest.raises(DataError, match=r"flat\.semantic\.txt: "):
        read_annotations(flat)
