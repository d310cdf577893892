import copy
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav import Action, open_run, read_run
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT, open_split
from objnav.benchmarks.tasks.goals import repeated_targets
from objnav.core.errors import DataError
from objnav.runs import load_run
from tests.support import read_gz, real_episodes_root, write_gz

FLAT = read_gz(SAMPLE_ROOT / "datasets/goat_bench/reference/val/content/flat.json.gz")
SUBTASK_STOP = 6
CAMERA = {"position": [0, 1, 0], "rotation": [0, 0, 0, 1], "hfov": 75, "image_dimensions": [512, 512]}


def thing(category, x, children=(), **more):
    view = {"agent_state": {"position": [x, 0, 0]}}
    names = {"object_category": category, "object_id": f"{category}_{x}"}
    return {**names, "view_points": [view], "children_object_categories": list(children), **more}


GOALS = [
    [thing("seat", 1, ["sofa", "throne"], lang_desc="the red seat"), thing("seat", 2, image_goals=[CAMERA])],
    [thing("sofa", 3, ["futon"])],
    [thing("futon", 4)],
]


def written(folder, *episodes):
    start = {
        "scene_id": "hm3d/val//00800-a/a.basis.glb",
        "start_position": [0, 0, 0],
        "start_rotation": [0, 0, 0, 1],
    }
    document = {
        "episodes": [{**start, "episode_id": 7, "tasks": tasks} for tasks in episodes],
        "goals": {f"a.basis.glb_{each[0]['object_category']}": each for each in GOALS},
    }
    return str(write_gz(folder / "val.json.gz", document))


def places(split, index=0):
    return [[x for x, _, _ in target.points] for target in split.targets(split.at(index))]


def test_each_kind_of_goal_has_its_own_viewpoints(tmp_path):
    tasks = [["seat", "description", "seat_1"], ["seat", "object", None], ["seat", "image", "seat_2", 0]]
    split = open_split(written(tmp_path, tasks))
    assert (split.task, split.at(0).episode_id) == ("goat", "0")
    assert [(goal.kind, goal.text, goal.hfov) for goal in split.at(0).goals] == [
        ("description", "the red seat", None),
        ("category", "seat", None),
        ("image", None, 75),
    ]
    assert places(split) == [[1], [1, 2, 3], [2]]
    assert repeated_targets(split.targets(split.at(0))) == [False, True, False]


def test_a_grandchild_counts_if_the_reference_had_added_it_to_the_child(tmp_path):
    seat, sofa = [["seat", "object", None]], [["sofa", "object", None]]
    assert places(open_split(written(tmp_path, seat, sofa))) == [[1, 2, 3]]
    assert places(open_split(written(tmp_path, sofa, seat)), 1) == [[1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("subtask", "complaint"),
    [
        (["seat", "image", "seat_2", 1], "has 1 image_goals, so no image 1"),
        (["seat", "image", "seat_2"], "no image None"),
        (["seat", "image", "seat_1", 0], "has 0 image_goals"),
        (["seat", "image", "seat_9", 0], "no seat with the id 'seat_9'"),
        (["seat", "description", "seat_2"], "has no 'lang_desc'"),
        (["lamp", "object", None], "no category 'lamp'"),
        (["seat", "smell", None], "one of: object, description, image"),
    ],
)
def test_a_damaged_goal_names_its_episode(tmp_path, subtask, complaint):
    with pytest.raises(DataError, match=r"val.json.gz: episode 1 \(id 7\)") as raised:
        open_split(written(tmp_path, [["seat", "object", None]], [subtask]))
    assert complaint in str(raised.value)


_PARTS = st.sampled_from(
    ["seat", "object", "image", "description", "seat_1", "seat_2", 0, -1, 0.5, None, [], {}]
)


@given(st.lists(st.lists(_PARTS, max_size=5) | _PARTS, max_size=2))
def test_any_subtasks_are_read_or_refused(tmp_path_factory, tasks):
    try:
        split = open_split(written(tmp_path_factory.mktemp("goat"), tasks))
        assert len(split.targets(split.at(0))) == len(tasks)
    except DataError as error:
        assert "episode 0" in str(error)


def test_a_real_scene_is_read():
    split = open_split(str(real_episodes_root() / "others/goat/DYehNKdT76V.json.gz"))
    first = split.at(0)
    assert (len(split), [goal.kind for goal in first.goals[:3]]) == (10, ["description", "category", "image"])
    assert split.targets(first)[2].photo.camera.width == 512


def played(folder, edit, policy, **options):
    document = copy.deepcopy(FLAT)
    document["episodes"] = document["episodes"][:1]
    edit(document)
    file = str(write_gz(folder / "val.json.gz", document))
    with open_run(folder / "run", dataset=file, data_root=SAMPLE_ROOT, backend="embedded", **options) as run:
        for episode in run:
            while not episode.done:
                episode.step(policy(episode.observation))
    assert verify(load_run(folder / "run")).is_whole
    return read_run(folder / "run")


def oracle(observation):
    return observation.oracle_action()


def twice(document):
    document["episodes"][0]["tasks"] = [["bed", "object", None]] * 2


@pytest.mark.slow
def test_standing_still_wins_a_repeat_with_full_spl_and_no_soft_spl(tmp_path):
    (record,) = played(tmp_path, twice, oracle).episodes
    first, second = record.legs
    assert (second.is_repeat, second.steps, second.metrics["spl"]) == (True, 1, 1)
    assert record.metrics["composite_spl"] == pytest.approx((first.metrics["spl"] + 1) / 2)
    assert 0.3 < record.metrics["composite_softspl"] < 0.5


@pytest.mark.slow
def test_stop_at_a_goal_wins_nothing_and_ends_the_episode(tmp_path):
    (record,) = played(tmp_path, twice, lambda seen: oracle(seen) % SUBTASK_STOP).episodes
    assert record.metrics["distance_to_goal"] < 0.25
    assert (record.terminated, record.metrics["partial_success"]) == (True, 0)


def on_a_viewpoint(document):
    twice(document)
    view = document["goals"]["flat.glb_bed"][0]["view_points"][0]
    document["episodes"][0]["start_position"] = view["agent_state"]["position"]


def out_of_the_house(document):
    twice(document)
    for goal in document["goals"]["flat.glb_bed"]:
        goal["view_points"] = [{"agent_state": {"position": [500, 0, 500]}}]


def long_winded(document):
    bed = document["goals"]["flat.glb_bed"][0]
    bed["lang_desc"] = " ".join(["bed"] * 56)
    document["episodes"][0]["tasks"] = [["bed", "description", bed["object_id"]]]


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "score"), [(on_a_viewpoint, 1), (out_of_the_house, 0), (long_winded, 1)])
def test_where_the_reference_breaks_the_episode_is_scored_and_flagged(tmp_path, edit, score):
    run = played(tmp_path, edit, oracle)
    (record,) = run.episodes
    assert (record.metrics["partial_success"], "breaks_reference" in record.flags) == (score, True)
    assert all(math.isfinite(record.metrics[name]) for name in ("composite_spl", "composite_softspl"))
    assert any(label.startswith("undefined in the reference") for label in run.summary["labels"])


@pytest.mark.slow
def test_a_budget_for_each_goal_closes_it(tmp_path):
    run = played(tmp_path, twice, lambda _: Action.LEFT, overrides={"max_goal_steps": 4})
    assert [(leg.steps, leg.closed) for leg in run.episodes[0].legs] == [(4, True)] * 2
