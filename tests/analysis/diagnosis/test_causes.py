"""Agents that fail in known ways get the right causes, and the evidence agrees with the sensors."""

import math

import numpy as np
import pytest

from objnav import Action, Client
from objnav.analysis.diagnosis.findings import VISIBLE_SHARE, Cause
from objnav.analysis.diagnosis.kinds import is_of_kind, is_structure
from objnav.analysis.diagnosis.routes import departure
from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks import Target
from objnav.benchmarks.tasks.goals import GoalObject
from tests.analysis.diagnosis.scripts import (
    FAILURES,
    diagnosed,
    forgetting_to_stop,
    looking_around,
    objects_of,
    play_failures,
    repeated_on,
    visit,
)
from tests.analysis.reports.helpers import (
    failed,
    give_up,
    lines,
    oracle,
    play,
    save,
    stopping_within,
    without_goals,
)
from tests.support import (
    SAMPLE_INDEX,
    copy_sample,
    read_gz,
    real_episodes_root,
    skip_without_habitat,
    write_gz,
)

FLAT = "scene_datasets/reference/flat/flat"


def test_each_known_failure_gets_its_cause(failures, backend, tmp_path):
    skip_without_habitat(backend)
    found = diagnosed(repeated_on(backend, failures, tmp_path / "again"))
    expected = {name: (cause, stopped_at) for name, (_, cause, stopped_at) in FAILURES.items()}
    assert {name: (each.cause, each.stopped_at) for name, each in found.items()} == expected
    assert not any(each.approximate for each in found.values())
    assert "bed" in [each.category for each in found["flat/3"].objects_at_stop]
    assert found["flat/5"].objects_at_stop == []  # it never stopped


def test_an_object_of_the_right_kind_that_the_episode_does_not_list(backend, tmp_path):
    skip_without_habitat(backend)
    index = copy_sample(tmp_path / "data") / SAMPLE_INDEX
    file = index.parent / "content/flat.json.gz"
    document = read_gz(file)
    unlisted = document["goals_by_category"]["flat.glb_toilet"].pop(0)
    write_gz(file, document)
    table = tmp_path / f"data/{FLAT}.semantic.txt"
    table.write_text(table.read_text().replace('"toilet"', '"guest toilet"', 1))

    def policy(live):
        visit(live, unlisted)
        live.step(Action.STOP)

    run = play_failures(tmp_path / "run", index, {"flat/6": policy})
    found = diagnosed(repeated_on(backend, run, tmp_path / "again"))["flat/6"]
    assert (found.cause, found.stopped_at) == (Cause.UNLISTED_OBJECT, "guest toilet")


def test_giving_up_beside_an_object_is_not_a_stop_at_it(tmp_path):
    def turning_away(live):
        visit(live, objects_of(live, "bed")[0])
        for action in (*[Action.LEFT] * 6, Action.STOP):
            live.step(action)

    found = diagnosed(play_failures(tmp_path, policies={"flat/3": turning_away}))["flat/3"]
    assert "bed" in [each.category for each in found.objects_at_stop]
    assert found.cause in (Cause.NEVER_SAW, Cause.DID_NOT_GO) and found.stopped_at is None


def test_sightings_agree_with_the_full_semantic_frames(failures, shared_server, backend):
    found, seen_in = diagnosed(failures), 0
    with Client(shared_server("sample", backend)) as client:
        for record in (
            each for each in failures.episodes() if str(each.key) in ("flat/4", "flat/6", "scan/4")
        ):
            client.select(record.key)
            shares = []
            for action in (*record.actions[:-1], None):
                sensed = client.sense("semantic")
                goals = [number for number, name in sensed["instances"].items() if name == record.category]
                shares.append(max((sensed["semantic"] == number).mean() for number in goals))
                if action is not None:
                    client.step(action)
            diagnosis = found[str(record.key)]
            visible = {step for first, last in diagnosis.goal_visible for step in range(first, last + 1)}
            for step, share in enumerate(shares):
                assert (
                    step in visible if share >= 0.01 else step not in visible or share > VISIBLE_SHARE - 0.002
                )
            assert diagnosis.goal_first_seen == min(visible)
            assert diagnosis.largest_share == pytest.approx(max(shares), abs=0.005)
            seen_in += len(visible)
    assert seen_in > 10


def test_how_near_the_goal_got_is_the_distance_to_its_nearest_pixel(failures, client):
    record = next(each for each in failures.episodes() if each.scene == "scan")
    diagnosis, ranges = diagnosed(failures)["scan/4"], []
    client.select(record.key)
    for step in range(diagnosis.goal_visible[-1][1] + 1):
        if step >= diagnosis.goal_first_seen:
            seen, sensed = client.observe(), client.sense("semantic")
            goals = [number for number, name in sensed["instances"].items() if name == record.category]
            rows, columns = np.nonzero(np.isin(sensed["semantic"], goals))
            slant = np.hypot(1, np.hypot(rows - 239.5, columns - 319.5) / seen.intrinsics["fx"])
            ranges += list(seen.depth[rows, columns] * slant)
        client.step(record.actions[step])
    assert diagnosis.nearest_sighting == pytest.approx(min(ranges), abs=0.1)


def test_looking_and_walking_show_more_of_the_floor(tmp_path):
    def exploring(live):
        for other in open_split("sample").episodes[:10]:
            live.walk_to(other.start_position, 0.3, 100)
            for _ in range(12):
                live.step(Action.LEFT)
        live.step(Action.STOP)

    standing, turning, walking = (
        diagnosed(play(tmp_path / str(number), policy, only=[0], overrides={"max_steps": 1000}))[
            "flat/0"
        ].floor_seen
        for number, policy in enumerate((give_up, looking_around, exploring))
    )
    assert 0 <= standing < turning < 0.5 < 0.8 < walking <= 1


def test_without_semantic_files_depth_gives_an_approximate_answer(failures, tmp_path):
    root = copy_sample(tmp_path / "data")
    for file in root.rglob("*.semantic.*"):
        file.unlink()
    exact = diagnosed(failures)
    rough = diagnosed(play_failures(tmp_path / "run", root / SAMPLE_INDEX))
    for name, diagnosis in rough.items():
        assert diagnosis.approximate and "approximate" in diagnosis.explanation()
        assert (diagnosis.stopped_at, diagnosis.objects_at_stop) == (None, [])
        assert diagnosis.floor_seen == pytest.approx(exact[name].floor_seen, abs=0.01)
        if exact[name].cause is not Cause.OTHER_OBJECT:
            assert diagnosis.cause is exact[name].cause
            assert diagnosis.goal_first_seen == pytest.approx(exact[name].goal_first_seen, abs=2)


def test_another_object_never_stands_in_for_a_goal_without_a_label(tmp_path):
    root = copy_sample(tmp_path / "data")
    table = root / "scene_datasets/reference/scan/scan.semantic.txt"
    table.write_text(table.read_text().replace('"sofa"', '"unknown"'))
    found = diagnosed(
        play_failures(tmp_path / "run", root / SAMPLE_INDEX, {"scan/4": oracle, "scan/8": oracle})
    )
    assert (found["scan/4"].approximate, found["scan/8"].approximate) == (True, False)


def test_errors_and_withheld_goals_are_not_explained_by_what_was_seen(failures, tmp_path):
    first, second, *others = lines(failures)
    broken = [failed(failures, first, "agent_error"), failed(failures, second, "infrastructure_error")]
    found = list(diagnosed(save(tmp_path / "broken", failures.header, [*broken, *others])).values())
    assert [each.cause is Cause.ERROR for each in found[:3]] == [True, True, False]
    run = play(tmp_path / "test", give_up, dataset=without_goals(tmp_path / "data"), only=[0])
    assert [each.cause for each in diagnosed(run).values()] == [Cause.UNSCORED]


def test_a_route_is_judged_by_where_it_was_left(backend, tmp_path):
    skip_without_habitat(backend, "sample_vln")
    split, turned_at = open_split("sample_vln"), []

    def going_elsewhere(live):
        for _ in range(10):
            live.step(live.oracle_action())
        turned_at.append(len(live.moves))
        route = live.targets[0].route
        starts = [other.start_position for other in split.episodes if other.scene == live.episode.scene]
        live.walk_to(max(starts, key=lambda start: min(math.dist(start, each) for each in route)), 0.3, 120)
        live.step(Action.STOP)

    policies = (going_elsewhere, give_up, stopping_within(3.5), forgetting_to_stop, oracle)
    run = play_failures(
        tmp_path / "run",
        "sample_vln",
        {str(each.key): policy for each, policy in zip(split.episodes, policies)},
    )
    left, *others = diagnosed(repeated_on(backend, run, tmp_path / "again")).values()
    assert left.cause is Cause.LEFT_ROUTE and f"at step {left.left_path_at}." in left.explanation()
    assert turned_at[0] < left.left_path_at < len(next(run.episodes()).actions)
    expected = [Cause.ENDED_ON_ROUTE, Cause.OUTSIDE_REGION, Cause.DID_NOT_STOP, Cause.SUCCESS]
    assert [(each.cause, each.left_path_at) for each in others] == [(cause, None) for cause in expected]
    assert others[0].goal_first_seen is None and others[-1].goal_first_seen > 0


@pytest.mark.parametrize(
    ("sideways", "expected"),
    [
        ([0, 0.9, 0], None),
        ([0, 1.1, 2.9, 0.5], None),  # a detour
        ([0, 1.1, 0, 0.5, 1.5], 4),
        ([0, 0, 1.1, 3.1, 0, 1.5], 2),
    ],
)
def test_the_step_at_which_a_path_is_left(sideways, expected):
    positions = [(float(step), 0.0, offset) for step, offset in enumerate(sideways)]
    assert departure(positions, Target((), route=((0, 0, 0), (10, 0, 0)))) == expected


def test_the_ground_truth_is_part_of_the_path_and_another_floor_is_not():
    target = Target((), route=((0, 0, 0), (4, 0, 0)), ground_truth=((0, 0, 0), (2, 0, 2), (4, 0, 0)))
    assert departure([(0, 0, 0), (2, 0, 2)], target) is None
    assert departure([(0, 0, 0), (2, 2.8, 0)], target) == 1


@pytest.mark.parametrize(
    ("category", "goal", "expected"),
    [
        ("wall tv", "tv_monitor", True),
        ("tv stand", "tv_monitor", False),
        ("Office Chair", "chair", True),
        ("couch", "sofa", True),
        ("toilet paper", "toilet", False),
        ("eggplant", "plant", False),
        ("table", "coffee table", False),
    ],
)
def test_names_of_the_same_kind(category, goal, expected):
    assert is_of_kind(category, [goal]) == expected
    assert is_structure("shower wall") and not is_structure(category)


def test_the_publishers_goals_have_their_names_and_ids():
    split = open_split("hm3d_v1", "val_mini", real_episodes_root())
    episode = next(each for each in split.episodes if (each.scene, each.category) == ("TEEsavR23oF", "chair"))
    assert split.targets(episode)[0].goal_objects[0] == GoalObject(
        (1.44466, 3.56965, -5.65514), "armchair", 30
    )
