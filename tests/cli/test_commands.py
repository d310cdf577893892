import json
import pkgutil

import click
import pytest

from objnav import cli
from tests.support import real_episodes_root, run_objnav


def test_episodes_as_json_says_that_it_fell_back_to_the_sample(tmp_path):
    result = run_objnav("episodes", "--json", cwd=tmp_path)
    listed = json.loads(result.stdout)
    assert [episode["index"] for episode in listed] == list(range(30))
    assert listed[3] == {
        "index": 3,
        "scene": "flat",
        "episode_id": "3",
        "object_category": "chair",
        "category_id": 0,
    }
    assert "built-in sample" in result.stderr


def test_the_help_lists_every_command_under_a_purpose():
    modules = {module.name for module in pkgutil.iter_modules(cli.__path__)} - {"help", "options"}
    listed = run_objnav("--help").stdout.partition("Get started:")[2]
    assert [name for name in modules if f"\n  {name} " not in listed] == []
    assert listed.index("  eval ") < listed.index("Check and study results:") < listed.index("  verify ")


def test_every_option_is_explained_and_those_of_eval_are_grouped():
    for name in cli.main.list_commands(None):
        options = [each for each in cli.main.get_command(None, name).params if isinstance(each, click.Option)]
        assert [each.name for each in options if not each.help] == [], name
    shown = run_objnav("eval", "--help").stdout
    assert shown.index("Choice of episodes:") < shown.index("--subset") < shown.index("Task settings")
    assert shown.partition("Other options:")[2].count("--") == 1  # only --help


def test_audit_takes_its_data_as_an_argument_or_as_an_option():
    by_option = run_objnav("audit", "--dataset", "sample_vln", "--json")
    assert json.loads(by_option.stdout)["dataset"] == "sample_vln"
    assert by_option.stdout == run_objnav("audit", "sample_vln", "--json").stdout


def test_episodes_as_a_table():
    result = run_objnav(
        "episodes", "--dataset", "v1", "--split", "val_mini", env={"OBJNAV_DATA": str(real_episodes_root())}
    )
    assert "hm3d_v1 val_mini: 30 episodes in 2 scenes" in result.stdout
    assert "toilet 5" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("episodes --dataset hm3d", "Did you mean"),
        ("episodes --dataset mp3d_v1", "objnav-stage mp3d_v1"),
        ("serve --dataset sample --max-steps 0", "max_steps"),
        ("serve --gpu first", "'cpu'"),
        ("serve --resolution 640", "640x480"),
        ("options", "No such command"),
        ("audit sample --dataset sample_vln", "given twice"),
    ],
)
def test_a_mistake_is_a_message_and_status_2(tmp_path, arguments, message):
    result = run_objnav(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_serving_episodes_without_their_scenes_says_how_to_stage_them():
    data = ("--dataset", "v2", "--split", "val_mini", "--data-root", real_episodes_root())
    result = run_objnav("serve", *data, "--backend", "embedded", "--port", 0)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "TEEsavR23oF.basis.glb" in result.stderr
    assert "objnav-stage hm3d_v2 --split val_mini" in result.stderr
