"""`objnav diagnose`, what it stores, and what reports make of it."""

import csv
import dataclasses
import io
import json
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from objnav import evaluate, read_run
from objnav.analysis.diagnosis.diagnose import diagnose
from objnav.analysis.diagnosis.findings import Cause
from objnav.analysis.reports.page.render import write_page
from objnav.analysis.reports.scoring import Scores
from objnav.analysis.reports.tables.comparison import Comparison
from objnav.analysis.reports.tables.formats import FORMATS
from objnav.analysis.reports.tables.run_tables import TABLES
from objnav.analysis.verification.verify import verify
from objnav.core.errors import DataError, InputError
from objnav.runs import load_run
from tests.analysis.diagnosis.scripts import FAILURES, diagnosed, play_failures, repeated_on, stopping_at
from tests.analysis.reports.helpers import MARKUP, lines, oracle, play, save, wandering
from tests.support import SAMPLE_INDEX, copy_sample, run_objnav


def stored(run):
    return {file.name: file.read_bytes() for file in run.folder.glob("diagnoses/*.json")}


def rows(table):
    return list(csv.DictReader(io.StringIO(FORMATS["csv"](table))))


def test_the_command_prints_every_episode_and_changes_no_record(failures):
    before = {file: file.read_bytes() for file in failures.folder.iterdir()}
    done = run_objnav("diagnose", failures.folder, "--json")
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    episodes = {f"{each['scene']}/{each['episode_id']}": each for each in document["episodes"]}
    assert {name: each["cause"] for name, each in episodes.items()} == {
        name: cause.value for name, (_, cause, _) in FAILURES.items()
    }
    assert episodes["flat/0"]["goal_first_seen"] is None and episodes["flat/6"]["goal_first_seen"] > 0
    assert document["visibility_threshold"] <= 0.01 and sum(document["causes"].values()) == len(FAILURES)
    assert {file: file.read_bytes() for file in before} == before
    assert "Objects mistaken for the goal" in (failures.folder / "report.html").read_text()
    text = " ".join(run_objnav("diagnose", failures.folder).stdout.split())
    assert "stopped at another object 4 40.0 44.4" in text and "tv_monitor chair no 2" in text
    assert "at least 0.8% of the frame" in text


def test_only_missing_damaged_and_outdated_diagnoses_are_made_again(failures, tmp_path):
    assert diagnose(failures) == len(FAILURES)
    whole = stored(failures)
    assert diagnose(failures) == 0
    (failures.folder / "diagnoses/flat.0.json").unlink()
    (failures.folder / "diagnoses/flat.1.json").write_text("{")
    (failures.folder / "diagnoses/flat.2.json").write_bytes(whole["flat.3.json"])
    assert Scores(failures).causes.undiagnosed == 3
    assert "leave out 3 episodes" in rows(TABLES["causes"]([Scores(failures)]))[0]["caution"]
    assert (diagnose(failures), stored(failures)) == (3, whole)

    won = lines(play_failures(tmp_path / "won", policies={"flat/0": oracle}))
    run = save(failures.folder, failures.header, [*won, *lines(failures)[1:]])
    assert Scores(run).results[0].diagnosis is None
    assert diagnosed(run)["flat/0"].cause is Cause.SUCCESS


def test_staging_the_semantics_later_makes_the_diagnosis_exact(tmp_path):
    root = copy_sample(tmp_path / "data")
    table = root / "scene_datasets/reference/flat/flat.semantic.txt"
    aside = table.rename(tmp_path / "aside")
    run = play_failures(tmp_path / "run", root / SAMPLE_INDEX, {"flat/3": stopping_at("bed")})
    assert diagnosed(run)["flat/3"].approximate
    assert "1 episode is approximate" in FORMATS["latex"](TABLES["causes"]([Scores(run)]))
    for write in FORMATS.values():
        assert "stopped" in write(TABLES["mistakes"]([Scores(run)])).lower()  # the heading of an empty table
    table.write_text("damaged")
    with pytest.raises(DataError, match=r"flat\.semantic\.txt.*Stage the scene again"):
        diagnose(run)
    aside.replace(table)
    assert diagnosed(run)["flat/3"].stopped_at == "bed"
    table.unlink()
    assert diagnosed(run)["flat/3"].stopped_at == "bed"


def test_a_missing_scene_or_a_forged_path_is_named_and_the_rest_is_kept(tmp_path):
    root = copy_sample(tmp_path / "data")
    run = play_failures(tmp_path / "run", root / SAMPLE_INDEX)
    (root / "scene_datasets/reference/storeys/storeys.glb").unlink()
    done = run_objnav("diagnose", run.folder, "--workers", 2)
    assert (done.returncode, done.stdout) == (2, "") and "Traceback" not in done.stderr
    assert "storeys.glb" in done.stderr and "--data-root" in done.stderr
    assert len(stored(run)) == len(FAILURES) - 1
    records = lines(run)
    records[0]["actions"] = [1] * 5 + records[0]["actions"][5:]
    with pytest.raises(DataError, match=r"flat/0 does not end where.*objnav verify"):
        diagnose(save(run.folder, run.header, records))


@pytest.mark.parametrize("leg", [{"first_action": 10**6}, {"steps": -5}])
def test_a_forged_leg_is_refused(failures, leg):
    record = lines(failures)[0]
    record["legs"] = [dataclasses.replace(record["legs"][0], **leg)]
    with pytest.raises(DataError, match=r"legs of flat/0.*objnav verify"):
        diagnose(save(failures.folder, failures.header, [record]))


def test_verify_ignores_the_diagnosis(failures, tmp_path):
    run = repeated_on("embedded", failures, tmp_path / "run")
    before = verify(run).to_json()
    diagnose(run)
    file = run.folder / "diagnoses/flat.0.json"
    file.write_text(file.read_text().replace(Cause.NEVER_SAW.value, Cause.SUCCESS.value))
    (run.folder / "diagnoses/flat.1.json").write_text("damaged")
    assert verify(run).to_json() == before and verify(run).is_whole
    assert read_run(run.folder).summary["metrics"]["success"] == 0.1


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_the_command_and_it_resumes_to_the_same_files(tmp_path, ending):
    run = play(tmp_path / "run", wandering, overrides={"max_steps": 120})
    whole = load_run(shutil.copytree(run.folder, tmp_path / "whole"))
    diagnose(whole, workers=1)
    command = [sys.executable, "-m", "objnav", "diagnose", run.folder, "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not stored(run) and process.poll() is None:
            time.sleep(0.01)
        workers = psutil.Process(process.pid).children()
        process.send_signal(ending)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert len(workers) >= 2
    for worker in psutil.wait_procs(workers, timeout=10)[1]:
        assert worker.status() == psutil.STATUS_ZOMBIE
    assert diagnose(run, workers=2) < 30
    assert stored(run) == stored(whole)


@pytest.mark.slow
def test_seeds_shards_and_overwriting(shared_server, tmp_path):
    how = {"servers": [shared_server()], "limit": 2}
    for seed in (0, 1):
        evaluate("oracle", seed=seed, out=tmp_path / f"seeds/seed-{seed}", **how)
    document = json.loads(run_objnav("diagnose", tmp_path / "seeds", "--json").stdout)
    assert [(name, len(each["episodes"])) for name, each in document.items()] == [
        ("seed-0", 2),
        ("seed-1", 2),
    ]

    for index in (1, 2):
        evaluate("oracle", shard=(index, 2), out=tmp_path / f"part-{index}", **how)
        diagnose(load_run(tmp_path / f"part-{index}"))
    assert run_objnav("merge", *tmp_path.glob("part-*"), "--out", tmp_path / "all").returncode == 0
    assert Scores(load_run(tmp_path / "all")).causes.counts == {Cause.SUCCESS: 2}
    evaluate("oracle", out=tmp_path / "all", overwrite=True, **how)
    assert not (tmp_path / "all/diagnoses").exists()


def test_a_report_that_has_no_maps_does_not_gain_them(failures):
    page = write_page(Scores(failures), failures.folder / "report.html", None)
    assert run_objnav("diagnose", failures.folder).returncode == 0
    assert "What caused the failures" in page.read_text() and '"pictures":[]' in page.read_text()


def test_tables_need_a_diagnosis_and_count_it(failures):
    with pytest.raises(InputError, match=f"no diagnosis. Run `objnav diagnose {failures.folder}`"):
        TABLES["causes"]([Scores(failures)])
    assert "cause" not in read_run(failures.folder).table()[0]
    diagnose(failures)
    causes = {row["cause"]: row for row in rows(TABLES["causes"]([Scores(failures)]))}
    other = causes[Cause.OTHER_OBJECT.value]
    assert (other["episodes"], float(other["share"]), float(other["share_of_failures"])) == ("4", 0.4, 4 / 9)
    mistakes = [
        (row["goal"], row["stopped_at"], row["episodes"])
        for row in rows(TABLES["mistakes"]([Scores(failures)]))
    ]
    assert mistakes == [("tv_monitor", "chair", "2"), ("chair", "bed", "1"), ("tv_monitor", "toilet", "1")]
    row = read_run(failures.folder).table()[3]
    assert (row["cause"], row["stopped_at"]) == (Cause.OTHER_OBJECT.value, "bed")


def test_a_scenes_names_stay_text(tmp_path):
    root = copy_sample(tmp_path / "data")
    table = root / "scene_datasets/reference/flat/flat.semantic.txt"
    table.write_text(table.read_text().replace("bed", MARKUP))
    run = play_failures(tmp_path / "run", root / SAMPLE_INDEX, {"flat/3": stopping_at("bed")})
    assert diagnosed(run)["flat/3"].stopped_at == MARKUP
    assert rows(TABLES["mistakes"]([Scores(run)]))[0]["stopped_at"] == f"'{MARKUP}"
    assert "<img src=x" not in write_page(Scores(run), tmp_path / "page.html", None).read_text()


def test_compare_shows_how_the_causes_moved(failures, tmp_path):
    policies = {name: policy for name, (policy, _, _) in FAILURES.items()}
    better = play_failures(tmp_path / "better", policies={**policies, "flat/1": oracle, "flat/2": oracle})
    diagnose(failures)
    assert not Comparison(Scores(failures), Scores(better)).is_diagnosed
    assert "objnav diagnose" in run_objnav("compare", failures.folder, better.folder, "--causes").stderr
    diagnose(better)
    moved = {row["cause"]: row for row in rows(Comparison(Scores(failures), Scores(better)).causes())}
    other = moved[Cause.OTHER_OBJECT.value]
    assert [other[name] for name in ("a", "b", "difference", "became")] == ["4", "2", "-2", "2 success"]
    assert (moved["success"]["difference"], moved[Cause.NEVER_SAW.value]["became"]) == ("2", "")
    text = " ".join(run_objnav("compare", failures.folder, better.folder).stdout.split())
    assert "stopped at another object 4 2 -2 2 success" in text
