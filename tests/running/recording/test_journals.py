"""Scoring a journal that real habitat 0.2.4 wrote of `their_code.trouble`."""

import gzip
import json
import math
import shutil
import sys
from pathlib import Path

import pytest

from objnav import Action
from objnav.analysis.reports.scoring.outcomes import Outcome, outcome_of
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.core.errors import InputError
from objnav.running.recording.recorder import record
from objnav.runs import load_run
from objnav.runs.merge import merge
from objnav.serving.plan import ServerOptions
from tests.support import SAMPLE_INDEX, copy_sample, run_objnav

JOURNAL = gzip.decompress((Path(__file__).parents[2] / "stored/journal-v1/trouble.jsonl.gz").read_bytes())
LINES = [json.loads(line) for line in JOURNAL.replace(b"ROOT", bytes(SAMPLE_ROOT)).splitlines()]
OPENING = LINES[0][0]
CONDITIONS = next(event for line in LINES for event in line if event["type"] == "Conditions")
LOOK, WON_0, SKIPPED_1, LEFT_2, LOST_3, TELEPORT, OUTSIDE, WON_2, WON_3, DOUBLE_TURN, ASIDE, TURNED = range(
    12
)


def journal_episodes():
    found = []
    for event in (
        event for line in LINES for event in line if event["type"] not in ("Opening", "Conditions")
    ):
        found += [[]] * (event["type"] == "Reset")
        found[-1].append(event)
    return found


def leave(folder, *chosen, opening=(), conditions=(), tail=""):
    """Put a journal of these passages in the run folder, as a killed recorder leaves one."""
    (folder / "journal").mkdir(parents=True, exist_ok=True)
    lines = [
        [{**OPENING, **dict(opening)}, {**CONDITIONS, **dict(conditions)}],
        *(journal_episodes()[n] for n in chosen),
    ]
    (folder / "journal/trouble.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines) + tail)
    navmesh = SAMPLE_ROOT / "scene_datasets/reference/flat/flat.objectnav.navmesh"
    shutil.copyfile(navmesh, folder / "journal" / CONDITIONS["navmesh"])


def scored(folder, *chosen, given=ServerOptions(), **changes):  # noqa: B008
    leave(folder, *chosen, **changes)
    record(folder, [], None, given)
    return load_run(folder)


def by_id(run):
    return {int(record.episode_id): record for record in run.episodes()}


def label(run, mark):
    (found,) = (text for text in run.summary["labels"] if text.startswith(f"{mark}:"))
    return found.partition(": ")[2]


def test_skipped_abandoned_and_repeated_episodes_never_raise_the_score(tmp_path):
    run = scored(tmp_path, LOOK, WON_0, SKIPPED_1, LEFT_2, LOST_3, WON_2, WON_3)
    found = {key: (r.status, r.metrics["success"], r.attempts) for key, r in by_id(run).items()}
    assert found == {0: ("ok", 1, 1), 1: ("skipped", 0, 1), 2: ("ok", 0, 2), 3: ("ok", 0, 2)}
    assert (run.summary["metrics"]["success"], run.summary["standard"]) == (0.25, True)
    assert label(run, "unfinished episodes") == "1 skipped, scored 0"
    assert (
        label(run, "episodes never begun") == "with the missing 26 counted as failures, success would be 3.3%"
    )
    assert label(run, "repeated episodes").startswith("2 played more than once")
    assert (verify(run).outcome, (tmp_path / "journal").exists()) == ("VERIFIED", False)


def test_giving_up_is_a_failure_with_its_distance_and_not_an_error(tmp_path):
    run = scored(tmp_path, LEFT_2, WON_0)
    gave_up = by_id(run)[2]
    assert (run.summary["errors"], run.summary["metrics"]["success"], verify(run).faults) == (0, 0.5, [])
    assert (outcome_of(gave_up, run.task), gave_up.metrics["distance_to_goal"] > 1) == (Outcome.GAVE_UP, True)


def leave_without_stop(folder):
    """Leave an episode that reaches its goal, and is followed by a reset in the place of its STOP."""
    leave(folder)
    with (folder / "journal/trouble.jsonl").open("a") as journal:
        journal.write(json.dumps([*journal_episodes()[WON_0][:-1], *journal_episodes()[LOST_3]]) + "\n")


@pytest.mark.slow
def test_a_loop_without_stop_is_told_both_scores_and_can_be_scored_again(tmp_path):
    spl = scored(tmp_path / "stopped", WON_0, LOST_3).summary["metrics"]["spl"]
    leave_without_stop(tmp_path / "run")
    done = run_objnav("record", "--out", "run", cwd=tmp_path)
    run = load_run(tmp_path / "run")
    assert (done.returncode, run.summary["metrics"]["success"], verify(run).faults) == (0, 0, [])
    assert label(run, "at the goal without STOP").endswith(
        f"success is 0.0% and SPL 0.0%. With stop_required=false, success would be 50.0% and SPL {spl:.1%}"
    )
    advice = done.stderr.splitlines()[-1].rpartition(": objnav ")[2].replace("NEW_FOLDER", "again")
    assert run_objnav(*advice.split(), cwd=tmp_path).returncode == 0
    again = load_run(tmp_path / "again")
    assert (again.summary["metrics"]["success"], again.summary["metrics"]["spl"]) == (0.5, spl)
    assert (again.summary["deviations"], verify(again).faults) == ({"stop_required": False}, [])
    assert not (tmp_path / "again/scored-journal").exists()


def test_with_free_moves_every_move_is_one_step_and_a_jump_costs_its_walk(tmp_path):
    given = ServerOptions(overrides={"free_moves": True})
    run = scored(tmp_path, TELEPORT, DOUBLE_TURN, ASIDE, TURNED, given=given)
    teleport, double_turn, aside, _ = (by_id(run)[number] for number in (4, 6, 7, 8))
    assert (run.summary["errors"], run.summary["standard"], verify(run).faults) == (0, False, [])
    assert [len(each.actions) for each in (teleport, double_turn, aside)] == [2, 2, 2]
    assert math.fsum(map(math.dist, teleport.path, teleport.path[1:])) == pytest.approx(
        teleport.start_distance, abs=0.01
    )
    assert ("navmesh_follower" in teleport.aids, aside.aids) == (True, [])
    assert "in 1 episode the code jumped around an obstacle" in label(run, "its own score may differ")


def test_a_custom_action_uses_one_step_of_the_budget(tmp_path):
    run = scored(tmp_path, DOUBLE_TURN, conditions={"max_steps": 2})
    (found,) = run.episodes()
    assert (found.actions, found.terminated) == ([Action.RIGHT, Action.RIGHT, Action.STOP], True)
    assert (run.summary["deviations"]["custom_actions"], verify(run).faults) == (["own"], [])

    records = tmp_path / "episodes.jsonl"
    records.write_text(records.read_text().replace('"custom_actions":["own"]', ""))
    assert any("name no custom action" in fault for fault in verify(load_run(tmp_path)).faults)


@pytest.mark.parametrize(("free_moves", "actions"), [(False, 1), (True, 3)])
def test_a_custom_action_that_moves_nothing_still_uses_a_step(tmp_path, free_moves, actions):
    reset, _, custom, stop = journal_episodes()[DOUBLE_TURN]
    leave(tmp_path, conditions={"max_steps": 3})
    with (tmp_path / "journal/trouble.jsonl").open("a") as journal:
        journal.write(json.dumps([reset, custom, custom, stop]) + "\n")
    record(tmp_path, [], None, ServerOptions(overrides={"free_moves": free_moves}))
    run = load_run(tmp_path)
    (found,) = run.episodes()
    assert (len(found.actions), found.task_within(run.task).max_steps) == (actions, actions)
    assert (found.terminated, verify(run).faults) == (True, [])


def test_the_user_chooses_the_rules_and_the_simulator_the_rest(tmp_path, caplog):
    given = ServerOptions(overrides={"preset": "sg-nav-mp3d", "max_steps": 400, "hfov": 90})
    run = scored(tmp_path, WON_0, given=given)
    assert run.summary["deviations"] == {"max_steps": 400, "success_radius": 0.2}
    assert "The simulator has hfov=79" in caplog.text


@pytest.mark.parametrize(("version", "warns"), [("0.3.4", False), ("0.3.10", True)])
def test_a_newer_simulator_gets_the_newest_rules(tmp_path, caplog, version, warns):
    run = scored(tmp_path, WON_0, opening={"habitat_sim": version})
    assert (run.task.navmesh_rules, "knows the releases up to" in caplog.text) == ("0.3.4", warns)


def test_the_play_that_began_first_counts_whichever_is_read_first_and_however_often(tmp_path):
    for chosen in ([WON_3], [LOST_3], [WON_3, LOST_3]):
        (record,) = scored(tmp_path, *chosen).episodes()
    assert (record.metrics["success"], record.attempts) == (0, 2)


def test_an_interrupted_episode_scores_0_until_it_is_played_again(tmp_path):
    run = scored(tmp_path, WON_0, LEFT_2, tail='[{"type": "Mo')
    assert (by_id(run)[2].status, run.summary["metrics"]["success"]) == ("interrupted", 0.5)
    run = scored(tmp_path, WON_2)
    assert (by_id(run)[2].attempts, run.summary["metrics"]["success"], verify(run).faults) == (2, 1, [])


@pytest.mark.slow
@pytest.mark.parametrize(("status", "ending"), [(0, "ok"), (3, "interrupted")])
def test_the_commands_status_tells_giving_up_from_failing(tmp_path, status, ending):
    leave(tmp_path / "source", LEFT_2)
    script = f'cp source/journal/* "$OBJNAV_JOURNAL"; exit {status}'
    done = run_objnav(
        "record", "--out", "run", "--", "sh", "-c", script, "--api-key", "s3cret-value", cwd=tmp_path
    )
    assert (done.returncode, done.stdout, by_id(load_run(tmp_path / "run"))[2].status) == (status, "", ending)
    assert "s3cret" not in "".join(
        (tmp_path / "run" / name).read_text() for name in ("run.json", "report.html")
    )


def test_moves_outside_step_and_whole_multiples_are_counted_as_steps(tmp_path):
    run = scored(tmp_path, WON_0, OUTSIDE, DOUBLE_TURN)
    assert by_id(run)[5].actions == [Action.LEFT, Action.STOP]
    assert by_id(run)[6].actions == [Action.RIGHT, Action.RIGHT, Action.STOP]
    assert label(run, "moves outside step") == "the code moved the agent outside Env.step in 1 episode"
    assert run.summary["aids"] == {"early_metrics": 1, "map": 1, "navmesh_follower": 1, "world_pose": 1}
    assert verify(run).outcome == "VERIFIED"


def test_what_cannot_be_replayed_is_named_scores_0_and_fails_verify(tmp_path):
    run = scored(tmp_path, WON_0, TELEPORT, ASIDE, TURNED)
    teleport, aside, turned = verify(run).faults
    assert ("flat/4" in teleport, "a teleport of 4.697 m" in teleport) == (True, True)
    assert ("custom action own" in aside, "move_left" in aside, "free turn of 5.7°" in turned) == (True,) * 3
    assert run.summary["metrics"]["success"] == 0.25
    assert "--set free_moves=true" in label(run, "its own score may differ")
    assert label(run, "its own measures differ").startswith("success 0.500 where objnav has 0.250, over 4")


def test_a_walk_that_the_settings_do_not_explain_is_not_scored(tmp_path):
    leave(tmp_path, WON_0)
    file = tmp_path / "journal/trouble.jsonl"
    file.write_text(file.read_text().replace("0.25", "0.26"))  # each step is said to be longer than it was
    record(tmp_path, [], None, ServerOptions())
    (found,) = load_run(tmp_path).episodes()
    assert (found.status, "0.010 m and 0.0° from where move_forward leads" in found.error) == (
        "unreplayable",
        True,
    )


def test_the_budget_is_the_configs_and_counts_every_move(tmp_path):
    (found,) = scored(tmp_path, WON_0, conditions={"max_steps": 10}).episodes()
    assert (found.status, found.truncated, len(found.actions)) == ("ok", True, 10)
    assert (found.metrics["success"], found.watched.metrics["success"]) == (0, 1)


def test_each_difference_from_the_benchmark_is_labelled(tmp_path):
    rgb, depth = CONDITIONS["cameras"]
    conditions = {
        "success_radius": 0.2,
        "gps_dimensions": 3,
        "actions": {**CONDITIONS["actions"], "fly": "mine.Fly"},
        "sensors": ["gps", "heading"],
        "measures": ["top_down_map"],
        "cameras": [
            {**rgb, "hfov": 69.4},
            {**depth, "noise": "RedwoodDepthNoiseModel", "min_depth": 6, "max_depth": 10},
            {**rgb, "name": "rear"},
            {**rgb, "name": "semantic", "kind": "SEMANTIC"},
        ],
    }
    run = scored(tmp_path, LOST_3, opening={"habitat_sim": "0.3.1"}, conditions=conditions)
    assert run.summary["deviations"] == {
        "custom_actions": ["fly"],
        "extra_cameras": 1,
        "gps_with_height": True,
        "hfov": 69.4,
        "max_depth": 10,
        "min_depth": 6,
        "simulator": "0.3.1",
        "success_radius": 0.2,
        "unusual_cameras": ["depth"],
    }
    assert label(run, "recorded").endswith(
        "privileged information, and its config offers heading, semantic, top_down_map"
    )
    assert verify(run).faults == []


def test_parts_merge_in_any_order_though_they_overlap_and_skip_each_others(tmp_path):
    first = scored(tmp_path / "a", LOOK, LOST_3).folder
    second = scored(tmp_path / "b", WON_0, WON_3).folder
    for name, parts in {"ab": [first, second], "ba": [second, first]}.items():
        run = merge(parts, tmp_path / name)
        assert {key: record.metrics["success"] for key, record in by_id(run).items()} == {0: 1, 3: 0}
        assert verify(load_run(run.folder)).outcome == "VERIFIED"
    other = scored(tmp_path / "c", WON_2, conditions={"success_radius": 1.0}).folder
    with pytest.raises(InputError, match="success_radius"):
        merge([first, other], tmp_path / "ac")


@pytest.mark.slow
def test_episodes_of_another_experiment_are_left_in_their_journal(tmp_path, caplog):
    scored(tmp_path / "run", LOST_3)
    run = scored(tmp_path / "run", WON_0, conditions={"sliding": True})
    assert (list(by_id(run)), "task.sliding was false, now true" in caplog.text) == ([3], True)
    (tmp_path / "other").mkdir()
    (tmp_path / "run/journal").rename(tmp_path / "other/journal")
    assert run_objnav("record", "--out", tmp_path / "other").returncode == 0
    assert load_run(tmp_path / "other").task.sliding


def test_the_episodes_can_be_named_when_the_config_does_not(tmp_path, caplog):
    leave(tmp_path, WON_0, opening={"index_file": "/nowhere/train.json.gz"})
    record(tmp_path, [], None, ServerOptions())
    assert "Name the episodes with --dataset" in caplog.text
    record(tmp_path, [], None, ServerOptions("sample_vln"))
    assert "No episode of sample_vln val has the same scene, start and goal" in caplog.text
    record(tmp_path, [], None, ServerOptions("sample"))
    assert load_run(tmp_path).summary["metrics"]["success"] == 1


def test_scenes_in_a_folder_with_another_name_are_found_by_verify(tmp_path):
    root = copy_sample(tmp_path / "data")
    scenes = (root / "scene_datasets").rename(root / "MatterPort3D")
    place = {"index_file": str(root / SAMPLE_INDEX), "scenes_folder": str(scenes)}
    assert verify(scored(tmp_path / "run", WON_0, opening=place)).outcome == "VERIFIED"


def test_a_script_that_counts_its_own_steps_gets_the_benchmarks_budget(tmp_path):
    run = scored(tmp_path, WON_0, conditions={"max_steps": 10_000_000})
    assert (run.task.max_steps, run.summary["standard"]) == (500, True)


def test_a_corpus_is_known_by_its_place_and_checked_by_its_content(tmp_path):
    root = copy_sample(tmp_path / "data")
    (root / "datasets/objectnav/reference").rename(root / "datasets/objectnav/hm3d")
    place = {"index_file": str(root / "datasets/objectnav/hm3d/v1/val/val.json.gz")}
    run = scored(tmp_path / "run", WON_0, opening=place)
    assert (run.header["data"]["dataset"], "2000" in label(run, "not the published split")) == (
        "hm3d_v1",
        True,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [({"tail": "[{]\n"}, "is damaged"), ({"opening": {"format_version": 99}}, "Install a newer objnav")],
)
def test_a_journal_that_cannot_be_read_is_kept_and_stops_no_command(tmp_path, changes, message):
    leave(tmp_path, WON_0, **changes)
    done = run_objnav("record", "--out", tmp_path, "--", sys.executable, "-c", "print('went on')")
    assert (done.returncode, done.stdout, message in done.stderr) == (0, "went on\n", True)
    assert ("Traceback" in done.stderr, (tmp_path / "journal/trouble.jsonl").exists()) == (False, True)


def record_passages(tmp_path, out, chosen, *arguments, ending="exit 0", **changes):
    """Record a command that only puts these passages in the journal's folder."""
    leave(tmp_path / "source", *chosen, **changes)
    (tmp_path / "play.sh").write_text('cp source/journal/* "$OBJNAV_JOURNAL"; eval "$ENDING"')
    words = ("record", "--out", out, "--", "sh", "play.sh", *arguments)
    return run_objnav(*words, cwd=tmp_path, env={"ENDING": ending})


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "is_labelled"), [("exit 3", True), ("kill -TERM $$", False)])
def test_playing_again_after_a_crash_is_a_retry_and_after_a_kill_is_not(tmp_path, ending, is_labelled):
    record_passages(tmp_path, "run", [LEFT_2], ending=ending)
    record_passages(tmp_path, "run", [WON_2])
    run = load_run(tmp_path / "run")
    marks = run.tally.marks()
    assert (run.summary["metrics"]["success"], verify(run).faults) == (1, [])
    assert ("retried episodes" in marks, "repeated episodes" in marks) == (is_labelled, False)


@pytest.mark.slow
def test_scoring_again_keeps_the_labels_of_a_retry_and_of_other_code(tmp_path):
    record_passages(tmp_path, "run", [TELEPORT, LEFT_2], "--threshold", "0.1", ending="exit 3")
    (tmp_path / "run/scored-journal/trouble.jsonl").rename(tmp_path / "run/scored-journal/first.jsonl")
    record_passages(tmp_path, "run", [WON_2], "--threshold", "0.2")
    done = run_objnav(
        "record", "--rescore", "run", "--out", "again", "--set", "free_moves=true", cwd=tmp_path
    )
    again = load_run(tmp_path / "again")
    assert (done.returncode, again.summary["metrics"]["success"], verify(again).faults) == (0, 1, [])
    assert {"retried episodes", "several scripts"} <= set(again.tally.marks())


def test_the_aids_of_an_interrupted_play_count(tmp_path):
    whole = journal_episodes()[WON_0]
    leave(tmp_path)
    with (tmp_path / "journal/trouble.jsonl").open("a") as journal:
        earlier_reset = {**whole[0], "time": whole[0]["time"] - 100}
        journal.write(json.dumps([earlier_reset, {"type": "Use", "aid": "semantic"}, *whole[1:6]]) + "\n")
    record(tmp_path, [], None, ServerOptions())
    (found,) = scored(tmp_path, WON_0).episodes()
    assert (found.status, "semantic" in found.aids) == ("ok", True)


@pytest.mark.slow
def test_parts_with_another_checkpoint_are_labelled_and_those_on_another_gpu_are_not(tmp_path):
    (tmp_path / "latest.pt").write_text("epoch 1")
    record_passages(tmp_path, "a", [WON_0], "--ckpt", "latest.pt", "--gpu", "0")
    record_passages(tmp_path, "a", [WON_2], "--ckpt", "latest.pt", "--gpu", "1", "--scenes", "second.txt")
    assert "several scripts" not in load_run(tmp_path / "a").tally.marks()
    (tmp_path / "latest.pt").write_text("epoch 2")
    record_passages(tmp_path, "b", [WON_3], "--ckpt", "latest.pt", "--threshold", "0.3")
    run = merge([tmp_path / "a", tmp_path / "b"], tmp_path / "all")
    assert (
        label(run, "several scripts") == "the commands that added to this run differ in --ckpt, --threshold"
    )
    assert verify(load_run(run.folder)).faults == []


def test_a_file_of_the_users_among_the_journals_stays(tmp_path):
    leave(tmp_path, WON_0)
    (tmp_path / "journal/diary.jsonl").write_text('{"dear": "diary"}')
    record(tmp_path, [], None, ServerOptions())
    assert [file.name for file in (tmp_path / "journal").iterdir()] == ["diary.jsonl"]
