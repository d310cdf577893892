import json
import shutil

import pytest

from objnav import evaluate
from objnav.analysis.audit.split import as_text, audit
from objnav.analysis.reports.page.render import score_table
from objnav.analysis.reports.scoring.outcomes import Outcome
from objnav.analysis.reports.scoring.scores import Scores
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.runs.reader import load_run
from objnav.serving.plan import ServerOptions
from tests.support import (
    DEVICE,
    SAMPLE_INDEX,
    copy_sample,
    edited_sample,
    run_objnav,
    skip_without_habitat,
    write_gz,
)

START, NEAR, FAR = (5.97, 0.1, 7.15), (6.28, 0.1, 6.41), (6.06, 0.1, 1.33)
DOWNSTAIRS, UPSTAIRS = (10.7, 0.1, 0.7), (10.7, 2.9, 7.2)


def sunk(point, metres=0.15):
    return (point[0], point[1] - metres, point[2])


# A scene, a start, and one viewpoint for each object.
CASES = {
    "sound": ("flat", START, [NEAR]),
    "a little sunk": ("flat", START, [sunk(NEAR, 0.05)]),
    "sunk by the radius": ("flat", START, [sunk(NEAR, 0.1)]),
    "all sunk": ("flat", START, [sunk(NEAR), sunk(FAR)]),
    "nearest sunk": ("flat", START, [sunk(NEAR), FAR]),
    "farthest sunk": ("flat", START, [NEAR, sunk(FAR)]),
    "in the air": ("flat", (START[0], 1.0, START[2]), [NEAR]),
    "on the goal": ("flat", NEAR, [NEAR]),
    "sealed": ("scan", (-0.94, 0.15, 2.0), [(1.784, 0.002, 1.642)]),
    "sunk downstairs": ("storeys", DOWNSTAIRS, [sunk((10.7, 0.1, 1.7)), UPSTAIRS]),
}
UNWINNABLE = ["sunk by the radius", "all sunk", "sealed"]


def named(keys):
    return [list(CASES)[int(str(key).partition("/")[2])] for key in keys]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    episodes = [
        {
            "scene_id": f"reference/{scene}/{scene}.glb",
            "start_position": start,
            "start_rotation": [0, 0, 0, 1],
            "goals": [
                {"object_category": "chair", "view_points": [{"agent_state": {"position": view}}]}
                for view in views
            ],
        }
        for scene, start, views in CASES.values()
    ]
    return str(write_gz(tmp_path_factory.mktemp("audit") / "val.json.gz", {"episodes": episodes}))


def test_each_kind_of_trouble_is_found(index):
    done = run_objnav("audit", index, "--data-root", SAMPLE_ROOT, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["identity"]["standing"], found["missing_scenes"]) == (0, "own", {})
    assert named(found["cannot_be_won"]) == UNWINNABLE
    assert named(found["no_path"]) == ["sealed"]
    assert set(named(found["nearest_goal_cannot_be_won"])) == {*UNWINNABLE, "nearest sunk", "sunk downstairs"}
    assert named(found["needs_another_floor"]) == ["sunk downstairs"]
    assert named(found["starts_off_navmesh"]) == ["in the air"]
    assert named(found["won_by_stopping_at_once"]) == ["on the goal"]
    assert list(found.items())[-1] == ("success_ceiling", 0.7)
    assert as_text(found).endswith("\nsuccess_ceiling 0.700: 7 of the 10 episodes")


def test_the_radius_and_the_budget_move_the_ceiling(index):
    wide = audit(ServerOptions(index, data_root=SAMPLE_ROOT, overrides={"success_radius": 0.2}))
    assert named(wide["cannot_be_won"]) == ["sealed"]
    short = audit(ServerOptions(index, data_root=SAMPLE_ROOT, overrides={"max_steps": 10}))
    assert named(short["beyond_step_budget"]) == ["nearest sunk", "sunk downstairs"]


def test_the_oracle_reaches_the_ceiling_and_the_score_says_why_it_is_no_higher(index, backend, tmp_path):
    skip_without_habitat(backend)
    summary = evaluate("oracle", index, data_root=SAMPLE_ROOT, backend=backend, gpu=DEVICE, out=tmp_path)
    run = load_run(tmp_path)
    flagged = [result for result in Scores(run).results if "goal_out_of_reach" in result.record.flags]
    assert named(result.record.key for result in flagged) == UNWINNABLE
    assert [result.outcome for result in flagged] == [Outcome.OUT_OF_REACH] * 2 + [Outcome.UNREACHABLE]
    assert summary["metrics"]["success"] == summary["success_ceiling"] == 0.7
    assert summary["dropped_viewpoints"]["success"] == 0.9
    verdict = verify(run)
    assert verdict.is_whole
    for text in (score_table([run]), verdict.to_text()):
        assert "the success ceiling is 70.0%" in " ".join(text.split())
        assert "moved onto the navmesh, success would be 90.0%" in " ".join(text.split())


def test_the_ceiling_is_over_the_scenes_that_are_here(tmp_path, empty_cache):
    root = copy_sample(tmp_path / "data")
    shutil.rmtree(root / "scene_datasets/reference/scan")
    found = audit(ServerOptions(str(root / SAMPLE_INDEX)))
    assert (list(found["missing_scenes"]), found["examined"]) == (["scan"], 20)
    assert as_text(found).endswith("20 of the 20 episodes that could be judged")
    shutil.rmtree(root / "scene_datasets/reference")
    assert audit(ServerOptions(str(root / SAMPLE_INDEX)))["success_ceiling"] is None


@pytest.mark.slow
def test_the_navmeshes_that_are_missing_are_built(tmp_path, empty_cache):
    root = shutil.copytree(
        SAMPLE_ROOT, tmp_path / "data", ignore=shutil.ignore_patterns("*.objectnav.navmesh")
    )
    assert audit(ServerOptions(str(root / SAMPLE_INDEX), gpu=DEVICE))["examined"] == 30


def test_episodes_that_have_lost_goals_are_counted_even_without_their_scenes(tmp_path):
    def shorten(document):
        document["episodes"][2]["info"]["geodesic_distance"] = 0.1

    found = audit(ServerOptions(str(edited_sample(tmp_path, shorten)), data_root=tmp_path))
    assert (found["missing_goals"], found["examined"]) == (["flat/2"], 0)
    assert "Episodes that have lost goals: 1 (flat/2)" in as_text(found)
