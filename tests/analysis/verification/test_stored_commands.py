"""What a run says of its task and its agent must agree with the commands that it stores."""

import shlex

import pytest

from objnav.analysis.verification.command_checks import command_faults
from objnav.analysis.verification.verify import verify
from objnav.runs.reader import load_run
from objnav.runs.writer import write_json
from tests.running.evaluation.helpers import SAMPLE, editing
from tests.support import TASKS, run_objnav


@pytest.mark.slow
def test_a_wide_camera_cannot_be_passed_off_as_the_standard_task(tmp_path):
    done = run_objnav("eval", "--agent", "random", *SAMPLE, "--hfov", 120, "--limit", 1, "--out", tmp_path)
    assert done.returncode == 0
    honest = verify(load_run(tmp_path))
    assert (honest.faults, "Camera settings and aids are as the run states them" in honest.to_text()) == (
        [],
        True,
    )
    with editing(tmp_path / "run.json") as header:
        header.update(task=TASKS["objectnav"].to_json(), task_fingerprint=TASKS["objectnav"].fingerprint)
    write_json(tmp_path / "summary.json", load_run(tmp_path).summary)
    assert verify(load_run(tmp_path)).faults == [
        "run.json: the command of launch 1 gives hfov as 120, but the task has 79"
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("objnav eval --agent random --set camera_height=1.5", "gives camera_height as 1.5"),
        ("objnav mcp --out run --resolution=64x48", "gives rgb_width as 64"),
        ("objnav eval --preset vlmnav --agent random", "but the task has"),
        ("objnav eval --agent oracle", "runs the oracle, but the run names its agent as random"),
        ("objnav eval --set colour=red", "is not one that objnav accepts"),
        ("objnav eval --agent random --hfov 79 --agent-arg hfov=3 --seed -1 --workers 2", None),
        ("objnav record --out run -- python run.py --hfov 120", None),
        ("my_script.py eval --hfov 120", None),
    ],
)
def test_each_way_to_change_a_setting_is_read(random_run, command, fault):
    run = load_run(random_run)
    run.header["launches"][0]["command"] = shlex.split(command)
    faults = list(command_faults(run))
    assert fault in faults[0] if fault else faults == []
