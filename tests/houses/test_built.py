"""A whole house with its episodes, built from stand-in furniture."""

import csv
import itertools
import math
import re
import shlex
import subprocess

import numpy as np
import pytest

from objnav import evaluate
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks.goals import repeated_targets
from objnav.core.geometry import Pose, heading_of
from objnav.runs import load_run
from objnav.sim.backends.embedded.renderer import Renderer
from objnav.sim.backends.embedded.scene import Surfaces
from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.navmesh.mesh import Navmesh
from objnav.sim.scenes.annotations import read_annotations
from objnav.sim.scenes.orientation import Z_UP
from objnav.sim.scenes.stage import Stage
from tests.houses.furniture import write_package
from tests.running.recording.test_habitat import lab
from tests.support import DEVICE, TASKS, read_gz, run_objnav, skip_without_habitat, write_gz


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return write_package(tmp_path_factory.mktemp("furniture"))


def build(package, folder, seed=3):
    done = run_objnav("houses", "--seed", seed, "--out", folder, "--furniture", package)
    assert (done.returncode, "nobody else's houses will match" in done.stderr) == (0, True), done.stderr
    return [shlex.split(line)[1] for line in done.stdout.splitlines()]


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def built(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("a root")
    return root, *build(package, root)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_bytes_and_a_stopped_build_goes_on(built, package, tmp_path):
    build(package, tmp_path)
    assert contents(tmp_path) == contents(built[0])
    next(tmp_path.rglob("*.objectnav.navmesh")).unlink()
    build(package, tmp_path)
    assert contents(tmp_path) == contents(built[0])


@pytest.mark.slow
def test_each_viewpoint_is_near_its_object_and_sees_it(built):
    split = open_split(built[1])
    assert split.categories == {"chair": 0, "bed": 1, "plant": 2, "toilet": 3, "tv_monitor": 4, "sofa": 5}
    annotations, camera = read_annotations(split.scene_file(split.at(0))), TASKS["objectnav"].rgb_camera
    labeller, document = Renderer(annotations.mesh, surfaces=Surfaces.LABELS), read_gz(split.at(0).file)
    assert all(1 <= episode["info"]["geodesic_distance"] <= 30 for episode in document["episodes"])
    for goal in itertools.chain(*document["goals_by_category"].values()):
        assert annotations.categories[goal["object_id"]] == goal["object_category"]
        for view in goal["view_points"][::60]:
            (x, y, z), rotation = view["agent_state"].values()
            assert math.dist((x, z), goal["position"][::2]) < 1 + 1.3  # which is half a bed's diagonal
            eyes = (Pose((x, y + 0.88, z), heading_of(rotation), tilt) for tilt in (0, -0.7, 0.7))
            seen = (annotations.ids_of(labeller.render(eye, camera, camera)[0]) for eye in eyes)
            assert any((ids == goal["object_id"]).any() for ids in seen)


@pytest.mark.slow
def test_a_quarter_of_the_goals_are_only_on_the_other_floor(built):
    split = open_split(built[1])
    gaps = [
        min(abs(y - episode.start_position[1]) for _, y, _ in split.targets(episode)[0].points)
        for episode in split.episodes
    ]
    assert sum(gap > 2 for gap in gaps) in (12, 13)


@pytest.mark.slow
def test_every_place_that_is_near_a_goal_and_sees_it_is_a_success(built):
    split = open_split(built[1])
    scene = split.scene_file(split.at(0))
    annotations, camera = read_annotations(scene), TASKS["objectnav"].rgb_camera
    labeller = Renderer(annotations.mesh, surfaces=Surfaces.LABELS)
    objects = list(Stage(annotations.mesh, Z_UP).parts())
    data = read_navmesh(scene.with_suffix(".objectnav.navmesh"))
    navmesh, weights = Navmesh(data), np.random.default_rng(0).dirichlet([1, 1, 1], 6)
    places = (weights @ data.triangles()).reshape(-1, 3)
    successes = 0
    for goals in read_gz(split.at(0).file)["goals_by_category"].values():
        points = tuple(
            tuple(view["agent_state"]["position"]) for goal in goals for view in goal["view_points"]
        )
        for goal in goals:
            vertices = objects[goal["object_id"] - 1].vertices
            gaps = np.linalg.norm(places - places.clip(vertices.min(axis=0), vertices.max(axis=0)), axis=1)
            for x, y, z in places[gaps < 1].tolist():
                distance = navmesh.search(points).distance((x, y, z))
                successes += distance < 0.1
                if 0.1 <= distance < math.inf:
                    heading = math.atan2(x - goal["position"][0], z - goal["position"][2])
                    colours, _ = labeller.render(Pose((x, y + 0.88, z), heading, -0.3), camera, camera)
                    assert (annotations.ids_of(colours) == goal["object_id"]).mean() < 0.001
    assert successes > 300


@pytest.mark.slow
def test_each_description_fits_exactly_one_object(built):
    split = open_split(built[4])
    annotations = read_annotations(split.scene_file(split.at(0)))
    with annotations.table.open() as table:
        room_of = {int(row[0]): row[3] for row in list(csv.reader(table))[1:]}
    boxes = {
        number: (part.vertices.min(axis=0), part.vertices.max(axis=0))
        for number, part in enumerate(Stage(annotations.mesh, Z_UP).parts(), 1)
    }

    def is_beside(number, landmark):
        low, high = boxes[number]
        return any(
            np.linalg.norm(np.maximum(boxes[other][0] - high, low - boxes[other][1]).clip(0)) < 1
            for other in boxes
            if annotations.categories[other].replace("_", " ") == landmark
            and room_of[other] == room_of[number]
        )

    described = 0
    for goals in read_gz(split.at(0).file)["goals"].values():
        for goal in (goal for goal in goals if "lang_desc" in goal):
            _, landmark, room = re.fullmatch(
                r"(.+?)(?: next to the (.+))? in the (.+)", goal["lang_desc"]
            ).groups()
            in_room = [each["object_id"] for each in goals if each["room_name"] == room]
            fitting = [
                name for name in in_room if not landmark or is_beside(int(name.rpartition("_")[2]), landmark)
            ]
            assert fitting == [goal["object_id"]]
            described += 1
    assert described > 20


@pytest.mark.slow
@pytest.mark.parametrize("index", [3, 4], ids=["imagenav", "goat"])
def test_each_photograph_shows_its_object_and_no_goal_is_a_repeat(built, index):
    split = open_split(built[index])
    annotations = read_annotations(split.scene_file(split.at(0)))
    labeller = Renderer(annotations.mesh, surfaces=Surfaces.LABELS)
    photographed = [each for episode in split.episodes for each in split.targets(episode) if each.photo]
    assert len(photographed) > 10
    for target in photographed:
        ids = annotations.ids_of(labeller.render_view(target.photo)[0])
        assert (ids == target.goal_objects[0].instance).mean() > 0.01
    assert not any(any(repeated_targets(split.targets(episode))) for episode in split.episodes)


_STOCK_HABITAT = """
import sys, habitat
from habitat.config import default_structured_configs as configs

config = habitat.get_config(sys.argv[1], ["habitat.simulator.habitat_sim_v0.gpu_device_id=" + sys.argv[2]])
with habitat.config.read_write(config):
    config.habitat.task.measurements["top_down_map"] = configs.TopDownMapMeasurementConfig()
    config.habitat.simulator.agents.main_agent.sim_sensors["ids"] = configs.HabitatSimSemanticSensorConfig()
with habitat.Env(config) as env:
    ids = env.reset()["semantic"]
    objects, goal = env.sim.semantic_annotations().objects, env.current_episode.goals[0]
    assert objects[goal.object_id].category.name() == goal.object_category
    assert {"wall", "floor"} & {objects[number].category.name() for number in set(ids.flat)}
    assert env.get_metrics()["top_down_map"]["map"].any()
"""


@pytest.mark.slow
@pytest.mark.habitat
def test_stock_habitat_plays_it_with_its_semantics_and_top_down_map(built, tmp_path):
    (tmp_path / "data").symlink_to(built[0])
    config, device = (
        next(built[0].rglob("objectnav_furnished.yaml")),
        "-1" if DEVICE == "cpu" else str(DEVICE),
    )
    subprocess.run([lab("0.2"), "-c", _STOCK_HABITAT, config, device], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_the_baseline_takes_the_stairs_both_ways(built, tmp_path):
    split, chosen = open_split(built[1]), {}
    for episode in sorted(split.episodes, key=lambda each: each.episode_id):
        rises = [y - episode.start_position[1] for _, y, _ in split.targets(episode)[0].points]
        if min(map(abs, rises)) > 2:
            chosen.setdefault(rises[0] > 0, episode.episode_id)
    assert len(chosen) == 2
    semantic = {"agent_args": {"detector": "semantic"}, "backend": "embedded"}
    summary = evaluate("baseline", built[1], episodes=list(chosen.values()), out=tmp_path, **semantic)
    assert (summary["metrics"]["success"], summary["counters"]["floors changed"]) == (1, 2)


@pytest.mark.slow
def test_the_baseline_remembers_what_it_saw_on_the_way_to_earlier_goals(built, tmp_path):
    document = read_gz(open_split(built[4]).at(0).file)
    episode = document["episodes"][0]
    first, second = [[category, "object", None] for category, *_ in episode["tasks"][:2]]
    document["episodes"] = [{**episode, "tasks": [first, second, first]}]
    file, steps = str(write_gz(tmp_path / "val.json.gz", document)), {}
    for memory in (True, False):
        settings, out = {"detector": "semantic", "memory": memory}, tmp_path / str(memory)
        evaluate("baseline", file, data_root=built[0], agent_args=settings, backend="embedded", out=out)
        (record,) = load_run(out).episodes()
        assert record.legs[0].metrics["success"] == record.legs[2].metrics["success"] == 1
        steps[memory] = record.legs[2].steps
    assert steps[True] < steps[False]


@pytest.mark.slow
@pytest.mark.parametrize("index", [1, 2, 3, 4], ids=["objectnav", "ovon", "imagenav", "goat"])
def test_the_oracle_wins_on_either_backend_and_the_run_verifies(built, index, backend, tmp_path):
    skip_without_habitat(backend)
    summary = evaluate("oracle", built[index], backend=backend, gpu=DEVICE, limit=12, out=tmp_path)
    assert (summary["metrics"]["success"], summary["success_ceiling"], summary["deviations"]) == (1, 1, {})
    verdict = verify(load_run(tmp_path))
    assert (verdict.faults, verdict.is_whole) == ([], True)
