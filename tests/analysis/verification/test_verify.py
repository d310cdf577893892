import json
import operator
import shutil

import pytest

from objnav import evaluate
from objnav.analysis.replay.run_data import RunData
from objnav.analysis.reports.page.render import score_table
from objnav.analysis.verification.replay_checks import nearest_honest
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.tasks import Target
from objnav.benchmarks.tasks.builtin.warping import ndtw_of_each_build
from objnav.benchmarks.tasks.metrics import TOLERANCE, on_error
from objnav.core.errors import DataError
from objnav.runs.reader import load_run
from objnav.runs.writer import write_json
from objnav.sim.navmesh.mesh import Navmesh
from tests.benchmarks.tasks.test_warping import PAIRS
from tests.running.evaluation.helpers import AGENTS, editing, records
from tests.support import (
    DEVICE,
    OBJECTNAV,
    R2R,
    SAMPLE_INDEX,
    copy_sample,
    read_gz,
    run_objnav,
    skip_without_habitat,
    write_gz,
)


def faults_of(folder, *arguments):
    verdict = verify(load_run(folder), *arguments)
    assert not verdict.passed
    return "\n".join(verdict.faults)


def resummarise(folder):
    write_json(folder / "summary.json", load_run(folder).summary)


def test_an_honest_run_verifies(random_run):
    done = run_objnav("verify", random_run)
    assert done.returncode == 0, done.stdout
    assert "Replayed 30 episodes" in done.stdout
    assert "VERIFIED: 30 episodes" in done.stdout


def test_a_distance_that_depends_on_earlier_queries_verifies(play, tmp_path):
    play(f"{AGENTS}:Reciter", agent_args={"actions": "2212131212121110"}, shard=(13, 30))
    run, (record,) = load_run(tmp_path / "run"), records(tmp_path / "run")
    data = RunData(run)
    episode = data.split.find(run.planned[0])
    goal, scene = data.split.targets(episode)[0], data.scene(episode)
    search = Navmesh(scene.navmesh).search(goal.points)
    _, at_the_ends = map(search.distance, (episode.start_position, record["final_pose"]["position"]))
    assert at_the_ends > record["metrics"]["distance_to_goal"] + 0.02
    assert verify(run).passed


def as_error(record):
    record.update(
        status="agent_error", error="?", metrics=on_error(OBJECTNAV.definition.metrics), dropped_viewpoints={}
    )


def unfinished(record):
    record.update(actions=record["actions"][:-1], terminated=False, truncated=False)


def swap_turns(record):
    record["actions"] = [{2: 3, 3: 2}.get(action, action) for action in record["actions"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("forge", "message"),
    [
        (swap_turns, "the final position is"),
        (lambda record: record["metrics"].update(success=1.0), "success is 1.0, which does not follow"),
        (lambda record: record["metrics"].update(spl=0.002), "spl is 0.002, which is more than its success"),
        (lambda record: record["metrics"].update(soft_spl=0.999), "soft_spl is 0.999, but the replay gives"),
        (lambda record: record.update(path=[record["path"][0], record["path"][-1]]), "its path leaves"),
        (lambda record: record["collisions"].pop(), "its collisions differ"),
        (lambda record: record.update(closest_distance=0.0), "closest_distance is 0.0, but the replay"),
        (lambda record: record["flags"].append("goal_out_of_reach"), "flags are"),
        (lambda record: record["dropped_viewpoints"].update(success=1.0), "dropped_viewpoints.success is"),
        (as_error, "its status is agent_error, but its actions play the episode to its end"),
        (unfinished, "its status is ok, but its actions end neither"),
        (lambda record: record["metrics"].pop("soft_spl"), "soft_spl is absent"),
        (lambda record: record["metrics"].update(spl=None), "spl is null"),
        (lambda record: record["actions"].insert(0, 0), "goes on after the STOP"),
        (lambda record: record["actions"].insert(0, 9), "no action 9"),
        (lambda record: record.update(actions=[4] * 500 + record["actions"]), "over the budget"),
        (lambda record: record.update(turns=[[record["actions"].index(1), 0.1]]), "no free turn"),
        (lambda record: record.update(status="timeout"), "metrics.distance_to_goal is"),
        (lambda record: record.update(final_pose=None), "no final pose"),
        (lambda record: record.update(navmesh_sha256="0"), "navmesh_sha256 is"),
    ],
)
def test_a_forged_record_fails_even_with_a_summary_to_match(run_copy, forge, message):
    with editing(run_copy / "episodes.jsonl") as lines:
        forged = next(line for line in lines if len(line["actions"]) > 50 and not line["metrics"]["success"])
        forge(forged)
    resummarise(run_copy)
    faults = faults_of(run_copy)
    assert f"episode {forged['scene']}/{forged['episode_id']}: " in faults
    assert message in faults


@pytest.mark.slow
def test_a_removed_episode_fails(run_copy):
    with editing(run_copy / "episodes.jsonl") as lines:
        del lines[3]
    done = run_objnav("verify", run_copy)
    assert done.returncode == 1
    assert "episode flat/3 is missing" in done.stdout
    with editing(run_copy / "run.json") as header:
        del header["selection"]["episodes"][3]
    resummarise(run_copy)
    assert "not those that its seed, subset and limit select: flat/3" in faults_of(run_copy)


def test_a_doubled_episode_fails(run_copy):
    with editing(run_copy / "episodes.jsonl") as lines:
        lines[4] = lines[3]
    resummarise(run_copy)
    assert "flat/3 is recorded 2 times" in faults_of(run_copy)


def test_an_edited_summary_fails(run_copy):
    with editing(run_copy / "summary.json") as summary:
        summary["metrics"]["spl"] = 0.5
    assert "summary.json: metrics.spl is 0.5, but the records give" in faults_of(run_copy)


def test_edited_settings_fail(run_copy):
    with editing(run_copy / "run.json") as header:
        header["task"]["success_radius"] = 0.2
    assert "run.json: task_fingerprint is" in faults_of(run_copy)


def test_a_scene_cannot_be_hidden_from_the_check(run_copy):
    with editing(run_copy / "run.json") as header:
        header["scenes"]["flat"]["navmesh_sha256"] = "0"
        del header["scenes"]["scan"]
    faults = faults_of(run_copy)
    assert "scene flat: its navmesh here" in faults
    assert "episode scan/0: run.json has no hashes for its scene" in faults


def test_no_text_in_a_record_stands_in_for_a_deleted_scene(run_copy):
    with editing(run_copy / "run.json") as header:
        del header["scenes"]["scan"]
    with editing(run_copy / "episodes.jsonl") as lines:
        for line in (line for line in lines if line["scene"] == "scan"):
            line["scene_sha256"] = "one that run.json has"
    assert faults_of(run_copy).count("run.json has no hashes") == 10


def test_a_stray_record_is_named(run_copy):
    with editing(run_copy / "episodes.jsonl") as lines:
        lines.append({**lines[0], "episode_id": "99"})
    assert faults_of(run_copy) == "episode flat/99 is not one of the run's"
    with pytest.raises(DataError, match="flat/99, which is not one of the run's"):
        score_table([load_run(run_copy)])


def test_settings_that_no_server_takes_are_not_replayed(run_copy):
    with editing(run_copy / "run.json") as header:
        header["task"]["turn_angle"] = 0
    assert "settings are not valid" in faults_of(run_copy)


@pytest.mark.slow
def test_vlnce_runs_verify_with_their_free_turns(shared_server, tmp_path):
    evaluate(f"{AGENTS}:Rambler", servers=[shared_server("sample_vln")], out=tmp_path)
    assert verify(load_run(tmp_path)).replayed == 15
    assert verify(load_run(tmp_path)).passed
    with editing(tmp_path / "episodes.jsonl") as lines:
        lines[0]["turns"][0][1] += 0.5
        lines[1]["metrics"]["ndtw"] += 0.02
    faults = faults_of(tmp_path)
    assert "the final heading is 0.500 rad" in faults
    assert "ndtw is" in faults


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """A run on a user's own index file, and the data, which is no longer where it was."""
    folder = tmp_path_factory.mktemp("moved")
    root = copy_sample(folder / "before")
    evaluate("oracle", root / SAMPLE_INDEX, backend="embedded", subset=6, out=folder / "run")
    assert verify(load_run(folder / "run")).passed
    return folder / "run", root.rename(folder / "after")


@pytest.mark.slow
def test_a_run_verifies_after_its_data_has_moved(moved):
    run, root = moved
    with pytest.raises(DataError, match="--data-root"):
        verify(load_run(run))
    assert verify(load_run(run), root).passed
    assert verify(load_run(run), dataset=str(root / SAMPLE_INDEX)).passed
    assert sorted(file.name for file in run.iterdir()) == [
        ".lock",
        "attempts.jsonl",
        "episodes.jsonl",
        "run.json",
        "summary.json",
    ]


def test_navmeshes_are_enough_and_absent_scenes_are_unchecked(moved, tmp_path, empty_cache):
    run, root = moved[0], shutil.copytree(moved[1], tmp_path / "data", ignore=shutil.ignore_patterns("*.glb"))
    shutil.rmtree(root / "scene_datasets/reference/scan")
    some = run_objnav("verify", run, "--data-root", root)
    assert some.returncode == 0
    assert all(text in some.stdout for text in ("2 episodes are unchecked", "  scan:", "PARTLY VERIFIED"))
    shutil.rmtree(root / "scene_datasets")
    none = run_objnav("verify", run, "--data-root", root)
    assert none.returncode == 1
    assert "NOT VERIFIED" in none.stdout


def test_the_verdict_carries_the_data_the_aids_and_the_labels(moved):
    run, root = moved
    verdict = verify(load_run(run), root)
    assert f"Data: {root / SAMPLE_INDEX}, in {root}" in verdict.to_text()
    notes = "  - subset: 6 of the split's 30 episodes\n  - privileged aids: oracle in 6 episodes\n"
    assert notes in verdict.to_text()
    assert verdict.to_text().endswith("[subset] [privileged aids: oracle]")


def test_only_replayed_scores_are_printed(moved, tmp_path, empty_cache):
    run, root = (shutil.copytree(folder, tmp_path / folder.name) for folder in moved)
    shutil.rmtree(root / "scene_datasets/reference/scan")
    with editing(run / "episodes.jsonl") as lines:
        unchecked = [line for line in lines if line["scene"] == "scan"]
        unchecked[0]["metrics"]["spl"] = 0.001
    resummarise(run)
    done = run_objnav("verify", run, "--data-root", root, "--strict", "--json")
    said = json.loads(done.stdout)
    assert (done.returncode, said["verdict"], said["aids"]) == (1, "PARTLY VERIFIED", {"oracle": 6})
    honest = [line["metrics"]["spl"] for line in lines if line not in unchecked]
    assert (said["scores"]["share"], said["scores"]["metrics"]["spl"]) == pytest.approx(
        (4 / 6, sum(honest) / 4)
    )
    assert "PARTLY VERIFIED: 4 of 6 episodes (66.7%)" in verify(load_run(run), root).to_text()
    with editing(run / "episodes.jsonl") as lines:
        next(line for line in lines if line["scene"] == "scan")["metrics"]["spl"] = 7.0
    resummarise(run)
    assert "spl is 7.0, which it can never be" in faults_of(run, root)
    assert verify(load_run(run), root).to_json()["scores"] is None


def test_a_corpus_name_in_run_json_is_held_to_the_content(moved, tmp_path):
    run, root = shutil.copytree(moved[0], tmp_path / "run"), moved[1]
    with editing(run / "run.json") as header:
        header["data"]["dataset"] = "hm3d_v1"
    assert "it lacks the label [not the published split: 30" in faults_of(run, root, str(root / SAMPLE_INDEX))


@pytest.mark.slow
def test_the_host_keeps_a_servers_navmeshes(shared_server, moved, tmp_path, monkeypatch):
    url = shared_server()
    monkeypatch.setenv("OBJNAV_CACHE", str(tmp_path / "cache"))
    summary = evaluate("random", servers=[url], subset=3, out=tmp_path / "run")
    root = shutil.copytree(moved[1], tmp_path / "data", ignore=shutil.ignore_patterns("*.navmesh", "*.glb"))
    where = (load_run(tmp_path / "run"), root, str(root / SAMPLE_INDEX))
    assert (summary["aids"], verify(*where).is_whole) == ({}, True)
    monkeypatch.setenv("OBJNAV_CACHE", str(tmp_path / "empty"))
    monkeypatch.chdir(root)
    assert verify(*where).replayed == 0
    monkeypatch.chdir(tmp_path)  # where Compose's evaluator has its ./cache
    assert verify(*where).is_whole


@pytest.mark.parametrize("build", [0, 1])
def test_ndtw_from_either_build_of_fastdtw_is_accepted(build):
    path, reference = next(
        pair for pair in PAIRS if abs(operator.sub(*ndtw_of_each_build(*pair, 3.0))) > TOLERANCE
    )
    values = ndtw_of_each_build(path, reference, 3.0)
    stated, own = ({"ndtw": value, "sdtw": value, "success": 1.0} for value in values[:: build or -1])
    others = R2R.definition.honest_variants(R2R, [Target((), ground_truth=reference)], path, own)
    assert nearest_honest(stated, own, lambda: others) == stated


def test_other_data_fails_by_its_hashes(moved, tmp_path):
    run, root = moved[0], shutil.copytree(moved[1], tmp_path / "data")
    write_gz(root / SAMPLE_INDEX, {**read_gz(root / SAMPLE_INDEX), "note": "edited"})
    (root / "scene_datasets/reference/flat/flat.glb").write_bytes(b"another house")
    faults = faults_of(run, root)
    assert "episode_files.val.json.gz is" in faults
    assert "flat.glb does not have the hash in run.json" in faults


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "agent"),
    [("sample", "random"), ("sample_vln", f"{AGENTS}:Rambler")],
    ids=["objectnav", "r2r"],
)
@pytest.mark.parametrize(("made_on", "checked_on"), [("habitat", "embedded"), ("embedded", "habitat")])
def test_a_run_verifies_on_the_other_backend(shared_server, tmp_path, dataset, agent, made_on, checked_on):
    skip_without_habitat(dataset=dataset)
    evaluate(agent, servers=[shared_server(dataset, made_on)], out=tmp_path)
    verdict = verify(load_run(tmp_path), backend=checked_on, gpu=DEVICE)
    assert verdict.faults == []
    assert verdict.replayed == len(records(tmp_path))


@pytest.mark.slow
def test_the_navmeshes_that_habitat_builds_are_all_that_a_checker_needs(moved, tmp_path, empty_cache):
    skip_without_habitat()
    root = shutil.copytree(moved[1], tmp_path / "data", ignore=shutil.ignore_patterns("*.objectnav.navmesh"))
    bare = shutil.copytree(root / "datasets", tmp_path / "bare/datasets").parent
    assert verify(load_run(moved[0]), bare).replayed == 0
    built = run_objnav("navmeshes", "--dataset", root / SAMPLE_INDEX, "--gpu", DEVICE)
    assert built.returncode == 0, built.stderr
    verdict = verify(load_run(moved[0]), bare)
    assert (verdict.passed, verdict.replayed) == (True, 6)
