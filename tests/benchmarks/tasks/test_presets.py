import json
import re

import pytest

from objnav import Client, LocalServer, evaluate
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.tasks import PRESETS, SETTINGS
from objnav.core.errors import InputError
from objnav.runs.reader import load_run
from tests.running.evaluation.helpers import editing
from tests.support import DEVICE, TASKS, run_objnav, skip_without_habitat

OBJECTNAV = TASKS["objectnav"]


def test_presets_keep_the_settings_that_stored_runs_name():
    found = {
        f"{name} {task}": TASKS[task].with_overrides({"preset": name}).fingerprint
        for name, preset in PRESETS.items()
        for task in preset.settings
    }
    assert found == {
        "3d-mem goat": "33489ffc7fce",
        "imagenav-2023 imagenav": "e9a66d32464b",
        "mtu3d goat": "5c20023a205e",
        "unigoal imagenav": "a56ab77e273a",
        "vlmnav-goat goat": "65b5f580a4fe",
        "vlfm objectnav": "c62fdc706805",
        "sg-nav objectnav": "ae67bf16cfea",
        "sg-nav-mp3d objectnav": "b8385fd134f1",
        "apexnav objectnav": "95272d87b527",
        "instructnav objectnav": "5d5e7407480d",
        "vlmnav objectnav": "7d57e8394bc2",
        "wmnav objectnav": "2916f8105b99",
        "vlmnav-moves objectnav": "be6a44cd67f1",
        "wmnav-moves objectnav": "a6c89e25ffe8",
        "challenge-2023 objectnav": "6f52de88254d",
        "streamvln r2r": "1bb1cbeead9e",
        "janusvln r2r": "1bb1cbeead9e",
        "internnav r2r": "4a63ad640b5d",
        "internnav rxr": "cea57a081ffc",
        "navid r2r": "0c2d07f82e51",
        "navid rxr": "9d92481ca693",
    }


@pytest.mark.parametrize("preset", PRESETS.values(), ids=list(PRESETS))
def test_each_says_where_it_was_read(preset):
    assert re.fullmatch(r"[\w-]+/[\w-]+ [0-9a-f]{40}", f"{preset.repository} {preset.commit}")
    assert preset.files and preset.not_reproduced


@pytest.mark.parametrize(
    "overrides",
    [{}, {"preset": "wmnav"}, {"preset": "wmnav", "sliding": False, "turn_angle": 10}, {"rgb_hfov": 50}],
    ids=str,
)
def test_a_task_is_made_again_from_its_overrides_and_from_its_json(overrides):
    task = OBJECTNAV.with_overrides(overrides)
    assert task == OBJECTNAV.with_overrides(task.overrides) == type(task).from_json(task.to_json())


def test_equal_settings_have_one_fingerprint_however_they_are_spelled():
    spellings = [{"preset": "vlfm"}, {"depth_hfov": 79}, {"simulator": "0.2.4"}, {"camera_pitch": 0}]
    assert {OBJECTNAV.with_overrides(each).fingerprint for each in spellings} == {OBJECTNAV.fingerprint}
    narrow = OBJECTNAV.with_overrides({"rgb_hfov": 50})
    assert (narrow.rgb_camera.hfov, narrow.depth_camera.hfov) == (50, 79)


def test_the_tilt_decides_whether_there_are_looks():
    assert len(OBJECTNAV.with_overrides({"tilt_angle": 0}).actions) == len(TASKS["r2r"].actions) == 4
    assert len(TASKS["r2r"].with_overrides({"tilt_angle": 15}).actions) == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--set turn_angel=10", "Did you mean 'turn_angle'"),
        ("--set turn_angle=7.5", "turn_angle must be a whole number from 1 to 180"),
        ("--set body_radius=wide", "body_radius must be a number from 0.01 to 2"),
        ("--set forward_step=nan", "forward_step must be a number from"),
        ("--set sliding=1", "sliding must be true or false"),
        ("--set sliding", "is not NAME=VALUE"),
        ("--set body_height=3 --set navmesh_cell_height=0.01", "navmesh_cell_height must be at least 0.012"),
        ("--set simulator=0.1.7", "Choose from: 0.2.4"),
        ("--set max_steps=5 --max-steps 6", "max_steps is given twice"),
        ("--preset apexnaw", "Did you mean 'apexnav'"),
        ("--preset navid", "is for r2r and rxr, not objectnav"),
    ],
)
def test_a_bad_setting_gets_the_nearest_name_or_the_range(arguments, said):
    done = run_objnav("audit", "sample", *arguments.split())
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_the_command_lists_every_task_setting_and_preset():
    text, listed = run_objnav("tasks").stdout, json.loads(run_objnav("tasks", "--json").stdout)
    assert [name for name in (*TASKS, *SETTINGS, *PRESETS) if name not in text] == []
    assert (listed["tasks"]["ovon"]["body_height"], list(listed["presets"])) == (1.41, list(PRESETS))


@pytest.mark.slow
def test_a_run_names_its_preset_resumes_and_verifies(backend, tmp_path):
    skip_without_habitat(backend)
    chosen = ("--preset", "challenge-2023", "--set", "turn-angle=15", "--set", "success_radius=0.3")
    command = ("eval", "--agent", "oracle", "--dataset", "sample", "--backend", backend, "--gpu", DEVICE)
    command += (*chosen, "--limit", 2, "--out", tmp_path)
    assert "preset challenge-2023 except for turn_angle, success_radius" in run_objnav(*command).stdout
    with editing(tmp_path / "episodes.jsonl") as lines:
        del lines[1]
    assert run_objnav(*command).returncode == 0
    run = load_run(tmp_path)
    assert (run.summary["standard"], run.summary["metrics"]["success"]) == (False, 1)
    assert "- non-standard: body_height=1.41" in verify(run).to_text()
    assert verify(run).is_whole


def test_a_servers_preset_names_a_standard_run_and_outlasts_it(tmp_path):
    with LocalServer("sample", backend="embedded", preset="vlfm") as server, Client(server.url) as client:
        summary = evaluate("oracle", servers=[server.url], limit=1, out=tmp_path)
        assert (summary["standard"], summary["labels"][1:], client.task().preset) == (
            True,
            ["preset vlfm"],
            "vlfm",
        )


def test_a_server_refuses_another_habitat_and_serves_on(shared_server):
    with Client(shared_server("sample_vln", "habitat")) as client:
        client.select(0)
        with pytest.raises(InputError, match=r"needs habitat-sim 0\.2\.4.*OBJNAV_PYTHON"):
            client.configure(overrides={"preset": "streamvln"})
        assert client.step(1, observe=True).snapshot.rgb.shape == (224, 224, 3)


def test_vln_runs_on_the_newer_habitat_and_says_so(tmp_path):
    skip_without_habitat()
    evaluate("oracle", "sample_vln", backend="habitat", gpu=DEVICE, preset="streamvln", limit=2, out=tmp_path)
    run = load_run(tmp_path)
    assert run.header["launches"][0]["servers"][0]["simulator"]["simulator"] == "habitat-sim 0.2.4"
    assert (run.summary["deviations"]["simulator"], run.summary["metrics"]["success"]) == ("0.2.4", 1)
    assert verify(run).is_whole and verify(run, backend="habitat", gpu=DEVICE).is_whole
